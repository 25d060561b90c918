//! Stored patterns and rules are reconstructed from their structure.

use graphlode::Database;
use graphlode::graph::GraphBuilder;
use graphlode::miners::tree_queries::Options;
use graphlode::search::{Ratio, Support};
use graphlode::store::Run;
use itertools::Itertools;

use crate::case::TestCase;
use crate::common::query_rows;

/// Converts all rules to schema 8, which stores neither the mapping nor the template of a user's antecedent.
const REMOVE_MAPPINGS: &str =
    "UPDATE lode_rule SET detail = nullif(json_quote(json_extract(detail, '$[0]')), 'null') WHERE detail LIKE '[%';
     DELETE FROM lode_tree_template WHERE id = 0";

/// Returns about `sample_size` results of `run`, each as its id and its text in the views.
fn sample_results(database: &Database, run: &Run, sample_size: usize) -> Vec<(i64, String)> {
    let sql = format!(
        "SELECT pattern_id, pattern FROM lode_patterns WHERE run_id = {0} UNION ALL
         SELECT rule_id, antecedent || '  =>  ' || consequent || coalesce('  with ' || head, '')
         FROM lode_rules WHERE run_id = {0}",
        run.id
    );
    let rows = query_rows(database.store().connection(), &sql);
    let sample = rows.iter().step_by(rows.len() / sample_size + 1).map(|row| row.split_once('|').unwrap());
    sample.map(|(id, text)| (id.parse().unwrap(), text.to_owned())).collect()
}

#[track_caller]
fn assert_notations(database: &Database, expected: &[(i64, String)]) {
    for (id, text) in expected {
        let result = database.store().get_result(*id).unwrap();
        assert_eq!(&database.reports().explain(&result).unwrap().notation, text);
    }
}

/// Mines a full run, a run with `mention`, and rules from two user antecedents. Returns a sample of each.
fn mine_every_run_kind(case: &TestCase) -> Vec<(i64, String)> {
    let options = case.with_rules("0.1");
    let full_run = case.mine(&options, 2);
    let mention_run = case.mine(&Options { mention: Some("n1".into()), ..options }, 2);
    // The nodes of the SELECT are numbered breadth first, and those of its notation depth first.
    let select = "SELECT DISTINCT a.source, a.target, b.target, c.target FROM edges a, edges b, edges c \
                  WHERE a.source = b.source AND a.target = c.source";
    let derived_runs = ["who {-> y, -> _}", select]
        .map(|text| case.database.mine_rules(&full_run, Some(&text.parse().unwrap()), Ratio::ZERO).unwrap());
    [full_run, mention_run]
        .iter()
        .chain(&derived_runs)
        .flat_map(|run| sample_results(&case.database, run, 60))
        .collect()
}

#[test]
fn results_are_read_without_their_display_text() {
    for seed in 800..812 {
        let mut case = TestCase::new(seed, 3, 5, 11);
        case.options.no_label_rules = false;
        let expected = mine_every_run_kind(&case);
        assert!(expected.iter().any(|(_, text)| text.contains("  with ")), "seed {seed}");
        let erase_text = "UPDATE lode_pattern SET pattern = '?';
                          UPDATE lode_rule SET antecedent = '?' WHERE antecedent IS NOT NULL";
        case.database.store().connection().execute_batch(erase_text).unwrap();
        assert_notations(&case.database, &expected);
    }
}

#[test]
fn rules_without_a_stored_mapping_are_recovered() {
    for seed in 812..824 {
        let case = TestCase::new(seed, 3, 5, 11);
        let expected = mine_every_run_kind(&case);
        case.database.store().connection().execute_batch(REMOVE_MAPPINGS).unwrap();
        assert_notations(&case.database, &expected);
    }
}

#[test]
fn heads_preserve_names_that_json_escapes() {
    let names = ["say \"hi\"", "back\\slash", "two\nlines", "it's", "[é]"];
    let mut builder = GraphBuilder::default();
    names.iter().cartesian_product(["a", "b"]).for_each(|(name, source)| builder.add_triple(source, "", name));
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("g", builder.finish()).unwrap();
    let mut options = Options::default();
    (options.levelwise.min_support, options.levelwise.max_nodes) = (Some(Support::Count(1)), 2);
    options.rules.min_confidence = Some(Ratio::ZERO);
    let results = sample_results(&database, &database.mine(&graph, &options).unwrap(), usize::MAX);
    for name in names {
        let prefix = if name.contains('\n') { "E" } else { "" };
        let head = format!("with x2 = {prefix}'{}'", name.replace('\'', "''").replace('\n', "\\n"));
        assert!(results.iter().any(|(_, text)| text.ends_with(&head)), "{head}");
    }
    assert_notations(&database, &results);
}
