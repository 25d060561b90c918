//! The page of an exploration: findings by subject, suspect rows, and the commands that go deeper.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::reports::Reports;
use super::summary::{Highlight, count_significant};
use super::suspects::{ReferenceErrorGroup, SuspectGroup};
use crate::Result;
use crate::store::{GraphInfo, Run, RunStatus, TableOrigin};
use crate::text::{escape_control, format_as_flags, format_count, quote_shell_word};

const MAX_SUSPECT_GROUPS: usize = 5;
const MAX_ROWS_PER_GROUP: u64 = 3;
const MAX_REFERENCE_ERROR_GROUPS: usize = 3;

/// The frequent patterns that describe a subject without findings: on a page with findings, and on one without.
const MAX_FREQUENT_PATTERNS: [usize; 2] = [2, 4];

const MAX_ALIGNED_LENGTH: usize = 60;
const MAX_SUGGESTIONS: usize = 4;

/// A command line without the program, the database and the graph.
#[derive(Clone, Debug)]
pub struct Suggestion {
    pub subject: String,
    pub command: String,
    pub flags: Vec<String>,
}

/// A run of an exploration, with the command that repeats it.
#[derive(Clone, Debug)]
pub struct ExploredRun {
    pub run: Run,
    pub suggestion: Suggestion,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exploration {
    pub graph: String,
    pub nodes: u64,
    pub edges: u64,
    /// The significance level of all runs together.
    pub alpha: f64,
    /// False if a limit or a cancellation stopped a run.
    pub is_complete: bool,
    pub notes: Vec<String>,
    pub subjects: Vec<Subject>,
    /// The number of significant patterns and rules, from which the findings are selected.
    pub significant_results: u64,
    /// The number of rows in `lode_exceptions`.
    pub suspect_rows: u64,
    /// The least likely suspect rows, by the rule that they break.
    pub suspects: Vec<SuspectGroup>,
    /// The largest groups of `lode_reference_errors`.
    pub reference_errors: Vec<ReferenceErrorGroup>,
    pub commands: Vec<NextCommand>,
}

/// The findings of one run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Subject {
    pub subject: String,
    pub run_id: i64,
    pub miner: String,
    pub findings: Vec<Highlight>,
    /// What is most common, if the run has no finding. These describe the data, and are not tested.
    pub frequent_patterns: Vec<Highlight>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NextCommand {
    pub purpose: String,
    /// A command line for a POSIX shell.
    pub command: String,
}

impl Reports<'_> {
    /// `suggestions` are the runs that suit the graph and were not made.
    pub fn summarise_exploration(
        self,
        graph: &GraphInfo,
        alpha: f64,
        runs: &[ExploredRun],
        suggestions: &[Suggestion],
    ) -> Result<Exploration> {
        let (mut subjects, mut notes) = (Vec::new(), Vec::new());
        let max_patterns = MAX_FREQUENT_PATTERNS[usize::from(runs.iter().all(|it| it.run.highlights.is_empty()))];
        for ExploredRun { run, suggestion: Suggestion { subject, .. } } in runs {
            let findings = run.highlights.iter().map(|&id| self.build_highlight(run, id)).try_collect()?;
            let pattern_ids =
                run.frequent_patterns.iter().take(if run.highlights.is_empty() { max_patterns } else { 0 });
            let frequent_patterns = pattern_ids.map(|&id| self.build_highlight(run, id)).try_collect()?;
            subjects.push(Subject {
                subject: subject.clone(),
                run_id: run.id,
                miner: run.miner.clone(),
                findings,
                frequent_patterns,
            });
            notes.extend(
                run.stop_reason.map(|it| format!("Run {} ({subject}) stopped early: {}.", run.id, it.describe())),
            );
        }
        let (suspect_rows, suspects) = self.list_suspect_groups(
            &runs.iter().map(|it| it.run.clone()).collect_vec(),
            MAX_SUSPECT_GROUPS,
            MAX_ROWS_PER_GROUP,
            None,
        )?;
        let mut exploration = Exploration {
            graph: graph.name.clone(),
            nodes: graph.node_count,
            edges: graph.edge_count,
            alpha,
            is_complete: runs.iter().all(|explored| explored.run.status == RunStatus::Complete),
            notes,
            subjects,
            significant_results: runs.iter().map(|explored| count_significant(&explored.run)).sum(),
            suspect_rows,
            suspects,
            reference_errors: self.list_reference_errors(graph)?.into_iter().take(MAX_REFERENCE_ERROR_GROUPS).collect(),
            commands: Vec::new(),
        };
        exploration.commands = self.list_next_commands(&exploration, suggestions)?;
        Ok(exploration)
    }

    fn list_next_commands(self, exploration: &Exploration, suggestions: &[Suggestion]) -> Result<Vec<NextCommand>> {
        let path = self.store.path().display().to_string();
        let create_command = |purpose: &str, command: &str, arguments: &[String]| {
            let words = std::iter::once(&path).chain(arguments).map(|word| quote_shell_word(word)).join(" ");
            NextCommand { purpose: purpose.to_owned(), command: format!("graphlode {command} {words}") }
        };
        let mut commands = Vec::new();
        if let Some(Subject { subject, run_id, findings, .. }) = exploration.iter_subjects_with_findings().next() {
            let (kind, id) = (findings[0].kind, findings[0].id);
            commands.push(create_command(&format!("One {kind} in detail, with its SQL"), "explain", &[id.to_string()]));
            commands.push(create_command(
                &format!("{subject}: all results"),
                "show",
                &["--run".into(), run_id.to_string()],
            ));
        } else {
            for Subject { subject, run_id, .. } in &exploration.subjects {
                if count_significant(&self.store.get_run(Some(*run_id))?) > 0 {
                    let purpose = format!("{subject}: the significant results");
                    commands.push(create_command(&purpose, "show", &["--run".into(), run_id.to_string()]));
                }
            }
        }
        if let Some(group) = exploration.suspects.first() {
            let run_id = self.store.get_result(group.rule_id)?.run.id;
            commands.push(create_command(
                "All suspect rows of a run",
                "exceptions",
                &["--run".into(), run_id.to_string()],
            ));
        }
        let is_default_graph = self.store.get_graph(None).is_ok_and(|graph| graph.name == exploration.graph);
        let graph_flags =
            if is_default_graph { Vec::new() } else { vec!["--graph".to_owned(), exploration.graph.clone()] };
        for Suggestion { subject, command, flags } in suggestions.iter().take(MAX_SUGGESTIONS) {
            commands.push(create_command(subject, command, &[&graph_flags[..], flags].concat()));
        }
        let graph = self.store.get_graph(Some(&exploration.graph))?;
        // A shuffle, a split or a selection keeps the mapping, but its source is not a path.
        if let Some(origin) = self.store.find_table_origin(&graph)?
            && self.store.find_source(&graph)?.is_some()
        {
            let source = (origin.source != TableOrigin::SAME_FILE).then_some(origin.source);
            let arguments = source.into_iter().chain(["--dry-run".to_owned()]).collect_vec();
            commands.push(create_command(
                "How tables are read; --write-mapping lets you change it",
                "import",
                &arguments,
            ));
        }
        if cfg!(feature = "server") {
            commands.push(create_command("Everything, in a browser", "serve", &[]));
        }
        Ok(commands)
    }
}

impl Exploration {
    /// The heading of [`Self::list_description_lines`].
    pub const DESCRIPTION_HEADING: &str = "Most common where nothing stands out (a description, not findings)";

    pub fn iter_subjects_with_findings(&self) -> impl Iterator<Item = &Subject> {
        self.subjects.iter().filter(|subject| !subject.findings.is_empty())
    }

    /// Returns the sentences that open the page.
    pub fn list_introduction(&self) -> Vec<String> {
        let finding_count = self.subjects.iter().map(|subject| subject.findings.len() as u64).sum();
        let (graph, alpha) = (&self.graph, self.alpha);
        let size = [format_count(self.nodes, "node", "nodes"), format_count(self.edges, "edge", "edges")].join(", ");
        let mut lines = vec![match finding_count {
            0 if self.suspect_rows > 0 => {
                let rows = format_count(self.suspect_rows, "row breaks", "rows break");
                format!(
                    "Explored {graph} ({size}): no rule stands out, but {rows} a significant one, at `alpha={alpha}`."
                )
            }
            0 if self.significant_results > 0 => {
                let results = format_count(self.significant_results, "result is", "results are");
                format!("Explored {graph} ({size}): {results} significant at `alpha={alpha}`, but nothing stands out.")
            }
            0 => format!("Explored {graph} ({size}): no finding is significant at `alpha={alpha}`."),
            _ => {
                let findings = format_count(finding_count, "finding", "findings");
                format!("Explored {graph} ({size}): {findings} that chance does not explain, at `alpha={alpha}`.")
            }
        }];
        let empty_subjects = self.subjects.iter().filter(|subject| subject.findings.is_empty());
        let names = empty_subjects
            .map(|subject| {
                let mut characters = subject.subject.chars();
                characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect::<String>()
            })
            .join("; ");
        lines.extend((!names.is_empty()).then(|| format!("No finding: {names}.")));
        lines.iter().chain(&self.notes).map(|line| escape_control(&format_as_flags(line))).collect()
    }

    pub fn format_suspect_heading(&self) -> String {
        SuspectGroup::format_heading(&self.suspects, self.suspect_rows)
    }

    /// Returns a line for each frequent pattern of the subjects without findings.
    pub fn list_description_lines(&self) -> Vec<String> {
        let explanations = self.subjects.iter().flat_map(|it| &it.frequent_patterns).map(|it| &it.explanation);
        explanations
            .map(|it| escape_control(&format!("{}: {}", it.sentence.trim_end_matches('.'), it.measures)))
            .collect()
    }
}

impl fmt::Display for Exploration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.list_introduction().iter().try_for_each(|line| writeln!(f, "{line}"))?;
        let mut ranks = 1..;
        for Subject { subject, run_id, findings, .. } in self.iter_subjects_with_findings() {
            writeln!(f, "\n{} (run {run_id})", escape_control(subject))?;
            for (finding @ Highlight { kind, id, explanation, .. }, rank) in findings.iter().zip(&mut ranks) {
                writeln!(f, "{rank:3}. {}", escape_control(&explanation.sentence))?;
                writeln!(f, "     {kind} {id}: {}", escape_control(&explanation.measures))?;
                let remarks = Highlight { similar_results: 0, ..finding.clone() }.list_remarks();
                remarks.iter().try_for_each(|remark| writeln!(f, "     {}", escape_control(remark)))?;
            }
        }
        let description_lines = self.list_description_lines();
        if !description_lines.is_empty() {
            writeln!(f, "\n{}", Self::DESCRIPTION_HEADING)?;
        }
        description_lines.iter().try_for_each(|line| writeln!(f, "   - {line}"))?;
        if !self.suspects.is_empty() {
            writeln!(f, "\n{}", self.format_suspect_heading())?;
        }
        self.suspects.iter().try_for_each(|group| group.fmt(f))?;
        if !self.reference_errors.is_empty() {
            writeln!(f, "\n{}", ReferenceErrorGroup::HEADING)?;
        }
        self.reference_errors.iter().try_for_each(|group| group.fmt(f))?;
        writeln!(f, "\nGo deeper")?;
        let lengths = self.commands.iter().map(|next| next.command.chars().count());
        let width = lengths.filter(|&length| length <= MAX_ALIGNED_LENGTH).max().unwrap_or(0);
        self.commands.iter().try_for_each(|NextCommand { purpose, command }| {
            writeln!(f, "  {:width$}  # {}", escape_control(command), escape_control(purpose))
        })
    }
}
