//! Comparison of two graphs by names, because their ids may differ.

use super::model::{Attribute, Graph};

impl Graph {
    /// Whether this graph has the edges and nodes of `other`, and differs at most by node data that `other` lacks
    /// entirely: node labels, attribute fields, similarities, and nodes without edges.
    pub(crate) fn extends_with_node_data(&self, other: &Self) -> bool {
        let other_fields: Vec<_> = other.attributes().map(|attribute| attribute.field).collect();
        let is_shared_field = |(_, attribute): &(&str, Attribute)| other_fields.binary_search(&attribute.field).is_ok();
        let has_equal_label = |node| {
            let labels = other.iter_node_labels(node).map(|label| other.label_name(label));
            let own_node = self.find_node(other.node_name(node))?;
            Some(self.iter_node_labels(own_node).map(|label| self.label_name(label)).eq(labels))
        };
        let has_labels = other.count_used_labels().0 > 0;
        self.history.is_none()
            && self.provenance.mapping == other.provenance.mapping
            && other.provenance.rows.is_empty()
            && other.history.is_none()
            && self.time_scale() == other.time_scale()
            && self.edge_properties == other.edge_properties
            && self.iter_named_edges().eq(other.iter_named_edges())
            && other.nodes().all(|node| has_equal_label(node).is_some_and(|is_equal| is_equal || !has_labels))
            && self.iter_named_attributes().filter(is_shared_field).eq(other.iter_named_attributes())
            && (other.similarities.is_empty() || self.iter_named_similarities().eq(other.iter_named_similarities()))
    }

    fn iter_named_edges(&self) -> impl Iterator<Item = ([&str; 3], bool, Option<(i64, i64)>)> {
        self.edges.iter().map(|edge| {
            let names = [self.node_name(edge.source), self.node_name(edge.target), self.label_name(edge.label)];
            (names, edge.directed, edge.interval.to_bounds())
        })
    }

    fn iter_named_attributes(&self) -> impl Iterator<Item = (&str, Attribute<'_>)> {
        self.node_attributes.iter().map(|&(node, index)| {
            let (field, value) = &self.attributes[index as usize];
            (self.node_name(node), Attribute { field, value })
        })
    }

    fn iter_named_similarities(&self) -> impl Iterator<Item = (&str, &str, rust_decimal::Decimal)> {
        self.similarities.iter().map(|pair| (self.node_name(pair.node), self.node_name(pair.other), pair.penalty))
    }
}
