//! The explanation, the figure, the matches and the matched subgraph of a rule that only a prediction model has.

use std::ops::ControlFlow;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::model_rule::{ModelRule, RuleKind, RuleNames};
use super::options::Options;
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::name::quote_name;
use crate::pattern::tree::Arrow;
use crate::prediction::{ANY_RELATION, EventReader, NO_NODE, PredictionTask, RuleStructure, Snapshot};
use crate::report::figure::{Diagram, Edge, Figure, Layout, Node, Shape, Style, create_rule_figure};
use crate::report::{Explanation, MatchOptions, RowSink, Subgraph};
use crate::store::{Run, Store};
use crate::text::{format_edge_verb, format_list, format_share};

/// Presents the rules of one run.
pub(super) struct ModelReporter<'a> {
    store: &'a Store,
    reader: EventReader,
    is_labelled: bool,
}

/// An edge of a rule, between indices into [`ModelReporter::list_nodes`].
struct RuleEdge {
    endpoints: [usize; 2],
    relation: u32,
    is_directed: bool,
}

impl<'a> ModelReporter<'a> {
    pub(super) fn new(store: &'a Store, run: &Run) -> Result<Self> {
        let options: Options = run.parse_options()?;
        let is_timed = options.predict.is_some_and(PredictionTask::is_timed);
        let reader = EventReader::for_run(store, run, store.load_graph(&run.graph)?, is_timed)?;
        Ok(Self { store, reader, is_labelled: options.levelwise.get_labels().uses_edge_labels() })
    }

    fn get_names(&self) -> RuleNames<'_> {
        RuleNames { graph: &self.reader.graph, domain: self.reader.domain, is_labelled: self.is_labelled }
    }

    /// Returns the nodes along the body and then the constant of the head, each with its name if it is a constant.
    fn list_nodes(&self, structure: &RuleStructure) -> Vec<Option<&str>> {
        let get_name = |node| self.reader.graph.node_name(NodeId(node));
        let body_nodes = structure.body.relations().iter().map(|_| structure.body_node.map(get_name));
        let constant = structure.constant.filter(|&node| node != NO_NODE).map(|node| Some(get_name(node)));
        std::iter::once(None).chain(body_nodes).chain(constant).collect()
    }

    /// Returns the edges of the body, and then the head.
    fn list_edges(&self, structure: &RuleStructure) -> Vec<RuleEdge> {
        let head_end = if structure.constant == Some(NO_NODE) { 0 } else { self.list_nodes(structure).len() - 1 };
        let body = structure.body.relations().iter().enumerate().map(|(index, &relation)| (index, relation, index + 1));
        let create_edge = |(near, relation, far)| {
            let arrow = self.reader.domain.get_arrow(relation);
            let endpoints = if arrow == Arrow::In { [far, near] } else { [near, far] };
            RuleEdge { endpoints, relation, is_directed: arrow != Arrow::Undirected }
        };
        body.chain([(0, structure.head_relation, head_end)]).map(create_edge).collect()
    }

    /// Returns the label of the head, and whether that edge leads to `x1`.
    pub(super) fn describe_head(&self, &RuleStructure { head_relation, .. }: &RuleStructure) -> (Option<String>, bool) {
        let label = self.get_names().get_label(head_relation).map(str::to_owned);
        (label, self.reader.domain.get_arrow(head_relation) == Arrow::In)
    }

    pub(super) fn describe_rule(&self, structure: &RuleStructure) -> String {
        let (nodes, mut is_introduced) = (self.list_nodes(structure), false);
        let mut format_node = |index: usize| match nodes[index] {
            Some(name) => quote_name(name),
            None if std::mem::replace(&mut is_introduced, true) => char::from(b'A' + index as u8).to_string(),
            None => format!("a node {}", char::from(b'A' + index as u8)),
        };
        let format_clause = |edge: &RuleEdge| {
            let [source, target] = edge.endpoints.map(&mut format_node);
            format!(
                "{source} {} {target}",
                format_edge_verb(self.get_names().get_label(edge.relation), edge.is_directed)
            )
        };
        let mut clauses = self.list_edges(structure).iter().map(format_clause).collect_vec();
        let conclusion = clauses.pop().expect("a rule has a head");
        match RuleKind::from_structure(structure) {
            RuleKind::Prior => format!("Whatever its other edges, {conclusion}."),
            RuleKind::OrderedPath => format!("If {}, in this order, then {conclusion}.", format_list(&clauses)),
            _ => format!("If {}, then {conclusion}.", format_list(&clauses)),
        }
    }

    pub(super) fn explain_rule(&self, ModelRule { structure, support, antecedent_support }: &ModelRule) -> Explanation {
        let mut notation = String::new();
        self.get_names().push_antecedent(&mut notation, structure);
        notation.push_str("  =>  ");
        self.get_names().push_consequent(&mut notation, structure);
        let mut details =
            vec!["It is one of the rules that predictions pool, and was not tested for significance.".to_owned()];
        let share = format_share(*support, *antecedent_support);
        let measures = if structure.constant.is_some() {
            format!("holds for {share}")
        } else {
            details.push("Its nodes are all different. The counts are estimated from a sample of the nodes that have the added edge's label.".to_owned());
            details.extend(
                self.reader
                    .domain
                    .is_timed
                    .then(|| "They count the added edges that came after the antecedent.".to_owned()),
            );
            format!("holds for an estimated {share}")
        };
        Explanation { notation, sentence: self.describe_rule(structure), measures, details, sql: None }
    }

    pub(super) fn draw_rule(&self, structure: &RuleStructure) -> Figure {
        let names = self.list_nodes(structure);
        let create_node = |(index, name): (usize, &Option<&str>)| match name {
            Some(name) => Node::from_name(name, "", Shape::Box, Style::Plain),
            None if index == 0 => Node::new("x1", "", Shape::Round, Style::Accent),
            None if index + 1 == names.len() && structure.constant.is_none() => {
                Node::new("x2", "", Shape::Round, Style::Accent)
            }
            None => Node::new("some", "", Shape::Dotted, Style::Plain),
        };
        let (edges, body_length) = (self.list_edges(structure), structure.body.relations().len());
        let create_edge = |(index, edge): (usize, &RuleEdge)| {
            let label = self.get_names().get_label(edge.relation).unwrap_or("");
            Edge::new(
                edge.endpoints,
                edge.is_directed,
                label,
                if index < body_length { Style::Plain } else { Style::Added },
            )
        };
        create_rule_figure([(body_length + 1, body_length), (names.len(), edges.len())].map(
            |(node_count, edge_count)| Diagram {
                layout: Layout::Layered,
                nodes: names[..node_count].iter().enumerate().map(create_node).collect(),
                edges: edges[..edge_count].iter().enumerate().map(create_edge).collect(),
            },
        ))
    }

    /// Lists `x1` and the other end of the head.
    pub(super) fn list_matches(
        &self,
        structure: &RuleStructure,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        let snapshot = Snapshot::new(self.reader.domain, &self.reader.read_events());
        let (mut remaining_rows, mut last_starts) =
            (0..options.limit.unwrap_or(u64::MAX), vec![None; snapshot.domain.node_count]);
        structure.visit_matches(&snapshot, self.store.task(), &mut |path| {
            let (end, is_present) = structure.check_head(&snapshot, path);
            let is_new = last_starts[end as usize].replace(path[0]) != Some(path[0]);
            if is_new && is_present != options.exceptions && remaining_rows.next().is_some() {
                sink.write_row([path[0], end].map(|node| self.reader.graph.node_name(NodeId(node)).into()).into())?;
            }
            Ok(if remaining_rows.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })
    }

    pub(super) fn get_matched_subgraph(&self, structure: &RuleStructure) -> Result<Subgraph> {
        let (graph, domain) = (&self.reader.graph, self.reader.domain);
        let (snapshot, mut arcs) = (Snapshot::new(domain, &self.reader.read_events()), FxHashSet::default());
        let mut subgraph = Subgraph::new(graph.clone());
        structure.visit_matches(&snapshot, self.store.task(), &mut |path| {
            if let (end, true) = structure.check_head(&snapshot, path) {
                path[1..].iter().for_each(|&node| _ = subgraph.nodes.entry(NodeId(node)).or_default());
                subgraph.add_node(NodeId(path[0]), "x1");
                subgraph.add_node(NodeId(end), "x2");
                let body_arcs = structure.body.relations().iter().zip(path.array_windows());
                arcs.extend(body_arcs.map(|(&relation, &[near, far])| [relation, near, far]));
                arcs.insert([structure.head_relation, path[0], end]);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let is_matched = |edge: &&crate::graph::Edge| {
            let relation = if self.is_labelled { 2 * edge.label.0 } else { 0 };
            let has_arc = |relation, source: NodeId, target: NodeId| {
                arcs.contains(&[relation, source.0, target.0])
                    || arcs.contains(&[domain.invert_relation(relation), target.0, source.0])
            };
            [relation, ANY_RELATION].into_iter().any(|relation| {
                has_arc(relation, edge.source, edge.target)
                    || (!edge.directed && has_arc(relation, edge.target, edge.source))
            })
        };
        subgraph.edges = graph.edges().iter().filter(is_matched).copied().collect();
        Ok(subgraph)
    }
}
