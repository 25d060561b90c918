//! The rows of patterns. `views.sql` describes their `family` and `detail`.

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::fragment::{Fragment, IntegerWriter};
use super::options::MAX_NODES;
use super::path_form::to_path_form;
use crate::Result;
use crate::graph::{Graph, LabelId};
use crate::pattern::graph::{PatternEdge, SmallGraph, format_variable, write_arrow};
use crate::pattern::name::format_label;
use crate::store::{ResultKind, RowBatch, Store, TableSpec};

pub(super) const PATTERNS: TableSpec =
    TableSpec::for_results(ResultKind::Pattern, &["pattern", "nodes", "edges", "support", "family", "detail"]);

/// The measures of a pattern, apart from its test.
#[derive(Default)]
pub(super) struct PatternCounts {
    pub support: u64,
    pub is_lower_bound: bool,
    pub class_supports: Vec<u64>,
    /// The standard deviation of a census count in shuffled graphs.
    pub null_sd: Option<f64>,
}

/// The texts in which one label occurs.
struct LabelTexts {
    /// What follows a variable at its first appearance.
    vertex_suffix: Fragment,
    /// An edge that is undirected, points forward, and points backward.
    arrows: [Fragment; 3],
    json: Fragment,
}

pub(super) struct PatternFormatter<'a> {
    graph: &'a Graph,
    labels: Vec<LabelTexts>,
    label_hashes: Vec<u64>,
    variables: Vec<Fragment>,
    integers: IntegerWriter,
}

impl<'a> PatternFormatter<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        let names = (0..graph.label_count() as u32).map(|label| graph.label_name(LabelId(label)));
        let format_name = |name: &str| {
            let label = if name.is_empty() { String::new() } else { format_label(name) };
            let arrows = [None, Some(true), Some(false)].map(|is_outgoing| {
                let mut arrow = String::new();
                write_arrow(&mut arrow, is_outgoing, |text| text.push_str(&label));
                arrow.into()
            });
            let vertex_suffix = if name.is_empty() { label } else { format!(":{label}") }.into();
            LabelTexts { vertex_suffix, arrows, json: serde_json::Value::from(name).to_string().into() }
        };
        Self {
            graph,
            labels: names.clone().map(format_name).collect(),
            label_hashes: names.map(|name| xxh3_64(name.as_bytes())).collect(),
            variables: (0..MAX_NODES).map(|index| format_variable(index).into()).collect(),
            integers: IntegerWriter::new(),
        }
    }

    /// Returns `pattern` as it is stored.
    pub(super) fn name_labels(&self, pattern: &SmallGraph) -> SmallGraph<&'a str> {
        to_path_form(pattern, &self.label_hashes).map_labels(|label| self.graph.label_name(LabelId(label)))
    }

    pub(super) fn push_row(&self, batch: &mut RowBatch, pattern: &SmallGraph, counts: &PatternCounts) {
        let pattern = to_path_form(pattern, &self.label_hashes);
        batch.push_text_with(|text| self.write_notation(text, &pattern));
        batch.push_count(pattern.vertices.len()).push_count(pattern.edges.len());
        batch.push_count(counts.support).push_integer(!counts.is_lower_bound);
        batch.push_text_with(|text| {
            text.push('[');
            write_array(text, &pattern.vertices, |text, &label| self.labels[label as usize].json.write_to(text));
            text.push(',');
            write_array(text, &pattern.edges, |text, edge| self.integers.write_integer(text, encode_edge(edge)));
            text.push(',');
            write_array(text, &counts.class_supports, |text, &support| self.integers.write_integer(text, support));
            text.extend(counts.null_sd.map(|null_sd| format!(",{}", serde_json::Value::from(null_sd))));
            text.push(']');
        });
    }

    /// `pattern` is in path form, so each edge starts at a vertex that has appeared.
    fn write_notation(&self, text: &mut String, pattern: &SmallGraph) {
        let get_suffix = |vertex: usize| &self.labels[pattern.vertices[vertex] as usize].vertex_suffix;
        self.variables[0].write_to(text);
        get_suffix(0).write_to(text);
        let (mut last_vertex, mut vertex_count) = (0, 1);
        for edge in &pattern.edges {
            let end = edge.get_opposite(last_vertex).unwrap_or_else(|| {
                last_vertex = edge.source.min(edge.target);
                text.push_str(", ");
                self.variables[last_vertex].write_to(text);
                edge.source.max(edge.target)
            });
            let direction = usize::from(edge.directed) << u32::from(edge.source == end);
            self.labels[edge.label as usize].arrows[direction].write_to(text);
            self.variables[end].write_to(text);
            if end == vertex_count {
                get_suffix(end).write_to(text);
                vertex_count += 1;
            }
            last_vertex = end;
        }
    }
}

#[inline]
fn write_array<T>(text: &mut String, items: &[T], write_item: impl Fn(&mut String, &T)) {
    text.push('[');
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            text.push(',');
        }
        write_item(text, item);
    }
    text.push(']');
}

#[inline]
fn encode_edge(edge: &PatternEdge) -> u64 {
    u64::from(edge.label) << 13 | u64::from(edge.directed) << 12 | (edge.source << 6 | edge.target) as u64
}

pub(super) struct StoredPattern {
    pub text: String,
    pub counts: PatternCounts,
    vertices: Vec<String>,
    /// The source, the target, whether it is directed, and the label.
    edges: Vec<(usize, usize, bool, String)>,
}

impl StoredPattern {
    pub(super) fn load(store: &Store, id: i64) -> Result<Self> {
        let connection = store.connection();
        let sql = "SELECT pattern, support, family, json_extract(detail, '$[0]'), json_extract(detail, '$[2]'),
                          json_extract(detail, '$[3]') FROM lode_pattern WHERE id = ?";
        let (text, support, is_exact, vertices, class_supports, null_sd): (_, _, bool, String, String, _) =
            connection.prepare_cached(sql)?.query_one([id], |row| row.try_into())?;
        let sql = "SELECT source, target, directed, coalesce(label, '') FROM lode_subgraph_edges WHERE pattern_id = ?";
        let edges = connection.prepare_cached(sql)?.query_map([id], |row| row.try_into())?.try_collect()?;
        let class_supports = serde_json::from_str(&class_supports)?;
        let counts = PatternCounts { support, is_lower_bound: !is_exact, class_supports, null_sd };
        Ok(Self { text, counts, vertices: serde_json::from_str(&vertices)?, edges })
    }

    /// A missing label is the empty string.
    pub(super) fn to_graph(&self) -> SmallGraph<&str> {
        let edges = self.edges.iter().map(|&(source, target, directed, ref label)| PatternEdge {
            source,
            target,
            directed,
            label: label.as_str(),
        });
        SmallGraph { vertices: self.vertices.iter().map(String::as_str).collect(), edges: edges.collect() }
    }
}
