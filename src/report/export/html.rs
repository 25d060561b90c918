//! The HTML components shared by the web interface and the single-file report.

use askama::Template;

use super::selection::list_remarks;
use crate::Result;
use crate::report::figure::{Detail, Figure, LinkPrefixes, SvgElement};
use crate::report::listing::Listing;
use crate::report::reporter::{Explanation, MatchOptions};
use crate::report::reports::Reports;
use crate::report::summary::Summary;
use crate::report::table::{Table, Value, select_rows};
use crate::store::{ResultKind, Run, StoredResult};
use crate::text::{escape_control, format_as_flags, format_number, format_probability};

pub(crate) const STYLESHEET: &str = include_str!("templates/style.css");

/// The tooltips of table headers, by column name.
const COLUMN_DESCRIPTIONS: [(&str, &str); 22] = [
    ("surprise", "How much less likely the rule makes this exception, in bits"),
    ("neighbours", "The number of other nodes with which it shares an edge"),
    ("focus_nodes", "The number of nodes at which the rule occurs"),
    ("expected_support", "The mean support in random graphs from the null model"),
    ("p_value", "The probability of a result at least this strong under the null model"),
    ("adjusted_p_value", "The p-value, adjusted for every hypothesis that the search could have reported"),
    ("null_mean", "The mean support in the shuffled graphs"),
    ("z_score", "The number of standard deviations by which the observed support exceeds the null mean"),
    ("pca_confidence", "Confidence among the pairs for which some such edge is known"),
    ("head_coverage", "The share of all edges with the added label that the rule accounts for"),
    ("antecedent", "The condition of the rule"),
    ("consequent", "The conclusion of the rule"),
    ("head", "The variables that the rule equates with others, or with one node"),
    ("support", "How often it occurs"),
    ("confidence", "The share of the antecedent's cases in which the consequent holds"),
    ("lift", "How many times as likely the antecedent makes the consequent"),
    ("modularity", "The share of all edges that lie inside the group, less the share expected by chance"),
    ("density", "The share of the group's pairs that are linked"),
    ("ordinary_support", "The nodes that have these items, in the group or not"),
    ("outlierness", "1 less the share of the rule's chances that went this way"),
    ("closest_cost", "How much the closest look-alike differs"),
    ("maximal", "1 if no other rule refines both sides"),
];

/// Text columns that are written in the pattern notation.
const NOTATION_COLUMNS: [&str; 7] = ["pattern", "antecedent", "consequent", "head", "saw", "next", "result"];

/// Integer columns that hold times or keys, which get no thousands separators.
const UNGROUPED_COLUMNS: [&str; 7] = ["time", "end_time", "step", "first_step", "triggered", "followed", "source_key"];

/// A figure as inline SVG, with its caption.
#[derive(Debug, Template)]
#[template(path = "figure.html")]
pub(crate) struct HtmlFigure {
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    pub title: String,
    panels: Vec<SvgElement>,
    legend: Vec<SvgElement>,
    remark: Option<String>,
}

impl HtmlFigure {
    pub(crate) fn new(figure: Figure, links: Option<&LinkPrefixes>) -> Result<Self> {
        let [panels, legend] = figure.to_svg_elements(links)?;
        Ok(Self { panels, legend, title: figure.title, remark: figure.remark })
    }
}

impl SvgElement {
    /// The stylesheet shrinks an element to the window only if its text stays legible, and otherwise scrolls it.
    fn get_css_class(&self) -> &'static str {
        match self.width {
            ..=420.0 => "fits-phone",
            ..=1300.0 => "fits-desktop",
            _ => "scrolls",
        }
    }
}

/// The sentence, measures and figures of one result.
#[derive(Debug, Template)]
#[template(path = "card.html")]
pub(crate) struct ResultCard {
    pub name: String,
    /// The link target of `name`.
    pub url: Option<String>,
    pub explanation: Explanation,
    /// Sentences on its significance, and on the similar results that it represents.
    pub remarks: Vec<String>,
    pub figures: Vec<HtmlFigure>,
}

impl ResultCard {
    pub(crate) fn new(
        reports: Reports,
        result: &StoredResult,
        detail: Detail,
        links: Option<&LinkPrefixes>,
    ) -> Result<Self> {
        reports.store.task().check_cancelled()?;
        let figures = reports.draw_result(result, detail)?;
        let highlight = reports.build_highlight(&result.run, result.id)?;
        Ok(Self {
            name: format!("{} {}", result.kind.name(), result.id),
            url: links.map(|links| links.format_result_url(result.id)),
            remarks: list_remarks(&result.run, &highlight),
            explanation: highlight.explanation,
            figures: figures.into_iter().map(|figure| HtmlFigure::new(figure, links)).collect::<Result<_>>()?,
        })
    }
}

#[derive(Debug, Template)]
#[template(path = "table.html")]
pub(crate) struct HtmlTable {
    pub headers: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
    /// Empty, or a sentence to show below each row.
    pub captions: Vec<String>,
    /// Whether the source has more rows than `rows`.
    pub is_truncated: bool,
}

#[derive(Debug)]
pub(crate) struct Cell {
    pub text: String,
    pub column_type: ColumnType,
    /// Empty, or consecutive parts of the text, each with the URL that it links to.
    pub links: Vec<(String, Option<String>)>,
    description: Option<&'static str>,
}

impl Cell {
    /// Links the whole text to `url`.
    #[cfg(feature = "server")]
    pub(crate) fn set_url(&mut self, url: impl ToString) {
        self.links = vec![(self.text.clone(), Some(url.to_string()))];
    }
}

/// Determines the font and the alignment of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnType {
    Notation,
    Text,
    Number,
}

impl ColumnType {
    fn get_css_class(self) -> &'static str {
        ["notation", "text", "number"][self as usize]
    }
}

impl HtmlTable {
    /// Converts `table`, omitting the columns that contain only NULL.
    pub(crate) fn new(table: &Table) -> Self {
        let infer_column_type = |index: usize, name: &str| {
            Some(match table.rows.iter().map(|row| &row[index]).find(|value| **value != Value::Null)? {
                Value::Text(_) if NOTATION_COLUMNS.contains(&name) => ColumnType::Notation,
                Value::Text(_) => ColumnType::Text,
                _ => ColumnType::Number,
            })
        };
        let columns: Vec<_> = (table.columns.iter().enumerate())
            .filter_map(|(index, name)| Some((index, name.as_str(), infer_column_type(index, name)?)))
            .collect();
        let headers = columns.iter().map(|&(_, name, column_type)| {
            let description = COLUMN_DESCRIPTIONS.into_iter().find(|entry| entry.0 == name).map(|entry| entry.1);
            Cell { text: escape_control(name), column_type, links: Vec::new(), description }
        });
        let convert_row = |row: &Vec<Value>| {
            let cells = columns.iter().map(|&(index, name, column_type)| Cell {
                text: format_cell(name, &row[index]),
                column_type,
                links: Vec::new(),
                description: None,
            });
            cells.collect()
        };
        let rows = table.rows.iter().map(convert_row).collect();
        Self { headers: headers.collect(), rows, captions: Vec::new(), is_truncated: false }
    }

    /// Builds a table of at most `max_rows` rows. `fetch_rows(limit, table)` is called with a `limit` of
    /// `max_rows + 1`, to detect truncation.
    pub(crate) fn with_limit(max_rows: u64, fetch_rows: impl FnOnce(u64, &mut Table) -> Result<()>) -> Result<Self> {
        let mut table = Table::default();
        fetch_rows(max_rows.saturating_add(1), &mut table)?;
        let is_truncated = table.rows.len() as u64 > max_rows;
        table.rows.truncate(usize::try_from(max_rows).unwrap_or(usize::MAX));
        Ok(Self { is_truncated, ..Self::new(&table) })
    }

    pub(crate) fn from_results(reports: Reports, run: &Run, listing: &Listing, max_rows: u64) -> Result<Self> {
        Self::with_limit(max_rows, |limit, table| {
            reports.list_results(run, &Listing { limit: Some(limit), ..listing.clone() }, table)
        })
    }

    /// Returns the outcome of `graphlode test` for `result`, with one row for each null model.
    pub(crate) fn from_permutation_tests(reports: Reports, result: &StoredResult) -> Result<Self> {
        let sql = "SELECT null_model, permutations, observed, null_mean, null_sd, z_score, p_value, adjusted_p_value
                   FROM lode_permutation_tests WHERE run_id = ? AND result_id = ? ORDER BY null_model";
        let mut table = Table::default();
        select_rows(reports.store, sql, [result.run.id, result.id], &mut table)?;
        Ok(Self::new(&table))
    }

    pub(crate) fn from_matches(
        reports: Reports,
        result: &StoredResult,
        exceptions: bool,
        max_rows: u64,
    ) -> Result<Self> {
        Self::with_limit(max_rows, |limit, table| {
            reports.list_matches(result, MatchOptions { exceptions, limit: Some(limit) }, table)
        })
    }
}

pub(crate) fn is_id_column(name: &str) -> bool {
    name.ends_with("_id") || matches!(name, "result_a" | "result_b")
}

fn format_cell(column_name: &str, value: &Value) -> String {
    let is_count = !is_id_column(column_name) && !UNGROUPED_COLUMNS.contains(&column_name);
    match value {
        &Value::Real(probability) if column_name.ends_with("p_value") => format_probability(probability),
        &Value::Integer(count @ 0..) if is_count => format_number(count as u64),
        other => escape_control(&other.to_string()),
    }
}

/// Returns `(heading, exceptions)` for each table of matches that `result` has.
pub(crate) fn list_match_tables(result: &StoredResult) -> &'static [(&'static str, bool)] {
    let table_count = 1 + usize::from(result.kind == ResultKind::Rule);
    &[("Matches", false), ("Exceptions", true)][..table_count]
}

/// Returns the notes of `run`, with option names as command-line flags.
pub(crate) fn format_notes(run: &Run) -> Vec<String> {
    Summary::list_notes(run).iter().map(|note| escape_control(&format_as_flags(note))).collect()
}
