//! The miner agrees with the oracle, and every reader of a stored result agrees with the miner.

use std::collections::BTreeSet;

use graphlode::Database;
use graphlode::graph::{Attribute, Edge, GraphBuilder, NodeId, TimeInterval};
use graphlode::pattern::tree::Query;
use graphlode::report::{MatchOptions, Table};
use graphlode::search::Limits;
use graphlode::store::{GraphInfo, Run};
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::common::query_rows;
use crate::oracle::{OracleGraph, format_pattern, list_conjunctions, list_rules};

/// The seed selects whether edges are directed, whether they join focus nodes, and whether nodes have two labels.
fn create_graph(seed: u64, focus_count: usize, edge_count: usize) -> OracleGraph {
    let (mut random, node_count) = (ChaCha8Rng::seed_from_u64(seed), focus_count + 9);
    let mut graph = OracleGraph { is_undirected: seed % 4 == 3, ..OracleGraph::default() };
    for node in 0..node_count {
        let mut types = vec![if node < focus_count { "A" } else { ["B", "C"][node % 2] }];
        types.extend((seed % 3 == 2 && node < focus_count && random.random_bool(0.1)).then_some("B"));
        graph.types.push(types);
        let values =
            [("size", random.random_range(-3..9).to_string()), ("kind", format!("k{}", random.random_range(0..3)))];
        let items = [("", "1".to_owned()), ("", "salt".to_owned())];
        graph.attributes.extend(
            values
                .into_iter()
                .chain(items)
                .filter(|_| random.random_bool(0.6))
                .map(|(field, value)| (node, field, value)),
        );
    }
    for _ in 0..edge_count {
        let first_target = if seed.is_multiple_of(2) { focus_count } else { focus_count - 2 };
        let [source, target] = [0, first_target].map(|first| random.random_range(first..node_count));
        let [source, target] = if random.random_bool(0.8) { [source, target] } else { [target, source] };
        let label = ["p", "q"][random.random_range(0..2)];
        graph.edges.insert((source, label, target));
        graph.edges.extend(graph.is_undirected.then_some((target, label, source)));
    }
    graph
}

fn store_graph(graph: &OracleGraph) -> (Database, GraphInfo) {
    let mut builder = GraphBuilder::default();
    let nodes: Vec<NodeId> = (0..graph.types.len()).map(|node| builder.add_node(&format!("n{node}"))).collect();
    for (&node, types) in nodes.iter().zip(&graph.types) {
        for node_type in types {
            let label = builder.add_label(node_type);
            builder.add_node_label(node, label);
        }
    }
    for (&(source, label, target), time) in graph.edges.iter().cartesian_product(0..2) {
        let (label, interval) = (builder.add_label(label), TimeInterval::from_instant(time));
        builder.add_edge(Edge {
            source: nodes[source],
            target: nodes[target],
            label,
            directed: !graph.is_undirected,
            interval,
        });
    }
    graph
        .attributes
        .iter()
        .for_each(|(node, field, value)| builder.add_attribute(nodes[*node], Attribute { field, value }));
    let database = Database::open_in_memory().unwrap();
    let info = database.save_graph("random", builder.finish()).unwrap();
    (database, info)
}

fn select_rows(database: &Database, run: &Run, sql: &str) -> Vec<String> {
    query_rows(database.store().connection(), &sql.replace('?', &run.id.to_string()))
}

fn list_stored_rules(database: &Database, run: &Run) -> Vec<String> {
    let sql = "SELECT antecedent, (SELECT condition FROM lode_rule_conditions c WHERE c.rule_id = u.rule_id AND side = 'then'),
                      support, antecedent_support FROM lode_rules u WHERE run_id = ?";
    select_rows(database, run, sql).into_iter().sorted().collect()
}

#[test]
fn patterns_and_rules_equal_the_oracle() {
    // Focus node count, edge count, minimum support, depth and conditions. The large sparse graphs are counted by rows.
    let shapes = [(14, 45, 5, 2, 2), (12, 30, 4, 4, 1), (20, 40, 7, 1, 3), (2000, 150, 2, 1, 2)];
    let mut rule_count = 0;
    for (seed, (focus_count, edge_count, min_support, max_depth, max_conditions)) in (0..6).cartesian_product(shapes) {
        let mut graph = create_graph(seed, focus_count, edge_count);
        graph.attributes.retain(|cell| cell.0 < 40 || cell.0 >= focus_count + 8);
        let ((database, info), conditions) = (store_graph(&graph), graph.list_conditions(max_depth));
        let conjunctions = list_conjunctions(&conditions, min_support, max_conditions + 1);
        let options =
            json!({"focus": "A", "min_support": min_support, "max_depth": max_depth, "max_conditions": max_conditions});
        let run = database.mine_by_name("trees", &info, options.clone()).unwrap();
        let patterns =
            conjunctions.iter().map(|(conditions, support)| format!("{}|{support}", format_pattern(conditions)));
        let stored = select_rows(&database, &run, "SELECT pattern, support FROM lode_patterns WHERE run_id = ?");
        assert_eq!(stored.into_iter().sorted().collect_vec(), patterns.sorted().collect_vec(), "{seed}: {options}");
        let rules = list_rules(&conjunctions);
        rule_count += rules.len();
        assert_eq!(list_stored_rules(&database, &run), Vec::from_iter(rules.clone()), "{seed}: {options}");

        let mut targeted_options = options.clone();
        targeted_options["conclusion"] = json!(["kind"]);
        targeted_options["min_confidence"] = json!(0.5);
        let expected = rules.iter().filter(|rule| rule.split('|').nth(1).unwrap().contains("[kind = ")).cloned();
        assert_eq!(
            list_stored_rules(&database, &database.mine_by_name("trees", &info, targeted_options).unwrap()),
            expected.collect_vec()
        );

        let mut selective = options;
        selective["selective"] = true.into();
        let selected = list_stored_rules(&database, &database.mine_by_name("trees", &info, selective).unwrap());
        assert!(BTreeSet::from_iter(selected).is_subset(&rules));
    }
    assert!(rule_count > 1_000, "{rule_count}");
}

#[test]
fn stored_rules_parse_back_and_have_their_matches_exceptions_and_sql() {
    for seed in 0..6 {
        let (database, info) = store_graph(&create_graph(seed, 14, 45));
        let options =
            json!({"focus": "A", "min_support": 4, "max_depth": 3, "max_conditions": 2, "no_significance": true});
        let run = database.mine_by_name("trees", &info, options).unwrap();
        let rows = select_rows(
            &database,
            &run,
            "SELECT rule_id, support, antecedent_support, consequent FROM lode_rules WHERE run_id = ?",
        );
        for row in rows.iter().step_by(rows.len() / 25) {
            let (id, support, antecedent_support, text) = row.split('|').collect_tuple().unwrap();
            let [id, support, antecedent_support] =
                [id, support, antecedent_support].map(|cell| cell.parse::<usize>().unwrap());
            let query: Query = text.parse().unwrap();
            assert_eq!(query.to_string(), text);
            assert_eq!(database.count_answers(&info, &query, None).unwrap(), support as u64, "{text}");
            let rule = database.store().get_result(id as i64).unwrap();
            let explanation = database.reports().explain(&rule).unwrap();
            assert!(explanation.notation.ends_with(text));
            let [matches, exceptions] = [false, true].map(|exceptions| {
                let mut table = Table::default();
                database.reports().list_matches(&rule, MatchOptions { exceptions, limit: None }, &mut table).unwrap();
                table.rows.len()
            });
            let selected = query_rows(database.store().connection(), &explanation.sql.unwrap()).len();
            assert_eq!([matches, selected, exceptions], [support, support, antecedent_support - support], "{text}");
            let subgraph = database.reports().get_matched_subgraph(&rule).unwrap();
            assert_eq!(subgraph.nodes.values().filter(|roles| roles.contains("x1")).count(), support, "{text}");
        }
    }
}

#[test]
fn rows_do_not_depend_on_the_thread_count() {
    let (mut database, info) = store_graph(&create_graph(1, 200, 900));
    let [first, second] = [1, 3].map(|thread_count| {
        database.set_limits(Limits { threads: Some(thread_count), ..Limits::default() });
        let run = database
            .mine_by_name("trees", &info, json!({"focus": "A", "min_support": 40, "max_depth": 2, "max_conditions": 2}))
            .unwrap();
        select_rows(
            &database,
            &run,
            "SELECT consequent, result_key, p_value FROM lode_rules WHERE run_id = ? ORDER BY rule_id",
        )
    });
    assert!(first.len() > 10_000 && first == second);
}

/// Every pattern of a search without `focus` has its support in the original graph, if it names only that graph's edges.
#[test]
fn attributes_are_conditions_of_the_general_search() {
    for seed in [0, 1, 3] {
        let graph = create_graph(seed, 10, 30);
        let (database, info) = store_graph(&graph);
        let run = database.mine_by_name("trees", &info, json!({"with_attributes": true, "min_support": 2})).unwrap();
        let sql =
            "SELECT pattern_id, pattern, support FROM lode_patterns WHERE run_id = ? AND pattern NOT LIKE '%[''[%'";
        let rows = select_rows(&database, &run, sql);
        for row in &rows {
            let (id, text, support) = row.split('|').collect_tuple().unwrap();
            assert_eq!(
                database.count_answers(&info, &text.parse().unwrap(), None).unwrap().to_string(),
                support,
                "{text}"
            );
            assert_eq!(
                database
                    .reports()
                    .explain(&database.store().get_result(id.parse().unwrap()).unwrap())
                    .unwrap()
                    .notation,
                text
            );
        }
        for kind in ["k0", "k1", "k2"] {
            let support = graph.attributes.iter().filter(|cell| cell.2 == kind).count();
            let suffix = format!("|x1 [kind = '{kind}']|{support}");
            assert_eq!(rows.iter().filter(|row| row.ends_with(&suffix)).count(), usize::from(support >= 2));
        }
        assert!(rows.iter().any(|row| row.contains(" < size <= ") && row.contains("x2")));
    }
}
