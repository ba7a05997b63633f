use std::io;

use crate::splitter::SplitError;

const HOW_TO_SAVE: &str = "Save the objects with `kubectl get pods,nodes,pdb,deploy,rs,events -A -o json`";

#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {problem}")]
pub struct FileError {
    pub(super) name: String,
    pub(super) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("{0}")]
    Io(io::Error),
    #[error("it is cut off: its data ends too soon, after {0} bytes. Copy or download it again")]
    Truncated(u64),
    #[error("{0}. {HOW_TO_SAVE}")]
    Split(#[from] SplitError),
    #[error("line {line}: the JSON is malformed ({why}). {HOW_TO_SAVE}")]
    Json { line: usize, why: String },
    #[error("it is neither JSON nor valid YAML: {0}. {HOW_TO_SAVE}")]
    Yaml(String),
    #[error("line {line}: it is cut off {place}. {HOW_TO_SAVE}")]
    CutOff { line: usize, place: &'static str },
    #[error("it is empty. {HOW_TO_SAVE}")]
    Empty,
    #[error("line {line}: it holds no Kubernetes objects, but {what}. {HOW_TO_SAVE}")]
    Prose { line: usize, what: String },
    #[error("it holds no Kubernetes objects. {HOW_TO_SAVE}")]
    NoObjects,
    #[error("it is compressed with {0}, which Holdup does not read. Unpack it, or pipe it to --from -")]
    Compression(&'static str),
    #[error("the zip archive is damaged or cut off ({0}). Copy or download it again")]
    Zip(String),
    #[error("it is a snapshot of format {0}, which a later Holdup wrote. Upgrade Holdup to read it")]
    LaterSnapshot(u64),
    #[error(transparent)]
    Limit(#[from] Limit),
}

/// Input beyond these is refused. Each is far above what a cluster of 150,000 pods gives.
#[derive(Debug, thiserror::Error)]
pub(super) enum Limit {
    #[error("it expands to more than the limit of {} GiB", super::meter::MOST_BYTES >> 30)]
    Bytes,
    #[error("it expands to more than {} times its size, which is the limit", super::meter::MOST_EXPANSION)]
    Expansion,
    #[error("it has archives, compression or directories nested beyond the limit of {}", super::container::MOST_DEPTH)]
    Depth,
    #[error("it has more files than the limit of {}", super::container::MOST_FILES)]
    Files,
    #[error("it has more objects than the limit of {}", super::loader::MOST_OBJECTS)]
    Objects,
    #[error("one YAML object is larger than the limit of {} MiB", crate::splitter::MAX_OBJECT_BYTES >> 20)]
    Object,
    #[error("its YAML is beyond the limits on nesting and aliases{0}")]
    Yaml(String),
    #[error("it needs more than the limit of {} MiB in memory. Unpack it first", super::meter::MOST_HELD >> 20)]
    Held,
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Problem>() {
            Ok(problem) => problem,
            Err(error) => Self::Io(error),
        }
    }
}

impl From<Problem> for io::Error {
    fn from(problem: Problem) -> Self {
        io::Error::other(problem)
    }
}
