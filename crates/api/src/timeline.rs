use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;

/// The stages of a node's outage. A time that is not known is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeline {
    /// When the node stopped being Ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detected_at: Option<Time>,
    /// When it got its NoExecute taint, which starts each pod's toleration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tainted_at: Option<Time>,
    /// The pods that were on it, the first to be evicted first.
    #[serde(default)]
    pub pods: Vec<PodTimeline>,
    /// How many pods were left out for length.
    #[serde(default, skip_serializing_if = "crate::is_zero")]
    pub omitted_pods: u32,
}

/// One pod's part in a node's outage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodTimeline {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its UID.
    #[serde(default)]
    pub uid: String,
    /// When its toleration runs out. Left out if it never does, or has not started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eviction_due_at: Option<Time>,
    /// When it was evicted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evicted_at: Option<Time>,
    /// What happens to it, in words.
    #[serde(default)]
    pub outlook: String,
}
