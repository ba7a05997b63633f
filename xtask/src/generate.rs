//! `cargo xtask generate`: the files that are written from the code.

use std::{fs, path::Path, process::ExitCode};

use holdup_api::{ClusterDiagnosis, NodeIncident};
use holdup_model::Kind;
use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::Outcome;

const BANNER: &str = "# Written by `cargo xtask generate`. Do not edit.\n";

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Options) -> Outcome {
    for (path, content) in files()? {
        fs::write(repository().join(path), content)?;
        println!("wrote {path}");
    }
    Ok(ExitCode::SUCCESS)
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

fn files() -> Result<Vec<(&'static str, String)>, Box<dyn std::error::Error>> {
    let yaml = |value: &Value| serde_saphyr::to_string(value).map(|text| format!("{BANNER}{text}"));
    let crds = format!("{}---\n{}", yaml(&crd()?)?, serde_saphyr::to_string(&NodeIncident::crd())?);
    Ok(vec![("deploy/crds.yaml", crds), ("deploy/rbac.yaml", yaml(&role())?)])
}

fn crd() -> serde_json::Result<Value> {
    let mut crd = serde_json::to_value(ClusterDiagnosis::crd())?;
    // A diagnosis with no spec at all is as valid as one with an empty spec.
    if let Some(schema) = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].as_object_mut() {
        schema.remove("required");
    }
    Ok(crd)
}

/// What the operator reads follows from the kinds in the model.
fn role() -> Value {
    let watched = || Kind::ALL.iter().filter(|kind| !kind.is_read_on_demand());
    let groups: std::collections::BTreeSet<_> = watched().map(|kind| kind.group()).collect();
    let rule = |group: &str, resources: Vec<&str>, verbs: &[&str]| {
        json!({"apiGroups": [group], "resources": resources,
        "verbs": verbs})
    };
    let in_group = |group| watched().filter(move |kind| kind.group() == group).map(|kind| kind.plural()).collect();
    let mut rules: Vec<_> = groups.into_iter().map(|group| rule(group, in_group(group), &["list", "watch"])).collect();
    rules.extend([
        rule(Kind::PodMetrics.group(), vec![Kind::PodMetrics.plural()], &["list"]),
        rule(Kind::Lease.group(), vec![Kind::Lease.plural()], &["list"]),
        rule("events.k8s.io", vec!["events"], &["list", "create", "patch"]),
        rule("holdup.dev", vec!["clusterdiagnoses"], &["list", "watch"]),
        rule("holdup.dev", vec!["clusterdiagnoses/status"], &["update"]),
        rule("holdup.dev", vec!["nodeincidents"], &["list", "create", "delete"]),
        rule("holdup.dev", vec!["nodeincidents/status"], &["patch"]),
    ]);
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "holdup"},
        "rules": rules})
}

#[cfg(test)]
mod tests {
    #[test]
    fn generated_files_are_current() {
        for (path, content) in super::files().unwrap() {
            let stored = std::fs::read_to_string(super::repository().join(path)).unwrap();
            assert!(stored == content, "{path} is stale: run `cargo xtask generate`");
        }
    }
}
