//! DGRMiner's text format: blocks of `init`, the initial graph, `changes`, the steps, and `end`.

use super::history::{finish_history, locate_error};
use crate::Result;
use crate::graph::history_builder::{Action, HistoryBuilder, LineError};
use crate::import::builder::ImportBuilder;
use crate::import::error::Excerpt;
use crate::import::input::Input;

#[derive(Debug, thiserror::Error)]
enum DgrError {
    #[error("expected {0}")]
    Syntax(&'static str),
    #[error("{0} is not valid here; expected {1}")]
    UnexpectedKeyword(Excerpt, &'static str),
    #[error("the file ends inside the block that starts here; it may be truncated, or lack its 'end'")]
    UnterminatedBlock,
    #[error("contains no block from 'init' to 'end'")]
    MissingBlock,
    #[error(transparent)]
    History(#[from] LineError),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Outside,
    Initial,
    /// After `changes`, with the current step number, or 0 before the first step.
    Steps(u32),
}

impl Section {
    fn get_expected_keywords(self) -> &'static str {
        match self {
            Self::Outside => "'init'",
            Self::Initial => "'v', 'u', 'd' or 'changes'",
            Self::Steps(0) => "'t' or 'end'",
            Self::Steps(_) => "'an', 'ae', 'cn', 'ce', 'dn', 'de', 't' or 'end'",
        }
    }
}

pub(in crate::import) fn read_dgr(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let history = HistoryBuilder::default();
    let mut reader =
        DgrReader { history, section: Section::Outside, block_count: 0, directed: builder.options.get_directed() };
    let mut block_start_line = 0;
    for (line_number, line) in (1..).zip(input.text.lines()) {
        input.task.check_cancelled()?;
        if reader.section == Section::Outside {
            block_start_line = line_number;
        }
        reader.history.set_line(line_number);
        // A step is validated at its end, so its error carries an earlier line number.
        reader.read_line(line.trim()).map_err(|error| match error {
            DgrError::History(error) => locate_error(&input.origin, error),
            other => input.origin.create_error_at(line_number, other),
        })?;
    }
    match reader {
        DgrReader { block_count: 0, .. } => Err(input.origin.create_error(DgrError::MissingBlock)),
        DgrReader { section: Section::Outside, history, .. } => finish_history(history, &input.origin, builder),
        _ => Err(input.origin.create_error_at(block_start_line, DgrError::UnterminatedBlock)),
    }
}

struct DgrReader {
    history: HistoryBuilder,
    section: Section,
    block_count: u64,
    /// The direction that the options force on all edges.
    directed: Option<bool>,
}

/// Returns the first `N` fields and the rest of `line`, so that a label may contain spaces.
fn split_fields<const N: usize>(mut line: &str) -> ([&str; N], &str) {
    let fields = std::array::from_fn(|_| {
        let (field, rest) =
            line.split_at(line.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(line.len()));
        line = rest.trim_ascii_start();
        field
    });
    (fields, line)
}

fn split_labelled_fields<'a, const N: usize>(
    line: &'a str,
    syntax: &'static str,
) -> Result<([&'a str; N], &'a str), DgrError> {
    Some(split_fields(line)).filter(|(_, label)| !label.is_empty()).ok_or(DgrError::Syntax(syntax))
}

fn parse_single_field<'a>(line: &'a str, syntax: &'static str) -> Result<&'a str, DgrError> {
    let ([field], rest) = split_fields(line);
    if field.is_empty() || !rest.is_empty() { Err(DgrError::Syntax(syntax)) } else { Ok(field) }
}

impl DgrReader {
    fn read_line(&mut self, line: &str) -> Result<(), DgrError> {
        let ([keyword], rest) = split_fields(line);
        match (self.section, keyword) {
            _ if line.is_empty() || line.starts_with(['#', '%']) => {}
            (Section::Outside, "init") => {
                if self.block_count > 0 {
                    self.history.start_next_series()?;
                }
                (self.block_count, self.section) = (self.block_count + 1, Section::Initial);
                self.history.set_series_name(&self.block_count.to_string());
            }
            (Section::Initial, "changes") => self.section = Section::Steps(0),
            (Section::Steps(_), "end") => self.section = Section::Outside,
            (Section::Steps(step), "t") => {
                self.history.start_step(step + 1)?;
                self.section = Section::Steps(step + 1);
            }
            (Section::Initial, "v") | (Section::Steps(1..), "an") => {
                let ([node], label) = split_labelled_fields(rest, "a node and its label")?;
                self.history.change_node(node, Action::Add(label))?;
            }
            (Section::Initial, "u" | "d") => self.add_edge(line)?,
            (Section::Steps(1..), "ae") => self.add_edge(rest)?,
            (Section::Steps(1..), "cn") => {
                let ([node], label) = split_labelled_fields(rest, "`cn NODE LABEL`")?;
                self.history.change_node(node, Action::Relabel(label))?;
            }
            (Section::Steps(1..), "ce") => {
                let ([edge], label) = split_labelled_fields(rest, "`ce EDGE LABEL`")?;
                self.history.change_edge(edge, Some(label))?;
            }
            (Section::Steps(1..), "dn") => {
                self.history.change_node(parse_single_field(rest, "`dn NODE`")?, Action::Delete)?
            }
            (Section::Steps(1..), "de") => self.history.change_edge(parse_single_field(rest, "`de EDGE`")?, None)?,
            (section, _) => return Err(DgrError::UnexpectedKeyword(keyword.into(), section.get_expected_keywords())),
        }
        Ok(())
    }

    fn add_edge(&mut self, line: &str) -> Result<(), DgrError> {
        const EDGE_SYNTAX: &str = "'u' or 'd', an edge, its two endpoints and its label";
        let ([direction @ ("u" | "d"), edge, source, target], label) = split_labelled_fields(line, EDGE_SYNTAX)? else {
            return Err(DgrError::Syntax(EDGE_SYNTAX));
        };
        self.history.add_edge(edge, [source, target], self.directed.unwrap_or(direction == "d"), label);
        Ok(())
    }
}
