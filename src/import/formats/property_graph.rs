//! The model shared by GraphML, GEXF, GML, DOT, JSON and Pajek: nodes with ids and properties, and edges between those ids.

use std::collections::HashSet;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::graph::properties::{RecordId, WEIGHT_PROPERTY};
use crate::graph::{Attribute, Interner, Names, NodeId};
use crate::import::builder::{ImportBuilder, ParsedEdge, TimeSpan};
use crate::import::error::ParseError;
use crate::import::numbers::NumberFormat;
use crate::import::origin::Origin;
use crate::import::role::Role;
use crate::import::{exported, headers, nodes, numbers, values};

const NAME_PROPERTIES: [&str; 2] = ["name", "label"];
const LABEL_PROPERTIES: [&str; 3] = ["labels", "label", "labelv"];

/// Property names and values, in input order.
pub(super) type Properties = Vec<(String, String)>;

/// The name and the value of a property.
pub(super) type Field<'a> = (&'a str, &'a str);

/// Removes the property `name`, ignoring case, and returns its value.
pub(super) fn take_property(properties: &mut Properties, name: &str) -> Option<String> {
    let index = properties.iter().position(|property| property.0.eq_ignore_ascii_case(name))?;
    Some(properties.remove(index).1)
}

/// An edge element of the input.
#[derive(Default)]
pub(super) struct EdgeDeclaration<'a> {
    pub endpoints: [&'a str; 2],
    pub directed: Option<bool>,
    pub has_id: bool,
    /// The start and end times, each with whether it is exclusive, in formats that support intervals.
    pub intervals: &'a [[(String, bool); 2]],
    pub properties: &'a [(String, String)],
    pub line: u64,
}

/// Buffers node properties, because the name and label properties are chosen after all values are known.
#[derive(Default)]
pub(super) struct PropertyGraphReader {
    fields: Interner,
    values: Names,
    /// The node and field of each value.
    value_keys: Vec<(NodeId, u32)>,
    declared: FixedBitSet,
    /// The first line that references each node before its declaration.
    forward_references: FxHashMap<NodeId, u64>,
    edge_roles: FxHashMap<String, Option<(Role, usize)>>,
    /// `None` before the first edge.
    all_edges_have_ids: Option<bool>,
    /// Whether the node properties follow the conventions of `exported`.
    pub is_export: bool,
}

impl PropertyGraphReader {
    pub fn add_node(
        &mut self,
        id: &str,
        properties: &[(String, String)],
        builder: &mut ImportBuilder,
    ) -> Result<(), ParseError> {
        if id.trim().is_empty() {
            return Err(ParseError::MissingPart { element: "node", part: "id" });
        }
        let node = builder.graph.add_node(id);
        if self.declared.contains(node.index()) {
            return Err(ParseError::DuplicateDeclaration(id.into()));
        }
        self.declared.grow_and_insert(node.index());
        properties.iter().for_each(|(field, value)| self.add_property(node, field, value));
        Ok(())
    }

    pub fn add_property(&mut self, node: NodeId, field: &str, value: &str) {
        if !value.trim().is_empty() {
            self.value_keys.push((node, self.fields.intern(field)));
            self.values.push(value.trim());
        }
    }

    pub fn add_edge(&mut self, edge: &EdgeDeclaration, builder: &mut ImportBuilder) -> Result<(), ParseError> {
        if let Some(side) = edge.endpoints.iter().position(|id| id.trim().is_empty()) {
            return Err(ParseError::MissingEndpoint(Role::ENDPOINTS[side].name()));
        }
        let endpoints = edge.endpoints.map(|id| builder.graph.add_node(id));
        for node in endpoints.into_iter().filter(|node| !self.declared.contains(node.index())) {
            self.forward_references.entry(node).or_insert(edge.line);
        }
        *self.all_edges_have_ids.get_or_insert(true) &= edge.has_id;
        let ([label, start, end], record) = self.extract_edge_fields(edge.properties, builder)?;
        let label = builder.graph.add_label(label.1);
        let mut parsed = ParsedEdge { endpoints, label, directed: edge.directed, span: TimeSpan::Unbounded, record };
        if edge.intervals.is_empty() {
            // As in `lode_edges`, a `time` without an `end_time` is an instant.
            parsed.span = builder.parse_span(start.1, end.1, start.0 != "time", edge.line)?;
            return builder.add_edge(parsed, edge.line);
        }
        for bounds in edge.intervals {
            parsed.span = builder.parse_interval(
                bounds.each_ref().map(|(time, is_exclusive)| (time.as_str(), *is_exclusive)),
                edge.line,
            )?;
            builder.add_edge(parsed, edge.line)?;
        }
        Ok(())
    }

    /// Returns the names and values of the label, time and end time among `properties`, which are matched like column
    /// headers, and a record of the other properties.
    pub fn extract_edge_fields<'a>(
        &mut self,
        properties: &'a [(String, String)],
        builder: &mut ImportBuilder,
    ) -> Result<([Field<'a>; 3], Option<RecordId>), ParseError> {
        const USED_ROLES: [Role; 4] = [Role::Label, Role::Time, Role::EndTime, Role::Weight];
        let number_format = NumberFormat::detect(std::iter::empty(), builder.options.decimal_separator);
        let mut best = [(usize::MAX, ("", "")); USED_ROLES.len()];
        for (name, value) in properties.iter().filter(|(_, value)| !value.trim().is_empty()) {
            let role = self.edge_roles.get(name).copied().unwrap_or_else(|| {
                let role = headers::infer_role(name)
                    .filter(|(role, _)| USED_ROLES.contains(role) && name.len() > 1 && !name.contains(':'));
                let role = role.filter(|&(role, rank)| !self.is_export || role != Role::Weight || rank == 0);
                builder.record_column(
                    &format!("edge {name}"),
                    role.map_or(Role::Property, |(role, _)| role).description(),
                );
                builder.has_end_times |= role.is_some_and(|(role, _)| role == Role::EndTime);
                *self.edge_roles.entry(name.clone()).or_insert(role)
            });
            if let Some((role, rank)) =
                role.filter(|&(role, _)| role != Role::Weight || numbers::is_numeric(value.trim()))
                && let Some(slot) = USED_ROLES.iter().position(|&used_role| used_role == role)
            {
                best[slot] = best[slot].min((rank, (name, value.trim())));
            }
        }
        let [label, start, end, weight] = best.map(|(_, property)| property);
        let number = match number_format.normalize(weight.1) {
            Err(error @ ParseError::AmbiguousNumber(_)) if !self.is_export => return Err(error),
            number => number.ok().filter(|_| !self.is_export),
        };
        let is_other = |name: &str| {
            ![label.0, start.0, end.0].contains(&name)
                && !(name == weight.0 && name.eq_ignore_ascii_case(WEIGHT_PROPERTY))
        };
        let others =
            properties.iter().map(|(name, value)| (name.as_str(), value.as_str())).filter(|(name, _)| is_other(name));
        let others = others.map(|(name, value)| (exported::strip_property_prefix(name).unwrap_or(name), value));
        let mut record: Vec<_> =
            std::iter::once((WEIGHT_PROPERTY, number.as_deref().unwrap_or(weight.1))).chain(others).collect();
        Ok(([label, start, end], builder.graph.add_record(&mut record)))
    }

    pub fn finish(self, origin: &Origin, builder: &mut ImportBuilder) -> Result<()> {
        let undeclared = self.forward_references.iter().filter(|(node, _)| !self.declared.contains(node.index()));
        let mut lines: Vec<u64> = undeclared.map(|(_, &line)| line).collect();
        lines.sort_unstable();
        lines.into_iter().for_each(|line| builder.increment_counter("nodes that only an edge mentions, added", line));
        if self.all_edges_have_ids == Some(true) {
            builder.graph.keep_duplicate_edges();
        }
        builder.has_node_fields = true;
        let find_selected =
            |name: &Option<String>| name.as_ref().map(|name| self.find_selected_field(name)).transpose();
        // If there is also a node table, the options may refer to its columns.
        let [name, label] = [&builder.options.node_name, &builder.options.node_label].map(find_selected);
        let ignore_if_node_table = |field: Result<_, ParseError>| {
            field.or_else(|error| if builder.has_node_table { Ok(None) } else { Err(origin.create_error(error)) })
        };
        let (name, label) = (ignore_if_node_table(name)?, ignore_if_node_table(label)?);
        let name = name.or_else(|| self.infer_name_field(label, builder).filter(|_| !self.is_export));
        let is_id_copy =
            |field| self.iter_field_values(field).all(|(node, value)| builder.graph.node_name(node) == value);
        let is_unassigned = |&field: &u32| {
            Some(field) != name && !is_id_copy(field) || self.is_export && self.fields.names().get(field) == "labels"
        };
        let label =
            label.or_else(|| LABEL_PROPERTIES.iter().filter_map(|key| self.find_field(key)).find(is_unassigned));
        // A property that duplicates the id or the name would be a unique attribute on every node.
        let is_copy = |&field: &u32| {
            is_id_copy(field) || name.is_some_and(|name| self.iter_field_values(name).eq(self.iter_field_values(field)))
        };
        let copies: Vec<u32> = NAME_PROPERTIES.iter().filter_map(|key| self.find_field(key)).filter(is_copy).collect();
        let mut names = Vec::new();
        for (&(node, field), value) in self.value_keys.iter().zip(self.values.iter()) {
            let field_name = self.fields.names().get(field);
            let role = if Some(field) == name {
                names.push((node, value.to_owned()));
                "name"
            } else if Some(field) == label {
                nodes::add_labels(builder, node, field_name, value, self.is_export);
                "label"
            } else if self.is_export && field_name != "label" {
                let field = exported::parse_node_field(field_name);
                exported::split_values(value)
                    .iter()
                    .for_each(|value| builder.graph.add_attribute(node, Attribute { field, value }));
                "attribute"
            } else if copies.contains(&field) {
                "ignored"
            } else {
                builder.graph.add_attribute(node, Attribute { field: field_name, value });
                "attribute"
            };
            builder.record_column(&format!("node {field_name}"), role);
        }
        builder.graph.rename_nodes(&names);
        Ok(())
    }

    fn find_field(&self, key: &str) -> Option<u32> {
        self.fields.names().iter().position(|field| headers::normalize_name(field) == key).map(|index| index as u32)
    }

    fn find_selected_field(&self, name: &str) -> Result<u32, ParseError> {
        let list_fields = || self.fields.names().iter().collect::<Vec<_>>().join(", ");
        self.find_field(&headers::normalize_name(name))
            .ok_or_else(|| ParseError::ColumnNotFound { name: name.into(), available: list_fields() })
    }

    fn iter_field_values(&self, field: u32) -> impl Iterator<Item = (NodeId, &str)> {
        let value_keys = self.value_keys.iter().zip(self.values.iter());
        value_keys.filter(move |(key, _)| key.1 == field).map(|(key, value)| (key.0, value))
    }

    /// If all ids are serial numbers, a `name` or `label` property that is at least 90% distinct is the node name.
    fn infer_name_field(&self, label: Option<u32>, builder: &ImportBuilder) -> Option<u32> {
        let is_serial = |node| {
            // yEd prefixes the id of a nested node with that of its group, as in `n0::n1`.
            let mut parts = builder.graph.node_name(NodeId(node as u32)).split("::");
            parts.all(|part| values::parse_number(part.trim_start_matches(['n', 'v'])).is_some())
        };
        let is_nearly_unique = |&field: &u32| {
            let distinct: HashSet<&str> = self.iter_field_values(field).map(|(_, value)| value).collect();
            Some(field) != label && distinct.len() * 10 >= self.iter_field_values(field).count() * 9
        };
        let name_field = NAME_PROPERTIES.iter().filter_map(|key| self.find_field(key)).find(is_nearly_unique);
        name_field.filter(|_| (0..builder.graph.node_count()).all(is_serial))
    }
}
