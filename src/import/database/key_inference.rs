//! Finds the key of each table and its foreign keys, whether or not the schema declares them.

use std::cell::RefCell;
use std::collections::HashMap;

use itertools::Itertools;

use super::data::{TableData, find_table};
use super::key_index::{KeyIndex, Target};
use super::mapping::Reference;
use super::naming;
use super::profile::{ColumnProfile, ValueType};
use crate::import::headers;

/// The share of a column's values that must be keys of a table, if the column is named after that key.
const MIN_NAMED_SHARE: f64 = 0.8;

/// The same, if only the values suggest the reference.
const MIN_UNNAMED_SHARE: f64 = 0.95;

/// Fewer distinct texts than this may be keys of another table by coincidence.
const MIN_UNNAMED_VALUES: usize = 3;

/// The share of a column's values that must be keys of rows that refer back, for a reference such as a capital.
const MIN_MUTUAL_SHARE: f64 = 0.8;

/// The number of rows after which a candidate that mostly dangles is rejected.
const PROBE_ROWS: usize = 1000;

/// A column with at most this many distinct values is an attribute rather than one side of a table of pairs.
const MAX_CATEGORY_VALUES: usize = 10;

/// The rating of a reference that only the values suggest. It is worse than that of any name.
const UNNAMED_RATING: u8 = u8::MAX;

pub(super) struct KeyFinder<'a> {
    tables: &'a [TableData],
    profiles: &'a [Vec<ColumnProfile>],
    /// The key columns of each table. They are empty if it has no key.
    pub keys: Vec<Vec<usize>>,
    /// The key of each table if it is one column, and then each other column that has a distinct value in every row.
    unique_columns: Vec<Vec<usize>>,
    /// By table and columns.
    indexes: RefCell<HashMap<(usize, Vec<usize>), KeyIndex>>,
}

impl<'a> KeyFinder<'a> {
    pub fn new(tables: &'a [TableData], profiles: &'a [Vec<ColumnProfile>]) -> Self {
        let keys = tables.iter().zip(profiles).map(|(table, profiles)| find_key(tables, table, profiles)).collect_vec();
        let list_unique_columns = |(table, profiles, key): (&TableData, &Vec<ColumnProfile>, &Vec<usize>)| {
            let is_unique = |&column: &usize| {
                profiles[column].distinct_count == table.row_count
                    && (profiles[column].value_type == ValueType::Text
                        || naming::is_key_name(&table.schema.columns[column].name))
            };
            key.iter()
                .copied()
                .filter(|_| key.len() == 1)
                .chain((0..profiles.len()).filter(is_unique))
                .unique()
                .collect()
        };
        let unique_columns = itertools::izip!(tables, profiles, &keys).map(list_unique_columns).collect();
        Self { tables, profiles, keys, unique_columns, indexes: RefCell::default() }
    }

    /// Returns the references of table `index`, in the order of their columns. `excluded_columns` get no inferred one.
    pub fn list_references(&self, index: usize, excluded_columns: &[usize]) -> Vec<Reference> {
        let table = &self.tables[index];
        let mut references = self.list_declared_references(table);
        let is_free = |references: &[Reference], column: usize| {
            let name = &table.schema.columns[column].name;
            !excluded_columns.contains(&column) && references.iter().all(|reference| !reference.columns.contains(name))
        };
        for (parent, key) in self.keys.iter().enumerate().filter(|&(parent, key)| parent != index && key.len() > 1) {
            if let Some(columns) = table.find_columns(&self.tables[parent].list_column_names(key))
                && columns.iter().all(|&column| is_free(&references, column))
                && !columns.iter().sorted().eq(self.keys[index].iter().sorted())
                && self.is_included(index, &columns, (parent, key), MIN_UNNAMED_SHARE)
            {
                references.push(self.create_reference(index, &columns, (parent, key)));
            }
        }
        for column in 0..table.columns.len() {
            if is_free(&references, column) {
                references.extend(self.infer_reference(index, column, &references));
            }
        }
        self.add_node_types(index, &mut references, is_free);
        references.sort_by_key(|reference| table.find_columns(&reference.columns));
        references
    }

    fn list_declared_references(&self, table: &TableData) -> Vec<Reference> {
        let references = table.schema.foreign_keys.iter().filter_map(|foreign_key| {
            let parent_index = find_table(self.tables, &foreign_key.table)?;
            let parent = &self.tables[parent_index];
            let key = match foreign_key.key.is_empty() {
                true => self.keys[parent_index].clone(),
                false => parent.find_columns(&foreign_key.key)?,
            };
            let columns = table.find_columns(&foreign_key.columns).filter(|columns| columns.len() == key.len())?;
            Some(Reference {
                columns: table.list_column_names(&columns),
                table: Some(parent.name().to_owned()),
                key: parent.list_column_names(&key),
                ..Reference::default()
            })
        });
        references.unique_by(|reference| (reference.columns.clone(), reference.table.clone())).collect()
    }

    /// Returns the reference to the table whose key fits `column` best by name, among those that contain its values.
    fn infer_reference(&self, index: usize, column: usize, known: &[Reference]) -> Option<Reference> {
        let (name, profile) = (&self.tables[index].schema.columns[column].name, self.profiles[index][column]);
        let is_own_key = self.keys[index] == [column];
        let is_unique = self.unique_columns[index].contains(&column);
        let rate_key = |parent: usize, key: usize| {
            let (table, is_primary) = (&self.tables[parent], self.keys[parent] == [key]);
            let stem = naming::strip_role_suffix(name).unwrap_or(name);
            let rating = naming::rate_reference_name(stem, table.name(), &table.schema.columns[key].name);
            let are_texts = [profile, self.profiles[parent][key]].iter().all(|it| it.value_type == ValueType::Text);
            match rating {
                // Beside a reference to the same table, such a column is a copy, as `billing_address` is.
                _ if !is_primary && known.iter().any(|reference| reference.table.as_deref() == Some(table.name())) => {
                    None
                }
                Some(3..) if !is_primary => None,
                // Two tables with the same key refer to each other only if one is named after it.
                _ if is_own_key || is_unique && !is_primary => rating.filter(|&rating| rating == 0 && parent != index),
                None if !is_primary => None,
                None if parent == index && naming::is_self_reference_name(name) => Some(0),
                None => (are_texts && profile.distinct_count >= MIN_UNNAMED_VALUES).then_some(UNNAMED_RATING),
                // `products.product` is the name of the row, and no reference.
                Some(_) if parent == index && profile.distinct_count == table.row_count => None,
                Some(_) => rating,
            }
        };
        let keys = self
            .unique_columns
            .iter()
            .enumerate()
            .flat_map(|(parent, keys)| keys.iter().map(move |&key| (parent, key)));
        let candidates = keys.filter_map(|(parent, key)| Some((rate_key(parent, key)?, parent, key)));
        // Of several tables with the same key, the entity is the one that the key is named after, or else the largest.
        let get_rank = |&(rating, parent, key): &(u8, usize, usize)| {
            let table = &self.tables[parent];
            let is_extension = naming::rate_reference_name(&table.schema.columns[key].name, table.name(), "").is_none();
            (rating, self.keys[parent] != [key], is_extension, std::cmp::Reverse(table.row_count))
        };
        let (_, parent, key) = candidates.sorted_by_key(get_rank).find(|&(rating, parent, key)| {
            let min_share = if rating == UNNAMED_RATING { MIN_UNNAMED_SHARE } else { MIN_NAMED_SHARE };
            self.is_included(index, &[column], (parent, &[key]), min_share)
        })?;
        Some(self.create_reference(index, &[column], (parent, &[key])))
    }

    /// Finds the numeric columns of table `index` that select one of the rows that refer to their own row, as the
    /// capital of a country does. `references` has those of each table, and the columns of `index` in it are skipped.
    pub fn list_mutual_references(&self, index: usize, references: &[Vec<Reference>]) -> Vec<Reference> {
        let table = &self.tables[index];
        let is_candidate = |&column: &usize| {
            let (name, profile) = (&table.schema.columns[column].name, self.profiles[index][column]);
            profile.value_type == ValueType::Number
                && profile.distinct_count == profile.present_count
                && profile.distinct_count > MAX_CATEGORY_VALUES
                && self.keys[index] != [column]
                && references[index].iter().all(|reference| !reference.columns.contains(name))
        };
        let (mut columns, mut found) = ((0..table.columns.len()).filter(is_candidate).collect_vec(), Vec::new());
        for (child, reference) in
            references.iter().enumerate().flat_map(|(child, all)| all.iter().map(move |it| (child, it)))
        {
            let (child_table, child_key) = (&self.tables[child], &self.keys[child]);
            if columns.is_empty() || child_key.len() != 1 || reference.table.as_deref() != Some(table.name()) {
                continue;
            }
            let keys = table.find_columns(&reference.key).zip(child_table.find_columns(&reference.columns));
            let Some((key, foreign_key)) = keys else { continue };
            let owners = KeyIndex::new(table, &key).iter_targets(child_table, &foreign_key).collect_vec();
            let child_index = KeyIndex::new(child_table, child_key);
            let is_mutual = |column: &mut usize| {
                let targets = child_index.iter_targets(table, &[*column]).collect_vec().into_iter().enumerate();
                let count = targets.filter(|&(row, it)| it.get_row().and_then(|it| owners[it].get_row()) == Some(row));
                count.count() as f64 >= MIN_MUTUAL_SHARE * self.profiles[index][*column].present_count as f64
            };
            let mutual = columns.extract_if(.., is_mutual);
            found.extend(mutual.map(|column| self.create_reference(index, &[column], (child, child_key))));
        }
        found
    }

    /// Whether at least `min_share` of the values in `columns` of table `index` are in `key` of table `parent`.
    fn is_included(&self, index: usize, columns: &[usize], (parent, key): (usize, &[usize]), min_share: f64) -> bool {
        let mut indexes = self.indexes.borrow_mut();
        let key_index =
            indexes.entry((parent, key.to_vec())).or_insert_with(|| KeyIndex::new(&self.tables[parent], key));
        let (mut found_count, mut total_count, mut loop_count) = (0, 0, 0);
        for (row, target) in
            key_index.iter_targets(&self.tables[index], columns).enumerate().filter(|pair| pair.1 != Target::Null)
        {
            loop_count += usize::from(parent == index && target.get_row() == Some(row));
            found_count += usize::from(target != Target::Dangling);
            total_count += 1;
            if total_count >= PROBE_ROWS && 10 * found_count < total_count {
                return false;
            }
        }
        // A column that mostly equals the key of its own row is an alternative key.
        2 * loop_count < found_count && found_count as f64 >= min_share * total_count as f64
    }

    fn create_reference(&self, index: usize, columns: &[usize], (parent, key): (usize, &[usize])) -> Reference {
        Reference {
            columns: self.tables[index].list_column_names(columns),
            table: Some(self.tables[parent].name().to_owned()),
            key: self.tables[parent].list_column_names(key),
            inferred: true,
            ..Reference::default()
        }
    }

    /// Adds references to things that have no table: the repeated values of a column such as `basket_id`, and the
    /// columns of a table of pairs, such as `(basket, item)` or `(source, target)`.
    fn add_node_types(
        &self,
        index: usize,
        references: &mut Vec<Reference>,
        is_free: impl Fn(&[Reference], usize) -> bool,
    ) {
        let (table, profiles) = (&self.tables[index], &self.profiles[index]);
        let get_name = |column: usize| table.schema.columns[column].name.as_str();
        let is_candidate = |&column: &usize| {
            is_free(references, column)
                && self.keys[index] != [column]
                && matches!(profiles[column].value_type, ValueType::Number | ValueType::Text)
        };
        let candidates = (0..table.columns.len()).filter(is_candidate).collect_vec();
        let is_measure = |column: usize| headers::is_measure_header(get_name(column));
        let pair = candidates.iter().copied().filter(|&column| !is_measure(column)).collect_vec();
        let foreign_keys = self.tables.iter().flat_map(|other| &other.schema.foreign_keys);
        let is_entity = self.keys[index].len() == 1
            || foreign_keys.map(|key| &key.table).any(|name| name.eq_ignore_ascii_case(table.name()));
        let is_category = |&column: &usize| {
            profiles[column].distinct_count <= MAX_CATEGORY_VALUES && !naming::is_key_name(get_name(column))
        };
        // Two categories and a measure describe the row.
        let is_entity = is_entity || candidates.len() > pair.len() && pair.iter().all(is_category);
        let endpoints = pair.iter().copied().take(20).array_combinations().find(|&[first, second]| {
            references.is_empty() && headers::has_endpoint_names([first, second].into_iter().map(get_name))
        });
        // Beside the identifier itself, a column such as `teamIDretro` is its spelling in another system.
        let find_role_type = |column: usize| {
            let is_plain =
                |stem| (0..table.columns.len()).any(|other| naming::strip_id_suffix(get_name(other)) == stem);
            naming::strip_role_suffix(get_name(column)).filter(|&stem| !is_plain(stem))
        };
        let typed_columns = match (endpoints, &pair[..]) {
            (Some([first, second]), _) => vec![(first, "node"), (second, "node")],
            (None, &[first, second]) if references.is_empty() && !is_entity => {
                let [first_type, second_type] = [first, second].map(|column| naming::strip_id_suffix(get_name(column)));
                let are_distinct = headers::suggests_distinct_types([first, second].map(get_name));
                vec![(first, first_type), (second, if are_distinct { second_type } else { first_type })]
            }
            (None, &[column])
                if references.len() == 1 && !is_entity && profiles[column].value_type == ValueType::Text =>
            {
                Vec::from_iter((!profiles[column].is_near_unique()).then(|| (column, get_name(column))))
            }
            _ => (candidates.into_iter())
                .filter(|&column| {
                    (naming::is_identifier_name(get_name(column)) || find_role_type(column).is_some())
                        && !naming::has_calendar_word(get_name(column))
                        && !profiles[column].is_line_number(get_name(column), table.name())
                        && !profiles[column].is_near_unique()
                })
                .map(|column| (column, find_role_type(column).unwrap_or(naming::strip_id_suffix(get_name(column)))))
                .collect(),
        };
        references.extend(typed_columns.into_iter().map(|(column, node_type)| Reference {
            columns: table.list_column_names(&[column]),
            node_type: Some(node_type.to_owned()),
            inferred: true,
            ..Reference::default()
        }));
    }
}

/// Returns the primary key or else a column with a distinct value in each row, if its name or position suggests a key.
fn find_key(tables: &[TableData], table: &TableData, profiles: &[ColumnProfile]) -> Vec<usize> {
    if let Some(key) = table.find_columns(&table.schema.primary_key).filter(|key| !key.is_empty()) {
        return key;
    }
    let is_referenced = || {
        let columns = tables.iter().filter(|other| other.name() != table.name()).flat_map(|it| &it.schema.columns);
        let mut keys = columns.filter(|column| naming::is_key_name(&column.name));
        keys.any(|column| naming::rate_reference_name(&column.name, table.name(), "") == Some(0))
    };
    let rate_column = |column: usize| {
        let name = &table.schema.columns[column].name;
        let is_declared_reference = table.schema.foreign_keys.iter().any(|key| key.columns.contains(name));
        match profiles[column].value_type {
            _ if profiles[column].distinct_count < table.row_count || is_declared_reference => None,
            _ if name.eq_ignore_ascii_case("id") => Some(0),
            _ if naming::rate_reference_name(name, table.name(), "").is_some_and(|rating| rating <= 2) => Some(1),
            _ if column > 0 || headers::has_endpoint_names(table.schema.columns.iter().map(|it| &it.name)) => None,
            ValueType::Text => Some(2),
            _ => {
                (naming::is_key_name(name) || name.to_ascii_lowercase().ends_with("id") || is_referenced()).then_some(2)
            }
        }
    };
    Vec::from_iter((0..profiles.len()).filter_map(|column| Some((rate_column(column)?, column))).min().map(|it| it.1))
}
