//! The optional interfaces of a miner.

use crate::Result;
use crate::levelwise::Labels;
use crate::pattern::tree::{Query, Rule};
use crate::prediction::{EvaluationOptions, PredictionOptions, RuleScope, RuleSource, list_predictions, list_scores};
use crate::report::RowSink;
use crate::report::figure::Figure;
use crate::search::{Limits, Ratio};
use crate::store::{GraphInfo, Run, Store, StoredResult};

/// Applies stored rules to a graph. Each method sends a table to `sink`, and returns remarks on it as sentences.
pub trait Predictor {
    /// Whether its predictions are edges, which `lode_predictions` can hold.
    fn predicts_edges(&self) -> bool;

    /// If [`Self::predicts_edges`] and [`PredictionOptions::is_stored`] are true, `store` is writable.
    fn predict(
        &self,
        store: &Store,
        scope: RuleScope,
        options: &PredictionOptions,
        limits: &Limits,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>>;

    fn evaluate(
        &self,
        store: &Store,
        scope: RuleScope,
        options: &EvaluationOptions,
        limits: &Limits,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>>;
}

/// Evaluates a query that the user wrote, and derives rules from stored runs.
pub trait QueryEngine {
    /// Returns the number of answers of `query`.
    fn count_answers(
        &self,
        store: &Store,
        graph: &GraphInfo,
        query: &Query,
        labels: Option<Labels>,
        limits: &Limits,
    ) -> Result<u64>;

    /// Returns the label mode in which the queries of `run` are written.
    fn get_run_labels(&self, run: &Run) -> Result<Option<Labels>>;

    /// Sends at most `max_rows` answers of `query` in the graph of `run` to `sink`, with one column per variable.
    fn list_answers(
        &self,
        store: &Store,
        run: &Run,
        query: &Query,
        max_rows: u64,
        sink: &mut dyn RowSink,
    ) -> Result<()>;

    /// Returns a rule that [`Self::mine_rules`] derived from `antecedent`, with the variable names of `antecedent`.
    fn read_rule(&self, store: &Store, rule: &StoredResult, antecedent: &Query) -> Result<Rule>;

    /// Returns the sentence and the figure of the rule `stored`, with the variable names of `rule`.
    fn present_rule(&self, store: &Store, stored: &StoredResult, rule: &Rule) -> Result<(String, Figure)>;

    /// Returns a SELECT for the stored rows of a template of `run`, with `support` last.
    fn select_frequency_table(&self, store: &Store, run: &Run, template_id: i64) -> Result<String>;

    /// Records a new run with the rules among the patterns of `run`, or with those from `antecedent` to them.
    fn mine_rules(
        &self,
        store: &Store,
        run: &Run,
        antecedent: Option<&Query>,
        min_confidence: Ratio,
        limits: &Limits,
    ) -> Result<Run>;
}

/// Every miner that supplies edge rules predicts and evaluates through [`crate::prediction`].
impl<Source: RuleSource> Predictor for Source {
    fn predicts_edges(&self) -> bool {
        true
    }

    fn predict(
        &self,
        store: &Store,
        scope: RuleScope,
        options: &PredictionOptions,
        limits: &Limits,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>> {
        list_predictions(store, self, scope, options, limits, sink)
    }

    fn evaluate(
        &self,
        store: &Store,
        scope: RuleScope,
        options: &EvaluationOptions,
        limits: &Limits,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>> {
        list_scores(store, self, scope, options, limits, sink)
    }
}
