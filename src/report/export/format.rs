//! The file formats of exports.

use std::path::Path;

use clap::ValueEnum;

/// The file format of an export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum ExportFormat {
    /// A table with a header row
    Csv,
    /// JSON Lines: one object for each row
    Jsonl,
    /// An Excel workbook, which preserves names such as 007 or SEPT2
    #[cfg(feature = "spreadsheets")]
    Xlsx,
    /// Figures or a graph, for Graphviz
    Dot,
    /// Figures
    Svg,
    /// A single-file report with figures
    Html,
    /// A graph, for Gephi and Cytoscape
    Graphml,
}

impl ExportFormat {
    /// The formats that can hold any table.
    pub(crate) const TABULAR: &[Self] = &[
        Self::Csv,
        Self::Jsonl,
        #[cfg(feature = "spreadsheets")]
        Self::Xlsx,
    ];

    /// Infers the format from the extension of `path`, ignoring case.
    pub fn from_path(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    pub fn get_extension(self) -> &'static str {
        self.get_metadata().0
    }

    pub fn get_display_name(self) -> &'static str {
        self.get_metadata().1
    }

    pub fn get_media_type(self) -> &'static str {
        self.get_metadata().2
    }

    /// Returns whether the output is not text, and is therefore unsuitable for a terminal.
    pub fn is_binary(self) -> bool {
        self.get_extension() == "xlsx"
    }

    /// Returns `(extension, display_name, media_type)`.
    fn get_metadata(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Csv => ("csv", "CSV", "text/csv; charset=utf-8"),
            Self::Jsonl => ("jsonl", "JSON Lines", "application/jsonl"),
            #[cfg(feature = "spreadsheets")]
            Self::Xlsx => ("xlsx", "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
            Self::Dot => ("dot", "DOT", "text/vnd.graphviz; charset=utf-8"),
            Self::Svg => ("svg", "SVG", "image/svg+xml"),
            Self::Html => ("html", "HTML report", "text/html; charset=utf-8"),
            Self::Graphml => ("graphml", "GraphML", "application/graphml+xml"),
        }
    }
}
