//! Case-insensitive substring search as SQL conditions.

use itertools::Itertools;

use crate::pattern::name::quote_sql_string;
use crate::{Error, Result};

/// Returns one condition per search term: that it occurs in one of `columns`, in any letter case.
pub fn build_text_filter(terms: impl IntoIterator<Item: AsRef<str>>, columns: &[&str]) -> Result<Vec<String>> {
    let build_condition = |term: &str| {
        if term.contains('\0') {
            return Err(Error::invalid_argument("cannot search for a NUL character"));
        }
        // The notation doubles the quotes within a name.
        let variants = [term.to_owned(), term.replace('\'', "''")].into_iter().dedup();
        let predicates = variants.map(|variant| build_contains_predicate(&variant)).cartesian_product(columns);
        Ok(format!("({})", predicates.map(|(predicate, column)| format!("{column} {predicate}")).format(" OR ")))
    };
    terms.into_iter().map(|term| build_condition(term.as_ref())).collect()
}

/// LIKE is faster than GLOB, but folds the case of ASCII letters only.
fn build_contains_predicate(term: &str) -> String {
    if term.chars().all(|letter| letter.is_ascii() || letter.to_lowercase().eq(letter.to_uppercase())) {
        let escaped = term.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_");
        return format!("LIKE {} ESCAPE '\\'", quote_sql_string(&format!("%{escaped}%")));
    }
    let to_character_class = |letter: char| {
        let cases = [letter.to_lowercase().exactly_one().ok(), letter.to_uppercase().exactly_one().ok(), Some(letter)];
        let cases: String = cases.into_iter().flatten().unique().collect();
        if letter.is_alphabetic() || "*?[".contains(letter) { format!("[{cases}]") } else { cases }
    };
    format!("GLOB {}", quote_sql_string(&format!("*{}*", term.chars().map(to_character_class).join(""))))
}
