//! A brute-force implementation of the definitions, independent of the miner.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

pub type Nodes = BTreeSet<usize>;
pub type Pattern = BTreeSet<usize>;

/// A pattern and its members.
pub type Concept = (Pattern, Nodes);

/// An antecedent and the concept that it leads to.
pub type Rule = (Pattern, Concept);

pub struct OracleGraph {
    pub items: Vec<Pattern>,
    /// Source, target and layer, without loops.
    arcs: BTreeSet<(usize, usize, usize)>,
    layers: BTreeSet<usize>,
    neighbours: Vec<Nodes>,
}

impl OracleGraph {
    pub fn new(items: Vec<Pattern>, arcs: impl Iterator<Item = (usize, usize, usize)>) -> Self {
        let arcs: BTreeSet<_> = arcs.filter(|(source, target, _)| source != target).collect();
        let mut neighbours = vec![Nodes::new(); items.len()];
        for &(source, target, _) in &arcs {
            neighbours[source].insert(target);
            neighbours[target].insert(source);
        }
        Self { items, layers: arcs.iter().map(|arc| arc.2).collect(), arcs, neighbours }
    }

    pub fn compute_extent(&self, pattern: &Pattern) -> Nodes {
        (0..self.items.len()).filter(|&node| pattern.is_subset(&self.items[node])).collect()
    }

    fn compute_intent(&self, nodes: &Nodes) -> Pattern {
        nodes.iter().map(|&node| self.items[node].clone()).reduce(|a, b| &a & &b).unwrap()
    }

    /// Returns every pattern with a non-empty extent.
    fn list_patterns(&self) -> BTreeSet<Pattern> {
        self.items.iter().flat_map(|items| items.iter().copied().powerset()).map(Pattern::from_iter).collect()
    }

    fn get_neighbours(&self, node: usize, within: &Nodes) -> Nodes {
        self.neighbours[node].iter().copied().filter(|other| within.contains(other)).collect()
    }

    fn is_adjacent(&self, source: usize, target: usize) -> bool {
        self.neighbours[source].contains(&target)
    }

    fn is_adjacent_in_layer(&self, layer: usize, source: usize, target: usize) -> bool {
        self.arcs.contains(&(source, target, layer)) || self.arcs.contains(&(target, source, layer))
    }

    fn is_clique(&self, nodes: &[usize]) -> bool {
        nodes.iter().enumerate().all(|(index, &a)| nodes[..index].iter().all(|&b| self.is_adjacent(a, b)))
    }

    fn is_club(&self, nodes: &Nodes) -> bool {
        let is_within_distance_2 = |a, b| {
            a == b
                || self.is_adjacent(a, b)
                || nodes.iter().any(|&via| self.is_adjacent(a, via) && self.is_adjacent(via, b))
        };
        nodes.iter().all(|&a| nodes.iter().all(|&b| is_within_distance_2(a, b)))
    }

    fn list_cliques(&self, nodes: &Nodes, size: usize) -> Vec<Nodes> {
        let list_cliques_from = |&first: &usize| {
            let successors = self.get_neighbours(first, nodes).split_off(&first).into_iter();
            successors
                .combinations(size - 1)
                .filter(|remaining| self.is_clique(remaining))
                .map(move |remaining| remaining.into_iter().chain([first]).collect())
        };
        nodes.iter().flat_map(list_cliques_from).collect()
    }

    /// Returns the nodes that satisfy `constraint` in the subgraph induced by `nodes`.
    fn apply_constraint(&self, constraint: &str, nodes: &Nodes) -> Nodes {
        let (name, parameters) = constraint.split_once(':').unwrap_or((constraint, "0"));
        let numbers: Vec<f64> = parameters.split(':').map(|number| number.parse().unwrap()).collect();
        let k = numbers[0] as usize;
        let filter_nodes =
            |predicate: &dyn Fn(usize) -> bool| nodes.iter().copied().filter(|&node| predicate(node)).collect();
        let degree = |node| self.get_neighbours(node, nodes).len();
        match name {
            "none" => nodes.clone(),
            "core" => filter_nodes(&|node| degree(node) >= k),
            "star" => filter_nodes(&|node| {
                degree(node) >= k || self.get_neighbours(node, nodes).into_iter().any(|hub| degree(hub) >= k)
            }),
            "clique" => self.list_cliques(nodes, k).into_iter().flatten().collect(),
            "cc" => self.find_components(nodes).into_iter().filter(|subset| subset.len() >= k).flatten().collect(),
            "club" => {
                let subsets = nodes.iter().copied().powerset().filter(|set| set.len() >= k);
                subsets.map(Nodes::from_iter).filter(|set| self.is_club(set)).flatten().collect()
            }
            "truss" => {
                let edges: BTreeSet<_> = nodes
                    .iter()
                    .flat_map(|&a| self.get_neighbours(a, nodes).into_iter().map(move |b| (a, b)))
                    .collect();
                let kept = compute_fixed_point(edges, |edges| {
                    let count_triangles = |a: usize, b| {
                        self.neighbours[a]
                            .iter()
                            .filter(|&&c| edges.contains(&(a, c)) && edges.contains(&(b, c)))
                            .count()
                    };
                    edges.iter().copied().filter(|&(a, b)| count_triangles(a, b) + 2 >= k).collect()
                });
                kept.into_iter().map(|(end, _)| end).collect()
            }
            "avgdeg" => filter_nodes(&|node| {
                let links = self.get_neighbours(node, nodes).into_iter().cartesian_product(&self.layers);
                links.filter(|&(other, &layer)| self.is_adjacent_in_layer(layer, node, other)).count() as f64
                    >= numbers[0] * self.layers.len() as f64
            }),
            "trilayers" => filter_nodes(&|node| {
                let has_triangle = |&&layer: &&usize| {
                    let neighbours = self
                        .get_neighbours(node, nodes)
                        .into_iter()
                        .filter(|&other| self.is_adjacent_in_layer(layer, node, other))
                        .collect_vec();
                    neighbours.iter().any(|&a| neighbours.iter().any(|&b| self.is_adjacent_in_layer(layer, a, b)))
                };
                self.layers.iter().filter(has_triangle).count() >= k
            }),
            "ha" => {
                let has_arc =
                    |source, target| self.layers.iter().any(|&layer| self.arcs.contains(&(source, target, layer)));
                let (hubs, authorities) = compute_fixed_point((nodes.clone(), nodes.clone()), |(hubs, authorities)| {
                    let out_degree =
                        |hub| self.get_neighbours(hub, authorities).into_iter().filter(|&to| has_arc(hub, to)).count();
                    let in_degree =
                        |to| self.get_neighbours(to, hubs).into_iter().filter(|&hub| has_arc(hub, to)).count();
                    (
                        filter_nodes(&|node| out_degree(node) >= k),
                        filter_nodes(&|node| in_degree(node) >= numbers[1] as usize),
                    )
                });
                &hubs | &authorities
            }
            _ => panic!("unknown constraint: {constraint}"),
        }
    }

    pub fn project(&self, abstraction: &str, nodes: Nodes) -> Nodes {
        compute_fixed_point(nodes, |nodes| {
            abstraction
                .split('+')
                .map(|constraint| self.apply_constraint(constraint, nodes))
                .reduce(|a, b| &a & &b)
                .unwrap()
        })
    }

    fn find_components(&self, nodes: &Nodes) -> Vec<Nodes> {
        partition_by_reachability(nodes.clone(), |&node| self.get_neighbours(node, nodes))
    }

    /// Returns the non-empty p(ext(q)) of every pattern q.
    pub fn compute_support_sets(&self, abstraction: &str) -> BTreeMap<Pattern, Nodes> {
        let mut cache = BTreeMap::new();
        let mut project = |extent: Nodes| {
            cache.entry(extent).or_insert_with_key(|extent| self.project(abstraction, extent.clone())).clone()
        };
        let supports =
            self.list_patterns().into_iter().map(|pattern| (project(self.compute_extent(&pattern)), pattern));
        supports.filter(|(nodes, _)| !nodes.is_empty()).map(|(nodes, pattern)| (pattern, nodes)).collect()
    }

    pub fn mine_abstract(&self, supports: &BTreeMap<Pattern, Nodes>) -> (Vec<Concept>, Vec<Rule>) {
        let concepts: BTreeSet<Concept> =
            supports.values().map(|nodes| (self.compute_intent(nodes), nodes.clone())).collect();
        let is_minimal = |generator: &Pattern| {
            let smaller = generator.iter().copied().powerset().filter(|subset| subset.len() < generator.len());
            smaller.map(Pattern::from_iter).all(|subset| supports[&subset] != supports[generator])
        };
        let rules =
            supports.iter().map(|(generator, nodes)| (generator.clone(), (self.compute_intent(nodes), nodes.clone())));
        (
            concepts.into_iter().collect(),
            rules.filter(|(generator, (closed, _))| generator != closed && is_minimal(generator)).collect(),
        )
    }

    pub fn mine_local(&self, supports: &BTreeMap<Pattern, Nodes>) -> (Vec<Concept>, Vec<Rule>) {
        let mut premises: BTreeMap<Nodes, BTreeSet<Pattern>> = BTreeMap::new();
        for nodes in supports.values() {
            self.find_components(nodes)
                .into_iter()
                .for_each(|subset| _ = premises.entry(subset).or_default().insert(self.compute_intent(nodes)));
        }
        self.select_minimal_premises(premises)
    }

    /// Mines the derived graph whose nodes are the cliques of `size` nodes.
    pub fn mine_communities(&self, size: usize) -> (Vec<Concept>, Vec<Rule>) {
        let cliques = self.list_cliques(&(0..self.items.len()).collect(), size);
        let merge_cliques =
            |objects: &Nodes| objects.iter().flat_map(|&object| cliques[object].clone()).collect::<Nodes>();
        let descriptions = cliques.iter().map(|clique| self.compute_intent(clique)).collect_vec();
        let pairs = (0..cliques.len()).cartesian_product(0..cliques.len());
        let adjacent_pairs = pairs.filter(|&(a, b)| cliques[a].intersection(&cliques[b]).count() == size - 1);
        let derived = Self::new(descriptions, adjacent_pairs.map(|(a, b)| (a, b, 0)));
        let (concepts, rules) = derived.mine_local(&derived.compute_support_sets("none"));
        let to_node_concept = |(pattern, objects): Concept| (pattern, merge_cliques(&objects));
        (
            concepts.into_iter().map(to_node_concept).collect(),
            rules.into_iter().map(|(premise, concept)| (premise, to_node_concept(concept))).collect(),
        )
    }

    fn select_minimal_premises(&self, premises: BTreeMap<Nodes, BTreeSet<Pattern>>) -> (Vec<Concept>, Vec<Rule>) {
        let (mut concepts, mut rules) = (Vec::new(), Vec::new());
        for (nodes, premises) in premises {
            let concept = (self.compute_intent(&nodes), nodes);
            let is_minimal =
                |premise: &&Pattern| premises.iter().all(|other| other == *premise || !other.is_subset(premise));
            let minimal_premises = premises.iter().filter(is_minimal).filter(|&premise| *premise != concept.0);
            rules.extend(minimal_premises.map(|premise| (premise.clone(), concept.clone())));
            concepts.push(concept);
        }
        (concepts, rules)
    }

    pub fn count_inner_edges(&self, nodes: &Nodes) -> usize {
        nodes.iter().map(|&node| self.get_neighbours(node, nodes).len()).sum::<usize>() / 2
    }

    /// Returns NaN in a graph without edges.
    pub fn compute_modularity(&self, nodes: &Nodes) -> f64 {
        let edge_count = self.neighbours.iter().map(Nodes::len).sum::<usize>() as f64 / 2.0;
        let degrees = nodes.iter().map(|&node| self.neighbours[node].len()).sum::<usize>() as f64;
        self.count_inner_edges(nodes) as f64 / edge_count - (degrees / (2.0 * edge_count)).powi(2)
    }
}

fn compute_fixed_point<T: PartialEq>(mut value: T, step: impl Fn(&T) -> T) -> T {
    loop {
        let next = step(&value);
        if next == value {
            return value;
        }
        value = next;
    }
}

fn partition_by_reachability(mut remaining: Nodes, get_neighbours: impl Fn(&usize) -> Nodes) -> Vec<Nodes> {
    let mut components = Vec::new();
    while let Some(first) = remaining.pop_first() {
        let mut subset = vec![first];
        for index in 0.. {
            let Some(node) = subset.get(index) else { break };
            subset.extend(get_neighbours(node).into_iter().filter(|other| remaining.remove(other)));
        }
        components.push(subset.into_iter().collect());
    }
    components
}
