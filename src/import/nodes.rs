//! Reads node tables, attribute lists and similarity tables.

use std::collections::HashSet;

use fixedbitset::FixedBitSet;
use rust_decimal::Decimal;

use super::builder::ImportBuilder;
use super::error::ParseError;
use super::node_keys::{NodeKeyResolver, find_equivalent_node, find_key_column, find_named_column};
use super::numbers::NumberFormat;
use super::table::Table;
use super::value_column::ValueColumn;
use super::{baskets, exported, headers, numbers, values};
use crate::Result;
use crate::graph::{Attribute, LabelId, NodeId};

const ATTRIBUTE_HEADERS: [&str; 5] = ["attribute", "attributes", "item", "tag", "feature"];
const PENALTY_HEADERS: [&str; 4] = ["penalty", "cost", "distance", "dissimilarity"];
const SIMILARITY_HEADERS: [&str; 4] = ["similarity", "identity", "score", "pident"];

/// Assigns `label` to `node` unless it is empty. Returns an error if the node has a different label.
pub(super) fn assign_label(builder: &mut ImportBuilder, node: NodeId, label: &str) -> Result<(), ParseError> {
    let graph = &mut builder.graph;
    match graph.node_label_name(node) {
        existing if existing == label || label.is_empty() => Ok(()),
        "" => {
            let label = graph.add_label(label);
            graph.set_label(node, label);
            Ok(())
        }
        existing => Err(ParseError::ConflictingLabels {
            node: graph.node_name(node).into(),
            first: existing.into(),
            second: label.into(),
        }),
    }
}

/// Adds the labels in `value` to `node`. Under the name `labels` they are a list, as in `A;B`, `:A:B` or `["A","B"]`.
pub(super) fn add_labels(builder: &mut ImportBuilder, node: NodeId, field: &str, value: &str, is_export: bool) {
    let is_list = field.len() > "label".len() && headers::normalize_name(field) == "labels";
    let array = value.strip_prefix('[').and_then(|items| items.strip_suffix(']'));
    let names = match array {
        _ if is_export => exported::split_values(value),
        _ if !is_list => vec![value.to_owned()],
        Some(items) => items.split(',').map(|item| item.trim_matches([' ', '"', '\'']).to_owned()).collect(),
        None if value.starts_with(':') => value.split(':').map(str::to_owned).collect(),
        None => value.split([';', '|']).map(str::to_owned).collect(),
    };
    for name in names {
        let label = builder.graph.add_label(name.trim());
        builder.graph.add_node_label(node, label);
    }
}

pub(super) fn read_nodes(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    table.find_header(builder, |row| row.iter().any(headers::is_node_header))?;
    let origin = table.origin;
    if table.header().is_none() && table.width() > 2 {
        return Err(origin.create_error(ParseError::MissingNodeHeader));
    }
    let key = find_key_column(&table, builder)?;
    builder.has_node_fields = true;
    let find_selected = |name: &Option<String>| name.as_ref().map(|name| table.find_column(name)).transpose();
    let name = find_selected(&builder.options.node_name).map_err(|error| origin.create_error(error))?;
    let label = find_selected(&builder.options.node_label).map_err(|error| origin.create_error(error))?;
    let default_label =
        if table.header().is_some() { find_named_column(&table, &["labels", "label"]) } else { Some(1) };
    // Gephi repeats the id in a column named Label, which would give every node a unique label.
    let is_display_name = |&column: &usize| {
        find_named_column(&table, &["id"]) == Some(key) && table.iter_values(key).eq(table.iter_values(column))
            || Some(column) == name
    };
    let label = label.or(default_label.filter(|column| table.is_export() || !is_display_name(column)));
    let display_name = find_named_column(&table, &["label"]).filter(is_display_name);
    let is_export = table.is_export();
    let mut fields = Vec::new();
    for column in 0..table.width() {
        let header = table.get_column_name(column);
        let field =
            if is_export { exported::parse_node_field(&header) } else { headers::get_plain_name(&header) }.to_owned();
        let is_unnamed = table.header().is_some_and(|names| headers::is_unnamed_header(&names[column]));
        let role = match Some(column) {
            _ if column == key => "node",
            item if item == label => "label",
            item if item == name => "name",
            item if item == display_name || is_unnamed => "ignored",
            _ => "attribute",
        };
        builder.record_column(&header, role);
        if role == "attribute" {
            let values = ValueColumn::new(&table, column, false, builder).with_serial_dates(&table, builder);
            values.report_format(&table, builder);
            let is_item_list = table.width() == 2 && headers::normalize_name(&field) == "attribute";
            fields.push((values, if is_item_list { String::new() } else { field }));
        }
    }
    let mut resolver = NodeKeyResolver::new(&table, key, builder);
    let label_field = label.map(|column| table.get_column_name(column)).unwrap_or_default();
    // `Person;Actor` is a list under any header, if one of its parts also occurs alone.
    let has_label_lists = label.is_some_and(|column| {
        let labels: HashSet<&str> = table.iter_values(column).collect();
        labels
            .iter()
            .filter(|list| list.contains(';'))
            .flat_map(|list| list.split(';'))
            .any(|it| labels.contains(it.trim()))
    });
    let label_field = if has_label_lists { "labels".to_owned() } else { label_field };
    let (mut labelled_nodes, mut names) = (FixedBitSet::new(), Vec::new());
    table.for_each_row(builder, |builder, row| {
        let node = resolver.resolve_node(row, builder)?;
        if let Some(label) = label.map(|column| row.get(column)).filter(|label| !label.is_empty()) {
            // A label in the node table overrides one from the edge list.
            if !labelled_nodes.contains(node.index()) {
                labelled_nodes.grow_and_insert(node.index());
                builder.graph.set_label(node, LabelId::NONE);
            }
            add_labels(builder, node, &label_field, label, is_export);
        }
        names.extend(name.map(|column| (node, row.get(column).to_owned())));
        for (values, field) in fields.iter().take_while(|(values, _)| values.column < row.cells.len()) {
            let value = &*values.read_value(row, builder)?;
            if is_export {
                exported::split_values(value)
                    .iter()
                    .for_each(|value| builder.graph.add_attribute(node, Attribute { field, value }));
            } else if !value.is_empty() {
                builder.graph.add_attribute(node, Attribute { field, value });
            }
        }
        Ok::<_, ParseError>(())
    })?;
    builder.graph.rename_nodes(&names);
    resolver.finish(origin)
}

/// Reads rows of (node, item...) or (node, field, value). Any other table is read as a node table.
pub(super) fn read_attributes(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    table.find_header(builder, |row| row.iter().any(headers::is_node_header))?;
    let key = find_key_column(&table, builder)?;
    let pair = find_named_column(&table, &["field", "key", "attribute"]).zip(find_named_column(&table, &["value"]));
    let items = find_named_column(&table, &ATTRIBUTE_HEADERS).filter(|&column| column != key);
    if table.header().is_some() && table.width() > 2 && pair.is_none() && items.is_none() {
        if let Some(start) = table.split_header().and_then(|(names, rows)| baskets::find_one_hot_start(&names, rows)) {
            return baskets::read_one_hot(table, (start == 1).then_some(0), builder);
        }
        return read_nodes(table, builder);
    }
    let is_item = |column| column != key && pair.is_none() && items.is_none_or(|items| items == column);
    for column in 0..table.width() {
        let role = match pair {
            _ if column == key => "node",
            Some((field, _)) if column == field => "field",
            Some((_, value)) if column == value => "value",
            _ if is_item(column) => "attribute",
            _ => "ignored",
        };
        builder.record_column(&table.get_column_name(column), role);
    }
    let (origin, mut resolver) = (table.origin, NodeKeyResolver::new(&table, key, builder));
    // Each field has values of its own type, so only a number that has one reading is converted.
    let number_format = NumberFormat::detect(std::iter::empty(), builder.options.decimal_separator);
    if table.header().is_none() {
        table.remove_width_limit();
    }
    table.for_each_row(builder, |builder, row| {
        let node = resolver.resolve_node(row, builder)?;
        let items = row.iter().enumerate().filter(|&(column, _)| is_item(column)).map(|(_, item)| ("", item));
        for (field, value) in items.chain(pair.map(|(field, value)| (row.get(field), row.get(value)))) {
            if !value.is_empty() {
                let number = number_format.normalize(value).ok().filter(|_| pair.is_some() && !numbers::is_code(value));
                builder.graph.add_attribute(node, Attribute { field, value: number.as_deref().unwrap_or(value) });
            }
        }
        Ok::<_, ParseError>(())
    })?;
    resolver.finish(origin)
}

pub(super) fn read_similarities(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    table.find_header(builder, |row| {
        row.iter().any(|name| PENALTY_HEADERS.contains(&headers::normalize_name(name).as_str()))
    })?;
    let named_column = find_named_column(&table, &PENALTY_HEADERS);
    if let Some(column) = find_named_column(&table, &SIMILARITY_HEADERS).filter(|_| named_column.is_none()) {
        return Err(table
            .origin
            .create_error(ParseError::SimilarityInsteadOfPenalty((&table.get_column_name(column)).into())));
    }
    let penalty_column = named_column.unwrap_or(2);
    let is_named = |column: usize| table.header().is_none_or(|names| !names[column].is_empty());
    let mut node_columns = (0..table.width()).filter(|&column| column != penalty_column && is_named(column));
    let (Some(first), Some(second), true) = (node_columns.next(), node_columns.next(), penalty_column < table.width())
    else {
        return Err(table.origin.create_error(ParseError::MissingSimilarityColumns));
    };
    for column in 0..table.width() {
        let role =
            [(first, "node"), (second, "other"), (penalty_column, "penalty")].into_iter().find(|item| item.0 == column);
        builder.record_column(&table.get_column_name(column), role.map_or("ignored", |(_, role)| role));
    }
    let number_format = NumberFormat::detect(table.iter_values(penalty_column), builder.options.decimal_separator);
    table.for_each_row(builder, |builder, row| {
        let penalty = parse_penalty(row.get(penalty_column), number_format)?;
        match [first, second].map(|column| find_equivalent_node(row.get(column), builder)) {
            [Some(node), Some(second)] => builder.graph.add_similarity(node, second, penalty),
            _ => builder.increment_counter("rows about unknown nodes, skipped", row.line),
        }
        Ok::<_, ParseError>(())
    })
}

fn parse_penalty(text: &str, number_format: NumberFormat) -> Result<Decimal, ParseError> {
    let number = match number_format.normalize(text) {
        Err(error @ ParseError::AmbiguousNumber(_)) => return Err(error),
        number => number.ok(),
    };
    match number.and_then(|number| values::parse_decimal(&number)) {
        None => Err(ParseError::InvalidPenalty(text.into())),
        Some(penalty) if penalty < Decimal::ZERO => Err(ParseError::NegativePenalty(text.into())),
        Some(penalty) => Ok(penalty.abs()),
    }
}
