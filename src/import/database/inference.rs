//! Decides what each table and column becomes in the graph.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::data::{TableData, find_table};
use super::derivation::infer_derived_attributes;
use super::key_index::{KeyIndex, Target};
use super::key_inference::KeyFinder;
use super::mapping::{Mapping, Reference, TableKind, TableMapping};
use super::naming;
use super::profile::{ColumnProfile, ColumnTimes, ValueType};
use crate::Result;
use crate::import::{Options, headers};
use crate::search::TaskContext;
use crate::text::format_count;

/// A column with fewer distinct values per value than this is a category, even if it is called `name`.
const MIN_NAME_RATIO: f64 = 0.5;

/// The share of the rows that a name and a time must distinguish.
const MIN_DATED_NAME_RATIO: f64 = 0.95;

/// A column whose title does not suggest a name is one only if its values are at most this long.
const MAX_UNTITLED_NAME_BYTES: usize = 40;

/// The share of its rows in which a column must equal one of the referenced row to be a near copy of it.
const MIN_COPY_SHARE: f64 = 0.8;

/// The rows in which a near copy differs are reported if they are at most this share of its rows.
const MAX_COPY_ERROR_SHARE: f64 = 0.1;

/// A column called `day` whose numbers have this many distinct values is the day of a month.
const DAYS_PER_MONTH: std::ops::RangeInclusive<usize> = 28..=31;

/// A column such as `sample_number` with more distinct values than this is a serial number, and not a quantity.
const MAX_NUMBERED_CATEGORIES: usize = 50;

/// A table of two foreign keys that has this many attributes, one of them text, describes entities and not links.
const MIN_ENTITY_ATTRIBUTES: usize = 3;

/// Completes `mapping`, whose `tables` correspond to `tables` and so far name only the columns that were not loaded.
pub(super) fn infer_mapping(
    tables: &[TableData],
    mapping: &mut Mapping,
    options: &Options,
    task: &TaskContext,
) -> Result<()> {
    task.start_stage("finding keys", Some(tables.len() as u64));
    let profile_table = |table: &TableData| -> Vec<_> {
        table
            .schema
            .columns
            .par_iter()
            .zip(&table.columns)
            .map(|(schema, data)| ColumnProfile::new(schema, data))
            .collect()
    };
    let profiles = tables.iter().map(profile_table).collect_vec();
    let (finder, mut references) = (KeyFinder::new(tables, &profiles), Vec::new());
    for (index, (table, entry)) in tables.iter().zip(&mut mapping.tables).enumerate() {
        task.check_cancelled()?;
        for foreign_key in &table.schema.foreign_keys {
            if let Some(parent) = mapping.left_out.keys().find(|name| name.eq_ignore_ascii_case(&foreign_key.table)) {
                let columns = table.list_column_names(&table.find_columns(&foreign_key.columns).unwrap_or_default());
                entry
                    .left_out
                    .extend(columns.into_iter().map(|name| (name, format!("refers to {parent}, which is left out"))));
            }
        }
        let excluded_columns = entry.left_out.keys().filter_map(|name| table.schema.find_column(name)).collect_vec();
        entry.key = table.list_column_names(&finder.keys[index]);
        references.push(finder.list_references(index, &excluded_columns));
    }
    for (index, (table, entry)) in tables.iter().zip(&mut mapping.tables).enumerate() {
        task.check_cancelled()?;
        entry.references = [references[index].clone(), finder.list_mutual_references(index, &references)].concat();
        ColumnClassifier { tables, table, profiles: &profiles[index], all_profiles: &profiles, options }
            .assign_roles(entry);
        task.advance(1);
    }
    let references = mapping.tables.iter().flat_map(|entry| &entry.references);
    let referenced_tables = references.filter_map(|reference| reference.table.clone()).collect_vec();
    let references = mapping.tables.iter().flat_map(|entry| &entry.references);
    let referenced_columns =
        references.flat_map(|it| it.key.iter().map(|key| (it.table.clone(), key.clone()))).collect_vec();
    for ((table, profiles), entry) in tables.iter().zip(&profiles).zip(&mut mapping.tables) {
        entry.label = Some(entry.name.clone());
        for (name, reason) in &mut entry.left_out {
            if referenced_columns.contains(&(Some(entry.name.clone()), name.clone())) {
                *reason = "used only as a referenced key".to_owned();
            }
        }
        if !referenced_tables.contains(&entry.name) && is_link_table(table, profiles, entry) {
            entry.kind = TableKind::Edges;
            let own_key = std::mem::take(&mut entry.key);
            let unused = own_key.into_iter().filter(|name| !entry.iter_used_columns().contains(name)).collect_vec();
            entry.left_out.extend(unused.into_iter().map(|name| (name, "the key of a link".to_owned())));
            entry.attributes.append(&mut entry.display_name);
        } else {
            assign_edge_labels(&mut entry.references);
            if entry.display_name.is_empty() {
                entry.display_name = find_dated_name(table, profiles).unwrap_or_default();
            }
        }
        entry.derived = infer_derived_attributes(tables, (table, profiles), entry, options);
        let derived_columns = entry.derived.iter().flat_map(|derived| &derived.columns).collect_vec();
        entry.left_out.retain(|name, _| !derived_columns.contains(&name));
    }
    Ok(())
}

/// Finds a name that recurs and a year or a date that together identify a row, as for the races of each season.
fn find_dated_name(table: &TableData, profiles: &[ColumnProfile]) -> Option<Vec<String>> {
    let get_name = |column: usize| table.schema.columns[column].name.as_str();
    let columns = (0..profiles.len()).filter(|&column| profiles[column].present_count == table.row_count);
    let texts = columns.clone().filter(|&column| profiles[column].value_type == ValueType::Text);
    let names = texts.filter_map(|column| Some((naming::rate_display_name(get_name(column), table.name())?, column)));
    let (_, name) = names.filter(|&(rating, _)| rating < 5).min()?;
    let is_time = |&column: &usize| match profiles[column].value_type {
        ValueType::Date => !naming::is_update_date_name(get_name(column)),
        _ => naming::is_year_name(get_name(column)),
    };
    let is_identifying = |&time: &usize| {
        let pairs = (0..table.row_count).map(|row| [name, time].map(|column| table.columns[column].get_code(row)));
        pairs.unique().count() as f64 >= MIN_DATED_NAME_RATIO * table.row_count as f64
    };
    let time = columns.filter(is_time).sorted_by_key(|&column| profiles[column].distinct_count).find(is_identifying)?;
    Some(table.list_column_names(&[name, time]))
}

fn is_link_table(table: &TableData, profiles: &[ColumnProfile], entry: &TableMapping) -> bool {
    let [first, second] = &entry.references[..] else { return false };
    let is_in_reference = |name: &String| first.columns.contains(name) || second.columns.contains(name);
    if entry.key.len() > 1 && entry.key.iter().all(is_in_reference) {
        return true;
    }
    let is_text = |name: &String| {
        table.schema.find_column(name).is_some_and(|column| profiles[column].value_type == ValueType::Text)
    };
    let is_extension = [first, second].iter().any(|reference| !reference.inferred && reference.columns == entry.key);
    let has_description = entry.attributes.len() >= MIN_ENTITY_ATTRIBUTES && entry.attributes.iter().any(is_text);
    entry.display_name.is_empty() && !is_extension && !has_description
}

pub(super) fn get_default_edge_label(reference: &Reference) -> &str {
    match &reference.columns[..] {
        [column] if !naming::is_generic_name(column) => naming::strip_id_suffix(column),
        _ => reference.get_target_name(),
    }
}

/// Two references of one table never get the same label.
fn assign_edge_labels(references: &mut [Reference]) {
    let counts = references.iter().map(|reference| get_default_edge_label(reference).to_owned()).counts();
    for reference in references {
        let label = get_default_edge_label(reference);
        reference.label = Some(if counts[label] == 1 { label.to_owned() } else { reference.columns.join("_") });
    }
}

struct ColumnClassifier<'a> {
    tables: &'a [TableData],
    table: &'a TableData,
    profiles: &'a [ColumnProfile],
    all_profiles: &'a [Vec<ColumnProfile>],
    options: &'a Options,
}

impl ColumnClassifier<'_> {
    fn get_name(&self, column: usize) -> &String {
        &self.table.schema.columns[column].name
    }

    /// Assigns a role to each column that is not part of a foreign key.
    fn assign_roles(&self, entry: &mut TableMapping) {
        let is_foreign_key = |name| entry.references.iter().any(|reference| reference.columns.contains(name));
        let is_free = |name| !is_foreign_key(name) && !entry.left_out.contains_key(name);
        let mut columns = (0..self.profiles.len()).filter(|&column| is_free(self.get_name(column))).collect_vec();
        let name_columns = self.find_display_name(&columns, entry);
        entry.display_name = self.table.list_column_names(&name_columns);
        columns.retain(|column| !name_columns.contains(column) && entry.key != [self.get_name(*column).as_str()]);
        let copies = self.find_copies(&columns, &mut entry.references);
        for column in columns {
            let (name, profile) = (self.get_name(column), self.profiles[column]);
            let reason = match profile.value_type {
                ValueType::Empty => "empty",
                ValueType::Blob => "binary",
                ValueType::Date
                    if entry.references.is_empty() || entry.time.is_some() || naming::is_incidental_date_name(name) =>
                {
                    "unused date"
                }
                ValueType::Date if ColumnTimes::parse(&self.table.columns[column], self.options).is_none() => {
                    "dates with an unknown order of day and month, which `dates` sets"
                }
                ValueType::Date => {
                    entry.time = Some(name.clone());
                    continue;
                }
                _ if naming::is_secret_name(name) || naming::is_contact_name(name) && profile.distinct_count > 2 => {
                    "contact details or secrets"
                }
                _ if let Some(original) = copies.get(&column) => original,
                ValueType::Text if profile.is_near_unique() && !naming::is_city_name(name) => "near-unique text",
                ValueType::Number if naming::is_day_name(name) && DAYS_PER_MONTH.contains(&profile.distinct_count) => {
                    "days of the month"
                }
                ValueType::Number if naming::is_identifier_name(name) && profile.is_near_unique() => "an identifier",
                _ if profile.is_line_number(name, self.table.name()) => "line numbers",
                ValueType::Number if headers::is_unnamed_header(name) => "an identifier",
                ValueType::Number
                    if (naming::is_key_name(name) || naming::is_service_number_name(name))
                        && profile.distinct_count > MAX_NUMBERED_CATEGORIES =>
                {
                    "an identifier"
                }
                ValueType::Text if self.table.columns[column].iter_values().all(|cell| cell.text.contains("://")) => {
                    "URLs"
                }
                ValueType::Text | ValueType::Number => {
                    entry.attributes.push(name.clone());
                    continue;
                }
            };
            entry.left_out.insert(name.clone(), reason.to_owned());
        }
        let used_columns = entry.iter_used_columns().cloned().collect_vec();
        entry.left_out.retain(|name, _| !used_columns.contains(name));
    }

    fn find_display_name(&self, columns: &[usize], entry: &TableMapping) -> Vec<usize> {
        let texts = || columns.iter().copied().filter(|&column| self.profiles[column].value_type == ValueType::Text);
        let find_named = |list| {
            texts().find(|&column| headers::contains_word(list, &headers::normalize_name(self.get_name(column))))
        };
        let person = find_named("firstname givenname forename namefirst")
            .zip(find_named("lastname surname familyname namelast"));
        let is_complete = |column: usize| 2 * self.profiles[column].present_count > self.table.row_count;
        let named = texts()
            .filter(|&column| is_complete(column) && self.profiles[column].get_distinct_ratio() > MIN_NAME_RATIO)
            .filter_map(|column| Some((naming::rate_display_name(self.get_name(column), self.table.name())?, column)))
            .min();
        let has_own_key = !entry.key.is_empty() && entry.references.iter().all(|it| it.columns != entry.key);
        match (named, person) {
            (Some((0..=3, column)), _) | (Some((_, column)), None) => vec![column],
            (_, Some((first, last))) => vec![first, last],
            // A lookup table has little more than a key and one text. A wider one may have its name after the key.
            (None, None) if has_own_key && entry.references.len() < 2 => {
                let is_short = |column: usize| {
                    self.table.columns[column].iter_values().all(|cell| {
                        cell.text.len() <= MAX_UNTITLED_NAME_BYTES && cell.text.starts_with(char::is_uppercase)
                    })
                };
                let is_eligible = |column: usize| {
                    self.profiles.len() <= 3
                        || column == 1 && entry.key == [self.get_name(0).as_str()] && is_short(column)
                };
                let is_name = |&column: &usize| {
                    let name = self.get_name(column);
                    is_complete(column)
                        && self.profiles[column].is_near_unique()
                        && !naming::is_contact_name(name)
                        && is_eligible(column)
                };
                Vec::from_iter(texts().filter(is_name).min_by_key(|&column| entry.key.contains(self.get_name(column))))
            }
            (None, None) => Vec::new(),
        }
    }

    /// Finds the columns that repeat a column of the referenced row, and returns the reason for leaving out each.
    /// Every rule about an exact copy would be found again for its original. A near copy is kept for its exceptions,
    /// unless its values mostly identify the referenced row, so that its rules would restate the reference. Such a
    /// copy is added to the `copies` of its reference. A number is compared only with a column of its own name.
    fn find_copies(&self, columns: &[usize], references: &mut [Reference]) -> BTreeMap<usize, String> {
        let is_candidate = |&&column: &&usize| {
            let profile = self.profiles[column];
            matches!(profile.value_type, ValueType::Text | ValueType::Number) && profile.distinct_count > 2
        };
        let (candidates, mut copies) = (columns.iter().filter(is_candidate).copied().collect_vec(), BTreeMap::new());
        for reference in references.iter_mut().filter(|_| !candidates.is_empty()) {
            let parent_index = reference.table.as_ref().and_then(|name| find_table(self.tables, name));
            let Some(parent_index) = parent_index.filter(|&index| self.tables[index].name() != self.table.name())
            else {
                continue;
            };
            let (parent, parent_profiles) = (&self.tables[parent_index], &self.all_profiles[parent_index]);
            let keys = parent.find_columns(&reference.key).zip(self.table.find_columns(&reference.columns));
            let Some((key, foreign_key)) = keys else { continue };
            let targets = KeyIndex::new(parent, &key).iter_targets(self.table, &foreign_key).collect_vec();
            for (&column, original) in candidates.iter().cartesian_product(0..parent.columns.len()) {
                let (data, name) = (&self.table.columns[column], &parent.schema.columns[original].name);
                if self.profiles[column].value_type == ValueType::Number
                    && !name.eq_ignore_ascii_case(self.get_name(column))
                {
                    continue;
                }
                let is_different = |&(row, target): &(usize, &Target)| {
                    data.get_text(row) != target.get_row().map_or("", |row| parent.columns[original].get_text(row))
                };
                let is_identifying = parent_profiles[original].get_distinct_ratio() > MIN_NAME_RATIO;
                let tolerance = if is_identifying { 1.0 - MIN_COPY_SHARE } else { 0.0 };
                let max_count = (tolerance * self.profiles[column].present_count as f64) as usize;
                let count = targets.iter().enumerate().filter(is_different).take(max_count + 1).count();
                if count <= max_count {
                    let remark = format!(" in all but {}", format_count(count as u64, "row", "rows"));
                    let remark = if count > 0 { &remark } else { "" };
                    if count > 0 && count as f64 <= MAX_COPY_ERROR_SHARE * self.profiles[column].present_count as f64 {
                        reference.copies.insert(self.get_name(column).clone(), name.clone());
                    }
                    copies.insert(column, format!("a copy of {}.{name}{remark}", parent.name()));
                }
            }
        }
        copies
    }
}
