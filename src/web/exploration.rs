//! The report of `graphlode explore`, suspect rows, and broken references.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::error::HttpResult;
use super::layout::{Link, PageLayout, Tab, render_section_page};
use super::request::RequestContext;
use super::tables::{Rows, TableContents, TablePage, render_table_page};
use super::url::Url;
use crate::pattern::name::quote_sql_string;
use crate::report::export::ExplorationBody;

pub(super) fn render_exploration(request: &RequestContext) -> HttpResult<Response> {
    let run = request.get_run()?;
    request.get_graph_index(&run.graph)?;
    let layout = PageLayout::for_graph(request, &run.graph, Tab::Exploration)?;
    let section = request.start_section("Drawing the findings", move |request| {
        request.get_graph_index(&run.graph)?;
        let (exploration, links) = (request.database.load_exploration(&run)?, Url::create_prefixes(&run.graph));
        let mut body = ExplorationBody::new(request.database.reports(), &exploration, Some(&links))?;
        body.suspects_url = Some(Url::for_run(run.id, "/suspects").with_parameter("explored", "on").to_string());
        body.reference_errors_url = Some(Url::for_graph(&run.graph.name, "/references").to_string());
        Ok(body.render()?)
    });
    render_section_page(layout, section.wait(request))
}

pub(super) fn render_suspects(request: &RequestContext) -> HttpResult<Response> {
    render_table_page(request, |request| {
        let (run, is_explored) = (request.get_run()?, request.url.has_parameter("explored"));
        let explored_runs = request.database.store().list_explored_with(&run)?;
        let url = Url::for_run(run.id, "/suspects");
        let choices = [
            (Link::new("this run", url.clone()), !is_explored),
            (Link::new("all runs of the exploration", url.with_parameter("explored", "on")), is_explored),
        ];
        let run_ids = explored_runs.iter().map(|other| other.id).filter(|&id| is_explored || id == run.id);
        let source = TableContents {
            graph: run.graph.clone(),
            rows: Rows::Sql {
                columns: "node, source_table, source_key, expected, found, surprise, rule_id",
                from: format!("lode_exceptions WHERE run_id IN ({})", run_ids.format(", ")),
                order: if is_explored { "surprise DESC, run_id, rank" } else { "rank" },
                text_columns: &["node", "source_table", "expected", "found"],
            },
            noun: ["suspect row", "suspect rows"],
            is_node_column: Box::new(|name| name == "node"),
            file_stem: format!("run-{}-suspects", run.id),
        };
        Ok(TablePage {
            lead: Some("The nodes that break a rule which holds almost always, the least likely first.".to_owned()),
            remarks: vec![
                "Each node is listed once, with the rule that makes it least likely. Only stored rows are listed; this finds and stores them:".to_owned(),
            ],
            command: Some(request.format_command("exceptions", &format!("--run {}", run.id))),
            choices: choices.into_iter().filter(|_| explored_runs.len() > 1).collect(),
            ..TablePage::new(PageLayout::for_run(request, &run, Tab::Suspects)?, &["explored"], source)
        })
    })
}

pub(super) fn render_reference_errors(request: &RequestContext) -> HttpResult<Response> {
    render_table_page(request, |request| {
        let graph = request.get_graph()?;
        let layout = PageLayout::for_graph(request, &graph, Tab::References)?;
        let source = TableContents {
            rows: Rows::Sql {
                columns: "source_table, source_key, columns, referenced_table, copied_column, expected, found",
                from: format!("lode_reference_errors WHERE graph = {}", quote_sql_string(&graph.name)),
                order: "source_table, columns, source_key",
                text_columns: &["source_table", "source_key", "columns", "referenced_table", "expected", "found"],
            },
            graph,
            noun: ["broken reference", "broken references"],
            is_node_column: Box::new(|_| false),
            file_stem: "broken-references".to_owned(),
        };
        let lead = "The rows whose foreign key refers to no row, or whose copy of a column differs from the original.";
        Ok(TablePage { lead: Some(lead.to_owned()), ..TablePage::new(layout, &["name"], source) })
    })
}
