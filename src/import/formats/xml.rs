//! A streaming XML reader. Entities defined by the document are rejected.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

use crate::Result;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::limits;
use crate::import::origin::Cause;

/// An XML element. Names have no namespace prefix.
pub(super) struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    /// The direct text content read so far.
    pub text: String,
    pub line: u64,
}

impl Element {
    fn new(tag: &BytesStart, line: u64) -> Result<Self, Cause> {
        let mut attributes = Vec::new();
        // The check for repeated attributes takes time quadratic in their number.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.local_name().as_ref().to_owned(), value.into_owned()));
        }
        Ok(Self { name: tag.local_name().as_ref().to_owned(), attributes, text: String::new(), line })
    }

    pub fn get_attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Returns an empty string if the attribute is missing.
    pub fn get(&self, name: &str) -> &str {
        self.get_attribute(name).unwrap_or_default()
    }
}

/// Calls `visit` at the end tag of each element, with its ancestors, outermost first.
pub(super) fn for_each_element(
    input: &Input,
    root: &'static str,
    mut visit: impl FnMut(&Element, &[Element]) -> Result<(), ParseError>,
) -> Result<()> {
    let mut reader = Reader::from_str(&input.text);
    reader.config_mut().expand_empty_elements = true;
    let (mut ancestors, mut has_root) = (Vec::<Element>::new(), false);
    let (mut line, mut counted_offset) = (1, 0);
    loop {
        input.task.check_cancelled()?;
        let offset = (reader.buffer_position() as usize).clamp(counted_offset, input.text.len());
        line += input.text.as_bytes()[counted_offset..offset].iter().filter(|&&byte| byte == b'\n').count() as u64;
        input.task.advance((offset - std::mem::replace(&mut counted_offset, offset)) as u64);
        let to_error = |cause: Cause| input.origin.create_error_at(line, cause);
        let mut append_text =
            |text: &str| ancestors.last_mut().into_iter().for_each(|element| element.text.push_str(text));
        match reader.read_event().map_err(|error| to_error(error.into()))? {
            Event::Text(text) => append_text(&text.xml10_content()),
            Event::CData(text) => append_text(&text.xml10_content()),
            Event::GeneralRef(name) => {
                append_text(
                    &escape::unescape(&format!("&{};", name.xml10_content()))
                        .map_err(|error| to_error(error.into()))?,
                );
            }
            Event::Start(_) if ancestors.len() == limits::MAX_NESTING_DEPTH => {
                return Err(to_error(ParseError::NestingLimit.into()));
            }
            Event::Start(tag) => {
                let element = Element::new(&tag, line).map_err(to_error)?;
                if ancestors.is_empty() && element.name != root {
                    return Err(to_error(ParseError::unexpected(root, &element.name).into()));
                }
                has_root = true;
                ancestors.push(element);
            }
            Event::End(_) => {
                if let Some(element) = ancestors.pop() {
                    visit(&element, &ancestors).map_err(|error| input.origin.create_error_at(element.line, error))?;
                }
            }
            Event::Eof if ancestors.is_empty() && has_root => return Ok(()),
            Event::Eof => return Err(to_error(ParseError::UnexpectedEof.into())),
            _ => {}
        }
    }
}

/// Returns the innermost element of `ancestors` named `name`.
pub(super) fn find_ancestor<'a>(ancestors: &'a [Element], name: &str) -> Option<&'a Element> {
    ancestors.iter().rfind(|element| element.name == name)
}
