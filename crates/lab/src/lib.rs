//! Internal to Holdup: throwaway clusters made of the real Kubernetes programs.
//!
//! A [`Lab`] is etcd and an API server, usually with a scheduler and a controller manager. Its nodes are either played
//! by a thread ([`SimulatedNode`]) or real kubelets in namespaces of their own. `docs/testing.md` is the manual.

mod api;
mod builder;
mod control_plane;
mod cpu_limit;
mod credentials;
mod dockerfile;
mod error;
mod etcd;
mod etcd_relay;
mod files;
mod lab;
mod mock;
mod ports;
mod programs;
mod proxy;
mod real_nodes;
mod request;
mod sandbox;
mod simulator;
mod synthetic;
#[cfg(test)]
mod tests;
mod tls;
mod wait;

pub use api::Api;
pub use builder::LabBuilder;
pub use control_plane::Server;
pub use cpu_limit::CpuLimit;
pub use dockerfile::build_image;
pub use error::{Error, Result};
pub use etcd::Etcd;
pub use lab::Lab;
pub use mock::MockServer;
pub use ports::free_port;
pub use programs::{DEFAULT_VERSION, Tool, install_programs};
pub use proxy::{Fate, Proxy};
pub use real_nodes::{BUSYBOX_IMAGE, real_kubelets_missing};
pub use request::Request;
pub use sandbox::Process;
pub use simulator::SimulatedNode;
pub use synthetic::{Change, Churn, SyntheticCluster, Troubles};
pub use wait::wait_for;
