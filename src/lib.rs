//! A graph pattern and rule miner that lives in a SQLite file.
//!
//! ```
//! use graphlode::{Database, import, miners::tree_queries, search::Support};
//!
//! let database = Database::open_in_memory()?; // or Database::create("shop.db")
//! let csv = b"source,target\nann,printer\nann,ink\nbo,printer\nbo,ink\ncy,ink\n";
//! let graph = database.import_graph(&import::Source::Bytes { name: "shop.csv", bytes: csv }.into(), &Default::default())?;
//! let mut options = tree_queries::Options::default();
//! options.levelwise.min_support = Some(Support::Count(2));
//! let run = database.mine(&graph, &options)?; // or mine_by_name("trees", &graph, json!({"min_support": 2}))
//! let rules = database.iter_rules(&run).collect::<Result<Vec<_>, _>>()?;
//! assert!(rules.iter().any(|rule| rule.consequent == "x1 {-> 'ink', -> 'printer'}" && rule.confidence == 1.0));
//! # Ok::<(), graphlode::Error>(())
//! ```
//!
//! [`Database`] is the entry point, and [`DatabaseOptions`] sets its limits, progress callback, cancellation token and
//! miners. Data flows one way: [`import`] reads a [`graph::Graph`], the [`store`] keeps it, one of the [`miners`]
//! records a run of results, and [`report`] presents them. Only the module `cli` prints or exits.
//!
//! # Features
//!
//! All are enabled by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | The module `cli` and the binary |
//! | `server` | The module `web` and the command `serve` |
//! | `trino` | Counting on a Trino cluster, with a TLS client |
//! | `dot`, `parquet`, `rdf`, `spreadsheets` | Those file formats |
//! | `allocator` | mimalloc, which replaces `malloc` in the whole process |

#[cfg(feature = "cli")]
pub mod cli;
pub mod comparison;
mod database;
mod error;
pub mod generate;
pub mod graph;
pub mod import;
pub mod levelwise;
pub mod miners;
pub mod pattern;
pub mod prediction;
mod query;
pub mod report;
pub mod search;
pub mod selection;
pub mod sql;
pub mod statistics;
pub mod store;
pub mod text;
#[cfg(feature = "server")]
pub mod web;

pub use database::{
    Database, DatabaseOptions, DiffOptions, ExploreOptions, ImportSpec, Pattern, PendingGraph, PermutationOptions,
    PermutationReport, RefreshOptions, RefreshReport, Rule, ShuffleReport, TableSource,
};
pub use error::{Error, InputPosition, Result};
