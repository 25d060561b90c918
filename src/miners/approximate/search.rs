//! Level-wise search for the frequent connected sets.

use std::ops::Range;

use super::copy_significance::CopyTester;
use super::enumeration::SetEnumerator;
use super::network::Network;
use super::occurrences::are_disjoint;
use super::shape_significance::{PatternTest, ShapeTester};
use super::storage::{PatternRows, PatternWriter, StoredPattern};
use super::support::{NodeSet, Shape, SupportCounter, SupportResult};
use super::template::{PerNode, Template};
use crate::Result;
use crate::graph::NodeId;

const SINGLE_NODES_PER_TASK: usize = 64;

pub(super) enum PatternTester<'a> {
    Disabled,
    Shapes(Box<ShapeTester<'a>>),
    Copies(Box<CopyTester<'a>>),
}

/// Writes the maximal patterns, or with `stores_all` all frequent patterns, in ascending order of size. It ends
/// after the patterns of `last_size` nodes. If that is below `max_nodes`, their maximality is left undecided.
pub(super) fn search_patterns(
    counter: &SupportCounter,
    tester: &PatternTester,
    (max_nodes, last_size): (usize, usize),
    stores_all: bool,
    writer: &mut PatternWriter,
) -> Result<()> {
    let (network, context) = (counter.network, counter.context);
    let mut search = PatternSearch {
        counter,
        tester,
        max_nodes,
        stores_all,
        decides_maximality: last_size >= max_nodes,
        enumerator: SetEnumerator::new(network, counter.min_support),
    };
    // The concatenated sets of the previous size that may have a frequent extension.
    let mut parents: Vec<NodeId> = Vec::new();
    for size in 1..=max_nodes.min(last_size) {
        if size == 3 {
            search.enumerator = SetEnumerator::from_edges(network, parents.as_chunks().0.iter().copied());
        }
        let tasks = if size == 1 {
            split_nodes_into_tasks(network)
        } else {
            search.enumerator.split_into_tasks(&parents, size - 1)
        };
        context.start_stage(format!("patterns of size {size}"), Some(tasks.len() as u64));
        let mut children: Vec<NodeId> = Vec::new();
        let settings = writer.settings;
        let run_task = |task: Range<usize>| {
            let mut output = TaskOutput { rows: PatternRows::new(settings), parents: Vec::new() };
            if size == 1 {
                let empty_set = counter.create_set(&[]);
                task.map(|node| NodeId(node as u32))
                    .try_for_each(|node| search.visit_set(&empty_set, node, &mut output))?;
            } else {
                parents[task].chunks(size - 1).try_for_each(|parent| search.visit_children(parent, &mut output))?;
            }
            Ok(output)
        };
        context.par_map_ordered(tasks, run_task, |output| {
            if children.len() + output.parents.len() > children.capacity() {
                context.reserve_memory(size_of_val(&children[..]))?;
            }
            children.extend(output.parents);
            writer.write_patterns(network, output.rows)
        })?;
        parents = children;
        writer.counts.complete_size = size;
    }
    Ok(())
}

fn split_nodes_into_tasks(network: &Network) -> Vec<Range<usize>> {
    let node_count = network.graph.node_count();
    (0..node_count)
        .step_by(SINGLE_NODES_PER_TASK)
        .map(|start| start..node_count.min(start + SINGLE_NODES_PER_TASK))
        .collect()
}

struct TaskOutput {
    rows: PatternRows,
    parents: Vec<NodeId>,
}

struct PatternSearch<'a, 't> {
    counter: &'a SupportCounter<'a>,
    tester: &'a PatternTester<'t>,
    max_nodes: usize,
    stores_all: bool,
    decides_maximality: bool,
    enumerator: SetEnumerator<'a>,
}

impl PatternSearch<'_, '_> {
    fn visit_children(&self, parent: &[NodeId], output: &mut TaskOutput) -> Result<()> {
        let mut nodes = self.enumerator.iter_extensions(parent).peekable();
        if nodes.peek().is_some() {
            let parent = self.counter.create_set(parent);
            nodes.try_for_each(|node| self.visit_set(&parent, node, output))?;
        }
        Ok(())
    }

    fn visit_set(&self, parent: &NodeSet, node: NodeId, output: &mut TaskOutput) -> Result<()> {
        let set = self.counter.extend_set(parent, node);
        let is_extensible = set.members.len() < self.max_nodes;
        let unrestricted = self.counter.get_unrestricted();
        // Most sets below `max_nodes` are not stored, so only the comparison with `min_support` is computed first.
        if is_extensible && self.counter.is_frequent(&set)? == Some(false) {
            if let Some(unrestricted) = unrestricted
                && unrestricted.is_frequent(&set)? != Some(false)
            {
                output.parents.extend(&set.members);
            }
            return Ok(());
        }
        let maximal = match (is_extensible, self.decides_maximality) {
            (false, _) => Some(true),
            (true, true) => self.is_maximal(&set)?,
            (true, false) => None,
        };
        // If occurrences must be connected, a maximal set can still be contained in a frequent set two nodes larger.
        if maximal != Some(true) || (is_extensible && unrestricted.is_some()) {
            output.parents.extend(&set.members);
        }
        if maximal != Some(false) || self.stores_all {
            let support = self.counter.count_support(&set)?;
            if support.bounds().reaches_support(self.counter.min_support) != Some(false) {
                self.store_pattern(&set.members, &support, maximal, &mut output.rows)?;
            }
        }
        Ok(())
    }

    fn store_pattern(
        &self,
        members: &[NodeId],
        support: &SupportResult,
        maximal: Option<bool>,
        rows: &mut PatternRows,
    ) -> Result<()> {
        let (network, bounds) = (self.counter.network, support.bounds());
        let (members, shape): (PerNode<NodeId>, _) = match support {
            SupportResult::Shared(shape, order) => (order.iter().map(|&index| members[index]).collect(), Some(shape)),
            SupportResult::Individual(_) => (members.into(), None),
        };
        let test = match (self.tester, shape) {
            (PatternTester::Shapes(tester), Some(shape)) => Some(Self::test_shape(tester, shape)?),
            (PatternTester::Copies(tester), _) => {
                let copy_count = bounds.witness.iter().filter(|(images, _)| are_disjoint(images, &members)).count();
                tester
                    .test_pattern(&members, &Template::from_nodes(network, &members), copy_count)
                    .map(PatternTest::from)
            }
            _ => None,
        };
        rows.push_pattern(
            network,
            StoredPattern { members: &members, bounds, shape, maximal, test, look_alikes: None },
        );
        Ok(())
    }

    fn test_shape(tester: &ShapeTester, shape: &Shape) -> Result<PatternTest> {
        if let Some(&test) = shape.test.get() {
            return Ok(test);
        }
        let test = tester.test_shape(&shape.template)?;
        Ok(*shape.test.get_or_init(|| test))
    }

    /// Returns `None` if the result depends on an extension that a work limit left undecided.
    fn is_maximal(&self, set: &NodeSet) -> Result<Option<bool>> {
        let mut maximal = Some(true);
        for node in self.enumerator.iter_neighbours(&set.members, 0) {
            match self.counter.is_frequent(&self.counter.extend_set(set, node))? {
                Some(true) => return Ok(Some(false)),
                Some(false) => {}
                None => maximal = None,
            }
        }
        Ok(maximal)
    }
}
