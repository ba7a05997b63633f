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
    world.finding("Unschedulable").says("uploads").says("not found");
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
