//! Horizontal bar charts, as HTML.

use askama::Template;

use super::url::Url;
use crate::text::{escape_control, format_number};

pub(super) struct Bar {
    pub label: String,
    pub url: Option<Url>,
    pub value: f64,
    pub value_text: String,
}

impl Bar {
    pub(super) fn from_count(label: impl AsRef<str>, count: u64) -> Self {
        Self { label: escape_control(label.as_ref()), url: None, value: count as f64, value_text: format_number(count) }
    }
}

#[derive(Template)]
#[template(path = "bars.html")]
pub(super) struct BarChart {
    heading: String,
    pub bars: Vec<Bar>,
    max_value: f64,
}

impl BarChart {
    pub(super) fn new(heading: &str, bars: impl IntoIterator<Item = Bar>) -> Self {
        let bars: Vec<_> = bars.into_iter().collect();
        Self { heading: heading.to_owned(), max_value: bars.iter().map(|bar| bar.value).fold(1.0, f64::max), bars }
    }
}
