//! Selects the test of each result, and adjusts its p-value over the search space.

use std::sync::OnceLock;

use super::class_index::{ClassCounts, sum_counts};
use super::clustering::ClusteringTester;
use super::expected_support::SupportSimulator;
use super::groups::{GroupModel, compute_inclusion};
use super::item_sets::{Conjunction, ItemSetModel, find_weakest};
use super::layers::{SearchSpace, Weighting};
use super::set_code::SetCodeBuffers;
use crate::Result;
use crate::graph::{Graph, NodeId};
use crate::miners::closed::abstraction::Abstraction;
use crate::miners::closed::items::{ItemId, Items};
use crate::miners::closed::network::Network;
use crate::miners::closed::options::{Mode, Options};
use crate::miners::closed::structure::SubgraphAnalyzer;
use crate::search::RunContext;
use crate::statistics::{HypothesisLayer, NullModel, TestResult};

/// A pattern whose adjusted p-value exceeds this is also tested in other ways. It is a constant, so that no p-value
/// depends on `alpha`.
const RETEST_P_VALUE: f64 = 0.05;

/// Returns the null model of the results of a run with `options`.
pub fn get_null_model(graph: &Graph, options: &Options) -> NullModel {
    if options.is_plain() || graph.node_attributes().is_empty() { NullModel::Columns } else { NullModel::Attributes }
}

pub struct ResultTester<'a> {
    items: &'a Items,
    network: &'a Network,
    null_model: NullModel,
    mode: Mode,
    pub alpha: f64,
    /// Whether the null model keeps node labels that are not types, so that no test is about them.
    pub preserves_ordinary_labels: bool,
    /// Present if the run has no structural constraint.
    item_set_model: Option<ItemSetModel<'a>>,
    /// Present otherwise.
    group_model: Option<GroupModel>,
    /// Present if the graph has edges.
    clustering_tester: Option<ClusteringTester<'a>>,
    abstraction: Abstraction,
    /// For each item, the size of the largest group in its extent. It is computed on first use.
    max_group_sizes: Vec<OnceLock<u32>>,
    simulator: SupportSimulator,
    search_space: SearchSpace,
}

/// The buffers with which one task runs its tests.
pub struct TestSession<'a> {
    tester: &'a ResultTester<'a>,
    context: &'a RunContext,
    /// A dry run needs only p-values.
    estimates_support: bool,
    /// Separate from the analyzer of the search, whose step count determines the order of the rows.
    analyzer: Option<SubgraphAnalyzer<'a>>,
    buffers: SetCodeBuffers,
    /// The last pattern, with its extent counts and expected support. Its groups are tested consecutively.
    last_pattern: Option<(Vec<ItemId>, ClassCounts, f64)>,
}

impl<'a> ResultTester<'a> {
    /// Returns `None` if `options` disable the tests.
    pub fn new(graph: &Graph, options: &Options, items: &'a Items, network: &'a Network) -> Option<Self> {
        let alpha = options.significance.get_alpha()?;
        let null_model = get_null_model(graph, options);
        let preserves_labels = null_model == NullModel::Attributes || items.has_type_labels;
        let graph = graph.combine_labels();
        let strata: Vec<u32> =
            graph.nodes().map(|node| if preserves_labels { graph.node_label(node).0 } else { 0 }).collect();
        Some(Self {
            items,
            network,
            null_model,
            mode: options.get_mode(),
            alpha,
            preserves_ordinary_labels: !items.has_type_labels && strata.iter().any(|&stratum| stratum != strata[0]),
            item_set_model: options.is_plain().then(|| ItemSetModel::new(items, &strata)),
            group_model: (!options.is_plain()).then(|| GroupModel::new(items, network, strata)),
            clustering_tester: (network.edge_count() > 0)
                .then(|| ClusteringTester::new(items, network, SearchSpace::get_clustering_share(options.is_plain()))),
            abstraction: options.get_effective_abstraction(),
            max_group_sizes: vec![OnceLock::new(); items.len()],
            search_space: SearchSpace::new(items, graph.node_count()),
            simulator: SupportSimulator::new(options.get_effective_abstraction(), options.get_mode()),
        })
    }

    pub fn create_session(&'a self, context: &'a RunContext, estimates_support: bool) -> TestSession<'a> {
        let buffers = SetCodeBuffers::default();
        TestSession { tester: self, context, estimates_support, analyzer: None, buffers, last_pattern: None }
    }

    /// Returns the number of `members` in each stratum, which [`Self::test_rule`] requires of the rule's pattern.
    pub fn count_members(&self, members: &[NodeId]) -> Vec<(u32, u32)> {
        self.group_model.as_ref().map_or(Vec::new(), |model| model.strata.count_nodes(members))
    }

    /// Tests the rule from `antecedent` to `added_items`, whose union is `pattern`.
    pub fn test_rule(
        &self,
        [antecedent, added_items, pattern]: [&[ItemId]; 3],
        support: u32,
        member_counts: &[(u32, u32)],
    ) -> TestResult {
        if let Some(model) = &self.item_set_model {
            return self.test_item_set_rule(model, antecedent, added_items, support);
        }
        let strata = &self.get_group_model().strata;
        let [antecedent_counts, pattern_counts] = [antecedent, pattern].map(|items| strata.count_extent(items));
        let inclusion = compute_inclusion(member_counts, &pattern_counts, &antecedent_counts);
        // Components are disjoint, so each takes a share of the level that is proportional to its size.
        let group_count = match self.mode {
            Mode::Abstract => 1.0,
            Mode::Local => sum_counts(&antecedent_counts) as f64 / f64::from(support),
            Mode::Communities(_) => self.network.edge_count() as f64,
        };
        let sizes = [antecedent, added_items].map(|items| self.count_explicit_items(items));
        let layer =
            self.search_space.get_rule_layer(sizes, Weighting::BySupport(sum_counts(&pattern_counts)), group_count);
        layer.adjust(self.null_model, inclusion.expected_count, inclusion.ln_probability)
    }

    /// Tests each added condition against the null model and each simpler rule, and returns the strongest.
    fn test_item_set_rule(
        &self,
        model: &ItemSetModel,
        antecedent_items: &[ItemId],
        added_items: &[ItemId],
        support: u32,
    ) -> TestResult {
        let (antecedent, mut added) = (model.split_conditions(antecedent_items), model.split_conditions(added_items));
        added.conditions.retain(|condition| !model.shares_column(&antecedent, condition));
        let antecedent_counts = model.count_extent(antecedent_items);
        let expected_support =
            model.compute_expected_count(&antecedent_counts, &antecedent.conditions, &added.conditions);
        let antecedent_size = self.count_explicit_items(antecedent_items);
        let get_layer = |size| self.search_space.get_rule_layer([antecedent_size, size], Weighting::Uniform, 1.0);
        let mut best = get_layer(1).adjust(self.null_model, expected_support, 0.0);
        for conclusion in added.conditions.iter().filter(|_| support > 1) {
            let mut overlaps = vec![model.get_null_overlap(conclusion, &antecedent_counts, support)];
            if find_weakest(&overlaps).0 >= best.ln_p_value {
                continue;
            }
            for index in 0..antecedent.conditions.len() {
                overlaps.push(model.get_simpler_rule_overlap((&antecedent, conclusion), index, support));
            }
            let layer = get_layer(conclusion.items.len());
            best = select_stronger(best, layer.adjust(self.null_model, expected_support, find_weakest(&overlaps).0));
        }
        best
    }

    /// A closure also has the items that all its nodes share by chance, and one of those would decide the p-value. So
    /// the item set without them, which has the same nodes, is tested too.
    pub fn test_item_set(&self, pattern: &[ItemId], support: u32) -> TestResult {
        let model = self.item_set_model.as_ref().expect("the run has no structural constraint");
        let mut conjunction = model.split_conditions(pattern);
        let expected_support = model.compute_expected_support(&conjunction);
        // Returns the test, and whether the other conditions imply the weakest one.
        let test_conjunction = |conjunction: &Conjunction| {
            let layer = self.get_conjunction_layer(conjunction);
            if conjunction.conditions.len() < 2 || support < 2 {
                return (layer.adjust(self.null_model, expected_support, 0.0), false);
            }
            let overlaps = model.list_overlaps(conjunction, support);
            let (ln_p_value, index) = find_weakest(&overlaps);
            (
                layer.adjust(self.null_model, expected_support, ln_p_value),
                overlaps[index].set_size == u64::from(support),
            )
        };
        let (test, is_weakest_implied) = test_conjunction(&conjunction);
        if !is_weakest_implied || test.is_significant(RETEST_P_VALUE) {
            return test;
        }
        let layer = self.get_conjunction_layer(&conjunction);
        for index in (0..conjunction.conditions.len()).rev() {
            let overlap = model.get_overlap_with_others(&conjunction, index, support);
            let own_test = layer.adjust(test.null_model, expected_support, overlap.get_ln_bound());
            if overlap.set_size == u64::from(support) && !own_test.is_significant(RETEST_P_VALUE) {
                conjunction.conditions.remove(index);
            }
        }
        let reduced_test = test_conjunction(&conjunction).0;
        if reduced_test.ln_adjusted_p_value < test.ln_adjusted_p_value { reduced_test } else { test }
    }

    fn get_group_model(&self) -> &GroupModel {
        self.group_model.as_ref().expect("the run has a structural constraint")
    }

    fn count_explicit_items(&self, items: &[ItemId]) -> usize {
        items.iter().filter(|&&item| !self.items.is_implied(item, items)).count()
    }

    fn get_conjunction_layer(&self, conjunction: &Conjunction) -> HypothesisLayer {
        self.search_space.get_pattern_layer(conjunction.list_items(None).len(), Weighting::Uniform)
    }
}

impl<'a> TestSession<'a> {
    /// Returns the stronger test of the pattern, with its item if that is a clustering test. `members` may be empty in
    /// a graph without edges.
    pub fn test_pattern(
        &mut self,
        pattern: &[ItemId],
        members: &[NodeId],
        support: u32,
    ) -> Result<(TestResult, Option<ItemId>)> {
        let clustering_test = self.test_clustering(pattern, support)?;
        if self.tester.item_set_model.is_none() {
            let test = self.test_group(pattern, members)?;
            return Ok(
                match clustering_test.filter(|(other, _)| other.ln_adjusted_p_value < test.ln_adjusted_p_value) {
                    Some((other, item)) => {
                        (TestResult { expected_support: test.expected_support, ..other }, Some(item))
                    }
                    None => (test, None),
                },
            );
        }
        // If one item has the nodes of the whole pattern, a rule states that the others accompany it.
        let test = self.tester.test_item_set(pattern, support);
        Ok(match clustering_test.filter(|(other, _)| other.is_significant(RETEST_P_VALUE) || test.ln_p_value == 0.0) {
            Some((other, item)) => (other, Some(item)),
            None => (test, None),
        })
    }

    /// Returns the strongest clustering test among the items whose largest group is that of `pattern`.
    fn test_clustering(&mut self, pattern: &[ItemId], support: u32) -> Result<Option<(TestResult, ItemId)>> {
        let (tester, mut best) = (self.tester, None);
        let Some(clustering_tester) = &tester.clustering_tester else { return Ok(None) };
        let classes =
            tester.item_set_model.as_ref().map_or_else(|| &tester.get_group_model().strata, |model| &model.classes);
        for &item in pattern {
            if self.get_max_group_size(item)? == support
                && let Some((layer, ln_p_value)) = clustering_tester.test_item(item, classes)
            {
                let test = layer.adjust(tester.null_model, support.into(), ln_p_value);
                if best.is_none_or(|(best, _)| select_stronger(best, test) != best) {
                    best = Some((test, item));
                }
                self.context.check_cancelled()?;
            }
        }
        Ok(best)
    }

    /// Whether the group of the tested `pattern`, which has `support`, is the largest group of one of its items.
    pub fn has_defining_item(&mut self, pattern: &[ItemId], support: u32) -> bool {
        pattern.iter().any(|&item| self.get_max_group_size(item).is_ok_and(|size| size == support))
    }

    fn get_max_group_size(&mut self, item: ItemId) -> Result<u32> {
        let (tester, extent) = (self.tester, self.tester.items.get_extent(item));
        if tester.item_set_model.is_some() {
            return Ok(extent.len() as u32);
        }
        if let Some(&size) = tester.max_group_sizes[item.index()].get() {
            return Ok(size);
        }
        let (analyzer, mut nodes) = (self.get_analyzer(), extent.to_vec());
        analyzer.project(&tester.abstraction, &mut nodes, 1)?;
        let size = analyzer.list_group_sizes(tester.mode, &nodes)?.first().copied().unwrap_or(0);
        Ok(*tester.max_group_sizes[item.index()].get_or_init(|| size))
    }

    fn get_analyzer(&mut self) -> &mut SubgraphAnalyzer<'a> {
        self.analyzer.get_or_insert_with(|| SubgraphAnalyzer::new(self.tester.network, self.context))
    }

    fn test_group(&mut self, pattern: &[ItemId], members: &[NodeId]) -> Result<TestResult> {
        let (tester, model) = (self.tester, self.tester.get_group_model());
        let last_pattern = match self.last_pattern.take() {
            Some(last_pattern) if last_pattern.0 == pattern => last_pattern,
            _ => {
                let extent_counts = model.strata.count_extent(pattern);
                let expected_support = if self.estimates_support {
                    tester.simulator.estimate_support(&model.strata, &extent_counts, self.get_analyzer())?
                } else {
                    f64::NAN
                };
                (pattern.to_vec(), extent_counts, expected_support)
            }
        };
        let (_, extent_counts, expected_support) = self.last_pattern.insert(last_pattern);
        let mut test_items = |items: &[ItemId], extent_counts: &ClassCounts| {
            let weighting = Weighting::BySupport(sum_counts(extent_counts));
            let layer = tester.search_space.get_pattern_layer(tester.count_explicit_items(items), weighting);
            layer.adjust(
                tester.null_model,
                *expected_support,
                model.test_group(members, extent_counts, &mut self.buffers),
            )
        };
        let test = test_items(pattern, extent_counts);
        if test.is_significant(RETEST_P_VALUE) || test.ln_p_value.exp() > RETEST_P_VALUE {
            return Ok(test);
        }
        // A closure has items that barely restrict its extent, and each of them enlarges the correction.
        let subset = model.reduce_pattern(tester.items, pattern, sum_counts(extent_counts));
        let subset_test = test_items(&subset, &model.strata.count_extent(&subset));
        Ok(if subset_test.ln_adjusted_p_value < test.ln_adjusted_p_value { subset_test } else { test })
    }
}

fn select_stronger(left: TestResult, right: TestResult) -> TestResult {
    let get_key = |test: &TestResult| (test.ln_adjusted_p_value, test.ln_p_value);
    if get_key(&right) < get_key(&left) { right } else { left }
}
