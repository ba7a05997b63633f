//! Who placed each pod, from what the real programs leave behind.

use serde_json::{Value, json};

use super::{objects::*, stage::play};
use crate::support::{Cluster, cli::holdup};

/// The placement of the app's only pod.
pub fn placement(cluster: &Cluster, namespace: &str, app: &str) -> Value {
    let report = holdup(cluster, &format!("placement -n {namespace} -l app={app} -o json")).report();
    assert_eq!(report.0["placements"].as_array().unwrap().len(), 1, "{report:?}");
    report.0["placements"][0].clone()
}

#[test]
fn placement_tells_the_scheduler_from_those_who_skip_it() {
    play(&[("placers", |s| {
        s.add_nodes(1, |node| node.label("disk", "ssd"));
        s.add_nodes(1, |node| node);
        let pin = json!({"nodeName": s.node(1)});
        s.put(local_class(s.name));
        s.put(local_volume(s.name, &s.node(0)));
        s.start(app("free"));
        s.start(owned_by("DaemonSet", app("daemon").node_selector("disk", "ssd")));
        s.start(with_claims(s.name, app("stateful")));
        s.start(bare_pod("person").pod_spec(pin.clone()));
        s.start(app("template").pod_spec(pin.clone()));
        let path = format!("/api/v1/namespaces/{}/pods?fieldManager=db-operator", s.name);
        s.cluster.api().post(&path, &bare_pod("operator").pod_spec(pin).0).unwrap();
        s.wait_for_pods("operator", 1, 0);

        let expected = [
            ("free", "scheduler", "default-scheduler", None, false),
            ("daemon", "scheduler", "default-scheduler", Some("DaemonSet"), false),
            ("stateful", "scheduler", "default-scheduler", Some("volume"), false),
            ("person", "person", "kubectl-client-side-apply", None, true),
            ("template", "template", "deployment/template", None, true),
            ("operator", "operator", "db-operator", None, false),
        ];
        // Events expire, and the answers must outlast them.
        for _ in ["with Events", "without"] {
            for (app, by, placer, only_node, _) in expected {
                let found = placement(s.cluster, s.name, app);
                assert_eq!(
                    json!([found["placedBy"], found["placer"], [found["node"]]]),
                    json!([by, placer, s.nodes_of(app)])
                );
                assert_eq!(found["onlyNode"].is_string(), only_node.is_some(), "{found}");
                assert!(found["onlyNode"].to_string().contains(only_node.unwrap_or("")), "{found}");
            }
            s.kubectl("delete events --all --wait=false");
        }
        let report = holdup(s.cluster, &format!("-n {} -o json --now 2100-01-01T00:00:00Z", s.name)).report();
        for (app, .., has_no_failover) in expected {
            let finding = report.finding("Pinned", app).map(|it| json!([it["causes"], it["severity"]]));
            assert_eq!(finding, has_no_failover.then(|| json!([["NoFailover"], "info"])), "{app}: {report:?}");
        }
    })]);
}
