//! Chooses the source and target columns of a table.
//!
//! They are a recognised pair of headers, or else the only two columns whose content can be endpoints.

use itertools::Itertools;

use super::column_profile::{ColumnProfile, ContentType, iter_present_values};
use super::headers::{self, contains_word};
use super::role::Role;
use super::table::Table;
use super::{times, values};

/// Pairs are searched among this many columns, because the search is quadratic.
const MAX_PAIR_COLUMNS: usize = 200;

/// Further source and target words. They are too common to identify a header row or a role without their partner.
const DIRECTED_WORDS: [(&str, &str); 8] = [
    ("start", "end"),
    ("tf regulator drug mirna", "target"),
    ("case", "activity"),
    ("s", "o t"),
    ("h", "t"),
    ("i", "j"),
    ("u", "v"),
    ("row", "column col"),
];

/// Roles of two entities in one relation. The earlier column is the source.
const PEER_WORDS: [&str; 11] = [
    "prey predator",
    "resource consumer",
    "buyer seller",
    "parent child",
    "caller callee",
    "winner loser",
    "employee manager",
    "ego alter",
    "payer payee",
    "exporter importer",
    "home away",
];

/// How closely two headers match, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum PairQuality {
    /// `from_account` and `to_account`.
    Matching,
    /// `sender` and `to`.
    MixedWords,
    /// `source_gene` and `target_protein`.
    MixedStems,
    /// `prey` and `predator`.
    Peers,
    /// `gene1` and `gene2`.
    Numbered,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PairRank {
    quality: PairQuality,
    has_stem: bool,
    word_rank: usize,
    is_display_name: bool,
}

/// A header split into one word and the others, without generic words such as `id`.
fn iter_word_splits<'a>(profile: &'a ColumnProfile) -> impl Iterator<Item = (&'a str, Vec<&'a str>)> {
    let words = if profile.words.len() <= 4 { &profile.words[..] } else { &[] };
    (0..words.len()).map(move |index| {
        let others = words.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, word)| word.as_str());
        (words[index].as_str(), others.filter(|word| !contains_word("id key node nodeid vertex name", word)).collect())
    })
}

/// Returns the best rank of `columns` as a source and a target, if their headers form a pair.
fn rank_pair(profiles: &[ColumnProfile], columns: [usize; 2]) -> Option<PairRank> {
    let [source, target] = columns.map(|column| &profiles[column]);
    let is_in_order = columns[0] < columns[1];
    let rank_words = |(source_word, source_stem): &(&str, Vec<&str>),
                      (target_word, target_stem): &(&str, Vec<&str>)| {
        let is_same_stem = source_stem == target_stem;
        let is_listed = |&(sources, targets): &(&str, &str)| {
            contains_word(sources, source_word) && contains_word(targets, target_word)
        };
        let are_peers = |list: &&str| is_listed(&(list, list)) && source_word != target_word;
        let is_complete = |profile: &ColumnProfile| source_word.len() > 1 || profile.words.len() == 1;
        let word_rank = headers::find_endpoint_pair_rank(source_word, target_word);
        let quality = match word_rank {
            _ if source_stem.iter().chain(target_stem).any(|word| contains_word("type label", word)) => return None,
            Some(_) if is_same_stem => PairQuality::Matching,
            Some(_) => PairQuality::MixedStems,
            None if !is_same_stem => return None,
            None if DIRECTED_WORDS.iter().any(is_listed) && is_complete(source) => PairQuality::Matching,
            None if [source_word, target_word].map(|word| headers::get_endpoint_side(word)) == [Some(0), Some(1)] => {
                PairQuality::MixedWords
            }
            None if is_in_order && (PEER_WORDS.iter().any(are_peers) || is_listed(&("id", "parent"))) => {
                PairQuality::Peers
            }
            None if [("1", "2"), ("a", "b")].iter().any(is_listed) => PairQuality::Numbered,
            None => return None,
        };
        let is_display_name =
            [source, target].iter().any(|profile| profile.words.last().is_some_and(|word| word == "name"));
        let has_stem = !source_stem.is_empty();
        Some(PairRank { quality, has_stem, word_rank: word_rank.unwrap_or(usize::MAX), is_display_name })
    };
    let target_splits = iter_word_splits(target).collect_vec();
    iter_word_splits(source)
        .flat_map(|split| target_splits.iter().filter_map(move |other| rank_words(&split, other)))
        .min()
}

fn is_constant(table: &Table, column: usize) -> bool {
    table.sample().len() > 1 && table.iter_values(column).all_equal()
}

fn is_year(value: &str) -> bool {
    values::parse_number(value).is_some_and(|year| (1800.0..2200.0).contains(&year))
}

/// Returns the columns that can be endpoints and whose headers suggest no other role.
pub(super) fn list_candidates(profiles: &[ColumnProfile]) -> Vec<usize> {
    let is_candidate = |profile: &ColumnProfile| {
        let has_other_role = profile.header_role.is_some_and(|(role, _)| match role {
            Role::Source | Role::Target | Role::SourceName | Role::TargetName => false,
            Role::Weight => profile.content_type != ContentType::Text,
            _ => true,
        });
        profile.can_be_endpoint() && !has_other_role && !headers::is_annotation_header(profile.header)
    };
    profiles.iter().positions(is_candidate).collect()
}

/// Whether the content confirms that `columns`, whose headers form a pair, are the endpoints.
fn is_plausible_pair(
    table: &Table,
    profiles: &[ColumnProfile],
    candidates: &[usize],
    columns: [usize; 2],
    rank: &PairRank,
) -> bool {
    let [source, target] = columns.map(|column| &profiles[column]);
    let iter_others = || candidates.iter().copied().filter(|column| !columns.contains(column));
    let has_word = |list| source.words.iter().any(|word| contains_word(list, word));
    if has_word("from start") {
        let are_years = columns.iter().all(|&column| iter_present_values(table, column).all(is_year));
        let are_dates = columns.iter().all(|&column| times::are_numeric_dates(iter_present_values(table, column)));
        if (are_years || are_dates && !table.have_common_value(columns) || source.words == ["start"])
            && iter_others().count() >= 2
        {
            return false;
        }
    }
    // In `gene,target,source`, or if `source` is constant, that column is the provenance of the row.
    let is_provenance = source.words == ["source"]
        && (columns[0] > columns[1] || is_constant(table, columns[0]))
        && !table.have_common_value(columns);
    if is_provenance && iter_others().any(|column| column < columns[1]) {
        return false;
    }
    if rank.quality == PairQuality::Numbered {
        let is_third = |profile: &ColumnProfile| {
            profile.words.last().is_some_and(|word| contains_word("3 c", word))
                && headers::get_stem(profile.header) == headers::get_stem(source.header)
        };
        let has_other_pair = iter_others().filter(|&column| column < columns[0]).count() >= 2;
        if has_other_pair || profiles.iter().any(is_third) {
            return false;
        }
    }
    // Headers as explicit as `source` and `target` also apply to decimal keys and to dates.
    let is_explicit =
        matches!(rank.quality, PairQuality::Matching | PairQuality::Numbered) && !rank.has_stem && !has_word("start");
    [source, target].iter().all(|profile| match profile.content_type {
        ContentType::Date | ContentType::TimeOfDay => is_explicit && !has_word("from"),
        _ => is_explicit || profile.can_be_endpoint(),
    })
}

/// Returns the source and target columns. If they are ambiguous, the error holds the most likely choice, if any.
pub(super) fn choose_endpoints(table: &Table, profiles: &[ColumnProfile]) -> Result<[usize; 2], Option<[usize; 2]>> {
    let mut candidates = list_candidates(profiles);
    let searched = 0..profiles.len().min(MAX_PAIR_COLUMNS);
    let pairs = (searched.clone().cartesian_product(searched))
        .filter(|(source, target)| source != target)
        .filter_map(|(source, target)| Some((rank_pair(profiles, [source, target])?, [source, target])))
        .filter(|(rank, columns)| is_plausible_pair(table, profiles, &candidates, *columns, rank))
        .min_set_by(|first, second| first.0.cmp(&second.0));
    if let Some((rank, columns)) = pairs.first() {
        // `source,target,source_id,target_id` has two keys for the same endpoints.
        let is_unique = pairs.len() == 1 || !rank.has_stem && rank.quality == PairQuality::Matching;
        return if is_unique { Ok(*columns) } else { Err(Some(*columns)) };
    }
    let data_columns = profiles.iter().positions(|profile| !profile.is_row_index).collect_vec();
    if data_columns.len() == 2 {
        candidates = data_columns.into_iter().filter(|&column| profiles[column].can_be_endpoint()).collect();
    } else if let [other] = candidates[..] {
        // In `id,friend,since`, the id is an endpoint if it has values in common with the other column.
        let is_id = |profile: &ColumnProfile| profile.header_role.is_some_and(|(role, _)| role == Role::Id);
        candidates.extend(profiles.iter().position(is_id).filter(|&id| table.have_common_value([id, other])));
        candidates.sort_unstable();
    } else if candidates.len() > 2 {
        let is_provenance = |column: usize| profiles[column].words == ["source"] && column >= 2;
        let is_interval_bound = |column: usize| {
            headers::infer_interval_role(&profiles[column].words).is_some()
                && iter_present_values(table, column).all(is_year)
        };
        candidates.retain(|&column| !is_provenance(column) && !is_interval_bound(column));
    }
    let get_side = |column: usize| profiles[column].words.first().and_then(|word| headers::get_endpoint_side(word));
    match candidates[..] {
        [first, second] if get_side(first) == Some(1) && get_side(second) != Some(1) => Ok([second, first]),
        [first, second] => Ok([first, second]),
        _ => Err(guess_endpoints(table, profiles, candidates)),
    }
}

/// Prefers two columns with a value in common, then two keys, then columns that are not unique per row.
fn guess_endpoints(table: &Table, profiles: &[ColumnProfile], mut candidates: Vec<usize>) -> Option<[usize; 2]> {
    const MAX_CANDIDATES: usize = 12;
    if candidates.len() < 2 {
        let others = (0..profiles.len()).filter(|column| !candidates.contains(column)).collect_vec();
        candidates.extend(
            others.into_iter().sorted_by_key(|&column| profiles[column].is_row_index).take(2 - candidates.len()),
        );
        candidates.sort_unstable();
    }
    let is_key =
        |column: usize| headers::is_key_header(profiles[column].header) || table.get_key_reference(column).is_some();
    let is_serial = |column: usize| column == 0 && table.iter_values(column).all_unique();
    let get_cost = |&pair: &[usize; 2]| {
        let has_common_name =
            pair.iter().all(|&column| !profiles[column].is_numeric()) && table.have_common_value(pair);
        let serial_count = pair
            .iter()
            .filter(|&&column| is_serial(column) && is_key(column) || profiles[column].words == ["source"])
            .count();
        let time_count = pair.iter().filter(|&&column| headers::is_time_header(profiles[column].header)).count();
        (time_count, !has_common_name, serial_count, pair.iter().filter(|&&column| !is_key(column)).count())
    };
    candidates.into_iter().take(MAX_CANDIDATES).array_combinations().min_by_key(get_cost)
}
