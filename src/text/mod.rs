//! Formatting and escaping of numbers, lists, labels and names.

mod escape;
mod format;
mod formula;
mod grammar;
mod option_names;
mod serde_text;
mod terminal_writer;

pub use escape::{
    escape_control, escape_json_controls, escape_xml, is_control_or_bidi, quote_dot_label, quote_shell_word,
};
pub use format::{
    format_count, format_decimal, format_expected_count, format_list, format_number, format_observed_share,
    format_percent, format_probability, format_share,
};
pub use formula::{FormulaGuard, unescape_formula};
pub use grammar::{
    describe_column, describe_variant, format_edge_verb, format_value, get_article, is_placeholder, is_verb_phrase,
    to_plural, to_singular, to_verb_phrase, to_words,
};
pub use option_names::{format_as_flags, format_option_names};
#[doc(hidden)]
pub use serde_text::deserialize_from_str;
pub use terminal_writer::TerminalSafeWriter;
