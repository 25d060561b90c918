//! Input formats and their detection: by content first, then by file extension.

use serde::{Deserialize, Serialize};

use super::archive::strip_archive_extensions;
use super::error::ParseError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// CSV, TSV and other delimited text: edge lists, SNAP and KONECT lists, triples
    #[value(aliases = ["csv", "tsv", "edgelist", "snap", "konect", "triples"])]
    Delimited,
    /// An adjacency or incidence matrix as delimited text
    Matrix,
    /// A node and its neighbours on each line, or a METIS graph
    #[value(aliases = ["adjlist", "metis"])]
    AdjacencyList,
    /// Cytoscape's simple interaction format
    Sif,
    /// Matrix Market
    #[value(alias = "mtx")]
    MatrixMarket,
    /// GraphML
    Graphml,
    /// Gephi's GEXF
    Gexf,
    /// Graph Modelling Language
    Gml,
    /// A Pajek network or project
    Pajek,
    /// The line format of gSpan and GraMi
    #[value(aliases = ["gspan", "grami"])]
    Lg,
    /// RDF as N-Triples or N-Quads
    #[value(aliases = ["nt", "ntriples", "n-quads", "nq", "nquads"])]
    NTriples,
    /// RDF as Turtle or TriG
    #[value(aliases = ["ttl", "trig"])]
    Turtle,
    /// Node-link JSON, or a table as JSON Lines or a JSON array
    #[value(aliases = ["jsonl", "ndjson", "node-link"])]
    Json,
    /// Graphviz DOT
    Dot,
    /// An XES event log
    Xes,
    /// A TU Dortmund graph collection: NAME_A.txt, its directory or its archive
    Tu,
    /// One set of items per line (FIMI, arules, SPMF), or a one-hot table
    #[value(aliases = ["basket", "transactions", "fimi"])]
    Baskets,
    /// An Excel or OpenDocument workbook
    #[value(name = "xlsx", aliases = ["xls", "ods"])]
    #[serde(rename = "xlsx")]
    Spreadsheet,
    /// Apache Parquet
    Parquet,
    /// DGRMiner's dynamic graphs
    Dgr,
    #[value(skip)]
    #[serde(skip)]
    Query,
    #[value(skip)]
    #[serde(skip)]
    MemoryTable,
}

/// Length of the text prefix that format detection examines.
const DETECTION_BYTES: usize = 1 << 20;

const DECOMPRESS_HINT: &str = "decompress it first, or pipe it to `graphlode import DB -`";
const CONVERT_HINT: &str = "save it as CSV, GraphML or another format that `graphlode import --help` lists";

/// Magic bytes of common unsupported formats, each with a description and a hint.
const UNSUPPORTED_SIGNATURES: [(&[u8], &str, &str); 4] = [
    (b"SQLite format 3\0", "a SQLite database", "give it uncompressed, as the path of a file"),
    (b"\xfd7zXZ", "an xz file", DECOMPRESS_HINT),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file", DECOMPRESS_HINT),
    (b"%PDF-", "a PDF document", CONVERT_HINT),
];

impl Format {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Delimited | Self::Matrix | Self::AdjacencyList | Self::Baskets => "delimited text",
            Self::Sif => "SIF",
            Self::MatrixMarket => "Matrix Market",
            Self::Graphml => "GraphML",
            Self::Gexf => "GEXF",
            Self::Gml => "GML",
            Self::Pajek => "Pajek",
            Self::Lg => "gSpan or GraMi lines",
            Self::NTriples => "N-Triples or N-Quads",
            Self::Turtle => "Turtle",
            Self::Json => "JSON",
            Self::Dot => "DOT",
            Self::Xes => "an XES event log",
            Self::Tu => "a TU graph collection",
            Self::Spreadsheet => "a workbook",
            Self::Parquet => "Parquet",
            Self::Dgr => "DGRMiner's format",
            Self::Query => "SQL",
            Self::MemoryTable => "a table",
        }
    }

    pub(super) fn is_delimited(self) -> bool {
        matches!(self, Self::Delimited | Self::Matrix | Self::AdjacencyList | Self::Baskets)
    }

    pub(super) fn is_binary(self) -> bool {
        matches!(self, Self::Spreadsheet | Self::Parquet)
    }

    /// Whether newlines are significant. A file in another format may be a single line.
    pub(super) fn is_line_oriented(self) -> bool {
        !matches!(self, Self::Graphml | Self::Gexf | Self::Gml | Self::Turtle | Self::Json | Self::Dot | Self::Xes)
    }

    /// Returns the binary format of `bytes`, or `None` for text.
    pub(super) fn detect_binary(bytes: &[u8]) -> Result<Option<Self>, ParseError> {
        match UNSUPPORTED_SIGNATURES.iter().find(|(magic, ..)| bytes.starts_with(magic)) {
            Some(&(_, description, hint)) => Err(ParseError::Unsupported { description, hint }),
            None if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") => {
                Ok(Some(Self::Spreadsheet))
            }
            // PAR1 is also a gene name, but text contains no control characters.
            None if bytes.starts_with(b"PAR1") && bytes.iter().take(64).any(|&byte| byte == 0 || byte == 0x15) => {
                Ok(Some(Self::Parquet))
            }
            None => Ok(None),
        }
    }

    pub(super) fn detect_text(text: &str, file_name: &str) -> Result<Self, ParseError> {
        let text = text.trim_start();
        let head = &text[..text.floor_char_boundary(DETECTION_BYTES)];
        let lines = || head.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '%']));
        let first = lines().next().unwrap_or_default();
        let reject = |description| Err(ParseError::Unsupported { description, hint: CONVERT_HINT });
        Ok(match find_xml_root(head) {
            _ if text.is_empty() => return Err(ParseError::Empty),
            Some("graphml") => Self::Graphml,
            Some("gexf") => Self::Gexf,
            Some("log") => Self::Xes,
            Some(_) => return reject("HTML or another kind of XML"),
            _ if head.starts_with('%') && starts_with_any(head.trim_start_matches('%'), &["matrixmarket"]) => {
                Self::MatrixMarket
            }
            _ if starts_with_any(first, &["*vertices", "*network", "*partition", "*vector"]) => Self::Pajek,
            _ if first == "init" => Self::Dgr,
            _ if has_networkx_comments(head) && lines().any(|line| line.ends_with('}')) => {
                return reject("a multiline adjacency list of NetworkX");
            }
            _ if has_networkx_comments(head) => Self::AdjacencyList,
            _ if first.starts_with("┌─") => return reject("a table that is drawn for a terminal"),
            _ if file_name.to_lowercase().ends_with(".tgf") => return reject("the Trivial Graph Format"),
            _ if is_gml(lines()) => Self::Gml,
            _ if is_lg(lines()) => Self::Lg,
            // A Pajek file may start with a title.
            _ if lines().take(5).any(|line| starts_with_any(line, &["*vertices "])) => Self::Pajek,
            _ if is_turtle(first) || Self::from_extension(file_name) == Self::Turtle => Self::Turtle,
            _ if is_triple(first) => Self::NTriples,
            _ if is_json(head) => Self::Json,
            _ if is_dot(head) => Self::Dot,
            _ => Self::from_extension(file_name),
        })
    }

    /// Fallback when the content is inconclusive: the extension selects a reader, which reports any syntax error.
    fn from_extension(file_name: &str) -> Self {
        let name = strip_archive_extensions(file_name).to_lowercase();
        match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "adjlist" => Self::AdjacencyList,
            "sif" => Self::Sif,
            "mtx" => Self::MatrixMarket,
            "graphml" => Self::Graphml,
            "gexf" => Self::Gexf,
            "gml" => Self::Gml,
            "net" | "paj" => Self::Pajek,
            "dgr" => Self::Dgr,
            "lg" => Self::Lg,
            "nt" | "nq" => Self::NTriples,
            "ttl" | "trig" => Self::Turtle,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "dot" | "gv" => Self::Dot,
            "xes" => Self::Xes,
            "basket" => Self::Baskets,
            _ => Self::Delimited,
        }
    }
}

/// Whether `text` starts with the comments of NetworkX's `write_adjlist`: the command line, then the time.
pub(super) fn has_networkx_comments(text: &str) -> bool {
    text.starts_with('#') && text.lines().nth(1).is_some_and(|line| line.starts_with("# GMT "))
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.get(..prefix.len()).is_some_and(|actual| actual.eq_ignore_ascii_case(prefix)))
}

/// Returns the name of the root element. Without an XML prologue only known names count, because `<b>` may be a node
/// name.
fn find_xml_root(head: &str) -> Option<&str> {
    let mut tags =
        head.strip_prefix('<')?.split('<').map(|tag| tag.split([' ', '\t', '\n', '>', '/']).next().unwrap_or(tag));
    if starts_with_any(head, &["<?xml", "<!--", "<!doctype"]) {
        let root = tags.map(get_local_name).find(|name| ["graphml", "gexf", "log"].contains(name));
        return Some(root.unwrap_or_default());
    }
    tags.next()
        .map(get_local_name)
        .filter(|name| ["graphml", "gexf", "html"].contains(name) || *name == "log" && head.contains("<trace"))
}

fn get_local_name(tag: &str) -> &str {
    tag.rsplit(':').next().unwrap_or(tag)
}

fn is_gml<'a>(lines: impl Iterator<Item = &'a str>) -> bool {
    let strip_metadata = |line: &'a str| match starts_with_any(line, &["creator", "version", "comment"]) {
        true => line.splitn(3, '"').nth(2).map(str::trim_start).filter(|rest| !rest.is_empty()),
        false => Some(line),
    };
    let mut lines = lines.filter_map(strip_metadata);
    let remainder = lines.next().filter(|line| starts_with_any(line, &["graph"])).map(|line| &line["graph".len()..]);
    remainder
        .and_then(|rest| if rest.is_empty() { lines.next() } else { Some(rest.trim_start()) })
        .is_some_and(|rest| rest.starts_with('['))
}

fn is_lg<'a>(lines: impl Iterator<Item = &'a str>) -> bool {
    let is_numbered = |line: &str, keyword| {
        line.strip_prefix(keyword).is_some_and(|rest: &str| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    let mut lines = lines.peekable();
    if lines.peek().is_some_and(|line| line.starts_with("t #")) {
        return true;
    }
    lines.next_if(|line| is_numbered(line, "t "));
    lines.next().is_some_and(|line| is_numbered(line, "v ") && line.split_whitespace().count() == 3)
        && lines.find(|line| !is_numbered(line, "v ")).is_none_or(|line| is_numbered(line, "e "))
}

fn is_triple(line: &str) -> bool {
    (line.starts_with('<') || line.starts_with("_:"))
        && line.contains('>')
        && line.split('#').any(|part| part.trim_end().ends_with('.'))
}

fn is_json(head: &str) -> bool {
    let prefix: String = head.chars().filter(|character| !character.is_whitespace()).take(2).collect();
    ["{\"", "[{", "[[", "[\""].contains(&prefix.as_str())
}

fn is_turtle(line: &str) -> bool {
    starts_with_any(line, &["@prefix ", "@base ", "prefix ", "base "]) && line.contains('<') && line.contains('>')
}

/// Whether the text, after any comments, starts with `strict`, `graph` or `digraph`, an optional name, and a brace.
fn is_dot(mut head: &str) -> bool {
    while let Some((_, end)) =
        [("/*", "*/"), ("//", "\n"), ("#", "\n")].iter().find(|(start, _)| head.starts_with(start))
    {
        head = head.split_once(end).map_or("", |(_, rest)| rest.trim_start());
    }
    let Some((heading, _)) = head.split_once('{') else { return false };
    let words: Vec<String> =
        heading.split('"').next().unwrap_or_default().split_whitespace().map(str::to_lowercase).take(4).collect();
    let words = words.strip_prefix(&["strict".to_owned()]).unwrap_or(&words);
    words.len() <= 2 && words.first().is_some_and(|word| word == "graph" || word == "digraph")
}
