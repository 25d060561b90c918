//! Compares confidence and outlierness per occurrence, unexpected additions, `predict` and `score` with
//! a brute-force count on seeded random graphs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use graphlode::Database;
use graphlode::import::{self, Source, Sources};
use graphlode::miners::dynamic::{ConfidenceMeasure, Options};
use graphlode::prediction::{EvaluationOptions, PredictionOptions, RuleScope};
use graphlode::report::{Table, Value};
use graphlode::search::{Ratio, TaskContext};
use graphlode::statistics::SignificanceOptions;
use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::agreement::{RunReader, build_options, generate_small_case, generate_uniform_case};
use crate::generator::{DynamicGraph, Topology};
use crate::oracle::{self, Effect, OracleOptions, PartialMap, Tag, TaggedGraph, to_bit_set};

/// Returns the nodes that `start` reaches over preexisting edges.
fn find_component(rule: &TaggedGraph, start: usize) -> BTreeSet<usize> {
    let mut component = BTreeSet::from([start]);
    for &(source, target, _, tag) in rule.edges.iter().cycle().take(rule.edges.len().pow(2)) {
        if tag.old_label.is_some() && (component.contains(&source) || component.contains(&target)) {
            component.extend([source, target]);
        }
    }
    component
}

/// Returns the site as src/miners/dynamic/site.rs defines it, and whether it is ordered. It is empty for an empty antecedent.
fn find_site(rule: &TaggedGraph) -> (Vec<usize>, bool) {
    if let Some(node) = rule.nodes.iter().position(|tag| matches!(tag.effect, Effect::Relabel | Effect::Delete)) {
        return (vec![node], true);
    }
    let iter_edges = |effect| rule.edges.iter().filter(move |edge| edge.3.effect == effect);
    let to_pair = |edge: &oracle::Edge| (vec![edge.0, edge.1], edge.2);
    let endpoints = iter_edges(Effect::Add).flat_map(|edge| [edge.0, edge.1]);
    let endpoint = (endpoints.filter(|&node| rule.nodes[node].old_label.is_some()))
        .min_by_key(|&node| std::cmp::Reverse(find_component(rule, node).len()));
    let closing_edge = iter_edges(Effect::Add).find(|edge| find_component(rule, edge.0).contains(&edge.1));
    (closing_edge.or(iter_edges(Effect::Relabel).next()).map(to_pair))
        .or(endpoint.filter(|&node| find_component(rule, node).len() > 1).map(|node| (vec![node], true)))
        .or(iter_edges(Effect::Delete).next().map(to_pair))
        .unwrap_or((endpoint.into_iter().collect(), true))
}

/// Returns the occurrences of `rule` in `graph`.
fn list_occurrences(rule: &TaggedGraph, graph: &TaggedGraph) -> Vec<PartialMap> {
    let starts = oracle::match_antecedent(rule, graph, 0).into_iter();
    let maps = starts.flat_map(|start| oracle::enumerate_extensions(rule, graph, 0, start, true));
    let has_equal_tags = |map: &PartialMap| {
        let (nodes, edges) = map.split_at(rule.nodes.len());
        let node_tags = nodes.iter().map(|image| image.map(|node| graph.nodes[node]));
        let edge_tags = edges.iter().map(|image| image.map(|edge| graph.edges[edge].3));
        node_tags.chain(edge_tags).eq(rule.iter_tags().map(Some))
    };
    maps.filter(has_equal_tags).collect()
}

/// Returns the matches of the component of the antecedent that contains `site`, indexed by the nodes of `rule`.
fn list_triggers(rule: &TaggedGraph, site: &[usize], graph: &TaggedGraph) -> Vec<PartialMap> {
    let component = site.first().map(|&node| find_component(rule, node)).unwrap_or_default();
    // The oracle does not match additions as part of an antecedent.
    let mut trigger = rule.clone();
    for node in (0..rule.nodes.len()).filter(|node| !component.contains(node)) {
        trigger.nodes[node].effect = Effect::Add;
    }
    trigger.edges.retain(|edge| component.contains(&edge.0) && component.contains(&edge.1));
    oracle::match_antecedent(&trigger, graph, 0)
}

/// Returns the cases of each pattern that consists of an occurrence of `rule` and one more added edge at it, in canonical
/// form. A case is an index into `graphs` and a node for `anchor`.
fn collect_additions(
    rule: &TaggedGraph,
    anchor: usize,
    graphs: &[TaggedGraph],
    has_node_times: bool,
) -> BTreeMap<TaggedGraph, BTreeSet<(usize, usize)>> {
    let mut cases = BTreeMap::<_, BTreeSet<_>>::new();
    for (step, graph) in graphs.iter().enumerate() {
        for map in list_occurrences(rule, graph) {
            let (nodes, edges) = map.split_at(rule.nodes.len());
            for (index, &(source, target, directed, tag)) in graph.edges.iter().enumerate() {
                let mut extended = rule.clone();
                let [source, target] = [source, target].map(|node| {
                    nodes.iter().position(|&image| image == Some(node)).unwrap_or_else(|| {
                        extended.nodes.push(Tag { time: graph.nodes[node].time.signum(), ..graph.nodes[node] });
                        extended.nodes.len() - 1
                    })
                });
                if tag.effect == Effect::Add && !edges.contains(&Some(index)) && source.min(target) < nodes.len() {
                    extended.edges.push((source, target, directed, tag));
                    cases
                        .entry(mark_ageless(&extended, rule, has_node_times))
                        .or_default()
                        .insert((step, nodes[anchor].unwrap()));
                }
            }
        }
    }
    cases
}

/// Returns the canonical form of an unexpected `addition`. If nodes have ages, its further node is distinct from the others.
fn mark_ageless(addition: &TaggedGraph, rule: &TaggedGraph, has_node_times: bool) -> TaggedGraph {
    let mut marked = addition.clone();
    let further_nodes = marked.nodes[rule.nodes.len()..].iter_mut().filter(|tag| tag.old_label.is_some());
    further_nodes.filter(|_| has_node_times).for_each(|tag| tag.time = i32::MAX);
    marked.to_canonical()
}

/// Returns the rows of `table` by the rule id in `id_column`, each as the values of `columns`.
fn group_by_rule(table: Table, id_column: usize, columns: [usize; 2]) -> HashMap<String, Vec<String>> {
    let format_row =
        |row: &Vec<Value>| (row[id_column].to_string(), columns.map(|column| row[column].to_string()).join("|"));
    table.rows.iter().map(format_row).into_group_map()
}

#[test]
fn measures_per_occurrence_match_the_oracle() {
    let (database, task) = (Database::open_in_memory().unwrap(), TaskContext::default());
    let (mut rule_count, mut anomaly_count, mut addition_count, mut prediction_count) = (0, 0, 0, 0);
    for seed in 0..120 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (generator_options, oracle_options) = match seed % 12 {
            0 => generate_uniform_case(&mut rng, Topology::Hub, 16, 14),
            _ => generate_small_case(&mut rng),
        };
        let max_edges = Some(if generator_options.node_count > 5 { 2 } else { 3 });
        let oracle_options = OracleOptions { max_edges, min_outlierness: Some(0), ..oracle_options };
        let mut dynamic_graph = DynamicGraph::generate(&generator_options, &mut rng);
        let text = dynamic_graph.to_dgr();
        let edges = Some(Source::Bytes { name: "graph", bytes: text.as_bytes() });
        let import = import::read_graph(&Sources { edges, ..Sources::default() }, &Default::default(), &task).unwrap();
        let graph = database.save_graph(&seed.to_string(), import.graph).unwrap();
        let (confidence, significance) = (ConfidenceMeasure::Occurrences, SignificanceOptions::DISABLED);
        let options = Options { confidence, significance, ..build_options(&oracle_options) };
        let run = database.mine(&graph, &options).unwrap();
        let reader = RunReader(database.store(), run.id);
        let scope = RuleScope { run: &run, rule: None, graph: &graph, is_graph_explicit: false };
        let (mut predictions, mut scores) = (Table::default(), Table::default());
        database.predict(scope, &PredictionOptions { all: true, ..Default::default() }, &mut predictions).unwrap();
        let since = dynamic_graph.series.iter().map(Vec::len).max().unwrap() / 2;
        database
            .evaluate(
                scope,
                &EvaluationOptions { since: Some((since as i64).into()), ..Default::default() },
                &mut scores,
            )
            .unwrap();
        let (predictions, scores) = (group_by_rule(predictions, 4, [0, 1]), group_by_rule(scores, 0, [3, 4]));

        // The step after the last gives the predictions. With several series, it also counts against the confidence.
        let has_series = dynamic_graph.series.len() > 1;
        let (mut union_graphs, mut is_later, mut next_graphs) = (Vec::new(), Vec::new(), Vec::new());
        for (steps, series) in dynamic_graph.series.iter_mut().zip(1..) {
            steps.push(Vec::new());
            for step in 1..steps.len() - usize::from(!has_series) {
                union_graphs.push(oracle::build_union_graph(steps, (series, step), &oracle_options).graph);
                is_later.push(step >= since);
            }
            next_graphs.push(oracle::build_union_graph(steps, (series, steps.len() - 1), &oracle_options));
        }
        let rules = reader.group_rows_by_id("pattern_id, rule_id, support, antecedent_support", "lode_dynamic_rules");
        let anomalies = reader.group_rows_by_id("rule_id, anomaly_id, support, outlierness", "lode_anomalies");
        let anomaly_structures = reader.read_structures("anomaly");
        for (id, (rule, ..)) in reader.read_structures("pattern") {
            let (site, is_ordered) = find_site(&rule);
            let list_sites = |site: &[usize], maps: Vec<PartialMap>| {
                let get_image = |map: PartialMap| {
                    let image = site.iter().map(|&node| map[node].unwrap());
                    if is_ordered { image.collect_vec() } else { image.sorted().collect_vec() }
                };
                maps.into_iter().map(get_image).unique().collect_vec()
            };
            let count_sites = |site: &[usize], list_maps: &dyn Fn(&TaggedGraph) -> Vec<PartialMap>| -> u64 {
                union_graphs.iter().map(|graph| list_sites(site, list_maps(graph)).len() as u64).sum()
            };
            let support = count_sites(&site, &|graph| list_occurrences(&rule, graph));
            let trigger_count = count_sites(&site, &|graph| list_triggers(&rule, &site, graph));
            let is_rule = options.rules.get_threshold().unwrap_or(Ratio::ZERO).is_reached_by(support, trigger_count);
            let row = rules.get(&id).map(|rows| &rows[0]);
            let expected = is_rule.then(|| format!("{support}|{trigger_count}"));
            assert_eq!(row.map(|row| row[1..].join("|")), expected, "seed {seed}: {rule:?}\n{text}");
            rule_count += usize::from(is_rule);

            let (Some(&anchor), Some(rule_id)) = (site.first(), row.map(|row| &row[0])) else { continue };
            let later_graphs =
                union_graphs.iter().zip(&is_later).filter(|(_, is_later)| **is_later).map(|(graph, _)| graph);
            let later_trigger_count: usize =
                later_graphs.clone().map(|graph| list_sites(&site, list_triggers(&rule, &site, graph)).len()).sum();
            let later_support: usize =
                later_graphs.map(|graph| list_sites(&site, list_occurrences(&rule, graph)).len()).sum();
            assert_eq!(
                scores[rule_id],
                [format!("{later_trigger_count}|{later_support}")],
                "seed {seed}: {rule:?}\n{text}"
            );

            let normalize = |names: Vec<String>| if is_ordered { names } else { names.into_iter().sorted().collect() };
            let expected = next_graphs.iter().flat_map(|next| {
                let prefix = if has_series { format!("{}/", next.step.0) } else { String::new() };
                let sites = list_sites(&site, list_triggers(&rule, &site, &next.graph)).into_iter();
                sites.map(move |nodes| {
                    normalize(nodes.iter().map(|&node| format!("{prefix}{}", next.node_ids[node])).collect())
                })
            });
            let actual = predictions.get(rule_id).into_iter().flatten();
            let actual = actual.map(|row| normalize(row.split('|').take(site.len()).map(str::to_owned).collect()));
            assert_eq!(
                actual.sorted().collect_vec(),
                expected.clone().sorted().collect_vec(),
                "seed {seed}: {rule:?}\n{text}"
            );
            prediction_count += expected.count();

            let (additions, deviations): (Vec<_>, Vec<_>) = (anomalies.get(rule_id).into_iter().flatten())
                .partition(|row| anomaly_structures[&row[0]].0.edges.len() > rule.edges.len());
            let (total, has_node_times) = (
                count_sites(&[anchor], &|graph| list_occurrences(&rule, graph)) as usize,
                oracle_options.has_node_times,
            );
            let expected = collect_additions(&rule, anchor, &union_graphs, has_node_times).into_iter();
            let expected = expected.map(|(form, cases)| {
                (form, format!("{}|{}", cases.len(), (total - cases.len()) as f64 / total as f64))
            });
            let actual = additions
                .iter()
                .map(|row| (mark_ageless(&anomaly_structures[&row[0]].0, &rule, has_node_times), row[1..].join("|")));
            assert_eq!(actual.sorted().collect_vec(), expected.collect_vec(), "seed {seed}: {rule:?}\n{text}");
            addition_count += additions.len();

            let anchor_count = count_sites(&[anchor], &|graph| list_triggers(&rule, &site, graph));
            for row in deviations {
                let form = anomaly_structures[&row[0]].0.to_canonical();
                // A deviation lists its matched nodes in rule order, without the missing additions.
                let count_anchors = |graph: &TaggedGraph| {
                    let occurrences = list_occurrences(&rule, graph);
                    let covered = occurrences.iter().flat_map(|map| map[..rule.nodes.len()].iter().flatten().copied());
                    let deviations = oracle::enumerate_deviations(&rule, graph, to_bit_set(covered));
                    let rank = rule.nodes[..anchor].iter().filter(|tag| tag.old_label.is_some()).count();
                    let get_anchor = |(_, nodes): (_, Vec<usize>)| {
                        nodes.into_iter().filter(|&node| graph.nodes[node].old_label.is_some()).nth(rank)
                    };
                    deviations.into_iter().filter(|deviation| deviation.0 == form).map(get_anchor).unique().count()
                        as u64
                };
                let support: u64 = union_graphs.iter().map(count_anchors).sum();
                let outlierness = (anchor_count - support) as f64 / anchor_count as f64;
                assert_eq!(row[1..], [support.to_string(), outlierness.to_string()], "seed {seed}: {form:?}\n{text}");
                anomaly_count += 1;
            }
        }
    }
    assert!(rule_count > 1_000 && anomaly_count > 500, "{rule_count} rules, {anomaly_count} anomalies");
    assert!(
        addition_count > 500 && prediction_count > 200,
        "{addition_count} additions, {prediction_count} predictions"
    );
}
