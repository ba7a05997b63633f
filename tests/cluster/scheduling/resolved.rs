//! The operator follows a Pending pod to its node.

use serde_json::json;

use super::stage::assert_says;
use crate::support::{
    Cluster, Operator,
    manifest::{deployment, diagnosis, pod},
};

#[test]
fn resolved_names_the_node_that_the_pod_landed_on() {
    let cluster = Cluster::with_nodes(&["first", "second"]);
    cluster.run("label node second disk=ssd");
    cluster.put([
        diagnosis("default", json!({})),
        deployment("default", "replaced").node_selector("disk", "sdd"),
        pod("default", "kept").node_selector("rack", "one"),
    ]);
    let _operator = Operator::start(&cluster, &[]);
    let subjects = [("Deployment", "replaced", "second"), ("Pod", "kept", "first")];
    for (kind, name, _) in subjects {
        cluster.wait_for_events(kind, name, &["Unschedulable"]);
    }

    let status = cluster.wait_for_subjects("default", &["kept", "replaced"]);
    let fix = &status.finding("Unschedulable", "replaced").unwrap()["fixes"][0];
    assert_eq!(fix["verified"], true, "{status:?}");
    cluster.shell(fix["command"].as_str().unwrap()).unwrap();
    cluster.run("label node first rack=one");
    for (kind, name, node) in subjects {
        let events = cluster.wait_for_events(kind, name, &["Unschedulable", "Resolved"]);
        let landed = &cluster.pods("default", name)[0];
        assert_eq!(landed["spec"]["nodeName"], node);
        assert_says(
            &events[1]["note"],
            &format!("{} landed on node {node}", landed["metadata"]["name"].as_str().unwrap()),
        );
    }
}
