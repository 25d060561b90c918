//! Serialises patterns and their witnesses as rows. `views.sql` documents the JSON format.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::diagnostics::PatternCounts;
use super::highlights::select_highlights;
use super::network::Network;
use super::occurrences::{Occurrences, SupportBounds, are_disjoint};
use super::options::MAX_NODES;
use super::ranking::{Candidate, HighlightCandidates, Rank};
use super::shape_significance::PatternTest;
use super::support::Shape;
use super::template::{PerNode, Template};
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::name::push_quoted;
use crate::statistics::TestResult;
use crate::store::{ResultKind, ResultWriter, RowBatch, TableSpec};

const PATTERNS: TableSpec =
    TableSpec::for_results(ResultKind::Pattern, &["pattern", "nodes", "edges", "support", "family", "detail"]);
const SHAPES: TableSpec = TableSpec::new("lode_approx_shape", &["run_id", "id", "shape", "witness"]);

#[derive(Clone, Copy)]
pub(super) struct RowSettings {
    min_support: usize,
    alpha: Option<f64>,
    /// Whether only the tests are used, so that no text is written.
    is_dry_run: bool,
}

pub(super) struct StoredPattern<'a> {
    /// In the order of the positions of `bounds`.
    pub members: &'a [NodeId],
    pub bounds: &'a SupportBounds,
    pub shape: Option<&'a Arc<Shape>>,
    pub maximal: Option<bool>,
    pub test: Option<PatternTest>,
    pub look_alikes: Option<&'a Occurrences>,
}

/// The serialised patterns of one task. [`PatternWriter`] assigns the shape ids, so they do not depend on thread order.
pub(super) struct PatternRows {
    settings: RowSettings,
    text: String,
    rows: Vec<PatternRow>,
    highlights: HighlightCandidates,
}

struct PatternRow {
    /// The end offsets of the pattern text and of the detail in [`PatternRows::text`].
    end_offsets: [usize; 2],
    rank: Rank,
    is_exact: bool,
    is_decided: bool,
    shape: Option<Arc<Shape>>,
    test: Option<TestResult>,
}

impl PatternRows {
    pub fn new(settings: RowSettings) -> Self {
        Self { settings, text: String::new(), rows: Vec::new(), highlights: HighlightCandidates::default() }
    }

    pub fn push_pattern(&mut self, network: &Network, pattern: StoredPattern) {
        let StoredPattern { members, bounds, mut shape, maximal, test, look_alikes } = pattern;
        let (occurrence_counts, test) = (test.and_then(|test| test.occurrence_counts), test.map(|test| test.result));
        if self.settings.is_dry_run {
            let rank = Rank::new(members.len(), None, 0, 1);
            self.rows.push(PatternRow {
                end_offsets: [0; 2],
                rank,
                is_exact: true,
                is_decided: true,
                shape: None,
                test,
            });
            return;
        }
        // The witness is empty if the search reached its work limit. The identity is always an occurrence.
        let identity_bounds;
        let mut bounds = bounds;
        if bounds.witness.len() == 0 {
            identity_bounds = SupportBounds { witness: Occurrences::from_identity(members), upper: bounds.upper };
            (bounds, shape) = (&identity_bounds, None);
        }
        let template = Template::from_nodes(network, members);
        let disjoint_occurrences = bounds.witness.iter().filter(|(images, _)| are_disjoint(images, members));
        let closest_cost =
            look_alikes.map_or(disjoint_occurrences.clone().next(), |list| list.iter().next()).map(|(_, cost)| cost);
        let is_decided = bounds.witness.len() >= self.settings.min_support;

        let text = &mut self.text;
        write_node_set(text, network, members);
        let pattern_end = text.len();
        write_integer_array(text, "{\"members\":", members.iter().map(|node| node.index()));
        write_integer_array(text, ",\"edges\":", template.iter_edges().map(encode_edge));
        if let Some(cost) = closest_cost {
            text.push_str(",\"closest\":");
            network.scale.write_cost(text, cost);
        }
        if !bounds.is_exact() {
            text.push_str(",\"max\":");
            text.push_str(itoa::Buffer::new().format(bounds.upper));
        }
        if let Some((observed, expected)) = occurrence_counts {
            text.push_str(&format!(",\"occurrences\":[{observed},{expected}]"));
        }
        text.push_str(if is_decided { "" } else { ",\"undecided\":1" });
        text.push_str(match maximal {
            Some(true) => "",
            Some(false) => ",\"extends\":1",
            None => ",\"extends\":null",
        });
        if shape.is_none() {
            text.push_str(",\"witness\":");
            write_witness(text, network, &template, &bounds.witness);
        }
        if let Some(look_alikes) = look_alikes {
            text.push_str(",\"look_alikes\":");
            write_witness(text, network, &template, look_alikes);
        }
        text.push('}');

        let rank = Rank::new(members.len(), closest_cost, template.iter_edges().count(), bounds.witness.len());
        if is_decided {
            let id = self.rows.len() as i64;
            let significant_test =
                test.filter(|test| self.settings.alpha.is_some_and(|alpha| test.is_significant(alpha)));
            let significant_test = significant_test.map(|result| PatternTest { result, occurrence_counts });
            self.highlights.insert(rank, significant_test, members, shape, || {
                // By label, a witness covers much of the graph, so near-duplicates are identified by shape instead.
                let nodes = disjoint_occurrences.filter(|_| shape.is_none()).flat_map(|(images, _)| images);
                Candidate {
                    id,
                    members: members.into(),
                    occurrence_nodes: nodes.copied().collect(),
                    shape: shape.cloned(),
                }
            });
        }
        self.rows.push(PatternRow {
            end_offsets: [pattern_end, text.len()],
            rank,
            is_exact: bounds.is_exact(),
            is_decided,
            shape: shape.cloned(),
            test,
        });
    }
}

fn encode_edge((source, target): (usize, usize)) -> usize {
    source * MAX_NODES + target
}

/// Appends `{'a', 'b'}`, sorted by name.
fn write_node_set(text: &mut String, network: &Network, members: &[NodeId]) {
    let mut sorted = PerNode::from(members);
    sorted.sort_unstable();
    for (position, &node) in sorted.iter().enumerate() {
        text.push_str(if position == 0 { "{" } else { ", " });
        push_quoted(text, network.graph.node_name(node));
    }
    text.push('}');
}

fn write_integer_array(text: &mut String, prefix: &str, numbers: impl Iterator<Item = usize>) {
    text.push_str(prefix);
    text.push('[');
    for (position, value) in numbers.enumerate() {
        if position > 0 {
            text.push(',');
        }
        text.push_str(itoa::Buffer::new().format(value));
    }
    text.push(']');
}

fn write_witness(text: &mut String, network: &Network, template: &Template, witness: &Occurrences) {
    text.push('[');
    for (position, (images, cost)) in witness.iter().enumerate() {
        text.push_str(if position == 0 { "[" } else { ",[" });
        network.scale.write_cost(text, cost);
        write_integer_array(text, ",", images.iter().map(|node| node.index()));
        if cost >= network.scale.unit {
            let image_template = Template::from_nodes(network, images);
            for (included_in, absent_from) in [(template, &image_template), (&image_template, template)] {
                let differing =
                    included_in.iter_edges().filter(|&(source, target)| absent_from.get_distance(source, target) > 1);
                write_integer_array(text, ",", differing.map(encode_edge));
            }
        }
        text.push(']');
    }
    text.push(']');
}

/// Writes the rows of all tasks in order, and accumulates the counts and highlights of the run.
pub(super) struct PatternWriter<'a, 'r> {
    result_writer: &'a mut ResultWriter<'r>,
    pub settings: RowSettings,
    /// Keyed by the address of the shape, which the entry keeps alive.
    shape_ids: FxHashMap<*const Shape, (i64, Arc<Shape>)>,
    highlights: HighlightCandidates,
    pub counts: PatternCounts,
    /// Whether only significant patterns may be highlights. It stays set if a stop prevented the tests.
    pub requires_significance: bool,
    /// Whether each pattern stands for its shape, which then identifies it across runs.
    pub is_by_shape: bool,
}

impl<'a, 'r> PatternWriter<'a, 'r> {
    pub fn new(result_writer: &'a mut ResultWriter<'r>, min_support: usize, alpha: Option<f64>) -> Self {
        let settings = RowSettings { min_support, alpha, is_dry_run: result_writer.is_dry_run() };
        let (shape_ids, highlights, counts) = Default::default();
        Self {
            result_writer,
            settings,
            shape_ids,
            highlights,
            counts,
            requires_significance: alpha.is_some(),
            is_by_shape: false,
        }
    }

    pub fn write_patterns(
        &mut self,
        network: &Network,
        PatternRows { text, rows, highlights, .. }: PatternRows,
    ) -> Result<()> {
        let (mut patterns, mut shapes, mut start) = (RowBatch::new(PATTERNS), RowBatch::new(SHAPES), 0);
        for PatternRow { end_offsets: [pattern_end, end], rank, shape, test, .. } in &rows {
            let family = shape.as_ref().map(|shape| self.intern_shape(network, shape, &mut shapes));
            patterns
                .push_text(&text[start..*pattern_end])
                .push_count(rank.node_count)
                .push_count(rank.edge_count)
                .push_count(rank.support);
            patterns.push_optional_integer(family).push_text(&text[*pattern_end..*end]);
            patterns.set_test(*test);
            if let Some(shape) = shape.as_ref().filter(|_| self.is_by_shape) {
                patterns.replace_key(&shape.template.format_notation(network));
            }
            start = *end;
        }
        self.result_writer.write_rows(shapes)?;
        let first_id = self.result_writer.next_id();
        let result = self.result_writer.write_results(patterns);
        let stored_count = (self.result_writer.next_id() - first_id) as usize;
        for row in &rows[..stored_count] {
            self.counts.by_size[row.rank.node_count] += 1;
            self.counts.inexact += u64::from(!row.is_exact);
            self.counts.undecided += u64::from(!row.is_decided);
        }
        self.highlights.merge_task(highlights, first_id..self.result_writer.next_id());
        result.map(drop)
    }

    fn intern_shape(&mut self, network: &Network, shape: &Arc<Shape>, new_shapes: &mut RowBatch) -> i64 {
        let next_shape_id = self.shape_ids.len() as i64 + 1;
        self.shape_ids
            .entry(Arc::as_ptr(shape))
            .or_insert_with(|| {
                new_shapes
                    .push_integer(self.result_writer.run_id())
                    .push_integer(next_shape_id)
                    .push_text(&shape.template.format_notation(network));
                new_shapes.push_text_with(|text| write_witness(text, network, &shape.template, &shape.bounds.witness));
                (next_shape_id, Arc::clone(shape))
            })
            .0
    }

    /// Stores the highlights, and returns the counts of the stored patterns.
    pub fn finish(mut self, network: &Network) -> PatternCounts {
        let (highlights, frequent_patterns) =
            select_highlights(self.highlights, network.graph, self.requires_significance);
        self.counts.lacks_findings =
            self.settings.alpha.is_some() && highlights.is_empty() && !frequent_patterns.is_empty();
        self.result_writer.set_highlights(highlights);
        self.result_writer.set_frequent_patterns(frequent_patterns);
        self.counts
    }
}
