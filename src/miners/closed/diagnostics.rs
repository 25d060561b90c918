//! The notes of a run: the defaults that it resolved, and the options to change if it has few results.

use std::cmp::Reverse;

use itertools::Itertools;

use super::abstraction::{Abstraction, Constraint};
use super::options::{Mode, Options};
use super::problem::MiningProblem;
use super::sets::intersect;
use super::structure::SubgraphAnalyzer;
use crate::Result;
use crate::graph::NodeId;
use crate::search::{EmptyResultHint, ThresholdNote};
use crate::text::{format_count, format_list};

/// Returns a note for each default that the run resolved from the graph.
pub(super) fn describe_defaults(problem: &MiningProblem, min_support: u32) -> Vec<String> {
    let mut notes = Vec::new();
    if problem.options.min_support.is_none() {
        notes.push(ThresholdNote::new(min_support.into()).to_string());
    }
    let default_cuts = problem.items.cuts.iter().filter(|cuts| !problem.options.cuts.contains(cuts)).join("; ");
    if !default_cuts.is_empty() {
        notes.push(format!("Cut numbers at {default_cuts}. Change that with `cuts`, `bins` or `categorical`."));
    }
    if let fields @ [_, ..] = &problem.items.identifier_fields[..] {
        notes.push(format!(
            "The numbers of {} are identifiers, so they were not cut. `cuts` cuts them.",
            format_list(fields)
        ));
    }
    if problem.is_plain() && problem.has_edges() {
        let note =
            "These patterns need not be connected. For well-connected groups, add `abstraction=core:2` and `local`.";
        notes.push(note.to_owned());
    }
    if problem.tester.is_some_and(|tester| tester.preserves_ordinary_labels) {
        let note = "Each group is compared with nodes of the same labels, so a group that only a label defines is not \
                    significant. A run without `abstraction`, `local` or `communities` tests the labels.";
        notes.push(note.to_owned());
    }
    notes
}

/// Returns the note for a run with a `pattern_count` of 0 or 1, or `None` if no lower support gives more patterns.
pub(super) fn diagnose_few_patterns(
    problem: &MiningProblem,
    min_support: u32,
    pattern_count: u64,
) -> Result<Option<String>> {
    let mut analyzer = SubgraphAnalyzer::new(problem.network, &problem.context);
    if problem.root_members.is_empty() {
        return diagnose_empty_root(problem, &mut analyzer).map(Some);
    }
    let max_support = find_max_group_size(problem, &problem.root_members, &mut analyzer)?;
    let next_support = find_max_item_support(problem, max_support.min(min_support), &mut analyzer)?;
    Ok(if pattern_count == 0 {
        let suggested_support = next_support.unwrap_or(max_support);
        Some(EmptyResultHint::new("pattern", max_support.into(), suggested_support.into()).to_string())
    } else {
        next_support.map(|support| format!("Only one pattern is that frequent. Try `min_support={support}` or lower."))
    })
}

/// Returns the note of a stopped run on which of its results are complete. `level` is the highest complete item count.
pub(super) fn describe_stopped_run(options: &Options, has_all_patterns: bool, level: Option<usize>) -> String {
    let item_count = level.map(|level| format_count(level as u64, "item", "items"));
    let top_note = "These are the best patterns found before the stop; better ones may exist";
    match (item_count, has_all_patterns, options.top, options.no_rules) {
        (_, true, _, true) => "All patterns are stored.".to_owned(),
        (None, true, ..) => "All patterns are stored. Some of their rules are missing.".to_owned(),
        (Some(item_count), true, ..) => {
            format!(
                "All patterns are stored. Those with at most {item_count} have all their rules, and larger ones may lack some."
            )
        }
        (None, _, Some(_), _) => format!("{top_note}."),
        (Some(item_count), _, Some(_), true) => format!("{top_note}, but not with at most {item_count}."),
        (Some(item_count), _, Some(_), false) => {
            format!("{top_note}, but not with at most {item_count}. The patterns up to that size have all their rules.")
        }
        (None, ..) => "No pattern size is complete, so patterns and rules of any size may be missing.".to_owned(),
        (Some(item_count), .., true) => {
            format!("All patterns with at most {item_count} are stored. Larger patterns may be missing.")
        }
        (Some(item_count), .., false) => format!(
            "All patterns with at most {item_count} are stored, with all their rules. Larger patterns may be missing, \
             and have no rules."
        ),
    }
}

/// Returns the note for a local run without rules. `has_split` is whether any pattern had several groups.
pub(super) fn diagnose_no_local_rules(mode: Mode, has_split: bool) -> String {
    match mode {
        _ if has_split => {
            "There is no local rule: no group shares more items than the pattern that it was found in.".to_owned()
        }
        Mode::Communities(clique_size) => format!(
            "There is no local rule, because each pattern's members are one community. Try `communities={}`.",
            clique_size.saturating_add(1)
        ),
        Mode::Abstract | Mode::Local => "There is no local rule, because each pattern's members are all connected. \
             Try `communities=3`, which also separates adjacent groups."
            .to_owned(),
    }
}

fn diagnose_empty_root(problem: &MiningProblem, analyzer: &mut SubgraphAnalyzer) -> Result<String> {
    let (degeneracy, core_size) = find_max_core(problem, analyzer)?;
    Ok(match problem.mode {
        // A clique of k nodes is a subset of the (k - 1)-core.
        Mode::Communities(clique_size) => format!(
            "The graph has no clique of {clique_size} nodes, so the highest support is 0. Try `communities={}` or lower.",
            (clique_size - 1).min(degeneracy + 1)
        ),
        Mode::Abstract | Mode::Local => format!(
            "No node passes {}, so the highest support is 0. Use a weaker abstraction: the graph's densest core is \
             `abstraction=core:{degeneracy}`, with {}.",
            problem.abstraction,
            format_count(core_size as u64, "node", "nodes")
        ),
    })
}

fn find_max_group_size(problem: &MiningProblem, nodes: &[NodeId], analyzer: &mut SubgraphAnalyzer) -> Result<u32> {
    Ok(analyzer.list_group_sizes(problem.mode, nodes)?.first().copied().unwrap_or(0))
}

/// Returns the highest positive support of a single item that is less than `limit`.
fn find_max_item_support(problem: &MiningProblem, limit: u32, analyzer: &mut SubgraphAnalyzer) -> Result<Option<u32>> {
    let mut max_support = 0;
    let extents = problem.items.ids().map(|item| problem.items.get_extent(item));
    for extent in extents.sorted_by_key(|extent| Reverse(extent.len())) {
        if extent.len() as u32 <= max_support {
            break;
        }
        let mut nodes = intersect(extent, &problem.root_members);
        analyzer.project(&problem.abstraction, &mut nodes, max_support + 1)?;
        let support = find_max_group_size(problem, &nodes, analyzer)?;
        if support < limit {
            max_support = max_support.max(support);
        }
    }
    Ok((max_support > 0).then_some(max_support))
}

/// Returns the largest k for which the k-core is not empty, and the size of that core.
fn find_max_core(problem: &MiningProblem, analyzer: &mut SubgraphAnalyzer) -> Result<(u32, usize)> {
    let mut nodes = (0..problem.network.node_count() as u32).map(NodeId).collect_vec();
    let mut degree = 0;
    loop {
        let core_size = nodes.len();
        analyzer.project(&Abstraction::default().with_constraint(Constraint::Core(degree + 1)), &mut nodes, 1)?;
        if nodes.is_empty() {
            return Ok((degree, core_size));
        }
        degree += 1;
    }
}
