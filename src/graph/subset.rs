//! A copy of a graph without some of its rows.

use itertools::Itertools;

use super::history::{Change, Element, Endpoints};
use super::{Edge, Graph, NodeId, Similarity};

impl Graph {
    /// Returns the graph of the nodes, edges and node attributes whose indices pass the predicates. Removing a node
    /// removes its edges, attributes and changes. Label ids are unchanged; edge properties and provenance are omitted.
    pub(crate) fn filter_rows(
        &self,
        keeps_node: impl Fn(usize) -> bool,
        keeps_edge: impl Fn(usize) -> bool,
        keeps_attribute: impl Fn(usize) -> bool,
    ) -> Self {
        let Self { time_unit, time_decimals, .. } = *self;
        let mut subset = Self { labels: self.labels.clone(), time_unit, time_decimals, ..Self::default() };
        let mut new_ids = vec![None; self.node_count()];
        for node in self.nodes().filter(|node| keeps_node(node.index())) {
            new_ids[node.index()] = Some(NodeId(subset.nodes.push(self.node_name(node))));
            subset.node_labels.push(self.node_label(node));
        }
        let renumber = |node: NodeId| new_ids[node.index()];
        subset.secondary_labels =
            self.secondary_labels.iter().filter_map(|&(node, label)| Some((renumber(node)?, label))).collect();
        subset.edges = (self.edges.iter().enumerate())
            .filter(|&(index, _)| keeps_edge(index))
            .filter_map(|(_, edge)| {
                Some(Edge { source: renumber(edge.source)?, target: renumber(edge.target)?, ..*edge })
            })
            .collect();
        subset.similarities = (self.similarities.iter())
            .filter_map(|pair| Some(Similarity { node: renumber(pair.node)?, other: renumber(pair.other)?, ..*pair }))
            .collect();

        subset.node_attributes = (self.node_attributes.iter().enumerate())
            .filter(|&(index, _)| keeps_attribute(index))
            .filter_map(|(_, &(node, attribute))| Some((renumber(node)?, attribute)))
            .collect();
        let (mut is_used, mut attribute_ids) = (vec![false; self.attributes.len()], vec![0; self.attributes.len()]);
        subset.node_attributes.iter().for_each(|pair| is_used[pair.1 as usize] = true);
        for attribute in is_used.into_iter().positions(|is_used| is_used) {
            attribute_ids[attribute] = subset.attributes.len() as u32;
            subset.attributes.push(self.attributes[attribute].clone());
        }
        subset.node_attributes.iter_mut().for_each(|pair| pair.1 = attribute_ids[pair.1 as usize]);

        let renumber_change = |change: &Change| {
            let element = match change.element {
                Element::Node(node) => Element::Node(renumber(node)?),
                Element::Edge(id, endpoints) => Element::Edge(
                    id,
                    Endpoints { source: renumber(endpoints.source)?, target: renumber(endpoints.target)?, ..endpoints },
                ),
            };
            Some(Change { element, ..*change })
        };
        subset.history = self.history.clone();
        for series in subset.history.iter_mut().flat_map(|history| &mut history.series) {
            series.steps.retain_mut(|step| {
                step.changes = step.changes.iter().filter_map(renumber_change).collect();
                !step.changes.is_empty()
            });
        }
        subset
    }
}
