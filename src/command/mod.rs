//! One module for each command.

pub mod diagnose;
pub mod operator;
