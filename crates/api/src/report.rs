use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{API_VERSION, Drain, Finding, Fit, Gap, Placement, Subject, Symptom, Time, TolerationTrial};

/// What `holdup -o json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// Always `holdup.dev/v1alpha1`.
    pub api_version: String,
    /// Always `Report`.
    pub kind: String,
    /// The moment that was judged.
    pub observed_at: Time,
    /// What could not be read.
    #[serde(default)]
    pub gaps: Vec<Gap>,
    /// Worst first.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Troubles that are too young to report, since they often pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settling: Vec<Settling>,
    /// How many findings an ignore annotation hides.
    #[serde(default, skip_serializing_if = "crate::is_zero")]
    pub ignored: u32,
    /// From `holdup drain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drain: Option<Drain>,
    /// From `holdup fit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit: Option<Fit>,
    /// From `holdup placement`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placements: Option<Vec<Placement>>,
    /// From `holdup timeline --toleration`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toleration: Option<TolerationTrial>,
}

impl Report {
    /// A report with nothing in it.
    pub fn new(observed_at: Time) -> Self {
        Self {
            api_version: API_VERSION.to_owned(),
            kind: "Report".to_owned(),
            observed_at,
            gaps: Vec::new(),
            findings: Vec::new(),
            settling: Vec::new(),
            ignored: 0,
            drain: None,
            fit: None,
            placements: None,
            toleration: None,
        }
    }
}

/// A trouble that becomes a finding if it lasts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settling {
    /// What is wrong.
    pub symptom: Symptom,
    /// With what.
    pub subject: Subject,
    /// The cause, as it looks now.
    #[serde(default)]
    pub summary: String,
    /// When it will be reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report_at: Option<Time>,
}
