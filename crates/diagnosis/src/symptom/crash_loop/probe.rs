//! Whether the kubelet killed the container. Its status shows only how the process ended, never who ended it.

use holdup_api::{Basis, Cause, Symptom};
use holdup_model::{Event, Probe, ProbeTarget, Run};

use super::detect::Loop;
use crate::{Text, engine::Exam, text::duration};

pub struct Kill<'a> {
    pub cause: Cause,
    pub probe: Option<&'a Probe>,
    pub basis: Basis,
    pub proof: Text,
}

/// Clocks of one node agree, but an Event's time and a run's are each rounded to the second.
const SLACK_SECONDS: i64 = 3;

pub fn kill<'a>(exam: &Exam, looping: &Loop<'a>) -> Option<Kill<'a>> {
    let about_it = |event: &&Event| event.container.is_empty() || event.container == looping.status.name;
    let reported = exam.model.events_of(looping.pod).filter(about_it).rev().find_map(|event| {
        let cause = cause_in(event, &looping.status.name)?;
        let is_of_this_run = event.last.is_some_and(|at| {
            looping.run.started_at.is_none_or(|start| at >= start)
                && looping.run.finished_at.is_none_or(|end| at <= end.plus(SLACK_SECONDS))
        });
        // The throttle sets in only after several kills, so a lone old Event says nothing of a later clean exit.
        let was_throttled = event.count >= looping.status.restarts.min(3);
        (is_of_this_run || could_be(exam, looping, cause, was_throttled)).then_some(cause)
    });
    // Events are throttled and expire, so a cause stands for as long as runs end the same way.
    let remembered = || {
        let kinds = [Cause::LivenessProbe, Cause::StartupProbe, Cause::PostStartHook];
        kinds.into_iter().find(|cause| exam.knew(Symptom::CrashLoop, *cause) && could_be(exam, looping, *cause, false))
    };
    let by_event =
        reported.or_else(|| remembered().filter(|cause| *cause != Cause::StartupProbe || !is_timed(exam, looping)));
    let (cause, basis, proof) = match by_event {
        Some(cause) => (
            cause,
            Basis::Observed,
            text!("The kubelet reported the kill in an Event, and runs still end the same way."),
        ),
        None if is_timed(exam, looping) => (
            Cause::StartupProbe,
            Basis::Computed,
            text!("No Event is left to say so, but a run lasts just as long as the startup probe allows."),
        ),
        None => return None,
    };
    Some(Kill { cause, probe: probe_of(looping, cause), basis, proof })
}

fn cause_in(event: &Event, container: &str) -> Option<Cause> {
    if event.reason == "FailedPostStartHook" {
        return Some(Cause::PostStartHook);
    }
    let rest = event.message.strip_prefix("Container ").or_else(|| event.message.strip_prefix("Init container "));
    match rest
        .filter(|_| event.reason == "Killing")?
        .strip_prefix(container)?
        .strip_prefix(" failed ")?
        .split(' ')
        .next()
    {
        Some("liveness") => Some(Cause::LivenessProbe),
        Some("startup") => Some(Cause::StartupProbe),
        _ => None,
    }
}

fn probe_of<'a>(looping: &Loop<'a>, cause: Cause) -> Option<&'a Probe> {
    match cause {
        Cause::LivenessProbe => looping.spec?.liveness_probe.as_deref(),
        Cause::StartupProbe => looping.spec?.startup_probe.as_deref(),
        _ => None,
    }
}

/// Whether the last run ended as such a kill would leave it.
fn could_be(exam: &Exam, looping: &Loop, cause: Cause, may_exit_cleanly: bool) -> bool {
    let Loop { run, status, spec, .. } = looping;
    let earlier_pods = exam.earlier(Symptom::CrashLoop).filter(|it| it.has(cause)).into_iter().flat_map(|it| &it.pods);
    let mut earlier_runs = earlier_pods.filter_map(|pod| pod.status.container(&status.name)?.last_ended_run());
    let slack = probe_of(looping, cause).map_or(0, |probe| probe.period) + SLACK_SECONDS;
    let lasts_alike = |other: &Run| other.seconds().zip(run.seconds()).is_none_or(|(a, b)| (a - b).abs() <= slack);
    let ends_alike = [137, 143].contains(&run.exit_code)
        || (run.exit_code == 0 && may_exit_cleanly)
        || earlier_runs.any(|it| it.exit_code == run.exit_code && lasts_alike(it));
    ends_alike
        && match probe_of(looping, cause) {
            Some(probe) => run.seconds().is_none_or(|seconds| seconds + SLACK_SECONDS >= soonest_kill(probe)),
            None => cause == Cause::PostStartHook && spec.is_some_and(|it| it.lifecycle.post_start.is_some()),
        }
}

/// The first attempt can come at once, so the last is one period short of the allowance.
fn soonest_kill(probe: &Probe) -> i64 {
    probe.allowance() - probe.period
}

/// While the pod's first Event is still there, a Killing Event would be too, and timing is no reason to assume one.
fn is_timed(exam: &Exam, looping: &Loop) -> bool {
    !exam.model.events_of(looping.pod).any(|event| event.reason == "Scheduled")
        && probe_of(looping, Cause::StartupProbe).is_some_and(|probe| fits_timing(looping, probe))
}

/// Whether the run lasted as long as it would if the probe never passed. SIGKILL comes a grace period after SIGTERM.
pub fn fits_timing(Loop { pod, run, .. }: &Loop, probe: &Probe) -> bool {
    let grace = match run.exit_code {
        137 => probe.grace_seconds.unwrap_or(pod.spec.grace_seconds()),
        143 => 0,
        _ => return false,
    };
    let window = soonest_kill(probe) - SLACK_SECONDS..=probe.allowance() + probe.timeout + SLACK_SECONDS;
    run.seconds().is_some_and(|seconds| window.contains(&seconds.saturating_sub(grace)))
}

pub fn target(probe: &Probe) -> Text {
    match &probe.target {
        ProbeTarget::Http { path, port } => text!("HTTP GET {} on port {}", path, port),
        ProbeTarget::Tcp { port } => text!("TCP port {}", port),
        ProbeTarget::Grpc { port } => text!("gRPC on port {}", port),
        ProbeTarget::Exec => text!("a command"),
        ProbeTarget::Unknown => text!("of an unknown type"),
    }
}

pub fn time_budget(probe: &Probe) -> Text {
    text!(
        "The probe allows {} from the start: a delay of {}s, then {} failures {}s apart, each with a timeout of {}s.",
        duration(probe.allowance()),
        probe.initial_delay,
        probe.failure_threshold,
        probe.period,
        probe.timeout
    )
}

/// The probe's port, when the container declares ports and this is not one of them.
pub fn undeclared_port(looping: &Loop, probe: &Probe) -> Option<Text> {
    let (ProbeTarget::Http { port, .. } | ProbeTarget::Tcp { port } | ProbeTarget::Grpc { port }) = &probe.target
    else {
        return None;
    };
    let declared = &looping.spec?.ports;
    let mut in_pod = looping.pod.spec.all_containers().flat_map(|container| &container.ports);
    let is_declared = in_pod.any(|it| it.name == *port || port.parse() == Ok(it.container_port));
    let numbers = crate::text::list(declared.iter().map(|it| it.container_port), 5);
    (!declared.is_empty() && !is_declared)
        .then(|| text!("The probe aims at port {}, but the container declares {}.", port, numbers))
}
