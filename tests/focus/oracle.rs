//! Conditions, conjunctions and rules from their definitions, by enumeration.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

type Nodes = BTreeSet<usize>;

#[derive(Default)]
pub struct OracleGraph {
    /// The labels of each node, whose name is `n{index}`. The focus is `A`.
    pub types: Vec<Vec<&'static str>>,
    /// Source, label and target. An undirected edge is listed in both directions.
    pub edges: BTreeSet<(usize, &'static str, usize)>,
    pub is_undirected: bool,
    /// Node, field and value. The field `size` is numeric, and the empty one holds plain items.
    pub attributes: BTreeSet<(usize, &'static str, String)>,
}

/// Each focus node with the nodes that it reaches along one path.
type Reach = Vec<(usize, Nodes)>;

impl OracleGraph {
    fn list_nodes(&self, node_type: &str) -> Nodes {
        (0..self.types.len()).filter(|&node| self.types[node].contains(&node_type)).collect()
    }

    /// The attribute tests of one type, each with the nodes that satisfy it.
    fn list_tests(&self, node_type: &str) -> Vec<(String, Nodes)> {
        let cells = self.attributes.iter().filter(|cell| self.types[cell.0].contains(&node_type));
        let (sizes, others): (Vec<_>, Vec<_>) = cells.partition(|cell| cell.1 == "size");
        let mut tests = BTreeMap::<String, Nodes>::new();
        for (node, field, value) in others {
            let text = if field.is_empty() { format!("['{value}']") } else { format!("[{field} = '{value}']") };
            tests.entry(text).or_default().insert(*node);
        }
        let sizes = sizes.iter().map(|cell| (cell.2.parse::<i32>().unwrap(), cell.0)).sorted().collect_vec();
        let distinct = sizes.iter().map(|size| size.0).dedup().collect_vec();
        let select =
            |is_match: &dyn Fn(i32) -> bool| sizes.iter().filter(|size| is_match(size.0)).map(|size| size.1).collect();
        if distinct.len() <= 4 {
            tests.extend(distinct.iter().map(|&value| (format!("[size = {value}]"), select(&|size| size == value))));
        } else {
            for quartile in 1..4 {
                let point = sizes[(quartile * sizes.len()).div_ceil(4) - 1].0.min(distinct[distinct.len() - 2]);
                tests.insert(format!("[size > {point}]"), select(&|size| size > point));
                tests.insert(format!("[size <= {point}]"), select(&|size| size <= point));
            }
        }
        tests.into_iter().collect()
    }

    /// Returns each condition's edge count and text, with the focus nodes that satisfy it.
    pub fn list_conditions(&self, max_depth: usize) -> BTreeMap<(usize, String), Nodes> {
        let start = self.list_nodes("A").into_iter().map(|node| (node, Nodes::from([node]))).collect();
        let mut conditions = BTreeMap::new();
        self.extend_path("", "A", None, &start, [0, max_depth], &mut conditions);
        conditions
    }

    fn extend_path(
        &self,
        prefix: &str,
        node_type: &str,
        previous: Option<(&str, bool)>,
        reach: &Reach,
        [depth, max_depth]: [usize; 2],
        conditions: &mut BTreeMap<(usize, String), Nodes>,
    ) {
        let find_extent = |reach: &Reach, nodes: &Nodes| {
            reach.iter().filter(|entry| !entry.1.is_disjoint(nodes)).map(|entry| entry.0).collect()
        };
        for (text, nodes) in self.list_tests(node_type) {
            conditions.insert((depth, format!("{prefix}{text}")), find_extent(reach, &nodes));
        }
        let focus_nodes = self.list_nodes("A");
        let joins_focus_nodes =
            self.edges.iter().any(|edge| focus_nodes.contains(&edge.0) && focus_nodes.contains(&edge.2));
        for (label, is_outgoing, far_type) in itertools::iproduct!(["p", "q"], [true, false], ["A", "B", "C"]) {
            let is_reversal = previous
                .is_some_and(|previous| previous.0 == label && (self.is_undirected || previous.1 != is_outgoing));
            if depth == max_depth || is_reversal || (self.is_undirected && !is_outgoing) {
                continue;
            }
            let far_nodes = self.list_nodes(far_type);
            let follow = |nodes: &Nodes| {
                let has_edge =
                    |near, far| self.edges.contains(&if is_outgoing { (near, label, far) } else { (far, label, near) });
                far_nodes.iter().copied().filter(|&far| nodes.iter().any(|&near| has_edge(near, far))).collect()
            };
            let next: Reach = reach.iter().map(|(node, nodes)| (*node, follow(nodes))).collect();
            let arrow = match (self.is_undirected, is_outgoing) {
                (true, _) => format!("{prefix}-[{label}]-"),
                (_, true) => format!("{prefix}-[{label}]->"),
                (_, false) => format!("{prefix}<-[{label}]-"),
            };
            for &node in far_nodes.iter().filter(|node| joins_focus_nodes || !focus_nodes.contains(node)) {
                conditions.insert((depth + 1, format!("{arrow} 'n{node}'")), find_extent(&next, &Nodes::from([node])));
            }
            self.extend_path(
                &format!("{arrow} _:{far_type} "),
                far_type,
                Some((label, is_outgoing)),
                &next,
                [depth + 1, max_depth],
                conditions,
            );
        }
    }
}

/// The frequent conjunctions of up to `max_len` conditions, with their supports.
pub fn list_conjunctions(
    conditions: &BTreeMap<(usize, String), Nodes>,
    min_support: usize,
    max_len: usize,
) -> BTreeMap<Vec<&str>, usize> {
    let frequent = conditions.iter().filter(|(_, extent)| extent.len() >= min_support).collect_vec();
    let subsets = (1..=max_len).flat_map(|len| frequent.iter().combinations(len));
    let count_support = |subset: Vec<&(&(usize, String), &Nodes)>| {
        subset[0].1.iter().filter(|node| subset.iter().all(|condition| condition.1.contains(node))).count()
    };
    let conjunctions =
        subsets.map(|subset| (subset.iter().map(|&&(key, _)| key.1.as_str()).collect(), count_support(subset)));
    conjunctions.filter(|conjunction| conjunction.1 >= min_support).collect()
}

pub fn format_pattern(conditions: &[&str]) -> String {
    match conditions {
        [condition] => format!("x1:A {condition}"),
        _ => format!("x1:A {{{}}}", conditions.join(", ")),
    }
}

/// Returns `antecedent|conclusion|support|antecedent support` for each rule with a confidence of at least a half.
pub fn list_rules(conjunctions: &BTreeMap<Vec<&str>, usize>) -> BTreeSet<String> {
    let mut rules = BTreeSet::new();
    for (conditions, &support) in conjunctions.iter().filter(|conjunction| conjunction.0.len() > 1) {
        for conclusion in conditions {
            let premises = conditions.iter().copied().filter(|premise| premise != conclusion).collect_vec();
            if 2 * support >= conjunctions[&premises] {
                rules.insert(format!(
                    "{}|{conclusion}|{support}|{}",
                    format_pattern(&premises),
                    conjunctions[&premises]
                ));
            }
        }
    }
    rules
}
