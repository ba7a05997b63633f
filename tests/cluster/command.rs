//! The command, reading a live cluster.

use std::fs;

use serde_json::Value;

use crate::support::{
    Cluster, Status,
    cli::holdup,
    manifest::{budget, deployment, pod},
    until,
};

/// Without the fixes' commands, which name the context only when there is one.
fn findings(report: &Status) -> Vec<Value> {
    let mut findings = report.findings().to_vec();
    for fix in findings.iter_mut().filter_map(|finding| finding["fixes"].as_array_mut()).flatten() {
        fix["command"].take();
    }
    findings
}

#[test]
fn a_live_cluster_and_its_dump_get_the_same_findings() {
    let cluster = Cluster::with_nodes(&["w0"]);
    cluster.add_namespace("shop");
    cluster.put([deployment("shop", "web").cpu("64"), deployment("shop", "db"), pod("default", "huge").cpu("64")]);
    cluster.wait_for_rollout("shop", "db");
    cluster.put([budget("shop", "db", "db", 1)]);
    cluster.run("-n shop wait pdb/db --for=jsonpath={.status.currentHealthy}=1 --timeout=120s");
    cluster.run("wait pod -A -l app!=db --for=condition=PodScheduled=false --timeout=120s");

    // Later than any patience, and the same for both.
    let later = k8s_openapi::jiff::Timestamp::now() + k8s_openapi::jiff::SignedDuration::from_mins(5);
    let report = |arguments: &str| holdup(&cluster, &format!("{arguments} -o json --now {later:.0}")).report();
    let live = until("three findings", || report("-A"), |it| it.subjects() == ["db", "huge", "web"]);
    assert_eq!(live.gaps(), [] as [&str; 0]);
    let kinds: Vec<_> = holdup_source::Cluster::watched_kinds().map(holdup_model::Kind::plural).collect();
    let served = cluster.run("api-resources -o name");
    let is_served = |kind: &&str| served.lines().any(|line| line.split('.').next() == Some(*kind));
    let kinds = kinds.into_iter().filter(is_served).collect::<Vec<_>>().join(",");
    for format in ["json", "yaml"] {
        let path = cluster.dir().join(format!("dump.{format}"));
        fs::write(&path, cluster.run(&format!("get {kinds} -A -o {format} --show-managed-fields"))).unwrap();
        assert_eq!(findings(&report(&format!("--from {}", path.display()))), findings(&live), "{format}");
        let one = report(&format!("--from {} -n shop deploy/web", path.display()));
        assert_eq!(findings(&one), findings(&report("-n shop deploy/web")), "{format}");
    }

    assert_eq!(report("").subjects(), ["huge"]);
    cluster.run("config set-context --current --namespace=shop");
    assert_eq!(report("").subjects(), ["db", "web"]);
    assert_eq!(report("deploy/web").subjects(), ["web"]);
    let text = holdup(&cluster, "deploy/web --fail-on warning");
    assert!(text.code == Some(1) && text.stdout.contains("Unschedulable"), "{text:?}");
    holdup(&cluster, "deploy/nothing").assert_refused(&["nothing"]);
}
