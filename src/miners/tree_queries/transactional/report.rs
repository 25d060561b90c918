//! The sentences, the measures and the exceptions of results whose support counts member graphs.

use super::members::{find_members, load_collection};
use crate::Result;
use crate::graph::MEMBER_FIELD;
use crate::levelwise::{AdjacencyIndex, AnswerSqlGenerator};
use crate::miners::tree_queries::options::read_run_labels;
use crate::miners::tree_queries::query_ref::QueryRef;
use crate::miners::tree_queries::reader::ResultReader;
use crate::pattern::tree::{Rule, describe_existence};
use crate::report::{Explanation, RowSink, Value};
use crate::store::{ResultKind, Store, StoredResult};
use crate::text::{format_count, format_share};

pub(in crate::miners::tree_queries) fn describe_result(
    reader: &mut ResultReader,
    kind: ResultKind,
    id: i64,
) -> Result<String> {
    if kind == ResultKind::Pattern {
        return Ok(format!("Graphs in which {}.", describe_existence(&reader.read_pattern(id)?)));
    }
    let Rule { antecedent, consequent, .. } = reader.read_rule(id)?;
    let [condition, conclusion] = [&antecedent, &consequent].map(describe_existence);
    Ok(format!("If somewhere in a graph {condition}, then somewhere in it {conclusion}."))
}

pub(in crate::miners::tree_queries) fn explain_result(store: &Store, result: &StoredResult) -> Result<Explanation> {
    let (connection, mut reader) = (store.connection(), ResultReader::new(store, &result.run));
    let (notation, query, measures) = if result.kind == ResultKind::Pattern {
        let support =
            connection.query_one("SELECT support FROM lode_pattern WHERE id = ?", [result.id], |row| row.get(0))?;
        let query = reader.read_pattern(result.id)?;
        (query.to_string(), query, format!("in {}", format_count(support, "graph", "graphs")))
    } else {
        let sql = "SELECT support, antecedent_support FROM lode_rule WHERE id = ?";
        let (support, antecedent_support) = connection.query_one(sql, [result.id], |row| row.try_into())?;
        let rule = reader.read_rule(result.id)?;
        (rule.to_string(), rule.consequent, format!("holds for {} graphs", format_share(support, antecedent_support)))
    };
    let sql_generator = AnswerSqlGenerator::new(store, &result.run.graph, read_run_labels(&result.run)?)?;
    Ok(Explanation {
        notation,
        sentence: describe_result(&mut reader, result.kind, result.id)?,
        measures,
        details: vec!["The SELECT lists the answers. The support counts the graphs that have one.".to_owned()],
        sql: Some(sql_generator.generate_sql(&query, &[])),
    })
}

/// Lists at most `max_rows` member graphs that have an answer of the antecedent of `rule`, and none of its consequent.
pub(in crate::miners::tree_queries) fn list_exceptions(
    store: &Store,
    rule: &StoredResult,
    max_rows: u64,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let index = AdjacencyIndex::new(store.load_graph(&rule.run.graph)?);
    let (collection, mut reader) = (load_collection(&index.graph)?, ResultReader::new(store, &rule.run));
    let sql = "SELECT antecedent_id, consequent_id FROM lode_rule WHERE id = ?";
    let ids: (i64, i64) = store.connection().query_one(sql, [rule.id], |row| row.try_into())?;
    let [antecedent, consequent] = [reader.load_pattern(ids.0)?, reader.load_pattern(ids.1)?]
        .map(|(template, key)| find_members(QueryRef { template: &template, key: &key }, &index, &collection));
    let first_attribute = index.graph.find_field(MEMBER_FIELD).start;
    sink.write_header(&[MEMBER_FIELD])?;
    antecedent.difference(&consequent).zip(0..max_rows).try_for_each(|(member, _)| {
        sink.write_row(vec![Value::from(index.graph.get_attribute(first_attribute + member as u32).value)])
    })
}
