//! Brute-force oracle: computes rules and anomalies by enumerating all edge subsets, injective maps and permutations.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::generator::{DynamicGraph, Edit, Element};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    Unchanged,
    Add,
    Relabel,
    Delete,
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag {
    pub effect: Effect,
    pub old_label: Option<char>,
    pub new_label: Option<char>,
    pub time: i32,
}

impl Tag {
    fn get_previous_state(self) -> Option<(char, i32)> {
        Some((self.old_label?, 1 - self.time.abs()))
    }
}

/// Source, target, whether it is directed, and its tag.
pub type Edge = (usize, usize, bool, Tag);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaggedGraph {
    pub nodes: Vec<Tag>,
    pub edges: Vec<Edge>,
}

impl TaggedGraph {
    /// Returns the minimum over all vertex permutations.
    pub fn to_canonical(&self) -> Self {
        let nodes = self.nodes.iter().copied().sorted().collect_vec();
        let is_sorting =
            |permutation: &Vec<usize>| permutation.iter().zip(&self.nodes).all(|(&index, &tag)| nodes[index] == tag);
        let permute_edges = |permutation: Vec<usize>| {
            let edge = |&(source, target, directed, tag): &Edge| match (permutation[source], permutation[target]) {
                (source, target) if directed || source < target => (source, target, directed, tag),
                (source, target) => (target, source, directed, tag),
            };
            self.edges.iter().map(edge).sorted().collect_vec()
        };
        let edges = (0..nodes.len()).permutations(nodes.len()).filter(is_sorting).map(permute_edges).min().unwrap();
        Self { nodes, edges }
    }

    pub fn iter_tags(&self) -> impl Iterator<Item = Tag> {
        self.nodes.iter().copied().chain(self.edges.iter().map(|edge| edge.3))
    }

    fn is_connected(&self) -> bool {
        let mut visited = vec![false; self.nodes.len()];
        visited[0] = true;
        for &(source, target, ..) in self.edges.iter().cycle().take(self.edges.len().pow(2)) {
            [visited[source], visited[target]] = [visited[source] || visited[target]; 2];
        }
        !visited.contains(&false)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct OracleOptions {
    pub min_support: usize,
    /// The confidence threshold in tenths. `min_outlierness` is in tenths too.
    pub min_confidence: usize,
    pub min_outlierness: Option<usize>,
    pub window: i32,
    pub has_node_times: bool,
    pub has_edge_times: bool,
    pub is_disjoint: bool,
    pub max_edges: Option<usize>,
}

/// A series number and a step number, both starting at 1.
pub type Step = (usize, usize);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    pub support: usize,
    pub steps: BTreeSet<Step>,
    /// The denominator of the confidence, or `None` if the pattern is not a rule.
    pub antecedent_support: Option<usize>,
    pub anomalies: BTreeMap<TaggedGraph, Anomaly>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Anomaly {
    pub support: usize,
    pub steps: BTreeSet<Step>,
    pub nodes: BTreeSet<(Step, usize, Tag)>,
}

pub struct UnionGraph {
    pub step: Step,
    pub graph: TaggedGraph,
    /// The input id of each node.
    pub node_ids: Vec<usize>,
}

/// Builds the union graph of `step`, deriving each tag from the element's edits up to that step.
pub fn build_union_graph(steps: &[Vec<Edit>], step: Step, oracle_options: &OracleOptions) -> UnionGraph {
    let current_step = step.1 as i32;
    let past_edits =
        (0..=current_step).flat_map(|time| steps[time as usize].iter().map(move |edit| (time, edit))).collect_vec();
    let get_tag = |element: Element, has_time: bool| {
        let mut element_edits = past_edits.iter().rev().filter(|(_, edit)| edit.element == element);
        let (last, edit) = element_edits.next().unwrap();
        let (effect, old_label, time) = match element_edits.next().filter(|_| edit.old_label.is_some()) {
            _ if *last < current_step => (Effect::Unchanged, Some(edit.new_label?), last - current_step),
            None => (Effect::Add, None, 0),
            Some((before, _)) => {
                (edit.new_label.map_or(Effect::Delete, |_| Effect::Relabel), edit.old_label, current_step - before)
            }
        };
        Some(Tag { effect, old_label, new_label: edit.new_label, time: if has_time { time } else { time.signum() } })
    };
    let recent =
        past_edits.iter().filter(|(time, _)| oracle_options.window == 0 || current_step - time < oracle_options.window);
    let recent = recent.map(|(_, edit)| edit.element).unique().collect_vec();
    let touched = recent.iter().flat_map(|element| match *element {
        Element::Node(node) => [node; 2],
        Element::Edge { endpoints, .. } => endpoints,
    });
    let (node_ids, nodes): (Vec<_>, _) = touched
        .unique()
        .filter_map(|node| Some((node, get_tag(Element::Node(node), oracle_options.has_node_times)?)))
        .unzip();
    let edges = recent.iter().filter_map(|&element| {
        let Element::Edge { endpoints, directed, .. } = element else { return None };
        let tag = get_tag(element, oracle_options.has_edge_times)?;
        let [source, target] = endpoints.map(|endpoint| node_ids.iter().position(|&name| name == endpoint).unwrap());
        Some((source, target, directed, tag))
    });
    UnionGraph { step, graph: TaggedGraph { nodes, edges: edges.collect() }, node_ids }
}

/// A bit set of the nodes of a union graph, or of the nodes and edges of a rule.
pub type BitSet = u64;

pub fn to_bit_set(members: impl IntoIterator<Item = usize>) -> BitSet {
    members.into_iter().fold(0, |set, member| set | 1 << member)
}

/// Enumerates the connected subgraphs that contain a change, each in canonical form with its node set.
fn enumerate_subgraphs(graph: &TaggedGraph, max_edges: usize) -> impl Iterator<Item = (TaggedGraph, BitSet)> {
    let single_nodes = (0..graph.nodes.len()).map(|node| (vec![node], vec![]));
    let edge_subsets = (1..=max_edges.min(graph.edges.len()))
        .flat_map(|node_count| graph.edges.iter().copied().combinations(node_count));
    let edge_subsets =
        edge_subsets.map(|edges| (edges.iter().flat_map(|edge| [edge.0, edge.1]).sorted().dedup().collect(), edges));
    single_nodes.chain(edge_subsets).filter(|(nodes, edges)| nodes.len() <= edges.len() + 1).filter_map(
        |(nodes, edges): (Vec<usize>, Vec<Edge>)| {
            let find_index = |node| nodes.binary_search(&node).unwrap();
            let tagged_graph = TaggedGraph {
                nodes: nodes.iter().map(|&node| graph.nodes[node]).collect(),
                edges: edges.iter().map(|edge| (find_index(edge.0), find_index(edge.1), edge.2, edge.3)).collect(),
            };
            let is_pattern =
                tagged_graph.is_connected() && tagged_graph.iter_tags().any(|tag| tag.effect != Effect::Unchanged);
            is_pattern.then(|| (tagged_graph.to_canonical(), to_bit_set(nodes)))
        },
    )
}

/// Returns the maximum number of pairwise disjoint `sets`.
fn count_disjoint(sets: &[BitSet]) -> usize {
    let Some(first) = sets.first() else { return 0 };
    let member = 1 << first.trailing_zeros();
    let count_without =
        |excluded: BitSet| count_disjoint(&sets.iter().copied().filter(|set| set & excluded == 0).collect_vec());
    sets.iter()
        .filter(|&set| set & member != 0)
        .unique()
        .map(|&set| 1 + count_without(set))
        .fold(count_without(member), usize::max)
}

/// The image of each node of a rule, and then of each edge.
pub type PartialMap = Vec<Option<usize>>;

/// Enumerates the injective extensions of `start`: to any subset of the rule's additions if `is_addition_phase` is set,
/// otherwise to its whole antecedent.
pub fn enumerate_extensions(
    rule: &TaggedGraph,
    graph: &TaggedGraph,
    excluded: BitSet,
    start: PartialMap,
    is_addition_phase: bool,
) -> Vec<PartialMap> {
    let node_count = rule.nodes.len();
    let mut maps = vec![start];
    for (index, tag) in rule.iter_tags().enumerate().filter(|(_, tag)| (tag.effect == Effect::Add) == is_addition_phase)
    {
        let is_match = |actual: Tag| {
            if is_addition_phase { actual == tag } else { actual.get_previous_state() == tag.get_previous_state() }
        };
        let list_images = |map: &PartialMap| match index.checked_sub(node_count).map(|edge| rule.edges[edge]) {
            None => (0..graph.nodes.len())
                .filter(|&node| {
                    is_match(graph.nodes[node]) && excluded & 1 << node == 0 && !map[..node_count].contains(&Some(node))
                })
                .collect_vec(),
            Some((source, target, directed, _)) => (0..graph.edges.len())
                .filter(|&edge| {
                    let (from, to, is_directed, actual) = graph.edges[edge];
                    let has_endpoints = |endpoints| endpoints == (map[source], map[target]);
                    (has_endpoints((Some(from), Some(to))) || !directed && has_endpoints((Some(to), Some(from))))
                        && (is_directed == directed && is_match(actual) && !map[node_count..].contains(&Some(edge)))
                })
                .collect(),
        };
        let extend = |map: &PartialMap| {
            let choices = list_images(map).into_iter().map(Some).chain(is_addition_phase.then_some(None));
            choices.map(|image| [&map[..index], &[image], &map[index + 1..]].concat()).collect_vec()
        };
        maps = maps.iter().flat_map(extend).collect();
    }
    maps
}

pub fn match_antecedent(rule: &TaggedGraph, graph: &TaggedGraph, excluded: BitSet) -> Vec<PartialMap> {
    enumerate_extensions(rule, graph, excluded, vec![None; rule.iter_tags().count()], false)
}

/// Returns the actual tags at each occurrence of the antecedent outside `excluded`, with the matched nodes.
pub fn enumerate_deviations(
    rule: &TaggedGraph,
    graph: &TaggedGraph,
    excluded: BitSet,
) -> Vec<(TaggedGraph, Vec<usize>)> {
    let get_domain = |map: &PartialMap| to_bit_set(map.iter().positions(Option::is_some));
    let mut deviations = Vec::new();
    for start in match_antecedent(rule, graph, excluded) {
        let maps = enumerate_extensions(rule, graph, excluded, start, true);
        let domains = maps.iter().map(get_domain).unique().collect_vec();
        for map in maps.iter().filter(|map| {
            !domains.iter().any(|&superset| superset != get_domain(map) && get_domain(map) & !superset == 0)
        }) {
            let (nodes, edges) = map.split_at(rule.nodes.len());
            let to_missing = |tag: Tag| Tag { effect: Effect::Missing, ..tag };
            let node = |(&tag, image): (&Tag, &Option<usize>)| image.map_or(to_missing(tag), |node| graph.nodes[node]);
            let edge = |(&(source, target, directed, tag), image): (&Edge, &Option<usize>)| {
                (source, target, directed, image.map_or(to_missing(tag), |edge| graph.edges[edge].3))
            };
            let tagged_graph = TaggedGraph {
                nodes: rule.nodes.iter().zip(nodes).map(node).collect(),
                edges: rule.edges.iter().zip(edges).map(edge).collect(),
            };
            deviations.push((tagged_graph.to_canonical(), nodes.iter().flatten().copied().collect()));
        }
    }
    deviations
}

pub fn mine_patterns(dynamic_graph: &DynamicGraph, oracle_options: &OracleOptions) -> BTreeMap<TaggedGraph, Pattern> {
    let union_graphs = (dynamic_graph.series.iter().zip(1..))
        .flat_map(|(steps, series)| {
            (1..steps.len()).map(move |step| build_union_graph(steps, (series, step), oracle_options))
        })
        .collect_vec();
    let has_multiple_series = dynamic_graph.series.len() > 1;
    let get_unit = |step: Step| if has_multiple_series { step.0 } else { step.1 };
    let count_units = |steps: &BTreeSet<Step>| steps.iter().copied().map(get_unit).unique().count();

    let mut occurrences: BTreeMap<TaggedGraph, BTreeMap<Step, Vec<BitSet>>> = BTreeMap::new();
    for union_graph in &union_graphs {
        for (tagged_graph, nodes) in
            enumerate_subgraphs(&union_graph.graph, oracle_options.max_edges.unwrap_or(usize::MAX))
        {
            occurrences.entry(tagged_graph).or_default().entry(union_graph.step).or_default().push(nodes);
        }
    }

    let mut patterns = BTreeMap::new();
    for (rule, node_sets) in occurrences {
        let steps: BTreeSet<Step> = node_sets.keys().copied().collect();
        let support = if oracle_options.is_disjoint {
            node_sets.values().map(|sets| count_disjoint(sets)).sum()
        } else {
            count_units(&steps)
        };
        if support < oracle_options.min_support {
            continue;
        }
        let iter_occurrences =
            |union_graph: &UnionGraph| node_sets.get(&union_graph.step).into_iter().flatten().copied();
        let get_covered_nodes =
            |union_graph: &UnionGraph| iter_occurrences(union_graph).fold(0, |domains, set| domains | set);
        let count_disjoint_antecedents = |union_graph: &UnionGraph| {
            let existing = to_bit_set(union_graph.graph.nodes.iter().positions(|tag| tag.old_label.is_some()));
            let others = match_antecedent(&rule, &union_graph.graph, get_covered_nodes(union_graph)).into_iter();
            let others = others.map(|map| to_bit_set(map.into_iter().take(rule.nodes.len()).flatten()));
            count_disjoint(&iter_occurrences(union_graph).map(|nodes| nodes & existing).chain(others).collect_vec())
        };
        let (numerator, antecedent_support) =
            match (oracle_options.is_disjoint, rule.iter_tags().any(|tag| tag.old_label.is_some())) {
                (true, true) => (support, union_graphs.iter().map(count_disjoint_antecedents).sum()),
                (true, false) => (steps.len(), union_graphs.len()),
                (false, false) if has_multiple_series => (support, dynamic_graph.series.len()),
                (false, _) => {
                    let matching_graphs = union_graphs
                        .iter()
                        .filter(|union_graph| !match_antecedent(&rule, &union_graph.graph, 0).is_empty());
                    (support, count_units(&matching_graphs.map(|union_graph| union_graph.step).collect()))
                }
            };
        let is_rule = 10 * numerator >= oracle_options.min_confidence * antecedent_support;

        let mut anomalies: BTreeMap<TaggedGraph, Anomaly> = BTreeMap::new();
        if let Some(min_outlierness) = oracle_options.min_outlierness.filter(|_| is_rule) {
            for union_graph in &union_graphs {
                let is_in_unit = steps.iter().any(|&step| get_unit(step) == get_unit(union_graph.step));
                for (tagged_graph, nodes) in
                    enumerate_deviations(&rule, &union_graph.graph, get_covered_nodes(union_graph))
                {
                    if !(is_in_unit && nodes.is_empty()) {
                        let anomaly = anomalies.entry(tagged_graph).or_default();
                        anomaly.steps.insert(union_graph.step);
                        let describe_node =
                            |node: usize| (union_graph.step, union_graph.node_ids[node], union_graph.graph.nodes[node]);
                        anomaly.nodes.extend(nodes.into_iter().map(describe_node));
                    }
                }
            }
            anomalies.values_mut().for_each(|anomaly| anomaly.support = count_units(&anomaly.steps));
            anomalies.retain(|_, anomaly| {
                10 * (antecedent_support - anomaly.support) >= min_outlierness * antecedent_support
            });
        }
        patterns.insert(
            rule,
            Pattern { support, steps, antecedent_support: is_rule.then_some(antecedent_support), anomalies },
        );
    }
    patterns
}
