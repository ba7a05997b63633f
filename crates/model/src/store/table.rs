use std::{borrow::Borrow, cmp::Ordering, collections::BTreeSet, ops::Bound, sync::Arc};

use crate::{HasMeta, Key, Str};

/// Objects in the order of their keys. The key is not stored twice, so an entry costs one pointer.
#[derive(Debug)]
pub struct Table<T>(BTreeSet<Keyed<T>>);

#[derive(Debug)]
struct Keyed<T>(Arc<T>);

impl<T: HasMeta> Table<T> {
    pub fn get(&self, key: &Key) -> Option<&Arc<T>> {
        self.0.get(key).map(|entry| &entry.0)
    }

    /// Looks up a cluster-scoped object.
    pub fn named(&self, name: &str) -> Option<&Arc<T>> {
        self.get(&Key::cluster(&name.into()))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> + Clone {
        self.0.iter().map(|entry| &entry.0)
    }

    pub fn in_namespace(&self, namespace: &Str) -> impl Iterator<Item = &Arc<T>> + use<'_, T> {
        let first = Key::new(namespace, &Str::default());
        let from_first = self.0.range::<Key, _>((Bound::Included(&first), Bound::Unbounded));
        from_first.map(|entry| &entry.0).take_while(move |item| *item.meta().namespace() == first.namespace)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, item: Arc<T>) -> Option<Arc<T>> {
        self.0.replace(Keyed(item)).map(|entry| entry.0)
    }

    pub fn remove(&mut self, key: &Key) -> Option<Arc<T>> {
        self.0.take(key).map(|entry| entry.0)
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for Keyed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: HasMeta> Borrow<Key> for Keyed<T> {
    fn borrow(&self) -> &Key {
        &self.0.meta().key
    }
}

impl<T: HasMeta> Ord for Keyed<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.meta().key.cmp(&other.0.meta().key)
    }
}

impl<T: HasMeta> PartialOrd for Keyed<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: HasMeta> PartialEq for Keyed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T: HasMeta> Eq for Keyed<T> {}
