//! The set of miners that a program offers.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::erased::AnyMiner;
use super::miner::Miner;
use crate::report::{Reporter, Reporters};
use crate::store::ViewSet;
use crate::{Error, Result};

/// [`Registry::default`] holds the built-in miners.
#[derive(Clone)]
pub struct Registry {
    miners: Vec<Arc<dyn AnyMiner>>,
}

impl Registry {
    pub fn empty() -> Self {
        Self { miners: Vec::new() }
    }

    /// Adds `miner`, or replaces the miner of the same name.
    pub fn register<M: Miner>(&mut self, miner: M) {
        self.miners.retain(|registered| registered.info().name != M::INFO.name);
        self.miners.push(Arc::new(miner));
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn AnyMiner> {
        self.miners.iter().map(Arc::as_ref)
    }

    pub fn get_miner(&self, name: &str) -> Result<&dyn AnyMiner> {
        self.iter().find(|miner| miner.info().name == name).ok_or_else(|| self.build_lookup_error(name))
    }

    /// Returns the miner whose [`Miner::Options`] is `Options`.
    pub fn get_miner_by_options<Options: 'static>(&self) -> Result<&dyn AnyMiner> {
        let miner = self.iter().find(|miner| miner.get_options_type() == TypeId::of::<Options>());
        miner.ok_or_else(|| self.build_lookup_error(std::any::type_name::<Options>()))
    }

    pub fn build_views(&self) -> ViewSet {
        ViewSet::new(&self.iter().map(|miner| (miner.info().name, miner.info().views)).collect_vec())
    }

    fn build_lookup_error(&self, name: &str) -> Error {
        Error::UnknownMiner { name: name.to_owned(), registered: self.iter().map(|miner| miner.info().name).collect() }
    }
}

impl Reporters for Registry {
    fn get_reporter(&self, miner: &str) -> Result<&dyn Reporter> {
        Ok(self.get_miner(miner)?)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|miner| miner.info().name)).finish()
    }
}
