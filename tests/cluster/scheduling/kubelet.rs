//! Pods that reach a real kubelet without the scheduler.

use holdup_lab::Lab;
use serde_json::json;

use super::{placement::placement, stage::assert_says};
use crate::support::{
    Cluster,
    cli::holdup,
    manifest::{deployment, pod},
    until,
};

#[test]
fn a_static_pod_is_no_finding_and_a_storm_of_rejections_is_one() {
    let cluster = Cluster::bare(Lab::builder().kubelets(1));
    let in_phase = |app, phase| cluster.pods("default", app).iter().filter(|it| it["status"]["phase"] == phase).count();
    cluster.add_static_pod("node-1", &pod("default", "static").0.to_string()).unwrap();
    until("the static pod to run", || in_phase("static", "Running"), |count| *count == 1);
    assert_eq!(placement(&cluster, "default", "static")["placedBy"], "staticManifest");
    assert_eq!(holdup(&cluster, "pod/static-node-1 -o json").report().subjects(), [""; 0]);

    cluster.put([deployment("default", "web").node_selector("disk", "ssd").pod_spec(json!({"nodeName": "node-1"}))]);
    until("a storm", || in_phase("web", "Failed"), |count| *count >= 10);
    let report = holdup(&cluster, "deployment/web -o json").report();
    assert_eq!(report.subjects(), ["web"], "{report:?}");
    let finding = report.finding("Pinned", "web").unwrap();
    assert_eq!(json!([finding["causes"], finding["severity"]]), json!([["KubeletRejected"], "critical"]));
    assert!(finding["podCount"].as_u64() >= Some(10), "{finding}");
    assert_says(&finding["summary"], "does not match its nodeSelector");

    // No node suits it, so the fix promises only that the storm ends in one Pending pod.
    assert_eq!(finding["fixes"][0]["verified"], false);
    cluster.shell(finding["fixes"][0]["command"].as_str().unwrap()).unwrap();
    let ask = || holdup(&cluster, "deployment/web -o json").report();
    until("a Pending pod with its reason", ask, |report| {
        report.finding("Unschedulable", "web").is_some_and(|it| it["causes"] == json!(["NodeSelector"]))
    });
    cluster.run("label node node-1 disk=ssd");
    cluster.wait_for_rollout("default", "web");
    until("the storm to be history", ask, |report| report.findings().iter().all(|it| it["severity"] == "info"));
}
