//! The row formats of patterns, rules and items. `views.sql` decodes them.

use itertools::Itertools;
use smallvec::SmallVec;

use super::items::{ColumnKind, ItemId};
use super::problem::MiningProblem;
use crate::Result;
use crate::graph::{Adjacency, NodeId};
use crate::store::{MinerViews, ResultKind, ResultWriter, RowBatch, SharedColumn, TableSpec};

pub(super) const MINER_NAME: &str = "closed";

pub(super) const VIEWS: MinerViews = MinerViews {
    sql: include_str!("views.sql"),
    shared_columns: &[
        (SharedColumn::Members, MEMBERS_SQL),
        (SharedColumn::MemberFilter, MEMBER_FILTER_SQL),
        (SharedColumn::RuleObvious, "u.family"),
        (SharedColumn::RuleConditions, RULE_CONDITIONS_SQL),
    ],
};

const RULE_CONDITIONS_SQL: &str = "SELECT run_id, rule_id, iif(side = 'antecedent', 'if', 'then'), item, field,
       iif(field IS NULL, item, substr(item, length(field) + 1 + (substr(item, length(field) + 1, 1) = '=')))
FROM lode_closed_rule_items WHERE NOT implied";

/// The stored members of a pattern, or else the extent of its least frequent item.
const MEMBERS_SQL: &str = "coalesce(json_extract(p.detail, '$[2]'), (
    SELECT nodes FROM lode_closed_item WHERE rowid = (
        SELECT i.rowid
        FROM json_each(p.detail, '$[1]') j CROSS JOIN lode_closed_item i ON i.run_id = r.id AND i.id = j.value
        ORDER BY i.support LIMIT 1)))";

/// Accepts every stored member, and each node of that extent that has all other items of the pattern.
const MEMBER_FILTER_SQL: &str = "iif(
    (SELECT lists_members FROM lode_closed_run WHERE run_id = r.id) OR p.pattern = '{}', 1, NOT EXISTS (
        SELECT 1 FROM lode_closed_node h CROSS JOIN json_each(p.detail, '$[1]') j
        WHERE h.run_id = r.id AND h.node = m.value AND NOT instr(h.items, ',' || j.value || ',')))";

const PATTERNS: TableSpec =
    TableSpec::for_results(ResultKind::Pattern, &["pattern", "nodes", "edges", "support", "family", "detail"]);
const RULES: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &[
        "consequent_id",
        "antecedent",
        "consequent",
        "support",
        "antecedent_support",
        "confidence",
        "lift",
        "score",
        "family",
        "detail",
    ],
);
const RUNS: TableSpec = TableSpec::new("lode_closed_run", &["run_id", "edges", "lists_members"]);
const ITEMS: TableSpec =
    TableSpec::new("lode_closed_item", &["run_id", "id", "name", "field", "implied_by", "support", "nodes"]);
const NODES: TableSpec = TableSpec::new("lode_closed_node", &["run_id", "node", "items"]);

/// A pattern with its members.
#[derive(Clone, Copy)]
pub(super) struct Concept<'a> {
    pub pattern: &'a [ItemId],
    /// Empty in a graph without edges.
    pub members: &'a [NodeId],
    pub support: u32,
    pub edge_count: u64,
    pub degree_sum: u64,
}

/// The measures of a stored pattern that its rules copy.
#[derive(Clone, Copy)]
pub(super) struct Measures {
    pub support: u32,
    pub ordinary_support: u32,
    pub score: i64,
}

pub(super) struct Rule<'a> {
    pub antecedent: &'a [ItemId],
    /// The items of `pattern` that `antecedent` lacks.
    pub added_items: &'a [ItemId],
    pub pattern: &'a [ItemId],
    pub pattern_id: i64,
    pub measures: Measures,
}

/// Builds a batch of rows for one table.
pub(super) struct BatchBuilder<'a> {
    problem: &'a MiningProblem<'a>,
    pub batch: RowBatch,
    /// The text of the next cell.
    buffer: Vec<u8>,
}

impl<'a> BatchBuilder<'a> {
    fn new(problem: &'a MiningProblem, table: TableSpec) -> Self {
        Self { problem, batch: RowBatch::new(table), buffer: Vec::new() }
    }

    pub(super) fn for_patterns(problem: &'a MiningProblem) -> Self {
        Self::new(problem, PATTERNS)
    }

    pub(super) fn for_rules(problem: &'a MiningProblem) -> Self {
        Self::new(problem, RULES)
    }

    pub(super) fn push_pattern(&mut self, concept: &Concept) -> Measures {
        let (problem, &Concept { pattern, members, support, edge_count, degree_sum }) = (self.problem, concept);
        let ordinary_support = if problem.is_plain() { support } else { problem.extents.count_nodes(pattern) };
        self.push_items(pattern, pattern);
        self.batch.push_integer(support).push_count(edge_count).push_integer(support).push_count(degree_sum);

        let (formatter, buffer, items) = (&problem.formatter, &mut self.buffer, pattern.iter().map(|item| item.0));
        buffer.push(b'[');
        formatter.write_ids(buffer, [ordinary_support], b",[");
        if !problem.is_plain() {
            formatter.write_ids(buffer, items, b"],[");
            formatter.write_ids(buffer, members.iter().map(|member| member.0), b"]]");
        } else if pattern.is_empty() {
            formatter.write_ids(buffer, items, b"],[");
            formatter.write_ids(buffer, 0..support, b"]]");
        } else {
            formatter.write_ids(buffer, items, b"]]");
        }
        self.flush_cell();
        // The components of one item set are patterns of their own.
        if let Some(&member) = members.first().filter(|_| problem.is_local()) {
            self.batch.extend_key(problem.network.node_names.get(member.0));
        }
        Measures { support, ordinary_support, score: problem.compute_score(support, edge_count, degree_sum) }
    }

    /// Returns the conditional lift of the rule.
    pub(super) fn push_rule(&mut self, rule: &Rule) -> f64 {
        let (problem, &Rule { antecedent, added_items, pattern, pattern_id, measures }) = (self.problem, rule);
        let Measures { support, ordinary_support, score } = measures;
        let is_obvious = added_items.iter().all(|&item| problem.items.is_implied(item, pattern));
        let ordinary_antecedent_support =
            if problem.is_plain() { support } else { problem.extents.count_nodes(antecedent) };
        let lift = self.compute_lift(added_items, pattern);

        self.batch.push_integer(pattern_id);
        self.push_items(antecedent, antecedent);
        if problem.is_local() {
            self.batch.push_null();
        } else {
            self.push_items(added_items, if is_obvious { added_items } else { pattern });
        }
        let score = if problem.has_edges() { problem.network.unscale_modularity(score) } else { score as f64 };
        self.batch
            .push_integer(support)
            .push_integer(support)
            .push_real(1.0)
            .push_real(lift)
            .push_real(score)
            .push_integer(is_obvious);
        self.buffer.push(b'[');
        problem.formatter.write_ids(&mut self.buffer, [ordinary_antecedent_support, ordinary_support], b",[");
        problem.formatter.write_ids(&mut self.buffer, antecedent.iter().map(|item| item.0), b"]]");
        self.flush_cell();
        f64::from(ordinary_antecedent_support) / f64::from(ordinary_support)
    }

    /// Returns the confidence, which is 1, over the rate of `added_items` among the nodes of the type of `pattern`.
    fn compute_lift(&self, added_items: &[ItemId], pattern: &[ItemId]) -> f64 {
        let MiningProblem { items, extents, .. } = self.problem;
        let is_type = |item: &&ItemId| items.get(**item).column_kind == ColumnKind::NodeType;
        let type_item = if items.has_type_labels { pattern.iter().find(is_type) } else { None };
        let conclusion: SmallVec<ItemId, 32> = added_items.iter().chain(type_item).copied().collect();
        let population = extents.count_nodes(type_item.map_or(&[], std::slice::from_ref));
        f64::from(population) / f64::from(extents.count_nodes(&conclusion))
    }

    fn push_items(&mut self, items: &[ItemId], context: &[ItemId]) {
        self.problem.formatter.write_pattern(&mut self.buffer, items, context);
        self.flush_cell();
    }

    fn push_id_list(&mut self, prefix: u8, ids: impl Iterator<Item = u32>, suffix: u8) {
        self.buffer.push(prefix);
        self.problem.formatter.write_ids(&mut self.buffer, ids, &[suffix]);
        self.flush_cell();
    }

    fn flush_cell(&mut self) {
        self.batch.push_text(str::from_utf8(&self.buffer).expect("the buffer is a concatenation of UTF-8 strings"));
        self.buffer.clear();
    }
}

/// Stores the extent of each frequent item and the frequent items of each node. The views derive the members of plain
/// patterns from them. `written_count` is the number of batches that are stored, so a stopped call can be repeated.
pub(super) fn write_items(
    problem: &MiningProblem,
    items_by_node: &Adjacency<ItemId>,
    written_count: &mut usize,
    writer: &mut ResultWriter,
) -> Result<()> {
    let run_id = writer.run_id();
    let mut skipped_count = *written_count;
    let mut write_batch = |batch| {
        if skipped_count > 0 {
            skipped_count -= 1;
        } else {
            writer.write_rows(batch)?;
            *written_count += 1;
        }
        problem.context.check_cancelled()
    };
    let mut batch = RowBatch::new(RUNS);
    batch.push_integer(run_id).push_count(problem.network.edge_count()).push_integer(!problem.is_plain());
    write_batch(batch)?;

    let mut is_frequent = vec![false; problem.items.len()];
    items_by_node.entries().iter().for_each(|item| is_frequent[item.index()] = true);
    for chunk in &problem.items.ids().filter(|item| is_frequent[item.index()]).chunks(RowBatch::CAPACITY) {
        let mut builder = BatchBuilder::new(problem, ITEMS);
        for id in chunk {
            let (item, extent) = (problem.items.get(id), problem.items.get_extent(id));
            builder.batch.push_integer(run_id).push_integer(id.0).push_text(&item.name).push_text(&item.field);
            builder
                .batch
                .push_optional_integer(item.implied_by.map(|tighter| tighter.0.into()))
                .push_count(extent.len());
            builder.push_id_list(b'[', extent.iter().map(|node| node.0), b']');
        }
        write_batch(builder.batch)?;
    }
    for chunk in &(0..items_by_node.row_count()).chunks(RowBatch::CAPACITY) {
        let mut builder = BatchBuilder::new(problem, NODES);
        for node in chunk {
            builder.batch.push_integer(run_id).push_count(node);
            builder.push_id_list(b',', items_by_node.row(node).iter().map(|item| item.0), b',');
        }
        write_batch(builder.batch)?;
    }
    Ok(())
}
