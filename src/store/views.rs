//! The `lode_` views. They are rebuilt from their definitions, so changing one needs no migration.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use rusqlite::Connection;

use crate::Result;

const SHARED_VIEWS: [&str; 4] = [
    include_str!("../../sql/views/graphs.sql"),
    include_str!("../../sql/views/results.sql"),
    include_str!("../../sql/views/predictions.sql"),
    include_str!("../../sql/views/differences.sql"),
];

/// A part of a shared view that each miner computes from its own `family` and `detail` columns.
///
/// The expression can refer to `r` (`lode_run`) and to `p` (`lode_pattern`) or `u` (`lode_rule`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SharedColumn {
    /// `lode_patterns.support_exact`: 0 if `support` is a lower bound. The default is 1.
    SupportExact,
    /// `lode_rules.support_exact`: 0 if the supports are estimates. The default is 1.
    RuleSupportExact,
    /// `lode_rules.head`. The default is NULL.
    RuleHead,
    /// `lode_rules.obvious`. The default is NULL.
    RuleObvious,
    /// A JSON array with the node ids of the pattern's rows in `lode_pattern_members`.
    Members,
    /// A condition on `m.value`, an element of [`Self::Members`]. The default is true.
    MemberFilter,
    /// Not an expression: a whole SELECT of the miner's rows of `lode_rule_conditions`.
    RuleConditions,
}

impl SharedColumn {
    /// Each column with its placeholder in the shared views and its default.
    const PLACEHOLDERS: [(Self, &str, &str); 7] = [
        (Self::SupportExact, "support_exact", "1"),
        (Self::RuleSupportExact, "rule_support_exact", "1"),
        (Self::RuleHead, "rule_head", "NULL"),
        (Self::RuleObvious, "rule_obvious", "NULL"),
        (Self::Members, "members", "NULL"),
        (Self::MemberFilter, "member_filter", "1"),
        (Self::RuleConditions, "rule_conditions", "NULL"),
    ];
}

/// What one miner adds to the schema.
#[derive(Clone, Copy, Debug, Default)]
pub struct MinerViews {
    /// `CREATE VIEW lode_… AS …;` statements. Each starts at the start of a line and ends at the end of one.
    pub sql: &'static str,
    pub shared_columns: &'static [(SharedColumn, &'static str)],
}

#[derive(Debug)]
struct View {
    name: String,
    /// The statement as `sqlite_schema` stores it.
    sql: String,
}

/// The definitions of all views. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct ViewSet(Arc<[View]>);

impl ViewSet {
    /// Combines the shared views with those of each named miner.
    pub fn new(miners: &[(&str, MinerViews)]) -> Self {
        let mut script = SHARED_VIEWS.join("\n");
        for (column, placeholder, default) in SharedColumn::PLACEHOLDERS {
            let expressions = miners.iter().filter_map(|(miner, views)| {
                Some((miner, views.shared_columns.iter().find(|entry| entry.0 == column)?.1))
            });
            let miner_list = expressions.clone().map(|(miner, _)| format!("'{miner}'")).join(", ");
            let union = expressions.clone().map(|(_, select)| format!("\nUNION ALL\n{select}")).join("");
            script = script.replace(&format!("{{{placeholder}.union}}"), &union);
            let cases = expressions.map(|(miner, expression)| format!(" WHEN '{miner}' THEN {expression}")).join("");
            let expression =
                if cases.is_empty() { default.to_owned() } else { format!("CASE r.miner{cases} ELSE {default} END") };
            script = script.replace(&format!("{{{placeholder}}}"), &expression);
            script = script.replace(&format!("{{{placeholder}.miners}}"), &miner_list);
        }
        let scripts = std::iter::once(script.as_str()).chain(miners.iter().map(|(_, views)| views.sql));
        Self(scripts.flat_map(split_views).collect())
    }

    pub(super) fn rebuild_outdated(&self, connection: &Connection) -> Result<()> {
        for View { name, sql } in self.list_outdated(connection)? {
            connection.execute_batch(&format!("DROP VIEW IF EXISTS main.{name}; {sql}"))?;
        }
        Ok(())
    }

    /// For a reader: shadows the file's views with temporary ones if any is outdated. Returns whether it did.
    pub(super) fn shadow_if_outdated(&self, connection: &Connection) -> Result<bool> {
        let is_outdated = !self.list_outdated(connection)?.is_empty();
        if is_outdated {
            self.create_temporary(connection)?;
        }
        Ok(is_outdated)
    }

    pub(super) fn create_temporary(&self, connection: &Connection) -> Result<()> {
        for view in self.0.iter() {
            connection.execute(&view.sql.replacen("CREATE VIEW", "CREATE TEMP VIEW IF NOT EXISTS", 1), [])?;
        }
        Ok(())
    }

    fn list_outdated(&self, connection: &Connection) -> Result<Vec<&View>> {
        let mut statement = connection
            .prepare("SELECT name, sql FROM main.sqlite_schema WHERE type = 'view' AND name GLOB 'lode_*'")?;
        let stored: HashMap<String, String> = statement.query_map([], |row| row.try_into())?.try_collect()?;
        Ok(self.0.iter().filter(|view| stored.get(&view.name) != Some(&view.sql)).collect())
    }
}

fn split_views(script: &str) -> Vec<View> {
    let code = script.lines().filter(|line| !line.trim_start().starts_with("--")).map(str::trim_end).join("\n") + "\n";
    let statements = code.split(";\n").map(str::trim).filter(|statement| !statement.is_empty());
    let parse_view = |sql: &str| {
        let name = sql.strip_prefix("CREATE VIEW ").and_then(|definition| definition.split_whitespace().next());
        let name = name.filter(|name| name.starts_with("lode_")).expect("each statement is CREATE VIEW lode_…");
        View { name: name.to_owned(), sql: sql.to_owned() }
    };
    statements.map(parse_view).collect()
}
