//! A kind that was not saved proves nothing.

use serde_json::{Value, json};

use super::broken;
use crate::world::{PENDING, World, asking, merged};

#[track_caller]
fn assert_gap(report: &Value, kind: &str, plural: &str) {
    let gap = report["gaps"].as_array().unwrap().iter().find(|gap| gap["missing"] == kind);
    assert!(gap.is_some_and(|gap| gap.to_string().contains(&format!("kubectl get {plural}"))), "{report:#}");
}

#[test]
fn without_nodes_the_scheduler_is_quoted() {
    let mut world = broken();
    world.forget("Node");
    assert_gap(&world.report(""), "Node", "nodes");
    world.finding("Unschedulable").says("Insufficient cpu").never_says("no nodes").verifies_nothing();
    world.finding("CrashLoop").has_causes(&["OutOfMemory"]);
    world.finding("BudgetBlocked");
}

#[test]
fn a_claim_is_missing_only_if_claims_were_read_or_the_scheduler_says_so() {
    let mut world = World::with_nodes(&["a"]);
    let volumes = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "uploads"}}]});
    world.deployment("web", merged(asking("1"), volumes), &[PENDING]);
    world.finding("Unschedulable").says("uploads does not exist");
    world.forget("PersistentVolumeClaim");
    assert_gap(&world.report(""), "PersistentVolumeClaim", "persistentvolumeclaims");
    world.finding("Unschedulable").never_says("does not exist").verifies_nothing();
    let message = "0/1 nodes are available: persistentvolumeclaim \"uploads\" not found.";
    world.event("web-0", "FailedScheduling", message, json!({}));
    world.finding("Unschedulable").says("uploads does not exist");
}

#[test]
fn without_budgets_no_drain_is_proven() {
    let mut world = World::with_nodes(&["a", "b"]);
    world.deployment("web", asking("1"), &["a"]);
    assert_eq!(world.report("drain a")["drain"]["certain"], true);
    world.forget("PodDisruptionBudget");
    assert_gap(&world.report("drain a"), "PodDisruptionBudget", "poddisruptionbudgets");
    assert_eq!(world.report("drain a")["drain"]["certain"], false);
}

#[test]
fn without_pods_there_is_no_clean_bill() {
    let mut world = broken();
    world.forget("Pod");
    assert_gap(&world.report(""), "Pod", "pods");
    let text = world.run("").stdout;
    assert!(text.contains("No pods were read") && !text.contains("Nothing is holding"), "{text}");
}

#[test]
fn a_fix_that_adds_a_pod_is_not_verified_without_nodes() {
    let mut world = World::with_nodes(&["a", "b"]);
    world.deployment("web", asking("1"), &["a"]);
    world.budget("guard", json!({"minAvailable": 1}), 0);
    world.finding("BudgetBlocked").offers(&["scale"], true);
    world.forget("Node");
    world.finding("BudgetBlocked").offers(&["scale"], false);
}

#[test]
fn without_the_owner_no_fix_is_verified() {
    for (kind, plural) in [("Deployment", "deployments"), ("ReplicaSet", "replicasets")] {
        let mut world = broken();
        world.finding("Unschedulable").offers(&["Lower"], true);
        world.forget(kind);
        assert_gap(&world.report(""), kind, plural);
        assert!(!world.report("").to_string().contains("\"verified\":true"), "{kind}");
    }
}

#[test]
fn a_gate_does_not_pass_on_no_pods_or_a_mistyped_selector() {
    let mut world = World::with_nodes(&["a"]);
    world.deployment("web", asking("1"), &["a"]);
    assert_eq!(["-l app=web", "-l app=wbe", "-n other -n shop"].map(|it| world.run(it).code), [0, 2, 0]);
    world.forget("Pod");
    assert_eq!(world.run("--fail-on warning").code, 2);
}

#[test]
fn a_dump_of_one_namespace_is_told_from_the_cluster_or_said_to_be_taken_for_it() {
    let mut world = broken();
    assert!(world.run("").stderr.contains("nothing beyond namespace shop"));
    for name in ["shop", "kube-system", "pay"] {
        world.add("Namespace", name, json!({}));
    }
    assert_gap(&world.report(""), "Pod", "pods");
    world.pod("dns", "a", json!({"metadata": {"namespace": "kube-system"}}));
    assert_eq!((world.run("").stderr.as_str(), world.report("").to_string().contains("some namespaces")), ("", false));
}

#[test]
fn without_nodes_an_event_shows_that_the_node_dropped_out() {
    let mut world = World::with_nodes(&["a"]);
    world.deployment("web", asking("1"), &["a"]);
    world.unready("web-0", 300);
    world.event("web-0", "NodeNotReady", "Node is not ready", json!({}));
    world.forget("Node");
    world.finding("Unready").says("its node dropped out").never_offers("replace");
}
