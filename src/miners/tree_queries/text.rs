//! Formatting of a template's rows in the notation. The format is compiled once, because a table may have millions of
//! rows.

use super::value_nodes::{is_attribute_label, to_attribute_form};
use crate::graph::{Graph, LabelId, NodeId};
use crate::pattern::name::{push_label, push_quoted};
use crate::pattern::tree::{Arrow, Column, NodeKind, Template, Token, push_arrow, tokenize_tree};

/// For each node, its name if it is a variable.
pub(super) type VariableNames = Vec<String>;

/// `x1`, `x2`, … in node order.
pub(super) fn get_default_names(template: &Template) -> VariableNames {
    let mut names = vec![String::new(); template.tree.node_count()];
    (1..).zip(template.iter_nodes(NodeKind::Variable)).for_each(|(number, node)| names[node] = format!("x{number}"));
    names
}

#[derive(Clone, Debug)]
pub(super) struct QueryFormat(Vec<Segment>);

/// Each `usize` is a column index.
#[derive(Clone, Debug)]
enum Segment {
    Literal(String),
    Constant(usize),
    Edge(Arrow, usize),
    NodeLabel(usize),
}

impl QueryFormat {
    pub(super) fn new(template: &Template, names: &VariableNames) -> Self {
        let mut format = Self(Vec::new());
        for token in tokenize_tree(&template.tree) {
            match token {
                Token::Text(text) => format.get_last_literal().push_str(text),
                Token::Edge(edge, arrow) => match template.find_column(Column::EdgeLabel(edge)) {
                    Some(column) => format.0.push(Segment::Edge(arrow, column)),
                    None => push_arrow(format.get_last_literal(), arrow, None),
                },
                Token::Node(node) => match template.find_column(Column::Constant(node)) {
                    Some(column) => format.0.push(Segment::Constant(column)),
                    None => {
                        format.get_last_literal().push_str(if template.kinds[node] == NodeKind::Variable {
                            &names[node]
                        } else {
                            "_"
                        });
                        format.0.extend(template.find_column(Column::NodeLabel(node)).map(Segment::NodeLabel));
                    }
                },
            }
        }
        format
    }

    fn get_last_literal(&mut self) -> &mut String {
        if !matches!(self.0.last(), Some(Segment::Literal(_))) {
            self.0.push(Segment::Literal(String::new()));
        }
        let Some(Segment::Literal(text)) = self.0.last_mut() else { unreachable!("the last segment is a literal") };
        text
    }

    #[inline]
    pub(super) fn push_query(&self, text: &mut String, graph: &Graph, key: &[u32]) {
        let (start, mut has_attribute) = (text.len(), false);
        for segment in &self.0 {
            match *segment {
                Segment::Literal(ref literal) => text.push_str(literal),
                Segment::Constant(column) => push_quoted(text, graph.node_name(NodeId(key[column]))),
                Segment::Edge(arrow, column) => {
                    let label = graph.label_name(LabelId(key[column]));
                    has_attribute |= is_attribute_label(label);
                    push_arrow(text, arrow, Some(label));
                }
                Segment::NodeLabel(column) => {
                    text.push(':');
                    push_label(text, graph.label_name(LabelId(key[column])));
                }
            }
        }
        if has_attribute && let Ok(query) = text[start..].parse() {
            text.replace_range(start.., &to_attribute_form(query).to_string());
        }
    }

    /// Formats the template with column names instead of values: `x1 -[l1]-> c1`.
    pub(super) fn format_template(&self, template: &Template) -> String {
        let (names, mut text) = (template.get_column_names(), String::new());
        for segment in &self.0 {
            match *segment {
                Segment::Literal(ref literal) => text.push_str(literal),
                Segment::Constant(column) => text.push_str(&names[column]),
                Segment::Edge(arrow, column) => push_arrow(&mut text, arrow, Some(&names[column])),
                Segment::NodeLabel(column) => text.extend([":", &names[column]]),
            }
        }
        text
    }
}
