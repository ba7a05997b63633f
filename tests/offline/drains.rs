//! `holdup drain` and `DrainBlocked`, for what the real drains do not show.

use serde_json::{Value, json};

use crate::world::{World, ago, asking, labels, merged, taint};

/// The budget allows one, but a replacement fits only where the pods are.
fn cramped() -> World {
    let mut world = World::with_nodes(&["a"]);
    world.node("tiny", json!({"status": {"allocatable": {"cpu": "100m"}}}));
    world.deployment("web", asking("1"), &["a", "a"]);
    world.budget("guard", json!({"maxUnavailable": 1}), 1);
    world
}

fn column(drain: &Value, list: &str, field: &str) -> Value {
    drain["drain"][list].as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

#[test]
fn the_second_eviction_waits_for_ever_unless_there_is_a_spare() {
    let world = cramped();
    world.assert_quiet();
    assert_eq!(column(&world.report("drain a"), "pods", "outcome"), json!(["noRoom", "blocked"]));
    assert_eq!((world.run("drain a").code, world.run("drain a --spare 1").code), (1, 0));
}

#[test]
fn each_node_is_judged_alone_and_several_are_cordoned_together() {
    let mut world = World::with_nodes(&[]);
    ["a", "b"].iter().for_each(|name| world.node(name, labels(json!({"pool": "x"}))));
    world.deployment("web", asking("1"), &["a", "b"]);
    world.budget("guard", json!({"maxUnavailable": 1}), 1);
    assert_eq!(column(&world.report("drain --each"), "nodes", "verdict"), json!(["completes", "completes"]));
    assert_eq!(world.report("drain -l pool=x")["drain"]["verdict"], "blocked");
    world.pod("hog", "b", json!({"spec": asking("1")}));
    world.deployment("api", asking("0"), &["b"]);
    world.budget("single", json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "api"}}}), 0);
    assert_eq!(
        column(&world.report("drain --each"), "nodes", "blockedBy"),
        json!([[], [{"kind": "PodDisruptionBudget", "namespace": "shop", "name": "single"}]])
    );
}

#[test]
fn a_hang_in_either_order_of_evictions_is_a_hang() {
    let mut world = World::with_nodes(&["b"]);
    world.node("a", json!({"status": {"allocatable": {"cpu": "8"}}}));
    world.deployment("web", asking("1"), &["a", "a"]);
    world.deployment("zeta", asking("2"), &["a"]);
    world.budget("guard", json!({"maxUnavailable": 1}), 1);
    let drain = world.report("drain a")["drain"].clone();
    assert!(drain["verdict"] == "blocked" && drain["evidence"].to_string().contains("race"), "{drain:#}");
}

#[test]
fn pods_are_flagged() {
    let mut world = World::with_nodes(&["a", "b"]);
    world.deployment("web", merged(asking("0"), json!({"volumes": [{"name": "tmp", "emptyDir": {}}]})), &["a"]);
    let marks = json!({"finalizers": ["example.test/hold"], "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}});
    world.edit("Pod", "web-0", json!({"metadata": marks}));
    let report = world.report("drain a");
    let kinds: Vec<_> =
        report["drain"]["pods"][0]["flags"].as_array().unwrap().iter().map(|flag| &flag["kind"]).collect();
    assert_eq!(kinds, ["finalizer", "localData", "doNotDisrupt", "downtime"]);
    assert_eq!(report["drain"]["command"], "kubectl drain a --delete-emptydir-data");
}

#[test]
fn an_ordered_set_replaces_nothing_behind_a_broken_pod() {
    let mut world = World::with_nodes(&["a", "b"]);
    world.workload("StatefulSet", "web", asking("0"), &["b", "a", "a"]);
    world.crash("web-0", "Error", 1, 1);
    world.budget("guard", json!({"minAvailable": 1}), 1);
    assert_eq!(column(&world.report("drain a"), "pods", "outcome"), json!(["waits", "blocked"]));
}

#[test]
fn without_budgets_in_the_input_nothing_is_proven() {
    let mut world = cramped();
    world.forget("PodDisruptionBudget");
    let report = world.report("drain a");
    assert_eq!(
        (&report["drain"]["certain"], &report["gaps"][0]["missing"]),
        (&json!(false), &json!("PodDisruptionBudget"))
    );
    let run = world.run("drain a");
    assert!(run.stdout.contains("Not proven") && !run.stdout.contains("completes"), "{}", run.stdout);
    assert_eq!((run.code, world.run("drain a --strict").code), (0, 1));
}

#[test]
fn an_unknown_node_or_an_empty_choice_is_an_error() {
    for (arguments, words) in [
        ("drain a nope", "\"nope\" was not found"),
        ("drain -l pool=none", "no node matches pool=none"),
        ("drain", "name a node"),
    ] {
        let run = cramped().run(arguments);
        assert!(run.code == 2 && run.stderr.contains(words), "{}", run.stderr);
    }
}

#[test]
fn a_node_that_is_being_removed_says_what_holds_it() {
    let mut world = cramped();
    world.edit("Node", "a", taint("ToBeDeletedByClusterAutoscaler", "NoSchedule"));
    world
        .finding("DrainBlocked")
        .is("critical")
        .has_causes(&["NoRoom", "Budget"])
        .says("Cluster Autoscaler")
        .leads_with("Add 1 node", true);

    let mut world = World::with_nodes(&["a", "b"]);
    world.deployment("web", asking("0"), &["a"]);
    world.edit("Node", "a", json!({"spec": {"unschedulable": true}}));
    world.edit("Pod", "web-0", json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}));
    assert_eq!(world.findings().len(), 0, "kubectl ignores the annotation");
    world.edit(
        "Pod",
        "web-0",
        json!({"metadata": {"deletionTimestamp": ago(600), "finalizers": ["example.test/hold"]}}),
    );
    world.finding("DrainBlocked").has_causes(&["Finalizer"]).says("example.test/hold");
    world.lose("a", 700);
    world.finding("DrainBlocked").has_causes(&["NodeDown"]);
}
