//! Reads transactions: one set of items per line, or a one-hot table. Each row is a node, and its items are attributes.

use std::collections::{HashMap, HashSet};

use itertools::{Either, Itertools};

use super::builder::ImportBuilder;
use super::endpoint_lists::ListSyntax;
use super::error::ParseError;
use super::table::{Row, Table};
use super::{headers, numbers, values};
use crate::Result;
use crate::graph::Attribute;

const ITEM_SEPARATORS: [char; 3] = [',', ';', '|'];
const QUOTES: [char; 2] = ['"', '\''];

/// Whether a table without a header has one set of items per line. A table that may be an edge list does not qualify.
pub(super) fn is_basket_list(table: &Table) -> bool {
    const MIN_SORTED_WIDTH: usize = 6;
    let rows = table.sample();
    if table.header().is_some() || rows.is_empty() {
        return false;
    }
    let has_distinct_items = |row: &Row| {
        row.iter().take(row.width()).all(|item| !item.is_empty()) && row.iter().take(row.width()).all_unique()
    };
    let is_sorted = |row: &Row| row.parse_integers().is_some_and(|ids| ids.is_sorted());
    // Three items per line cannot be distinguished from triples, except by the name of the file.
    let file_name = table.origin.name.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let is_named =
        headers::split_words(&file_name).iter().any(|word| headers::contains_word("basket baskets itemsets", word));
    let columns: Vec<HashSet<&str>> = (0..3).map(|column| table.iter_values(column).collect()).collect();
    let other_items = || rows.iter().flat_map(|row| row.iter().skip(1)).filter(|item| !item.is_empty());
    // The first column of an adjacency list or a node table is unique. That of a FIMI file usually is not.
    let has_repeated_first_item = columns[0].len() < table.iter_values(0).count();
    let is_adjacency_list = other_items().filter(|item| columns[0].contains(item)).count() * 2 >= other_items().count();
    let is_leading_item = |item: &str| columns[..2].iter().any(|items| items.contains(item));
    let has_moving_items = rows.iter().flat_map(|row| row.iter().skip(2)).any(is_leading_item);
    let is_ragged = rows.iter().map(Row::width).unique().count() >= 3;
    let is_fimi = rows.iter().all(is_sorted) && (is_ragged || rows.len() > 1 && rows[0].width() >= MIN_SORTED_WIDTH);
    // The labels of triples are not nodes, whereas an item occurs in any column.
    let is_mixed = |column: usize| {
        let is_in_other_column = |item: &&&str| (0..3).any(|other| other != column && columns[other].contains(**item));
        !columns[column].is_empty()
            && columns[column].iter().filter(is_in_other_column).count() * 2 >= columns[column].len()
    };
    let (number_count, item_count) =
        (other_items().filter(|item| numbers::is_numeric(item)).count(), other_items().count());
    let are_names_mixed = number_count * 2 < item_count && rows.len() > 2 && (0..3).all(is_mixed);
    // In a format such as DIMACS, keywords are followed by numbers.
    let has_keywords = number_count * 2 > item_count && !table.iter_values(0).any(numbers::is_numeric);
    let has_header = rows.iter().take(Table::HEADER_SEARCH_ROWS).any(|row| headers::has_endpoint_names(row.iter()))
        || rows[0].iter().filter(|cell| headers::is_common_header(cell)).count() >= 2;
    let has_times = rows.iter().take(Table::HEADER_SEARCH_ROWS).flat_map(Row::iter).any(super::dates::is_date);
    !has_header
        && !has_times
        && rows.iter().all(has_distinct_items)
        && !has_keywords
        && (has_repeated_first_item && (is_fimi || is_ragged && has_moving_items || are_names_mixed)
            || is_fimi && !is_adjacency_list
            || is_named && has_moving_items)
        || table.comments().iter().any(|line| line.starts_with("@ITEM="))
}

/// Whether the header is `Item1,Item2,Item3`, and so on.
pub(super) fn has_item_columns(table: &Table) -> bool {
    let is_item = |(number, name): (usize, &&str)| {
        ["item", "product"].iter().any(|stem| headers::normalize_name(name) == format!("{stem}{number}"))
    };
    table.split_header().is_some_and(|(names, _)| names.len() > 2 && (1..).zip(&names).all(is_item))
}

/// Whether the table has a key and a column `items` whose cells are lists.
pub(super) fn has_item_lists(table: &Table) -> bool {
    table.split_header().is_some_and(|(names, rows)| {
        matches!(names[..], [_, name] if headers::contains_word("items products itemset", &headers::normalize_name(name)))
            && rows.iter().any(|row| row.get(1).contains(ITEM_SEPARATORS))
    })
}

fn read_item_lists(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    table.find_header(builder, |_| true)?;
    builder.record_column(&table.get_column_name(0), "node");
    builder.record_column(&table.get_column_name(1), "items");
    let syntax = ListSyntax::new(ITEM_SEPARATORS);
    table.for_each_row(builder, |builder, row| {
        let key = Some(row.get(0)).filter(|key| !key.is_empty()).ok_or(ParseError::MissingNode)?;
        let node = builder.graph.add_node(key);
        // In an array, a quoted item may contain a separator.
        let items = match row.get(1) {
            cell if cell.starts_with(['[', '{']) => Either::Left(syntax.split_cell(cell)),
            cell => Either::Right(cell.split(ITEM_SEPARATORS).map(|item| item.trim().trim_matches(QUOTES))),
        };
        for value in items.filter(|item| !item.trim_matches(QUOTES).is_empty()) {
            builder.graph.add_attribute(node, Attribute { field: "", value });
        }
        Ok::<_, ParseError>(())
    })
}

/// Returns the first item column of a one-hot table: 1 if its first column is a key or a row index, otherwise 0.
pub(super) fn find_one_hot_start(names: &[&str], rows: &[Row]) -> Option<usize> {
    let is_used = |column: usize| !names[column].is_empty() || rows.iter().any(|row| !row.get(column).is_empty());
    let names = &names[..=(0..names.len()).rfind(|&column| is_used(column))?];
    let is_boolean = |column: usize| rows.iter().all(|row| values::parse_boolean(row.get(column)).is_some());
    let start = usize::from(headers::is_unnamed_header(names.first()?) || !is_boolean(0));
    let has_item_names = names[start..].iter().all(|name| !name.is_empty())
        && !names[start..].iter().all(|name| {
            values::parse_boolean(name).is_some() && !matches!(name.as_bytes(), [b'A'..=b'z'])
                || start == 0 && numbers::is_numeric(name)
        });
    // `x` and `y` in one table are values, not two ways to write true.
    let true_cells = rows.iter().flat_map(|row| row.iter().skip(start)).filter(|cell| cell.len() == 1 && *cell != "1");
    (names.len() >= start + 2
        && !rows.is_empty()
        && has_item_names
        && (start..names.len()).all(is_boolean)
        && true_cells.filter(|cell| values::parse_boolean(cell) == Some(true)).all_equal())
    .then_some(start)
}

/// Whether `table` is a one-hot table without names for its rows. With names it is an incidence matrix.
pub(super) fn is_anonymous_one_hot(table: &Table) -> bool {
    let Some((names, rows)) = table.split_header() else { return false };
    let is_square = table.is_fully_sampled() && rows.len() == names.iter().filter(|name| !name.is_empty()).count();
    let has_row_numbers = || {
        (0_usize..2).any(|first| (first..).zip(rows).all(|(number, row)| row.get(0).parse() == Ok(number)))
            && names[1..].iter().all(|name| values::parse_number(name.trim_start_matches(['X', 'V'])).is_none())
    };

    !headers::has_endpoint_names(names.iter())
        && names.len() > 2
        && find_one_hot_start(&names, rows).is_some_and(|start| match start {
            0 => !is_square && (table.is_fully_sampled() || rows.len() > names.len()),
            _ => has_row_numbers() && headers::is_row_index_header(names[0]),
        })
}

pub(super) fn read_baskets(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    if has_item_lists(&table) {
        return read_item_lists(table, builder);
    }
    let one_hot_start = table.split_header().and_then(|(names, rows)| find_one_hot_start(&names, rows));
    if let Some(start) = one_hot_start.filter(|_| builder.options.get_has_header() != Some(false)) {
        table.find_header(builder, |_| true)?;
        return read_one_hot(table, (start == 1).then_some(0), builder);
    }
    if builder.options.header || has_item_columns(&table) {
        table.find_header(builder, |_| true)?;
    }
    builder.add_format_detail("one set of items per line, each a node that is named by its number");
    // SPMF declares the name of each item as `@ITEM=1=apple`.
    let declarations = table.comments().iter().filter_map(|line| line.strip_prefix("@ITEM=")?.split_once('='));
    let item_names: HashMap<String, String> = declarations.map(|(id, name)| (id.to_owned(), name.to_owned())).collect();
    let mut row_count = 0_u64;
    table.remove_width_limit();
    table.for_each_row(builder, |builder, row| {
        row_count += 1;
        let node = builder.graph.add_node(itoa::Buffer::new().format(row_count));
        for item in row.iter().filter(|item| !item.is_empty()) {
            builder
                .graph
                .add_attribute(node, Attribute { field: "", value: item_names.get(item).map_or(item, String::as_str) });
        }
        Ok::<_, ParseError>(())
    })
}

/// Gives each node the headers of its true cells as items. Without a `key_column`, the rows are numbered from 1.
pub(super) fn read_one_hot(table: Table, key_column: Option<usize>, builder: &mut ImportBuilder) -> Result<()> {
    builder.add_format_detail("a one-hot table");
    let names = (0..table.width()).map(|column| table.get_column_name(column)).collect_vec();
    for (column, name) in names.iter().enumerate() {
        builder.record_column(name, if Some(column) == key_column { "node" } else { "item" });
    }
    let (mut row_count, mut resolver) =
        (0_u64, super::node_keys::NodeKeyResolver::new(&table, key_column.unwrap_or(0), builder));
    let origin = table.origin;
    table.for_each_row(builder, |builder, row| {
        row_count += 1;
        let node = match key_column {
            Some(_) => resolver.resolve_node(row, builder)?,
            None => builder.graph.add_node(itoa::Buffer::new().format(row_count)),
        };
        for (column, name) in names.iter().enumerate().filter(|&(column, _)| Some(column) != key_column) {
            if values::parse_boolean(row.get(column))
                .ok_or_else(|| ParseError::unexpected("0 or 1", row.get(column)))?
            {
                builder.graph.add_attribute(node, Attribute { field: "", value: name });
            }
        }
        Ok::<_, ParseError>(())
    })?;
    resolver.finish(origin)
}
