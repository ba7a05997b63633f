use crate::{Key, Str, Uid};

/// The log of one container's failed run. It stands for later runs that end with the same code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogSource {
    pub pod: Key,
    pub uid: Uid,
    pub container: Str,
    pub exit_code: i64,
    /// Whether the container is running again, so that the failed run's log is the previous one.
    pub is_previous: bool,
}

/// The end of a log, or why it could not be read. It can hold secrets.
#[derive(Clone, PartialEq, Eq)]
pub struct LogTail {
    pub source: LogSource,
    pub lines: Result<Vec<String>, String>,
}

impl std::fmt::Debug for LogTail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LogTail").field("source", &self.source).finish_non_exhaustive()
    }
}
