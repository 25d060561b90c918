//! Measures the patterns of a run in another graph, for `diff`. The support is that of one greedy packing.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::match_lists::ListId;
use super::network::Network;
use super::options::Options;
use super::shape_significance::count_greedily;
use super::template::{PerNode, Template};
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms, SideInterner};
use crate::graph::{Graph, NodeId};
use crate::search::RunContext;
use crate::store::{Run, Store};

pub(super) fn prepare_measurement(
    store: &Store,
    run: &Run,
    graph: &Graph,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let (mut options, graph): (Options, _) = (run.parse_options()?, graph.combine_labels());
    options.by_label = options.is_by_label(&graph);
    let network = Network::new(&graph, &options);
    // A template, and the name of the label or the node at each of its positions.
    let mut interner = SideInterner::<(Template, Vec<String>)>::default();
    let mut statement = store.connection().prepare("SELECT detail -> 'members' FROM lode_pattern WHERE id = ?")?;
    for id in &ids.patterns {
        context.check_cancelled()?;
        let members: Vec<u32> = serde_json::from_str(&statement.query_one([id], |row| row.get::<_, String>(0))?)?;
        let members: PerNode<_> = members.into_iter().map(NodeId).collect();
        let get_name = |&node: &NodeId| match options.by_label {
            true => graph.label_name(graph.node_label(node)).to_owned(),
            false => graph.node_name(node).to_owned(),
        };
        interner.add_result((Template::from_nodes(&network, &members), members.iter().map(get_name).collect()), None);
    }
    let SideInterner { sides: templates, results, .. } = interner;
    let list_terms = |(_, names): &(Template, Vec<String>)| {
        ResultTerms::from_pattern(names.iter().map(ResultTerms::hash_term).collect(), 0)
    };
    let terms = ResultTerms::from_sides(&templates.iter().map(list_terms).collect_vec(), &results);
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let graph = graph.combine_labels();
        let network = Network::new(&graph, &options);
        let label_ids = graph.index_labels();
        let find_list = |name: &String| match options.by_label {
            true => label_ids.get(name.as_str()).map(|label| ListId(label.0)),
            false => graph.find_node(name).map(|node| network.lists.get_list_id(node)),
        };
        let measure_template = |(template, names): &(Template, Vec<String>)| {
            context.check_cancelled()?;
            let (mut template, mut support) = (template.clone(), 0);
            if let Some(lists) = names.iter().map(find_list).collect() {
                template.lists = lists;
                if template.get_support_bound(&network) > 0 {
                    support = count_greedily(&network, &template, context)? as u64;
                }
            }
            Ok(Measurement { support, total: graph.node_count() as u64 })
        };
        let measurements = templates.par_iter().map(measure_template).collect::<Result<Vec<_>>>()?;
        Ok(Measurement::from_sides(&measurements, &results))
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: false })
}
