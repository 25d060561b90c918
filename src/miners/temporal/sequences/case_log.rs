//! A case log as its [variants](super::variants) and the lags of its rules. An update reads only the cases that changed.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::evaluation::SequenceRule;
use super::lag_window::LagWindow;
use super::outcomes::list_outcomes;
use super::search::SequenceSearch;
use super::step::Step;
use super::storage::RowFormatter;
use super::variants::{CaseBatch, Variant, move_cases};
use crate::Result;
use crate::graph::{Graph, TimeInterval};
use crate::miners::temporal::excerpt::MIN_REDUCTION;
use crate::miners::temporal::measures::LAG_PERCENTS;
use crate::miners::temporal::options::RunSettings;
use crate::miners::temporal::run_input::RunInput;
use crate::search::RunContext;
use crate::store::GraphInfo;

/// Loading one case by its name takes about as long as loading this many with the whole graph.
const CASES_PER_LOOKUP: u64 = 10;

/// The steps and the consequent of a rule, and a window for each of [`LAG_PERCENTS`].
type RuleLags = (Vec<Step>, [LagWindow; 2]);

#[derive(Serialize, Deserialize)]
pub(in crate::miners::temporal) struct CaseSummary {
    /// The settings before the thresholds are resolved.
    settings: RunSettings,
    variants: Vec<Variant>,
    lags: Vec<RuleLags>,
}

/// Where the lags of a rule come from.
enum LagSource {
    AllCases(Box<CaseBatch>),
    /// The windows of the previous run, and the changed cases before and after the append.
    Changes {
        windows: FxHashMap<Vec<Step>, [LagWindow; 2]>,
        removed: Box<CaseBatch>,
        added: Box<CaseBatch>,
    },
}

pub(in crate::miners::temporal) struct CaseLog<'a> {
    request: RunInput<'a>,
    pub(super) settings: RunSettings,
    /// Sorted by the name of the first case.
    pub(super) variants: Vec<Variant>,
    source: LagSource,
    /// The number of cases that were loaded for rules without a usable window.
    loaded_case_count: u64,
    lags: Vec<RuleLags>,
}

fn get_max_event_count(graph: &GraphInfo) -> usize {
    (graph.edge_count / MIN_REDUCTION) as usize
}

fn group_cases(graph: &Graph, settings: &RunSettings, context: &RunContext) -> Result<(CaseBatch, Vec<Variant>)> {
    Ok(CaseBatch::from_graph(graph, usize::MAX, settings, context)?.expect("the event count is unlimited"))
}

impl<'a> CaseLog<'a> {
    /// Returns `None` unless the search of `settings` depends only on the variants of `graph`, and these are few.
    pub fn new(
        graph: &Graph,
        request: RunInput<'a>,
        settings: &RunSettings,
        context: &RunContext,
    ) -> Result<Option<Self>> {
        let options = &settings.options;
        let names_activities = settings.is_case_log && options.max_constants > Some(0);
        let has_all_events = options.focus.is_none() && options.focus_where.is_empty() && options.until.is_none();
        if !(names_activities && has_all_events && settings.has_event_ticks() && options.merge_gap.is_none()) {
            return Ok(None);
        }
        context.start_stage("grouping the cases", None);
        let grouped = CaseBatch::from_graph(graph, get_max_event_count(request.graph), settings, context)?;
        Ok(grouped.map(|(batch, variants)| {
            Self::from_parts(request, settings.clone(), variants, LagSource::AllCases(batch.into()))
        }))
    }

    fn from_parts(request: RunInput<'a>, settings: RunSettings, variants: Vec<Variant>, source: LagSource) -> Self {
        Self { request, settings, variants, source, loaded_case_count: 0, lags: Vec::new() }
    }

    /// Adds the `appended` part to the `summary` of the graph `previous`. Returns `None` if the result is no case log, or
    /// has many variants.
    pub fn extend(
        summary: CaseSummary,
        appended: &Graph,
        previous: &GraphInfo,
        request: RunInput<'a>,
        context: &RunContext,
    ) -> Result<Option<Self>> {
        let CaseSummary { mut settings, variants, lags } = summary;
        if appended.edges().iter().any(|edge| !edge.directed || edge.interval == TimeInterval::ALWAYS) {
            return Ok(None);
        }
        let spans = appended.edges().iter().filter_map(|edge| edge.interval.to_bounds());
        settings.time_span = spans.fold(settings.time_span, |total, span| (total.0.min(span.0), total.1.max(span.1)));
        let changed_cases =
            || appended.edges().iter().map(|edge| edge.source).dedup().map(|node| appended.node_name(node));
        let old_edges = request.store.load_source_part(previous, changed_cases())?;
        let (removed, removed_variants) = group_cases(&old_edges, &settings, context)?;
        let (added, added_variants) = group_cases(&old_edges.merge(appended), &settings, context)?;
        let old_activities: BTreeSet<Box<str>> = iter_activities(&variants).map(Box::from).collect();
        let variants = move_cases(variants, removed_variants, added_variants);

        settings.candidate_count = variants.iter().map(|variant| variant.cases.len() as u64).sum();
        let activities: BTreeSet<&str> = iter_activities(&variants).collect();
        let is_case =
            |name: &str| variants.iter().any(|it| it.cases.binary_search_by(|case| (**case).cmp(name)).is_ok());
        let is_case_log = Graph::has_case_log_sizes(settings.candidate_count as usize, activities.len())
            && !changed_cases().any(|name| activities.contains(name))
            && !activities.iter().any(|&name| !old_activities.contains(name) && is_case(name));
        if !is_case_log || iter_activities(&variants).count() > get_max_event_count(request.graph) {
            return Ok(None);
        }
        let source =
            LagSource::Changes { windows: lags.into_iter().collect(), removed: removed.into(), added: added.into() };
        Ok(Some(Self::from_parts(request, settings, variants, source)))
    }

    pub fn into_summary(self) -> CaseSummary {
        CaseSummary { settings: self.settings, variants: self.variants, lags: self.lags }
    }

    /// Sets the lags of `rules`, which have one antecedent and were found by `search` in the graph of the variants.
    pub(super) fn measure_lags(
        &mut self,
        rules: &mut [SequenceRule],
        formatter: RowFormatter,
        search: SequenceSearch,
    ) -> Result<()> {
        let antecedent = formatter.to_steps(&rules[0].antecedent);
        let consequents = formatter.to_steps(&rules.iter().map(|rule| rule.consequent).collect_vec());
        let keys = consequents.iter().map(|step| [&antecedent[..], std::slice::from_ref(step)].concat()).collect_vec();
        let mut all_windows = vec![None; rules.len()];
        if let LagSource::Changes { windows, removed, added } = &mut self.source {
            let [list_removed, list_added] = [removed, added].map(|batch| batch.prepare_lags(&antecedent));
            for (index, consequent) in consequents.iter().enumerate() {
                let (removed, added) = (list_removed(consequent), list_added(consequent));
                all_windows[index] = windows.remove(&keys[index]).and_then(|mut windows| {
                    windows.iter_mut().for_each(|window| window.update(&removed, &added));
                    find_percentiles(&windows, &rules[index]).map(|_| windows)
                });
            }
        }
        let missing = all_windows.iter().positions(Option::is_none).collect_vec();
        if !missing.is_empty() {
            let loaded = self.load_cases(missing.iter().map(|&index| &rules[index]), search)?;
            let ((Some(batch), _) | (None, LagSource::AllCases(batch))) = (&loaded, &self.source) else {
                unreachable!("load_cases returns a batch unless the source has all cases")
            };
            let list_lags = batch.prepare_lags(&antecedent);
            for index in missing {
                search.context.check_cancelled()?;
                let mut lags = list_lags(&consequents[index]);
                all_windows[index] = Some(LAG_PERCENTS.map(|percent| LagWindow::new(&mut lags, percent)));
            }
        }
        let factor = self.settings.get_time_scale().get_factor() as f64;
        for (rule, (key, windows)) in rules.iter_mut().zip(keys.into_iter().zip(all_windows.into_iter().flatten())) {
            let lags = find_percentiles(&windows, rule).expect("the windows hold the percentiles");
            [rule.timing.median_lag, rule.timing.high_lag] = lags.map(|lag| lag as f64 / factor);
            self.lags.push((key, windows));
        }
        Ok(())
    }

    /// Returns the cases in which `rules` occur. Returns `None` if the source has all cases, which it loads if that is faster.
    fn load_cases<'rule>(
        &mut self,
        rules: impl Iterator<Item = &'rule SequenceRule>,
        search: SequenceSearch,
    ) -> Result<Option<Box<CaseBatch>>> {
        if let LagSource::AllCases(_) = self.source {
            return Ok(None);
        }
        let timelines = search.timelines;
        let outcomes = rules
            .flat_map(|rule| list_outcomes(timelines, &search.match_steps(&rule.antecedent), Some(rule.consequent)));
        let triggers = outcomes.filter(|outcome| outcome.is_minimal).map(|outcome| outcome.trigger);
        let subjects: BTreeSet<u32> =
            triggers.map(|trigger| timelines.observations[trigger as usize].subject).collect();
        let cases = subjects.iter().flat_map(|&subject| &self.variants[subject as usize].cases);
        self.loaded_case_count += cases.clone().count() as u64;
        if self.loaded_case_count * CASES_PER_LOOKUP > self.settings.candidate_count {
            self.source = LagSource::AllCases(
                group_cases(&*self.request.load_graph()?, &self.settings, search.context)?.0.into(),
            );
            return Ok(None);
        }
        let graph = self.request.store.load_source_part(self.request.graph, cases.map(|name| &**name))?;
        Ok(Some(group_cases(&graph, &self.settings, search.context)?.0.into()))
    }
}

fn iter_activities(variants: &[Variant]) -> impl Iterator<Item = &str> {
    variants.iter().flat_map(|variant| &variant.trace).map(|(_, _, activity)| &**activity)
}

fn find_percentiles(windows: &[LagWindow; 2], rule: &SequenceRule) -> Option<[i64; 2]> {
    let find_percentile =
        |index: usize| windows[index].find_percentile(rule.measures.support as usize, LAG_PERCENTS[index]);
    find_percentile(0).zip(find_percentile(1)).map(<[i64; 2]>::from)
}
