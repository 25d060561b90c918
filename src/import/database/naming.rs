//! What the names of tables and columns say about their contents.

use crate::import::headers::{contains_word, normalize_name, split_words};
use crate::text::to_singular;

const KEY_WORDS: &str = "id key code no nr num number uuid guid fk pk";
const IDENTIFIER_WORDS: &str = "id uuid guid";

/// Columns that identify or locate a person, or hold secrets. Rules about them repeat the row's identity.
const CONTACT_WORDS: &str = "address street phone telephone fax email url homepage zip zipcode postal postcode \
    postalcode password passwd token secret salt ssn iban extension";

/// Dates that are not the time at which a row's relations arose.
const INCIDENTAL_DATE_WORDS: &str = "birth birthdate birthday born dob death died deleted";

/// Dates at which a row was written, which say nothing about its subject.
const UPDATE_DATE_WORDS: &str = "update updated modified ingestion ingested etl imported synced";
const TIME_WORDS: &str = "time date timestamp datetime ts at on created epoch";
const SELF_REFERENCE_NAMES: &str = "parent manager supervisor boss reportsto";

fn has_any_word(name: &str, list: &str) -> bool {
    split_words(name).iter().any(|word| contains_word(list, word))
}

fn has_last_word(name: &str, list: &str) -> bool {
    split_words(name).last().is_some_and(|word| contains_word(list, word))
}

pub(super) fn is_key_name(column: &str) -> bool {
    has_last_word(column, KEY_WORDS)
}

/// Whether the numbers of `column` name something, although it has no word such as `number`.
pub(super) fn is_service_number_name(column: &str) -> bool {
    contains_word("flight train route account invoice ticket", &normalize_name(column))
}

pub(super) fn is_identifier_name(column: &str) -> bool {
    has_last_word(column, IDENTIFIER_WORDS)
}

pub(super) fn is_contact_name(column: &str) -> bool {
    let is_qualifier =
        |word: &String| word.starts_with(char::is_numeric) || contains_word("code number no line hash", word);
    let words = split_words(column);
    let is_flag = words.first().is_some_and(|word| contains_word("is has", word));
    !is_flag && words.iter().rfind(|word| !is_qualifier(word)).is_some_and(|word| contains_word(CONTACT_WORDS, word))
}

pub(super) fn is_secret_name(column: &str) -> bool {
    is_contact_name(column) && has_any_word(column, "password passwd token secret salt ssn iban")
}

pub(super) fn is_incidental_date_name(column: &str) -> bool {
    has_any_word(column, INCIDENTAL_DATE_WORDS) || is_update_date_name(column)
}

pub(super) fn is_update_date_name(column: &str) -> bool {
    has_any_word(column, UPDATE_DATE_WORDS)
}

/// Whether `column` is the year or the month of the row itself, and not of a date such as a birth.
pub(super) fn is_period_name(column: &str) -> bool {
    contains_word("year month", &normalize_name(strip_id_suffix(column)))
}

pub(super) fn is_year_name(column: &str) -> bool {
    contains_word("year season", &normalize_name(strip_id_suffix(column)))
}

pub(super) fn is_day_name(column: &str) -> bool {
    has_last_word(column, "day")
}

pub(super) fn is_city_name(column: &str) -> bool {
    has_last_word(column, "city town")
}

/// Returns `team` for `teamIDwinner` and `team_id_winner`: an identifier that is followed by its role.
pub(super) fn strip_role_suffix(column: &str) -> Option<&str> {
    let (stem, role) = column.split_once("_id_").or_else(|| column.split_once("ID"))?;
    (stem.ends_with(char::is_lowercase) && role.len() > 3 && role.chars().all(char::is_lowercase)).then_some(stem)
}

/// Whether `column` is a period, such as `year_id`, whose numbers are ordered.
pub(super) fn has_calendar_word(column: &str) -> bool {
    has_any_word(column, "year season quarter month week day date")
}

/// Whether `column` numbers the rows of `table` within their parent, as `item_id` does in `order_items`.
pub(super) fn is_line_number_name(column: &str, table: &str) -> bool {
    let noun = list_row_nouns(table).pop().filter(|noun| contains_word("item line detail position", noun));
    let words = split_words(column);
    let is_numbered = |word: &String| word == "line" || noun.as_ref() == Some(word);
    is_key_name(column) && words.iter().nth_back(1).is_some_and(is_numbered)
}

pub(super) fn is_time_name(column: &str) -> bool {
    has_last_word(column, TIME_WORDS)
}

pub(super) fn is_self_reference_name(column: &str) -> bool {
    contains_word(SELF_REFERENCE_NAMES, &normalize_name(strip_id_suffix(column)))
}

/// Whether `column` could be the key of any table, as `id` and `name` could.
pub(super) fn is_generic_name(column: &str) -> bool {
    let name = normalize_name(column);
    contains_word(KEY_WORDS, &name) || contains_word("name title index rowid date year", &name)
}

/// Returns `customer` for `customer_id`, and `Album` for `AlbumId`. Any other name is returned unchanged.
pub(super) fn strip_id_suffix(column: &str) -> &str {
    let stem = match column.split_at_checked(column.len().saturating_sub(2)) {
        Some((stem, suffix)) if suffix.eq_ignore_ascii_case("id") && is_identifier_name(column) => stem,
        _ => column,
    };
    let is_word_boundary = stem.ends_with(['_', ' ', '-', '.']) || column[stem.len()..].starts_with('I');
    Some(stem.trim_end_matches(['_', ' ', '-', '.']))
        .filter(|stem| is_word_boundary && !stem.is_empty())
        .unwrap_or(column)
}

/// Returns the nouns for one row of `table`, normalised: `orderitem` and `item` for `order_items`, and `user` for
/// `tbl_users`. The first one is the whole name.
pub(super) fn list_row_nouns(table: &str) -> Vec<String> {
    let mut words = split_words(table);
    words.pop_if(|word| contains_word("table tbl dataset data dim", word) && word.len() < table.len());
    if let Some(last) = words.last_mut() {
        *last = to_singular(last);
    }
    (0..words.len()).map(|start| words[start..].concat()).collect()
}

/// Rates how well `column` is named after the column `key` of `table`. Lower is better, and `None` is no match.
pub(super) fn rate_reference_name(column: &str, table: &str, key: &str) -> Option<u8> {
    let mut words = split_words(column);
    let (name, key_name) = (words.concat(), normalize_name(key));
    let ends_with_key = (1..words.len()).any(|start| words[start..].concat() == key_name);
    if words.len() > 1 && words.last().is_some_and(|word| contains_word(KEY_WORDS, word) || *word == key_name) {
        words.pop();
    } else if words.len() > 1 && contains_word("id fk", &words[0]) {
        words.remove(0);
    }
    let nouns = list_row_nouns(table);
    let find_noun = |stem: &str| {
        let stems = [stem, stem.strip_suffix("id").unwrap_or(stem), &to_singular(stem)].map(str::to_owned);
        nouns.iter().position(|noun| stems.contains(noun))
    };
    match find_noun(&words.concat()) {
        Some(0) => Some(0),
        _ if name == key_name && !is_generic_name(key) => Some(1),
        Some(_) => Some(2),
        None if ends_with_key && !is_generic_name(key) => Some(3),
        None if is_key_name(column) => {
            (1..words.len()).any(|start| find_noun(&words[start..].concat()) == Some(0)).then_some(3)
        }
        None => None,
    }
}

/// Rates `column` as the display name of the rows of `table`. Lower is better, and `None` is no match.
pub(super) fn rate_display_name(column: &str, table: &str) -> Option<usize> {
    let name = normalize_name(column);
    let nouns = list_row_nouns(table);
    let suffix = nouns.iter().find_map(|noun| name.strip_prefix(noun.as_str())).unwrap_or(&name);
    let rank = ["name", "displayname", "fullname", "namefull", "title", "", "username", "label"]
        .iter()
        .position(|it| *it == suffix);
    rank.or_else(|| (name.ends_with("name") && !contains_word("middlename filename", &name)).then_some(8))
}
