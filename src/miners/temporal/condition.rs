//! The conditions of the `focus_where` option.

use std::convert::Infallible;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytes;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Result};

/// A filter on the candidates. It parses from `ward=A`, `node=ann,bo` or `@FILE`, and deserialises from that text or
/// from an object such as `{"nodes": ["ann", "bo"]}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Condition {
    /// The node has this attribute, written as `field=value` or as a plain item.
    Attribute(String),
    /// The node has one of these names.
    Nodes(Vec<String>),
    /// The node's name is a line of this file. A run stores the names, as [`Self::Nodes`].
    File(PathBuf),
}

impl Condition {
    /// Replaces [`Self::File`] with the names in the file.
    pub(super) fn resolve_file(&self) -> Result<Self> {
        let Self::File(path) = self else { return Ok(self.clone()) };
        let mut text = String::new();
        (File::open(path).and_then(|file| DecodeReaderBytes::new(file).read_to_string(&mut text)))
            .map_err(|cause| Error::file(path, cause))?;
        Ok(Self::from_name_list(text.trim_start_matches('\u{feff}'), &['\n', '\r']))
    }

    fn from_name_list(text: &str, separators: &[char]) -> Self {
        Self::Nodes(text.split(separators).map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect())
    }
}

impl FromStr for Condition {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        if let Some(path) = text.strip_prefix('@') {
            return Ok(Self::File(path.into()));
        }
        Ok(match text.split_once('=').map(|(field, value)| (field.trim(), value.trim())) {
            Some(("node", names)) => Self::from_name_list(names, &[',']),
            Some((field, value)) => Self::Attribute(format!("{field}={value}")),
            None => Self::Attribute(text.trim().to_owned()),
        })
    }
}

// `remote = "Self"` derives inherent functions, which these implementations call.
impl Serialize for Condition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse().map_err(D::Error::custom),
            tagged => Self::deserialize(tagged).map_err(D::Error::custom),
        }
    }
}
