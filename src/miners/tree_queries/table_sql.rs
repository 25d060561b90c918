//! The SELECT that reads the stored patterns of one template as a table.

use itertools::Itertools;
use rusqlite::OptionalExtension;

use super::error::TreeQueryError;
use super::focus::is_focused_run;
use crate::pattern::tree::{Column, Template};
use crate::store::{Run, Store};
use crate::{Error, Result};

/// Returns a SELECT for the patterns of a template, with a column for each constant and label.
pub(super) fn select_frequency_table(store: &Store, run: &Run, template_id: i64) -> Result<String> {
    let run_id = run.parent.unwrap_or(run.id);
    let sql = "SELECT structure FROM lode_tree_template WHERE run_id = ? AND id = ? AND id > 0";
    let structure =
        store.connection().query_one(sql, [run_id, template_id], |row| row.get::<_, String>(0)).optional()?;
    let structure =
        structure.ok_or_else(|| Error::invalid_argument(TreeQueryError::UnknownTemplate { run_id, template_id }))?;
    let is_in_template = format!("run_id = {run_id} AND template_id = {template_id}");
    if is_focused_run(run) {
        let sql =
            "SELECT json_array_length(p.detail) FROM lode_tree_template t JOIN lode_pattern p ON p.id = t.first_id
                   WHERE t.run_id = ? AND t.id = ?";
        let size: usize =
            store.connection().query_one(sql, [run_id, template_id], |row| row.get(0)).optional()?.unwrap_or(0);
        let columns = (1..=size).map(|number| {
            let id = format!("(SELECT json_extract(detail, '$[{}]') FROM lode_pattern WHERE id = p.pattern_id)", number - 1);
            format!("(SELECT condition FROM lode_tree_condition WHERE run_id = {run_id} AND id = {id}) AS condition{number}, ")
        });
        return Ok(format!("SELECT {}support FROM lode_tree_patterns p WHERE {is_in_template}", columns.format("")));
    }
    let template: Template = serde_json::from_str(&structure)?;
    let columns = template.columns.iter().zip(template.get_column_names()).map(|(column, name)| {
        let values = match column {
            Column::Constant(_) => "node FROM lode_tree_constants WHERE",
            Column::EdgeLabel(_) => "label FROM lode_tree_labels WHERE kind = 'edge' AND",
            Column::NodeLabel(_) => "label FROM lode_tree_labels WHERE kind = 'node' AND",
        };
        format!(
            "(SELECT {values} position = {} AND {is_in_template} AND pattern_id = p.pattern_id) AS {name}, ",
            &name[1..]
        )
    });
    Ok(format!("SELECT {}support FROM lode_tree_patterns p WHERE {is_in_template}", columns.format("")))
}
