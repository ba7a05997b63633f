use holdup_model::{Node, NodeLoad, PODS, Str};

use super::{Filter, Preparation};
use crate::Blocker;

/// The requests above zero. A zero request fits even an overcommitted node.
pub(super) struct Resources(Vec<(Str, i64)>);

pub(super) fn prepare(state: &Preparation) -> Resources {
    Resources(state.pod.spec.demand().iter().map(|(resource, asked)| (resource.into(), asked)).collect())
}

impl Filter for Resources {
    fn check(&self, node: &Node, load: &NodeLoad, blockers: &mut Vec<Blocker>) {
        let capacity = node.status.allocatable.get(PODS);
        if load.occupants >= capacity {
            blockers.push(Blocker::TooManyPods { capacity });
        }
        for (resource, asked) in &self.0 {
            let allocatable = node.status.allocatable.get(resource);
            let free = (allocatable - load.requested.get(resource)).max(0);
            if *asked > free {
                blockers.push(Blocker::Insufficient { resource: resource.clone(), asked: *asked, free, allocatable });
            }
        }
    }
}
