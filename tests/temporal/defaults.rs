//! The search that a run without flags selects, and the lines of its summary.

use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::fixtures::create_database;

/// Generates one session for each of 40 users, who rate items of the kinds A to F, mostly in runs of one kind.
fn generate_ratings() -> String {
    let (mut rng, mut edges) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    for user in 0..40 {
        let (start, mut kind) = (rng.random_range(0..1_000_000), 'a');
        for index in 0..40 {
            kind = if rng.random_bool(0.4) { rng.random_range('a'..='f') } else { kind };
            edges.push(format!("u{user},{kind}{index},rates,{}", start + index));
        }
    }
    edges.join(" ")
}

/// Generates nurses who meet several patients in a row, and between these rounds several doctors. Each contact has 8 records.
fn generate_contacts() -> String {
    let (mut rng, mut edges) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    for (nurse, round) in (0..10).cartesian_product(0..16) {
        let (kind, start) = (['p', 'd'][round % 2], 5_000 * round + 400 * nurse);
        for (index, partner) in (0..30).sample(&mut rng, 5).into_iter().enumerate() {
            edges.extend(
                (0..8).map(|record| format!("n{nurse},{kind}{partner},contact,{}", start + 200 * index + 20 * record)),
            );
        }
    }
    edges.join(" ")
}

#[test]
fn order_within_sessions_gets_event_ticks() {
    let summary = create_database(&generate_ratings()).expect_success("mine temporal g.db");
    assert!(summary.contains("--focus U --tick event"), "{summary}");
    assert!(summary.contains(" again.") && summary.contains(", it is a different "), "{summary}");
    assert!(summary.contains(" 1. ") && !summary.contains(" 2. "), "{summary}");
}

#[test]
fn records_of_one_contact_are_merged() {
    let directory = create_database(&generate_contacts());
    directory.expect_success("import g.db edges.csv --nodes nodes.csv --undirected --graph contacts");
    let summary = directory.expect_success("mine temporal g.db --graph contacts");
    assert!(summary.contains("--merge-gap 200 --tick event"), "{summary}");
    assert!(summary.contains("When a node starts a 'contact' link with some "), "{summary}");
    assert!(summary.contains(", the node that does so is a N."), "{summary}");
}

#[test]
fn a_focus_whose_events_only_show_bursts_gets_sequences() {
    let directory = create_database(&generate_contacts());
    directory.expect_success("import g.db edges.csv --nodes nodes.csv --undirected --graph contacts");
    let has_sequences = |flags: &str| -> bool {
        directory.expect_success(&format!("mine temporal g.db --graph contacts --focus N {flags}"));
        directory.query_value("g.db", "SELECT options ->> 'sequences' FROM lode_runs ORDER BY run_id DESC LIMIT 1")
    };
    assert_eq!(["", "--max-edges 2", "--no-significance"].map(has_sequences), [true, false, false]);
}
