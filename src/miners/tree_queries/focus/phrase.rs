//! A condition as an English predicate: "bought a Jazz track", and not a recital of its path.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::condition::Terminal;
use super::items::Items;
use super::typed_graph::TypedGraph;
use super::vocabulary::{
    get_event_verb, is_abstract_noun, is_buyer, is_classifier, is_container, is_event_line, is_location, is_person,
    is_product, is_seller, split_event_line, strip_key_word,
};
use crate::pattern::tree::{Arrow, AttributeTest, ValueSet};
use crate::text::{get_article, to_singular, to_verb_phrase, to_words};

pub(super) const BE: &str = "are";
pub(super) const HAVE: &str = "have";

/// A label that this many tables use to refer to one type is another name of that type.
const MIN_USUAL_ROLE_TABLES: usize = 4;

/// A predicate of a plural subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Phrase {
    pub verb: String,
    pub object: String,
    /// Whether each node has at most one such object, so that two phrases with the same start are about the same one.
    pub is_unique: bool,
}

/// One edge of a path, in lowercase words with singular nouns.
struct Hop {
    arrow: Arrow,
    role: String,
    near: String,
    far: String,
    is_to_one: bool,
    has_fan_in: bool,
    /// Whether most references to the target have this label, as `player` has for the people of a league.
    is_usual_role: bool,
}

struct PhraseBuilder<'a> {
    terminal: &'a Terminal,
    /// The name or value of the terminal, as a sentence shows it.
    value: String,
    /// Whether intermediate nodes may be left out.
    is_brief: bool,
}

/// Returns the phrase of each item. Brief wording is used unless it is the same for two items. If the full wording is
/// too, as with two link tables between the same tables, it also names the edges.
pub(super) fn describe_items(items: &Items) -> Vec<Phrase> {
    let describe = |id: u32, is_brief: bool| {
        let hops = items.get_path(id).relations.iter().map(|&relation| Hop::new(items.graph, relation)).collect_vec();
        let builder =
            PhraseBuilder { terminal: &items.get(id).condition.terminal, value: describe_value(items, id), is_brief };
        let phrase = builder.describe(&items.graph.get_noun(items.graph.focus_type), &hops);
        Phrase { is_unique: items.is_single_valued(items.get(id).feature), ..phrase }
    };
    let phrases = (0..items.items.len() as u32).map(|id| describe(id, true)).collect_vec();
    let counts = phrases.iter().counts();
    let choose_wording =
        |(id, phrase): (u32, &Phrase)| if counts[phrase] > 1 { describe(id, false) } else { phrase.clone() };
    let mut phrases = (0..).zip(&phrases).map(choose_wording).collect_vec();
    let counts = phrases.iter().cloned().counts();
    for (id, phrase) in (0..).zip(&mut phrases).filter(|(_, phrase)| counts[&**phrase] > 1) {
        let item = items.get(id);
        let labels = item.condition.steps.iter().filter_map(|step| step.edge_label.as_deref());
        let link_table = items.get_derived_field(item.feature).and_then(|field| field.get_edge_label());
        let route = labels.chain(link_table).filter(|label| !label.is_empty()).map(to_words).join(", ");
        phrase.object.extend((!route.is_empty()).then(|| format!(" (via {route})")));
    }
    phrases
}

/// The value, range or name in which the item's condition ends.
fn describe_value(items: &Items, id: u32) -> String {
    let condition = &items.get(id).condition;
    match &condition.terminal {
        Terminal::Attribute(test) => test.values.describe(),
        Terminal::Constant(name) => condition.steps.last().expect("a constant ends an edge").describe_name(name),
    }
}

impl Phrase {
    fn new(verb: impl Into<String>, object: impl Into<String>) -> Self {
        Self { verb: verb.into(), object: object.into(), is_unique: false }
    }

    /// The words that attach the object to a preceding `noun`: "with", "who bought", or none for "in Brazil".
    pub(super) fn format_link(&self, noun: &str, is_plural: bool) -> String {
        let pronoun = if is_person(noun) { "who" } else { "that" };
        match self.verb.as_str() {
            BE if !self.object.starts_with("the ") => String::new(),
            HAVE => "with ".to_owned(),
            verb if is_plural => format!("{pronoun} {verb} "),
            verb => format!("{pronoun} {} ", to_singular_verb(verb)),
        }
    }
}

impl Hop {
    fn new(graph: &TypedGraph, id: usize) -> Self {
        let (relation, index) = (&graph.relations[id], graph.get_index(id));
        let [near, far] = [relation.near_type, relation.far_type].map(|node_type| graph.get_noun(node_type));
        let words = split_event_line(to_words(graph.graph.label_name(relation.label)));
        // The column `salesRepEmployeeNumber` has the role "sales rep".
        let (role, target) = (strip_key_word(&words), if relation.arrow == Arrow::In { &near } else { &far });
        let short_role = role.strip_suffix(&format!(" {target}")).filter(|it| it.contains(' ') && role != words);
        let target_type = if relation.arrow == Arrow::In { relation.near_type } else { relation.far_type };
        let references = graph.relations[graph.find_relations(target_type)].iter().filter(|it| it.arrow == Arrow::In);
        let use_count = references.clone().filter(|it| it.label == relation.label).count();
        Self {
            is_usual_role: use_count >= MIN_USUAL_ROLE_TABLES && 2 * use_count > references.count(),
            arrow: relation.arrow,
            role: short_role.unwrap_or(&role).to_owned(),
            near,
            far,
            is_to_one: index.is_to_one,
            has_fan_in: index.has_fan_in,
        }
    }

    /// The verb in the singular, if the label is one. The name of a foreign key or of a link table is a noun.
    fn get_verb(&self) -> Option<String> {
        let words = self.role.split(' ').map(to_singular).collect_vec();
        let names_endpoint = [&self.near, &self.far]
            .iter()
            .any(|noun| noun.split(' ').any(|word| words.iter().any(|other| other == word)));
        let is_compound_noun = words.len() > 1
            && words.last().is_some_and(|last| last.len() > 2 && !["with", "from", "for"].contains(&last.as_str()));
        let verb = to_verb_phrase(&self.role);
        let is_noun = names_endpoint || is_compound_noun || is_abstract_noun(&self.role);
        (!self.role.is_empty() && !is_noun && !verb.starts_with("has ")).then_some(verb)
    }

    /// Whether the label says no more than the types of the endpoints do.
    fn is_generic(&self) -> bool {
        let role = to_singular(&self.role);
        let [has_near, has_far] = [&self.near, &self.far].map(|noun| role.contains(noun));
        let is_link_table = (has_near && has_far && self.near != self.far)
            || ((has_near || has_far || role == "line") && self.has_fan_in && !self.is_to_one);
        let target = if self.arrow == Arrow::In { &self.near } else { &self.far };
        role.is_empty()
            || self.is_usual_role
            || is_link_table
            || target.ends_with(&role)
            || role.ends_with(" via")
            || role.ends_with("num")
            || get_event_verb(&role).is_some()
    }

    fn is_plain_child(&self) -> bool {
        self.arrow == Arrow::In && !self.has_fan_in && self.is_generic() && self.far != "node"
    }

    fn is_plain_reference(&self) -> bool {
        self.arrow == Arrow::Out && self.is_to_one && self.is_generic()
    }
}

impl PhraseBuilder<'_> {
    /// What the condition says about `subject`, from which `hops` start.
    fn describe(&self, subject: &str, hops: &[Hop]) -> Phrase {
        let [hop, rest @ ..] = hops else {
            let Terminal::Attribute(test) = self.terminal else { unreachable!("a constant ends an edge") };
            return self.describe_attribute(subject, test);
        };
        if let Some(phrase) = self.describe_event(hops).filter(|_| self.is_brief) {
            return phrase;
        }
        let is_skippable =
            self.is_brief && hop.is_plain_reference() && !is_person(&hop.far) && get_event_verb(&hop.far).is_none();
        let is_address = hop.far == "address" || is_location(&hop.far);
        let ends_in_name = matches!(self.terminal, Terminal::Constant(_));
        match rest.first() {
            Some(next)
                if is_skippable
                    && next.is_plain_reference()
                    && (is_address || (ends_in_name && !is_location(&next.far))) =>
            {
                return self.describe(subject, rest);
            }
            // "An inventory with a rental with a payment" says no more than "a payment".
            Some(next)
                if is_skippable && next.is_plain_reference() && !is_location(&next.far) && !is_person(&next.far)
                    || self.is_brief && !is_person(&hop.far) && hop.is_plain_child() && next.is_plain_child() =>
            {
                return self.describe(subject, rest);
            }
            None if is_skippable && is_address && self.get_field().is_some_and(|field| is_location(&field)) => {
                return self.describe(subject, rest);
            }
            _ => {}
        }
        let is_name = rest.is_empty() && ends_in_name;
        let object = || self.describe_object(&hop.far, rest);
        let typed_object =
            || if is_name && hop.far != "node" { format!("the {} {}", hop.far, self.value) } else { object() };
        match (hop.get_verb(), hop.arrow) {
            (Some(verb), Arrow::In) => match to_participle(&verb) {
                Some(participle) => Phrase::new(BE, format!("{participle} by {}", object())),
                None => Phrase::new(HAVE, format!("an incoming '{}' link from {}", hop.role, object())),
            },
            (Some(verb), _) => Phrase::new(to_plural_verb(&verb), object()),
            (None, Arrow::In) if hop.far == "node" && hop.role.is_empty() => {
                Phrase::new(BE, format!("linked from {}", object()))
            }
            (None, _) if hop.far == "node" && hop.role.is_empty() => Phrase::new("link to", object()),
            (None, Arrow::In) if !hop.is_generic() => Phrase::new(BE, format!("the {} of {}", hop.role, object())),
            (None, Arrow::In) if is_container(&hop.far) && is_product(&hop.near) => {
                Phrase::new(BE, format!("in {}", typed_object()))
            }
            (None, Arrow::In) => Phrase::new(HAVE, typed_object()),
            (None, _) if is_container(&hop.near) && !hop.is_to_one && hop.is_generic() => {
                Phrase::new("contain", object())
            }
            (None, _) => {
                let role = if hop.is_generic() { &hop.far } else { &hop.role };
                match is_name {
                    true if is_location(role) && !role.contains(' ') => Phrase::new(BE, format!("in {}", object())),
                    true => Phrase::new(HAVE, format!("{role} {}", self.value)),
                    false => Phrase::new(HAVE, self.describe_object(role, rest)),
                }
            }
        }
    }

    /// Describes a path through orders, invoices and their lines by one verb.
    fn describe_event(&self, hops: &[Hop]) -> Option<Phrase> {
        let event_count = hops.iter().take_while(|hop| get_event_verb(&hop.far).is_some()).count();
        let (path, rest) = hops.split_at_checked(event_count + 1)?;
        let (subject, last) = (&path[0].near, &path[event_count]);
        let verb = get_event_verb(if event_count > 0 { &path[0].far } else { "" })
            .or(get_event_verb(&to_singular(&last.role)));
        let is_unlabelled_purchase =
            last.role.is_empty() && is_buyer(subject) && ["product", "item"].contains(&last.far.as_str());
        let verb = verb.or(is_unlabelled_purchase.then_some("bought"))?;
        let object = self.describe_object(&last.far, rest);
        let is_purchase = ["bought", "ordered"].contains(&verb);
        let is_product_like =
            is_product(&last.far) || (!is_person(&last.far) && (!is_purchase && event_count < 2 || !last.is_to_one));
        match subject {
            _ if is_product_like && is_buyer(subject) => Some(Phrase::new(verb, object)),
            _ if is_product_like && is_seller(subject) && is_purchase => Some(Phrase::new("sold", object)),
            _ if is_product_like && is_container(subject) && event_count == 1 && is_event_line(&path[0].far) => {
                Some(Phrase::new("contain", object))
            }
            _ if is_product(subject) && is_buyer(&last.far) && !verb.contains(' ') => {
                Some(Phrase::new(format!("were {verb} by"), object))
            }
            _ if is_product(subject) && is_seller(&last.far) && is_purchase => {
                Some(Phrase::new("were sold by", object))
            }
            _ => None,
        }
    }

    /// The noun phrase for a node, of which `hops` and the terminal say more.
    fn describe_object(&self, noun: &str, hops: &[Hop]) -> String {
        let classifier = match (hops, self.terminal) {
            ([], Terminal::Constant(_)) if self.is_key() => return format!("{noun} {}", self.value),
            ([], Terminal::Constant(_)) => return self.value.clone(),
            ([], Terminal::Attribute(AttributeTest { values: ValueSet::Text(_), .. })) => self.get_field(),
            ([hop], Terminal::Constant(_)) if hop.arrow == Arrow::Out && hop.is_generic() => Some(hop.far.clone()),
            _ => None,
        };
        if self.is_brief && !self.is_key() && classifier.is_some_and(|classifier| is_classifier(&classifier)) {
            return format!("{} {} {noun}", get_article(self.value.trim_start_matches('\'')), self.value);
        }
        if hops.is_empty() && self.get_field().is_some_and(|field| field == noun) {
            return format!("{noun} {}", self.value);
        }
        let phrase = self.describe(noun, hops);
        format!("{} {noun} {}{}", get_article(noun), phrase.format_link(noun, false), phrase.object)
    }

    /// Whether the terminal is a row without a display name.
    fn is_key(&self) -> bool {
        self.value.starts_with('#')
    }

    fn get_field(&self) -> Option<String> {
        if let Terminal::Attribute(test) = self.terminal { Some(to_words(&test.field)) } else { None }
    }

    fn describe_attribute(&self, subject: &str, test: &AttributeTest) -> Phrase {
        let field = to_words(&test.field);
        let flag = field
            .strip_prefix("is ")
            .or((field.ends_with("ed") && !field.ends_with("eed") || field == "active").then_some(&field));
        let truth = match test.values.format_cell().to_lowercase().as_str() {
            "1" | "true" | "yes" | "y" | "t" => Some(true),
            "0" | "false" | "no" | "n" | "f" => Some(false),
            _ => None,
        };
        match flag.zip(truth) {
            Some((flag, truth)) => Phrase::new(BE, format!("{}marked as {flag}", if truth { "" } else { "not " })),
            _ if field.is_empty() && is_container(subject) => Phrase::new("contain", &self.value),
            _ if is_location(&field) && !field.contains(' ') && matches!(test.values, ValueSet::Text(_)) => {
                Phrase::new(BE, format!("in {}", self.value))
            }
            _ => Phrase::new(HAVE, test.describe()),
        }
    }
}

/// The singular and the plural of the irregular verbs.
const AUXILIARY_VERBS: [[&str; 2]; 3] = [["is", "are"], ["has", "have"], ["was", "were"]];

fn map_first_word(text: &str, map: impl FnOnce(&str) -> String) -> String {
    let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    map(first) + rest
}

fn to_plural_verb(verb: &str) -> String {
    map_first_word(verb, |word| {
        AUXILIARY_VERBS
            .iter()
            .find(|forms| forms[0] == word)
            .map_or_else(|| to_singular(word), |forms| forms[1].to_owned())
    })
}

fn to_singular_verb(verb: &str) -> String {
    map_first_word(verb, |word| match AUXILIARY_VERBS.iter().find(|forms| forms[1] == word) {
        Some(forms) => forms[0].to_owned(),
        None if to_verb_phrase(word) == word => word.to_owned(),
        None => crate::text::to_plural(word),
    })
}

/// The past participle of a regular verb of one word.
fn to_participle(verb: &str) -> Option<String> {
    match verb.strip_suffix('s') {
        _ if verb.contains(' ') || verb == "eats" => None,
        Some(_) => Some(format!("{}ed", to_singular(verb).trim_end_matches('e'))),
        None => (verb.ends_with('d') || verb.ends_with('t')).then(|| verb.to_owned()),
    }
}
