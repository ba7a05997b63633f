//! Internal to Holdup: the scheduler's filters and what-if changes.
//!
//! A [`Scenario`] is the model with changes laid over it. [`Filters`] judges one pod against it. Unlike the scheduler,
//! it does not stop at a node's first failure.

pub mod admission;
mod blocker;
mod filter;
pub mod offspring;
mod placement;
pub mod preemption;
pub mod rollout;
mod scenario;
mod trial;
mod verdict;

pub use blocker::{Blocker, Doubt, NoVolume, Obstacle, Plugin, Rule};
pub use filter::{Filters, counts_toward_spread};
pub use scenario::Scenario;
pub use trial::Trial;
pub use verdict::{NodeGroup, Verdict};
