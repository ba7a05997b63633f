//! Tells each saved object's kind, and stores it.

use std::collections::BTreeSet;

use holdup_api::NodeIncident;
use holdup_model::{Kind, Model, Str, Update, decode};

use super::Problem;
use crate::splitter::Piece;

pub(super) struct Loader {
    model: Model,
    default_namespace: String,
    kinds: BTreeSet<Kind>,
    objects_seen: usize,
    pub custom_workloads: BTreeSet<Str>,
    pub incidents: Vec<Option<NodeIncident>>,
    /// The kind of the typed list being read. Its items state none of their own.
    list_kind: Option<Kind>,
    /// Items with no kind, from a list that has not stated its own yet.
    awaiting_kind: Option<Vec<Vec<u8>>>,
}

impl Loader {
    pub fn new(default_namespace: &str) -> Self {
        Self {
            model: Model::default(),
            default_namespace: default_namespace.to_owned(),
            kinds: BTreeSet::new(),
            objects_seen: 0,
            custom_workloads: BTreeSet::new(),
            incidents: Vec::new(),
            list_kind: None,
            awaiting_kind: None,
        }
    }

    /// Kubernetes objects and lists of any kind, read or not. A `Status` is the API server's refusal to give any.
    pub fn objects_seen(&self) -> usize {
        self.objects_seen
    }

    pub fn finish(self) -> (Model, BTreeSet<Kind>) {
        (self.model, self.kinds)
    }

    pub fn take(&mut self, piece: Piece, last_line: usize) -> Result<(), Problem> {
        let (Piece::Object(json) | Piece::ListStart(json) | Piece::Item(json) | Piece::ListEnd(json)) = piece;
        let header = match serde_json::from_slice::<TypeOnly>(json) {
            Ok(header) => header,
            Err(error) if error.is_data() => TypeOnly::default(),
            Err(error) => return Err(malformed(json, last_line, &error)),
        };
        self.objects_seen += usize::from(!header.kind.is_empty() && header.kind != "Status");
        let listed = header.kind.strip_suffix("List").and_then(|name| Kind::identify(&header.api_version, name));
        self.kinds.extend(listed);
        match piece {
            Piece::ListStart(_) => {
                (self.list_kind, self.awaiting_kind) = (listed, header.kind.is_empty().then(Vec::new))
            }
            Piece::ListEnd(_) => {
                self.list_kind = None;
                for item in self.awaiting_kind.take().unwrap_or_default() {
                    self.put(listed, &item);
                }
            }
            Piece::Item(_) if header.kind.is_empty() => match &mut self.awaiting_kind {
                Some(items) => items.push(json.to_vec()),
                None => self.put(self.list_kind, json),
            },
            Piece::Item(_) | Piece::Object(_)
                if header.kind == "NodeIncident" && header.api_version.starts_with("holdup.dev/") =>
            {
                self.incidents.push(serde_json::from_slice(json).ok());
            }
            Piece::Item(_) | Piece::Object(_) => match Kind::identify(&header.api_version, &header.kind) {
                None if header.kind != "CustomResourceDefinition"
                    && memchr::memmem::find(json, b"\"containers\"").is_some() =>
                {
                    self.custom_workloads.insert(header.kind);
                }
                kind => self.put(kind, json),
            },
        }
        Ok(())
    }

    fn put(&mut self, kind: Option<Kind>, json: &[u8]) {
        if let Some(kind) = kind {
            self.kinds.insert(kind);
            self.model.apply(Update::Put(decode(kind, json, &self.default_namespace)));
        }
    }
}

#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TypeOnly {
    api_version: Str,
    kind: Str,
}

fn malformed(json: &[u8], last_line: usize, error: &serde_json::Error) -> Problem {
    let first_line = last_line.saturating_sub(memchr::memchr_iter(b'\n', json).count());
    let text = error.to_string();
    let why = text.rsplit_once(" at line ").map_or(text.as_str(), |(why, _)| why).to_owned();
    Problem::Json { line: first_line + error.line().saturating_sub(1), why }
}
