//! Enumerates all matches of one rule of a model, without the work limits of prediction.

use std::ops::ControlFlow;

use super::constant_rules::NO_NODE;
use super::snapshot::Snapshot;
use super::walk::Body;
use crate::Result;
use crate::search::TaskContext;

/// A rule of a model, without its measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RuleStructure {
    /// The head is an arc of `x1` in this relation.
    pub head_relation: u32,
    /// A path from `x1`. It is empty in a prior, and has one edge in any other rule with a constant.
    pub body: Body,
    /// The end of the head: `x1` itself for [`NO_NODE`], and the end of the body for `None`.
    pub constant: Option<u32>,
    /// The end of the body, if that is a constant.
    pub body_node: Option<u32>,
}

impl RuleStructure {
    /// Returns the end of the head for the match `path`, and whether `snapshot` has that arc.
    pub(crate) fn check_head(&self, snapshot: &Snapshot, path: &[u32]) -> (u32, bool) {
        let end = self.constant.map_or(path[path.len() - 1], |node| if node == NO_NODE { path[0] } else { node });
        (end, snapshot.get_neighbours(path[0], self.head_relation).binary_search(&end).is_ok())
    }

    /// Calls `visit` with the nodes of each match of the body, by ascending `x1`, until it breaks. In a rule without a
    /// constant, the nodes of a match are distinct.
    pub(crate) fn visit_matches(
        &self,
        snapshot: &Snapshot,
        task: &TaskContext,
        visit: &mut dyn FnMut(&[u32]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        for node in 0..snapshot.domain.node_count as u32 {
            if self.extend_match(snapshot, task, &mut vec![node], 0, visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// `min_rank` is the earliest time rank that the next edge of an ordered body may have.
    fn extend_match(
        &self,
        snapshot: &Snapshot,
        task: &TaskContext,
        path: &mut Vec<u32>,
        min_rank: u32,
        visit: &mut dyn FnMut(&[u32]) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        task.check_cancelled()?;
        let Some(&relation) = self.body.relations().get(path.len() - 1) else { return visit(path) };
        for arc in snapshot.find_row(path[path.len() - 1], relation).arcs() {
            let node = snapshot.neighbours[arc];
            let is_allowed = if self.constant.is_some() {
                self.body_node.is_none_or(|end| end == node)
            } else {
                !path.contains(&node)
            };
            let rank = if self.body.is_ordered { snapshot.find_time_rank(arc, min_rank) } else { Some(0) };
            if let Some(rank) = rank.filter(|_| is_allowed) {
                path.push(node);
                if self.extend_match(snapshot, task, path, rank, visit)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                path.pop();
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
