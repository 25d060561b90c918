//! The measures of a rule. Lift compares its confidence with the rate of its conclusion among all nodes of the variable's
//! type. Conditional lift and score compare it with the confidence of its generalisations.
//!
//! A generalisation removes a non-variable leaf of the antecedent, or replaces a constant by an existential node. The
//! same edit is applied to the consequent, except where it would change what the rule adds. The *base rate* is the
//! highest confidence among these rules and the rule whose antecedent keeps only the edges at and between its
//! variables. All of these queries generalise the consequent and keep its variables, so they are frequent and their
//! counts are in the catalog.

use std::sync::{Arc, RwLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::graph::NodeId;
use crate::miners::tree_queries::catalog::{Catalog, CatalogEntry};
use crate::miners::tree_queries::equivalence::Equivalences;
use crate::miners::tree_queries::query_ref::QueryRef;
use crate::pattern::tree::{Column, Link, Mapping, NodeKind, Template};
use crate::statistics::{kl_divergence, ln_hypergeometric_tail};

/// A generalisation of a query. Both fields are bit sets of nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Edit {
    /// The nodes that become existential.
    relaxed: u32,
    removed: u32,
}

fn contains_node(nodes: u32, node: usize) -> bool {
    nodes >> node & 1 == 1
}

fn to_node_set(nodes: impl Iterator<Item = usize>) -> u32 {
    nodes.fold(0, |set, node| set | 1 << node)
}

/// Returns the frequency of one generalisation for any row of a template.
enum FrequencyLookup<'a> {
    /// The run has not counted the generalisation.
    Unknown,
    /// A single variable: the node count, in total or by label, and the column of the label.
    NodeCount(Arc<[u64]>, Option<usize>),
    Table {
        map: Mapping,
        entry: Option<&'a CatalogEntry>,
        folds: Vec<(Mapping, FrequencyLookup<'a>)>,
    },
}

impl FrequencyLookup<'_> {
    fn get_frequency(&self, key: &[u32]) -> Option<u64> {
        match self {
            Self::Unknown => None,
            Self::NodeCount(counts, column) => Some(counts[column.map_or(0, |column| key[column] as usize)]),
            Self::Table { map, entry, folds } => {
                let projected_key = map.project_key(key);
                if let Some((_, core_lookup)) = folds.iter().find(|(fold, _)| fold.preserves_key(&projected_key)) {
                    return core_lookup.get_frequency(&projected_key);
                }
                let CatalogEntry { table, equivalences, .. } = (*entry)?;
                table.find_row(&equivalences.canonicalize_key(projected_key)).map(|row| table.as_table().count(row))
            }
        }
    }
}

/// Creates [`BaseRateEstimator`]s, and caches the lookups that they share.
pub(super) struct EstimatorFactory<'a> {
    catalog: &'a Catalog<'a>,
    node_counts: Arc<[u64]>,
    /// Keyed by template id and edit.
    cache: RwLock<FxHashMap<(i64, Edit), Arc<FrequencyLookup<'a>>>>,
}

/// Estimates the base rate for the rules of one containment mapping.
pub(super) struct BaseRateEstimator<'a> {
    catalog: &'a Catalog<'a>,
    /// The antecedent and the consequent of each generalised rule, and whether it differs from the rule itself.
    generalised_rules: Vec<([Arc<FrequencyLookup<'a>>; 2], bool)>,
    /// `None` if the antecedent has several variables.
    conclusion: Option<Conclusion<'a>>,
    variable_count: i32,
    discount: f64,
}

/// What a one-variable rule concludes: its consequent without the branches that the antecedent has unchanged.
struct Conclusion<'a> {
    lookup: Arc<FrequencyLookup<'a>>,
    /// The first edge of a concluded branch. `None` if only the variable's label is concluded.
    link: Option<Link>,
}

/// NaN stands for a measure whose base rate the run has not counted.
pub(super) struct RuleMeasures {
    pub lift: f64,
    pub conditional_lift: f64,
    pub score: f64,
}

impl<'a> EstimatorFactory<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>) -> Self {
        let statistics = catalog.view.get_statistics();
        let node_counts = if catalog.enumerator.has_node_labels {
            statistics.nodes_by_label.as_slice().into()
        } else {
            [statistics.count_nodes()].into()
        };
        Self { catalog, node_counts, cache: RwLock::default() }
    }

    /// `map` and `columns` are the node and column maps of a containment mapping.
    pub(super) fn create_estimator(
        &self,
        antecedent: &'a CatalogEntry,
        consequent: &'a CatalogEntry,
        map: &[usize],
        columns: &[usize],
    ) -> BaseRateEstimator<'a> {
        let (left, right) = (&antecedent.template, &consequent.template);
        let variable_count = left.count_nodes(NodeKind::Variable) as i32;
        let generalised_rules = list_generalisations(left).into_iter().map(|edit| {
            let lookups = [
                self.get_lookup(antecedent, edit),
                self.get_lookup(consequent, translate_edit(edit, left, right, map)),
            ];
            (lookups, edit != Edit::default())
        });
        let conclusion = (variable_count == 1).then(|| {
            let (removed, link) = find_unchanged_branches(left, right, map, columns);
            Conclusion { lookup: self.get_lookup(consequent, Edit { relaxed: 0, removed }), link }
        });
        // Larger rules are mostly variants of smaller ones, so the score is halved for each additional node and divided
        // by 4 for each additional variable.
        let node_count = right.tree.node_count().max(left.tree.node_count()) as i32;
        let discount = 0.5f64.powi(node_count - 3 + 2 * (variable_count - 1));
        BaseRateEstimator {
            catalog: self.catalog,
            generalised_rules: generalised_rules.collect(),
            conclusion,
            variable_count,
            discount,
        }
    }

    fn get_lookup(&self, entry: &'a CatalogEntry, edit: Edit) -> Arc<FrequencyLookup<'a>> {
        let cache_key = (entry.id, edit);
        let cached = self.cache.read().expect("the cache lock is not poisoned").get(&cache_key).cloned();
        cached.unwrap_or_else(|| {
            let lookup = Arc::new(self.create_lookup(&entry.template, edit));
            self.cache.write().expect("the cache lock is not poisoned").insert(cache_key, lookup.clone());
            lookup
        })
    }

    fn create_lookup(&self, source: &Template, Edit { relaxed, mut removed }: Edit) -> FrequencyLookup<'a> {
        let tree = &source.tree;
        let kinds: Vec<NodeKind> = tree
            .nodes()
            .map(|node| if contains_node(relaxed, node) { NodeKind::Existential } else { source.kinds[node] })
            .collect();
        // Padding does not affect the answers, and padded queries are not stored.
        for constant in tree.nodes().filter(|&node| kinds[node] == NodeKind::Constant) {
            for link in tree
                .get_links(constant)
                .filter(|link| !tree.branch_contains(link.to, constant, &|node| kinds[node] == NodeKind::Variable))
            {
                removed |= to_node_set(
                    tree.nodes().filter(|&member| tree.branch_contains(link.to, constant, &|node| node == member)),
                );
            }
        }
        let (template, nodes) =
            self.catalog.enumerator.canonicalize_subtree(tree, &kinds, |node| !contains_node(removed, node));
        let Some(columns) = template.map_columns(&nodes, source) else { return FrequencyLookup::Unknown };
        if template.tree.node_count() == 1 {
            return FrequencyLookup::NodeCount(self.node_counts.clone(), columns.first().copied());
        }
        let core_lookup = |fold: Mapping| {
            let removed = to_node_set(template.tree.nodes().filter(|&node| fold.nodes[node] != node));
            (fold, self.create_lookup(&template, Edit { relaxed: 0, removed }))
        };
        let folds = Equivalences::find_folds(&template).into_iter().map(core_lookup).collect();
        FrequencyLookup::Table { map: Mapping { nodes, columns }, entry: self.catalog.find_entry(&template), folds }
    }
}

fn list_generalisations(left: &Template) -> Vec<Edit> {
    let (tree, constants) = (&left.tree, to_node_set(left.iter_nodes(NodeKind::Constant)));
    let is_near_variable = |&node: &usize| {
        let towards_variables =
            tree.get_links(node).filter(|link| left.branch_contains(link.to, node, NodeKind::Variable));
        left.kinds[node] == NodeKind::Variable
            || towards_variables.clone().count() > 1
            || towards_variables.into_iter().any(|link| left.kinds[link.to] == NodeKind::Variable)
    };
    let near_nodes = to_node_set(tree.nodes().filter(is_near_variable));
    let first_edges = Edit { relaxed: constants & near_nodes, removed: to_node_set(tree.nodes()) & !near_nodes };
    let relaxed = left.iter_nodes(NodeKind::Constant).map(|node| Edit { relaxed: 1 << node, removed: 0 });
    let leaves =
        tree.nodes().filter(|&node| left.kinds[node] != NodeKind::Variable && tree.get_links(node).count() == 1);
    relaxed.chain(leaves.map(|node| Edit { relaxed: 0, removed: 1 << node })).chain([first_edges]).unique().collect()
}

/// Translates an antecedent edit to the consequent, without changing what the rule adds, merges or binds.
fn translate_edit(edit: Edit, left: &Template, right: &Template, map: &[usize]) -> Edit {
    let iter_preimages = |image| left.tree.nodes().filter(move |&node| map[node] == image);
    let is_edited = |node| contains_node(edit.relaxed | edit.removed, node);
    let is_relaxed = |&image: &usize| {
        iter_preimages(image).any(|node| is_edited(node) && left.kinds[node] == right.kinds[image])
            && iter_preimages(image).all(|node| is_edited(node) || left.kinds[node] == NodeKind::Existential)
    };
    let mut translated = Edit { relaxed: to_node_set(right.tree.nodes().filter(is_relaxed)), removed: 0 };
    loop {
        let is_removable_leaf = |&image: &usize| {
            contains_node(translated.relaxed & !translated.removed, image)
                && iter_preimages(image).all(|node| contains_node(edit.removed, node))
                && right.tree.get_links(image).filter(|link| !contains_node(translated.removed, link.to)).count() == 1
        };
        let Some(leaf) = right.tree.nodes().find(is_removable_leaf) else { return translated };
        translated.removed |= 1 << leaf;
    }
}

/// Returns the nodes of the branches at the variable of `right` that equal a branch of `left`, and the first other branch.
fn find_unchanged_branches(left: &Template, right: &Template, map: &[usize], columns: &[usize]) -> (u32, Option<Link>) {
    let is_changed = |image: usize, edge: usize| {
        let preimage = left.tree.nodes().filter(|&node| map[node] == image).exactly_one();
        let mut image_columns = [Column::NodeLabel(image), Column::EdgeLabel(edge)]
            .into_iter()
            .filter_map(|column| right.find_column(column));
        !preimage.is_ok_and(|node| left.kinds[node] == right.kinds[image])
            || image_columns.any(|column| !columns.contains(&column))
    };
    let (variable, mut unchanged_nodes, mut changed_link) = (right.find_first_variable(), 0, None);
    for link in right.tree.get_links(variable) {
        let mut links = vec![(link, variable)];
        let (mut nodes, mut has_change) = (0, false);
        while let Some((link, parent)) = links.pop() {
            (nodes, has_change) = (nodes | 1 << link.to, has_change || is_changed(link.to, link.edge));
            links.extend(right.tree.get_child_links(link.to, Some(parent)).map(|child| (child, link.to)));
        }
        if has_change { changed_link = changed_link.or(Some(link)) } else { unchanged_nodes |= nodes }
    }
    (unchanged_nodes, changed_link)
}

impl BaseRateEstimator<'_> {
    pub(super) fn compute_measures(
        &self,
        left: QueryRef,
        right: QueryRef,
        support: u64,
        antecedent_support: u64,
    ) -> RuleMeasures {
        let to_rate = |(count, total): (u64, u64)| count as f64 / total as f64;
        let confidence = to_rate((support, antecedent_support));
        let overall_rate = self.count_conclusion(left, right).map_or(f64::NAN, to_rate);
        let mut base_rate = self
            .generalised_rules
            .iter()
            .filter_map(|rule| count_rule(&rule.0, left, right))
            .map(to_rate)
            .fold(f64::NAN, f64::max);
        if self.conclusion.as_ref().is_some_and(|conclusion| conclusion.link.is_none()) {
            base_rate = base_rate.max(overall_rate);
        }
        let conditional_lift = confidence / base_rate;
        let lift = if self.conclusion.is_some() { confidence / overall_rate } else { conditional_lift };
        if conditional_lift.is_nan() || conditional_lift <= 1.0 {
            return RuleMeasures { lift, conditional_lift, score: 0.0 };
        }
        // Tuples that share nodes are not independent samples: k × k pairs have an effective sample size of k.
        let sample_size = match self.variable_count {
            1 => antecedent_support as f64,
            variable_count => (antecedent_support as f64).powf(1.0 / f64::from(variable_count)),
        };
        RuleMeasures {
            lift,
            conditional_lift,
            score: sample_size * kl_divergence(confidence, base_rate) * self.discount,
        }
    }

    /// For a one-variable rule: the number of nodes that satisfy its conclusion, and the number of the variable's type.
    pub(super) fn count_conclusion(&self, left: QueryRef, right: QueryRef) -> Option<(u64, u64)> {
        let (Conclusion { lookup, link }, Catalog { view, node_types, .. }) = (self.conclusion.as_ref()?, self.catalog);
        let population = match left.get_value(Column::NodeLabel(left.template.find_first_variable())) {
            Some(label) => Some(view.get_statistics().nodes_by_label[label as usize]),
            None => node_types.zip(*link).and_then(|(node_types, link)| {
                let constant = right.get_value(Column::Constant(link.to));
                let far_type = constant.map(|node| view.get_graph().node_label(NodeId(node)).0);
                node_types.get_population(right.get_value(Column::EdgeLabel(link.edge)), link.arrow, far_type)
            }),
        };
        Some((lookup.get_frequency(right.key)?, population.unwrap_or_else(|| view.get_statistics().count_nodes())))
    }

    /// For a rule that adds one branch: the largest p-value of Fisher's exact test against one of its generalisations.
    pub(super) fn compute_max_ln_p_value(
        &self,
        left: QueryRef,
        right: QueryRef,
        support: u64,
        antecedent_support: u64,
    ) -> f64 {
        let counts =
            self.generalised_rules.iter().filter(|rule| rule.1).filter_map(|rule| count_rule(&rule.0, left, right));
        counts
            .map(|(success_count, population)| {
                ln_hypergeometric_tail(support, population, success_count.min(population), antecedent_support)
            })
            .fold(f64::NEG_INFINITY, f64::max)
    }
}

/// The support and the antecedent support of a generalised rule.
fn count_rule(
    [antecedent, consequent]: &[Arc<FrequencyLookup>; 2],
    left: QueryRef,
    right: QueryRef,
) -> Option<(u64, u64)> {
    Some((consequent.get_frequency(right.key)?, antecedent.get_frequency(left.key)?))
}
