//! Tests of the web interface and the exports, on a graph whose names all need escaping.

#[path = "../common/mod.rs"]
mod common;

mod chromium;
mod escaping;
mod exports;
mod fixture;
mod lists;
mod nodes;
mod oracles;
mod overviews;
mod pages;
mod queries;
mod search;
mod server;
mod significance;
mod views;
