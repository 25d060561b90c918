//! The address, credentials and TLS settings of a Trino cluster.

use std::env::VarError;
use std::fmt;
use std::time::Duration;

use base64::Engine;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use ureq::http::{HeaderValue, Uri};

use super::TrinoError;
use super::origin::{HTTPS_PORT, Origin, parse_host_and_port};
use super::tls::TlsConnector;
use crate::{Error, Result};

const TRINO_HTTP_PORT: u16 = 8080;

/// `Uri` rejects these characters and non-ASCII ones, so they are percent-encoded before parsing.
const ESCAPED_CHARACTERS: &AsciiSet = &CONTROLS.add(b' ');

/// Credentials are sent only over HTTPS, and only to the host and port of the address.
#[non_exhaustive]
pub enum Credentials {
    Password(String),
    /// A JSON web token, or an OAuth 2.0 access token.
    Token(String),
}

/// Connection settings. `Display` and `Debug` print the address and omit the credentials.
#[derive(Clone)]
pub struct TrinoConfig {
    /// The scheme, host and port of every request.
    pub(super) server: Origin,
    pub(super) user: String,
    pub(crate) catalog: String,
    /// The schema in which scratch tables are created.
    pub(crate) schema: String,
    address: String,
    pub(super) authorization: Option<HeaderValue>,
    /// The plain and encoded credentials, which are redacted from server responses.
    secrets: Vec<String>,
    /// `None` trusts the public certificate authorities.
    pub(super) tls_connector: Option<TlsConnector>,
    /// The maximum time for one request, including retries, before the run fails.
    pub retry_timeout: Duration,
}

impl TrinoConfig {
    /// Parses `trino://user@host:port/catalog/schema` without connecting. The connection uses HTTPS if `credentials`
    /// is set, if the port is 443, or if `address` starts with `trino+https://`.
    pub fn new(address: &str, credentials: Option<Credentials>) -> Result<Self> {
        Self::parse(address, credentials).map_err(Error::invalid_argument)
    }

    /// Like [`Self::new`], with the credentials in `TRINO_PASSWORD` or `TRINO_TOKEN` and, for HTTPS, the root
    /// certificates in the file that `SSL_CERT_FILE` names.
    pub fn from_environment(address: &str) -> Result<Self> {
        let credentials = match (read_variable("TRINO_PASSWORD")?, read_variable("TRINO_TOKEN")?) {
            (Some(_), Some(_)) => return Err(Error::invalid_argument(TrinoError::ConflictingCredentials)),
            (password, token) => password.map(Credentials::Password).or(token.map(Credentials::Token)),
        };
        let mut config = Self::new(address, credentials)?;
        if let Some(path) = read_variable("SSL_CERT_FILE")?.filter(|_| config.is_https()) {
            let describe = |cause: String| TrinoError::CertificateFile { path: path.clone(), cause };
            let pem = std::fs::read(&path).map_err(|error| Error::invalid_data(describe(error.to_string())))?;
            config.set_root_certificates(&pem).map_err(|error| Error::invalid_argument(describe(error.to_string())))?;
        }
        Ok(config)
    }

    fn parse(address: &str, credentials: Option<Credentials>) -> Result<Self, TrinoError> {
        use TrinoError::InvalidAddress;
        let address = utf8_percent_encode(address.trim(), ESCAPED_CHARACTERS).to_string();
        let uri: Uri = address.parse().map_err(|_| InvalidAddress("is not a URL"))?;
        let authority = uri.authority().ok_or(InvalidAddress("has no host"))?.as_str();
        let (user, host_and_port) = authority.rsplit_once('@').unwrap_or(("", authority));
        if user.contains(':') {
            return Err(TrinoError::PasswordInAddress);
        }
        let (host, port) = parse_host_and_port(host_and_port).ok_or(InvalidAddress("is not a URL"))?;
        if address.contains(['?', '#']) {
            return Err(InvalidAddress("must not have query parameters"));
        }
        let is_https = match uri.scheme_str().map(str::to_ascii_lowercase).as_deref() {
            Some("trino") => credentials.is_some() || port == Some(HTTPS_PORT),
            Some("trino+https") => true,
            _ => return Err(InvalidAddress("has an unsupported scheme")),
        };
        let port = port.unwrap_or(if is_https { HTTPS_PORT } else { TRINO_HTTP_PORT });
        let server = Origin { is_https, host, port };

        let decode_component = |part: &str, empty_message| {
            let name = percent_decode_str(part).decode_utf8_lossy().into_owned();
            match HeaderValue::from_str(&name) {
                Ok(_) if name.is_empty() => Err(InvalidAddress(empty_message)),
                Ok(_) => Ok(name),
                Err(_) => Err(InvalidAddress("contains a control character")),
            }
        };
        let user = decode_component(user, "has no user")?;
        let invalid_path_message = "must end in a catalog and a schema";
        let [catalog, schema] = uri.path().trim_matches('/').split('/').collect::<Vec<_>>()[..] else {
            return Err(InvalidAddress(invalid_path_message));
        };
        let (authorization, secrets) =
            credentials.map(|credentials| credentials.build_header(&user)).transpose()?.unzip();
        Ok(Self {
            server,
            user,
            // Trino folds identifiers to lower case, but takes the names in the request headers as they are.
            catalog: decode_component(catalog, invalid_path_message)?.to_lowercase(),
            schema: decode_component(schema, invalid_path_message)?.to_lowercase(),
            address,
            authorization,
            secrets: secrets.unwrap_or_default(),
            tls_connector: None,
            retry_timeout: Duration::from_secs(120),
        })
    }

    pub(crate) fn has_credentials(&self) -> bool {
        self.authorization.is_some()
    }

    pub fn is_https(&self) -> bool {
        self.server.is_https
    }

    /// Replaces the public root certificates with those in `pem`.
    pub fn set_root_certificates(&mut self, pem: &[u8]) -> Result<()> {
        self.tls_connector =
            Some(TlsConnector::from_pem(pem).ok_or_else(|| Error::invalid_argument(TrinoError::NoCertificates))?);
        Ok(())
    }

    /// Redacts credentials from server-supplied `text` and truncates it, because errors are printed and stored.
    pub(super) fn sanitize_text(&self, text: &str) -> String {
        const MAX_LENGTH: usize = 600;
        let redacted = self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
        // In an error message, backticks mark an option name.
        itertools::join(redacted.replace('`', "'").split_whitespace(), " ").chars().take(MAX_LENGTH).collect()
    }
}

/// Reads the environment variable `name`. An empty value counts as unset, and the error omits the value.
fn read_variable(name: &'static str) -> Result<Option<String>> {
    match std::env::var(name) {
        Err(VarError::NotUnicode(_)) => Err(Error::invalid_argument(TrinoError::InvalidVariable(name))),
        value => Ok(value.ok().filter(|value| !value.is_empty())),
    }
}

impl Credentials {
    /// Returns the value of the `Authorization` header and the secrets that it contains.
    fn build_header(self, user: &str) -> Result<(HeaderValue, Vec<String>), TrinoError> {
        let (scheme, mut secrets) = match self {
            Self::Password(password) => {
                ("Basic", vec![base64::prelude::BASE64_STANDARD.encode(format!("{user}:{password}")), password])
            }
            Self::Token(token) => ("Bearer", vec![token.trim().to_owned()]),
        };
        let mut header =
            HeaderValue::from_str(&format!("{scheme} {}", secrets[0])).map_err(|_| TrinoError::InvalidToken)?;
        header.set_sensitive(true);
        secrets.retain(|secret| !secret.is_empty());
        Ok((header, secrets))
    }
}

impl fmt::Display for TrinoConfig {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.address)
    }
}

impl fmt::Debug for TrinoConfig {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("TrinoConfig").field(&self.address).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derives_scheme_and_port_from_address_and_credentials() {
        let get_server = |address, credentials| TrinoConfig::new(address, credentials).unwrap().server.to_string();
        let token = || Some(Credentials::Token("secret".to_owned()));
        assert_eq!(get_server("trino://me@host/c/s", None), "http://host:8080");
        assert_eq!(get_server("trino://me@[::1]:81/c/s/", None), "http://[::1]:81");
        assert_eq!(get_server("trino://me@host:443/c/s", None), "https://host");
        assert_eq!(get_server("trino+https://me@host:8443/c/s", None), "https://host:8443");
        assert_eq!(get_server("trino://me@host/c/s", token()), "https://host");
        assert_eq!(get_server("trino://me@host:8080/c/s", token()), "https://host:8080");
        assert!(!format!("{:?}", TrinoConfig::new("trino://me@host/c/s", token())).contains("secret"));
    }
}
