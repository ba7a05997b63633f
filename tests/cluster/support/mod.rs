//! What the tests share.

mod audit;
pub mod cli;
mod cluster;
pub mod manifest;
mod operator;
mod relay;
mod status;
mod wait;

pub use cluster::Cluster;
pub use operator::Operator;
pub use relay::{Link, Relay};
pub use status::Status;
pub use wait::{eventually, until};
