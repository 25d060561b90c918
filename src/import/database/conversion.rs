//! Applies a mapping to loaded tables, and reports what became of each table and column.

use std::collections::HashMap;

use itertools::Itertools;

use super::data::{Cell, ColumnData, StorageClass, TableData, find_table};
use super::derivation::add_derived_attribute;
use super::inference::get_default_edge_label;
use super::key_index::{KeyIndex, Target};
use super::mapping::{Mapping, Reference, TableKind, TableMapping, build_mapping_error};
use super::node_names::{NodeTable, add_nodes};
use super::profile::{ColumnProfile, ColumnTimes, ValueType, is_number};
use super::reference_errors::ResolvedReference;
use crate::graph::{Edge, NodeId, TimeInterval, TimeUnit};
use crate::import::builder::ImportBuilder;
use crate::import::values;
use crate::text::{format_count, format_number};
use crate::{Error, Result};

/// Adds the nodes and edges of `tables`, which correspond to `mapping.tables`.
pub(super) fn convert_tables(tables: &[TableData], mapping: &Mapping, builder: &mut ImportBuilder) -> Result<()> {
    let value_tables = collect_node_types(tables, mapping)?;
    let mut node_tables = Vec::new();
    for (data, entry) in tables.iter().zip(&mapping.tables).filter(|(_, entry)| entry.kind == TableKind::Nodes) {
        let [key, display_name] = [&entry.key, &entry.display_name].map(|names| get_columns(data, names));
        let (key, display_name) = (data.select_columns(&key?), data.select_columns(&display_name?));
        node_tables.push(NodeTable { data, label: entry.get_label(), key, display_name, is_in_source: true });
    }
    for data in &value_tables {
        let key = data.select_columns(&[0]);
        let has_names = value_tables.len() == 1 && node_tables.is_empty() || !key[0].iter_values().all(is_number);
        let display_name = if has_names { key.clone() } else { Vec::new() };
        node_tables.push(NodeTable { data, label: data.name(), key, display_name, is_in_source: false });
    }
    builder.task.start_stage("naming rows", None);
    let first_nodes = add_nodes(&node_tables, &mut builder.graph, builder.task)?;
    let (mut edge_count, mut attribute_count) = (0, 0);
    for (table, entry) in tables.iter().zip(&mapping.tables) {
        let is_link_table = entry.kind == TableKind::Edges;
        edge_count += table.row_count * if is_link_table { 1 } else { entry.references.len() };
        attribute_count += table.row_count * if is_link_table { 0 } else { entry.attributes.len() };
        attribute_count += table.row_count * entry.derived.len();
    }
    builder.graph.reserve(edge_count, attribute_count);
    let times = parse_times(tables, mapping, builder)?;
    let mut converter = Converter { mapping, node_tables, first_nodes, indexes: HashMap::new(), builder };
    for ((table, entry), times) in tables.iter().zip(&mapping.tables).zip(times) {
        converter.builder.task.start_stage(format!("linking {}", entry.name), None);
        converter.convert_table(table, entry, &times)?;
    }
    for (reason, names) in group_by_reason(&mapping.left_out) {
        builder.add_note(format!("Left out ({reason}): {names}"));
    }
    Ok(())
}

fn get_columns(table: &TableData, names: &[String]) -> Result<Vec<usize>> {
    let get_column = |name: &String| {
        table.schema.find_column(name).ok_or_else(|| {
            let available = table.schema.columns.iter().map(|column| &column.name).join(", ");
            build_mapping_error(format_args!("table '{}' has no column '{name}'; it has: {available}", table.name()))
        })
    };
    names.iter().map(get_column).collect()
}

/// Returns a table of the distinct values of each node type.
fn collect_node_types(tables: &[TableData], mapping: &Mapping) -> Result<Vec<TableData>> {
    let mut typed_columns = Vec::new();
    for (table, entry) in tables.iter().zip(&mapping.tables) {
        for reference in &entry.references {
            match (&reference.table, &reference.node_type, &get_columns(table, &reference.columns)?[..]) {
                (Some(_), None, [_, ..]) => {}
                (None, Some(node_type), &[column]) => typed_columns.push((node_type, &table.columns[column])),
                _ => {
                    return Err(build_mapping_error(format_args!(
                        "each reference of table '{}' needs either 'columns' and 'table', or one column and 'node_type'",
                        entry.name
                    )));
                }
            }
        }
    }
    typed_columns.sort_by_key(|pair| pair.0);
    let groups = typed_columns.chunk_by(|a, b| a.0 == b.0);
    Ok(groups.map(|group| TableData::from_distinct_values(group[0].0, group.iter().map(|pair| pair.1))).collect())
}

/// Returns for each table the interval of each row, or no intervals if it has no time column. All have the same scale.
fn parse_times(tables: &[TableData], mapping: &Mapping, builder: &mut ImportBuilder) -> Result<Vec<Vec<TimeInterval>>> {
    let mut columns = Vec::new();
    for (table, entry) in tables.iter().zip(&mapping.tables) {
        let column = get_columns(table, entry.time.as_slice())?.pop().map(|column| &table.columns[column]);
        let parse_column = |column| {
            let message =
                || format!("the dates of table '{}' may be day-first or month-first; set `dates`", entry.name);
            Ok::<_, Error>((
                column,
                ColumnTimes::parse(column, builder.options).ok_or_else(|| Error::invalid_argument(message()))?,
            ))
        };
        columns.push(column.map(parse_column).transpose()?);
    }
    match columns.iter().flatten().map(|(_, parsed)| parsed.are_dates).all_equal_value() {
        Ok(true) => builder.graph.set_time_unit(TimeUnit::UnixSeconds),
        Err(_) if columns.iter().any(Option::is_some) => {
            return Err(build_mapping_error("some 'time' columns hold dates and others plain numbers"));
        }
        _ => {}
    }
    let all_times = || columns.iter().flatten().flat_map(|(_, parsed)| parsed.times.iter().flatten());
    let exact_decimals = all_times().map(|time| time.count_decimals()).max().unwrap_or(0);
    let decimals = (1..=exact_decimals).rfind(|&decimals| all_times().all(|time| time.to_scaled(decimals).is_some()));
    let decimals = decimals.unwrap_or(0);
    builder.graph.set_time_decimals(decimals);
    let list_intervals = |(table, column): (&TableData, &Option<(&ColumnData, ColumnTimes)>)| {
        let Some((column, parsed)) = column else { return Vec::new() };
        let times = parsed.times.iter().map(|&time| time?.to_scaled(decimals)).collect_vec();
        let get_interval = |row| times[column.get_code(row)?].and_then(|time| TimeInterval::new(time, time));
        (0..table.row_count).map(|row| get_interval(row).unwrap_or(TimeInterval::ALWAYS)).collect()
    };
    Ok(tables.iter().zip(&columns).map(list_intervals).collect())
}

/// Returns each reason with the names that it applies to.
fn group_by_reason<'a>(reasons: impl IntoIterator<Item = (&'a String, &'a String)>) -> Vec<(&'a String, String)> {
    let groups = reasons.into_iter().map(|(name, reason)| (reason, name)).into_group_map();
    groups.into_iter().sorted().map(|(reason, names)| (reason, names.into_iter().join(", "))).collect()
}

struct Converter<'a, 'options> {
    mapping: &'a Mapping,
    node_tables: Vec<NodeTable<'a>>,
    /// The node of the first row of each of `node_tables`.
    first_nodes: Vec<NodeId>,
    /// The index of each referenced node table and key.
    indexes: HashMap<(usize, Vec<usize>), KeyIndex>,
    builder: &'a mut ImportBuilder<'options>,
}

impl Converter<'_, '_> {
    fn convert_table(&mut self, table: &TableData, entry: &TableMapping, intervals: &[TimeInterval]) -> Result<()> {
        let attributes = get_columns(table, &entry.attributes)?;
        let directed = !self.builder.options.undirected;
        let create_edge = |row: usize, source, target, label| Edge {
            source,
            target,
            label,
            directed,
            interval: intervals.get(row).copied().unwrap_or(TimeInterval::ALWAYS),
        };
        self.report_table(table, entry);
        let endpoints = match (entry.kind, &entry.references[..]) {
            (TableKind::Nodes, references) => {
                let first_node = self.first_nodes[self.find_node_table(&entry.name, true).expect("it holds nodes")];
                let get_node = |row: usize| NodeId(first_node.0 + row as u32);
                for reference in references {
                    let label = reference.label.as_deref().unwrap_or_else(|| get_default_edge_label(reference));
                    let targets = self.resolve_reference(table, entry, reference, &format!("edge {label} to"))?;
                    let label = self.builder.graph.add_label(label);
                    for (row, target) in targets.into_iter().enumerate().filter_map(|(row, it)| Some((row, it?))) {
                        self.builder.graph.add_edge(create_edge(row, get_node(row), target, label));
                    }
                }
                self.add_attributes(table, &attributes, first_node)?;
                vec![(0..table.row_count).map(|row| Some(get_node(row))).collect()]
            }
            (TableKind::Edges, [source, target]) => {
                let sources = self.resolve_reference(table, entry, source, "from")?;
                let targets = self.resolve_reference(table, entry, target, "to")?;
                let (graph, mut properties) = (&mut self.builder.graph, Vec::new());
                let label = graph.add_label(entry.get_label());
                for (row, endpoints) in sources.iter().zip(&targets).enumerate() {
                    self.builder.task.check_cancelled()?;
                    let (&Some(source), &Some(target)) = endpoints else { continue };
                    properties.clear();
                    let values = attributes.iter().map(|&column| table.columns[column].get_text(row));
                    properties.extend(entry.attributes.iter().map(String::as_str).zip(values));
                    let record = graph.add_record(&mut properties);
                    graph.add_edge_with_record(create_edge(row, source, target, label), record);
                }
                vec![sources, targets]
            }
            (TableKind::Edges, references) => {
                let (name, count) = (&entry.name, references.len());
                return Err(build_mapping_error(format_args!(
                    "table '{name}' has the kind 'edges', which needs 2 references and not {count}"
                )));
            }
        };
        if let Some(time) = &entry.time {
            let untimed_count = intervals.iter().filter(|&&interval| interval == TimeInterval::ALWAYS).count() as u64;
            let remark = format!(" ({} without one)", format_count(untimed_count, "row", "rows"));
            self.builder.add_note(format!("  time: {time}{}", if untimed_count > 0 { &remark } else { "" }));
        }
        if !entry.attributes.is_empty() {
            let role = if entry.kind == TableKind::Nodes { "attributes" } else { "properties" };
            self.builder.add_note(format!("  {role}: {}", entry.attributes.join(", ")));
        }
        let mut fields = Vec::new();
        for derived in &entry.derived {
            self.builder.task.check_cancelled()?;
            let (columns, options) =
                (table.select_columns(&get_columns(table, &derived.columns)?), self.builder.options);
            fields.push(add_derived_attribute(
                (table, entry),
                (derived, &columns),
                &endpoints,
                options,
                &mut self.builder.graph,
            )?);
        }
        if !fields.is_empty() {
            let role = if entry.kind == TableKind::Nodes { "derived" } else { "derived for both ends" };
            self.builder.add_note(format!("  {role}: {}", fields.join(", ")));
        }
        self.report_unused_columns(table, entry);
        Ok(())
    }

    fn find_node_table(&self, name: &str, is_in_source: bool) -> Option<usize> {
        self.node_tables.iter().position(|table| match is_in_source {
            true => table.is_in_source && find_table(std::slice::from_ref(table.data), name).is_some(),
            false => !table.is_in_source && table.label == name,
        })
    }

    /// Returns the node that each row refers to. `role` introduces the target in the report.
    fn resolve_reference(
        &mut self,
        table: &TableData,
        entry: &TableMapping,
        reference: &Reference,
        role: &str,
    ) -> Result<Vec<Option<NodeId>>> {
        let (name, columns) = (reference.get_target_name(), reference.columns.join(", "));
        let build_error = |cause| {
            build_mapping_error(format_args!("'{columns}' of table '{}' refers to '{name}', {cause}", table.name()))
        };
        let parent_index = (self.find_node_table(name, reference.table.is_some()))
            .ok_or_else(|| build_error("which is not mapped with the kind 'nodes'"))?;
        let parent = self.node_tables[parent_index].data;
        let parent_entry = self.mapping.tables.iter().find(|entry| entry.name.eq_ignore_ascii_case(name));
        let key = match parent_entry.filter(|_| reference.table.is_some()) {
            Some(entry) => get_columns(parent, if reference.key.is_empty() { &entry.key } else { &reference.key })?,
            None => vec![0],
        };
        if key.len() != reference.columns.len() {
            return Err(build_error("whose 'key' has a different number of columns"));
        }
        let first_key_column = &parent.columns[key[0]];
        let index = self.indexes.entry((parent_index, key)).or_insert_with_key(|(_, key)| KeyIndex::new(parent, key));
        let targets = index.iter_targets(table, &get_columns(table, &reference.columns)?).collect_vec();
        self.builder.task.check_cancelled()?;

        let mut remarks = Vec::from_iter(reference.inferred.then(|| "inferred".to_owned()));
        remarks.extend(reference.node_type.as_ref().map(|_| "a node for each value".to_owned()));
        for (kind, description) in [(Target::Null, "NULL"), (Target::Dangling, "dangling")] {
            let count = targets.iter().filter(|&&target| target == kind).count() as u64;
            remarks.extend((count > 0).then(|| format!("{} {description}", format_number(count))));
        }
        let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
        self.builder.add_note(format!("  {columns}: {role} {name}{remarks}"));
        let own_key = get_columns(table, if entry.key.is_empty() { &table.schema.primary_key } else { &entry.key })?;
        let resolved = ResolvedReference { table, key: table.select_columns(&own_key), parent, targets: &targets };
        let mut errors = resolved.list_dangling_keys(&get_columns(table, &reference.columns)?, first_key_column);
        if let Some(example) = errors.first() {
            let hint =
                example.expected.as_ref().map(|key| format!(", which is spelled '{key}' there")).unwrap_or_default();
            let (rows, table, value) = (format_count(errors.len() as u64, "row", "rows"), table.name(), &example.found);
            self.builder.add_warning(format!(
                "Dangling keys: in {rows} of {table}, {columns} is not in {name}, such as '{value}'{hint}."
            ));
        }
        for (copy, original) in &reference.copies {
            let [copy, original] = [copy, original].map(std::slice::from_ref);
            errors.extend(
                resolved.list_differing_copies(get_columns(table, copy)?[0], get_columns(parent, original)?[0]),
            );
        }
        self.builder.graph.add_reference_errors(errors);
        let first_node = self.first_nodes[parent_index];
        Ok(targets.into_iter().map(|target| Some(NodeId(first_node.0 + target.get_row()? as u32))).collect())
    }

    /// A value that is not a number is left out of a numeric column, because it would make the column categorical. A
    /// text such as `NA` is missing in a text column only if the table also uses it for missing numbers.
    fn add_attributes<'t>(&mut self, table: &'t TableData, columns: &[usize], first_node: NodeId) -> Result<()> {
        let is_numeric = |&column: &usize| {
            ColumnProfile::new(&table.schema.columns[column], &table.columns[column]).value_type == ValueType::Number
        };
        let numeric_columns = columns.iter().copied().filter(is_numeric).collect_vec();
        let texts = numeric_columns.iter().flat_map(|&column| table.columns[column].iter_values());
        let texts = texts.filter(|cell| cell.class == StorageClass::Text).map(|cell| cell.text.trim());
        let markers = texts.filter(|text| values::is_missing(text)).chain(["", "N/A"]).unique().collect_vec();
        for &column in columns {
            self.builder.task.check_cancelled()?;
            let (field, data) = (&table.schema.columns[column].name, &table.columns[column]);
            let (is_numeric, mut wrong_type_count) = (numeric_columns.contains(&column), 0);
            let select_value = |(cell, row_count): (Cell<'t>, usize)| {
                let has_wrong_type = cell.class == StorageClass::Blob
                    || cell.class == StorageClass::Text && is_numeric && !is_number(cell);
                let value = Some(cell.text.trim()).filter(|value| !markers.contains(value))?;
                wrong_type_count += if has_wrong_type { row_count as u64 } else { 0 };
                (!has_wrong_type).then_some(value)
            };
            let values = data.iter_values().zip(data.count_rows_by_value()).map(select_value).collect_vec();
            let cells =
                (0..table.row_count).filter_map(|row| Some((NodeId(first_node.0 + row as u32), data.get_code(row)?)));
            self.builder.graph.add_attribute_column(field, &values, cells);
            if wrong_type_count > 0 {
                let values = match is_numeric {
                    true => format_count(wrong_type_count, "value that is not a number", "values that are not numbers"),
                    false => format_count(wrong_type_count, "blob", "blobs"),
                };
                self.builder.add_note(format!("  {field}: {values}, left out"));
            }
        }
        Ok(())
    }

    fn report_table(&mut self, table: &TableData, entry: &TableMapping) {
        let mut parts = vec![format_count(table.row_count as u64, "row", "rows")];
        parts[0] += if entry.kind == TableKind::Nodes { " as nodes" } else { " as edges" };
        parts.extend((entry.get_label() != entry.name).then(|| format!("label {}", entry.get_label())));
        if entry.kind == TableKind::Nodes {
            parts.push(match (&entry.key[..], table.rowids.is_empty()) {
                ([], true) => "no key".to_owned(),
                ([], false) => "key rowid".to_owned(),
                (key, _) if table.schema.primary_key.is_empty() => format!("key {} (inferred)", key.join(" + ")),
                (key, _) => format!("key {}", key.join(" + ")),
            });
            parts.extend(
                (!entry.display_name.is_empty()).then(|| format!("named by {}", entry.display_name.join(" + "))),
            );
        }
        self.builder.add_note(format!("{}: {}", entry.name, parts.join(", ")));
    }

    fn report_unused_columns(&mut self, table: &TableData, entry: &TableMapping) {
        let default_reason = "not in the mapping".to_owned();
        let names = table.schema.columns.iter().map(|column| &column.name);
        let unused = names.filter(|name| !entry.iter_used_columns().any(|used| used.eq_ignore_ascii_case(name)));
        let reasons = unused.map(|name| (name, entry.left_out.get(name).unwrap_or(&default_reason)));
        let groups =
            group_by_reason(reasons).into_iter().map(|(reason, names)| format!("{names} ({reason})")).join("; ");
        if !groups.is_empty() {
            self.builder.add_note(format!("  left out: {groups}"));
        }
    }
}
