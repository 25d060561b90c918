//! The probability of a head edge between two nodes under the null models `edges` and `edges-unpaired`.
//!
//! It is that of [`EdgeModel`], rearranged for summing over many targets. A *stratum* is one of its classes.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::relations::RelationIndex;
use crate::Result;
use crate::graph::Adjacency;
use crate::pattern::tree::Arrow;
use crate::statistics::{ClassMember, ConfigurationModel, EdgeClass, EdgeModel, NullModel, Orientation};

/// Target factors are an array over all nodes if at least 1 in this many nodes is a target of the stratum.
const ARRAY_DENSITY_DIVISOR: usize = 16;

/// Builds the model of a relation when it is first needed.
pub(super) struct NullModels<'a> {
    relations: &'a RelationIndex,
    paired_model: EdgeModel,
    /// `None` if no edge is mutual, so that the two null models have the same probabilities.
    unpaired_model: Option<EdgeModel>,
    /// For each relation, its model under `edges` and under `edges-unpaired`.
    models: Vec<[OnceLock<RelationModel>; 2]>,
}

pub(super) struct RelationModel {
    strata: Vec<Stratum>,
    /// The sources of the relation, ascending. The index of a node is its row in `source_terms`.
    sources: Vec<u32>,
    source_terms: Adjacency<SourceTerm>,
    /// The share of the edges whose reverse edge exists with the same label.
    pub mutual_share: f64,
}

struct Stratum {
    is_mutual: bool,
    target_factors: TargetFactors,
}

enum TargetFactors {
    Array(Vec<f32>),
    Map(FxHashMap<u32, f32>),
}

/// The parameters of one source in one stratum.
#[derive(Clone, Copy, Default)]
struct SourceTerm {
    stratum: usize,
    factor: f64,
    /// Rewiring creates no loop, so the probability of the source's loop is spread over its other pairs.
    scale: f64,
}

impl<'a> NullModels<'a> {
    pub(super) fn fit(
        relations: &'a RelationIndex,
        mut fit_model: impl FnMut(NullModel) -> Result<EdgeModel>,
    ) -> Result<Self> {
        let paired_model = fit_model(NullModel::Edges)?;
        let is_mutual = |class| paired_model.get_class(class).orientation == Orientation::Mutual;
        let needs_unpaired = relations.arrows().len() > 1 && paired_model.find_classes(None).any(is_mutual);
        let unpaired_model = needs_unpaired.then(|| fit_model(NullModel::EdgesUnpaired)).transpose()?;
        Ok(Self {
            relations,
            paired_model,
            unpaired_model,
            models: relations.ids().map(|_| Default::default()).collect(),
        })
    }

    pub(super) fn get_model(&self, relation: u32, null_model: NullModel) -> &RelationModel {
        let unpaired_model = self.unpaired_model.as_ref().filter(|_| null_model == NullModel::EdgesUnpaired);
        self.models[relation as usize][usize::from(unpaired_model.is_some())]
            .get_or_init(|| RelationModel::new(self.relations, relation, unpaired_model.unwrap_or(&self.paired_model)))
    }
}

/// Whether the endpoints of `class` have the labels of `relation`.
fn is_in_relation(relations: &RelationIndex, relation: u32, model: &EdgeModel, class: u32) -> bool {
    if !relations.has_edges() {
        let EdgeClass { near_label, far_label, .. } = model.get_class(class);
        let endpoint_labels = relations.get_signature(relation).endpoint_labels;
        return !relations.labels.uses_node_labels() || endpoint_labels == [near_label, far_label];
    }
    // A class stands for a set of labels on each side. All of its members have the same, so one on each side decides.
    let [source, target] = [class, model.get_opposite(class)].map(|side| model.get_members(side)[0].node);
    relations.get_adjacency(Arrow::Out).has_relation(source, relation)
        && relations.get_targets(relation).binary_search(&target).is_ok()
}

impl TargetFactors {
    fn new(model: &EdgeModel, class: u32, node_count: usize) -> Self {
        let factors =
            model.get_members(model.get_opposite(class)).iter().map(|target| (target.node, target.factor as f32));
        if factors.len() * ARRAY_DENSITY_DIVISOR < node_count {
            return Self::Map(factors.collect());
        }
        let mut array = vec![0.0; node_count];
        factors.for_each(|(node, factor)| array[node as usize] = factor);
        Self::Array(array)
    }

    #[inline]
    fn get_factor(&self, node: u32) -> f64 {
        f64::from(match self {
            Self::Array(factors) => factors[node as usize],
            Self::Map(factors) => factors.get(&node).copied().unwrap_or(0.0),
        })
    }
}

impl RelationModel {
    fn new(relations: &RelationIndex, relation: u32, model: &EdgeModel) -> Self {
        let sources = relations.get_adjacency(Arrow::Out).get_sources(relation).to_vec();
        let (mut strata, mut source_terms, mut edge_counts) = (Vec::new(), Vec::new(), [0, 0]);
        for class in model.find_classes(relations.get_edge_label(relation)) {
            let orientation = model.get_class(class).orientation;
            if orientation == Orientation::In || !is_in_relation(relations, relation, model, class) {
                continue;
            }
            let is_mutual = orientation == Orientation::Mutual;
            let target_factors = TargetFactors::new(model, class, relations.node_count());
            for group in model.get_degree_groups(class) {
                edge_counts[usize::from(is_mutual)] += u64::from(group.degree) * u64::from(group.node_count);
            }
            for &ClassMember { node, degree, factor, .. } in model.get_members(class) {
                let loop_probability = ConfigurationModel::get_probability(factor, target_factors.get_factor(node));
                let scale = f64::from(degree) / (f64::from(degree) - loop_probability).max(f64::from(degree) / 2.0);
                let row = sources.binary_search(&node).expect("the class belongs to the relation");
                source_terms.push((row, SourceTerm { stratum: strata.len(), factor, scale }));
            }
            strata.push(Stratum { is_mutual, target_factors });
        }
        Self {
            strata,
            source_terms: Adjacency::from_pairs(sources.len(), source_terms.iter().copied()),
            sources,
            mutual_share: edge_counts[1] as f64 / u64::max(edge_counts[0] + edge_counts[1], 1) as f64,
        }
    }

    /// Adds the sums of p, wp and w²p over `targets` to `moments`. p is the probability of the edge from `source`, which
    /// must not be one of `targets`, and w is the target's entry in `weights`.
    pub(super) fn add_moments(&self, source: u32, targets: &[u32], weights: &[u32], moments: &mut [f64; 3]) {
        for term in self.get_terms(source) {
            let mut sums = *moments;
            for &target in targets {
                let (probability, weight) = (self.evaluate_term(term, target), f64::from(weights[target as usize]));
                sums = [sums[0] + probability, sums[1] + weight * probability, sums[2] + weight * weight * probability];
            }
            *moments = sums;
        }
    }

    pub(super) fn get_probability(&self, source: u32, target: u32) -> f64 {
        self.get_terms(source).iter().map(|term| self.evaluate_term(term, target)).sum()
    }

    /// Returns the probability of a mutual pair of edges between `source` and `target`.
    pub(super) fn get_mutual_probability(&self, source: u32, target: u32) -> f64 {
        let terms = self.get_terms(source).iter().filter(|term| self.strata[term.stratum].is_mutual);
        terms.map(|term| self.evaluate_term(term, target)).sum()
    }

    fn get_terms(&self, source: u32) -> &[SourceTerm] {
        self.sources.binary_search(&source).map_or(&[], |row| self.source_terms.row(row))
    }

    #[inline]
    fn evaluate_term(&self, term: &SourceTerm, target: u32) -> f64 {
        let target_factor = self.strata[term.stratum].target_factors.get_factor(target);
        term.scale * ConfigurationModel::get_probability(term.factor, target_factor)
    }
}
