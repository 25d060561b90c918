//! The routes and the server loop.

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;

use super::config::ServerConfig;
use super::error::HttpError;
use super::job_table::ServerState;
use super::preload::preload_indexes;
use super::request::wrap_handler;
use super::security::{AccessPolicy, enforce_policy};
use super::{
    differences, downloads, exploration, graphs, home, lists, matches, nodes, predictions, results, runs, search,
    user_query,
};
use crate::report::export::html::STYLESHEET;

/// The maximum number of concurrent handlers. Further requests are queued.
const MAX_WORKER_THREADS: usize = 16;

/// Serves requests on `listener` until the process exits. A browser authenticates by opening `/?token=TOKEN`.
pub fn serve(listener: TcpListener, config: ServerConfig) -> std::io::Result<()> {
    let is_public = !listener.local_addr()?.ip().is_loopback();
    let policy =
        AccessPolicy { token: config.access_token.clone(), allowed_hosts: config.allowed_hosts.clone(), is_public };
    let server = Arc::new(ServerState::new(config));
    let router = Router::new()
        .route("/", wrap_handler(home::render_home))
        .route("/graph", wrap_handler(graphs::render_graph))
        .route("/search", wrap_handler(search::render_search))
        .route("/node", wrap_handler(nodes::render_node))
        .route("/node/edges", wrap_handler(nodes::render_edges))
        .route("/graph/nodes", wrap_handler(graphs::render_nodes))
        .route("/graph/query", wrap_handler(user_query::render_graph_query))
        .route("/graph/references", wrap_handler(exploration::render_reference_errors))
        .route("/graph/download", wrap_handler(downloads::download_graph))
        .route("/runs/{id}", wrap_handler(runs::render_run))
        .route("/runs/{id}/figure", wrap_handler(runs::render_run_figure))
        .route("/runs/{id}/query", wrap_handler(user_query::render_run_query))
        .route("/runs/{id}/predictions", wrap_handler(predictions::render_predictions))
        .route("/runs/{id}/exploration", wrap_handler(exploration::render_exploration))
        .route("/runs/{id}/suspects", wrap_handler(exploration::render_suspects))
        .route("/runs/{id}/differences", wrap_handler(differences::render_differences))
        .route("/runs/{id}/differences/list", wrap_handler(differences::render_difference_table))
        .route("/runs/{id}/list", wrap_handler(lists::render_list))
        .route("/runs/{id}/download", wrap_handler(lists::download_list))
        .route("/results/{id}", wrap_handler(results::render_result))
        .route("/results/{id}/matches", wrap_handler(matches::render_matches))
        .route("/results/{id}/context", wrap_handler(results::render_context_figure))
        .route("/results/{id}/download", wrap_handler(downloads::download_result))
        .route("/style.css", get(async || ([(header::CONTENT_TYPE, "text/css")], STYLESHEET)))
        .fallback(async |uri: Uri| respond_to_unknown_path(&uri))
        .layer(axum::middleware::from_fn_with_state(Arc::new(policy), enforce_policy))
        .with_state(server.clone());
    std::thread::spawn(move || preload_indexes(&server));
    listener.set_nonblocking(true)?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(MAX_WORKER_THREADS).build()?;
    runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
}

/// Redirects a path with a trailing slash to the one without.
fn respond_to_unknown_path(uri: &Uri) -> Response {
    if !uri.path().ends_with('/') {
        return HttpError::not_found("There is no such page.").into_response();
    }
    // A leading `//` would name another host.
    let (path, query) = (uri.path().trim_matches(['/', '\\']), uri.query().map(|query| format!("?{query}")));
    Redirect::to(&format!("/{path}{}", query.unwrap_or_default())).into_response()
}
