//! Enumerates and tests the answers of one query.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::index::AdjacencyIndex;
use super::resolved_query::ResolvedQuery;
use crate::graph::NodeId;
use crate::pattern::tree::{Column, Link, Template};

pub(crate) struct QueryMatcher<'a> {
    index: &'a AdjacencyIndex,
    template: &'a Template,
    key: &'a [u32],
    filters: &'a [(usize, Vec<u32>)],
    /// The value of each constant and of each assigned variable.
    bindings: Vec<Option<u32>>,
    /// Memoised results for branches without bound nodes, by the branch's root, that root's parent, and the root's
    /// value.
    cache: FxHashMap<(usize, usize, u32), bool>,
}

impl<'a> QueryMatcher<'a> {
    pub(crate) fn new(index: &'a AdjacencyIndex, query: &'a ResolvedQuery) -> Self {
        Self { filters: &query.filters, ..Self::from_template(index, &query.template, &query.key) }
    }

    pub(crate) fn from_template(index: &'a AdjacencyIndex, template: &'a Template, key: &'a [u32]) -> Self {
        let bindings = template.tree.nodes().map(|node| template.get_value(key, Column::Constant(node))).collect();
        Self { index, template, key, filters: &[], bindings, cache: FxHashMap::default() }
    }

    /// Visits the distinct value tuples of `variables` in lexicographic order.
    pub(crate) fn for_each_answer<B>(
        &mut self,
        variables: &[usize],
        visit: &mut impl FnMut(&[u32]) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.extend_tuple(variables, &mut Vec::new(), visit)
    }

    fn extend_tuple<B>(
        &mut self,
        variables: &[usize],
        tuple: &mut Vec<u32>,
        visit: &mut impl FnMut(&[u32]) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let Some(&variable) = variables.get(tuple.len()) else { return visit(tuple) };
        // The query is acyclic, so every candidate extends to a complete match and the search never backtracks in vain.
        for value in self.list_values(variable, None) {
            self.bindings[variable] = Some(value);
            tuple.push(value);
            let flow = self.extend_tuple(variables, tuple, visit);
            tuple.pop();
            self.bindings[variable] = None;
            flow?;
        }
        ControlFlow::Continue(())
    }

    /// The values of the first variable, in ascending order.
    pub(crate) fn list_first_variable_values(&mut self) -> Vec<u32> {
        self.list_values(self.template.find_first_variable(), None)
    }

    /// Whether some match assigns each `(variable, value)` pair of `values`.
    pub(crate) fn is_answer(&mut self, values: &[(usize, u32)]) -> bool {
        values.iter().for_each(|&(variable, value)| self.bindings[variable] = Some(value));
        let accepted = self.matches_subtree(values[0].0, None, values[0].1);
        values.iter().for_each(|&(variable, _)| self.bindings[variable] = None);
        accepted
    }

    /// The ascending values of `node` for which its subtree away from `from` matches. They are propagated from the
    /// subtree's bound nodes; if it has none, every node with a matching edge is tested.
    fn list_values(&mut self, node: usize, from: Option<usize>) -> Vec<u32> {
        let tree = &self.template.tree;
        let mut values: Option<Vec<u32>> = self.bindings[node].map(|value| vec![value]);
        let (bound_links, unbound_links): (Vec<Link>, Vec<Link>) =
            tree.get_child_links(node, from).partition(|link| self.has_bound_node(link.to, node));
        for link in bound_links {
            let (child_values, label) = (self.list_values(link.to, Some(node)), self.get_edge_label(link));
            let mut neighbours: Vec<u32> = child_values
                .into_iter()
                .flat_map(|value| self.index.get_neighbours(value, link.arrow.reversed(), label))
                .collect();
            neighbours.sort_unstable();
            neighbours.dedup();
            neighbours.retain(|value| values.as_ref().is_none_or(|candidates| candidates.binary_search(value).is_ok()));
            values = Some(neighbours);
        }
        let mut values = values.unwrap_or_else(|| match unbound_links.first() {
            Some(&link) => self.index.list_nodes_with_edge(link.arrow, self.get_edge_label(link)),
            None => (0..self.index.node_count() as u32).collect(),
        });
        values.retain(|&value| {
            self.is_compatible(node, value) && unbound_links.iter().all(|&link| self.matches_branch(node, value, link))
        });
        values
    }

    fn matches_subtree(&mut self, node: usize, from: Option<usize>, value: u32) -> bool {
        let mut child_links = self.template.tree.get_child_links(node, from);
        self.is_compatible(node, value) && child_links.all(|link| self.matches_branch(node, value, link))
    }

    /// Whether the branch along `link` matches when `node` has `value`.
    fn matches_branch(&mut self, node: usize, value: u32, link: Link) -> bool {
        let (index, label) = (self.index, self.get_edge_label(link));
        if let Some(next) = self.bindings[link.to] {
            return index.has_edge(value, link.arrow, label, next) && self.matches_subtree(link.to, Some(node), next);
        }
        let is_unbound = !self.has_bound_node(link.to, node);
        index.get_neighbours(value, link.arrow, label).any(|next| {
            if let Some(&is_match) = self.cache.get(&(link.to, node, next)).filter(|_| is_unbound) {
                return is_match;
            }
            let is_match = self.matches_subtree(link.to, Some(node), next);
            if is_unbound {
                self.cache.insert((link.to, node, next), is_match);
            }
            is_match
        })
    }

    fn has_bound_node(&self, node: usize, from: usize) -> bool {
        self.template.tree.branch_contains(node, from, &|node| self.bindings[node].is_some())
    }

    fn get_edge_label(&self, link: Link) -> Option<u32> {
        self.template.get_value(self.key, Column::EdgeLabel(link.edge))
    }

    /// Whether `value` has the label and the attributes that the query requires of `node`.
    fn is_compatible(&self, node: usize, value: u32) -> bool {
        let has_attribute = |attributes: &[u32]| {
            self.index.graph.iter_node_attributes(NodeId(value)).any(|other| attributes.binary_search(&other).is_ok())
        };
        self.has_label(node, value) && self.filters.iter().all(|filter| filter.0 != node || has_attribute(&filter.1))
    }

    fn has_label(&self, node: usize, value: u32) -> bool {
        self.template
            .get_value(self.key, Column::NodeLabel(node))
            .is_none_or(|label| self.index.has_label(value, label))
    }
}
