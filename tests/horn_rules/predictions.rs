//! Predictions, metrics and recounts, against oracles that follow the definitions.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::miners::QueryEngine;
use graphlode::miners::horn_rules::HornRules;
use graphlode::miners::tree_queries::{self, TreeQueries};
use graphlode::pattern::tree::{Arrow, Query, Term};
use graphlode::prediction::{self, HeldOutGraphs, Metrics, PredictionOptions, RuleScope, RuleSource};
use graphlode::report::Table;
use graphlode::search::Limits;
use graphlode::store::{GraphInfo, Run};
use itertools::{Itertools, iproduct};

use crate::common::query_rows;
use crate::fixture::{Fixture, MODE_COUNT, format_node};
use crate::oracle::{EDGE_LABELS, OracleGraph, Triple};

/// For each missing edge, the weights of the rules that imply it, by their ids.
type RuleWeights = BTreeMap<Triple, BTreeMap<i64, f64>>;

fn compute_weight(support: usize, antecedent_support: usize) -> f64 {
    support as f64 / (antecedent_support as f64 + 5.0)
}

pub fn normalize_triple((source, label, target): Triple, oracle_graph: &OracleGraph) -> Triple {
    if oracle_graph.undirected && source > target { (target, label, source) } else { (source, label, target) }
}

pub fn is_candidate(triple: Triple, oracle_graph: &OracleGraph) -> bool {
    let has_loops = oracle_graph.edges.iter().any(|edge| edge.0 == edge.2 && edge.1 == triple.1);
    !oracle_graph.edges.contains(&triple) && (triple.0 != triple.2 || has_loops)
}

fn add_weight(weights: &mut RuleWeights, triple: Triple, oracle_graph: &OracleGraph, id: i64, weight: f64) {
    if is_candidate(triple, oracle_graph) {
        weights.entry(normalize_triple(triple, oracle_graph)).or_default().insert(id, weight);
    }
}

/// Returns the score, and the rule ids by descending weight.
fn aggregate_weights(weights: &BTreeMap<i64, f64>) -> (f64, Vec<i64>) {
    let ranked = weights.iter().sorted_by(|a, b| b.1.total_cmp(a.1)).collect_vec();
    let complement_product: f64 = (0..).zip(&ranked).map(|(rank, rule)| 1.0 - rule.1 * 0.5f64.powi(rank)).product();
    (1.0 - complement_product, ranked.iter().map(|rule| *rule.0).collect())
}

/// Applies the Horn rules of `mined_graph` to `target_graph`.
fn apply_horn_rules(
    fixture: &Fixture,
    run: &Run,
    mined_graph: &OracleGraph,
    target_graph: &OracleGraph,
) -> RuleWeights {
    let mut weights = RuleWeights::new();
    for (id, rule) in fixture.check_rules(run, mined_graph) {
        let measures = rule.compute_measures(mined_graph);
        let circular = measures.circular_support;
        for (source, target) in rule.match_pairs(target_graph) {
            let triple = (source, rule.head.steps[0].0, target);
            add_weight(
                &mut weights,
                triple,
                target_graph,
                id,
                compute_weight(measures.supporting_pairs.len() - circular, measures.pairs.len() - circular),
            );
        }
    }
    weights
}

pub fn parse_node(node: &str) -> usize {
    node[1..].parse().unwrap()
}

pub fn parse_label(label: &str) -> usize {
    EDGE_LABELS.iter().position(|&known| known == label).unwrap()
}

/// Applies tree rules. Their answers come from `list_answers`, which is tested against a separate oracle.
fn apply_tree_rules(fixture: &Fixture, run: &Run, graph: &GraphInfo, target_graph: &OracleGraph) -> RuleWeights {
    let sql = "SELECT rule_id, antecedent, consequent, support, antecedent_support FROM lode_rules WHERE run_id = ?";
    let (mut statement, mut weights) = (fixture.store().connection().prepare(sql).unwrap(), RuleWeights::new());
    let mut answers = BTreeMap::<String, Vec<usize>>::new();
    for row in statement.query_map([run.id], |row| <(i64, String, String, usize, usize)>::try_from(row)).unwrap() {
        let (id, text, consequent, support, antecedent_support) = row.unwrap();
        let [antecedent, consequent]: [Query; 2] = [&text, &consequent].map(|side| side.parse().unwrap());
        if antecedent.iter_variables().count() > 1 {
            continue;
        }
        let answers = answers.entry(text).or_insert_with(|| {
            let (mut table, mut run) = (Table::default(), run.clone());
            run.graph = graph.clone();
            TreeQueries.list_answers(fixture.store(), &run, &antecedent, u64::MAX, &mut table).unwrap();
            table.rows.iter().map(|row| parse_node(&row[0].to_string())).collect()
        });
        for link in consequent.tree().get_links(consequent.iter_variables().next().unwrap().0) {
            let Term::Constant(constant) = &consequent.nodes()[link.to].term else { continue };
            let label = parse_label(consequent.nodes()[link.edge].edge_label.as_ref().map_or("", |name| &name.text));
            for &node in answers.iter() {
                let other = parse_node(&constant.text);
                let triple = if link.arrow == Arrow::In { (other, label, node) } else { (node, label, other) };
                add_weight(&mut weights, triple, target_graph, id, compute_weight(support, antecedent_support));
            }
        }
    }
    weights
}

pub fn build_scope<'a>(run: &'a Run, graph: &'a GraphInfo) -> RuleScope<'a> {
    RuleScope { run, rule: None, graph, is_graph_explicit: true }
}

fn get_rule_source(run: &Run) -> &'static dyn RuleSource {
    if run.miner == "horn_rules" { &HornRules } else { &TreeQueries }
}

/// The predictions in order, each with its score and its rules.
fn list_predictions(fixture: &Fixture, scope: RuleScope, options: PredictionOptions) -> Vec<(Triple, f64, Vec<i64>)> {
    let actual = prediction::predict_edges(
        fixture.store(),
        get_rule_source(scope.run),
        scope,
        &PredictionOptions { all: true, ..options },
        &Limits::default(),
    )
    .unwrap();
    let node = |node| parse_node(actual.graph.node_name(node));
    let row = |edge: &prediction::Prediction| {
        assert_eq!(edge.rule_count as usize, edge.rule_ids.len());
        let triple = (node(edge.source), parse_label(actual.graph.label_name(edge.label)), node(edge.target));
        (triple, edge.score, edge.rule_ids.to_vec())
    };
    actual.edges.iter().map(row).collect()
}

fn check_predictions(fixture: &Fixture, scope: RuleScope, weights: &RuleWeights) {
    let all = list_predictions(fixture, scope, PredictionOptions::default());
    assert_eq!(all.iter().map(|edge| edge.0).sorted().collect_vec(), weights.keys().copied().collect_vec());
    assert!(all.is_sorted_by(|a, b| a.1 >= b.1));
    for (triple, score, rules) in &all {
        let expected = aggregate_weights(&weights[triple]);
        assert_eq!(*rules, expected.1);
        assert!((score - expected.0).abs() < 1e-12);
    }
    assert_eq!(
        list_predictions(fixture, scope, PredictionOptions { top: Some(3), ..PredictionOptions::default() }),
        all[..all.len().min(3)]
    );
    let at_node = all.iter().filter(|edge| edge.0.0 == 2 || edge.0.2 == 2).cloned().collect_vec();
    assert_eq!(
        list_predictions(
            fixture,
            scope,
            PredictionOptions { node: Some(format_node(2)), ..PredictionOptions::default() }
        ),
        at_node
    );
    if let Some(rule) = all.first().map(|edge| edge.2[0]) {
        let single_rule_predictions =
            list_predictions(fixture, RuleScope { rule: Some(rule), ..scope }, PredictionOptions::default());
        let expected = weights.iter().filter(|edge| edge.1.contains_key(&rule)).map(|edge| *edge.0);
        assert_eq!(single_rule_predictions.iter().map(|edge| edge.0).sorted().collect_vec(), expected.collect_vec());
    }
}

/// Returns the expected mean reciprocal rank and hits at 1 and 10, ranking by descending `get_score` with random ties.
/// `get_score` takes an edge, and whether its target is the endpoint being ranked. `filtered_edges` do not compete.
pub fn compute_rank_metrics(
    oracle_graph: &OracleGraph,
    [test_edges, filtered_edges]: [&BTreeSet<Triple>; 2],
    get_score: impl Fn(Triple, bool) -> (f64, usize),
) -> [f64; 3] {
    let mut sums = [0.0; 3];
    for (&triple, ranks_target) in iproduct!(test_edges, [true, false]) {
        let substitute_node = |node| if ranks_target { (triple.0, triple.1, node) } else { (node, triple.1, triple.2) };
        let competitors = (0..oracle_graph.labels.len()).map(substitute_node);
        let competitors = competitors.filter(|&competitor| {
            let is_in = |edges: &BTreeSet<Triple>| edges.contains(&normalize_triple(competitor, oracle_graph));
            is_candidate(competitor, oracle_graph) && !is_in(test_edges) && !is_in(filtered_edges)
        });
        let (value, competitors) = (
            get_score(triple, ranks_target),
            competitors.map(|competitor| get_score(competitor, ranks_target)).collect_vec(),
        );
        let [higher_count, tied_count] = [
            competitors.iter().filter(|&&competitor| competitor > value).count(),
            competitors.iter().filter(|&&competitor| competitor == value).count(),
        ];
        for rank in higher_count + 1..=higher_count + tied_count + 1 {
            let contributions = [1.0 / rank as f64, f64::from(rank == 1), f64::from(rank <= 10)];
            (0..3).for_each(|measure| {
                sums[measure] += contributions[measure] / ((tied_count + 1) * 2 * test_edges.len()) as f64
            });
        }
    }
    sums
}

fn check_evaluation(
    fixture: &Fixture,
    scope: RuleScope,
    oracle_graph: &OracleGraph,
    (held_out, test_graph): &(GraphInfo, OracleGraph),
    filter: Option<&(GraphInfo, OracleGraph)>,
) {
    let filters = Vec::from_iter(filter.map(|filter| filter.0.clone()));
    let filtered_edges: BTreeSet<Triple> = filter.iter().flat_map(|filter| filter.1.edges.clone()).collect();
    let test_edges: BTreeSet<Triple> = test_graph
        .edges
        .difference(&oracle_graph.edges)
        .map(|&triple| normalize_triple(triple, oracle_graph))
        .collect();
    let actual = prediction::evaluate_predictions(
        fixture.store(),
        get_rule_source(scope.run),
        scope,
        HeldOutGraphs { test: held_out, filters: &filters },
        &[5, 40],
        &Limits::default(),
    )
    .unwrap();
    assert_eq!(actual.test_edge_count as usize, test_edges.len());
    let compare = |actual: &Metrics, ranks: [f64; 3], best: Vec<Triple>| {
        let best = best.iter().filter(|triple| test_edges.contains(triple) || !filtered_edges.contains(triple));
        let precision = |cutoff| {
            best.clone().take(cutoff).filter(|triple| test_edges.contains(triple)).count() as f64 / cutoff as f64
        };
        assert_eq!(actual.precision, [5, 40].map(precision));
        let values = [actual.mean_reciprocal_rank, actual.hits_at_1, actual.hits_at_10];
        assert!(
            values.iter().zip(ranks).all(|(value, expected)| (value - expected).abs() < 1e-9),
            "{values:?} {ranks:?}"
        );
    };

    let all = list_predictions(fixture, scope, PredictionOptions::default());
    let scores: BTreeMap<Triple, _> = all.iter().map(|edge| (edge.0, (edge.1, edge.2.len()))).collect();
    let ranks = compute_rank_metrics(oracle_graph, [&test_edges, &filtered_edges], |triple, _| {
        scores.get(&normalize_triple(triple, oracle_graph)).copied().unwrap_or_default()
    });
    compare(&actual.rule_metrics, ranks, all.iter().map(|edge| edge.0).collect());

    let count = |test: &dyn Fn(&Triple) -> bool| oracle_graph.edges.iter().filter(|edge| test(edge)).count();
    let degree = |triple: Triple, of_target: bool| {
        count(&|edge| edge.1 == triple.1 && if of_target { edge.2 == triple.2 } else { edge.0 == triple.0 })
    };
    let expected = |triple: Triple| {
        (degree(triple, false) * degree(triple, true)) as f64 / count(&|edge| edge.1 == triple.1) as f64
    };
    let triples = iproduct!(0..oracle_graph.labels.len(), 0..EDGE_LABELS.len(), 0..oracle_graph.labels.len());
    let triples = triples.filter(|&triple| {
        normalize_triple(triple, oracle_graph) == triple && is_candidate(triple, oracle_graph) && expected(triple) > 0.0
    });
    let best = triples.sorted_by(|&a, &b| expected(b).total_cmp(&expected(a))).collect();
    compare(
        &actual.baseline_metrics,
        compute_rank_metrics(oracle_graph, [&test_edges, &filtered_edges], |triple, of_target| {
            (0.0, degree(triple, of_target))
        }),
        best,
    );
}

#[test]
fn horn_rules_predict_and_score_as_defined() {
    let mut compared_count = 0;
    for seed in 0..MODE_COUNT {
        let mut fixture = Fixture::new(seed, 3, 14);
        fixture.options.min_confidence = Some("0.05".parse().unwrap());
        let ((graph, oracle_graph), other) = (fixture.add_graph("mined", 70), fixture.add_graph("other", 50));
        let run = fixture.mine_rules(&graph, &fixture.options, 2);
        for (graph, target_graph) in [(&graph, &oracle_graph), (&other.0, &other.1)] {
            let weights = apply_horn_rules(&fixture, &run, &oracle_graph, target_graph);
            check_predictions(&fixture, build_scope(&run, graph), &weights);
            compared_count += weights.len();
        }
        check_evaluation(&fixture, build_scope(&run, &graph), &oracle_graph, &other, None);
        let filter = fixture.add_graph("valid", 50);
        check_evaluation(&fixture, build_scope(&run, &graph), &oracle_graph, &other, Some(&filter));

        let mut rules: BTreeMap<_, _> = fixture.check_rules(&run, &oracle_graph).into_iter().collect();
        let scope = build_scope(&run, &other.0);
        prediction::recount_rules(fixture.store(), get_rule_source(&run), scope, None, &Limits::default(), |actual| {
            let expected = rules.remove(&actual.id).unwrap().compute_measures(&other.1);
            assert_eq!(
                [actual.support as usize, actual.antecedent_support as usize],
                [expected.supporting_pairs.len(), expected.pairs.len()]
            );
            Ok(())
        })
        .unwrap();
        // Only the obvious rules are not recounted.
        assert!(rules.values().all(|rule| rule.compute_measures(&oracle_graph).distinct_support == 0));
    }
    assert!(compared_count > 1000);
}

#[test]
fn tree_rules_predict_and_score_as_defined() {
    let mut compared_count = 0;
    for seed in 0..MODE_COUNT {
        let mut fixture = Fixture::new(seed, 3, 12);
        let ((graph, oracle_graph), other) = (fixture.add_graph("mined", 70), fixture.add_graph("other", 60));
        let mut options = tree_queries::Options { levelwise: fixture.options.levelwise.clone(), ..Default::default() };
        (options.levelwise.min_support, options.rules.min_confidence) = ("2".parse().ok(), "0.5".parse().ok());
        let run = fixture.database.mine(&graph, &options).unwrap();
        // The rules of a later run refer to the first one's patterns.
        let run =
            if seed % 2 == 0 { run } else { fixture.database.mine_rules(&run, None, "0.6".parse().unwrap()).unwrap() };
        for (graph, target_graph) in [(&graph, &oracle_graph), (&other.0, &other.1)] {
            let weights = apply_tree_rules(&fixture, &run, graph, target_graph);
            check_predictions(&fixture, build_scope(&run, graph), &weights);
            compared_count += weights.len();
        }
        check_evaluation(&fixture, build_scope(&run, &graph), &oracle_graph, &other, None);

        for graph in [&graph, &other.0] {
            let count =
                |text: &str| fixture.database.count_answers(graph, &text.parse().unwrap(), options.levelwise.labels);
            prediction::recount_rules(
                fixture.store(),
                get_rule_source(&run),
                build_scope(&run, graph),
                Some(25),
                &Limits::default(),
                |actual| {
                    assert_eq!(
                        [actual.antecedent_support, actual.support],
                        [count(&actual.antecedent)?, count(&actual.consequent)?]
                    );
                    assert!(
                        *graph != run.graph
                            || actual.mined_confidence == actual.support as f64 / actual.antecedent_support as f64
                    );
                    compared_count += 1;
                    Ok(())
                },
            )
            .unwrap();
        }
    }
    assert!(compared_count > 1000);
}

#[test]
fn split_partitions_edges_and_keeps_duplicates_together() {
    for seed in [0, 8] {
        let mut fixture = Fixture::new(seed, 3, 8);
        let (graph, _) = fixture.add_graph("whole", 150);
        let split = |seed| prediction::split_graph(fixture.store(), &graph, "0.1".parse().unwrap(), seed).unwrap();
        let edges = |columns: &str, graph: &GraphInfo| {
            let sql = format!("SELECT {columns} FROM lode_edges WHERE graph = '{}'", graph.name);
            BTreeSet::from_iter(query_rows(fixture.store().connection(), &sql))
        };
        let parts = split(1);
        assert_eq!(parts.each_ref().map(|part| part.node_count), [graph.node_count; 2]);
        let [all_edges, training, held_out] =
            [&graph, &parts[0], &parts[1]].map(|part| edges("source, label, target, time", part));
        assert_eq!(&training | &held_out, all_edges);
        let [all_edges, training, held_out] =
            [&graph, &parts[0], &parts[1]].map(|part| edges("source, label, target", part));
        assert!(training.is_disjoint(&held_out) && (all_edges.len() as u64) < graph.edge_count);
        let count_pairs =
            |edges: &BTreeSet<String>| edges.iter().map(|edge| edge.split('|').sorted().join("|")).unique().count();
        assert_eq!(count_pairs(&held_out), count_pairs(&all_edges).div_ceil(10));
        assert_eq!(count_pairs(&training) + count_pairs(&held_out), count_pairs(&all_edges));

        assert_eq!(split(1), parts);
        let [_, second] = split(2);
        assert_ne!(edges("source, label, target", &second), held_out);
        // The graphs of the first split are renamed, and remain paired.
        let first = fixture.store().get_graph(Some("whole-train@1")).unwrap();
        assert_eq!(
            edges("source, label, target", &prediction::find_test_graph(fixture.store(), &first).unwrap().unwrap()),
            held_out
        );
        assert_eq!(prediction::find_test_graph(fixture.store(), &graph).unwrap(), None);
    }
}
