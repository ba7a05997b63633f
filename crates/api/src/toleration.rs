use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Basis, Time};

/// What another `tolerationSeconds` would have changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TolerationTrial {
    /// The wait that was tried.
    pub seconds: i64,
    /// The outcome, in a sentence or two.
    #[serde(default)]
    pub summary: String,
    /// The outage's pods that a taint can evict.
    #[serde(default)]
    pub pods: Vec<TriedPod>,
    /// The recorded outages of any node that ended with some pod's eviction cancelled, oldest first.
    #[serde(default)]
    pub blips: Vec<Blip>,
}

/// What the other wait means for one pod.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TriedPod {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// When it would have been evicted. Left out if the node returned first, or that cannot be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eviction_at: Option<Time>,
    /// How much sooner it would have been replaced.
    #[serde(default)]
    pub saved_seconds: i64,
    /// How much later.
    #[serde(default)]
    pub added_seconds: i64,
    /// Why, in words.
    #[serde(default)]
    pub detail: String,
}

/// An outage that ended before its pods were evicted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Blip {
    /// The node.
    pub node: String,
    /// When it stopped being Ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detected_at: Option<Time>,
    /// For how long the tolerations ran.
    #[serde(default)]
    pub tainted_seconds: i64,
    /// Assumed where the taint's time is not known, and the detection stands in for it.
    #[serde(default)]
    pub basis: Basis,
    /// Whether the tried wait would have run out.
    #[serde(default)]
    pub becomes_eviction: bool,
    /// How many pods it spared. Left out where they were not recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pods: Option<u32>,
}
