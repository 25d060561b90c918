//! Attribute conditions in a user's own query.

use graphlode::pattern::tree::Query;

use crate::common::TestDirectory;

fn import_people() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target\nann,bob\nann,cy\nbob,cy\ncy,dee\n");
    directory.write_file(
        "nodes.csv",
        "node,age,home town,zip\nann,30,O'Fallon,02134\nbob,45.5,Ely,7\ncy,-2,Ely,8\ndee,NA,Ayr,9\n",
    );
    directory.expect_success("import g.db edges.csv --nodes nodes.csv");
    directory
}

#[test]
fn notation_prints_as_it_parses() {
    let queries = [
        "x ['it''s']",
        "x:person {[age >= -1.5e3], ['home town' = 'Ely'], -> y [30 < age <= 45], <- 'ann' [2020 < 5]}",
        "x {[zip = '02134'], [n = 7], [note = E'a\\tb']}",
    ];
    for text in queries {
        assert_eq!(text.parse::<Query>().unwrap().to_string(), text);
    }
    assert_eq!("x{->y,[town=Ely],[rice]}".parse::<Query>().unwrap().to_string(), "x {[town = 'Ely'], ['rice'], -> y}");
    let errors =
        [("x [age > old]", "expected a number"), ("x [town = New York]", "quote a value"), ("x [a] -> y", "in braces")];
    for (text, message) in errors {
        assert!(text.parse::<Query>().unwrap_err().to_string().contains(message), "{text}");
    }
}

#[test]
fn count_evaluates_values_and_ranges() {
    let directory = import_people();
    let cases = [
        ("x [age > 30]", 1),
        ("x [age >= 30]", 2),
        ("x [age = 30.0]", 1),
        ("x [-2 <= age < 45.5]", 2),
        ("x [age > 100]", 0),
        ("x [zip > 0]", 3),
        ("x [zip = 02134]", 1),
        ("x ['home town' = 'O''Fallon']", 1),
        ("x -> _ ['home town' = Ely]", 2),
        ("x {[age > 0], -> y [age < 0]}", 2),
        ("x -> y", 4),
    ];
    for (query, expected) in cases {
        assert_eq!(directory.expect_success(&format!("count g.db \"{query}\"")), format!("{expected}\n"), "{query}");
    }
    directory.expect_error(2, "count g.db 'x [aeg > 30]'", "no node has the attribute 'aeg'; did you mean 'age'?");
    directory.expect_error(2, "count g.db \"x ['home town' = ely]\"", "never has the value 'ely'; did you mean 'Ely'");
}

#[test]
fn general_search_uses_attributes_on_request() {
    let directory = import_people();
    assert!(directory.expect_success("mine trees g.db --min-support 1").contains("ignore the attributes"));
    assert!(
        !directory
            .expect_success("mine trees g.db --min-support 1 --with-attributes")
            .contains("ignore the attributes")
    );
    directory.expect_success("rules g.db --lhs \"x ['home town' = Ely]\"");
    let sql = "SELECT sentence FROM lode_rules WHERE run_id = 3 AND consequent LIKE '%[zip = ''7'']%' AND consequent LIKE 'x1 {%'";
    assert_eq!(directory.query_rows("g.db", sql), ["If a node has home town Ely, then that node has zip '7'."]);
    directory.expect_error(2, "rules g.db --run 2 --lhs 'x [age > 31]'", "no stored query has this value or range");
    directory.expect_error(2, "mine trees g.db --with-attributes --labels none", "--labels edges");
}
