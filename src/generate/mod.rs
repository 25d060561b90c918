//! Seeded synthetic graphs with planted results, for trying and testing the miners.

pub mod cases;
pub mod database;
pub mod dynamic;
pub mod facts;
mod generator;
pub mod groups;
pub mod motif;
pub mod shop;
pub mod temporal;

pub use generator::{GeneratedGraph, Generator};
