use std::fmt;

use crate::Str;

macro_rules! kinds {
    ($($kind:ident $api_version:literal $plural:literal $namespaced:literal,)*) => {
        /// The kinds of object that the model holds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind,)* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind,)*];

            pub fn name(self) -> &'static str {
                match self { $(Kind::$kind => stringify!($kind),)* }
            }

            /// Its group and its name, as strings that cost nothing to clone.
            pub(crate) fn names(self) -> (Str, Str) {
                match self { $(Kind::$kind => {
                    const GROUP: &str = group_of($api_version);
                    (Str(arcstr::literal!(GROUP)), Str(arcstr::literal!(stringify!($kind))))
                })* }
            }

            pub(crate) fn named(name: &str) -> Option<Kind> {
                match name { $(stringify!($kind) => Some(Kind::$kind),)* _ => None }
            }

            pub fn group(self) -> &'static str {
                match self { $(Kind::$kind => const { group_of($api_version) },)* }
            }

            pub fn api_version(self) -> &'static str {
                match self { $(Kind::$kind => $api_version,)* }
            }

            pub fn plural(self) -> &'static str {
                match self { $(Kind::$kind => $plural,)* }
            }

            pub fn is_namespaced(self) -> bool {
                match self { $(Kind::$kind => $namespaced,)* }
            }
        }
    };
}

kinds! {
    Pod "v1" "pods" true,
    Node "v1" "nodes" false,
    Namespace "v1" "namespaces" false,
    Event "v1" "events" true,
    // The workloads stand together, from Deployment to CronJob, so that a range covers them.
    Deployment "apps/v1" "deployments" true,
    ReplicaSet "apps/v1" "replicasets" true,
    StatefulSet "apps/v1" "statefulsets" true,
    DaemonSet "apps/v1" "daemonsets" true,
    ReplicationController "v1" "replicationcontrollers" true,
    Job "batch/v1" "jobs" true,
    CronJob "batch/v1" "cronjobs" true,
    PodDisruptionBudget "policy/v1" "poddisruptionbudgets" true,
    HorizontalPodAutoscaler "autoscaling/v2" "horizontalpodautoscalers" true,
    PersistentVolumeClaim "v1" "persistentvolumeclaims" true,
    PersistentVolume "v1" "persistentvolumes" false,
    StorageClass "storage.k8s.io/v1" "storageclasses" false,
    CSINode "storage.k8s.io/v1" "csinodes" false,
    CSIDriver "storage.k8s.io/v1" "csidrivers" false,
    CSIStorageCapacity "storage.k8s.io/v1" "csistoragecapacities" true,
    VolumeAttachment "storage.k8s.io/v1" "volumeattachments" false,
    ResourceClaim "resource.k8s.io/v1" "resourceclaims" true,
    PriorityClass "scheduling.k8s.io/v1" "priorityclasses" false,
    RuntimeClass "node.k8s.io/v1" "runtimeclasses" false,
    LimitRange "v1" "limitranges" true,
    ResourceQuota "v1" "resourcequotas" true,
    ServiceAccount "v1" "serviceaccounts" true,
    Lease "coordination.k8s.io/v1" "leases" true,
    ControllerRevision "apps/v1" "controllerrevisions" true,
    Service "v1" "services" true,
    MutatingWebhookConfiguration "admissionregistration.k8s.io/v1" "mutatingwebhookconfigurations" false,
    ValidatingWebhookConfiguration "admissionregistration.k8s.io/v1" "validatingwebhookconfigurations" false,
    PodMetrics "metrics.k8s.io/v1beta1" "pods" true,
}

impl Kind {
    /// The kind with this name in this API group, whatever the version. An empty `api_version` matches any group.
    pub fn identify(api_version: &str, name: &str) -> Option<Kind> {
        let kind = Self::named(name)?;
        let group = group_of(api_version);
        let same_group = group == kind.group() || (kind == Kind::Event && group == "events.k8s.io");
        (api_version.is_empty() || same_group).then_some(kind)
    }

    /// kubectl's abbreviation, for the kinds that a finding can be about.
    pub fn short_name(self) -> Option<&'static str> {
        Some(match self {
            Kind::Pod => "po",
            Kind::Node => "no",
            Kind::Deployment => "deploy",
            Kind::ReplicaSet => "rs",
            Kind::StatefulSet => "sts",
            Kind::DaemonSet => "ds",
            Kind::ReplicationController => "rc",
            Kind::Job => "job",
            Kind::CronJob => "cj",
            Kind::PodDisruptionBudget => "pdb",
            _ => return None,
        })
    }

    /// The kind of subject that kubectl would take this word for.
    pub fn called(word: &str) -> Option<Kind> {
        let is_called = |kind: &Kind| {
            kind.short_name()
                .is_some_and(|short| [short, kind.plural(), kind.name()].iter().any(|it| it.eq_ignore_ascii_case(word)))
        };
        Self::ALL.iter().copied().find(is_called)
    }

    /// Whether it makes pods from a template.
    pub fn is_workload(self) -> bool {
        use Kind::*;
        matches!(self, Deployment | ReplicaSet | StatefulSet | DaemonSet | ReplicationController | Job | CronJob)
    }

    /// Kinds that cannot be watched, or change too often to be worth it, are read only when the engine asks.
    pub fn is_read_on_demand(self) -> bool {
        matches!(self, Kind::PodMetrics | Kind::Lease)
    }
}

pub(crate) const fn group_of(api_version: &str) -> &str {
    let mut length = 0;
    while length < api_version.len() {
        if api_version.as_bytes()[length] == b'/' {
            return api_version.split_at(length).0;
        }
        length += 1;
    }
    ""
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
