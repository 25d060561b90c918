//! Frequent subgraphs of one graph or of a collection, and the census of small induced subgraphs.
//!
//! A **pattern** is a connected graph with at least one edge, no loop, and labels. An **occurrence** maps its nodes to
//! different nodes of the graph, and keeps labels and edges. In one graph, the **support** is the smallest number of
//! images of any pattern node (Bringmann and Nijssen 2008). In a collection, it is the number of member graphs with an
//! occurrence. Both can only fall as a pattern grows, so the search proceeds level by level:
//!
//! 1. `single_graph` or `collection` adds one edge to each frequent pattern, and counts the result.
//! 2. `recorder` stores each pattern in its `path_form`.
//! 3. It finally tests the candidates for the summary (`excess`, `shuffler`, `significance`, `ranking`).
//!
//! `census` needs no search: it derives the counts of all patterns of one size from degrees and triangles.

mod census;
mod census_figure;
mod collection;
mod dispatch;
mod excess;
mod explain;
mod fragment;
mod input;
mod measurement;
mod options;
mod path_form;
mod ranking;
mod recorder;
mod recount;
mod search;
mod sentence;
mod shape;
mod shuffler;
mod significance;
mod single_graph;
mod storage;
mod terms;
mod threshold;

use std::sync::Arc;

use census::record_census;
use input::SearchInput;
use options::StoredOptions;
pub use options::{Measure, Options};
use recorder::record_search;

use super::{Miner, MinerInfo, RecountGroup};
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::miners::{GraphProfile, RunProposal};
use crate::report::figure::{Detail, Figure, create_pattern_figure};
use crate::report::index::TermReader;
use crate::report::{Describer, Explanation, ListView, MatchOptions, MatchSummary, Reporter, RowSink, Subgraph};
use crate::search::{Limits, RunContext, ThresholdNote};
use crate::store::{GraphInfo, MinerViews, ResultKind, Run, RunBuilder, RunSpec, SharedColumn, Store, StoredResult};
use crate::{Error, Result};

/// The miner of frequent subgraphs. Its runs have patterns and no rules.
#[derive(Clone, Copy, Debug)]
pub struct Subgraphs;

impl Miner for Subgraphs {
    type Options = Options;

    const INFO: MinerInfo = MinerInfo {
        name: "subgraphs",
        about: "Frequent patterns that may have cycles, in one graph or a collection; or a census of motifs",
        views: MinerViews {
            sql: include_str!("views.sql"),
            shared_columns: &[(SharedColumn::SupportExact, "p.family")],
        },
        selector: None,
    };

    fn propose_runs(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        let is_suitable = (profile.is_collection || profile.is_network()) && profile.graph.history().is_none();
        profile.propose_if(is_suitable, RunProposal::new("Frequent subgraphs", !profile.is_collection))
    }

    fn validate(&self, options: &Options) -> Result<()> {
        options.validate()
    }

    fn mine(&self, store: &Store, info: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        let run_builder = RunBuilder::new(store, limits);
        let graph = run_builder.load_graph(info)?;
        let mut stored = StoredOptions { options: options.clone(), graphs: None, classes: Vec::new() };
        if let Some(node_count) = options.census {
            let spec = RunSpec { graph: info, miner: Self::INFO.name, options: &stored, parent: None };
            return run_builder.record(&spec, Ok(()), |(), writer, context| {
                writer.set_significance(options.significance);
                record_census(&graph, node_count, options.significance.get_alpha(), writer, context)
            });
        }
        let graph = graph.combine_labels();
        let input = run_builder.run_with_limits(|context| SearchInput::new(&graph, options, context))?;
        let mut selection = Ok(());
        if options.min_support.is_none() {
            let selected =
                run_builder.run_with_limits(|context| threshold::select_thresholds(&graph, &input, options, context));
            selection = selected.map(|selected| stored.options = selected);
        }
        stored.options.support = Some(if input.collection.is_some() { Measure::Graphs } else { Measure::Mni });
        stored.options.labels = Some(options.get_labels());
        if let Some(collection) = &input.collection {
            let class_sizes = input.count_by_class(0..collection.member_count() as u32);
            stored.classes = collection.class_names().iter().cloned().zip(class_sizes).collect();
            stored.graphs = Some(input.get_total());
        }
        let spec = RunSpec { graph: info, miner: Self::INFO.name, options: &stored, parent: None };
        run_builder.record(&spec, selection, |(), writer, context| {
            if let (None, Options { min_support: Some(support), max_nodes: Some(max_nodes), .. }) =
                (options.min_support, &stored.options)
            {
                let note = ThresholdNote::new(support.resolve(0));
                let note = match stored.options.max_edges.filter(|_| stored.options.max_edges != options.max_edges) {
                    Some(max_edges) => {
                        note.with_option("max_edges", max_edges).with_reason("larger patterns are too many")
                    }
                    None => note.with_option("max_nodes", max_nodes),
                };
                writer.add_note(note.to_string());
            }
            writer.set_significance(options.significance);
            record_search(&graph, &input, &stored.options, writer, context)
        })
    }

    fn prepare_measurement(
        &self,
        store: &Store,
        run: &Run,
        _graph: &Arc<Graph>,
        ids: &ResultIds,
        context: &RunContext,
    ) -> Result<MeasurementPlan> {
        measurement::prepare_measurement(store, run, ids, context)
    }

    fn prepare_recount(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        context: &RunContext,
    ) -> Result<Vec<RecountGroup>> {
        recount::prepare_recount(store, run, graph, context)
    }
}

impl Reporter for Subgraphs {
    fn get_list_view(&self, kind: ResultKind) -> ListView {
        match kind {
            ResultKind::Pattern => ListView {
                name: "lode_subgraph_patterns",
                columns: &["pattern", "nodes", "edges", "support", "z_score"],
                ..ListView::for_kind(kind)
            },
            _ => ListView::for_kind(kind),
        }
    }

    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        explain::explain_pattern(store, result)
    }

    fn create_describer<'a>(&'a self, store: &'a Store, run: &'a Run) -> Result<Describer<'a>> {
        explain::create_describer(store, run)
    }

    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        if options.exceptions {
            return Err(Error::unsupported(Self::INFO.name, "exceptions"));
        }
        explain::list_matches(store, result, options.limit, sink)
    }

    fn create_term_reader<'a>(&self, _store: &'a Store, _run: &'a Run, graph: &'a Graph) -> Result<TermReader<'a>> {
        Ok(terms::create_term_reader(graph))
    }

    fn summarise_matches(&self, _store: &Store, result: &StoredResult, _exceptions: bool) -> Result<MatchSummary> {
        let StoredOptions { options, graphs, .. } = result.run.parse_options()?;
        let unit = match graphs {
            _ if options.census.is_some() => "copies, and a symmetric pattern matches each copy in several ways",
            Some(_) => "the graphs that contain it, and a graph can have several rows",
            None => "the different nodes in the column that has the fewest",
        };
        let remark = format!("Each row is one way to match the pattern. Its support counts {unit}.");
        Ok(MatchSummary { row_count: None, remark: Some(remark) })
    }

    fn get_run_figure_title(&self, run: &Run) -> Option<&'static str> {
        (!run.options["census"].is_null()).then_some(census_figure::TITLE)
    }

    fn draw_run(&self, store: &Store, run: &Run) -> Result<Figure> {
        census_figure::draw_census(store, run)
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, _detail: Detail) -> Result<Vec<Figure>> {
        Ok(vec![create_pattern_figure(&explain::load_graph_pattern(store, result)?)])
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        explain::get_matched_subgraph(store, result)
    }
}
