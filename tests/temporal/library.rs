//! The options and the matched subgraphs, through the library.

use std::assert_matches;

use graphlode::Database;
use graphlode::graph::{Edge, GraphBuilder, TimeInterval};
use graphlode::miners::temporal::{Condition, Options, RunSettings, TemporalError};
use graphlode::search::RuleOptions;
use graphlode::store::GraphInfo;
use itertools::Itertools;
use serde_json::json;

/// v1 has an `x` edge and then a `y` edge, and v2 has only an `x` edge.
fn create_database() -> (Database, GraphInfo) {
    let mut builder = GraphBuilder::default();
    for (source, label, target, time) in [("v1", "x", "w1", 1), ("v2", "x", "w1", 1), ("v1", "y", "w2", 2)] {
        let [source, target] = [source, target].map(|name| {
            let (node, label) = (builder.add_node(name), builder.add_label(&name[..1]));
            builder.set_label(node, label);
            node
        });
        let label = builder.add_label(label);
        builder.add_edge(Edge { source, target, label, directed: true, interval: TimeInterval::from_instant(time) });
    }
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("g", builder.finish()).unwrap();
    (database, graph)
}

#[test]
fn json_options_accept_the_syntax_of_the_flags() {
    let (database, graph) = create_database();
    let options = json!({"focus": "v", "focus_where": ["node=v1"], "tick": 1, "window": "3", "until": "3"});
    let settings = RunSettings::from_run(&database.mine_by_name("temporal", &graph, options).unwrap()).unwrap();
    assert_eq!(settings.options.focus_where, [Condition::Nodes(vec!["v1".to_owned()])]);
    assert_eq!((settings.candidate_count, settings.get_window(), settings.options.until), (1, 3, Some(3.into())));
    // The resolved options are valid input, and resolve to themselves.
    let repeated = RunSettings::from_run(&database.mine(&graph, &settings.options).unwrap()).unwrap();
    assert_eq!(repeated.options, settings.options);
}

#[test]
fn conflicting_options_give_a_matchable_error() {
    let (database, graph) = create_database();
    let rules = RuleOptions { no_rules: true, ..RuleOptions::default() };
    let error = database.mine(&graph, &Options { maximal: true, rules, ..Options::default() }).unwrap_err();
    assert_matches!(error.downcast_cause(), Some(TemporalError::MaximalWithoutRules));
}

#[test]
fn matched_subgraph_of_a_rule_covers_only_its_occurrences() {
    let (database, graph) = create_database();
    let options = json!({"focus": "v", "tick": 1, "max_edges": 1, "min_support": 1});
    let run = database.mine_by_name("temporal", &graph, options).unwrap();
    let rule = database.store().get_result(*run.ids.end()).unwrap();
    let subgraph = database.reports().get_matched_subgraph(&rule).unwrap();
    let nodes = (subgraph.nodes.iter())
        .map(|(&node, roles)| format!("{}: {}", subgraph.graph.node_name(node), roles.iter().join(", ")));
    assert_eq!(nodes.collect_vec(), ["v1: then u, when u", "w1: when a", "w2: then a"]);
    assert_eq!(subgraph.edges.len(), 2);
}
