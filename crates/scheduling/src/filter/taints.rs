use holdup_model::{Node, NodeLoad, PodSpec, Taint, taint_key};

use super::{Filter, Preparation};
use crate::Blocker;

pub(super) struct Taints<'a>(&'a PodSpec);

pub(super) fn prepare<'a>(state: &Preparation<'a>) -> Taints<'a> {
    Taints(&state.pod.spec)
}

impl Filter for Taints<'_> {
    fn check(&self, node: &Node, _: &NodeLoad, blockers: &mut Vec<Blocker>) {
        for taint in node.spec.taints.iter().filter(|taint| taint.blocks_scheduling() && !self.0.tolerates(taint)) {
            if !blockers.iter().any(|known| is_same_fact(known, taint)) {
                blockers.push(Blocker::Taint(taint.clone()));
            }
        }
    }
}

/// A cordon also shows as a taint, and a lost node gets one key with both effects. Each counts once.
fn is_same_fact(known: &Blocker, taint: &Taint) -> bool {
    match known {
        Blocker::Cordoned => taint.key == taint_key::UNSCHEDULABLE,
        Blocker::Taint(other) => other.key == taint.key && taint.key.starts_with("node.kubernetes.io/"),
        _ => false,
    }
}
