//! A row of download links, one for each format that a source supports.

use askama::Template;

use super::layout::Link;
use super::url::Url;
use crate::report::export::{ExportFormat, ExportSource};

#[derive(Template)]
#[template(path = "download_links.html")]
pub(super) struct DownloadLinks {
    heading: String,
    links: Vec<Link>,
    /// Whether some formats hold only the first results of a list.
    has_figures: bool,
}

impl DownloadLinks {
    /// Each link is `download_url` with a `format` parameter.
    pub(super) fn new(heading: &str, source: &ExportSource, download_url: &Url) -> Self {
        let has_figures = matches!(source, ExportSource::Results(_, listing) if listing.ids.is_none());
        Self { has_figures, ..Self::from_formats(heading, &source.list_formats(), download_url) }
    }

    pub(super) fn for_table(heading: &str, download_url: &Url) -> Self {
        Self::from_formats(heading, ExportFormat::TABULAR, download_url)
    }

    fn from_formats(heading: &str, formats: &[ExportFormat], download_url: &Url) -> Self {
        let create_link = |format: &ExportFormat| {
            Link::new(format.get_display_name(), download_url.with_parameter("format", format.get_extension()))
        };
        Self { heading: heading.to_owned(), links: formats.iter().map(create_link).collect(), has_figures: false }
    }
}
