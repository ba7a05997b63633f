//! What is wrong right now, before scope, ignore rules and patience.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use holdup_api::{Cause, Symptom};
use holdup_model::{Affected, Kind, Model, ObjectRef, Pod, Time};

use super::{Wake, Want};
use crate::{Finding, OutageSettings, outage::Outages, symptom::ANALYZERS};

/// Holds only the subjects that are in trouble or have a time to be looked at again.
pub(super) struct Survey {
    subjects: BTreeMap<ObjectRef, Examined>,
    dirty: Affected,
    pub outages: Outages,
}

#[derive(Default)]
struct Examined {
    findings: Vec<Arc<Finding>>,
    wants: BTreeSet<Want>,
    wake: Option<Time>,
}

/// What an analyzer is given to look at one subject.
pub struct Exam<'a> {
    pub model: &'a Model,
    pub now: Time,
    pub subject: &'a ObjectRef,
    /// The pods that are filed under the subject, by name. Empty for a budget or a node.
    pub pods: Vec<&'a Arc<Pod>>,
    /// The object that the user asked about, if any.
    pub focus: Option<&'a ObjectRef>,
    /// `None` outside the survey.
    pub(crate) outages: Option<&'a Outages>,
    earlier: &'a [Arc<Finding>],
    wake: Cell<Wake>,
    wants: RefCell<BTreeSet<Want>>,
}

impl<'a> Exam<'a> {
    pub(crate) fn new(model: &'a Model, subject: &'a ObjectRef, now: Time) -> Self {
        let mut pods = if subject.is(Kind::Node) { Vec::new() } else { model.pods_under(subject) };
        pods.retain(|pod| model.subject_of(pod) == *subject);
        let wake = Cell::new(Wake { now, next: None });
        Self { model, now, subject, pods, focus: None, outages: None, earlier: &[], wake, wants: RefCell::default() }
    }

    /// For working out fixes, which must see the trouble as the finding did, even between two crashes.
    pub(super) fn of_finding(
        model: &'a Model,
        finding: &'a Arc<Finding>,
        focus: Option<&'a ObjectRef>,
        now: Time,
    ) -> Self {
        Self { focus, earlier: std::slice::from_ref(finding), ..Self::new(model, &finding.subject, now) }
    }

    /// Whether the moment is still to come. If so, the subject is looked at again then.
    pub fn is_before(&self, moment: Time) -> bool {
        let mut wake = self.wake.get();
        let is_before = wake.is_before(moment);
        self.wake.set(wake);
        is_before
    }

    pub fn want(&self, want: Want) {
        self.wants.borrow_mut().insert(want);
    }

    pub fn count_wants(&self, counts: impl Fn(&Want) -> bool) -> usize {
        self.wants.borrow().iter().filter(|want| counts(want)).count()
    }

    /// Whether the user named this subject, or something below it.
    pub fn is_asked_about(&self) -> bool {
        self.focus.is_some_and(|focus| focus == self.subject || self.model.subject_above(focus) == *self.subject)
    }

    pub fn into_wants(self) -> BTreeSet<Want> {
        self.wants.into_inner()
    }

    /// What was found at the last look, or was stored before a restart.
    pub fn earlier(&self, symptom: Symptom) -> Option<&'a Finding> {
        self.earlier.iter().find(|finding| finding.symptom == symptom).map(Arc::as_ref)
    }

    pub fn knew(&self, symptom: Symptom, cause: Cause) -> bool {
        self.earlier(symptom).is_some_and(|finding| finding.has(cause))
    }
}

impl Default for Survey {
    fn default() -> Self {
        Self { subjects: BTreeMap::new(), dirty: Affected::everything(), outages: Outages::default() }
    }
}

impl Survey {
    pub fn mark(&mut self, affected: Affected) {
        self.dirty.merge(affected);
    }

    pub fn remember(&mut self, stored: Arc<Finding>) {
        self.dirty.subjects.insert(stored.subject.clone());
        let findings = &mut self.subjects.entry(stored.subject.clone()).or_default().findings;
        if findings.iter().all(|known| known.id != stored.id) {
            findings.push(stored);
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = &Arc<Finding>> {
        self.subjects.values().flat_map(|examined| &examined.findings)
    }

    pub fn wants(&self, subject: &ObjectRef) -> impl Iterator<Item = &Want> + use<'_> {
        self.subjects.get(subject).into_iter().flat_map(|examined| &examined.wants)
    }

    pub fn refresh(&mut self, model: &Model, focus: Option<&ObjectRef>, outages: &OutageSettings, wake: &mut Wake) {
        let dirty = std::mem::take(&mut self.dirty);
        let lost = self.outages.refresh(model, &dirty, outages, wake);
        let mut due = if dirty.everything { all_subjects(model) } else { dirty.subjects };
        due.extend(lost.iter().map(ObjectRef::node));
        let is_due = |examined: &Examined| dirty.troubled || examined.wake.is_some_and(|at| at <= wake.now);
        due.extend(self.subjects.iter().filter(|(_, examined)| is_due(examined)).map(|(subject, _)| subject.clone()));
        for subject in due {
            let earlier = self.subjects.remove(&subject).unwrap_or_default().findings;
            // A ReplicaSet is a subject only while no Deployment owns it.
            if model.subject_above(&subject) != subject {
                continue;
            }
            let exam =
                Exam { focus, outages: Some(&self.outages), earlier: &earlier, ..Exam::new(model, &subject, wake.now) };
            let findings = ANALYZERS.iter().filter_map(|analyzer| (analyzer.examine)(&exam)).map(Arc::new).collect();
            let examined = Examined { findings, wake: exam.wake.get().next, wants: exam.into_wants() };
            if !examined.findings.is_empty() || examined.wake.is_some() {
                self.subjects.insert(subject, examined);
            }
        }
        if let Some(first) = self.subjects.values().filter_map(|examined| examined.wake).min() {
            wake.is_before(first);
        }
    }
}

fn all_subjects(model: &Model) -> BTreeSet<ObjectRef> {
    let of_pods = model.pods.all().iter().map(|pod| model.subject_of(pod));
    let workloads = model.workloads().map(|workload| model.subject_above(&workload.to_ref()));
    let budgets = model.budgets.iter().map(|budget| budget.to_ref());
    let nodes = model.nodes.iter().map(|node| ObjectRef::node(node.meta.name()));
    // Collecting would first gather one entry for each pod.
    let mut subjects = BTreeSet::new();
    subjects.extend(of_pods.chain(workloads).chain(budgets).chain(nodes));
    subjects.extend(model.subjects_with_departures().cloned());
    let displaced = model.events().filter(|event| event.reason == "Preempted" || event.reason == "Evicted");
    subjects.extend(displaced.map(|event| model.subject_above(&event.about)));
    subjects
}
