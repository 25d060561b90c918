//! Pagination of tables by a query parameter, which starts at 1.

use std::num::NonZero;

use askama::Template;

use super::error::{HttpError, HttpResult};
use super::layout::Link;
use super::url::Url;
use crate::text::format_number;

/// The number of table rows on a page.
pub(super) const PAGE_SIZE: u64 = 50;

/// The number of rows of a table.
#[derive(Clone, Copy, Debug)]
pub(super) enum RowCount {
    Exact(u64),
    /// Counting stopped at this number.
    AtLeast(u64),
}

impl RowCount {
    /// `1,200 rows`, or `at least 20,000 rows`
    pub(super) fn format(self, [singular, plural]: [&str; 2]) -> String {
        match self {
            Self::Exact(count) => crate::text::format_count(count, singular, plural),
            Self::AtLeast(count) => format!("at least {} {plural}", format_number(count)),
        }
    }
}

/// The rows that a request asks for.
#[derive(Clone, Copy)]
pub(super) struct Page {
    parameter: &'static str,
    pub size: u64,
    /// The number of rows that precede the page.
    pub offset: u64,
}

#[derive(Template)]
#[template(path = "pagination.html")]
pub(super) struct Pagination {
    row_range: Option<String>,
    /// Each link with its `rel` attribute.
    links: Vec<(&'static str, Link)>,
}

impl Page {
    pub(super) fn parse(url: &Url, parameter: &'static str, size: u64) -> HttpResult<Self> {
        let number = url.parse_parameter::<NonZero<u32>>(parameter).map_err(|_| {
            HttpError::invalid_parameter(parameter, url.get_parameter(parameter), "expected a whole number from 1")
        })?;
        Ok(Self { parameter, size, offset: number.map_or(0, |number| u64::from(number.get() - 1) * size) })
    }

    pub(super) fn create_pagination(self, url: &Url, row_count: RowCount) -> Pagination {
        let (RowCount::Exact(count) | RowCount::AtLeast(count)) = row_count;
        let (number, last_number) = (self.offset / self.size + 1, count.div_ceil(self.size).max(1));
        let is_exact = matches!(row_count, RowCount::Exact(_));
        let links = [
            ("first", "« First", 1, number > 1),
            ("prev", "← Previous", (number - 1).min(last_number), number > 1),
            ("next", "Next →", number + 1, number < last_number),
            ("last", "Last »", last_number, number < last_number && is_exact),
        ];
        let links = links.into_iter().filter(|link| link.3);
        let [start, end, total] = [self.offset + 1, count.min(self.offset + self.size), count].map(format_number);
        let bound = if is_exact { "" } else { "at least " };
        Pagination {
            row_range: (self.offset < count && last_number > 1)
                .then(|| format!("Rows {start} to {end} of {bound}{total}")),
            links: links
                .map(|(rel, text, number, _)| (rel, Link::new(text, url.with_parameter(self.parameter, number))))
                .collect(),
        }
    }
}
