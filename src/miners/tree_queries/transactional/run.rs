//! Stores the queries and the rules of a collection.

use std::sync::Arc;

use super::members::load_collection;
use super::rules::write_rules;
use super::search::{MemberSearch, define_member_table};
use crate::levelwise::{AdjacencyIndex, GraphSelection, GraphTables, Labels, StatementLog};
use crate::miners::tree_queries::catalog::Catalog;
use crate::miners::tree_queries::excerpt::GraphView;
use crate::miners::tree_queries::options::{MINER_NAME, Options, StoredOptions};
use crate::miners::tree_queries::storage::PatternWriter;
use crate::search::{Limits, Support, ThresholdNote};
use crate::statistics::SignificanceOptions;
use crate::store::{GraphInfo, Run, RunBuilder, RunSpec, Store};
use crate::{Error, Result};

/// The default support is the number of member graphs divided by this, and at least 2.
const DEFAULT_SUPPORT_DIVISOR: u64 = 20;

pub(in crate::miners::tree_queries) fn mine_collection(
    store: &Store,
    info: &GraphInfo,
    requested: &Options,
    limits: &Limits,
) -> Result<Run> {
    let (engine, run_builder) = (requested.choose_engine()?, RunBuilder::new(store, limits));
    let index = Arc::new(AdjacencyIndex::new(run_builder.load_graph(info)?));
    let AdjacencyIndex { graph, statistics, .. } = &*index;
    let collection = Arc::new(load_collection(graph)?);
    let member_count = collection.member_count() as u64;
    let default_support = (member_count / DEFAULT_SUPPORT_DIVISOR).max(2);
    let min_support = requested.levelwise.min_support.map_or(default_support, |support| support.resolve(member_count));

    let mut options = Options { significance: SignificanceOptions::DISABLED, ..requested.clone() };
    options.levelwise.min_support = Some(Support::Count(min_support));
    options.levelwise.labels.get_or_insert(Labels::new(true, graph.count_used_labels().0 > 0));
    let stored = StoredOptions { options: options.resolve(graph, statistics)?, lhs: None, has_node_types: false };
    let (options, view) = (&stored.options, GraphView::Local(index.clone()));
    let spec = RunSpec { graph: info, miner: MINER_NAME, options: &stored, parent: None };
    run_builder.record(&spec, Ok(()), |(), writer, context| {
        if requested.levelwise.min_support.is_none() {
            writer.add_note(ThresholdNote::new(min_support).to_string());
        }
        let tables = &GraphTables::from_index(info.id, &index, GraphSelection::new(&options.levelwise, graph, statistics)?);
        let (mut catalog, mut pattern_writer) = (Catalog::new(&view, options, None, None), PatternWriter::new());
        let members = define_member_table(info.id, graph.node_count(), collection);
        let search = MemberSearch { options, enumerator: catalog.enumerator, tables, members, context };
        let (mut statement_log, mut node_count) = (StatementLog::default(), 2);
        let mut outcome = search.run(&mut *engine.open_engine(&tables.model, context)?, |counted| {
            node_count = counted.template.tree.node_count();
            pattern_writer.write_template(counted, &mut catalog, writer, &mut statement_log, context)
        });
        let frequent_ids = pattern_writer.list_frequent_ids();
        writer.add_note(match outcome {
            Err(Error::Stopped(_)) => format!("It may lack queries of {node_count} or more nodes, and has no rules."),
            Err(_) => return outcome,
            Ok(()) if frequent_ids.is_empty() => "No query is in that many graphs. Try a lower `min_support`.".to_owned(),
            Ok(()) => "These queries are frequent, and not tested against chance. `graphlode mine subgraphs` tests its patterns."
                .to_owned(),
        });
        if let (Ok(()), Some(min_confidence)) = (&outcome, options.get_min_confidence()) {
            outcome = write_rules(&catalog.entries, min_confidence, writer, context);
        }
        writer.set_highlights(frequent_ids);
        statement_log.write(writer, view.get_dialect()).and(outcome)
    })
}
