//! A run over an edge table on the cluster.
//!
//! The store numbers nodes in name order, and the node set of the excerpt is known only when the search ends. The
//! queries are therefore buffered in memory and renumbered afterwards.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::catalog::Catalog;
use super::excerpt::{EdgeFacts, GraphView, RemoteSummary, StoredTests};
use super::focus;
use super::options::{MINER_NAME, Options, StoredOptions};
use super::recorder::{RunRecorder, run_after_stop};
use super::search::{CountedTemplate, SearchInput, SearchObserver, TemplateSearch};
use super::significance::{Excerpt, test_remote_templates};
use super::threshold::estimate_thresholds;
use crate::levelwise::LevelwiseOptions;
use crate::levelwise::cluster::{EdgeTable, build_excerpt};
use crate::miners::RemoteSource;
use crate::pattern::tree::{Key, NodeKind, Template};
use crate::search::{Limits, RunContext};
use crate::sql::FrequencyTable;
use crate::sql::trino::Workspace;
use crate::statistics::SignificanceOptions;
use crate::store::{Run, RunBuilder, RunSpec, Store};
use crate::{Error, Result};

/// Maps node ids on the cluster to node ids in the excerpt.
type IdMap = FxHashMap<u32, u32>;

/// Holds the templates until their constants can be renumbered.
struct TemplateBuffer<'a> {
    options: &'a LevelwiseOptions,
    /// For each node count from 2 that the search has started.
    templates: Vec<Vec<CountedTemplate>>,
}

impl SearchObserver for TemplateBuffer<'_> {
    fn start_node_count(&mut self, node_count: usize) -> Result<u64> {
        self.templates.push(Vec::new());
        Ok(self.options.get_min_support(node_count))
    }

    fn add_template(&mut self, counted: CountedTemplate) -> Result<()> {
        self.templates.last_mut().expect("a node count has been started").push(counted);
        Ok(())
    }
}

/// Mines `options.cluster.edge_table`, and adds a graph to `store` that holds only the nodes which the results name.
pub(super) fn mine_edge_table(store: &Store, source: RemoteSource, options: &Options, limits: &Limits) -> Result<Run> {
    options.validate()?;
    if let Some(name) = &options.focus.focus {
        return focus::mine_edge_table(store, source, name, options, limits);
    }
    let are_label_rules_requested = !options.no_label_rules && !options.rules.no_rules;
    let (config, run_builder) = (options.cluster.to_config()?, RunBuilder::new(store, limits));
    let (edge_table, mentioned, edge_signatures) = run_builder.run_with_limits(|context| {
        let source = (source.graph_name, source.options);
        let table = EdgeTable::open(&config, &options.cluster, source, &options.levelwise, context)?;
        let mentioned = table.staged.find_node(options.mention.as_deref(), &table.engine.workspace, context)?;
        let edge_signatures = table.fetch_edge_signatures(context)?;
        Ok((table, mentioned, edge_signatures))
    })?;
    let whole_graph = edge_table.define_whole_graph();
    let EdgeTable { mut engine, staged, numbered_edges, tables, levelwise, .. } = edge_table;
    let initial_excerpt = build_excerpt(&staged.labels, &mentioned);
    let mut options = Options { levelwise, ..options.clone() }.resolve(&initial_excerpt, &staged.statistics)?;
    options.no_label_rules = true;
    let threshold_note = options.levelwise.min_support.is_none().then(|| {
        estimate_thresholds(&tables.model, &mut options);
        options.levelwise.create_threshold_note().to_string()
    });

    let summary = RemoteSummary { statistics: staged.statistics.clone(), edge_signatures, ..Default::default() };
    let node_types = summary.infer_node_types(&initial_excerpt, options.levelwise.get_labels());
    let to_stored =
        |options: &Options| StoredOptions { options: options.clone(), lhs: None, has_node_types: node_types.is_some() };
    let graph = store.save_remote_graph(&staged.metadata, &summary)?;
    let spec = RunSpec { graph: &graph, miner: MINER_NAME, options: &to_stored(&options), parent: None };
    run_builder.record(&spec, Ok(()), |(), result_writer, context| {
        result_writer.add_note(&staged.note);
        threshold_note.into_iter().for_each(|note| result_writer.add_note(note));
        if are_label_rules_requested && options.levelwise.get_labels().uses_node_labels() {
            result_writer.add_note("No rule concludes a node label, which needs the edges in the file.");
        }
        let mut search = TemplateSearch::new(&initial_excerpt, &staged.statistics, &options, context)?;
        search.mention = mentioned.keys().next().copied();
        let mut buffer = TemplateBuffer { options: &options.levelwise, templates: Vec::new() };
        let outcome = search.run(SearchInput { tables: &tables, index: None }, &mut engine, &mut buffer);
        if outcome.as_ref().is_err_and(|error| !matches!(error, Error::Stopped(_))) {
            return outcome;
        }
        let (templates, workspace) = (buffer.templates, &mut engine.workspace);

        let ids = list_constants(&templates).chain(search.mention).sorted_unstable().dedup().collect_vec();
        let mut fetch_constants = |context: &RunContext| staged.fetch_nodes(&ids, workspace, context);
        // A stopped run keeps the queries that it has fetched, so it needs their names too.
        let constants = match outcome.as_ref().map(|()| fetch_constants(context)) {
            Err(_) | Ok(Err(Error::Stopped(_))) => run_after_stop(context, fetch_constants)?,
            Ok(constants) => constants?,
        };
        let excerpt = build_excerpt(&staged.labels, &constants);
        let id_map: Option<IdMap> =
            constants.iter().map(|(&id, (name, _))| Some((id, excerpt.find_node(name)?.0))).collect();
        let id_map = id_map.ok_or_else(|| workspace.build_protocol_error("a name has white space around it"))?;
        let (mut facts, mut tests) = (EdgeFacts::default(), None);
        let outcome = outcome.and_then(|()| {
            let (names, has_labels) =
                ([numbered_edges.as_str(), &staged.node_table], search.enumerator.has_node_labels);
            facts = fetch_edge_facts(workspace, names, &templates, &id_map, has_labels, context)?;
            Ok(())
        });
        let renumber =
            |templates: Vec<_>| templates.into_iter().map(|it| renumber_constants(it, &id_map)).collect_vec();
        let templates = templates.into_iter().map(renumber).collect_vec();
        let is_test_requested = options.significance.get_alpha().is_some();
        let outcome = outcome.and_then(|()| {
            if is_test_requested {
                let branch_counts = fetch_branch_counts(&engine.workspace, &numbered_edges, &search)?;
                let node_count = staged.statistics.nodes_by_label.iter().sum();
                let excerpt = Excerpt { graph: &excerpt, id_map: &id_map, facts: &facts, node_count };
                let graph = (&tables, &whole_graph);
                let templates =
                    test_remote_templates(templates.iter().flatten(), excerpt, graph, &mut engine, context)?;
                tests = Some(StoredTests { branch_counts, templates });
            }
            Ok(())
        });
        drop(engine);
        match outcome {
            Ok(()) => {}
            Err(Error::Stopped(_)) => result_writer.ignore_cancellation(),
            failure => return failure,
        }

        let mut options = options.clone();
        if is_test_requested && tests.is_none() {
            options.significance = SignificanceOptions::DISABLED;
            result_writer.update_options(&to_stored(&options))?;
            result_writer.add_note("It stopped before the results were tested against chance.");
        }
        let summary = RemoteSummary { facts, tests, ..summary };
        store.save_excerpt(&graph, &excerpt, &summary)?;
        let (view, is_stopped) = (GraphView::Excerpt(Box::new(excerpt), Box::new(summary)), outcome.is_err());
        let store_results = |context: &RunContext| {
            let search = TemplateSearch::new(view.get_graph(), view.get_statistics(), &options, context)?;
            let mut recorder = RunRecorder::new(
                &search,
                Catalog::new(&view, &options, node_types.as_ref(), None),
                result_writer,
                None,
            );
            let stored = (2..).zip(templates).try_for_each(|(node_count, templates)| {
                recorder.start_node_count(node_count)?;
                templates.into_iter().try_for_each(|counted| recorder.add_template(counted))
            });
            recorder.finish(stored.and(outcome))
        };
        if is_stopped { run_after_stop(context, store_results) } else { store_results(context) }
    })
}

/// Fetches [`StoredTests::branch_counts`].
fn fetch_branch_counts(workspace: &Workspace, edge_table: &str, search: &TemplateSearch) -> Result<[u64; 3]> {
    let sql = format!(
        include_str!("../../../sql/cluster/branch_counts.sql"),
        edge = edge_table,
        is_directed = !search.statistics.is_undirected,
        min_support = search.options.levelwise.get_min_support(2)
    );
    let rows = workspace.query_rows::<[u64; 3]>(&sql, search.context)?;
    Ok(std::array::from_fn(|column| rows.iter().map(|row| row[column]).sum()))
}

/// The constants of all queries, with duplicates.
fn list_constants(templates: &[Vec<CountedTemplate>]) -> impl Iterator<Item = u32> {
    templates.iter().flatten().flat_map(|CountedTemplate { template, queries, .. }| {
        let constant_count = template.count_nodes(NodeKind::Constant);
        queries.iter().flat_map(move |(key, _)| key[..constant_count].iter().copied())
    })
}

/// Renumbering can change the minimum of a key's orbit, so each key is canonicalised again.
fn renumber_constants(counted: CountedTemplate, id_map: &IdMap) -> CountedTemplate {
    let mut queries = FrequencyTable::new(counted.queries.width());
    let constant_count = counted.template.count_nodes(NodeKind::Constant);
    for (key, support) in counted.queries.iter() {
        let mut key = Key::from(key);
        key[..constant_count].iter_mut().for_each(|id| *id = id_map[id]);
        queries.push(&counted.equivalences.canonicalize_key(key), support);
    }
    CountedTemplate { queries: queries.filter_and_sort(|_, _| true), ..counted }
}

/// Whether a rule with this consequent can be obvious. That requires an edge with no variable endpoint. With three
/// nodes, the only such unpadded query is `x1 -> _ -> 'a'`, and no other query with `'a'` maps into it.
/// The templates whose significance tests need facts are among these.
fn may_be_obvious(template: &Template) -> bool {
    let Template { tree, kinds, .. } = template;
    let has_no_variable = |edge| [edge, tree.get_parent(edge).0].iter().all(|&node| kinds[node] != NodeKind::Variable);
    tree.edges().any(has_no_variable) && (tree.node_count() > 3 || template.is_padded())
}

/// Fetches the facts about the constants that occur together in a query, with the node ids of the excerpt.
fn fetch_edge_facts(
    workspace: &mut Workspace,
    [edge_table, node_table]: [&str; 2],
    templates: &[Vec<CountedTemplate>],
    id_map: &IdMap,
    has_node_labels: bool,
    context: &RunContext,
) -> Result<EdgeFacts> {
    let mut pairs = BTreeSet::new();
    for CountedTemplate { template, queries, .. } in
        templates.iter().flatten().filter(|counted| may_be_obvious(&counted.template))
    {
        let constant_count = template.count_nodes(NodeKind::Constant);
        let constants = queries.iter().map(|(key, _)| &key[..constant_count]);
        pairs.extend(constants.flat_map(|ids| iproduct!(ids, ids).map(|(&source, &target)| [source, target])));
    }
    if pairs.is_empty() {
        return Ok(EdgeFacts::default());
    }
    context.start_stage("fetching the edges at constants", None);
    let pair_table = workspace.upload_table("pair", &["source", "target"], pairs.iter().copied(), context)?;
    let sql =
        format!(include_str!("../../../sql/cluster/edges_between_constants.sql"), edge = edge_table, pair = pair_table);
    let edges = workspace.query_rows::<[u32; 3]>(&sql, context)?.into_iter();
    let sql = format!(
        include_str!("../../../sql/cluster/edge_types_at_constants.sql"),
        edge = edge_table,
        node = node_table,
        pair = pair_table,
        node_label = if has_node_labels { "t.label" } else { "0" }
    );
    let edge_types = workspace.query_rows::<[u32; 4]>(&sql, context)?.into_iter();
    let map_id = |id| {
        id_map.get(&id).copied().ok_or_else(|| workspace.build_protocol_error("an edge is not at a requested constant"))
    };
    Ok(EdgeFacts {
        fetched_pairs: pairs.iter().map(|pair| pair.map(|id| id_map[&id])).collect(),
        edges: edges
            .map(|[source, label, target]| Ok::<_, Error>([map_id(source)?, label, map_id(target)?]))
            .try_collect()?,
        edge_types: edge_types
            .map(|[id, direction, label, node_label]| map_id(id).map(|id| [id, direction, label, node_label]))
            .try_collect()?,
    })
}
