//! One module for each command.

pub mod diagnose;
pub mod drain;
pub mod fit;
pub mod operator;
pub mod placement;
