//! Loads a source: reads it, decompresses it, decodes text and detects the format.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rusqlite::Connection;

use super::archive::{Extractor, Member, is_data_file};
use super::builder::ImportBuilder;
use super::encoding::decode_text;
use super::error::ParseError;
use super::format::Format;
use super::limits;
use super::memory::{MemoryInput, MemoryTable};
use super::origin::{Cause, Origin, PositionUnit};
use super::source::Source;
use crate::search::TaskContext;
use crate::{Error, Result};

/// The main file of a TU graph collection ends in this, and has companions whose names start like its own.
const TU_SUFFIX: &str = "_A.txt";

/// A fully loaded source. Encoding and format detection use all of its contents.
pub(super) struct Input<'a> {
    pub origin: Origin,
    pub format: Format,
    /// The contents of a text format, with line endings normalised to `\n`, or the SQL of a query.
    pub text: String,
    /// The contents of a binary format.
    pub bytes: bytes::Bytes,
    /// The other files of a TU graph collection.
    companions: Vec<Member>,
    /// The connection that a query runs on.
    pub connection: Option<&'a Connection>,
    pub table: Option<&'a MemoryTable>,
    pub task: TaskContext,
}

impl<'a> Input<'a> {
    /// Loads `source` and starts its report in `builder`. `format` overrides format detection.
    pub fn load(source: &Source<'a>, format: Option<Format>, builder: &mut ImportBuilder<'a>) -> Result<Self> {
        let name = match source {
            Source::File(path) => path.display().to_string(),
            Source::StandardInput => "standard input".to_owned(),
            Source::Bytes { name, .. } => (*name).to_owned(),
            Source::Query { .. } => "the query".to_owned(),
        };
        builder.begin_source(&name);
        let (origin, task) = (Origin { name, position_unit: PositionUnit::Row }, builder.task.clone());
        let (text, bytes) = Default::default();
        let mut input = Self {
            origin,
            format: Format::Query,
            text,
            bytes,
            companions: Vec::new(),
            connection: None,
            table: None,
            task,
        };
        input.task.start_stage(format!("loading {}", input.origin.name), None);
        let members = match *source {
            Source::File(path) => match builder.options.memory_inputs.get(path) {
                Some(MemoryInput::File(bytes)) => {
                    vec![Member { name: input.origin.name.clone(), bytes: bytes.clone() }]
                }
                Some(MemoryInput::Table(table)) => {
                    let layout = format.filter(|format| format.is_delimited());
                    (input.table, input.format) = (Some(table), layout.unwrap_or(Format::MemoryTable));
                    Vec::new()
                }
                None => input.read_path(path)?,
            },
            Source::StandardInput => {
                let bytes = Extractor::new(&input.origin, &input.task, 0).read_source(std::io::stdin().lock(), 0)?;
                vec![Member { name: String::new(), bytes }]
            }
            Source::Bytes { name, bytes } => vec![Member { name: name.to_owned(), bytes: bytes.to_vec() }],
            Source::Query { connection, sql } => {
                (input.connection, input.text) = (Some(connection.connection()), sql.to_owned());
                Vec::new()
            }
        };
        if input.connection.is_none() && input.table.is_none() {
            let member = input.extract_main_file(members, builder)?;
            input.decode_contents(member, format, builder)?;
        }
        builder.set_format(
            input.table.map_or(input.format, |_| Format::MemoryTable).description(),
            input.origin.position_unit,
        );
        let size = (input.origin.position_unit == PositionUnit::Line).then_some(input.text.len() as u64);
        input.task.start_stage(format!("reading {}", input.origin.name), size);
        Ok(input)
    }

    fn read_path(&self, path: &Path) -> Result<Vec<Member>> {
        let read_file = |path: &Path| {
            let file = std::fs::File::open(path).map_err(|error| Error::file(path, error))?;
            let size = file.metadata().map_or(0, |metadata| metadata.len() as usize);
            let bytes = Extractor::new(&self.origin, &self.task, size).read_source(file, size)?;
            Ok(Member { name: path.file_name().unwrap_or_default().to_string_lossy().into(), bytes })
        };
        list_input_files(path).iter().map(|path| read_file(path)).collect()
    }

    /// Decompresses and unpacks `members`, and returns the one data file among them.
    fn extract_main_file(&mut self, mut members: Vec<Member>, builder: &mut ImportBuilder) -> Result<Member> {
        let extractor = Extractor::new(&self.origin, &self.task, members.iter().map(|member| member.bytes.len()).sum());
        if let [member] = &mut members[..] {
            if let Some((compression, bytes)) = extractor.decompress(&member.bytes)? {
                member.bytes = bytes;
                builder.add_format_detail(compression);
            }
            if let Some((archive_format, contents)) = extractor.list_members(&member.bytes)? {
                members = contents;
                builder.add_format_detail(archive_format);
            }
        }
        match members.iter().position(|member| member.name.ends_with(TU_SUFFIX)).filter(|_| members.len() > 1) {
            Some(index) => {
                let main_file = members.remove(index);
                self.companions = members;
                Ok(main_file)
            }
            None if members.len() > 1 => {
                let names = members.iter().take(10).map(|member| &member.name).join(", ");
                Err(self.origin.create_error(ParseError::AmbiguousArchive(names)))
            }
            None => members.pop().ok_or_else(|| self.origin.create_error(ParseError::Empty)),
        }
    }

    fn decode_contents(
        &mut self,
        Member { name, bytes }: Member,
        format: Option<Format>,
        builder: &mut ImportBuilder,
    ) -> Result<()> {
        let format = format.or((!self.companions.is_empty()).then_some(Format::Tu));
        let binary = Format::detect_binary(&bytes).map_err(|error| self.origin.create_error(error))?;
        if let Some(binary) = binary.or(format.filter(|format| format.is_binary())) {
            (self.format, self.bytes) = (binary, bytes.into());
            return Ok(());
        }
        self.origin.position_unit = PositionUnit::Line;
        self.text = normalize_lines(decode_text(bytes, builder).map_err(|error| self.origin.create_error(error))?);
        if let Some(offset) = self.text.find('\0') {
            return Err(self.create_error_at_offset(offset, ParseError::NulCharacter));
        }
        let detect_format = || Format::detect_text(&self.text, &name);
        self.format = format.map_or_else(detect_format, Ok).map_err(|error| self.origin.create_error(error))?;
        match self.find_overlong_line().filter(|_| self.format.is_line_oriented()) {
            Some(offset) => Err(self.create_error_at_offset(offset, ParseError::LineTooLong)),
            None => Ok(()),
        }
    }

    /// Returns the name and the text of the companion file whose name ends with `suffix`, if there is one.
    pub fn decode_companion(&self, suffix: &str, builder: &mut ImportBuilder) -> Result<Option<(&str, String)>> {
        let Some(member) = self.companions.iter().find(|member| member.name.ends_with(suffix)) else { return Ok(None) };
        let origin = Origin { name: format!("{}: {}", self.origin.name, member.name), ..self.origin };
        Ok(Some((
            &member.name,
            normalize_lines(decode_text(member.bytes.clone(), builder).map_err(|error| origin.create_error(error))?),
        )))
    }

    /// Returns the offset of the first line longer than `MAX_LINE_BYTES`. Scans one window of that size at a time.
    fn find_overlong_line(&self) -> Option<usize> {
        let mut start = 0;
        loop {
            let window = self.text.as_bytes().get(start..=start + limits::MAX_LINE_BYTES)?;
            match window.iter().rposition(|&byte| byte == b'\n') {
                Some(end) => start += end + 1,
                None => return Some(start),
            }
        }
    }

    /// Calls `visit` with the number and trimmed text of each non-blank line, reporting progress and checking for
    /// cancellation. Adds the source name and line number to an error from `visit`.
    pub fn for_each_line<'text, E: Into<Cause>>(
        &'text self,
        mut visit: impl FnMut(u64, &'text str) -> Result<(), E>,
    ) -> Result<()> {
        for (line_number, line) in (1..).zip(self.text.lines()) {
            self.task.check_cancelled()?;
            self.task.advance(line.len() as u64 + 1);
            if !line.trim().is_empty() {
                visit(line_number, line.trim()).map_err(|cause| self.origin.create_error_at(line_number, cause))?;
            }
        }
        Ok(())
    }

    #[cfg(not(all(feature = "dot", feature = "parquet", feature = "rdf", feature = "spreadsheets")))]
    pub fn create_feature_error(&self, feature: &'static str) -> Error {
        self.origin.create_error(ParseError::FeatureDisabled { format: self.format.description(), feature })
    }

    /// Creates an error for the line that contains byte `offset` of the text.
    pub fn create_error_at_offset(&self, offset: usize, cause: impl Into<Cause>) -> Error {
        let newline_count = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        self.origin.create_error_at(newline_count as u64 + 1, cause)
    }
}

/// Converts the line endings to `\n`, and removes the markers that are not part of any line.
fn normalize_lines(mut text: String) -> String {
    // In a file whose lines end in LF, a CR may be part of a quoted name.
    if text.find(['\r', '\n']).is_some_and(|offset| text[offset..].starts_with('\r')) {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    // MS-DOS programs end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\x1a').len());
    // Concatenated files contain a byte-order mark at the start of each part.
    if text.contains("\n\u{feff}") { text.replace("\n\u{feff}", "\n") } else { text }
}

/// Returns `path`, or the files of the TU collection that it is the main file or the directory of.
pub(crate) fn list_input_files(path: &Path) -> Vec<PathBuf> {
    let list_files = |directory: &Path| {
        let entries = std::fs::read_dir(directory.join(".")).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).sorted().collect_vec()
    };
    let (directory, names) = match path.file_name().filter(|_| !path.is_dir()) {
        Some(name) => (path.parent().unwrap_or(path), vec![name.to_string_lossy().into_owned()]),
        None => (path, list_files(path)),
    };
    match names.iter().filter_map(|name| name.strip_suffix(TU_SUFFIX)).exactly_one() {
        Ok(prefix) if directory.join(format!("{prefix}_graph_indicator.txt")).is_file() => {
            let is_companion =
                |name: &String| name.starts_with(&format!("{prefix}_")) && name.ends_with(".txt") && is_data_file(name);
            list_files(directory).into_iter().filter(is_companion).map(|name| directory.join(name)).collect()
        }
        _ => vec![path.to_owned()],
    }
}
