//! Relative URLs of pages: query-parameter parsing and link construction.

use std::fmt::{self, Display};
use std::str::FromStr;

use axum::http::Uri;

use super::error::{HttpError, HttpResult};
use crate::levelwise::suggest_names;
use crate::report::figure::LinkPrefixes;
use crate::store::GraphInfo;

/// The path of a result's page is this prefix followed by the result id.
const RESULT_PATH_PREFIX: &str = "/results/";

/// A path with query parameters.
#[derive(Clone, Debug, Default)]
pub(super) struct Url {
    path: String,
    /// Parameters with empty values are dropped, because a form submits its blank fields.
    parameters: Vec<(String, String)>,
}

impl Url {
    pub(super) fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), parameters: Vec::new() }
    }

    pub(super) fn from_uri(uri: &Uri) -> Self {
        let parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        parameters.fold(Self::new(uri.path()), |url, (name, value)| url.with_added_parameter(&name, &value))
    }

    pub(super) fn for_graph(graph_name: &str, subpath: &str) -> Self {
        Self::new(format!("/graph{subpath}")).with_parameter("name", graph_name)
    }

    pub(super) fn for_node(graph_name: &str, node_name: &str, subpath: &str) -> Self {
        Self::new(format!("/node{subpath}")).with_parameter("name", graph_name).with_parameter("node", node_name)
    }

    /// Returns the prefixes of the pages of results, and of the nodes of `graph`.
    pub(super) fn create_prefixes(graph: &GraphInfo) -> LinkPrefixes {
        LinkPrefixes {
            result: RESULT_PATH_PREFIX.to_owned(),
            node: format!("{}&node=", Self::for_node(&graph.name, "", "")),
        }
    }

    pub(super) fn for_run(run_id: impl Display, subpath: &str) -> Self {
        Self::new(format!("/runs/{run_id}{subpath}"))
    }

    pub(super) fn for_result(result_id: impl Display, subpath: &str) -> Self {
        Self::new(format!("{RESULT_PATH_PREFIX}{result_id}{subpath}"))
    }

    /// Replaces all parameters by those of `other`.
    pub(super) fn with_parameters_of(self, other: &Self) -> Self {
        Self { parameters: other.parameters.clone(), ..self }
    }

    /// Sets the parameter `name`, or removes it if `value` is empty.
    pub(super) fn with_parameter(&self, name: &str, value: impl Display) -> Self {
        let (mut url, value) = (self.clone(), value.to_string());
        url.parameters.retain(|(key, _)| key != name);
        url.parameters.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
        url
    }

    /// Adds a value to a parameter that may be repeated, unless `value` is empty.
    pub(super) fn with_added_parameter(&self, name: &str, value: &str) -> Self {
        let mut url = self.without_value(name, value);
        url.parameters.extend((!value.is_empty()).then(|| (name.to_owned(), value.to_owned())));
        url
    }

    pub(super) fn without_value(&self, name: &str, value: &str) -> Self {
        let mut url = self.clone();
        url.parameters.retain(|(key, other)| key != name || other != value);
        url
    }

    pub(super) fn iter_values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.parameters.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Returns an error for a parameter that is not one of `names`, because ignoring it would give other rows.
    pub(super) fn check_parameters(&self, names: &[&str]) -> HttpResult<()> {
        if let Some((name, _)) = self.parameters.iter().find(|(_, value)| value.contains('\0')) {
            return Err(HttpError::bad_request(format!("The parameter {name} has a NUL character.")));
        }
        let Some((name, _)) = self.parameters.iter().find(|(name, _)| !names.contains(&name.as_str())) else {
            return Ok(());
        };
        Err(HttpError::bad_request(match suggest_names(name, names.iter().copied()).first() {
            Some(similar_name) => format!("There is no parameter '{name}'; did you mean {similar_name}?"),
            None => format!("There is no parameter '{name}'; this page has: {}.", names.join(", ")),
        }))
    }

    /// Parses the parameter `name` as a count, which a number field may send as `10.0` or `1e3`.
    pub(super) fn parse_count(&self, name: &str) -> HttpResult<Option<u64>> {
        let value = self.get_parameter(name).trim();
        let whole_number = value.parse::<f64>().ok().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        match value.parse().ok().or(whole_number.map(|number| number as u64)) {
            None if !value.is_empty() => {
                Err(HttpError::invalid_parameter(name, value, "expected a whole number, such as 25"))
            }
            count => Ok(count),
        }
    }

    /// Returns the value of the parameter `name`, or an empty string if it is absent.
    pub(super) fn get_parameter(&self, name: &str) -> &str {
        self.parameters.iter().rfind(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub(super) fn has_parameter(&self, name: &str) -> bool {
        !self.get_parameter(name).is_empty()
    }

    /// Parses the parameter `name` if it is present. An invalid value gives status 400.
    pub(super) fn parse_parameter<T: FromStr<Err: Display>>(&self, name: &str) -> HttpResult<Option<T>> {
        let value = self.get_parameter(name);
        let parsed = (!value.is_empty()).then(|| value.trim().parse()).transpose();
        parsed.map_err(|cause| HttpError::invalid_parameter(name, value, cause))
    }
}

impl Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.parameters).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}
