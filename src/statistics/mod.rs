//! Null models, significance tests and the correction for multiple testing, for all miners.
//!
//! A miner computes the expected support of a result under a [`NullModel`], and its p-value from a tail distribution.
//! Its [`HypothesisLayer`] then adjusts the p-value over every hypothesis that the search could have reported.
//! Probabilities are natural logarithms, named `ln_…`, until they are stored.

mod attribute_shuffle;
mod configuration_model;
mod edge_model;
mod edge_shuffle;
mod null_model;
mod sample;
mod significance;
mod table_shuffle;
mod tails;

pub use attribute_shuffle::has_type_labels;
pub use configuration_model::ConfigurationModel;
pub use edge_model::{ClassMember, DegreeGroup, EdgeClass, EdgeModel, Orientation};
pub use null_model::NullModel;
pub use sample::NullSample;
pub use significance::{HypothesisLayer, SignificanceOptions, TestResult};
pub use table_shuffle::shuffle_tables;
pub use tails::{
    kl_divergence, ln_binomial_tail, ln_choose, ln_hypergeometric_tail, ln_noncentral_hypergeometric_tail,
    ln_overdispersed_tail, ln_poisson_tail,
};
