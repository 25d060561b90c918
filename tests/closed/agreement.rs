//! Compares the miner with the oracle on seeded random graphs, through the public views.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::Database;
use graphlode::graph::{Attribute, GraphBuilder};
use graphlode::miners::Miner;
use graphlode::miners::closed::{ClosedPatterns, ConceptOrder, Cover, Options};
use graphlode::search::{Limits, Support};
use graphlode::store::{GraphInfo, Run, RunStatus};
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::query_rows;
use crate::oracle::{Concept, Nodes, OracleGraph, Pattern, Rule};

#[derive(Clone, Copy)]
struct GraphParameters {
    nodes: usize,
    arcs: usize,
    /// The maximum index distance between the endpoints of an arc. A low value produces triangles and long paths.
    max_distance: usize,
    items: usize,
    /// The maximum number of items drawn per node. Low item ids are more frequent.
    max_draws: usize,
}

/// One random graph, both in a database and in the oracle.
struct TestCase {
    seed: u64,
    database: Database,
    graph: GraphInfo,
    oracle: OracleGraph,
    arcs: Vec<(usize, usize, usize)>,
}

impl TestCase {
    fn new(seed: u64, GraphParameters { nodes, arcs, max_distance, items, max_draws }: GraphParameters) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut draw_below = |limit: usize| rng.random_range(0..limit);
        let mut draw_arc = |index: usize| {
            // The first three arcs guarantee that every layer is non-empty. The others include loops and duplicates.
            let (source, step) = (draw_below(nodes), if index < 3 { 1 } else { draw_below(max_distance + 1) });
            let endpoints = [source, (source + step) % nodes];
            let direction = draw_below(2);
            (endpoints[direction], endpoints[1 - direction], index % 3)
        };
        let arcs = (0..arcs).map(&mut draw_arc).collect_vec();
        let mut descriptions: Vec<Pattern> = (0..nodes)
            .map(|_| (0..draw_below(max_draws + 1)).map(|_| draw_below(items).min(draw_below(items))).collect())
            .collect();
        descriptions[0].insert(0);

        let mut builder = GraphBuilder::default();
        arcs.iter().for_each(|(source, target, layer)| {
            builder.add_triple(&source.to_string(), &layer.to_string(), &target.to_string())
        });
        for (name, items) in descriptions.iter().enumerate() {
            let node = builder.add_node(&name.to_string());
            items
                .iter()
                .for_each(|item| builder.add_attribute(node, Attribute { field: "", value: &item.to_string() }));
        }
        let database = Database::open_in_memory().unwrap();
        let graph = database.save_graph("g", builder.finish()).unwrap();
        Self { seed, database, graph, oracle: OracleGraph::new(descriptions, arcs.iter().copied()), arcs }
    }

    fn mine(&self, options: &Options) -> Run {
        let threads = Some(1 + self.seed as usize % 3);
        let limits = Limits { threads, time_limit: None, max_results: 1 << 20, memory: Some(u64::MAX) };
        let run = ClosedPatterns.mine(self.database.store(), &self.graph, options, &limits).unwrap();
        assert_eq!(run.status, RunStatus::Complete);
        run
    }

    fn query_cells(&self, run: &Run, projection: &str, filter: &str) -> Vec<Vec<String>> {
        let lines = query_rows(
            self.database.store().connection(),
            &format!("SELECT {projection} WHERE run_id = {} {filter}", run.id),
        );
        lines.iter().map(|line| line.split('|').map(str::to_owned).collect()).collect()
    }

    /// Groups the second column by the first.
    fn query_sets(&self, run: &Run, projection: &str, filter: &str) -> BTreeMap<i64, Nodes> {
        let mut sets: BTreeMap<i64, Nodes> = BTreeMap::new();
        for row in self.query_cells(run, projection, filter) {
            assert!(
                sets.entry(row[0].parse().unwrap()).or_default().insert(row[1].parse().unwrap()),
                "{projection} repeats a row"
            );
        }
        sets
    }

    /// Returns the stored concepts by id, and asserts that their measures equal the oracle's.
    fn load_concepts(&self, run: &Run) -> BTreeMap<i64, Concept> {
        let mut items = self.query_sets(run, "pattern_id, item FROM lode_pattern_items", "");
        let mut members = self.query_sets(run, "pattern_id, node FROM lode_pattern_members", "");
        let columns = "pattern_id, pattern, support, ordinary_support, edges, modularity FROM lode_closed_patterns";
        let concept = |row: Vec<String>| {
            let id = row[0].parse().unwrap();
            let (pattern, nodes) = (items.remove(&id).unwrap_or_default(), members.remove(&id).unwrap());
            let counts =
                [nodes.len(), self.oracle.compute_extent(&pattern).len(), self.oracle.count_inner_edges(&nodes)];
            assert_eq!(row[1], format_pattern(&pattern));
            assert_eq!(row[2..5], counts.map(|count| count.to_string()));
            assert_close(&row[5], self.oracle.compute_modularity(&nodes));
            (id, (pattern, nodes))
        };
        self.query_cells(run, columns, "").into_iter().map(concept).collect()
    }

    fn load_rules(&self, run: &Run, concepts: &BTreeMap<i64, Concept>, is_local: bool) -> Vec<Rule> {
        let mut antecedents =
            self.query_sets(run, "rule_id, item FROM lode_closed_rule_items", "AND side = 'antecedent'");
        let columns = "rule_id, pattern_id, antecedent, consequent, support, confidence, conditional_lift, ordinary_confidence, lift FROM lode_closed_rules";
        let rule = |row: Vec<String>| {
            let antecedent = antecedents.remove(&row[0].parse().unwrap()).unwrap_or_default();
            let (pattern, nodes) = concepts[&row[1].parse().unwrap()].clone();
            let consequent = if is_local { pattern.clone() } else { &pattern - &antecedent };
            assert_eq!(
                row[2..6],
                [format_pattern(&antecedent), format_pattern(&consequent), nodes.len().to_string(), "1".to_owned()]
            );
            let ordinary = self.oracle.compute_extent(&pattern).len() as f64
                / self.oracle.compute_extent(&antecedent).len() as f64;
            assert_close(&row[6], 1.0 / ordinary);
            assert_close(&row[7], ordinary);
            let conclusion_count = self.oracle.compute_extent(&(&pattern - &antecedent)).len();
            assert_close(&row[8], self.oracle.items.len() as f64 / conclusion_count as f64);
            (antecedent, (pattern, nodes))
        };
        self.query_cells(run, columns, "").into_iter().map(rule).sorted().collect()
    }

    /// Compares a full run, one with `no_rules` and one with `top` to the expected results. Returns the counts of
    /// concepts and rules.
    fn assert_agreement(&self, options: Options, (mut concepts, mut rules): (Vec<Concept>, Vec<Rule>)) -> [usize; 2] {
        let min_support = options.min_support.unwrap().resolve(0) as usize;
        concepts.retain(|(_, nodes)| nodes.len() >= min_support);
        rules.retain(|(_, (_, nodes))| nodes.len() >= min_support);
        concepts.sort();
        rules.sort();
        let is_local = options.local || options.communities.is_some();
        let context = format!("seed {}, {options:?}", self.seed);
        let sorted = |actual: &BTreeMap<i64, Concept>| actual.values().cloned().sorted().collect_vec();

        let run = self.mine(&options);
        let actual = self.load_concepts(&run);
        assert_eq!(sorted(&actual), concepts, "{context}");
        assert_eq!(self.load_rules(&run, &actual, is_local), rules, "{context}");
        if actual.len() < 60 {
            self.assert_order(&run, &actual);
            let by_node = self.query_sets(&run, "pattern_id, node FROM lode_closed_memberships", "");
            assert_eq!(by_node, actual.iter().map(|(&id, (_, nodes))| (id, nodes.clone())).collect(), "{context}");
        }
        if is_local {
            assert_eq!(
                sorted(&self.load_concepts(&self.mine(&Options { no_rules: true, ..options.clone() }))),
                concepts,
                "{context}"
            );
        }

        let run = self.mine(&Options { top: Some(3), ..options.clone() });
        let top_concepts = self.load_concepts(&run);
        let score = |(_, nodes): &Concept| {
            if self.arcs.is_empty() {
                nodes.len() as i64
            } else {
                (self.oracle.compute_modularity(nodes) * 1e9).round() as i64
            }
        };
        assert_eq!(
            top_concepts.values().map(score).collect_vec(),
            concepts.iter().map(score).sorted().rev().take(3).collect_vec(),
            "{context}"
        );
        assert!(top_concepts.values().all(|concept| concepts.contains(concept)), "{context}");
        let top_rules = rules.iter().filter(|rule| top_concepts.values().contains(&rule.1)).cloned().collect_vec();
        assert_eq!(self.load_rules(&run, &top_concepts, is_local), top_rules, "{context}");
        [concepts.len(), rules.len()]
    }

    fn assert_order(&self, run: &Run, concepts: &BTreeMap<i64, Concept>) {
        let is_below =
            |a: &i64, b: &i64| concepts[a].1.len() < concepts[b].1.len() && concepts[a].1.is_subset(&concepts[b].1);
        let pairs = concepts.keys().cartesian_product(concepts.keys()).filter(|(a, b)| is_below(a, b));
        let direct =
            pairs.filter(|(a, b)| !concepts.keys().any(|between| is_below(a, between) && is_below(between, b)));
        let covers = direct.map(|(&lower, &upper)| Cover { lower, upper }).collect_vec();
        let order = ConceptOrder::load(self.database.store(), run).unwrap();
        assert_eq!(order.list_covers().unwrap(), covers);
        let (mut upwards, mut downwards) = (BTreeSet::new(), BTreeSet::new());
        for &id in concepts.keys() {
            upwards.extend(order.find_upper_covers(id).unwrap().into_iter().map(|upper| Cover { lower: id, upper }));
            downwards.extend(order.find_lower_covers(id).unwrap().into_iter().map(|lower| Cover { lower, upper: id }));
        }
        assert_eq!([upwards, downwards].map(Vec::from_iter), [covers.clone(), covers]);
    }

    /// Compares both modes of an abstraction, and returns the counts of concepts and rules of each.
    fn assert_abstraction_agreement(&self, abstraction: &str, min_support: u64) -> [[usize; 2]; 2] {
        let supports = self.oracle.compute_support_sets(abstraction);
        let options = Options { abstraction: abstraction.parse().unwrap(), ..create_options(min_support) };
        let abstract_counts = self.assert_agreement(options.clone(), self.oracle.mine_abstract(&supports));
        [abstract_counts, self.assert_agreement(Options { local: true, ..options }, self.oracle.mine_local(&supports))]
    }
}

fn create_options(count: u64) -> Options {
    Options { min_support: Some(Support::Count(count)), ..Options::default() }
}

fn format_pattern(pattern: &Pattern) -> String {
    format!("{{{}}}", pattern.iter().map(usize::to_string).sorted().join(", "))
}

#[track_caller]
fn assert_close(stored: &str, expected: f64) {
    let is_close = stored.parse::<f64>().map_or(expected.is_nan(), |stored| (stored - expected).abs() < 1e-9);
    assert!(is_close, "{stored} is not {expected}");
}

/// Asserts that the agreement was not only on empty results.
fn assert_nontrivial(name: &str, counts: impl Iterator<Item = [usize; 2]>) {
    let [concepts, rules] = counts.fold([0, 0], |sum, count| [sum[0] + count[0], sum[1] + count[1]]);
    assert!(concepts >= 10 && rules >= 1, "{name}: only {concepts} concepts and {rules} rules");
}

#[test]
fn every_abstraction_agrees_on_small_graphs() {
    let parameters = |seed: u64| GraphParameters {
        nodes: 14,
        arcs: 40 + 12 * seed as usize,
        max_distance: 2 + seed as usize % 3,
        items: 5,
        max_draws: 9,
    };
    let cases = (0..8).map(|seed| TestCase::new(seed, parameters(seed))).collect_vec();
    let abstractions = "none core:1 core:2 core:3 clique:2 clique:3 clique:4 truss:2 truss:3 truss:4 star:1 star:3 cc:4 \
        avgdeg:1 avgdeg:1.5 trilayers:1 trilayers:2 ha:1:1 ha:2:1 ha:1:3 ha:0:2 core:2+cc:5 clique:3+star:4 ha:2:2+trilayers:1+avgdeg:1.25";
    for abstraction in abstractions.split_whitespace() {
        let counts = cases
            .iter()
            .flat_map(|case| case.assert_abstraction_agreement(abstraction, 1 + case.seed % 2 * case.seed / 2));
        assert_nontrivial(abstraction, counts);
    }
}

#[test]
fn clubs_agree() {
    let parameters =
        |seed: u64| GraphParameters { nodes: 10, arcs: 20 + seed as usize, max_distance: 9, items: 3, max_draws: 9 };
    let cases = (0..12).map(|seed| TestCase::new(seed, parameters(seed))).collect_vec();
    for abstraction in ["club:3", "club:5", "club:6", "club:7", "club:5+core:2"] {
        assert_nontrivial(abstraction, cases.iter().flat_map(|case| case.assert_abstraction_agreement(abstraction, 1)));
    }
}

#[test]
fn large_cliques_and_communities_agree() {
    let parameters = |seed: u64| GraphParameters {
        nodes: 16,
        arcs: 110 + 15 * seed as usize,
        max_distance: 4 + seed as usize % 2,
        items: 4,
        max_draws: 12,
    };
    let cases = (0..8).map(|seed| TestCase::new(seed, parameters(seed))).collect_vec();
    for abstraction in ["clique:5", "truss:5"] {
        assert_nontrivial(abstraction, cases.iter().flat_map(|case| case.assert_abstraction_agreement(abstraction, 1)));
    }
    for size in 2..=5 {
        let compare = |case: &TestCase| {
            let options = Options { communities: Some(size), ..create_options(1 + case.seed % 2 * 5) };
            case.assert_agreement(options, case.oracle.mine_communities(size as usize))
        };
        assert_nontrivial("communities", cases.iter().map(compare));
    }
}

/// Covers multi-word bitsets, restricted frames, sparse levels, and paths that exceed the sweep limit.
#[test]
fn large_graphs_agree() {
    let dense = GraphParameters { nodes: 400, arcs: 2500, max_distance: 5, items: 9, max_draws: 6 };
    let sparse = GraphParameters { nodes: 900, arcs: 9000, max_distance: 12, items: 400, max_draws: 3 };
    let chains = GraphParameters { nodes: 300, arcs: 9000, max_distance: 1, items: 2, max_draws: 200 };
    for (seed, parameters, abstractions) in [
        (1, dense, &["none", "core:2", "truss:3+cc:5"][..]),
        (2, sparse, &["none", "core:1"]),
        (3, chains, &["core:2"]),
    ] {
        let case = TestCase::new(seed, parameters);
        let counts =
            abstractions.iter().flat_map(|abstraction| case.assert_abstraction_agreement(abstraction, 2)).collect_vec();
        assert!(counts.iter().all(|&[concepts, _]| concepts > 0), "{counts:?}");
    }
}

#[test]
fn item_sets_agree_without_edges() {
    let parameter_sets = [(12, 6, 8), (700, 9, 8), (1200, 700, 3)].map(|(nodes, items, max_draws)| GraphParameters {
        nodes,
        arcs: 0,
        max_distance: 0,
        items,
        max_draws,
    });
    let compare = |(parameters, seed)| {
        let case = TestCase::new(seed, parameters);
        case.assert_agreement(
            create_options(1 + seed % 2),
            case.oracle.mine_abstract(&case.oracle.compute_support_sets("none")),
        )
    };
    assert_nontrivial("item sets", parameter_sets.into_iter().zip(0..).map(compare));
}

#[test]
fn layer_option_agrees_with_the_layer_subgraph() {
    let compare = |seed| {
        let mut case =
            TestCase::new(seed, GraphParameters { nodes: 20, arcs: 150, max_distance: 3, items: 5, max_draws: 6 });
        case.oracle = OracleGraph::new(case.oracle.items.clone(), case.arcs.iter().copied().filter(|arc| arc.2 == 1));
        let options =
            Options { layer: Some("1".to_owned()), abstraction: "ha:2:1".parse().unwrap(), ..create_options(1) };
        case.assert_agreement(options, case.oracle.mine_abstract(&case.oracle.compute_support_sets("ha:2:1")))
    };
    assert_nontrivial("layer", (0..4).map(compare));
}

#[test]
fn exceptions_match_the_antecedent_but_not_the_pattern() {
    let case = TestCase::new(5, GraphParameters { nodes: 20, arcs: 40, max_distance: 3, items: 5, max_draws: 8 });
    let run = case.mine(&Options { local: true, ..create_options(2) });
    let rules = case.load_rules(&run, &case.load_concepts(&run), true);
    let expected = rules.iter().map(|(antecedent, (pattern, _))| {
        &case.oracle.compute_extent(antecedent) - &case.oracle.compute_extent(pattern)
    });
    let actual = case.query_sets(&run, "rule_id, node FROM lode_closed_exceptions", "");
    assert!(actual.len() > 3);
    assert_eq!(actual.into_values().sorted().collect_vec(), expected.sorted().collect_vec());
}
