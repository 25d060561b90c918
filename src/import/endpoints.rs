//! Resolves the source and target cells of an edge list to nodes, keeping customer 7 and product 7 distinct.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;

use super::builder::ImportBuilder;
use super::columns::{ColumnLayout, XES_ENDPOINTS};
use super::error::ParseError;
use super::node_keys::find_named_column;
use super::origin::Origin;
use super::role::Role;
use super::table::{KeyReference, Row, Table};
use super::{headers, nodes, values};
use crate::Result;
use crate::graph::{Attribute, NodeId};

#[derive(Debug, thiserror::Error)]
#[error(
    "it combines several SELECTs, which may return keys of both {0} and {1}; select source_type and target_type \
     columns, or set `source_type` and `target_type`, or `same_nodes`"
)]
struct AmbiguousTypesError(String, String);

impl AmbiguousTypesError {
    fn detect(keys: [Option<&KeyReference>; 2]) -> Option<Self> {
        let first = keys.into_iter().flatten().next()?;
        let mut tables = keys.into_iter().flatten().map(|keys| &keys.table).chain(first.union_tables.as_ref()?);
        let second = tables.find(|table| !table.eq_ignore_ascii_case(&first.table))?;
        Some(Self(first.table.clone(), second.clone()))
    }
}

#[derive(Default)]
struct EndpointState {
    /// The type of every node at this endpoint, unless a type column overrides it.
    fixed_type: String,
    /// Display names by key.
    names: HashMap<String, String>,
    seen_nodes: FixedBitSet,
    /// A suffix that every value has, and that is not part of the key.
    suffix: &'static str,
}

pub(super) struct EndpointResolver {
    endpoints: [EndpointState; 2],
    /// True if there are no types, labels, names or overlap checks, so that a cell is the node name.
    pub is_plain: bool,
    /// The two endpoint headers, if they suggest different node types and no type is specified.
    ambiguous_headers: Option<[String; 2]>,
    display_names: Vec<(NodeId, String)>,
    named_nodes: FixedBitSet,
    typed_name: String,
    /// The columns of the graph's id and of any class, if the table is a collection of graphs.
    graph_columns: Option<(usize, Option<usize>)>,
}

impl EndpointResolver {
    pub fn new(table: &Table, layout: &ColumnLayout, is_bipartite: bool, builder: &mut ImportBuilder) -> Result<Self> {
        let options = builder.options;
        let columns = layout.get_endpoint_columns();
        let has_any_role = |roles: [Role; 2]| roles.iter().any(|&role| layout.get_column(role).is_some());
        let are_types_specified =
            options.same_nodes || options.get_endpoint_types().iter().any(Option::is_some) || has_any_role(Role::TYPES);
        let mut endpoints = options.get_endpoint_types().map(|node_type| EndpointState {
            fixed_type: node_type.unwrap_or_default().to_owned(),
            ..EndpointState::default()
        });
        for (endpoint, column) in endpoints.iter_mut().zip(columns) {
            // AMIE ends each triple with a space and a dot.
            let has_terminator = table.are_all_input_values(column, |value| value.ends_with(" ."));
            endpoint.suffix = if has_terminator { " ." } else { table.find_float_suffix(column) };
        }
        // If the other column has both `7` and `7.0`, the suffix is significant.
        for (side, other) in [(0, 1), (1, 0)] {
            let suffix = endpoints[side].suffix;
            if endpoints[other].suffix.is_empty()
                && suffix.ends_with('0')
                && table.iter_values(columns[other]).any(|value| value.ends_with(suffix))
            {
                endpoints[side].suffix = "";
            }
        }
        let id_spaces = columns.map(|column| headers::parse_neo4j_header(&table.header()?[column])?.id_space);
        let mut ambiguous_headers = None;
        match columns.map(|column| table.get_key_reference(column)) {
            _ if are_types_specified => {}
            _ if is_bipartite => {
                [endpoints[0].fixed_type, endpoints[1].fixed_type] = ["left", "right"].map(str::to_owned)
            }
            _ if let [Some(source), Some(target)] = id_spaces
                && source != target =>
            {
                [endpoints[0].fixed_type, endpoints[1].fixed_type] = [source, target].map(str::to_owned);
                builder.has_id_spaces = true;
            }
            keys if let Some(error) = AmbiguousTypesError::detect(keys) => {
                return Err(table.origin.create_error(error));
            }
            [Some(first), Some(second)] if first.table == second.table => {}
            [Some(first), Some(second)] => {
                for (endpoint, keys) in endpoints.iter_mut().zip([first, second]) {
                    (endpoint.fixed_type, endpoint.names) = (keys.table.clone(), table.load_display_names(keys)?);
                }
                builder.add_note(format!(
                    "by the foreign keys, sources are {} and targets are {}",
                    first.table, second.table
                ));
            }
            _ => {
                let names = table.header().map(|names| columns.map(|column| names[column].as_str()));
                let are_numbers = || {
                    columns
                        .iter()
                        .all(|&column| table.are_all_values(column, |cell| values::parse_number(cell).is_some()))
                };
                let are_keys =
                    |names: &[&str; 2]| names.iter().all(|name| headers::is_key_header(name)) || are_numbers();
                ambiguous_headers = names.filter(|names| headers::suggests_distinct_types(*names) && are_keys(names));
                if names == Some(XES_ENDPOINTS) {
                    ambiguous_headers = Some(["case", "activity"]);
                }
            }
        }
        let is_typed = endpoints.iter().any(|endpoint| !endpoint.fixed_type.is_empty());
        let find_property = |names| find_named_column(table, names).filter(|&it| layout.get_role(it) == Role::Property);
        let graph_columns = (find_property(&["graphid"]).filter(|_| !table.is_export()))
            .map(|column| (column, find_property(&["graphlabel", "class"])));
        if graph_columns.is_some() {
            builder.has_graph_ids = true;
            builder.add_note("the table is a collection of graphs, so node 3 of graph 0 is named '0:3'");
        }
        Ok(Self {
            endpoints,
            graph_columns,
            is_plain: !is_typed
                && graph_columns.is_none()
                && ambiguous_headers.is_none()
                && ![Role::TYPES, Role::LABELS, Role::NAMES].into_iter().any(has_any_role),
            ambiguous_headers: ambiguous_headers.map(|names| names.map(str::to_owned)),
            display_names: Vec::new(),
            named_nodes: FixedBitSet::new(),
            typed_name: String::new(),
        })
    }

    /// Returns the node for `cell`, a source (`side` 0) or target (`side` 1) of `row`, or `None` if its key is empty.
    #[inline]
    pub fn resolve_node(
        &mut self,
        side: usize,
        cell: &str,
        row: &Row,
        layout: &ColumnLayout,
        builder: &mut ImportBuilder,
    ) -> Option<Result<NodeId, ParseError>> {
        let suffix = self.endpoints[side].suffix;
        match if suffix.is_empty() { cell } else { cell.strip_suffix(suffix).unwrap_or(cell) } {
            "" => None,
            key if self.is_plain => Some(Ok(builder.graph.add_node(key))),
            key => {
                let fields = [Role::TYPES, Role::LABELS, Role::NAMES].map(|roles| layout.get_cell(row, roles[side]));
                let Some((id_column, class_column)) = self.graph_columns else {
                    return Some(self.resolve_typed_node(side, key, fields, builder));
                };
                let [graph_id, class] = [row.get(id_column), class_column.map_or("", |column| row.get(column))];
                let node = self.resolve_typed_node(side, &format!("{graph_id}:{key}"), fields, builder);
                Some(node.inspect(|&node| {
                    for (field, value) in [("graph_id", graph_id), ("graph_label", class)] {
                        if !value.is_empty() {
                            builder.graph.add_attribute(node, Attribute { field, value });
                        }
                    }
                }))
            }
        }
    }

    fn resolve_typed_node(
        &mut self,
        side: usize,
        key: &str,
        fields: [&str; 3],
        builder: &mut ImportBuilder,
    ) -> Result<NodeId, ParseError> {
        let (endpoint, [row_type, label, name]) = (&mut self.endpoints[side], fields);
        let node_type = if row_type.is_empty() { &endpoint.fixed_type } else { row_type };
        self.typed_name.clear();
        self.typed_name.extend([node_type, if node_type.is_empty() { "" } else { ":" }, key]);
        let node = builder.graph.add_node(&self.typed_name);
        nodes::assign_label(builder, node, if label.is_empty() { node_type } else { label })?;
        if self.ambiguous_headers.is_some() {
            endpoint.seen_nodes.grow_and_insert(node.index());
        }
        if !self.named_nodes.contains(node.index())
            && let Some(name) =
                Some(name).filter(|name| !name.is_empty()).or(endpoint.names.get(key).map(String::as_str))
        {
            self.named_nodes.grow_and_insert(node.index());
            self.display_names.push((node, name.to_owned()));
        }
        Ok(node)
    }

    pub fn finish(self, origin: &Origin, builder: &mut ImportBuilder) -> Result<()> {
        if let Some([source, target]) = &self.ambiguous_headers
            && let Some(shared_node) = self.endpoints[0].seen_nodes.intersection(&self.endpoints[1].seen_nodes).next()
        {
            return Err(origin.create_error(ParseError::EndpointOverlap {
                example: builder.graph.node_name(NodeId(shared_node as u32)).into(),
                source_column: source.into(),
                target_column: target.into(),
                source_type: headers::get_stem(source),
                target_type: headers::get_stem(target),
            }));
        }
        builder.graph.rename_nodes(&self.display_names);
        Ok(())
    }
}
