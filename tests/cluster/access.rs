//! A cluster that cannot be reached, or read in full.

use std::{fs, net::TcpListener};

use holdup_lab::{Fate, Lab};
use serde_json::{Value, json};

use crate::support::{
    AS_REPLICA, Cluster, Operator,
    cli::{holdup, holdup_with},
    manifest::{diagnosis, pod},
    until,
};

#[test]
fn no_kubeconfig_or_no_server_is_one_line() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("config");
    for command in ["-A", "operator"] {
        holdup_with(&path, command).assert_refused(&["no kubeconfig", "--kubeconfig"]);
    }
    for (flag, advice) in
        [("--lease=holdup", "NAMESPACE/NAME"), ("--write-rate=0", "zero"), ("--team-label=a=b", "key")]
    {
        let run = holdup_with(&path, &format!("operator {flag}"));
        assert!(run.code == Some(2) && run.stderr.contains(advice), "{run:?}");
    }
    // A connection's own end keeps its port from being given to a listener, and refuses connections.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let server = format!("https://{}", connection.local_addr().unwrap());
    let config = json!({
        "current-context": "it", "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "it", "user": {}}],
    });
    fs::write(&path, config.to_string()).unwrap();
    for command in ["-A", "operator"] {
        holdup_with(&path, command).assert_refused(&["cannot reach", &server]);
    }
}

#[test]
fn a_forbidden_kind_is_a_gap_until_it_is_allowed() {
    let cluster = Cluster::bare(Lab::builder());
    holdup(&cluster, "operator").assert_refused(&["CRD is not installed", "deploy/crds.yaml"]);
    cluster.install();
    let nobody = cluster.kubeconfig_for_service_account("default", "default").unwrap();
    holdup_with(&nobody, "operator").assert_refused(&["RBAC forbids", "deploy/rbac.yaml"]);

    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/holdup";
    let rules = cluster.api().get(role).unwrap()["rules"].take();
    let fewer: Vec<&Value> = rules.as_array().unwrap().iter().filter(|rule| rule["apiGroups"][0] != "policy").collect();
    cluster.api().merge_patch(role, &json!({"rules": fewer})).unwrap();
    cluster.put([diagnosis("default", json!({})), pod("default", "homeless")]);

    let look = || holdup_with(&cluster.operator_kubeconfig(), "pod/homeless -o json").report();
    let report = until("the command's gap", look, |it| it.gaps() == ["PodDisruptionBudget"]);
    assert_eq!(report.subjects(), ["homeless"]);
    let operator = Operator::start(&cluster, &[]);
    let status = cluster.wait_for_subjects("default", &["homeless"]);
    assert_eq!((status.gaps(), &status.ready()["reason"]), (vec!["PodDisruptionBudget"], &json!("WatchingWithGaps")));
    assert!(status.0["gaps"][0]["effect"].as_str().unwrap().contains("poddisruptionbudgets.policy"));
    assert_eq!(operator.metric("holdup_watch_up", &[("kind", "PodDisruptionBudget")]), Some(0.0));

    cluster.api().merge_patch(role, &json!({"rules": rules})).unwrap();
    cluster.wait_for_status("default", "the gap to close", |status| status.ready()["reason"] == "Watching");
}

#[test]
fn a_replica_waits_for_the_server_the_crd_and_its_first_sync() {
    let cluster = Cluster::start(Lab::builder().api_only());
    cluster.run("create serviceaccount default");
    cluster.run("delete crd clusterdiagnoses.holdup.dev");
    let (proxy, kubeconfig) = cluster.proxy();
    proxy.decide(|_| Fate::Dropped);
    let operator = Operator::spawn(&cluster, &kubeconfig, &[AS_REPLICA]);
    let wait_for_log = |words| drop(until(words, || operator.process.log(), |log| log.contains(words)));
    wait_for_log("cannot reach the API server");
    proxy.decide(|request| if request.path() == "/api/v1/pods" { Fate::Refused(404) } else { Fate::Passed });
    wait_for_log("CRD is not installed");

    cluster.install();
    cluster.put([diagnosis("default", json!({})), pod("default", "homeless")]);
    wait_for_log("cannot read from the API server");
    assert_eq!((operator.get("/healthz").0, operator.get("/readyz").0), (200, 503));
    assert_eq!(["synced", "stale"].map(|it| operator.metric(&format!("holdup_{it}"), &[])), [Some(0.0), Some(1.0)]);
    assert_eq!(cluster.operator_writes(), [] as [String; 0], "with no model, it must not even take the Lease");

    proxy.decide(|_| Fate::Passed);
    cluster.wait_for_events("Pod", "homeless", &["Unschedulable"]);
    assert_eq!((operator.get("/readyz").0, operator.metric("holdup_synced", &[])), (200, Some(1.0)));
    operator.stop();
}
