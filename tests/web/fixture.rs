//! A database with a run of every miner, a server process, and helpers that parse its responses.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use itertools::Itertools;
use rand::{RngExt, SeedableRng};

use crate::common::TestDirectory;

pub const NODE_NAMES: [&str; 12] = [
    "<script>alert(1)</script>",
    "\"><img src=x onerror=alert(2)>",
    "</text></svg><img src=x>",
    "=1+1",
    "@SUM(A1)",
    "it's",
    "back\\slash\\N\\",
    "&amp;]]>",
    "bell\u{7}\u{ffff}",
    "Émile 漢字",
    "007",
    "two\nlines, {x}",
];
pub const NODE_LABELS: [&str; 2] = ["<img src=l>", "-cmd|'"];
pub const EDGE_LABELS: [&str; 2] = ["<script>e</script>", "+\"b\""];
pub const GRAPH_NAME: &str = "<img src=g>/../&?#\"";

/// The runs of [`mine_fixture`], in the order of their ids.
pub const MINE_ARGUMENTS: [&str; 7] = [
    "trees --min-support 3 --max-constants 1 --labels both",
    "trees --closing --min-support 2 --min-confidence 0.2",
    "closed --abstraction core:1 --local --min-support 2",
    "approx --min-support 2 --max-nodes 3 --tolerance 1",
    "temporal --focus '<img src=l>' --tick 1 --window 2 --min-support 2 --max-edges 2 --min-confidence 0.2",
    "dynamic --tick 1 --min-support 4 --max-edges 2 --time-abstraction all --min-confidence 0.1 --min-outlierness 0",
    "subgraphs --min-support 2 --max-edges 3",
];

fn write_csv<const N: usize>(
    directory: &TestDirectory,
    name: &str,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) {
    let mut writer = csv::Writer::from_path(directory.get_path(name)).unwrap();
    writer.write_record(header).unwrap();
    rows.for_each(|row| writer.write_record(row).unwrap());
}

/// Creates `t.db` with a random graph on [`NODE_NAMES`].
pub fn import_fixture(seed: u64) -> TestDirectory {
    let (directory, mut rng) = (TestDirectory::default(), rand_chacha::ChaCha8Rng::seed_from_u64(seed));
    let triples = (0..30).map(|index| {
        let source = index % NODE_NAMES.len();
        [
            NODE_NAMES[source],
            NODE_NAMES[(source + rng.random_range(1..5)) % NODE_NAMES.len()],
            EDGE_LABELS[rng.random_range(0..2)],
        ]
    });
    let triples = triples.collect_vec();
    let edges = triples.into_iter().cartesian_product(0..4).map(|([source, target, label], _)| {
        [source, target, label, &rng.random_range(0..20).to_string()].map(str::to_owned)
    });
    write_csv(&directory, "edges.csv", ["source", "target", "label", "time"], edges);
    let nodes = (0..NODE_NAMES.len()).map(|node| [NODE_NAMES[node], NODE_LABELS[node % 2]].map(str::to_owned));
    write_csv(&directory, "nodes.csv", ["node", "label"], nodes);
    let items = (0..NODE_NAMES.len()).cartesian_product(0..4).filter(|(node, item)| node / 2 % (item + 2) != 1);
    write_csv(
        &directory,
        "items.csv",
        ["node", "attribute"],
        items.map(|(node, item)| [NODE_NAMES[node], NODE_NAMES[item]].map(str::to_owned)),
    );
    directory.expect_success(&format!(
        "import t.db edges.csv --nodes nodes.csv --attributes items.csv --graph '{GRAPH_NAME}'"
    ));
    directory
}

/// The graph is random, so the runs are not tested: no result would be significant, and no list would have rows.
pub fn mine_fixture() -> TestDirectory {
    let directory = import_fixture(1);
    for run in MINE_ARGUMENTS {
        let (miner, options) = run.split_once(' ').unwrap();
        directory.expect_success(&format!("mine {miner} t.db {options} --no-significance"));
    }
    directory
}

/// Returns the ids of the results with minimum and maximum support, for each kind in each run.
pub fn sample_result_ids(directory: &TestDirectory) -> Vec<String> {
    let build_queries = |(view, id)| {
        ["min", "max"].map(|aggregate| {
            format!("SELECT id FROM (SELECT {id} AS id, {aggregate}(support) FROM {view} GROUP BY run_id)")
        })
    };
    let kinds = [("lode_patterns", "pattern_id"), ("lode_rules", "rule_id"), ("lode_anomalies", "anomaly_id")];
    let ids = directory.query_rows("t.db", &kinds.into_iter().flat_map(build_queries).join(" UNION "));
    let kind_count_sql = "SELECT sum((patterns > 0) + (rules > 0) + (anomalies > 0)) FROM lode_runs";
    assert_eq!(
        directory.query_value::<i64>("t.db", kind_count_sql),
        12,
        "each run has results of every kind that its miner produces"
    );
    ids
}

/// A child process that is killed on drop.
pub struct ChildProcess(Child);

impl ChildProcess {
    /// Spawns `command`, and waits for the first line of its standard output that contains `ready_marker`.
    pub fn start(mut command: std::process::Command, ready_marker: &str) -> (Self, String) {
        let mut process =
            Self(command.stdout(Stdio::piped()).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")));
        let mut lines = BufReader::new(process.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains(ready_marker)).expect("stdout contains the ready marker");
        (process, line)
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn create_client() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    config.redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost).build().into()
}

pub struct Server {
    _process: ChildProcess,
    /// `127.0.0.1:PORT`
    pub host: String,
    pub token: String,
}

impl Server {
    pub fn start(directory: &TestDirectory, options: &str) -> Self {
        Self::start_with_file(directory, "t.db", options)
    }

    pub fn start_with_file(directory: &TestDirectory, file: &str, options: &str) -> Self {
        let (process, line) =
            ChildProcess::start(directory.build_command(&format!("serve {file} --port 0 {options}")), "http://");
        let token = extract_between(&line, "/?token=", " ").next().expect("the URL has a token").to_owned();
        Self { _process: process, token, host: line.split('/').nth(2).unwrap().to_owned() }
    }

    pub fn get_url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let mut response = create_client()
            .get(self.get_url(path))
            .header("Authorization", format!("Bearer {}", self.token))
            .call()
            .unwrap();
        let body = response.body_mut().with_config().read_to_vec().unwrap();
        (response.status().as_u16(), String::from_utf8_lossy(&body).into_owned())
    }

    /// Returns the body of `path`. Panics unless the status is 200 and no section of the page failed.
    #[track_caller]
    pub fn get_page(&self, path: &str) -> String {
        let (status, body) = self.get(path);
        assert!(status == 200 && !body.contains("class=\"error\""), "{path}: {status}\n{body}");
        body
    }
}

pub fn encode_parameter(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Returns each substring of `text` that is delimited by `start` and `end`.
pub fn extract_between<'a>(text: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| Some(rest.split_once(end)?.0))
}

/// Returns the text of each `element`. Panics if `xml` is not well-formed.
#[track_caller]
pub fn extract_xml_texts(xml: &str, element: &str) -> Vec<String> {
    assert!(!xml.contains(|c: char| c < ' ' && c != '\n' || c == '\u{ffff}'), "XML forbids a character in {xml}");
    let mut reader = quick_xml::Reader::from_str(xml);
    while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
    let (start, end) = (format!("<{element} "), format!("</{element}>"));
    let contents = extract_between(xml, &start, &end).map(|inner| inner.split_once('>').unwrap().1);
    contents.map(|text| quick_xml::escape::unescape(text).unwrap().into_owned()).collect()
}

/// Returns the links of `page` to other pages.
pub fn extract_links(page: &str) -> impl Iterator<Item = String> {
    let links = extract_between(page, "href=\"", "\"").filter(|link| link.starts_with('/'));
    links.map(|link| link.replace("&#38;", "&").replace("&amp;", "&"))
}

/// Returns `html` without its tags, and with its character references resolved.
pub fn extract_text(html: &str) -> String {
    let text = html
        .split('<')
        .enumerate()
        .map(|(index, part)| if index == 0 { part } else { part.split_once('>').map_or("", |it| it.1) });
    quick_xml::escape::unescape(&text.collect::<String>()).unwrap().into_owned()
}

/// Returns the text of each cell in the tables of `html`, by row, without the sentences below the rows.
pub fn extract_rows(html: &str) -> Vec<Vec<String>> {
    let extract_cells = |row: &str| row.split("<td").skip(1).map(|cell| extract_text(&format!("<td{cell}"))).collect();
    extract_between(html, "<tr>", "</tr>").filter(|row| row.starts_with("<td")).map(extract_cells).collect()
}

/// Returns the number at the start of the first heading that states a total.
#[track_caller]
pub fn extract_total(page: &str) -> usize {
    let heading =
        extract_between(page, "<h2 class=\"total\">", " ").next().unwrap_or_else(|| panic!("no total in {page}"));
    heading.replace(',', "").parse().unwrap()
}

pub fn parse_csv_records(text: &str) -> Vec<Vec<String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

impl Server {
    /// Returns the rows of `path` and of its following pages, and asserts that their number is the stated total.
    #[track_caller]
    pub fn get_all_rows(&self, path: &str) -> Vec<Vec<String>> {
        let (mut next_path, mut rows, mut total) = (Some(path.to_owned()), Vec::new(), 0);
        while let Some(path) = next_path {
            let page = self.get_page(&path);
            total = extract_total(&page);
            rows.extend(extract_rows(&page));
            next_path = extract_between(&page, "rel=\"next\" ", ">").flat_map(extract_links).next();
        }
        assert_eq!(rows.len(), total, "{path}");
        rows
    }

    /// Returns the ids in the download of the list of `run_id` with the query string `query`.
    #[track_caller]
    pub fn download_ids(&self, run_id: i64, query: &str) -> Vec<i64> {
        let csv = self.get_page(&format!("/runs/{run_id}/download?format=csv&{query}"));
        parse_csv_records(&csv).iter().map(|row| row[0].parse().unwrap()).collect()
    }
}

/// Creates `t.db` with a run of tree queries on a few purchases, and serves it.
pub fn serve_shop_database() -> (TestDirectory, Server) {
    let directory = TestDirectory::default();
    let bought =
        "c1,printer\nc1,ink\nc2,printer\nc2,ink\nc3,printer\nc3,ink\nc4,printer\nc5,paper\nc6,paper\nc7,paper\n";
    directory.write_file("shop.csv", format!("source,target\n{bought}"));
    directory.expect_success("mine trees t.db --from shop.csv --min-support 3 --no-significance");
    let server = Server::start(&directory, "--time-limit 10m");
    (directory, server)
}

pub const INK_RULE_FILTER: &str = "antecedent = 'x1 -> ''printer''' AND consequent = 'x1 {-> ''ink'', -> ''printer''}'";

/// Creates `t.db` with a run of temporal rules on the example of a ward.
pub fn mine_ward() -> TestDirectory {
    let directory = TestDirectory::default();
    let [edges, nodes] = ["ward.csv", "ward-nodes.csv"].map(crate::common::get_dataset_path);
    directory.expect_success(&format!("import t.db {edges} --nodes {nodes}"));
    directory.expect_success("mine temporal t.db --focus nurse --tick 1h --window 2h");
    directory
}
