//! The summary of a tested run: its best findings, without near-duplicates and truths by construction.
//!
//! Findings of one kind on the same columns share a line. Each kind has a few lines, and its last line also lists the
//! findings that would begin another.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::columns::Columns;
use super::findings::{Finding, FindingKind, Findings, MIN_LIFT};
use super::items::{ColumnKind, ItemId};
use super::problem::MiningProblem;
use super::ranking::RankedConcept;
use super::sentence::describe_variant;
use super::sets::{intersect, is_subset};
use super::structure::SubgraphAnalyzer;
use crate::Result;
use crate::graph::NodeId;
use crate::search::{Candidacy, DiverseSelection, Representative, Scored, WorkBudget, is_jaccard_above_half};
use crate::store::{HighlightEntry, MAX_VARIANTS};

/// A pass over the candidates ends after the larger of these step counts, the second per node and edge of the graph.
const MIN_PASS_STEPS: u64 = 20_000_000;
const PASS_STEPS_PER_GRAPH_ENTRY: u64 = 50;

/// An item is the subject of at most this many highlights of one kind.
const MAX_HIGHLIGHTS_PER_ITEM: usize = 2;

/// An item that more nodes have is in most closures, so sharing it does not make two results similar.
const MAX_INFORMATIVE_PERCENT: usize = 80;

/// The number of lines for each [`FindingKind`].
const MAX_LINE_COUNTS: [usize; 3] = [2, 2, 2];

/// In many graphs, every tag is somewhat more frequent among neighbours. After the first line of groups, one that no
/// single column defines needs this multiple of the expected edges for a line of its own.
const MIN_DISTINCT_EDGE_RATIO: f64 = 3.0;

/// A group has a small effect if its score is below this share of the best group's.
const MIN_RELATIVE_SCORE: f64 = 0.25;

pub(super) const FREQUENT_PATTERN_COUNT: usize = 5;

/// What two highlights are compared by.
struct Highlight<'a> {
    finding: &'a Scored<Finding>,
    /// The informative items of a pattern, its clustered item, or the informative items that a rule adds.
    subject_items: Vec<ItemId>,
    /// Those, and the informative items of a rule's antecedent.
    items: Vec<ItemId>,
    /// The distinct columns of `items`, sorted.
    columns: Vec<&'a str>,
    members: FixedBitSet,
    member_count: usize,
    /// Whether the effect is small, or is significant only because some items imply others by construction.
    is_trivial: bool,
    /// The index of its line among those of its kind.
    line_index: usize,
}

struct HighlightSelector<'a> {
    problem: &'a MiningProblem<'a>,
    columns: Columns<'a>,
    analyzer: SubgraphAnalyzer<'a>,
}

/// Returns the highlights, beginning with the kind that has the lowest p-value. If all findings are trivial, it returns the best. If the run is
/// stopped meanwhile, it returns those selected until then.
pub(super) fn select_findings(problem: &MiningProblem, findings: Findings) -> Vec<HighlightEntry> {
    let (findings, mut selection) = (findings.into_sorted(), DiverseSelection::default());
    let analyzer = SubgraphAnalyzer::new(problem.network, &problem.context);
    let mut selector = HighlightSelector { problem, columns: Columns::new(problem.items), analyzer };
    let graph_size = problem.network.node_count() as u64 + problem.network.edge_count();
    let max_steps = MIN_PASS_STEPS.max(PASS_STEPS_PER_GRAPH_ENTRY * graph_size);
    for findings in &findings {
        selector.analyzer.budget = WorkBudget::new(&problem.context, max_steps);
        let candidates = findings.iter().map(|finding| (finding.id, finding));
        selection.fill(usize::MAX, candidates, |finding, selection| match selector.build_highlight(finding) {
            Ok(highlight) => selector.classify_highlight(highlight, selection),
            Err(_) => Candidacy::Stop,
        });
    }
    let compare_p_values = |left: &&Scored<Finding>, right: &&Scored<Finding>| {
        left.item.test.ln_adjusted_p_value.total_cmp(&right.item.test.ln_adjusted_p_value)
    };
    if selection.is_empty() {
        return findings
            .iter()
            .flatten()
            .min_by(compare_p_values)
            .map(|finding| finding.id.into())
            .into_iter()
            .collect();
    }
    let create_entry = |representative: Representative<Highlight>| {
        let highlight = &representative.item;
        let (form, text) = ((highlight.finding.item.kind, highlight.line_index), selector.describe_variant(highlight));
        (representative.into(), form, text)
    };
    let best_findings = selection.items().map(|highlight| highlight.finding).sorted_by(compare_p_values);
    let kinds = best_findings.map(|finding| finding.item.kind).collect_vec();
    let get_kind_rank =
        |selected: &Representative<Highlight>| kinds.iter().position(|&kind| kind == selected.item.finding.item.kind);
    HighlightEntry::group_by_form(
        selection.into_representatives().into_iter().sorted_by_key(get_kind_rank).map(create_entry),
    )
}

impl<'a> HighlightSelector<'a> {
    fn build_highlight(&mut self, finding: &'a Scored<Finding>) -> Result<Highlight<'a>> {
        let (problem, Finding { kind, pattern, antecedent, clustered_item, .. }) = (self.problem, &finding.item);
        let nodes = self.list_members(&finding.item)?;
        let mut members = FixedBitSet::with_capacity(problem.network.node_count());
        members.extend(nodes.iter().map(|node| node.index()));
        self.analyzer.budget.spend(2 * nodes.len() + members.len() / 4 + 16 * pattern.len().pow(2))?;

        let added_items = pattern.iter().copied().filter(|item| !antecedent.contains(item)).collect_vec();
        let free_items = self.columns.remove_derived_items(&added_items, antecedent);
        let is_trivial = match kind {
            FindingKind::Group => finding.score == 0.0,
            _ => !self.has_large_effect(&finding.item, &free_items, &nodes),
        };
        let subject_items = clustered_item.map_or_else(|| self.select_informative_items(free_items), |item| vec![item]);
        let antecedent = self.select_informative_items(self.columns.remove_derived_items(antecedent, &[]));
        let items = subject_items.iter().chain(&antecedent).copied().sorted().collect_vec();
        let columns = items.iter().map(|&item| self.columns.get_name(item)).sorted().dedup().collect();
        let member_count = nodes.len();
        Ok(Highlight { finding, subject_items, items, columns, members, member_count, is_trivial, line_index: 0 })
    }

    /// Names every item that determines the members, informative or not.
    fn describe_variant(&self, Highlight { finding, subject_items, .. }: &Highlight) -> String {
        let get_names =
            |items: &[ItemId]| items.iter().map(|&item| self.problem.items.get(item).name.clone()).collect_vec();
        let Finding { kind, pattern, antecedent, clustered_item, .. } = &finding.item;
        let subject = match (kind, clustered_item) {
            (FindingKind::Group | FindingKind::ItemSet, None) => &self.columns.remove_derived_items(pattern, &[]),
            _ => subject_items,
        };
        describe_variant(&get_names(&self.columns.remove_derived_items(antecedent, &[])), &get_names(subject))
    }

    /// Recomputes the members of `finding`, which are too many to retain for every candidate.
    fn list_members(&mut self, Finding { pattern, anchor, .. }: &Finding) -> Result<Vec<NodeId>> {
        let mut nodes = self.problem.extents.list_nodes(pattern);
        self.analyzer.project(&self.problem.abstraction, &mut nodes, 1)?;
        if !self.problem.is_local() {
            return Ok(nodes);
        }
        let group =
            self.analyzer.find_groups(self.problem.mode, &nodes, 1)?.into_iter().find(|group| group.anchor == *anchor);
        Ok(group.expect("a stored concept is a group of its pattern").members)
    }

    /// Returns `items` without the node type and the near-universal items, unless that is all of them.
    fn select_informative_items(&self, mut items: Vec<ItemId>) -> Vec<ItemId> {
        let is_informative_item = |&item: &ItemId| {
            self.problem.items.get(item).column_kind != ColumnKind::NodeType
                && is_informative(self.problem.items.get_extent(item).len(), self.problem)
        };
        if items.iter().any(is_informative_item) {
            items.retain(is_informative_item);
        }
        items
    }

    /// Whether a rule or an item set is significant, with a large effect, if it adds only `free_items` to its antecedent.
    fn has_large_effect(&self, finding: &Finding, free_items: &[ItemId], members: &[NodeId]) -> bool {
        let (tester, support) = (self.problem.tester.expect("only a tested run has findings"), members.len() as u32);
        let pattern = free_items.iter().chain(&finding.antecedent).copied().sorted().collect_vec();
        let test = match finding.kind {
            _ if free_items.is_empty() => return false,
            _ if pattern.len() == finding.pattern.len() => finding.test,
            FindingKind::Rule => {
                tester.test_rule([&finding.antecedent, free_items, &pattern], support, &tester.count_members(members))
            }
            _ => tester.test_item_set(&pattern, support),
        };
        test.is_significant(tester.alpha) && f64::from(support) >= MIN_LIFT * test.expected_support
    }

    fn classify_highlight(
        &self,
        mut highlight: Highlight<'a>,
        selection: &DiverseSelection<Highlight<'a>>,
    ) -> Candidacy<Highlight<'a>> {
        if let Some(index) = selection.find_index(|selected| self.is_near_duplicate(selected, &highlight)) {
            return Candidacy::DuplicateOf(index);
        }
        let same_kind = selection
            .items()
            .filter(|selected| selected.finding.item.kind == highlight.finding.item.kind)
            .collect_vec();
        let kind = highlight.finding.item.kind;
        let has_column = highlight.columns.iter().any(|column| self.columns.is_distinctive(column));
        let same_columns = same_kind.iter().find(|selected| has_column && selected.columns == highlight.columns);
        let line_count = same_kind.iter().map(|selected| selected.line_index + 1).max().unwrap_or(0);
        let is_ordinary_group = kind == FindingKind::Group
            && highlight.finding.item.edge_ratio < MIN_DISTINCT_EDGE_RATIO
            && !matches!(highlight.columns[..], [column] if self.columns.is_field(column));
        let max_line_count = if is_ordinary_group { line_count.max(1) } else { MAX_LINE_COUNTS[kind as usize] };
        highlight.line_index = same_columns.map_or(line_count.min(max_line_count - 1), |selected| selected.line_index);
        let line_len = same_kind.iter().filter(|selected| selected.line_index == highlight.line_index).count();
        let is_far_weaker = |best: &&Highlight| highlight.finding.score < MIN_RELATIVE_SCORE * best.finding.score;
        highlight.is_trivial |= kind == FindingKind::Group && same_kind.first().is_some_and(is_far_weaker);
        // Groups on several columns are expected once each of those has a line.
        let is_shown = |column: &&str| {
            self.columns.is_field(column) && same_kind.iter().any(|selected| selected.columns == [*column])
        };
        highlight.is_trivial |=
            kind == FindingKind::Group && highlight.columns.len() > 1 && highlight.columns.iter().all(is_shown);
        let is_overused = |item: &ItemId| {
            same_kind.iter().filter(|selected| selected.subject_items.contains(item)).count() >= MAX_HIGHLIGHTS_PER_ITEM
        };
        if highlight.is_trivial || line_len > MAX_VARIANTS || highlight.subject_items.iter().any(is_overused) {
            Candidacy::Ineligible
        } else {
            Candidacy::Distinct(highlight)
        }
    }

    fn is_near_duplicate(&self, selected: &Highlight, candidate: &Highlight) -> bool {
        let is_same_question =
            [selected, candidate].map(|highlight| highlight.finding.item.kind == FindingKind::Group).iter().all_equal();
        if is_same_question
            && is_subset(&candidate.columns, &selected.columns)
            && candidate.items.iter().all(|&item| self.columns.is_scale(item))
        {
            return true;
        }
        let shared_count = selected.members.intersection_count(&candidate.members);
        let has_similar_members = is_jaccard_above_half(shared_count, selected.member_count, candidate.member_count);
        let is_mostly_nested = 2 * shared_count > selected.member_count.min(candidate.member_count);
        // A subgroup inherits the significance of a result that has one of its items.
        let is_subgroup = is_mostly_nested && !intersect(&selected.subject_items, &candidate.subject_items).is_empty();
        if is_same_question && candidate.finding.item.kind == FindingKind::Group {
            // Large groups overlap by chance, so the overlap must be nearer to the smaller group than to its expectation.
            let expected_count = selected.member_count * candidate.member_count / self.problem.network.node_count();
            return is_subgroup
                || 2 * shared_count > expected_count + selected.member_count.min(candidate.member_count);
        }
        if !self.problem.is_plain() {
            return has_similar_members || (is_same_question && is_subgroup);
        }
        // In a dense table all frequent item sets have similar members, so the items must agree too.
        let min_item_count = selected.items.len().min(candidate.items.len());
        match intersect(&selected.items, &candidate.items).len() {
            _ if !is_same_question => false,
            0 => 20 * shared_count > 19 * selected.member_count.max(candidate.member_count),
            1 => has_similar_members,
            shared_item_count => has_similar_members || (is_mostly_nested && 2 * shared_item_count > min_item_count),
        }
    }
}

pub(super) fn is_informative(node_count: usize, problem: &MiningProblem) -> bool {
    100 * node_count <= MAX_INFORMATIVE_PERCENT * problem.network.node_count()
}

/// Returns the ids of the most frequent patterns of `shortlist`, with the near-universal ones last. The empty pattern
/// is included only if it is alone.
pub(super) fn select_frequent_patterns(problem: &MiningProblem, shortlist: &[RankedConcept]) -> Vec<i64> {
    let concepts = shortlist.iter().filter(|concept| !concept.pattern.is_empty() || shortlist.len() == 1);
    let concepts = concepts.k_smallest_by_key(FREQUENT_PATTERN_COUNT, |concept| {
        (!is_informative(concept.support.0 as usize, problem), concept.support, concept.id)
    });
    concepts.map(|concept| concept.id).collect()
}
