//! Planted rules are found, and neither degrees, shared parents nor the schema give findings.

use crate::common::TestDirectory;
use crate::shop::create_shop;

const SELECT_HIGHLIGHTS: &str = "SELECT sentence FROM lode_highlights JOIN lode_rules ON rule_id = result_id";

#[test]
fn summary_has_the_planted_rules_and_no_hierarchy() {
    let directory = create_shop(1, true);
    let summary = directory.expect_success("mine trees shop.db --focus customer");
    let sentences = directory.query_rows("shop.db", SELECT_HIGHLIGHTS);
    for expected in [
        "Customers in Brazil who bought a Jazz track also bought a Blues track.",
        "Customers with plan 'basic' and an invoice with channel 'phone' are marked as churned.",
    ] {
        assert!(sentences.iter().any(|sentence| sentence == expected) && summary.contains(expected), "{summary}");
    }
    assert!(sentences.len() <= 3, "{summary}");

    directory
        .expect_success("mine trees shop.db --focus customer --conclusion churned --max-depth 1 --max-conditions 2");
    directory.expect_success("test shop.db --permutations 19");
    let sql = "SELECT max(t.adjusted_p_value), min(t.observed = u.support) FROM lode_highlights h
               JOIN lode_permutation_tests t USING (run_id, result_id) JOIN lode_rules u ON u.rule_id = h.result_id";
    assert_eq!(directory.query_rows("shop.db", sql), ["0.05|1"]);
}

/// The conclusion occurs only with both premises, so it implies each of them.
#[test]
fn rule_is_found_if_its_conclusion_implies_its_premises() {
    let directory = TestDirectory::default();
    let rows = (0..600).map(|row| {
        let payment = if row % 3 == 0 && row % 4 == 0 { "voucher" } else { ["card", "cash"][row / 12 % 2] };
        format!("n{row},s{},t{},{payment}\n", row % 3, row % 4)
    });
    directory.write_file("nodes.csv", format!("node,segment,shop,payment\n{}", rows.collect::<String>()));
    directory.write_file("edges.csv", "source,target\nn0,n1\n");
    let summary = directory.expect_success("mine trees g.db --from edges.csv --nodes nodes.csv --focus all");
    assert!(summary.contains("1. Nodes with segment 's0' and shop 't0' have payment 'voucher'."), "{summary}");
}

#[test]
fn structure_alone_gives_no_significant_rule() {
    for seed in 0..2 {
        let directory = create_shop(seed, false);
        for focus in ["customers", "invoices", "tracks"] {
            let summary = directory.expect_success(&format!("mine trees shop.db --focus {focus} --max-conditions 2"));
            assert!(summary.contains("No result is significant"), "{summary}");
        }
    }
}

#[test]
fn rules_that_facts_or_dependencies_prove_are_obvious() {
    let directory = create_shop(1, true);
    directory.expect_success("mine trees shop.db --focus invoices --min-support 60 --max-conditions 1");
    let sql = "SELECT DISTINCT a.field, b.field, obvious FROM lode_rules u
               JOIN lode_rule_conditions a ON a.rule_id = u.rule_id AND a.side = 'if'
               JOIN lode_rule_conditions b ON b.rule_id = u.rule_id AND b.side = 'then' WHERE confidence = 1";
    let rows = directory.query_rows("shop.db", sql);
    for expected in ["albums|artists|1", "tracks|genres|1", "artists|origin|1", "city|country|1", "age|age|1"] {
        assert!(rows.iter().any(|row| row == expected), "{expected} in {rows:?}");
    }
    let sql = "SELECT count(*) FROM lode_rules WHERE obvious AND (confidence < 1 OR adjusted_p_value < 1)";
    assert_eq!(directory.query_value::<i64>("shop.db", sql), 0);
}

/// Imports 4,000 rows, of which those in segment `s0` have the outcome `yes` in `segment_count` of 20 cases, and the
/// others in `other_count` of 20.
fn import_outcomes(segment_count: usize, other_count: usize) -> TestDirectory {
    let directory = TestDirectory::default();
    let rows = (0..4000).map(|row| {
        let count = if row % 4 == 0 { segment_count } else { other_count };
        format!("n{row},s{},{}\n", row % 4, if row / 4 % 20 < count { "yes" } else { "no" })
    });
    directory.write_file("nodes.csv", format!("node,segment,outcome\n{}", rows.collect::<String>()));
    directory.expect_success("import g.db --nodes nodes.csv");
    directory
}

#[test]
fn summary_without_highlights_names_the_command_that_lists_significant_rules() {
    let directory = import_outcomes(13, 11);
    let summary = directory.expect_success("mine trees g.db --conclusion outcome=yes");
    assert!(summary.contains("`graphlode show --run 1` lists what is significant."), "{summary}");
    assert!(directory.expect_success("show g.db --run 1").contains("s0"));
}

#[test]
fn rare_conclusion_lowers_only_the_default_confidence() {
    let directory = import_outcomes(5, 1);
    let summary = directory.expect_success("mine trees g.db --conclusion outcome=yes");
    assert!(summary.contains("so it used --min-confidence 0.2.") && summary.contains("250 of 1,000"), "{summary}");
    let summary = directory.expect_success("mine trees g.db --conclusion outcome=yes --min-confidence 0.5");
    assert!(summary.contains("no stored result was tested") && !summary.contains("chance may explain"), "{summary}");
}
