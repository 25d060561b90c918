//! Formatting of the tree notation: `x1 {-[likes]-> 'Cod', <- _:fish}`.

use super::shape::{Arrow, Tree};
use crate::pattern::name::push_label;

/// An element of a query's text. All queries of one shape have the same token sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Text(&'static str),
    Node(usize),
    Edge(usize, Arrow),
}

/// The tokens of `tree` in output order.
pub fn tokenize_tree(tree: &Tree) -> Vec<Token> {
    tokenize_query(tree, tree.node_count())
}

/// The nodes from `first_attribute` on are attributes. They precede the other branches, and have no arrow.
pub(super) fn tokenize_query(tree: &Tree, first_attribute: usize) -> Vec<Token> {
    fn push_subtree(tree: &Tree, first_attribute: usize, node: usize, tokens: &mut Vec<Token>) {
        tokens.push(Token::Node(node));
        let mut branches: Vec<_> = tree.get_links(node).filter(|link| link.to > node).collect();
        branches.sort_by_key(|link| link.to < first_attribute);
        for (index, link) in branches.iter().enumerate() {
            tokens.push(Token::Text(match index {
                0 if branches.len() == 1 => " ",
                0 => " {",
                _ => ", ",
            }));
            tokens.extend((link.to < first_attribute).then_some(Token::Edge(link.edge, link.arrow)));
            push_subtree(tree, first_attribute, link.to, tokens);
        }
        if branches.len() > 1 {
            tokens.push(Token::Text("}"));
        }
    }
    let mut tokens = Vec::new();
    push_subtree(tree, first_attribute, 0, &mut tokens);
    tokens
}

/// Appends an arrow and a trailing space. A `label` of `None` is any label, and an empty one is no label.
#[inline]
pub fn push_arrow(text: &mut String, arrow: Arrow, label: Option<&str>) {
    match label {
        Some(label) => push_labelled_arrow(text, arrow, |text| push_label(text, label)),
        None => text.push_str(["-> ", "<- ", "-- "][arrow as usize]),
    }
}

#[inline]
pub(super) fn push_labelled_arrow(text: &mut String, arrow: Arrow, write_label: impl FnOnce(&mut String)) {
    text.push_str(if arrow == Arrow::In { "<-[" } else { "-[" });
    write_label(text);
    text.push_str(if arrow == Arrow::Out { "]-> " } else { "]- " });
}
