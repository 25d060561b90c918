//! The sentences of the report on a node, and its text for a terminal.

use std::fmt;

use itertools::Itertools;

use super::index::Degree;
use super::node::{
    NeighbourGroup, NodeAttribute, NodePrediction, NodeReport, NodeResult, NodeResultGroup, NodeRun, NodeSuspicion,
};
use super::table::Value;
use crate::pattern::name::quote_name;
use crate::pattern::tree::{Arrow, push_arrow};
use crate::text::{escape_control, format_count, format_list, format_number};

/// The number of attributes in the text form. The other forms have all.
const MAX_PRINTED_ATTRIBUTES: usize = 30;

impl NodeReport {
    /// Returns the sentences on the node's labels, its source row and its degree.
    pub fn list_introduction(&self) -> Vec<String> {
        let noun = if self.labels.len() == 1 { "label" } else { "labels" };
        let labels = self.labels.iter().map(|label| quote_name(label)).collect_vec();
        let labels = (!labels.is_empty()).then(|| format!("It has the {noun} {}.", format_list(&labels)));
        let source_row = self.source_table.as_ref().map(|table| match &self.source_key {
            Value::Null => format!("It is a row of the table {table}."),
            key => format!("It is the row of the table {table} with the key {key}."),
        });
        let degree = self.degree.map(|Degree { neighbours, outgoing, incoming, undirected }| {
            let counts = [(outgoing, "outgoing"), (incoming, "incoming"), (undirected, "undirected")];
            let counts = counts.into_iter().filter(|entry| entry.0 > 0);
            let edges = counts.map(|(count, direction)| format!("{} {direction}", format_number(count))).collect_vec();
            let (neighbours, rank) = (format_count(neighbours, "neighbour", "neighbours"), format_number(self.rank));
            match outgoing + incoming + undirected {
                0 => "It has no edges.".to_owned(),
                count => {
                    let noun = if count == 1 { "edge" } else { "edges" };
                    format!("It has {neighbours} (rank {rank} in the graph), and {} {noun}.", format_list(&edges))
                }
            }
        });
        [labels, source_row, degree].into_iter().flatten().collect()
    }
}

impl NodeResultGroup {
    /// Returns a phrase on the hidden results, if there are any.
    pub fn describe_hidden(&self) -> Option<String> {
        let (bound, count) =
            (if self.is_hidden_count_exact { "" } else { "at least " }, format_number(self.hidden_count));
        (self.hidden_count > 0).then(|| format!("left out as obvious or not significant: {bound}{count}"))
    }
}

/// `Expected unit price 1.99, found 0.99`
impl fmt::Display for NodeSuspicion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Expected {}", self.expected)?;
        self.found.iter().try_for_each(|found| write!(f, ", found {found}"))
    }
}

impl NodePrediction {
    pub fn format_arrow(&self) -> String {
        let mut text = String::new();
        push_arrow(&mut text, Arrow::Out, self.label.as_deref());
        text.trim().to_owned()
    }
}

impl fmt::Display for NodeReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = vec![format!("Node {} in {}", quote_name(&self.node), self.graph)];
        lines.extend(self.list_introduction());
        let mut add_section = |heading: String, section_lines: Vec<String>| {
            if !section_lines.is_empty() {
                lines.extend([String::new(), heading]);
                lines.extend(section_lines.into_iter().map(|line| format!("  {line}")));
            }
        };
        let format_overflow = |shown_count: usize, count: u64| {
            (count > shown_count as u64).then(|| format!("and {} more", format_number(count - shown_count as u64)))
        };
        let attributes = self.attributes.iter().take(MAX_PRINTED_ATTRIBUTES).map(|NodeAttribute { field, value }| {
            field.as_ref().map_or_else(|| value.clone(), |field| format!("{field}: {value}"))
        });
        let overflow = format_overflow(MAX_PRINTED_ATTRIBUTES, self.attributes.len() as u64);
        add_section("Attributes".to_owned(), attributes.chain(overflow).collect());
        let neighbours = self.neighbours.iter().map(|NeighbourGroup { arrow, count, nodes }| {
            let names = nodes.iter().map(|name| quote_name(name)).chain(format_overflow(nodes.len(), *count));
            format!("{arrow} {}", names.format(", "))
        });
        add_section("Neighbours".to_owned(), neighbours.collect());
        let suspicions =
            self.suspicions.iter().flat_map(|it| [format!("{it}."), format!("  rule {}: {}", it.rule_id, it.rule)]);
        add_section("It is a suspect row".to_owned(), suspicions.collect());
        for NodeRun { run_id, miner, groups, remarks } in &self.runs {
            let mut run_lines = Vec::new();
            for group in groups {
                run_lines.push(std::iter::once(group.heading.clone()).chain(group.describe_hidden()).join("; "));
                for NodeResult { kind, id, sentence, measures } in &group.results {
                    run_lines.extend([format!("  - {sentence}"), format!("    {kind} {id}: {measures}")]);
                }
            }
            run_lines.extend(groups.is_empty().then(|| "No result concerns it.".to_owned()));
            add_section(format!("Run {run_id} ({miner})"), [&run_lines[..], remarks].concat());
        }
        let predictions =
            self.predictions.iter().map(|it @ NodePrediction { source, target, score, rule_id, .. }| {
                let edge = [quote_name(source), it.format_arrow(), quote_name(target)].join(" ");
                format!("{edge}: score {score:.3}, by rule {rule_id}")
            });
        let overflow = format_overflow(self.predictions.len(), self.prediction_count);
        add_section("Predicted edges".to_owned(), predictions.chain(overflow).collect());
        lines.iter().try_for_each(|line| writeln!(f, "{}", escape_control(line)))
    }
}
