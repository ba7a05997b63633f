//! A node is not Ready.

mod eviction;

use std::sync::Arc;

use holdup_api::{Basis, Cause, PodTimeline, Severity, Symptom, Timeline};
use holdup_model::{Condition, Kind, Node, Pod, Time};

use self::eviction::{Outlook, eviction_taint};
use super::{Analyzer, impact};
use crate::{
    Audience, Finding, Fix, Text, api_time,
    engine::Exam,
    finding::Patience,
    fix::Step,
    text::{count, printable, quoted, verb},
};

pub const ANALYZER: Analyzer = Analyzer {
    symptom: Symptom::NodeDown,
    examine,
    fixes,
    ending: |model, finding, _| match model.nodes.get(&finding.subject.key) {
        Some(_) => text!("The node is Ready again."),
        None => text!("The node was deleted."),
    },
};

/// How long joining, rebooting after a drain, or being removed may take before it is worth a warning.
const ROUTINE_SECONDS: i64 = 900;

fn examine(exam: &Exam) -> Option<Finding> {
    let node = exam.model.nodes.get(&exam.subject.key).filter(|node| exam.subject.is(Kind::Node) && node.is_down())?;
    let ready = node.ready_condition()?;
    let before_swap = before_swap(exam, ready);
    let detected_at = before_swap.and_then(|earlier| time_of(&earlier.detected_at)).or(ready.since);
    let mut finding = Finding::new(Symptom::NodeDown, exam.subject, detected_at.unwrap_or(exam.now));
    finding.pods = exam.model.pods.on_node(node.meta.name()).filter(|pod| !pod.is_finished()).cloned().collect();
    let state = if ready.is_false() {
        finding.add_cause(Cause::NotReady);
        finding.note(Basis::Observed, text!("The kubelet reports: {}", quoted(&ready.message)));
        "not Ready"
    } else {
        // The node controller has already waited out its grace period.
        finding.patience = Patience::None;
        finding.add_cause(Cause::Unreachable);
        finding.note(Basis::Observed, text!("The kubelet stopped reporting, so Ready is Unknown."));
        finding.note(Basis::Unknown, text!("Its containers may still be running: unreachable does not mean stopped."));
        "unreachable"
    };

    if before_swap.is_some() {
        [Cause::NotReady, Cause::Unreachable].into_iter().for_each(|cause| finding.add_cause(cause));
    }

    let mut outlooks: Vec<_> = finding
        .pods
        .iter()
        .map(|pod| (Outlook::of(node, pod).keeping(running_timer(before_swap, pod)), pod.clone()))
        .collect();
    outlooks.sort_by_key(|(outlook, _)| *outlook);
    let detected = detected_at.map(|at| text!("{} since {}", before_swap.map(|_| ", and down"), at));
    let routine = routine(node, ready, &finding.pods).filter(|_| exam.is_before(finding.since.plus(ROUTINE_SECONDS)));
    finding.summary = text!("{} {}{}{}. {}", exam.subject.key.name, state, detected, routine, forecast(&outlooks));
    finding.severity = match routine {
        Some(_) => Severity::Info,
        None if outlooks.iter().any(|(_, pod)| is_hurt(exam, pod)) => Severity::Critical,
        None => Severity::Warning,
    };
    note_eviction_rules(&mut finding, node, &outlooks);
    for (outlook, pod) in &outlooks {
        let summary = text!("Its {} is {}{}. {}", exam.subject, state, detected, outlook.describe(pod));
        finding.pod_summaries.insert(pod.meta.key.clone(), summary);
    }
    finding.timeline = Some(timeline(node, detected_at, before_swap, &outlooks));
    Some(finding)
}

/// What was known before the node went from NotReady to unreachable, or back. That resets the times on the node,
/// but not the controller's timers.
fn before_swap<'a>(exam: &Exam<'a>, ready: &Condition) -> Option<&'a Timeline> {
    let earlier = exam.earlier(Symptom::NodeDown)?;
    let timeline =
        earlier.timeline.as_ref().filter(|it| time_of(&it.detected_at).is_some_and(|at| Some(at) < ready.since))?;
    // If it is in the one state that was seen before, it must have been Ready in between.
    let has_swapped = earlier.has(if ready.is_false() { Cause::Unreachable } else { Cause::NotReady });
    has_swapped.then_some(timeline)
}

fn running_timer(before_swap: Option<&Timeline>, pod: &Pod) -> Option<Time> {
    time_of(&before_swap?.pods.iter().find(|entry| pod.meta.uid == entry.uid.as_str())?.eviction_due_at)
}

fn time_of(time: &Option<holdup_api::Time>) -> Option<Time> {
    time.as_ref().map(|time| time.0.into())
}

fn belongs_to_node(pod: &Pod) -> bool {
    pod.is_daemon() || pod.is_static()
}

/// Why being down is expected, if it is.
fn routine(node: &Node, ready: &Condition, pods: &[Arc<Pod>]) -> Option<&'static str> {
    let is_emptied = pods.iter().all(|pod| belongs_to_node(pod));
    let was_never_ready = ready.since.zip(node.meta.created).is_some_and(|(since, created)| since.since(created) < 90);
    if node.is_leaving() {
        Some(", while it is being removed")
    } else if is_emptied && node.spec.unschedulable {
        Some(", after it was drained")
    } else if is_emptied && was_never_ready && (ready.is_false() || ready.reason == "NodeStatusNeverUpdated") {
        Some(", while it joins the cluster")
    } else {
        None
    }
}

/// Whether a workload still goes without this pod. One that was evicted and has been replaced does not count.
fn is_hurt(exam: &Exam, pod: &Pod) -> bool {
    if belongs_to_node(pod) {
        return false;
    }
    let Some(workload) = exam.model.workload_of(pod).filter(|_| pod.meta.is_terminating()) else { return true };
    let serving = exam.model.pods_under(&workload.to_ref()).into_iter().filter(|other| impact::is_serving(exam, other));
    serving.count() < workload.replicas()
}

fn forecast(outlooks: &[(Outlook, Arc<Pod>)]) -> Text {
    let times =
        |pick: fn(&Outlook) -> Option<Time>| -> Vec<Time> { outlooks.iter().filter_map(|(it, _)| pick(it)).collect() };
    let at = |times: &[Time]| match times {
        [first, .., last] if last.since(*first) > 1 => text!("from {} to {}", first, last),
        _ => text!("at {}", times.first()),
    };
    let (evicted, due) = (times(Outlook::evicted_at), times(Outlook::due_at));
    let waiting = outlooks.iter().filter(|(it, _)| matches!(it, Outlook::AwaitsTaint(_))).count();
    let stuck = outlooks.iter().filter(|(it, pod)| *it == Outlook::Never && !belongs_to_node(pod)).count();
    let are = |how_many: usize| text!("{} {}", count(how_many, "pod"), verb(how_many, "is", "are"));
    let clauses = [
        (!evicted.is_empty()).then(|| text!("{} evicted {}", count(evicted.len(), "pod"), at(&evicted))),
        (!due.is_empty()).then(|| text!("{} due for eviction {}", are(due.len()), at(&due))),
        (waiting > 0).then(|| text!("{} not counting down yet, as the node has no NoExecute taint", are(waiting))),
        (stuck > 0).then(|| text!("{} never going to be evicted", are(stuck))),
    ];
    match clauses.iter().any(Option::is_some) {
        true => text!("{}.", crate::text::list(clauses.into_iter().flatten(), 4)),
        false => text!("No pod on it is waiting to be evicted."),
    }
}

fn note_eviction_rules(finding: &mut Finding, node: &Node, outlooks: &[(Outlook, Arc<Pod>)]) {
    match eviction_taint(node) {
        Some(taint) => {
            let added = taint.time_added.map(|at| text!(" at {}", at));
            finding.note(Basis::Observed, text!("It got the taint {}{}.", taint.to_string(), added));
        }
        None if outlooks.is_empty() => {}
        None => finding.note(
            Basis::Computed,
            text!(
                "The node controller taints nodes at a limited rate, and not at all while most of a \
                small zone or the whole cluster is down."
            ),
        ),
    }
    if outlooks.iter().any(|(outlook, _)| outlook.due_at().is_some()) {
        finding.note(
            Basis::Computed,
            text!(
                "A pod is due at the taint's time plus its own toleration. Disruption \
            budgets do not hold this eviction back."
            ),
        );
        finding.note(
            Basis::Assumed,
            text!(
                "The controller has not restarted since, which starts every wait again. If \
                the node changed between NotReady and unreachable before Holdup saw it, pods go sooner."
            ),
        );
    }
}

fn timeline(
    node: &Node,
    detected: Option<Time>,
    before_swap: Option<&Timeline>,
    outlooks: &[(Outlook, Arc<Pod>)],
) -> Timeline {
    let mut timeline = Timeline::default();
    timeline.detected_at = detected.map(api_time);
    let first_taint = before_swap.and_then(|earlier| time_of(&earlier.tainted_at));
    timeline.tainted_at = first_taint.or_else(|| eviction_taint(node)?.time_added).map(api_time);
    for (outlook, pod) in outlooks {
        let mut entry = PodTimeline::default();
        entry.namespace = printable(pod.meta.namespace());
        entry.name = printable(pod.meta.name());
        entry.uid = printable(&pod.meta.uid);
        entry.eviction_due_at =
            Outlook::by_tolerations(node, pod).keeping(running_timer(before_swap, pod)).due_at().map(api_time);
        entry.evicted_at = outlook.evicted_at().map(api_time);
        entry.outlook = outlook.describe(pod).render(Audience::Status, pod.meta.namespace());
        timeline.pods.push(entry);
    }
    timeline
}

fn fixes(exam: &Exam, finding: &Finding) -> Vec<Fix> {
    let advice = match finding.first_cause() {
        Cause::NotReady => text!("Repair what the kubelet reports; its log on the machine has the details."),
        _ => text!(
            "Check the machine, its network and its kubelet. Its return cancels every eviction that is not yet due."
        ),
    };
    let mut fixes = vec![Fix::advice(advice).run(Step::on("describe", exam.subject))];
    let is_stateful =
        |pod: &Arc<Pod>| pod.meta.owner_kind() == Some(Kind::StatefulSet) || pod.claims().next().is_some();
    if finding.has(Cause::Unreachable) && finding.pods.iter().any(is_stateful) {
        let taint = format!("{}=nodeshutdown:NoExecute", holdup_model::taint_key::OUT_OF_SERVICE);
        let summary = text!(
            "Once you have confirmed that the machine is off, mark it out of service to free its \
                stateful pods and volumes. Remove the taint when it is repaired."
        );
        let fence = Fix::advice(summary).run(Step::on("taint", exam.subject).argument(taint));
        fixes.push(fence.risking("If the machine is still running, two copies can write the same data."));
    }
    fixes
}
