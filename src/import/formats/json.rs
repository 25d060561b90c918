//! Reads graphs in JSON: the node-link format of NetworkX and D3, its variants in Cytoscape.js, Graphology, vis.js and
//! JSON Graph Format, and the JSON Lines export of Neo4j.

use serde_json::Value;

use super::property_graph::{EdgeDeclaration, Properties, PropertyGraphReader, take_property};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::table::flatten_json_value;

const ENDPOINT_KEYS: [[&str; 2]; 4] =
    [["source", "target"], ["from", "to"], ["start.id", "end.id"], ["source.id", "target.id"]];

/// The elements of a graph, each with its line number.
#[derive(Default)]
pub(in crate::import) struct JsonGraph<'a> {
    /// Each node also has its key, if the nodes are an object.
    nodes: Vec<(u64, Option<&'a str>, &'a Value)>,
    edges: Vec<(u64, &'a Value)>,
    directed: Option<bool>,
    is_neo4j: bool,
    /// The number of graphs after the first in JSON Graph Format.
    skipped_graph_count: usize,
}

impl<'a> JsonGraph<'a> {
    /// Returns `None` if `values` are the rows of a table.
    pub fn detect(values: &'a [(u64, Value)]) -> Option<Self> {
        let mut graph = Self::default();
        let (line, root) = values.first()?;
        if root["type"] == "node" && !root["id"].is_null() {
            for (line, value) in values {
                if value["type"] == "node" {
                    graph.nodes.push((*line, None, value))
                } else {
                    graph.edges.push((*line, value))
                }
            }
            return Some(Self { directed: Some(true), is_neo4j: true, ..graph });
        }
        let has_elements = |value: &&Value| {
            ["nodes", "links", "edges"].iter().any(|key| value[key].is_array() || value[key].is_object())
        };
        if let Some(elements) = root["elements"].as_array() {
            let (edges, nodes): (Vec<_>, Vec<_>) =
                elements.iter().partition(|element| !element["data"]["source"].is_null());
            graph.nodes.extend(nodes.into_iter().map(|node| (*line, None, node)));
            graph.edges.extend(edges.into_iter().map(|edge| (*line, edge)));
            return Some(graph);
        }
        let body = [root, &root["elements"], &root["graph"], &root["graphs"][0]]
            .into_iter()
            .find(has_elements)
            .filter(|_| values.len() == 1)?;
        graph.nodes.extend(body["nodes"].as_array().into_iter().flatten().map(|node| (*line, None, node)));
        graph
            .nodes
            .extend(body["nodes"].as_object().into_iter().flatten().map(|(id, node)| (*line, Some(id.as_str()), node)));
        graph.edges.extend(
            ["links", "edges"].iter().filter_map(|key| body[key].as_array()).flatten().map(|edge| (*line, edge)),
        );
        // NetworkX's adjacency format lists the targets of each node, in the order of the nodes.
        if body["adjacency"].is_array() {
            graph.edges.push((*line, &body["adjacency"]));
        }
        graph.skipped_graph_count = root["graphs"].as_array().map_or(0, |graphs| graphs.len().saturating_sub(1));
        let declared_type = root["options"]["type"].as_str().map(|name| name != "undirected");
        graph.directed = body["directed"].as_bool().or(root["directed"].as_bool()).or(declared_type);
        Some(graph)
    }

    pub fn read_graph(self, input: &Input, builder: &mut ImportBuilder) -> Result<()> {
        let mut reader = PropertyGraphReader::default();
        let mut ids = Vec::new();
        (0..self.skipped_graph_count).for_each(|_| builder.increment_counter("further graphs skipped", 1));
        for (index, &(line, key, node)) in self.nodes.iter().enumerate() {
            input.task.check_cancelled()?;
            let mut properties = self.list_properties(node);
            let id = key
                .map(str::to_owned)
                .or_else(|| ["id", "key", "name"].iter().find_map(|key| take_property(&mut properties, key)));
            ids.push(id.unwrap_or_else(|| index.to_string()));
            reader
                .add_node(&ids[index], &properties, builder)
                .map_err(|error| input.origin.create_error_at(line, error))?;
        }
        // D3 refers to nodes by their index, unless the nodes have ids.
        let is_indexed =
            self.nodes.iter().all(|(_, key, node)| key.is_none() && node["id"].is_null() && node["key"].is_null())
                && self.edges.iter().all(|(_, edge)| edge["source"].is_u64());
        for &(line, edge) in &self.edges {
            input.task.check_cancelled()?;
            let mut add_edge =
                |properties| self.add_edge(properties, is_indexed.then_some(&ids), line, &mut reader, builder);
            let result = match edge.as_array() {
                Some(lists) if lists.iter().all(Value::is_array) => {
                    ids.iter().zip(lists).try_for_each(|(source, list)| {
                        list.as_array().into_iter().flatten().try_for_each(|neighbour| {
                            let mut properties = self.list_properties(neighbour);
                            let target = take_property(&mut properties, "id").unwrap_or_default();
                            take_property(&mut properties, "key");
                            add_edge(
                                [vec![("source".into(), source.clone()), ("target".into(), target)], properties]
                                    .concat(),
                            )
                        })
                    })
                }
                Some(items) => {
                    let mut properties = Properties::new();
                    for (name, item) in ["source", "target", "weight"].into_iter().zip(items) {
                        flatten_json_value(if item.is_object() { "" } else { name }, item, &mut properties);
                    }
                    add_edge(properties)
                }
                None => add_edge(self.list_properties(edge)),
            };
            result.map_err(|error| input.origin.create_error_at(line, error))?;
        }
        reader.finish(&input.origin, builder)
    }

    fn list_properties(&self, element: &Value) -> Properties {
        let mut properties = Properties::new();
        flatten_json_value(if element.is_object() { "" } else { "id" }, element, &mut properties);
        if self.is_neo4j {
            take_property(&mut properties, "type");
            let is_endpoint_copy =
                |name: &str| ["start.", "end."].iter().any(|it| name.starts_with(it)) && !name.ends_with(".id");
            properties.retain(|(name, _)| !is_endpoint_copy(name));
        }
        properties
    }

    fn add_edge(
        &self,
        mut properties: Properties,
        indexed_ids: Option<&Vec<String>>,
        line: u64,
        reader: &mut PropertyGraphReader,
        builder: &mut ImportBuilder,
    ) -> Result<(), ParseError> {
        let keys =
            ENDPOINT_KEYS.iter().find(|keys| keys.iter().all(|key| properties.iter().any(|(name, _)| name == key)));
        let endpoints = keys.unwrap_or(&ENDPOINT_KEYS[0]).map(|key| {
            let id = take_property(&mut properties, key).unwrap_or_default();
            indexed_ids.and_then(|ids| ids.get(id.parse::<usize>().ok()?)).cloned().unwrap_or(id)
        });
        let [id, key, directed, undirected] =
            ["id", "key", "directed", "undirected"].map(|key| take_property(&mut properties, key));
        let directed =
            directed.map(|value| value == "true").or(undirected.map(|value| value != "true")).or(self.directed);
        let endpoints = endpoints.each_ref().map(String::as_str);
        let edge = EdgeDeclaration {
            endpoints,
            directed,
            has_id: id.or(key).is_some(),
            intervals: &[],
            properties: &properties,
            line,
        };
        reader.add_edge(&edge, builder)
    }
}
