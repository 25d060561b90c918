//! The pages in a real browser, driven through ChromeDriver's WebDriver protocol.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::TestDirectory;
use crate::fixture::{ChildProcess, GRAPH_NAME, NODE_NAMES, Server, create_client, mine_fixture, sample_result_ids};
use crate::overviews::compare_runs;

const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage";

/// The widths of a desktop window and of a phone, in CSS pixels.
const WINDOW_WIDTHS: [u32; 2] = [1200, 390];

/// Returns the injected elements, error messages and layout defects of the rendered page.
const FIND_DEFECTS_SCRIPT: &str = "
    const defects = [...document.querySelectorAll('script, img, iframe, [onerror], .error')].map(it => it.outerHTML);
    if (getComputedStyle(document.body).marginTop !== '0px') defects.push('no stylesheet');
    if (document.documentElement.scrollWidth > window.innerWidth) defects.push('wider than the window');
    for (const text of document.querySelectorAll('svg text')) {
        const [inner, outer] = [text, text.ownerSVGElement].map(it => it.getBoundingClientRect());
        if (inner.left < outer.left - 2 || inner.right > outer.right + 2 || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2)
            defects.push('clipped: ' + text.textContent);
        const scale = outer.width / text.ownerSVGElement.viewBox.baseVal.width;
        if (scale * text.getAttribute('font-size') < 8.5) defects.push('too small: ' + text.textContent);
    }
    for (const cell of document.querySelectorAll('td.number'))
        if (cell.getBoundingClientRect().right > window.innerWidth) defects.push('off screen: ' + cell.dataset.label);
    for (const { name } of performance.getEntriesByType('resource'))
        if (name !== location.origin + '/style.css') defects.push('loads ' + name);
    return defects;";

struct Browser {
    session: String,
    _driver: ChildProcess,
}

fn post_json(url: &str, body: &Value) -> Value {
    let mut response = create_client().post(url).send_json(body).unwrap();
    let mut payload: Value = response.body_mut().read_json().unwrap();
    // If an injected script opens a dialog, the next command fails here.
    assert!(response.status().is_success(), "{body}: {payload}");
    payload["value"].take()
}

impl Browser {
    fn start() -> Self {
        let search_path = std::env::var_os("PATH").unwrap();
        let chromium =
            std::env::split_paths(&search_path).map(|directory| directory.join("chromium")).find(|path| path.is_file());
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n");
        let flags: Vec<_> = CHROMIUM_FLAGS.split_whitespace().chain(is_root.then_some("--no-sandbox")).collect();
        let options = json!({"binary": chromium.expect("chromium is on the PATH"), "args": flags});

        let mut command = Command::new("chromedriver");
        command.arg("--port=0");
        let (driver, line) = ChildProcess::start(command, "started successfully");
        let sessions = format!("http://127.0.0.1:{}/session", line.trim_end_matches('.').rsplit(' ').next().unwrap());
        let capabilities = json!({"goog:chromeOptions": options, "timeouts": {"implicit": 30_000}});
        let session = post_json(&sessions, &json!({"capabilities": {"alwaysMatch": capabilities}}));
        Self { session: format!("{sessions}/{}", session["sessionId"].as_str().unwrap()), _driver: driver }
    }

    fn send_command(&self, path: &str, body: &Value) -> Value {
        post_json(&format!("{}/{path}", self.session), body)
    }

    fn send_devtools_command(&self, name: &str, parameters: &Value) {
        self.send_command("goog/cdp/execute", &json!({"cmd": name, "params": parameters}));
    }

    fn set_width(&self, width: u32) {
        let metrics = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.send_devtools_command("Emulation.setDeviceMetricsOverride", &metrics);
    }

    /// Authenticates as a script does, so that no page reloads itself in the middle of a check.
    fn wait_for_complete_pages(&self, server: &Server) {
        self.send_devtools_command("Network.enable", &json!({}));
        let headers = json!({"headers": {"Authorization": format!("Bearer {}", server.token)}});
        self.send_devtools_command("Network.setExtraHTTPHeaders", &headers);
    }

    fn run_script(&self, script: &str, argument: &str) -> Value {
        self.send_command("execute/sync", &json!({"script": script, "args": [argument]}))
    }

    #[track_caller]
    fn assert_no_defects(&self) {
        assert_eq!(
            self.run_script(FIND_DEFECTS_SCRIPT, ""),
            json!([]),
            "{}",
            self.run_script("return location.href", "")
        );
    }

    fn open_url(&self, url: &str) {
        self.send_command("url", &json!({"url": url}));
        self.assert_no_defects();
    }

    /// Waits for an element that matches `selector`, and returns its WebDriver path.
    fn find_element(&self, selector: &str) -> String {
        let reference = self.send_command("element", &json!({"using": "css selector", "value": selector}));
        format!("element/{}", reference.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// Clicks the element that matches `selector`, and waits for the navigation to finish.
    fn click_and_wait(&self, selector: &str) {
        self.run_script("document.body.id = 'stale'", "");
        self.send_command(&format!("{}/click", self.find_element(selector)), &json!({}));
        self.find_element("body:not(#stale)");
        self.assert_no_defects();
    }

    fn submit_form(&self, field: &str, text: &str) {
        self.send_command(&format!("{}/value", self.find_element(field)), &json!({"text": text}));
        self.click_and_wait(&format!("form:has({field}) button"));
    }

    fn get_texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)";
        serde_json::from_value(self.run_script(script, selector)).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = create_client().delete(&self.session).call();
    }
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn browser_navigates_pages_and_renders_names_as_text() {
    let directory = mine_fixture();
    let (server, browser) = (Server::start(&directory, "--time-limit 10m"), Browser::start());
    browser.open_url(&server.get_url(&format!("/?token={}", server.token)));
    assert_eq!(browser.run_script("return location.search + document.cookie", ""), "");
    browser.wait_for_complete_pages(&server);
    for width in WINDOW_WIDTHS {
        browser.set_width(width);
        navigate_pages(&browser, &server, &directory);
    }
}

fn navigate_pages(browser: &Browser, server: &Server, directory: &TestDirectory) {
    browser.open_url(&server.get_url("/"));
    browser.submit_form("[name=q]", NODE_NAMES[2]);
    assert_eq!(browser.get_texts("h1"), [NODE_NAMES[2]]);
    browser.click_and_wait(".node-run h3 a");
    browser.click_and_wait("p.lead a");
    browser.click_and_wait("a[href^='/node/edges']");
    browser.click_and_wait("header a[href^='/graph']");
    assert_eq!(browser.get_texts("h1"), [format!("Graph {GRAPH_NAME}")]);
    assert!(browser.get_texts("svg title").contains(&NODE_NAMES[2].to_owned()));

    browser.click_and_wait("a[href='/runs/1']");
    browser.click_and_wait(".tabs a[href$='patterns']");
    let first_page = browser.get_texts("td.number:first-child");
    browser.click_and_wait("a[rel=next]");
    assert!(browser.get_texts("td.number:first-child").iter().all(|id| !first_page.contains(id)));
    browser.submit_form("[name=search]", NODE_NAMES[1]);
    assert_eq!(browser.run_script("return document.querySelector('[name=search]').value", ""), NODE_NAMES[1]);
    browser.click_and_wait("th a[href$='sort=support']");
    let supports: Vec<u64> =
        browser.get_texts("td.number:last-child").iter().map(|text| text.parse().unwrap()).collect();
    assert!(supports.len() > 1 && supports.is_sorted_by(|previous, next| previous >= next));
    assert!(browser.get_texts("td.notation").iter().all(|text| text.contains(NODE_NAMES[1])));

    browser.click_and_wait("td.number a");
    assert!(browser.get_texts("svg text").contains(&NODE_NAMES[1].to_owned()));
    browser.click_and_wait("a[href*='/query?']");
    assert!(browser.get_texts("h2")[0].starts_with(&format!("{} answers", supports[0])));
    browser.click_and_wait(".tabs a[href$='query']");
    browser.submit_form("textarea", &format!("x <- '{}'", NODE_NAMES[0]));
    assert!(browser.get_texts("svg text").contains(&NODE_NAMES[0].to_owned()));

    browser.open_url(&server.get_url("/runs/1/list?view=plots"));
    browser.click_and_wait(".narrow a");
    assert_eq!(browser.get_texts(".terms.active a").len(), 1);
    browser.open_url(&server.get_url("/runs/3/figure"));
    browser.click_and_wait("svg a");
    assert!(browser.get_texts("h1")[0].starts_with("Pattern"));
    for id in sample_result_ids(directory) {
        browser.open_url(&server.get_url(&format!("/results/{id}")));
        assert!(!browser.get_texts("figure svg text").is_empty());
    }
    for run in 1..=6 {
        browser.open_url(&server.get_url(&format!("/runs/{run}")));
        browser.click_and_wait(".tabs a[href*='list']");
        browser.click_and_wait("a[href$='view=pictures']");
        directory.expect_success(&format!("export t.db --run {run} --limit 1 --replace -o {run}.html"));
        browser.open_url(&format!("file://{}", directory.get_path(&format!("{run}.html")).display()));
        assert_eq!(browser.get_texts("article").len(), 1);
    }
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn browser_renders_explorations_and_differences() {
    let directory = compare_runs();
    for command in [
        "predict t.db --run 1",
        "mine subgraphs t.db --graph before --census 3 --no-significance",
        "generate tables.db database",
        "import t.db tables.db --graph tables",
        "explore t.db --graph tables",
    ] {
        directory.expect_success(command);
    }
    let (server, browser) = (Server::start(&directory, "--time-limit 10m"), Browser::start());
    // With the cookie alone, an unfinished page reloads itself until it is complete.
    browser
        .send_command("url", &json!({"url": server.get_url(&format!("/runs/4/exploration?token={}", server.token))}));
    browser.find_element("body:not(:has(.pending)) article");
    browser.wait_for_complete_pages(&server);
    for width in WINDOW_WIDTHS {
        browser.set_width(width);
        for path in
            ["/runs/2/differences", "/runs/2/differences/list", "/runs/1/predictions", "/runs/3/figure", "/search?q=in"]
        {
            browser.open_url(&server.get_url(path));
        }
        browser.open_url(&server.get_url("/graph?name=tables"));
        for selector in ["a[href$='exploration']", "a[href*='suspects']", "td a[href^='/node']", ".warning a", "h2 a"] {
            browser.click_and_wait(selector);
        }
    }
}
