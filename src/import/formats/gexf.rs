//! Reads GEXF. Edge times are kept. The times of nodes and of attribute values are ignored.

use super::property_graph::{EdgeDeclaration, PropertyGraphReader};
use super::property_schema::PropertySchema;
use super::xml::{self, Element, find_ancestor};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::{dates, values};

pub(in crate::import) fn read_gexf(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let (mut graph, mut schema, mut default, mut intervals) =
        (PropertyGraphReader::default(), PropertySchema::new(input), None, Vec::new());
    xml::for_each_element(input, "gexf", |element, ancestors| {
        let owner = ancestors.iter().rposition(|element| element.name == "node" || element.name == "edge");
        let get_attributes = |names: &[&str]| -> Vec<(String, String)> {
            names.iter().filter_map(|&name| Some((name.to_owned(), element.get_attribute(name)?.to_owned()))).collect()
        };
        match (element.name.as_str(), owner) {
            ("default", _) => default = Some(element.text.clone()),
            ("attribute", _) => {
                let (id, class) = (
                    element.get("id"),
                    find_ancestor(ancestors, "attributes").map_or("node", |item| item.get("class")),
                );
                schema.declare_key(class, id, element.get_attribute("title").unwrap_or(id), default.take().as_deref());
            }
            ("attvalue", Some(depth)) => {
                let id = element.get_attribute("for").unwrap_or(element.get("id"));
                schema.set_value(&ancestors[depth].name, depth, id, element.get("value"));
            }
            ("spell" | "slice", Some(depth)) if ancestors[depth].name == "edge" => {
                intervals.extend(list_intervals(element))
            }
            ("node", _) => {
                let properties = [get_attributes(&["label"]), schema.take_values("node", ancestors.len())?].concat();
                graph.add_node(element.get("id"), &properties, builder)?;
            }
            ("edge", _) => {
                let graph_element = find_ancestor(ancestors, "graph");
                if intervals.is_empty() {
                    intervals = list_intervals(element);
                }
                // In a slice, the time of the graph applies to every edge.
                if let Some(slice) = graph_element.filter(|graph| intervals.is_empty() && graph.get("mode") == "slice")
                {
                    intervals = list_intervals(slice);
                }
                if let Some(zone) = graph_element.and_then(|graph| graph.get_attribute("timezone")) {
                    builder.time_parser.default_zone =
                        dates::parse_zone(zone).ok_or_else(|| ParseError::unexpected("a time zone", zone))?;
                }
                // The specification defaults to undirected if neither the edge nor the graph declares a type.
                let default = || graph_element?.get_attribute("defaultedgetype");
                let edge = EdgeDeclaration {
                    endpoints: [element.get("source"), element.get("target")],
                    directed: Some(
                        element.get_attribute("type").or_else(default).map_or(Ok(false), values::parse_direction)?,
                    ),
                    has_id: element.get_attribute("id").is_some(),
                    intervals: &std::mem::take(&mut intervals),
                    properties: &[
                        get_attributes(&["label", "kind", "weight"]),
                        schema.take_values("edge", ancestors.len())?,
                    ]
                    .concat(),
                    line: element.line,
                };
                graph.add_edge(&edge, builder)?;
            }
            _ => {}
        }
        let is_edge_time =
            element.name == "edge" || element.name != "attvalue" && find_ancestor(ancestors, "edge").is_some();
        if !is_edge_time && element.name != "graph" && !list_intervals(element).is_empty() {
            builder.increment_counter("times of nodes and attributes ignored", element.line);
        }
        Ok::<_, ParseError>(())
    })?;
    graph.finish(&input.origin, builder)
}

/// Returns the intervals in the attributes of `element`. Each bound has a flag for whether it is exclusive.
fn list_intervals(element: &Element) -> Vec<[(String, bool); 2]> {
    let get_bound = |[closed, open]: [&str; 2]| match (element.get(closed).trim(), element.get(open).trim()) {
        ("", "") => (element.get("timestamp").trim(), false),
        ("", time) => (time, true),
        (time, flag) => (time, flag == "true"),
    };
    let bounds = [["start", "startopen"], ["end", "endopen"]].map(get_bound);
    let mut intervals = if bounds.iter().all(|bound| bound.0.is_empty()) { Vec::new() } else { vec![bounds] };
    for (name, has_timestamps) in [("timestamps", true), ("intervals", false)] {
        intervals.extend(
            element.get_attribute(name).into_iter().flat_map(|set| values::parse_time_set(set, has_timestamps)),
        );
    }
    intervals.into_iter().map(|bounds| bounds.map(|(time, is_exclusive)| (time.to_owned(), is_exclusive))).collect()
}
