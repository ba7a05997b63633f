//! A pod was evicted, preempted or deleted.

mod deletion;
mod reason;

use std::{collections::BTreeSet, sync::Arc};

use holdup_api::{Cause, Severity, Symptom};
use holdup_model::{Departure, Meta, Phase, Pod, StatusNotes, Time};
pub use reason::was_displaced;

use super::{
    Analyzer, Reach,
    case::{self, Case, Standing},
    impact::Replacements,
};
use crate::{Finding, engine::Exam, finding::Patience};

pub const ANALYZER: Analyzer = Analyzer {
    symptom: Symptom::Displaced,
    reach: |finding| if finding.has(Cause::Preempted) { Reach::Cluster } else { Reach::Neighbours },
    examine,
    fixes: |exam, finding| case::fixes(exam, finding, cases(exam, &leavers(exam))),
    ending: |_, _, _| text!("No pod has been displaced of late."),
};

/// How long a pod that is gone stays on record.
const GONE_SECONDS: i64 = 600;
/// The same, for a failed pod that its owner has replaced. Such pods stay until there are thousands.
const LEFT_BEHIND_SECONDS: i64 = 3600;
/// How long an owner may take to replace a pod.
const REPLACEMENT_SECONDS: i64 = 30;

fn examine(exam: &Exam) -> Option<Finding> {
    let leavers = leavers(exam);
    let mut finding = case::gather(exam, Symptom::Displaced, cases(exam, &leavers))?;
    (finding.severity, finding.patience) = (finding.severity.min(Severity::Warning), Patience::None);
    Some(finding)
}

/// Every pod that left or was stopped, once: as it still exists, as a watch saw it go, or as an Event tells of it.
fn leavers(exam: &Exam) -> Vec<Departure> {
    let model = exam.model;
    let is_recent = |at: Time| exam.is_before(at.plus(GONE_SECONDS));
    let unrecorded = |pod: Arc<Pod>, at| {
        let node_was_down = model.nodes.named(&pod.node).is_some_and(|node| node.is_down());
        Departure { pod, at, owner_generation: None, contemporaries: Default::default(), node_was_down }
    };
    let mut leavers: Vec<_> = model.departures_of(exam.subject).filter(|it| is_recent(it.at)).cloned().collect();
    for &pod in &exam.pods {
        match pod.meta.deleted() {
            Some(at) if is_recent(at) && (!pod.is_finished() || was_displaced(pod)) => {
                leavers.push(unrecorded(pod.clone(), at))
            }
            None if pod.is_finished() && was_displaced(pod) => {
                leavers.push(unrecorded(pod.clone(), stopped_at(exam, pod)))
            }
            _ => {}
        }
    }
    for event in model
        .events_about_pods_named_like(&exam.subject.key)
        .filter(|it| it.reason == "Preempted" || it.reason == "Evicted")
    {
        let exists = model
            .pods
            .get(&event.about.key)
            .is_some_and(|pod| pod.event_uid() == event.about_uid || event.about_uid.is_empty());
        let Some(at) =
            event.last.filter(|at| !exists && model.subject_above(&event.about) == *exam.subject && is_recent(*at))
        else {
            continue;
        };
        let mut meta = Meta { key: event.about.key.clone(), uid: event.about_uid.clone(), ..Meta::default() };
        meta.set_deleted(at);
        let mut pod = Pod { meta, ..Pod::default() };
        pod.status.phase = Phase::Failed;
        pod.status.notes = Some(
            StatusNotes { reason: event.reason.clone(), message: event.message.clone(), ..StatusNotes::default() }
                .into(),
        );
        leavers.push(unrecorded(pod.into(), at));
    }
    let mut seen = BTreeSet::new();
    leavers.retain(|it| seen.insert((it.pod.meta.key.clone(), it.pod.meta.uid.clone())));
    leavers.sort_by_key(|it| std::cmp::Reverse(it.at));
    leavers
}

fn stopped_at(exam: &Exam, pod: &Pod) -> Time {
    let marked = pod.status.conditions.holding("DisruptionTarget").and_then(|mark| mark.since);
    let ended = pod.status.containers.iter().filter_map(|status| status.last_ended_run()?.finished_at).max();
    marked.or(ended.max(pod.status.ready_changed)).or(pod.meta.created).unwrap_or(exam.now)
}

fn cases<'a>(exam: &'a Exam, leavers: &'a [Departure]) -> Vec<Case<'a>> {
    let replacements = std::cell::LazyCell::new(|| Replacements::of(exam));
    let case = |departure @ Departure { pod, at, .. }: &'a Departure| {
        let explanation = match was_displaced(pod) {
            true => reason::explain(exam, departure)?,
            false => deletion::explain(exam, departure, leavers)?,
        };
        let is_left_behind = !pod.meta.is_terminating();
        let is_bare = pod.meta.owner.is_none() || pod.is_static();
        let standing = if is_left_behind
            && (is_bare || (!replacements.cover(pod) && !exam.is_before(at.plus(REPLACEMENT_SECONDS))))
        {
            Standing::Overdue
        } else if exam.is_before(at.plus(LEFT_BEHIND_SECONDS)) {
            Standing::Mild
        } else {
            Standing::Passing
        };
        let fate = match standing {
            // An Event does not tell whether its pod had one.
            _ if is_bare && exam.subject.key == pod.meta.key && pod.meta.created.is_some() => {
                Some(text!("It has no controller, so nothing replaces it."))
            }
            Standing::Overdue => Some(text!("It has not been replaced.")),
            _ => None,
        };
        Some(Case { pod, part: Default::default(), since: *at, standing, explanation: explanation.adding(fate) })
    };
    let mut cases: Vec<_> = leavers.iter().filter_map(case).collect();
    note_repetition(exam, &mut cases);
    cases
}

/// A pod that outgrows its own storage limit is replaced by one that does the same, so its owner is never short for long.
fn note_repetition(exam: &Exam, cases: &mut [Case]) {
    let is_own_fault =
        |case: &Case| case.explanation.cause == Cause::StorageLimit && exam.is_before(case.since.plus(GONE_SECONDS));
    let mut in_a_row = Vec::<&mut Case>::new();
    for case in cases.iter_mut().filter(|case| is_own_fault(case)) {
        if in_a_row.last().is_none_or(|later| later.pod.meta.created >= Some(case.since.plus(-5))) {
            in_a_row.push(case);
        }
    }
    if let [latest, _, _, ..] = &mut in_a_row[..] {
        latest.standing = Standing::Overdue;
        latest.explanation.summary.push(text!(" Its replacements are evicted the same way, one after another."));
    }
}
