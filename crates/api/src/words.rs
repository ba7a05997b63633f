//! Declares an enum that is written as one word.

use std::fmt;

/// A word that is not in the vocabulary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownWord {
    pub(crate) word: String,
    pub(crate) choices: Vec<&'static str>,
}

impl fmt::Display for UnknownWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not one of {}", self.word, self.choices.join(", "))
    }
}

impl std::error::Error for UnknownWord {}

macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$meaning:meta])* $word:ident $(= $text:literal)?,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name { $($(#[$meaning])* $(#[serde(rename = $text)])? $word,)* }

        impl $name {
            /// Every value that this release knows.
            pub const ALL: &[Self] = &[$(Self::$word,)*];

            /// The word as it is written in JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$word => [$($text,)? stringify!($word)][0],)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        /// Ignores case.
        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(word: &str) -> Result<Self, $crate::UnknownWord> {
                let found = Self::ALL.iter().copied().find(|known| known.as_str().eq_ignore_ascii_case(word));
                let choices = || Self::ALL.iter().map(|known| known.as_str()).collect();
                found.ok_or_else(|| $crate::UnknownWord { word: word.to_owned(), choices: choices() })
            }
        }

        // A derived schema would be a `oneOf` of documented constants, which a CRD cannot hold.
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "enum": Self::ALL })
            }
        }
    };
}
