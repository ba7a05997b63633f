//! Which findings get a series of their own, for alerts, and with which labels.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use holdup_api::Severity;
use holdup_diagnosis::{Finding, Outcome, Reported};
use holdup_model::{Kind, Model, Str};

/// `holdup_findings` counts those beyond it too.
const CAP: usize = 2000;

#[derive(Default)]
pub struct FindingSeries {
    pub kept: Vec<Series>,
    pub dropped: usize,
}

pub struct Series {
    pub finding: Arc<Finding>,
    pub team: Str,
    /// Whether the alert for another finding already speaks for this one.
    pub is_secondary: bool,
}

impl FindingSeries {
    pub fn gather(model: &Model, outcome: &Outcome, team_label: Option<&str>) -> Self {
        let reported = outcome.answers.values().flat_map(|answer| &answer.findings);
        let by_id: BTreeMap<_, _> = reported.map(|reported| (reported.finding.id.as_str(), reported)).collect();
        let mut urgent: Vec<_> = by_id.values().copied().filter(|it| it.finding.severity > Severity::Info).collect();
        // Oldest first, so that a new finding takes neither the series nor the alert of one that is firing.
        urgent.sort_by_key(|it| (Reverse(it.finding.severity), it.since));

        let mut spoken_for = BTreeSet::new();
        let mut ranked: Vec<_> = urgent.into_iter().map(|it| (is_secondary(it, &by_id, &mut spoken_for), it)).collect();
        ranked.sort_by_key(|(is_secondary, _)| *is_secondary);
        let series = |(is_secondary, reported): &(bool, &Reported)| Series {
            finding: reported.finding.clone(),
            team: team_label.and_then(|key| team(model, &reported.finding, key)).cloned().unwrap_or_default(),
            is_secondary: *is_secondary,
        };
        Self { kept: ranked.iter().take(CAP).map(series).collect(), dropped: ranked.len().saturating_sub(CAP) }
    }
}

/// A cause speaks for its effects unless they are more severe. Then the first effect in each namespace speaks for
/// the rest, or a budget that is only a warning would silence the drain that it has stopped.
fn is_secondary<'a>(
    reported: &'a Reported,
    by_id: &BTreeMap<&str, &'a Reported>,
    spoken_for: &mut BTreeSet<(&'a str, &'a Str)>,
) -> bool {
    let finding = &reported.finding;
    let causes = causes_behind(reported, by_id);
    // Of two findings that explain each other, one still has to speak.
    let outranks = |cause: &&Reported| {
        let is_mutual = || causes_behind(cause, by_id).contains_key(finding.id.as_str());
        let rank = |it: &Finding| (it.severity, it.id.clone());
        cause.finding.severity >= finding.severity && (!is_mutual() || rank(&cause.finding) > rank(finding))
    };
    if causes.values().any(outranks) {
        return true;
    }
    let newly_spoken = causes.keys().filter(|id| spoken_for.insert((id, &finding.subject.key.namespace))).count();
    !causes.is_empty() && newly_spoken == 0
}

/// The reported findings that this one follows from, however indirectly, by id.
fn causes_behind<'a>(reported: &'a Reported, by_id: &BTreeMap<&str, &'a Reported>) -> BTreeMap<&'a str, &'a Reported> {
    let (mut causes, mut unvisited) = (BTreeMap::new(), vec![reported]);
    while let Some(effect) = unvisited.pop() {
        for cause in effect.finding.caused_by.iter().filter_map(|id| by_id.get(id.as_str()).copied()) {
            if cause.finding.id != reported.finding.id && causes.insert(cause.finding.id.as_str(), cause).is_none() {
                unvisited.push(cause);
            }
        }
    }
    causes
}

/// From the subject, or else from its pods or their workload, or else from its namespace.
fn team<'a>(model: &'a Model, finding: &'a Finding, key: &str) -> Option<&'a Str> {
    let of_pods = || {
        // A node belongs to none of the teams whose pods it runs.
        let pod = finding.pods.first().filter(|_| !finding.subject.is(Kind::Node))?;
        model.meta_of(&model.subject_of(pod)).and_then(|meta| meta.labels.get(key)).or(pod.meta.labels.get(key))
    };
    let of_namespace = || model.namespaces.named(&finding.subject.key.namespace)?.meta.labels.get(key);
    model.meta_of(&finding.subject).and_then(|meta| meta.labels.get(key)).or_else(of_pods).or_else(of_namespace)
}
