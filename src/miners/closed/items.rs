//! The items of a graph: its attributes and node labels, with numeric columns discretised into bounds.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::error::OptionError;
use super::options::Options;
use crate::graph::binning::{Cuts, MAX_CATEGORICAL_VALUES, Number, compute_quantiles};
use crate::graph::{Adjacency, Graph, LabelId, NodeId};
use crate::pattern::name::quote_name;
use crate::statistics::has_type_labels;

const IDENTIFIER_WORDS: [&str; 8] = ["id", "uid", "key", "pk", "code", "zip", "phone", "identifier"];

/// Fewer distinct small integers can be consecutive by coincidence.
const MIN_ROW_NUMBER_COUNT: usize = 20;

/// The index of an item. Column items come first, then the plain items by name. The bounds of a column are adjacent and
/// ascending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ItemId(pub u32);

impl ItemId {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a null model randomises a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ColumnKind {
    #[default]
    SingleValued,
    /// Some node has several values.
    MultiValued,
    /// The node label, if it is a type. It is never randomised.
    NodeType,
}

pub(super) struct Item {
    pub name: String,
    /// Empty for a plain item.
    pub field: String,
    pub column_kind: ColumnKind,
    /// The next tighter bound in the same direction, which is the previous or the next item.
    pub implied_by: Option<ItemId>,
}

#[derive(Default)]
pub(super) struct Items {
    items: Vec<Item>,
    extents: Adjacency<NodeId>,
    /// The cut points of each numeric column, sorted by column name.
    pub cuts: Vec<Cuts>,
    /// The numeric columns that are not cut because they hold identifiers.
    pub identifier_fields: Vec<String>,
    pub has_type_labels: bool,
}

/// A value of a column, with the nodes that have it.
type Cell<'a> = (&'a str, &'a [NodeId]);

impl Items {
    pub(super) fn from_graph(graph: &Graph, options: &Options) -> Result<Self, OptionError> {
        let pairs = graph.node_attributes().iter().map(|&(node, attribute)| (attribute as usize, node));
        let by_attribute = Adjacency::from_pairs(graph.attributes().len(), pairs);
        let labels =
            graph.nodes().flat_map(|node| graph.iter_node_labels(node).map(move |label| (label.index(), node)));
        let by_label = Adjacency::from_pairs(graph.label_count(), labels.collect::<Vec<_>>().into_iter());

        let mut columns: BTreeMap<&str, Vec<Cell>> = BTreeMap::new();
        for (index, attribute) in graph.attributes().enumerate() {
            columns.entry(attribute.field).or_default().push((attribute.value, by_attribute.row(index)));
        }
        let label_field = if columns.contains_key("label") { "node label" } else { "label" };
        for label in (0..by_label.row_count()).filter(|&label| !by_label.row(label).is_empty()) {
            columns
                .entry(label_field)
                .or_default()
                .push((graph.label_name(LabelId(label as u32)), by_label.row(label)));
        }
        if columns.is_empty() {
            return Err(OptionError::NoAttributes);
        }
        validate_fields(&columns, options)?;

        let has_type_labels = !by_label.entries().is_empty() && has_type_labels(graph);
        let mut items = Self { has_type_labels, ..Self::default() };
        let plain = columns.remove("").unwrap_or_default();
        for (&field, cells) in columns.iter().filter(|(field, _)| !contains_name(&options.ignore, field)) {
            let first_index = items.len();
            items.add_column(field, cells, options, field == label_field)?;
            let kind = if field == label_field && has_type_labels {
                ColumnKind::NodeType
            } else {
                classify_column(cells, graph.node_count())
            };
            items.set_column_kind(first_index, kind);
        }
        let (first_index, kind) = (items.len(), classify_column(&plain, graph.node_count()));
        items.add_plain(plain.into_iter().filter(|(name, _)| !contains_name(&options.ignore, name)));
        items.set_column_kind(first_index, kind);
        if items.items.is_empty() { Err(OptionError::AllIgnored) } else { Ok(items) }
    }

    fn set_column_kind(&mut self, first_index: usize, kind: ColumnKind) {
        self.items[first_index..].iter_mut().for_each(|item| item.column_kind = kind);
    }

    fn add_column(
        &mut self,
        field: &str,
        cells: &[Cell],
        options: &Options,
        is_label: bool,
    ) -> Result<(), OptionError> {
        let explicit_cuts = options.cuts.iter().find(|cuts| cuts.field == field);
        let present = cells.iter().filter(|(value, _)| !Number::is_missing(value));
        let numbers: Result<Vec<_>, &str> =
            present.map(|&(value, nodes)| Number::parse(value).map(|number| (number, nodes)).ok_or(value)).collect();
        match (numbers, explicit_cuts) {
            (Err(value), Some(_)) => {
                return Err(OptionError::NotNumeric { field: field.to_owned(), value: value.to_owned() });
            }
            (Ok(numbers), Some(cuts)) => self.add_bounds(field, &numbers, &cuts.points),
            (Ok(mut numbers), None)
                if !numbers.is_empty() && !is_label && !contains_name(&options.categorical, field) =>
            {
                numbers.sort_by(|a, b| a.0.cmp(&b.0));
                let group_by_value = || numbers.chunk_by(|a, b| a.0 == b.0);
                let counts = group_by_value()
                    .map(|group| (&group[0].0, group.iter().map(|cell| cell.1.len()).sum()))
                    .collect_vec();
                let has_many_values = counts.len() > MAX_CATEGORICAL_VALUES;
                if has_many_values && !is_identifier(field, &counts) {
                    self.add_bounds(field, &numbers, &compute_quantiles(&counts, options.bins as usize));
                } else {
                    self.identifier_fields.extend(has_many_values.then(|| field.to_owned()));
                    for group in group_by_value() {
                        self.add_item(field, format!("{field}={}", group[0].0.text), None, merge_extents(group.iter()));
                    }
                }
            }
            _ => cells
                .iter()
                .for_each(|(value, nodes)| self.add_item(field, format!("{field}={value}"), None, nodes.to_vec())),
        }
        Ok(())
    }

    fn add_bounds(&mut self, field: &str, numbers: &[(Number, &[NodeId])], points: &[Number]) {
        for (index, point) in points.iter().enumerate() {
            let tighter = (index + 1 < points.len()).then(|| ItemId(self.len() as u32 + 1));
            let above = merge_extents(numbers.iter().filter(|(number, _)| number > point));
            self.add_item(field, format!("{field}>{}", point.text), tighter, above);
        }
        for (index, point) in points.iter().enumerate() {
            let tighter = (index > 0).then(|| ItemId(self.len() as u32 - 1));
            let at_or_below = merge_extents(numbers.iter().filter(|(number, _)| number <= point));
            self.add_item(field, format!("{field}<={}", point.text), tighter, at_or_below);
        }
        self.cuts.push(Cuts { field: field.to_owned(), points: points.to_vec() });
    }

    /// A plain item with the name of a column item is merged with it if their extents are equal, and is quoted
    /// otherwise.
    fn add_plain<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) {
        let existing_items: FxHashMap<String, ItemId> =
            self.ids().map(|item| (self.get(item).name.clone(), item)).collect();
        for (name, nodes) in cells {
            match existing_items.get(name) {
                None => self.add_item("", name.to_owned(), None, nodes.to_vec()),
                Some(&existing) if self.get_extent(existing) == nodes => {}
                Some(_) => self.add_item("", quote_name(name), None, nodes.to_vec()),
            }
        }
    }

    fn add_item(&mut self, field: &str, name: String, implied_by: Option<ItemId>, extent: Vec<NodeId>) {
        self.items.push(Item { name, field: field.to_owned(), column_kind: ColumnKind::default(), implied_by });
        self.extents.push(extent);
    }

    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = ItemId> + Clone + use<> {
        (0..self.items.len() as u32).map(ItemId)
    }

    pub(super) fn get(&self, item: ItemId) -> &Item {
        &self.items[item.index()]
    }

    /// Returns the nodes that have `item`, in ascending order.
    pub(super) fn get_extent(&self, item: ItemId) -> &[NodeId] {
        self.extents.row(item.index())
    }

    /// Returns the sorted items of each node, restricted to the items that at least `min_support` nodes have.
    pub(super) fn group_by_node(&self, node_count: usize, min_support: u32) -> Adjacency<ItemId> {
        let frequent = self.ids().filter(|&item| self.get_extent(item).len() >= min_support as usize);
        Adjacency::from_pairs(
            node_count,
            frequent.flat_map(|item| self.get_extent(item).iter().map(move |node| (node.index(), item))),
        )
    }

    /// Whether a tighter bound in the sorted `pattern` implies `item`.
    #[inline]
    pub(super) fn is_implied(&self, item: ItemId, pattern: &[ItemId]) -> bool {
        self.get(item).implied_by.is_some_and(|tighter| pattern.binary_search(&tighter).is_ok())
    }
}

/// Whether the ascending values in `counts`, each with its node count, name things instead of measuring them: they are
/// integers, and either the last word of `field` says so, or they are row numbers.
fn is_identifier(field: &str, counts: &[(&Number, usize)]) -> bool {
    let word_start = field.char_indices().tuple_windows().filter_map(|((_, previous), (index, current))| {
        (!previous.is_alphanumeric() || (previous.is_lowercase() && current.is_uppercase())).then_some(index)
    });
    let last_word = field[word_start.last().unwrap_or(0)..].to_lowercase();
    let Ok(values) = counts.iter().map(|(number, _)| number.text.parse::<u128>()).collect::<Result<Vec<_>, _>>() else {
        return false;
    };
    let has_row_numbers = counts.len() >= MIN_ROW_NUMBER_COUNT
        && counts.iter().all(|&(_, node_count)| node_count == 1)
        && values[values.len() - 1] <= values.len() as u128;
    IDENTIFIER_WORDS.contains(&last_word.as_str()) || (has_row_numbers && last_word != "rank")
}

fn classify_column(cells: &[Cell], node_count: usize) -> ColumnKind {
    let mut has_value = FixedBitSet::with_capacity(node_count);
    let has_duplicate = cells.iter().flat_map(|cell| cell.1).any(|node| has_value.put(node.index()));
    if has_duplicate { ColumnKind::MultiValued } else { ColumnKind::SingleValued }
}

fn contains_name(list: &[String], name: &str) -> bool {
    list.iter().any(|entry| entry == name)
}

fn merge_extents<'a>(cells: impl Iterator<Item = &'a (Number, &'a [NodeId])>) -> Vec<NodeId> {
    cells.flat_map(|(_, nodes)| nodes.iter().copied()).sorted_unstable().dedup().collect()
}

fn validate_fields(columns: &BTreeMap<&str, Vec<Cell>>, options: &Options) -> Result<(), OptionError> {
    let is_plain_item = |name: &str| columns.get("").is_some_and(|cells| cells.iter().any(|cell| cell.0 == name));
    let ignored = options.ignore.iter().unique().filter(|name| !is_plain_item(name));
    let field_names =
        options.cuts.iter().map(|cuts| &cuts.field).chain(options.categorical.iter().unique()).chain(ignored);
    if let Some(name) = field_names.clone().find(|name| name.is_empty() || !columns.contains_key(name.as_str())) {
        let available = columns.keys().filter(|field| !field.is_empty()).map(|&field| field.to_owned()).collect();
        return Err(OptionError::UnknownField { name: name.clone(), available });
    }
    field_names.duplicates().next().map_or(Ok(()), |name| Err(OptionError::DuplicateField(name.clone())))
}
