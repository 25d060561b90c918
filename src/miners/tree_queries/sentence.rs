//! The sentences of stored tree queries and rules.

use itertools::Itertools;
use rusqlite::OptionalExtension;
use rustc_hash::FxHashMap;

use super::reader::ResultReader;
use super::transactional;
use crate::Result;
use crate::pattern::tree::{
    Arrow, Branch, Link, NodeNaming, Query, Rule, Term, describe_query, describe_rule, split_rule,
};
use crate::report::{Description, RuleCondition};
use crate::store::{ResultKind, Run, Store};

/// An edge at a variable: its direction, its label, and the constant at its other end.
type EdgeKey = (Arrow, Option<String>, Option<String>);

pub(super) struct SentenceWriter<'a> {
    store: &'a Store,
    run: &'a Run,
    reader: ResultReader<'a>,
    subject_types: FxHashMap<EdgeKey, Option<String>>,
}

impl<'a> SentenceWriter<'a> {
    pub(super) fn new(store: &'a Store, run: &'a Run) -> Self {
        Self { store, run, reader: ResultReader::new(store, run), subject_types: FxHashMap::default() }
    }

    pub(super) fn describe_result(&mut self, kind: ResultKind, id: i64) -> Result<Description> {
        if let Some(reader) = &mut self.reader.conditions {
            return reader.describe_result(kind, id).map(Description::from);
        }
        if transactional::is_transactional_run(self.run) {
            return transactional::describe_result(&mut self.reader, kind, id).map(Description::from);
        }
        let has_types = self.run.options["has_node_types"] == true;
        let rule = (kind == ResultKind::Rule).then(|| self.reader.read_rule(id)).transpose()?;
        let query = rule.as_ref().map_or_else(|| self.reader.read_pattern(id), |rule| Ok(rule.antecedent.clone()))?;
        let subject_type = if has_types { self.find_subject_type(&query)? } else { None };
        let naming = NodeNaming { has_types, subject_type: subject_type.as_deref() };
        let Some(rule) = rule else { return Ok(describe_query(&query, naming).into()) };
        let to_row = |side| move |branch: Branch| RuleCondition(side, branch.text, branch.field, branch.value);
        let [premises, conclusions] = split_rule(&rule);
        let conditions = premises.into_iter().map(to_row("if")).chain(conclusions.into_iter().map(to_row("then")));
        Ok(Description { sentence: describe_rule(&rule, naming), conditions: conditions.collect() })
    }

    /// Returns the sentence of the rule `id`, with the variable names of `rule`.
    pub(super) fn describe_rule(&mut self, id: i64, rule: &Rule) -> Result<String> {
        if self.reader.conditions.is_some() {
            return Ok(self.describe_result(ResultKind::Rule, id)?.sentence);
        }
        let has_types = self.run.options["has_node_types"] == true;
        let subject_type = if has_types { self.find_subject_type(&rule.antecedent)? } else { None };
        Ok(describe_rule(rule, NodeNaming { has_types, subject_type: subject_type.as_deref() }))
    }

    /// Returns the node label of the only variable of `query`, in a graph whose edges determine their endpoints' types.
    /// `None` if no edge at the variable identifies the type.
    fn find_subject_type(&mut self, query: &Query) -> Result<Option<String>> {
        let Ok((variable, _)) = query.iter_variables().exactly_one() else { return Ok(None) };
        let get_constant = |link: &Link| match &query.nodes()[link.to].term {
            Term::Constant(name) => Some(name.text.clone()),
            _ => None,
        };
        let link = query.get_structure().get_links(variable).max_by_key(|link| get_constant(link).is_some());
        let Some(link) = link else { return Ok(None) };
        let label = query.nodes()[link.edge].edge_label.as_ref().map(|name| name.text.clone());
        let key = (link.arrow, label.filter(|text| !text.is_empty()), get_constant(&link));
        if !self.subject_types.contains_key(&key) {
            self.subject_types.insert(key.clone(), self.read_near_type(&key)?);
        }
        Ok(self.subject_types[&key].clone())
    }

    /// Reads the label of the near endpoint of a single matching edge.
    fn read_near_type(&self, (arrow, label, constant): &EdgeKey) -> Result<Option<String>> {
        if constant.is_none() && label.is_none() {
            return Ok(None);
        }
        let arrows: &[Arrow] = if *arrow == Arrow::Undirected { &[Arrow::In, Arrow::Out] } else { &[*arrow] };
        let mut types = Vec::new();
        for [near, far] in arrows.iter().map(|arrow| arrow.get_endpoint_columns()) {
            let constant_filter = match constant {
                Some(_) => format!("e.{far} = (SELECT id FROM lode_node WHERE graph_id = ?1 AND name = ?3)"),
                None => "?3 IS NULL".to_owned(),
            };
            let sql = format!(
                "SELECT l.name FROM lode_edge e
                 CROSS JOIN lode_node n ON n.graph_id = ?1 AND n.id = e.{near}
                 CROSS JOIN lode_label l ON l.graph_id = ?1 AND l.id = n.label
                 WHERE e.graph_id = ?1 AND {constant_filter}
                   AND (?2 IS NULL OR e.label = (SELECT id FROM lode_label WHERE graph_id = ?1 AND name = ?2)) LIMIT 1"
            );
            let mut statement = self.store.connection().prepare_cached(&sql)?;
            let parameters = (self.run.graph.id, label, constant);
            types.extend(statement.query_one(parameters, |row| row.get::<_, Option<String>>(0)).optional()?);
        }
        Ok(types.into_iter().all_equal_value().ok().flatten())
    }
}
