//! The head of a rule: how a containment mapping renames, merges and binds the antecedent's variables.

use std::fmt::Write;

use super::text::{QueryFormat, VariableNames, get_default_names};
use crate::graph::{Graph, NodeId};
use crate::pattern::name::push_quoted;
use crate::pattern::tree::{Column, Mapping, NodeKind, Template};

/// The mappings of `antecedent` into `consequent` whose variable images cover the consequent's variables.
pub(super) fn find_containment_mappings(antecedent: &Template, consequent: &Template) -> Vec<Mapping> {
    let has_constant = |template: &Template| template.kinds.contains(&NodeKind::Constant);
    if antecedent.count_nodes(NodeKind::Variable) < consequent.count_nodes(NodeKind::Variable)
        || (has_constant(antecedent) && !has_constant(consequent))
    {
        return Vec::new();
    }
    let mut mappings = antecedent.find_mappings(consequent, |node, image| match antecedent.kinds[node] {
        NodeKind::Variable => consequent.kinds[image] != NodeKind::Existential,
        NodeKind::Existential => true,
        NodeKind::Constant => consequent.kinds[image] == NodeKind::Constant,
    });
    mappings.retain(|mapping| {
        let has_preimage = |image| antecedent.iter_nodes(NodeKind::Variable).any(|node| mapping.nodes[node] == image);
        consequent.iter_nodes(NodeKind::Variable).all(has_preimage)
    });
    mappings
}

pub(super) struct Head {
    /// The antecedent's variable names. A variable that both sides share has the consequent's name.
    pub antecedent_names: VariableNames,
    /// Each other variable of the antecedent, with the term that it equals.
    pub equalities: Vec<(String, HeadTerm)>,
}

pub(super) enum HeadTerm {
    Variable(String),
    /// A column index of the consequent.
    Constant(usize),
}

impl Head {
    /// Names the antecedent's `variables` in the given order. `map` is the node map into `consequent`.
    pub(super) fn new(variables: impl IntoIterator<Item = usize>, consequent: &Template, map: &[usize]) -> Self {
        let consequent_names = get_default_names(consequent);
        let (mut antecedent_names, mut equalities) = (vec![String::new(); map.len()], Vec::new());
        for node in variables {
            let image_name = &consequent_names[map[node]];
            let term = match consequent.find_column(Column::Constant(map[node])) {
                Some(column) => HeadTerm::Constant(column),
                None if antecedent_names.contains(image_name) => HeadTerm::Variable(image_name.clone()),
                None => {
                    antecedent_names[node].clone_from(image_name);
                    continue;
                }
            };
            antecedent_names[node] = format!("x{}", consequent.count_nodes(NodeKind::Variable) + equalities.len() + 1);
            equalities.push((antecedent_names[node].clone(), term));
        }
        Self { antecedent_names, equalities }
    }
}

/// The stored form of all rules of one containment mapping.
pub(super) struct HeadFormat {
    pub antecedent: QueryFormat,
    /// Whether the antecedent's text differs from that of the stored pattern.
    pub renames_variables: bool,
    equalities: Vec<(String, HeadTerm)>,
    /// The end of the `detail` array, after the head's text.
    detail_suffix: String,
}

impl HeadFormat {
    pub(super) fn new(antecedent_id: i64, antecedent: &Template, consequent: &Template, map: &[usize]) -> Self {
        let Head { antecedent_names, equalities } =
            Head::new(antecedent.iter_nodes(NodeKind::Variable), consequent, map);
        Self {
            antecedent: QueryFormat::new(antecedent, &antecedent_names),
            renames_variables: antecedent_names != get_default_names(antecedent),
            equalities,
            detail_suffix: format!(",{antecedent_id},{}]", serde_json::Value::from(map)),
        }
    }

    pub(super) fn has_equalities(&self) -> bool {
        !self.equalities.is_empty()
    }

    /// Appends the rule's `detail`: the JSON array `[head text or null, antecedent template id, node map]`.
    pub(super) fn push_detail(&self, output: &mut String, graph: &Graph, consequent_key: &[u32]) {
        if self.has_equalities() {
            output.push_str("[\"");
            let start = output.len();
            self.push_equalities(output, graph, consequent_key);
            if output[start..].bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
                let text = serde_json::Value::String(output.split_off(start));
                output.pop();
                write!(output, "{text}").expect("writing to a String succeeds");
            } else {
                output.push('"');
            }
        } else {
            output.push_str("[null");
        }
        output.push_str(&self.detail_suffix);
    }

    /// Appends `x2 = x1, x3 = 'Cod'`.
    pub(super) fn push_equalities(&self, output: &mut String, graph: &Graph, consequent_key: &[u32]) {
        for (index, (name, term)) in self.equalities.iter().enumerate() {
            output.extend([if index == 0 { "" } else { ", " }, name, " = "]);
            match term {
                HeadTerm::Variable(other_name) => output.push_str(other_name),
                HeadTerm::Constant(column) => push_quoted(output, graph.node_name(NodeId(consequent_key[*column]))),
            }
        }
    }
}
