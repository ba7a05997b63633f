//! Real controllers remove pods for routine reasons, and others take them away.

use serde_json::json;

use super::{object, owned_as, wait_for_all, web};
use crate::support::{
    Cluster, Operator,
    manifest::{Manifest, diagnosis, pod},
};

#[test]
fn only_what_is_not_routine_leaves_a_record() {
    let cluster = Cluster::with_nodes(&["a", "b"]);
    let operator = Operator::start(&cluster, &[]);
    let owners = |prefix: &str, version: &str| -> Vec<Manifest> {
        let of_kind = |kind: &str| {
            let workload =
                web(&format!("{prefix}-{}", kind.to_lowercase())).replicas(2).pod_annotation("version", version);
            if kind == "Deployment" { workload } else { owned_as(kind, workload) }
        };
        ["Deployment", "StatefulSet", "DaemonSet"].map(of_kind).into()
    };
    let rolled_out = || {
        for kind in ["deployment", "statefulset", "daemonset"] {
            for prefix in ["routine", "deleted"] {
                cluster.run(&format!("rollout status {kind}/{prefix}-{kind} --timeout=120s"));
            }
        }
    };
    let others = [
        web("evicted"),
        web("preempted").cpu("3").node_selector("kubernetes.io/hostname", "a"),
        pod("default", "bare"),
        web("removed"),
    ];
    cluster.put(
        [diagnosis("default", json!({"patienceSeconds": 30}))]
            .into_iter()
            .chain(others)
            .chain(owners("routine", "1"))
            .chain(owners("deleted", "1")),
    );
    rolled_out();
    operator.settle();

    cluster.put(owners("routine", "2"));
    rolled_out();
    for replicas in [0, 3, 1] {
        cluster
            .run(&format!("scale deployment/routine-deployment statefulset/routine-statefulset --replicas={replicas}"));
        rolled_out();
    }
    cluster.run("delete deployment removed");

    let first_pod = |app: &str| cluster.pods("default", app)[0]["metadata"]["name"].as_str().unwrap().to_owned();
    for app in ["deleted-deployment", "deleted-statefulset", "deleted-daemonset", "bare"] {
        cluster.run(&format!("delete pod {} --wait=false", first_pod(app)));
    }
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": first_pod("evicted")}});
    cluster
        .api()
        .post(&format!("/api/v1/namespaces/default/pods/{}/eviction", first_pod("evicted")), &eviction)
        .unwrap();
    let urgent = pod("default", "urgent").cpu("3").node_selector("kubernetes.io/hostname", "a");
    cluster.put([object("scheduling.k8s.io/v1", "PriorityClass", "", "high", json!({"value": 1000}))]);
    cluster.put([urgent.pod_spec(json!({"priorityClassName": "high"}))]);

    let records = [
        ("bare", "Deleted", "does not record who"),
        ("deleted-daemonset", "Deleted", "does not record who"),
        ("deleted-deployment", "Deleted", "does not record who"),
        ("deleted-statefulset", "Deleted", "does not record who"),
        ("evicted", "EvictionApi", "Eviction API"),
        ("preempted", "Preempted", "pod urgent"),
    ];
    let status = wait_for_all(&cluster, &records.map(|(name, cause, words)| (name, "Displaced", cause, words)));
    let displaced: Vec<_> = status.findings().iter().filter(|it| it["symptom"] == "Displaced").collect();
    assert!(displaced.len() == records.len() && displaced.iter().all(|it| it["severity"] == "info"), "{status:?}");
    let events = cluster.events();
    assert!(!events.iter().any(|it| it["regarding"]["name"].to_string().contains("routine")), "{events:#?}");
}
