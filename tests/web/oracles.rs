//! Compares matched subgraphs and related queries with brute-force oracles.

use std::collections::BTreeSet;

use graphlode::Database;
use graphlode::miners::horn_rules::HornRule;
use graphlode::pattern::tree::{Arrow, Name, Query, Term};
use graphlode::report::export::{Export, ExportFormat, ExportSource, GraphTable};
use graphlode::text::FormulaGuard;
use itertools::Itertools;

use crate::common::{TestDirectory, get_dataset_path};
use crate::fixture::{NODE_NAMES, import_fixture};

/// A set of `[source, target, label]` triples.
type EdgeSet = BTreeSet<[String; 3]>;

fn open_database(directory: &TestDirectory) -> (Database, EdgeSet) {
    let database = Database::open(directory.get_path("t.db")).unwrap();
    let edges = select_edges(&database, "SELECT source, target, label FROM lode_edges");
    (database, edges)
}

fn select_edges(database: &Database, sql: &str) -> EdgeSet {
    let mut statement = database.store().connection().prepare(sql).unwrap();
    statement.query_map([], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?])).unwrap().map(Result::unwrap).collect()
}

fn export_matched_edges(database: &Database, id: i64, last_column: &str) -> EdgeSet {
    let (source, mut text) =
        (ExportSource::MatchedSubgraph(database.store().get_result(id).unwrap(), GraphTable::Edges), Vec::new());
    Export { source, format: ExportFormat::Jsonl, formula_guard: FormulaGuard::Off }
        .write(database.reports(), &mut text)
        .unwrap();
    let rows = serde_json::Deserializer::from_slice(&text).into_iter::<serde_json::Value>().map(Result::unwrap);
    rows.map(|row| ["source", "target", last_column].map(|column| row[column].as_str().unwrap().to_owned())).collect()
}

fn list_queries(database: &Database) -> Vec<(i64, Query)> {
    let mut statement = database.store().connection().prepare("SELECT pattern_id, pattern FROM lode_patterns").unwrap();
    statement
        .query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.parse().unwrap())))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// Returns the edges of `query`, with node `i` mapped to `names[i]`.
fn map_edges(query: &Query, names: &[impl ToString]) -> EdgeSet {
    let map_edge = |child: usize| {
        let (parent, arrow) = query.tree().get_parent(child);
        let (source, target) = if arrow == Arrow::In { (child, parent) } else { (parent, child) };
        [names[source].to_string(), names[target].to_string(), query.nodes()[child].edge_label.clone().unwrap().text]
    };
    query.tree().edges().map(map_edge).collect()
}

/// Returns, for each homomorphism into `edges`, the images of the first node, the last node and the edges.
fn find_homomorphisms(query: &Query, edges: &EdgeSet) -> Vec<([&'static str; 2], EdgeSet)> {
    let domains = query.nodes().iter().map(|node| {
        NODE_NAMES
            .into_iter()
            .filter(|name| !matches!(&node.term, Term::Constant(constant) if constant.text != *name))
            .collect_vec()
    });
    let assignments =
        domains.multi_cartesian_product().map(|names| ([names[0], names[names.len() - 1]], map_edges(query, &names)));
    assignments.filter(|(_, image)| image.is_subset(edges)).collect()
}

#[test]
fn tree_query_exports_edges_of_its_homomorphisms() {
    for seed in 1..=2 {
        let directory = import_fixture(seed);
        directory.expect_success("mine trees t.db --min-support 3 --max-nodes 4 --no-rules");
        let (database, edges) = open_database(&directory);
        let queries = list_queries(&database);
        for (id, query) in queries.iter().step_by(queries.len() / 40) {
            let expected: EdgeSet =
                find_homomorphisms(query, &edges).into_iter().flat_map(|(_, image)| image).collect();
            assert_eq!(export_matched_edges(&database, *id, "label"), expected, "{query}");
        }
    }
}

#[test]
fn horn_rule_exports_edges_of_its_closed_paths() {
    let directory = import_fixture(3);
    directory.expect_success("mine trees t.db --closing --min-support 1 --min-confidence 0");
    let (database, edges) = open_database(&directory);
    let run = database.store().get_run(None).unwrap();
    assert!(run.ids.clone().count() > 10);
    for id in run.ids.clone() {
        let rule = HornRule::load(database.store(), &run, id).unwrap();
        let paths =
            rule.antecedent.iter().chain([&rule.head]).map(|path| find_homomorphisms(path, &edges)).collect_vec();
        let is_supported =
            |pair: &[&str; 2]| paths.iter().all(|path| path.iter().any(|(endpoints, _)| endpoints == pair));
        let expected: EdgeSet = paths
            .iter()
            .flatten()
            .filter(|(pair, _)| is_supported(pair))
            .flat_map(|(_, image)| image.clone())
            .collect();
        assert_eq!(export_matched_edges(&database, id, "label"), expected, "{rule}");
    }
}

#[test]
fn closed_and_approximate_patterns_export_induced_edges() {
    let directory = import_fixture(1);
    directory.expect_success("mine closed t.db --abstraction core:1 --min-support 2 --no-rules");
    directory.expect_success("mine approx t.db --min-support 2 --max-nodes 3");
    let (database, _) = open_database(&directory);
    for id in database.store().list_runs().unwrap().into_iter().flat_map(|run| run.ids).step_by(3) {
        let sql = format!(
            "WITH member AS (SELECT 0 AS occurrence, node FROM lode_pattern_members WHERE pattern_id = {id}
                           UNION SELECT occurrence, stand_in FROM lode_approx_matches WHERE pattern_id = {id})
             SELECT source, target, label FROM lode_edges JOIN member a ON a.node = source JOIN member b ON b.node = target
             WHERE a.occurrence = b.occurrence"
        );
        assert_eq!(export_matched_edges(&database, id, "label"), select_edges(&database, &sql), "{id}");
    }
}

#[test]
fn temporal_rule_exports_edges_of_its_occurrences() {
    let directory = TestDirectory::default();
    directory.expect_success(&format!(
        "import t.db {} --nodes {}",
        get_dataset_path("ward.csv"),
        get_dataset_path("ward-nodes.csv")
    ));
    directory.expect_success("mine temporal t.db --focus nurse --tick 1h --window 2h");
    let sides = "antecedent = 'u:nurse <-[briefs]- a:doctor' AND consequent = 'u:nurse -[calls]-> a:pharmacy'";
    let id: i64 = directory.query_value("t.db", &format!("SELECT rule_id FROM lode_rules WHERE {sides}"));
    let sql = format!(
        "WITH occurrence AS MATERIALIZED ({}), edge AS MATERIALIZED (SELECT *, strftime('%Y-%m-%d %H:00', time, 'unixepoch') AS hour FROM lode_edges)
         SELECT source, target, replace(strftime('%Y-%m-%d %H:%M', time, 'unixepoch'), ' 00:00', '') FROM edge, occurrence
         WHERE (target, label, hour) = (node, 'briefs', triggered) AND source LIKE 'doctor%'
            OR (source, label, hour) = (node, 'calls', followed) AND target LIKE 'pharmacy%'",
        directory.expect_success(&format!("explain t.db {id} --sql")).trim_end().trim_end_matches(';')
    );
    let (database, _) = open_database(&directory);
    let expected = select_edges(&database, &sql);
    assert!(expected.len() > 100);
    assert_eq!(export_matched_edges(&database, id, "time"), expected);
}

#[test]
fn dynamic_pattern_exports_added_edges() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target,label,time\nz,y,old,0\na,b,new,1\nc,d,new,3\nz,y,old,4\n");
    directory.expect_success(
        "mine dynamic t.db --from edges.csv --tick 1 --min-support 2 --time-abstraction all --min-confidence 0",
    );
    let id: i64 = directory
        .query_value("t.db", "SELECT pattern_id FROM lode_patterns WHERE pattern LIKE '%(+new)%' AND edges = 1");
    let expected = "source,target,type,label,time\na,b,Directed,new,1\nc,d,Directed,new,3\n";
    assert_eq!(directory.expect_success(&format!("export t.db --matches {id}")), expected);
}

/// Returns whether `specific` is `general` with one term specialised, or with one additional non-variable leaf.
fn is_direct_specialisation(general: &Query, specific: &Query) -> bool {
    let rank_term = |query: &Query, node: usize| match &query.nodes()[node].term {
        Term::Variable(_) => (0, String::new()),
        Term::Existential => (1, String::new()),
        Term::Constant(Name { text, .. }) => (2, text.clone()),
        Term::Attribute(test) => (2, test.to_string()),
    };
    let all_nodes = specific.tree().nodes().collect_vec();
    specific.tree().nodes().permutations(general.tree().node_count()).any(|map| {
        let changed = general.tree().nodes().map(|node| (rank_term(general, node), rank_term(specific, map[node])));
        let changed = changed.filter(|(old, new)| old != new).map(|(old, new)| old.0 < new.0);
        let added = all_nodes.iter().filter(|node| !map.contains(node)).map(|&node| rank_term(specific, node).0 > 0);
        changed.chain(added).eq([true]) && map_edges(general, &map).is_subset(&map_edges(specific, &all_nodes))
    })
}

#[test]
fn related_queries_are_direct_generalisations_and_specialisations() {
    let directory = import_fixture(2);
    directory.expect_success("mine trees t.db --min-support 2 --no-rules");
    let (database, _) = open_database(&directory);
    let (queries, mut related_count) = (list_queries(&database), 0);
    for (id, query) in queries.iter().step_by(queries.len() / 50) {
        let relations = database.reports().list_related(&database.store().get_result(*id).unwrap()).unwrap();
        for name in ["general", "specific"] {
            let is_related = |other| {
                if name == "general" {
                    is_direct_specialisation(other, query)
                } else {
                    is_direct_specialisation(query, other)
                }
            };
            let expected =
                queries.iter().filter(|(_, other)| is_related(other)).map(|(id, _)| *id).sorted().collect_vec();
            let actual = relations
                .iter()
                .filter(|relation| relation.name == name)
                .flat_map(|relation| relation.ids.clone())
                .sorted();
            assert_eq!(actual.collect_vec(), expected, "{name} of {query}");
            related_count += expected.len();
        }
    }
    assert!(related_count > 100);
}
