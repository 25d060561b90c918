//! Writes the conditions, patterns and rules of a focused run, and reads them back.
//!
//! A pattern's `detail` lists the ids of its conditions in `lode_tree_condition`. A rule concludes the condition of its
//! consequent that its antecedent lacks.

use std::rc::Rc;

use itertools::Itertools;
use rusqlite::OptionalExtension;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::condition::{Condition, Terminal, build_query};
use super::condition_sql::ConditionTables;
use super::items::Items;
use super::level::Level;
use super::phrase::{Phrase, describe_items};
use super::rules::FoundRule;
use super::sentence::{describe_pattern, describe_rule};
use crate::Result;
use crate::miners::tree_queries::storage::{PATTERNS, TEMPLATES, create_corruption_error};
use crate::pattern::name::format_label;
use crate::pattern::tree::{Query, Rule};
use crate::search::RunContext;
use crate::store::{ResultKind, ResultWriter, RowBatch, Run, Store, TableSpec};
use crate::text::{format_percent, format_share, to_plural};

const CONDITIONS: TableSpec =
    TableSpec::new("lode_tree_condition", &["run_id", "id", "condition", "field", "value", "structure"]);

/// A rule's `family` is 1 if it is obvious.
pub(super) const RULES: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &[
        "antecedent_id",
        "consequent_id",
        "support",
        "antecedent_support",
        "confidence",
        "lift",
        "conditional_lift",
        "score",
        "family",
    ],
);

/// The value of `lode_tree_template.constants` that marks a template of conditions.
const VARYING_COUNT: i64 = -1;

/// The test compares nodes of equal degree. Their rate is shown if it exceeds that of the simpler rule by this much.
const MIN_SHOWN_RATE_DIFFERENCE: f64 = 0.1;

/// The `structure` of every template of the run.
#[derive(Serialize, Deserialize)]
struct Subject {
    label: Option<String>,
    noun: String,
    node_count: u64,
}

pub(super) struct PatternWriter<'a> {
    items: &'a Items<'a>,
    subject: Subject,
    /// The variable in the notation.
    variable: String,
    /// The wording of each item.
    phrases: Vec<Phrase>,
    /// The tables from which the SELECT of each template starts.
    conditions: ConditionTables,
    template_count: usize,
    /// For each level and entry, its pattern id, or 0 if it is not stored.
    pub ids: Vec<Vec<i64>>,
}

impl<'a> PatternWriter<'a> {
    /// Stores the conditions. The id of each is its rank.
    pub(super) fn new(
        items: &'a Items<'a>,
        conditions: ConditionTables,
        result_writer: &mut ResultWriter,
    ) -> Result<Self> {
        let (mut batch, phrases) = (RowBatch::new(CONDITIONS), describe_items(items));
        for (item, phrase) in items.items.iter().zip(&phrases) {
            batch.push_integer(result_writer.run_id()).push_integer(item.rank).push_text(&item.text);
            match item.condition.get_field() {
                Some(field) => batch.push_text(field),
                None => batch.push_null(),
            };
            batch
                .push_text(&item.condition.format_value())
                .push_text(&serde_json::to_string(&(&item.condition, phrase))?);
        }
        result_writer.write_rows(batch)?;
        let label = items.graph.get_type_label(items.graph.focus_type);
        Ok(Self {
            items,
            subject: Subject {
                label: label.map(str::to_owned),
                noun: items.graph.get_noun(items.graph.focus_type),
                node_count: items.graph.count_focus_nodes() as u64,
            },
            variable: label.map_or("x1".to_owned(), |label| format!("x1:{}", format_label(label))),
            phrases,
            conditions,
            template_count: 0,
            ids: Vec::new(),
        })
    }

    /// Stores the entries of `level` that `is_needed` selects and that are not stored yet, under one new template.
    pub(super) fn write_patterns(
        &mut self,
        level: &Level,
        is_needed: impl Fn(usize) -> bool,
        result_writer: &mut ResultWriter,
        context: &RunContext,
    ) -> Result<()> {
        self.ids.resize_with(self.ids.len().max(level.size + 1), Vec::new);
        let ids = &mut self.ids[level.size];
        ids.resize(level.len(), 0);
        let entries = (0..level.len()).filter(|&entry| ids[entry] == 0 && is_needed(entry)).collect_vec();
        if entries.is_empty() {
            return Ok(());
        }
        let first_id = result_writer.next_id();
        entries.iter().zip(first_id..).for_each(|(&entry, id)| ids[entry] = id);
        self.template_count += 1;
        let (mut row, names) =
            (RowBatch::new(TEMPLATES), (1..=level.size).map(|number| format!("condition{number}")).collect_vec());
        row.push_integer(result_writer.run_id()).push_count(self.template_count);
        row.push_text_with(|text| self.push_pattern(text, names.iter().map(String::as_str)));
        row.push_text(&serde_json::to_string(&self.subject)?)
            .push_integer(1)
            .push_integer(VARYING_COUNT)
            .push_integer(0);
        let ids = [first_id, first_id + entries.len() as i64 - 1];
        row.push_integer(ids[0]).push_integer(ids[1]);
        let sort_by_rank =
            |&entry: &usize| level.get_items(entry).iter().sorted_by_key(|&&id| self.items.get(id).rank).join(", ");
        row.push_text(&self.conditions.generate_recount(
            result_writer.run_id(),
            level.size,
            ids,
            entries.iter().map(sort_by_rank),
        ));
        result_writer.write_rows(row)?;

        let build_batch = |entries: &[usize]| {
            let mut batch = RowBatch::new(PATTERNS);
            for &entry in entries {
                let mut items: SmallVec<_, 8> = level.get_items(entry).iter().map(|&id| self.items.get(id)).collect();
                items.sort_unstable_by_key(|item| item.rank);
                let edge_count: usize = (items.iter().map(|item| &item.condition))
                    .map(|condition| {
                        condition.steps.len() + usize::from(matches!(condition.terminal, Terminal::Attribute(_)))
                    })
                    .sum();
                batch.push_text_with(|text| self.push_pattern(text, items.iter().map(|item| item.text.as_str())));
                batch.push_count(edge_count + 1).push_count(edge_count).push_integer(level.supports[entry]);
                batch.push_count(self.template_count).push_integer_array(items.iter().map(|item| item.rank));
            }
            Ok(batch)
        };
        context.par_map_ordered(entries.chunks(RowBatch::CAPACITY), build_batch, |batch| {
            result_writer.write_results(batch).map(drop)
        })
    }

    #[inline]
    fn push_pattern<'b>(&self, text: &mut String, branches: impl ExactSizeIterator<Item = &'b str>) {
        let has_braces = branches.len() > 1;
        text.push_str(&self.variable);
        for (index, branch) in branches.enumerate() {
            text.push_str(if index > 0 {
                ", "
            } else if has_braces {
                " {"
            } else {
                " "
            });
            text.push_str(branch);
        }
        text.extend(has_braces.then_some('}'));
    }

    pub(super) fn describe_rule(&self, premises: &[u32], conclusion: u32) -> String {
        let premises = premises.iter().sorted_by_key(|&&id| self.items.get(id).rank);
        let premises = premises.map(|&id| &self.phrases[id as usize]).collect_vec();
        describe_rule(&self.subject.noun, &premises, &self.phrases[conclusion as usize])
    }

    /// Both patterns of `rule` must be stored.
    #[inline]
    pub(super) fn push_rule(&self, batch: &mut RowBatch, rule: &FoundRule) {
        let (size, confidence) = (rule.premises.len(), rule.get_confidence());
        let overall_rate =
            f64::from(self.items.get(rule.conclusion).support) / self.items.graph.count_focus_nodes() as f64;
        batch.push_integer(self.ids[size][rule.antecedent]).push_integer(self.ids[size + 1][rule.consequent]);
        batch.push_integer(rule.get_support()).push_integer(rule.get_antecedent_support());
        batch
            .push_real(confidence)
            .push_real(confidence / overall_rate)
            .push_real(confidence / rule.get_best_base_rate());
        batch.push_real(rule.score).push_integer(rule.is_obvious);
    }
}

/// Reads the results of one focused run. It caches their conditions.
pub(in crate::miners::tree_queries) struct ConditionReader<'a> {
    store: &'a Store,
    run_id: i64,
    subject: Option<Subject>,
    conditions: FxHashMap<u32, Rc<(Condition, Phrase)>>,
}

impl<'a> ConditionReader<'a> {
    pub(in crate::miners::tree_queries) fn new(store: &'a Store, run: &Run) -> Self {
        Self { store, run_id: run.id, subject: None, conditions: FxHashMap::default() }
    }

    fn load_json<T: serde::de::DeserializeOwned>(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<T> {
        let mut statement = self.store.connection().prepare_cached(sql)?;
        let text: Option<String> = statement.query_one(parameters, |row| row.get(0)).optional()?;
        Ok(serde_json::from_str(&text.ok_or_else(create_corruption_error)?)?)
    }

    fn get_subject(&mut self) -> Result<&Subject> {
        let sql = "SELECT structure FROM lode_tree_template WHERE run_id = ? LIMIT 1";
        let subject = self.subject.take().map_or_else(|| self.load_json(sql, [self.run_id]), Ok)?;
        Ok(self.subject.insert(subject))
    }

    pub(super) fn get_conditions(&mut self, ids: &[u32]) -> Result<Vec<Rc<(Condition, Phrase)>>> {
        let get_condition = |&id: &u32| {
            if !self.conditions.contains_key(&id) {
                let sql = "SELECT structure FROM lode_tree_condition WHERE run_id = ? AND id = ?";
                self.conditions.insert(id, Rc::new(self.load_json(sql, (self.run_id, id))?));
            }
            Ok(self.conditions[&id].clone())
        };
        ids.iter().map(get_condition).collect()
    }

    pub(super) fn read_condition_ids(&self, pattern_id: i64) -> Result<Vec<u32>> {
        self.load_json("SELECT detail FROM lode_pattern WHERE id = ?", [pattern_id])
    }

    /// The ids of the premises, followed by that of the conclusion.
    pub(super) fn read_rule_condition_ids(&self, rule_id: i64) -> Result<Vec<u32>> {
        let sql = "SELECT '[' || a.detail || ',' || c.detail || ']' FROM lode_rule u, lode_pattern a, lode_pattern c
                   WHERE u.id = ? AND a.id = u.antecedent_id AND c.id = u.consequent_id";
        let [mut ids, consequent]: [Vec<u32>; 2] = self.load_json(sql, [rule_id])?;
        ids.push(consequent.into_iter().find(|id| !ids.contains(id)).ok_or_else(create_corruption_error)?);
        Ok(ids)
    }

    /// For each significant rule of `run` with one premise: its two conditions, its support and that of its premise.
    pub(super) fn read_short_rules(&self, run: &Run) -> Result<Vec<([u32; 2], [u64; 2])>> {
        let mut statement = self.store.connection().prepare(
            "SELECT json_extract(a.detail, '$[0]'), json_extract(c.detail, '$[0]') + json_extract(c.detail, '$[1]'),
                    u.support, u.antecedent_support
             FROM lode_rule u CROSS JOIN lode_pattern a ON a.id = u.antecedent_id
             CROSS JOIN lode_pattern c ON c.id = u.consequent_id
             WHERE u.id BETWEEN ? AND ? AND (u.adjusted_p_value <= ? OR u.family) AND NOT instr(a.detail, ',')",
        )?;
        let rules = statement.query_map((run.ids.start(), run.ids.end(), run.alpha), |row| {
            let (premise, id_sum, support, case_count): (u32, u32, u64, u64) = row.try_into()?;
            Ok(([premise, id_sum.saturating_sub(premise)], [support, case_count]))
        })?;
        Ok(rules.try_collect()?)
    }

    pub(super) fn build_query(&mut self, ids: &[u32]) -> Result<Query> {
        let conditions = self.get_conditions(&ids.iter().copied().sorted().collect_vec())?;
        Ok(build_query(self.get_subject()?.label.as_deref(), conditions.iter().map(|condition| &condition.0)))
    }

    pub(in crate::miners::tree_queries) fn read_pattern(&mut self, id: i64) -> Result<Query> {
        self.build_query(&self.read_condition_ids(id)?)
    }

    pub(in crate::miners::tree_queries) fn read_rule(&mut self, id: i64) -> Result<Rule> {
        let ids = self.read_rule_condition_ids(id)?;
        Ok(Rule {
            antecedent: self.build_query(&ids[..ids.len() - 1])?,
            consequent: self.build_query(&ids)?,
            head: Vec::new(),
        })
    }

    pub(in crate::miners::tree_queries) fn describe_result(&mut self, kind: ResultKind, id: i64) -> Result<String> {
        let ids =
            if kind == ResultKind::Rule { self.read_rule_condition_ids(id) } else { self.read_condition_ids(id) }?;
        let conditions = self.get_conditions(&ids)?;
        let (phrases, noun) =
            (conditions.iter().map(|condition| &condition.1).collect_vec(), &self.get_subject()?.noun);
        Ok(match phrases.split_last() {
            Some((conclusion, premises)) if kind == ResultKind::Rule => describe_rule(noun, premises, conclusion),
            _ => describe_pattern(noun, &phrases),
        })
    }

    /// `13 of 59 (22%)`
    pub(in crate::miners::tree_queries) fn describe_support(&mut self, support: u64) -> Result<String> {
        Ok(format_share(support, self.get_subject()?.node_count))
    }

    /// `213 of 214 (over 99%), against 6% of all tracks`. The test's expectation follows if it is notably higher.
    pub(in crate::miners::tree_queries) fn describe_confidence(&mut self, rule_id: i64) -> Result<String> {
        let sql = "SELECT support, antecedent_support, support / conditional_lift, expected_support FROM lode_rule WHERE id = ?";
        let (support, total, simpler_support, expected_support): (u64, u64, f64, Option<f64>) =
            self.store.connection().prepare_cached(sql)?.query_one([rule_id], |row| row.try_into())?;
        let has_one_premise = self.read_rule_condition_ids(rule_id)?.len() == 2;
        let (nouns, base_rate) = (to_plural(&self.get_subject()?.noun), format_percent(simpler_support, total));
        let population =
            if has_one_premise { format!("of all {nouns}") } else { "with one condition fewer".to_owned() };
        let expected =
            expected_support.filter(|expected| expected - simpler_support > MIN_SHOWN_RATE_DIFFERENCE * total as f64);
        let expected = expected.map(|expected| format!(" and {} of comparable ones", format_percent(expected, total)));
        Ok(format!(
            "{}, against {base_rate} {population}{}",
            format_share(support, total),
            expected.unwrap_or_default()
        ))
    }

    /// The patterns of `run` with one condition fewer than the pattern `id`, and those with one more.
    pub(in crate::miners::tree_queries) fn find_adjacent_patterns(&self, run: &Run, id: i64) -> Result<[Vec<i64>; 2]> {
        let own_ids = self.read_condition_ids(id)?;
        let sql =
            "SELECT id, detail FROM lode_pattern WHERE id BETWEEN ? AND ? AND (instr(detail, ?) OR instr(detail, ?))";
        let mut statement = self.store.connection().prepare(sql)?;
        let mut rows = statement.query((run.ids.start(), run.ids.end(), own_ids.first(), own_ids.last()))?;
        let mut adjacent = [Vec::new(), Vec::new()];
        while let Some(row) = rows.next()? {
            let ids: Vec<u32> = serde_json::from_str(&row.get::<_, String>(1)?)?;
            let common_count = ids.iter().filter(|id| own_ids.contains(id)).count();
            if ids.len() + own_ids.len() == 2 * common_count + 1 {
                adjacent[usize::from(ids.len() > own_ids.len())].push(row.get(0)?);
            }
        }
        Ok(adjacent)
    }
}
