//! Selects the significant differences that a summary shows: one for each cause.

use itertools::Itertools;

use super::evaluation::TestedDifference;
use super::measurement::ResultTerms;
use crate::search::HIGHLIGHT_COUNT;

/// The factors of the score for each term, for each indirection, and for a rule, which says more than its pattern.
const TERM_FACTOR: f64 = 0.85;
const INDIRECTION_FACTOR: f64 = 0.5;
const RULE_FACTOR: f64 = 1.25;

/// Two differences whose half-samples correlate this strongly have largely the same rows as their cause.
const MIN_DUPLICATE_CORRELATION: f64 = 0.7;

/// The same for two differences that have a term in common.
const MIN_RELATED_CORRELATION: f64 = 0.35;

impl TestedDifference {
    pub(crate) fn get_score(&self) -> f64 {
        let ResultTerms { premise, conclusion, indirection_count } = &self.terms;
        let rule_factor = if premise.is_empty() { 1.0 } else { RULE_FACTOR };
        let term_factor = TERM_FACTOR.powi((premise.len() + conclusion.len()) as i32);
        self.evidence * rule_factor * term_factor * INDIRECTION_FACTOR.powi(*indirection_count as i32)
    }

    fn list_terms(&self) -> Vec<u64> {
        [&self.terms.premise[..], &self.terms.conclusion].concat()
    }
}

/// One line of the summary.
struct SummaryLine<'a> {
    index: usize,
    difference: &'a TestedDifference,
    terms: Vec<u64>,
    /// The sets of terms that are known to have changed: the conclusion, and each part that changed by itself.
    changed_terms: Vec<Vec<u64>>,
    similar_count: u64,
}

fn is_subset(part: &[u64], whole: &[u64]) -> bool {
    !part.is_empty() && part.iter().all(|term| whole.contains(term))
}

impl SummaryLine<'_> {
    /// Counts `candidate` and returns true if this line accounts for it.
    fn absorb_candidate(&mut self, candidate: &TestedDifference, terms: &[u64]) -> bool {
        let (is_part, is_implied) =
            (is_subset(terms, &self.terms), self.changed_terms.iter().any(|changed| is_subset(changed, terms)));
        if is_part && !is_implied {
            self.changed_terms.push(terms.to_vec());
        }
        let has_common_term = terms.iter().any(|term| self.terms.contains(term));
        let min_correlation = if has_common_term { MIN_RELATED_CORRELATION } else { MIN_DUPLICATE_CORRELATION };
        let is_similar = is_part
            || is_implied
            || self.difference.replicates.correlate(&candidate.replicates).abs() >= min_correlation;
        self.similar_count += u64::from(is_similar);
        is_similar
    }
}

/// Returns, in rank order, the index of each selected one of `candidates` and the number of its near-duplicates.
pub(crate) fn select_differences(differences: &[TestedDifference], candidates: &[usize]) -> Vec<(usize, u64)> {
    let get_score = |index: usize| differences[index].get_score();
    let mut lines = Vec::<SummaryLine>::new();
    for &index in candidates.iter().sorted_by(|&&left, &&right| get_score(right).total_cmp(&get_score(left))) {
        let (difference, terms) = (&differences[index], differences[index].list_terms());
        if !lines.iter_mut().any(|line| line.absorb_candidate(difference, &terms)) && lines.len() < HIGHLIGHT_COUNT {
            let changed_terms = vec![difference.terms.conclusion.clone()];
            lines.push(SummaryLine { index, difference, terms, changed_terms, similar_count: 0 });
        }
    }
    lines.iter().map(|line| (line.index, line.similar_count)).collect()
}
