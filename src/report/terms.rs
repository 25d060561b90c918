//! The nodes, labels and conditions that each result of a run consists of.

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::graph::NodeId;
use crate::store::{ResultKind, Run, Store};

/// A node, a member, a label or a condition. The two highest bits hold which, and the third marks a conclusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term(u32);

const CONCLUSION_BIT: u32 = 1 << 29;
const MEMBER_TAG: u32 = 1 << 30;
const TEXT_TAG: u32 = 2 << 30;
const INDEX_MASK: u32 = CONCLUSION_BIT - 1;

/// The slot of an absent side. Its list of terms is empty.
const NO_SLOT: u32 = u32::MAX;

impl Term {
    /// A node that a result names.
    pub fn from_node(node: NodeId) -> Self {
        Self(node.0)
    }

    /// A node that a result covers, for [`CoverageMethod::Members`].
    pub fn from_member(node: NodeId) -> Self {
        Self(MEMBER_TAG | node.0)
    }

    /// Assigns a term of a rule to its consequent.
    pub fn to_conclusion(self) -> Self {
        Self(self.0 | CONCLUSION_BIT)
    }

    fn is_conclusion(self) -> bool {
        self.0 & CONCLUSION_BIT != 0
    }

    fn get_text_index(self) -> Option<usize> {
        (self.0 & TEXT_TAG != 0).then_some((self.0 & INDEX_MASK) as usize)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    Label,
    Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Antecedent,
    /// What the consequent adds to the antecedent.
    Consequent,
}

/// How the results that cover a node, and the rules that it breaks, are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CoverageMethod {
    /// By [`Reporter::list_matches`](super::Reporter::list_matches), for the highest-ranked results only.
    Search,
    /// A result covers the nodes that satisfy all of its conditions. A node breaks a rule if it satisfies only those
    /// of the antecedent.
    Conditions,
    /// As [`Self::Conditions`], but a result covers only the nodes of its [`Term::from_member`] terms.
    Members,
}

/// The stored structure of a result.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StoredRow<'a> {
    pub kind: ResultKind,
    pub id: i64,
    pub antecedent_id: Option<i64>,
    pub consequent_id: Option<i64>,
    pub family: Option<i64>,
    /// JSON, or an empty string for NULL.
    pub detail: &'a str,
}

/// Pushes the terms of one result. It is called for all patterns before any rule. A rule also has the terms of the
/// patterns that are its sides, without pushing them.
pub type TermReader<'a> = Box<dyn FnMut(StoredRow, &mut TermIndex) -> Result<()> + 'a>;

/// The number of results with a label or a condition.
#[derive(Clone, Debug)]
pub struct TermCount<'a> {
    pub kind: TermKind,
    pub text: &'a str,
    /// Set for a condition of rules.
    pub side: Option<Side>,
    pub result_count: u64,
}

/// The own terms of a result, as a range of [`TermIndex::terms`], and the slots of its two patterns.
#[derive(Clone, Copy, Debug)]
struct Slot {
    start: usize,
    length: u32,
    sides: [u32; 2],
}

/// The slot of a result is its offset. The results of a parent run follow those of the run.
#[derive(Debug)]
pub struct TermIndex {
    id_ranges: Vec<RangeInclusive<i64>>,
    result_count: usize,
    has_named_nodes: bool,
    has_conclusions: bool,
    slots: Vec<Slot>,
    terms: Vec<Term>,
    texts: Vec<(TermKind, String)>,
    /// By [`TermKind`].
    terms_by_text: [FxHashMap<String, Term>; 2],
}

/// Returns the indices below `length` for which `predicate` holds. It is evaluated in parallel.
fn collect_bit_set(length: usize, predicate: impl Fn(usize) -> bool + Sync) -> FixedBitSet {
    const BLOCK_BITS: usize = usize::BITS as usize;
    let collect_block = |start: usize| {
        (start..length.min(start + BLOCK_BITS))
            .fold(0, |block, index| block | usize::from(predicate(index)) << (index - start))
    };
    let blocks: Vec<usize> =
        (0..length).into_par_iter().step_by(BLOCK_BITS).with_min_len(256).map(collect_block).collect();
    FixedBitSet::with_capacity_and_blocks(length, blocks)
}

impl TermIndex {
    pub(super) fn build(store: &Store, run: &Run, mut read_terms: TermReader) -> Result<Self> {
        let parent = run.parent.map(|id| store.get_run(Some(id))).transpose()?;
        let id_ranges = [run].into_iter().chain(&parent).map(|run| run.ids.clone()).collect_vec();
        let slot_count = id_ranges.iter().map(|ids| ids.clone().count()).sum();
        let mut index = Self {
            id_ranges,
            result_count: run.ids.clone().count(),
            has_named_nodes: false,
            has_conclusions: false,
            slots: vec![Slot { start: 0, length: 0, sides: [NO_SLOT; 2] }; slot_count],
            terms: Vec::new(),
            texts: Vec::new(),
            terms_by_text: Default::default(),
        };
        let parent_scan = parent.as_ref().map(|parent| (parent, ResultKind::Pattern));
        for (run, kind) in parent_scan.into_iter().chain(ResultKind::ALL.map(|kind| (run, kind))) {
            let columns = match kind {
                ResultKind::Pattern => "NULL, NULL, family",
                ResultKind::Rule => "antecedent_id, consequent_id, family",
                ResultKind::Anomaly => "NULL, NULL, NULL",
            };
            let sql = format!("SELECT id, {columns}, detail FROM {} WHERE id BETWEEN ? AND ?", kind.table_name());
            let mut statement = store.connection().prepare(&sql)?;
            let mut rows = statement.query([run.ids.start(), run.ids.end()])?;
            while let Some(row) = rows.next()? {
                store.task().check_cancelled()?;
                let (id, antecedent_id, consequent_id, family) = row.try_into()?;
                let (detail, start) = (row.get_ref(4)?.as_str().unwrap_or_default(), index.terms.len());
                read_terms(StoredRow { kind, id, antecedent_id, consequent_id, family, detail }, &mut index)?;
                let sides = [antecedent_id, consequent_id].map(|id| id.map_or(NO_SLOT, |id| index.find_slot(id)));
                let slot = index.find_slot(id) as usize;
                index.slots[slot] = Slot { start, length: (index.terms.len() - start) as u32, sides };
            }
        }
        index.terms.shrink_to_fit();
        index.has_conclusions = index.terms.iter().any(|term| term.is_conclusion());
        index.has_named_nodes = index.terms.iter().any(|term| term.0 < MEMBER_TAG);
        Ok(index)
    }

    /// Returns the term of a label or a condition, and adds it if it is new.
    pub fn intern_text(&mut self, kind: TermKind, text: &str) -> Term {
        self.find_text(kind, text).unwrap_or_else(|| {
            let term = Term(TEXT_TAG | self.texts.len() as u32);
            self.texts.push((kind, text.to_owned()));
            self.terms_by_text[kind as usize].insert(text.to_owned(), term);
            term
        })
    }

    /// Adds `term` to the result that is being read.
    pub fn push_term(&mut self, term: Term) {
        self.terms.push(term);
    }

    /// Adds a label or a condition to the result that is being read, unless `text` is empty.
    pub fn push_text(&mut self, kind: TermKind, text: &str) {
        if !text.is_empty() {
            let term = self.intern_text(kind, text);
            self.terms.push(term);
        }
    }

    /// Adds the terms of a pattern as conclusions, even those that the antecedent has too.
    pub fn push_conclusions(&mut self, pattern_id: i64) {
        let terms = self.get_own_terms(self.find_slot(pattern_id)).to_vec();
        self.terms.extend(terms.into_iter().map(Term::to_conclusion));
    }

    pub fn find_text(&self, kind: TermKind, text: &str) -> Option<Term> {
        self.terms_by_text[kind as usize].get(text).copied()
    }

    /// Iterates over all labels and conditions.
    pub fn iter_texts(&self) -> impl Iterator<Item = (TermKind, &str)> + Clone {
        self.texts.iter().map(|(kind, text)| (*kind, text.as_str()))
    }

    pub(super) fn has_named_nodes(&self) -> bool {
        self.has_named_nodes
    }

    fn find_slot(&self, id: i64) -> u32 {
        let mut ranges = self.id_ranges.iter().zip([0, self.result_count]);
        let range = ranges.find(|(ids, _)| ids.contains(&id));
        range.map_or(NO_SLOT, |(ids, first_slot)| (id - ids.start()) as u32 + first_slot as u32)
    }

    #[inline]
    fn get_own_terms(&self, slot: u32) -> &[Term] {
        self.slots.get(slot as usize).map_or(&[], |slot| &self.terms[slot.start..][..slot.length as usize])
    }

    /// Returns the terms of the result at `offset`, then those of its antecedent and of its consequent.
    fn get_term_lists(&self, offset: u32) -> [&[Term]; 3] {
        let [antecedent, consequent] = self.slots[offset as usize].sides;
        [offset, antecedent, consequent].map(|slot| self.get_own_terms(slot))
    }

    /// Returns the nodes that the result `id` names.
    pub fn list_named_nodes(&self, id: i64) -> Vec<NodeId> {
        let slot = Some(self.find_slot(id)).filter(|&slot| slot != NO_SLOT);
        let terms = slot.into_iter().flat_map(|slot| self.get_term_lists(slot)).flatten();
        terms.filter(|term| term.0 < MEMBER_TAG).map(|term| NodeId(term.0 & INDEX_MASK)).unique().collect()
    }

    /// Returns each rule that has `pattern_id` as a side, and whether that side is the antecedent.
    pub fn find_rules(&self, pattern_id: i64) -> Vec<(i64, bool)> {
        let pattern = self.find_slot(pattern_id);
        let rules = self.id_ranges[0].clone().zip(&self.slots).filter(|(_, slot)| slot.sides.contains(&pattern));
        rules.filter(|_| pattern != NO_SLOT).map(|(id, slot)| (id, slot.sides[0] == pattern)).collect()
    }

    /// Returns the offsets of the results that have `term` on `side`, or on either side. All terms of a pattern count
    /// as its antecedent.
    pub fn find_results(&self, term: Term, side: Option<Side>) -> FixedBitSet {
        let find_slots = |term: Term| {
            let contains_term = |slot| {
                self.get_own_terms(slot as u32).iter().fold(false, |is_found, &other| is_found | (other == term))
            };
            collect_bit_set(self.slots.len(), contains_term)
        };
        let premises = find_slots(term);
        let conclusions = if self.has_conclusions { find_slots(term.to_conclusion()) } else { FixedBitSet::new() };
        collect_bit_set(self.result_count, |offset| {
            let [in_antecedent, in_consequent] = self.slots[offset].sides.map(|slot| premises.contains(slot as usize));
            let is_premise = premises.contains(offset) || in_antecedent;
            let is_conclusion = conclusions.contains(offset) || in_consequent && !is_premise;
            match side {
                None => is_premise || is_conclusion,
                Some(Side::Antecedent) => is_premise,
                Some(Side::Consequent) => is_conclusion,
            }
        })
    }

    /// For a node that satisfies exactly `conditions`, returns the offsets of the results of which it satisfies all
    /// conditions, and of those of which it satisfies only the antecedent.
    pub(super) fn test_conditions(&self, conditions: &[String]) -> [FixedBitSet; 2] {
        let mut is_failed = self.texts.iter().map(|(kind, _)| *kind == TermKind::Condition).collect_vec();
        let satisfied_terms = conditions.iter().filter_map(|text| self.find_text(TermKind::Condition, text));
        satisfied_terms.filter_map(Term::get_text_index).for_each(|index| is_failed[index] = false);
        let failed_slots = collect_bit_set(self.slots.len(), |slot| {
            self.get_own_terms(slot as u32)
                .iter()
                .filter_map(|term| term.get_text_index())
                .any(|index| is_failed[index])
        });
        [false, true].map(|fails_consequent| {
            collect_bit_set(self.result_count, |offset| {
                let [antecedent, consequent] = self.slots[offset].sides.map(|slot| slot as usize);
                !failed_slots.contains(offset)
                    && !failed_slots.contains(antecedent)
                    && failed_slots.contains(consequent) == fails_consequent
            })
        })
    }

    /// Counts the labels and conditions of the results at `offsets`, which are of this `kind`. The most frequent come first.
    pub fn count_terms(&self, kind: ResultKind, offsets: &[u32]) -> Vec<TermCount<'_>> {
        // For each text and side: the number of results, and the last result that was counted.
        let mut counts = vec![[(0, NO_SLOT); 2]; self.texts.len()];
        for &offset in offsets {
            let [own_terms, antecedent, consequent] = self.get_term_lists(offset);
            for (terms, is_consequent) in [(own_terms, false), (antecedent, false), (consequent, true)] {
                for &term in terms {
                    let Some(index) = term.get_text_index() else { continue };
                    let is_added = term.is_conclusion() || is_consequent && counts[index][0].1 != offset;
                    let (count, last_offset) =
                        &mut counts[index][usize::from(is_added && self.texts[index].0 == TermKind::Condition)];
                    *count += u64::from(std::mem::replace(last_offset, offset) != offset);
                }
            }
        }
        let term_counts = self.iter_texts().zip(counts).flat_map(|((term_kind, text), counts)| {
            let has_sides = kind == ResultKind::Rule && term_kind == TermKind::Condition;
            [Side::Antecedent, Side::Consequent].into_iter().zip(counts).map(move |(side, (result_count, _))| {
                TermCount { kind: term_kind, text, side: has_sides.then_some(side), result_count }
            })
        });
        let term_counts = term_counts.filter(|term| term.result_count > 0);
        term_counts.sorted_by_key(|term| (std::cmp::Reverse(term.result_count), term.text)).collect()
    }
}
