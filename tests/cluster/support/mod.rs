//! What the tests share.

mod audit;
pub mod cli;
mod cluster;
pub mod manifest;
mod operator;
mod status;
mod wait;

pub use cluster::Cluster;
pub use operator::Operator;
pub use status::Status;
pub use wait::{eventually, until};
