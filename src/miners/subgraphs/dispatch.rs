//! Selects the search and the count that suit the support measure.

use super::input::SearchInput;
use super::search::{SearchParameters, SearchVisitor};
use super::{collection, single_graph};
use crate::Result;
use crate::pattern::graph::SmallGraph;
use crate::search::WorkBudget;

pub(super) fn search_patterns<T: Send>(parameters: SearchParameters, visitor: SearchVisitor<T>) -> Result<()> {
    match parameters.input.collection {
        Some(_) => collection::search_patterns(parameters, visitor),
        None => single_graph::search_patterns(parameters, visitor),
    }
}

/// Returns the exact support of one pattern.
pub(super) fn count_support(input: &SearchInput, pattern: &SmallGraph, budget: &WorkBudget) -> Result<u64> {
    match input.collection {
        Some(_) => Ok(collection::list_members(&input.host, pattern, budget)?.len() as u64),
        None => single_graph::count_support(input, pattern, budget),
    }
}
