// The `CustomResource` derive writes public items with no documentation.
#![allow(missing_docs)]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cause, Evidence, Time, Timeline};

/// Which node it is about.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "holdup.dev",
    version = "v1alpha1",
    kind = "NodeIncident",
    plural = "nodeincidents",
    shortname = "ninc",
    status = "NodeIncidentStatus",
    derive = "PartialEq",
    doc = "NodeIncident is the lasting record of one outage of one node. Holdup writes it; `holdup timeline` draws it.",
    printcolumn = r#"{"name":"Node","type":"string","jsonPath":".spec.nodeName"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.timeline.state"}"#,
    printcolumn = r#"{"name":"Cause","type":"string","jsonPath":".status.causes[0]"}"#,
    printcolumn = r#"{"name":"Down","type":"string","jsonPath":".status.downFor"}"#,
    printcolumn = r#"{"name":"Pods","type":"integer","jsonPath":".status.counts.pods"}"#,
    printcolumn = r#"{"name":"Evicted","type":"integer","jsonPath":".status.counts.evicted"}"#,
    printcolumn = r#"{"name":"Replaced","type":"integer","jsonPath":".status.counts.replaced"}"#,
    printcolumn = r#"{"name":"Longest","type":"string","jsonPath":".status.longest"}"#,
    printcolumn = r#"{"name":"Began","type":"date","jsonPath":".spec.beganAt"}"#,
    printcolumn = r#"{"name":"Summary","type":"string","jsonPath":".status.summary","priority":1}"#
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NodeIncidentSpec {
    /// The node's name.
    #[schemars(length(min = 1, max = 253))]
    pub node_name: String,
    /// Its UID, which tells it from a later node of the same name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub node_uid: String,
    /// When the outage was detected or, where that is not known, first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began_at: Option<Time>,
}

/// What is known of the outage. It is kept under 256 KiB.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NodeIncidentStatus {
    /// What happened, in a few sentences.
    #[serde(default)]
    pub summary: String,
    /// Unreachable, NotReady or Flapping.
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Whether the record is final.
    #[serde(default)]
    pub closed: bool,
    /// The operator is known to have watched until then. It is renewed now and then until the record is final.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watched_until: Option<Time>,
    /// From the detection until the node's return or deletion, such as 7m2s.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub down_for: String,
    /// The stage that cost most with its length, or the one that is running.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub longest: String,
    /// How the node's pods fared.
    #[serde(default)]
    pub counts: IncidentCounts,
    /// What happened when.
    #[serde(default)]
    pub timeline: Timeline,
    /// What the record rests on, and what it cannot tell.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
}

/// How a lost node's pods fared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct IncidentCounts {
    /// All that were on it.
    #[serde(default)]
    pub pods: u32,
    /// Those that the taint evicted.
    #[serde(default)]
    pub evicted: u32,
    /// Those whose replacement became Ready.
    #[serde(default)]
    pub replaced: u32,
}
