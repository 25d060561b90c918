//! The explanation of a closed pattern or rule.

use super::item_reader::{ItemReader, PatternSample};
use super::options::Options;
use super::order::ConceptOrder;
use super::reader::{StoredPattern, StoredRule, build_members_sql, get_pattern_id};
use super::sentence::{GroupDescription, describe_edge_ratio};
use crate::Result;
use crate::graph::binning::is_looser_bound;
use crate::report::Explanation;
use crate::store::{ResultKind, Run, Store, StoredResult};
use crate::text::{format_count, format_expected_count, format_number, format_observed_share, format_share};

/// An explanation lists the covers of a pattern only if its run is within both limits, because that reads the run.
const MAX_ORDER_PATTERNS: u64 = 2_000;
const MAX_ORDER_MEMBERS: u64 = 100_000;

/// The expected support of a group is omitted above this share of its support.
const MIN_PRESERVED_SHARE: f64 = 0.8;

const MAX_LISTED_COVERS: usize = 5;
const MAX_LISTED_MEMBERS: usize = 3;

pub(super) fn explain_result(store: &Store, result: &StoredResult) -> Result<Explanation> {
    let mut explanation =
        explain_in_isolation(store, result, &result.run.parse_options()?, &mut ItemReader::new(store, &result.run))?;
    if is_small_run(store, &result.run)? {
        let (order, id) = (ConceptOrder::load(store, &result.run)?, get_pattern_id(store, result)?);
        explanation.details.extend(describe_covers(store, "Next wider", &order.find_upper_covers(id)?)?);
        explanation.details.extend(describe_covers(store, "Next narrower", &order.find_lower_covers(id)?)?);
    }
    Ok(explanation)
}

/// The explanation without the covers, for which it would have to read the whole run.
pub(super) fn explain_in_isolation(
    store: &Store,
    result: &StoredResult,
    options: &Options,
    item_reader: &mut ItemReader,
) -> Result<Explanation> {
    let pattern = StoredPattern::load(store, get_pattern_id(store, result)?)?;
    let sql = build_members_sql(pattern.id);
    let PatternSample { items, members: sample_members } = item_reader.read_pattern(pattern.id, MAX_LISTED_MEMBERS)?;
    let group = GroupDescription { options, support: pattern.support, sample_members: &sample_members };

    let significance = store.get_significance(result)?;
    let expected_support = significance.map(|significance| significance.expected_support);
    let mut measures = format!("support {}", format_number(pattern.support));
    let mut details = Vec::new();
    let (notation, sentence) = if result.kind == ResultKind::Rule {
        let rule = StoredRule::load(store, result.id)?;
        if let Some(expected_support) = expected_support {
            measures = format_observed_share(pattern.support, pattern.support, expected_support);
        }
        match expected_support {
            Some(_) => details.push(format!("Its lift is {:.1}.", rule.lift)),
            None => measures += &format!(", lift {:.1}", rule.lift),
        }
        if !options.is_plain() {
            let ordinary_confidence = format_share(pattern.ordinary_support, rule.ordinary_antecedent_support);
            measures += &format!("; in the whole graph it holds for {ordinary_confidence}");
        }
        details.push(format!("Its nodes are those of pattern {}: {}", pattern.id, pattern.text));
        let sides = item_reader.read_rule_sides(result.id, &items)?;
        let [antecedent, added_items] = sides.each_ref().map(|side| drop_looser_bounds(side, &sides[0]));
        let sentence = group.describe_rule(&antecedent, &added_items, rule.ordinary_antecedent_support);
        (rule.notation, sentence)
    } else {
        // If the null model (nearly) preserves the support, only the edges can be unexpected.
        let is_support_fixed = expected_support.is_some_and(|expected| match options.is_plain() {
            true => (expected - pattern.support as f64).abs() < 0.5,
            false => expected > MIN_PRESERVED_SHARE * pattern.support as f64,
        });
        if let Some(expected_support) = expected_support.filter(|_| !is_support_fixed) {
            measures += &format!(", {}", format_expected_count(expected_support));
        }
        let expected_edge_count = pattern
            .modularity
            .map(|modularity| pattern.edge_count as f64 - modularity * pattern.total_edge_count as f64);
        if let Some(expected_edge_count) = expected_edge_count.filter(|_| !options.is_plain() || is_support_fixed) {
            let edge_count = format_count(pattern.edge_count, "edge", "edges");
            measures += &format!(
                "; {edge_count} among them, {} from their degrees",
                format_expected_count(expected_edge_count)
            );
        }
        let items = drop_looser_bounds(&item_reader.list_names(&items, &items), &[]);
        let mut sentence = group.describe_pattern(&items, pattern.ordinary_support);
        let is_significant =
            significance.zip(result.run.alpha).is_some_and(|(test, alpha)| test.adjusted_p_value <= alpha);
        if is_significant && options.is_plain() && !is_support_fixed {
            sentence += " These items occur together more often than by chance.";
        } else if is_significant && let Some(expected_edge_count) = expected_edge_count {
            sentence += &describe_edge_ratio(pattern.edge_count as f64 / expected_edge_count.max(f64::MIN_POSITIVE));
        }
        (pattern.text.clone(), sentence)
    };
    if let Some(modularity) = pattern.modularity {
        let density = pattern.density.map_or(String::new(), |density| format!(" and a density of {density:.3}"));
        details.push(format!("The group has a modularity of {modularity:.4}{density}."));
        details.push(
            "Modularity is the share of all edges that lie inside the group, less the share expected by chance."
                .to_owned(),
        );
    }
    Ok(Explanation { notation, sentence, measures, details, sql: Some(sql) })
}

/// Returns `items` without the bounds that they or `context` tighten, unless that is all of them.
fn drop_looser_bounds(items: &[String], context: &[String]) -> Vec<String> {
    let all_names = items.iter().chain(context).map(String::as_str);
    let tightest: Vec<_> = items.iter().filter(|item| !is_looser_bound(item, all_names.clone())).cloned().collect();
    if tightest.is_empty() { items.to_vec() } else { tightest }
}

fn is_small_run(store: &Store, run: &Run) -> Result<bool> {
    let sql = "SELECT sum(support) <= ? FROM lode_patterns WHERE run_id = ?";
    Ok(run.count_results(ResultKind::Pattern) <= MAX_ORDER_PATTERNS
        && store.connection().query_one(sql, (MAX_ORDER_MEMBERS, run.id), |row| row.get(0))?)
}

fn describe_covers(store: &Store, heading: &str, pattern_ids: &[i64]) -> Result<Vec<String>> {
    let format_line = |&id: &i64| {
        let StoredPattern { text, support, .. } = StoredPattern::load(store, id)?;
        Ok(format!("{heading}: pattern {id}, {text}, {}", format_count(support, "node", "nodes")))
    };
    let omitted_count = pattern_ids.len().saturating_sub(MAX_LISTED_COVERS);
    let omitted_line = (omitted_count > 0).then(|| Ok(format!("{heading}: {omitted_count} more")));
    pattern_ids.iter().take(MAX_LISTED_COVERS).map(format_line).chain(omitted_line).collect()
}
