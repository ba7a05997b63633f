//! Tells each saved object's kind, and stores it.

use std::{
    collections::BTreeSet,
    hash::BuildHasher,
    io::{BufRead, BufReader, Write},
};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use foldhash::{HashMap, quality::FixedState};
use holdup_api::NodeIncident;
use holdup_model::{Decoded, Kind, Model, Object, Str, Time, Update, decode};

use super::{
    extent::Extent,
    heading::Heading,
    meter::MOST_HELD,
    problem::{Limit, Problem},
};
use crate::{
    Tap,
    snapshot::{self, Mark},
    splitter::{Piece, Splitter},
};

pub const MOST_OBJECTS: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Loader {
    pub model: Model,
    pub default_namespace: String,
    /// Whether objects that never were in a cluster are wanted wherever they are found.
    pub takes_manifests: bool,
    pub tap: Option<Tap>,
    pub extent: Extent,
    pub custom_workloads: BTreeSet<Str>,
    pub incidents: Vec<Option<NodeIncident>>,
    pub taken_at: Option<Time>,
    objects_seen: usize,
    objects_used: usize,
    /// The newest resource version of each object, by a hash of its kind and name.
    versions: HashMap<u64, u64>,
    skips_manifests: bool,
    /// The kind of the typed list being read. Its items state none of their own.
    list_kind: Option<Kind>,
    /// Items with no kind, from a list that has not stated its own yet. They are held compressed.
    awaiting_kind: Option<DeflateEncoder<Vec<u8>>>,
    has_stated_kind: bool,
    is_in_inner_list: bool,
}

impl Loader {
    /// Kubernetes objects and lists of any kind, read or not. A `Status` is the API server's refusal to give any.
    pub fn objects_seen(&self) -> usize {
        self.objects_seen
    }

    /// Those of a kind that the model holds.
    pub fn objects_used(&self) -> usize {
        self.objects_used
    }

    /// Returns [`Self::objects_used`].
    pub fn begin_file(&mut self, is_member: bool) -> usize {
        (self.list_kind, self.awaiting_kind, self.has_stated_kind) = (None, None, true);
        self.skips_manifests = is_member && !self.takes_manifests;
        self.objects_used
    }

    pub fn list_kind(&self) -> Option<Kind> {
        self.list_kind
    }

    /// In place of [`Self::take`], for an object that has been decoded already.
    pub fn take_decoded(&mut self, decoded: Decoded, json: &[u8], is_listed: bool) -> Result<(), Problem> {
        self.objects_seen += 1;
        self.store(decoded, json, is_listed)
    }

    pub fn take(&mut self, piece: Piece, last_line: usize) -> Result<(), Problem> {
        let (Piece::Object(json) | Piece::ListStart(json) | Piece::Item(json) | Piece::ListEnd(json)) = piece;
        let header = match serde_json::from_slice::<Heading>(json) {
            Ok(header) => header,
            Err(error) if error.is_data() => Heading::default(),
            Err(error) => return Err(malformed(json, last_line, &error)),
        };
        self.objects_seen += usize::from(!["", "Status", "Table"].contains(&header.kind.as_str()));
        let listed = header.kind.strip_suffix("List").and_then(|name| Kind::identify(&header.api_version, name));
        let is_ours = header.api_version.starts_with("holdup.dev/");
        match piece {
            Piece::ListStart(_) => (self.list_kind, self.has_stated_kind) = (listed, !header.kind.is_empty()),
            Piece::ListEnd(_) => {
                if let Some((held, kind)) = self.awaiting_kind.take().zip(listed) {
                    self.replay(&held.finish()?, kind)?;
                }
                (self.list_kind, self.has_stated_kind) = (None, true);
                self.extent.note_list_end(listed);
            }
            // A list whose items are null comes whole.
            Piece::Object(_) if listed.is_some() => self.extent.note_list_end(listed),
            Piece::Item(_) if header.kind.is_empty() && !self.has_stated_kind => {
                let held =
                    self.awaiting_kind.get_or_insert_with(|| DeflateEncoder::new(Vec::new(), Compression::fast()));
                held.write_all(json)?;
                (held.get_ref().len() <= MOST_HELD).then_some(()).ok_or(Limit::Held)?;
            }
            Piece::Item(_) if header.kind.is_empty() => self.put(self.list_kind, json, true)?,
            // As `jq -s` makes of several files.
            Piece::Item(_) if header.kind.ends_with("List") && !self.is_in_inner_list => {
                self.is_in_inner_list = true;
                let outcome = Splitter::default().feed(json, |piece, _| self.take(piece, last_line));
                self.is_in_inner_list = false;
                outcome?;
            }
            _ if is_ours && header.kind == "NodeIncident" => self.put_incident(json),
            _ if is_ours && header.kind == snapshot::KIND => self.put_mark(json, last_line)?,
            Piece::Item(_) | Piece::Object(_) => match Kind::identify(&header.api_version, &header.kind) {
                None if header.kind != "CustomResourceDefinition"
                    && memchr::memmem::find(json, b"\"containers\"").is_some() =>
                {
                    if self.takes_manifests {
                        self.custom_workloads.insert(header.kind);
                    }
                }
                kind => self.put(kind, json, matches!(piece, Piece::Item(_)))?,
            },
        }
        Ok(())
    }

    fn replay(&mut self, held: &[u8], kind: Kind) -> Result<(), Problem> {
        let (mut input, mut splitter) = (BufReader::new(DeflateDecoder::new(held)), Splitter::default());
        while let chunk @ [_, ..] = input.fill_buf()? {
            splitter.feed(chunk, |piece, _| match piece {
                Piece::Object(json) => self.put(Some(kind), json, true),
                _ => Ok(()),
            })?;
            let length = chunk.len();
            input.consume(length);
        }
        Ok(())
    }

    fn put(&mut self, kind: Option<Kind>, json: &[u8], is_listed: bool) -> Result<(), Problem> {
        kind.map_or(Ok(()), |kind| self.store(decode(kind, json, &self.default_namespace), json, is_listed))
    }

    fn store(&mut self, decoded: Decoded, json: &[u8], is_listed: bool) -> Result<(), Problem> {
        let kind = decoded.kind;
        if self.skips_manifests && is_manifest(&decoded, json) {
            return Ok(());
        }
        self.objects_used += 1;
        let namespace = if kind == Kind::Namespace { &decoded.key.name } else { &decoded.key.namespace };
        self.extent.note_object(kind, namespace, is_listed);
        // Events are bounded by the model, and are many.
        if kind != Kind::Event {
            let version = decoded.resource_version.parse().unwrap_or(0);
            let newest = self.versions.entry(FixedState::default().hash_one((kind, &decoded.key))).or_default();
            if version < *newest || (version == *newest && version > 0) {
                return Ok(());
            }
            *newest = version;
            (self.versions.len() <= MOST_OBJECTS).then_some(()).ok_or(Limit::Objects)?;
        } else if let Ok(Object::Event(event)) = decoded.object.as_deref()
            && self.model.events_about(&event.about).iter().any(|it| it.name == event.name && it.last > event.last)
        {
            return Ok(());
        }
        self.tap.iter().for_each(|tap| tap(&decoded, json));
        self.model.apply(Update::Put(decoded));
        Ok(())
    }

    fn put_incident(&mut self, json: &[u8]) {
        let incident: Option<NodeIncident> = serde_json::from_slice(json).ok();
        self.objects_used += 1;
        if let Some(name) = incident.as_ref().map(|incident| &incident.metadata.name) {
            self.incidents.retain(|known| known.as_ref().is_none_or(|known| known.metadata.name != *name));
        }
        self.incidents.push(incident);
    }

    fn put_mark(&mut self, json: &[u8], last_line: usize) -> Result<(), Problem> {
        if let Some(later) = snapshot::version_of(json).filter(|version| *version > snapshot::FORMAT_VERSION) {
            return Err(Problem::LaterSnapshot(later));
        }
        let mark: Mark = serde_json::from_slice(json).map_err(|error| malformed(json, last_line, &error))?;
        self.objects_used += 1;
        self.taken_at = self.taken_at.max(mark.taken_at.parse().ok());
        self.extent.stated.extend(mark.coverage());
        if let Some(minor) = mark.server_minor_version {
            self.model.apply(Update::ServerVersion { minor });
        }
        Ok(())
    }
}

/// A bundle can hold manifests, such as a static pod's or a chart's, beside the objects that came from its cluster.
fn is_manifest(decoded: &Decoded, json: &[u8]) -> bool {
    // `kubectl create --dry-run` writes a status of zeros, and a null for the time.
    let has_value = |field: &str| {
        memchr::memmem::find_iter(json, field)
            .any(|at| json[at + field.len()..].iter().find(|byte| !b": \t".contains(byte)) == Some(&b'"'))
    };
    let signs = ["\"uid\"", "\"creationTimestamp\"", "\"phase\"", "\"lastTransitionTime\"", "\"timestamp\""];
    decoded.resource_version.is_empty() && decoded.kind != Kind::Event && !signs.into_iter().any(has_value)
}

fn malformed(json: &[u8], last_line: usize, error: &serde_json::Error) -> Problem {
    let first_line = last_line.saturating_sub(memchr::memchr_iter(b'\n', json).count());
    Problem::Json { line: first_line + error.line().saturating_sub(1), why: holdup_model::without_place(error) }
}
