//! Character encodings.

use crate::delimited::{EXPECTED_GRAPH, PLAIN_CSV};
use crate::fixture::{compress_gzip, create_fixture, encode_utf16};

#[test]
fn detects_encodings() {
    let windows_1252 = encoding_rs::WINDOWS_1252.encode(PLAIN_CSV).0.into_owned();
    let with_bom = format!("\u{feff}{PLAIN_CSV}").into_bytes();
    for bytes in [
        with_bom,
        encode_utf16(PLAIN_CSV, u16::to_le_bytes),
        encode_utf16(PLAIN_CSV, u16::to_be_bytes),
        windows_1252.clone(),
    ] {
        create_fixture(&bytes).assert_graph(EXPECTED_GRAPH);
        create_fixture(compress_gzip(&bytes)).assert_graph(EXPECTED_GRAPH);
    }
    assert!(
        create_fixture(&windows_1252).expect_import().reports[0]
            .format_details
            .join(", ")
            .contains("windows-1252, as in 'René' (`encoding`")
    );
    let named =
        |bytes: &[u8], name: &str| create_fixture(bytes).with_options(|options| options.encoding = Some(name.into()));
    named(&windows_1252, "utf-8").assert_error(&["not valid UTF-8"]);
    named(&windows_1252, "klingon").assert_error(&["'klingon' is not the name of an encoding"]);
    named(b"source,target\n\xc0,\xc1\n", "windows-1251").assert_graph("А>Б");
    let without_bom = &encode_utf16("source,target\na,b\n", u16::to_le_bytes)[2..];
    create_fixture(without_bom).assert_error(&["--encoding utf-16le"]);
    named(without_bom, "utf-16le").assert_graph("a>b");
}

#[test]
fn short_legacy_text_is_decoded_correctly_or_asks_for_the_encoding() {
    let western = ["Hélène", "Tromsø", "Forlì", "crème", "Guðrún", "naïve", "O’Neil", "µm", "¬a", "25°C", "€5", "b"];
    let cases = [
        (encoding_rs::WINDOWS_1252, &western[..]),
        (encoding_rs::WINDOWS_1250, &["Łukasz", "Wałęsa", "Michał"]),
        (encoding_rs::WINDOWS_1251, &["Иван", "Ян"]),
        (encoding_rs::SHIFT_JIS, &["佐藤", "さくら"]),
    ];
    for (encoding, names) in cases {
        for (source, target) in itertools::iproduct!(names, names) {
            let fixture = create_fixture(encoding.encode(&format!("source,target\n{source},{target}\n")).0);
            let expected = format!("{source}>{target}");
            match fixture.try_import() {
                Ok(_) => _ = fixture.assert_graph(&expected),
                Err(_) => fixture.assert_error(&["is not UTF-8", "--encoding"]),
            }
            fixture.with_options(|options| options.encoding = Some(encoding.name().into())).assert_graph(&expected);
        }
    }
}

#[test]
fn one_invalid_byte_does_not_change_the_encoding_of_utf8_text() {
    create_fixture([PLAIN_CSV.as_bytes(), b"Jos\xe9,b,c\n"].concat()).assert_error(&["is not UTF-8"]);
}

#[test]
fn the_encoding_option_does_not_apply_to_a_utf8_source() {
    let edges = create_fixture(b"source,target\n\xc0,b\n");
    crate::fixture::Fixture { nodes: Some("id,label\nА,Ж\n"), ..edges }
        .with_options(|options| options.encoding = Some("windows-1251".into()))
        .assert_graph("А>b; А:Ж");
}

#[test]
fn an_xml_declaration_names_the_encoding() {
    let text = r#"<?xml version="1.0" encoding="ISO-8859-2"?><graphml><graph><node id="Łódź"/></graph></graphml>"#;
    create_fixture(encoding_rs::ISO_8859_2.encode(text).0).assert_graph("Łódź");
    create_fixture(text.replace("ISO-8859-2", "utf-16")).assert_graph("Łódź");
}
