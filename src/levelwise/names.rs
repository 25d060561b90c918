//! Resolution of user-supplied node and label names to ids, with spelling suggestions.

use itertools::Itertools;

use super::error::LevelwiseError;
use crate::graph::{Graph, LabelId};
use crate::pattern::tree::{AttributeTest, ValueSet};

/// The minimum Jaro-Winkler similarity of a suggested name.
const MIN_SIMILARITY: f64 = 0.8;
const MAX_SUGGESTIONS: usize = 3;

pub(crate) fn resolve_node(graph: &Graph, name: &str) -> Result<u32, LevelwiseError> {
    graph.find_node(name.trim()).map(|node| node.0).ok_or_else(|| LevelwiseError::UnknownNode {
        name: name.to_owned(),
        suggestions: suggest_names(name, graph.nodes().map(|node| graph.node_name(node))),
    })
}

pub(crate) fn resolve_label(graph: &Graph, name: &str) -> Result<u32, LevelwiseError> {
    let label = graph.find_label(name.trim()).filter(|&label| label != LabelId::NONE);
    label.map(|label| label.0).ok_or_else(|| LevelwiseError::UnknownLabel {
        name: name.to_owned(),
        suggestions: suggest_names(name, (1..graph.label_count() as u32).map(|id| graph.label_name(LabelId(id)))),
    })
}

/// Returns the attributes that satisfy `test`. A field or a text value that no node has is an error.
pub(crate) fn resolve_attribute(graph: &Graph, test: &AttributeTest) -> Result<Vec<u32>, LevelwiseError> {
    let (attributes, field) = (test.find_attributes(graph), test.field.clone());
    let values = graph.find_field(&field).map(|index| graph.get_attribute(index).value);
    let fields = graph.attributes().map(|attribute| attribute.field).dedup().filter(|field| !field.is_empty());
    match &test.values {
        _ if !attributes.is_empty() => Ok(attributes),
        ValueSet::Text(item) if field.is_empty() => {
            Err(LevelwiseError::UnknownAttribute { name: item.clone(), suggestions: suggest_names(item, values) })
        }
        _ if values.len() == 0 => {
            Err(LevelwiseError::UnknownAttribute { suggestions: suggest_names(&field, fields), name: field })
        }
        ValueSet::Text(text) => {
            Err(LevelwiseError::UnknownValue { suggestions: suggest_names(text, values), field, name: text.clone() })
        }
        _ => Ok(attributes),
    }
}

/// Returns the `candidates` that are most similar to `name`, ignoring case.
pub(crate) fn suggest_names<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Vec<String> {
    let name = name.to_lowercase();
    let compute_similarity = |candidate: &str| {
        let is_near_match = candidate.contains(&name) || strsim::osa_distance(&name, candidate) <= 1;
        if is_near_match { 1.0 } else { strsim::jaro_winkler(&name, candidate) }
    };
    candidates
        .map(|candidate| (compute_similarity(&candidate.to_lowercase()), candidate))
        .filter(|&(similarity, _)| similarity >= MIN_SIMILARITY)
        .k_smallest_by(MAX_SUGGESTIONS, |a, b| b.0.total_cmp(&a.0).then(a.1.len().cmp(&b.1.len())))
        .map(|(_, candidate)| candidate.to_owned())
        .collect()
}
