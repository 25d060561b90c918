//! The exceptions of many focused rules, with what each exception has in place of the conclusion.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bits::{count_members, iter_members};
use super::condition::{Condition, Step, Terminal};
use super::evaluation::{compute_extents, index_graph, intersect_extents, load_conditions, resolve_steps};
use super::storage::ConditionReader;
use super::typed_graph::TypedGraph;
use super::vocabulary::strip_key_word;
use crate::Result;
use crate::graph::binning::parse_float;
use crate::pattern::tree::{Arrow, ValueSet};
use crate::report::RuleException;
use crate::statistics::ln_binomial_tail;
use crate::store::{Run, Store};
use crate::text::{format_decimal, format_value, to_singular, to_verb_phrase, to_words};

/// Cut points are arbitrary, so a number just outside a range is not suspect. At least this share of the column's
/// values must lie between the two. Likewise, a row among this share of a premise's range next to its cut point is not.
const MIN_RANGE_DISTANCE: f64 = 0.25;

/// Rules on ranges hold only by degree. One with a range among its conditions gives suspect rows if at most this share of
/// its cases are exceptions, and one with several ranges gives none.
const MAX_RANGE_EXCEPTION_SHARE: f64 = 0.02;

/// Rules that differ only in their values form a *family* if there are this many. If it has more than the share of
/// exceptions below, some of its rules have few by chance, unless they differ from it at this significance level.
const MIN_FAMILY_SIZE: u64 = 8;
const MAX_FAMILY_EXCEPTION_SHARE: f64 = 0.05;
const FAMILY_ALPHA: f64 = 0.05;

/// The totals of the significant rules from one feature to another.
#[derive(Default)]
struct Family {
    rule_count: u64,
    support: u64,
    case_count: u64,
}

impl Family {
    /// Whether a rule of the family may hold in `support` of `case_count` cases only because it has many rules.
    fn explains(&self, support: u64, case_count: u64) -> bool {
        let rate = self.support as f64 / self.case_count as f64;
        self.rule_count >= MIN_FAMILY_SIZE
            && 1.0 - rate > MAX_FAMILY_EXCEPTION_SHARE
            && ln_binomial_tail(support, case_count, rate) > (FAMILY_ALPHA / self.rule_count as f64).ln()
    }
}

/// The value that each focus node has at the end of one path, for one field or for the node itself.
struct SingleValues<'a> {
    /// For each focus node, 1 plus an index of `texts`, or 0 if it has no value.
    codes: Vec<u32>,
    texts: Vec<&'a str>,
    /// The numbers among `texts` in ascending order, each with the count of focus nodes up to it.
    numbers: Vec<(f64, usize)>,
}

/// Calls `visit` for the suspect exceptions of each of `rule_ids`, in that order.
pub(in crate::miners::tree_queries) fn visit_exceptions(
    store: &Store,
    run: &Run,
    rule_ids: &[i64],
    visit: &mut dyn FnMut(RuleException),
) -> Result<()> {
    let (contents, mut reader) = (store.load_graph(&run.graph)?, ConditionReader::new(store, run));
    let graph = &index_graph(&contents, run.options["focus"].as_str().unwrap_or_default())?;
    let rules: Vec<_> = rule_ids.iter().map(|&id| reader.read_rule_condition_ids(id)).try_collect()?;
    let conditions = load_conditions(&mut reader, rules.iter().flatten().copied())?;
    let (extents, mut values_by_feature) = (compute_extents(graph, &conditions, store.task())?, FxHashMap::default());
    let short_rules = reader.read_short_rules(run)?;
    let short_conditions = load_conditions(&mut reader, short_rules.iter().flat_map(|rule| rule.0))?;
    let mut families = FxHashMap::<_, Family>::default();
    for (ids, [support, case_count]) in short_rules {
        let family = families.entry(ids.map(|id| get_feature(&short_conditions[&id]))).or_default();
        family.rule_count += 1;
        family.support += support;
        family.case_count += case_count;
    }
    for (&rule_id, ids) in rule_ids.iter().zip(&rules) {
        store.task().check_cancelled()?;
        let (conclusion_id, premise_ids) = ids.split_last().expect("a rule has a conclusion");
        let conclusion @ Condition { steps, .. } = &conditions[conclusion_id];
        if is_beyond_neighbour(conclusion) {
            continue;
        }
        let mut exceptions = intersect_extents(graph, &extents, premise_ids);
        let case_count = count_members(&exceptions);
        exceptions.iter_mut().zip(&extents[conclusion_id]).for_each(|(word, satisfied)| *word &= !satisfied);
        let bounded_premises =
            premise_ids.iter().filter_map(|id| Some((&conditions[id], get_range(&conditions[id])?))).collect_vec();
        let exception_count = count_members(&exceptions);
        let is_strict = f64::from(exception_count) <= MAX_RANGE_EXCEPTION_SHARE * f64::from(case_count);
        let family = match premise_ids {
            [premise] => families.get(&[&conditions[premise], conclusion].map(get_feature)),
            _ => None,
        };
        if bounded_premises.len() > usize::from(is_strict)
            || family.is_some_and(|family| family.explains((case_count - exception_count).into(), case_count.into()))
        {
            continue;
        }
        for condition in bounded_premises.iter().map(|premise| premise.0).chain([conclusion]) {
            let feature @ (steps, field) = get_feature(condition);
            values_by_feature.entry(feature).or_insert_with(|| SingleValues::find(graph, steps, field));
        }
        let (values, range) = (&values_by_feature[&get_feature(conclusion)], get_range(conclusion));
        let is_marginal = |member: usize| {
            bounded_premises.iter().any(|&(premise, range)| {
                values_by_feature[&get_feature(premise)]
                    .as_ref()
                    .is_some_and(|values| values.is_near_bound(member, range))
            })
        };
        let expected = describe_expected(conclusion, values.is_some());
        for member in iter_members(&exceptions) {
            let found = values.as_ref().map(|values| values.get_text(member));
            let is_distant = |range| {
                let number = found.flatten().and_then(parse_float);
                values.as_ref().zip(number).is_some_and(|(values, number)| values.is_distant(number, range))
            };
            if range.is_none_or(is_distant) && !is_marginal(member) {
                let found = found.map(|text| text.map_or("no value".to_owned(), |text| format_name(text, steps)));
                let node = graph.get_members(graph.focus_type)[member];
                visit(RuleException { rule_id, node, expected: expected.clone(), found });
            }
        }
    }
    Ok(())
}

/// Returns the path of `condition`, and the field at its end unless it ends in a constant.
fn get_feature(Condition { steps, terminal }: &Condition) -> (&[Step], Option<&str>) {
    (steps, if let Terminal::Attribute(test) = terminal { Some(&test.field) } else { None })
}

fn get_range(condition: &Condition) -> Option<[f64; 2]> {
    match &condition.terminal {
        Terminal::Attribute(test) if matches!(test.values, ValueSet::Range { .. }) => test.values.to_interval(),
        _ => None,
    }
}

/// Whether `condition` is about an attribute or an edge of another node. If it fails, the fault may be in that node.
fn is_beyond_neighbour(condition: &Condition) -> bool {
    condition.steps.len() + usize::from(matches!(condition.terminal, Terminal::Attribute(_))) > 1
}

/// `text` is a number or a text of an attribute, or the name of the node at the end of `steps`.
fn format_name(text: &str, steps: &[Step]) -> String {
    match steps.last() {
        _ if parse_float(text).is_some() => format_decimal(text),
        Some(step) => step.describe_name(text),
        None => format_value(text),
    }
}

/// `unit price 1.99` or `genre Rock`. A foreign key is named by its role, such as `origin`, and not by its table.
fn describe_expected(Condition { steps, terminal }: &Condition, is_single_valued: bool) -> String {
    let get_noun = |step: &Step| {
        let role = step.edge_label.as_ref().filter(|_| is_single_valued && step.arrow == Arrow::Out);
        let role = role.filter(|role| !role.is_empty() && to_verb_phrase(role).starts_with("has "));
        let noun = role.or(step.node_label.as_ref()).or(step.edge_label.as_ref());
        to_singular(&strip_key_word(&to_words(noun.map_or("node", String::as_str))))
    };
    match (terminal, steps.last().map(get_noun)) {
        (Terminal::Attribute(test), _) => test.describe(),
        (Terminal::Constant(name), noun) => format!("{} {}", noun.unwrap_or_default(), format_name(name, steps)),
    }
}

impl<'a> SingleValues<'a> {
    /// Returns `None` if a node can have several values. Without `field`, a value is the name of the path's last node.
    fn find(graph: &TypedGraph<'a>, steps: &[Step], field: Option<&str>) -> Option<Self> {
        let relations =
            resolve_steps(graph, steps).filter(|ids| ids.iter().all(|&id| graph.get_index(id).is_to_one))?;
        let (contents, end_type) = (graph.graph, graph.get_end_type(&relations));
        let end_nodes = graph.get_members(end_type);
        let (texts, end_codes): (Vec<_>, Vec<_>) = match field {
            None => end_nodes.iter().map(|&node| contents.node_name(node)).zip(1u32..).unzip(),
            Some("") => return None,
            Some(field) => {
                let groups = graph.cells.find_groups(end_type, contents.find_field(field));
                let mut codes = vec![0; end_nodes.len()];
                for (code, group) in (1..).zip(groups) {
                    for &node in graph.cells.get_nodes(group) {
                        if std::mem::replace(&mut codes[node as usize], code) > 0 {
                            return None;
                        }
                    }
                }
                (groups.iter().map(|group| contents.get_attribute(group.attribute).value).collect(), codes)
            }
        };
        let (codes, mut counts) = (graph.propagate_back(&relations, end_codes, u32::max), vec![0; texts.len() + 1]);
        for &code in &codes {
            counts[code as usize] += 1;
        }
        let numbers = texts.iter().zip(&counts[1..]).filter_map(|(text, &count)| Some((parse_float(text)?, count)));
        let (mut numbers, mut total) = (numbers.sorted_unstable_by(|a, b| a.0.total_cmp(&b.0)).collect_vec(), 0);
        for (_, count) in &mut numbers {
            total += *count;
            *count = total;
        }
        Some(Self { codes, texts, numbers })
    }

    fn get_text(&self, member: usize) -> Option<&'a str> {
        Some(self.texts[self.codes[member].checked_sub(1)? as usize])
    }

    /// The number of focus nodes whose number satisfies `is_below`, which must hold up to some number.
    fn count_below(&self, is_below: impl Fn(f64) -> bool) -> f64 {
        self.numbers[..self.numbers.partition_point(|it| is_below(it.0))].last().map_or(0.0, |it| it.1 as f64)
    }

    /// Whether the number of `member`, which is in the range, is among the values closest to one of its cut points.
    fn is_near_bound(&self, member: usize, [min, max]: [f64; 2]) -> bool {
        let Some(number) = self.get_text(member).and_then(parse_float) else { return false };
        let count_between = |low: f64, high: f64| self.count_below(|it| it <= high) - self.count_below(|it| it < low);
        let margin = MIN_RANGE_DISTANCE * count_between(min, max);
        min > f64::MIN && count_between(min, number) < margin || max < f64::MAX && count_between(number, max) < margin
    }

    fn is_distant(&self, number: f64, [min, max]: [f64; 2]) -> bool {
        let [low, high] = if number < min { [number, min] } else { [max, number] };
        let count = self.count_below(|it| it < high) - self.count_below(|it| it <= low);
        count >= MIN_RANGE_DISTANCE * self.count_below(|_| true)
    }
}
