//! The columns of the items, by which the summary recognises results that are similar or true by construction.

use std::cell::RefCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::items::{ColumnKind, Item, ItemId, Items};
use super::sets::is_subset;
use crate::graph::binning::is_looser_bound;

/// A column of plain items with at most this many items is taken to encode one scale.
const MAX_PLAIN_SCALE_ITEMS: usize = 6;

pub(super) struct Columns<'a> {
    items: &'a Items,
    items_by_column: FxHashMap<&'a str, Vec<ItemId>>,
    /// Caches [`Self::determines_column`].
    dependencies: RefCell<FxHashMap<[&'a str; 2], bool>>,
}

impl<'a> Columns<'a> {
    pub(super) fn new(items: &'a Items) -> Self {
        let mut items_by_column = FxHashMap::<_, Vec<_>>::default();
        items.ids().for_each(|item| items_by_column.entry(infer_column(items.get(item))).or_default().push(item));
        Self { items, items_by_column, dependencies: RefCell::default() }
    }

    pub(super) fn get_name(&self, item: ItemId) -> &'a str {
        infer_column(self.items.get(item))
    }

    /// Whether the column of `item` is one quantity or one dichotomy, so that results on its other items state the same.
    pub(super) fn is_scale(&self, item: ItemId) -> bool {
        let (Item { name, field, .. }, column) = (self.items.get(item), self.get_name(item));
        let max_item_count = if field.is_empty() { MAX_PLAIN_SCALE_ITEMS } else { 2 };
        self.is_distinctive(column)
            && (name[column.len().min(name.len())..].starts_with(['<', '>'])
                || self.items_by_column[column].len() <= max_item_count)
    }

    /// Returns `items` without those that another of them, or one of `context`, implies by construction.
    pub(super) fn remove_derived_items(&self, items: &[ItemId], context: &[ItemId]) -> Vec<ItemId> {
        let mut retained = items.to_vec();
        for index in (0..items.len()).rev() {
            let item = retained.remove(index);
            if !retained.iter().chain(context).any(|&source| self.is_derived(item, source)) {
                retained.insert(index, item);
            }
        }
        retained
    }

    /// Whether `item` is a looser bound than `source`, a wider range of the same scale, or a value of a column that is a
    /// function of the column of `source`, as the country is of the city.
    fn is_derived(&self, item: ItemId, source: ItemId) -> bool {
        let [target_item, source_item] = [item, source].map(|item| self.items.get(item));
        let [target_column, source_column] = [item, source].map(|item| self.get_name(item));
        if target_column == source_column {
            return is_looser_bound(&target_item.name, [source_item.name.as_str()])
                || (target_item.field.is_empty()
                    && self.is_distinctive(target_column)
                    && is_subset(self.items.get_extent(source), self.items.get_extent(item)));
        }
        let is_category = |item: &Item| {
            item.column_kind == ColumnKind::SingleValued && self.items.cuts.iter().all(|cuts| cuts.field != item.field)
        };
        is_category(target_item) && is_category(source_item) && self.determines_column(source_column, target_column)
    }

    /// Whether the nodes of each item of `source` all have one item of `target`, or all have none.
    fn determines_column(&self, source: &'a str, target: &'a str) -> bool {
        *self.dependencies.borrow_mut().entry([source, target]).or_insert_with(|| {
            let pair_with_nodes = |&item: &ItemId| self.items.get_extent(item).iter().map(move |&node| (node, item));
            let target_items: FxHashMap<_, _> = self.items_by_column[target].iter().flat_map(pair_with_nodes).collect();
            let has_one_value =
                |&item: &ItemId| self.items.get_extent(item).iter().map(|node| target_items.get(node)).all_equal();
            self.items_by_column[source].iter().all(has_one_value)
        })
    }

    /// Whether two items of `column` have more in common than any two items.
    pub(super) fn is_distinctive(&self, column: &str) -> bool {
        !column.is_empty() && (self.items_by_column.len() > 1 || self.is_field(column))
    }

    /// Whether `column` is one of the input, and not inferred from the names of plain items.
    pub(super) fn is_field(&self, column: &str) -> bool {
        !self.items.get(self.items_by_column[column][0]).field.is_empty()
    }
}

/// Returns the field of `item`. That of a plain item is its name up to a separator or a digit: `role` for `role::program`,
/// `age` for `age<=40` and `y` for `y2003`. It is empty if there is neither.
fn infer_column(item: &Item) -> &str {
    if !item.field.is_empty() {
        return &item.field;
    }
    let end =
        item.name.find([':', '=', '<', '>']).or_else(|| item.name.find(|character: char| character.is_ascii_digit()));
    &item.name[..end.unwrap_or(0)]
}
