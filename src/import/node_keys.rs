//! Finds the key column of a table about nodes, and resolves its values to nodes.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::builder::ImportBuilder;
use super::error::ParseError;
use super::headers;
use super::origin::Origin;
use super::table::{Row, Table};
use crate::Result;
use crate::graph::NodeId;

/// Returns the first column whose normalised header is in `keys`, which is ordered by priority.
pub(super) fn find_named_column(table: &Table, keys: &[&str]) -> Option<usize> {
    keys.iter().find_map(|key| table.header()?.iter().position(|name| headers::normalize_name(name) == *key))
}

/// Looks up a node, also under the other encoding of its accents: macOS writes `é` as two code points.
pub(super) fn find_equivalent_node(name: &str, builder: &ImportBuilder) -> Option<NodeId> {
    builder.graph.find_node(name).or_else(|| {
        let forms: [String; 2] = (!name.is_ascii()).then(|| [name.nfc().collect(), name.nfd().collect()])?;
        let mut nodes = forms.iter().filter_map(|form| builder.graph.find_node(form));
        nodes.find(|node| node.index() < builder.edge_node_count)
    })
}

fn count_matches(table: &Table, column: usize, builder: &ImportBuilder) -> usize {
    table.iter_values(column).unique().filter(|name| find_equivalent_node(name, builder).is_some()).count()
}

/// Returns the column that `node_key` names, or else the one with a node header, or else the first column.
pub(super) fn find_key_column(table: &Table, builder: &ImportBuilder) -> Result<usize> {
    if let Some(name) = &builder.options.node_key {
        match table.find_column(name) {
            Err(_) if builder.has_node_table && builder.has_node_fields => {}
            result => return result.map_err(|error| table.origin.create_error(error)),
        }
    }
    let names = table.header().unwrap_or_default();
    let first_named = names.iter().position(|name| !headers::is_unnamed_header(name)).unwrap_or(0);
    // After a row index, the next column is the key only if it identifies the rows.
    let is_boolean = |value: &str| {
        value.parse::<u8>().is_ok_and(|it| it < 2) || value.len() > 1 && super::values::parse_boolean(value).is_some()
    };
    let is_key = table.iter_values(first_named).all_unique() && !table.are_all_values(first_named, is_boolean);
    let first =
        if is_key || table.width() <= 3 && !table.are_all_values(first_named, is_boolean) { first_named } else { 0 };
    let named = find_named_column(table, &["node", "id", "nodeid", "vertex", "vertexid"]);
    let mut candidates = named.into_iter().chain([first, 0]).chain(find_named_column(table, &["name"]));
    Ok(candidates.find(|&column| count_matches(table, column, builder) > 0).or(named).unwrap_or(first))
}

pub(super) struct NodeKeyResolver {
    column: usize,
    /// The suffix `.0`, if every key has it.
    suffix: &'static str,
    /// The Neo4j id space or the table of the keys, if the edges distinguish those.
    node_type: Option<String>,
    /// The column of the graph ids that the node names start with.
    graph_column: Option<usize>,
    has_edges: bool,
    is_export: bool,
    /// The error to return if the table has rows, and none is about a node of the edges.
    mismatch_error: Option<ParseError>,
}

impl NodeKeyResolver {
    pub fn new(table: &Table, column: usize, builder: &ImportBuilder) -> Self {
        let has_edges = !builder.graph.edges().is_empty();
        let is_checked =
            has_edges && table.width() > 1 && !table.sample().is_empty() && builder.options.node_key.is_none();
        let mismatch_error = is_checked.then(|| {
            let matches = (0..table.width()).map(|other| (count_matches(table, other, builder), other));
            let hint = match matches.filter(|&(count, _)| count > 0).max() {
                Some((_, other)) => {
                    let name = table.get_column_name(other);
                    let is_plain = name.chars().all(|character| character.is_alphanumeric() || character == '_');
                    let value = if is_plain { name.clone() } else { (other + 1).to_string() };
                    format!("; column '{name}' has their names, so set `node_key={value}`")
                }
                None => format!(
                    ", which have names such as '{}'; set `node_key={}` to add the rows as new nodes",
                    builder.graph.node_name(NodeId(0)),
                    column + 1
                ),
            };
            ParseError::UnmatchedNodeTable { key: (&table.get_column_name(column)).into(), hint }
        });
        let id_space = table.header().and_then(|names| headers::parse_neo4j_header(&names[column])?.id_space);
        let has_typed_nodes = |node_type: &&str| {
            table.iter_values(column).any(|key| builder.graph.find_node(&format!("{node_type}:{key}")).is_some())
        };
        let key_table = table.get_key_reference(column).map(|keys| keys.table.as_str()).filter(has_typed_nodes);
        let node_type = id_space.filter(|_| builder.has_id_spaces).or(key_table).map(str::to_owned);
        let is_verbatim = table.iter_values(column).any(|name| builder.graph.find_node(name).is_some());
        let suffix = if is_verbatim { "" } else { table.find_float_suffix(column) };
        let graph_column = find_named_column(table, &["graphid"]).filter(|_| builder.has_graph_ids);
        Self { column, suffix, node_type, graph_column, has_edges, is_export: table.is_export(), mismatch_error }
    }

    /// Returns the node of `row`, adding it if no edge references it.
    pub fn resolve_node(&mut self, row: &Row, builder: &mut ImportBuilder) -> Result<NodeId, ParseError> {
        let key = row.get(self.column);
        let key = key.strip_suffix(self.suffix).unwrap_or(key);
        if key.is_empty() {
            return Err(ParseError::MissingNode);
        }
        let prefix = self.node_type.as_deref().or(self.graph_column.map(|column| row.get(column)));
        let typed_name = prefix.map(|prefix| format!("{prefix}:{key}"));
        let name = typed_name.as_deref().unwrap_or(key);
        let node = if self.is_export { builder.graph.find_node(name) } else { find_equivalent_node(name, builder) };
        if let Some(node) = node {
            if node.index() < builder.edge_node_count {
                self.mismatch_error = None;
            }
            return Ok(node);
        }
        if self.has_edges {
            builder.increment_counter("nodes that no edge mentions, added", row.line);
        }
        Ok(builder.graph.add_node(name))
    }

    pub fn finish(self, origin: &Origin) -> Result<()> {
        self.mismatch_error.map_or(Ok(()), |error| Err(origin.create_error(error)))
    }
}
