//! Host validation, invalid requests, timeouts and cancellation.

use std::io::{Read, Write};
use std::net::TcpStream;

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{Server, create_client, import_fixture};

/// Sends an authenticated GET request with `headers` to `server`.
fn send_raw_request(server: &Server, path: &str, headers: &str) -> TcpStream {
    send_unauthenticated_request(server, path, &format!("{headers}Authorization: Bearer {}\r\n", server.token))
}

fn send_unauthenticated_request(server: &Server, path: &str, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&server.host).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n").unwrap();
    stream
}

fn fetch_raw_response(server: &Server, headers: &str) -> String {
    let mut text = String::new();
    send_raw_request(server, "/", headers).read_to_string(&mut text).unwrap();
    text
}

#[test]
fn server_accepts_only_loopback_and_allowed_hosts() {
    let directory = import_fixture(1);
    let server = Server::start(&directory, "--allow-host lode.test");
    assert!(server.host.starts_with("127.0.0.1:"));
    for host in ["localhost", "LOCALHOST:9", "127.0.0.1:9", "[::1]:9", "lode.test:9"] {
        let text = fetch_raw_response(&server, &format!("Host: {host}\r\n"));
        assert!(
            text.starts_with("HTTP/1.1 200")
                && text.contains("content-security-policy: default-src 'none'")
                && text.contains("cache-control: no-store"),
            "{text}"
        );
    }
    let rejected_hosts = ["other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1", ""];
    let cross_site_headers = "Host: localhost\r\nSec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: image\r\n".to_owned();
    for headers in
        rejected_hosts.map(|host| format!("Host: {host}\r\n")).into_iter().chain([String::new(), cross_site_headers])
    {
        let text = fetch_raw_response(&server, &headers);
        assert!(text.starts_with("HTTP/1.1 403") && !text.contains("Graphs"), "{headers}{text}");
    }
    let request = create_client().post(server.get_url("/")).header("Authorization", format!("Bearer {}", server.token));
    assert_eq!(request.send("").unwrap().status(), 405);
}

#[test]
fn server_requires_its_token_and_exchanges_it_for_a_cookie() {
    let directory = import_fixture(1);
    let [server, other_server] = [(); 2].map(|()| Server::start(&directory, ""));
    let (token, other_token) = (&server.token, &other_server.token);
    assert!(token.len() == 32 && token != other_token);
    let fetch = |path: &str, header: &str| {
        let (headers, mut response) = (format!("Host: localhost:7\r\nAccept: */*{header}\r\n"), String::new());
        send_unauthenticated_request(&server, path, &headers).read_to_string(&mut response).unwrap();
        response
    };
    let invalid_headers = [
        String::new(),
        format!("\r\nAuthorization: Bearer {other_token}"),
        format!("\r\nCookie: graphlode-7={other_token}"),
        format!("\r\nCookie: graphlode-7={}", &token[..31]),
        "\r\nCookie: graphlode-7=".to_owned(),
    ];
    let paths =
        ["/", "/?token=", &format!("/?token={other_token}"), "/graph/download?format=csv", "/runs/1", "/nowhere"];
    for (path, header) in paths.into_iter().cartesian_product(&invalid_headers) {
        let response = fetch(path, header);
        assert!(
            response.starts_with("HTTP/1.1 403") && response.contains("access token"),
            "{path}{header}\n{response}"
        );
        assert!(!response.contains(token) && !response.contains("set-cookie"), "{response}");
    }

    for (path, location) in
        [("/?", "/"), ("/runs/1/list?kind=rules&", "/runs/1/list?kind=rules"), ("//a.test/?", "/a.test/")]
    {
        let response = fetch(&format!("{path}token={token}"), "");
        assert!(
            response.starts_with("HTTP/1.1 303") && response.contains(&format!("location: {location}\r\n")),
            "{response}"
        );
        assert!(response.contains(&format!("set-cookie: graphlode-7={token}; Path=/; HttpOnly; SameSite=Lax\r\n")));
    }
    let response = fetch("/", &format!("\r\nCookie: other=é; graphlode-7={token}"));
    assert!(
        response.starts_with("HTTP/1.1 200") && response.contains("Graphs") && !response.contains(token),
        "{response}"
    );
}

#[test]
fn invalid_requests_report_their_cause() {
    let directory = import_fixture(1);
    directory.expect_success("mine closed t.db --min-support 2");
    let server = Server::start(&directory, "");
    for (path, expected_status, cause) in [
        ("/nowhere", 404, "no such page"),
        ("/runs/9", 404, "no run 9"),
        ("/runs/%3Cscript%3E", 404, "must be an integer"),
        ("/results/999999", 404, "999999"),
        ("/graph?name=%3Cscript%3E", 404, "no graph"),
        ("/runs/1/query", 404, "not supported by the miner"),
        ("/runs/1/predictions", 404, "not supported by the miner"),
        ("/results/1/matches?table=x", 400, "for parameter table"),
        ("/graph/download?table=x", 400, "for parameter table"),
        ("/runs/1/download?format=x", 400, "for parameter format"),
        ("/runs/1/list?kind=x", 400, "for parameter kind"),
        ("/runs/1/list?search=%00", 400, "NUL"),
        ("/runs/1/list?page=0", 400, "for parameter page"),
        ("/runs/1/list?min_support=%3Cscript%3E", 400, "for parameter min_support"),
        ("/runs/1/list?min_confidence=2", 400, "for parameter min_confidence"),
        ("/runs/1/list?sort=1;DROP+TABLE+lode_run", 400, "cannot sort by"),
        ("/runs/1/download?format=graphml", 400, "--format graphml is not supported"),
        ("/results/1/matches?table=exceptions", 400, "only rules"),
        ("/runs/1/list?view=x", 400, "for parameter view"),
        ("/runs/1/differences", 404, "graphlode diff t.db"),
        ("/runs/1/exploration", 400, "not part of an exploration"),
    ] {
        let (status, page) = server.get(path);
        assert!(
            status == expected_status && page.contains(cause) && !page.contains("<script"),
            "{path}: {status}\n{page}"
        );
    }
    for (path, cause) in [
        ("/runs/1/list?min_support=10.5", "expected a whole number"),
        ("/runs/1/list?page=0", "expected a whole number from 1"),
        ("/runs/1/list?serach=007", "did you mean search?"),
        ("/runs/1/list?if=nowhere", "no result of this run has that condition"),
        ("/runs/1/download?format=csv&serach=007", "did you mean search?"),
        ("/runs/1/download?format=svg&min_support=1000", "to draw"),
        ("/results/1/matches?serach=007", "did you mean search?"),
        ("/results/1/matches?page=0", "expected a whole number from 1"),
    ] {
        let (status, page) = server.get(path);
        assert!(status == 400 && page.contains(cause) && page.contains("<button>Filter"), "{path}: {status}\n{page}");
    }
    assert_eq!(server.download_ids(1, "min_support=3.0"), server.download_ids(1, "min_support=3"));
    for (path, location) in [("/runs/1/list/?kind=rules", "/runs/1/list?kind=rules"), ("//a.test/", "/a.test")] {
        let mut response = String::new();
        send_raw_request(&server, path, "Host: localhost\r\n").read_to_string(&mut response).unwrap();
        assert!(response.contains(&format!("location: {location}\r\n")), "{response}");
    }
    assert!(server.get_page("/runs/1/list?page=4000000000").contains("None."));
    directory.expect_error(
        1,
        &format!("serve t.db --port {}", server.host.split_once(':').unwrap().1),
        "cannot listen",
    );
    directory.expect_error(1, "serve missing.db", "no such file");
    assert!(!directory.get_path("missing.db").exists());
}

#[test]
fn server_reflects_created_and_dropped_runs() {
    let directory = import_fixture(1);
    let server = Server::start(&directory, "");
    assert!(server.get_page("/").contains("None yet"));
    directory.expect_status(3, "mine trees t.db --min-support 2 --max-results 20");
    assert!(server.get_page("/runs/1/list").contains("This run stopped early: the limit on results"));
    server.get_page("/results/20");
    directory.expect_success("drop t.db --run 1");
    assert_eq!(server.get("/runs/1").0, 404);
}

/// Returns a database and the path of a page whose offset skips 25 billion matches.
fn create_slow_request() -> (TestDirectory, String) {
    let directory = TestDirectory::default();
    directory
        .write_file("star.csv", format!("source,target\n{}", (0..3000).map(|leaf| format!("hub,n{leaf}\n")).join("")));
    directory.expect_success(
        "mine trees t.db --from star.csv --min-support 100 --max-nodes 4 --max-constants 0 --directions out --no-rules",
    );
    let id: i64 = directory.query_value("t.db", "SELECT pattern_id FROM lode_patterns ORDER BY support DESC LIMIT 1");
    (directory, format!("/results/{id}/matches?page=500000000"))
}

#[test]
fn slow_export_stops_at_time_limit_and_leaves_no_file() {
    let (directory, path) = create_slow_request();
    let id = path.split('/').nth(2).unwrap();
    // A workbook is buffered in memory, so it reaches the memory limit.
    let command = format!("export t.db --matches {id} --table matches");
    directory.expect_error(1, &format!("{command} --time-limit 0.2 -o matches.csv"), "raise --time-limit");
    directory.expect_error(1, &format!("{command} --memory 20MB -o matches.xlsx"), "raise --memory");
    assert!(!directory.get_path("matches.csv").exists() && !directory.get_path("matches.xlsx").exists());
}

#[test]
fn slow_request_times_out() {
    let (directory, path) = create_slow_request();
    let (status, page) = Server::start(&directory, "--time-limit 0.3").get(&path);
    assert!(status == 503 && page.contains("--time-limit"), "{status}\n{page}");
}

#[test]
fn browser_gets_an_unfinished_page_at_once_and_is_told_to_reload() {
    let (directory, path) = create_slow_request();
    let (server, mut response) = (Server::start(&directory, "--time-limit 5m"), String::new());
    let headers = format!("Host: localhost:7\r\nCookie: graphlode-7={}\r\n", server.token);
    send_unauthenticated_request(&server, &path, &headers).read_to_string(&mut response).unwrap();
    assert!(response.starts_with("HTTP/1.1 202") && response.contains("refresh: 1\r\n"), "{response}");
    assert!(response.contains("This page reloads until that is done"), "{response}");
    assert!(!fetch_raw_response(&server, "Host: localhost\r\n").contains("refresh:"));
}

#[test]
fn slow_requests_do_not_block_others_and_are_cancelled_on_disconnect() {
    let (directory, path) = create_slow_request();
    let server = Server::start(&directory, "--time-limit 5m");
    // The 24 requests exceed the worker thread count unless disconnecting cancels them.
    for _ in 0..4 {
        let _connections = (0..6).map(|_| send_raw_request(&server, &path, "Host: localhost\r\n")).collect_vec();
        server.get_page("/");
    }
}
