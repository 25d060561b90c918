//! A cache of large values that are computed from a graph, with a bound on their total size.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3Default;

type Entry = Arc<OnceLock<Arc<dyn Any + Send + Sync>>>;

/// Holds two generations of values. When the newer is full, the values that only the older has are evicted.
#[derive(Debug)]
pub(crate) struct MemoCache {
    max_generation_bytes: usize,
    generations: Mutex<Generations>,
}

#[derive(Debug, Default)]
struct Generations {
    newer: FxHashMap<u128, Entry>,
    older: FxHashMap<u128, Entry>,
    newer_bytes: usize,
}

/// A 128-bit hash that stands for `key`, which may be as large as a value.
pub(crate) fn compute_digest(key: impl Hash) -> u128 {
    let mut hasher = Xxh3Default::new();
    key.hash(&mut hasher);
    hasher.digest128()
}

impl MemoCache {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { max_generation_bytes: max_bytes / 2, generations: Mutex::default() }
    }

    /// Returns the value for `key`, which has about `byte_count` bytes. Threads that need the same value wait for one
    /// call of `compute`, so that must not wait for other tasks.
    pub(crate) fn get_or_compute<T: Any + Send + Sync>(
        &self,
        key: impl Hash,
        byte_count: usize,
        compute: impl FnOnce() -> T,
    ) -> Arc<T> {
        let entry = self.get_entry(compute_digest((TypeId::of::<T>(), key)), byte_count);
        entry.get_or_init(|| Arc::new(compute())).clone().downcast().expect("the digest includes the type")
    }

    fn get_entry(&self, digest: u128, byte_count: usize) -> Entry {
        let generations = &mut *self.generations.lock().expect("the cache mutex is not poisoned");
        if let Some(entry) = generations.newer.get(&digest) {
            return entry.clone();
        }
        let entry = generations.older.remove(&digest).unwrap_or_default();
        if generations.newer_bytes + byte_count > self.max_generation_bytes {
            *generations = Generations { older: std::mem::take(&mut generations.newer), ..Generations::default() };
        }
        generations.newer_bytes += byte_count;
        generations.newer.insert(digest, entry.clone());
        entry
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_use_stay_and_others_are_evicted() {
        let (cache, mut computed_keys) = (MemoCache::new(40), Vec::new());
        for key in [1, 2, 1, 3, 1, 4, 1, 5, 1, 2] {
            assert_eq!(*cache.get_or_compute(key, 10, || *computed_keys.push_mut(key) * 7), key * 7);
        }
        assert_eq!(computed_keys, [1, 2, 3, 4, 5, 2]);
        assert_eq!(*cache.get_or_compute(2, 10, || "another type"), "another type");
    }
}
