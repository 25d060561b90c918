//! A brute-force oracle for tree queries and their rules, written directly from the definitions.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::pattern::tree::{self, Arrow, Term};
use itertools::Itertools;

/// Source, label, target. An undirected graph holds each edge in both directions.
pub type Edge = (usize, usize, usize);

/// Node `n` is named `n{n}`. Label 0 is the empty label, and label `l` is named `l{l}`.
#[derive(Clone, Debug)]
pub struct OracleGraph {
    pub labels: Vec<usize>,
    pub edges: BTreeSet<Edge>,
    pub is_undirected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeTerm {
    /// Holds the node label.
    Variable(usize),
    Existential(usize),
    /// Holds the graph node.
    Constant(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub terms: Vec<NodeTerm>,
    pub edges: BTreeSet<Edge>,
}

#[derive(Clone, Copy, Debug)]
pub struct OracleOptions {
    pub min_support: usize,
    pub max_nodes: usize,
    pub max_constants: usize,
    pub keep_padded: bool,
    pub is_out_only: bool,
}

/// All maps from `0..source_count` to `0..target_count` that satisfy `is_compatible` and map `edges` into `targets`.
fn find_homomorphisms(
    source_count: usize,
    target_count: usize,
    edges: &BTreeSet<Edge>,
    targets: &BTreeSet<Edge>,
    is_compatible: impl Fn(usize, usize) -> bool,
) -> Vec<Vec<usize>> {
    let candidates =
        (0..source_count).map(|node| (0..target_count).filter(|&image| is_compatible(node, image)).collect_vec());
    candidates
        .multi_cartesian_product()
        .filter(|map| edges.iter().all(|&(a, label, b)| targets.contains(&(map[a], label, map[b]))))
        .collect()
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let query: tree::Query = text.parse().unwrap();
        let parse_label = |name: &Option<tree::Name>| {
            name.as_ref().and_then(|name| name.text.get(1..)).map_or(0, |number| number.parse().unwrap())
        };
        let term = |node: &tree::Node| match &node.term {
            Term::Variable(_) => NodeTerm::Variable(parse_label(&node.label)),
            Term::Existential => NodeTerm::Existential(parse_label(&node.label)),
            Term::Constant(name) => NodeTerm::Constant(name.text[1..].parse().unwrap()),
            Term::Attribute(_) => unreachable!("the search over trees stores no attribute"),
        };
        let mut edges = BTreeSet::new();
        for child in query.tree().edges() {
            let ((parent, arrow), label) =
                (query.tree().get_parent(child), parse_label(&query.nodes()[child].edge_label));
            edges.extend((arrow != Arrow::In).then_some((parent, label, child)));
            edges.extend((arrow != Arrow::Out).then_some((child, label, parent)));
        }
        Self { terms: query.nodes().iter().map(term).collect(), edges }
    }

    /// The minimum over all node permutations.
    pub fn canonicalize(&self) -> Self {
        let node_count = self.terms.len();
        let permute = |order: Vec<usize>| {
            let find_new_id = |node| order.iter().position(|&other| other == node).unwrap();
            let edges = self.edges.iter().map(|&(a, label, b)| (find_new_id(a), label, find_new_id(b))).collect();
            Self { terms: order.iter().map(|&node| self.terms[node]).collect(), edges }
        };
        (0..node_count)
            .permutations(node_count)
            .filter(|order| order.iter().map(|&node| self.terms[node]).is_sorted())
            .map(permute)
            .min()
            .unwrap()
    }

    pub fn list_variables(&self) -> Vec<usize> {
        self.terms.iter().positions(|term| matches!(term, NodeTerm::Variable(_))).collect()
    }

    pub fn list_constants(&self) -> BTreeSet<usize> {
        self.terms
            .iter()
            .filter_map(|term| if let NodeTerm::Constant(node) = term { Some(*node) } else { None })
            .collect()
    }

    fn find_matches(&self, oracle_graph: &OracleGraph) -> Vec<Vec<usize>> {
        find_homomorphisms(
            self.terms.len(),
            oracle_graph.labels.len(),
            &self.edges,
            &oracle_graph.edges,
            |node, image| match self.terms[node] {
                NodeTerm::Variable(label) | NodeTerm::Existential(label) => oracle_graph.labels[image] == label,
                NodeTerm::Constant(constant) => constant == image,
            },
        )
    }

    pub fn list_answers(&self, oracle_graph: &OracleGraph) -> BTreeSet<Vec<usize>> {
        let variables = self.list_variables();
        self.find_matches(oracle_graph).iter().map(|map| variables.iter().map(|&node| map[node]).collect()).collect()
    }

    /// The homomorphisms into `other` that preserve labels and constants.
    fn find_containments(&self, other: &Self, oracle_graph: &OracleGraph) -> Vec<Vec<usize>> {
        let label = |term| match term {
            NodeTerm::Variable(label) | NodeTerm::Existential(label) => label,
            NodeTerm::Constant(node) => oracle_graph.labels[node],
        };
        find_homomorphisms(self.terms.len(), other.terms.len(), &self.edges, &other.edges, |node, image| {
            match self.terms[node] {
                constant @ NodeTerm::Constant(_) => other.terms[image] == constant,
                term => label(term) == label(other.terms[image]),
            }
        })
    }

    fn is_core(&self, oracle_graph: &OracleGraph) -> bool {
        let fixes_variables = |map: &&Vec<usize>| self.list_variables().iter().all(|&node| map[node] == node);
        self.find_containments(self, oracle_graph).iter().filter(fixes_variables).all(|map| map.iter().all_unique())
    }

    /// Whether removing some constant leaves a component without a variable.
    fn is_padded(&self) -> bool {
        self.terms.iter().positions(|term| matches!(term, NodeTerm::Constant(_))).any(|constant| {
            let mut reached: BTreeSet<usize> = self.list_variables().into_iter().collect();
            for _ in &self.terms {
                for &(a, _, b) in self.edges.iter().filter(|edge| edge.0 != constant && edge.2 != constant) {
                    if reached.contains(&a) || reached.contains(&b) {
                        reached.extend([a, b]);
                    }
                }
            }
            reached.len() + 1 < self.terms.len()
        })
    }

    fn find_automorphisms(&self, oracle_graph: &OracleGraph) -> Vec<Vec<usize>> {
        let preserves_terms =
            |map: &Vec<usize>| map.iter().map(|&node| self.terms[node]).eq(self.terms.iter().copied());
        self.find_containments(self, oracle_graph)
            .into_iter()
            .filter(|map| map.iter().all_unique() && preserves_terms(map))
            .collect()
    }
}

pub fn find_frequent_queries(oracle_graph: &OracleGraph, options: OracleOptions) -> BTreeMap<Query, usize> {
    let mut frequent = BTreeMap::new();
    for node_count in 2..=options.max_nodes {
        let parents = (1..node_count).map(|node| 0..node).multi_cartesian_product();
        let orientations: &[bool] =
            if options.is_out_only || oracle_graph.is_undirected { &[false] } else { &[false, true] };
        for (parents, is_reversed) in
            parents.cartesian_product((1..node_count).map(|_| orientations.iter().copied()).multi_cartesian_product())
        {
            let endpoints = (1..node_count)
                .map(|node| if is_reversed[node - 1] { (node, parents[node - 1]) } else { (parents[node - 1], node) })
                .collect_vec();
            // All homomorphisms of the tree into the graph, with their edge labels.
            let mut matches = Vec::new();
            for images in (0..node_count).map(|_| 0..oracle_graph.labels.len()).multi_cartesian_product() {
                let labels = |&(a, b): &(usize, usize)| {
                    oracle_graph
                        .edges
                        .iter()
                        .filter(|edge| (edge.0, edge.2) == (images[a], images[b]))
                        .map(|edge| edge.1)
                        .collect_vec()
                };
                matches.extend(
                    endpoints.iter().map(labels).multi_cartesian_product().map(|labels| (images.clone(), labels)),
                );
            }
            for kinds in (0..node_count).map(|_| "x_c".chars()).multi_cartesian_product() {
                if !kinds.contains(&'x') || kinds.iter().filter(|&&kind| kind == 'c').count() > options.max_constants {
                    continue;
                }
                let mut answers: BTreeMap<_, BTreeSet<Vec<usize>>> = BTreeMap::new();
                for (images, labels) in &matches {
                    let term = |(kind, &image): (&char, &usize)| match kind {
                        'x' => NodeTerm::Variable(oracle_graph.labels[image]),
                        '_' => NodeTerm::Existential(oracle_graph.labels[image]),
                        _ => NodeTerm::Constant(image),
                    };
                    let answer =
                        kinds.iter().zip(images).filter(|(kind, _)| **kind == 'x').map(|(_, &image)| image).collect();
                    answers
                        .entry((kinds.iter().zip(images).map(term).collect_vec(), labels))
                        .or_default()
                        .insert(answer);
                }
                for ((terms, labels), answers) in
                    answers.into_iter().filter(|(_, answers)| answers.len() >= options.min_support)
                {
                    let edges = endpoints.iter().zip(labels).flat_map(|(&(a, b), &label)| {
                        [(a, label, b), if oracle_graph.is_undirected { (b, label, a) } else { (a, label, b) }]
                    });
                    frequent.insert(Query { terms, edges: edges.collect() }.canonicalize(), answers.len());
                }
            }
        }
    }
    frequent.retain(|query, _| query.is_core(oracle_graph) && (options.keep_padded || !query.is_padded()));
    frequent
}

/// One (antecedent, consequent, is obvious) triple for each head. The minimum confidence is `confidence_tenths` / 10.
pub fn find_rules(
    oracle_graph: &OracleGraph,
    frequent: &BTreeMap<Query, usize>,
    confidence_tenths: usize,
) -> Vec<(Query, Query, bool)> {
    let queries = frequent
        .iter()
        .map(|(query, &frequency)| (query, frequency, query.list_constants(), query.find_automorphisms(oracle_graph)))
        .collect_vec();
    let mut rules = Vec::new();
    for (
        (left, frequency, left_constants, left_automorphisms),
        (right, support, right_constants, right_automorphisms),
    ) in queries.iter().cartesian_product(&queries)
    {
        if support > frequency
            || 10 * support < confidence_tenths * frequency
            || !left_constants.is_subset(right_constants)
            || left == right
        {
            continue;
        }
        let (variables, mut heads) = (left.list_variables(), BTreeMap::new());
        for map in left.find_containments(right, oracle_graph) {
            let images = variables.iter().map(|&node| map[node]).collect_vec();
            if images.iter().any(|&image| matches!(right.terms[image], NodeTerm::Existential(_)))
                || !right.list_variables().iter().all(|node| images.contains(node))
            {
                continue;
            }
            let name = |node: usize| {
                if let NodeTerm::Constant(constant) = right.terms[node] { Err(constant) } else { Ok(node) }
            };
            let orbit = left_automorphisms.iter().cartesian_product(right_automorphisms).map(
                |(left_automorphism, right_automorphism)| {
                    variables.iter().map(|&node| name(right_automorphism[map[left_automorphism[node]]])).collect_vec()
                },
            );
            heads.entry(orbit.min().unwrap()).or_insert_with(|| is_obvious(oracle_graph, left, right, &map));
        }
        rules.extend(heads.into_values().map(|is_obvious| ((*left).clone(), (*right).clone(), is_obvious)));
    }
    rules.sort();
    rules
}

/// Whether `right` matches under `map` after a copy of `left` is attached to the graph at its constants.
fn is_obvious(oracle_graph: &OracleGraph, left: &Query, right: &Query, map: &[usize]) -> bool {
    if left.list_variables().len() > right.list_variables().len() {
        return false;
    }
    let (mut chased_graph, mut copy) = (oracle_graph.clone(), Vec::new());
    for &term in &left.terms {
        copy.push(match term {
            NodeTerm::Constant(node) => node,
            NodeTerm::Variable(label) | NodeTerm::Existential(label) => {
                chased_graph.labels.push(label);
                chased_graph.labels.len() - 1
            }
        });
    }
    chased_graph.edges.extend(left.edges.iter().map(|&(a, label, b)| (copy[a], label, copy[b])));
    let mut bound_query = right.clone();
    left.list_variables().into_iter().for_each(|node| bound_query.terms[map[node]] = NodeTerm::Constant(copy[node]));
    !bound_query.find_matches(&chased_graph).is_empty()
}
