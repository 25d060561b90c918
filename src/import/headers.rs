//! Recognises column headers, ignoring case and punctuation.

use super::role::Role;

/// The headers of each role other than the endpoints. Each list is ordered by priority.
const ROLE_HEADERS: [(Role, &str); 6] = [
    (
        Role::Label,
        "label edgelabel labele relation predicate relationship rel interaction edgetype relationtype relationshiptype \
         interactiontype linktype type kind",
    ),
    (
        Role::Time,
        "time timestamp timetimestamp datetime date ts start begin since validfrom onset createdat created when timeset \
         timeinterval year t",
    ),
    (Role::EndTime, "end until validto stop terminus"),
    (Role::Directed, "directed isdirected"),
    (Role::Id, "id edgeid"),
    (Role::Weight, "weight value score rating count amount strength cost distance sign w"),
];

/// Words that mark the source, each with the words that mark its target. Earlier entries have priority.
const ENDPOINT_WORDS: [(&str, &str); 9] = [
    ("source", "target destination dest dst sink"),
    ("src", "dst dest tgt trg target"),
    ("subject subj", "object obj"),
    ("head", "tail"),
    ("sender", "receiver recipient"),
    ("origin orig", "destination dest"),
    ("citing", "cited"),
    ("follower", "followee followed following"),
    ("from", "to"),
];

const NODE_HEADERS: &str = "node id nodeid vertex vertexid";
const KEY_WORDS: &str = "id key node vertex nodeid";
const TIME_WORDS: &str = "time date year timestamp datetime at";
const START_WORDS: &str = "from start started begin since";
const END_WORDS: &str = "to end ended until stop";

/// The last words of headers whose numeric values are quantities.
const MEASURE_WORDS: &str = "weight value score rating count amount strength cost distance price quantity qty total sum \
    duration length size frequency freq probability prob confidence similarity correlation rank age lat lon lng \
    latitude longitude port pos position goals points flow volume capacity percent sales revenue sign n w counts visits \
    calls clicks views salary income balance fee anzahl betrag menge gewicht poids montant peso importe cantidad";

/// Words that make a column of integers a time or a duration.
const PERIOD_WORDS: &str = "day week month quarter period hour minute step days hours minutes seconds created updated ts \
    epoch datum fecha jahr";

/// Words that may follow the name of a measure or a time, as in `price_from`, `score2` and `timestamp_ms`.
const QUALIFIER_WORDS: &str = "from to start end min max 1 2 a b s ms us ns utc usd eur gbp kg km";

/// The last words of headers whose values describe a row.
const ANNOTATION_WORDS: &str = "note notes comment comments description remark remarks grade evidence provenance";

/// Role names that relate two entities of the same type.
const PEER_ROLES: &str = "prey predator resource consumer parent child other neighbor neighbour ego alter caller callee winner loser u v i j";

/// Nouns that are much more common as column headers than as node names.
const ENTITY_NOUNS: &str = "name user item person friend customer product author paper actor movie gene protein species \
    employee manager buyer seller company account package dependency attribute tag category group penalty student \
    basket activity";

/// Whether the space-separated `list` contains `word`.
pub(super) fn contains_word(list: &str, word: &str) -> bool {
    find_word(list, word).is_some()
}

fn find_word(list: &str, word: &str) -> Option<usize> {
    list.split_ascii_whitespace().position(|item| item == word)
}

/// A header in the format of `neo4j-admin import`: `name:TYPE(IdSpace)`.
pub(super) struct Neo4jHeader<'a> {
    /// The equivalent plain header.
    pub name: &'a str,
    pub id_space: Option<&'a str>,
}

pub(super) fn parse_neo4j_header(header: &str) -> Option<Neo4jHeader<'_>> {
    const VALUE_TYPES: &str = "int long float double boolean byte short char string point date localtime time \
                               localdatetime datetime duration";
    let (name, suffix) = header.split_once(':')?;
    let suffix = suffix.split('{').next()?;
    let (keyword, id_space) =
        suffix.split_once('(').map_or((suffix, None), |(head, tail)| (head, tail.strip_suffix(')')));
    let name = match keyword {
        "START_ID" => "source",
        "END_ID" => "target",
        "TYPE" => "label",
        "LABEL" => "labels",
        "ID" => "node",
        "IGNORE" => "",
        _ if contains_word(VALUE_TYPES, &keyword.trim_end_matches("[]").to_lowercase()) => name,
        _ => return None,
    };
    Some(Neo4jHeader { name, id_space })
}

/// Returns `header` without the type annotation of Neo4j.
pub(super) fn get_plain_name(header: &str) -> &str {
    parse_neo4j_header(header).map_or(header, |parsed| parsed.name)
}

/// Splits `name` into lower-case words, so that `FromNodeId`, `from_node_id` and `fromnode_id` have the same first word.
pub(super) fn split_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in get_plain_name(name).chars() {
        if previous.is_lowercase() && character.is_uppercase() || previous.is_alphabetic() && character.is_numeric() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        previous = character;
    }
    let words = spaced.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(split_compound_word).map(str::to_owned).collect()
}

/// Splits a word such as `sourceid` or `enddate` in two.
fn split_compound_word(word: &str) -> Vec<&str> {
    let is_prefix = |prefix: &str| {
        find_endpoint_word(prefix).is_some() || contains_word(START_WORDS, prefix) || contains_word(END_WORDS, prefix)
    };
    let mut suffixes = [KEY_WORDS, "name type label time date year"].into_iter().flat_map(str::split_ascii_whitespace);
    let parts = suffixes.find_map(|suffix| Some(vec![word.strip_suffix(suffix).filter(|it| is_prefix(it))?, suffix]));
    parts.unwrap_or_else(|| vec![word])
}

/// Returns the letters and digits of `name` in lower case.
pub(super) fn normalize_name(name: &str) -> String {
    get_plain_name(name).chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Returns the side (0 for source) and the rank of a word that marks an endpoint.
fn find_endpoint_word(word: &str) -> Option<(usize, usize)> {
    ENDPOINT_WORDS.iter().enumerate().find_map(|(rank, &(sources, targets))| {
        Some(([sources, targets].iter().position(|list| contains_word(list, word))?, rank))
    })
}

/// Returns the rank of the entry in `ENDPOINT_WORDS` that pairs `source` with `target`.
pub(super) fn find_endpoint_pair_rank(source: &str, target: &str) -> Option<usize> {
    ENDPOINT_WORDS
        .iter()
        .position(|(sources, targets)| contains_word(sources, source) && contains_word(targets, target))
}

/// Returns 0 if `word` marks a source and 1 if it marks a target.
pub(super) fn get_endpoint_side(word: &str) -> Option<usize> {
    find_endpoint_word(word).map(|(side, _)| side)
}

/// Returns `Time` or `EndTime` if one of `words` marks the start or the end of an interval.
pub(super) fn infer_interval_role(words: &[String]) -> Option<Role> {
    let has_word_of = |list| words.iter().any(|word| contains_word(list, word));
    [(START_WORDS, Role::Time), (END_WORDS, Role::EndTime)]
        .into_iter()
        .find_map(|(list, role)| has_word_of(list).then_some(role))
}

/// Returns the role that the header `name` suggests, and its rank. Among columns with the same role, the lowest rank
/// wins.
pub(super) fn infer_role(name: &str) -> Option<(Role, usize)> {
    const INTERVAL_RANK: usize = 3;
    const PARTIAL_MATCH_RANK: usize = 100;
    let key = normalize_name(name);
    if let Some(exact_match) = ROLE_HEADERS.iter().find_map(|&(role, list)| Some((role, find_word(list, &key)?))) {
        return Some(exact_match);
    }
    let words = split_words(name);
    if words.len() == 2
        && words.iter().any(|word| contains_word(TIME_WORDS, word))
        && let Some(role) = infer_interval_role(&words)
    {
        return Some((role, INTERVAL_RANK));
    }
    let are_key_words = |words: &[String]| words.iter().all(|word| contains_word(KEY_WORDS, word));
    match &words[..] {
        [first, rest @ ..] if let Some((side, rank)) = find_endpoint_word(first) => match rest {
            _ if are_key_words(rest) => Some((Role::ENDPOINTS[side], rank)),
            [suffix] if suffix == "type" => Some((Role::TYPES[side], rank)),
            [suffix] if suffix == "label" => Some((Role::LABELS[side], rank)),
            [suffix] if suffix == "name" => Some((Role::NAMES[side], rank)),
            _ => (rest.len() <= 2).then_some((Role::ENDPOINTS[side], PARTIAL_MATCH_RANK)),
        },
        [first, rest @ ..]
            if are_key_words(rest)
                && let Some(side) = find_word("start end", first) =>
        {
            Some((Role::ENDPOINTS[side], ENDPOINT_WORDS.len()))
        }
        [first, number] if first == "node" => Some((Role::ENDPOINTS[find_word("1 2", number)?], ENDPOINT_WORDS.len())),
        [_, last] | [_, _, last] => Some((Role::ENDPOINTS[get_endpoint_side(last)?], PARTIAL_MATCH_RANK)),
        _ => None,
    }
}

/// Whether `names` includes both a source and a target header.
pub(super) fn has_endpoint_names(names: impl Iterator<Item = impl AsRef<str>>) -> bool {
    let (keys, roles): (Vec<_>, Vec<_>) =
        names.map(|name| (normalize_name(name.as_ref()), infer_role(name.as_ref()).map(|(role, _)| role))).unzip();
    [Role::ENDPOINTS, Role::NAMES].iter().any(|pair| pair.iter().all(|&role| roles.contains(&Some(role))))
        || keys == ["s", "p", "o"]
}

pub(super) fn is_node_header(name: &str) -> bool {
    contains_word(NODE_HEADERS, &normalize_name(name))
}

/// Whether `name` is empty, or one that pandas generates for its index.
pub(super) fn is_unnamed_header(name: &str) -> bool {
    let key = normalize_name(name);
    let prefix = key.trim_end_matches(|character: char| character.is_ascii_digit());
    key.is_empty() || key != prefix && contains_word("unnamed indexlevel", prefix)
}

pub(super) fn is_row_index_header(name: &str) -> bool {
    is_unnamed_header(name)
        || contains_word("index idx row rowid rownumber rownum no nr x sno srno slno", &normalize_name(name))
}

pub(super) fn is_total_header(name: &str) -> bool {
    const TOTAL_WORDS: &str =
        "total totals sum grandtotal subtotal summe gesamt gesamtergebnis totale totaal somme suma 合計";
    contains_word(TOTAL_WORDS, &normalize_name(name))
}

/// Whether the last word of `name` that is not a qualifier is in one of `lists`.
fn has_head_word(name: &str, lists: &[&str]) -> bool {
    let head = split_words(name).into_iter().rfind(|word| !contains_word(QUALIFIER_WORDS, word));
    head.is_some_and(|word| lists.iter().any(|list| contains_word(list, &word)))
}

pub(super) fn is_measure_header(name: &str) -> bool {
    has_head_word(name, &[MEASURE_WORDS, TIME_WORDS, PERIOD_WORDS])
}

pub(super) fn is_time_header(name: &str) -> bool {
    has_head_word(name, &[TIME_WORDS, PERIOD_WORDS])
}

pub(super) fn is_annotation_header(name: &str) -> bool {
    split_words(name).last().is_some_and(|word| contains_word(ANNOTATION_WORDS, word))
}

/// Whether `names` is the header of a node table and not of an edge list.
pub(super) fn is_node_table_header(names: impl Iterator<Item = impl AsRef<str>>) -> bool {
    let keys: Vec<String> = names.map(|name| normalize_name(name.as_ref())).filter(|key| !key.is_empty()).collect();
    keys.first().is_some_and(|first| is_node_header(first))
        && keys.get(1).is_none_or(|key| contains_word("label labels name attribute", key))
        && !has_endpoint_names(keys.iter())
}

/// Whether `name` is a common column header.
pub(super) fn is_common_header(name: &str) -> bool {
    let is_known = |word: &str| {
        word.len() > 1 && [NODE_HEADERS, PEER_ROLES, ENTITY_NOUNS].iter().any(|list| contains_word(list, word))
    };
    name.len() > 1 && infer_role(name).is_some()
        || split_words(name).last().is_some_and(|word| is_known(word))
        || is_known(&get_stem(name))
}

/// Returns the entity type in a header: `customer` for `CustomerID`, and `gene` for `gene_2` and `gene_b`.
pub(super) fn get_stem(name: &str) -> String {
    let mut words = split_words(name);
    words.retain(|word| word.len() > 1 && !contains_word("id key no", word) && !word.starts_with(char::is_numeric));
    words.join("_")
}

/// Whether two endpoint headers suggest different entity types, as `customer_id` and `product_id` do.
pub(crate) fn suggests_distinct_types(names: [&str; 2]) -> bool {
    let [first, second] = names.map(get_stem);
    let is_entity_type = |stem: &str| !stem.is_empty() && !stem.split('_').any(|word| contains_word(PEER_ROLES, word));
    let is_endpoint = |name: &&str| infer_role(name).is_some_and(|(role, _)| Role::ENDPOINTS.contains(&role));
    // `start_station` and `end_station`, or `home_team` and `away_team`.
    let has_common_noun = first.contains('_') && first.rsplit('_').next() == second.rsplit('_').next();
    is_entity_type(&first)
        && is_entity_type(&second)
        && !first.ends_with(&second)
        && !second.ends_with(&first)
        && !has_common_noun
        && !names.iter().any(is_endpoint)
}

/// Whether the header `name` denotes a key column.
pub(super) fn is_key_header(name: &str) -> bool {
    split_words(name).last().is_some_and(|word| word == "id" || word == "key")
}
