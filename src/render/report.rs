//! The report: an overview, or one object in depth.

use std::collections::BTreeMap;

use holdup_api::{Gap, Report, Severity, Subject};
use holdup_diagnosis::{View, api_subject, count, printable};
use holdup_model::{Kind, ObjectRef};

use super::{
    Page, finding,
    roots::{self, Tree},
};
use crate::input::Input;

/// What was looked at, to put a report in context.
pub struct Scope {
    focus: Option<ObjectRef>,
    place: String,
    checked: String,
    /// How many unfinished pods each subject has.
    pod_totals: BTreeMap<String, usize>,
}

impl Scope {
    pub fn of(input: &Input, view: &View) -> Self {
        let model = &input.model;
        let mut pod_totals = BTreeMap::new();
        for pod in model.pods.all().iter().filter(|pod| pod.is_active()) {
            *pod_totals.entry(finding::path(&api_subject(&model.subject_of(pod)))).or_default() += 1;
        }
        let here = |namespace: &str| input.namespace.as_ref().is_none_or(|own| own == namespace);
        let checked = match &view.focus {
            Some(node) if node.is(Kind::Node) => {
                format!("the node and its {}", count(model.pods.on_node(&node.key.name).count(), "pod"))
            }
            Some(budget) if budget.is(Kind::PodDisruptionBudget) => {
                "the budget against the pods that it selects".to_owned()
            }
            Some(object) => format!("{}, with any node and budget", count(model.pods_under(object).len(), "pod")),
            None => format!(
                "{}, {} and {}",
                count(model.pods.all().iter().filter(|pod| view.covers_pod(model, pod)).count(), "pod"),
                count(model.budgets.iter().filter(|budget| here(budget.meta.namespace())).count(), "budget"),
                count(model.nodes.len(), "node")
            ),
        };
        let place =
            input.namespace.as_ref().map(|name| format!(" in namespace {}", printable(name))).unwrap_or_default();
        Self { focus: view.focus.clone(), place, checked, pod_totals }
    }

    pub fn pod_total(&self, subject: &Subject) -> Option<usize> {
        self.pod_totals.get(&finding::path(subject)).copied()
    }
}

pub fn report(page: &mut Page, report: &Report, scope: &Scope) {
    let trees = roots::trees(&report.findings);
    for Tree { root, effects } in &trees {
        page.gap();
        if scope.focus.is_none() {
            finding::in_brief(page, root, effects, report, scope);
            continue;
        }
        finding::in_depth(page, root, report, scope);
        // What follows from a node's own trouble can be every workload on it.
        if scope.focus.as_ref().is_some_and(|focus| focus.is(Kind::Node) && api_subject(focus) == root.subject) {
            page.gap();
            finding::effects(page, root, effects, report, scope);
            continue;
        }
        for effect in effects {
            page.gap();
            finding::in_depth(page, effect, report, scope);
        }
    }
    page.gap();
    match trees.first().map(|tree| tree.root) {
        None if report.settling.is_empty() => nothing_found(page, report, scope),
        Some(worst) if scope.focus.is_none() => {
            let of = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
            let counts = Severity::ALL.iter().rev().filter(|it| of(**it) > 0).map(|it| format!("{} {it}", of(*it)));
            page.paragraph(&format!(
                "{}{}. For the evidence and every fix, name one:",
                counts.collect::<Vec<_>>().join(", "),
                scope.place
            ));
            page.line(format!("  {}", finding::arguments(&worst.subject)));
        }
        _ => {}
    }
    if report.ignored > 0 {
        page.paragraph(&format!("{} hidden by the holdup.dev/ignore annotation.", count(report.ignored, "finding")));
    }
    if !report.settling.is_empty() {
        page.heading("Too recent to count as findings. Name one to see it in depth");
        for settling in report.settling.iter().take(10) {
            page.hanging(
                "  ",
                &format!("{}  {}: {}", finding::path(&settling.subject), settling.symptom, settling.summary),
            );
        }
        if let more @ 1.. = report.settling.len().saturating_sub(10) {
            page.line(format!("  and {more} more"));
        }
    }
    gaps(page, &report.gaps);
}

fn nothing_found(page: &mut Page, report: &Report, scope: &Scope) {
    let symptoms = holdup_diagnosis::symptoms().map(|symptom| symptom.as_str()).collect::<Vec<_>>().join(", ");
    let place = scope
        .focus
        .as_ref()
        .map_or(scope.place.clone(), |object| format!(" for {}", finding::path(&api_subject(object))));
    let caveat = if report.gaps.is_empty() { "" } else { " in what could be read" };
    page.paragraph(&format!("Nothing found{place}{caveat}."));
    page.paragraph(&format!("Checked {} for: {symptoms}.", scope.checked));
}

pub fn gaps(page: &mut Page, gaps: &[Gap]) {
    if !gaps.is_empty() {
        page.heading("Not checked");
    }
    for gap in gaps {
        page.hanging("  ", &format!("{}: {}", gap.missing, gap.effect));
    }
}
