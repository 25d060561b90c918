//! Writes Horn rules to `lode_rule`.
//!
//! `family` is the node count of the antecedent. `detail` is an integer array:
//!
//! | Index | Value |
//! |---|---|
//! | 0, 1, 2 | The PCA support, the pair count of the head relation, and the circular support |
//! | 3 | The head's edge label |
//! | 4 | The label of `x1` |
//! | from 5, three per antecedent edge | Its index in [`ARROW_CODES`], its label, and the label of the node that it leads to |
//! | last, in a tested rule | The distinct support |

use super::notation::push_side;
use super::relations::RelationIndex;
use super::rule_table::RuleTable;
use crate::Result;
use crate::graph::Graph;
use crate::pattern::tree::Arrow;
use crate::store::{ResultKind, ResultWriter, RowBatch, TableSpec};

pub(super) const ARROW_CODES: [Arrow; 3] = [Arrow::Out, Arrow::In, Arrow::Undirected];

const RULES: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &["antecedent", "consequent", "support", "antecedent_support", "confidence", "lift", "score", "family", "detail"],
);

pub(super) fn write_rules(
    table: &RuleTable,
    relations: &RelationIndex,
    graph: &Graph,
    result_writer: &mut ResultWriter,
) -> Result<()> {
    let RuleTable { shape, rules, measures, .. } = table;
    let get_labels = |relation: u32| {
        let signature = relations.get_signature(relation);
        let get_node_label = |label| relations.labels.uses_node_labels().then(|| graph.label_name(label));
        (
            relations.labels.uses_edge_labels().then(|| graph.label_name(signature.label)),
            signature.endpoint_labels.map(get_node_label),
        )
    };
    let encode_edge = |(&arrow, &relation): (&Arrow, &u32)| {
        let signature = relations.get_signature(relation);
        let arrow_code = ARROW_CODES.iter().position(|&other| other == arrow).expect("every arrow has a code");
        [arrow_code as u32, signature.label.0, signature.endpoint_labels[usize::from(arrow != Arrow::In)].0]
    };
    let (head_shape, mut batch) = (shape.get_head_shape(), RowBatch::new(RULES));
    for ((key, support), measures) in rules.iter().zip(measures) {
        let (head, antecedent_support) = (key[shape.edge_count()], measures.antecedent_support);
        batch.push_text_with(|text| push_side(text, shape, |edge| get_labels(key[edge])));
        batch.push_text_with(|text| push_side(text, &head_shape, |_| get_labels(head)));
        batch.push_count(support).push_count(antecedent_support).push_real(support as f64 / antecedent_support as f64);
        batch.push_real(measures.lift).push_real(measures.score).push_count(shape.node_count());
        let counts = [measures.pca_support, relations.get_pair_count(head), measures.circular_support];
        let test = measures.test.as_ref();
        let head_signature = relations.get_signature(head);
        let structure = [head_signature.label.0, head_signature.endpoint_labels[0].0]
            .into_iter()
            .chain(shape.arrows.iter().zip(key).flat_map(encode_edge));
        batch.push_integer_array(
            counts.into_iter().chain(structure.map(u64::from)).chain(test.map(|test| test.distinct_support)),
        );
        batch.set_test(test.map(|test| test.result));
        if batch.len() == RowBatch::CAPACITY {
            result_writer.write_results(batch.take())?;
            result_writer.check_cancelled()?;
        }
    }
    result_writer.write_results(batch).map(drop)
}
