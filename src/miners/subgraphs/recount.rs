//! The supports of a run's patterns in shuffled graphs, for `graphlode test`.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::census::count_induced_patterns;
use super::collection::list_members;
use super::input::SearchInput;
use super::options::{Options, StoredOptions};
use super::significance::{count_supports, find_leading_class};
use super::storage::StoredPattern;
use crate::Result;
use crate::graph::{Graph, LabelId};
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::pattern::graph::SmallGraph;
use crate::search::{RunContext, WorkBudget};
use crate::statistics::NullModel;
use crate::store::{Run, Store};

struct PatternCounter {
    options: Options,
    patterns: Vec<SmallGraph>,
}

/// Counts each pattern in the class for which it was tested.
struct ContrastCounter {
    counter: PatternCounter,
    classes: Vec<usize>,
    original_graph: Arc<Graph>,
    /// For each pattern, the member graphs of `original_graph` that contain it.
    members: Vec<FixedBitSet>,
}

pub(super) fn prepare_recount(
    store: &Store,
    run: &Run,
    graph: &Arc<Graph>,
    context: &RunContext,
) -> Result<Vec<RecountGroup>> {
    let StoredOptions { options, graphs, classes } = run.parse_options()?;
    let class_sizes: Vec<_> = classes.iter().map(|class| class.1).collect();
    let combined = graph.combine_labels();
    let label_ids: FxHashMap<&str, u32> =
        (0..combined.label_count() as u32).map(|id| (combined.label_name(LabelId(id)), id)).collect();
    let (mut counter, mut classes) = (PatternCounter { options, patterns: Vec::new() }, Vec::new());
    for id in run.ids.clone() {
        context.check_cancelled()?;
        let stored = StoredPattern::load(store, id)?;
        counter.patterns.push(stored.to_graph().map_labels(|name| label_ids[name]));
        classes
            .extend((class_sizes.len() > 1).then(|| find_leading_class(&stored.counts.class_supports, &class_sizes).0));
    }
    let (null_model, counter): (_, Box<dyn SupportCounter>) = if class_sizes.len() > 1 {
        let members = counter.list_all_members(&SearchInput::new(&combined, &counter.options, context)?, context)?;
        (NullModel::Classes, Box::new(ContrastCounter { counter, classes, original_graph: graph.clone(), members }))
    } else {
        (if graphs.is_some() { NullModel::Members } else { NullModel::Edges }, Box::new(counter))
    };
    Ok(vec![RecountGroup { null_model, result_ids: run.ids.clone().collect(), counter }])
}

impl PatternCounter {
    fn list_all_members(&self, input: &SearchInput, context: &RunContext) -> Result<Vec<FixedBitSet>> {
        let budget = &WorkBudget::unlimited(context);
        let list = |pattern| Ok(list_members(&input.host, pattern, budget)?.into_iter().map(|m| m as usize).collect());
        context.install(|| self.patterns.par_iter().map(list).collect())
    }
}

/// Returns the support of each of `patterns` in `graph`, whose labels must be combined.
pub(super) fn count_patterns(
    graph: &Graph,
    patterns: &[SmallGraph],
    options: &Options,
    context: &RunContext,
) -> Result<Vec<u64>> {
    let Some(node_count) = options.census else {
        return count_supports(graph, &Vec::from_iter(patterns), options, |_| u64::MAX, context);
    };
    let counts: FxHashMap<_, _> = count_induced_patterns(graph, node_count, context)?.into_iter().collect();
    let get_count = |pattern: &SmallGraph| counts.get(&pattern.to_canonical()).map_or(0, |&count| count);
    Ok(patterns.iter().map(|pattern| u64::try_from(get_count(pattern)).unwrap_or(u64::MAX)).collect())
}

impl SupportCounter for PatternCounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let supports = count_patterns(&graph.combine_labels(), &self.patterns, &self.options, context)?;
        Ok(Recount { supports, min_ln_p_value: None })
    }
}

impl SupportCounter for ContrastCounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let input = SearchInput::new(&graph.combine_labels(), &self.counter.options, context)?;
        let members = match graph.edges() == self.original_graph.edges() {
            true => &self.members,
            false => &self.counter.list_all_members(&input, context)?,
        };
        let count =
            |(members, &class): (&FixedBitSet, &usize)| input.count_by_class(members.ones().map(|m| m as u32))[class];
        Ok(Recount { supports: members.iter().zip(&self.classes).map(count).collect(), min_ln_p_value: None })
    }
}
