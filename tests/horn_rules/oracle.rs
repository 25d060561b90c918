//! A brute-force oracle for Horn rules: it enumerates every antecedent, and tests every assignment of its nodes.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, iproduct};

pub type PairSet = BTreeSet<(usize, usize)>;
pub type Triple = (usize, usize, usize);

/// Label 0 is the empty label. Label 2 needs quoting, and contains the comma that also separates parallel edges.
pub const EDGE_LABELS: [&str; 3] = ["", "p", "q, it's"];
pub const NODE_LABELS: [&str; 2] = ["", "t"];

/// A graph with only the labels that the search distinguishes.
#[derive(Clone, Debug)]
pub struct OracleGraph {
    pub labels: Vec<usize>,
    /// Source, label and target. An undirected edge is stored in both directions.
    pub edges: BTreeSet<Triple>,
    pub undirected: bool,
    /// The kinds of label that the run distinguishes, and therefore prints.
    pub label_kinds: graphlode::levelwise::Labels,
}

/// An edge's label, and whether it points back towards `x1`.
pub type Step = (usize, bool);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub node_labels: Vec<usize>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub antecedent: Vec<Path>,
    pub head: Path,
}

#[derive(Debug)]
pub struct Measures {
    pub pairs: PairSet,
    pub supporting_pairs: PairSet,
    pub label_support: usize,
    pub pca_support: usize,
    pub circular_support: usize,
    pub distinct_support: usize,
    /// Without significance tests.
    pub lift: f64,
    pub score: f64,
}

impl Path {
    fn to_reversed(&self, oracle_graph: &OracleGraph) -> Self {
        let steps = self
            .steps
            .iter()
            .rev()
            .map(|&(label, is_backward)| (label, !is_backward && !oracle_graph.undirected))
            .collect();
        Self { node_labels: self.node_labels.iter().rev().copied().collect(), steps }
    }

    fn extract_edge(&self, edge: usize) -> Self {
        Self { node_labels: self.node_labels[edge..edge + 2].to_vec(), steps: vec![self.steps[edge]] }
    }

    pub fn match_pairs(&self, oracle_graph: &OracleGraph) -> PairSet {
        self.match_pairs_excluding(oracle_graph, None)
    }

    /// If `head` is set, a match may not use the edge with that label from its first node to its last.
    fn match_pairs_excluding(&self, oracle_graph: &OracleGraph, head: Option<usize>) -> PairSet {
        self.match_pairs_where(oracle_graph, head, |_| true)
    }

    fn match_pairs_where(
        &self,
        oracle_graph: &OracleGraph,
        head: Option<usize>,
        predicate: fn(&[usize]) -> bool,
    ) -> PairSet {
        let candidates =
            |&item: &usize| (0..oracle_graph.labels.len()).filter(move |&node| oracle_graph.labels[node] == item);
        let is_matching = |nodes: &Vec<usize>| {
            let (first, last) = (nodes[0], nodes[nodes.len() - 1]);
            self.steps.iter().zip(nodes.windows(2)).all(|(&(label, is_backward), ends)| {
                let (source, target) = if is_backward { (ends[1], ends[0]) } else { (ends[0], ends[1]) };
                let connects_pair =
                    (source, target) == (first, last) || (oracle_graph.undirected && (target, source) == (first, last));
                oracle_graph.edges.contains(&(source, label, target)) && !(connects_pair && head == Some(label))
            })
        };
        let matchings = self.node_labels.iter().map(candidates).multi_cartesian_product().filter(is_matching);
        matchings.filter(|nodes| predicate(nodes)).map(|nodes| (nodes[0], nodes[nodes.len() - 1])).collect()
    }

    /// Returns the pairs with a match whose nodes are all different.
    fn match_distinct_pairs(&self, oracle_graph: &OracleGraph) -> PairSet {
        self.match_pairs_where(oracle_graph, None, |nodes| nodes.iter().all_unique())
    }

    pub fn format_text(&self, oracle_graph: &OracleGraph) -> String {
        let empty_node_label = if oracle_graph.label_kinds.uses_node_labels() { ":''" } else { "" };
        let empty_edge_label = if oracle_graph.label_kinds.uses_edge_labels() { "['']-" } else { "" };
        let node =
            |name: &str, node_index: usize| format!("{name}{}", [empty_node_label, ":t"][self.node_labels[node_index]]);
        let mut text = node("x1", 0);
        for (node_index, &(label, is_backward)) in (1..).zip(&self.steps) {
            let label_text = [empty_edge_label, "[p]-", "['q, it''s']-"][label];
            let arrow = match (oracle_graph.undirected, is_backward) {
                (true, _) if label_text.is_empty() => "--".to_owned(),
                (true, _) => format!("-{label_text}"),
                (_, true) => format!("<-{label_text}"),
                (_, false) => format!("-{label_text}>"),
            };
            text += &format!(" {arrow} {}", node(if node_index == self.steps.len() { "x2" } else { "_" }, node_index));
        }
        text
    }
}

impl Rule {
    pub fn match_pairs(&self, oracle_graph: &OracleGraph) -> PairSet {
        self.antecedent.iter().map(|path| path.match_pairs(oracle_graph)).reduce(|one, other| &one & &other).unwrap()
    }

    pub fn format_text(&self, oracle_graph: &OracleGraph) -> String {
        format!(
            "{} => {}",
            self.antecedent.iter().map(|path| path.format_text(oracle_graph)).join(", "),
            self.head.format_text(oracle_graph)
        )
    }

    /// Returns the equivalent encodings: parallel edges in either order and, if undirected, from either endpoint.
    fn list_encodings(&self, oracle_graph: &OracleGraph) -> Vec<Self> {
        let antecedent = self.antecedent.iter().map(|path| path.to_reversed(oracle_graph)).collect();
        let mirror = oracle_graph.undirected.then(|| Self { antecedent, head: self.head.to_reversed(oracle_graph) });
        let permute_paths = |rule: Self| {
            let swapped = Self { antecedent: rule.antecedent.iter().rev().cloned().collect(), ..rule.clone() };
            [rule, swapped]
        };
        [self.clone()].into_iter().chain(mirror).flat_map(permute_paths).collect()
    }

    pub fn compute_measures(&self, oracle_graph: &OracleGraph) -> Measures {
        let (pairs, head) = (self.match_pairs(oracle_graph), self.head.match_pairs(oracle_graph));
        let supporting_pairs = &pairs & &head;
        let ends = |pairs: &PairSet| -> (BTreeSet<_>, BTreeSet<_>) { pairs.iter().copied().unzip() };
        let (sources, targets) = ends(&head);
        let is_pca_pair = |pair: &&(usize, usize)| {
            if sources.len() >= targets.len() { sources.contains(&pair.0) } else { targets.contains(&pair.1) }
        };
        let compute_confidence = |pairs: PairSet| (&pairs & &head).len() as f64 / pairs.len() as f64;
        let base_rate = match &self.antecedent[..] {
            [path] => {
                let [first, last] =
                    [0, path.steps.len() - 1].map(|edge| ends(&path.extract_edge(edge).match_pairs(oracle_graph)));
                compute_confidence(iproduct!(first.0, last.1.iter().copied()).collect())
            }
            parallel => {
                parallel.iter().map(|path| compute_confidence(path.match_pairs(oracle_graph))).fold(0.0, f64::max)
            }
        };
        let (pca_support, lift) =
            (pairs.iter().filter(is_pca_pair).count(), compute_confidence(pairs.clone()) / base_rate);
        let non_circular_pairs =
            self.antecedent.iter().map(|path| path.match_pairs_excluding(oracle_graph, Some(self.head.steps[0].0)));
        let circular_support = supporting_pairs.len()
            - non_circular_pairs.fold(supporting_pairs.clone(), |left, item| &left & &item).len();
        let distinct_pairs = self.antecedent.iter().map(|path| path.match_distinct_pairs(oracle_graph));
        let distinct_support = distinct_pairs.fold(supporting_pairs.clone(), |left, right| &left & &right).len();
        let trial_count = (pairs.len() - circular_support) as f64;
        let rate = (supporting_pairs.len() - circular_support) as f64 / trial_count.max(1.0);
        let get_term = |rate: f64, base_rate: f64| if rate > 0.0 { rate * (rate / base_rate).ln() } else { 0.0 };
        let divergence =
            if rate > base_rate { get_term(rate, base_rate) + get_term(1.0 - rate, 1.0 - base_rate) } else { 0.0 };
        let score =
            trial_count.sqrt() * divergence / 2.0_f64.powi(self.antecedent[0].steps.len().saturating_sub(2) as i32);
        Measures {
            distinct_support,
            score,
            pairs,
            supporting_pairs,
            label_support: head.len(),
            pca_support,
            circular_support,
            lift,
        }
    }
}

/// Maps the text of each encoding of each frequent rule to the rule's canonical text and that encoding.
pub fn enumerate_rules(
    oracle_graph: &OracleGraph,
    max_nodes: usize,
    out_only: bool,
    min_support: usize,
) -> BTreeMap<String, (String, Rule)> {
    let edge_labels: BTreeSet<usize> = oracle_graph.edges.iter().map(|edge| edge.1).collect();
    let node_labels: BTreeSet<usize> = oracle_graph.labels.iter().copied().collect();
    let steps = iproduct!(edge_labels, [false, true]).filter(|step| !(step.1 && oracle_graph.undirected)).collect_vec();
    let paths = |edges: usize| {
        let nodes = std::iter::repeat_n(node_labels.iter().copied(), edges + 1).multi_cartesian_product();
        iproduct!(nodes, std::iter::repeat_n(steps.iter().copied(), edges).multi_cartesian_product())
            .map(|(node_labels, steps)| Path { node_labels, steps })
            .collect_vec()
    };
    let edges = paths(1);
    let parallel = edges.iter().cloned().combinations(2).filter(|pair| pair[0].node_labels == pair[1].node_labels);
    // Edges point away from one root unless two of them point at the same node.
    let has_root = |antecedent: &Vec<Path>| match &antecedent[..] {
        [path] => !path.steps.windows(2).any(|pair| !pair[0].1 && pair[1].1),
        pair => pair[0].steps[0].1 == pair[1].steps[0].1,
    };
    let antecedents = (1..max_nodes).flat_map(paths).map(|path| vec![path]).chain(parallel);
    let head_candidates =
        edges.iter().filter(|edge| !edge.steps[0].1).map(|edge| (edge, edge.match_pairs(oracle_graph))).collect_vec();

    let mut rules = BTreeMap::new();
    for antecedent in antecedents.filter(|antecedent| !out_only || has_root(antecedent)) {
        let pairs = Rule { head: antecedent[0].clone(), antecedent: antecedent.clone() }.match_pairs(oracle_graph);
        for (head, head_pairs) in head_candidates.iter().filter(|head| !antecedent.contains(head.0)) {
            if (&pairs & head_pairs).len() >= min_support {
                let variants =
                    Rule { antecedent: antecedent.clone(), head: (*head).clone() }.list_encodings(oracle_graph);
                let canonical_text = variants.iter().map(|rule| rule.format_text(oracle_graph)).min().unwrap();
                rules.extend(
                    variants.into_iter().map(|rule| (rule.format_text(oracle_graph), (canonical_text.clone(), rule))),
                );
            }
        }
    }
    rules
}
