//! Labels as parts of English sentences.

use itertools::Itertools;

use super::format_list;

/// Converts an edge label to the verb phrase between its endpoints: `depends on`, `is part of`, `has hypernym`.
pub fn to_verb_phrase(label: &str) -> String {
    const PREPOSITIONS: [&str; 9] = ["of", "to", "in", "by", "with", "on", "at", "from", "for"];
    const IRREGULAR_VERBS: [&str; 19] = [
        "is", "was", "can", "may", "had", "bought", "sold", "paid", "sent", "wrote", "read", "met", "saw", "made",
        "won", "gave", "took", "ate", "knew",
    ];
    let words: Vec<&str> = label.split(['_', ' ']).filter(|word| !word.is_empty()).collect();
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return format!("has {label}") };
    let is_present_tense =
        |word: &str| word.ends_with('s') && !["ss", "us", "is"].iter().any(|suffix| word.ends_with(suffix));
    // In `livesIn`, the verb ends at the first capital.
    let first_word = match first.split(char::is_uppercase).next() {
        Some("") | None => first.to_lowercase(),
        Some(first_word) => first_word.to_owned(),
    };
    let (is_word, text) = (first_word.chars().all(|letter| letter.is_alphabetic() || letter == '-'), words.join(" "));
    if text == "isa" || text == "is a" {
        "is a kind of".to_owned()
    } else if is_word && (is_present_tense(&first_word) || IRREGULAR_VERBS.contains(&first_word.as_str())) {
        text
    } else if words.len() > 1 && PREPOSITIONS.contains(&last.to_lowercase().as_str()) {
        if words.iter().any(|word| is_present_tense(word)) { text } else { format!("is {text}") }
    } else if is_word && first_word.ends_with("ed") {
        text
    } else {
        format!("has {text}")
    }
}

/// Whether `label` is a verb phrase without an added `is` or `has`.
pub fn is_verb_phrase(label: &str) -> bool {
    to_verb_phrase(label).split(' ').eq(label.split(['_', ' ']).filter(|word| !word.is_empty()))
}

/// Returns the singular of a regular English plural, and any other `noun` unchanged.
pub fn to_singular(noun: &str) -> String {
    const ENDINGS: [(&str, &str); 17] = [
        ("people", "person"),
        ("children", "child"),
        ("movies", "movie"),
        ("series", "series"),
        ("species", "species"),
        ("statuses", "status"),
        ("ies", "y"),
        ("sses", "ss"),
        ("shes", "sh"),
        ("tches", "tch"),
        ("nches", "nch"),
        ("aches", "ach"),
        ("xes", "x"),
        ("ss", "ss"),
        ("us", "us"),
        ("is", "is"),
        ("s", ""),
    ];
    let singular = ENDINGS.iter().find_map(|(plural, singular)| Some(noun.strip_suffix(plural)?.to_owned() + singular));
    singular.filter(|singular| !singular.is_empty()).unwrap_or_else(|| noun.to_owned())
}

/// Returns the plural of a regular English `noun`.
pub fn to_plural(noun: &str) -> String {
    let irregular =
        [("person", "people"), ("child", "children"), ("series", "series"), ("species", "species"), ("staff", "staff")];
    let irregular =
        irregular.iter().find_map(|(singular, plural)| Some(noun.strip_suffix(singular)?.to_owned() + plural));
    irregular.unwrap_or_else(|| match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|suffix| noun.ends_with(suffix)) => format!("{noun}es"),
        _ => format!("{noun}s"),
    })
}

/// Converts an identifier to lowercase words: `UnitPrice` and `unit_price` become `unit price`.
pub fn to_words(identifier: &str) -> String {
    let (letters, mut text) = (identifier.chars().collect::<Vec<_>>(), String::new());
    for (index, &letter) in letters.iter().enumerate() {
        let is_lowercase = |offset: usize| letters.get(index + offset).is_some_and(|next| next.is_lowercase());
        let follows_id = |end: usize| letters[..end].ends_with(&['I', 'D']);
        // The last capital of an acronym starts the next word, except in `URLs` and `teamIDwinner`.
        let is_plural = letters.get(index + 1) == Some(&'s') && !is_lowercase(2);
        let ends_acronym = is_lowercase(1) && !is_plural && !follows_id(index + 1);
        let starts_word = match letter.is_uppercase() {
            true => index > 0 && (letters[index - 1].is_lowercase() || ends_acronym),
            false => follows_id(index) && is_lowercase(0) && is_lowercase(1),
        };
        if starts_word {
            text.push(' ');
        }
        text.extend(if letter == '_' { ' ' } else { letter }.to_lowercase());
    }
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.is_empty() { identifier.to_owned() } else { words }
}

/// As [`to_words`], but a name with abbreviations or symbols, such as `SibSp` or `Mass (g)`, is kept as it is.
pub fn describe_column(name: &str) -> String {
    const SHORT_WORDS: [&str; 12] = ["of", "on", "in", "to", "by", "at", "is", "no", "id", "up", "or", "as"];
    let is_word = |word: &str| {
        let has_vowel = word.contains(|letter: char| "aeiouy".contains(letter) || !letter.is_ascii());
        SHORT_WORDS.contains(&word) || word.len() > 2 && has_vowel && word.chars().all(char::is_alphabetic)
    };
    Some(to_words(name)).filter(|words| words.split(' ').all(is_word)).unwrap_or_else(|| name.to_owned())
}

/// Formats a value or a name for a sentence. It is quoted unless it is one or two capitalised words.
pub fn format_value(value: &str) -> String {
    let is_proper_noun = |word: &str| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphanumeric);
    let is_bare = value.len() > 1 && value.split(' ').count() <= 2 && value.split(' ').all(is_proper_noun);
    if is_bare { value.to_owned() } else { format!("'{value}'") }
}

/// Returns the verb phrase between the endpoints of an edge. A `label` that is no verb is quoted.
pub fn format_edge_verb(label: Option<&str>, is_directed: bool) -> String {
    match label.filter(|label| !label.is_empty()) {
        None => if is_directed { "links to" } else { "is linked with" }.to_owned(),
        Some(label) if is_verb_phrase(label) || !to_verb_phrase(label).starts_with("has ") => to_verb_phrase(label),
        Some(label) => format!("has {} '{label}' edge {}", get_article(label), if is_directed { "to" } else { "with" }),
    }
}

/// Returns the indefinite article of `noun`.
pub fn get_article(noun: &str) -> &'static str {
    let has_negating_prefix = noun.to_lowercase().strip_prefix("un").is_some_and(|rest| !rest.starts_with('i'));
    if has_negating_prefix || noun.starts_with(|letter| "aeioAEIO".contains(letter)) { "an" } else { "a" }
}

/// Whether the non-empty `label` stands for a missing value, as `unknown`, `N/A` and `{}` do.
pub fn is_placeholder(label: &str) -> bool {
    const WORDS: [&str; 9] =
        ["na", "none", "null", "unknown", "unspecified", "undefined", "other", "misc", "miscellaneous"];
    let letters: String =
        label.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    WORDS.contains(&letters.as_str()) || !label.is_empty() && label.chars().all(|letter| "{}[]()?_ ".contains(letter))
}

/// Returns the phrase that follows "Likewise" for a result with this `sentence`. `labels` holds the labels of the
/// leading result and of this one, at corresponding indices, if both have the same structure.
pub fn describe_variant(labels: Option<[&[&str]; 2]>, sentence: &str) -> String {
    let pairs = labels.into_iter().flat_map(|[leading, variant]| leading.iter().zip(variant)).unique().collect_vec();
    let replacements = pairs.iter().filter(|(old, new)| old != new).collect_vec();
    let is_substitution = pairs.iter().map(|(old, _)| old).all_unique()
        && replacements.iter().all(|(old, new)| !old.is_empty() && !new.is_empty());
    if is_substitution && (1..=2).contains(&replacements.len()) {
        let phrases = replacements.iter().map(|(old, new)| format!("'{new}' in place of '{old}'")).collect_vec();
        return format!("with {}", format_list(&phrases));
    }
    let mut letters = sentence.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_convert_to_words() {
        let identifiers = ["UnitPrice", "unit_price", "Order Details", "HTTPStatus", "SKU", "_"];
        assert_eq!(identifiers.map(to_words), ["unit price", "unit price", "order details", "http status", "sku", "_"]);
        let identifiers = ["teamIDwinner", "userIDs", "imageURLsOld", "playerIDType", "soldAs"];
        assert_eq!(
            identifiers.map(to_words),
            ["team id winner", "user ids", "image urls old", "player id type", "sold as"]
        );
        let nouns = ["category", "day", "address", "sales person", "track"];
        assert_eq!(nouns.map(to_plural), ["categories", "days", "addresses", "sales people", "tracks"]);
    }

    #[test]
    fn labels_convert_to_verb_phrases() {
        for (label, expected) in [
            ("depends_on", "depends on"),
            ("isa", "is a kind of"),
            ("is_a", "is a kind of"),
            ("bought", "bought"),
            ("rated", "rated"),
            ("part_of", "is part of"),
            ("connected_to", "is connected to"),
            ("co-occurs_with", "co-occurs with"),
            ("_has_part", "has part"),
            ("_hypernym", "has hypernym"),
            ("livesIn", "livesIn"),
            ("LIKES", "LIKES"),
            ("/film/film/genres", "has /film/film/genres"),
            ("_", "has _"),
        ] {
            assert_eq!(to_verb_phrase(label), expected);
        }
    }
}
