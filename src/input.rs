//! The model that a command works on, from a cluster or from files.

use std::collections::BTreeSet;

use holdup_api::{Gap, NodeIncident};
use holdup_diagnosis::{Kubectl, Outage, Want, count};
use holdup_model::{Coverage, Kind, LogSource, Model, Time, Update};
use holdup_source::{Cluster, ConnectError, Files, RequestError, Updates};
use tokio::{runtime::Runtime, sync::mpsc};

use crate::{Error, arguments::Common};

pub struct Input {
    pub model: Model,
    pub now: Time,
    /// The namespace to look in. `None` is all of them.
    pub namespace: Option<String>,
    /// Aims a printed command at the cluster that was read.
    pub kubectl: Kubectl,
    live: Option<(Runtime, Cluster)>,
    /// From files. `None` stands for one that could not be read.
    incidents: Vec<Option<NodeIncident>>,
}

pub fn runtime() -> Result<Runtime, Error> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().map_err(Error::Runtime)
}

impl Input {
    pub fn load(common: &Common) -> Result<Self, Error> {
        let clock = || Time::from(k8s_openapi::jiff::Timestamp::now());
        let mut model = Model::default();
        let (mut namespace, mut context, mut live) = (common.namespace.clone(), common.context.clone(), None);
        let mut incidents = Vec::new();
        if common.from.is_empty() {
            let runtime = runtime()?;
            let cluster = runtime.block_on(Cluster::connect(&common.connect_options()))?;
            runtime.block_on(fill(&mut model, async |updates| cluster.read_all(updates).await))?;
            namespace.get_or_insert_with(|| cluster.client.default_namespace().to_owned());
            context.clone_from(&cluster.context);
            live = Some((runtime, cluster));
        } else {
            let mut files = Files::new("default");
            common.from.iter().try_for_each(|path| files.read_path(path))?;
            incidents = files.take_incidents();
            model = files.into_model();
        }
        let recorded = incidents.iter().flatten().filter_map(Outage::from_incident).map(|it| it.known_until()).max();
        let now = common.now.or(model.newest_time().max(recorded).filter(|_| live.is_none())).unwrap_or_else(clock);
        let kubeconfig =
            common.kubeconfig.as_ref().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        let flags = [
            kubeconfig.map(|it| format!("--kubeconfig={}", it.display())),
            context.map(|it| format!("--context={it}")),
        ];
        let kubectl = Kubectl { flags: flags.into_iter().flatten().collect() };
        Ok(Self { model, now, namespace: namespace.filter(|_| !common.all_namespaces), kubectl, live, incidents })
    }

    /// The namespace to look in. A mistyped one is an error, or it would get a clean bill of health.
    pub fn existing_namespace(&self) -> Result<Option<&str>, Error> {
        let (model, Some(name)) = (&self.model, self.namespace.as_deref()) else { return Ok(None) };
        let exists = model.namespaces.named(name).is_some()
            || model.pods.namespaces().any(|known| known == name)
            || model.workloads().any(|workload| workload.meta.namespace() == name)
            || model.budgets.in_namespace(&name.into()).next().is_some();
        if exists || matches!(model.coverage(Kind::Namespace), Some(Coverage::Missing(_))) {
            return Ok(Some(name));
        }
        Err(Error::Usage(format!("namespace {name:?} was not found. Check its spelling, or pass -A for all of them")))
    }

    /// The outages that `NodeIncident`s hold, oldest first, and what could not be read of them.
    pub fn outages(&self) -> (Vec<Outage>, Vec<Gap>) {
        let mut outages: Vec<_> = self.incidents.iter().flatten().filter_map(Outage::from_incident).collect();
        let unreadable = match &self.live {
            None => Ok(self.incidents.iter().filter(|incident| incident.is_none()).count()),
            Some((runtime, cluster)) => {
                runtime.block_on(cluster.incidents(|it| outages.extend(Outage::from_incident(&it))))
            }
        };
        outages.sort_by_key(|outage| outage.began);
        let problem = match unreadable {
            Ok(0) | Err(RequestError::NotServed) => None,
            Ok(odd) => Some(format!(
                "{} could not be read: a field has the wrong type, or is missing.",
                count(odd, "NodeIncident")
            )),
            Err(why) => {
                Some(format!("What the operator recorded is left out, as nodeincidents cannot be listed: {why}."))
            }
        };
        let mut gap = Gap::default();
        gap.missing = "NodeIncident".to_owned();
        (
            outages,
            problem
                .map(|effect| {
                    gap.effect = effect;
                    gap
                })
                .into_iter()
                .collect(),
        )
    }

    /// Makes the reads that the engine asked for. Returns whether the model learnt anything.
    pub fn fulfil(&mut self, wants: &BTreeSet<Want>) -> Result<bool, Error> {
        let Some((runtime, cluster)) = &self.live else { return Ok(false) };
        let needs_leases = wants.iter().any(|want| matches!(want, Want::Lease(_)));
        if needs_leases {
            runtime.block_on(fill(&mut self.model, async |updates| cluster.read_leases(updates).await));
        }
        if !wants.contains(&Want::Usage) {
            return Ok(needs_leases);
        }
        let read = fill(&mut self.model, async |updates| cluster.read(Kind::PodMetrics, updates).await);
        runtime.block_on(read).map_err(|why| ConnectError::failed(&cluster.server, why))?;
        Ok(needs_leases || self.model.knows(Kind::PodMetrics))
    }

    /// Returns whether any was read.
    pub fn read_logs(&mut self, sources: &[LogSource]) -> bool {
        let Some((runtime, cluster)) = &self.live else { return false };
        for source in sources {
            self.model.apply(Update::Log(runtime.block_on(cluster.read_log(source))));
        }
        !sources.is_empty()
    }
}

/// Applies updates as they arrive.
async fn fill<T>(model: &mut Model, read: impl AsyncFnOnce(&Updates) -> T) -> T {
    let (updates, mut pending) = mpsc::channel(16);
    let reading = async move { read(&updates).await };
    let applying = async {
        while let Some(batch) = pending.recv().await {
            batch.into_iter().for_each(|update| drop(model.apply(update)));
        }
    };
    tokio::join!(reading, applying).0
}
