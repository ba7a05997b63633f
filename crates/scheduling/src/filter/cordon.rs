use holdup_model::{NO_SCHEDULE, Node, NodeLoad, Taint, taint_key};

use super::{Filter, Preparation};
use crate::Blocker;

pub(super) struct Cordon;

pub(super) fn prepare(state: &Preparation) -> Option<Cordon> {
    (!state.pod.spec.tolerates(&Taint::new(taint_key::UNSCHEDULABLE, NO_SCHEDULE))).then_some(Cordon)
}

impl Filter for Cordon {
    fn check(&self, node: &Node, _: &NodeLoad, blockers: &mut Vec<Blocker>) {
        if node.spec.unschedulable {
            blockers.push(Blocker::Cordoned);
        }
    }
}
