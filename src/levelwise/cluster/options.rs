//! The options that move counting to a Trino cluster.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::user_table::TableError;
use crate::levelwise::{Counting, EngineChoice};
use crate::sql::trino::TrinoConfig;
use crate::{Error, Result};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterOptions {
    /// Count on a Trino cluster: trino://user@host:port/catalog/schema. Scratch tables go in that schema. Log in with
    /// TRINO_PASSWORD or TRINO_TOKEN
    #[arg(long, value_name = "ADDRESS", conflicts_with = "counting", help_heading = "Cluster")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<Engine>,
    /// Mine this table on the cluster, with the columns source, target and perhaps label [default: upload the graph]
    #[arg(long, value_name = "TABLE", requires = "engine", help_heading = "Cluster")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_table: Option<String>,
    /// Take node labels from this table on the cluster, with the columns node and label
    #[arg(long, value_name = "TABLE", requires = "edge_table", help_heading = "Cluster")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_table: Option<String>,
}

impl ClusterOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        let error = match self {
            Self { engine: None, edge_table: Some(_), .. } => {
                TableError::MissingOption { option: "edge_table", required: "engine" }
            }
            Self { edge_table: None, node_table: Some(_), .. } => {
                TableError::MissingOption { option: "node_table", required: "edge_table" }
            }
            Self { engine: Some(engine), .. } => return engine.to_config().map(drop),
            _ => return Ok(()),
        };
        Err(Error::invalid_argument(error))
    }

    /// The settings of `engine`, which must be set.
    pub(crate) fn to_config(&self) -> Result<TrinoConfig> {
        let missing_engine = TableError::MissingOption { option: "edge_table", required: "engine" };
        self.engine.as_ref().ok_or_else(|| Error::invalid_argument(missing_engine))?.to_config()
    }

    /// The cluster if `engine` is set, and otherwise SQLite with `counting`.
    pub(crate) fn choose_engine(&self, counting: Counting) -> Result<EngineChoice> {
        Ok(if self.engine.is_some() {
            EngineChoice::Trino(Box::new(self.to_config()?))
        } else {
            EngineChoice::Sqlite(counting)
        })
    }
}

/// A Trino cluster. It is displayed and serialised as its address, never with credentials.
///
/// One that is parsed from an address reads its credentials as [`TrinoConfig::from_environment`] does.
#[derive(Clone)]
pub struct Engine(EngineSource);

#[derive(Clone)]
enum EngineSource {
    /// Not validated, so it may contain a password.
    Address(String),
    Config(Box<TrinoConfig>),
}

impl Engine {
    fn to_config(&self) -> Result<TrinoConfig> {
        match &self.0 {
            EngineSource::Address(address) => TrinoConfig::from_environment(address),
            EngineSource::Config(config) => Ok((**config).clone()),
        }
    }
}

impl From<TrinoConfig> for Engine {
    fn from(config: TrinoConfig) -> Self {
        Self(EngineSource::Config(Box::new(config)))
    }
}

/// Parsing defers validation, because the error messages of clap and serde repeat the rejected input.
impl FromStr for Engine {
    type Err = Infallible;

    fn from_str(address: &str) -> Result<Self, Infallible> {
        Ok(Self(EngineSource::Address(address.to_owned())))
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            EngineSource::Config(config) => config.fmt(f),
            EngineSource::Address(address) => match TrinoConfig::new(address, None) {
                Ok(config) => config.fmt(f),
                Err(_) => f.write_str("(invalid address)"),
            },
        }
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Engine({self})")
    }
}

impl Serialize for Engine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Engine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|address| Self(EngineSource::Address(address)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::trino::Credentials;

    #[test]
    fn credentials_are_neither_serialised_nor_printed() {
        let address = "trino://me@localhost:8443/lake/scratch";
        let config = TrinoConfig::new(address, Some(Credentials::Password("hunter2".to_owned()))).unwrap();
        assert_eq!(serde_json::to_value(Engine::from(config.clone())).unwrap(), address);
        for engine in [config.into(), "trino://me:hunter2@localhost/lake/scratch".parse().unwrap()] {
            let options = ClusterOptions { engine: Some(engine), ..ClusterOptions::default() };
            let output = format!("{options:?} {}", serde_json::to_string(&options).unwrap());
            assert!(!output.contains("hunter2"), "{output}");
        }
    }
}
