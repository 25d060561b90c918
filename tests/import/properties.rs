//! Property tests: seeded random graphs round-trip through every format, and mutated files never cause a panic.

use graphlode::graph::{Graph, GraphBuilder};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::Index;
use quick_xml::escape::escape;

use crate::binary::{build_sheet, build_workbook};
use crate::fixture::{Fixture, create_fixture};
use crate::invariants::{check_cells, check_collection, check_directory, check_file, check_selection};
use crate::samples;

pub fn get_seeded_config(cases: u32) -> ProptestConfig {
    let rng_seed = prop::test_runner::RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Generates text edits: an offset, the number of bytes to delete, and the index of the fragment to insert.
pub fn generate_edits() -> impl Strategy<Value = Vec<(Index, usize, Index)>> {
    prop::collection::vec((any::<Index>(), 0..6usize, any::<Index>()), 1..5)
}

pub fn apply_edits(text: &str, edits: &[(Index, usize, Index)], fragments: &[&str]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (offset, deleted_bytes, fragment) in edits {
        let start = offset.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + deleted_bytes), fragment.get(fragments).bytes());
    }
    bytes
}

const FRAGMENTS: &[&str] = &[
    "",
    "\n",
    " ",
    "\t",
    ",",
    ";",
    "\"",
    "\"\"",
    "#",
    "%",
    "*",
    "[",
    "]",
    "<",
    ">",
    "/",
    "&",
    "-",
    ":",
    "é",
    "\u{a0}",
    "0",
    "1",
    "-1",
    "1e999",
    "99999999999999999999",
    "31/01/2024",
    "source",
    "node",
    "label",
    "\n*Matrix\n",
    "\nt # 0\n",
];

/// Source, label and target.
type Triple = [String; 3];

fn generate_triples(name: &'static str) -> impl Strategy<Value = Vec<Triple>> {
    (prop::collection::vec(name, 1..6), prop::collection::vec(any::<[Index; 3]>(), 1..12)).prop_map(
        |(names, indices)| indices.iter().map(|edge| edge.each_ref().map(|index| index.get(&names).clone())).collect(),
    )
}

fn build_graph(triples: &[Triple]) -> Graph {
    let mut builder = GraphBuilder::default();
    triples.iter().for_each(|[source, label, target]| builder.add_triple(source, label, target));
    builder.finish()
}

fn list_node_names(triples: &[Triple]) -> Vec<&String> {
    triples.iter().flat_map(|[source, _, target]| [source, target]).unique().collect()
}

fn format_lines(triples: &[Triple], line: impl Fn(&str, &str, &str) -> String) -> String {
    triples.iter().map(|[source, label, target]| line(source, label, target) + "\n").collect()
}

fn format_delimited(triples: &[Triple], separator: u8, quotes: csv::QuoteStyle) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).quote_style(quotes).from_writer(Vec::new());
    writer.write_record(["source", "label", "target"]).unwrap();
    triples.iter().for_each(|triple| writer.write_record(triple).unwrap());
    writer.into_inner().unwrap()
}

fn format_markup(triples: &[Triple]) -> [String; 3] {
    let escaped = triples.iter().map(|triple| triple.each_ref().map(|name| escape(name).into_owned())).collect_vec();
    let graphml = format_lines(&escaped, |source, label, target| {
        format!(r#"<edge source="{source}" target="{target}"><data key="label">{label}</data></edge>"#)
    });
    let gexf = format_lines(&escaped, |source, label, target| {
        format!(r#"<edge type="directed" source="{source}" target="{target}" label="{label}"/>"#)
    });
    let gml = format_lines(&escaped, |source, label, target| {
        format!(r#"edge [ source "{source}" target "{target}" label "{label}" ]"#)
    });
    [
        format!("<graphml><graph edgedefault='directed'>{graphml}</graph></graphml>"),
        format!("<gexf><graph><edges>{gexf}</edges></graph></gexf>"),
        format!("graph [ directed 1 {gml} ]"),
    ]
}

fn format_pajek(triples: &[Triple]) -> String {
    let names = list_node_names(triples);
    let number = |name: &str| names.iter().position(|other| *other == name).unwrap() + 1;
    let vertices = names.iter().map(|name| format!("{} \"{name}\"\n", number(name))).join("");
    let arcs =
        format_lines(triples, |source, label, target| format!("{} {} 1 l \"{label}\"", number(source), number(target)));
    format!("*Vertices {}\n{vertices}*Arcs\n{arcs}", names.len())
}

proptest! {
    #![proptest_config(get_seeded_config(300))]

    #[test]
    fn names_round_trip_through_delimited_text(triples in generate_triples("[a7é\"'<][a0 ,;|\t\n#%\"'é]{0,5}[b7\"#]")) {
        for separator in *b",;\t|" {
            for quotes in [csv::QuoteStyle::Necessary, csv::QuoteStyle::Always] {
                let mut fixture = create_fixture(format_delimited(&triples, separator, quotes));
                // Names such as `a;b` and `7;b` could be lists, so the import may ask.
                if fixture.try_import().is_err_and(|error| error.to_string().contains("may be a list of nodes")) {
                    fixture = fixture.with_options(|options| options.list_separator = Some(String::new()));
                }
                prop_assert_eq!(fixture.expect_import().graph, build_graph(&triples));
            }
        }
    }

    #[test]
    fn names_round_trip_through_markup(triples in generate_triples("[a7é#<&\"][a0 ,#%\"'<>&;\\[\\]]{0,5}[b7\"\\]]")) {
        for text in format_markup(&triples) {
            prop_assert_eq!(create_fixture(text).expect_import().graph, build_graph(&triples));
        }
    }

    #[test]
    fn names_round_trip_through_pajek_and_sif(triples in generate_triples("[a7é][a0 ,#%*'\\[\\]-]{0,5}[b7\\]]")) {
        let weighted = create_fixture(format_pajek(&triples)).expect_import().graph;
        prop_assert_eq!(crate::fixture::format_graph(&weighted), crate::fixture::format_graph(&build_graph(&triples)));
        let sif = format_lines(&triples, |source, label, target| [source, label, target].join("\t"));
        prop_assert_eq!(Fixture { name: "web.sif", ..create_fixture(sif) }.expect_import().graph, build_graph(&triples));
    }

    #[test]
    fn iris_round_trip_through_n_triples(triples in generate_triples("urn:[a0é#/.]{1,5}")) {
        let text = format_lines(&triples, |source, label, target| format!("<{source}> <{label}> <{target}> ."));
        prop_assert_eq!(create_fixture(text).expect_import().graph, build_graph(&triples));
    }

    /// A list without a header may be rejected, but must not be misread.
    #[test]
    fn headerless_list_is_read_correctly_or_rejected(triples in generate_triples("[0-9]{1,3}|[A-C][a-c]{2}[0-9]?|[A-C]b [A-C]d")) {
        let pairs = triples.into_iter().map(|[source, _, target]| [source, String::new(), target]).collect_vec();
        for separator in [",", ";", "\t", ", "] {
            let text = format_lines(&pairs, |source, _, target| [source, target].join(separator));
            match create_fixture(&text).try_import() {
                // Text above numeric rows is a header, and the report lists it as one.
                Ok(import) if import.reports[0].columns[0].0 == pairs[0][0] => {
                    prop_assert_eq!(import.graph, build_graph(&pairs[1..]), "{}", text);
                }
                Ok(import) => prop_assert_eq!(import.graph, build_graph(&pairs), "{}", text),
                Err(error) => prop_assert!(error.to_string().contains("`no_header`"), "{}\n{}", error, text),
            }
        }
    }

    #[test]
    fn mutated_values_are_read_or_rejected(edits in generate_edits()) {
        let mutate = |text| String::from_utf8_lossy(&apply_edits(text, &edits, FRAGMENTS)).into_owned();
        check_cells(&mutate("($1,200.50)\n31-Jan-24 2:30 PM\n<[1, 2)>"));
        check_collection(&mutate("1, 2\n2, 1@1\n1@C\nO"));
        check_directory(&mutate("@id,name\n1,a\n2,b\n@id,person_id\n1,2\n@person_id,shop_id,date\n1,1,2024-01-31"));
        check_directory(&mutate("[[table]]\nname = 'person'\nkey = ['id']@id,name\n1,a"));
        check_selection(&mutate("weight > 0 AND time >= '2024-01-01'"));
    }

    #[test]
    fn mutated_sheet_is_read_or_rejected(edits in generate_edits()) {
        let rows = apply_edits(&build_sheet("source|target|time\na|7|@25570\nb|c"), &edits, FRAGMENTS);
        check_file(0, &build_workbook(&[("edges", String::from_utf8_lossy(&rows).into())]));
    }
}

proptest! {
    #![proptest_config(get_seeded_config(10_000))]

    #[test]
    fn mutated_file_is_read_or_rejected(sample in any::<Index>(), edits in generate_edits(), reader_selector in 0..32u8) {
        let texts = [&samples::ALL.map(|sample| sample.1)[..], &[samples::DGR, samples::CHANGE_LOG]].concat();
        let bytes = apply_edits(texts[sample.index(texts.len())], &edits, FRAGMENTS);
        check_file(0, &bytes);
        check_file(reader_selector, &bytes);
    }

    #[test]
    fn random_fragments_are_read_or_rejected(fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..24), reader_selector in 0..16u8) {
        check_file(reader_selector, fragments.concat().as_bytes());
    }
}
