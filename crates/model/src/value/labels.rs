use std::fmt;

use serde::{Deserialize, Deserializer, de};

use crate::{List, Str};

/// A string map, sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Labels(pub(crate) List<(Str, Str)>);

impl Labels {
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Str> {
        // Label sets are short and most keys differ in length, so a scan beats a binary search.
        self.0.iter().find(|(candidate, _)| candidate == key).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|found| found == value)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Str, Str)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[must_use]
    pub fn with(&self, key: &str, value: &str) -> Self {
        self.without(key).iter().cloned().chain([(key.into(), value.into())]).collect()
    }

    #[must_use]
    pub fn without(&self, key: &str) -> Self {
        self.iter().filter(|(candidate, _)| candidate != key).cloned().collect()
    }

    /// Reads a map, skipping the values of unwanted keys without copying them.
    pub(crate) fn read<'de, D: Deserializer<'de>>(input: D, wanted: fn(&str) -> bool) -> Result<Self, D::Error> {
        input.deserialize_any(MapVisitor { wanted })
    }
}

impl FromIterator<(Str, Str)> for Labels {
    fn from_iter<I: IntoIterator<Item = (Str, Str)>>(pairs: I) -> Self {
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort();
        pairs.dedup_by(|a, b| a.0 == b.0);
        Self(pairs.into())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(deserializer, |_| true)
    }
}

struct MapVisitor {
    wanted: fn(&str) -> bool,
}

impl<'de> de::Visitor<'de> for MapVisitor {
    type Value = Labels;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of strings")
    }

    fn visit_unit<E>(self) -> Result<Labels, E> {
        Ok(Labels::default())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Labels, A::Error> {
        let mut pairs = Vec::new();
        while let Some(key) = map.next_key::<Str>()? {
            if (self.wanted)(&key) {
                pairs.push((key, map.next_value()?));
            } else {
                map.next_value::<de::IgnoredAny>()?;
            }
        }
        Ok(pairs.into_iter().collect())
    }
}
