//! Invariants that hold for any input. The property tests and the fuzz targets both check them.

use graphlode::graph::Graph;
use graphlode::import::{self, Format, Options, Source, Sources, TableSelection};
use graphlode::pattern::tree::Query;
use graphlode::selection::{SelectionOptions, select_subgraph};

/// Checks that the import returns a well-formed graph or an error that names the file. `reader_selector` selects the
/// source that `bytes` is used as, and the format.
pub fn check_file(reader_selector: u8, bytes: &[u8]) {
    let formats = <Format as clap::ValueEnum>::value_variants();
    let source = Some(Source::Bytes { name: "input", bytes });
    let edges = Some(Source::Bytes { name: "edges", bytes: b"source,target\na,b\n1,2\n" });
    let (mut sources, mut options) = (Sources::default(), Options::default());
    match usize::from(reader_selector % 32) {
        1 => (sources.edges, sources.nodes) = (edges, source),
        2 => (sources.edges, sources.attributes) = (edges, source),
        3 => (sources.edges, sources.similar) = (edges, source),
        reader_selector => {
            (sources.edges, options.input_format) = (source, formats.get(reader_selector.wrapping_sub(4)).copied())
        }
    }
    check_import(&sources, &options);
}

/// Checks `bytes` as a file in `format`, or in the detected format.
pub fn check_format(format: Option<Format>, bytes: &[u8]) {
    check_import(
        &Source::Bytes { name: "input", bytes }.into(),
        &Options { input_format: format, ..Options::default() },
    );
}

/// Checks the lines of `text` as the cells of each column that has a syntax of its own.
pub fn check_cells(text: &str) {
    for (header, prefix) in [
        ("source,target,weight", "a,b,"),
        ("source,target,date", "a,b,"),
        ("source,target,start,end", "a,b,2024-01-31,"),
        ("source,target,date,time", "a,b,2024-01-31,"),
        ("source,target", "1,"),
        ("id,labels", "a,"),
        ("id,label,labels", "a,a,"),
    ] {
        let rows: String = text.lines().map(|cell| format!("{prefix}\"{}\"\n", cell.replace('"', "\"\""))).collect();
        check_format(None, format!("{header}\n{rows}").as_bytes());
    }
}

/// Checks the parts of `text` between `@` signs as the files of a TU collection in a tar archive.
pub fn check_collection(text: &str) {
    let suffixes =
        ["A", "graph_indicator", "node_labels", "edge_labels", "node_attributes", "edge_attributes", "graph_labels"];
    let mut archive = tar::Builder::new(Vec::new());
    for (suffix, contents) in suffixes.iter().zip(text.split('@')) {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        archive.append_data(&mut header, format!("set_{suffix}.txt"), contents.as_bytes()).unwrap();
    }
    check_format(None, &archive.into_inner().unwrap());
}

/// Checks the parts of `text` between `@` signs as a mapping, which may be empty, and the CSV files of a directory.
pub fn check_directory(text: &str) {
    let (directory, mut parts) = (tempfile::tempdir().unwrap(), text.split('@'));
    let selection = match parts.next().filter(|mapping| !mapping.is_empty()).map(str::parse) {
        Some(Ok(mapping)) => TableSelection::Mapped(mapping),
        Some(Err(error)) => return assert!(error.to_string().starts_with("invalid mapping"), "{error}"),
        None => TableSelection::All,
    };
    for (name, contents) in ["person.csv", "shop.csv", "visit.csv"].into_iter().zip(parts) {
        std::fs::write(directory.path().join(name), contents).unwrap();
    }
    let import = import::read_table_directory(directory.path(), &selection, &Options::default(), &Default::default());
    if let Ok(import) = import {
        check_graph(&import.graph);
    }
}

/// Checks that `text`, as a `where` condition and as cut points, is rejected or selects a subgraph.
pub fn check_selection(text: &str) {
    let bytes = b"source,target,date,weight,note\na,b,2024-01-31,-1.5,x\nb,c,2024-02-01,2,y\n";
    let nodes = Some(Source::Bytes { name: "nodes", bytes: b"id,label,age\na,shop,9\n" });
    let sources = Sources { nodes, ..Source::Bytes { name: "edges", bytes }.into() };
    let graph = import::read_graph(&sources, &Options::default(), &Default::default()).unwrap().graph;
    for options in [
        SelectionOptions { condition: Some(text.to_owned()), cut_edges: None },
        SelectionOptions { condition: None, cut_edges: text.parse().ok() },
    ] {
        if let Ok(subgraph) = select_subgraph(&graph, &options, &Default::default()) {
            assert!(subgraph.edges().len() <= 2 && subgraph.node_count() <= 3);
        }
    }
}

fn check_import(sources: &Sources, options: &Options) {
    match import::read_graph(sources, options, &Default::default()) {
        Err(error) => assert!(error.to_string().starts_with("input"), "{error}"),
        Ok(import) => check_graph(&import.graph),
    }
}

fn check_graph(graph: &Graph) {
    let names = || graph.nodes().map(|node| graph.node_name(node));
    assert!(names().is_sorted_by(|previous, next| previous < next), "names are distinct");
    assert!(names().all(|name| !name.is_empty() && name == name.trim()), "names are trimmed and not empty");
    assert!(graph.edges().is_sorted());
    assert!(graph.edges().iter().all(|edge| edge.source.max(edge.target).index() < graph.node_count()));
}

/// Checks that a tree query, in the notation or as a SELECT, is rejected with a message or round-trips through
/// printing.
pub fn check_query(text: &str) {
    match text.parse::<Query>() {
        Err(error) => assert!(error.to_string().ends_with('^')),
        Ok(query) => {
            let printed = query.to_string();
            let reparsed =
                printed.parse::<Query>().unwrap_or_else(|error| panic!("{text} prints as {printed}: {error}"));
            assert_eq!((reparsed.to_string(), reparsed.nodes().len()), (printed, query.nodes().len()));
        }
    }
}
