//! Formats the sides of a Horn rule in the pattern notation.

use super::shape::RuleShape;
use crate::pattern::name::push_label;
use crate::pattern::tree::{Arrow, push_arrow};

/// The label of an edge, and the labels of its source and its target. `None` is a label that the run ignores.
type EdgeLabels<'a> = (Option<&'a str>, [Option<&'a str>; 2]);

/// Formats the rules of `shape` with column names in place of labels.
pub(super) fn format_template(shape: &RuleShape) -> String {
    let (columns, mut text) = (shape.get_antecedent_columns(), String::new());
    push_side(&mut text, shape, |edge| (Some(&columns[edge]), [None; 2]));
    text.push_str(" => ");
    push_side(&mut text, &shape.get_head_shape(), |_| (Some(RuleShape::HEAD_COLUMN), [None; 2]));
    text
}

/// Appends a path from `x1` to `x2`, or two parallel edges separated by a comma. `get_labels` takes an edge index.
pub(super) fn push_side<'a>(text: &mut String, shape: &RuleShape, get_labels: impl Fn(usize) -> EdgeLabels<'a>) {
    let push_node = |text: &mut String, name: &str, label: Option<&str>| {
        text.push_str(name);
        if let Some(label) = label {
            text.push(':');
            push_label(text, label);
        }
    };
    for (edge, &arrow) in shape.arrows.iter().enumerate() {
        let (label, [source, target]) = get_labels(edge);
        let [near, far] = if arrow == Arrow::In { [target, source] } else { [source, target] };
        if edge == 0 || shape.is_parallel {
            push_node(text, if edge == 0 { "x1" } else { ", x1" }, near);
        }
        text.push(' ');
        push_arrow(text, arrow, label);
        push_node(text, if shape.is_parallel || edge + 1 == shape.edge_count() { "x2" } else { "_" }, far);
    }
}
