//! Any table with a total, a search, pages and downloads. A download has the URL of the page, with a `format`.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::download_links::DownloadLinks;
use super::downloads::send_table;
use super::error::HttpResult;
use super::layout::{Link, PageLayout, Section, render_form_page};
use super::links::{link_cells, list_ids};
use super::pagination::{PAGE_SIZE, Page, Pagination, RowCount};
use super::request::RequestContext;
use super::search::find_node;
use crate::Result;
use crate::pattern::name::{quote_name, quote_sql_string};
use crate::report::export::html::HtmlTable;
use crate::report::index::GraphIndex;
use crate::report::{RowSink, Table, Value, build_text_filter, select_rows, to_sql_limit};
use crate::store::{GraphInfo, Store};
use crate::text::{escape_control, format_number};

/// Rows whose number is not stored are counted up to this number.
const MAX_COUNTED_ROWS: u64 = 20_000;

/// A search on a page reads this many rows. One in a download reads all.
const MAX_SEARCHED_ROWS: u64 = 1_000_000;

/// Sends at most the given number of rows to a sink.
pub(super) type RowWriter<'a> = Box<dyn Fn(Option<u64>, &mut dyn RowSink) -> Result<()> + 'a>;

pub(super) enum Rows<'a> {
    Stream {
        row_count: Option<u64>,
        write_rows: RowWriter<'a>,
    },
    /// `from` ends in a WHERE clause. A search looks at `text_columns`.
    Sql {
        columns: &'static str,
        from: String,
        order: &'static str,
        text_columns: &'static [&'static str],
    },
}

/// The rows of a table, and how to present them.
pub(super) struct TableContents<'a> {
    pub graph: GraphInfo,
    pub rows: Rows<'a>,
    /// The singular and the plural of a row.
    pub noun: [&'static str; 2],
    pub is_node_column: Box<dyn Fn(&str) -> bool + 'a>,
    pub file_stem: String,
}

/// A page with one table.
pub(super) struct TablePage<'a> {
    pub layout: PageLayout,
    pub lead: Option<String>,
    pub remarks: Vec<String>,
    /// A command that creates or extends the table.
    pub command: Option<String>,
    /// Links to other selections of rows, and whether each is the current one.
    pub choices: Vec<(Link, bool)>,
    /// The query parameters that select the table, apart from `search`, `page` and `format`.
    pub parameters: &'static [&'static str],
    pub source: TableContents<'a>,
}

impl<'a> TablePage<'a> {
    pub(super) fn new(layout: PageLayout, parameters: &'static [&'static str], source: TableContents<'a>) -> Self {
        Self { layout, lead: None, remarks: Vec::new(), command: None, choices: Vec::new(), parameters, source }
    }
}

/// The rows with one node or, if the text names no node, those that contain all its words.
#[derive(Default)]
pub(super) struct RowSearch {
    node: Option<String>,
    words: Vec<String>,
}

impl RowSearch {
    fn new(text: &str, source: &TableContents, graph: &GraphIndex) -> Self {
        let has_nodes = match &source.rows {
            Rows::Sql { text_columns, .. } => text_columns.iter().any(|name| (source.is_node_column)(name)),
            Rows::Stream { .. } => true,
        };
        match find_node(&graph.graph, text).filter(|_| has_nodes) {
            Some(node) => Self { node: Some(graph.graph.node_name(node).to_owned()), words: Vec::new() },
            None => Self { node: None, words: text.split_whitespace().map(str::to_lowercase).collect() },
        }
    }

    fn is_empty(&self) -> bool {
        self.node.is_none() && self.words.is_empty()
    }

    /// Returns the words that follow the number of rows.
    fn describe(&self) -> String {
        match &self.node {
            Some(node) => format!(" with the node {}", quote_name(node)),
            None if self.words.is_empty() => String::new(),
            None => format!(" with the text {}", self.words.iter().map(|word| quote_name(word)).format(" and ")),
        }
    }
}

/// Counts the rows that match a search, and forwards those in a range.
struct FilterSink<'a> {
    search: &'a RowSearch,
    is_node_column: &'a dyn Fn(&str) -> bool,
    node_columns: Vec<usize>,
    range: std::ops::Range<u64>,
    read_count: u64,
    match_count: u64,
    inner: &'a mut dyn RowSink,
}

impl RowSink for FilterSink<'_> {
    fn write_header(&mut self, names: &[&str]) -> Result<()> {
        self.node_columns = names.iter().positions(|name| (self.is_node_column)(name)).collect();
        self.inner.write_header(names)
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        self.read_count += 1;
        let is_node = |value: &Value| matches!(value, Value::Text(name) if Some(name) == self.search.node.as_ref());
        let has_word = |word: &String| values.iter().any(|value| value.to_string().to_lowercase().contains(word));
        let has_node = self.search.node.is_none() || self.node_columns.iter().any(|&column| is_node(&values[column]));
        if !has_node || !self.search.words.iter().all(has_word) {
            return Ok(());
        }
        self.match_count += 1;
        if self.range.contains(&(self.match_count - 1)) { self.inner.write_row(values) } else { Ok(()) }
    }
}

impl TableContents<'_> {
    /// Sends the rows of `page` that match `search` to `sink`, or all of them without a page.
    pub(super) fn write_rows(
        &self,
        store: &Store,
        search: &RowSearch,
        page: Option<Page>,
        sink: &mut dyn RowSink,
    ) -> Result<RowCount> {
        let range = page.map_or(0..u64::MAX, |page| page.offset..page.offset + page.size);
        match &self.rows {
            Rows::Sql { columns, from, order, text_columns } => {
                let mut conditions = build_text_filter(&search.words, text_columns)?;
                conditions.extend(search.node.as_ref().map(|node| {
                    let columns = text_columns.iter().filter(|name| (self.is_node_column)(name));
                    format!("{} IN ({})", quote_sql_string(node), columns.format(", "))
                }));
                let from = std::iter::once(from).chain(&conditions).join(" AND ");
                let sql = format!("SELECT {columns} FROM {from} ORDER BY {order} LIMIT ? OFFSET ?");
                select_rows(store, &sql, (to_sql_limit(page.map(|page| page.size)), range.start), sink)?;
                let sql = format!("SELECT count(*) FROM {from}");
                Ok(RowCount::Exact(store.connection().query_one(&sql, [], |row| row.get(0))?))
            }
            Rows::Stream { row_count, write_rows } => {
                let row_count = row_count.filter(|_| search.is_empty());
                let limit = page.map(|_| match row_count {
                    Some(_) => range.end,
                    None if search.is_empty() => MAX_COUNTED_ROWS.max(range.end + 1),
                    None => MAX_SEARCHED_ROWS,
                });
                let (is_node_column, node_columns) = (&*self.is_node_column, Vec::new());
                let mut filter = FilterSink {
                    search,
                    is_node_column,
                    node_columns,
                    range,
                    read_count: 0,
                    match_count: 0,
                    inner: sink,
                };
                write_rows(limit, &mut filter)?;
                Ok(match row_count {
                    _ if Some(filter.read_count) != limit => RowCount::Exact(filter.match_count),
                    Some(row_count) => RowCount::Exact(row_count),
                    None => RowCount::AtLeast(filter.match_count),
                })
            }
        }
    }

    /// Returns one page as a table with links. A row with a `rule_id` has the sentence of that rule below it.
    pub(super) fn build_table(
        &self,
        request: &RequestContext,
        search: &RowSearch,
        page: Page,
    ) -> HttpResult<(HtmlTable, RowCount)> {
        let (reports, graph, mut table) =
            (request.database.reports(), request.get_graph_index(&self.graph)?, Table::default());
        let row_count = self.write_rows(reports.store, search, Some(page), &mut table)?;
        let mut html_table = link_cells(&table, &graph, &self.is_node_column);
        let rule_ids = table.columns.iter().position(|name| name == "rule_id").map(|column| list_ids(&table, column));
        if let Some(rule_ids) = rule_ids.filter(|ids| ids.len() == table.rows.len()) {
            html_table.captions = reports.describe_results(&rule_ids)?.iter().map(|it| escape_control(it)).collect();
        }
        Ok((html_table, row_count))
    }

    pub(super) fn send_download(&self, request: &RequestContext, search: &RowSearch) -> HttpResult<Response> {
        let store = request.database.store();
        send_table(request, &self.file_stem, &|sink| self.write_rows(store, search, None, sink).map(drop))
    }
}

#[derive(Template)]
#[template(path = "table_body.html")]
struct TableBody {
    heading: String,
    remark: Option<String>,
    table: HtmlTable,
    pagination: Pagination,
    downloads: DownloadLinks,
}

#[derive(Template)]
#[template(path = "table_page.html")]
struct TableTemplate<'a> {
    layout: &'a PageLayout,
    page: &'a TablePage<'a>,
    url: &'a super::url::Url,
    body: Section,
}

/// Describes the page that a request asks for.
type PageBuilder = for<'a> fn(&'a RequestContext) -> HttpResult<TablePage<'a>>;

/// Responds with the page that `build_page` describes, or with its download.
pub(super) fn render_table_page(request: &RequestContext, build_page: PageBuilder) -> HttpResult<Response> {
    let (page, url) = (build_page(request)?, &request.url);
    let prepare_search = || {
        url.check_parameters(&[page.parameters, &["search", "page", "format"]].concat())?;
        Ok(RowSearch::new(url.get_parameter("search"), &page.source, &*request.get_graph_index(&page.source.graph)?))
    };
    let body = match prepare_search() {
        Ok(search) if url.has_parameter("format") => return page.source.send_download(request, &search),
        Ok(search) => {
            let build_body =
                move |request: &RequestContext| render_body(request, &build_page(request)?.source, &search);
            request.start_section(&format!("Listing the {}", page.source.noun[1]), build_body).wait(request)
        }
        Err(error) => Err(error),
    };
    let template = TableTemplate { layout: &page.layout, page: &page, url, body };
    render_form_page(&template, &template.body)
}

fn render_body(request: &RequestContext, source: &TableContents, search: &RowSearch) -> HttpResult<String> {
    let (url, page) = (&request.url, Page::parse(&request.url, "page", PAGE_SIZE)?);
    let (table, row_count) = source.build_table(request, search, page)?;
    let remark = match row_count {
        RowCount::Exact(_) => None,
        _ if search.is_empty() => Some("The rest was not counted. A download has all rows.".to_owned()),
        _ => Some(format!(
            "Only the first {} rows were searched. A download searches all.",
            format_number(MAX_SEARCHED_ROWS)
        )),
    };
    let body = TableBody {
        heading: escape_control(&(row_count.format(source.noun) + &search.describe())),
        remark,
        table,
        pagination: page.create_pagination(url, row_count),
        downloads: DownloadLinks::for_table("Download", &url.with_parameter("page", "")),
    };
    Ok(body.render()?)
}
