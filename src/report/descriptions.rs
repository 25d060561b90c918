//! Stores the sentences of a finished run, for the column `sentence` of the views.

use itertools::Itertools;

use super::reporter::{Description, Reporter};
use crate::search::{Limits, RunContext, StopReason};
use crate::store::{DESCRIPTIONS, ResultKind, RowBatch, Run, RunStatus, Store};
use crate::{Error, Result};

/// Every result of a run with at most this many gets a sentence.
const MAX_SMALL_RUN_RESULTS: usize = 1_000;

/// Of more significant patterns or rules than this, those with the lowest p-values get a sentence.
const MAX_SIGNIFICANT_RESULTS: u64 = 100_000;

/// Stores the descriptions of the summary's results and, unless `run` ran out of time or memory or was interrupted, of its
/// significant ones. A cancellation or the time limit ends that early, and is no error: the run itself is finished.
pub(crate) fn store_descriptions(reporter: &dyn Reporter, store: &Store, run: &Run, limits: &Limits) -> Result<()> {
    let time_limit = limits.time_limit.filter(|_| has_time_left(run));
    let time_limit = time_limit.map(|limit| limit.saturating_sub(std::time::Duration::from_secs_f64(run.seconds)));
    let outcome = RunContext::run_with_limits(
        &Limits { time_limit, threads: Some(1), ..limits.clone() },
        store.task(),
        |context| {
            let mut describe = reporter.create_describer(store, run)?;
            for kind in [ResultKind::Rule, ResultKind::Pattern] {
                for ids in list_described_ids(store, run, kind)?.chunks(RowBatch::CAPACITY) {
                    context.start_stage("writing sentences", None);
                    // One transaction for all reads is several times as fast as one for each.
                    store.write_transaction(|connection| {
                        let mut batch = RowBatch::new(DESCRIPTIONS);
                        for &id in ids {
                            context.check_cancelled()?;
                            let Description { sentence, conditions } = describe(kind, id)?;
                            batch.push_integer(run.id).push_integer(id).push_text(&sentence);
                            if conditions.is_empty() {
                                batch.push_null()
                            } else {
                                batch.push_text(&serde_json::to_string(&conditions)?)
                            };
                        }
                        batch.insert(connection)
                    })?;
                }
            }
            Ok(())
        },
    );
    if matches!(outcome, Err(Error::Stopped(_))) || store.task().is_cancelled() { Ok(()) } else { outcome }
}

fn count_described(store: &Store, run: &Run, kind: ResultKind) -> Result<u64> {
    let table = kind.table_name();
    let sql =
        format!("SELECT count(*) FROM lode_description d CROSS JOIN {table} ON id = result_id WHERE d.run_id = ?");
    Ok(store.connection().query_one(&sql, [run.id], |row| row.get(0))?)
}

fn has_time_left(run: &Run) -> bool {
    run.status == RunStatus::Complete || matches!(run.stop_reason, Some(StopReason::MaxResults | StopReason::Overflow))
}

/// The ascending ids of the results of this `kind` that get a description, and that the miner has not described.
fn list_described_ids(store: &Store, run: &Run, kind: ResultKind) -> Result<Vec<i64>> {
    let select_ids = |condition: &str, limit: &str| -> Result<Vec<i64>> {
        let is_described =
            format!("EXISTS (SELECT 1 FROM lode_description WHERE run_id = {} AND result_id = id)", run.id);
        let sql = format!("SELECT id FROM {} WHERE {condition} AND NOT {is_described} {limit}", kind.table_name());
        let mut statement = store.connection().prepare(&sql)?;
        Ok(statement.query_map([], |row| row.get(0))?.try_collect()?)
    };
    let variants = run.highlights.iter().flat_map(|&id| run.iter_variant_ids(id));
    let summary_ids = run.highlights.iter().chain(&run.frequent_patterns).copied().chain(variants).join(", ");
    let mut ids = select_ids(&format!("id IN ({summary_ids})"), "")?;
    let range = format!("id BETWEEN {} AND {}", run.ids.start(), run.ids.end());
    match run.alpha.zip(run.count_significant(kind)) {
        _ if !has_time_left(run) => {}
        _ if run.ids.clone().count() <= MAX_SMALL_RUN_RESULTS => ids.extend(select_ids(&range, "")?),
        Some((alpha, count @ 1..)) if count_described(store, run, kind)? < count => {
            let limit = format!(" ORDER BY p_value, id LIMIT {MAX_SIGNIFICANT_RESULTS}");
            let limit = if count > MAX_SIGNIFICANT_RESULTS { limit.as_str() } else { "" };
            ids.extend(select_ids(&format!("{range} AND adjusted_p_value <= {alpha}"), limit)?);
        }
        _ => {}
    }
    Ok(ids.into_iter().sorted_unstable().dedup().collect())
}
