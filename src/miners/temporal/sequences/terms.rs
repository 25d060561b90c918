//! The nodes, labels and steps of stored sequences, for exact search. Each step is a condition.

use super::step::{Role, format_sequence};
use super::storage::{AnomalyDetail, PatternDetail};
use crate::Result;
use crate::graph::Graph;
use crate::miners::temporal::options::RunSettings;
use crate::report::index::{Term, TermIndex, TermKind, TermReader};
use crate::store::{ResultKind, Run};

pub(in crate::miners::temporal) fn create_term_reader<'a>(run: &Run, graph: &'a Graph) -> Result<TermReader<'a>> {
    let settings = RunSettings::from_run(run)?;
    let push_node = |terms: &mut TermIndex, name: &str| {
        graph.find_node(name).into_iter().for_each(|node| terms.push_term(Term::from_node(node)));
    };
    Ok(Box::new(move |row, terms| {
        match row.kind {
            // Both sides of a rule can have the same step.
            ResultKind::Rule => row.consequent_id.into_iter().for_each(|id| terms.push_conclusions(id)),
            ResultKind::Anomaly => {
                let detail: AnomalyDetail = serde_json::from_str(row.detail)?;
                detail.deviating_nodes.iter().for_each(|name| push_node(terms, name));
            }
            ResultKind::Pattern => {
                for step in serde_json::from_str::<PatternDetail>(row.detail)?.steps {
                    terms.push_text(TermKind::Condition, &format_sequence(std::slice::from_ref(&step), &settings));
                    terms.push_text(TermKind::Label, &step.label);
                    match step.role {
                        Role::Constant => push_node(terms, &step.name),
                        Role::Label => terms.push_text(TermKind::Label, &step.name),
                        Role::Partner | Role::Other => {}
                    }
                }
            }
        }
        Ok(())
    }))
}
