//! One real broken cluster, seen live and through each way of saving it.

use holdup_lab::Lab;
use serde_json::{Value, json};

use crate::support::{
    Cluster, Status,
    cli::{holdup, holdup_with},
    manifest::{budget, deployment},
    until,
};

fn gist(report: &Status) -> Vec<String> {
    let line = |it: &Value| format!("{} {} {}", it["symptom"], it["subject"]["name"], it["causes"]).replace('"', "");
    let mut lines: Vec<_> = report.findings().iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn live_dumps_and_a_snapshot_agree_and_one_pod_needs_one_namespace() {
    let cluster = Cluster::start(Lab::builder().kubelets(1));
    cluster.add_namespace("shop");
    cluster.add_namespace("other");
    // Its log looks like the objects between which `cluster-info dump` prints it.
    let script = r#"echo '{"kind": "NodeList", "items": ['; echo "$TOKEN"; exit 3"#;
    let env = |env| json!({"env": [env]});
    let secret = json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "a"}}});
    cluster.put([
        deployment("shop", "crash").script(script).container(env(json!({"name": "TOKEN", "value": "hunter2"}))),
        deployment("shop", "config").container(env(secret)),
        deployment("shop", "image").container(json!({"image": "absent:1", "imagePullPolicy": "Never"})),
        deployment("shop", "big").cpu("64"),
        deployment("shop", "db"),
    ]);
    cluster.wait_for_rollout("shop", "db");
    cluster.put([budget("shop", "db", "db", 1)]);
    let expected = [
        "BudgetBlocked db [SingleReplica]",
        "CrashLoop crash [ErrorExit]",
        "ImagePull image [NeverPull]",
        "StartBlocked config [MissingConfig]",
        "Unschedulable big [InsufficientResources]",
    ];
    let report = |arguments: &str| holdup(&cluster, &format!("{arguments} -o json")).report();
    until("every finding", || gist(&report("-A")), |found| *found == expected);

    let dir = cluster.dir().display();
    let kinds = include_str!("../../../docs/saved-clusters.md").lines().find(|it| it.contains("ns,nodes,")).unwrap();
    let kinds = kinds.trim_end_matches('\\');
    let script = format!(
        "cd {dir}; kubectl get {kinds} -A -o json >get.json; kubectl get {kinds} -A -o yaml >get.yaml
        kubectl get {kinds} -n shop -o json >shop.json
        kubectl cluster-info dump -A >info.txt; kubectl cluster-info dump -A -o yaml >info-yaml.txt
        kubectl cluster-info dump -A --output-directory=info; kubectl cluster-info dump --namespaces=shop >some.txt
        grep -q hunter2 info/shop/crash-*/logs.txt"
    );
    cluster.shell(&script).unwrap();
    assert_eq!(holdup(&cluster, &format!("snapshot {dir}/snapshot")).code, Some(0));
    // A dump's newest time is a little earlier, when the findings were still too recent.
    let now = k8s_openapi::jiff::Timestamp::now();
    let saved = |file: &str| report(&format!("--from {dir}/{file} --now {now:.0}"));
    for file in ["get.json", "get.yaml", "snapshot"] {
        assert_eq!((gist(&saved(file)), saved(file).gaps().len()), (expected.map(str::to_owned).into(), 0), "{file}");
    }
    assert!(!cluster.shell(&format!("gzip -dc <{dir}/snapshot")).unwrap().contains("hunter2"));
    for file in ["info.txt", "info-yaml.txt", "info"] {
        let report = saved(file);
        assert_eq!(gist(&report), expected[1..], "{file}");
        assert!(
            report.gaps().contains(&"PodDisruptionBudget") && !report.gaps().contains(&"Pod"),
            "{file}: {report:?}"
        );
    }
    for file in ["some.txt", "shop.json"] {
        assert!(saved(file).gaps().contains(&"Pod"), "{file}: {:?}", saved(file));
    }

    cluster.run("create clusterrolebinding all --clusterrole=cluster-admin --serviceaccount=default:holdup");
    let pod = cluster.pods("shop", "crash")[0]["metadata"]["name"].as_str().unwrap().to_owned();
    let before = cluster.operator_reads().len();
    let one = holdup_with(&cluster.operator_kubeconfig(), &format!("-n shop po {pod} -o json")).report();
    assert_eq!(gist(&one), expected[1..2]);
    let reads = cluster.operator_reads().split_off(before);
    let lists: Vec<_> = reads.iter().filter(|read| read.starts_with("list ")).collect();
    assert!(!lists.is_empty() && lists.iter().all(|list| list.contains("/namespaces/shop/")), "{reads:#?}");
}
