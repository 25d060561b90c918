//! Generates a SELECT over the public views that returns the matches of a sequence or a rule.

use itertools::Itertools;

use super::step::{Role, Step};
use crate::Result;
use crate::miners::temporal::edge_types::Direction;
use crate::miners::temporal::matches_sql::{format_condition_sets, format_label_literal, format_label_subquery};
use crate::miners::temporal::options::RunSettings;
use crate::pattern::name::quote_sql_string;
use crate::store::Run;

/// The rows are those of `graphlode matches`, with times as in `lode_edges`.
pub(super) fn generate_sql(
    run: &Run,
    settings: &RunSettings,
    steps: &[Step],
    consequent: Option<&Step>,
) -> Result<String> {
    let graph = quote_sql_string(&run.graph.name);
    let (min_lag, window) = (settings.get_min_lag(), settings.get_window());
    let format_join = |previous: usize, step: &Step, (min_lag, max_lag): (u64, u64)| {
        format!(
            "FROM step{previous} p JOIN event e USING (node)\n  WHERE e.tick - p.tick BETWEEN {min_lag} AND {max_lag}\n    AND {}",
            format_step_condition(&graph, step)
        )
    };
    let mut sql = format_event_ctes(&graph, settings)?;
    for (index, step) in steps.iter().enumerate() {
        let join = format_join(index, step, if index == 0 { (0, 0) } else { (min_lag.max(1), window) });
        sql += &format!(
            ",\nstep{}(node, partner, tick, time) AS (\n  SELECT node, p.partner, e.tick, min(e.time) {join}\n  GROUP BY 1, 2, 3)",
            index + 1
        );
    }
    let subject = if settings.options.has_partners() { "node, partner" } else { "node" };
    Ok(match consequent {
        None => format!("{sql}\nSELECT {subject}, time FROM step{} ORDER BY {subject}, tick", steps.len()),
        Some(step) => format!(
            "{sql},
hit(node, partner, triggered, followed) AS (
  SELECT node, p.partner, p.time, min(e.time) {}
  GROUP BY 1, 2, 3)
SELECT {subject}, max(triggered) AS triggered, followed, max(followed - max(triggered), 0) AS lag
FROM hit GROUP BY {subject}, followed ORDER BY {subject}, followed",
            format_join(steps.len(), step, (min_lag, window))
        ),
    })
}

/// Returns the CTEs of the edges of the candidates, `event`, and of the ticks of each subject, `step0`.
fn format_event_ctes(graph: &str, settings: &RunSettings) -> Result<String> {
    let (options, last_time) = (&settings.options, settings.get_time_scale().to_value(settings.time_span.1));
    let tick = match settings.has_event_ticks() {
        true => "dense_rank() OVER (PARTITION BY node ORDER BY time)".to_owned(),
        false => settings.build_ticks()?.format_index_sql("time"),
    };
    let focus_set = match options.focus.as_deref() {
        Some(focus) if settings.has_several_labels => {
            let subqueries =
                focus.split(',').map(|label| format!("SELECT * FROM {}", format_label_subquery(graph, label.trim())));
            Some(format!("({})", subqueries.format(" UNION ")))
        }
        Some(focus) => Some(format_label_subquery(graph, focus.trim())),
        None => settings.is_case_log.then(|| "(SELECT source FROM edge)".to_owned()),
    };
    let sets = focus_set.into_iter().chain(format_condition_sets(graph, settings));
    let filters = (sets.map(|set| format!("node IN {set}")))
        .chain(options.has_partners().then(|| "node <> neighbour".to_owned()))
        .chain(options.merge_gap.map(|gap| format!("(gap IS NULL OR gap > {})", gap.to_value())))
        .map(|filter| format!("\n    AND {filter}"))
        .join("");
    let partner = if options.has_partners() { "neighbour" } else { "node" };
    Ok(format!(
        "WITH edge AS (
  SELECT source, target, label, directed, time,
         round(time - lag(time) OVER (PARTITION BY source, target, label, directed ORDER BY time), {}) AS gap
  FROM lode_edges WHERE graph = {graph}),
incidence(node, neighbour, label, direction, time, gap) AS (
  SELECT source, target, label, iif(directed, 'out', 'undirected'), time, gap FROM edge
  UNION ALL SELECT target, source, label, iif(directed, 'in', 'undirected'), time, gap FROM edge),
event AS MATERIALIZED (
  SELECT *, {partner} AS partner, {tick} AS tick FROM incidence
  WHERE time <= {last_time}{filters}),
step0 AS (SELECT DISTINCT node, partner, tick FROM event)",
        settings.time_decimals
    ))
}

fn format_step_condition(graph: &str, step: &Step) -> String {
    let direction = match step.direction {
        Direction::Out => "out",
        Direction::In => "in",
        Direction::Undirected => "undirected",
    };
    let (label, neighbour) = match step.role {
        Role::Label => ("e.label", format!("IN {}", format_label_subquery(graph, &step.name))),
        // A step omits an edge label that repeats the name.
        Role::Constant => ("nullif(e.label, e.neighbour)", format!("= {}", quote_sql_string(&step.name))),
        Role::Partner => ("e.label", "= p.partner".to_owned()),
        Role::Other => ("e.label", "<> p.partner".to_owned()),
    };
    format!(
        "e.direction = '{direction}' AND {label} IS {} AND e.neighbour {neighbour}",
        format_label_literal(&step.label)
    )
}
