//! Saved objects: JSON or YAML, alone or in directories and archives.

mod container;
mod decoders;
mod extent;
mod heading;
mod loader;
mod logs;
mod meter;
mod problem;
mod seams;
mod text;
mod yaml;

use std::{
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

use holdup_api::NodeIncident;
use holdup_model::{Kind, Model, Time, Update};
pub use problem::FileError;

use self::{
    container::{Place, Walker},
    loader::Loader,
    problem::Problem,
};
use crate::Tap;

/// Reads any number of files into one model.
pub struct Files {
    loader: Loader,
}

/// What the files held.
pub struct Saved {
    pub model: Model,
    /// `None` stands for one that could not be read.
    pub incidents: Vec<Option<NodeIncident>>,
    /// When the newest snapshot among them was taken.
    pub taken_at: Option<Time>,
    /// The one namespace that everything is in, where nothing shows whether the cluster had others.
    pub sole_namespace: Option<String>,
    /// Of manifests: the kinds that were skipped although they have containers.
    pub custom_workloads: Vec<String>,
}

impl Files {
    /// For what was saved from a cluster.
    pub fn of_cluster(tap: Option<Tap>) -> Self {
        let mut loader = Loader::default();
        (loader.default_namespace, loader.tap) = ("default".to_owned(), tap);
        Self { loader }
    }

    /// Objects that name no namespace go in `default_namespace`.
    pub fn of_manifests(default_namespace: &str) -> Self {
        let mut loader = Loader::default();
        (loader.default_namespace, loader.takes_manifests) = (default_namespace.to_owned(), true);
        Self { loader }
    }

    /// `-` is standard input.
    pub fn read_path(&mut self, path: &Path) -> Result<(), FileError> {
        if path == Path::new("-") {
            return self.read("standard input", io::stdin().lock());
        }
        self.walk(&Place::named(&path.display().to_string()), |walker, place| walker.path(path, place))
    }

    /// The format is told by the content.
    pub fn read(&mut self, name: &str, input: impl Read) -> Result<(), FileError> {
        self.walk(&Place::named(name), |walker, place| walker.stream(input, place))
    }

    fn walk(
        &mut self,
        place: &Place,
        walk: impl FnOnce(&mut Walker, &Place) -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        let before = self.loader.objects_seen();
        walk(&mut Walker::new(&mut self.loader), place)?;
        if self.loader.objects_seen() > before { Ok(()) } else { Err(place.fails(Problem::NoObjects)) }
    }

    pub fn finish(self) -> Saved {
        let Loader { mut model, extent, incidents, taken_at, custom_workloads, .. } = self.loader;
        for (kind, coverage) in extent.coverage() {
            model.apply(Update::Coverage(kind, coverage));
        }
        let sole_namespace = extent.sole_namespace().filter(|_| model.knows(Kind::Pod)).map(|name| name.to_string());
        Saved {
            model,
            incidents,
            taken_at,
            sole_namespace,
            custom_workloads: custom_workloads.iter().map(ToString::to_string).collect(),
        }
    }
}

const PEEK_BYTES: u64 = 16 << 10;
const BUFFER_BYTES: usize = 128 << 10;

/// The first bytes, and a reader that still yields them. A failure among them is kept for that reader too, so that
/// what came before it can show whether the file matters.
fn peek(mut input: impl BufRead) -> (Vec<u8>, impl BufRead) {
    let mut head = Vec::new();
    let failure = Failure(input.by_ref().take(PEEK_BYTES).read_to_end(&mut head).err());
    (head.clone(), Cursor::new(head).chain(BufReader::with_capacity(1, failure)).chain(input))
}

struct Failure(Option<io::Error>);

impl Read for Failure {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
