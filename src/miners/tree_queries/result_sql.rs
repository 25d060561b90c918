//! The stock SQL for what Rust code does with a frequency table: selecting its stored rows, and numbering them for the
//! rule joins. These statements are stored so that a client can repeat a run. graphlode does not execute them.

use std::sync::Arc;

use itertools::Itertools;

use super::equivalence::Equivalences;
use super::storage::USER_TEMPLATE_ID;
use crate::levelwise::{Execution, GraphTables, Join, Purpose, Statement, compute_min_count};
use crate::pattern::tree::{Column, Mapping, NodeKind, Template};
use crate::search::Ratio;
use crate::sql::{self, Expr, FrequencyTable, Operators, Relation, Select};

/// The conditions on the stored rows of a frequency table that do not depend on its template.
#[derive(Clone, Copy)]
pub(super) struct RowSelection {
    /// A node that one of the constants must equal.
    pub mention: Option<u32>,
    /// Whether a constant must have its label from `constant_label`.
    pub has_secondary_labels: bool,
}

/// The queries of one template in the catalog.
pub(super) struct RuleInput<'a> {
    /// The template id. The negated id denotes that template without the label of its variable.
    pub id: i64,
    pub template: &'a Template,
    pub equivalences: &'a Equivalences,
    pub table: &'a Relation,
}

/// Selects the stored rows of the frequency table `f{id}` into `template_{id}`, with names for ids and `support` last.
pub(super) fn generate_results(
    id: usize,
    description: &str,
    (template, equivalences): (&Template, &Equivalences),
    mention: Option<u32>,
    graph: &GraphTables,
) -> Statement {
    let (names, mut inputs) = (template.get_column_names(), Vec::from_iter(graph.constant_labels.clone()));
    let selection = RowSelection { mention, has_secondary_labels: graph.constant_labels.is_some() };
    let values = template.columns.iter().zip(&names).map(|(column, name)| {
        let table = if matches!(column, Column::Constant(_)) { &graph.node_names } else { &graph.label_names };
        (table.look_up_name(sql::column("f", name), &mut inputs), name)
    });
    let select = select_stored_rows(id, template, equivalences, selection).columns_as(values);
    let sql = select.columns_as([(sql::column("f", "n"), "support")]).into_sql();
    Statement { inputs, ..Statement::new(Purpose::Results, format!("template_{id}"), description, sql) }
}

/// The statement of the table that the rule joins read for `entry`. It adds the columns `id`, which is the row index,
/// and `threshold`, which is the lowest support of a confident rule with that antecedent.
pub(super) fn generate_rule_input(entry: &RuleInput, selection: RowSelection, min_confidence: Ratio) -> Arc<Statement> {
    let (table, count) = (entry.table, sql::column("f", "n"));
    let rows = match entry.id {
        ..0 => Select::from_table(sql::subquery(select_label_antecedents(entry), "f")),
        id if id as usize == USER_TEMPLATE_ID => Select::from_table(sql::subquery(select_only_row(entry), "f")),
        id => select_stored_rows(id as usize, entry.template, entry.equivalences, selection),
    };
    let keys = table.columns.iter().map(|name| sql::column("f", name));
    let index = sql::row_number(Vec::new(), keys.clone()).minus(sql::integer_literal(1));
    let threshold = compute_min_count(min_confidence, &count);
    let sql = rows.columns(keys.chain([count])).columns_as([(index, "id"), (threshold, "threshold")]).into_sql();
    let statement = Statement::new(Purpose::Rules, &table.name, "the queries of one template, numbered", sql);
    statement.record_execution(Execution::Native { row_count: table.row_count(), call: None });
    Arc::new(statement)
}

/// The rows of `f{id}` that are cores and minimal under the automorphisms, as in [`Equivalences::is_representative`].
fn select_stored_rows(id: usize, template: &Template, equivalences: &Equivalences, selection: RowSelection) -> Select {
    let keys = template.get_column_names().iter().map(|name| sql::column("f", name)).collect_vec();
    // The columns that `mapping` changes, and their images, as two row values.
    let build_operands = |mapping: &Mapping| {
        let changes = mapping.columns.iter().enumerate().filter(|&(column, &image)| column != image);
        let (columns, images): (Vec<Expr>, Vec<Expr>) =
            changes.map(|(column, &image)| (keys[column].clone(), keys[image].clone())).unzip();
        (!columns.is_empty()).then(|| (sql::tuple(columns), sql::tuple(images)))
    };
    let automorphisms = equivalences.automorphisms.iter().unique_by(|mapping| &mapping.columns);
    let is_minimum = automorphisms.filter_map(build_operands).map(|(key, image)| image.gt_eq(key));
    let is_core = equivalences.folds.iter().filter_map(build_operands).map(|(key, image)| image.not_equals(key));
    let labelled_constants =
        template.iter_nodes(NodeKind::Constant).filter(|_| selection.has_secondary_labels).enumerate();
    let has_stored_label = labelled_constants.filter_map(|(column, node)| {
        let label = keys[template.find_column(Column::NodeLabel(node))?].clone();
        let labels = Select::from_table(sql::table("constant_label")).columns(["v", "label"].map(sql::identifier));
        Some(sql::tuple(vec![keys[column].clone(), label]).in_subquery(labels))
    });
    let has_mention = selection.mention.map(|node| {
        let constants = keys[..template.count_nodes(NodeKind::Constant)].iter().cloned();
        let conditions = constants.map(|constant| constant.equals(sql::integer_literal(node)));
        sql::disjunction(conditions).unwrap_or_else(|| sql::integer_literal(0).equals(sql::integer_literal(1)))
    });
    let is_exact = sql::column("f", "n").less_than(sql::integer_literal(FrequencyTable::OVERFLOW));
    Select::from_table(sql::aliased_table(&format!("f{id}"), "f"))
        .filter(is_minimum.chain(is_core).chain(has_stored_label).chain(has_mention).chain([is_exact]))
}

/// Counts a template of one edge whose variable has no label. Its lowest stored count serves as the minimum support.
fn select_label_antecedents(entry: &RuleInput) -> Select {
    let (template, mut join) = (entry.template, Join::default());
    let variable = template.find_first_variable();
    let edge_label = join.add_edge("e", [0, 1], template.tree.get_parent(1).1);
    join.add_table(sql::table("node"), "node", &[(1 - variable, "v")]);
    let keys = template.columns.iter().map(|&column| match column {
        Column::Constant(node) => join.get_node(node),
        Column::EdgeLabel(_) => edge_label.clone(),
        Column::NodeLabel(_) => sql::column("node", "label"),
    });
    let count = sql::count_distinct(join.get_node(variable));
    let min_count = entry.table.as_table().iter().map(|(_, count)| count).min().unwrap_or(FrequencyTable::OVERFLOW);
    (join.select(Join::NO_NODES).columns_as(keys.clone().zip(&entry.table.columns)))
        .columns_as([(count.clone(), "n")])
        .group_by(keys)
        .having(count.gt_eq(sql::integer_literal(min_count)))
}

/// Selects the key and the frequency of a user's antecedent as literals. An antecedent without answers has no row.
fn select_only_row(entry: &RuleInput) -> Select {
    let (rows, names) = (entry.table.as_table(), &entry.table.columns);
    let (key, count) = rows.iter().next().map_or((vec![0; names.len()], 0), |(key, count)| (key.to_vec(), count));
    Select::without_from()
        .columns_as(key.into_iter().map(sql::integer_literal).zip(names))
        .columns_as([(sql::integer_literal(count), "n")])
        .filter([sql::integer_literal(count).gt_eq(sql::integer_literal(1))])
}
