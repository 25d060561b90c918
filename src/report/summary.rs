//! The summary of a run: its counts, notes and top results.

use std::fmt;

use serde::Serialize;

use super::listing::Listing;
use super::reporter::Explanation;
use super::reports::Reports;
use crate::Result;
use crate::store::{HighlightEntry, ResultKind, Run, RunStatus, Significance};
use crate::text::{escape_control, format_count, format_list};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub run_id: i64,
    pub graph: String,
    pub miner: String,
    pub status: &'static str,
    pub stop_reason: Option<&'static str>,
    pub seconds: f64,
    pub patterns: u64,
    pub rules: u64,
    pub anomalies: u64,
    /// The significance level, or `None` if the results were not tested.
    pub alpha: Option<f64>,
    pub significant_results: Option<u64>,
    pub notes: Vec<String>,
    /// In a tested run, only significant results.
    #[serde(serialize_with = "serialize_with_variants")]
    pub highlights: Vec<Highlight>,
    /// A description of the graph, if there are no highlights. These are not findings.
    pub frequent_patterns: Vec<Highlight>,
    /// The SELECT that lists the other results.
    pub sql: String,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Highlight {
    pub kind: &'static str,
    pub id: i64,
    #[serde(flatten)]
    pub explanation: Explanation,
    #[serde(flatten)]
    pub significance: Option<Significance>,
    /// The number of other results with nearly the same answers, which this one represents.
    pub similar_results: u64,
    pub remark: Option<String>,
    /// For a result that differs from an earlier one only in what it names: those names, as a phrase.
    pub variant: Option<String>,
    /// The variants of this result. In JSON, they follow it.
    #[serde(skip)]
    pub variants: Vec<Highlight>,
}

fn serialize_with_variants<S: serde::Serializer>(highlights: &[Highlight], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(highlights.iter().flat_map(Highlight::iter_with_variants))
}

impl Highlight {
    pub fn iter_with_variants(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.variants)
    }

    /// Returns the lines that follow the measures: the remark with the number of similar results, and each variant.
    pub fn list_remarks(&self) -> Vec<String> {
        let similar_results = format_count(self.similar_results, "similar result", "similar results");
        let similar_remark = (self.similar_results > 0).then(|| format!("It also stands for {similar_results}."));
        let remark = self.remark.iter().cloned().chain(similar_remark).reduce(|first, second| first + " " + &second);
        let format_variant = |Self { kind, id, explanation, variant, .. }: &Self| {
            format!("Likewise {} ({kind} {id}): {}", variant.as_deref().unwrap_or_default(), explanation.measures)
        };
        remark.into_iter().chain(self.variants.iter().map(format_variant)).collect()
    }
}

impl Reports<'_> {
    /// Returns the result `id` of `run` as a line of its summary.
    pub fn build_highlight(self, run: &Run, id: i64) -> Result<Highlight> {
        let (result, HighlightEntry { similar_count, remark, variant_text, .. }) =
            (self.store.get_result(id)?, run.get_highlight_entry(id));
        let (explanation, significance) = (self.explain(&result)?, self.store.get_significance(&result)?);
        Ok(Highlight {
            kind: result.kind.name(),
            id,
            explanation,
            significance,
            similar_results: similar_count,
            remark,
            variant: variant_text,
            variants: run.iter_variant_ids(id).map(|id| self.build_highlight(run, id)).collect::<Result<_>>()?,
        })
    }

    /// Returns the number of results of each of [`ResultKind::ALL`], without the rules of a prediction model.
    pub(crate) fn count_findings(self, run: &Run) -> Result<[u64; 3]> {
        let mut counts = ResultKind::ALL.map(|kind| run.count_results(kind));
        let model_rule_count = self.get_reporter(run)?.count_model_rules(self.store, run)?;
        counts[ResultKind::Rule as usize] = run.count_results(ResultKind::Rule).saturating_sub(model_rule_count);
        Ok(counts)
    }

    pub fn summarise_run(self, run: &Run) -> Result<Summary> {
        let build_highlights = |ids: &[i64]| ids.iter().map(|&id| self.build_highlight(run, id)).collect::<Result<_>>();
        let [patterns, rules, anomalies] = self.count_findings(run)?;
        Ok(Summary {
            run_id: run.id,
            graph: run.graph.name.clone(),
            miner: run.miner.clone(),
            status: run.status.name(),
            stop_reason: run.stop_reason.map(|reason| reason.name()),
            seconds: run.seconds,
            patterns,
            rules,
            anomalies,
            notes: Summary::list_notes(run),
            alpha: run.alpha,
            significant_results: run.alpha.map(|_| count_significant(run)),
            highlights: build_highlights(&run.highlights)?,
            frequent_patterns: build_highlights(if run.highlights.is_empty() { &run.frequent_patterns } else { &[] })?,
            sql: self.build_list_sql(
                run,
                &Listing { all: run.alpha.is_some() && count_significant(run) == 0, ..Listing::default() },
            )?,
        })
    }
}

impl Summary {
    /// The heading of [`Self::frequent_patterns`].
    pub const FREQUENT_PATTERNS_HEADING: &str =
        "The most frequent patterns, which describe the graph but are not findings";

    /// Returns the stop reason of `run`, if it has one, the notes of its miner, and how many results are significant.
    pub fn list_notes(run: &Run) -> Vec<String> {
        let stop_note = run
            .stop_reason
            .map(|reason| format!("Stopped early: {}. What is stored is right.", reason.describe_for_run()));
        stop_note.into_iter().chain(run.notes.iter().cloned()).chain(describe_significance(run)).collect()
    }

    /// `12 patterns and 3 rules`
    pub fn format_counts(&self) -> String {
        format_result_counts([self.patterns, self.rules, self.anomalies])
    }
}

/// Formats the number of results of each kind, given in the order of [`ResultKind::ALL`].
pub(crate) fn format_result_counts(counts: [u64; 3]) -> String {
    let counts: Vec<_> = (ResultKind::ALL.into_iter().zip(counts))
        .filter(|&(_, count)| count > 0)
        .map(|(kind, count)| format_count(count, kind.name(), kind.plural_name()))
        .collect();
    if counts.is_empty() { "nothing".to_owned() } else { format_list(&counts) }
}

pub(super) fn count_significant(run: &Run) -> u64 {
    ResultKind::ALL.into_iter().filter_map(|kind| run.count_significant(kind)).sum()
}

fn describe_significance(run: &Run) -> Option<String> {
    let alpha = run.alpha.filter(|_| !run.ids.is_empty())?;
    let counts: Vec<_> = (ResultKind::ALL.into_iter())
        .filter_map(|kind| Some((kind, run.count_significant(kind).filter(|&count| count > 0)?)))
        .map(|(kind, count)| format_count(count, kind.name(), kind.plural_name()))
        .collect();
    Some(match count_significant(run) {
        0 if run.status != RunStatus::Complete => {
            format!("No result was shown to be significant at `alpha={alpha}` in the part of the run that finished.")
        }
        0 if ResultKind::ALL.into_iter().all(|kind| run.count_significant(kind).is_none()) => {
            "No result is significant, because no stored result was tested.".to_owned()
        }
        0 => format!("No result is significant at `alpha={alpha}`: chance may explain them all."),
        1 => format!("{} is significant at `alpha={alpha}`: chance does not explain it.", counts[0]),
        _ => format!("{} are significant at `alpha={alpha}`: chance does not explain them.", format_list(&counts)),
    })
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { run_id, miner, status, seconds, .. } = self;
        let (graph, counts) = (escape_control(&self.graph), self.format_counts());
        writeln!(f, "Run {run_id} ({miner} on {graph}, {status}) found {counts} in {seconds:.2} s.")?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", escape_control(note)))?;
        if self.highlights.is_empty() && self.significant_results > Some(0) {
            writeln!(f, "`graphlode show --run {run_id}` lists what is significant.")?;
        }
        for (rank, highlight @ Highlight { kind, id, explanation, .. }) in (1..).zip(&self.highlights) {
            writeln!(f, "\n{rank:2}. {}", escape_control(&explanation.sentence))?;
            writeln!(f, "    {}", escape_control(&explanation.notation))?;
            writeln!(f, "    {kind} {id}: {}", escape_control(&explanation.measures))?;
            highlight.list_remarks().iter().try_for_each(|remark| writeln!(f, "    {}", escape_control(remark)))?;
        }
        if !self.frequent_patterns.is_empty() {
            writeln!(f, "\n{}:", Self::FREQUENT_PATTERNS_HEADING)?;
        }
        for Highlight { kind, id, explanation, .. } in &self.frequent_patterns {
            writeln!(f, "\n  - {}", escape_control(&explanation.sentence))?;
            writeln!(f, "    {kind} {id}: {}", escape_control(&explanation.measures))?;
        }
        if self.patterns + self.rules + self.anomalies > 0 {
            let flag = if self.significant_results == Some(0) { " --all" } else { "" };
            writeln!(f, "\nList the rest with `graphlode show{flag}`, or in any SQLite client:\n  {};", self.sql)?;
        }
        Ok(())
    }
}
