//! Describes a stored pattern and its occurrences in English.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::options::{MAX_NODES, Options};
use super::sentence::{describe_copies, describe_shape};
use super::witness::{EdgeEndpoints, Occurrence, Witness, WitnessCounts, read_witness_prefix};
use crate::Result;
use crate::pattern::name::quote_name;
use crate::report::{Describer, Explanation};
use crate::store::{ResultKind, Run, Store, StoredResult};
use crate::text::{format_count, format_expected_count, format_number};

const MAX_DETAILED_OCCURRENCES: usize = 10;

pub(super) fn explain_pattern(store: &Store, result: &StoredResult) -> Result<Explanation> {
    // At most one occurrence per member overlaps the pattern, so the prefix also contains the first copies.
    let (witness, counts) = read_witness_prefix(store, result, MAX_DETAILED_OCCURRENCES + MAX_NODES)?;
    let options: Options = result.run.parse_options()?;
    let is_copy = |occurrence: &&Occurrence| occurrence.nodes.iter().all(|node| !witness.members.contains(node));
    let copies: Vec<_> = witness.get_shown_occurrences().iter().filter(is_copy).collect();
    let members = format!("{{{}}}", witness.members.iter().map(|name| quote_name(name)).join(", "));
    let expected_support = store.get_significance(result)?.map(|significance| significance.expected_support);
    let mut details = list_details(&witness, &counts, &options);
    let (notation, sentence) = match &witness.shape {
        Some(shape) => {
            details.insert(0, format!("The pattern's own nodes: {members}."));
            (shape.clone(), describe_shape(&witness, &counts))
        }
        None => (members, describe_copies(&witness, &counts, &copies)),
    };
    let view = if witness.look_alikes.is_some() { "lode_approx_look_alikes" } else { "lode_approx_matches" };
    Ok(Explanation {
        notation,
        sentence,
        measures: format_measures(&witness, &counts, &copies, expected_support),
        details,
        sql: Some(format!(
            "SELECT occurrence, cost, node, stand_in, penalty FROM {view} WHERE pattern_id = {} \
             ORDER BY occurrence, node",
            result.id
        )),
    })
}

/// The sets of one shape share a witness, which can be long, so their sentence is built once.
pub(super) fn create_describer<'a>(store: &'a Store, run: &Run) -> Describer<'a> {
    let mut result = StoredResult { run: run.clone(), kind: ResultKind::Pattern, id: 0 };
    let mut shape_sentences = FxHashMap::<i64, String>::default();
    Box::new(move |_, id| {
        let mut statement = store.connection().prepare_cached("SELECT family FROM lode_pattern WHERE id = ?")?;
        let shape_id: Option<i64> = statement.query_one([id], |row| row.get(0))?;
        if let Some(sentence) = shape_id.and_then(|shape_id| shape_sentences.get(&shape_id)) {
            return Ok(sentence.clone().into());
        }
        result.id = id;
        let sentence = explain_pattern(store, &result)?.sentence;
        shape_sentences.extend(shape_id.map(|shape_id| (shape_id, sentence.clone())));
        Ok(sentence.into())
    })
}

/// Formats `edges` as "a -- b, b -- c", with the names in `nodes`.
pub(super) fn format_edges(nodes: &[String], edges: &[EdgeEndpoints]) -> String {
    edges.iter().map(|&(source, target)| format!("{} -- {}", nodes[source], nodes[target])).join(", ")
}

fn format_measures(
    witness: &Witness,
    counts: &WitnessCounts,
    copies: &[&Occurrence],
    expected_support: Option<f64>,
) -> String {
    let mut parts = Vec::new();
    if witness.shape.is_none() {
        parts.push(format_count(witness.members.len() as u64, "node", "nodes"));
        parts.push(format_count(witness.edges.len() as u64, "edge", "edges"));
    }
    let mut support = format!("support {}", format_number(counts.support as u64));
    if witness.support_max > counts.support as u64 {
        support += &format!(" (at most {})", format_number(witness.support_max));
    }
    if witness.undecided {
        support += " (undecided)";
    }
    if let Some((observed, expected)) = witness.occurrence_counts {
        let occurrences = format_count(observed, "occurrence", "occurrences");
        return format!("{occurrences}, {}; {support} without overlap", format_expected_count(expected));
    }
    parts.push(support);
    parts.extend(expected_support.filter(|_| witness.shape.is_some()).map(format_expected_count));
    parts.extend(match copies.first() {
        Some(first) if first.cost < counts.max_copy_cost => {
            Some(format!("at costs from {} to {}", first.cost, counts.max_copy_cost))
        }
        Some(first) if first.cost > 0.0 || witness.shape.is_none() => Some(format!("at cost {}", first.cost)),
        _ => None,
    });
    let measures = parts.join(", ");
    match expected_support {
        // The pattern itself is certain, so the comparison is of its copies.
        Some(expected) if witness.shape.is_none() => {
            let copies = format_count(counts.copy_count as u64, "copy", "copies");
            format!("{copies}, {}; {measures}", format_expected_count(expected - 1.0))
        }
        _ => measures,
    }
}

fn list_details(witness: &Witness, counts: &WitnessCounts, options: &Options) -> Vec<String> {
    let mut lines = Vec::new();
    if !witness.edges.is_empty() {
        lines.push(format!("Its edges: {}.", format_edges(&witness.members, &witness.edges)));
    }
    let maximality = match witness.maximal {
        _ if Some(witness.members.len()) == options.max_nodes => "It is as large as `max_nodes` allows.".to_owned(),
        Some(true) => "With any neighbour added it is no longer frequent.".to_owned(),
        Some(false) if options.by_shape => "Its shape is part of a larger frequent shape.".to_owned(),
        Some(false) => "It is part of a larger frequent pattern.".to_owned(),
        None => "It may be part of a larger frequent pattern, which a work limit left undecided.".to_owned(),
    };
    lines.extend(witness.look_alikes.is_none().then_some(maximality));
    for (number, occurrence) in (1..).zip(witness.get_shown_occurrences()).take(MAX_DETAILED_OCCURRENCES) {
        lines.push(format!(
            "Occurrence {number}, cost {}: {}.",
            occurrence.cost,
            describe_differences(witness, occurrence)
        ));
    }
    if counts.shown_count > MAX_DETAILED_OCCURRENCES {
        lines.push(format!("`graphlode matches` lists all {}.", format_number(counts.shown_count as u64)));
    }
    lines
}

/// Describes the substituted nodes, changed edges and distance differences of `occurrence`.
fn describe_differences(witness: &Witness, occurrence: &Occurrence) -> String {
    let Occurrence { nodes, penalties, cost, missing, extra } = occurrence;
    if *nodes == witness.members {
        return "the pattern itself".to_owned();
    }
    let substitutions = witness.members.iter().zip(nodes).zip(penalties).filter(|((member, node), _)| member != node);
    let substitutions = substitutions.map(|((member, node), &penalty)| {
        if penalty > 0.0 { format!("{node} for {member} ({penalty})") } else { format!("{node} for {member}") }
    });
    let mut parts = vec![substitutions.collect_vec().join(", ")];
    for (status, edges) in [("missing", missing), ("extra", extra)].into_iter().filter(|(_, edges)| !edges.is_empty()) {
        parts.push(format!("{status} {}", format_edges(nodes, edges)));
    }
    // The remainder of the cost is an integer: the sum of the differences between distances above 1.
    let hop_count = (cost - penalties.iter().sum::<f64>() - (missing.len() + extra.len()) as f64).round();
    if hop_count > 0.0 {
        parts.push(format!("longer paths differ by {}", format_count(hop_count as u64, "hop", "hops")));
    }
    parts.join("; ")
}
