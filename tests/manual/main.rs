//! The documents that are generated from the definitions of the flags and views, and the links between all documents.

mod command_reference;
#[path = "../common/mod.rs"]
mod common;
mod links;

use common::TestDirectory;

#[test]
fn the_command_reference_is_current() {
    let command = graphlode::cli::build_command(&Default::default(), &[]);
    snapbox::assert_data_eq!(command_reference::render_page(&command), snapbox::file!["../../docs/commands.md"].raw());
}

#[test]
fn the_view_reference_is_current() {
    let directory = TestDirectory::default();
    directory.expect_success("generate views.db shop --customers 10");
    // The excluded views are private: they serve other views, and show internal ids.
    let query = "SELECT '- `' || v.name || '`: ' || group_concat(c.name, ', ' ORDER BY c.cid)
        FROM sqlite_schema v, pragma_table_info(v.name) c WHERE v.type = 'view'
        AND v.name NOT IN ('lode_approx_witness', 'lode_edge', 'lode_stored_edge')
        GROUP BY v.name ORDER BY v.name";
    let page = format!(
        "# Views\n\nThis generated page lists every view with its columns. [Using SQL](sql.md) explains the shared views, \
         and each miner's page explains its own.\n\n{}\n",
        directory.query_rows("views.db", query).join("\n")
    );
    snapbox::assert_data_eq!(page, snapbox::file!["../../docs/views.md"].raw());
}

#[test]
fn completions_include_the_flags_of_nested_commands() {
    let directory = TestDirectory::default();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        assert!(directory.expect_success(&format!("completions {shell}")).contains("keep-padded"), "{shell}");
    }
}

#[test]
fn every_command_has_a_man_page() {
    let directory = TestDirectory::default();
    assert!(directory.expect_success("man").contains(".TH graphlode 1"));
    directory.expect_success("man pages/man1");
    let page = std::fs::read_to_string(directory.get_path("pages/man1/graphlode-mine-trees.1")).unwrap();
    assert!(page.contains(r"\-\-keep\-padded"), "{page}");
}
