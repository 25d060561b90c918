//! Dispatches from a stored result to the [`Reporter`] of its miner.

use super::figure::{Detail, Figure};
use super::reporter::{Explanation, MatchOptions, Reporter};
use super::subgraph::Subgraph;
use super::table::RowSink;
use crate::sql::escape_literals;
use crate::store::{ResultKind, Run, Significance, Store, StoredResult};
use crate::text::format_probability;
use crate::{Error, Result};

/// Looks up a reporter by the name of its miner.
pub trait Reporters {
    fn get_reporter(&self, miner: &str) -> Result<&dyn Reporter>;
}

/// The reports on the results in one store.
#[derive(Clone, Copy)]
pub struct Reports<'a> {
    pub store: &'a Store,
    reporters: &'a dyn Reporters,
}

impl<'a> Reports<'a> {
    pub fn new(store: &'a Store, reporters: &'a dyn Reporters) -> Self {
        Self { store, reporters }
    }

    pub fn get_reporter(self, run: &Run) -> Result<&'a dyn Reporter> {
        self.reporters.get_reporter(&run.miner)
    }

    pub fn explain(self, result: &StoredResult) -> Result<Explanation> {
        let mut explanation = self.get_reporter(&result.run)?.explain(self.store, result)?;
        if let (Some(significance), Some(alpha)) = (self.store.get_significance(result)?, result.run.alpha) {
            explanation.details.push(describe_significance(significance, alpha));
        }
        explanation.sql = explanation.sql.map(|sql| escape_literals(&sql, result.run.graph.is_remote));
        Ok(explanation)
    }

    /// Sends the matches of `result` to `sink`, with nodes by name.
    pub fn list_matches(self, result: &StoredResult, options: MatchOptions, sink: &mut dyn RowSink) -> Result<()> {
        if options.exceptions && result.kind != ResultKind::Rule {
            let id = result.id;
            return Err(Error::invalid_argument(format!("only rules have exceptions, and {id} is not a rule")));
        }
        self.get_reporter(&result.run)?.list_matches(self.store, result, options, sink)
    }

    pub fn draw_result(self, result: &StoredResult, detail: Detail) -> Result<Vec<Figure>> {
        self.get_reporter(&result.run)?.draw_result(self.store, result, detail)
    }

    pub fn get_matched_subgraph(self, result: &StoredResult) -> Result<Subgraph> {
        self.get_reporter(&result.run)?.get_matched_subgraph(self.store, result)
    }
}

fn describe_significance(Significance { p_value, adjusted_p_value, .. }: Significance, alpha: f64) -> String {
    let conclusion = if adjusted_p_value <= alpha {
        "Significant: chance does not explain it"
    } else {
        "Not significant: chance may explain it"
    };
    let [p_value, adjusted_p_value] = [p_value, adjusted_p_value].map(format_probability);
    format!("{conclusion}. Its p-value is {p_value}, or {adjusted_p_value} after adjusting for all that was searched.")
}
