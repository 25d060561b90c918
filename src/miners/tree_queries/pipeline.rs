//! Runs a search on its own thread, so that it plans and counts the next templates while the observer stores one.

use std::sync::{Arc, mpsc};

use super::search::{CountedTemplate, SearchInput, SearchObserver, TemplateSearch};
use crate::levelwise::{AdjacencyIndex, EngineChoice, GraphSelection, GraphTables};
use crate::search::StopReason;
use crate::store::GraphInfo;
use crate::{Error, Result};

/// After queueing this many rows, the search waits until the observer has them all. That bounds their memory.
const MAX_QUEUED_ROWS: usize = 1 << 20;

enum SearchEvent {
    /// With the channel for the minimum support.
    NodeCount(usize, mpsc::Sender<u64>),
    Template(Box<CountedTemplate>),
    /// Asks for a reply once the earlier events are handled.
    Barrier(mpsc::Sender<()>),
}

struct EventSender<'a> {
    send: &'a mut dyn FnMut(SearchEvent) -> Result<()>,
    queued_row_count: usize,
}

impl EventSender<'_> {
    fn request_reply<T>(&mut self, create_event: impl FnOnce(mpsc::Sender<T>) -> SearchEvent) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        (self.send)(create_event(sender))?;
        self.queued_row_count = 0;
        // There is no reply only if the observer has failed, and its error takes precedence.
        receiver.recv().map_err(|_| Error::Stopped(StopReason::Interrupted))
    }
}

impl SearchObserver for EventSender<'_> {
    fn start_node_count(&mut self, node_count: usize) -> Result<u64> {
        self.request_reply(|reply| SearchEvent::NodeCount(node_count, reply))
    }

    fn add_template(&mut self, counted: CountedTemplate) -> Result<()> {
        self.queued_row_count += counted.table.row_count();
        (self.send)(SearchEvent::Template(Box::new(counted)))?;
        if self.queued_row_count >= MAX_QUEUED_ROWS { self.request_reply(SearchEvent::Barrier) } else { Ok(()) }
    }
}

/// Executes `search` on the stored `graph`, whose edges are in `index`. It calls `observer` on this thread.
pub(super) fn search_graph(
    graph: &GraphInfo,
    index: &Arc<AdjacencyIndex>,
    search: &TemplateSearch,
    engine: &EngineChoice,
    observer: &mut dyn SearchObserver,
) -> Result<()> {
    let selection = GraphSelection::new(&search.options.levelwise, &index.graph, &index.statistics)?;
    let tables = &GraphTables::from_index(graph.id, index, selection);
    search.context.run_pipeline(
        |send| {
            let mut engine = engine.open_engine(&tables.model, search.context)?;
            search.run(
                SearchInput { tables, index: Some(index) },
                &mut *engine,
                &mut EventSender { send, queued_row_count: 0 },
            )
        },
        |event| match event {
            SearchEvent::NodeCount(node_count, reply) => {
                observer.start_node_count(node_count).map(|min_support| _ = reply.send(min_support))
            }
            SearchEvent::Template(counted) => observer.add_template(*counted),
            SearchEvent::Barrier(reply) => {
                let _ = reply.send(());
                Ok(())
            }
        },
    )
}
