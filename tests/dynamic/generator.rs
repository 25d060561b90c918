//! Generates random dynamic graphs, and serialises them in both input formats.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Element {
    Node(usize),
    Edge { id: usize, endpoints: [usize; 2], directed: bool },
}

/// One change. A label is `None` if the element does not exist before or after the step.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub element: Element,
    pub old_label: Option<char>,
    pub new_label: Option<char>,
}

#[derive(Clone, Debug)]
pub struct DynamicGraph {
    /// The steps of each series. Step 0 adds the initial graph.
    pub series: Vec<Vec<Vec<Edit>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct GeneratorOptions {
    pub series_count: usize,
    pub max_steps: usize,
    pub node_count: usize,
    /// The maximum number of edges in the union graph of a step.
    pub max_edges: usize,
    pub node_labels: &'static [char],
    pub edge_labels: &'static [char],
    /// The probability that an existing element changes in a step.
    pub change_probability: f64,
    /// The probability that a change is a deletion.
    pub deletion_probability: f64,
    /// The probability that a new edge is directed.
    pub directed_probability: f64,
    pub topology: Topology,
}

#[derive(Clone, Copy, Debug)]
pub enum Topology {
    Uniform,
    /// About 90% of the edges are incident to one node.
    Hub,
    /// Edges connect only nodes within disjoint groups of this size.
    Components(usize),
}

impl DynamicGraph {
    pub fn generate(generator_options: &GeneratorOptions, rng: &mut ChaCha8Rng) -> Self {
        let mut generate_series = || {
            let (mut live_labels, mut last_edge_id) = (BTreeMap::new(), 0);
            let steps = rng.random_range(generator_options.max_steps.div_ceil(2)..=generator_options.max_steps);
            let generate_step = |step| match step > 0 && rng.random_bool(0.1) {
                true => Vec::new(),
                false => generator_options.generate_step(&mut live_labels, &mut last_edge_id, rng),
            };
            (0..=steps).map(generate_step).collect()
        };
        Self { series: (0..generator_options.series_count).map(|_| generate_series()).collect() }
    }

    pub fn to_dgr(&self) -> String {
        let format_line =
            |is_initial: bool, &Edit { element, old_label, new_label }: &Edit| match (element, old_label, new_label) {
                (Element::Node(node), _, None) => format!("dn {node}\n"),
                (Element::Node(node), Some(_), Some(label)) => format!("cn {node} {label}\n"),
                (Element::Node(node), None, Some(label)) => {
                    format!("{} {node} {label}\n", if is_initial { "v" } else { "an" })
                }
                (Element::Edge { id, .. }, _, None) => format!("de {id}\n"),
                (Element::Edge { id, .. }, Some(_), Some(label)) => format!("ce {id} {label}\n"),
                (Element::Edge { id, endpoints: [source, target], directed }, None, Some(label)) => {
                    let (prefix, direction) = (if is_initial { "" } else { "ae " }, if directed { 'd' } else { 'u' });
                    format!("{prefix}{direction} {id} {source} {target} {label}\n")
                }
            };
        let format_step = |(number, edits): (usize, &Vec<Edit>)| match edits
            .iter()
            .map(|edit| format_line(number == 0, edit))
            .join("")
        {
            lines if number == 0 => format!("init\n{lines}changes\n"),
            lines => format!("t # {number}\n{lines}"),
        };
        self.series.iter().map(|steps| steps.iter().enumerate().map(format_step).join("") + "end\n").join("")
    }

    /// Returns a CSV change log with the steps in descending order.
    pub fn to_change_log(&self) -> String {
        let mut text = "series,step,change,node,edge,source,target,directed,label\n".to_owned();
        for (steps, series) in self.series.iter().zip(1..) {
            for (step, edits) in steps.iter().enumerate().rev() {
                text.extend(edits.is_empty().then(|| format!("{series},{step},none,,,,,,\n")));
                for &Edit { element, old_label, new_label } in edits {
                    let change = old_label.map_or("add", |_| new_label.map_or("delete", |_| "relabel"));
                    let element_columns = match element {
                        Element::Node(node) => format!("{node},,,,"),
                        Element::Edge { id, endpoints: [source, target], directed } => {
                            format!(",{id},{source},{target},{directed}")
                        }
                    };
                    text += &format!("{series},{step},{change},{element_columns},{}\n", String::from_iter(new_label));
                }
            }
        }
        text
    }
}

impl GeneratorOptions {
    fn generate_step(
        &self,
        live_labels: &mut BTreeMap<Element, char>,
        last_edge_id: &mut usize,
        rng: &mut ChaCha8Rng,
    ) -> Vec<Edit> {
        let mut edits = Vec::new();
        let edges = live_labels.keys().copied().filter(|element| matches!(element, Element::Edge { .. })).collect_vec();
        let mut set_label = |live_labels: &mut BTreeMap<Element, char>, element, new_label: Option<&char>| {
            let old_label = if let Some(&label) = new_label {
                live_labels.insert(element, label)
            } else {
                live_labels.remove(&element)
            };
            edits.push(Edit { element, old_label, new_label: new_label.copied() });
        };
        for node in (0..self.node_count).map(Element::Node) {
            let exists = live_labels.contains_key(&node);
            if rng.random_bool(if exists { self.change_probability } else { 0.6 }) {
                let is_retained = !exists || !rng.random_bool(self.deletion_probability);
                set_label(live_labels, node, self.node_labels.choose(rng).filter(|_| is_retained));
            }
        }
        let nodes = (0..self.node_count).filter(|&node| live_labels.contains_key(&Element::Node(node))).collect_vec();
        for &edge in &edges {
            if matches!(edge, Element::Edge { endpoints, .. } if endpoints.iter().any(|endpoint| !nodes.contains(endpoint)))
            {
                set_label(live_labels, edge, None);
            } else if rng.random_bool(self.change_probability) {
                set_label(
                    live_labels,
                    edge,
                    self.edge_labels.choose(rng).filter(|_| !rng.random_bool(self.deletion_probability)),
                );
            }
        }
        for _ in edges.len()..self.max_edges {
            let Some(&source) = nodes.choose(rng) else { break };
            let source = if matches!(self.topology, Topology::Hub) && rng.random_bool(0.9) { nodes[0] } else { source };
            let is_valid_target = |&&target: &&usize| match self.topology {
                Topology::Components(size) => target != source && target / size == source / size,
                _ => target != source,
            };
            if let Some(&target) = nodes.iter().filter(is_valid_target).choose(rng).filter(|_| rng.random_bool(0.8)) {
                *last_edge_id += 1;
                let directed = rng.random_bool(self.directed_probability);
                let edge = Element::Edge { id: *last_edge_id, endpoints: [source, target], directed };
                set_label(live_labels, edge, self.edge_labels.choose(rng));
            }
        }
        edits
    }
}
