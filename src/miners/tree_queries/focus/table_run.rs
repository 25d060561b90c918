//! A run with `focus` over an edge table on the cluster.
//!
//! The choice of conditions, the tests and the summary read each focus node's conditions and degrees, which take more
//! space than the edges from which they follow. So the edges that a condition can use are fetched into memory. The
//! cluster derives `satisfies` from its own snapshot and counts the conjunctions, and the store receives the constants.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::condition_sql::{ConditionTables, SATISFIES_SQL, list_paths, select_reached_nodes, select_rows};
use super::items::{Item, Items};
use super::run::record_search;
use super::typed_graph::TypedGraph;
use crate::graph::{Graph, LabelId};
use crate::levelwise::cluster::{EdgeTable, build_excerpt};
use crate::levelwise::{Contents, CostModel, GraphTables, Labels, LevelwiseOptions, Purpose, Statement, Table};
use crate::miners::RemoteSource;
use crate::miners::tree_queries::excerpt::RemoteSummary;
use crate::miners::tree_queries::focus_options::DEFAULT_MAX_DEPTH;
use crate::miners::tree_queries::options::Options;
use crate::search::Limits;
use crate::sql::{Dialect, FrequencyTable, string_literal};
use crate::store::{Run, RunBuilder, Store};
use crate::text::format_count;
use crate::{Error, Result};

pub(in crate::miners::tree_queries) fn mine_edge_table(
    store: &Store,
    source: RemoteSource,
    focus: &str,
    options: &Options,
    limits: &Limits,
) -> Result<Run> {
    let (config, run_builder) = (options.cluster.to_config()?, RunBuilder::new(store, limits));
    let (table, summary, (contents, cluster_ids)) = run_builder.run_with_limits(|context| {
        let levelwise = LevelwiseOptions { labels: Some(Labels::Both), ..options.levelwise.clone() };
        let source = (source.graph_name, source.options);
        let table = EdgeTable::open(&config, &options.cluster, source, &levelwise, context)?;
        let (statistics, edge_signatures) = (table.staged.statistics.clone(), table.fetch_edge_signatures(context)?);
        let summary = RemoteSummary { statistics, edge_signatures, ..Default::default() };
        let names = build_excerpt(&table.staged.labels, &Default::default());
        let max_depth = options.focus.max_depth.unwrap_or(DEFAULT_MAX_DEPTH);
        let inner_labels = find_inner_labels(&summary, &names, focus, max_depth)?;
        let subgraph = table.fetch_subgraph(inner_labels.as_ref(), &summary.edge_signatures, context)?;
        Ok((table, summary, subgraph))
    })?;
    let EdgeTable { engine, staged, tables, .. } = table;
    let save_graph = || store.save_remote_graph(&staged.metadata, &summary);
    record_search(
        run_builder,
        &contents,
        (focus, None),
        options,
        save_graph,
        |graph, items, model, result_writer, _| {
            let edges = format_count(contents.edges().len() as u64, "edge", "edges");
            result_writer
                .add_note(format!("{} To choose and test the conditions, it read {edges} into memory.", staged.note));
            let describe_constant = |item: &Item| {
                let node = items.get_constant(item);
                (cluster_ids[node.index()], (contents.node_name(node).to_owned(), contents.node_label(node).0))
            };
            let excerpt = build_excerpt(&staged.labels, &items.items.iter().map(describe_constant).collect());
            store.save_excerpt(graph, &excerpt, &summary)?;
            Ok((Box::new(engine), define_conditions(items, &cluster_ids, &tables, model)))
        },
    )
}

/// Returns the labels of the nodes at which an edge of a condition can start, or `None` if `focus` is not a label.
fn find_inner_labels(
    summary: &RemoteSummary,
    names: &Graph,
    focus: &str,
    max_depth: usize,
) -> Result<Option<BTreeSet<u32>>> {
    let schema = summary.build_schema_graph(names);
    let graph = TypedGraph::new(&schema, focus).map_err(Error::invalid_argument)?;
    if !graph.labels.uses_node_labels() {
        return Ok(None);
    }
    let mut labels = BTreeSet::from([graph.focus_type as u32]);
    for _ in 1..max_depth {
        let endpoints = summary.edge_signatures.iter().map(|&[source, _, target]| [source, target]);
        let adjacent = endpoints.filter(|ends| ends.iter().any(|end| labels.contains(end))).flatten().collect_vec();
        labels.extend(adjacent);
    }
    Ok(Some(labels))
}

/// Defines the tables of `condition_sql` on the cluster. `cluster_ids` is indexed by the node ids of `items`.
fn define_conditions(items: &Items, cluster_ids: &[u32], graph: &GraphTables, model: &CostModel) -> ConditionTables {
    let get_depth = |item: &Item| item.condition.steps.len();
    let ends = (0..).zip(&items.items).map(|(id, item)| {
        [id, item.feature.path as u32, get_depth(item) as u32, cluster_ids[items.get_constant(item).index()]]
    });
    let ends = define_literal_table("item_end", "item, path, depth, v", ends);
    // Without node labels, the direction of an edge implies the side of its endpoints.
    let has_types = items.graph.labels.uses_node_labels();
    let paths = list_paths(items).map(|[id, parent, node_type, label, is_incoming]| {
        [id, parent, if has_types { node_type } else { LabelId::NONE.0 }, label, is_incoming]
    });
    let paths = define_literal_table("path", "id, parent, type, label, is_incoming", paths);
    let sql = format!("SELECT v, {} AS type FROM node", if has_types { "label" } else { "0" });
    let types = Table::from_sql("node_type", "v, type", sql, vec![graph.node.clone()]);
    let sql = "SELECT source AS near, label, target AS far, 0 AS is_incoming FROM edge \
               UNION ALL SELECT target, label, source, 1 FROM edge";
    let arcs = Table::from_sql("arc", "near, label, far, is_incoming", sql, vec![graph.edge.clone()]);

    let mut reached: Option<Arc<Table>> = None;
    for depth in (0..=items.items.iter().map(get_depth).max().unwrap_or(0)).rev() {
        let sql = select_reached_nodes(depth, reached.is_some(), Dialect::Trino);
        let inputs = reached.into_iter().flat_map(|previous| [previous, paths.clone(), arcs.clone(), types.clone()]);
        let inputs = inputs.chain([ends.clone()]).collect();
        reached = Some(Table::from_sql(&format!("reach{depth}"), "item, path, v", sql, inputs));
    }
    let statement =
        Statement::new(Purpose::Graph, "satisfies", "each node with each of its conditions", SATISFIES_SQL.into());
    let satisfies = GraphTables::define_edge_table(statement, Vec::from_iter(reached), model);
    let texts = (0..).zip(&items.items).map(|(id, item): (u32, _)| format!("{id}, {}", string_literal(&item.text)));
    let texts = Statement::new(Purpose::Graph, "item", "the frequent conditions", select_rows("id, condition", texts));
    ConditionTables { satisfies, remote_texts: Some(Arc::new(texts)) }
}

/// The engine uploads `rows`, and a client gets them from the statement.
fn define_literal_table<const WIDTH: usize>(
    name: &str,
    columns: &str,
    rows: impl Iterator<Item = [u32; WIDTH]>,
) -> Arc<Table> {
    let mut keys = FrequencyTable::new(WIDTH);
    rows.for_each(|row| keys.push(&row, 1));
    let sql = select_rows(columns, keys.iter().map(|(key, _)| key.iter().join(", ")));
    let table = Table::from_sql(name, columns, sql, Vec::new());
    *table.lock_contents() = Contents::Deferred(Box::new(move || keys));
    table
}
