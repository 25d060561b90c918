//! The explanation, the matches and the matched subgraph of a stored pattern.

use itertools::Itertools;

use super::options::StoredOptions;
use super::sentence::describe_pattern;
use super::significance::find_leading_class;
use super::storage::{PatternCounts, StoredPattern};
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::general::{EdgeCondition, GraphPattern, PatternLink};
use crate::pattern::graph::{SmallGraph, format_variable};
use crate::pattern::name::quote_name;
use crate::query::{PatternJoin, generate_pattern_sql};
use crate::report::{Describer, Explanation, RowSink, Subgraph, list_pattern_matches};
use crate::search::{Limits, RunContext};
use crate::store::{Run, Store, StoredResult};
use crate::text::{format_count, format_expected_count, format_share};

/// The matched subgraph covers at most this many occurrences.
const MAX_COVERED_OCCURRENCES: u64 = 10_000_000;

/// Returns the pattern whose answers are the occurrences of `result`.
pub(super) fn load_graph_pattern(store: &Store, result: &StoredResult) -> Result<GraphPattern> {
    let (stored, StoredOptions { options, .. }) = (StoredPattern::load(store, result.id)?, result.run.parse_options()?);
    let (graph, labels, mut label_index) = (stored.to_graph(), options.get_labels(), 0);
    let mut pattern = GraphPattern::from_small_graph(&graph.map_labels(|label| {
        label_index += 1;
        let is_used =
            if label_index <= graph.vertices.len() { labels.uses_node_labels() } else { labels.uses_edge_labels() };
        is_used.then_some(label)
    }));
    if options.census.is_some() {
        add_absent_edges(&mut pattern, &graph);
    }
    Ok(pattern)
}

/// Makes `pattern` induced. In a census, an undirected edge of a directed graph counts as a mutual pair.
fn add_absent_edges(pattern: &mut GraphPattern, graph: &SmallGraph<&str>) {
    pattern.links.iter_mut().for_each(|link| link.condition.directed = None);
    let is_reversible = !graph.edges[0].directed;
    for endpoints in (0..graph.vertices.len()).permutations(2).map(|pair| [pair[0], pair[1]]) {
        if !(is_reversible && endpoints[0] > endpoints[1]
            || pattern.links.iter().any(|link| link.endpoints == endpoints))
        {
            let condition = EdgeCondition { is_reversible, ..EdgeCondition::default() };
            pattern.links.push(PatternLink { endpoints, condition, is_absent: true });
        }
    }
}

/// Unlike [`explain_pattern`], the describer generates no SQL.
pub(super) fn create_describer<'a>(store: &'a Store, run: &Run) -> Result<Describer<'a>> {
    let is_census = run.parse_options::<StoredOptions>()?.options.census.is_some();
    Ok(Box::new(move |_, id| Ok(describe_pattern(&StoredPattern::load(store, id)?.to_graph(), is_census).into())))
}

pub(super) fn explain_pattern(store: &Store, result: &StoredResult) -> Result<Explanation> {
    let (stored, StoredOptions { options, graphs, classes }) =
        (StoredPattern::load(store, result.id)?, result.run.parse_options()?);
    let PatternCounts { support, is_lower_bound, ref class_supports, null_sd } = stored.counts;
    let (count, detail) = match graphs {
        _ if options.census.is_some() => {
            (format_count(support, "copy", "copies"), "A symmetric pattern matches each copy in several ways.")
        }
        Some(graph_count) => (
            format!("in {} graphs", format_share(support, graph_count)),
            "The support counts the graphs that contain it.",
        ),
        None => (
            format!("at least {} at each of its positions", format_count(support, "node", "different nodes")),
            match is_lower_bound {
                true => "The support was only counted up to the minimum.",
                false => "The support is the smallest number of different nodes that one of its nodes matches.",
            },
        ),
    };
    let expected_support = store.get_significance(result)?.map(|significance| significance.expected_support);
    let measures = if classes.len() > 1 {
        format_contrast(&classes, class_supports)
    } else {
        let z_score = expected_support
            .zip(null_sd.filter(|&sd| sd > 0.0))
            .map(|(mean, sd)| format!("z-score {:.1}", (support as f64 - mean) / sd));
        std::iter::once(count).chain(expected_support.map(format_expected_count)).chain(z_score).join(", ")
    };
    // A node with several labels has their combination in a pattern, which the views do not hold.
    let sql = "SELECT 1 FROM lode_secondary_label WHERE graph_id = ?";
    let has_sql = !options.get_labels().uses_node_labels()
        || !store.connection().prepare_cached(sql)?.exists([result.run.graph.id])?;
    let pattern = load_graph_pattern(store, result)?;
    Ok(Explanation {
        sentence: describe_pattern(&stored.to_graph(), options.census.is_some()),
        notation: stored.text,
        measures,
        details: vec![detail.to_owned()],
        sql: has_sql.then(|| generate_pattern_sql(&pattern, &result.run.graph.name)),
    })
}

/// `in 18 of 20 (90%) graphs of class 'active', against 2 of 20 (10%) of class 'inactive'`
fn format_contrast(classes: &[(String, u64)], class_supports: &[u64]) -> String {
    let class_sizes = classes.iter().map(|class| class.1).collect_vec();
    let class = find_leading_class(class_supports, &class_sizes).0;
    let [other_support, other_size] =
        [class_supports, &class_sizes].map(|counts| counts.iter().sum::<u64>() - counts[class]);
    let others = match classes {
        [_, _] => format!("class {}", quote_name(&classes[1 - class].0)),
        _ => "the other classes".to_owned(),
    };
    let [share, other_share] =
        [format_share(class_supports[class], class_sizes[class]), format_share(other_support, other_size)];
    format!("in {share} graphs of class {}, against {other_share} of {others}", quote_name(&classes[class].0))
}

pub(super) fn list_matches(
    store: &Store,
    result: &StoredResult,
    limit: Option<u64>,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let (pattern, graph) = (load_graph_pattern(store, result)?, store.load_graph(&result.run.graph)?);
    RunContext::run_with_limits(&Limits::default(), store.task(), |context| {
        list_pattern_matches(&pattern, &graph.combine_labels(), limit, context, sink)
    })
}

pub(super) fn get_matched_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let (pattern, graph) = (load_graph_pattern(store, result)?, store.load_graph(&result.run.graph)?);
    let join = PatternJoin::new(&pattern, &graph.combine_labels())?;
    let (mut roles, mut pairs, mut occurrence_count) =
        (rustc_hash::FxHashSet::default(), rustc_hash::FxHashSet::default(), 0);
    let links = pattern.links.iter().filter(|link| !link.is_absent).collect_vec();
    RunContext::run_with_limits(&Limits::default(), store.task(), |context| {
        join.for_each_answer(context, &mut |values| {
            roles.extend(values.iter().copied().enumerate());
            pairs
                .extend(links.iter().enumerate().map(|(index, link)| (index, link.endpoints.map(|node| values[node]))));
            occurrence_count += 1;
            match occurrence_count > MAX_COVERED_OCCURRENCES {
                true => Err(crate::Error::invalid_data(format!(
                    "pattern {} has over {MAX_COVERED_OCCURRENCES} occurrences; list some with `matches`",
                    result.id
                ))),
                false => Ok(true),
            }
        })
    })?;
    let mut subgraph = Subgraph::new(graph.clone());
    roles.into_iter().for_each(|(vertex, node)| subgraph.add_node(NodeId(node), &format_variable(vertex)));
    let edges = graph.edges().iter().filter(|edge| {
        links.iter().enumerate().any(|(index, link)| {
            link.condition.label.as_ref().is_none_or(|label| label.text == graph.label_name(edge.label))
                && (pairs.contains(&(index, [edge.source.0, edge.target.0]))
                    || !edge.directed && pairs.contains(&(index, [edge.target.0, edge.source.0])))
        })
    });
    subgraph.edges = edges.copied().collect();
    Ok(subgraph)
}
