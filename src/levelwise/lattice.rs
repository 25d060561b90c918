//! The level loop: the outer loop over node counts, and the inner loop from general templates to specific ones.

use std::collections::BTreeSet;

use crate::Result;
use crate::search::RunContext;

/// A space of templates, partially ordered by generality within each node count.
pub(crate) trait Lattice {
    type Template: Ord;

    /// The most general templates with `node_count` nodes, in the order in which they are counted. It is called once
    /// for each node count, in ascending order from 2.
    fn list_most_general(&mut self, node_count: usize) -> Vec<Self::Template>;

    /// The immediate specialisations of `template` that have the same node count.
    fn list_children(&self, _template: &Self::Template) -> Vec<Self::Template> {
        Vec::new()
    }
}

/// A position in the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Level {
    pub node_count: usize,
    /// The number of specialisation steps from the most general templates.
    pub depth: usize,
}

/// Calls `count_level` for each non-empty level, in an order that depends only on `lattice`.
///
/// `count_level` returns the templates to specialise. Their distinct children, sorted, form the next level.
pub(crate) fn search_levels<L: Lattice>(
    lattice: &mut L,
    max_nodes: usize,
    context: &RunContext,
    mut count_level: impl FnMut(Level, Vec<L::Template>) -> Result<Vec<L::Template>>,
) -> Result<()> {
    for node_count in 2..=max_nodes {
        let (mut level, mut templates) = (Level { node_count, depth: 0 }, lattice.list_most_general(node_count));
        while !templates.is_empty() {
            context.check_cancelled()?;
            let parents = count_level(level, templates)?;
            let children: BTreeSet<_> = parents.iter().flat_map(|parent| lattice.list_children(parent)).collect();
            templates = children.into_iter().collect();
            level.depth += 1;
        }
    }
    Ok(())
}
