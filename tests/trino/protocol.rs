//! Paging, retries, errors, authentication and cancellation, against the mock.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use graphlode::Database;
use graphlode::miners::tree_queries::Options;
use graphlode::sql::trino::TrinoConfig;
use serde_json::json;

use crate::mock::{MockResponse, MockServer, Request};
use crate::session::{Session, expect_exit, send_signal, wait_until};

const UPLOAD: &str = "--from edges.csv";
const SMALL: &str = "--from edges.csv --min-support 2 --max-nodes 2";

const PASSWORD: &str = "hunter2 ü";
/// `miner:` and the password, in Base64.
const BASIC: &str = "bWluZXI6aHVudGVyMiDDvA==";
const TOKEN: &str = "eyJzZWNyZXQi.token";

fn start_session() -> (MockServer, Session) {
    let mock = MockServer::start_http();
    let session = Session::new(&mock.address(), 1);
    (mock, session)
}

fn start_with_credentials(variable: &'static str, secret: &str) -> (MockServer, Session) {
    let mock = MockServer::start_https();
    let mut session = Session::new(&mock.address(), 1);
    session.directory.write_file("authority.pem", mock.certificate.as_ref().unwrap());
    session.environment = vec![("SSL_CERT_FILE", "authority.pem".to_owned()), (variable, secret.to_owned())];
    (mock, session)
}

#[track_caller]
fn assert_no_secret(session: &Session, output_text: &str) {
    let files = std::fs::read_dir(session.directory.get_path("")).unwrap().map(|file| file.unwrap().path());
    let contents = files.map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
    for text in contents.chain([output_text.to_owned()]) {
        assert!([PASSWORD, BASIC, TOKEN].iter().all(|secret| !text.contains(secret)), "{output_text}");
    }
}

#[test]
fn an_uploaded_graph_gives_the_rows_and_the_statements_of_sqlite() {
    let (mock, session) = start_session();
    for (file, options) in [
        (UPLOAD, "--min-support 3 --max-nodes 4 --directions out"),
        ("--from edges.csv --undirected", "--min-support 3 --keep-padded"),
        ("--from labelled.csv --nodes nodes.csv", "--min-support 2 --labels both"),
        ("--from labelled.csv", "--min-support 2 --only-labels eats"),
        (UPLOAD, "--mention n5"),
    ] {
        session.assert_same_rows(file, &format!("{file} --counting sql"), options);
        let sql = "SELECT step, purpose, replace(sql, 'CROSS JOIN', 'JOIN'), way, actual_rows FROM lode_statements";
        let statements = |file| session.directory.query_rows(file, sql);
        assert_eq!(statements("remote.db"), statements("local.db"));
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
    assert!(mock.has_received(|request| request.page > 5), "some result has many pages");
    let first = &mock.requests()[0].headers;
    assert_eq!(
        ["user", "catalog", "schema"].map(|name| &first[&format!("x-trino-{name}")]),
        ["miner", "memory", "default"]
    );
}

#[test]
fn a_large_graph_is_uploaded_in_several_statements() {
    let (mock, session) = start_session();
    let edges = (0..80_000).map(|node| format!("{node},hub{}\n", node % 30));
    session.directory.write_file("large.csv", format!("source,target\n{}", edges.collect::<String>()));
    session.assert_same_rows("--from large.csv", "--from large.csv", "--min-support 100 --max-nodes 2");
    assert_eq!(
        mock.requests().iter().filter(|request| request.page == 0 && request.sql.starts_with("INSERT")).count(),
        2
    );
}

#[test]
fn tables_share_statements_as_far_as_the_cluster_allows() {
    let (mock, session) = start_session();
    let count_batches =
        || mock.requests().into_iter().filter(|request| request.page == 0 && request.is_count_statement()).count();
    session.assert_same_rows(UPLOAD, UPLOAD, "--min-support 3");
    let sql = "SELECT count(*) FROM lode_statements WHERE purpose IN ('candidates', 'count')";
    let (batch_count, table_count) = (count_batches(), session.directory.query_value::<usize>("remote.db", sql));
    assert!(3 * batch_count < table_count, "{batch_count} statements for {table_count} tables");

    mock.set_handler(|request| match request.sql.matches("UNION ALL").count() {
        2.. => MockResponse::Failed("QUERY_HAS_TOO_MANY_STAGES"),
        _ => MockResponse::Normal,
    });
    session.assert_same_rows(UPLOAD, UPLOAD, "--min-support 3");
    assert!(count_batches() > table_count / 2);

    mock.set_handler(|request| {
        if request.is_count_statement() {
            MockResponse::Failed("EXCEEDED_LOCAL_MEMORY_LIMIT")
        } else {
            MockResponse::Normal
        }
    });
    session.expect_mine(SMALL, 1, "failed on Trino with EXCEEDED_LOCAL_MEMORY_LIMIT: injected failure");
    assert_eq!(mock.list_scratch_tables(), [""; 0]);
}

#[test]
fn transient_errors_neither_lose_nor_duplicate_rows() {
    let (mock, session) = start_session();
    mock.set_handler(|request| match (request.retry_count, request.page % 4) {
        (0, 0) => MockResponse::from_status(503),
        (0, 1) if request.sql.starts_with("INSERT") || request.is_count_statement() => MockResponse::Disconnect,
        (0, 1) => MockResponse::from_status(502),
        (0, 2) => MockResponse::from_status(504),
        (1, 2) => MockResponse::Disconnect,
        (0, _) => MockResponse::from_status(429),
        _ => MockResponse::Normal,
    });
    session.assert_same_rows(UPLOAD, UPLOAD, "--min-support 1 --max-nodes 2");
    assert!(mock.has_received(|request| request.is_fetch_statement() && request.page == 3 && request.retry_count == 1));
    assert_eq!(mock.list_scratch_tables(), [""; 0]);
}

#[test]
fn retry_after_delays_the_retry() {
    let (mock, session) = start_session();
    let wait = |time: &str| MockResponse::Http(429, format!("Retry-After: {time}\r\n"), "slow down".to_owned());
    mock.set_handler(move |request| {
        if request.sql.starts_with("SHOW") && (request.page, request.retry_count) == (0, 0) {
            wait("2")
        } else {
            MockResponse::Normal
        }
    });
    let started = Instant::now();
    session.expect_mine(SMALL, 0, "complete");
    assert!(started.elapsed() >= Duration::from_secs(2));

    for too_long in ["86400", "Fri, 01 Jan 2100 00:00:00 GMT", "18446744073709551615"] {
        mock.set_handler(move |_| wait(too_long));
        session.expect_mine(SMALL, 1, "is busy or unavailable (HTTP 429 Too Many Requests: slow down)");
        assert_eq!(mock.requests().len(), 1);
    }
}

#[test]
fn persistent_errors_fail_the_run() {
    let (mock, session) = start_session();
    session.directory.expect_success("import remote.db edges.csv");
    let database = Database::create(session.directory.get_path("remote.db")).unwrap();
    let mut config = TrinoConfig::new(&mock.address(), None).unwrap();
    config.retry_timeout = Duration::from_secs(2);
    let mut options = Options::default();
    options.cluster.engine = Some(config.into());
    let failures: [(fn() -> MockResponse, _); 3] = [
        (|| MockResponse::from_status(503), "is busy"),
        (|| MockResponse::Disconnect, "cannot reach"),
        (|| MockResponse::NoResponse, "timeout"),
    ];
    for (respond, message) in failures {
        mock.set_handler(move |request| {
            if request.is_count_statement() && request.method == "GET" { respond() } else { MockResponse::Normal }
        });
        let error = database.mine(&database.store().get_graph(None).unwrap(), &options).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert!(mock.has_received(|request| request.method == "DELETE"));
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
    assert_eq!(session.list_statuses(), ["failed"; 3]);
}

#[test]
fn non_retryable_responses_fail_the_run_immediately() {
    let (mock, session) = start_session();
    session.expect_mine(SMALL, 0, "complete");
    let previous = session.directory.query_rows("remote.db", "SELECT * FROM lode_patterns");
    let responses: [(fn() -> MockResponse, _); 7] = [
        (|| MockResponse::Failed("TOO_MANY_REQUESTS_FAILED"), "failed on Trino with TOO_MANY_REQUESTS_FAILED"),
        (|| MockResponse::from_status(410), "sent an invalid Trino response: HTTP 410 Gone"),
        (
            || MockResponse::Http(500, String::new(), "out of\nluck".to_owned()),
            "HTTP 500 Internal Server Error: out of luck",
        ),
        (|| MockResponse::Http(200, String::new(), "<html>".to_owned()), "sent an invalid Trino response"),
        // An empty object is not a valid last page.
        (|| MockResponse::from_json(&json!({})), "missing field 'id'"),
        (|| MockResponse::from_json(&json!({"id": "q", "data": [[999, 1, 1]]})), "a row fits no template"),
        (|| MockResponse::from_json(&json!({"id": "q", "data": [[1, 2.5]]})), "sent an invalid Trino response"),
    ];
    for (response, message) in responses {
        mock.set_handler(move |request| {
            if request.is_fetch_statement() && request.method == "GET" && request.page == 3 {
                response()
            } else {
                MockResponse::Normal
            }
        });
        session.expect_mine(SMALL, 1, message);
        assert!(!mock.has_received(|request| request.retry_count > 0));
        assert_eq!(session.list_statuses().last().unwrap(), "failed");
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
    assert_eq!(session.directory.query_rows("remote.db", "SELECT * FROM lode_patterns WHERE run_id = 1"), previous);
}

#[test]
fn undroppable_tables_are_reported() {
    let (mock, session) = start_session();
    mock.set_handler(|request| {
        if request.sql.starts_with("DROP") && request.sql.ends_with("edge") {
            MockResponse::Failed("NO")
        } else {
            MockResponse::Normal
        }
    });
    let output_text = session.expect_mine(SMALL, 0, "may be left in memory.default");
    let [remaining_table] = &mock.list_scratch_tables()[..] else { panic!("the others are dropped") };
    assert!(output_text.contains(remaining_table.strip_suffix("0_edge").unwrap()), "{output_text}");
}

#[test]
fn unreachable_address_is_reported() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let session = Session::new(&format!("trino://miner@127.0.0.1:{port}/memory/default"), 1);
    let message = format!("cannot reach Trino at http://127.0.0.1:{port}");
    assert!(!session.expect_mine(SMALL, 1, &message).contains("may be left"));
    session.expect_mine("--edge-table links --min-support 2", 1, &message);
    assert_eq!(session.list_statuses(), ["failed"]);
}

#[test]
fn malformed_address_is_rejected_and_not_echoed() {
    let (mock, mut session) = start_session();
    let authority = format!("127.0.0.1:{}", mock.port);
    for (address, message) in [
        (format!("trino://miner:{TOKEN}@{authority}/memory/default"), "must not contain a password"),
        (format!("trino://miner@{authority}/memory/default?password={TOKEN}"), "must not have query parameters"),
        (format!("trino://miner:{TOKEN}/@{authority}/memory/default"), "is not a URL"),
        (format!("postgres://miner@{authority}/memory/default"), "unsupported scheme"),
        (format!("trino://{authority}/memory/default"), "has no user"),
        (format!("trino://a%0Ab@{authority}/memory/default"), "control character"),
        (format!("trino://miner@{authority}/memory"), "must end in a catalog and a schema"),
    ] {
        session.address = address;
        assert_no_secret(&session, &session.expect_mine(SMALL, 2, message));
    }
    assert!(mock.requests().is_empty() && !session.directory.get_path("remote.db").exists());
}

#[test]
fn credentials_are_sent_with_every_request_and_never_stored() {
    for (variable, secret, header) in
        [("TRINO_PASSWORD", PASSWORD, format!("Basic {BASIC}")), ("TRINO_TOKEN", TOKEN, format!("Bearer {TOKEN}"))]
    {
        let ((mock, mut session), proxy) = (start_with_credentials(variable, secret), MockServer::start_http());
        let proxy_url = format!("http://127.0.0.1:{}", proxy.port);
        session.environment.extend([
            ("ALL_PROXY", proxy_url),
            ("NO_PROXY", String::new()),
            ("no_proxy", String::new()),
        ]);
        assert_no_secret(&session, &session.expect_mine(&format!("{SMALL} -v"), 0, "CREATE TABLE"));
        assert!(mock.requests().iter().all(|request| request.headers["authorization"] == header));
        let stored: String = session.directory.query_value("remote.db", "SELECT options ->> 'engine' FROM lode_runs");
        assert_eq!(stored, mock.address());
    }
}

#[test]
fn authentication_failure_is_reported_and_not_retried() {
    let (mock, session) = start_with_credentials("TRINO_PASSWORD", PASSWORD);
    for status in [401, 403] {
        let echo = |request: &Request| format!("no to {} and {PASSWORD}", request.headers["authorization"]);
        mock.set_handler(move |request| MockResponse::Http(status, String::new(), echo(request)));
        assert_no_secret(&session, &session.expect_mine(&format!("{SMALL} -v"), 1, "refused the login of 'miner'"));
        assert_eq!(mock.requests().len(), 1);
    }
    assert_eq!(session.list_statuses(), ["failed"; 2]);

    let (mock, session) = start_session();
    mock.set_handler(|_| MockResponse::from_status(401));
    session.expect_mine(SMALL, 1, "set TRINO_PASSWORD or TRINO_TOKEN");
}

#[test]
fn credentials_are_sent_only_over_https_to_the_configured_origin() {
    let (mock, mut session) = start_with_credentials("TRINO_TOKEN", TOKEN);
    let (plain, other_server) = (MockServer::start_http(), MockServer::start_https());
    session.address = plain.address();
    session.expect_mine(SMALL, 1, "must be for HTTPS when a password or token is set");
    session.address = other_server.address();
    session.expect_mine(SMALL, 1, "SSL_CERT_FILE can name the authority");

    // Trust both certificates, so that only the origin check prevents a request to `other_server`.
    let certificates = [&mock, &other_server].map(|server| server.certificate.clone().unwrap());
    session.directory.write_file("authority.pem", certificates.concat());
    session.address = mock.address();
    for (scheme, port) in [("https", other_server.port), ("http", plain.port), ("http", mock.port)] {
        let link = format!("{scheme}://127.0.0.1:{port}/v1/statement");
        let page = json!({"id": "q", "nextUri": link});
        mock.set_handler(move |_| MockResponse::from_json(&page));
        session.expect_mine(
            SMALL,
            1,
            &format!("returned a nextUri on {scheme}://127.0.0.1:{port}, which was not contacted"),
        );
        mock.set_handler(move |_| MockResponse::Http(307, format!("Location: {link}\r\n"), String::new()));
        session.expect_mine(SMALL, 1, "HTTP 307");
    }
    assert!(plain.requests().is_empty() && other_server.requests().is_empty());
}

#[test]
fn invalid_environment_variables_are_reported() {
    let (mock, mut session) = start_with_credentials("TRINO_TOKEN", "two\nlines");
    session.expect_mine(SMALL, 2, "the token contains characters");
    session.environment.push(("TRINO_PASSWORD", PASSWORD.to_owned()));
    session.expect_mine(SMALL, 2, "are both set");
    session.environment.push(("TRINO_TOKEN", String::new()));
    session.directory.write_file("authority.pem", "nothing");
    session.expect_mine(SMALL, 2, "SSL_CERT_FILE is authority.pem: the file contains no PEM certificate");
    assert!(mock.requests().is_empty());
}

#[test]
fn sigint_cancels_the_statement_and_keeps_partial_results() {
    let (mock, session) = start_session();
    session.upload_table("edges.csv", "links");
    session.directory.expect_success("mine trees local.db --from edges.csv --min-support 2 --max-nodes 2 --no-rules");
    // Without the space it would also match the random digits in the names of the scratch tables.
    let is_level_3_statement =
        |request: &Request| request.is_count_statement() && request.sql.contains(" s3") && request.page == 1;
    let stalls: [fn() -> MockResponse; 3] =
        [|| MockResponse::Running, || MockResponse::NoResponse, || MockResponse::from_status(503)];
    for (source, wait) in itertools::iproduct!([UPLOAD, "--edge-table links"], stalls) {
        mock.set_handler(move |request| {
            if is_level_3_statement(request) && request.method == "GET" { wait() } else { MockResponse::Normal }
        });
        let child = session.build_command(&format!("{source} --min-support 2")).spawn().unwrap();
        wait_until(|| mock.has_received(is_level_3_statement));
        send_signal(&child, "INT");
        expect_exit(child, 3, "Stopped early: interrupted");
        assert!(mock.has_received(|request| is_level_3_statement(request) && request.method == "DELETE"));
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
        assert_eq!(session.list_results("remote.db"), session.list_results("local.db"));
    }
    assert_eq!(session.list_statuses(), ["stopped"; 6]);
}

#[test]
fn ctrl_c_while_the_graph_is_prepared_leaves_no_table() {
    let (mock, session) = start_session();
    session.upload_table("edges.csv", "links");
    let is_awaited = |request: &Request| request.method == "GET" && request.sql.contains("_edge ");
    for (source, status) in [(UPLOAD, 3), ("--edge-table links", 1)] {
        mock.set_handler(move |request| if is_awaited(request) { MockResponse::Running } else { MockResponse::Normal });
        let child = session.build_command(&format!("{source} --min-support 2")).spawn().unwrap();
        wait_until(|| mock.has_received(is_awaited));
        send_signal(&child, "INT");
        expect_exit(child, status, "interrupted");
        assert!(mock.has_received(|request| request.method == "DELETE"));
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
    assert_eq!(session.list_statuses(), ["stopped"]);
}

#[test]
fn sigterm_and_sighup_cancel_the_statement_and_leave_no_table() {
    let (mock, session) = start_session();
    let is_awaited = |request: &Request| request.method == "GET" && request.is_count_statement();
    for signal in ["TERM", "HUP"] {
        mock.set_handler(move |request| if is_awaited(request) { MockResponse::Running } else { MockResponse::Normal });
        let child = session.build_command(SMALL).spawn().unwrap();
        wait_until(|| mock.has_received(is_awaited));
        send_signal(&child, signal);
        expect_exit(child, 3, "interrupted");
        assert!(mock.has_received(|request| request.method == "DELETE"));
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
    assert_eq!(session.list_statuses(), ["stopped"; 2]);
}

#[test]
fn limits_cancel_the_statement_too() {
    let (mock, session) = start_session();
    session.upload_table("edges.csv", "links");
    session.directory.expect_success("mine trees local.db --from edges.csv --min-support 1");
    let all = session.directory.query_rows("local.db", "SELECT pattern, support FROM lode_patterns");
    for source in [UPLOAD, "--edge-table links"] {
        mock.set_handler(|_| MockResponse::Normal);
        session.expect_mine(&format!("{source} --min-support 1 --max-results 50"), 3, "raise --max-results");
        assert!(mock.has_received(|request| request.is_fetch_statement() && request.method == "DELETE"));
        let latest = "SELECT pattern, support FROM lode_patterns WHERE run_id = (SELECT max(run_id) FROM lode_runs)";
        let stored_rows = session.directory.query_rows("remote.db", latest);
        assert!(stored_rows.len() == 50 && stored_rows.iter().all(|row| all.contains(row)), "{stored_rows:?}");
        session.directory.expect_status(3, "rules remote.db");

        mock.set_handler(|request| {
            if request.is_count_statement() && request.method == "GET" {
                MockResponse::Running
            } else {
                MockResponse::Normal
            }
        });
        session.expect_mine(&format!("{source} --min-support 1 --time-limit 3s"), 3, "raise --time-limit");
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
}
