//! Expected supports, p-values, lifts and scores, against simulation and direct computation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use graphlode::Database;
use graphlode::graph::{Graph, GraphBuilder};
use graphlode::levelwise::{Directions, Labels};
use graphlode::miners::Miner;
use graphlode::miners::tree_queries::{Options, TreeQueries};
use graphlode::search::{Limits, Ratio, RunContext, Support, TaskContext};
use graphlode::statistics::NullModel;
use graphlode::store::Run;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::case::TestCase;
use crate::common::{TestDirectory, query_rows};
use crate::oracle::{OracleGraph, Query};

type Purchases = BTreeSet<(usize, usize)>;

/// Each of 300 customers buys 2 to 7 of 12 products, with a skewed popularity. Buyers of product 10 also buy product 11.
fn generate_purchases(random: &mut ChaCha8Rng) -> Purchases {
    let mut purchases = Purchases::new();
    for customer in 0..300 {
        for _ in 0..random.random_range(2..8) {
            let product = (random.random::<f64>().powi(2) * 12.0) as usize;
            purchases.extend([(customer, product), (customer, if product == 10 { 11 } else { product })]);
        }
    }
    purchases
}

fn mine_graph(graph: Graph, configure: impl FnOnce(&mut Options)) -> (Database, Run) {
    let (database, mut options) = (Database::open_in_memory().unwrap(), Options::default());
    configure(&mut options);
    let run = database.mine(&database.save_graph("g", graph).unwrap(), &options).unwrap();
    (database, run)
}

fn mine_purchases(purchases: &Purchases) -> Database {
    let mut builder = GraphBuilder::default();
    purchases
        .iter()
        .for_each(|(customer, product)| builder.add_triple(&format!("c{customer}"), "", &format!("p{product:02}")));
    let configure = |options: &mut Options| {
        (options.levelwise.min_support, options.rules.min_confidence) = (Some(Support::Count(5)), Some(Ratio::ZERO));
    };
    mine_graph(builder.finish(), configure).0
}

fn query_numbers(database: &Database, sql: &str) -> Option<Vec<f64>> {
    let row = query_rows(database.store().connection(), sql).pop()?;
    Some(row.split('|').map(|cell| cell.parse().unwrap()).collect())
}

fn count_pairs(purchases: impl IntoIterator<Item = (usize, usize)>) -> BTreeMap<(usize, usize), usize> {
    let baskets = purchases.into_iter().sorted().into_group_map();
    baskets
        .values()
        .flat_map(|basket| basket.iter().copied().array_combinations().map(|[a, b]| (a, b)))
        .counts()
        .into_iter()
        .collect()
}

#[test]
fn expected_supports_and_p_values_agree_with_simulated_edge_swaps() {
    const SAMPLE_SIZE: usize = 300;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut purchases = generate_purchases(&mut random);
    let (database, observed, mut edges) =
        (mine_purchases(&purchases), count_pairs(purchases.clone()), purchases.iter().copied().collect_vec());
    let mut draw_sample = || {
        for _ in 0..4 * edges.len() {
            let indices = [(); 2].map(|()| random.random_range(0..edges.len()));
            let [(a, p), (b, q)] = indices.map(|index| edges[index]);
            if !purchases.contains(&(a, q)) && !purchases.contains(&(b, p)) {
                for (index, edge) in indices.into_iter().zip([(a, q), (b, p)]) {
                    purchases.remove(&std::mem::replace(&mut edges[index], edge));
                    purchases.insert(edge);
                }
            }
        }
        count_pairs(edges.clone())
    };
    let samples = std::iter::repeat_with(&mut draw_sample).skip(5).take(SAMPLE_SIZE).collect_vec();
    let mut significant_pairs = Vec::new();
    for (pair @ &(a, b), &support) in observed.iter().filter(|(_, support)| **support >= 5) {
        let sql = format!(
            "SELECT expected_support, p_value, adjusted_p_value FROM lode_patterns WHERE pattern = 'x1 {{-> ''p{a:02}'', -> ''p{b:02}''}}'"
        );
        let [expected_support, p_value, adjusted_p_value] = query_numbers(&database, &sql).unwrap()[..] else {
            panic!("{sql}")
        };
        let supports = samples.iter().map(|sample| sample.get(pair).copied().unwrap_or(0));
        let mean = supports.clone().sum::<usize>() as f64 / SAMPLE_SIZE as f64;
        let tail = supports.filter(|&other| other >= support).count() as f64 / SAMPLE_SIZE as f64;
        // The expectation is conditional on the buyers of one product. Those of a planted product have higher degrees.
        let max_ratio = if b >= 10 { 1.6 } else { 1.3 };
        assert!((0.8..max_ratio).contains(&(expected_support / mean)), "{pair:?}: {expected_support} against {mean}");
        assert!(p_value >= 0.5 * tail - 0.02, "{pair:?}: {p_value} against {tail}");
        significant_pairs.extend((adjusted_p_value <= 0.05).then_some((a, b)));
    }
    assert_eq!(significant_pairs, [(10, 11)]);
}

#[test]
fn lifts_and_scores_equal_their_definitions() {
    let purchases = generate_purchases(&mut ChaCha8Rng::seed_from_u64(2));
    let (database, buyer_counts) = (mine_purchases(&purchases), purchases.iter().counts_by(|purchase| purchase.1));
    let pairs = count_pairs(purchases).into_iter().filter(|&(_, support)| support >= 5).collect_vec();
    assert!(pairs.len() > 50);
    for ((a, b), support) in pairs {
        let sql = format!(
            "SELECT lift, conditional_lift, score FROM lode_tree_rules
             WHERE antecedent = 'x1 -> ''p{a:02}''' AND consequent = 'x1 {{-> ''p{a:02}'', -> ''p{b:02}''}}'"
        );
        let (trial_count, buyer_count) = (buyer_counts[&a] as f64, buyer_counts[&b] as f64);
        // The graph has 312 nodes, of which 300 buy something.
        let (confidence, base_rate) = (support as f64 / trial_count, buyer_count / 300.0);
        let term = |rate: f64, base: f64| if rate > 0.0 { rate * (rate / base).ln() } else { 0.0 };
        let divergence = term(confidence, base_rate) + term(1.0 - confidence, 1.0 - base_rate);
        let score = if confidence > base_rate { trial_count * divergence } else { 0.0 };
        let expected = [confidence / (buyer_count / 312.0), confidence / base_rate, score];
        let actual = query_numbers(&database, &sql).unwrap();
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{actual:?} against {expected:?}");
    }
}

#[test]
fn lift_is_relative_to_the_nodes_of_the_subject_type() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db shop --customers 500");
    directory.expect_success("mine trees g.db");
    let buyer_count: f64 = directory.query_value("g.db", "SELECT count(*) * 1.0 FROM lode_edges WHERE target = 'ink'");
    let sql = "SELECT confidence / lift FROM lode_rules WHERE antecedent = 'x1 -[bought]-> ''printer'''
               AND consequent = 'x1 {-[bought]-> ''ink'', -[bought]-> ''printer''}'";
    assert!((directory.query_value::<f64>("g.db", sql) - buyer_count / 500.0).abs() < 1e-9);
}

#[test]
fn rules_conclude_a_node_label_with_fishers_exact_p_value() {
    let directory = TestDirectory::default();
    // Of 40 blogs, the even ones are left. 15 left blogs and one right blog link to b0, and all form a ring.
    let fans = (1..=15).map(|number| 2 * number).chain([1]).map(|blog| format!("b{blog},b0\n"));
    let ring = (0..40).map(|blog| format!("b{blog},b{}\n", (blog + 7) % 40)).filter(|edge| !edge.ends_with(",b0\n"));
    directory.write_file("e.csv", format!("source,target\n{}", fans.chain(ring).join("")));
    let labels = (0..40).map(|blog| format!("b{blog},{}\n", ["left", "right"][blog % 2])).join("");
    directory.write_file("n.csv", format!("node,label\n{labels}"));
    let summary = directory.expect_success("mine trees g.db --from e.csv --nodes n.csv --labels nodes --min-support 3");
    let sentence = "If a node links to 'b0', then that node has the label 'left'.";
    assert!(summary.contains(sentence) && summary.contains("15 of 16 (94%), where 50% is expected"), "{summary}");

    let choose = |n: u32, k: u32| (0..k).map(|i| f64::from(n - i) / f64::from(i + 1)).product::<f64>();
    let expected = (choose(20, 15) * 20.0 + choose(20, 16)) / choose(40, 16);
    let sql = "SELECT p_value FROM lode_rules WHERE antecedent = 'x1 -> ''b0''' AND consequent = 'x1:left -> ''b0'''";
    assert!((directory.query_value::<f64>("g.db", sql) / expected - 1.0).abs() < 1e-6);
    directory.expect_success("test g.db --permutations 19");
    let models = directory.query_rows("g.db", "SELECT DISTINCT null_model FROM lode_permutation_tests ORDER BY 1");
    assert_eq!(models, ["columns", "edges"]);
    assert!(directory.expect_success("rules g.db --lhs \"x -> 'b0'\"").contains(sentence));
}

#[test]
fn rule_with_two_conditions_is_listed_only_if_both_matter() {
    let (mut random, mut builder) = (ChaCha8Rng::seed_from_u64(3), GraphBuilder::default());
    for customer in 0..1500 {
        let mut basket = (0..4).map(|_| format!("p{}", random.random_range(0..30))).collect_vec();
        let [has_gin, has_tonic, has_tent] = [0.25, 0.25, 0.2].map(|probability| random.random_bool(probability));
        let has_lime = random.random_bool(if has_gin && has_tonic { 0.95 } else { 0.05 });
        let has_pegs = random.random_bool(if has_tent { 0.9 } else { 0.05 });
        let planted =
            [(has_gin, "gin"), (has_tonic, "tonic"), (has_lime, "lime"), (has_tent, "tent"), (has_pegs, "pegs")];
        basket.extend(planted.iter().filter(|item| item.0).map(|item| item.1.to_owned()));
        basket.iter().for_each(|product| builder.add_triple(&format!("c{customer}"), "", product));
    }
    let (database, run) = mine_graph(builder.finish(), |options| {
        (options.levelwise.min_support, options.levelwise.max_nodes, options.max_constants) =
            (Some(Support::Count(40)), 4, 3);
        options.levelwise.directions = Directions::Out;
    });
    let sql = "SELECT DISTINCT consequent FROM lode_rules WHERE adjusted_p_value <= 0.05 AND antecedent LIKE 'x1 {-> ''%'', -> ''%''}'";
    assert_eq!(query_rows(database.store().connection(), sql), ["x1 {-> 'gin', -> 'lime', -> 'tonic'}"]);
    let summary = database.reports().summarise_run(&run).unwrap().to_string();
    assert!(
        summary.contains("If a node links to 'gin' and links to 'tonic', then that node links to 'lime'."),
        "{summary}"
    );
}

/// A graph of cliques with two edge labels, two node labels, hubs, loops and many mutual pairs.
fn generate_clustered_graph() -> Graph {
    let (mut random, mut builder) = (ChaCha8Rng::seed_from_u64(4), GraphBuilder::default());
    for _ in 0..3000 {
        let source = (random.random::<f64>().powi(2) * 240.0) as usize;
        let target = if random.random_bool(0.8) {
            source % 16 + 16 * random.random_range(0..15)
        } else {
            random.random_range(0..5)
        };
        let ([source_name, target_name], label) =
            ([source, target].map(|node| format!("n{node}")), ["a", "b"][source / 16 % 2]);
        builder.add_triple(&source_name, label, &target_name);
        if source.is_multiple_of(3) {
            builder.add_triple(&target_name, label, &source_name);
        }
        let (node, node_label) = (builder.add_node(&source_name), builder.add_label(["even", "odd"][source % 2]));
        builder.set_label(node, node_label);
    }
    builder.finish()
}

#[test]
fn shuffled_graphs_rarely_have_a_significant_result() {
    let graph = generate_clustered_graph();
    let has_significant_result = |graph: Graph, max_nodes: usize, labels: Labels| {
        let (database, _) = mine_graph(graph, |options| {
            options.levelwise.min_support = Some(Support::Count(5));
            options.levelwise.min_support_from = vec![(4, 20)];
            (options.levelwise.max_nodes, options.levelwise.labels) = (max_nodes, Some(labels));
            options.rules.no_rules = max_nodes > 2;
        });
        let sql = "SELECT coalesce(significant_patterns, 0) + coalesce(significant_rules, 0) FROM lode_runs";
        query_numbers(&database, sql).unwrap()[0] > 0.0
    };
    for (null_model, max_nodes, labels, seed_count) in [
        (NullModel::Edges, 3, Labels::Edges, 20),
        (NullModel::Edges, 4, Labels::Edges, 3),
        (NullModel::Columns, 2, Labels::Both, 20),
    ] {
        assert!(has_significant_result(graph.clone(), max_nodes, labels), "{null_model:?}, {max_nodes} nodes");
        let shuffles =
            (0..seed_count).map(|seed| null_model.shuffle_graph(&graph, seed, 0, &TaskContext::default()).unwrap());
        let positive_count =
            shuffles.map(|graph| u64::from(has_significant_result(graph, max_nodes, labels))).sum::<u64>();
        assert!(
            positive_count <= seed_count / 10,
            "{null_model:?}, {max_nodes} nodes: {positive_count} of {seed_count}"
        );
    }
}

#[test]
fn recounted_supports_match_the_oracle() {
    for seed in 1000..1012 {
        let case = TestCase::new(seed, 3, 8, 20);
        let (run, store) = (case.mine(&case.with_rules("0.5"), 2), case.database.store());
        let graph = store.load_graph(&case.graph).unwrap();
        let shuffled = Arc::new(NullModel::Edges.shuffle_graph(&graph, seed, 0, &TaskContext::default()).unwrap());
        let parse_number = |name: &str| name.get(1..).map_or(0, |digits| digits.parse().unwrap());
        let uses_edge_labels = case.options.levelwise.labels.unwrap().uses_edge_labels();
        let edges = shuffled.edges().iter().flat_map(|edge| {
            let [source, target] = [edge.source, edge.target].map(|node| parse_number(graph.node_name(node)));
            let label = if uses_edge_labels { parse_number(graph.label_name(edge.label)) } else { 0 };
            [(source, label, target), if edge.directed { (source, label, target) } else { (target, label, source) }]
        });
        let oracle_graph = OracleGraph { edges: edges.collect(), ..case.oracle_graph.clone() };
        let (result_ids, supports) =
            RunContext::run_with_limits(&Limits::default(), &TaskContext::default(), |context| {
                let group = TreeQueries.prepare_recount(store, &run, &graph, context)?.remove(0);
                Ok((group.result_ids, group.counter.count_supports(&shuffled, context)?.supports))
            })
            .unwrap();
        assert_eq!(result_ids.len(), run.ids.clone().count());
        for (id, support) in result_ids.iter().zip(supports).step_by(result_ids.len() / 100 + 1) {
            let sql = format!(
                "SELECT pattern FROM lode_patterns WHERE pattern_id = {id} UNION SELECT consequent FROM lode_rules WHERE rule_id = {id}"
            );
            let text = query_rows(store.connection(), &sql).remove(0);
            assert_eq!(support, Query::parse(&text).list_answers(&oracle_graph).len() as u64, "seed {seed}: {text}");
        }
    }
}

#[test]
fn structure_that_node_labels_explain_is_described_in_a_note() {
    let directory = TestDirectory::default();
    directory.write_file("n.csv", format!("node,label\n{}", (0..60).map(|n| format!("n{n},c{}\n", n % 3)).join("")));
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (offset, note) in [(0, "Nodes link to others with the same label: of all edges, "), (1, "Nodes labelled 'c")] {
        let pairs = (0..60).cartesian_product(0..60).filter(|&(source, target)| {
            let is_preferred = (source + offset) % 3 == target % 3;
            source != target && random.random_bool(if is_preferred { 0.5 } else { 0.02 })
        });
        directory
            .write_file("e.csv", format!("source,target\n{}", pairs.map(|(a, b)| format!("n{a},n{b}\n")).join("")));
        let summary = directory.expect_success(&format!("mine trees g{offset}.db --from e.csv --nodes n.csv"));
        assert!(summary.contains(note) && summary.contains("No result is significant"), "{summary}");
    }
}
