//! The interface through which a miner measures its stored results in any graph.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Result;
use crate::graph::Graph;
use crate::pattern::graph::SmallGraph;
use crate::search::RunContext;

/// Some results of one run.
#[derive(Clone, Debug, Default)]
pub struct ResultIds {
    pub patterns: Vec<i64>,
    pub rules: Vec<i64>,
}

/// The index of a result's pattern or consequent among the sides of all results and, for a rule, that of its antecedent.
pub type SideIndices = (usize, Option<usize>);

/// Collects the distinct sides of results, so that each is counted once.
pub struct SideInterner<Side> {
    pub sides: Vec<Side>,
    pub results: Vec<SideIndices>,
    indices: FxHashMap<Side, usize>,
}

impl<Side> Default for SideInterner<Side> {
    fn default() -> Self {
        Self { sides: Vec::new(), results: Vec::new(), indices: FxHashMap::default() }
    }
}

impl<Side: Clone + Eq + Hash> SideInterner<Side> {
    pub fn add_result(&mut self, consequent: Side, antecedent: Option<Side>) {
        let mut intern_side = |side: Side| {
            *self.indices.entry(side).or_insert_with_key(|side| {
                self.sides.push(side.clone());
                self.sides.len() - 1
            })
        };
        let result = (intern_side(consequent), antecedent.map(intern_side));
        self.results.push(result);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measurement {
    pub support: u64,
    /// For a rule, the support of its antecedent. For a pattern, the number of nodes, steps or member graphs in which
    /// it could occur. A pattern with several variables may exceed it.
    pub total: u64,
}

impl Measurement {
    /// Returns the measurements of `results`, if a rule's support is that of its consequent.
    pub fn from_sides(sides: &[Self], results: &[SideIndices]) -> Vec<Self> {
        let measure_result = |&(consequent, antecedent): &SideIndices| {
            antecedent.map_or(sides[consequent], |side| Self { total: sides[side].support, ..sides[consequent] })
        };
        results.iter().map(measure_result).collect()
    }

    /// Returns NaN if `total` is 0.
    pub fn get_rate(self) -> f64 {
        if self.total == 0 { f64::NAN } else { self.support as f64 / self.total as f64 }
    }
}

/// What a result is about: hashes of its constants, fields or edge types. They identify near-duplicates.
#[derive(Clone, Debug, Default)]
pub struct ResultTerms {
    /// Empty for a pattern.
    pub premise: Vec<u64>,
    /// What a rule adds to its premise, or all terms of a pattern.
    pub conclusion: Vec<u64>,
    /// The number of further variables and intermediate nodes, which make the result harder to read.
    pub indirection_count: usize,
}

impl ResultTerms {
    pub fn hash_term(term: impl Hash) -> u64 {
        FxBuildHasher.hash_one(term)
    }

    pub fn from_pattern(conclusion: Vec<u64>, indirection_count: usize) -> Self {
        Self { premise: Vec::new(), conclusion, indirection_count }
    }

    /// Returns the terms of `results`, given those of their sides as patterns.
    pub fn from_sides(sides: &[Self], results: &[SideIndices]) -> Vec<Self> {
        let list_terms = |&(consequent, antecedent): &SideIndices| match antecedent {
            Some(antecedent) => Self::from_rule(&sides[antecedent], &sides[consequent]),
            None => sides[consequent].clone(),
        };
        results.iter().map(list_terms).collect()
    }

    fn from_rule(antecedent: &Self, consequent: &Self) -> Self {
        let added_terms = consequent.conclusion.iter().filter(|term| !antecedent.conclusion.contains(term));
        Self {
            premise: antecedent.conclusion.clone(),
            conclusion: added_terms.copied().collect(),
            indirection_count: antecedent.indirection_count.max(consequent.indirection_count),
        }
    }

    /// One term for each edge: its label and those of its endpoints.
    pub fn from_graph<Label: Copy + Hash + Ord>(graph: &SmallGraph<Label>) -> Self {
        let terms = graph.edges.iter().map(|edge| {
            let [source, target] = [edge.source, edge.target].map(|vertex| graph.vertices[vertex]);
            Self::hash_term((edge.label, source.min(target), source.max(target)))
        });
        Self::from_pattern(terms.collect(), graph.edges.len().saturating_sub(1))
    }
}

/// Measures results in a graph whose ids are unrelated to those of the mined graph. It is called concurrently.
pub type Measurer = Box<dyn Fn(&Arc<Graph>, &RunContext) -> Result<Vec<Measurement>> + Send + Sync>;

/// `terms` and the output of `measure` have the order of [`ResultIds`]: the patterns, and then the rules.
pub struct MeasurementPlan {
    pub terms: Vec<ResultTerms>,
    pub measure: Measurer,
    /// Whether the rates are per step or per event, so that they do not grow as a graph accumulates edges.
    pub has_rates_over_time: bool,
}
