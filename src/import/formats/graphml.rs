//! Reads GraphML. Nested graphs are flattened, and multiple graphs in one file are merged.

use super::property_graph::{EdgeDeclaration, PropertyGraphReader};
use super::property_schema::PropertySchema;
use super::xml::{self, find_ancestor};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::{exported, values};

pub(in crate::import) fn read_graphml(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let (mut graph, mut schema, mut default) = (PropertyGraphReader::default(), PropertySchema::new(input), None);
    xml::for_each_element(input, "graphml", |element, ancestors| {
        let owner = ancestors.iter().rposition(|element| element.name == "node" || element.name == "edge");
        match (element.name.as_str(), owner) {
            ("default", _) => default = Some(element.text.clone()),
            ("key", _) => {
                graph.is_export |=
                    element.get("id") == "node2" && element.get("attr.name") == exported::NODE_COLUMNS[2];
                let (id, scope, default) = (element.get("id"), element.get_attribute("for"), default.take());
                for kind in ["node", "edge"]
                    .into_iter()
                    .filter(|&kind| scope.is_none_or(|scope| scope == kind || scope == "all"))
                {
                    schema.declare_key(kind, id, element.get_attribute("attr.name").unwrap_or(id), default.as_deref());
                }
            }
            ("data", Some(depth)) if depth + 1 == ancestors.len() && !element.text.trim().is_empty() => {
                schema.set_value(&ancestors[depth].name, depth, element.get("key"), &element.text);
            }
            // yEd stores labels inside its graphics elements. A group has a second one for its collapsed state.
            ("NodeLabel" | "EdgeLabel", Some(depth))
                if !element.text.trim().is_empty() && !schema.has_value(depth, "label") =>
            {
                schema.set_value(&ancestors[depth].name, depth, "label", &element.text);
            }
            ("node", _) => graph.add_node(element.get("id"), &schema.take_values("node", ancestors.len())?, builder)?,
            ("edge", _) => {
                let default = || find_ancestor(ancestors, "graph")?.get_attribute("edgedefault");
                let edge = EdgeDeclaration {
                    endpoints: [element.get("source"), element.get("target")],
                    directed: element
                        .get_attribute("directed")
                        .or_else(default)
                        .map(values::parse_direction)
                        .transpose()?,
                    has_id: element.get_attribute("id").is_some(),
                    intervals: &[],
                    properties: &schema.take_values("edge", ancestors.len())?,
                    line: element.line,
                };
                graph.add_edge(&edge, builder)?;
            }
            ("hyperedge", _) => builder.increment_counter("hyperedges skipped", element.line),
            _ => {}
        }
        Ok::<_, ParseError>(())
    })?;
    graph.finish(&input.origin, builder)
}
