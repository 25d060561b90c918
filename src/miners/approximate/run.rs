//! Selects the thresholds, runs one of the searches and records the result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rust_decimal::Decimal;

use super::copy_significance::CopyTester;
use super::diagnostics;
use super::greedy::search_greedily;
use super::look_alikes::{count_support, find_look_alikes, resolve_members};
use super::network::Network;
use super::occurrences::{Occurrences, SupportBounds};
use super::options::{Options, Thresholds};
use super::search::{PatternTester, search_patterns};
use super::shape_search::{CountedShape, ShapeSearch};
use super::shape_significance::{PatternTest, ShapeTester};
use super::storage::{PatternRows, PatternWriter, StoredPattern};
use super::support::{Shape, SupportCounter};
use super::template::Template;
use super::threshold::{get_initial_thresholds, search_shapes, select_thresholds};
use super::witness::MINER_NAME;
use crate::graph::Graph;
use crate::search::{Limits, RunContext, StopReason, ThresholdNote};
use crate::statistics::SignificanceOptions;
use crate::store::{GraphInfo, ResultWriter, Run, RunBuilder, RunSpec, Store};
use crate::{Error, Result};

/// A run that is stopped during its threshold selection still stores all frequent sets up to this size, which are at most as
/// many as the edges.
const STOPPED_LAST_SIZE: usize = 2;

/// After an interrupt, no further level of shapes is stored once storing has taken this long.
const INTERRUPTED_STORING_TIMEOUT: Duration = Duration::from_millis(200);

/// If the tests are stopped before they cover the shapes of this size, the run counts as untested.
const MIN_TESTED_SIZE: usize = 3;

pub(super) fn mine_graph(store: &Store, info: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
    let run_builder = RunBuilder::new(store, limits);
    let graph = run_builder.load_graph(info)?;
    let graph = graph.combine_labels();
    if !options.like.is_empty() {
        return mine_look_alikes(run_builder, info, &graph, options);
    }
    let network = &Network::new(&graph, options);
    if options.greedy {
        mine_greedily(run_builder, info, network, options)
    } else if options.is_by_shape(&graph) {
        mine_shapes(run_builder, info, network, options)
    } else {
        mine_sets(run_builder, info, network, options)
    }
}

fn mine_sets(run_builder: RunBuilder, info: &GraphInfo, network: &Network, options: &Options) -> Result<Run> {
    let mut thresholds = get_initial_thresholds(network, options);
    let note = match options.min_support {
        Some(_) => Ok(None),
        None => run_builder.run_with_limits(|context| select_thresholds(network, options, &mut thresholds, context)),
    };
    let (note, stop_reason) = catch_stop(note)?;
    let options = &Options { all: options.all || stop_reason.is_some(), ..options.resolve(network.graph, thresholds) };
    let spec = RunSpec { graph: info, miner: MINER_NAME, options, parent: None };
    let search_sets = |last_size, writer: &mut PatternWriter, context: &RunContext| {
        let tester = match options.significance.get_alpha() {
            None => PatternTester::Disabled,
            Some(_) if network.lists.is_by_label() => {
                PatternTester::Shapes(Box::new(ShapeTester::new(network, thresholds.min_support, context)))
            }
            Some(_) => PatternTester::Copies(Box::new(CopyTester::new(network, thresholds, context)?)),
        };
        let counter = SupportCounter::new(network, thresholds.min_support, context);
        search_patterns(&counter, &tester, (thresholds.max_nodes, last_size), options.all, writer)
    };
    run_builder.record(&spec, Ok(()), |(), result_writer, context| {
        write_run(network, options, thresholds, note, result_writer, |writer| {
            let Some(reason) = stop_reason else { return search_sets(usize::MAX, writer, context) };
            context.run_with_grace_period(|context| search_sets(STOPPED_LAST_SIZE, writer, context))?;
            Err(context.stop(reason))
        })
    })
}

fn mine_greedily(run_builder: RunBuilder, info: &GraphInfo, network: &Network, options: &Options) -> Result<Run> {
    let thresholds = get_initial_thresholds(network, options);
    let options = &options.resolve(network.graph, thresholds);
    let spec = RunSpec { graph: info, miner: MINER_NAME, options, parent: None };
    run_builder.record(&spec, Ok(()), |(), result_writer, context| {
        write_run(network, options, thresholds, None, result_writer, |writer| {
            search_greedily(network, thresholds, writer, context)
        })
    })
}

/// Without a `tolerance`, the default is raised by 1 until the set has a look-alike, up to half of its node count.
fn mine_look_alikes(run_builder: RunBuilder, info: &GraphInfo, graph: &Graph, options: &Options) -> Result<Run> {
    let members = &resolve_members(graph, &options.like)?;
    let thresholds = Thresholds { min_support: 1, max_nodes: members.len() };
    let max_tolerance = options.tolerance.unwrap_or(members.len().div_ceil(2).into());
    let mut options = options.resolve(graph, thresholds);
    let (network, look_alikes, search_result) = run_builder.run_with_limits(|context| {
        context.start_stage("finding look-alikes", None);
        loop {
            let (network, tolerance) = (Network::new(graph, &options), options.get_tolerance(graph));
            let (look_alikes, result) = find_look_alikes(&network, members, context);
            if look_alikes.occurrences.len() > 0
                || look_alikes.is_truncated
                || result.is_err()
                || tolerance >= max_tolerance
            {
                return Ok((network, look_alikes, result));
            }
            options.tolerance = Some(tolerance + Decimal::ONE);
        }
    })?;
    let spec = RunSpec { graph: info, miner: MINER_NAME, options: &options, parent: None };
    run_builder.record(&spec, Ok(()), |(), result_writer, context| {
        let is_search_complete = search_result.is_ok();
        let (bounds, stop_reason) =
            catch_stop(search_result.and_then(|()| count_support(&network, members, context).map(Some)))?;
        let upper = Template::from_nodes(&network, members).get_support_bound(&network);
        let bounds = &bounds.unwrap_or(SupportBounds { witness: Occurrences::from_identity(members), upper });
        let mut writer = PatternWriter::new(result_writer, thresholds.min_support, None);
        let mut rows = PatternRows::new(writer.settings);
        let pattern = StoredPattern {
            members,
            bounds,
            shape: None,
            maximal: None,
            test: None,
            look_alikes: Some(&look_alikes.occurrences),
        };
        rows.push_pattern(&network, pattern);
        writer.write_patterns(&network, rows)?;
        writer.finish(&network);
        let notes = diagnostics::describe_look_alikes(&network, &options, &look_alikes, is_search_complete);
        notes.into_iter().for_each(|note| result_writer.add_note(note));
        stop_reason.map_or(Ok(()), |reason| Err(Error::Stopped(reason)))
    })
}

/// Separates a stop from other errors. After a stop, the value is the default.
fn catch_stop<T: Default>(result: Result<T>) -> Result<(T, Option<StopReason>)> {
    match result {
        Err(Error::Stopped(reason)) => Ok((T::default(), Some(reason))),
        result => Ok((result?, None)),
    }
}

/// The shapes are few, and their search also selects the thresholds, so it ends before the run is recorded.
fn mine_shapes(run_builder: RunBuilder, info: &GraphInfo, network: &Network, options: &Options) -> Result<Run> {
    let mut thresholds = get_initial_thresholds(network, options);
    let mut search = ShapeSearch::new(network, thresholds.min_support);
    let mut tests = Vec::new();
    let ((), stop_reason) = catch_stop(run_builder.run_with_limits(|context| {
        search_shapes(network, options, &mut thresholds, &mut search, context)?;
        if options.significance.no_significance { Ok(()) } else { test_shapes(network, &search, &mut tests, context) }
    }))?;
    thresholds.min_support = search.min_support;
    let note = options
        .min_support
        .is_none()
        .then(|| ThresholdNote::new(thresholds.min_support as u64).with_option("max_nodes", thresholds.max_nodes));
    let mut options = options.resolve(network.graph, thresholds);
    let lacks_tests = stop_reason.is_some() && tests.len() < MIN_TESTED_SIZE && !options.significance.no_significance;
    if lacks_tests {
        tests.clear();
        options.significance = SignificanceOptions::DISABLED;
    }
    let spec = RunSpec { graph: info, miner: MINER_NAME, options: &options, parent: None };
    run_builder.record(&spec, Ok(()), |(), result_writer, context| {
        result_writer.ignore_cancellation();
        if lacks_tests {
            result_writer.add_note("The patterns are not tested against chance, because the run stopped first.");
        } else if (1..search.levels.len()).contains(&tests.len()) {
            result_writer.add_note(format!("Patterns of more than {} nodes are not tested.", tests.len()));
        }
        write_run(network, &options, thresholds, note, result_writer, |writer| {
            writer.requires_significance |= lacks_tests;
            let start_time = Instant::now();
            for (index, level) in search.levels.into_iter().enumerate() {
                if start_time.elapsed() > INTERRUPTED_STORING_TIMEOUT {
                    context.task().check_cancelled()?;
                }
                let mut rows = PatternRows::new(writer.settings);
                for (shape_index, shape) in level.into_iter().enumerate() {
                    push_shape(
                        network,
                        shape,
                        tests.get(index).and_then(|tests| tests[shape_index]),
                        &mut rows,
                        writer,
                    );
                }
                writer.write_patterns(network, rows)?;
                writer.counts.complete_size += 1;
            }
            stop_reason.map_or(Ok(()), |reason| Err(Error::Stopped(reason)))
        })
    })
}

/// Appends the tests of each level to `tests`, one for each shape that has an occurrence.
fn test_shapes(
    network: &Network,
    search: &ShapeSearch,
    tests: &mut Vec<Vec<Option<PatternTest>>>,
    context: &RunContext,
) -> Result<()> {
    context.start_stage("counting in shuffled graphs", None);
    let tester = ShapeTester::new(network, search.min_support, context);
    let test_shape =
        |shape: &CountedShape| (shape.bounds.witness.len() > 0).then(|| tester.test_shape(&shape.template)).transpose();
    for level in &search.levels {
        tests.push(context.install(|| level.par_iter().map(test_shape).collect::<Result<_>>())?);
    }
    Ok(())
}

/// Adds the first occurrence of a shape to `rows` as the pattern that represents it.
fn push_shape(
    network: &Network,
    CountedShape { template, bounds, maximal, .. }: CountedShape,
    test: Option<PatternTest>,
    rows: &mut PatternRows,
    writer: &mut PatternWriter,
) {
    if bounds.witness.len() == 0 {
        writer.counts.unmatched_shapes += 1;
        return;
    }
    let shape = Arc::new(Shape::new(template, bounds));
    let (members, bounds) = (shape.bounds.witness.get_images(0), &shape.bounds);
    rows.push_pattern(
        network,
        StoredPattern { members, bounds, shape: Some(&shape), maximal, test, look_alikes: None },
    );
}

/// Calls `write_patterns`, and then stores the highlights and the notes, also if it returns an error.
fn write_run(
    network: &Network,
    options: &Options,
    thresholds: Thresholds,
    threshold_note: Option<ThresholdNote>,
    result_writer: &mut ResultWriter,
    write_patterns: impl FnOnce(&mut PatternWriter) -> Result<()>,
) -> Result<()> {
    result_writer.set_significance(options.significance);
    let mut writer = PatternWriter::new(result_writer, thresholds.min_support, options.significance.get_alpha());
    writer.is_by_shape = options.by_shape;
    let result = write_patterns(&mut writer);
    let counts = writer.finish(network);

    let mut notes = diagnostics::describe_input(network, options, thresholds);
    notes.extend(threshold_note.as_ref().map(ToString::to_string));
    notes.extend(diagnostics::describe_counts(&counts, options));
    notes.extend(match result {
        Ok(()) if options.greedy => diagnostics::get_greedy_hint(&counts),
        Ok(()) => diagnostics::get_result_hint(network, &counts, thresholds),
        Err(_) => diagnostics::describe_complete_levels(&counts),
    });
    notes.into_iter().for_each(|note| result_writer.add_note(note));
    result
}
