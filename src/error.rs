/// Why a command could not run. Each is one line that says what to do.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connect(#[from] holdup_source::ConnectError),
    #[error(transparent)]
    File(#[from] holdup_source::FileError),
    #[error(transparent)]
    Operator(#[from] holdup_operator::Error),
    #[error("{0}")]
    Usage(String),
    #[error("cannot start: {0}")]
    Runtime(std::io::Error),
    #[error("cannot write the output: {0}")]
    Output(String),
    /// Ends a watch, and is no failure.
    #[error("the output was closed")]
    ReaderGone,
}
