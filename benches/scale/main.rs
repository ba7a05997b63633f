//! How long the engine takes on the largest cluster that Kubernetes supports. Loading it is not timed.

mod cluster;
mod outage;

use std::sync::LazyLock;

use divan::Bencher;
use holdup_api::{DrainVerdict, Symptom};
use holdup_diagnosis::{DrainRequest, Kubectl, drain, examine_alone};
use holdup_model::{Key, Kind, Model, ObjectRef, Time};

static MODEL: LazyLock<Model> = LazyLock::new(cluster::cluster);

fn main() {
    divan::main();
}

fn now() -> Time {
    Time::from_unix(1_800_000_000)
}

fn explain(bencher: Bencher, name: &str, with_fixes: bool) {
    let (model, subject) = (&*MODEL, ObjectRef::new(Kind::Deployment, &Key::new(&"stuck".into(), &name.into())));
    bencher.bench_local(|| {
        let answer = examine_alone(model, &subject, Symptom::Unschedulable, with_fixes, now());
        let is_answered = answer.as_ref().is_some_and(|(finding, fixes)| {
            finding.scheduling.as_ref().is_some_and(|it| it.nodes as usize == cluster::NODES && it.fitting == 0)
                && fixes.iter().any(|fix| fix.verified) == with_fixes
        });
        assert!(is_answered, "{answer:?}");
    });
}

#[divan::bench(args = cluster::STUCK, sample_count = 200)]
fn explain_one_pod(bencher: Bencher, name: &str) {
    explain(bencher, name, false);
}

#[divan::bench(args = cluster::STUCK, sample_count = 30)]
fn explain_one_pod_with_fixes(bencher: Bencher, name: &str) {
    explain(bencher, name, true);
}

fn drain_nodes(bencher: Bencher, nodes: std::ops::Range<usize>, expected: DrainVerdict) {
    let nodes: Vec<_> = MODEL.nodes.iter().skip(nodes.start).take(nodes.len()).cloned().collect();
    let request = DrainRequest { nodes: &nodes, each: nodes.len() > 1, spare: 0, kubectl: &Kubectl::default() };
    bencher.bench_local(|| assert_eq!(drain(&MODEL, &request, now()).drain.verdict, expected));
}

#[divan::bench(sample_count = 30)]
fn drain_one_node(bencher: Bencher) {
    drain_nodes(bencher, 100..101, DrainVerdict::Completes);
}

#[divan::bench(sample_count = 30)]
fn drain_one_blocked_node_with_fixes(bencher: Bencher) {
    drain_nodes(bencher, 0..1, DrainVerdict::Blocked);
}

#[divan::bench(sample_count = 3)]
fn drain_each_node(bencher: Bencher) {
    drain_nodes(bencher, 0..cluster::NODES, DrainVerdict::Blocked);
}
