//! A container keeps ending and being restarted.

mod detect;
mod ending;
mod fixes;
mod probe;

use std::{cmp::Reverse, sync::Arc};

use holdup_api::{Basis, Cause, Symptom};
use holdup_model::{ContainerState, Kind, Model, Phase, Pod};

pub use self::detect::looping_since;
use self::{detect::Loop, ending::Ending};
use super::{Analyzer, impact};
use crate::{
    Finding, Text,
    engine::Exam,
    text::{count, duration, quoted, terminal_only},
};

pub const ANALYZER: Analyzer = Analyzer { symptom: Symptom::CrashLoop, examine, fixes: fixes::fixes, ending };

fn examine(exam: &Exam) -> Option<Finding> {
    let loops = classified(exam);
    let since = loops.iter().map(|(looping, _)| looping.since).min()?;
    let mut finding = Finding::new(Symptom::CrashLoop, exam.subject, since);
    finding.pods = loops.iter().map(|(looping, _)| looping.pod.clone()).collect();
    finding.pods.sort_by(|a, b| a.meta.key.cmp(&b.meta.key));
    finding.pods.dedup_by(|a, b| a.meta.key == b.meta.key);
    finding.severity = impact::severity(exam, &finding.pods);
    for (looping, ending) in &loops {
        finding.add_cause(ending.cause);
        finding.pod_summaries.entry(looping.pod.meta.key.clone()).or_insert_with(|| ending.summary.clone());
    }
    let kinds =
        loops.chunk_by(|(a, a_ends), (b, b_ends)| (&a.status.name, a_ends.cause) == (&b.status.name, b_ends.cause));
    for alike in kinds.take(4) {
        let [(looping, ending), ..] = alike else { continue };
        if finding.summary.is_empty() {
            finding.summary = ending.summary.clone();
        } else {
            finding.note(Basis::Observed, text!("In {}: {}", count(alike.len(), "pod"), ending.summary));
        }
        ending.evidence.iter().for_each(|(basis, claim)| finding.note(*basis, claim.clone()));
        finding.note(Basis::Observed, terminal_only(latest_run(looping)));
    }
    if finding.has(Cause::Killed) && !exam.model.knows(Kind::Event) {
        finding.unread.push(Kind::Event);
    }
    Some(finding)
}

/// Every looping container with how it ends: those of the pod that was asked about, then the commonest cause.
fn classified<'a>(exam: &Exam<'a>) -> Vec<(Loop<'a>, Ending)> {
    let loops = exam.pods.iter().flat_map(|pod| detect::loops(exam, pod));
    let mut loops: Vec<_> = loops.map(|looping| (looping, ending::classify(exam, &looping))).collect();
    let mut causes = std::collections::BTreeMap::<Cause, usize>::new();
    loops.iter().for_each(|(_, ending)| *causes.entry(ending.cause).or_default() += 1);
    loops.sort_by_key(|(looping, ending)| {
        let is_asked_about = exam.focus.is_some_and(|focus| focus.is(Kind::Pod) && focus.key == looping.pod.meta.key);
        (!is_asked_about, Reverse(causes.get(&ending.cause).copied()), ending.cause, looping.status.name.clone())
    });
    loops
}

fn latest_run(Loop { pod, status, run, .. }: &Loop) -> Text {
    let lasted = run.seconds().map(|seconds| text!(" lasted {} and", duration(seconds)));
    let ended = run.finished_at.map(|at| text!(" at {}", at));
    let now = match &status.state {
        ContainerState::Running(_) => "It is running again.",
        _ => "The kubelet will restart it after a wait that doubles up to 5m.",
    };
    let message = run.message.given().map(|message| text!(" Its termination message: {}", quoted(message)));
    text!(
        "In {}, {} has restarted {}. Its last run{} ended{} with {}, exit code {}. {}{}",
        pod,
        status.name,
        count(status.restarts, "time"),
        lasted,
        ended,
        run.reason.given().map_or("no reason", |reason| reason),
        run.exit_code,
        now,
        message
    )
}

/// A loop also ends when its pods do, which is no recovery.
fn ending(model: &Model, finding: &Finding, survivors: &[&Arc<Pod>]) -> Text {
    let owners = finding.pods.iter().filter_map(|pod| model.workload(&pod.meta.owner_ref()?));
    let mut owners = owners.chain(model.workload(&finding.subject));
    if let Some((job, failed)) = owners.find_map(|job| Some((job, job.status.conditions.holding("Failed")?))) {
        return text!("It did not recover: {} gave up ({}).", job.to_ref(), failed.reason);
    }
    match survivors {
        [] => text!("The pods that were crash-looping are gone."),
        _ if survivors.iter().any(|pod| pod.status.phase == Phase::Failed) => {
            text!("It did not recover: the pod has failed for good.")
        }
        _ if survivors.iter().all(|pod| pod.status.ready || pod.is_finished()) => {
            text!("Its containers have stopped restarting.")
        }
        _ => text!("Its containers are not being restarted now, but it is not Ready."),
    }
}
