//! Equivalences between the rows of one template: automorphisms, and folds that remove redundant branches.

use itertools::Itertools;

use crate::pattern::tree::{Key, Mapping, NodeKind, Template};

#[derive(Clone, Debug)]
pub(super) struct Equivalences {
    /// The template's automorphisms, without the identity.
    pub automorphisms: Vec<Mapping>,
    /// Retractions onto a proper subtree that fix the variables. A key that one of them preserves is not a core.
    pub folds: Vec<Mapping>,
}

impl Equivalences {
    pub(super) fn new(template: &Template) -> Self {
        let kinds = &template.kinds;
        let get_degree = |node| template.tree.get_links(node).count();
        let mut automorphisms = template.find_mappings(template, |node, image| {
            kinds[node] == kinds[image] && get_degree(node) == get_degree(image)
        });
        automorphisms.retain(|map| !is_identity(map) && map.nodes.iter().all_unique());
        Self { automorphisms, folds: Self::find_folds(template) }
    }

    /// Returns the folds whose conditions on a key are minimal, in ascending order of their condition count.
    pub(super) fn find_folds(template: &Template) -> Vec<Mapping> {
        let kinds = &template.kinds;
        let mut folds = template.find_mappings(template, |node, image| match kinds[node] {
            NodeKind::Variable => node == image,
            NodeKind::Existential => true,
            NodeKind::Constant => kinds[image] == NodeKind::Constant,
        });
        // Every non-injective endomorphism has a power that is a retraction, so retractions suffice.
        folds.retain(|map| !is_identity(map) && map.nodes.iter().all(|&image| map.nodes[image] == image));
        let count_conditions =
            |map: &Mapping| map.columns.iter().enumerate().filter(|&(column, &image)| column != image).count();
        folds.sort_by_key(count_conditions);
        let mut minimal_folds: Vec<Mapping> = Vec::new();
        for fold in folds {
            // The column map of a retraction, read as a key, is the most general key that the retraction preserves.
            let most_general: Key = fold.columns.iter().map(|&column| column as u32).collect();
            if !minimal_folds.iter().any(|other| other.preserves_key(&most_general)) {
                minimal_folds.push(fold);
            }
        }
        minimal_folds
    }

    /// Whether no key is a core, by the paper's redundancy lemma.
    pub(super) fn is_always_redundant(&self) -> bool {
        self.folds.first().is_some_and(|fold| fold.columns.iter().copied().eq(0..fold.columns.len()))
    }

    /// Whether `key` is a core and the minimum of its orbit under the automorphisms.
    #[inline]
    pub(super) fn is_representative(&self, key: &[u32]) -> bool {
        let is_minimum = |map: &Mapping| map.columns.iter().map(|&column| &key[column]).ge(key);
        self.automorphisms.iter().all(is_minimum) && !self.folds.iter().any(|fold| fold.preserves_key(key))
    }

    /// The minimum of the orbit of `key` under the automorphisms.
    #[inline]
    pub(super) fn canonicalize_key(&self, key: Key) -> Key {
        match self.automorphisms.iter().map(|map| map.project_key(&key)).min() {
            Some(image) if image < key => image,
            _ => key,
        }
    }
}

fn is_identity(map: &Mapping) -> bool {
    map.nodes.iter().copied().eq(0..map.nodes.len())
}
