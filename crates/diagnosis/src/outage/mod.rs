//! The outages of nodes, from the last heartbeat until the last replacement is Ready.
//!
//! `follow` keeps each [`Outage`] up with the model, and `tell` turns one into stages, words and the public types.
//! The same code serves a watch, which sees each step, and a single look, which has only the traces.

mod follow;
mod record;
mod restore;
mod settings;
mod tell;

pub use follow::Outages;
pub use record::{Outage, PodRecord, Remedy};
pub use settings::{NodeController, OutageSettings};
pub use tell::try_toleration;
