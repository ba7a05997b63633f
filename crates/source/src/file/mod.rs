//! Saved objects, as JSON or YAML.

mod loader;
mod yaml;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

use flate2::bufread::MultiGzDecoder;
use holdup_model::{Coverage, Model, Update};

use self::loader::Loader;
use crate::splitter::{SplitError, Splitter};

const HOW_TO_SAVE: &str = "Save the objects with `kubectl get pods,nodes,pdb,deploy,rs,events -A -o json`";

#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {problem}")]
pub struct FileError {
    name: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{0}. {HOW_TO_SAVE}")]
    Split(#[from] SplitError),
    #[error("line {line}: the JSON is malformed ({why}). {HOW_TO_SAVE}")]
    Json { line: usize, why: String },
    #[error("it is neither JSON nor valid YAML: {0}. {HOW_TO_SAVE}")]
    Yaml(String),
    #[error("it is empty. {HOW_TO_SAVE}")]
    Empty,
    #[error("it holds no Kubernetes objects; tables and `kubectl describe` output cannot be read. {HOW_TO_SAVE}")]
    NoObjects,
}

/// Reads any number of files into one model.
pub struct Files {
    loader: Loader,
}

impl Files {
    /// Objects that name no namespace, as in a manifest, go in `default_namespace`.
    pub fn new(default_namespace: &str) -> Self {
        Self { loader: Loader::new(default_namespace) }
    }

    /// `-` is standard input.
    pub fn read_path(&mut self, path: &Path) -> Result<(), FileError> {
        if path == Path::new("-") {
            return self.read("standard input", io::stdin().lock());
        }
        let name = path.display().to_string();
        match File::open(path) {
            Ok(file) => self.read(&name, file),
            Err(error) => Err(FileError { name, problem: error.into() }),
        }
    }

    /// The format is told by the content.
    pub fn read(&mut self, name: &str, input: impl Read) -> Result<(), FileError> {
        let before = self.loader.objects_seen();
        let found = self
            .load(input)
            .and_then(|()| if self.loader.objects_seen() > before { Ok(()) } else { Err(Problem::NoObjects) });
        found.map_err(|problem| FileError { name: name.to_owned(), problem })
    }

    /// The kinds that were skipped although they have containers.
    pub fn custom_workloads(&self) -> Vec<String> {
        self.loader.custom_workloads.iter().map(ToString::to_string).collect()
    }

    /// `None` stands for one that could not be read.
    pub fn take_incidents(&mut self) -> Vec<Option<holdup_api::NodeIncident>> {
        std::mem::take(&mut self.loader.incidents)
    }

    /// A kind counts as read only if the files hold one of it, or a list that says it is of that kind.
    pub fn into_model(self) -> Model {
        let (mut model, kinds) = self.loader.finish();
        for kind in kinds {
            model.apply(Update::Coverage(kind, Coverage::Complete));
        }
        model
    }

    fn load(&mut self, input: impl Read) -> Result<(), Problem> {
        let (head, input) = peek(input)?;
        if head.starts_with(&[0x1f, 0x8b]) {
            let (head, text) = peek(MultiGzDecoder::new(input))?;
            return self.load_text(&head, text);
        }
        self.load_text(&head, input)
    }

    fn load_text(&mut self, head: &[u8], mut input: impl BufRead) -> Result<(), Problem> {
        const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head);
        input.read_exact(&mut vec![0; head.len() - text.len()])?;
        match text.trim_ascii_start() {
            [] if head.len() < PEEK_BYTES => Err(Problem::Empty),
            // YAML can begin with a brace too, but its keys are then unquoted.
            [b'{', rest @ ..] if !rest.trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic) => {
                self.load_json(input)
            }
            [b'[', ..] => self.load_json(input),
            _ => yaml::load(input, &mut self.loader),
        }
    }

    fn load_json(&mut self, mut input: impl BufRead) -> Result<(), Problem> {
        let mut splitter = Splitter::default();
        loop {
            let chunk = input.fill_buf()?;
            if chunk.is_empty() {
                return Ok(splitter.finish()?);
            }
            splitter.feed(chunk, |piece, line| self.loader.take(piece, line))?;
            let length = chunk.len();
            input.consume(length);
        }
    }
}

const PEEK_BYTES: usize = 4096;

/// The first bytes, and a reader that still yields them.
fn peek(mut input: impl Read) -> io::Result<(Vec<u8>, impl BufRead)> {
    let mut head = Vec::new();
    input.by_ref().take(PEEK_BYTES as u64).read_to_end(&mut head)?;
    Ok((head.clone(), BufReader::with_capacity(1 << 18, Cursor::new(head).chain(input))))
}
