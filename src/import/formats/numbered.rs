//! Helpers for formats that identify nodes by 1-based number: Pajek, Matrix Market and adjacency matrices.

use crate::graph::NodeId;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::{limits, values};

/// Parses a count or an index. `description` completes the message "expected …".
pub(super) fn parse_count(token: Option<&str>, description: &'static str) -> Result<usize, ParseError> {
    let token = token.unwrap_or_default();
    token.parse().map_err(|_| ParseError::unexpected(description, token))
}

/// Nodes that a file declares by count and references by 1-based number.
#[derive(Clone, Default)]
pub(super) struct NumberedNodes(pub Vec<NodeId>);

impl NumberedNodes {
    /// Adds `count` nodes. A non-empty `node_type` becomes their label and the prefix of their names.
    pub fn add_nodes(
        count: usize,
        node_type: &str,
        input: &Input,
        builder: &mut ImportBuilder,
    ) -> Result<Self, ParseError> {
        let limit = limits::get_max_declared_nodes(input.text.len());
        if count > limit {
            return Err(ParseError::TooManyNodes { count, limit });
        }
        let (label, colon) = (builder.graph.add_label(node_type), if node_type.is_empty() { "" } else { ":" });
        let add_node = |number| {
            let node = builder.graph.add_node(&format!("{node_type}{colon}{number}"));
            builder.graph.set_label(node, label);
            node
        };
        Ok(Self((1..=count).map(add_node).collect()))
    }

    pub fn get(&self, number: usize) -> Result<NodeId, ParseError> {
        self.0.get(number.wrapping_sub(1)).copied().ok_or(ParseError::NodeOutOfRange { number, count: self.0.len() })
    }

    pub fn parse(&self, token: Option<&str>) -> Result<NodeId, ParseError> {
        self.get(parse_count(token, "the number of a node")?)
    }
}

/// Whether a matrix cell represents an edge.
pub(super) fn is_nonzero(cell: &str) -> Result<bool, ParseError> {
    match cell {
        "0" | "0.0" | "" | "NA" | "-" | "FALSE" | "False" | "false" => Ok(false),
        "1" | "TRUE" | "True" | "true" => Ok(true),
        _ => Ok(values::parse_number(&cell.replace(['D', 'd'], "E"))
            .ok_or_else(|| ParseError::unexpected("a number", cell))?
            != 0.0),
    }
}
