//! Tests of the options through the library: validation errors, and the JSON that a run stores.

use std::assert_matches;

use graphlode::Database;
use graphlode::graph::history_builder::{Action, HistoryBuilder};
use graphlode::miners::dynamic::{DynamicError, Options};
use graphlode::store::GraphInfo;
use serde_json::json;

use crate::common::query_rows;

/// Returns a database with a graph whose only node alternates between two labels for 8 steps.
fn create_database() -> (Database, GraphInfo) {
    let mut builder = HistoryBuilder::default();
    builder.change_node("lamp", Action::Add("off")).unwrap();
    for step in 1..=8 {
        builder.start_step(step).unwrap();
        builder.change_node("lamp", Action::Relabel(if step % 2 == 1 { "on" } else { "off" })).unwrap();
    }
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("lamp", builder.finish().unwrap().0).unwrap();
    (database, graph)
}

#[test]
fn invalid_options_give_matchable_errors() {
    let (database, graph) = create_database();
    let get_error = |options| database.mine_by_name("dynamic", &graph, options).unwrap_err();
    assert_matches!(
        get_error(json!({"support": "disjoint", "min_support": "5%"})).downcast_cause(),
        Some(DynamicError::RelativeDisjointSupport)
    );
    assert_matches!(
        get_error(json!({"no_rules": true, "min_outlierness": 0.5})).downcast_cause(),
        Some(DynamicError::AnomaliesWithoutRules)
    );
    assert_matches!(get_error(json!({"window": "2h"})).downcast_cause(), Some(DynamicError::WindowWithoutTick(_)));
    assert_matches!(get_error(json!({"tick": 1})).downcast_cause(), Some(DynamicError::TickWithExplicitSteps));
    assert!(get_error(json!({"no_rules": true, "min_confidence": 0.5})).is_usage_error());
}

#[test]
fn stored_options_are_resolved_and_reproduce_the_run() {
    let (database, graph) = create_database();
    let first_run = database.mine_by_name("dynamic", &graph, json!({"min_support": "50%"})).unwrap();
    let stored: serde_json::Value = first_run.parse_options().unwrap();
    let values = ["min_support", "window", "time_abstraction", "series", "steps"].map(|key| stored[key].clone());
    assert_eq!(values, [json!(4), json!(10), json!("none"), json!(1), json!(8)]);

    let second_run = database.mine(&graph, &first_run.parse_options::<Options>().unwrap()).unwrap();
    for run in [first_run, second_run] {
        let query = format!("SELECT consequent, support FROM lode_rules WHERE run_id = {} ORDER BY 1", run.id);
        assert_eq!(query_rows(database.store().connection(), &query), ["a:(off=>on)@1|4", "a:(on=>off)@1|4"]);
    }
}
