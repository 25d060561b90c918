//! What a graph adds to a stored one, and storing that as a segment. Both read only the rows that the graph names.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::connection::Store;
use super::content_hash::hash_elements;
use super::edge_lists::{Segment, list_segments};
use super::graph_contents::save_segment;
use super::graph_rows::{GraphRows, build_corruption_error, get_text};
use super::metadata::GraphInfo;
use super::node_data::{
    ATTRIBUTES, LABELS, NODE_ATTRIBUTES, NODES, assign_attributes, list_storage_ids, read_attribute_dictionary,
    read_labels,
};
use crate::Result;
use crate::graph::{Edge, Graph, IdMap, LabelId, NodeId, TimeInterval};

/// The stored id of a node that is not stored.
const ABSENT: u32 = u32::MAX;

const NAMES_PER_QUERY: usize = 8192;

/// The error is the reason why the new version has to be a full copy.
type SharingResult<T> = Result<std::result::Result<T, &'static str>>;

pub(super) struct Addition {
    /// The appended graph, without the edges that are stored already.
    graph: Graph,
    /// The stored ids of its nodes and labels.
    ids: IdMap,
    new_nodes: Vec<NodeId>,
    /// The last segment of the old version.
    previous: Segment,
    /// The stored labels, and the attribute dictionaries if `graph` has attributes.
    dictionaries: Graph,
    /// The index in `dictionaries` of the first attribute of the appended nodes.
    attribute_offset: u32,
}

impl Addition {
    /// `graph` must have the time scale of `old`.
    pub(super) fn compare(store: &Store, old: &GraphInfo, graph: &Graph) -> SharingResult<Self> {
        let sql =
            "SELECT content_hash IS NULL, EXISTS (SELECT 1 FROM lode_segment WHERE base_id = g.base_id AND id > g.id),
                          EXISTS (SELECT 1 FROM lode_secondary_label WHERE graph_id = g.base_id)
                   FROM lode_graph g WHERE id = ?";
        match store.connection.query_one(sql, [old.id], |row| row.try_into())? {
            (true, _, _) => return Ok(Err("an earlier release stored the graph")),
            (_, true, _) => return Ok(Err("a later version extends the graph")),
            (_, _, has_secondary) if has_secondary || !graph.secondary_labels.is_empty() => {
                return Ok(Err("some nodes have several labels"));
            }
            _ if !graph.similarities.is_empty() => return Ok(Err("the input has similar pairs")),
            _ => {}
        }
        let (rows, segments) =
            (GraphRows::new(&store.connection, &store.task, old.id), list_segments(&store.connection, old)?);
        let previous = *segments.last().ok_or_else(build_corruption_error)?;
        let mut dictionaries = Graph::default();
        read_labels(&rows, old, &mut dictionaries)?;
        let stored_labels: FxHashMap<&str, u32> = dictionaries.labels.iter().zip(0..).collect();
        let mut next_labels = previous.label_count..;
        let labels =
            graph.labels.iter().filter_map(|name| stored_labels.get(name).copied().or_else(|| next_labels.next()));
        let ids = IdMap { nodes: vec![ABSENT; graph.node_count()], labels: labels.collect() };
        let mut addition =
            Self { graph: graph.clone(), ids, new_nodes: Vec::new(), previous, dictionaries, attribute_offset: 0 };
        if !addition.find_nodes(&rows, old)? {
            return Ok(Err("the input adds data to stored nodes"));
        }
        if !addition.remove_stored_edges(store, old, &segments)? {
            return Ok(Err("the input adds data to stored edges"));
        }
        Ok(Ok(addition))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.new_nodes.is_empty() && self.graph.edges.is_empty()
    }

    /// Assigns the stored id of each node. Returns false if a stored node lacks a label or an attribute that it has here.
    fn find_nodes(&mut self, rows: &GraphRows, old: &GraphInfo) -> Result<bool> {
        let Self { graph, ids, dictionaries, .. } = self;
        let (has_attributes, mut is_unchanged) = (!graph.attributes.is_empty(), true);
        for rows in list_storage_ids(old).map(|id| rows.with_graph_id(id)) {
            let offset = if has_attributes { read_attribute_dictionary(&rows, dictionaries)? } else { 0 };
            self.attribute_offset = if rows.graph_id < 0 { offset } else { dictionaries.attributes.len() as u32 };
            let mut statement = rows.connection.prepare_cached(
                "SELECT j.key, n.id, n.label,
                        iif(?3, (SELECT attributes FROM lode_node_attribute WHERE graph_id = ?1 AND node = n.id), NULL)
                 FROM json_each(?2) j CROSS JOIN lode_node n ON n.graph_id = ?1 AND n.name = j.value",
            )?;
            let unknown_nodes = graph.nodes().filter(|node| ids.nodes[node.index()] == ABSENT).collect_vec();
            for nodes in unknown_nodes.chunks(NAMES_PER_QUERY) {
                rows.task.check_cancelled()?;
                let names = serde_json::to_string(&nodes.iter().map(|&node| graph.node_name(node)).collect_vec())?;
                let mut matches = statement.query((rows.graph_id, names, has_attributes))?;
                while let Some(row) = matches.next()? {
                    let (node, label) = (nodes[row.get::<_, usize>(0)?], LabelId(row.get(2)?));
                    ids.nodes[node.index()] = row.get(1)?;
                    is_unchanged &= [LabelId::NONE, label].contains(&ids.map_label(graph.node_label(node)));
                    dictionaries.node_attributes.clear();
                    if row.get_ref(3)?.as_str().is_ok() {
                        assign_attributes(dictionaries, node, get_text(row, 3)?, offset)?;
                    }
                    let stored = dictionaries.node_attributes.iter().map(|&(_, id)| dictionaries.get_attribute(id));
                    is_unchanged &= (graph.iter_node_attributes(node))
                        .all(|id| stored.clone().any(|attribute| attribute == graph.get_attribute(id)));
                }
            }
        }
        self.new_nodes = graph.nodes().filter(|node| ids.nodes[node.index()] == ABSENT).collect();
        self.new_nodes.iter().zip(old.node_count as u32..).for_each(|(node, id)| ids.nodes[node.index()] = id);
        Ok(is_unchanged)
    }

    /// Returns false if a stored edge occurs more often here, or has a further record.
    fn remove_stored_edges(&mut self, store: &Store, old: &GraphInfo, segments: &[Segment]) -> Result<bool> {
        let (graph, ids) = (&self.graph, &self.ids);
        let may_be_stored = |edge: &Edge| {
            let is_later = edge.interval.to_bounds().is_some_and(|(start, _)| Some(start) > self.previous.last_time);
            !is_later && u64::from(ids.map_node(edge.source).max(ids.map_node(edge.target)).0) < old.node_count
        };
        let mut has_record = store.connection.prepare_cached(
            "SELECT 1 FROM lode_edge_record WHERE graph_id = ? AND source = ? AND position = ? AND properties = ?",
        )?;
        let (mut new_indexes, mut next_index, mut list) = (Vec::new(), 0, Vec::new());
        for edges in graph.edges.chunk_by(|left, right| left.source == right.source) {
            store.task.check_cancelled()?;
            let mut stored: Vec<(Edge, i64, usize)> = Vec::new();
            for segment in segments.iter().take(if edges.iter().any(may_be_stored) { segments.len() } else { 0 }) {
                segment.load_source_edges(&store.connection, graph.node_name(edges[0].source), &mut list)?;
                stored.extend(list.drain(..).enumerate().map(|(position, edge)| (edge, segment.id, position)));
            }
            stored.sort_unstable();
            for copies in edges.chunk_by(|left, right| left == right) {
                let (edge, indexes) = (ids.map_edge(copies[0]), next_index..next_index + copies.len());
                next_index = indexes.end;
                let equal = &stored[stored.partition_point(|entry| entry.0 < edge)..];
                let equal = &equal[..equal.partition_point(|entry| entry.0 == edge)];
                if equal.is_empty() {
                    new_indexes.extend(indexes);
                    continue;
                }
                for record in indexes.flat_map(|index| graph.edge_properties.iter_records(index)) {
                    let mut lookups =
                        equal.iter().map(|&(_, id, position)| has_record.exists((id, edge.source.0, position, record)));
                    if lookups.find(|lookup| !matches!(lookup, Ok(false))).transpose()?.is_none() {
                        return Ok(false);
                    }
                }
                if copies.len() > equal.len() {
                    return Ok(false);
                }
            }
        }
        self.graph.edge_properties = graph.edge_properties.select_edges(new_indexes.iter().copied());
        self.graph.edges = new_indexes.into_iter().map(|index| self.graph.edges[index]).collect();
        Ok(true)
    }

    /// Inserts the new version, after `old` has been renamed, and returns its id.
    pub(super) fn insert(&self, store: &Store, old: &GraphInfo, source: &str) -> Result<i64> {
        let (Self { graph, ids, previous, .. }, connection) = (self, &store.connection);
        let rows = GraphRows::new(connection, &store.task, -old.base_id);
        let labels = graph.labels.iter().zip(&ids.labels).filter(|&(_, &id)| id >= previous.label_count);
        let labels = labels.collect_vec();
        rows.insert_rows(LABELS, &labels, |row, &(name, &id)| _ = row.push_integer(id).push_text(name))?;
        rows.insert_rows(NODES, &self.new_nodes, |row, &node| {
            row.push_integer(ids.map_node(node).0).push_text(graph.node_name(node));
            row.push_integer(ids.map_label(graph.node_label(node)).0).push_null().push_null();
        })?;
        let (attribute_count, new_attribute_count) = self.insert_attributes(&rows)?;

        let sql = "SELECT g.content_hash, p.used_labels, next_graph_id FROM lode_graph g, lode_segment p, lode_store
                   WHERE g.id = ? AND p.id = ?";
        let (hash, used_labels, id): (String, String, i64) =
            connection.query_one(sql, [old.id, previous.id], |row| row.try_into())?;
        let hash = u128::from_str_radix(&hash, 16).map_err(|_| build_corruption_error())?;
        let hash = hash.wrapping_add(hash_elements(graph, self.new_nodes.iter().copied()));
        let mut used_labels: [BTreeSet<u32>; 2] = serde_json::from_str(&used_labels)?;
        for (used, labels) in used_labels.iter_mut().zip(graph.list_used_labels()) {
            used.extend(labels.into_iter().map(|label| ids.map_label(label).0));
        }
        let values = rusqlite::params![
            old.id,
            old.name,
            source,
            self.new_nodes.len(),
            graph.edges.len(),
            graph.edges.iter().filter(|edge| !edge.directed).count(),
            graph.edges.iter().filter(|edge| edge.interval != TimeInterval::ALWAYS).count(),
            used_labels[0].len(),
            used_labels[1].len(),
            new_attribute_count,
            format!("{hash:032x}"),
        ];
        connection.execute(include_str!("../../sql/add_version.sql"), values)?;
        connection.execute("UPDATE lode_store SET next_graph_id = next_graph_id + 1", [])?;
        let segment =
            Segment { id, label_count: previous.label_count + labels.len() as u32, attribute_count, ..*previous };
        let used_labels = serde_json::to_string(&used_labels)?;
        save_segment(&rows, segment, (old.base_id, old.edge_count), graph, &used_labels, |edge| ids.map_edge(edge))?;
        Ok(id)
    }

    /// Inserts the attributes of the new nodes. Returns the size of the appended nodes' dictionary, and the number of
    /// attributes that no stored node has.
    fn insert_attributes(&self, rows: &GraphRows) -> Result<(u32, usize)> {
        let Self { graph, ids, dictionaries, attribute_offset, .. } = self;
        // An entry of the appended nodes' dictionary replaces the same one of the base.
        let stored: FxHashMap<_, u32> = dictionaries.attributes.iter().zip(0..).collect();
        let (mut stored_ids, mut entries, mut new_count) = (vec![ABSENT; graph.attributes.len()], Vec::new(), 0);
        for index in self.new_nodes.iter().flat_map(|&node| graph.iter_node_attributes(node)) {
            if stored_ids[index as usize] == ABSENT {
                let entry = stored.get(&graph.attributes[index as usize]);
                new_count += usize::from(entry.is_none());
                stored_ids[index as usize] =
                    entry.and_then(|id| id.checked_sub(*attribute_offset)).unwrap_or_else(|| {
                        entries.push(graph.get_attribute(index));
                        self.previous.attribute_count + entries.len() as u32 - 1
                    });
            }
        }
        rows.insert_rows(ATTRIBUTES, (self.previous.attribute_count..).zip(&entries), |row, (id, attribute)| {
            row.push_integer(id).push_text(attribute.field).push_text(attribute.value);
        })?;
        let nodes = self.new_nodes.iter().filter(|&&node| graph.iter_node_attributes(node).next().is_some());
        rows.insert_rows(NODE_ATTRIBUTES, nodes, |row, &node| {
            row.push_integer(ids.map_node(node).0);
            row.push_integer_array(graph.iter_node_attributes(node).map(|index| stored_ids[index as usize]));
        })?;
        Ok((self.previous.attribute_count + entries.len() as u32, new_count))
    }
}
