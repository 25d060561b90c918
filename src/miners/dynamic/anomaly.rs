//! Finds the anomalies of a rule: groups its deviations by isomorphism, and keeps the groups that reach
//! `min_outlierness`.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidate;
use super::deviation::{ABSENT, Deviation, DeviationFinder, build_deviation_graph};
use super::structure::{PatternStructure, VariableBinding};
use super::tag::Tag;
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::pattern::graph::{CancellationCheck, SmallGraph, VisitControl};
use crate::search::Ratio;

pub(super) struct Anomaly {
    pub structure: PatternStructure,
    pub support: u64,
    /// The first partition after the last counted unit.
    unit_end: u32,
    /// For each vertex of the canonical form, the representative of the corresponding symmetry class in `structure`.
    variables: Vec<usize>,
    symmetry_classes: Vec<usize>,
}

/// Returns whether `rule` occurs in `partition`, and whether it occurs in the unit of `partition`.
pub(super) fn locate_rule(union_graphs: &UnionGraphs, rule: &Candidate, partition: u32) -> (bool, bool) {
    let find_next = |partition| {
        rule.steps.get(rule.steps.partition_point(|step| step.partition < partition)).map(|step| step.partition)
    };
    let unit = union_graphs.get_unit_range(partition);
    (find_next(partition) == Some(partition), find_next(unit.start).is_some_and(|first| first < unit.end))
}

/// Returns `false` for a deviation that consists only of missing additions in a unit where the rule occurs.
pub(super) fn is_reportable(deviation: Deviation, rule_is_in_unit: bool) -> bool {
    !rule_is_in_unit || deviation.image.iter().any(|&vertex| vertex != ABSENT)
}

/// What the support of an anomaly counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AnomalyUnit {
    /// The units of the pattern support.
    SupportUnit,
    Step,
    /// The distinct pairs of a step and an image of this vertex of the rule.
    Anchor(usize),
}

/// Returns the anomalies of `rule`. `antecedent_support` is the count of `unit` for its antecedent.
pub(super) fn find_anomalies(
    union_graphs: &UnionGraphs,
    rule: &Candidate,
    (unit, antecedent_support): (AnomalyUnit, u64),
    min_outlierness: Ratio,
    check_cancelled: CancellationCheck,
) -> Result<Vec<Anomaly>> {
    let is_rare =
        |anomaly: &Anomaly| min_outlierness.is_reached_by(antecedent_support - anomaly.support, antecedent_support);
    let mut finder = DeviationFinder::new(union_graphs, &rule.graph, check_cancelled);
    let mut classifier = DeviationClassifier::default();
    let anchors = if let AnomalyUnit::Anchor(vertex) = unit { finder.list_interchangeable(vertex) } else { Vec::new() };
    let mut next_partition = 0;
    while let Some(partition) = finder.find_next_partition(next_partition)? {
        check_cancelled()?;
        next_partition = partition + 1;
        let (is_in_partition, is_in_unit) = locate_rule(union_graphs, rule, partition);
        let mut constraints = finder.exclude_rule_occurrences(partition, is_in_partition)?;
        let classes = finder.break_symmetries(partition, &mut constraints);
        // Entries are `(anomaly, Some((variable, vertex class)))`, plus `(anomaly, None)` for each anomaly that occurs.
        let mut observations: FxHashSet<(usize, Option<(usize, u32)>)> = FxHashSet::default();
        let mut anchor_classes: FxHashSet<(usize, u32)> = FxHashSet::default();
        finder.for_each_deviation(partition, &constraints, |deviation| {
            if is_reportable(deviation, is_in_unit) {
                let (anomaly_index, variables, anomaly) =
                    classifier.classify_deviation(union_graphs, &rule.graph, deviation.tags);
                if is_rare(anomaly) {
                    observations.insert((anomaly_index, None));
                    anchor_classes.extend(
                        anchors.iter().map(|&vertex| (anomaly_index, classes.get_class(deviation.image[vertex]))),
                    );
                    let bindings = variables.iter().zip(deviation.image).filter(|&(_, &vertex)| vertex != ABSENT);
                    observations.extend(
                        bindings
                            .map(|(&variable, &vertex)| (anomaly_index, Some((variable, classes.get_class(vertex))))),
                    );
                }
            }
            Ok(VisitControl::NextOccurrence)
        })?;

        let step = union_graphs.get_step(partition);
        for entries in observations.into_iter().sorted_unstable().collect_vec().chunk_by(|a, b| a.0 == b.0) {
            let anomaly = &mut classifier.anomalies[entries[0].0];
            anomaly.support += match unit {
                AnomalyUnit::SupportUnit => u64::from(
                    partition >= std::mem::replace(&mut anomaly.unit_end, union_graphs.get_unit_range(partition).end),
                ),
                AnomalyUnit::Step => 1,
                AnomalyUnit::Anchor(_) => {
                    let class_ids = anchor_classes.iter().filter(|entry| entry.0 == entries[0].0).map(|entry| entry.1);
                    classes.iter_members(&class_ids.sorted_unstable().collect_vec()).count() as u64
                }
            };
            anomaly.structure.outlierness_total = (unit != AnomalyUnit::SupportUnit).then_some(antecedent_support);
            anomaly.structure.steps.push(step);
            for (variable, &representative) in anomaly.symmetry_classes.iter().enumerate() {
                let bindings = entries.iter().filter_map(|&(_, binding)| {
                    binding.filter(|&(bound_variable, _)| bound_variable == representative)
                });
                let class_ids = bindings.map(|(_, class_id)| class_id).collect_vec();
                let nodes = classes
                    .iter_members(&class_ids)
                    .map(|vertex| union_graphs.nodes[vertex as usize])
                    .sorted_unstable();
                anomaly.structure.bindings.extend((nodes.len() > 0).then(|| VariableBinding {
                    step,
                    variable,
                    nodes: nodes.collect(),
                }));
            }
        }
    }
    classifier.anomalies.retain(is_rare);
    Ok(classifier.anomalies)
}

#[derive(Default)]
struct DeviationClassifier {
    anomalies: Vec<Anomaly>,
    index_by_form: FxHashMap<SmallGraph<Tag>, usize>,
    /// Maps the tag ids of a deviation to an index into `classified`.
    index_by_tags: FxHashMap<Box<[u32]>, usize>,
    /// An anomaly index, and the anomaly's variable for each vertex of the rule.
    classified: Vec<(usize, Vec<usize>)>,
}

impl DeviationClassifier {
    fn classify_deviation(
        &mut self,
        union_graphs: &UnionGraphs,
        rule: &SmallGraph,
        tags: &[u32],
    ) -> (usize, &[usize], &Anomaly) {
        let cache_index = self.index_by_tags.get(tags).copied().unwrap_or_else(|| {
            let graph = build_deviation_graph(union_graphs, rule, tags);
            let (form, permutation) = graph.to_canonical_with_permutation();
            let anomaly_index = *self.index_by_form.entry(form).or_insert_with(|| {
                let symmetry_classes = graph.get_symmetry_classes();
                let variables = permutation
                    .iter()
                    .zip(&symmetry_classes)
                    .sorted_unstable()
                    .map(|(_, &representative)| representative)
                    .collect();
                let structure =
                    PatternStructure { graph, steps: Vec::new(), bindings: Vec::new(), outlierness_total: None };
                self.anomalies.push(Anomaly { structure, support: 0, unit_end: 0, variables, symmetry_classes });
                self.anomalies.len() - 1
            });
            let variables = permutation.iter().map(|&index| self.anomalies[anomaly_index].variables[index]).collect();
            self.classified.push((anomaly_index, variables));
            self.index_by_tags.insert(tags.into(), self.classified.len() - 1);
            self.classified.len() - 1
        });
        let (anomaly_index, variables) = &self.classified[cache_index];
        (*anomaly_index, variables, &self.anomalies[*anomaly_index])
    }
}
