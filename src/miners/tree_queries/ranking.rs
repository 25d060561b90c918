//! Selection of the summary: the strongest results that are not near-duplicates of each other.

use std::cmp::Reverse;

use itertools::Itertools;

use super::catalog::Catalog;
use super::excerpt::GraphView;
use super::highlight_text::{CandidateKind, SentenceForm, describe_equivalent_nodes, describe_similar_rules};
use super::obvious::check_implication;
use super::query_ref::QueryRef;
use crate::levelwise::{QueryMatcher, ResolvedQuery};
use crate::pattern::tree::{Arrow, Column, Key, NodeKind, Template};
use crate::search::{Candidacy, DiverseSelection, HIGHLIGHT_COUNT, Scored, TopK, count_shared};
use crate::store::{HighlightEntry, MAX_VARIANTS};

/// The number of top-scoring results from which the summary is selected.
const SHORTLIST_SIZE: usize = 50_000;

/// Bounds the total number of nodes and answers visited while matching candidates.
const MATCHING_BUDGET: usize = 20_000_000;

/// The maximum number of lines that name one constant.
const MAX_CONSTANT_OCCURRENCES: usize = 2;

/// The maximum number of results with the same edge directions and labels. With one edge label, each is about another
/// group of nodes. With several, they are instances of one relation between the labels, so fewer are listed.
const MAX_RESULTS_PER_FORM: usize = 1 + MAX_VARIANTS;
const MAX_RESULTS_PER_MIXED_FORM: usize = 3;

/// The maximum number of variants in all lines.
const MAX_VARIANT_COUNT: usize = 12;

/// The number of lines that rules with several conditions get, if there are that many.
const LARGER_RULE_LINES: usize = 3;

/// Significant patterns are added to a summary that has fewer rules.
const MIN_LINES: usize = 5;

/// A result with fewer answers than the first value is listed only if its score is at least that share of the best one.
const MIN_SCORE_SHARES: [(u64, f64); 2] = [(10, 0.5), (30, 0.2)];

/// An incoming edge is the mirror image of an outgoing one if this share of the answers has both.
const MIN_MUTUAL_SHARE: f64 = 0.8;

/// A tested result is listed only if its support is at least this multiple of the expected support.
const MIN_SUPPORT_RATIO: f64 = 1.25;

/// A one-variable query in the catalog, or a rule with that consequent.
pub(super) struct Candidate {
    pub entry_index: usize,
    pub row: usize,
    /// The number of edges at the variable.
    pub branch_count: usize,
    pub kind: CandidateKind,
}

/// The candidates among some rules, with ids relative to the first rule.
#[derive(Default)]
pub(super) struct RuleCandidates {
    pub preferred: Vec<Scored<Candidate>>,
    /// The non-obvious rules from a user's antecedent, with their supports. An untested run lists them if no preferred
    /// rule qualifies.
    pub fallback: Vec<Scored<u64>>,
}

/// The rank score of a significant result, or `None` if its effect is too small. It is -ln p, halved for each
/// existential node, because a query that names its nodes is more specific. `confidence` ranks a rule above its converse.
pub(super) fn compute_rank_score(
    template: &Template,
    support: u64,
    expected_support: f64,
    ln_p_value: f64,
    confidence: f64,
) -> Option<f64> {
    let discount = 0.5f64.powi(template.count_nodes(NodeKind::Existential) as i32);
    let has_large_effect = support as f64 >= MIN_SUPPORT_RATIO * expected_support;
    has_large_effect.then(|| -ln_p_value * discount + confidence * 1e-3)
}

pub(super) struct ResultRanking {
    /// The rules with one condition, and those with several.
    rules: [TopK<Scored<Candidate>>; 2],
    /// The bits of the non-negative score, the support, and the id.
    fallback: TopK<(Reverse<u64>, Reverse<u64>, i64)>,
    has_user_antecedent: bool,
}

impl ResultRanking {
    pub(super) fn new(has_user_antecedent: bool) -> Self {
        Self {
            rules: [(); 2].map(|()| TopK::new(SHORTLIST_SIZE)),
            fallback: TopK::new(HIGHLIGHT_COUNT),
            has_user_antecedent,
        }
    }

    /// `first_id` is the id of the first rule of `candidates`.
    pub(super) fn add_rules(&mut self, first_id: i64, candidates: RuleCandidates) {
        for candidate in candidates.preferred {
            let is_larger = candidate.item.branch_count > 2;
            self.rules[usize::from(is_larger && !self.has_user_antecedent)]
                .insert(Scored { id: first_id + candidate.id, ..candidate });
        }
        // `max` maps an unknown score, which is NaN, to 0. Non-negative floats have the same order as their bits.
        self.fallback.extend(candidates.fallback.into_iter().map(|Scored { score, id, item: support }| {
            (Reverse(score.max(0.0).to_bits()), Reverse(support), first_id + id)
        }));
    }

    pub(super) fn list_fallback_ids(&self) -> Vec<i64> {
        self.fallback.iter().sorted().map(|&(_, _, id)| id).collect()
    }

    /// Returns the lines of the summary. Only the ids in `stored_ids` and the scores from `min_score` qualify.
    pub(super) fn select_highlights(
        self,
        catalog: &Catalog,
        stored_ids: std::ops::Range<i64>,
        min_score: f64,
    ) -> Vec<HighlightEntry> {
        let [small_rules, larger_rules] = self.rules.map(|shortlist| {
            let mut rules = shortlist.into_sorted_vec();
            rules.retain(|rule| rule.score >= min_score && stored_ids.contains(&rule.id));
            rules
        });
        let mut selector = SummarySelector {
            catalog,
            has_user_antecedent: self.has_user_antecedent,
            is_targeted: self.has_user_antecedent || catalog.options.mention.is_some(),
            budget: MATCHING_BUDGET,
            selection: DiverseSelection::default(),
            similar_constants: Vec::new(),
        };
        let small_line_count = HIGHLIGHT_COUNT - if larger_rules.is_empty() { 0 } else { LARGER_RULE_LINES };
        selector.add_lines(small_line_count, &small_rules);
        selector.add_lines(HIGHLIGHT_COUNT, &larger_rules);
        selector.add_lines(HIGHLIGHT_COUNT, &small_rules);
        if count_lines(&selector.selection) < MIN_LINES {
            let line_count = if selector.selection.is_empty() { HIGHLIGHT_COUNT } else { MIN_LINES };
            let patterns = list_significant_patterns(catalog, &stored_ids);
            selector.add_lines(line_count, &patterns);
        }
        if catalog.tester.is_some() {
            selector.count_duplicates(&small_rules);
        }
        let lines = selector.selection.into_representatives().into_iter().enumerate();
        HighlightEntry::group_by_form(lines.map(|(index, line)| {
            let LineSignature { query, constants, ref answers, ref sentence_form, .. } = line.item;
            let similar_constants =
                selector.similar_constants.iter().filter(|entry| entry.0 == index).map(|entry| entry.1);
            let similar_constants = similar_constants.filter(|constant| !constants.contains(constant));
            let remark = describe_equivalent_nodes(catalog.view, query, answers)
                .or_else(|| describe_similar_rules(catalog.view.get_graph(), similar_constants));
            // The lines of a targeted run are what the user asked for, so none becomes a variant.
            let form = (sentence_form.branches.clone(), selector.is_targeted.then_some(index));
            let variant_text = sentence_form.format_variant(catalog.view.get_graph());
            (HighlightEntry { remark, ..line.into() }, form, variant_text)
        }))
    }
}

/// The significant patterns with two edges, in rank order.
fn list_significant_patterns(catalog: &Catalog, stored_ids: &std::ops::Range<i64>) -> Vec<Scored<Candidate>> {
    let (Some(tester), mut shortlist) = (&catalog.tester, TopK::new(SHORTLIST_SIZE)) else { return Vec::new() };
    for (entry_index, entry) in
        catalog.entries.iter().enumerate().filter(|(_, entry)| entry.template.tree.node_count() == 3)
    {
        for (row, &test) in entry.tests.iter().enumerate() {
            if let Some(id) = entry.stored_rows.get_pattern_id(row).filter(|id| stored_ids.contains(id))
                && tester.adjust_query_test(&entry.template, test).is_significant(tester.alpha)
                && let support = entry.table.as_table().count(row)
                && let Some(score) =
                    compute_rank_score(&entry.template, support, test.expected_support, test.ln_p_value, 0.0)
            {
                shortlist.insert(Scored {
                    score,
                    id,
                    item: Candidate { entry_index, row, branch_count: 2, kind: CandidateKind::Pattern },
                });
            }
        }
    }
    shortlist.into_sorted_vec()
}

/// The properties of a summary line with which later candidates are compared.
struct LineSignature<'a> {
    query: QueryRef<'a>,
    constants: &'a [u32],
    /// The direction and label of each edge at the variable, sorted.
    form: Vec<(Arrow, Option<u32>)>,
    sentence_form: SentenceForm,
    /// Whether it has the sentence form of an earlier result.
    is_variant: bool,
    /// Whether two edges lead to the same constant.
    repeats_constant: bool,
    /// What a rule adds, in canonical form.
    conclusion: Option<(Key, Template)>,
    answers: Vec<u32>,
}

impl LineSignature<'_> {
    /// Whether both lines describe the same group of nodes. A larger rule refines a smaller one, so it is no duplicate.
    fn has_similar_answers(&self, other: &Self) -> bool {
        let shared_count = count_shared(&self.answers, &other.answers);
        let shares_constant = self.constants.iter().any(|constant| other.constants.contains(constant));
        let is_covered_by = |line: &Self, by: &Self| {
            !line.constants.is_empty()
                && line.constants.iter().all(|constant| by.answers.binary_search(constant).is_ok())
        };
        self.form.len().max(2) >= other.form.len()
            && (3 * shared_count > self.answers.len() + other.answers.len() - shared_count
                || (shares_constant && 2 * shared_count > self.answers.len().min(other.answers.len()))
                // The same biclique, seen from its other side.
                || (is_covered_by(self, other) && is_covered_by(other, self)))
    }
}

fn count_lines(selection: &DiverseSelection<LineSignature>) -> usize {
    selection.count_matching(|line| !line.is_variant)
}

struct SummarySelector<'a> {
    catalog: &'a Catalog<'a>,
    has_user_antecedent: bool,
    /// Whether `lhs` or `mention` is set, so that all lines share constants.
    is_targeted: bool,
    budget: usize,
    selection: DiverseSelection<LineSignature<'a>>,
    /// The constants of the results with similar answers, each with the index of its representative, in rank order.
    similar_constants: Vec<(usize, u32)>,
}

impl<'a> SummarySelector<'a> {
    fn add_lines(&mut self, max_line_count: usize, candidates: &[Scored<Candidate>]) {
        let mut selection = std::mem::take(&mut self.selection);
        self.budget = MATCHING_BUDGET / 2;
        let (catalog, is_targeted) = (self.catalog, self.is_targeted);
        let best_score = candidates.first().map_or(0.0, |best| best.score);
        let is_strong = |Scored { score, item: Candidate { entry_index, row, .. }, .. }: &&Scored<Candidate>| {
            let support = catalog.entries[*entry_index].table.as_table().count(*row);
            is_targeted
                || MIN_SCORE_SHARES.iter().all(|&(limit, share)| support >= limit || *score >= share * best_score)
        };
        selection.fill(
            max_line_count + if self.is_targeted { 0 } else { MAX_VARIANT_COUNT },
            candidates.iter().filter(is_strong).map(|candidate| (candidate.id, &candidate.item)),
            |candidate, selection| self.classify(candidate, selection, Some(max_line_count)),
        );
        self.selection = selection;
    }

    fn count_duplicates(&mut self, candidates: &[Scored<Candidate>]) {
        let mut selection = std::mem::take(&mut self.selection);
        self.budget = MATCHING_BUDGET;
        selection.count_duplicates(
            candidates.iter().map(|candidate| (candidate.id, &candidate.item)),
            |candidate, selection| self.classify(candidate, selection, None),
        );
        self.selection = selection;
    }

    /// `max_line_count` is `None` while counting duplicates, when no quota applies.
    fn classify(
        &mut self,
        candidate: &Candidate,
        selection: &DiverseSelection<LineSignature<'a>>,
        max_line_count: Option<usize>,
    ) -> Candidacy<LineSignature<'a>> {
        if self.budget == 0 && !selection.is_empty() {
            return Candidacy::Stop;
        }
        let (catalog, query) = (self.catalog, self.catalog.entries[candidate.entry_index].get_query(candidate.row));
        let QueryRef { template, key } = query;
        let (variable, constants) = (template.find_first_variable(), &key[..template.count_nodes(NodeKind::Constant)]);
        let links = template.tree.get_links(variable);
        let form = links.map(|link| (link.arrow, query.get_value(Column::EdgeLabel(link.edge)))).sorted().collect_vec();
        let sentence_form = SentenceForm::new(query, &candidate.kind);
        let is_variant =
            !self.is_targeted && selection.items().any(|line| line.sentence_form.branches == sentence_form.branches);
        // A pattern says less than a rule, so it is listed only for nodes that no line names.
        let max_occurrences =
            if matches!(candidate.kind, CandidateKind::Pattern) { 1 } else { MAX_CONSTANT_OCCURRENCES };
        let is_overused = |constant: &u32| {
            selection.count_matching(|line| line.form.len().max(2) >= form.len() && line.constants.contains(constant))
                >= max_occurrences
        };
        let max_form_count = match form.iter().map(|edge| edge.1).all_equal() {
            _ if self.is_targeted => HIGHLIGHT_COUNT,
            true => MAX_RESULTS_PER_FORM,
            false => MAX_RESULTS_PER_MIXED_FORM,
        };
        let exceeds_quota = |max_line_count| {
            let line_count = count_lines(selection);
            let is_full = if is_variant {
                selection.len() - line_count >= MAX_VARIANT_COUNT
            } else {
                line_count >= max_line_count
            };
            is_full
                || (!self.is_targeted && constants.iter().any(is_overused))
                || selection.count_matching(|line| line.form == form) >= max_form_count
        };
        if max_line_count.is_some_and(exceeds_quota) {
            return Candidacy::Ineligible;
        }
        self.budget = self.budget.saturating_sub(200);

        let added = match &candidate.kind {
            CandidateKind::Pattern => None,
            CandidateKind::LabelRule => Some(query.extract_subtree(|node| node == variable)),
            CandidateKind::BranchRule(nodes) => {
                let branch = query.extract_subtree(|node| node == variable || !nodes.contains(&node));
                // "It links to something" says little on either side, so it is listed only for lack of any other rule.
                let is_edge_label = |column: &Column| matches!(column, Column::EdgeLabel(_));
                let has_only_edge_labels = branch.template.columns.iter().all(is_edge_label);
                let has_unspecific_antecedent = form.iter().map(|edge| edge.1).all_equal()
                    && query.extract_subtree(|node| nodes.contains(&node)).template.columns.iter().all(is_edge_label);
                let is_unspecific =
                    (has_only_edge_labels || has_unspecific_antecedent) && !self.is_targeted && !selection.is_empty();
                if max_line_count.is_some() && (is_unspecific || is_restatement(catalog.view, query, nodes, &branch)) {
                    return Candidacy::Ineligible;
                }
                Some(branch)
            }
        };
        let conclusion = added.as_ref().map(|ResolvedQuery { template, key, .. }| {
            let (canonical, order) = catalog.enumerator.canonicalize(&template.tree, &template.kinds);
            let columns = canonical.map_columns(&order, template).into_iter().flatten();
            (columns.map(|column| key[column]).collect(), canonical)
        });
        let repeats_constant = !constants.iter().all_unique();
        let has_same_statement = |line: &LineSignature| {
            (repeats_constant && line.repeats_constant && line.form == form)
                || (!self.is_targeted
                    && conclusion.is_some()
                    && line.conclusion == conclusion
                    && line.form.len().max(2) >= form.len()
                    && line.constants.is_empty() == constants.is_empty())
        };
        if let Some(index) = selection.find_index(has_same_statement) {
            return Candidacy::DuplicateOf(index);
        }

        // The consequents of one antecedent have similar answers, so their added branches are compared instead.
        let compared = added.as_ref().filter(|_| self.has_user_antecedent).map_or(query, QueryRef::from);
        let answers = match catalog.view {
            GraphView::Local(index) => {
                QueryMatcher::from_template(index, compared.template, compared.key).list_first_variable_values()
            }
            GraphView::Excerpt(..) => Vec::new(),
        };
        let cost = if constants.is_empty() { 4 * catalog.view.get_graph().node_count() } else { 20 * answers.len() };
        self.budget = self.budget.saturating_sub(cost);
        if max_line_count.is_some()
            && !self.is_targeted
            && !selection.is_empty()
            && is_mirror_image(catalog.view, query, &answers)
        {
            return Candidacy::Ineligible;
        }
        let constants = if self.is_targeted { &[] } else { constants };
        let signature =
            LineSignature { query, constants, form, sentence_form, is_variant, repeats_constant, conclusion, answers };
        let candidacy = selection.classify(signature, LineSignature::has_similar_answers);
        if let Candidacy::DuplicateOf(index) = candidacy {
            self.similar_constants.extend(constants.iter().map(|&constant| (index, constant)));
        }
        candidacy
    }
}

/// Whether `query` has an edge from a constant that most `answers` return, so that the query with the edge reversed
/// says the same.
fn is_mirror_image(view: &GraphView, query: QueryRef, answers: &[u32]) -> bool {
    let mut links = query.template.tree.get_links(query.template.find_first_variable());
    links.any(|link| {
        let label = query.get_value(Column::EdgeLabel(link.edge));
        let constant = query.get_value(Column::Constant(link.to)).filter(|_| link.arrow == Arrow::In);
        view.get_index().zip(constant).is_some_and(|(index, constant)| {
            let mutual_count =
                answers.iter().filter(|&&answer| index.has_edge(answer, Arrow::Out, label, constant)).count();
            mutual_count as f64 >= MIN_MUTUAL_SHARE * answers.len() as f64
        })
    })
}

/// Whether `added_branch` and the edges at its constants imply a branch of the antecedent, which consists of the
/// `antecedent_nodes` of `consequent`. Such a rule only states that a special case of the antecedent is frequent.
fn is_restatement(
    view: &GraphView,
    consequent: QueryRef,
    antecedent_nodes: &[usize],
    added_branch: &ResolvedQuery,
) -> bool {
    let (tree, variable) = (&consequent.template.tree, consequent.template.find_first_variable());
    tree.get_links(variable).filter(|link| antecedent_nodes.contains(&link.to)).any(|link| {
        let is_in_branch = |node| node == variable || tree.branch_contains(link.to, variable, &|member| member == node);
        let branch = consequent.extract_subtree(is_in_branch);
        let map = vec![branch.template.find_first_variable(); added_branch.template.tree.node_count()];
        check_implication(view, QueryRef::from(added_branch), QueryRef::from(&branch), &map) == Some(true)
    })
}
