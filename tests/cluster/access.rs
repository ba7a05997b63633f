//! A cluster that cannot be reached, or read in full.

use std::{fs, net::TcpListener};

use holdup_lab::Lab;
use serde_json::{Value, json};

use crate::support::{
    Cluster, Link, Operator, Relay,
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
fn the_operator_waits_for_its_first_sync_and_outlasts_an_outage() {
    let cluster = Cluster::with_nodes(&["w0"]);
    // Random, because the server compresses a long list.
    let mut random = fastrand::Rng::with_seed(1);
    let padding: String = (0..100_000).map(|_| random.alphanumeric()).collect();
    let bulky = pod("default", "bulky").cpu("64").pod_annotation("padding", &padding);
    cluster.put([diagnosis("default", json!({})), bulky]);
    // Only the list of pods is this long.
    let relay = Relay::start(&cluster, Link::StallsAfter(50_000));
    let operator = Operator::spawn(&cluster, &relay.kubeconfig, &[]);
    until("the list to stall", || relay.stalls(), |stalls| *stalls > 0);
    assert_eq!((operator.get("/healthz").0, operator.get("/readyz").0), (200, 503));
    assert_eq!(operator.metric("holdup_synced", &[]), Some(0.0));
    assert_eq!(cluster.operator_writes(), [] as [String; 0]);

    relay.set(Link::Open);
    cluster.wait_for_events("Pod", "bulky", &["Unschedulable"]);
    assert_eq!((operator.get("/readyz").0, operator.metric("holdup_synced", &[])), (200, Some(1.0)));

    relay.set(Link::Broken);
    until("the watch to be down", || operator.metric("holdup_watch_up", &[("kind", "Pod")]), |up| *up == Some(0.0));
    cluster.put([pod("default", "unseen").cpu("64"), diagnosis("second", json!({}))]);
    assert_eq!((operator.get("/healthz").0, operator.metric("holdup_findings", &[])), (200, Some(1.0)));
    relay.set(Link::Open);
    for name in ["default", "second"] {
        cluster.wait_for_status(name, "a recovery", |status| {
            status.ready()["reason"] == "Watching" && status.subjects() == ["bulky", "unseen"]
        });
    }
    cluster.wait_for_events("Pod", "unseen", &["Unschedulable"]);
    assert_eq!(cluster.events_about("Pod", "bulky").len(), 1);
    operator.stop();
}
