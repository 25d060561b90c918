//! The home page, and the lists of runs and graphs.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;
use serde_json::Value;

use super::error::HttpResult;
use super::layout::{Link, PageLayout, describe_status, format_run_title, render_page};
use super::pagination::{PAGE_SIZE, Page, Pagination, RowCount};
use super::request::RequestContext;
use super::url::Url;
use crate::report::export::html::HtmlTable;
use crate::report::{Table, format_result_counts, select_rows};
use crate::store::{ResultKind, Run, Store};
use crate::text::{escape_control, format_number, quote_shell_word};

const SELECT_GRAPHS: &str = "SELECT graph, nodes, edges,
        CASE undirected_edges WHEN 0 THEN 'directed' WHEN edges THEN 'undirected' ELSE 'mixed' END AS direction,
        nullif(node_labels, 0) AS node_labels, nullif(edge_labels, 0) AS edge_labels, nullif(attributes, 0) AS attributes,
        nullif(timed_edges, 0) AS timed_edges, nullif(similar_pairs, 0) AS similar_pairs, imported_at
    FROM lode_graphs WHERE graph = coalesce(?, graph) ORDER BY graph";

/// A run shows at least this many options, and at most this many of those in which it differs from others.
const SHOWN_OPTION_COUNTS: [usize; 2] = [3, 5];

const MAX_OPTION_LENGTH: usize = 100;

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    layout: PageLayout,
    runs: RunList,
    graphs: HtmlTable,
    command: String,
}

#[derive(Template)]
#[template(path = "run_list.html")]
pub(super) struct RunList {
    pub runs: Vec<RunEntry>,
    pagination: Pagination,
}

pub(super) struct RunEntry {
    link: Link,
    status: &'static str,
    status_note: Option<String>,
    options: Vec<String>,
    /// The numbers of results, and the time.
    statistics: String,
    /// The sentence of its first highlight.
    finding: Option<String>,
    exploration_url: Option<Url>,
}

pub(super) fn render_home(request: &RequestContext) -> HttpResult<Response> {
    let store = request.database.store();
    render_page(&HomePage {
        layout: PageLayout::new(store.path().file_name().unwrap_or_default().to_string_lossy()),
        runs: RunList::new(request, &request.list_runs()?)?,
        graphs: query_graph_table(store, None)?,
        command: request.format_command("explore", ""),
    })
}

/// Returns the statistics of all graphs, or of the one named `graph_name`.
pub(super) fn query_graph_table(store: &Store, graph_name: Option<&str>) -> HttpResult<HtmlTable> {
    let mut table = Table::default();
    select_rows(store, SELECT_GRAPHS, [graph_name], &mut table)?;
    let mut html_table = HtmlTable::new(&table);
    for (cells, values) in html_table.rows.iter_mut().zip(&table.rows) {
        cells[0].set_url(Url::for_graph(&values[0].to_string(), ""));
    }
    Ok(html_table)
}

impl RunList {
    pub(super) fn new(request: &RequestContext, runs: &[Run]) -> HttpResult<Self> {
        let page = Page::parse(&request.url, "page", PAGE_SIZE)?;
        let shown_runs = runs.iter().skip(page.offset as usize).take(page.size as usize);
        Ok(Self {
            runs: shown_runs.map(|run| create_entry(request, run, runs)).collect::<crate::Result<_>>()?,
            pagination: page.create_pagination(&request.url, RowCount::Exact(runs.len() as u64)),
        })
    }
}

fn create_entry(request: &RequestContext, run: &Run, all_runs: &[Run]) -> crate::Result<RunEntry> {
    let store = request.database.store();
    let sql = "SELECT started_at, (SELECT sentence FROM lode_description WHERE run_id = id AND result_id = ?)
               FROM lode_run WHERE id = ?";
    let (started_at, finding): (String, Option<String>) =
        store.connection().prepare_cached(sql)?.query_one((run.highlights.first(), run.id), |row| row.try_into())?;
    // A run of a miner that is not registered is still listed.
    let counts = request.database.reports().count_findings(run);
    let counts = format_result_counts(counts.unwrap_or_else(|_| ResultKind::ALL.map(|kind| run.count_results(kind))));
    let significant_count: u64 = ResultKind::ALL.into_iter().filter_map(|kind| run.count_significant(kind)).sum();
    let significance = run.alpha.map(|_| format!(", {} significant", format_number(significant_count)));
    Ok(RunEntry {
        link: Link::new(format_run_title(&request.database, run), Url::for_run(run.id, "")),
        status: run.status.name(),
        status_note: describe_status(run),
        options: format_distinctive_options(request, run, all_runs),
        statistics: format!("Found {counts}{} · {started_at} · {:.2} s", significance.unwrap_or_default(), run.seconds),
        finding: finding.map(|sentence| escape_control(&sentence)),
        exploration_url: store.find_proposal(run)?.map(|_| Url::for_run(run.id, "/exploration")),
    })
}

/// Returns options of `run` as flags. Those that distinguish it from the most runs of its miner come first.
fn format_distinctive_options(request: &RequestContext, run: &Run, all_runs: &[Run]) -> Vec<String> {
    let command = request.database.get_miner(run).map(|miner| miner.augment_command(clap::Command::new("")));
    let is_flag = |name: &str| command.iter().flat_map(clap::Command::get_arguments).any(|it| it.get_id() == name);
    let format_option = |(name, value): (&String, &Value)| {
        let text = match value {
            Value::String(text) => format!(" {}", quote_shell_word(text)),
            _ if !is_flag(name) => return None,
            Value::Bool(true) => String::new(),
            Value::Number(number) => format!(" {number}"),
            Value::Array(items) if !items.is_empty() => {
                format!(
                    " {}",
                    items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)).format(",")
                )
            }
            _ => return None,
        };
        let other_count =
            all_runs.iter().filter(|other| other.miner == run.miner && other.options[name] != *value).count();
        (text.len() <= MAX_OPTION_LENGTH).then(|| (other_count, format!("--{}{text}", name.replace('_', "-"))))
    };
    let options = run.options.as_object().into_iter().flatten().filter_map(format_option);
    let options = options.sorted_by_key(|option| std::cmp::Reverse(option.0)).collect_vec();
    let count =
        options.iter().filter(|option| option.0 > 0).count().clamp(SHOWN_OPTION_COUNTS[0], SHOWN_OPTION_COUNTS[1]);
    options.iter().take(count).map(|option| escape_control(&option.1)).collect()
}
