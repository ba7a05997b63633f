//! Internal to Holdup: fills the model from files or from a cluster.
//!
//! Both cut their input into single JSON objects with one splitter, and hand each to `holdup_model::decode`.

mod file;
mod live;
mod splitter;

pub use file::{FileError, Files};
pub use live::{Backoff, Cluster, ConnectError, ConnectOptions, RequestError, Updates};
