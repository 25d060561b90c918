//! A loopback server that implements Trino's client protocol on SQLite, with fault injection.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use serde_json::{Value, json};

const PAGE_ROWS: usize = 20;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Keyed by lower-case header name.
    pub headers: BTreeMap<String, String>,
    /// The statement that the request belongs to.
    pub sql: String,
    /// A POST is for page 0. The statement runs for page 1, and its rows start on page 2.
    pub page: usize,
    /// The number of identical requests immediately before this one.
    pub retry_count: usize,
    url: String,
}

impl Request {
    pub fn is_count_statement(&self) -> bool {
        self.sql.starts_with("CREATE") && self.sql.contains("_frequencies AS")
    }

    pub fn is_fetch_statement(&self) -> bool {
        self.sql.starts_with("SELECT table_id")
    }
}

pub enum MockResponse {
    Normal,
    /// The status, further header lines, and the body.
    Http(u16, String, String),
    /// The statement fails, with this name for the error.
    Failed(&'static str),
    /// The statement has not finished.
    Running,
    Disconnect,
    /// Keeps the connection open without responding.
    NoResponse,
}

impl MockResponse {
    pub fn from_status(status: u16) -> Self {
        Self::Http(status, String::new(), String::new())
    }

    pub fn from_json(page: &Value) -> Self {
        Self::Http(200, String::new(), page.to_string())
    }
}

type RequestHandler = dyn Fn(&Request) -> MockResponse + Send + Sync;

pub struct MockServer {
    pub port: u16,
    /// The PEM certificate of an HTTPS server.
    pub certificate: Option<String>,
    state: Arc<Mutex<State>>,
}

struct State {
    database: Connection,
    /// Each statement with its result pages, which are empty until it is executed.
    statements: Vec<(String, Vec<Value>)>,
    requests: Vec<Request>,
    handler: Arc<RequestHandler>,
}

impl MockServer {
    pub fn start_http() -> Self {
        Self::start(None, None)
    }

    pub fn start_https() -> Self {
        Self::start_with_certificate(&rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap())
    }

    /// Serves HTTPS with a self-signed certificate.
    pub fn start_with_certificate(parameters: &rcgen::CertificateParams) -> Self {
        let signing_key = rcgen::KeyPair::generate().unwrap();
        let certified_key = rcgen::CertifiedKey { cert: parameters.self_signed(&signing_key).unwrap(), signing_key };
        let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let key = certified_key.signing_key.serialize_der().try_into().unwrap();
        let config = config.with_single_cert(vec![certified_key.cert.der().clone()], key).unwrap();
        Self::start(Some(Arc::new(config)), Some(certified_key.cert.pem()))
    }

    fn start(tls: Option<Arc<rustls::ServerConfig>>, certificate: Option<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let handler = Arc::new(|_: &Request| MockResponse::Normal);
        let state = State { database: open_database(), statements: Vec::new(), requests: Vec::new(), handler };
        let (state, scheme) = (Arc::new(Mutex::new(state)), if tls.is_some() { "https" } else { "http" });
        let shared = state.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                socket.set_nodelay(true).unwrap();
                let (state, tls, server) = (shared.clone(), tls.clone(), format!("{scheme}://127.0.0.1:{port}"));
                std::thread::spawn(move || match tls.map(|config| rustls::ServerConnection::new(config).unwrap()) {
                    Some(connection) => serve_connection(rustls::StreamOwned::new(connection, socket), &server, &state),
                    None => serve_connection(socket, &server, &state),
                });
            }
        });
        Self { port, certificate, state }
    }

    pub fn address(&self) -> String {
        format!("trino://miner@127.0.0.1:{}/memory/default", self.port)
    }

    /// Sets the handler for subsequent requests, and clears the request log.
    pub fn set_handler(&self, handler: impl Fn(&Request) -> MockResponse + Send + Sync + 'static) {
        let mut state = self.state.lock().unwrap();
        state.handler = Arc::new(handler);
        state.requests.clear();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn has_received(&self, predicate: impl Fn(&Request) -> bool) -> bool {
        self.state.lock().unwrap().requests.iter().any(predicate)
    }

    pub fn list_scratch_tables(&self) -> Vec<String> {
        let sql = "SELECT name FROM sqlite_schema WHERE name LIKE 'lode_scratch%'";
        crate::common::query_rows(&self.state.lock().unwrap().database, sql)
    }

    /// Returns every result row since the server started, with its statement.
    pub fn list_sent_rows(&self) -> Vec<(String, Value)> {
        let state = self.state.lock().unwrap();
        let rows = |page: &Value| page["data"].as_array().cloned().unwrap_or_default();
        let of_statement = |(sql, pages): &(String, Vec<Value>)| {
            pages.iter().flat_map(rows).map(|row| (sql.clone(), row)).collect_vec()
        };
        state.statements.iter().flat_map(of_statement).collect()
    }
}

/// Serves one connection until it closes or sends data that is not HTTP.
fn serve_connection(stream: impl Read + Write, server: &str, state: &Mutex<State>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        stream.fill_buf().ok()?.first().filter(|byte| byte.is_ascii_uppercase())?;
        let head = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect_vec();
        let (method, path, _) = head.first()?.split(' ').collect_tuple()?;
        let header = |line: &String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: BTreeMap<_, _> = head.iter().filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;

        let mut state = state.lock().unwrap();
        let (id, page) = match path.strip_prefix("/v1/statement").unwrap() {
            "" => (state.statements.len(), 0),
            rest => rest[1..].split('/').map(|number| number.parse().unwrap()).collect_tuple().unwrap(),
        };
        if method == "POST" {
            state.statements.push((String::from_utf8(body).unwrap(), Vec::new()));
        }
        let (sql, url) = (state.statements[id].0.clone(), format!("{server}{path}"));
        let is_same =
            |previous: &&Request| (&previous.method[..], &previous.url, &previous.sql) == (method, &url, &sql);
        let retry_count = state.requests.iter().rev().take_while(is_same).count();
        let request = Request { method: method.to_owned(), headers, sql, page, retry_count, url };
        state.requests.push(request.clone());
        let (status, headers, body) = match (state.handler)(&request) {
            MockResponse::Normal if method == "DELETE" => (204, String::new(), String::new()),
            MockResponse::Normal => (200, String::new(), state.build_page(id, page, server).to_string()),
            MockResponse::Http(status, headers, body) => (status, headers, body),
            MockResponse::Failed(name) => {
                let error = json!({"errorName": name, "message": "injected failure"});
                (200, String::new(), json!({"id": "q", "error": error}).to_string())
            }
            MockResponse::Running => {
                // As with the memory connector, the table exists before it has been filled.
                state.build_page(id, 1, server);
                drop(state);
                std::thread::sleep(Duration::from_millis(20));
                (200, String::new(), json!({"id": "q", "nextUri": request.url}).to_string())
            }
            MockResponse::Disconnect => return None,
            MockResponse::NoResponse => {
                drop(state);
                std::thread::sleep(Duration::from_secs(600));
                return None;
            }
        };
        let response = format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.get_mut().write_all(response.as_bytes()).and_then(|()| stream.get_mut().flush()).ok()?;
    }
}

impl State {
    fn build_page(&mut self, id: usize, page: usize, server: &str) -> Value {
        let (sql, pages) = &mut self.statements[id];
        if page > 0 && pages.is_empty() {
            let failure = |error: rusqlite::Error| json!({"errorName": "SQLITE", "message": error.to_string()});
            *pages =
                execute_statement(&self.database, sql).unwrap_or_else(|error| vec![json!({"error": failure(error)})]);
        }
        let mut response = if page == 0 { json!({}) } else { pages[page - 1].clone() };
        response["id"] = format!("query_{id}").into();
        // The protocol specifies that only `nextUri`, not `state`, indicates further pages.
        response["stats"] = json!({"state": "FINISHED"});
        if page == 0 || page < pages.len() {
            response["nextUri"] = format!("{server}/v1/statement/{id}/{}", page + 1).into();
        }
        response
    }
}

fn open_database() -> Connection {
    let (database, flags) = (Connection::open_in_memory().unwrap(), FunctionFlags::SQLITE_DETERMINISTIC);
    let to_bytes = |call: &mut rusqlite::functions::Context| Ok(call.get::<Option<String>>(0)?.map(String::into_bytes));
    database.create_scalar_function("to_utf8", 1, flags, to_bytes).unwrap();
    let to_text = |call: &mut rusqlite::functions::Context| {
        Ok(call.get::<Option<Vec<u8>>>(0)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    };
    database.create_scalar_function("from_utf8", 1, flags, to_text).unwrap();
    let checksum = |call: &mut rusqlite::functions::Context| {
        let mut crc = flate2::Crc::new();
        crc.update(&call.get::<Vec<u8>>(0)?);
        Ok(crc.sum())
    };
    database.create_scalar_function("crc32", 1, flags, checksum).unwrap();
    let exponential = |call: &mut rusqlite::functions::Context| Ok(call.get::<f64>(0)?.exp());
    database.create_scalar_function("exp", 1, flags, exponential).unwrap();
    database
}

/// The pages of a statement's result. The first and the last have no rows.
fn execute_statement(database: &Connection, sql: &str) -> rusqlite::Result<Vec<Value>> {
    let mut statement = database.prepare(&translate_to_sqlite(sql))?;
    let columns = (statement.columns())
        .map(|column| json!({"name": column.name(), "type": column.decl_type().unwrap_or("unknown")}))
        .collect_vec();
    let cell = |value: ValueRef| match value {
        ValueRef::Integer(number) => json!(number),
        ValueRef::Real(number) => json!(number),
        ValueRef::Text(text) => json!(String::from_utf8_lossy(text)),
        _ => Value::Null,
    };
    let row = |row: &rusqlite::Row| Ok(Value::from_iter((0..columns.len()).map(|at| cell(row.get_ref_unwrap(at)))));
    let rows: Vec<Value> = statement.query_map([], row)?.try_collect()?;
    let pages = rows.chunks(PAGE_ROWS).map(|rows| json!({"columns": columns, "data": rows}));
    Ok([json!({})].into_iter().chain(pages).chain([json!({"columns": columns})]).collect())
}

/// Rewrites Trino-specific syntax. The counting statements are unchanged.
fn translate_to_sqlite(sql: &str) -> String {
    assert!(sql.len() <= 1_000_000, "Trino would refuse a statement of this length");
    if let Some(pattern) = sql.strip_prefix("SHOW TABLES LIKE") {
        return format!("SELECT name FROM sqlite_schema WHERE name LIKE {pattern}");
    }
    if sql.contains("UNNEST(split(") {
        let lists = sql.split('\'').skip(1).step_by(4).map(|list| list.split(',').collect_vec()).collect_vec();
        let mut rows = (0..lists[0].len()).map(|row| lists.iter().map(|list| list[row]).join(","));
        return format!("{} VALUES ({})", sql.split(' ').take(3).join(" "), rows.join("),("));
    }
    let functions =
        [("strpos(", "instr("), ("chr(", "char("), ("to_hex(", "hex("), ("greatest(", "max("), ("least(", "min(")];
    let sql = functions.iter().fold(sql.to_owned(), |sql, (name, sqlite_name)| sql.replace(name, sqlite_name));
    let mut sql = sql.replace(r#""memory"."default"."#, "");
    while let Some((before, rest)) = sql.split_once("U&'") {
        let (escapes, after) = rest.split_once('\'').unwrap();
        sql = format!("{before}char({}){after}", &escapes.replace('\\', ",0x")[1..]);
    }
    sql
}
