//! The rules of a collection: a member graph with an answer of one query also has an answer of a more specific one.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::miners::tree_queries::catalog::CatalogEntry;
use crate::pattern::tree::Key;
use crate::search::{Ratio, RunContext};
use crate::store::{ResultKind, ResultWriter, RowBatch, TableSpec};

const RULES: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &["antecedent_id", "consequent_id", "support", "antecedent_support", "confidence", "score", "family"],
);

/// Stores each pair of different queries in which the first maps into the second, if it has `min_confidence`.
pub(super) fn write_rules(
    entries: &[CatalogEntry],
    min_confidence: Ratio,
    writer: &mut ResultWriter,
    context: &RunContext,
) -> Result<()> {
    // For each entry, the id and the support of each key.
    let index_queries = |entry: &CatalogEntry| -> FxHashMap<Key, (i64, u64)> {
        let rows = entry.table.as_table().iter().enumerate();
        rows.filter_map(|(row, (key, support))| Some((key.into(), (entry.stored_rows.get_pattern_id(row)?, support))))
            .collect()
    };
    let queries = entries.iter().map(index_queries).collect_vec();
    let generate_rules = |(consequent, own_queries): (&CatalogEntry, &FxHashMap<Key, (i64, u64)>)| {
        let mappings = entries.iter().zip(&queries).flat_map(|(antecedent, queries)| {
            let mappings = antecedent.template.find_mappings(&consequent.template, |_, _| true);
            mappings.into_iter().map(move |mapping| (queries, mapping))
        });
        let (mappings, mut batch) = (mappings.collect_vec(), RowBatch::new(RULES));
        for (key, &(id, support)) in own_queries.iter().sorted_by_key(|query| query.1) {
            context.check_cancelled()?;
            // Some mapping yields the stored key of an antecedent, and not only a symmetric one.
            let antecedents = mappings.iter().filter_map(|(queries, mapping)| queries.get(&mapping.project_key(key)));
            for &(antecedent_id, antecedent_support) in antecedents.sorted().dedup() {
                if antecedent_id != id && min_confidence.is_reached_by(support, antecedent_support) {
                    let confidence = support as f64 / antecedent_support as f64;
                    batch
                        .push_integer(antecedent_id)
                        .push_integer(id)
                        .push_count(support)
                        .push_count(antecedent_support);
                    batch.push_real(confidence).push_real(confidence * support as f64).push_integer(0);
                }
            }
        }
        Ok(batch)
    };
    context.start_stage("rules", Some(entries.len() as u64));
    context.par_map_ordered(entries.iter().zip(&queries), generate_rules, |batch| writer.write_results(batch).map(drop))
}
