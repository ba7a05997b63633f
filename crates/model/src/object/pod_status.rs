use serde::Deserialize;

use crate::{
    Condition, List, PodResourceClaim, ResourceList, Resources, Str, Time,
    value::{message, or_default},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Phase {
    #[default]
    #[serde(alias = "")]
    Pending,
    Running,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown,
}

/// A healthy pod's status allocates only its container list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodStatus {
    pub phase: Phase,
    pub ready: bool,
    /// When `ready` took its present value.
    pub ready_changed: Option<Time>,
    pub scheduled_at: Option<Time>,
    /// All conditions but the routine ones that are True.
    pub conditions: List<Condition>,
    /// Init containers first.
    pub containers: List<ContainerStatus>,
    pub notes: Option<Box<StatusNotes>>,
}

/// The fields that most pods leave empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatusNotes {
    pub reason: Str,
    pub message: Str,
    pub nominated_node: Str,
    pub resource_claims: List<PodResourceClaim>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerStatus {
    pub name: Str,
    pub is_init: bool,
    pub ready: bool,
    pub started: bool,
    pub restarts: u32,
    pub state: ContainerState,
    pub previous_run: Option<Box<Run>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ContainerState {
    #[default]
    Unknown,
    Waiting(Box<Waiting>),
    Running(Option<Time>),
    Terminated(Box<Run>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub reason: Str,
    #[serde(deserialize_with = "message")]
    pub message: Str,
}

/// One run of a container.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Run {
    #[serde(deserialize_with = "or_default")]
    pub exit_code: i64,
    pub reason: Str,
    /// Often the tail of the log, so it can hold secrets.
    #[serde(deserialize_with = "message")]
    pub message: Str,
    #[serde(deserialize_with = "Time::optional")]
    pub started_at: Option<Time>,
    #[serde(deserialize_with = "Time::optional")]
    pub finished_at: Option<Time>,
}

impl Run {
    pub fn seconds(&self) -> Option<i64> {
        Some(self.finished_at?.since(self.started_at?))
    }
}

impl ContainerStatus {
    /// The latest run that has ended, whether or not the kubelet has moved it to `lastState` yet.
    pub fn last_ended_run(&self) -> Option<&Run> {
        match &self.state {
            ContainerState::Terminated(run) => Some(run),
            _ => self.previous_run.as_deref(),
        }
    }

    pub fn waiting(&self) -> Option<&Waiting> {
        match &self.state {
            ContainerState::Waiting(waiting) => Some(waiting),
            _ => None,
        }
    }

    pub fn running_since(&self) -> Option<Time> {
        match self.state {
            ContainerState::Running(since) => since,
            _ => None,
        }
    }
}

impl PodStatus {
    pub fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.containers.iter().find(|container| container.name == name)
    }

    pub fn reason(&self) -> &str {
        self.notes.as_ref().map_or("", |notes| &notes.reason)
    }

    pub fn message(&self) -> &str {
        self.notes.as_ref().map_or("", |notes| &notes.message)
    }

    pub fn nominated_node(&self) -> Option<&Str> {
        self.notes.as_ref()?.nominated_node.given()
    }

    pub(crate) fn newest_time(&self) -> Option<Time> {
        let runs =
            self.containers.iter().filter_map(|it| it.running_since().or_else(|| it.last_ended_run()?.finished_at));
        runs.max().max(self.ready_changed).max(self.scheduled_at).max(self.conditions.newest_time())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WirePodStatus {
    #[serde(deserialize_with = "or_default")]
    phase: Phase,
    pub conditions: List<Condition>,
    reason: Str,
    #[serde(deserialize_with = "message")]
    message: Str,
    nominated_node_name: Str,
    resource_claim_statuses: List<PodResourceClaim>,
    pub init_container_statuses: List<WireContainerStatus>,
    pub container_statuses: List<WireContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WireContainerStatus {
    pub name: Str,
    ready: Option<bool>,
    started: Option<bool>,
    restart_count: Option<u32>,
    #[serde(deserialize_with = "or_default")]
    state: WireState,
    #[serde(deserialize_with = "or_default")]
    last_state: WireState,
    pub resources: Option<Resources>,
    pub allocated_resources: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireState {
    waiting: Option<Box<Waiting>>,
    running: Option<Run>,
    terminated: Option<Box<Run>>,
}

impl WirePodStatus {
    pub fn slim(&self) -> PodStatus {
        const ROUTINE: [&str; 5] =
            ["PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"];
        let is_routine = |condition: &Condition| condition.is_true() && ROUTINE.contains(&condition.kind.as_str());
        let init = self.init_container_statuses.iter().map(|container| container.slim(true));
        let notes = StatusNotes {
            reason: self.reason.clone(),
            message: self.message.clone(),
            nominated_node: self.nominated_node_name.clone(),
            resource_claims: self.resource_claim_statuses.clone(),
        };
        PodStatus {
            phase: self.phase,
            ready: self.conditions.holding("Ready").is_some(),
            ready_changed: self.conditions.of_type("Ready").and_then(|ready| ready.since),
            scheduled_at: self.conditions.holding("PodScheduled").and_then(|scheduled| scheduled.since),
            conditions: self.conditions.iter().filter(|condition| !is_routine(condition)).cloned().collect(),
            containers: init.chain(self.container_statuses.iter().map(|container| container.slim(false))).collect(),
            notes: (notes != StatusNotes::default()).then(|| notes.into()),
        }
    }
}

impl WireContainerStatus {
    fn slim(&self, is_init: bool) -> ContainerStatus {
        let state = match &self.state {
            WireState { terminated: Some(run), .. } => ContainerState::Terminated(run.clone()),
            WireState { running: Some(run), .. } => ContainerState::Running(run.started_at),
            WireState { waiting: Some(waiting), .. } => ContainerState::Waiting(waiting.clone()),
            _ => ContainerState::Unknown,
        };
        ContainerStatus {
            name: self.name.clone(),
            is_init,
            ready: self.ready.unwrap_or(false),
            started: self.started.unwrap_or(false),
            restarts: self.restart_count.unwrap_or(0),
            state,
            previous_run: self.last_state.terminated.clone(),
        }
    }
}
