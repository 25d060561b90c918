//! The search in one graph, whose support counts images.
//!
//! Occurrences are too many to list. `extension` generates each candidate once, `levels` bounds its images by the
//! `domain`s of its subpatterns, and `support` confirms them one by one with the shared matcher.

mod domain;
mod extension;
mod levels;
mod support;

pub(super) use levels::search_patterns;
pub(super) use support::count_support;
