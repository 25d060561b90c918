//! Default thresholds, and the hint for a run that finds no rule.

use super::options::Options;
use super::relations::RelationIndex;
use super::shape::RuleShape;
use super::support_count::count_supports;
use crate::Result;
use crate::search::{EmptyResultHint, RunContext, Support};

/// A graph with at most this many relations has few enough rules to keep those with very low confidence.
const MAX_RELATIONS_FOR_LOW_CONFIDENCE: usize = 16;

/// Sets the thresholds that `options` lacks. Returns the note that reports them, if `min_support` is one of them.
pub(super) fn resolve_thresholds(relations: &RelationIndex, node_count: u64, options: &mut Options) -> Option<String> {
    let has_default_support = options.levelwise.min_support.is_none();
    if has_default_support {
        select_thresholds(relations, node_count, options);
    }
    let min_confidence = options.get_min_confidence();
    options.min_confidence = Some(min_confidence);
    has_default_support
        .then(|| options.levelwise.create_threshold_note().with_option("min_confidence", min_confidence).to_string())
}

/// Sets `min_support`, and `min_confidence` if it is unset, from the statistics of `relations`.
///
/// The running time barely depends on `min_support`, so its only purpose is to exclude chance co-occurrences. Each
/// further edge of a path multiplies their number by about the mean degree.
fn select_thresholds(relations: &RelationIndex, node_count: u64, options: &mut Options) {
    // Most pairs that a path connects are not adjacent, so few rules reach 0.5. Aggregated weak rules predict well.
    let min_confidence = if relations.ids().len() <= MAX_RELATIONS_FOR_LOW_CONFIDENCE { "0.01" } else { "0.1" };
    options.min_confidence.get_or_insert(min_confidence.parse().expect("the literal is a valid ratio"));
    let (levelwise, edge_count) = (&mut options.levelwise, relations.edge_count() as u64);
    let min_support = (edge_count / 100).clamp(2, 10);
    levelwise.min_support = Some(Support::Count(min_support));
    let long_path_support = 4 * edge_count / node_count.max(1);
    let is_overridden = levelwise.min_support_from.iter().any(|&(node_count, _)| node_count == 4);
    if levelwise.max_nodes >= 4 && long_path_support > min_support && !is_overridden {
        levelwise.set_min_support_from(4, long_path_support);
    }
}

/// Returns the note for a search that stored no rule, although `frequent_count` rules reached `min_support`.
pub(super) fn diagnose_empty_result(
    relations: &RelationIndex,
    options: &Options,
    frequent_count: usize,
    context: &RunContext,
) -> Result<String> {
    if frequent_count > 0 {
        let suggestion = if options.get_min_confidence().is_reached_by(1, 10) { "0" } else { "0.1" };
        return Ok(format!(
            "The rules with that support number {frequent_count}, and none has that confidence. \
             Try `min_confidence={suggestion}`."
        ));
    }
    if !relations.has_edges() {
        let suggestion = options.levelwise.get_min_support(0).div_ceil(10);
        return Ok(format!("No rule has that support. Try a lower one, such as `min_support={suggestion}`."));
    }
    let (max_nodes, mut max_support) = (options.levelwise.max_nodes, 0);
    for node_count in 2..=max_nodes {
        for shape in RuleShape::enumerate_shapes(relations, options.levelwise.directions, node_count) {
            let supports = context.install(|| count_supports(relations, &shape, max_support + 1, context))?;
            let rules = supports.iter().filter(|(key, _)| shape.is_canonical_rule(key, relations));
            max_support = rules.map(|(_, support)| support).fold(max_support, u64::max);
        }
    }
    Ok(match max_support {
        0 if max_nodes < 4 => format!("No edge closes a cycle of up to {max_nodes} nodes. Try `max_nodes=4`."),
        0 => "The graph has no edges for a rule to match.".to_owned(),
        _ => EmptyResultHint::new("rule", max_support, max_support.div_ceil(10)).to_string(),
    })
}
