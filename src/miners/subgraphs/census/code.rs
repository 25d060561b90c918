//! Small directed patterns as bit sets. A pair of adjacent nodes has a *state*: one-way in either direction, or mutual.

/// The states of a pair, relative to its first node. An undirected graph has only the first.
pub(super) const MUTUAL: usize = 0;
pub(super) const OUT: usize = 1;
pub(super) const IN: usize = 2;

/// A pattern with numbered nodes: bit `4 * source + target` is set for each of its edges.
pub(super) type Code = u16;

#[inline]
pub(super) fn reverse_state(state: usize) -> usize {
    [MUTUAL, IN, OUT][state]
}

#[inline]
pub(super) fn encode_pair(first: usize, second: usize, state: usize) -> Code {
    Code::from(state != IN) << (4 * first + second) | Code::from(state != OUT) << (4 * second + first)
}

#[inline]
pub(super) fn encode<const N: usize>(pairs: [(usize, usize, usize); N]) -> Code {
    pairs.into_iter().fold(0, |code, (first, second, state)| code | encode_pair(first, second, state))
}
