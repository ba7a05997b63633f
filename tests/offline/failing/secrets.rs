//! The roundabout ways by which an env value or an argument can reach a message.

use serde_json::json;

use super::web;
use crate::{
    patience::Follower,
    world::{World, ago},
};

fn stored(world: &World) -> String {
    let findings = Follower::default().look(world, 0, 0);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings[0].to_string()
}

#[test]
fn a_program_is_named_only_as_the_template_writes_it() {
    for (container, is_named) in [
        (json!({"command": ["$(TOKEN)"]}), false),
        (json!({"args": ["hunter2"]}), false),
        (json!({"command": ["hunter2"]}), true),
    ] {
        let mut world = web(container);
        let run = json!({"reason": "StartError", "exitCode": 128, "message": "exec: \"hunter2\": not found", "finishedAt": ago(60)});
        world.container("web-0", json!({"restartCount": 7, "state": {"terminated": run}}));
        assert_eq!(stored(&world).contains("hunter2"), is_named);
        world.sole("CrashLoop").says("its command, hunter2,");
    }
}

#[test]
fn a_sub_path_a_probes_path_and_an_images_name_give_nothing_away() {
    let mut world = web(json!({}));
    world.wait("web-0", "CreateContainerConfigError", "error SubPath `/hunter2` must not be an absolute path");
    assert!(!stored(&world).contains("hunter2"));

    let mut world = web(json!({"readinessProbe": {"httpGet": {"path": "/v1/ready/hunter2", "port": 80}}}));
    super::readiness::warming(&mut world, "web-0", 100);
    assert!(stored(&world).contains("GET /v1/ready/… on"));

    let mut world = web(json!({"image": "me:hunter2@r.test/app:1"}));
    world.wait("web-0", "InvalidImageName", "");
    assert!(!stored(&world).contains("hunter2"));
}

#[test]
fn a_policy_that_quotes_a_value_is_quoted_without_it() {
    let mut world = web(json!({"env": [{"name": "TOKEN", "value": "Bearer (hunter2), x"}], "args": ["--key=hunter3"]}));
    world.remove("Pod", "web-0");
    let denial =
        "admission webhook \"w\" denied the request: TOKEN=Bearer (hunter2), x is plain, as in ['--key=hunter3'].";
    world.complain("ReplicaSet", "web-r1", denial);
    let finding = stored(&world);
    assert!(finding.contains("is plain") && !finding.contains("hunter"), "{finding}");
}
