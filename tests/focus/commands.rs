//! Baskets, options, limits and errors, through the command line.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::shop::create_shop;

const BASKETS: [&str; 5] = ["rice,beans,salt", "tea,lemon,salt", "rice,tea,lemon,salt", "tea,lemon", "tea"];

fn import_baskets() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file("till.csv", BASKETS.join("\n") + "\n");
    let edges = (1..)
        .zip(BASKETS)
        .flat_map(|(number, basket)| basket.split(',').map(move |item| format!("b{number},{item}\n")));
    directory.write_file("edges.csv", format!("source,target\n{}", edges.collect::<String>()));
    directory.expect_success("import till.db till.csv --input-format baskets");
    directory.expect_success("import edges.db edges.csv");
    directory
}

#[test]
fn baskets_give_association_rules_as_items_and_as_edges() {
    let directory = import_baskets();
    let sql = "SELECT (SELECT group_concat(value, '+') FROM lode_rule_conditions c WHERE c.rule_id = u.rule_id AND side = 'if'),
                      (SELECT value FROM lode_rule_conditions c WHERE c.rule_id = u.rule_id AND side = 'then'),
                      support, confidence, round(lift, 3) FROM lode_rules u ORDER BY 1, 2";
    let expected = [
        "lemon|tea|3|1|1.25",
        "lemon+salt|tea|2|1|1.25",
        "rice|salt|2|1|1.667",
        "salt+tea|lemon|2|1|1.667",
        "tea|lemon|3|0.75|1.25",
    ];
    for (database, flags) in [("till.db", ""), ("edges.db", "--focus source")] {
        directory.expect_success(&format!("mine trees {database} {flags} --min-support 40% --min-confidence 0.75"));
        assert_eq!(directory.query_rows(database, sql), expected);
    }
    let sql = "SELECT sentence FROM lode_rules WHERE antecedent = 'x1 {[''salt''], [''tea'']}'";
    assert_eq!(directory.query_rows("till.db", sql), ["Baskets that contain 'salt' and 'tea' also contain 'lemon'."]);
    let predictions = directory.expect_success("predict edges.db --format csv");
    assert!(
        predictions.lines().nth(1).is_some_and(|line| line.contains("b5") && line.contains("lemon")),
        "{predictions}"
    );
    directory.expect_success("rules edges.db --min-confidence 1");
    assert_eq!(directory.query_rows("edges.db", "SELECT rules FROM lode_runs"), ["5", "4"]);
    assert!(directory.expect_success("export edges.db --format html").contains("<svg"));
}

#[test]
fn invalid_options_name_their_cause() {
    let directory = import_baskets();
    for (flags, cause) in [
        ("--focus customer", "choose --focus from: source, target, all"),
        ("--max-conditions 2", "--max-conditions requires --focus"),
        ("--focus source --max-nodes 4", "--max-nodes cannot be used with --focus"),
        ("--focus source --max-conditions 0", "must be from 1 to 15"),
        ("--focus source --conclusion lemn", "did you mean 'lemon'"),
    ] {
        directory.expect_error(2, &format!("mine trees edges.db {flags}"), cause);
    }
    assert_eq!(directory.query_value::<i64>("edges.db", "SELECT count(*) FROM lode_runs"), 0);
    assert!(
        directory.expect_success("mine trees edges.db --focus source --min-support 9").contains("Try --min-support 2")
    );
}

#[test]
fn options_of_a_focus_need_no_focus_in_a_graph_without_edges() {
    let directory = TestDirectory::default();
    directory.write_file("items.csv", "node,attribute\na,tea\na,lemon\nb,tea\nb,lemon\nc,milk\n");
    directory.expect_success("import g.db --attributes items.csv");
    directory.expect_success("mine trees g.db --min-support 2 --conclusion lemon --max-conditions 1");
    assert_eq!(directory.query_rows("g.db", "SELECT value FROM lode_rule_conditions WHERE side = 'then'"), ["lemon"]);
}

#[test]
fn conclusion_selects_by_field_value_label_or_node() {
    let directory = create_shop(1, true);
    let cases = [("churned", "churned|0 churned|1"), ("Customers.churned=1", "churned|1"), ("blues", "genres|Blues")];
    for (run, (conclusion, expected)) in (1..).zip(cases) {
        directory.expect_success(&format!(
            "mine trees shop.db --focus customers --max-conditions 2 --conclusion {conclusion}"
        ));
        let sql = format!(
            "SELECT DISTINCT field, value FROM lode_rule_conditions WHERE run_id = {run} AND side = 'then' ORDER BY 2"
        );
        assert_eq!(directory.query_rows("shop.db", &sql).join(" "), expected);
    }
}

#[test]
fn stopped_run_holds_its_complete_levels() {
    let directory = create_shop(1, true);
    let command = "mine trees shop.db --focus customers --min-support 20% --no-significance";
    directory.expect_success(&format!("{command} --max-conditions 1"));
    let result_count: usize = directory.query_value("shop.db", "SELECT patterns + rules FROM lode_runs");
    let (summary, _) =
        directory.expect_status(3, &format!("{command} --max-conditions 3 --max-results {}", result_count + 10));
    assert!(summary.contains("It holds all rules with up to 1 condition."), "{summary}");
    let [complete, stopped] = [1, 2]
        .map(|run| directory.query_rows("shop.db", &format!("SELECT result_key FROM lode_rules WHERE run_id = {run}")));
    assert!(complete.iter().all_unique() && complete == stopped);
}

#[test]
fn rules_of_one_antecedent_equal_those_of_the_exhaustive_run() {
    let directory = create_shop(1, true);
    directory.expect_success(
        "mine trees shop.db --focus customers --min-support 60 --max-depth 1 --max-conditions 2 --min-confidence 0.2",
    );
    let run_rules = |antecedent: &str| {
        directory.build_command("rules shop.db --run 1 --min-confidence 0.2 --lhs").arg(antecedent).output().unwrap()
    };
    assert!(run_rules("x {<- _ [channel = 'phone'], [plan = 'basic']}").status.success());
    let antecedent =
        directory.query_value::<String>("shop.db", "SELECT antecedent FROM lode_rules WHERE run_id = 2 LIMIT 1");
    assert!(antecedent.contains("'basic'") && antecedent.contains("'phone'"), "{antecedent}");
    let select_rules = |filter: &str| {
        let sql = format!("SELECT consequent, support, confidence FROM lode_rules WHERE {filter} ORDER BY 1");
        directory.query_rows("shop.db", &sql)
    };
    let expected = select_rules(&format!("run_id = 1 AND antecedent = '{}'", antecedent.replace('\'', "''")));
    assert!(expected.len() > 5);
    assert_eq!(select_rules("run_id = 2"), expected);
    for (antecedent, cause) in [
        ("x [plan = 'none']", "no frequent condition"),
        ("x <- y", "exactly one variable"),
        ("x <- _", "ends in an attribute or a constant"),
        ("x:tracks [plan = 'basic']", "--focus customers"),
    ] {
        let output = run_rules(antecedent);
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn significant_rules_of_a_stopped_run_have_their_sentences() {
    let directory = create_shop(1, true);
    let command = "mine trees shop.db --focus customers --min-support 30 --max-depth 1 --max-conditions 2";
    directory.expect_success(command);
    let result_count: usize = directory.query_value("shop.db", "SELECT patterns + rules FROM lode_runs");
    directory.expect_status(3, &format!("{command} --max-results {}", result_count - 100));
    let sql = "SELECT rule_id, sentence FROM lode_rules WHERE run_id = 2 AND adjusted_p_value <= 0.05";
    let rows = directory.query_rows("shop.db", sql);
    assert!(rows.len() > 1 && rows.iter().all(|row| row.ends_with('.')), "{rows:?}");
    let (id, sentence) = rows.last().unwrap().split_once('|').unwrap();
    assert!(directory.expect_success(&format!("explain shop.db {id}")).contains(sentence));
}
