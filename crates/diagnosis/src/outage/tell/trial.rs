//! What another toleration would have saved, and which blips it would have turned into evictions.

use holdup_api::{self as api, Basis, DelayReason, OutageState, PodState, Succession};
use holdup_model::Time;

use crate::{
    Audience, Text, api_time, duration,
    outage::{Outage, PodRecord},
    printable,
    publish::api_count,
    text::{count, verb},
};

/// `recorded` holds every outage that is known, of any node.
pub fn try_toleration(outage: Option<&Outage>, recorded: &[&Outage], seconds: i64) -> api::TolerationTrial {
    let mut trial = api::TolerationTrial::default();
    trial.seconds = seconds;
    if let Some(outage) = outage {
        let evictable = outage.workload_pods().filter(|pod| pod.state != PodState::Never);
        trial.pods = evictable.map(|pod| try_pod(outage, pod, seconds)).collect();
    }
    trial.blips = blips(recorded, seconds);
    trial.summary = summary(&trial);
    trial
}

fn try_pod(outage: &Outage, pod: &PodRecord, seconds: i64) -> api::TriedPod {
    let mut tried = api::TriedPod::default();
    (tried.namespace, tried.name) = (printable(&pod.key.namespace), printable(&pod.key.name));
    let actual = pod.evicted.or(pod.due);
    let start = match pod.due.zip(pod.wait_seconds) {
        Some((due, wait)) => Some(due.plus(-wait)),
        None => outage.tainted.map(|at| at.max(outage.timers_restarted.unwrap_or(at))),
    };
    // A wait that is short enough runs out before a restart can start it again.
    let first = outage.tainted.filter(|_| pod.placed <= outage.tainted).map(|at| at.plus(seconds));
    let at = first.filter(|at| Some(*at) < outage.timers_restarted).or(start.map(|start| start.plus(seconds)));
    let returned = outage.ended.filter(|_| outage.state == OutageState::Returned);
    let is_in_time = |at: &Time| returned.is_none_or(|returned| *at < returned);
    tried.eviction_at = at.filter(is_in_time).map(api_time);
    let detail = match (at, actual) {
        (None, _) if outage.was_seen_throughout() => text!("No change: without the taint, no toleration runs."),
        (None, _) => text!("Not known, as the time of the taint is not."),
        (Some(at), None) if pod.has_left() && pod.left().is_none_or(|left| left <= at) => {
            text!("No change: it was not the taint that removed it.")
        }
        (Some(at), None) if !is_in_time(&at) => text!("No change: the node would still have returned first."),
        (Some(at), None) if pod.state == PodState::Spared => {
            text!("It would have been evicted at {}, and was not.", at)
        }
        (Some(at), None) => text!("It would have been evicted at {}.", at),
        (Some(at), Some(_)) if !is_in_time(&at) => text!("It would not have been evicted: the node returned first."),
        (Some(at), Some(actual)) => match obstacle(outage, pod) {
            Some(why) => text!("It would go at {}, to no gain: {}.", at, why),
            None => {
                (tried.saved_seconds, tried.added_seconds) = (actual.since(at), at.since(actual));
                let shift = if at <= actual { "sooner" } else { "later" };
                text!(
                    "It would go at {}, and be replaced {} {}.",
                    at,
                    duration(actual.since(at).max(at.since(actual))),
                    shift
                )
            }
        },
    };
    tried.detail = detail.render(Audience::Terminal, &pod.key.namespace);
    tried
}

/// Why the pod's recovery did not turn on the time of its eviction.
fn obstacle(outage: &Outage, pod: &PodRecord) -> Option<Text> {
    let why = match pod.succession {
        _ if !pod.expects_replacement() || pod.is_unwanted => "nothing is known to replace it",
        Succession::AfterDeletion if outage.began_in_silence() => "its replacement waits until the old pod is gone",
        _ if pod.will_not_fit() || pod.delays.contains(&DelayReason::NoCapacity) => {
            "no node has room for its replacement"
        }
        _ if pod.delays.contains(&DelayReason::VolumeAttached) => "its replacement waits for the volume",
        _ => return None,
    };
    Some(text!("{}", why))
}

fn blips(recorded: &[&Outage], seconds: i64) -> Vec<api::Blip> {
    let blip = |outage: &Outage, detected: Option<Time>, from: Time, to: Time, basis, pods| {
        let mut blip = api::Blip::default();
        (blip.node, blip.detected_at) = (printable(&outage.node), detected.map(api_time));
        (blip.tainted_seconds, blip.basis, blip.pods) = (to.since(from), basis, pods);
        blip.becomes_eviction = seconds < blip.tainted_seconds;
        blip
    };
    let mut blips = Vec::new();
    for outage in recorded {
        let spared = outage.workload_pods().filter(|pod| pod.state == PodState::Spared).count();
        let start = match outage.tainted {
            Some(at) => Some((at.max(outage.timers_restarted.unwrap_or(at)), Basis::Observed)),
            None => outage.detected.filter(|_| !outage.was_seen_throughout()).map(|at| (at, Basis::Assumed)),
        };
        if let (Some((from, basis)), Some(to), 1..) = (start, outage.ended, spared) {
            blips.push(blip(outage, outage.detected, from, to, basis, Some(api_count(spared))));
        }
        // An earlier outage with no record of its own was a blip if a pod that sat through it is still there.
        for (from, to) in outage.earlier.iter().filter_map(|period| period.from.zip(period.to)) {
            let is_same =
                |node: &str, at: Time| node == outage.node.as_str() && at.since(from).max(from.since(at)) <= 5;
            let is_known = recorded.iter().any(|other| is_same(&other.node, other.began))
                || blips.iter().any(|it| it.detected_at.as_ref().is_some_and(|at| is_same(&it.node, at.0.into())));
            let sat_through = |pod: &PodRecord| {
                pod.placed.is_some_and(|at| at < from)
                    && pod.state != PodState::Never
                    && pod.left().is_none_or(|at| at > to)
            };
            if !is_known && outage.workload_pods().any(sat_through) {
                blips.push(blip(outage, Some(from), from, to, Basis::Assumed, None));
            }
        }
    }
    blips.sort_by(|a, b| (&a.detected_at, &a.node).cmp(&(&b.detected_at, &b.node)));
    blips
}

fn summary(trial: &api::TolerationTrial) -> String {
    let effect = |of: fn(&api::TriedPod) -> i64, word: &str| {
        let (pods, most) = (trial.pods.iter().filter(|pod| of(pod) > 0).count(), trial.pods.iter().map(of).max()?);
        (pods > 0).then(|| format!("{word} up to {} for {}", duration(most), count(pods, "pod")))
    };
    let effects: Vec<_> = [effect(|pod| pod.saved_seconds, "saved"), effect(|pod| pod.added_seconds, "added")]
        .into_iter()
        .flatten()
        .collect();
    let effects = if effects.is_empty() { "brought no replacement sooner".to_owned() } else { effects.join(", and ") };
    let turned = trial.blips.iter().filter(|blip| blip.becomes_eviction).count();
    let blips = match trial.blips.len() {
        0 => "No blip is on record, so its cost in needless evictions cannot be told.".to_owned(),
        all => {
            let into = verb(turned, "an eviction", "evictions");
            format!("It would have turned {turned} of {} into {into}.", count(all, "recorded blip"))
        }
    };
    format!("A toleration of {} would have {effects}. {blips}", duration(trial.seconds))
}
