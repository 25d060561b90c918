//! Dispatches each source to the reader for its format.

use super::builder::ImportBuilder;
use super::columns::XES_ENDPOINTS;
use super::dynamic::{change_log, dgr};
use super::format::Format;
use super::formats::{self, adjacency_list, edge_dictionaries, json::JsonGraph, matrix, neo4j};
use super::input::Input;
use super::options::Options;
use super::report::ImportedGraph;
use super::source::Sources;
use super::table::{self, Table};
use super::{baskets, edges, headers, nodes};
use crate::search::TaskContext;
use crate::{Error, Result};

/// Reads all `sources` into one graph. An invalid line fails the whole import with [`Error::Parse`].
pub fn read_graph(sources: &Sources, options: &Options, task: &TaskContext) -> Result<ImportedGraph> {
    type TableReader = fn(Table, &mut ImportBuilder) -> Result<()>;
    options.validate()?;
    if sources.get_primary().is_none() {
        return Err(Error::invalid_argument("there is nothing to import; give a file or `query`"));
    }
    let mut builder = ImportBuilder::new(options, task);
    builder.has_node_table = sources.nodes.is_some();
    if let Some(source) = &sources.edges {
        let input = Input::load(source, options.input_format, &mut builder)?;
        read_edge_source(&input, &mut builder)?;
        builder.finish_edges(&input.origin)?;
    }
    let tables: [(_, _, TableReader); 3] = [
        (&sources.nodes, "nodes", nodes::read_nodes),
        (&sources.attributes, "attributes", nodes::read_attributes),
        (&sources.similar, "similar", nodes::read_similarities),
    ];
    for (source, preferred_sheet, reader) in tables {
        if let Some(source) = source {
            let input = Input::load(source, None, &mut builder)?;
            table::open_table(&input, preferred_sheet, &mut builder, reader)?;
        }
    }
    if !builder.has_node_fields && (options.node_name.is_some() || options.node_label.is_some()) {
        let message = "`node_name` and `node_label` select columns of a node table; give one with `nodes`";
        return Err(Error::invalid_argument(message));
    }
    builder.finish()
}

fn read_edge_source(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    if let Some(option) = builder.options.find_inapplicable_option(input.format) {
        let description = match input.format {
            Format::Baskets => "baskets",
            Format::Matrix => "a matrix",
            Format::AdjacencyList => "an adjacency list",
            format => format.description(),
        };
        return Err(Error::invalid_argument(format!("`{option}` does not apply to {description}")));
    }
    match input.format {
        Format::Delimited | Format::Spreadsheet | Format::Parquet | Format::Query | Format::MemoryTable => {
            table::open_table(input, "edges", builder, read_table)
        }
        Format::Matrix => table::open_table(input, "edges", builder, matrix::read_matrix),
        Format::AdjacencyList => table::open_table(input, "edges", builder, adjacency_list::read_adjacency_list),
        Format::Sif => formats::sif::read_sif(input, builder),
        Format::MatrixMarket => formats::matrix_market::read_matrix_market(input, builder),
        Format::Graphml => formats::graphml::read_graphml(input, builder),
        Format::Gexf => formats::gexf::read_gexf(input, builder),
        Format::Gml => formats::gml::read_gml(input, builder),
        Format::Pajek => formats::pajek::read_pajek(input, builder),
        Format::Lg => formats::lg::read_lg(input, builder),
        Format::Baskets => table::open_table(input, "edges", builder, baskets::read_baskets),
        #[cfg(feature = "dot")]
        Format::Dot => formats::dot::read_dot(input, builder),
        #[cfg(not(feature = "dot"))]
        Format::Dot => Err(input.create_feature_error("dot")),
        Format::Tu => formats::tu::read_tu(input, builder),
        Format::Xes => formats::xes::collect_events(input)?.open_table(&input.origin, builder, edges::read_edges),
        Format::Json => {
            let values = table::parse_json_values(input)?;
            match JsonGraph::detect(&values) {
                Some(graph) => graph.read_graph(input, builder),
                None => table::collect_json_records(input, values)?.open_table(&input.origin, builder, read_table),
            }
        }
        #[cfg(feature = "rdf")]
        Format::NTriples => formats::rdf::read_nquads(input, builder),
        #[cfg(feature = "rdf")]
        Format::Turtle => formats::rdf::read_turtle(input, builder),
        #[cfg(not(feature = "rdf"))]
        Format::NTriples | Format::Turtle => Err(input.create_feature_error("rdf")),
        Format::Dgr => dgr::read_dgr(input, builder),
    }
}

/// Reads `table` as an adjacency list, baskets, a matrix, a change log, a Neo4j export, a node table or an edge list.
fn read_table(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    let Options { columns, input_format, .. } = builder.options;
    let is_edge_list = columns.is_some() || *input_format == Some(Format::Delimited);
    let is_detected = !is_edge_list && *input_format != Some(Format::Matrix);
    if is_detected && !builder.options.header && adjacency_list::is_adjacency_list(&table) {
        return adjacency_list::read_adjacency_list(table, builder);
    }
    if table.header().is_none() {
        table.skip_size_line(builder)?;
        table.skip_separated_titles(builder);
    }
    if columns.is_none() && edge_dictionaries::has_dictionaries(&table) && !builder.options.header {
        return edge_dictionaries::read_edge_dictionaries(table, builder);
    }
    if is_detected
        && (baskets::has_item_columns(&table)
            || baskets::has_item_lists(&table)
            || baskets::is_anonymous_one_hot(&table)
            || !builder.options.header && baskets::is_basket_list(&table))
    {
        return baskets::read_baskets(table, builder);
    }
    if !is_edge_list {
        table.expose_indexed_header();
    }
    if *input_format == Some(Format::Matrix) || !is_edge_list && matrix::is_matrix(&table, builder) {
        return matrix::read_matrix(table, builder);
    }
    table.find_header(builder, |row| {
        headers::has_endpoint_names(row.iter())
            || headers::is_node_table_header(row.iter())
            || change_log::is_header(row)
            || neo4j::find_columns(row.iter()).is_some()
            || row.iter().any(|name| name == XES_ENDPOINTS[0])
    })?;
    if columns.is_none() {
        if let Some(columns) = table.header().and_then(|names| neo4j::find_columns(names.iter().map(String::as_str))) {
            return neo4j::read_export(table, columns, builder);
        }
        if change_log::is_change_log(&table) {
            return change_log::read_change_log(table, builder);
        }
        if table.header().is_some_and(|names| headers::is_node_table_header(names.iter())) {
            builder.add_note("its header is that of a node table; `columns=source,target` reads it as edges");
            return nodes::read_nodes(table, builder);
        }
        matrix::check_row_names_come_first(&table)?;
    }
    edges::read_edges(table, builder)
}
