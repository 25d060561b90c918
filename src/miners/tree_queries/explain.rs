//! Listings, explanations and matches of stored tree queries and rules.

use itertools::Itertools;

use super::options::read_run_labels;
use super::reader::ResultReader;
use super::sentence::SentenceWriter;
use super::transactional;
use super::user_query::list_answers;
use crate::Result;
use crate::levelwise::{AnswerSqlGenerator, to_subgraph_pattern};
use crate::pattern::simulation::{MatchedElements, SubgraphCollector};
use crate::pattern::tree::{Node, Query, Term};
use crate::report::{Explanation, ListView, MatchOptions, RowSink, Subgraph};
use crate::store::{ResultKind, Store, StoredResult};
use crate::text::{format_count, format_expected_count, format_observed_share, format_share};

pub(super) fn get_list_view(kind: ResultKind) -> ListView {
    match kind {
        ResultKind::Pattern => ListView {
            name: "lode_tree_patterns",
            columns: &["pattern", "support"],
            // Supports are comparable only between queries with the same number of variables.
            order: "variables, support DESC",
            default_filter: None,
            ..ListView::for_kind(kind)
        },
        ResultKind::Rule => ListView {
            name: "lode_tree_rules",
            columns: &["antecedent", "consequent", "head", "support", "confidence", "lift"],
            order: "score DESC",
            default_filter: Some("obvious IS NOT 1"),
            ..ListView::for_kind(kind)
        },
        _ => ListView::for_kind(kind),
    }
}

pub(super) fn explain_result(store: &Store, result: &StoredResult) -> Result<Explanation> {
    if transactional::is_transactional_run(&result.run) {
        return transactional::explain_result(store, result);
    }
    let sql_generator = AnswerSqlGenerator::new(store, &result.run.graph, read_run_labels(&result.run)?)?;
    let (connection, mut reader) = (store.connection(), ResultReader::new(store, &result.run));
    let expected_support = store.get_significance(result)?.map(|significance| significance.expected_support);
    let sentence = SentenceWriter::new(store, &result.run).describe_result(result.kind, result.id)?.sentence;
    if result.kind == ResultKind::Pattern {
        let query = reader.read_pattern(result.id)?;
        let mut statement = connection.prepare_cached("SELECT support FROM lode_pattern WHERE id = ?")?;
        let support = statement.query_one([result.id], |row| row.get::<_, u64>(0))?;
        let answers = match &mut reader.conditions {
            Some(reader) => reader.describe_support(support)?,
            None => format_count(support, "answer", "answers"),
        };
        return Ok(Explanation {
            notation: query.to_string(),
            sentence,
            measures: std::iter::once(answers).chain(expected_support.map(format_expected_count)).join(", "),
            details: Vec::new(),
            sql: Some(sql_generator.generate_sql(&query, &[])),
        });
    }
    let rule = reader.read_rule(result.id)?;
    let sql = "SELECT support, antecedent_support, lift, conditional_lift, family FROM lode_rule WHERE id = ?";
    let (support, antecedent_support, lift, conditional_lift, is_obvious): (
        u64,
        u64,
        Option<f64>,
        Option<f64>,
        Option<bool>,
    ) = connection.prepare_cached(sql)?.query_one([result.id], |row| row.try_into())?;
    let exceptions = format_count(antecedent_support - support, "exception", "exceptions");
    let mut details = vec![format!("It has {exceptions}. The SELECT lists the answers for which it holds.")];
    details.extend(
        conditional_lift.map(|lift| format!("Its confidence is {lift:.1} times that of the best simpler rule.")),
    );
    if is_obvious == Some(true) {
        details
            .push("It is obvious: it follows from what is known about the nodes and values that it names.".to_owned());
    }
    // Lift has another base rate than the expected support, so the two are not shown on one line.
    let share = match (expected_support, lift) {
        _ if let Some(reader) = &mut reader.conditions => reader.describe_confidence(result.id)?,
        (Some(expected_support), _) => {
            details.extend(lift.map(|lift| format!("Its lift over all nodes of this type is {lift:.1}.")));
            format_observed_share(support, antecedent_support, expected_support)
        }
        (None, Some(lift)) => format!("{}, lift {lift:.1}", format_share(support, antecedent_support)),
        (None, None) => format_share(support, antecedent_support),
    };
    Ok(Explanation {
        notation: rule.to_string(),
        sentence,
        measures: format!("holds for {share}"),
        details,
        sql: Some(sql_generator.generate_sql(&rule.consequent, &[])),
    })
}

pub(super) fn list_matches(
    store: &Store,
    result: &StoredResult,
    options: MatchOptions,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let max_rows = options.limit.unwrap_or(u64::MAX);
    if options.exceptions && result.kind == ResultKind::Rule {
        if transactional::is_transactional_run(&result.run) {
            return transactional::list_exceptions(store, result, max_rows, sink);
        }
        let rule = ResultReader::new(store, &result.run).read_rule(result.id)?;
        return list_answers(store, &result.run, &rule.antecedent, Some(&rule), max_rows, sink);
    }
    list_answers(store, &result.run, &read_matched_query(store, result)?, None, max_rows, sink)
}

/// Names the constants and attributes that the consequent of `rule` adds. Any other consequent is given in the notation.
pub(super) fn describe_conclusion(store: &Store, rule: &StoredResult) -> Result<String> {
    let rule = ResultReader::new(store, &rule.run).read_rule(rule.id)?;
    let describe_terms = |query: &Query| {
        let describe_term = |node: &Node| match (&node.term, &node.edge_label) {
            (Term::Constant(name), Some(label)) if !label.text.is_empty() => {
                Some(format!("an edge '{}' with '{}'", label.text, name.text))
            }
            (Term::Constant(name), _) => Some(format!("an edge with '{}'", name.text)),
            (Term::Attribute(test), _) => Some(test.describe()),
            _ => None,
        };
        query.nodes().iter().filter_map(describe_term).collect_vec()
    };
    let premises = describe_terms(&rule.antecedent);
    let added = describe_terms(&rule.consequent).into_iter().filter(|term| !premises.contains(term)).collect_vec();
    Ok(if added.is_empty() { rule.consequent.to_string() } else { crate::text::format_list(&added) })
}

pub(super) fn get_matched_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let (graph, query) = (store.load_graph(&result.run.graph)?, read_matched_query(store, result)?);
    let mut collector = SubgraphCollector::new(&graph, store.task());
    let filters = query.iter_attributes().map(|(node, test)| (node, test.find_attributes(&graph))).collect_vec();
    let is_allowed = |vertex: u8, node| {
        let mut filters = filters.iter().filter(|filter| filter.0 == usize::from(vertex));
        filters
            .all(|filter| graph.iter_node_attributes(node).any(|attribute| filter.1.binary_search(&attribute).is_ok()))
    };
    let pattern = to_subgraph_pattern(&query, read_run_labels(&result.run)?);
    collector.add_allowed_matches(&pattern, 0..graph.edges().len(), is_allowed)?;
    let MatchedElements { node_roles, edges, .. } = collector.into_elements();
    let mut subgraph = Subgraph::new(graph);
    (subgraph.nodes, subgraph.edges) = (node_roles, edges);
    Ok(subgraph)
}

/// The query whose answers are the matches of `result`: the pattern itself, or a rule's consequent.
fn read_matched_query(store: &Store, result: &StoredResult) -> Result<Query> {
    let mut reader = ResultReader::new(store, &result.run);
    match result.kind {
        ResultKind::Rule => Ok(reader.read_rule(result.id)?.consequent),
        _ => reader.read_pattern(result.id),
    }
}
