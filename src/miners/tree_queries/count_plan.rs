//! The grouped count of a template, as a join that never lists its matches.
//!
//! The count starts at a *root*, which is a constant if there is one. Each branch at a node becomes a table of partial
//! counts: for each value of the node and each choice of the branch's constants and labels, the number of distinct
//! tuples of its variables. Sibling branches are joined on the node, and their counts are multiplied. A branch without
//! variables has no count, so it acts as a semi-join.
//!
//! Counts cannot be added across the values of an existential node, because two values may yield the same tuple. Each
//! connected group of existential nodes therefore becomes one table of the distinct tuples of its neighbours. That table
//! does not depend on which of them are constants, so a template shares it with its specialisations.

use std::sync::Arc;

use itertools::Itertools;

use super::equivalence::Equivalences;
use crate::levelwise::{Aggregate, Atom, CountSpec, Generator, GraphTables, Mirror, Table, Variable, insert_filter};
use crate::pattern::tree::{Arrow, Link, NodeKind, Template};
use crate::sql::FrequencyTable;

/// A constant restricts its branch if its candidates are at most this share of the nodes. Otherwise the unrestricted
/// branch costs little more, and other templates can share it.
const MAX_SELECTIVE_SHARE: f64 = 0.25;

/// An edge of the template, as a node and one of its links.
type DirectedEdge = (usize, Link);

pub(super) struct CountPlanner<'a, 'g> {
    pub template: &'a Template,
    /// The factors of the candidate table. The count has the same rows without them.
    pub candidates: &'a [Atom],
    pub graph: &'a GraphTables,
    pub generator: &'a mut Generator<'g>,
}

impl<'a> CountPlanner<'a, '_> {
    pub(super) fn define_count(mut self, spec: CountSpec) -> Arc<Table> {
        self.generator.set_may_overflow(self.may_overflow());
        let root = self.choose_root();
        let atoms = match self.template.tree.get_links(root).exactly_one() {
            // The statement that groups the only branch is the counting statement.
            Ok(link) => self.join_branch((root, link)).into_iter().chain(self.graph.get_label_atom(root)).collect(),
            Err(_) => self.join_node(root, None),
        };
        let atoms = self.join_candidates(atoms, root);
        let is_expensive = self.graph.model.estimate_grouped_join(&atoms, &spec.list_variables()).is_expensive();
        match is_expensive.then(|| self.find_mirror()).flatten() {
            Some(mirror) => {
                let half = self.group_atoms(&atoms, root, mirror.halve_spec(&spec));
                self.generator.define_mirrored_count(&half, &mirror, spec)
            }
            None => self.group_atoms(&atoms, root, spec),
        }
    }

    fn group_atoms(&mut self, atoms: &[Atom], root: usize, mut spec: CountSpec) -> Arc<Table> {
        if let Some((sets, element)) = self.find_overlap(root) {
            match self.generator.define_overlap_count(&sets, element, self.candidates, spec) {
                Ok(table) => return table,
                Err(unused_spec) => spec = unused_spec,
            }
        }
        self.generator.define_count(atoms, spec)
    }

    /// An automorphism that exchanges two constants. Their columns come first.
    fn find_mirror(&self) -> Option<Mirror> {
        let pairs = (0..self.template.count_nodes(NodeKind::Constant)).array_combinations();
        let automorphisms = Equivalences::new(self.template).automorphisms;
        let (exchanged_columns, map) = (pairs.cartesian_product(&automorphisms))
            .find(|&([first, second], map)| map.columns[first] == second && map.columns[second] == first)?;
        Some(Mirror { exchanged_columns, permutation: map.columns.to_vec() })
    }

    /// For a template with one variable: its answers for each candidate, without the branch of `omitted`.
    #[cfg(feature = "trino")]
    pub(super) fn list_answers_without(mut self, omitted: Link) -> Atom {
        let mut atoms = self.join_node(self.template.find_first_variable(), Some(omitted.to));
        self.candidates.iter().for_each(|filter| insert_filter(&mut atoms, filter.clone()));
        self.generator.project(&atoms, Aggregate::Distinct, |_| true)
    }

    /// Counts the member graphs with an answer instead. `members` has the member graph of each node.
    pub(super) fn define_member_count(self, members: &Arc<Table>, spec: CountSpec) -> Arc<Table> {
        let (root, node_count) = (self.choose_root(), self.template.tree.node_count());
        let mut template = Template { kinds: vec![NodeKind::Existential; node_count], ..self.template.clone() };
        template.kinds[root] = NodeKind::Variable;
        let Self { candidates, graph, generator, .. } = self;
        let mut atoms = CountPlanner { template: &template, candidates, graph, generator }.join_node(root, None);
        atoms.push(Atom::new(members, [root, node_count].map(Variable::Node)));
        candidates.iter().for_each(|filter| insert_filter(&mut atoms, filter.clone()));
        let graphs = generator.project(&atoms, Aggregate::Distinct, |variable| variable != Variable::Node(root));
        generator.define_count(&[graphs], spec)
    }

    /// A leaf constant with few candidates, or else the most central variable, whose branches are the smallest.
    fn choose_root(&self) -> usize {
        let tree = &self.template.tree;
        let rank_constant = |&node: &usize| {
            (tree.get_links(node).count() > 1, self.find_candidates(node).map(|atom| atom.estimated_rows as u64))
        };
        let count_branch_nodes = |node, link: Link| {
            tree.nodes().filter(|&other| tree.branch_contains(link.to, node, &|member| member == other)).count()
        };
        let rank_variable = |&node: &usize| tree.get_links(node).map(|link| count_branch_nodes(node, link)).max();
        (self.template.iter_nodes(NodeKind::Constant).min_by_key(rank_constant))
            .or_else(|| self.template.iter_nodes(NodeKind::Variable).min_by_key(rank_variable))
            .expect("a template has a variable")
    }

    /// Adds the candidates to `atoms` as semi-joins. Those of the root drive the join instead, if that costs less.
    fn join_candidates(&self, atoms: Vec<Atom>, root: usize) -> Vec<Atom> {
        let driver = self.find_candidates(root);
        let order_atoms = |driver: Option<&Atom>| {
            let mut ordered = Vec::from_iter(driver.map(|driver| self.assume_hubs(driver.clone())));
            ordered.extend_from_slice(&atoms);
            let is_filter = |atom: &&Atom| driver.is_none_or(|driver| !Arc::ptr_eq(&driver.table, &atom.table));
            self.candidates.iter().filter(is_filter).for_each(|filter| insert_filter(&mut ordered, filter.clone()));
            ordered
        };
        let keys = self.template.columns.iter().map(|&column| column.into()).collect_vec();
        let estimate_cost = |atoms: &[Atom]| self.graph.model.estimate_grouped_join(atoms, &keys).cost;
        let is_cheaper = |driven: &Vec<Atom>| {
            // Candidates with one constant only remove rows from the join.
            let is_constant = |variable: &Variable| matches!(variable, Variable::Node(_));
            driver.is_some_and(|driver| driver.iter_variables().filter(is_constant).count() == 1)
                || estimate_cost(driven) <= estimate_cost(&order_atoms(None))
        };
        driver.map(|driver| order_atoms(Some(driver))).filter(is_cheaper).unwrap_or_else(|| order_atoms(None))
    }

    /// The atoms at a node that is not existential: its label, and a table for each branch but the one towards `from`.
    fn join_node(&mut self, node: usize, from: Option<usize>) -> Vec<Atom> {
        let links = self.template.tree.get_child_links(node, from);
        let mut atoms = links.map(|link| self.count_branch((node, link))).collect_vec();
        atoms.extend(self.graph.get_label_atom(node));
        Atom::sort_canonically(&mut atoms);
        atoms
    }

    /// The partial counts of a branch: its variables are summed out, and the node at which it starts remains.
    fn count_branch(&mut self, edge @ (node, _): DirectedEdge) -> Atom {
        let mut atoms = self.join_branch(edge);
        let is_selective = |atom: &&Atom| atom.estimated_rows <= MAX_SELECTIVE_SHARE * self.graph.model.node_count();
        let restriction = self
            .list_boundary(edge)
            .into_iter()
            .find_map(|(_, link)| Some((self.find_candidates(link.to).filter(is_selective)?, Variable::Node(link.to))));
        if let Some((candidates, constant)) = restriction {
            let candidates = std::slice::from_ref(candidates);
            let values = self.generator.project(candidates, Aggregate::Distinct, |variable| variable == constant);
            atoms.insert(0, self.assume_hubs(values));
        }
        let kinds = &self.template.kinds;
        self.generator.project(&atoms, Aggregate::Sum, |variable| match variable {
            Variable::Node(other) => other == node || kinds[other] == NodeKind::Constant,
            _ => true,
        })
    }

    /// The atoms of a branch: a table that leads to the nearest nodes which are not existential, and the atoms at those.
    fn join_branch(&mut self, edge @ (node, link): DirectedEdge) -> Vec<Atom> {
        let mut boundary = self.list_boundary(edge);
        // Behind an existential node, one variable without constants below it is counted instead of listed.
        let is_countable = |&(_, &(center, end)): &(usize, &DirectedEdge)| {
            center != node && !self.template.branch_contains(end.to, center, NodeKind::Constant)
        };
        let rank_end =
            |&(_, &(_, end)): &(usize, &DirectedEdge)| (self.template.tree.get_links(end.to).count(), end.arrow);
        let first_atom = match boundary.iter().enumerate().filter(is_countable).min_by_key(rank_end) {
            Some((index, _)) => self.count_variable(boundary.remove(index)),
            None => self.list_tuples((node, link)),
        };
        let mut atoms = vec![first_atom];
        boundary.into_iter().for_each(|(from, end)| atoms.extend(self.join_node(end.to, Some(from))));
        atoms
    }

    /// For each tuple of the other neighbours of an existential group, the count of the branch from `center` to `end`.
    fn count_variable(&mut self, (center, end): DirectedEdge) -> Atom {
        let groups = self.join_existential_node(center, end.to);
        let mut atoms = vec![self.graph.get_edge_atom(end.edge, [center, end.to], end.arrow)];
        atoms.extend(self.join_node(end.to, Some(center)));
        let sets = self.generator.project(&atoms, Aggregate::Sum, |_| true);
        self.generator.count_union(&groups, &sets, [center, end.to].map(Variable::Node), &[])
    }

    /// The distinct tuples of the start of a branch, its nearest nodes that are not existential, and the labels between.
    fn list_tuples(&mut self, (node, link): DirectedEdge) -> Atom {
        let edge_atom = self.graph.get_edge_atom(link.edge, [node, link.to], link.arrow);
        if self.template.kinds[link.to] != NodeKind::Existential {
            return edge_atom;
        }
        let atoms = [vec![edge_atom], self.join_existential_node(link.to, node)].concat();
        self.generator.project(&atoms, Aggregate::Distinct, |variable| variable != Variable::Node(link.to))
    }

    /// The atoms at an existential node: its label, and the tuples of each branch but the one towards `from`.
    fn join_existential_node(&mut self, node: usize, from: usize) -> Vec<Atom> {
        let links = self.template.tree.get_child_links(node, Some(from));
        let mut atoms = links.map(|link| self.list_tuples((node, link))).collect_vec();
        atoms.extend(self.graph.get_label_atom(node));
        Atom::sort_canonically(&mut atoms);
        atoms
    }

    /// The edges at which a branch first reaches a node that is not existential.
    fn list_boundary(&self, edge @ (node, link): DirectedEdge) -> Vec<DirectedEdge> {
        if self.template.kinds[link.to] != NodeKind::Existential {
            return vec![edge];
        }
        let links = self.template.tree.get_child_links(link.to, Some(node));
        links.flat_map(|next| self.list_boundary((link.to, next))).collect()
    }

    /// If the template counts the common neighbours of two constants: their edges, and the variable between them.
    fn find_overlap(&self, root: usize) -> Option<([Atom; 2], Variable)> {
        let Template { tree, kinds, .. } = self.template;
        let first = tree.get_links(root).exactly_one().ok()?;
        let second = tree.get_child_links(first.to, Some(root)).exactly_one().ok()?;
        let is_overlap = tree.node_count() == 3
            && [root, second.to].iter().all(|&node| kinds[node] == NodeKind::Constant)
            && !self.graph.labels.uses_node_labels();
        let get_atom = |(node, link): DirectedEdge| self.graph.get_edge_atom(link.edge, [node, link.to], link.arrow);
        is_overlap.then(|| ([(root, first), (first.to, second)].map(get_atom), Variable::Node(first.to)))
    }

    fn find_candidates(&self, node: usize) -> Option<&'a Atom> {
        self.candidates.iter().find(|atom| atom.has_variable(Variable::Node(node)))
    }

    /// Corrects the estimates for a join that starts at `candidates`, because frequent constants are mostly hubs.
    fn assume_hubs(&self, mut candidates: Atom) -> Atom {
        for binding in &mut candidates.bindings {
            if let Variable::Node(node) = binding.variable {
                let link = self.template.tree.get_links(node).next().expect("a template has an edge");
                binding.skew = if link.arrow == Arrow::In { [0, 1] } else { [1, 0] };
            }
        }
        candidates
    }

    /// Whether a count of the template can exceed 63 bits in this graph.
    fn may_overflow(&self) -> bool {
        let (model, template) = (&self.graph.model, self.template);
        let (node_count, edge_count) = (model.node_count() as u64, template.tree.edges().len() as u32);
        let max_tuples = node_count.saturating_pow(template.count_nodes(NodeKind::Variable) as u32);
        let max_matches = node_count.saturating_mul(model.max_degree.saturating_pow(edge_count));
        max_tuples.min(max_matches) >= FrequencyTable::OVERFLOW
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::GraphBuilder;
    use crate::levelwise::{AdjacencyIndex, Counting, EngineChoice, GraphSelection, Labels, Plan};
    use crate::miners::tree_queries::enumerator::TemplateEnumerator;
    use crate::pattern::tree::Tree;
    use crate::search::{Limits, RunContext, TaskContext};
    use crate::sql::Dialect;

    /// Counts the star with seven leaf variables, in a graph with one hub for each element of `hub_degrees`.
    fn count_stars(hub_degrees: &[u64]) -> u64 {
        let mut builder = GraphBuilder::default();
        for (hub, &degree) in hub_degrees.iter().enumerate() {
            (0..degree).for_each(|leaf| builder.add_triple(&format!("hub {hub}"), "", &leaf.to_string()));
        }
        let index = Arc::new(AdjacencyIndex::new(Arc::new(builder.finish())));
        let selection = GraphSelection { labels: Labels::None, filter: Default::default() };
        let graph = &GraphTables::from_index(1, &index, selection);
        let enumerator = TemplateEnumerator { arrows: &[Arrow::Out], has_edge_labels: false, has_node_labels: false };
        let mut star = Tree::default();
        (0..7).for_each(|_| _ = star.add_child(0, Arrow::Out));
        let template = &enumerator.canonicalize(&star, &[NodeKind::Variable; 8]).0;
        let generator = &mut Generator::new(&graph.model, Dialect::Sqlite);
        let spec = CountSpec::new("f1".to_owned(), "", &[], 1);
        let count = CountPlanner { template, candidates: &[], graph, generator }.define_count(spec);
        let rows = RunContext::run_with_limits(&Limits::default(), &TaskContext::default(), |context| {
            let choice = EngineChoice::Sqlite(Counting::Sql);
            choice.open_engine(&graph.model, context)?.collect_rows(vec![Plan::from_table(count)], context)
        });
        rows.unwrap()[0].count(0)
    }

    #[test]
    fn products_and_sums_are_exact_up_to_63_bits_and_saturate_beyond() {
        assert_eq!(count_stars(&[511, 3]), 511u64.pow(7) + 3u64.pow(7));
        assert_eq!(count_stars(&[600]), FrequencyTable::OVERFLOW);
        assert_eq!(count_stars(&[500, 500]), FrequencyTable::OVERFLOW);
    }
}
