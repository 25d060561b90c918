//! Seeded properties of the two parsers of tree queries: the notation, and SELECT.

use graphlode::pattern::name::quote_name;
use graphlode::pattern::tree::{Arrow, Query, Term};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::invariants::check_query;
use crate::properties::{apply_edits, generate_edits, get_seeded_config};

const FRAGMENTS: &[&str] = &[
    "",
    " ",
    "\n",
    "\r",
    "'",
    "''",
    "\"",
    "{",
    "}",
    ",",
    "(",
    ")",
    "->",
    "<-",
    "--",
    "-[",
    "]",
    ":",
    "_",
    "=",
    "é",
    "7",
    "x1",
    "select",
    " AS select ",
    " AND ",
    " AND a.label = '' ",
    ", edges c",
    "a.target",
    "/*",
    ";",
];

/// A directed tree whose node 0 is a variable. Edge `n` joins node `n + 1` to an earlier one.
#[derive(Debug)]
struct TreeSpec {
    /// The term of each node, in the notation.
    terms: Vec<String>,
    /// The parent, whether the edge points away from it, and the label.
    edges: Vec<(usize, bool, Option<String>)>,
}

fn generate_specs() -> impl Strategy<Value = TreeSpec> {
    let name = || "[a7é ',{}\"\\\\\\]>-]{1,4}";
    let edge = (any::<Index>(), any::<bool>(), prop::option::of(name()), 0..3, name());
    prop::collection::vec(edge, 1..Query::MAX_NODES).prop_map(|samples| {
        let mut spec = TreeSpec { terms: vec!["x0".to_owned()], edges: Vec::new() };
        for (node, (parent, is_outward, label, kind, constant)) in (1..).zip(samples) {
            spec.edges.push((parent.index(node), is_outward, label));
            spec.terms.push([format!("x{node}"), "_".to_owned(), quote_name(&constant)][kind as usize].clone());
        }
        spec
    })
}

impl TreeSpec {
    fn to_notation(&self, node: usize) -> String {
        let branches =
            self.edges.iter().enumerate().filter(|(_, edge)| edge.0 == node).map(|(edge, (_, out, label))| {
                let line = label.as_ref().map_or("-".to_owned(), |label| format!("-[{}]-", quote_name(label)));
                (if *out { line + ">" } else { format!("<{line}") }) + &self.to_notation(edge + 1)
            });
        match branches.collect_vec().join(" ,\n").as_str() {
            "" => self.terms[node].clone(),
            branches => format!("{}{{{branches}}}", self.terms[node]),
        }
    }

    fn to_select(&self) -> String {
        let format_endpoint = |edge: usize, is_child: bool| {
            format!("e{edge}.{}", if self.edges[edge].1 == is_child { "target" } else { "source" })
        };
        let column = |node: usize| if node == 0 { format_endpoint(0, false) } else { format_endpoint(node - 1, true) };
        let terms = |start| self.terms.iter().enumerate().filter(move |(_, term)| term.starts_with(start));
        let edges = || self.edges.iter().enumerate();
        let joins =
            edges().map(|(edge, (parent, ..))| format!("{} = {}", format_endpoint(edge, false), column(*parent)));
        let labels =
            edges().filter_map(|(edge, (.., label))| Some(format!("e{edge}.label = {}", quote_name(label.as_ref()?))));
        let constants = terms('\'').map(|(node, term)| format!("{term} = {}", column(node)));
        format!(
            "SELECT DISTINCT {}\nFROM {} WHERE {}",
            terms('x').map(|(node, term)| format!("{} AS {term}", column(node))).join(", "),
            edges().map(|(edge, _)| format!("edges e{edge}")).join(", "),
            constants.chain(joins).chain(labels).join(" AND ")
        )
    }

    /// The edges as source, label and target, sorted.
    fn list_edges(&self) -> Vec<(String, Option<String>, String)> {
        let to_triple = |(edge, (parent, is_outward, label)): (usize, &(usize, bool, Option<String>))| {
            let (source, target) = if *is_outward { (*parent, edge + 1) } else { (edge + 1, *parent) };
            (self.terms[source].clone(), label.clone(), self.terms[target].clone())
        };
        self.edges.iter().enumerate().map(to_triple).sorted().collect()
    }

    fn from_query(query: &Query) -> Self {
        let terms = query.nodes().iter().map(|node| match &node.term {
            Term::Variable(name) => name.text.clone(),
            Term::Existential => "_".to_owned(),
            Term::Constant(name) => quote_name(&name.text),
            attribute @ Term::Attribute(_) => attribute.to_string(),
        });
        let edges = (1..query.nodes().len()).map(|node| {
            let parent_edge = query.tree().get_links(node).find(|link| link.to < node).unwrap();
            (
                parent_edge.to,
                parent_edge.arrow == Arrow::In,
                query.nodes()[node].edge_label.as_ref().map(|name| name.text.clone()),
            )
        });
        Self { terms: terms.collect(), edges: edges.collect() }
    }
}

proptest! {
    #![proptest_config(get_seeded_config(2_000))]

    #[test]
    fn notation_and_select_parse_to_the_same_tree(spec in generate_specs()) {
        for text in [spec.to_notation(0), spec.to_select()] {
            prop_assert_eq!(TreeSpec::from_query(&text.parse().unwrap()).list_edges(), spec.list_edges(), "{}", text);
            check_query(&text);
        }
    }

    #[test]
    fn mutated_query_is_parsed_or_rejected(spec in generate_specs(), edits in generate_edits()) {
        let short = "SELECT DISTINCT a.source FROM edges a JOIN edges b ON a.target = b.source";
        for text in [&spec.to_notation(0), &spec.to_select(), short, "x:a -[b]- y", "x2 = x1, x3 = 'Cod'"] {
            check_query(&String::from_utf8_lossy(&apply_edits(text, &edits, FRAGMENTS)));
        }
    }
}

#[test]
fn a_variable_may_be_called_select() {
    assert_eq!("SELECT<-_".parse::<Query>().unwrap().to_string(), "SELECT <- _");
    ["SELECT<-_", "select{->a,->b}", "select-[b]-'c'"].into_iter().for_each(check_query);
}

#[test]
fn deep_or_long_queries_are_rejected_without_stack_overflow() {
    let to_select = |condition: String| format!("SELECT DISTINCT a.source FROM edges a WHERE {condition}");
    for text in [
        "_ -> ".repeat(20_000),
        "_{->".repeat(20_000),
        to_select("(".repeat(20_000)),
        to_select("1+".repeat(20_000) + "1"),
        to_select("1+".repeat(490) + "1"),
        to_select("1".to_owned() + &" NOTNULL".repeat(980)),
    ] {
        assert!(text.parse::<Query>().is_err());
    }
}
