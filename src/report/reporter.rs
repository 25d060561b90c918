//! The interface through which a miner presents its stored results.

use serde::Serialize;

use super::figure::{Detail, Figure};
use super::subgraph::Subgraph;
use super::table::{RowSink, Value};
use super::terms::{CoverageMethod, TermReader};
use crate::graph::{Graph, NodeId};
use crate::store::{ResultKind, Run, Store, StoredResult};
use crate::{Error, Result};

/// One result, described for a reader who does not know the notation.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// The result in the pattern notation.
    pub notation: String,
    /// The result in plain English.
    pub sentence: String,
    /// Its measures on one line, such as "22 of 26 (85%), lift 2.9".
    pub measures: String,
    /// Further lines, which a summary omits.
    pub details: Vec<String>,
    /// A SELECT that lists its matches in any SQLite client.
    pub sql: Option<String>,
}

/// Which matches of a result to list.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatchOptions {
    /// For a rule: list the matches of the antecedent that fail the consequent.
    pub exceptions: bool,
    pub limit: Option<u64>,
}

/// What is known of the rows of [`Reporter::list_matches`] without listing them.
#[derive(Clone, Debug, Default)]
pub struct MatchSummary {
    pub row_count: Option<u64>,
    /// Sentences that relate the rows to the result's measures, if those count something else.
    pub remark: Option<String>,
}

impl MatchSummary {
    /// For a result with one match for each unit of its support, and one exception for each other case.
    pub fn from_supports(store: &Store, result: &StoredResult, exceptions: bool) -> Result<Self> {
        let count = if exceptions { "antecedent_support - support" } else { "support" };
        let sql = format!("SELECT {count} FROM {} WHERE id = ?", result.kind.table_name());
        Ok(Self { row_count: store.connection().query_one(&sql, [result.id], |row| row.get(0))?, remark: None })
    }
}

/// The view that lists one kind of a miner's results. It has the columns `run_id`, `support`, the id of its kind
/// (`pattern_id`, `rule_id`, `anomaly_id`), and either `pattern` or `antecedent` and `consequent`. If the miner tests
/// that kind, it also has `expected_support`, `p_value` and `adjusted_p_value`.
#[derive(Clone, Copy, Debug)]
pub struct ListView {
    pub name: &'static str,
    /// The columns listed after the id.
    pub columns: &'static [&'static str],
    /// Those of `columns` that hold node names, although [`is_default_node_column`] rejects them.
    pub node_columns: &'static [&'static str],
    /// The default ORDER BY clause.
    pub order: &'static str,
    /// A condition that hides trivial rows unless [`crate::report::Listing::all`] is set.
    pub default_filter: Option<&'static str>,
}

impl ListView {
    /// Returns the view that all miners share.
    pub fn for_kind(kind: ResultKind) -> Self {
        let (name, columns, order): (_, &[_], _) = match kind {
            ResultKind::Pattern => ("lode_patterns", &["pattern", "nodes", "edges", "support"], "support DESC"),
            ResultKind::Rule => {
                ("lode_rules", &["antecedent", "consequent", "support", "confidence", "lift"], "score DESC")
            }
            ResultKind::Anomaly => {
                ("lode_anomalies", &["rule_id", "pattern", "support", "outlierness"], "outlierness DESC")
            }
        };
        Self { name, columns, node_columns: &[], order, default_filter: None }
    }
}

/// Results of one run that have the same relation to another result.
#[derive(Clone, Debug)]
pub struct RelatedResults {
    /// An identifier that is unique among the result's relations to `run`.
    pub name: &'static str,
    pub heading: &'static str,
    pub run: Run,
    pub kind: ResultKind,
    pub ids: Vec<i64>,
}

/// Describes the figure that shows a result among the other results of its run.
#[derive(Clone, Copy, Debug)]
pub struct ContextFigureInfo {
    pub title: &'static str,
    /// Whether it is slow to draw, so that a page should link to it and not include it.
    pub is_expensive: bool,
}

/// A node that matches the antecedent of a rule and not its consequent.
#[derive(Clone, Debug)]
pub struct RuleException {
    pub rule_id: i64,
    pub node: NodeId,
    /// What the rule concludes for the node.
    pub expected: String,
    /// What the node has instead of `expected`, if the miner can determine it.
    pub found: Option<String>,
}

/// Maps a row of a rule's listed exceptions to what the rule expected, or to `None` if the row is not suspect.
pub type Expectation = Box<dyn Fn(&[Value]) -> Option<String>>;

/// Returns whether `name` is `node`, or a variable such as `a` or `x1`.
pub fn is_default_node_column(name: &str) -> bool {
    name == "node" || name.trim_end_matches(char::is_numeric).len() == 1
}

pub trait Reporter {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        ListView::for_kind(kind)
    }

    /// Returns the number of rules of `run` that are only parts of a prediction model. They are not findings.
    fn count_model_rules(&self, _store: &Store, _run: &Run) -> Result<u64> {
        Ok(0)
    }

    /// A summary calls this for ten results, so it should be cheap.
    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation>;

    /// Returns the function that gives the sentences of the results of `run`, as [`Self::explain`] does. It may be called
    /// for 100,000 results, so implement it if an explanation costs much more than its sentence.
    fn create_describer<'a>(&'a self, store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
        Ok(Box::new(move |kind, id| {
            Ok(self.explain(store, &StoredResult { run: run.clone(), kind, id })?.sentence.into())
        }))
    }

    /// Sends the matches of `result` to `sink`, with nodes by name.
    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()>;

    /// Summarises the matches of `result`, or with `exceptions` those of a rule's antecedent that fail it.
    fn summarise_matches(&self, _store: &Store, _result: &StoredResult, _exceptions: bool) -> Result<MatchSummary> {
        Ok(MatchSummary::default())
    }

    /// Returns whether the column `name` of [`Self::list_matches`] holds nodes. By default `node` and variables do.
    fn is_node_column(&self, name: &str) -> bool {
        is_default_node_column(name)
    }

    /// Returns the function that reads the nodes, labels and conditions of the results of `run` from their stored
    /// structure. They are what an exact search finds, and by which a list is narrowed.
    fn create_term_reader<'a>(&self, _store: &'a Store, _run: &'a Run, _graph: &'a Graph) -> Result<TermReader<'a>> {
        Ok(Box::new(|_, _| Ok(())))
    }

    /// Returns how the results of `run` that cover a node are found.
    fn get_coverage_method(&self, _store: &Store, _run: &Run) -> Result<CoverageMethod> {
        Ok(CoverageMethod::Search)
    }

    /// Returns the conditions of `run` that `node` satisfies. It is not called for [`CoverageMethod::Search`].
    fn list_node_conditions(&self, _store: &Store, _run: &Run, _node: NodeId) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Returns a SELECT of the rates by which the exceptions of rules are ranked: `confidence` in `trials` cases, and
    /// `base_confidence` without the antecedent. It also has `run_id`, `rule_id`, `obvious` and `adjusted_p_value`.
    fn get_rule_rates_sql(&self) -> &'static str {
        "SELECT run_id, rule_id, obvious, adjusted_p_value, confidence,
                coalesce(antecedent_support, support / confidence) AS trials,
                coalesce(confidence * expected_support / support, confidence / lift) AS base_confidence
         FROM lode_rules"
    }

    /// Describes what `rule` expects of its exceptions. The default is its consequent, in the notation.
    fn prepare_expectation(&self, store: &Store, rule: &StoredResult) -> Result<Expectation> {
        let sql = "SELECT consequent FROM lode_rules WHERE run_id = ? AND rule_id = ?";
        let consequent: String = store.connection().query_one(sql, [rule.run.id, rule.id], |row| row.get(0))?;
        Ok(Box::new(move |_| Some(consequent.clone())))
    }

    /// Calls `visit` for the exceptions of the first rules of `rule_ids`, in that order, and returns the number of those
    /// rules. A miner implements it if it can share work between rules. After `None`, [`Self::list_matches`] is used.
    fn visit_exceptions(
        &self,
        _store: &Store,
        _run: &Run,
        _rule_ids: &[i64],
        _visit: &mut dyn FnMut(RuleException),
    ) -> Result<Option<usize>> {
        Ok(None)
    }

    /// Returns at least one figure.
    fn draw_result(&self, store: &Store, result: &StoredResult, detail: Detail) -> Result<Vec<Figure>>;

    /// Returns the nodes and edges that the matches of `result` cover.
    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph>;

    /// Returns relations other than those between a rule, its patterns and its anomalies.
    fn list_related(&self, _store: &Store, _result: &StoredResult) -> Result<Vec<RelatedResults>> {
        Ok(Vec::new())
    }

    /// Returns the title of [`Self::draw_run`], if the miner implements it for `run`.
    fn get_run_figure_title(&self, _run: &Run) -> Option<&'static str> {
        None
    }

    fn draw_run(&self, _store: &Store, run: &Run) -> Result<Figure> {
        Err(Error::unsupported(&run.miner, "a figure of the run"))
    }

    /// Describes [`Self::draw_context`], if the miner implements it for `result`.
    fn get_context_figure_info(&self, _result: &StoredResult) -> Option<ContextFigureInfo> {
        None
    }

    fn draw_context(&self, _store: &Store, result: &StoredResult) -> Result<Figure> {
        Err(Error::unsupported(&result.run.miner, "a context figure"))
    }
}

/// What is stored about one result.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub sentence: String,
    /// The rows of `lode_rule_conditions`, if the miner's view reads them from here.
    pub conditions: Vec<RuleCondition>,
}

/// The side (`if` or `then`), the condition in the notation, its field and its value.
#[derive(Clone, Debug, Serialize)]
pub struct RuleCondition(pub &'static str, pub String, pub Option<String>, pub Option<String>);

/// Describes a pattern or rule of one run, by its kind and id.
pub type Describer<'a> = Box<dyn FnMut(ResultKind, i64) -> Result<Description> + 'a>;

impl From<String> for Description {
    fn from(sentence: String) -> Self {
        Self { sentence, conditions: Vec::new() }
    }
}
