//! Remembers answers that a replay needs again and again.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::fast::RandomState;

use crate::base::limits::CACHE_BYTES;

/// A map that forgets everything once it holds `CACHE_BYTES`.
pub struct Cache<K, V>(Mutex<Entries<K, V>>);

struct Entries<K, V> {
    map: HashMap<K, V, RandomState>,
    bytes: usize,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::new(Entries {
            map: HashMap::default(),
            bytes: 0,
        }))
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.entries().map.get(key).cloned()
    }

    /// Returns `value`. `heap_bytes` is the memory that it and its key point to.
    pub fn keep(&self, key: K, value: V, heap_bytes: usize) -> V {
        let mut entries = self.entries();
        if entries.bytes > CACHE_BYTES {
            entries.map.clear();
            entries.bytes = 0;
        }
        entries.bytes += heap_bytes + size_of::<(K, V)>();
        entries.map.insert(key, value.clone());
        value
    }

    fn entries(&self) -> MutexGuard<'_, Entries<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
