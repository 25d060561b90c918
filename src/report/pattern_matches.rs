//! The explanation and the matches of any pattern.

use itertools::Itertools;

use super::reporter::Explanation;
use super::table::{RowSink, Value};
use crate::Result;
use crate::graph::{Graph, NodeId};
use crate::pattern::general::GraphPattern;
use crate::pattern::tree::Term;
use crate::query::{PatternJoin, generate_pattern_sql};
use crate::search::RunContext;
use crate::text::format_count;

pub(crate) fn explain_graph_pattern(pattern: &GraphPattern, graph_name: &str, answer_count: u64) -> Explanation {
    Explanation {
        notation: pattern.to_string(),
        sentence: pattern.describe(),
        measures: format_count(answer_count, "answer", "answers"),
        details: Vec::new(),
        sql: Some(generate_pattern_sql(pattern, graph_name)),
    }
}

/// Sends one match for each of the first `limit` answers to `sink`: the variables, and then the value of each `_`.
pub(crate) fn list_pattern_matches(
    pattern: &GraphPattern,
    graph: &Graph,
    limit: Option<u64>,
    context: &RunContext,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let join = PatternJoin::new(pattern, graph)?;
    let existential_nodes = (0..pattern.nodes.len())
        .filter(|&node| pattern.nodes[node].term == Term::Existential && !pattern.is_universal(node));
    let nodes = pattern.iter_variables().map(|(node, _)| node).chain(existential_nodes).collect_vec();
    let names = nodes.iter().map(|&node| pattern.format_node_name(node)).collect_vec();
    sink.write_header(&names.iter().map(String::as_str).collect_vec())?;
    let mut remaining_count = limit.unwrap_or(u64::MAX);
    if remaining_count == 0 {
        return Ok(());
    }
    join.for_each_answer(context, &mut |values| {
        sink.write_row(nodes.iter().map(|&node| Value::from(graph.node_name(NodeId(values[node])))).collect())?;
        remaining_count -= 1;
        Ok(remaining_count > 0)
    })
}
