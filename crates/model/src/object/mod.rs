//! Slim forms of Kubernetes objects. Every field is optional on the wire, and no enum is closed.

mod admission;
mod affinity;
mod autoscaler;
mod budget;
mod condition;
mod container;
mod event;
mod meta;
mod node;
mod pod;
mod pod_spec;
mod pod_status;
mod resource_claim;
mod storage;
mod taint;
mod usage;
mod volume;
mod workload;

pub use admission::*;
pub use affinity::*;
pub use autoscaler::*;
pub use budget::*;
pub use condition::*;
pub use container::*;
pub use event::*;
pub use meta::*;
pub use node::*;
pub use pod::*;
pub use pod_spec::*;
pub use pod_status::*;
pub use resource_claim::*;
pub use storage::*;
pub use taint::*;
pub use usage::*;
pub use volume::*;
pub use workload::*;
