//! The API server's own record of what the operator's account did.

use std::fs;

use holdup_lab::LabBuilder;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Audit(TempDir);

impl Audit {
    pub fn enable(builder: LabBuilder, user: &str) -> (LabBuilder, Self) {
        let dir = TempDir::new().unwrap();
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseStarted", "ResponseComplete"],
            "rules": [{"level": "Metadata", "users": [user]}],
        });
        fs::write(dir.path().join("policy"), policy.to_string()).unwrap();
        let builder = builder
            .apiserver_flag(&format!("--audit-policy-file={}/policy", dir.path().display()))
            .apiserver_flag(&format!("--audit-log-path={}/log", dir.path().display()));
        (builder, Self(dir))
    }

    /// `VERB URI` for each request received, whatever its answer.
    pub fn requests(&self, verbs: &[&str]) -> Vec<String> {
        let line =
            |entry: &Value| format!("{} {}", entry["verb"].as_str().unwrap(), entry["requestURI"].as_str().unwrap());
        self.entries(verbs).iter().map(line).collect()
    }

    pub fn entries(&self, verbs: &[&str]) -> Vec<Value> {
        let log = fs::read_to_string(self.0.path().join("log")).unwrap_or_default();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| verbs.iter().any(|verb| entry["verb"] == *verb)).collect()
    }
}
