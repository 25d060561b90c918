//! Counts the triggers of a rule, those at which the rule holds, and the number expected to hold.

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::base_rate::BaseRates;
use super::site::{AnchoredRule, PrimaryChange};
use super::tag::Tag;
use super::timed_rates::TimedRates;
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::graph::{CancellationCheck, HostGraph, MatchConstraints, Matcher, SmallGraph, VisitControl};

/// The totals over the triggers in the partitions before `next_partition`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TriggerTotals {
    pub trigger_count: u64,
    /// The number of distinct pairs of a step and a host vertex for the first site vertex.
    pub anchor_count: u64,
    /// The sum of the base rates, or 0 if they are not applicable.
    pub expected_count: f64,
    pub next_partition: u32,
}

/// The canonical form of a pattern with its site marked, whether the site is unordered, and the primary change if the
/// totals depend on it.
type CacheKey = (SmallGraph<(u32, usize)>, bool, Option<PrimaryChange>);

/// Each entry is computed under its own lock, so no work is repeated and the total is independent of the threads.
type Cache<T> = Mutex<FxHashMap<CacheKey, Arc<Mutex<T>>>>;

const LOCK_INVARIANT: &str = "no thread panics while it holds the lock";

pub(super) struct TriggerCounter<'a> {
    pub union_graphs: &'a UnionGraphs,
    pub base_rates: Option<&'a BaseRates>,
    pub check_cancelled: CancellationCheck<'a>,
    totals_cache: Cache<TriggerTotals>,
    support_cache: Cache<Option<u64>>,
}

impl<'a> TriggerCounter<'a> {
    pub fn new(
        union_graphs: &'a UnionGraphs,
        base_rates: Option<&'a BaseRates>,
        check_cancelled: CancellationCheck<'a>,
    ) -> Self {
        Self {
            union_graphs,
            base_rates,
            check_cancelled,
            totals_cache: Cache::default(),
            support_cache: Cache::default(),
        }
    }

    /// Returns the site nodes of each trigger in `partitions` at which `rule` holds. A single node is repeated.
    pub fn list_fulfilled(
        &self,
        rule: &AnchoredRule,
        partitions: impl Iterator<Item = u32>,
    ) -> Result<Vec<[NodeId; 2]>> {
        self.list_sites(&self.union_graphs.current, rule, partitions, |_, site| site)
    }

    /// Returns each of `partitions` in which `rule` holds, with each node for its site of one vertex.
    pub fn list_images(
        &self,
        rule: &AnchoredRule,
        partitions: impl Iterator<Item = u32>,
    ) -> Result<Vec<(u32, NodeId)>> {
        self.list_sites(&self.union_graphs.current, rule, partitions, |partition, site| (partition, site[0]))
    }

    /// As [`Self::list_fulfilled`], for all triggers. `rule` need not occur.
    pub fn list_triggers(
        &self,
        rule: &AnchoredRule,
        partitions: impl Iterator<Item = u32>,
    ) -> Result<Vec<[NodeId; 2]>> {
        let mut trigger = rule.to_trigger();
        trigger.graph = trigger.graph.map_labels(Tag::to_previous_state);
        self.list_sites(&self.union_graphs.previous, &trigger, partitions, |_, site| site)
    }

    fn list_sites<T>(
        &self,
        host: &'a HostGraph,
        rule: &AnchoredRule,
        partitions: impl Iterator<Item = u32>,
        create_item: impl Fn(u32, [NodeId; 2]) -> T,
    ) -> Result<Vec<T>> {
        let Some(pattern) = self.union_graphs.resolve_tags(&rule.graph) else { return Ok(Vec::new()) };
        let (mut scanner, mut items) = (self.create_scanner(host, &pattern, rule), Vec::new());
        for partition in partitions {
            scanner.scan_partition(partition)?;
            let sites = scanner.sites.iter().map(|site| site.map(|vertex| self.union_graphs.nodes[vertex as usize]));
            items.extend(sites.map(|site| create_item(partition, site)));
        }
        Ok(items)
    }

    /// Returns the number of triggers in all steps at which `rule` holds.
    pub fn count_fulfilled(&self, rule: &AnchoredRule) -> Result<u64> {
        let Some(pattern) = self.union_graphs.resolve_tags(&rule.graph) else { return Ok(0) };
        let entry = get_entry(&self.support_cache, &pattern, rule, None);
        let mut cached_count = entry.lock().expect(LOCK_INVARIANT);
        if let Some(count) = *cached_count {
            return Ok(count);
        }
        let mut scanner = self.create_scanner(&self.union_graphs.current, &pattern, rule);
        let (mut count, mut next_partition) = (0, 0);
        while let Some(partition) = scanner.matcher.find_next_partition(next_partition) {
            scanner.scan_partition(partition)?;
            (count, next_partition) = (count + scanner.sites.len() as u64, partition + 1);
        }
        Ok(*cached_count.insert(count))
    }

    /// Counts the triggers of `rule`, which must occur. The totals are partial if `is_excessive` accepts their count.
    pub fn count_triggers(&self, rule: &AnchoredRule, is_excessive: impl Fn(u64) -> bool) -> Result<TriggerTotals> {
        let (union_graphs, trigger) = (self.union_graphs, rule.to_trigger());
        let pattern = union_graphs.resolve_tags(&trigger.graph).expect("the rule occurs");
        let previous_state = pattern.map_labels(|tag| union_graphs.tags.get_previous_id(tag));
        let mut totals = self.scan_triggers(&union_graphs.previous, &previous_state, &trigger, None, &is_excessive)?;
        if !is_excessive(totals.trigger_count) {
            totals.expected_count = match self.base_rates.filter(|rates| rates.is_applicable(rule)) {
                // Only the triggers whose edges end or continue as in the rule can be fulfilled.
                Some(BaseRates::Timed(rates)) => {
                    self.scan_triggers(&union_graphs.current, &pattern, &trigger, Some(rates), &|_| false)?
                        .expected_count
                }
                Some(BaseRates::Pooled(rates)) => totals.trigger_count as f64 * rates.get_probability(rule),
                None => 0.0,
            };
        }
        Ok(totals)
    }

    /// Counts the sites of `pattern` in `host`, resuming an earlier count, and sums their `rates`.
    fn scan_triggers(
        &self,
        host: &'a HostGraph,
        pattern: &SmallGraph,
        trigger: &AnchoredRule,
        rates: Option<&TimedRates>,
        is_excessive: &dyn Fn(u64) -> bool,
    ) -> Result<TriggerTotals> {
        let entry = get_entry(&self.totals_cache, pattern, trigger, rates.map(|_| trigger.change));
        let mut totals = entry.lock().expect(LOCK_INVARIANT);
        if totals.next_partition == u32::MAX || is_excessive(totals.trigger_count) {
            return Ok(*totals);
        }
        let mut scanner = self.create_scanner(host, pattern, trigger);
        while !is_excessive(totals.trigger_count) {
            let Some(partition) = scanner.matcher.find_next_partition(totals.next_partition) else {
                totals.next_partition = u32::MAX;
                break;
            };
            totals.anchor_count += scanner.scan_partition(partition)?;
            totals.trigger_count += scanner.sites.len() as u64;
            totals.next_partition = partition + 1;
            let Some(rates) = rates else { continue };
            let step = self.union_graphs.get_step(partition).step;
            for site in &scanner.sites {
                let [node, other] = site.map(|vertex| self.union_graphs.nodes[vertex as usize]);
                totals.expected_count +=
                    rates.get_probability(trigger.change, step, node, (other != node).then_some(other));
            }
        }
        Ok(*totals)
    }

    fn create_scanner(&self, host: &'a HostGraph, pattern: &SmallGraph, rule: &AnchoredRule) -> SiteScanner<'a> {
        let symmetry_classes = pattern.get_symmetry_classes();
        SiteScanner {
            matcher: Matcher::with_symmetry_classes(host, pattern, &symmetry_classes, &rule.site, self.check_cancelled),
            site: [rule.site[0], rule.site[rule.site.len() - 1]],
            is_unordered: rule.has_unordered_site(),
            sites: Vec::new(),
        }
    }
}

fn get_entry<T: Default>(
    cache: &Cache<T>,
    pattern: &SmallGraph,
    rule: &AnchoredRule,
    change: Option<PrimaryChange>,
) -> Arc<Mutex<T>> {
    let mut marked = pattern.map_labels(|label| (label, 0));
    rule.site.iter().zip(1..).for_each(|(&vertex, mark)| marked.vertices[vertex].1 = mark);
    let key = (marked.to_canonical(), rule.has_unordered_site(), change);
    cache.lock().expect(LOCK_INVARIANT).entry(key).or_default().clone()
}

/// Collects the distinct images of a pattern's site, one partition at a time.
struct SiteScanner<'a> {
    matcher: Matcher<'a>,
    site: [usize; 2],
    is_unordered: bool,
    sites: Vec<[u32; 2]>,
}

impl SiteScanner<'_> {
    /// Replaces `sites` with those of `partition`. Returns the number of distinct images of the first site vertex.
    fn scan_partition(&mut self, partition: u32) -> Result<u64> {
        self.sites.clear();
        self.matcher.for_each_occurrence(partition, &MatchConstraints::default(), |image| {
            self.sites.push(self.site.map(|vertex| image[vertex]));
            Ok(VisitControl::NextRoot)
        })?;
        // The matcher assigns the first site vertex in ascending order.
        let anchor_count = self.sites.iter().map(|site| site[0]).dedup().count() as u64;
        if self.site[0] != self.site[1] {
            if self.is_unordered {
                self.sites.iter_mut().for_each(|site| site.sort_unstable());
            }
            self.sites.sort_unstable();
            self.sites.dedup();
        }
        Ok(anchor_count)
    }
}
