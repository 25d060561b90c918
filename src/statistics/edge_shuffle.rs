//! Degree-preserving randomisation by double edge swaps.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashSet;

use crate::Result;
use crate::graph::{Collection, Edge, Graph, NodeId};
use crate::search::TaskContext;

/// The number of attempted swaps per pair. Each attempt involves two pairs.
const ATTEMPTS_PER_PAIR: usize = 10;

/// Among at least this many pairs, every attempt is a cache miss, and in a sparse graph nearly all succeed. The first
/// pair of an attempt is then taken in turn, and the attempts end after this many swaps per pair.
const MIN_PAIRS_FOR_SWEEPS: usize = 50_000;
const MIN_SWEPT_CLASS_LEN: usize = 100;
const SWAPS_PER_SWEPT_PAIR: usize = 2;

const CANCELLATION_CHECK_INTERVAL: usize = 1 << 16;

/// A set of pairs whose ids are at most the largest initial one.
enum PairSet {
    /// A bit matrix, if that is no larger than a hash table. It then has far fewer cache misses.
    Dense {
        bits: FixedBitSet,
        id_count: usize,
        pair_count: usize,
    },
    Sparse(FxHashSet<[u32; 2]>),
}

impl PairSet {
    fn new(pairs: impl Iterator<Item = [u32; 2]> + Clone) -> Self {
        const MAX_BITS_PER_PAIR: usize = 128;
        let id_count = pairs.clone().flatten().max().map_or(0, |id| id as usize + 1);
        let pair_count = pairs.clone().count();
        if id_count.saturating_mul(id_count) > pair_count * MAX_BITS_PER_PAIR {
            return Self::Sparse(pairs.collect());
        }
        let mut set = Self::Dense { bits: FixedBitSet::with_capacity(id_count * id_count), id_count, pair_count };
        pairs.for_each(|pair| set.set(pair, true));
        set
    }

    /// The number of pairs, which a swap does not change.
    fn len(&self) -> usize {
        match self {
            Self::Dense { pair_count, .. } => *pair_count,
            Self::Sparse(pairs) => pairs.len(),
        }
    }

    fn contains(&self, pair: [u32; 2]) -> bool {
        match self {
            Self::Dense { bits, id_count, .. } => bits.contains(pair[0] as usize * id_count + pair[1] as usize),
            Self::Sparse(pairs) => pairs.contains(&pair),
        }
    }

    fn set(&mut self, pair: [u32; 2], is_member: bool) {
        match self {
            Self::Dense { bits, id_count, .. } => bits.set(pair[0] as usize * *id_count + pair[1] as usize, is_member),
            Self::Sparse(pairs) if is_member => _ = pairs.insert(pair),
            Self::Sparse(pairs) => _ = pairs.remove(&pair),
        }
    }
}

/// Pairs of ids, with the set of pairs that a swap must not create.
pub(super) struct PairSwapper {
    occupied: PairSet,
    /// Whether `[a, b]` also occupies `[b, a]`.
    is_symmetric: bool,
    /// Whether both ids of a pair are nodes, so that `[a, a]` is a loop.
    forbids_loops: bool,
}

impl PairSwapper {
    /// For pairs whose two ids are of different kinds.
    pub(super) fn for_bipartite(pairs: &[[u32; 2]]) -> Self {
        Self { occupied: PairSet::new(pairs.iter().copied()), is_symmetric: false, forbids_loops: false }
    }

    fn for_nodes(pairs: impl Iterator<Item = [u32; 2]> + Clone, is_symmetric: bool) -> Self {
        let mut swapper = Self { occupied: PairSet::Sparse(FxHashSet::default()), is_symmetric, forbids_loops: true };
        swapper.occupied = PairSet::new(pairs.map(|pair| swapper.get_key(pair)));
        swapper
    }

    fn get_key(&self, [first, second]: [u32; 2]) -> [u32; 2] {
        if self.is_symmetric && second < first { [second, first] } else { [first, second] }
    }

    /// Repeatedly exchanges the second ids of two random `pairs`. If `may_reverse`, a pair has no orientation.
    pub(super) fn swap_pairs(
        &mut self,
        pairs: &mut [[u32; 2]],
        may_reverse: bool,
        random: &mut ChaCha8Rng,
        task: &TaskContext,
    ) -> Result<()> {
        let (pair_count, uses_sweeps) = (pairs.len() as u32, self.occupied.len() >= MIN_PAIRS_FOR_SWEEPS);
        let mut swap_count = 0;
        for attempt in 0..pairs.len() * ATTEMPTS_PER_PAIR {
            if attempt.is_multiple_of(CANCELLATION_CHECK_INTERVAL) {
                task.check_cancelled()?;
            }
            let mut indices = [(); 2].map(|()| random.random_range(0..pair_count) as usize);
            if uses_sweeps && pairs.len() >= MIN_SWEPT_CLASS_LEN {
                indices[0] = attempt % pairs.len();
                if indices[0] == 0 && swap_count > SWAPS_PER_SWEPT_PAIR * pairs.len() {
                    break;
                }
            }
            if may_reverse && random.random() {
                pairs[indices[0]].reverse();
            }
            let [first, second] = indices.map(|index| pairs[index]);
            let swapped = [[first[0], second[1]], [second[0], first[1]]];
            let is_allowed = |&pair: &[u32; 2]| {
                !(self.forbids_loops && pair[0] == pair[1] || self.occupied.contains(self.get_key(pair)))
            };
            if swapped.iter().all(is_allowed) {
                swap_count += 1;
                for (index, pair) in indices.into_iter().zip(swapped) {
                    self.occupied.set(self.get_key(pairs[index]), false);
                    self.occupied.set(self.get_key(pair), true);
                    pairs[index] = pair;
                }
            }
        }
        Ok(())
    }
}

/// The edges that move together: all with the same endpoints and label, and those of a mutual pair in reverse.
struct EdgeBundle<'a> {
    /// For a bundle without an orientation, the first node has the lower label.
    endpoints: [u32; 2],
    forward: &'a [Edge],
    backward: &'a [Edge],
}

impl EdgeBundle<'_> {
    fn is_symmetric(&self) -> bool {
        !self.forward[0].directed || !self.backward.is_empty()
    }

    fn move_edges(&self, new_endpoints: [u32; 2]) -> impl Iterator<Item = Edge> {
        self.forward.iter().chain(self.backward).map(move |edge| {
            let [first, second] = new_endpoints.map(NodeId);
            let is_forward = if edge.directed { edge.source.0 == self.endpoints[0] } else { first <= second };
            let (source, target) = if is_forward { (first, second) } else { (second, first) };
            Edge { source, target, ..*edge }
        })
    }
}

/// Swaps endpoints between edges that have the same label, direction and endpoint labels. Loops stay. If
/// `preserves_mutual_pairs`, a mutual pair is swapped only with another, and no swap creates one. With a
/// `collection`, both edges are in the same member graph.
pub(super) fn swap_edges(
    graph: &mut Graph,
    preserves_mutual_pairs: bool,
    collection: Option<&Collection>,
    random: &mut ChaCha8Rng,
    task: &TaskContext,
) -> Result<()> {
    let (mut new_edges, mut edges): (Vec<Edge>, Vec<Edge>) =
        graph.edges.iter().partition(|edge| edge.source == edge.target);
    edges.sort_by_key(|edge| (edge.label, edge.directed));
    let label_sets = graph.combine_labels().node_labels.clone();
    let get_node_labels = |bundle: &EdgeBundle| bundle.endpoints.map(|node| label_sets[node as usize]);
    for relation in edges.chunk_by(|a, b| (a.label, a.directed) == (b.label, b.directed)) {
        let is_symmetric = preserves_mutual_pairs || !relation[0].directed;
        let mut bundles = build_bundles(relation, preserves_mutual_pairs && relation[0].directed);
        for bundle in &mut bundles {
            if bundle.is_symmetric() && !get_node_labels(bundle).is_sorted() {
                bundle.endpoints.reverse();
            }
        }
        let get_class = |bundle: &EdgeBundle| {
            let member = collection.map(|collection| collection.get_member(NodeId(bundle.endpoints[0])));
            (member, bundle.is_symmetric(), get_node_labels(bundle))
        };
        bundles.sort_by_key(get_class);
        let mut swapper = PairSwapper::for_nodes(bundles.iter().map(|bundle| bundle.endpoints), is_symmetric);
        for class in bundles.chunk_by(|a, b| get_class(a) == get_class(b)) {
            let (_, is_symmetric, [first_label, second_label]) = get_class(&class[0]);
            let mut pairs = class.iter().map(|bundle| bundle.endpoints).collect_vec();
            swapper.swap_pairs(&mut pairs, is_symmetric && first_label == second_label, random, task)?;
            new_edges.extend(class.iter().zip(pairs).flat_map(|(bundle, pair)| bundle.move_edges(pair)));
        }
    }
    new_edges.sort_unstable();
    graph.edges = new_edges;
    Ok(())
}

/// `relation` is sorted by source and target.
fn build_bundles(relation: &[Edge], joins_mutual_pairs: bool) -> Vec<EdgeBundle<'_>> {
    let get_endpoints = |edge: &Edge| [edge.source.0, edge.target.0];
    let groups = relation.chunk_by(|a, b| get_endpoints(a) == get_endpoints(b)).collect_vec();
    let keys = groups.iter().map(|group| get_endpoints(&group[0])).collect_vec();
    let build_bundle = |&forward: &_| {
        let forward: &[Edge] = forward;
        let [source, target] = get_endpoints(&forward[0]);
        let reverse_index = joins_mutual_pairs.then(|| keys.binary_search(&[target, source]).ok()).flatten();
        let backward = reverse_index.map_or(&[][..], |index| groups[index]);
        (backward.is_empty() || source < target).then_some(EdgeBundle {
            endpoints: [source, target],
            forward,
            backward,
        })
    };
    groups.iter().filter_map(build_bundle).collect()
}
