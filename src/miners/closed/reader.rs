//! Reads stored patterns and rules through the views.

use std::collections::BTreeSet;

use itertools::Itertools;
use rusqlite::{Params, Row};

use crate::Result;
use crate::graph::{Graph, NodeId};
use crate::store::{ResultKind, Store, StoredResult};

pub(super) struct StoredPattern {
    pub id: i64,
    pub text: String,
    pub support: u64,
    pub ordinary_support: u64,
    pub edge_count: u64,
    pub density: Option<f64>,
    pub modularity: Option<f64>,
    /// The edge count of the whole graph, as the run used it.
    pub total_edge_count: u64,
}

pub(super) struct StoredRule {
    pub notation: String,
    pub ordinary_antecedent_support: u64,
    pub lift: f64,
}

impl StoredPattern {
    pub(super) fn load(store: &Store, id: i64) -> Result<Self> {
        let parse_row = |row: &Row| {
            Ok(Self {
                id,
                text: row.get("pattern")?,
                support: row.get("support")?,
                ordinary_support: row.get("ordinary_support")?,
                edge_count: row.get("edges")?,
                density: row.get("density")?,
                modularity: row.get("modularity")?,
                total_edge_count: row.get("total_edges")?,
            })
        };
        let sql = "SELECT p.*, c.edges AS total_edges FROM lode_closed_patterns p JOIN lode_closed_run c USING (run_id)
                   WHERE pattern_id = ?";
        Ok(store.connection().prepare_cached(sql)?.query_one([id], parse_row)?)
    }
}

impl StoredRule {
    pub(super) fn load(store: &Store, id: i64) -> Result<Self> {
        let parse_row = |row: &Row| {
            Ok(Self {
                notation: format!("{} => {}", row.get::<_, String>("antecedent")?, row.get::<_, String>("consequent")?),
                ordinary_antecedent_support: row.get("ordinary_antecedent_support")?,
                lift: row.get("lift")?,
            })
        };
        let sql = "SELECT * FROM lode_closed_rules WHERE rule_id = ?";
        Ok(store.connection().prepare_cached(sql)?.query_one([id], parse_row)?)
    }
}

/// Returns the items of a pattern, without implied bounds.
pub(super) fn load_items(store: &Store, pattern_id: i64) -> Result<Vec<String>> {
    query_strings(store, "SELECT item FROM lode_pattern_items WHERE pattern_id = ? AND NOT implied", [pattern_id])
}

/// Returns the id of `result` if it is a pattern, or the id of its consequent pattern if it is a rule.
pub(super) fn get_pattern_id(store: &Store, result: &StoredResult) -> Result<i64> {
    if result.kind != ResultKind::Rule {
        return Ok(result.id);
    }
    let sql = "SELECT consequent_id FROM lode_rule WHERE id = ?";
    Ok(store.connection().query_one(sql, [result.id], |row| row.get(0))?)
}

pub(super) fn build_members_sql(pattern_id: i64) -> String {
    format!("SELECT node FROM lode_pattern_members WHERE pattern_id = {pattern_id}")
}

pub(super) fn build_exceptions_sql(rule_id: i64) -> String {
    format!("SELECT node FROM lode_closed_exceptions WHERE rule_id = {rule_id}")
}

/// Runs `sql`, which selects node names, and resolves them in `graph`.
pub(super) fn query_nodes(store: &Store, graph: &Graph, sql: &str) -> Result<BTreeSet<NodeId>> {
    Ok(query_strings(store, sql, [])?.iter().filter_map(|name| graph.find_node(name)).collect())
}

fn query_strings(store: &Store, sql: &str, parameters: impl Params) -> Result<Vec<String>> {
    Ok(store.connection().prepare_cached(sql)?.query_map(parameters, |row| row.get(0))?.try_collect()?)
}
