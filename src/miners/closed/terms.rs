//! The items and members of stored patterns and rules, for exact search. Each item is a condition.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;

use super::item_reader::PatternDetail;
use crate::graph::NodeId;
use crate::report::index::{CoverageMethod, Term, TermKind, TermReader};
use crate::store::{ResultKind, Run, Store, StoreError};
use crate::{Error, Result};

pub(super) fn create_term_reader<'a>(store: &Store, run: &Run) -> Result<TermReader<'a>> {
    let mut statement = store.connection().prepare("SELECT id, name FROM lode_closed_item WHERE run_id = ?")?;
    let names: FxHashMap<u32, String> = statement.query_map([run.id], |row| row.try_into())?.try_collect()?;
    let mut item_terms = vec![None; names.keys().max().map_or(0, |&id| id as usize + 1)];
    Ok(Box::new(move |row, terms| {
        let (items, members) = if row.kind == ResultKind::Rule {
            (serde_json::from_str::<(IgnoredAny, IgnoredAny, Vec<u32>)>(row.detail)?.2, None)
        } else {
            let PatternDetail(_, items, members) = serde_json::from_str(row.detail)?;
            (items, members)
        };
        for item in items {
            let term = item_terms.get_mut(item as usize).ok_or_else(|| Error::invalid_data(StoreError::Corrupt))?;
            let name = || names.get(&item).map_or("", String::as_str);
            let term = *term.get_or_insert_with(|| terms.intern_text(TermKind::Condition, name()));
            terms.push_term(term);
        }
        members.into_iter().flatten().for_each(|node| terms.push_term(Term::from_member(NodeId(node))));
        Ok(())
    }))
}

pub(super) fn get_coverage_method(store: &Store, run: &Run) -> Result<CoverageMethod> {
    let mut statement =
        store.connection().prepare("SELECT 1 FROM lode_closed_run WHERE run_id = ? AND lists_members")?;
    Ok(if statement.exists([run.id])? { CoverageMethod::Members } else { CoverageMethod::Conditions })
}

/// Returns the frequent items of `node`.
pub(super) fn list_node_items(store: &Store, run: &Run, node: NodeId) -> Result<Vec<String>> {
    let mut statement = store.connection().prepare(
        "SELECT i.name FROM lode_closed_node h
         CROSS JOIN json_each('[' || trim(h.items, ',') || ']') j
         CROSS JOIN lode_closed_item i ON i.run_id = h.run_id AND i.id = j.value
         WHERE h.run_id = ? AND h.node = ?",
    )?;
    Ok(statement.query_map((run.id, node.0), |row| row.get(0))?.try_collect()?)
}
