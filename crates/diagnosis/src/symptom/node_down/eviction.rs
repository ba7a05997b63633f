//! When the taint eviction controller deletes a pod.

use holdup_model::{NO_EXECUTE, Node, Pod, Taint, Time, taint_key};

use crate::{Text, text::duration};

/// What becomes of a pod on a node that is down. The order is that of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    Evicted(Time),
    /// It was deleted by something other than the taint eviction controller.
    Deleted(Time),
    Due(Time),
    /// It goes this many seconds after the node is tainted, or after a taint that carries no time.
    AwaitsTaint(i64),
    Never,
}

/// The node controller's own `NoExecute` taint.
pub fn eviction_taint(node: &Node) -> Option<&Taint> {
    let is_own = |taint: &&Taint| taint.key == taint_key::UNREACHABLE || taint.key == taint_key::NOT_READY;
    node.spec.taints.iter().filter(is_own).find(|taint| taint.effect == NO_EXECUTE)
}

/// Seconds until eviction, or `None` for never. Only the first matching toleration counts.
fn tolerated_for(pod: &Pod, taint: &Taint) -> Option<i64> {
    match pod.spec.tolerations.iter().find(|toleration| toleration.tolerates(taint)) {
        Some(toleration) => toleration.toleration_seconds.map(|seconds| seconds.max(0)),
        None => Some(0),
    }
}

impl Outlook {
    pub fn of(node: &Node, pod: &Pod) -> Self {
        let marked =
            pod.status.conditions.holding("DisruptionTarget").filter(|it| it.reason == "DeletionByTaintManager");
        match (marked, pod.meta.deleted) {
            (Some(marked), Some(deleted)) => Self::Evicted(marked.since.unwrap_or(deleted)),
            (None, Some(deleted)) => Self::Deleted(deleted),
            _ => Self::by_tolerations(node, pod),
        }
    }

    pub fn by_tolerations(node: &Node, pod: &Pod) -> Self {
        if pod.is_static() {
            return Self::Never;
        }
        let placed = pod.status.scheduled_at.or(pod.meta.created);
        let due = |taint: &Taint| match (tolerated_for(pod, taint), taint.time_added) {
            (None, _) => Self::Never,
            (Some(seconds), Some(added)) => Self::Due(placed.map_or(added, |placed| placed.max(added)).plus(seconds)),
            (Some(seconds), None) => Self::AwaitsTaint(seconds),
        };
        let is_silent = node.ready_condition().is_some_and(|ready| !ready.is_false());
        let expected = Taint::new(if is_silent { taint_key::UNREACHABLE } else { taint_key::NOT_READY }, NO_EXECUTE);
        let present = node.spec.taints.iter().filter(|taint| taint.effect == NO_EXECUTE);
        present.chain(eviction_taint(node).is_none().then_some(&expected)).map(due).min().unwrap_or(Self::Never)
    }

    /// A timer that is running is kept for as long as some finite wait still applies.
    #[must_use]
    pub fn keeping(self, running: Option<Time>) -> Self {
        match (self, running) {
            (Self::Due(fresh), Some(running)) => Self::Due(fresh.min(running)),
            _ => self,
        }
    }

    pub fn due_at(&self) -> Option<Time> {
        if let Self::Due(at) = self { Some(*at) } else { None }
    }

    pub fn evicted_at(&self) -> Option<Time> {
        if let Self::Evicted(at) = self { Some(*at) } else { None }
    }

    pub fn describe(&self, pod: &Pod) -> Text {
        let unreplaced = pod.meta.owner.is_none().then_some(" It has no controller, so nothing replaces it.");
        let lingers = "It stays Terminating until its kubelet confirms.";
        match self {
            Self::Evicted(at) => text!("Evicted at {}. {}{}", at, lingers, unreplaced),
            Self::Deleted(at) => text!("Deleted at {}. {}{}", at, lingers, unreplaced),
            Self::Due(at) => text!("Due for eviction at {}.{}", at, unreplaced),
            Self::AwaitsTaint(seconds) => {
                text!("Due for eviction {} after the node gets its NoExecute taint.{}", duration(*seconds), unreplaced)
            }
            Self::Never if pod.is_static() => text!("Never evicted: it is a static pod."),
            Self::Never if pod.is_daemon() => text!("Never evicted: it belongs to a DaemonSet."),
            Self::Never => text!("Never evicted, so never replaced: it tolerates the taint for ever."),
        }
    }
}
