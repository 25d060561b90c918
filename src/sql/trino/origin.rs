//! The scheme, host and port of a URL.

use std::fmt;

use ureq::http::Uri;

pub(super) const HTTPS_PORT: u16 = 443;
const HTTP_PORT: u16 = 80;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    pub is_https: bool,
    /// In lower case. An IPv6 address keeps its brackets.
    pub host: String,
    pub port: u16,
}

impl Origin {
    /// Returns `None` unless `uri` is an absolute HTTP or HTTPS URL with a valid port and no user information.
    pub(super) fn from_uri(uri: &Uri) -> Option<Self> {
        let (is_https, default_port) = match uri.scheme_str()? {
            "https" => (true, HTTPS_PORT),
            "http" => (false, HTTP_PORT),
            _ => return None,
        };
        let (host, port) = parse_host_and_port(uri.authority()?.as_str())?;
        Some(Self { is_https, host, port: port.unwrap_or(default_port) })
    }
}

/// Parses `host` or `host:port`. `Uri` alone would treat an invalid port as an absent one.
pub(super) fn parse_host_and_port(authority: &str) -> Option<(String, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (authority, None),
    };
    (!host.is_empty() && !host.contains('@')).then(|| (host.to_ascii_lowercase(), port))
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (scheme, default_port) = if self.is_https { ("https", HTTPS_PORT) } else { ("http", HTTP_PORT) };
        write!(f, "{scheme}://{}", self.host)?;
        if self.port == default_port { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalizes_host_case_and_default_port() {
        let format_origin = |url: &str| Origin::from_uri(&url.parse().unwrap()).map(|origin| origin.to_string());
        assert_eq!(format_origin("https://Host:443/v1").as_deref(), Some("https://host"));
        assert_eq!(format_origin("http://[::1]/v1").as_deref(), Some("http://[::1]"));
        assert_eq!(format_origin("http://[::1]:81/v1").as_deref(), Some("http://[::1]:81"));
        for url in ["/v1/statement", "ftp://host/", "http://host:99999/", "http://user@host/"] {
            assert_eq!(format_origin(url), None, "{url}");
        }
    }
}
