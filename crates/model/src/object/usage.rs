use serde::Deserialize;

use crate::{List, Resource, ResourceList, Str};

/// A pod's measured use, from the metrics API.
pub type PodUsage = Resource<UsageSample>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct UsageSample {
    pub containers: List<ContainerUsage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ContainerUsage {
    pub name: Str,
    pub usage: ResourceList,
}

impl PodUsage {
    /// In the scheduler's unit, summed over the containers.
    pub fn amount(&self, resource: &str) -> i64 {
        self.spec.containers.iter().filter_map(|it| it.usage.amount(resource)).fold(0, i64::saturating_add)
    }
}
