//! What Holdup says about scheduling, judged by the real scheduler and controllers.

mod differential;
mod fit;
mod fixes;
mod kubelet;
mod objects;
mod placement;
mod resolved;
mod stage;
mod usage;
