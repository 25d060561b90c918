//! A run over an edge table on the cluster. The store receives only the labels and the rules.

use std::sync::Arc;

use super::options::Options;
use super::recorder::RuleRecorder;
use super::relation_tables::RelationTables;
use super::relations::{RelationIndex, RelationSignature};
use super::remote_measures::RemoteMeasures;
use super::remote_tests::RemoteTester;
use super::search::HornRuleSearch;
use super::stored_rule::HornRuleError;
use super::{HornRules, threshold};
use crate::graph::LabelId;
use crate::levelwise::cluster::{EdgeTable, build_excerpt};
use crate::levelwise::{Engine, Estimate, Plan, Purpose, Statement, Table};
use crate::miners::{Miner, RemoteSource};
use crate::search::{Limits, RunContext};
use crate::sql::FrequencyTable;
use crate::store::{Run, RunBuilder, RunSpec, Store};
use crate::{Error, Result};

pub(super) fn mine_edge_table(store: &Store, source: RemoteSource, options: &Options, limits: &Limits) -> Result<Run> {
    if options.predict.is_some() {
        return Err(Error::invalid_argument(HornRuleError::UnsupportedModelOptions));
    }
    let (config, run_builder) = (options.cluster.to_config()?, RunBuilder::new(store, limits));
    let source = (source.graph_name, source.options);
    let open = |context: &RunContext| EdgeTable::open(&config, &options.cluster, source, &options.levelwise, context);
    let edge_table = run_builder.run_with_limits(open)?;
    let whole_graph = edge_table.define_whole_graph();
    let EdgeTable { mut engine, staged, tables, levelwise, .. } = edge_table;
    let relation_tables = &RelationTables::new(&tables, None);
    let rows = run_builder.run_with_limits(|context| fetch_relations(relation_tables, &mut engine, context))?;
    let read_relation = |(key, pair_count): (&[u32], u64)| {
        (RelationSignature { label: LabelId(key[1]), endpoint_labels: [key[2], key[3]].map(LabelId) }, pair_count)
    };
    let is_undirected = staged.statistics.is_undirected;
    let relations =
        &Arc::new(RelationIndex::without_edges(rows.iter().map(read_relation), tables.labels, is_undirected));
    let endpoint_counts = rows.iter().map(|(key, _)| [key[4], key[5]]).collect();

    let mut options = Options { levelwise, ..options.clone() };
    let threshold_note = threshold::resolve_thresholds(relations, staged.statistics.count_nodes(), &mut options);
    let (graph, names) = (
        store.save_remote_graph(&staged.metadata, &staged.statistics)?,
        build_excerpt(&staged.labels, &Default::default()),
    );
    store.save_excerpt(&graph, &names, &staged.statistics)?;
    let spec = RunSpec { graph: &graph, miner: HornRules::INFO.name, options: &options, parent: None };
    run_builder.record(&spec, Ok(()), |(), result_writer, context| {
        result_writer.add_note(&staged.note);
        threshold_note.into_iter().for_each(|note| result_writer.add_note(note));
        let fit_tester = |alpha| RemoteTester::fit(&whole_graph, relations, alpha, &mut engine, context);
        let remote_tester = options.significance.get_alpha().map(fit_tester).transpose()?;
        let tester = remote_tester.as_ref().map(|remote| &remote.tester);
        let search = HornRuleSearch { relations, options: &options, tester, context };
        let (mut recorder, measures) = (
            RuleRecorder::new(search, &names, result_writer),
            RemoteMeasures { relations, endpoint_counts, tester: remote_tester.as_ref() },
        );
        let outcome = search.search_shapes(relation_tables, &mut engine, |counter, level| {
            measures.measure_level(counter, level)?.into_iter().try_for_each(|table| recorder.add_table(table))
        });
        drop(engine);
        recorder.finish(outcome, tables.dialect, false)
    })
}

/// Returns a row for each relation, in id order: its id, its signature, its numbers of sources and targets, and its
/// pair count.
fn fetch_relations(tables: &RelationTables, engine: &mut dyn Engine, context: &RunContext) -> Result<FrequencyTable> {
    let sql = "SELECT r.id, r.label, r.source_label, r.target_label, count(DISTINCT e.source) AS sources, \
               count(DISTINCT e.target) AS targets, count(*) AS n FROM relation r JOIN relation_edge e ON e.label = r.id \
               GROUP BY r.id, r.label, r.source_label, r.target_label";
    let statement = Statement::new(Purpose::Count, "relation_size", "the size of each relation", sql.to_owned());
    let columns = ["id", "label", "source_label", "target_label", "sources", "targets"].map(str::to_owned).into();
    let table =
        Table::new(statement, vec![tables.relation.clone(), tables.edge.clone()], columns, true, Estimate::default());
    Ok(engine.collect_rows(vec![Plan::from_table(table)], context)?.remove(0))
}
