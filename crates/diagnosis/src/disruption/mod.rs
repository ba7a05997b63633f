//! The rules of the disruption controller and of the Eviction API.

mod accounting;
mod amendment;
mod eviction;

pub use accounting::{Accounting, SyncFailure};
pub use amendment::Amendment;
pub use eviction::{is_evictable_now, is_guarded};
