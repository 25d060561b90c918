//! The rules, paths and metrics of a prediction model, against oracles that follow the definitions.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::levelwise::Directions;
use graphlode::miners::horn_rules::{HornRules, Options};
use graphlode::prediction::{self, HeldOutGraphs, PredictionOptions, PredictionTask, Predictions};
use graphlode::search::Limits;
use graphlode::store::Run;
use itertools::{Itertools, iproduct};

use crate::common::query_rows;
use crate::fixture::{Fixture, MODE_COUNT, format_node};
use crate::oracle::{EDGE_LABELS, OracleGraph, Triple};
use crate::predictions::{build_scope, compute_rank_metrics, is_candidate, normalize_triple, parse_label, parse_node};

const NODE_COUNT: usize = 14;

/// One side of a rule, parsed from its notation: for each edge its arrow, and the term that it leads to.
struct Path(Vec<(String, String)>);

impl Path {
    fn parse(text: &str) -> Self {
        // Without the one label that has a space, the terms and the arrows are separate words.
        let text = text.replace("'q, it''s'", "q");
        Self(text.split(' ').skip(1).map(str::to_owned).tuples().collect())
    }

    fn is_match(&self, graph: &OracleGraph, nodes: &[usize]) -> bool {
        let has_edge = |((arrow, term), (&near, &far)): (&(String, String), (&usize, &usize))| {
            let label = arrow.split(['[', ']']).nth(1).unwrap_or("").replace('\'', "");
            let has_arc = |source, target| match label.as_str() {
                "*" => (0..EDGE_LABELS.len()).any(|label| graph.edges.contains(&(source, label, target))),
                "q" => graph.edges.contains(&(source, 2, target)),
                label => graph.edges.contains(&(source, parse_label(label), target)),
            };
            let is_term = match term.as_str() {
                "x1" => far == nodes[0],
                "x2" | "_" => true,
                constant => far == parse_node(constant.trim_matches('\'')),
            };
            is_term && (!arrow.starts_with('<') && has_arc(near, far) || !arrow.ends_with('>') && has_arc(far, near))
        };
        nodes.len() == self.0.len() + 1 && self.0.iter().zip(nodes.iter().tuple_windows()).all(has_edge)
    }

    /// Returns the matches from `start`.
    fn list_matches(&self, graph: &OracleGraph, start: usize) -> Vec<Vec<usize>> {
        let tails = self.0.iter().map(|_| 0..NODE_COUNT).multi_cartesian_product();
        tails.map(|tail| [vec![start], tail].concat()).filter(|nodes| self.is_match(graph, nodes)).collect()
    }
}

/// Calls `check` with a mined random graph for each mode that a model supports. The notation of the rules of the
/// levelwise search has no node labels in any of them.
fn for_each_model(mut check: impl FnMut(&mut Fixture, &Run, &OracleGraph)) {
    for seed in (0..MODE_COUNT).filter(|seed| seed % 4 < 2) {
        let mut fixture = Fixture::new(seed, 3, NODE_COUNT);
        if fixture.options.levelwise.directions == Directions::Any {
            let (graph, oracle_graph) = fixture.add_graph("mined", 70);
            let options = Options { predict: Some(PredictionTask::Missing), ..fixture.options.clone() };
            let run = fixture.mine_rules(&graph, &options, 2);
            check(&mut fixture, &run, &oracle_graph);
        }
    }
}

fn predict_edges(fixture: &Fixture, run: &Run, options: PredictionOptions) -> Predictions {
    let scope = build_scope(run, &run.graph);
    prediction::predict_edges(fixture.store(), &HornRules, scope, &options, &Limits::default()).unwrap()
}

fn to_triple(predictions: &Predictions, edge: &prediction::Prediction) -> Triple {
    let [source, target] = [edge.source, edge.target].map(|node| parse_node(predictions.graph.node_name(node)));
    (source, parse_label(predictions.graph.label_name(edge.label)), target)
}

#[test]
fn rules_with_constants_have_exact_supports() {
    let mut kinds = Vec::new();
    for_each_model(|fixture, _, graph| {
        let sql =
            "SELECT m.antecedent, m.consequent, m.support, m.antecedent_support, m.support_exact, r.support_exact,
                          kind FROM lode_model_rules m JOIN lode_rules r USING (rule_id)";
        for row in query_rows(fixture.store().connection(), sql) {
            let (antecedent, consequent, support, antecedent_support, is_exact, is_listed_as_exact, kind) =
                row.split('|').collect_tuple().unwrap();
            assert_eq!([is_exact, is_listed_as_exact], [if kind == "path" { "0" } else { "1" }; 2], "{row}");
            if kind != "path" {
                let [antecedent, consequent] = [antecedent, consequent].map(Path::parse);
                let members = (0..NODE_COUNT).filter(|&node| !antecedent.list_matches(graph, node).is_empty());
                let supporters = members.clone().filter(|&node| !consequent.list_matches(graph, node).is_empty());
                assert_eq!(
                    [support, antecedent_support],
                    [supporters.count(), members.count()].map(|count| count.to_string()),
                    "{row}"
                );
                kinds.push(kind.to_owned());
            }
        }
    });
    let counts = kinds.iter().map(String::as_str).counts();
    assert!(counts["constant"] > 100 && counts["prior"] > 50, "{counts:?}");
}

/// These graphs are so small that the sample has every node, except for the bodies that take the most work.
#[test]
fn estimates_of_short_paths_are_close_to_their_counts() {
    let (mut compared_count, mut exact_count) = (0, 0);
    for_each_model(|fixture, _, graph| {
        let sql = "SELECT antecedent, consequent, support FROM lode_model_rules WHERE kind = 'path' AND edges <= 2";
        for row in query_rows(fixture.store().connection(), sql) {
            let (antecedent, consequent, support) = row.split('|').collect_tuple().unwrap();
            let [antecedent, consequent] = [antecedent, consequent].map(Path::parse);
            let matches = (0..NODE_COUNT).flat_map(|node| antecedent.list_matches(graph, node));
            let pairs =
                matches.filter(|nodes| nodes.iter().all_unique()).map(|nodes| [nodes[0], nodes[nodes.len() - 1]]);
            let expected = pairs.unique().filter(|pair| consequent.is_match(graph, pair)).count();
            let error = support.parse::<usize>().unwrap().abs_diff(expected);
            assert!(2 * error <= expected, "{row}: {expected}");
            exact_count += usize::from(error == 0);
            compared_count += 1;
        }
    });
    assert!(compared_count > 50 && 2 * exact_count > compared_count, "{exact_count} of {compared_count}");
}

#[test]
fn every_listed_path_matches_its_rule_and_implies_the_prediction() {
    let mut path_lengths = BTreeSet::new();
    for_each_model(|fixture, run, graph| {
        let rules = query_rows(fixture.store().connection(), "SELECT rule_id, antecedent, consequent FROM lode_rules");
        let rules = rules.iter().map(|row| row.split('|').collect_tuple().unwrap());
        let rules: BTreeMap<i64, _> =
            rules.map(|(id, body, head)| (id.parse().unwrap(), [body, head].map(Path::parse))).collect();
        for node in [None, Some(format_node(2))] {
            let predictions = predict_edges(fixture, run, PredictionOptions { all: true, node, ..Default::default() });
            assert!(predictions.edges.is_sorted_by(|a, b| a.score >= b.score));
            for edge in &predictions.edges {
                let triple @ (source, label, target) = to_triple(&predictions, edge);
                assert!(is_candidate(triple, graph) && (0.0..=1.0).contains(&edge.score), "{edge:?}");
                assert!(
                    edge.rule_count > 0 && [edge.rule_ids.len(), edge.paths.len()] == [edge.rule_count as usize; 2]
                );
                let edges = [triple, if graph.undirected { (target, label, source) } else { triple }].into();
                let predicted = OracleGraph { edges, labels: Vec::new(), ..*graph };
                for (id, path) in edge.rule_ids.iter().zip(&edge.paths) {
                    let nodes = path.iter().map(|&node| parse_node(predictions.graph.node_name(node))).collect_vec();
                    let [antecedent, consequent] = &rules[id];
                    assert!(antecedent.is_match(graph, &nodes), "rule {id}: {nodes:?}");
                    let heads = consequent.list_matches(&predicted, nodes[0]);
                    assert!(
                        heads.iter().any(|head| consequent.0[0].1 != "x2" || head.last() == nodes.last()),
                        "rule {id}: {nodes:?}"
                    );
                    path_lengths.insert(nodes.len() - 1);
                }
            }
        }
    });
    assert_eq!(path_lengths, (0..=5).collect());
}

#[test]
fn metrics_follow_from_the_answers_to_single_questions() {
    for_each_model(|fixture, run, graph| {
        let ((test, test_graph), (filter, filter_graph)) =
            (fixture.add_graph("test", 30), fixture.add_graph("valid", 30));
        let mut scores = BTreeMap::new();
        let labels = graph.edges.iter().map(|edge| edge.1).unique().collect_vec();
        for (node, &label, ranks_target) in iproduct!(0..NODE_COUNT, &labels, [true, false]) {
            // The empty label has no name, so only the questions that the model chooses can be asked for it.
            let name = Some(EDGE_LABELS[label].to_owned()).filter(|name| !name.is_empty());
            let [source, target] = [ranks_target, !ranks_target].map(|is_given| is_given.then(|| format_node(node)));
            let predictions =
                predict_edges(fixture, run, PredictionOptions { source, label: name, target, ..Default::default() });
            for edge in &predictions.edges {
                let (source, label, target) = to_triple(&predictions, edge);
                scores.insert((node, label, source + target - node, ranks_target), edge.score);
            }
        }
        let test_edges = test_graph.edges.difference(&graph.edges).map(|&edge| normalize_triple(edge, graph)).collect();
        let expected =
            compute_rank_metrics(graph, [&test_edges, &filter_graph.edges], |(source, label, target), ranks_target| {
                let [node, answer] = if ranks_target { [source, target] } else { [target, source] };
                let is_incident =
                    |edge: &&Triple| edge.1 == label && answer == if ranks_target { edge.2 } else { edge.0 };
                let degree = graph.edges.iter().filter(is_incident).count();
                scores.get(&(node, label, answer, ranks_target)).map_or((-1.0, degree), |&score| (score, 0))
            });
        let (scope, held_out) = (build_scope(run, &run.graph), HeldOutGraphs { test: &test, filters: &[filter] });
        let evaluation =
            prediction::evaluate_predictions(fixture.store(), &HornRules, scope, held_out, &[], &Limits::default());
        let metrics = evaluation.unwrap().rule_metrics;
        let actual = [metrics.mean_reciprocal_rank, metrics.hits_at_1, metrics.hits_at_10];
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{actual:?} {expected:?}");
    });
}

#[test]
fn an_undirected_edge_is_listed_with_the_score_from_its_endpoint_with_fewer_edges() {
    let mut compared_count = 0;
    for_each_model(|fixture, run, graph| {
        if !graph.undirected {
            return;
        }
        let mut scores = BTreeMap::new();
        for node in 0..NODE_COUNT {
            let options = PredictionOptions { node: Some(format_node(node)), ..Default::default() };
            let predictions = predict_edges(fixture, run, options);
            scores.extend(predictions.edges.iter().map(|edge| ((node, to_triple(&predictions, edge)), edge.score)));
        }
        let predictions = predict_edges(fixture, run, PredictionOptions::default());
        for edge in &predictions.edges {
            let triple @ (source, label, target) = to_triple(&predictions, edge);
            let count_edges = |node| graph.edges.iter().filter(|edge| (edge.0, edge.1) == (node, label)).count();
            let [fewer, more] =
                [source, target].map(|node| (count_edges(node), node)).into_iter().sorted().collect_array().unwrap();
            if fewer.0 > 0 && fewer.0 < more.0 {
                assert_eq!(edge.score, scores[&(fewer.1, triple)], "{edge:?}");
                compared_count += 1;
            }
        }
    });
    assert!(compared_count > 100, "{compared_count}");
}

#[test]
fn recommendations_are_the_best_answers_of_each_source() {
    for_each_model(|fixture, run, graph| {
        let list_edges = |options| {
            let predictions = predict_edges(fixture, run, options);
            predictions
                .edges
                .iter()
                .map(|edge| (normalize_triple(to_triple(&predictions, edge), graph), edge.score))
                .collect_vec()
        };
        let list_best =
            |node| PredictionOptions { source: Some(format_node(node)), top: Some(2), ..Default::default() };
        let expected = (0..NODE_COUNT).flat_map(|node| list_edges(list_best(node))).collect_vec();
        assert!(expected.len() > NODE_COUNT);
        assert_eq!(list_edges(PredictionOptions { per_node: 2.try_into().ok(), ..Default::default() }), expected);
    });
}
