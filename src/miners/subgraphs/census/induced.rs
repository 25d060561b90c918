//! Converts the copies of numbered patterns to the induced copies of each isomorphism class.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};

use super::code::{Code, IN, MUTUAL, OUT, encode_pair};
use super::counter::{SCALE, count_copies};
use crate::Result;
use crate::graph::Graph;
use crate::pattern::graph::{PatternEdge, SmallGraph};
use crate::search::RunContext;

/// Returns each connected pattern of `node_count` nodes in canonical form, with its number of induced copies.
pub(in crate::miners::subgraphs) fn count_induced_patterns(
    graph: &Graph,
    node_count: usize,
    context: &RunContext,
) -> Result<Vec<(SmallGraph, u128)>> {
    let is_directed = graph.edges().iter().any(|edge| edge.directed);
    let copies = count_copies(graph, is_directed, node_count, context)?;
    let pairs = (0..node_count).array_combinations::<2>().collect_vec();
    let states: &[Option<usize>] =
        if is_directed { &[None, Some(MUTUAL), Some(OUT), Some(IN)] } else { &[None, Some(MUTUAL)] };
    let encode_states = |states: Vec<&Option<usize>>| {
        pairs
            .iter()
            .zip(states)
            .fold(0, |code, (&[a, b], state)| code | state.map_or(0, |state| encode_pair(a, b, state)))
    };
    let codes = pairs.iter().map(|_| states).multi_cartesian_product().map(encode_states);
    let forms: BTreeMap<Code, SmallGraph> =
        codes.filter_map(|code| Some((code, decode(code, node_count, is_directed)?))).collect();
    let mut classes = BTreeMap::<&SmallGraph, (Code, i128)>::new();
    forms.iter().for_each(|(&code, form)| classes.entry(form).or_insert((code, 0)).1 += copies[usize::from(code)]);

    let list_masks =
        |code: Code| pairs.iter().map(move |&[a, b]| code & encode_pair(a, b, MUTUAL)).filter(|&mask| mask != 0);
    let densest_first =
        classes.iter().map(|(&form, &(code, _))| (form, code)).sorted_by_key(|&(_, code)| list_masks(code).count());
    for (form, code) in densest_first.rev() {
        let induced_count = classes[form].1;
        let subsets = list_masks(code).powerset().map(|masks| masks.into_iter().sum::<Code>());
        for subpattern in subsets.filter(|&subset| subset != code).filter_map(|subset| forms.get(&subset)) {
            classes.get_mut(subpattern).expect("every form has a class").1 -= induced_count;
        }
    }
    let counts = classes.into_iter().map(|(form, (_, count))| (form.clone(), (count / SCALE) as u128));
    Ok(counts.sorted_by_key(|(form, _)| form.edges.len()).collect())
}

/// Returns the canonical form of `code`, or `None` if it is not connected.
fn decode(code: Code, node_count: usize, directed: bool) -> Option<SmallGraph> {
    let edges =
        iproduct!(0..node_count, 0..node_count).filter(|(source, target)| code >> (4 * source + target) & 1 == 1);
    let edges = edges.filter(|(source, target)| directed || source < target);
    let edges = edges.map(|(source, target)| PatternEdge { source, target, directed, label: 0 }).collect_vec();
    let masks = edges.iter().map(|edge| 1 << edge.source | 1 << edge.target).cycle().take(node_count * edges.len());
    let reached = masks.fold(1u32, |reached, mask| if reached & mask == 0 { reached } else { reached | mask });
    (reached.count_ones() as usize == node_count)
        .then(|| SmallGraph { vertices: vec![0; node_count], edges }.to_canonical())
}
