//! The rules of the disruption controller and of the Eviction API.

mod accounting;

pub use accounting::{Accounting, SyncFailure};
