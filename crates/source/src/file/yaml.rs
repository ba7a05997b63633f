//! YAML is rewritten as JSON one object at a time, so that there is a single decoder.

use std::{fmt, io::Read};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use super::{Problem, loader::Loader};
use crate::splitter::Piece;

pub(super) fn load(mut input: impl Read, loader: &mut Loader) -> Result<(), Problem> {
    // `kubectl get -o yaml` is one huge document. The limits on aliases and depth stay as they are.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
        },
    };
    for document in serde_saphyr::read_with_options::<_, Document>(&mut input, options) {
        let Document { fields, items } = document.map_err(|error| Problem::Yaml(first_line(&error.to_string())))?;
        let fields = Value::Object(fields).to_string();
        let Some(items) = items else {
            loader.take(Piece::Object(fields.as_bytes()), 0)?;
            continue;
        };
        loader.take(Piece::ListStart(fields.as_bytes()), 0)?;
        for Compact(item) in items {
            loader.take(Piece::Item(item.as_bytes()), 0)?;
        }
        loader.take(Piece::ListEnd(fields.as_bytes()), 0)?;
    }
    Ok(())
}

fn first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().chars().take(200).collect()
}

#[derive(Default)]
struct Document {
    fields: Map<String, Value>,
    items: Option<Vec<Compact>>,
}

/// An object as compact JSON, which is far smaller than its tree.
struct Compact(String);

impl<'de> Deserialize<'de> for Compact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|value| Self(value.to_string()))
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Document::default())
    }
}

impl<'de> de::Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                self.items = map.next_value()?;
            } else {
                self.fields.insert(key, map.next_value()?);
            }
        }
        Ok(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        Ok(Self { items: Some(Vec::deserialize(de::value::SeqAccessDeserializer::new(items))?), ..self })
    }

    /// Plain text, such as a table, is one long scalar to YAML.
    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }
}
