//! Reads N-Triples, N-Quads, Turtle and TriG. Subjects and objects are nodes, and predicates are edge labels.
//!
//! IRIs lose their angle brackets. Literals keep their quotes, language and datatype, so that they are distinct from
//! IRIs and from each other. The name of a quad's graph is the edge property `context`.

use oxttl::{NQuadsParser, TriGParser};

use crate::Result;
use crate::graph::Interner;
use crate::import::builder::{ImportBuilder, ParsedEdge};
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::origin::Cause;

pub(in crate::import) fn read_nquads(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    input.for_each_line(|line_number, line| {
        // Lenient mode: public dumps contain many invalid IRIs, and here they are only names.
        for quad in NQuadsParser::new().lenient().for_slice(line) {
            let quad = quad.map_err(|error| format!("not a triple: {}", error.message()))?;
            let context = if quad.graph_name.is_default_graph() { String::new() } else { quad.graph_name.to_string() };
            add_quad(
                [quad.subject.to_string(), quad.object.to_string(), context],
                quad.predicate.as_str(),
                line_number,
                builder,
            )?;
        }
        Ok::<_, Cause>(())
    })
}

pub(in crate::import) fn read_turtle(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    let mut blank_nodes = Interner::default();
    for quad in TriGParser::new().lenient().for_slice(&input.text) {
        input.task.check_cancelled()?;
        let quad =
            quad.map_err(|error| input.origin.create_error_at(error.location().start.line + 1, error.message()))?;
        let context = if quad.graph_name.is_default_graph() { String::new() } else { quad.graph_name.to_string() };
        // The parser gives anonymous blank nodes random ids, so all are renumbered to make the import repeatable.
        let terms = [quad.subject.to_string(), quad.object.to_string(), context]
            .map(|term| if term.starts_with("_:") { format!("_:b{}", blank_nodes.intern(&term)) } else { term });
        add_quad(terms, quad.predicate.as_str(), 1, builder).map_err(|error| input.origin.create_error(error))?;
    }
    Ok(())
}

/// `terms` are the subject, the object and the graph name in N-Quads syntax.
fn add_quad(terms: [String; 3], predicate: &str, line: u64, builder: &mut ImportBuilder) -> Result<(), ParseError> {
    let [subject, object, context] = terms.each_ref().map(|term| {
        let iri = term.strip_prefix('<').and_then(|term| term.strip_suffix('>'));
        iri.filter(|iri| !iri.trim().is_empty()).unwrap_or(term)
    });
    let graph = &mut builder.graph;
    let edge = ParsedEdge::new(graph.add_node(subject), graph.add_node(object));
    let (label, record) = (graph.add_label(predicate), graph.add_record(&mut [("context", context)]));
    builder.add_edge(ParsedEdge { label, record, directed: Some(true), ..edge }, line)
}
