//! The predicted edges that `graphlode predict` stored for a run.

use axum::response::Response;
use itertools::Itertools;

use super::error::HttpResult;
use super::layout::{Link, PageLayout, Tab};
use super::request::RequestContext;
use super::tables::{Rows, TableContents, TablePage, render_table_page};
use super::url::Url;
use crate::Error;
use crate::pattern::name::quote_sql_string;
use crate::store::{GraphInfo, Run, Store};
use crate::text::{format_count, format_number};

/// The predictions of one run in one graph.
struct StoredPredictions {
    graph: GraphInfo,
    stored_count: u64,
    /// `None` if an earlier release stored them.
    implied_count: Option<u64>,
}

/// The run's own graph comes first.
fn list_stored_predictions(store: &Store, run: &Run) -> crate::Result<Vec<StoredPredictions>> {
    let sql = "SELECT rank, total FROM lode_prediction WHERE run_id = ? AND graph_id = ? ORDER BY rank DESC LIMIT 1";
    let (mut statement, mut predictions) = (store.connection().prepare(sql)?, Vec::new());
    for graph in store.list_graphs()?.into_iter().sorted_by_key(|graph| graph.id != run.graph.id) {
        if let Some((stored_count, implied_count)) =
            statement.query_map([run.id, graph.id], |row| row.try_into())?.next().transpose()?
        {
            predictions.push(StoredPredictions { graph, stored_count, implied_count });
        }
    }
    Ok(predictions)
}

pub(super) fn render_predictions(request: &RequestContext) -> HttpResult<Response> {
    render_table_page(request, |request| {
        let (database, run) = (&request.database, request.get_run()?);
        if !database.get_miner(&run)?.get_predictor()?.predicts_edges() {
            return Err(Error::unsupported(&run.miner, "edge prediction").into());
        }
        let stored = list_stored_predictions(database.store(), &run)?;
        let graph = match request.url.has_parameter("name") {
            true => request.get_graph()?,
            false => stored.first().map_or(&run.graph, |it| &it.graph).clone(),
        };
        let (remark, flags) = match stored.iter().find(|it| it.graph.id == graph.id) {
            None => (Some("None are stored. This finds the edges that the rules say are missing:".to_owned()), ""),
            Some(&StoredPredictions { stored_count, implied_count: Some(count), .. }) if count > stored_count => {
                let (edges, best) = (format_count(count, "edge", "edges"), format_number(stored_count));
                (
                    Some(format!("The rules imply {edges}, of which the best {best} are stored. This stores all:")),
                    " --top 0",
                )
            }
            Some(_) => (None, ""),
        };
        let graph_flag =
            (graph.id != run.graph.id).then(|| format!(" --graph {}", crate::text::quote_shell_word(&graph.name)));
        let arguments = format!("--run {}{}{flags}", run.id, graph_flag.unwrap_or_default());
        let create_choice = |it: &StoredPredictions| {
            let url = Url::for_run(run.id, "/predictions").with_parameter("name", &it.graph.name);
            (Link::new(format!("in {}", it.graph.name), url), it.graph.id == graph.id)
        };
        let choices =
            stored.iter().filter(|_| stored.len() > 1 || graph.id != run.graph.id).map(create_choice).collect();
        let source = TableContents {
            rows: Rows::Sql {
                columns: "rank, source, label, target, score, rules, rule_id, confidence, path",
                from: format!(
                    "lode_predictions WHERE run_id = {} AND graph = {}",
                    run.id,
                    quote_sql_string(&graph.name)
                ),
                order: "rank",
                text_columns: &["source", "label", "target"],
            },
            graph,
            noun: ["predicted edge", "predicted edges"],
            is_node_column: Box::new(|name| matches!(name, "source" | "target")),
            file_stem: format!("run-{}-predictions", run.id),
        };
        Ok(TablePage {
            lead: (!stored.is_empty()).then(|| {
                "Below each edge is the best rule that implies it. Its path is one match of that rule's condition."
                    .to_owned()
            }),
            command: remark.as_ref().map(|_| request.format_command("predict", &arguments)),
            remarks: remark.into_iter().collect(),
            choices,
            ..TablePage::new(PageLayout::for_run(request, &run, Tab::Predictions)?, &["name"], source)
        })
    })
}
