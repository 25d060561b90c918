//! Reconstructs stored patterns and rules from their templates, keys and containment mappings.

use std::rc::Rc;

use itertools::Itertools;
use rusqlite::OptionalExtension;
use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;

use super::focus::{ConditionReader, is_focused_run};
use super::head::{Head, HeadTerm, find_containment_mappings};
use super::options::StoredOptions;
use super::storage::{USER_TEMPLATE_ID, create_corruption_error, decode_key, load_templates};
use super::text::{VariableNames, get_default_names};
use super::user_query::resolve_antecedent;
use super::value_nodes::to_attribute_form;
use crate::graph::LabelId;
use crate::levelwise::AdjacencyIndex;

use crate::pattern::tree::{Column, Key, Name, Node, NodeKind, Query, Rule, Template, Term};
use crate::store::{Run, Store};
use crate::{Error, Result};

/// A stored pattern: its template and key.
type StoredPattern = (Rc<Template>, Key);

/// Reads the results of one run. It caches templates, and never loads the graph for a rule that has a stored mapping.
pub(super) struct ResultReader<'a> {
    store: &'a Store,
    run: &'a Run,
    templates: FxHashMap<usize, Rc<Template>>,
    /// The templates that an antecedent without a pattern id may have. Loaded on first use.
    antecedent_templates: Option<Vec<Rc<Template>>>,
    /// Reads all results of a run with `focus`.
    pub conditions: Option<ConditionReader<'a>>,
}

impl<'a> ResultReader<'a> {
    pub(super) fn new(store: &'a Store, run: &'a Run) -> Self {
        let conditions = is_focused_run(run).then(|| ConditionReader::new(store, run));
        Self { store, run, templates: FxHashMap::default(), antecedent_templates: None, conditions }
    }

    /// `id` is a pattern of the run or of its parent.
    pub(super) fn read_pattern(&mut self, id: i64) -> Result<Query> {
        if let Some(reader) = &mut self.conditions {
            return reader.read_pattern(id);
        }
        let pattern = self.load_pattern(id)?;
        self.build_default_query(&pattern)
    }

    pub(super) fn read_rule(&mut self, id: i64) -> Result<Rule> {
        if let Some(reader) = &mut self.conditions {
            return reader.read_rule(id);
        }
        let sql = "SELECT antecedent_id, consequent_id, antecedent IS NOT NULL, detail FROM lode_rule WHERE id = ?";
        let (antecedent_id, consequent_id, has_antecedent_text, detail): (Option<i64>, i64, bool, Option<String>) =
            self.store.connection().prepare_cached(sql)?.query_one([id], |row| row.try_into())?;
        let consequent = self.load_pattern(consequent_id)?;
        match (detail, antecedent_id) {
            (Some(detail), _) if detail.starts_with('[') => {
                let ((antecedent, key), map) = self.decode_antecedent(&detail, &consequent)?;
                let head = Head::new(antecedent.iter_nodes(NodeKind::Variable), &consequent.0, &map);
                self.build_rule(&antecedent, &key, &head, &consequent)
            }
            (None, Some(antecedent_id)) if !has_antecedent_text => Ok(Rule {
                antecedent: self.read_pattern(antecedent_id)?,
                consequent: self.build_default_query(&consequent)?,
                head: Vec::new(),
            }),
            _ => self.recover_rule(id, antecedent_id, &consequent),
        }
    }

    /// Returns the antecedent that the `detail` of a rule describes, and its node map into `consequent`.
    pub(super) fn decode_antecedent(
        &mut self,
        detail: &str,
        consequent: &StoredPattern,
    ) -> Result<(StoredPattern, Vec<usize>)> {
        let (_, template_id, map): (IgnoredAny, i64, Vec<usize>) = serde_json::from_str(detail)?;
        let mut antecedent = self.get_template(template_id.unsigned_abs() as usize)?;
        if template_id < 0 {
            antecedent = Rc::new(antecedent.without_variable_label());
        }
        let mut mappings = find_containment_mappings(&antecedent, &consequent.0).into_iter();
        let mapping = mappings.find(|mapping| mapping.nodes[..] == map).ok_or_else(create_corruption_error)?;
        Ok(((antecedent, mapping.project_key(&consequent.1)), map))
    }

    /// Reads a rule that was stored under schema 8, which has no mapping. Enumerates the containment mappings into the
    /// consequent, and returns the rule whose formatted antecedent and head equal the stored ones.
    fn recover_rule(&mut self, id: i64, antecedent_id: Option<i64>, consequent: &StoredPattern) -> Result<Rule> {
        let sql = "SELECT antecedent, coalesce(head, '') FROM lode_tree_rules WHERE rule_id = ?";
        let stored_texts: (String, String) =
            self.store.connection().prepare_cached(sql)?.query_one([id], |row| row.try_into())?;
        let templates = match antecedent_id {
            Some(antecedent_id) => vec![self.load_pattern(antecedent_id)?.0],
            None => self.list_antecedent_templates()?,
        };
        // The `lhs` option is in the notation, so it does not record the node order of a query that was written in SQL.
        let max_order_count = if self.run.options["lhs"].is_null() { 1 } else { usize::MAX };
        for template in templates {
            let mappings = find_containment_mappings(&template, &consequent.0);
            let orders = template.iter_nodes(NodeKind::Variable).permutations(template.count_nodes(NodeKind::Variable));
            for (order, mapping) in orders.take(max_order_count).cartesian_product(&mappings) {
                self.store.task().check_cancelled()?;
                let head = Head::new(order, &consequent.0, &mapping.nodes);
                let rule = self.build_rule(&template, &mapping.project_key(&consequent.1), &head, consequent)?;
                let format_text = |value: &dyn std::fmt::Display| {
                    if self.has_schema_8_notation() { format!("{value:#}") } else { value.to_string() }
                };
                let head_text =
                    rule.head.iter().map(|(variable, term)| format!("{variable} = {}", format_text(term))).join(", ");
                if (format_text(&rule.antecedent), head_text) == stored_texts {
                    return Ok(rule);
                }
            }
        }
        Err(create_corruption_error())
    }

    /// The template of the run's `lhs` option if it has one, and otherwise all templates of the run.
    fn list_antecedent_templates(&mut self) -> Result<Vec<Rc<Template>>> {
        if let Some(templates) = &self.antecedent_templates {
            return Ok(templates.clone());
        }
        let StoredOptions { options, lhs, .. } = self.run.parse_options()?;
        let templates = match lhs {
            Some(lhs) => {
                let index = AdjacencyIndex::new(self.store.load_graph(&self.run.graph)?);
                let (mut query, labels) =
                    (lhs.parse::<Query>().map_err(Error::invalid_data)?, options.levelwise.get_labels());
                // Under schema 8, an omitted label meant no label if the graph had such elements.
                if self.has_schema_8_notation() {
                    query.fill_omitted_labels(
                        labels.uses_edge_labels() && index.statistics.has_edges_with_label(LabelId::NONE),
                        labels.uses_node_labels() && index.statistics.has_nodes_with_label(LabelId::NONE),
                    );
                }
                vec![Rc::new(resolve_antecedent(&query, &index, labels)?.template)]
            }
            None => load_templates(self.store, self.run)?.into_iter().map(|stored| Rc::new(stored.template)).collect(),
        };
        Ok(self.antecedent_templates.insert(templates).clone())
    }

    /// Only runs that were stored under schema 8 have no version.
    fn has_schema_8_notation(&self) -> bool {
        self.run.version.is_none()
    }

    pub(super) fn load_pattern(&mut self, id: i64) -> Result<StoredPattern> {
        let mut statement =
            self.store.connection().prepare_cached("SELECT family, detail FROM lode_pattern WHERE id = ?")?;
        let row: Option<(usize, String)> = statement.query_one([id], |row| row.try_into()).optional()?;
        let (template_id, detail) = row.ok_or_else(create_corruption_error)?;
        self.decode_pattern(template_id, &detail)
    }

    pub(super) fn decode_pattern(&mut self, template_id: usize, detail: &str) -> Result<StoredPattern> {
        let template = self.get_template(template_id)?;
        let key = decode_key(detail, &template)?;
        Ok((template, key))
    }

    fn get_template(&mut self, id: usize) -> Result<Rc<Template>> {
        if let Some(template) = self.templates.get(&id) {
            return Ok(template.clone());
        }
        let run_id = self.run.parent.filter(|_| id != USER_TEMPLATE_ID).unwrap_or(self.run.id);
        let sql = "SELECT structure FROM lode_tree_template WHERE run_id = ? AND id = ?";
        let structure: Option<String> =
            self.store.connection().prepare_cached(sql)?.query_one((run_id, id), |row| row.get(0)).optional()?;
        let template = Rc::new(serde_json::from_str(&structure.ok_or_else(create_corruption_error)?)?);
        Ok(self.templates.entry(id).or_insert(template).clone())
    }

    fn build_rule(
        &self,
        antecedent: &Template,
        antecedent_key: &[u32],
        head: &Head,
        consequent: &StoredPattern,
    ) -> Result<Rule> {
        let equalities = head.equalities.iter().map(|(variable, term)| {
            let term = match term {
                HeadTerm::Variable(name) => Term::Variable(Name::new(name)),
                HeadTerm::Constant(column) => self.load_constant(consequent.1[*column])?,
            };
            Ok((variable.clone(), term))
        });
        Ok(Rule {
            antecedent: self.build_query(antecedent, antecedent_key, &head.antecedent_names)?,
            consequent: self.build_default_query(consequent)?,
            head: equalities.collect::<Result<_>>()?,
        })
    }

    fn build_default_query(&self, (template, key): &StoredPattern) -> Result<Query> {
        self.build_query(template, key, &get_default_names(template))
    }

    fn build_query(&self, template: &Template, key: &[u32], variable_names: &VariableNames) -> Result<Query> {
        let load_label = |column| match template.get_value(key, column) {
            Some(label) if LabelId(label) == LabelId::NONE => Ok(Some(String::new())),
            Some(label) => self.load_name("SELECT name FROM lode_label WHERE graph_id = ? AND id = ?", label).map(Some),
            None => Ok(None),
        };
        let build_node = |node: usize| {
            let (term, label) = match (template.get_value(key, Column::Constant(node)), template.kinds[node]) {
                (Some(constant), _) => (self.load_constant(constant)?, None),
                (None, NodeKind::Variable) => {
                    (Term::Variable(Name::new(&variable_names[node])), load_label(Column::NodeLabel(node))?)
                }
                (None, _) => (Term::Existential, load_label(Column::NodeLabel(node))?),
            };
            Ok(Node::new(term, label, load_label(Column::EdgeLabel(node))?))
        };
        Ok(to_attribute_form(Query::new(
            template.tree.clone(),
            template.tree.nodes().map(build_node).collect::<Result<_>>()?,
        )))
    }

    fn load_constant(&self, node: u32) -> Result<Term> {
        Ok(Term::Constant(Name::new(self.load_name("SELECT name FROM lode_node WHERE graph_id = ? AND id = ?", node)?)))
    }

    fn load_name(&self, sql: &str, id: u32) -> Result<String> {
        let name = self.store.connection().prepare_cached(sql)?.query_one((self.run.graph.id, id), |row| row.get(0));
        name.optional()?.ok_or_else(create_corruption_error)
    }
}
