//! Joins the phrases of conditions: "Customers in Brazil who bought a Jazz track also bought a Blues track."

use itertools::Itertools;

use super::phrase::{BE, HAVE, Phrase};
use crate::text::{format_list, to_plural};

pub(super) fn describe_pattern(noun: &str, conditions: &[&Phrase]) -> String {
    format!("{}.", describe_subject(noun, conditions))
}

pub(super) fn describe_rule(noun: &str, premises: &[&Phrase], Phrase { verb, object, .. }: &Phrase) -> String {
    let is_repeated = ![BE, HAVE].contains(&verb.as_str()) && premises.iter().any(|premise| premise.verb == *verb);
    let predicate = match verb.split_once(' ') {
        _ if !is_repeated => verb.clone(),
        Some((auxiliary @ ("were" | BE), rest)) => format!("{auxiliary} also {rest}"),
        _ => format!("also {verb}"),
    };
    format!("{} {predicate} {object}.", describe_subject(noun, premises))
}

/// The plural noun, then its prepositional phrases, then its relative clauses. Objects of one verb form a list.
fn describe_subject(noun: &str, conditions: &[&Phrase]) -> String {
    let links = conditions.iter().map(|phrase| (phrase.format_link(noun, true), *phrase));
    let links = links.sorted_by_key(|(link, _)| (!link.is_empty(), link != "with ", link.clone())).collect_vec();
    let plural = to_plural(noun);
    let mut text: String = plural.chars().take(1).flat_map(char::to_uppercase).chain(plural.chars().skip(1)).collect();
    let mut has_clause = false;
    for group in links.chunk_by(|a, b| a.0 == b.0) {
        let link = &group[0].0;
        let is_clause = !link.is_empty() && link != "with ";
        text.push_str(if has_clause && is_clause { " and " } else { " " });
        text.extend([link, &format_objects(group.iter().map(|entry| entry.1))].map(String::as_str));
        has_clause |= is_clause;
    }
    text
}

/// Lists the objects of `phrases`. What two of them repeat about one node or number is said once: "a plane with seats
/// over 149 and up to 182".
fn format_objects<'a>(phrases: impl Iterator<Item = &'a Phrase>) -> String {
    let is_nested = |phrase: &Phrase| phrase.object.contains(" with ");
    let phrases =
        phrases.sorted_by_key(|phrase| (is_nested(phrase), phrase.is_unique.then_some(&phrase.object))).collect_vec();
    let shorten = |index: usize| {
        let (phrase, previous) = (phrases[index], index.checked_sub(1).map(|index| phrases[index]));
        let Some(previous) = previous.filter(|previous| previous.is_unique && phrase.is_unique) else {
            return phrase.object.as_str();
        };
        let bound_starts = [" up to ", " over "].into_iter().filter_map(|words| Some(phrase.object.rfind(words)? + 1));
        let starts = bound_starts.chain(phrase.object.match_indices(" with ").map(|(start, word)| start + word.len()));
        let start = starts
            .filter(|&start| {
                !phrase.object[..start].contains('\'') && previous.object.starts_with(&phrase.object[..start])
            })
            .max();
        &phrase.object[start.unwrap_or(0)..]
    };
    let mut objects = Vec::<String>::new();
    for (index, phrase) in phrases.iter().enumerate() {
        match (shorten(index), objects.last_mut()) {
            (text, Some(last)) if text != phrase.object => last.extend([" and ", text]),
            (text, _) => objects.push(text.to_owned()),
        }
    }
    format_list(&objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_about_one_parent_are_merged() {
        let objects =
            ["a plane with seats up to 182", "airline United", "a plane with seats over 149", "origin Newark"];
        let phrases =
            objects.map(|object| Phrase { verb: HAVE.to_owned(), object: object.to_owned(), is_unique: true });
        assert_eq!(
            describe_rule("flight", &phrases[..3].iter().collect_vec(), &phrases[3]),
            "Flights with airline United and a plane with seats over 149 and up to 182 have origin Newark."
        );
    }
}
