//! The rules from a query that the user enters, with the user's variable names. They are mined in a sandbox.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::download_links::DownloadLinks;
use super::downloads::send_table;
use super::error::HttpResult;
use super::links::{link_cells, link_names, list_ids};
use super::pagination::{PAGE_SIZE, Page, Pagination, RowCount};
use super::request::RequestContext;
use super::url::Url;
use crate::Result;
use crate::database::Database;
use crate::pattern::name::quote_name;
use crate::pattern::tree::{Query, Rule, Term};
use crate::report::export::html::{ColumnType, HtmlFigure, HtmlTable, ResultCard, format_notes};
use crate::report::figure::Detail;
use crate::report::{Listing, RowSink, Table, Value};
use crate::search::{Limits, Ratio};
use crate::store::{Access, ResultKind, Run};
use crate::text::{escape_control, format_count};

const MAX_RULE_CARDS: usize = 3;
const MAX_RULE_COUNT: u64 = 200_000;

#[derive(Template)]
#[template(path = "query_rules.html")]
pub(super) struct RulesSection {
    count: String,
    notes: Vec<String>,
    /// The number of obvious and insignificant rules, with the URL that includes them.
    hidden: Option<(String, Url)>,
    cards: Vec<ResultCard>,
    table: HtmlTable,
    pagination: Pagination,
    downloads: DownloadLinks,
    command: String,
}

pub(super) struct QueryRules<'a> {
    sandbox: Database,
    run: Run,
    pattern_run_id: i64,
    antecedent: &'a Query,
    listing: Listing,
}

impl<'a> QueryRules<'a> {
    pub(super) fn mine(request: &RequestContext, pattern_run: &Run, antecedent: &'a Query) -> HttpResult<Self> {
        let (database, url) = (&request.database, &request.url);
        let min_confidence = url.parse_parameter("min_confidence")?.unwrap_or(Ratio::HALF);
        let mut sandbox = database.options().open(database.store().path(), Access::Sandbox)?;
        sandbox.set_limits(Limits { max_results: MAX_RULE_COUNT, ..Limits::default() });
        let run = sandbox.mine_rules(pattern_run, Some(antecedent), min_confidence)?;
        let listing = Listing { kind: Some(ResultKind::Rule), all: url.has_parameter("all"), ..Listing::default() };
        Ok(Self { sandbox, run, pattern_run_id: pattern_run.id, antecedent, listing })
    }

    fn read_rule(&self, rule_id: i64) -> Result<Rule> {
        let (store, engine) = (self.sandbox.store(), self.sandbox.get_miner(&self.run)?.get_query_engine()?);
        engine.read_rule(store, &store.get_result(rule_id)?, self.antecedent)
    }

    /// Returns the id of the stored pattern that is the consequent of a rule, if the file has it.
    fn find_consequent_id(&self, rule_id: i64) -> Result<Option<i64>> {
        let sql = "SELECT consequent_id FROM lode_rule WHERE id = ?";
        let id = self.sandbox.store().connection().prepare_cached(sql)?.query_one([rule_id], |row| row.get(0))?;
        Ok(self.run.parent.and(id))
    }

    /// Returns the rows of `listing` and their rule ids. The ids are meaningless outside the sandbox, so the rows have
    /// the id of the consequent's pattern instead.
    fn list_rules(&self, listing: &Listing) -> Result<(Table, Vec<i64>)> {
        let mut table = Table::default();
        self.sandbox.reports().list_results(&self.run, listing, &mut table)?;
        let rule_ids = list_ids(&table, 0);
        table.columns[0] = "pattern_id".to_owned();
        for (row, &id) in table.rows.iter_mut().zip(&rule_ids) {
            let rule = self.read_rule(id)?;
            for (value, column) in row.iter_mut().zip(&table.columns) {
                match column.as_str() {
                    "pattern_id" => *value = self.find_consequent_id(id)?.map_or(Value::Null, Value::Integer),
                    "antecedent" => *value = Value::Text(rule.antecedent.to_string()),
                    "consequent" => *value = Value::Text(rule.consequent.to_string()),
                    "head" if !rule.head.is_empty() => *value = Value::Text(rule.format_head()),
                    _ => {}
                }
            }
        }
        Ok((table, rule_ids))
    }

    pub(super) fn send_download(&self, request: &RequestContext) -> HttpResult<Response> {
        send_table(request, "rules", &|sink: &mut dyn RowSink| {
            let (table, _) = self.list_rules(&self.listing)?;
            sink.write_header(&table.columns.iter().map(String::as_str).collect_vec())?;
            table.rows.into_iter().try_for_each(|row| sink.write_row(row))
        })
    }

    pub(super) fn build_section(&self, request: &RequestContext) -> HttpResult<RulesSection> {
        let (url, reports, links) = (&request.url, self.sandbox.reports(), Url::create_prefixes(&self.run.graph));
        let (page, engine) =
            (Page::parse(url, "rule_page", PAGE_SIZE)?, self.sandbox.get_miner(&self.run)?.get_query_engine()?);
        let present_rule = |id| -> Result<_> {
            let (stored, rule) = (reports.store.get_result(id)?, self.read_rule(id)?);
            Ok((engine.present_rule(reports.store, &stored, &rule)?, stored, rule))
        };
        let (rows, rule_ids) =
            self.list_rules(&Listing { offset: page.offset, limit: Some(page.size), ..self.listing.clone() })?;
        let mut table = link_cells(&rows, &*request.get_graph_index(&self.run.graph)?, &|_| false);
        for (cells, &id) in table.rows.iter_mut().zip(&rule_ids) {
            let ((sentence, _), _, rule) = present_rule(id)?;
            let names = rule.consequent.nodes().iter().filter_map(|node| match &node.term {
                Term::Constant(name) => Some((quote_name(&name.text), links.format_node_url(&name.text))),
                _ => None,
            });
            let names = names.collect_vec();
            cells
                .iter_mut()
                .filter(|cell| cell.column_type == ColumnType::Notation)
                .for_each(|cell| link_names(cell, &names, None));
            table.captions.push(escape_control(&sentence));
        }
        let build_card = |&id: &i64| -> Result<_> {
            let (((sentence, figure), stored, rule), pattern_id) = (present_rule(id)?, self.find_consequent_id(id)?);
            let mut card = ResultCard::new(reports, &stored, Detail::Brief, None)?;
            (card.explanation.sentence, card.explanation.notation) = (sentence, rule.to_string());
            card.name = pattern_id.map_or_else(|| "not stored".to_owned(), |id| format!("to pattern {id}"));
            (card.url, card.figures) =
                (pattern_id.map(|id| links.format_result_url(id)), vec![HtmlFigure::new(figure, Some(&links))?]);
            Ok(card)
        };
        let sql = format!("SELECT count(*) FROM ({})", reports.build_list_sql(&self.run, &self.listing)?);
        let rule_count: u64 =
            reports.store.connection().query_one(&sql, [], |row| row.get(0)).map_err(crate::Error::from)?;
        let (hidden_count, first_page_url) =
            (self.run.count_results(ResultKind::Rule) - rule_count, url.with_parameter("rule_page", ""));
        let query_argument = crate::text::quote_shell_word(url.get_parameter("query").trim());
        Ok(RulesSection {
            count: format_count(rule_count, "rule", "rules"),
            notes: format_notes(&self.run),
            hidden: (hidden_count > 0)
                .then(|| (format_count(hidden_count, "rule", "rules"), first_page_url.with_parameter("all", "on"))),
            cards: self
                .run
                .highlights
                .iter()
                .take(if page.offset == 0 { MAX_RULE_CARDS } else { 0 })
                .map(build_card)
                .try_collect()?,
            table,
            pagination: page.create_pagination(url, RowCount::Exact(rule_count)),
            downloads: DownloadLinks::for_table(
                "Download the rules",
                &first_page_url.with_parameter("page", "").with_parameter("table", "rules"),
            ),
            command: request.format_command("rules", &format!("--run {} --lhs {query_argument}", self.pattern_run_id)),
        })
    }
}
