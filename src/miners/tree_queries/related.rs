//! The stored queries that are one specialisation step away from a given query. A step makes a variable existential,
//! makes a node a constant, or adds a non-variable leaf.

use itertools::Itertools;

use super::focus::{ConditionReader, is_focused_run};
use super::storage::{StoredTemplate, create_corruption_error, decode_key, load_templates};
use crate::Result;
use crate::pattern::tree::{Mapping, NodeKind, Template};
use crate::report::RelatedResults;
use crate::store::{ResultKind, Store, StoredResult};

pub(super) fn list_related_queries(store: &Store, result: &StoredResult) -> Result<Vec<RelatedResults>> {
    if result.kind != ResultKind::Pattern {
        return Ok(Vec::new());
    }
    let [general_ids, specific_ids] = match is_focused_run(&result.run) {
        true => ConditionReader::new(store, &result.run).find_adjacent_patterns(&result.run, result.id)?,
        false => find_adjacent_patterns(store, result)?,
    };
    let relations =
        [("general", "More general queries", general_ids), ("specific", "More specific queries", specific_ids)];
    let non_empty = relations.into_iter().filter(|(_, _, ids)| !ids.is_empty());
    let (run, kind) = (&result.run, ResultKind::Pattern);
    Ok(non_empty.map(|(name, heading, ids)| RelatedResults { name, heading, run: run.clone(), kind, ids }).collect())
}

/// The ids of the patterns that are one step more general than `result`, and of those one step more specific.
fn find_adjacent_patterns(store: &Store, result: &StoredResult) -> Result<[Vec<i64>; 2]> {
    let sql = "SELECT family, detail FROM lode_pattern WHERE id = ?";
    let (template_id, detail): (usize, String) =
        store.connection().query_one(sql, [result.id], |row| row.try_into())?;
    let templates = load_templates(store, &result.run)?;
    let template =
        &templates.iter().find(|stored| stored.id == template_id).ok_or_else(create_corruption_error)?.template;
    let key = decode_key(&detail, template)?;

    let (mut general_ids, mut specific_ids) = (Vec::new(), Vec::new());
    for other in &templates {
        let general_keys =
            find_steps(&other.template, template).map(|mapping| mapping.project_key(&key).iter().join(","));
        general_ids.extend(find_patterns(store, other, general_keys)?);
        // A specialisation fixes only the columns that it inherits.
        let specific_keys = find_steps(template, &other.template).map(|mapping| {
            let mut values = vec!["*".to_owned(); other.template.columns.len()];
            mapping.columns.iter().zip(&key).for_each(|(&column, value)| values[column] = value.to_string());
            values.join(",")
        });
        specific_ids.extend(find_patterns(store, other, specific_keys)?);
    }
    Ok([general_ids, specific_ids])
}

/// The patterns of `template` whose comma-separated key matches one of `key_globs`.
fn find_patterns(
    store: &Store,
    template: &StoredTemplate,
    key_globs: impl Iterator<Item = String>,
) -> Result<Vec<i64>> {
    let condition = key_globs.unique().map(|glob| format!("detail GLOB '[[]{glob}]'")).join(" OR ");
    if condition.is_empty() {
        return Ok(Vec::new());
    }
    let sql = format!("SELECT id FROM lode_pattern WHERE id BETWEEN ? AND ? AND ({condition})");
    let mut statement = store.connection().prepare(&sql)?;
    Ok(statement.query_map([template.first_id, template.last_id], |row| row.get(0))?.try_collect()?)
}

/// The mappings under which `specific` is `general` after exactly one step.
fn find_steps(general: &Template, specific: &Template) -> impl Iterator<Item = Mapping> {
    let mappings = match specific.tree.node_count().checked_sub(general.tree.node_count()) {
        Some(0 | 1) => general.find_mappings(specific, |node, image| general.kinds[node] <= specific.kinds[image]),
        _ => Vec::new(),
    };
    mappings.into_iter().filter(move |mapping| {
        let changed_nodes =
            general.tree.nodes().filter(|&node| general.kinds[node] != specific.kinds[mapping.nodes[node]]);
        let added_nodes = specific.tree.nodes().filter(|image| !mapping.nodes.contains(image));
        mapping.nodes.iter().all_unique()
            && added_nodes.clone().all(|leaf| specific.kinds[leaf] != NodeKind::Variable)
            && changed_nodes.count() + added_nodes.count() == 1
    })
}
