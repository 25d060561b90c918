//! Decodes a text source. `encoding_rs` decodes, and `chardetng` names the encoding of text that is not UTF-8.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use itertools::Itertools;
use quick_xml::Reader;
use quick_xml::events::Event;

use super::builder::ImportBuilder;
use super::error::{Excerpt, ParseError};

pub(super) fn decode_text(bytes: Vec<u8>, builder: &mut ImportBuilder) -> Result<String, ParseError> {
    let find_encoding =
        |name: &String| Encoding::for_label(name.as_bytes()).ok_or_else(|| ParseError::UnknownEncoding(name.into()));
    let named =
        builder.options.encoding.as_ref().map(find_encoding).transpose()?.or_else(|| parse_xml_encoding(&bytes));
    // The option applies to every source, of which some may be UTF-8.
    let bytes = &match String::from_utf8(bytes) {
        Ok(text) if named.is_none_or(Encoding::is_ascii_compatible) && !text.starts_with('\u{feff}') => {
            return Ok(text);
        }
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    // DGRMiner writes its labels in the Windows code page, and they are too short for the detector.
    let is_dgr = [&b"init\n"[..], b"init\r"].iter().any(|first_line| bytes.trim_ascii_start().starts_with(first_line));
    let named = named.or(is_dgr.then_some(WINDOWS_1252));
    let declared = Encoding::for_bom(bytes).map(|(encoding, _)| encoding).or(named);
    let encoding = declared.unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, Utf8Detection::Deny)
    });
    let (text, _, has_errors) = encoding.decode(bytes);
    if has_errors {
        return Err(ParseError::InvalidEncoding(encoding.name()));
    }
    if encoding != UTF_8 {
        let mut words = text.split(|character: char| character.is_ascii() && !character.is_ascii_alphanumeric());
        let example = Excerpt::from(words.find(|word| !word.is_ascii()).unwrap_or_default());
        if declared.is_none() && !is_conclusive(bytes, &text) {
            return Err(ParseError::AmbiguousEncoding { encoding: encoding.name(), example });
        }
        let reading = if declared.is_none() { format!(", as in {example}") } else { String::new() };
        builder.add_format_detail(format!("encoded as {}{reading} (`encoding` names another)", encoding.name()));
    }
    Ok(text.into_owned())
}

/// Returns the encoding in an XML declaration. A Unicode one is ignored, because editors keep it when they transcode.
fn parse_xml_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let end = bytes.starts_with(b"<?xml").then(|| bytes.iter().position(|&byte| byte == b'>'))??;
    let Event::Decl(declaration) = Reader::from_str(str::from_utf8(&bytes[..=end]).ok()?).read_event().ok()? else {
        return None;
    };
    let encoding = Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?;
    (encoding.output_encoding() != UTF_8).then_some(encoding)
}

/// Whether the detector's reading `text` can be used without asking. The detector reports no confidence, and it errs
/// on input with few distinct characters, unless the result is ordinary Western text.
fn is_conclusive(bytes: &[u8], text: &str) -> bool {
    const MIN_DISTINCT_BYTES: usize = 14;
    let is_symbol = |character: char| {
        !character.is_ascii() && !character.is_alphabetic() && !"‘’“”„«»–—…´·°¿¡®™\u{a0}".contains(character)
    };
    let utf8_byte_count: usize =
        bytes.utf8_chunks().map(|chunk| chunk.valid().bytes().filter(|byte| !byte.is_ascii()).count()).sum();
    let non_ascii_bytes = || bytes.iter().filter(|byte| !byte.is_ascii());
    if utf8_byte_count * 3 >= non_ascii_bytes().count() * 2 {
        // UTF-8 with some bytes in another encoding.
        false
    } else if WINDOWS_1252.decode(bytes).0 == text {
        let is_unusual = |[first, second, third]: [char; 3]| {
            is_symbol(second) && (first.is_lowercase() || third.is_lowercase())
                || first.is_lowercase() && second.is_uppercase() && !second.is_ascii()
                || [second, third].iter().all(|it| !it.is_ascii() && it.is_alphabetic()) && !first.is_ascii_alphabetic()
        };
        !format!("\n{text}\n").chars().tuple_windows::<(_, _, _)>().map(<[char; 3]>::from).any(is_unusual)
    } else {
        non_ascii_bytes().unique().count() >= MIN_DISTINCT_BYTES
    }
}
