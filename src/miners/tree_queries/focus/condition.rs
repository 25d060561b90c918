//! A condition in terms of names, and the tree query of a conjunction.

use serde::{Deserialize, Serialize};

use crate::pattern::tree::{Arrow, AttributeTest, Name, Node, Query, Term, Tree};
use crate::text::format_value;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Condition {
    pub steps: Vec<Step>,
    pub terminal: Terminal,
}

/// One edge of a path. A label is `None` if the run does not distinguish labels of that kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Step {
    pub arrow: Arrow,
    pub edge_label: Option<String>,
    pub node_label: Option<String>,
}

/// What a condition requires of the last node of its path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Terminal {
    Constant(String),
    Attribute(AttributeTest),
}

/// Returns the query of the nodes with `focus_label` that satisfy all `conditions`.
pub(super) fn build_query<'a>(focus_label: Option<&str>, conditions: impl IntoIterator<Item = &'a Condition>) -> Query {
    let mut tree = Tree::default();
    let mut nodes = vec![Node::new(Term::Variable(Name::new("x1")), focus_label.map(str::to_owned), None)];
    for Condition { steps, terminal } in conditions {
        let mut last = 0;
        for step in steps {
            last = tree.add_child(last, step.arrow);
            nodes.push(Node::new(Term::Existential, step.node_label.clone(), step.edge_label.clone()));
        }
        match terminal {
            Terminal::Constant(name) => (nodes[last].term, nodes[last].label) = (Term::Constant(Name::new(name)), None),
            Terminal::Attribute(test) => {
                tree.add_child(last, Arrow::Out);
                nodes.push(Node::new(Term::Attribute(test.clone()), None, None));
            }
        }
    }
    Query::new(tree, nodes)
}

impl Step {
    /// The name of the node at its end, without the label that the import of tables adds: `Rock` for `Rock (Genre)`,
    /// `Rock #7` for `Rock (Genre:7)`, and `#7` for `Genre:7`. A sentence gives the type anyway.
    pub(super) fn describe_name(&self, name: &str) -> String {
        let label = self.node_label.as_deref().unwrap_or_default();
        let format_key = |text: &str| Some(format!("#{}", text.strip_prefix(label)?.strip_prefix(':')?));
        match name.strip_suffix(')').and_then(|text| text.rsplit_once(" (")) {
            _ if label.is_empty() => format_value(name),
            _ if let Some(key) = format_key(name) => key,
            Some((name, suffix)) if suffix == label => format_value(name),
            Some((name, suffix)) if let Some(key) = format_key(suffix) => format!("{} {key}", format_value(name)),
            _ => format_value(name),
        }
    }
}

impl Condition {
    /// The branch in the notation, without the variable.
    pub(super) fn format_branch(&self) -> String {
        build_query(None, [self]).to_string().split_off("x1 ".len())
    }

    /// The attribute's field. For a constant, its node label, or else the label of its edge.
    pub(super) fn get_field(&self) -> Option<&str> {
        let labels = match (&self.terminal, self.steps.last()) {
            (Terminal::Attribute(test), _) => [Some(&test.field), None],
            (_, step) => [step?.node_label.as_ref(), step?.edge_label.as_ref()],
        };
        labels.into_iter().flatten().map(String::as_str).find(|label| !label.is_empty())
    }

    pub(super) fn format_value(&self) -> String {
        match &self.terminal {
            Terminal::Constant(name) => name.clone(),
            Terminal::Attribute(test) => test.values.format_cell(),
        }
    }
}
