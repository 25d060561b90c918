//! Escaping of the CSV cells that a spreadsheet would evaluate as formulas.

const EQUALS_SIGNS: [char; 2] = ['=', '＝'];
const OPERATOR_PREFIXES: [char; 6] = ['+', '-', '@', '＋', '－', '＠'];

/// The characters of a function call, a DDE link, or a reference to another workbook.
const CALL_OR_LINK_CHARACTERS: [char; 8] = ['(', '|', '!', '[', '（', '｜', '！', '［'];

/// Which CSV cells are prefixed with an apostrophe, so that a spreadsheet treats them as text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FormulaGuard {
    /// Every cell that starts like a formula, except a negative number.
    #[default]
    Full,
    /// Only a cell that could execute: one with a leading `=`, or with a call or a link after `+`, `-` or `@`.
    Executable,
    /// No cell.
    Off,
}

impl FormulaGuard {
    pub fn requires_escape(self, cell: &str) -> bool {
        match self {
            Self::Full => starts_like_formula(cell),
            Self::Executable => is_executable(cell),
            Self::Off => false,
        }
    }
}

fn starts_like_formula(cell: &str) -> bool {
    let is_negative_number = cell
        .strip_prefix('-')
        .is_some_and(|digits| !digits.is_empty() && digits.chars().all(|c| c.is_ascii_digit() || c == '.'));
    let has_prefix = cell.starts_with(EQUALS_SIGNS) || cell.starts_with(OPERATOR_PREFIXES);
    has_prefix && !is_negative_number || cell.starts_with(['\t', '\r', '\n']) || is_executable(cell)
}

fn is_executable(cell: &str) -> bool {
    // Some spreadsheets trim a cell before they evaluate it.
    let cell = cell.trim_start();
    cell.starts_with(EQUALS_SIGNS)
        || cell.starts_with(OPERATOR_PREFIXES) && (cell.contains(CALL_OR_LINK_CHARACTERS) || cell.contains("://"))
}

/// Removes the apostrophe that a [`FormulaGuard`] adds. A graph export also adds one to each name that this function
/// would change, so the function is its exact inverse.
pub fn unescape_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| starts_like_formula(rest.trim_start_matches('\''))).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn executable_guard_escapes_only_calls_links_and_equals_signs() {
        for cell in ["=A1", " =1", "＝1", "@SUM(A1)", "-cmd|' /C calc'!A0", "+[book]Sheet!A1", "\t+f(1)", "+http://a"]
        {
            assert!(FormulaGuard::Executable.requires_escape(cell), "{cell}");
            assert!(FormulaGuard::Full.requires_escape(cell), "{cell}");
        }
        for cell in ["@ann", "+44 20 7946", "-ing", "+1+1"] {
            assert!(!FormulaGuard::Executable.requires_escape(cell), "{cell}");
            assert!(FormulaGuard::Full.requires_escape(cell), "{cell}");
        }
        for cell in ["", "-1.5", "f(x)", "a=b", "'=1"] {
            assert!(!FormulaGuard::Full.requires_escape(cell), "{cell}");
        }
    }

    #[test]
    fn unescape_removes_one_apostrophe_before_a_formula() {
        for (cell, expected) in [("'@ann", "@ann"), ("''=x", "'=x"), ("'tis", "'tis"), ("'-1", "'-1"), ("'", "'")] {
            assert_eq!(unescape_formula(cell), expected);
        }
    }
}
