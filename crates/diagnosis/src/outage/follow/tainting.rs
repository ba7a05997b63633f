//! Why a node that is down gets its `NoExecute` taint late, or never.

use std::collections::BTreeMap;

use holdup_api::{Basis, DelayReason};
use holdup_model::{Model, Node, REGION_LABEL, Str, Time, ZONE_LABEL};

use super::{Look, timer::eviction_taint};
use crate::{
    Text, duration,
    outage::{NodeController, Outage},
    text::{count, of_nodes},
};

/// One round of the controller, and a little more.
const PROMPT_SECONDS: i64 = 7;

type ZoneKey<'a> = [Option<&'a Str>; 2];

/// The nodes as the controller counts them.
pub struct Zones<'a>(BTreeMap<ZoneKey<'a>, Zone>);

#[derive(Default)]
struct Zone {
    size: usize,
    unready: usize,
    /// How many are down and wait for the taint.
    queued: usize,
    /// When those that have it got it, in order.
    tainted: Vec<Time>,
}

fn zone_of(node: &Node) -> ZoneKey<'_> {
    let label = |legacy: &str, name| node.meta.labels.get(legacy).or(node.meta.labels.get(name));
    [
        label("failure-domain.beta.kubernetes.io/region", REGION_LABEL),
        label("failure-domain.beta.kubernetes.io/zone", ZONE_LABEL),
    ]
}

impl<'a> Zones<'a> {
    pub fn of(model: &'a Model) -> Self {
        let mut zones = BTreeMap::<_, Zone>::new();
        for node in model.nodes.iter() {
            let zone = zones.entry(zone_of(node)).or_default();
            if !node.meta.labels.has("node.kubernetes.io/exclude-disruption") {
                zone.size += 1;
                zone.unready += usize::from(node.ready_condition().is_none_or(|ready| !ready.is_true()));
            }
            match eviction_taint(node) {
                Some(taint) => zone.tainted.extend(taint.time_added),
                None => zone.queued += usize::from(node.is_down()),
            }
        }
        zones.values_mut().for_each(|zone| zone.tainted.sort());
        Self(zones)
    }

    fn are_all_down(&self) -> bool {
        self.0.values().all(|zone| zone.unready == zone.size) && self.0.values().any(|zone| zone.size > 0)
    }
}

impl Zone {
    fn is_partly_disrupted(&self, controller: &NodeController) -> bool {
        let share = self.unready as f64 / self.size as f64;
        (3..self.size).contains(&self.unready) && share >= controller.unhealthy_share
    }

    /// In nodes a second.
    fn rate(&self, controller: &NodeController) -> f64 {
        match self.is_partly_disrupted(controller) {
            true if self.size > controller.large_zone => controller.secondary_rate,
            true => 0.0,
            false => controller.rate,
        }
    }
}

pub fn explain(look: &Look, outage: &mut Outage) {
    outage.delays.iter_mut().for_each(|delay| delay.is_over = true);
    let is_late = outage.tainted.is_some_and(|at| at.since(outage.began) > PROMPT_SECONDS);
    if outage.tainted.is_some() && !is_late {
        // It was first in the queue after all.
        outage.delays.retain(|delay| delay.reason != DelayReason::RateLimit || outage.timers_restarted.is_some());
    }
    if let Some(at) = outage.timers_restarted {
        let detail = text!(
            "Every toleration started again at {}. The controller does that when it restarts, and when it has \
            taken the taint off and put it back.",
            at
        );
        outage.set_delay(DelayReason::TimersRestarted, Basis::Computed, detail);
    }
    let Some(node) = look.model.nodes.named(&outage.node).filter(|_| outage.is_down()) else { return };
    outage.taint_expected_by = None;
    if outage.is_routine && outage.workload_pods().next().is_none() {
        return;
    }
    let (zones, key) = (look.zones(), zone_of(node));
    if outage.is_tainted && zones.are_all_down() {
        let detail = text!(
            "No node is Ready. The controller then takes its NoExecute taints off, but it can miss a node that it has \
            only just tainted. While this one has the taint, its pods are evicted on time."
        );
        return outage.set_delay(DelayReason::AllNodesDown, Basis::Computed, detail);
    }
    if outage.is_tainted && !(is_late && outage.delays.is_empty()) {
        return;
    }
    let Some(zone) = zones.0.get(&key) else { return };
    let place = key[1].map_or(text!("the cluster"), |name| of_nodes(text!("zone {}", name), "its zone"));
    match outage.tainted.filter(|_| outage.is_tainted) {
        Some(at) => {
            explain_late(outage, zone, &place, at);
            outage.delays.iter_mut().for_each(|delay| delay.is_over = true);
        }
        None if zones.are_all_down() => {
            let detail = text!(
                "No node is Ready, so the controller takes the fault to be its own: it taints no node and evicts \
                nothing until one is. Check the control plane and its network first."
            );
            outage.set_delay(DelayReason::AllNodesDown, Basis::Computed, detail);
        }
        None => explain_wait(look, outage, zone, &place),
    }
}

fn explain_wait(look: &Look, outage: &mut Outage, zone: &Zone, place: &Text) {
    let rate = zone.rate(&look.controller);
    let spacing = (rate > 0.0).then(|| (1.0 / rate).ceil() as i64);
    let pace = match spacing {
        Some(seconds) => text!("taints one node there every {}", duration(seconds)),
        None => text!("taints no node there"),
    };
    let last = zone.tainted.last().copied();
    let is_behind_others = zone.queued > 1 || last.zip(spacing).is_some_and(|(at, gap)| at.plus(gap) > outage.began);
    // The queue's order cannot be seen, so this is when its last node is reached.
    let queue_seconds = spacing.map(|gap| gap.saturating_mul(zone.queued.try_into().unwrap_or(i64::MAX)));
    let start = last.max(outage.timers_restarted).map_or(outage.began, |at| at.max(outage.began));
    let expected_by = queue_seconds.map(|seconds| start.plus(seconds));
    let is_on_time = expected_by.is_none_or(|at| look.is_before(at.plus(PROMPT_SECONDS)));
    outage.taint_expected_by = expected_by.filter(|_| is_on_time);

    let share = text!("{} of {} in {} are down", zone.unready, count(zone.size, "node"), place);
    if zone.is_partly_disrupted(&look.controller) {
        let until = spacing.is_none().then_some(", and no pod is evicted until enough of them return");
        let detail = text!("{}. That is a partial disruption, so the controller {}{}.", share, pace, until);
        outage.set_delay(DelayReason::PartialDisruption, Basis::Assumed, detail);
    } else if zone.size > 1 && zone.unready == zone.size {
        let detail = text!("All {}. Another zone is Ready, so the controller still {}.", share, pace);
        outage.set_delay(DelayReason::FullDisruption, Basis::Assumed, detail);
    }
    if !is_on_time {
        let detail = text!(
            "It should have had its NoExecute taint by {}. The controller manager may be down, or have a lower \
            eviction rate than assumed.",
            expected_by
        );
        outage.set_delay(DelayReason::Unknown, Basis::Unknown, detail);
    } else if (is_behind_others || spacing.is_none()) && !zone.is_partly_disrupted(&look.controller) {
        let detail = text!("Several nodes of {} share a rate limit: the controller {}.", place, pace);
        outage.set_delay(DelayReason::RateLimit, Basis::Assumed, detail);
    }
}

/// The wait was not seen, so only the other nodes' taints can tell what it was for.
fn explain_late(outage: &mut Outage, zone: &Zone, place: &Text, tainted: Time) {
    let since = |at: Time| zone.tainted.partition_point(|other| *other < at);
    let ahead = since(tainted).saturating_sub(since(outage.began.plus(-PROMPT_SECONDS)));
    let late = text!("It was tainted {} after it was detected", duration(tainted.since(outage.began)));
    if ahead > 0 {
        let detail =
            text!("{}, behind {} in {}: the rate limit lets one go at a time.", late, count(ahead, "node"), place);
        outage.set_delay(DelayReason::RateLimit, Basis::Computed, detail);
    } else {
        let detail = text!(
            "{}. Either the controller restarted, which starts its timers again, or too many nodes were down then.",
            late
        );
        outage.set_delay(DelayReason::Unknown, Basis::Unknown, detail);
    }
}
