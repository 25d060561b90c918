//! Serves exports as file downloads.

use std::io::Write;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use clap::ValueEnum;

use super::error::{HttpError, HttpResult};
use super::request::RequestContext;
use crate::report::export::{Export, ExportFormat, ExportSource, GraphTable, write_table};
use crate::report::{MatchOptions, RowSink};
use crate::text::FormulaGuard;
use crate::{Error, Result};

/// A download is buffered completely, so that a failure produces an error status and not a truncated file.
const MAX_DOWNLOAD_BYTES: usize = 256 << 20;

pub(super) fn download_graph(request: &RequestContext) -> HttpResult<Response> {
    let (table, file_stem) = match request.url.get_parameter("table") {
        "" | "edges" => (GraphTable::Edges, "graph"),
        "nodes" => (GraphTable::Nodes, "nodes"),
        other => return Err(HttpError::invalid_parameter("table", other, "expected edges or nodes")),
    };
    send_export(request, ExportSource::Graph(request.get_graph()?, table), file_stem)
}

pub(super) fn download_result(request: &RequestContext) -> HttpResult<Response> {
    let (result, table) = (request.get_result()?, request.url.get_parameter("table"));
    let file_stem = format!("{}-{}-{table}", result.kind.name(), result.id);
    let source = match table {
        "" => ExportSource::from_result(&result),
        "edges" => ExportSource::MatchedSubgraph(result, GraphTable::Edges),
        "nodes" => ExportSource::MatchedSubgraph(result, GraphTable::Nodes),
        "matches" | "exceptions" => {
            ExportSource::Matches(result, MatchOptions { exceptions: table == "exceptions", limit: None })
        }
        _ => return Err(HttpError::invalid_parameter("table", table, "expected edges, nodes, matches or exceptions")),
    };
    send_export(request, source, file_stem.trim_end_matches('-'))
}

pub(super) fn send_export(request: &RequestContext, source: ExportSource, file_stem: &str) -> HttpResult<Response> {
    send_file(request, file_stem, |format, output| {
        Export { source, format, formula_guard: FormulaGuard::Full }.write(request.database.reports(), output)
    })
}

/// Sends the rows that `write_rows` produces.
pub(super) fn send_table(
    request: &RequestContext,
    file_stem: &str,
    write_rows: &dyn Fn(&mut dyn RowSink) -> Result<()>,
) -> HttpResult<Response> {
    send_file(request, file_stem, |format, output| match ExportFormat::TABULAR.contains(&format) {
        true => write_table(format, FormulaGuard::Full, false, output, write_rows),
        false => {
            Err(Error::invalid_argument(format!("`format={}` is not supported for a table", format.get_extension())))
        }
    })
}

/// Sends what `write` writes in the format that the request names.
fn send_file(
    request: &RequestContext,
    file_stem: &str,
    write: impl FnOnce(ExportFormat, &mut dyn Write) -> Result<u64>,
) -> HttpResult<Response> {
    let format_name = request.url.get_parameter("format");
    let format = ExportFormat::from_str(format_name, true)
        .map_err(|_| HttpError::invalid_parameter("format", format_name, "unknown export format"))?;
    let mut buffer = BoundedBuffer(Vec::new());
    write(format, &mut buffer)?;
    let mut body = buffer.0;
    // Without a byte order mark, a spreadsheet reads a CSV file in the system's legacy encoding.
    if format == ExportFormat::Csv && !body.is_ascii() {
        body.splice(..0, "\u{feff}".bytes());
    }
    let disposition = format!("attachment; filename=\"{file_stem}.{}\"", format.get_extension());
    let headers = [(header::CONTENT_TYPE, format.get_media_type()), (header::CONTENT_DISPOSITION, &disposition)];
    Ok((headers, body).into_response())
}

/// A buffer whose `write` fails beyond [`MAX_DOWNLOAD_BYTES`].
struct BoundedBuffer(Vec<u8>);

impl Write for BoundedBuffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_DOWNLOAD_BYTES {
            let limit_mib = MAX_DOWNLOAD_BYTES >> 20;
            return Err(std::io::Error::other(format!(
                "The download exceeds {limit_mib} MiB. Use `graphlode export`."
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
