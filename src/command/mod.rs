//! One module for each command.

mod controller_flags;
pub mod diagnose;
pub mod drain;
pub mod fit;
pub mod operator;
pub mod placement;
pub mod timeline;
