//! An exported graph is imported unchanged, or the export names what its format cannot hold.

use graphlode::Database;
use graphlode::graph::{Attribute, Edge, Graph, GraphBuilder, TimeInterval, TimeUnit};
use graphlode::import::{self, Source, Sources};
use graphlode::report::export::{Export, ExportFormat, ExportSource, GraphTable};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::common::TestDirectory;
use crate::properties::get_seeded_config;

const TEXT: &str = "[a7é#=@'\"<-][a0 ,;|:\\\\&\"']{0,3}[b7\"\\\\|]|NA|Total|7\\.0|007|1,5|2024-01-31";
const FIELDS: &[&str] =
    &["age", "label", "name", "id", "time", "weight", "amount", "a:int", "from", "attributes", "date"];

/// Source, target, label, direction, interval and properties.
type EdgeSpec = (Index, Index, Option<String>, bool, Option<(i64, i64)>, Vec<(&'static str, String)>);

prop_compose! {
    fn generate_graph()(
        names in prop::collection::vec(TEXT, 1..5),
        labels in prop::collection::vec((any::<Index>(), TEXT), 0..4),
        attributes in prop::collection::vec((any::<Index>(), prop::option::of(select(FIELDS)), TEXT), 0..5),
        edges in prop::collection::vec(generate_edge(), 1..6),
        (has_dates, decimals, has_ids, is_plain) in (any::<bool>(), 0..2_u8, any::<bool>(), prop::bool::weighted(0.2)),
    ) -> Graph {
        let mut builder = GraphBuilder::default();
        let nodes: Vec<_> = names.iter().map(|name| builder.add_node(name)).collect();
        for (node, label) in labels.iter().filter(|_| !is_plain) {
            let label = builder.add_label(label);
            builder.add_node_label(*node.get(&nodes), label);
        }
        for (node, field, value) in attributes.iter().filter(|_| !is_plain) {
            builder.add_attribute(*node.get(&nodes), Attribute { field: field.unwrap_or_default(), value });
        }
        for (source, target, label, directed, times, mut properties) in edges {
            // The times are odd, so that they need all decimals.
            let interval = times.filter(|_| !is_plain).and_then(|(start, length)| TimeInterval::new(2 * start + 1, 2 * (start + length) + 1));
            if interval.is_some() {
                builder.set_time_unit(if has_dates { TimeUnit::UnixSeconds } else { TimeUnit::Unitless });
                builder.set_time_decimals(decimals);
            }
            let (source, target) = (*source.get(&nodes), *target.get(&nodes));
            let label = builder.add_label(&label.unwrap_or_default());
            let edge = Edge { source, target, label, directed, interval: interval.unwrap_or(TimeInterval::ALWAYS) };
            let record = if is_plain { None } else { builder.add_record(&mut properties) };
            builder.add_edge_with_record(edge, record);
        }
        if has_ids {
            builder.keep_duplicate_edges();
        }
        builder.finish()
    }
}

fn generate_edge() -> impl Strategy<Value = EdgeSpec> {
    let property =
        select(FIELDS).prop_flat_map(|name| (Just(name), if name == "weight" { "-?[1-9](\\.25)?" } else { TEXT }));
    let times = prop::option::of((0..200_000_i64, 0..2_i64));
    (
        any::<Index>(),
        any::<Index>(),
        prop::option::of(TEXT),
        any::<bool>(),
        times,
        prop::collection::vec(property, 0..3),
    )
}

proptest! {
    #![proptest_config(get_seeded_config(150))]

    #[test]
    fn an_exported_graph_is_imported_unchanged(graph in generate_graph()) {
        let database = Database::open_in_memory().unwrap();
        let info = database.save_graph("g", graph.clone()).unwrap();
        for format in [ExportFormat::Csv, ExportFormat::Jsonl, ExportFormat::Xlsx, ExportFormat::Graphml, ExportFormat::Dot] {
            let create_export = |table| Export { source: ExportSource::Graph(info.clone(), table), format, formula_guard: Default::default() };
            let write_table = |table| {
                let mut bytes = Vec::new();
                create_export(table).write(database.reports(), &mut bytes).map(|_| bytes).ok()
            };
            let (edges, nodes) = (write_table(GraphTable::Edges), write_table(GraphTable::Nodes));
            let [edges_source, nodes_source] = [&edges, &nodes].map(|bytes| Some(Source::Bytes { name: "export", bytes: bytes.as_ref()? }));
            let import_graph = |nodes| {
                let sources = Sources { edges: edges_source, nodes, ..Sources::default() };
                import::read_graph(&sources, &Default::default(), &Default::default()).map(|imported| imported.graph).map_err(|error| error.to_string())
            };
            let text = [&edges, &nodes].map(|bytes| String::from_utf8(bytes.clone().unwrap_or_default()).unwrap_or_default()).concat();
            if format != ExportFormat::Dot {
                prop_assert_eq!(import_graph(nodes_source), Ok(graph.clone()), "{:?}\n{}", format, text);
            }
            if create_export(GraphTable::Edges).list_omissions(database.reports()).unwrap().is_empty() {
                prop_assert_eq!(import_graph(None), Ok(graph.clone()), "{:?}\n{}", format, text);
            }
        }
    }
}

#[test]
fn export_names_what_the_format_cannot_hold() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,weight\na,b,2\n");
    directory.write_file("n.csv", "node,label\na,x\n");
    directory.write_file("s.csv", "node,other,penalty\na,b,1\n");
    directory.expect_success("import g.db e.csv --nodes n.csv --similar s.csv");
    for (format, expected) in [("csv", "--table nodes"), ("dot", "edge properties"), ("graphml", "lode_similarities")] {
        directory.expect_error(0, &format!("export g.db --graph --format {format}"), expected);
    }
}
