//! The immutable input of a search.

use super::catalog::EventCatalog;
use super::expectation::ExpectationIndex;
use super::extensions::ExtensionCache;
use super::growth::{FrequentPattern, PatternExtender};
use super::options::RunSettings;
use super::rules::RuleGenerator;
use super::scope::Scope;
use super::significance::RuleTester;
use super::snapshots::SnapshotGraph;
use super::windows::WindowIndex;
use crate::Result;
use crate::graph::{Graph, LabelId};
use crate::search::{Ratio, RunContext};

/// The data structures that a search derives from the graph.
pub(super) struct SearchIndexes {
    pub snapshots: SnapshotGraph,
    pub windows: WindowIndex,
    /// `None` if no rule is tested.
    pub tester: Option<RuleTester>,
}

impl SearchIndexes {
    pub fn build(graph: &Graph, scope: &Scope, settings: &RunSettings, context: &RunContext) -> Result<Self> {
        let snapshots = SnapshotGraph::build(graph, scope, context)?;
        let (min_lag, window) = (settings.get_min_lag(), settings.get_window());
        let windows = WindowIndex::new(&snapshots.observations, min_lag, window);
        let mut tester = None;
        if settings.get_alpha().is_some() {
            let index = ExpectationIndex::build(graph, scope, &snapshots.observations, (min_lag, window), context)?;
            tester = Some(RuleTester::new(index, &snapshots.edge_types, scope.focus, scope.max_edges));
        }
        Ok(Self { snapshots, windows, tester })
    }

    pub fn to_input<'a>(
        &'a self,
        graph: &'a Graph,
        focus: LabelId,
        cache: &'a ExtensionCache,
        settings: &'a RunSettings,
        context: &'a RunContext,
    ) -> SearchInput<'a> {
        let Self { snapshots, windows, tester } = self;
        SearchInput { graph, focus, snapshots, windows, tester: tester.as_ref(), cache, settings, context }
    }
}

#[derive(Clone, Copy)]
pub(super) struct SearchInput<'a> {
    pub graph: &'a Graph,
    pub focus: LabelId,
    pub snapshots: &'a SnapshotGraph,
    pub windows: &'a WindowIndex,
    pub tester: Option<&'a RuleTester>,
    pub cache: &'a ExtensionCache,
    pub settings: &'a RunSettings,
    pub context: &'a RunContext,
}

impl<'a> SearchInput<'a> {
    pub fn create_root_pattern(self) -> FrequentPattern {
        FrequentPattern::from_focus(self.snapshots, self.focus)
    }

    pub fn create_extender(self) -> PatternExtender<'a> {
        let Self { snapshots, cache, context, .. } = self;
        PatternExtender { snapshots, cache, min_support: self.settings.get_min_support(), context }
    }

    pub fn create_rule_generator(self, catalog: &'a EventCatalog, min_confidence: Ratio) -> RuleGenerator<'a> {
        let Self { windows, tester, context, .. } = self;
        RuleGenerator {
            catalog,
            windows,
            tester,
            min_support: self.settings.get_min_support(),
            min_confidence,
            context,
        }
    }
}
