//! Identifies the maximal rules between sequences.
//!
//! A sequence refines each of its suffixes, and a step with a constant refines the same step with a label of that node.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::search::Steps;
use super::step::{Role, Step};
use super::storage::RowFormatter;
use super::timelines::SymbolId;
use crate::Result;
use crate::graph::NodeId;
use crate::miners::temporal::scope::iter_labels;
use crate::search::RunContext;

/// Each of `rules` is its steps followed by its consequent. Returns for each whether no other refines both its sides.
pub(super) fn find_maximal(rules: &[Steps], formatter: RowFormatter, context: &RunContext) -> Result<Vec<bool>> {
    let generalizations =
        (0..formatter.timelines.symbols.len() as SymbolId).map(|id| list_generalizations(id, formatter)).collect_vec();
    // The suffixes of the rules form a trie, so the search below visits only generalisations that can become a rule.
    let suffixes: FxHashSet<&[SymbolId]> =
        rules.iter().flat_map(|rule| (0..rule.len()).map(|start| &rule[start..])).collect();
    let mut refined = FxHashSet::<&[SymbolId]>::default();
    for rule in rules {
        context.check_cancelled()?;
        let mut level: Vec<&[SymbolId]> = vec![&[]];
        for &symbol in rule.iter().rev() {
            let extensions = level.iter().cartesian_product(&generalizations[symbol as usize]);
            let extensions =
                extensions.map(|(suffix, first)| [first].into_iter().chain(*suffix).copied().collect::<Steps>());
            level = extensions.filter_map(|extension| suffixes.get(&extension[..]).copied()).collect();
            refined.extend(level.iter().filter(|&&general| general != &rule[..]));
        }
    }
    Ok(rules.iter().map(|rule| !refined.contains(&rule[..])).collect())
}

/// Returns the symbols that hold wherever `id` does, itself included.
fn list_generalizations(id: SymbolId, RowFormatter { graph, timelines, .. }: RowFormatter) -> Vec<SymbolId> {
    let symbol = timelines.get_symbol(id);
    if symbol.role != Role::Constant {
        return vec![id];
    }
    let step = symbol.to_step(graph);
    let general = iter_labels(graph, NodeId(symbol.neighbour)).filter_map(|label| {
        timelines
            .find_symbol(graph, &Step { role: Role::Label, name: graph.label_name(label).to_owned(), ..step.clone() })
    });
    general.chain([id]).collect()
}
