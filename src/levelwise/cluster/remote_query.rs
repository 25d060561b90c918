//! Counts and lists the answers of a query in a graph whose edges are on a cluster. It reads the user's tables as they
//! are now, not the snapshot of a run.

use itertools::Itertools;

use super::user_table::TableError;
use crate::levelwise::{AnswerSqlGenerator, Labels};
use crate::pattern::tree::{Arrow, Query, Rule, Term};
use crate::search::{Limits, RunContext};
use crate::sql::trino::{TrinoConfig, Workspace};
use crate::sql::{quote_identifier, string_literal};
use crate::store::{GraphInfo, Store};
use crate::{Error, Result};

/// Names the only cluster that may receive the credentials when the address comes from a file.
const TRUSTED_ADDRESS_VARIABLE: &str = "TRINO_ADDRESS";

pub(crate) struct RemoteQuery<'a> {
    store: &'a Store,
    graph: &'a GraphInfo,
    config: TrinoConfig,
    generator: AnswerSqlGenerator<'a>,
}

impl<'a> RemoteQuery<'a> {
    /// Uses the cluster on which `graph` was mined.
    pub(crate) fn new(store: &'a Store, graph: &'a GraphInfo, labels: Labels) -> Result<Self> {
        let sql = "SELECT source FROM lode_graph WHERE id = ?";
        let source: String = store.connection().query_one(sql, [graph.id], |row| row.get(0))?;
        let address = source.rsplit(' ').next().unwrap_or_default();
        let config = TrinoConfig::from_environment(address)?;
        // The file may come from someone else, so its address alone must not decide where a password goes.
        if config.has_credentials() && !std::env::var(TRUSTED_ADDRESS_VARIABLE).is_ok_and(|trusted| trusted == address)
        {
            return Err(Error::invalid_argument(TableError::UnconfirmedAddress(config.to_string())));
        }
        Ok(Self { store, graph, config, generator: AnswerSqlGenerator::new(store, graph, labels)? })
    }

    pub(crate) fn count_answers(&self, query: &Query, limits: &Limits) -> Result<u64> {
        self.check_terms(query)?;
        RunContext::run_with_limits(limits, self.store.task(), |context| {
            let (workspace, answers) = (Workspace::open(&self.config, context)?, self.select_answers(query, &[]));
            match workspace.query_rows::<[u64; 1]>(&format!("SELECT count(*) FROM ({answers}) AS answer"), context)?[..]
            {
                [[0]] => self.check_names(query, &workspace, context).map(|()| 0),
                [[count]] => Ok(count),
                _ => Err(workspace.build_protocol_error("a count has no row")),
            }
        })
    }

    /// Selects the common answers of `query` and `other_queries`.
    pub(crate) fn select_answers(&self, query: &Query, other_queries: &[&Query]) -> String {
        format!("SELECT * FROM ({}) AS answer", self.generator.generate_sql(query, other_queries))
    }

    /// Selects the answers of the antecedent of `rule` for which it fails.
    pub(crate) fn select_exceptions(&self, rule: &Rule) -> String {
        let format_image = |(_, name): (usize, &str)| match rule.head.iter().find(|entry| entry.0 == name) {
            Some((_, Term::Constant(constant))) => string_literal(&constant.text).to_string(),
            Some((_, Term::Variable(other))) => quote_identifier(&other.text),
            _ => quote_identifier(name),
        };
        let images = rule.antecedent.get_sorted_variables().into_iter().map(format_image).join(", ");
        let [antecedent, consequent] =
            [&rule.antecedent, &rule.consequent].map(|query| self.select_answers(query, &[]));
        format!("{antecedent} EXCEPT SELECT {images} FROM ({consequent}) AS answer")
    }

    /// Visits at most `max_rows` rows of `select`, which has `width` columns of names, sorted.
    pub(crate) fn list_rows(
        &self,
        select: &str,
        width: usize,
        max_rows: u64,
        visit: impl FnMut(Vec<String>) -> Result<()>,
    ) -> Result<()> {
        let limit = if max_rows < i32::MAX as u64 { format!(" LIMIT {max_rows}") } else { String::new() };
        let sql = format!("SELECT * FROM ({select}) AS answer ORDER BY {}{limit}", (1..=width).format(", "));
        RunContext::run_with_limits(&Limits::default(), self.store.task(), |context| {
            Workspace::open(&self.config, context)?.for_each_row(&sql, context, visit).map(drop)
        })
    }

    /// Rejects what a local query would reject, and attributes, which a remote graph lacks.
    fn check_terms(&self, query: &Query) -> Result<()> {
        let sql = "SELECT undirected_edges > 0 FROM lode_graph WHERE id = ?";
        let is_undirected: bool = self.store.connection().query_one(sql, [self.graph.id], |row| row.get(0))?;
        for edge in query.tree().edges() {
            let message = match (&query.nodes()[edge].term, query.tree().get_parent(edge).1) {
                (Term::Attribute(_), _) => "a graph on a cluster has no attributes",
                (_, Arrow::Undirected) if !is_undirected => "the graph is directed: write -> or <-",
                _ => continue,
            };
            return Err(Error::invalid_argument(query.create_error(query.nodes()[edge].edge_offset, message)));
        }
        Ok(())
    }

    /// Returns an error if the graph lacks a label or a constant of `query`.
    fn check_names(&self, query: &Query, workspace: &Workspace, context: &RunContext) -> Result<()> {
        let definitions = self.store.get_remote_definitions(self.graph)?.unwrap_or_default();
        let mut labels = self.store.connection().prepare("SELECT 1 FROM lode_label WHERE graph_id = ? AND name = ?")?;
        for node in query.nodes() {
            for name in node.label.iter().chain(&node.edge_label).filter(|name| !name.text.is_empty()) {
                if !labels.exists((self.graph.id, &name.text))? {
                    let message = format!("no edge or node has the label '{}'", name.text);
                    return Err(Error::invalid_argument(query.create_error(name.offset, message)));
                }
            }
            let Term::Constant(name) = &node.term else { continue };
            let sql = format!("WITH {definitions} SELECT 1 FROM node WHERE node = {}", string_literal(&name.text));
            if workspace.query_rows::<[u8; 1]>(&sql, context)?.is_empty() {
                let message = format!("the graph has no node '{}'", name.text);
                return Err(Error::invalid_argument(query.create_error(name.offset, message)));
            }
        }
        Ok(())
    }
}
