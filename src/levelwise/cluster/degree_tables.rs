//! The null model of a graph on a cluster. It depends only on how many nodes have each degree in each class of edges,
//! so only those counts are fetched.

use std::sync::Arc;

use itertools::Itertools;

use crate::Result;
use crate::graph::LabelId;
use crate::levelwise::{Engine, Plan, Table, TrinoEngine};
use crate::search::RunContext;
use crate::statistics::{EdgeClass, EdgeModel, NullModel, Orientation};

/// The columns of an [`EdgeClass`], in the order by which it is sorted. An orientation is its discriminant.
const CLASS_COLUMNS: &str = "label, orientation, near_label, far_label";

pub(crate) struct DegreeTables {
    /// `(near, class, far)`: each edge but the loops, relative to each of its endpoints.
    pub arcs: Arc<Table>,
    /// `(v, class, degree, label, orientation)`
    pub members: Arc<Table>,
    /// It has no members.
    pub model: EdgeModel,
}

impl DegreeTables {
    /// `graph` is `all_edge` and `all_node`. `null_model` is [`NullModel::Edges`] or [`NullModel::EdgesUnpaired`].
    pub(crate) fn fit(
        graph: &[Arc<Table>; 2],
        null_model: NullModel,
        engine: &mut TrinoEngine,
        context: &RunContext,
    ) -> Result<Self> {
        context.start_stage("counting degrees", None);
        let further_key = if null_model == NullModel::EdgesUnpaired { ", is_incoming" } else { "" };
        let ends = format!(include_str!("../../../sql/cluster/classified_arcs.sql"), further_key = further_key);
        let sql = format!(
            "SELECT row_number() OVER (ORDER BY {CLASS_COLUMNS}) - 1 AS id, {CLASS_COLUMNS} \
             FROM ({ends}) AS a GROUP BY {CLASS_COLUMNS}"
        );
        let classes = Table::from_sql("edge_class", &format!("id, {CLASS_COLUMNS}"), sql, graph.to_vec());
        let sql = format!("SELECT near, id AS class, far FROM ({ends}) AS a JOIN edge_class USING ({CLASS_COLUMNS})");
        let arcs =
            Table::from_sql("arc", "near, class, far", sql, [&graph[..], std::slice::from_ref(&classes)].concat());
        let sql = "SELECT near AS v, class, count(*) AS degree, label, orientation \
                   FROM arc JOIN edge_class ON id = class GROUP BY near, class, label, orientation";
        let inputs = vec![arcs.clone(), classes.clone()];
        let members = Table::from_sql("class_member", "v, class, degree, label, orientation", sql, inputs);
        let sql = format!(
            "SELECT {CLASS_COLUMNS}, degree, node_count FROM edge_class JOIN \
             (SELECT class, degree, count(*) AS node_count FROM class_member GROUP BY class, degree) AS d ON id = class"
        );
        let columns = format!("{CLASS_COLUMNS}, degree, node_count");
        let counts = Table::from_sql("degree_count", &columns, sql, vec![classes, members.clone()]);

        let rows = engine.collect_rows(vec![Plan::from_table(counts)], context)?.remove(0);
        let read_row = |(key, _): (&[u32], u64)| {
            let orientation = *[Orientation::Out, Orientation::In, Orientation::Mutual].get(key[1] as usize)?;
            let [label, near_label, far_label] = [key[0], key[2], key[3]].map(LabelId);
            Some((EdgeClass { label, orientation, near_label, far_label }, key[4], key[5]))
        };
        let degree_counts: Vec<_> = (rows.iter().map(read_row).collect::<Option<_>>())
            .filter(|counts: &Vec<_>| {
                let classes = counts.iter().map(|count| count.0).dedup().collect_vec();
                classes.iter().all(|class| classes.binary_search(&class.reversed()).is_ok())
            })
            .ok_or_else(|| engine.workspace.build_protocol_error("a class of edges has only one side"))?;
        Ok(Self { arcs, members, model: EdgeModel::from_degree_counts(&degree_counts, context)? })
    }
}
