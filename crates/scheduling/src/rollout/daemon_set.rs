use holdup_model::{Phase, Workload};

use super::{Rollout, Stall};
use crate::{Trial, offspring};

/// Each pod is replaced on its own node. With a surge, a ready pod stays until its successor runs beside it.
pub(super) fn roll(rollout: &Rollout, workload: &Workload, trial: &mut Trial) -> Result<(), Stall> {
    let strategy = workload.strategy();
    let surges =
        rollout.unavailable.is_none() && strategy.rolling_update.max_surge.is_some_and(|it| it.rounded_up(100) > 0);
    for pod in &rollout.pods {
        let is_stuck = pod.status.phase == Phase::Pending;
        if rollout.change.is_none() {
            if pod.node.is_empty() {
                let is_predecessor =
                    |other: &&std::sync::Arc<holdup_model::Pod>| Some(&other.node) == offspring::daemon_node(pod);
                rollout
                    .pods
                    .iter()
                    .filter(|_| rollout.unavailable.is_some())
                    .filter(is_predecessor)
                    .for_each(|it| trial.delete(it));
                trial.schedule(pod).ok_or(Stall::NoRoom)?;
            }
        } else if is_stuck || strategy.kind != "OnDelete" {
            let stays_meanwhile = surges && pod.status.ready;
            if !stays_meanwhile {
                trial.delete(pod);
            }
            rollout.add(trial, rollout.new_pod(trial, workload, Some(pod), &format!("{}+1", pod.meta.name()))?)?;
            if stays_meanwhile {
                trial.delete(pod);
            }
        }
    }
    Ok(())
}
