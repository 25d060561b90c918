//! Middleware for authentication, and against DNS rebinding, cross-site requests and script injection.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::access_token::AccessToken;
use super::url::Url;

const RESPONSE_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

/// The requests that the server accepts.
pub(super) struct AccessPolicy {
    pub token: AccessToken,
    /// Host names accepted in addition to `localhost`.
    pub allowed_hosts: Vec<String>,
    /// Whether the server listens on an interface other than loopback.
    pub is_public: bool,
}

impl AccessPolicy {
    /// A host name must be listed, because its owner can resolve it to this server (DNS rebinding) and then read
    /// responses as same-origin. An IP address cannot be rebound.
    fn is_host_allowed(&self, host: &str) -> bool {
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if self.is_public || address.is_loopback() => true,
            _ => (self.allowed_hosts.iter().map(String::as_str).chain(["localhost"]))
                .any(|allowed_host| allowed_host.eq_ignore_ascii_case(host)),
        }
    }

    /// Returns whether the bearer token or the cookie `cookie_name` in `headers` is the access token.
    fn is_authenticated(&self, headers: &HeaderMap, cookie_name: &str) -> bool {
        // Another application on this host may have set a cookie that is not ASCII.
        let iter_values = |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let has_token = |text: &str, prefix: &str| {
            text.trim().strip_prefix(prefix).is_some_and(|text| self.token.is_equal_to(text))
        };
        let cookie_prefix = format!("{cookie_name}=");
        iter_values(header::AUTHORIZATION).any(|value| has_token(&value, "Bearer "))
            || iter_values(header::COOKIE).any(|value| value.split(';').any(|cookie| has_token(cookie, &cookie_prefix)))
    }

    /// Returns the response that rejects or redirects `request`, or `None` if it may proceed.
    fn intercept_request(&self, request: &Request) -> Option<Response> {
        let reject = |message: &'static str| Some((StatusCode::FORBIDDEN, message).into_response());
        let get_header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
        let authority = get_header(header::HOST.as_str()).and_then(|host| host.parse::<Authority>().ok());
        let Some(authority) = authority.filter(|authority| self.is_host_allowed(authority.host())) else {
            return reject("The Host header is not allowed. Pass --allow-host to add a host name.\n");
        };
        // Top-level navigation from another site is allowed. A subresource request could leak data through its timing.
        if matches!(get_header("sec-fetch-site"), Some("cross-site" | "same-site"))
            && get_header("sec-fetch-dest") != Some("document")
        {
            return reject("Cross-site subresource requests are not allowed.\n");
        }
        // A browser shares cookies between the ports of a host, so each port needs a different name.
        let cookie_name = format!("graphlode-{}", authority.port_u16().unwrap_or(0));
        let url = Url::from_uri(request.uri());
        if self.token.is_equal_to(url.get_parameter("token")) {
            // The redirect removes the token from the address bar. A leading `//` would name another host.
            let location = format!("/{}", url.with_parameter("token", "").to_string().trim_start_matches(['/', '\\']));
            let cookie = format!("{cookie_name}={}; Path=/; HttpOnly; SameSite=Lax", self.token);
            return Some(([(header::SET_COOKIE, cookie)], Redirect::to(&location)).into_response());
        }
        if self.is_authenticated(request.headers(), &cookie_name) {
            return None;
        }
        reject("The access token is missing or invalid. Open the URL that `graphlode serve` printed.\n")
    }
}

/// Rejects the requests that `policy` does not accept, and adds [`RESPONSE_HEADERS`] to every response.
pub(super) async fn enforce_policy(State(policy): State<Arc<AccessPolicy>>, request: Request, next: Next) -> Response {
    let mut response = match policy.intercept_request(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in RESPONSE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
