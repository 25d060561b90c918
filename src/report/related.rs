//! The relations between a result and other results.

use itertools::Itertools;

use super::reporter::RelatedResults;
use super::reports::Reports;
use crate::Result;
use crate::store::{ResultKind, Run, StoredResult};

impl Reports<'_> {
    /// Returns the non-empty relations of `result`.
    pub fn list_related(self, result: &StoredResult) -> Result<Vec<RelatedResults>> {
        self.list_related_with(result, |rule_run| {
            let sql = "SELECT id, antecedent_id IS ?1 FROM lode_rule
                       WHERE id BETWEEN ?2 AND ?3 AND (antecedent_id = ?1 OR consequent_id = ?1)";
            let mut statement = self.store.connection().prepare_cached(sql)?;
            let parameters = (result.id, rule_run.ids.start(), rule_run.ids.end());
            Ok(statement.query_map(parameters, |row| row.try_into())?.try_collect()?)
        })
    }

    /// Returns the runs that can hold results which are related to `result`.
    pub(crate) fn list_related_runs(self, result: &StoredResult) -> Result<Vec<Run>> {
        let (run, mut runs) = (&result.run, self.store.list_runs()?);
        runs.retain(|other| match result.kind {
            ResultKind::Pattern => other.id == run.id || other.parent == Some(run.id),
            _ => other.id == run.id || Some(other.id) == run.parent,
        });
        Ok(runs)
    }

    /// As [`Self::list_related`]. For a pattern, `find_rules` returns each rule of a run that has it as a side, and
    /// whether that side is the antecedent.
    pub(crate) fn list_related_with(
        self,
        result: &StoredResult,
        find_rules: impl Fn(&Run) -> Result<Vec<(i64, bool)>>,
    ) -> Result<Vec<RelatedResults>> {
        let (store, StoredResult { run, id, .. }) = (self.store, result);
        let mut relations = self.get_reporter(run)?.list_related(store, result)?;
        let mut add_relation = |name, heading, run: &Run, kind, ids| {
            relations.push(RelatedResults { name, heading, run: run.clone(), kind, ids });
        };
        let select_ids = |sql: &str| -> Result<Vec<i64>> {
            let mut statement = store.connection().prepare(sql)?;
            Ok(statement.query_map([id], |row| row.get::<_, Option<i64>>(0))?.flatten_ok().try_collect()?)
        };
        match result.kind {
            ResultKind::Pattern => {
                for rule_run in &self.list_related_runs(result)? {
                    let rules = find_rules(rule_run)?;
                    for (name, heading, is_antecedent) in
                        [("from", "Rules that start from it", true), ("to", "Rules that lead to it", false)]
                    {
                        let ids = rules.iter().filter(|rule| rule.1 == is_antecedent).map(|rule| rule.0).collect();
                        add_relation(name, heading, rule_run, ResultKind::Rule, ids);
                    }
                }
            }
            ResultKind::Rule => {
                let anomalies =
                    format!("SELECT anomaly_id FROM lode_anomalies WHERE run_id = {} AND rule_id = ?", run.id);
                add_relation("anomalies", "Its anomalies", run, ResultKind::Anomaly, select_ids(&anomalies)?);
                let patterns = "SELECT antecedent_id FROM lode_rule WHERE id = ?1
                                UNION SELECT consequent_id FROM lode_rule WHERE id = ?1";
                let pattern_run = store.get_run(run.parent.or(Some(run.id)))?;
                add_relation("patterns", "Its patterns", &pattern_run, ResultKind::Pattern, select_ids(patterns)?);
            }
            ResultKind::Anomaly => {
                let rule_ids = select_ids("SELECT rule_id FROM lode_anomaly WHERE id = ?")?;
                add_relation("rule", "The rule that it breaks", run, ResultKind::Rule, rule_ids);
            }
        }
        relations.retain(|relation| !relation.ids.is_empty());
        Ok(relations)
    }
}
