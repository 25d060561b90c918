//! The stored suspect rows and reference errors, grouped for display.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::reporter::Explanation;
use super::reports::Reports;
use super::table::Value;
use crate::Result;
use crate::store::{GraphInfo, Run};
use crate::text::{escape_control, format_count, format_number};

/// The number of referenced rows that identify a row without a name.
const MAX_REFERENCED_NAMES: usize = 2;

/// The number of distinct values that a group of reference errors shows.
const MAX_ERROR_EXAMPLES: usize = 2;

/// The rows that break one rule.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SuspectGroup {
    pub rule_id: i64,
    pub rule: Explanation,
    pub rows: Vec<Suspect>,
    /// The number of further rows that are stored for the rule.
    pub other_rows: u64,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suspect {
    pub node: String,
    pub source_table: Option<String>,
    pub source_key: Value,
    /// The names of some rows that it refers to.
    pub references: Vec<String>,
    pub expected: String,
    pub found: Option<String>,
}

/// The rows of `lode_reference_errors` for one foreign key or one copied column.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReferenceErrorGroup {
    pub sentence: String,
    pub rows: u64,
    /// A line for each of the most frequent values.
    pub examples: Vec<String>,
}

impl Reports<'_> {
    /// Returns the number of stored suspect rows of `runs`, and the least likely ones by rule: at most `max_groups`
    /// rules, `max_group_size` rows of each, and `max_rows` in all.
    pub fn list_suspect_groups(
        self,
        runs: &[Run],
        max_groups: usize,
        max_group_size: u64,
        max_rows: Option<u64>,
    ) -> Result<(u64, Vec<SuspectGroup>)> {
        let (connection, run_ids) = (self.store.connection(), runs.iter().map(|run| run.id).join(", "));
        let sql = format!(
            "SELECT run_id, rule_id, count(*) FROM lode_exception WHERE run_id IN ({run_ids})
             GROUP BY 1, 2 ORDER BY max(surprise) DESC, 2"
        );
        let counts: Vec<(i64, i64, u64)> =
            connection.prepare(&sql)?.query_map([], |row| row.try_into())?.try_collect()?;
        let mut statement = connection.prepare(
            "SELECT node, source_table, source_key, expected, found FROM lode_exceptions
             WHERE run_id = ? AND rule_id = ? ORDER BY rank LIMIT ?",
        )?;
        let (mut groups, mut remaining_count) = (Vec::new(), max_rows.unwrap_or(u64::MAX));
        for &(run_id, rule_id, row_count) in counts.iter().take(max_groups) {
            let group_size = row_count.min(max_group_size).min(remaining_count);
            if group_size == 0 {
                break;
            }
            remaining_count -= group_size;
            let result = self.store.get_result(rule_id)?;
            let rows = statement.query_and_then((run_id, rule_id, group_size), |row| -> Result<_> {
                let (node, source_table, source_key) = (row.get::<_, String>(0)?, row.get(1)?, row.get_ref(2)?.into());
                let references = self.list_referenced_names(&result.run.graph, &node)?;
                Ok(Suspect { node, source_table, source_key, references, expected: row.get(3)?, found: row.get(4)? })
            })?;
            let (rows, rule): (Vec<_>, _) = (rows.try_collect()?, self.explain(&result)?);
            groups.push(SuspectGroup { rule_id, rule, other_rows: row_count - rows.len() as u64, rows });
        }
        Ok((counts.iter().map(|count| count.2).sum(), groups))
    }

    /// The display names of the rows that the foreign keys of `node` refer to.
    fn list_referenced_names(self, graph: &GraphInfo, node: &str) -> Result<Vec<String>> {
        let mut statement = self.store.connection().prepare_cached(
            "SELECT min(t.name) FROM lode_node s
             CROSS JOIN lode_edge e ON e.graph_id = ?1 AND e.source = s.id
             CROSS JOIN lode_node t ON t.graph_id = ?1 AND t.id = e.target
             WHERE s.graph_id = ?1 AND s.name = ?2 AND s.source_table IS NOT NULL
             GROUP BY e.label HAVING count(*) = 1 AND NOT instr(min(t.name), ':') LIMIT ?3",
        )?;
        Ok(statement.query_map((graph.id, node, MAX_REFERENCED_NAMES), |row| row.get(0))?.try_collect()?)
    }

    /// Returns the dangling keys of `graph` and then its differing copies, each kind by descending number of rows.
    pub fn list_reference_errors(self, graph: &GraphInfo) -> Result<Vec<ReferenceErrorGroup>> {
        let mut statement = self.store.connection().prepare(
            "SELECT source_table, columns, referenced_table, copied_column, expected, found, count(*), min(source_key)
             FROM lode_reference_error WHERE graph_id = ? GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 7 DESC, 6, 5",
        )?;
        let values = statement.query_map([graph.id], |row| {
            let column: (String, String, String, Option<String>) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
            let (expected, found, count): (Option<String>, String, u64) = (row.get(4)?, row.get(5)?, row.get(6)?);
            let expected = expected.map(|expected| format!("expected '{expected}', ")).unwrap_or_default();
            let others = if count > 1 { format!(" and {} more", format_number(count - 1)) } else { String::new() };
            let line = format!("{} {}{others}: {expected}found '{found}'", column.0, Value::from(row.get_ref(7)?));
            Ok((column, count, line))
        })?;
        let values: Vec<_> = values.try_collect()?;
        let groups = values.chunk_by(|a, b| a.0 == b.0).map(|values| {
            let ((table, columns, parent, copied_column), rows) = (&values[0].0, values.iter().map(|it| it.1).sum());
            let subject = format!("In {} of {table}, {columns}", format_count(rows, "row", "rows"));
            let sentence = match copied_column {
                Some(original) => format!("{subject} differs from {parent}.{original}, which it otherwise repeats."),
                None => format!("{subject} refers to no row of {parent}."),
            };
            let examples = values.iter().take(MAX_ERROR_EXAMPLES).map(|it| it.2.clone()).collect();
            (copied_column.is_some(), ReferenceErrorGroup { sentence, rows, examples })
        });
        Ok(groups.sorted_by_key(|(is_copy, it)| (*is_copy, std::cmp::Reverse(it.rows))).map(|it| it.1).collect())
    }
}

impl SuspectGroup {
    /// The heading of `groups`, which are part of `total_count` rows.
    pub fn format_heading(groups: &[Self], total_count: u64) -> String {
        match groups.iter().map(|group| group.rows.len() as u64).sum() {
            count if count == total_count => "Suspect rows".to_owned(),
            count => {
                format!("Suspect rows (the {} least likely of {})", format_number(count), format_number(total_count))
            }
        }
    }

    /// Returns a line for each row, and one for the number of other rows.
    pub fn list_row_lines(&self) -> Vec<String> {
        let other_rows = (self.other_rows > 0).then(|| format!("and {} more", format_number(self.other_rows)));
        self.rows.iter().map(Suspect::to_string).chain(other_rows).map(|line| escape_control(&line)).collect()
    }
}

impl ReferenceErrorGroup {
    pub const HEADING: &str = "Broken references (all are in lode_reference_errors)";
}

impl fmt::Display for SuspectGroup {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "   - {}", escape_control(&self.rule.sentence))?;
        writeln!(f, "     rule {}: {}. Except:", self.rule_id, escape_control(&self.rule.measures))?;
        self.list_row_lines().iter().try_for_each(|line| writeln!(f, "       {line}"))
    }
}

impl fmt::Display for ReferenceErrorGroup {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "   - {}", escape_control(&self.sentence))?;
        self.examples.iter().try_for_each(|line| writeln!(f, "       {}", escape_control(line)))
    }
}

/// `Track 3402 'Band Members': expected unit price 1.99, found 0.99`
impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { node, source_key: key, expected, .. } = self;
        match &self.source_table {
            Some(table) => {
                let suffixes = [format!(" ({table}:{key})"), format!(" ({table})")];
                let name = suffixes.iter().find_map(|suffix| node.strip_suffix(suffix)).unwrap_or(node);
                write!(f, "{table} {key}")?;
                if name != key.to_string()
                    && name != format!("{table} {key}")
                    && !name.starts_with(&format!("{table}:"))
                {
                    write!(f, " '{name}'")?;
                } else if !self.references.is_empty() {
                    write!(f, " ({})", self.references.join("; "))?;
                }
            }
            None => write!(f, "'{node}'")?,
        }
        write!(f, ": expected {expected}")?;
        self.found.iter().try_for_each(|found| write!(f, ", found {found}"))
    }
}
