use std::{borrow::Borrow, fmt, ops::Deref};

use serde::{Deserialize, Deserializer, de};
use smol_str::{SmolStr, ToSmolStr};

/// The most that is kept of a free-text message.
const MESSAGE_BYTES: usize = 2048;

/// A string that is cheap to clone. Empty means absent, as it does in the Kubernetes API.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Str(SmolStr);

impl Str {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` when empty.
    pub fn given(&self) -> Option<&Str> {
        (!self.is_empty()).then_some(self)
    }
}

impl Deref for Str {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Str {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Str {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl PartialEq<str> for Str {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Str {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl<'de> Deserialize<'de> for Str {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

/// Accepts any scalar, because hand-written YAML leaves `true` and `8080` unquoted.
struct ScalarVisitor;

impl de::Visitor<'_> for ScalarVisitor {
    type Value = Str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<Str, E> {
        Ok(text.into())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Str, E> {
        Ok(Str(value.to_smolstr()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Str, E> {
        Ok(Str(value.to_smolstr()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Str, E> {
        Ok(Str(value.to_smolstr()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Str, E> {
        Ok(Str(value.to_smolstr()))
    }

    fn visit_unit<E>(self) -> Result<Str, E> {
        Ok(Str::default())
    }
}

/// Reads free text, cut to a bounded length.
pub(crate) fn message<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Str, D::Error> {
    let text = Str::deserialize(deserializer)?;
    if text.len() <= MESSAGE_BYTES {
        return Ok(text);
    }
    Ok(format!("{}…", &text[..text.floor_char_boundary(MESSAGE_BYTES)]).into())
}
