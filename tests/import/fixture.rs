//! Imports in-memory files through the library, and formats graphs as one line for assertions.

use graphlode::graph::Graph;
use graphlode::import::{self, ImportedGraph, Options, Source, Sources};
use itertools::Itertools;

/// The files of one import. The default `name` has no extension, so the format is detected from the content.
#[derive(Clone, Default)]
pub struct Fixture {
    pub name: &'static str,
    pub edges: Vec<u8>,
    pub nodes: Option<&'static str>,
    pub attributes: Option<&'static str>,
    pub similar: Option<&'static str>,
    pub options: Options,
}

pub fn create_fixture(contents: impl AsRef<[u8]>) -> Fixture {
    Fixture { name: "input", edges: contents.as_ref().to_vec(), ..Fixture::default() }
}

impl Fixture {
    pub fn with_options(mut self, update: impl FnOnce(&mut Options)) -> Self {
        update(&mut self.options);
        self
    }

    pub fn with_columns(self, roles: &str) -> Self {
        self.with_options(|options| options.columns = Some(roles.parse().unwrap()))
    }

    pub fn try_import(&self) -> graphlode::Result<ImportedGraph> {
        let to_source =
            |name, text: Option<&'static str>| text.map(|text| Source::Bytes { name, bytes: text.as_bytes() });
        let sources = Sources {
            edges: Some(Source::Bytes { name: self.name, bytes: &self.edges }),
            nodes: to_source("nodes", self.nodes),
            attributes: to_source("attributes", self.attributes),
            similar: to_source("similar", self.similar),
        };
        import::read_graph(&sources, &self.options, &Default::default())
    }

    fn get_excerpt(&self) -> String {
        String::from_utf8_lossy(&self.edges).chars().take(400).collect()
    }

    #[track_caller]
    pub fn expect_import(&self) -> ImportedGraph {
        match self.try_import() {
            Ok(import) => import,
            Err(error) => panic!("{error}\n{}", self.get_excerpt()),
        }
    }

    /// Asserts that [`format_graph`] returns `expected`.
    #[track_caller]
    pub fn assert_graph(&self, expected: &str) -> &Self {
        assert_eq!(format_graph(&self.expect_import().graph), expected, "\n{}", self.get_excerpt());
        self
    }

    /// Asserts that a report has a counter that matches `description` and equals `count`.
    #[track_caller]
    pub fn assert_counter(&self, description: &str, count: u64) -> &Self {
        let counters = self.expect_import().reports.into_iter().flat_map(|report| report.counters).collect_vec();
        assert!(
            counters.iter().any(|counter| counter.description.contains(description) && counter.count == count),
            "{counters:?}"
        );
        self
    }

    /// Asserts that the import fails, and that its message, with options written as flags, contains all `parts`.
    #[track_caller]
    pub fn assert_error(&self, parts: &[&str]) {
        match self.try_import() {
            Ok(import) => panic!("read as {}\n{}", format_graph(&import.graph), self.get_excerpt()),
            Err(error) => {
                let message = graphlode::text::format_as_flags(&error.to_string());
                assert!(parts.iter().all(|part| message.contains(part)), "{message}");
            }
        }
    }
}

/// The edges (`a>b`, or `a~b` if undirected, with `[label]` and `@time` or `@start..end`), then the nodes that have a
/// `:label`, `{attributes}` or no edge, then the similar pairs as `a=b/penalty`.
pub fn format_graph(graph: &Graph) -> String {
    let enclose = |open, text: &str, close| if text.is_empty() { String::new() } else { [open, text, close].concat() };
    let name = |node| graph.node_name(node);
    let edges = graph.edges().iter().map(|edge| {
        let (arrow, label) = (if edge.directed { '>' } else { '~' }, enclose("[", graph.label_name(edge.label), "]"));
        let time = edge.interval.to_bounds().map(|(start, end)| {
            format!("@{}", [start, end].map(|time| graph.time_scale().to_value(time)).iter().dedup().join(".."))
        });
        format!("{}{arrow}{}{label}{}", name(edge.source), name(edge.target), time.unwrap_or_default())
    });
    let attributes = graph.attributes().map(|item| enclose("", item.field, "=") + item.value).collect_vec();
    let nodes = graph.nodes().filter_map(|node| {
        let node_attributes = graph.node_attributes().iter().filter(|pair| pair.0 == node);
        let node_attributes = node_attributes.map(|pair| &attributes[pair.1 as usize]).join(",");
        let details = enclose(":", &graph.iter_node_labels(node).map(|label| graph.label_name(label)).join(":"), "")
            + &enclose("{", &node_attributes, "}");
        let is_linked = graph.edges().iter().any(|edge| edge.source == node || edge.target == node);
        (!is_linked || !details.is_empty()).then(|| format!("{}{details}", name(node)))
    });
    let pairs =
        graph.similarities().iter().map(|item| format!("{}={}/{}", name(item.node), name(item.other), item.penalty));
    edges.chain(nodes).chain(pairs).join("; ")
}

pub fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

/// With a byte-order mark.
pub fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}
