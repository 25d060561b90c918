//! The page of one graph, and the ranking of its nodes.

use std::cmp::Reverse;
use std::sync::Arc;

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::bars::{Bar, BarChart};
use super::download_links::DownloadLinks;
use super::error::HttpResult;
use super::home::{RunList, query_graph_table};
use super::layout::{PageLayout, Section, Tab, render_page};
use super::links::link_cells;
use super::request::RequestContext;
use super::tables::{Rows, TableContents, TablePage, render_table_page};
use super::url::Url;
use crate::graph::LabelId;
use crate::pattern::name::quote_name;
use crate::report::Table;
use crate::report::export::html::{HtmlFigure, HtmlTable};
use crate::report::export::{ExportSource, GraphTable};
use crate::report::index::{Degree, GraphIndex};
use crate::store::GraphInfo;
use crate::text::format_number;

const MAX_PREVIEW_ROWS: usize = 10;

#[derive(Template)]
#[template(path = "graph.html")]
struct GraphPage {
    layout: PageLayout,
    statistics: HtmlTable,
    runs: RunList,
    /// `None` for a remote graph, of which the file has only the nodes that occur in results.
    overview: Option<Section>,
    downloads: [DownloadLinks; 2],
}

#[derive(Template)]
#[template(path = "graph_overview.html")]
struct Overview {
    types_heading: &'static str,
    types: Option<HtmlFigure>,
    hubs: Option<HtmlFigure>,
    ranked_nodes: HtmlTable,
    nodes_url: Url,
    node_count: String,
    degrees: Vec<BarChart>,
    values: Vec<BarChart>,
}

pub(super) fn render_graph(request: &RequestContext) -> HttpResult<Response> {
    let (store, graph) = (request.database.store(), request.get_graph()?);
    let build_download_links = |heading, table, table_name| {
        let url = Url::for_graph(&graph.name, "/download").with_parameter("table", table_name);
        DownloadLinks::new(heading, &ExportSource::Graph(graph.clone(), table), &url)
    };
    let runs = request.list_runs()?.into_iter().filter(|run| run.graph.id == graph.id).collect_vec();
    render_page(&GraphPage {
        layout: PageLayout::for_graph(request, &graph, Tab::Overview)?,
        statistics: query_graph_table(store, Some(&graph.name))?,
        runs: RunList::new(request, &runs)?,
        overview: (!graph.is_remote).then(|| get_overview(request, &graph)),
        downloads: [
            build_download_links("The graph", GraphTable::Edges, ""),
            build_download_links("Its nodes", GraphTable::Nodes, "nodes"),
        ],
    })
}

/// Returns the part of the page that depends only on the contents of `graph`.
pub(super) fn get_overview(request: &RequestContext, graph: &GraphInfo) -> HttpResult<Arc<String>> {
    let (key, graph) = (request.create_graph_key("overview", graph, 0)?, graph.clone());
    let job = request.start_job(key, "Drawing the graph", move |request| {
        let (index, links, mut table) =
            (request.get_graph_index(&graph)?, Url::create_prefixes(&graph), Table::default());
        index.list_nodes(index.ranking(), Some(MAX_PREVIEW_ROWS as u64), &mut table)?;
        let (types_heading, unit) = match request.database.store().find_table_origin(&graph)? {
            Some(_) => ("Tables and keys", ["row", "rows"]),
            None => ("Types", ["node", "nodes"]),
        };
        let render_figure = |figure: Option<_>| figure.map(|figure| HtmlFigure::new(figure, Some(&links))).transpose();
        let overview = Overview {
            types_heading,
            types: render_figure(index.draw_types(unit))?,
            hubs: render_figure(index.draw_hubs())?,
            ranked_nodes: link_cells(&table, &index, &|name| name == "node"),
            nodes_url: Url::for_graph(&graph.name, "/nodes"),
            node_count: format_number(graph.node_count),
            degrees: list_degree_charts(&index),
            values: list_value_charts(&index),
        };
        Ok(overview.render()?)
    });
    job.wait(request)
}

type DegreeGetter = fn(&Degree) -> u64;

fn list_degree_charts(index: &GraphIndex) -> Vec<BarChart> {
    let degrees: [(_, DegreeGetter); 3] = [
        ("Nodes by neighbours", |degree| degree.neighbours),
        ("Nodes by outgoing edges", |degree| degree.outgoing),
        ("Nodes by incoming edges", |degree| degree.incoming),
    ];
    let create_bar = |(range, node_count): ([u64; 2], u64)| {
        Bar::from_count(range.into_iter().dedup().map(format_number).join(" to "), node_count)
    };
    let chart_count = if index.graph.edges().iter().any(|edge| edge.directed) { degrees.len() } else { 1 };
    let create_chart =
        |(heading, get_count)| BarChart::new(heading, index.count_degree_ranges(get_count).into_iter().map(create_bar));
    degrees.into_iter().take(chart_count).map(create_chart).collect()
}

/// Returns the most frequent node labels, edge labels and attributes.
fn list_value_charts(index: &GraphIndex) -> Vec<BarChart> {
    let graph = &index.graph;
    let create_chart =
        |heading: &str, size: usize, ids: &mut dyn Iterator<Item = u32>, create_bar: &dyn Fn(u32, u64) -> Bar| {
            let mut counts = vec![0; size];
            ids.for_each(|id| counts[id as usize] += 1);
            let used_ids = (0..).zip(counts).filter(|&(_, count)| count > 0).collect_vec();
            let heading = match used_ids.len() {
                ..=MAX_PREVIEW_ROWS => heading.to_owned(),
                count => format!("{heading}: the most frequent of {}", format_number(count as u64)),
            };
            let frequent_ids =
                used_ids.into_iter().k_smallest_by_key(MAX_PREVIEW_ROWS, |&(id, count)| (Reverse(count), id));
            BarChart::new(&heading, frequent_ids.map(|(id, count)| create_bar(id, count)))
        };
    let create_label_bar = |id, count| Bar::from_count(graph.label_name(LabelId(id)), count);
    let create_node_label_bar = |id, count| Bar {
        url: Some(Url::for_graph(&index.info.name, "/nodes").with_parameter("label", graph.label_name(LabelId(id)))),
        ..create_label_bar(id, count)
    };
    let create_attribute_bar = |id, count| {
        let attribute = graph.get_attribute(id);
        Bar::from_count([attribute.field, attribute.value].into_iter().filter(|text| !text.is_empty()).join("="), count)
    };
    let node_labels = &mut graph.nodes().flat_map(|node| graph.iter_node_labels(node)).map(|label| label.0);
    let edge_labels = &mut graph.edges().iter().filter(|edge| edge.label != LabelId::NONE).map(|edge| edge.label.0);
    let attributes = &mut graph.node_attributes().iter().map(|pair| pair.1);
    let charts = [
        create_chart("Node labels", graph.label_count(), node_labels, &create_node_label_bar),
        create_chart("Edge labels", graph.label_count(), edge_labels, &create_label_bar),
        create_chart("Attributes", graph.attributes().len(), attributes, &create_attribute_bar),
    ];
    charts.into_iter().filter(|chart| !chart.bars.is_empty()).collect()
}

pub(super) fn render_nodes(request: &RequestContext) -> HttpResult<Response> {
    render_table_page(request, |request| {
        let (graph, label_name) = (request.get_graph()?, request.url.get_parameter("label"));
        let (index, layout) = (request.get_graph_index(&graph)?, PageLayout::for_graph(request, &graph, Tab::Nodes)?);
        let mut nodes = index.ranking().to_vec();
        if !label_name.is_empty() {
            let label = LabelId(
                crate::levelwise::resolve_label(&index.graph, label_name).map_err(crate::Error::invalid_argument)?,
            );
            nodes.retain(|&node| index.graph.has_label(node, label));
        }
        let source = TableContents {
            graph,
            noun: ["node", "nodes"],
            is_node_column: Box::new(|name| name == "node"),
            file_stem: "ranked-nodes".to_owned(),
            rows: Rows::Stream {
                row_count: Some(nodes.len() as u64),
                write_rows: Box::new(move |limit, sink| index.list_nodes(&nodes, limit, sink)),
            },
        };
        let lead = (!label_name.is_empty()).then(|| format!("The nodes with the label {}.", quote_name(label_name)));
        Ok(TablePage { lead, ..TablePage::new(layout, &["name", "label"], source) })
    })
}
