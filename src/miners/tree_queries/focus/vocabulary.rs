//! Common English names of tables and columns. They choose wordings, and help to recognise rules that are no findings.

use crate::graph::{Derivation, DerivedField};
use crate::text::{to_singular, to_words};

const LOCATIONS: [&str; 11] =
    ["country", "city", "state", "region", "province", "continent", "town", "county", "district", "nation", "borough"];

const CLASSIFIERS: [&str; 8] = ["genre", "category", "kind", "brand", "color", "colour", "style", "cuisine"];

const BUYERS: [&str; 8] = ["customer", "client", "user", "member", "buyer", "shopper", "guest", "subscriber"];

const SELLERS: [&str; 7] = ["employee", "staff", "seller", "vendor", "salesperson", "store", "shop"];

const OTHER_PEOPLE: [&str; 17] = [
    "person",
    "student",
    "patient",
    "author",
    "actor",
    "player",
    "driver",
    "teacher",
    "doctor",
    "passenger",
    "manager",
    "reader",
    "artist",
    "employee",
    "staff",
    "instructor",
    "salesperson",
];

const GOODS: [&str; 12] =
    ["product", "item", "track", "book", "film", "movie", "article", "sku", "song", "game", "course", "ticket"];

const CONTAINERS: [&str; 9] =
    ["order", "invoice", "basket", "cart", "receipt", "playlist", "recipe", "shipment", "transaction"];

/// The nouns of events, each with the past participle of what the person in it did.
const EVENTS: [(&str, &str); 15] = [
    ("invoice", "bought"),
    ("purchase", "bought"),
    ("sale", "bought"),
    ("receipt", "bought"),
    ("transaction", "bought"),
    ("order", "ordered"),
    ("rental", "rented"),
    ("loan", "borrowed"),
    ("rating", "rated"),
    ("review", "reviewed"),
    ("visit", "visited"),
    ("booking", "booked"),
    ("reservation", "booked"),
    ("enrollment", "enrolled in"),
    ("enrolment", "enrolled in"),
];

const LINES: [&str; 5] = ["line", "item", "detail", "product", "position"];

/// The endings of nouns that are not also verbs.
const NOUN_ENDINGS: [&str; 9] = ["ment", "ation", "ption", "ction", "ing", "ship", "ance", "result", "entry"];

/// Verbs that have one of [`NOUN_ENDINGS`].
const VERBS_WITH_NOUN_ENDINGS: [&str; 12] = [
    "comment",
    "document",
    "implement",
    "augment",
    "complement",
    "sanction",
    "ship",
    "bring",
    "sing",
    "ring",
    "finance",
    "enhance",
];

/// Whether the head noun of `words`, which is its last word, is in `nouns`.
fn has_head(words: &str, nouns: &[&str]) -> bool {
    words.rsplit(' ').next().is_some_and(|head| nouns.contains(&head))
}

/// Each function takes a singular noun in lowercase words.
pub(super) fn is_location(words: &str) -> bool {
    has_head(words, &LOCATIONS) && !words.starts_with("head of ")
}

/// Whether the attribute `field` is the year of its row.
pub(super) fn is_year_field(field: &str) -> bool {
    match DerivedField::parse(field) {
        Some(derived) => derived.derivation == Derivation::Year,
        None => ["year", "year id"].contains(&to_words(field).as_str()),
    }
}

pub(super) fn is_known_noun(words: &str) -> bool {
    is_person(words) || is_product(words) || is_event(words) || is_container(words) || is_location(words)
}

pub(super) fn is_classifier(words: &str) -> bool {
    CLASSIFIERS.contains(&words)
}

pub(super) fn is_seller(words: &str) -> bool {
    has_head(words, &SELLERS)
}

pub(super) fn is_customer(words: &str) -> bool {
    has_head(words, &BUYERS)
}

pub(super) fn is_event(words: &str) -> bool {
    get_event_verb(words).is_some()
}

pub(super) fn is_buyer(words: &str) -> bool {
    has_head(words, &BUYERS) || (is_person(words) && !is_seller(words))
}

pub(super) fn is_person(words: &str) -> bool {
    has_head(words, &BUYERS) || has_head(words, &OTHER_PEOPLE)
}

pub(super) fn is_product(words: &str) -> bool {
    has_head(words, &GOODS) && get_event_verb(words).is_none()
}

pub(super) fn is_container(words: &str) -> bool {
    has_head(words, &CONTAINERS)
}

/// The verb of an event, or of one of its lines: `order`, `sales order`, `order item`.
pub(super) fn get_event_verb(words: &str) -> Option<&'static str> {
    let event = if is_event_line(words) { words.rsplit_once(' ').map_or(words, |parts| parts.0) } else { words };
    let verb = EVENTS.iter().find(|(noun, _)| has_head(event, &[noun])).map(|event| event.1);
    verb.or((words == "line item").then_some("ordered"))
}

pub(super) fn is_event_line(words: &str) -> bool {
    words.contains(' ') && has_head(words, &LINES)
}

/// Returns `order details` for `orderdetails`, and any other `words` unchanged.
pub(super) fn split_event_line(words: String) -> String {
    let split = EVENTS.iter().find_map(|(event, _)| {
        let line = words.strip_prefix(event).filter(|line| LINES.contains(&to_singular(line).as_str()))?;
        Some(format!("{event} {line}"))
    });
    split.unwrap_or(words)
}

/// Whether `words` is one plural noun such as `subscriptions`, which looks like a verb.
pub(super) fn is_abstract_noun(words: &str) -> bool {
    let singular = to_singular(words);
    !words.contains(' ')
        && NOUN_ENDINGS.iter().any(|ending| singular.ends_with(ending))
        && !VERBS_WITH_NOUN_ENDINGS.contains(&singular.as_str())
}

/// Returns `office` for `office code`, and `winner team` for `team id winner`.
pub(super) fn strip_key_word(words: &str) -> String {
    if let Some((noun, role)) = words.split_once(" id ") {
        return format!("{role} {noun}");
    }
    let parts = words.rsplit_once(' ').filter(|(_, last)| ["code", "key", "number", "no", "nr", "fk"].contains(last));
    parts.map_or(words, |parts| parts.0).to_owned()
}
