//! Counts the support of a connected set, from its occurrence list if that is short and otherwise by `lazy`.

use std::sync::{Arc, OnceLock, RwLock};

use rustc_hash::FxHashMap;

use super::effort::Effort;
use super::lazy::LazyPacker;
use super::network::Network;
use super::occurrences::{Occurrences, SupportBounds};
use super::shape_significance::PatternTest;
use super::template::{PerNode, Template};
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::packing::PackingOptions;
use crate::search::RunContext;

/// An occurrence list is extended only if that tests at most this many pairs of an occurrence and a node.
const MAX_EXTENSION_CANDIDATES: usize = 200_000;

/// [`SupportCounter::may_be_frequent`] packs occurrence lists up to this length.
const MAX_ESTIMATE_OCCURRENCES: usize = 2_000;

/// A connected set of nodes, in the order in which they were added.
pub(super) struct NodeSet {
    pub members: PerNode<NodeId>,
    /// All its occurrences. `None` if they are too many, or if nodes are matched by label.
    occurrences: Option<Occurrences>,
}

/// The template and the support shared by all sets with the same labels and distances.
pub(super) struct Shape {
    pub template: Template,
    pub bounds: SupportBounds,
    /// Set when the first pattern of this shape is stored.
    pub test: OnceLock<PatternTest>,
}

impl Shape {
    pub fn new(template: Template, bounds: SupportBounds) -> Self {
        Self { template, bounds, test: OnceLock::new() }
    }
}

/// A shape, and for each of its positions the corresponding position of an isomorphic template.
type ShapeMapping = (Arc<Shape>, PerNode<usize>);

/// The support bounds of one node set.
pub(super) enum SupportResult {
    Individual(SupportBounds),
    /// The second field maps each position of the shape to a position of the node set.
    Shared(Arc<Shape>, PerNode<usize>),
}

impl SupportResult {
    pub fn bounds(&self) -> &SupportBounds {
        match self {
            Self::Individual(bounds) => bounds,
            Self::Shared(shape, _) => &shape.bounds,
        }
    }
}

pub(super) struct SupportCounter<'a> {
    pub network: &'a Network<'a>,
    pub min_support: usize,
    pub context: &'a RunContext,
    /// Set if this counter counts only connected occurrences. That support is not anti-monotone, so the search prunes
    /// with the support of this other counter, which counts all occurrences.
    unrestricted: Option<Box<Self>>,
    /// An entry is a function of its key, so the order in which threads insert entries does not affect results.
    shapes: RwLock<FxHashMap<Template, ShapeMapping>>,
}

impl<'a> SupportCounter<'a> {
    pub fn new(network: &'a Network<'a>, min_support: usize, context: &'a RunContext) -> Self {
        let unrestricted = network.requires_connected.then(|| Self::new_unrestricted(network, min_support, context));
        Self { unrestricted: unrestricted.map(Box::new), ..Self::new_unrestricted(network, min_support, context) }
    }

    /// Creates a counter of all occurrences, connected or not.
    pub fn new_unrestricted(network: &'a Network<'a>, min_support: usize, context: &'a RunContext) -> Self {
        Self { network, min_support, context, unrestricted: None, shapes: RwLock::default() }
    }

    /// Returns the counter of the anti-monotone support, if that is not this counter.
    pub fn get_unrestricted(&self) -> Option<&Self> {
        self.unrestricted.as_deref()
    }

    pub fn create_set(&self, members: &[NodeId]) -> NodeSet {
        let occurrences = (!self.network.lists.is_by_label()).then(|| Occurrences::from_identity(&[]));
        members.iter().fold(NodeSet { members: PerNode::new(), occurrences }, |set, &node| self.extend_set(&set, node))
    }

    pub fn extend_set(&self, set: &NodeSet, node: NodeId) -> NodeSet {
        let extend_list = |occurrences: &Occurrences| {
            occurrences.extend_by_node(self.network, &set.members, node, MAX_EXTENSION_CANDIDATES)
        };
        let mut members = PerNode::from(&set.members[..]);
        members.push(node);
        NodeSet { members, occurrences: set.occurrences.as_ref().and_then(extend_list) }
    }

    pub fn count_support(&self, set: &NodeSet) -> Result<SupportResult> {
        self.compute_support(set, None)
    }

    /// Returns `None` if a work limit leaves the result undecided.
    pub fn is_frequent(&self, set: &NodeSet) -> Result<Option<bool>> {
        Ok(self.compute_support(set, Some(self.min_support))?.bounds().reaches_support(self.min_support))
    }

    /// Whether an upper bound that needs no branching reaches `min_support`.
    pub fn may_be_frequent(&self, set: &NodeSet) -> Result<bool> {
        let options = PackingOptions { work_limit: Some(0), ..Effort::Decisive.to_packing_options(self.min_support) };
        let upper = match &set.occurrences {
            Some(occurrences) if occurrences.len() <= MAX_ESTIMATE_OCCURRENCES => {
                occurrences.compute_bounds(options, None, self.context)?.upper
            }
            _ => Template::from_nodes(self.network, &set.members).get_support_bound(self.network),
        };
        self.context.check_cancelled().map(|()| upper >= self.min_support)
    }

    fn compute_support(&self, set: &NodeSet, target_size: Option<usize>) -> Result<SupportResult> {
        self.context.check_cancelled()?;
        let Some(occurrences) = &set.occurrences else {
            let template = Template::from_nodes(self.network, &set.members);
            if self.network.lists.is_by_label() {
                return self.get_shape(template).map(|(shape, order)| SupportResult::Shared(shape, order));
            }
            return self.create_packer(&template).compute_bounds(usize::MAX).map(SupportResult::Individual);
        };
        let connected = self.unrestricted.as_ref().and_then(|_| occurrences.filter_connected(self.network));
        let occurrences = connected.as_ref().unwrap_or(occurrences);
        let compute_bounds = |options: PackingOptions| {
            occurrences.compute_bounds(
                PackingOptions { target_size: options.target_size.or(target_size), ..options },
                Some(&set.members),
                self.context,
            )
        };
        let mut bounds = compute_bounds(Effort::Routine.to_packing_options(self.min_support))?;
        for effort in [Effort::Thorough, Effort::Decisive] {
            if effort.is_required(&bounds, self.min_support)
                && target_size.is_none_or(|size| bounds.witness.len() < size)
            {
                bounds.merge_bounds(compute_bounds(effort.to_packing_options(self.min_support))?);
            }
        }
        Ok(SupportResult::Individual(bounds))
    }

    fn get_shape(&self, template: Template) -> Result<ShapeMapping> {
        let get_cached =
            |template: &Template| self.shapes.read().expect("the lock is not poisoned").get(template).cloned();
        let insert_cached = |template, entry| {
            self.shapes.write().expect("the lock is not poisoned").entry(template).or_insert(entry).clone()
        };
        if let Some(entry) = get_cached(&template) {
            return Ok(entry);
        }
        let order = template.get_canonical_order();
        let canonical = template.select_positions(&order);
        let (shape, _) = match get_cached(&canonical) {
            Some(entry) => entry,
            None => {
                let bounds = self.create_packer(&canonical).compute_bounds(self.get_subtemplate_bound(&canonical)?)?;
                let shape = Arc::new(Shape::new(canonical.clone(), bounds));
                insert_cached(canonical, (shape, (0..order.len()).collect()))
            }
        };
        Ok(insert_cached(template, (shape, order)))
    }

    /// The unrestricted support is anti-monotone, so each connected subtemplate with one node less gives an upper bound.
    fn get_subtemplate_bound(&self, template: &Template) -> Result<usize> {
        let mut upper = usize::MAX;
        for subtemplate in template.iter_connected_subtemplates() {
            if upper >= self.min_support {
                upper = upper.min(self.get_unrestricted().unwrap_or(self).get_shape(subtemplate)?.0.bounds.upper);
            }
        }
        Ok(upper)
    }

    pub fn create_packer<'t>(&'t self, template: &'t Template) -> LazyPacker<'t> {
        LazyPacker::new(self.network, template, self.min_support, self.unrestricted.is_some(), self.context)
    }
}
