use std::{fmt, io, process::ExitStatus, time::Duration};

/// The result of anything that a lab does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a lab could not do what it was asked. Each message includes its cause.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("could not {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("`{command}` failed ({status}): {stderr}")]
    Command { command: String, status: ExitStatus, stderr: String },
    #[error("{program} ended ({status}). The end of its log:\n{log_tail}")]
    Exited { program: String, status: ExitStatus, log_tail: String },
    #[error("gave up on {program} after {timeout:?}. The end of its log:\n{log_tail}")]
    Stalled { program: String, timeout: Duration, log_tail: String },
    #[error("gave up waiting for {what} after {timeout:?}")]
    Timeout { what: String, timeout: Duration },
    #[error("{request} failed: {source}")]
    Http { request: String, source: Box<ureq::Error> },
    #[error("{request} was refused with {status}: {message}")]
    Refused { request: String, status: u16, message: String },
    #[error("the reply from {from} has no {missing}")]
    IncompleteReply { from: String, missing: String },
    #[error("{url} has the SHA-256 checksum {actual}, but {expected} is published for it")]
    Checksum { url: String, expected: String, actual: String },
    #[error("HOLDUP_LAB_VERSION is {0:?}, which is not a version such as 1.34.3")]
    InvalidVersion(String),
    #[error("there is nowhere to install Kubernetes: set HOLDUP_LAB_CACHE or HOME")]
    NoCache,
    #[error("could not make the lab's certificates: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("{0}")]
    KubeletsMissing(String),
    #[error("{0} is not a real node of this lab")]
    NotRealNode(String),
    #[error("{0} is not a simulated node of this lab")]
    NotSimulatedNode(String),
    #[error("lab.test/crash is {0:?}, which is neither `oom` nor an exit code")]
    InvalidCrash(String),
    #[error("an API-only lab cannot run nodes")]
    NodesWithoutControllers,
    #[error("a lab has addresses for {limit} real nodes, not {wanted}")]
    TooManyKubelets { wanted: usize, limit: usize },
}

impl Error {
    /// For `map_err`. The action completes the sentence "could not …".
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action: action.into(), source }
    }

    pub(crate) fn http<E: Into<ureq::Error>>(request: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |source| Self::Http { request: request.into(), source: Box::new(source.into()) }
    }
}

// Tests meet these errors through `unwrap`, where a derived `Debug` would escape a log into one unreadable line.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
