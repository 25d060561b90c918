//! Generates a SELECT over the public views that returns the same rows as `graphlode matches`.

use itertools::Itertools;

use super::condition::Condition;
use super::event::Event;
use super::options::RunSettings;
use crate::Result;
use crate::graph::ticks::{Tick, Ticks};
use crate::pattern::name::quote_sql_string;
use crate::store::Run;

pub(super) struct MatchSqlGenerator<'a> {
    graph: String,
    settings: &'a RunSettings,
    ticks: Ticks,
}

impl<'a> MatchSqlGenerator<'a> {
    pub fn new(run: &Run, settings: &'a RunSettings) -> Result<Self> {
        Ok(Self { graph: quote_sql_string(&run.graph.name), settings, ticks: settings.build_ticks()? })
    }

    pub fn generate_event_sql(&self, event: &Event) -> String {
        let (ctes, time) = (self.format_ctes(&[("event", event)]), self.format_start_time("tick"));
        format!(
            "{ctes}\nSELECT node, {time} AS time FROM event_u\nWHERE {}\nORDER BY node, tick",
            self.format_candidate_filter()
        )
    }

    pub fn generate_rule_sql(&self, antecedent: &Event, consequent: &Event) -> String {
        let ctes = self.format_ctes(&[("when", antecedent), ("then", consequent)]);
        let (min_lag, window) = (self.settings.get_min_lag(), self.settings.get_window());
        let (triggered, followed, candidate_filter) =
            (self.format_start_time("max(tick)"), self.format_start_time("answer"), self.format_candidate_filter());
        format!(
            "{ctes},
hit AS (
  SELECT node, w.tick, min(t.tick) AS answer FROM when_u w JOIN then_u t USING (node)
  WHERE t.tick - w.tick BETWEEN {min_lag} AND {window} GROUP BY node, w.tick)
SELECT node, {triggered} AS triggered,
       {followed} AS followed, answer - max(tick) AS lag
FROM hit WHERE {candidate_filter}
GROUP BY node, answer ORDER BY node, answer"
        )
    }

    /// Returns the CTEs of the edges in each tick, and for each of `events` the CTEs that define `NAME_u(node, tick)`.
    fn format_ctes(&self, events: &[(&str, &Event)]) -> String {
        let (graph, last_time, last_tick) = (&self.graph, self.settings.time_span.1, self.ticks.count() - 1);
        let last_time = self.ticks.scale().to_value(last_time);
        let format_tick = |time| self.ticks.format_index_sql(time);
        let (first, last) = (format_tick("time"), format_tick("coalesce(end_time, time)"));
        let edges = format!(
            "WITH RECURSIVE present(source, target, label, directed, tick, last) AS (
  SELECT source, target, label, directed, coalesce({first}, 0),
         min(coalesce({last}, {last_tick}), {last_tick})
  FROM lode_edges WHERE graph = {graph} AND (time IS NULL OR time <= {last_time})
  UNION ALL SELECT source, target, label, directed, tick + 1, last FROM present WHERE tick < last),
arc AS (
  SELECT source, target, label, tick FROM present
  UNION ALL SELECT target, source, label, tick FROM present WHERE NOT directed)"
        );
        let event_ctes = events.iter().flat_map(|&(name, event)| {
            if event.has_cycle() {
                return vec![self.format_cycle_ctes(name, event)];
            }
            (0..event.nodes.len()).rev().filter_map(|node| self.format_node_cte(name, event, node)).collect()
        });
        [edges].into_iter().chain(event_ctes).join(",\n")
    }

    /// The simulation of a cyclic event deletes pairs until a fixpoint, but a recursive CTE can only add rows. So one
    /// row holds all remaining edges of a tick, as `[node, variable, neighbour, neighbour's variable, edge index]`.
    /// Each iteration keeps the entries of the nodes that match all their pattern edges, and reverses them.
    fn format_cycle_ctes(&self, name: &str, event: &Event) -> String {
        let matches = event.edges.iter().enumerate().map(|(edge_index, edge)| {
            let [from, to] = [edge.source, edge.target].map(Event::format_variable);
            let [sources, targets] =
                [edge.source, edge.target].map(|node| self.format_label_subquery(&event.nodes[node]));
            format!(
                "  SELECT source, '{from}', target, '{to}', {edge_index}, tick FROM arc WHERE label IS {}
    AND source IN {sources}
    AND target IN {targets}",
                format_label_literal(&edge.label)
            )
        });
        let matches = matches.format("\n  UNION\n");
        let degrees = (0..event.nodes.len())
            .map(|node| format!("WHEN '{}' THEN {}", Event::format_variable(node), event.get_degree(node)))
            .format(" ");
        format!(
            "{name}_edge(source, tail, target, head, edge, tick) AS (
{matches}),
{name}_round(tick, links, before) AS (
  SELECT tick, json_group_array(iif(value, json_array(source, tail, target, head, edge),
                                           json_array(target, head, source, tail, edge))), NULL
  FROM {name}_edge, json_each('[0, 1]') GROUP BY tick
  UNION ALL
  SELECT tick, (
    SELECT json_group_array(json_array(value ->> 2, value ->> 3, value ->> 0, value ->> 1, value ->> 4))
    FROM (SELECT json_group_array(json(value)) AS kept FROM json_each(links) GROUP BY value ->> 0, value ->> 1
          HAVING count(DISTINCT value ->> 4) = CASE value ->> 1 {degrees} END),
         json_each(kept)), json_array_length(links)
  FROM {name}_round WHERE json_array_length(links) IS NOT before),
{name}_u(node, tick) AS (
  SELECT DISTINCT value ->> 0, tick FROM {name}_round, json_each(iif(json_array_length(links) = before, links, '[]'))
  WHERE value ->> 1 = 'u')"
        )
    }

    /// Returns `None` if `node` is a leaf. The children of a node have higher indices than the node.
    fn format_node_cte(&self, name: &str, event: &Event, node: usize) -> Option<String> {
        let get_child_edges = |node: usize| event.edges.iter().filter(move |edge| edge.source.min(edge.target) == node);
        let branches = get_child_edges(node).map(|edge| {
            let child = edge.source.max(edge.target);
            let (parent_column, child_column) =
                if edge.source == node { ("source", "target") } else { ("target", "source") };
            let mut branch = format!(
                "  SELECT DISTINCT {parent_column}, tick FROM arc WHERE label IS {}\n    AND {child_column} IN {}",
                format_label_literal(&edge.label),
                self.format_label_subquery(&event.nodes[child])
            );
            if get_child_edges(child).next().is_some() {
                branch += &format!("\n    AND ({child_column}, tick) IN {name}_{}", Event::format_variable(child));
            }
            branch
        });
        let branches = branches.collect_vec();
        let cte =
            format!("{name}_{}(node, tick) AS (\n{})", Event::format_variable(node), branches.join("\n  INTERSECT\n"));
        (!branches.is_empty()).then_some(cte)
    }

    fn format_label_subquery(&self, name: &str) -> String {
        format_label_subquery(&self.graph, name)
    }

    fn format_candidate_filter(&self) -> String {
        let conditions = format_condition_sets(&self.graph, self.settings);
        let sets = [self.format_label_subquery(self.settings.get_focus())].into_iter().chain(conditions);
        sets.map(|set| format!("node IN {set}")).join("\n  AND ")
    }

    fn format_start_time(&self, tick: &str) -> String {
        let start = format!("{} + {} * {tick}", self.ticks.get_start_time(Tick(0)), self.ticks.duration().to_value());
        self.ticks.get_date_format().map_or(start.clone(), |format| {
            format!("strftime('{}', {start}, 'unixepoch')", format.replace("%S%.f", "%f"))
        })
    }
}

/// `graph` is an SQL literal.
pub(super) fn format_label_subquery(graph: &str, name: &str) -> String {
    let view = if name.is_empty() { "lode_nodes" } else { "lode_node_labels" };
    format!("(SELECT node FROM {view} WHERE graph = {graph} AND label IS {})", format_label_literal(name))
}

/// Returns the set of nodes that each condition of `focus_where` allows.
pub(super) fn format_condition_sets(graph: &str, settings: &RunSettings) -> impl Iterator<Item = String> {
    settings.options.focus_where.iter().map(move |condition| match condition {
        Condition::Nodes(names) => format!("({})", names.iter().map(|name| quote_sql_string(name)).join(", ")),
        Condition::File(_) => "()".to_owned(),
        Condition::Attribute(text) => {
            format!(
                "(SELECT node FROM lode_attributes WHERE graph = {graph} AND attribute = {})",
                quote_sql_string(text)
            )
        }
    })
}

pub(super) fn format_label_literal(name: &str) -> String {
    if name.is_empty() { "NULL".to_owned() } else { quote_sql_string(name) }
}
