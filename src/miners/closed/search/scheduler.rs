//! Splits the search into tasks and runs them in a deterministic order.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::visitor::{Traversal, Visitor};
use super::worker::{ColumnData, Level, SearchConfig, Worker};
use super::{dense, sparse};
use crate::Result;
use crate::graph::Adjacency;
use crate::miners::closed::items::ItemId;
use crate::miners::closed::problem::MiningProblem;
use crate::miners::closed::sets::insert_sorted;
use crate::search::WorkBudget;

/// A task returns its remaining work after this many patterns or steps, which bounds the memory of its results.
const MAX_TASK_PATTERNS: usize = 4096;
const MAX_TASK_STEPS: u64 = 4_000_000;

/// The newest tasks run first, this many at a time, which bounds the memory of the levels of pending tasks. It is
/// independent of the thread count because it determines the order of the rows.
const TASKS_PER_ROUND: usize = 64;

/// A stack of levels, each with the range of its unvisited children. The empty task starts at the root.
type Task = Vec<(Arc<Level>, Range<usize>)>;

pub struct ConceptSearch<'a> {
    config: SearchConfig<'a>,
    min_support: u32,
}

impl<'a> ConceptSearch<'a> {
    pub fn new(problem: &'a MiningProblem, min_support: u32) -> Self {
        Self { config: SearchConfig::new(problem, min_support), min_support }
    }

    /// Omits the members of each search node, for a visitor that only counts patterns. Listing them is most of the
    /// work in a large graph. Its steps are still charged to the budget.
    pub fn without_members(mut self) -> Self {
        self.config.lists_members = false;
        self
    }

    pub fn min_support(&self) -> u32 {
        self.min_support
    }

    /// The frequent items of each node.
    pub fn items_by_node(&self) -> &Adjacency<ItemId> {
        &self.config.items_by_node
    }

    /// Runs each task with a new visitor, and passes the visitors to `consume` in a deterministic order.
    ///
    /// Returns the step count, or the error of an exhausted [`WorkBudget`] if it exceeds `max_steps`.
    pub fn run<V: Visitor>(
        &self,
        traversal: Traversal,
        max_steps: u64,
        create_visitor: impl Fn() -> V + Sync,
        mut consume: impl FnMut(V) -> Result<()>,
    ) -> Result<u64> {
        let (config, context) = (&self.config, &self.config.problem.context);
        let idle_workers = Mutex::new(Vec::new());
        let lock_idle_workers = || idle_workers.lock().expect("no thread panics while it holds this lock");
        let execute_task = |task: Task| {
            let worker = lock_idle_workers().pop();
            let mut worker = worker.unwrap_or_else(|| Worker::new(config, traversal));
            worker.analyzer.budget = WorkBudget::new(context, max_steps);
            let mut visitor = create_visitor();
            let remainder = run_task(&mut worker, task, &mut visitor)?;
            let step_count = worker.analyzer.budget.spent();
            lock_idle_workers().push(worker);
            Ok((visitor, remainder, step_count))
        };
        let mut total_budget = WorkBudget::new(context, max_steps);
        let is_root_frequent = config.problem.root_members.len() >= config.min_size as usize;
        let mut tasks = if is_root_frequent { vec![Task::new()] } else { Vec::new() };
        while !tasks.is_empty() {
            let round = tasks.split_off(tasks.len().saturating_sub(TASKS_PER_ROUND));
            let mut new_tasks = Vec::new();
            context.par_map_ordered(round.into_iter().rev(), execute_task, |(visitor, remainder, step_count)| {
                new_tasks.extend(split_task(remainder).into_iter().filter(|task| !task.is_empty()));
                consume(visitor)?;
                total_budget.spend(step_count as usize)
            })?;
            tasks.extend(new_tasks.into_iter().rev());
        }
        Ok(total_budget.spent())
    }
}

/// Moves half of the children of the shallowest level, which have the largest subtrees, to a second task.
fn split_task(mut task: Task) -> [Task; 2] {
    task.retain(|(_, children)| !children.is_empty());
    let Some((level, children)) = task.first_mut() else { return Default::default() };
    let moved_children = children.start..children.start + children.len().div_ceil(2);
    children.start = moved_children.end;
    let second_task = vec![(level.clone(), moved_children)];
    task.retain(|(_, children)| !children.is_empty());
    [task, second_task]
}

/// Runs `task` up to `MAX_TASK_PATTERNS` or `MAX_TASK_STEPS`, and returns its remainder.
fn run_task(worker: &mut Worker, mut task: Task, visitor: &mut dyn Visitor) -> Result<Task> {
    let with_children = |level: Level| {
        let children = level.banned_count..level.columns.len();
        (Arc::new(level), children)
    };
    worker.visited_count = 0;
    if task.is_empty() {
        let root_members = worker.config.problem.root_members.clone();
        task.extend(sparse::visit_closure(worker, root_members, None, visitor)?.map(with_children));
    }
    while worker.visited_count < MAX_TASK_PATTERNS
        && worker.analyzer.budget.spent() < MAX_TASK_STEPS
        && let Some((level, children)) = task.last_mut()
    {
        // The most frequent child is visited first, so that a stopped run has the general patterns.
        let Some(child) = children.next_back() else {
            task.pop();
            continue;
        };
        worker.pattern.clone_from(&level.pattern);
        if worker.traversal == Traversal::Generators {
            worker.generator.clone_from(&level.generator);
            insert_sorted(&mut worker.generator, level.columns[child].item);
        }
        let child_level = match &level.data {
            ColumnData::Sparse(nodes) => sparse::visit_child(worker, level.columns[child], nodes, visitor)?,
            ColumnData::Dense(frame, words) => {
                dense::visit_child(worker, &level.columns, child, frame, words, visitor)?
            }
        };
        task.extend(child_level.map(with_children));
    }
    Ok(task)
}
