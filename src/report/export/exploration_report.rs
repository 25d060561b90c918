//! The HTML of an exploration, for the browser and as a self-contained page.

use std::io::Write;

use askama::Template;

use super::html::{ResultCard, STYLESHEET};
use crate::report::exploration::{Exploration, Subject};
use crate::report::figure::{Detail, LinkPrefixes};
use crate::report::reports::Reports;
use crate::{Error, Result};

#[derive(Template)]
#[template(path = "exploration.html")]
struct ExplorationReport<'a> {
    body: ExplorationBody<'a>,
}

#[derive(Template)]
#[template(path = "exploration_body.html")]
pub(crate) struct ExplorationBody<'a> {
    exploration: &'a Exploration,
    subjects: Vec<(&'a Subject, Vec<ResultCard>)>,
    links: Option<&'a LinkPrefixes>,
    /// The pages with all suspect rows, and with all broken references.
    pub suspects_url: Option<String>,
    pub reference_errors_url: Option<String>,
}

impl<'a> ExplorationBody<'a> {
    /// With `links`, each finding has a page of its own, and so gets only a brief figure.
    pub(crate) fn new(reports: Reports, exploration: &'a Exploration, links: Option<&'a LinkPrefixes>) -> Result<Self> {
        let (mut subjects, detail) = (Vec::new(), if links.is_some() { Detail::Brief } else { Detail::Full });
        for subject in exploration.iter_subjects_with_findings() {
            let results = subject.findings.iter().map(|finding| reports.store.get_result(finding.id));
            let cards = results.map(|result| ResultCard::new(reports, &result?, detail, links));
            subjects.push((subject, cards.collect::<Result<_>>()?));
        }
        Ok(Self { exploration, subjects, links, suspects_url: None, reference_errors_url: None })
    }
}

pub fn write_exploration_report(reports: Reports, exploration: &Exploration, output: &mut dyn Write) -> Result<()> {
    let page = ExplorationReport { body: ExplorationBody::new(reports, exploration, None)? };
    Ok(output.write_all(page.render().map_err(Error::invalid_data)?.as_bytes())?)
}
