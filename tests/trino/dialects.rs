//! Snapshots of the generated SQL in both dialects. `SNAPSHOTS=overwrite` updates them.

use snapbox::Data;

use crate::common::get_dataset_path;
use crate::mock::MockServer;
use crate::session::Session;

#[test]
fn generated_sql_matches_the_snapshots() {
    let mock = MockServer::start_http();
    let session = Session::new(&mock.address(), 1);
    let trees = format!("--from {} --min-support 2 --directions out --no-rules", get_dataset_path("seven-edges.csv"));
    let closing = "--from labelled.csv --closing --min-support 2 --min-confidence 0.2 --directions out";
    for (name, arguments) in [("trees", trees.as_str()), ("closing", closing)] {
        session.directory.expect_success(&format!("mine trees local.db {arguments}"));
        session.expect_mine(arguments, 0, "complete");
        for (dialect, file) in [("sqlite", "local.db"), ("trino", "remote.db")] {
            let path = format!("{}/tests/trino/snapshots/{name}.{dialect}.sql", env!("CARGO_MANIFEST_DIR"));
            let script = session.directory.expect_success(&format!("explain {file} --script"));
            snapbox::assert_data_eq!(script, Data::read_from(path.as_ref(), None).raw());
        }
    }
}
