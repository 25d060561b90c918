//! Writes a pattern in the notation, and in English.

use std::fmt;

use itertools::Itertools;

use super::{GraphPattern, PatternLink};
use crate::pattern::name::{format_label, quote_name};
use crate::pattern::tree::Term;
use crate::text::{format_edge_verb, format_list};

impl GraphPattern {
    /// Returns the name of `node`. A `_` is numbered, so that several edges can refer to it.
    pub(crate) fn format_node_name(&self, node: usize) -> String {
        match &self.nodes[node].term {
            Term::Variable(name) => name.text.clone(),
            Term::Constant(name) => quote_name(&name.text),
            _ => format!("_{}", self.nodes[..=node].iter().filter(|other| other.term == Term::Existential).count()),
        }
    }

    /// Appends `node` with the edges to the `_` nodes beyond it, which have no name to write elsewhere.
    fn format_node(&self, node: usize, is_written: &mut [Vec<bool>; 2]) -> String {
        let (pattern_node, is_first) = (&self.nodes[node], !std::mem::replace(&mut is_written[0][node], true));
        let mut text =
            if pattern_node.term == Term::Existential { "_".to_owned() } else { self.format_node_name(node) };
        if is_first {
            text.extend(pattern_node.labels.first().map(|label| format!(":{}", format_label(&label.text))));
            text.extend(pattern_node.tests.iter().map(|(test, _)| format!(" {test}")));
        }
        text
    }

    /// Formats the link at `index` from its endpoint `node`, with all other links of a `_` at its far end.
    fn format_branch(&self, index: usize, node: usize, is_written: &mut [Vec<bool>; 2]) -> String {
        is_written[1][index] = true;
        let PatternLink { endpoints: [source, target], condition, .. } = &self.links[index];
        let label = condition.label.iter().map(|label| format_label(&label.text));
        let tests =
            condition.tests.iter().map(|(test, _)| test.to_string()).map(|text| text[1..text.len() - 1].to_owned());
        let items = label.chain(tests).join(", ");
        let line = if items.is_empty() { "-".to_owned() } else { format!("-[{items}]-") };
        let arrow = match (condition.is_reversible, *source == node) {
            (true, _) if items.is_empty() => "--".to_owned(),
            (true, _) => line,
            (false, true) => line + ">",
            (false, false) => format!("<{line}"),
        };
        let neighbour = if *source == node { *target } else { *source };
        let text = format!("{arrow} {}", self.format_node(neighbour, is_written));
        let is_branch = |other: &usize| {
            self.nodes[neighbour].term == Term::Existential
                && !is_written[1][*other]
                && self.links[*other].endpoints.contains(&neighbour)
        };
        let branches = (0..self.links.len()).filter(is_branch).collect_vec();
        match &branches.into_iter().map(|other| self.format_branch(other, neighbour, is_written)).collect_vec()[..] {
            [] => text,
            [branch] => format!("{text} {branch}"),
            branches => format!("{text} {{{}}}", branches.join(", ")),
        }
    }

    /// "Every a and b such that a links to b and it is false that b links to a."
    pub fn describe(&self) -> String {
        let format_name =
            |node: usize| if self.is_universal(node) { "any node".to_owned() } else { self.format_node_name(node) };
        let links = self.links.iter().map(|PatternLink { endpoints, condition, is_absent }| {
            let [source, target] = endpoints.map(format_name);
            let verb =
                format_edge_verb(condition.label.as_ref().map(|label| label.text.as_str()), !condition.is_reversible);
            let tests = condition.tests.iter().map(|(test, _)| format!(" with {}", test.describe())).join("");
            format!("{}{source} {verb} {target}{tests}", if *is_absent { "it is false that " } else { "" })
        });
        let node_conditions = self.nodes.iter().enumerate().flat_map(|(index, node)| {
            let labels = node.labels.iter().map(|label| format!("the label {}", quote_name(&label.text)));
            let conditions = labels.chain(node.tests.iter().map(|(test, _)| test.describe()));
            conditions.map(move |condition| format!("{} has {condition}", format_name(index)))
        });
        let inequalities = self.inequalities.iter().map(|nodes| nodes.map(format_name).join(" is not "));
        let distinctness = self.is_distinct.then(|| "all nodes differ".to_owned());
        let clauses = links.chain(node_conditions).chain(inequalities).chain(distinctness).collect_vec();
        let variables = self.iter_variables().map(|(_, name)| name).collect_vec();
        format!("Every {} such that {}.", format_list(&variables), format_list(&clauses))
    }
}

impl fmt::Display for GraphPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(tree) = &self.tree {
            return tree.fmt(f);
        }
        // Whether each node, and each link, has been written.
        let mut is_written = [vec![false; self.nodes.len()], vec![false; self.links.len()]];
        let is_named = |&node: &usize| self.nodes[node].term != Term::Existential;
        let mut parts = Vec::new();
        for index in (0..self.links.len()).sorted_by_key(|&index| !self.links[index].endpoints.iter().any(is_named)) {
            let PatternLink { endpoints, is_absent, .. } = &self.links[index];
            if !is_written[1][index] {
                let node = endpoints.iter().copied().find(is_named).unwrap_or(endpoints[0]);
                let (prefix, start) = (if *is_absent { "not " } else { "" }, self.format_node(node, &mut is_written));
                parts.push(format!("{prefix}{start} {}", self.format_branch(index, node, &mut is_written)));
            }
        }
        for (index, node) in self.nodes.iter().enumerate() {
            if !self.links.iter().any(|link| !link.is_absent && link.endpoints.contains(&index))
                && matches!(node.term, Term::Variable(_))
            {
                parts.push(self.format_node(index, &mut is_written));
            }
            parts.extend(
                node.labels
                    .iter()
                    .skip(1)
                    .map(|label| format!("{}:{}", self.format_node_name(index), format_label(&label.text))),
            );
        }
        parts.extend(self.inequalities.iter().map(|nodes| nodes.map(|node| self.format_node_name(node)).join(" != ")));
        f.write_str(&parts.join(", "))
    }
}
