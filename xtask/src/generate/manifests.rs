//! `deploy`: the chart with its default values, for those who do without Helm.

use std::process::Command;

use holdup_lab::Tool;

use super::{BANNER, CHART, Files, repository};
use crate::Outcome;

/// Each file, with the templates that it is made of.
const PARTS: [(&str, &[&str]); 3] = [
    ("rbac.yaml", &["roles"]),
    ("operator.yaml", &["account", "deployment", "service", "budget"]),
    ("diagnosis.yaml", &["diagnosis"]),
];

pub fn files() -> Outcome<Files> {
    let mut helm = Command::new(Tool::Helm.path()?);
    helm.args(["template", "holdup", CHART, "--namespace=holdup", "--kube-version=1.29.0"]).current_dir(repository());
    let output = helm.env("KUBECONFIG", "/dev/null").output()?;
    if !output.status.success() {
        return Err(format!("helm cannot render the chart: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let rendered = String::from_utf8(output.stdout)?;
    let documents = rendered.split("---\n# Source: holdup/templates/").filter_map(|it| it.split_once(".yaml\n"));
    let documents: Vec<_> = documents.collect();
    if let Some((unplaced, _)) = documents.iter().find(|(name, _)| PARTS.iter().all(|it| !it.1.contains(name))) {
        return Err(format!("the template {unplaced}.yaml has no place in deploy: add it to PARTS").into());
    }
    let file = |(name, templates): (&str, &[&str])| {
        let own = documents.iter().filter(|(template, _)| templates.contains(template));
        let body: Vec<_> = own.map(|(_, document)| without_helm(document)).collect();
        (format!("deploy/{name}"), format!("# {BANNER}\n{}", body.join("---\n")))
    };
    Ok(PARTS.map(file).into())
}

fn without_helm(document: &str) -> String {
    let document = document.replace("  annotations:\n    helm.sh/resource-policy: keep\n", "");
    let kept = document.trim().lines().filter(|line| line.trim() != "app.kubernetes.io/managed-by: Helm");
    kept.flat_map(|line| [line, "\n"]).collect()
}
