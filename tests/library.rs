//! The facade, used as a Rust program would use it.

use std::sync::{Arc, Mutex};

use graphlode::graph::GraphBuilder;
use graphlode::import::Source;
use graphlode::miners::Registry;
use graphlode::search::{ProgressTracker, StopReason};
use graphlode::store::{Access, GraphInfo, ResultKind, RunStatus, StoreError};
use graphlode::{Database, DatabaseOptions, Error};
use serde_json::json;

fn save_modular_graph(database: &Database) -> GraphInfo {
    let mut builder = GraphBuilder::default();
    for (source, factor) in itertools::iproduct!(0..60, 1..6) {
        builder.add_triple(&source.to_string(), "", &((source * factor + 1) % 23).to_string());
    }
    database.save_graph("modular", builder.finish()).unwrap()
}

#[test]
fn iterators_return_every_result_in_id_order() {
    let database = Database::open_in_memory().unwrap();
    let graph = save_modular_graph(&database);
    database.mine_by_name("trees", &graph, json!({"min_support": 20})).unwrap();
    let run = database
        .mine_by_name("trees", &graph, json!({"min_support": 4, "max_nodes": 4, "min_confidence": 0.9}))
        .unwrap();
    let patterns = database.iter_patterns(&run).map(|pattern| pattern.unwrap().id);
    let rules = database.iter_rules(&run).map(Result::unwrap).inspect(|rule| assert!(rule.confidence >= 0.9));
    assert!(run.count_results(ResultKind::Pattern) > 4096 && run.count_results(ResultKind::Rule) > 0);
    assert!(itertools::merge(patterns, rules.map(|rule| rule.id)).eq(run.ids.clone()));
}

#[test]
fn sandbox_cannot_write_to_the_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("g.db");
    save_modular_graph(&Database::create(&path).unwrap());
    let sandbox = DatabaseOptions::default().open(&path, Access::Sandbox).unwrap();
    for sql in ["DELETE FROM lode_edge_list", "UPDATE lode_node SET name = 'x' || name", "CREATE TABLE other (id)"] {
        let error = sandbox.store().connection().execute(sql, []).unwrap_err();
        assert!(error.to_string().contains("not authorized"), "{sql}: {error}");
    }
}

#[test]
fn json_keys_equal_flag_names_for_every_miner() {
    for miner in Registry::default().iter() {
        let command = miner.augment_command(clap::Command::new("miner"));
        for argument in command.get_arguments() {
            let key = argument.get_id().as_str();
            assert_eq!(argument.get_long(), Some(key.replace('_', "-").as_str()));
            // A key that serde ignored would accept this value.
            assert!(miner.parse_json(json!({key: [[[{}]]]})).is_err(), "{} ignores {key}", miner.info().name);
        }
        assert!(miner.parse_json(json!({})).is_ok() && miner.parse_json(json!({"min_suport": 2})).is_err());
    }
}

#[test]
fn errors_can_be_matched_and_name_no_flags() {
    let database = Database::open_in_memory().unwrap();
    let graph = save_modular_graph(&database);
    let error = database.store().get_run(Some(7)).unwrap_err();
    assert!(matches!(error, Error::Store { cause: StoreError::UnknownRun(7), .. }));
    assert!(matches!(database.mine_by_name("forests", &graph, json!({})), Err(Error::UnknownMiner { .. })));
    let message = database.mine_by_name("trees", &graph, json!({"max_nodes": 99})).unwrap_err().to_string();
    assert!(message.contains("`max_nodes") && !message.contains("--"), "{message}");
    let source = Source::Bytes { name: "bad.csv", bytes: b"source,target,time\na,b,1\nb,c,soon\n" };
    let error = database.import_graph(&source.into(), &Default::default()).unwrap_err();
    assert!(matches!(error, Error::Parse { position: Some(position), .. } if position.number() == 3));
}

#[test]
fn progress_callback_can_cancel_a_run() {
    let (mut options, stages) = (DatabaseOptions::default(), Arc::new(Mutex::new(Vec::new())));
    let (cancellation, recorded_stages) = (options.task.cancellation.clone(), stages.clone());
    options.task.progress = ProgressTracker::with_callback(move |progress| {
        recorded_stages.lock().unwrap().push(progress.stage.clone());
        if !progress.stage.starts_with("storing") {
            cancellation.cancel();
        }
    });
    let database = options.open_in_memory().unwrap();
    let run = database.mine_by_name("trees", &save_modular_graph(&database), json!({"min_support": 1})).unwrap();
    assert_eq!((run.status, run.stop_reason), (RunStatus::Stopped, Some(StopReason::Interrupted)));
    assert_eq!(stages.lock().unwrap()[0], "storing modular");
}
