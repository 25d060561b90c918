//! Users' own patterns against an enumeration of all assignments.

use std::collections::BTreeSet;

use graphlode::pattern::general::GraphPattern;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;
use crate::oracle::OracleGraph;

/// An edge between two of the nodes a, b, c and one `_`, which has index 3.
struct Link {
    endpoints: [usize; 2],
    label: Option<String>,
    min_weight: Option<usize>,
    is_reversible: bool,
}

impl Link {
    fn generate(endpoints: [usize; 2], random: &mut ChaCha8Rng) -> Self {
        let (label, min_weight) =
            (random.random_bool(0.3).then(|| "r0".to_owned()), random.random_bool(0.2).then_some(4));
        Self { endpoints, label, min_weight, is_reversible: random.random_bool(0.3) }
    }

    fn format_arrow(&self) -> String {
        let items =
            self.label.iter().cloned().chain(self.min_weight.map(|weight| format!("weight >= {weight}"))).join(", ");
        match (items.is_empty(), self.is_reversible) {
            (true, is_reversible) => if is_reversible { "--" } else { "->" }.to_owned(),
            (false, is_reversible) => format!("-[{items}]-{}", if is_reversible { "" } else { ">" }),
        }
    }

    fn is_matched(&self, graph: &OracleGraph, values: &[usize]) -> bool {
        let [source, target] = self.endpoints.map(|node| values[node]);
        graph.edges.iter().any(|(first, second, label)| {
            ((*first, *second) == (source, target)
                || (self.is_reversible || !graph.is_directed) && (*second, *first) == (source, target))
                && self.label.as_ref().is_none_or(|expected| expected == label)
                && self.min_weight.is_none_or(|weight| first + second >= weight)
        })
    }
}

#[test]
fn count_matches_and_the_select_agree_with_an_enumeration() {
    let mut non_empty_count = 0;
    for seed in 0..40 {
        let (graph, random) = (OracleGraph::generate(seed, 1, 7, 18), &mut ChaCha8Rng::seed_from_u64(seed));
        let directory = graph.import();
        let mut generate_link = |endpoints: Option<[usize; 2]>| {
            let endpoints = endpoints.unwrap_or_else(|| [(); 2].map(|()| random.random_range(0..3)));
            Link::generate(endpoints, random)
        };
        let links = [Some([0, 3]), Some([3, 1]), Some([(seed % 3) as usize, 2]), None].map(&mut generate_link);
        let (absent_link, absent_any) = (generate_link(None), generate_link(Some([2, 3])));
        let [has_absent_link, has_absent_any, has_inequality, has_age, is_distinct] =
            [0.4, 0.2, 0.5, 0.3, 0.3].map(|share| random.random_bool(share));
        let format_link = |link: &Link| {
            let [source, target] = link.endpoints.map(|node| ["a", "b", "c", "_"][node]);
            format!("{source} {} {target}", link.format_arrow())
        };
        let parts = [
            Some(format!("{} {} b", format_link(&links[0]), links[1].format_arrow())),
            Some(format_link(&links[2])),
            Some(format_link(&links[3])),
            has_absent_link.then(|| format!("not {}", format_link(&absent_link))),
            has_absent_any.then(|| format!("not {} [age > 4]", format_link(&absent_any))),
            has_inequality.then(|| "a != b, c != 'n1'".to_owned()),
            has_age.then(|| "b:L0 [age >= 2]".to_owned()),
        ];
        let text = parts.into_iter().flatten().join(", ");

        let is_match = |values: &Vec<usize>| {
            let constants = has_inequality.then_some(&1);
            links.iter().all(|link| link.is_matched(&graph, values))
                && !(has_absent_link && absent_link.is_matched(&graph, values))
                && !(has_absent_any && (5..7).any(|any| absent_any.is_matched(&graph, &[0, 0, values[2], any])))
                && (!has_inequality || values[0] != values[1] && values[2] != 1)
                && (!has_age || graph.labels[values[1]] == "L0" && values[1] >= 2)
                && (!is_distinct || values.iter().chain(constants).all_unique())
        };
        let format_row = |values: &[usize]| values.iter().map(|node| format!("n{node}")).join("|");
        let matches = (0..4).map(|_| 0..7).multi_cartesian_product().filter(is_match).collect_vec();
        let answers: BTreeSet<_> = matches.iter().map(|values| format_row(&values[..3])).collect();
        non_empty_count += usize::from(!answers.is_empty());

        let flag = if is_distinct { "--distinct" } else { "" };
        let printed = text.parse::<GraphPattern>().unwrap().to_string();
        for text in [&text, &printed] {
            assert_eq!(
                directory.expect_success(&format!("count g.db \"{text}\" {flag}")).trim(),
                answers.len().to_string(),
                "{text}"
            );
        }
        let rows = directory.expect_success(&format!("matches g.db \"{text}\" {flag} --format csv")).replace(',', "|");
        assert_eq!(rows.lines().next(), Some("a|b|c|_1"));
        assert!(rows.lines().skip(1).all(|row| matches.iter().any(|values| format_row(values) == row)), "{text}");
        assert!(rows.lines().skip(1).map(|row| row.rsplit_once('|').unwrap().0).sorted().eq(&answers), "{text}");
        let select = directory.expect_success(&format!("explain g.db \"{text}\" {flag} --sql"));
        assert!(directory.query_rows("g.db", &select).iter().sorted().eq(&answers), "{text}\n{select}");
    }
    assert!(non_empty_count >= 20, "{non_empty_count}");
}

/// Lists of very different lengths reach each method of intersection.
#[test]
fn counts_around_hubs_agree_with_an_enumeration() {
    let (directory, mut random) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(1));
    let mut draw_node = || 300f64.powf(random.random()) as usize;
    let edges: BTreeSet<_> = (0..1500).map(|_| (draw_node(), draw_node())).collect();
    let rows = edges.iter().map(|(source, target)| format!("n{source},n{target}\n"));
    directory.write_file("e.csv", format!("source,target\n{}", rows.collect::<String>()));
    directory.expect_success("import g.db e.csv");
    let iter_targets = |source: usize| edges.range((source, 0)..(source + 1, 0)).map(|edge| edge.1);
    let paths = edges.iter().flat_map(|&(a, b)| iter_targets(b).map(move |c| [a, b, c]));
    let paths = paths.flat_map(|[a, b, c]| iter_targets(c).map(move |d| [a, b, c, d])).collect_vec();
    for links in [&[(3, 0)][..], &[(0, 2), (1, 3)], &[(0, 2), (0, 3), (1, 3)]] {
        let has_links = |path: &&[usize; 4]| links.iter().all(|link| edges.contains(&(path[link.0], path[link.1])));
        let matches = paths.iter().filter(has_links).collect_vec();
        let distinct_count = matches.iter().filter(|path| path.iter().all_unique()).count();
        assert!(distinct_count > 1000);
        let links = links.iter().map(|(source, target)| format!("x{source} -> x{target}")).join(", ");
        for (flag, expected) in [("", matches.len()), ("--distinct", distinct_count)] {
            let count = directory.expect_success(&format!("count g.db 'x0 -> x1 -> x2 -> x3, {links}' {flag}"));
            assert_eq!(count.trim(), expected.to_string(), "{links} {flag}");
        }
    }
}

#[test]
fn either_direction_and_distinct_apply_to_trees() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target\np,q\nq,r\nr,p\nr,s\n");
    directory.expect_success("import g.db e.csv");
    for (arguments, expected) in [
        ("'x -> y -> z -> x'", 3),
        ("'x -- y'", 8),
        ("'x <- y -> z'", 6),
        ("'x <- y -> z' --distinct", 2),
        ("'_ -> x, not x -> _'", 1),
        ("\"'q' -> _ -> x, x -> x\"", 0),
        ("'not -> y'", 4),
    ] {
        assert_eq!(
            directory.expect_success(&format!("count g.db {arguments}")).trim(),
            expected.to_string(),
            "{arguments}"
        );
    }
}

#[test]
fn invalid_patterns_report_their_cause() {
    let directory = OracleGraph::generate(1, 1, 5, 8).import();
    for (arguments, cause) in [
        ("count g.db 'a -> b, not a -> c'", "c occurs only in"),
        ("count g.db 'a -> b, not a -> b -> a'", "applies to one edge"),
        ("count g.db 'a -> b, a != _'", "needs a variable or a name"),
        ("count g.db 'a -> b, not _ -> _'", "needs a variable or a name at one end"),
        ("count g.db 'a -[wieght > 1]-> b'", "no edge has the property 'wieght'; the graph has weight"),
        ("count g.db 'a -[r9]-> b -> a'", "no edge or node has the label 'r9'"),
        ("count g.db 'a -> b -> a )'", "expected an arrow, a comma"),
        ("count g.db 'a -> b -> a b'", "for the node, write 'a b'"),
        ("explain g.db 'a -> b => b -> a'", "a rule is given by its id"),
        ("count g.db 'a [n = 1] => a [n = 2]'", "a rule is given by its id"),
        ("matches g.db 1 --distinct", "not to the id of a result"),
        ("matches g.db 'a -> b' --exceptions", "needs the id of a rule"),
    ] {
        directory.expect_error(2, arguments, cause);
    }
}
