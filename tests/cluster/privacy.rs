//! What one namespace can learn of another through Holdup.

use std::collections::BTreeSet;

use holdup_lab::{Lab, SimulatedNode};
use serde_json::json;

use crate::support::{
    Cluster, Operator,
    manifest::{budget, deployment, diagnosis},
    until,
};

/// Each is a namespace, and part of the name of everything in it.
const TENANTS: [&str; 2] = ["aardvark", "zebu"];

#[test]
fn no_event_names_another_namespace_or_its_objects() {
    let cluster = Cluster::start(Lab::builder().manager_flag("--node-monitor-grace-period=12s"));
    cluster.add_nodes(["full", "lost", "drained"].map(|name| SimulatedNode::new(name).label("role", name))).unwrap();
    for (tenant, port) in TENANTS.into_iter().zip([81, 82]) {
        cluster.add_namespace(tenant);
        let on = |node, name| deployment(tenant, &format!("{tenant}-{name}")).node_selector("role", node);
        cluster.put([
            on("full", "hog").cpu("1900m").container(json!({"ports": [{"containerPort": 80, "hostPort": port}]})),
            on("lost", "victim"),
            on("drained", "db"),
            budget(tenant, &format!("{tenant}-budget"), &format!("{tenant}-db"), 1),
        ]);
    }
    for tenant in TENANTS {
        cluster.run(&format!("-n {tenant} wait deployment --all --for=condition=Available --timeout=120s"));
    }
    // Each of these is in trouble because of the other tenant.
    for (tenant, port) in TENANTS.into_iter().zip([82, 81]) {
        let on_full = |name| deployment(tenant, &format!("{tenant}-{name}")).node_selector("role", "full");
        let term = json!({"topologyKey": "role", "namespaceSelector": {}, "labelSelector": {}});
        let shy = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
        cluster.put([
            on_full("large").cpu("1"),
            on_full("port").container(json!({"ports": [{"containerPort": 80, "hostPort": port}]})),
            on_full("shy").pod_spec(shy),
        ]);
    }
    cluster.run("cordon drained");
    cluster.silence("lost").unwrap();
    cluster.put([diagnosis("default", json!({}))]);
    let operator = Operator::start(&cluster, &["--write-rate=100"]);

    let wait_for_reasons = |wanted: &[(&str, &str)]| {
        let told = || -> BTreeSet<_> {
            cluster.events().iter().map(|it| format!("{} {}", it["metadata"]["namespace"], it["reason"])).collect()
        };
        until("these Events", told, |told| {
            wanted.iter().all(|(place, why)| told.contains(&format!("{place:?} {why:?}")))
        });
        operator.settle();
    };
    wait_for_reasons(&[
        ("kube-system", "NodeDown"),
        ("kube-system", "DrainBlocked"),
        ("zebu", "NodeDown"),
        ("zebu", "BudgetBlocked"),
        ("zebu", "Unschedulable"),
    ]);
    let status = format!("{:?}", cluster.status("default").finding("Unschedulable", "zebu-port"));
    assert!(status.contains("aardvark-hog"), "there was nothing to hide: {status}");
    cluster.revive("lost").unwrap();
    cluster.run("uncordon drained");
    wait_for_reasons(&[("kube-system", "Resolved"), ("zebu", "Resolved")]);

    for event in cluster.events() {
        for stranger in TENANTS.into_iter().filter(|tenant| event["metadata"]["namespace"] != *tenant) {
            assert!(!event.to_string().contains(stranger), "{event}");
        }
    }
}
