//! How an edit reaches a stuck pod. Each kind of owner needs something different.

use std::sync::Arc;

use holdup_model::{CPU, Kind, MEMORY, Model, Phase, Pod, PodSpec, Workload};
use serde_json::json;

use super::{
    Fix, Step, belongs_elsewhere,
    edit::Edit,
    patch::{Patch, at},
    recreate,
};
use crate::{Text, text::node};

/// Pods, and the workload that makes them.
pub struct Patient<'a> {
    pub model: &'a Model,
    pub workload: Option<&'a Workload>,
    /// The pod in trouble. `None` when the workload has none at present.
    pub lead: Option<&'a Arc<Pod>>,
    pub pods: Vec<&'a Arc<Pod>>,
    /// Whether pods that have started are stuck too, unless they are Ready.
    fails_after_starting: bool,
}

#[derive(Default)]
pub struct Delivery {
    pub steps: Vec<Step>,
    pub risks: Vec<Text>,
    /// False when something else owns the template, so that no command of ours would last.
    pub is_in_reach: bool,
}

impl Delivery {
    /// For a change that is not simulated.
    pub fn into_fix(self, summary: Text) -> Fix {
        self.risks.into_iter().fold(Fix { steps: self.steps, ..Fix::advice(summary) }, Fix::risking)
    }
}

impl<'a> Patient<'a> {
    pub fn of_pod(model: &'a Model, pod: &'a Arc<Pod>) -> Self {
        let workload = model.workload_of(pod).map(Arc::as_ref);
        let pods = model.pods_under(&model.family_of(pod));
        Self { model, workload, lead: Some(pod), pods, fails_after_starting: false }
    }

    pub fn of_workload(model: &'a Model, workload: &'a Workload) -> Self {
        Self {
            model,
            workload: Some(workload),
            lead: None,
            pods: model.pods_under(&workload.to_ref()),
            fails_after_starting: false,
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.workload.map(|workload| workload.kind)
    }

    fn stuck(&self) -> impl Iterator<Item = &'a Arc<Pod>> {
        let failing = self.lead.filter(|_| self.fails_after_starting);
        self.pods.iter().copied().filter(move |pod| {
            let fails_alike = failing.is_some_and(|lead| !pod.status.ready || pod.meta.key == lead.meta.key);
            pod.is_active() && (pod.status.phase == Phase::Pending || fails_alike)
        })
    }

    /// Whether the pod's RuntimeClass would put back the selector that the edit changes.
    fn is_undone(&self, spec: &PodSpec, edit: &Edit) -> bool {
        let class = self.model.runtime_classes.named(&spec.runtime_class_name);
        matches!(edit, Edit::NodeSelector { key, .. } if class.is_some_and(|it| it.spec.scheduling.node_selector.has(key)))
    }

    /// `None` if an edit cannot be made: its field is not in the template, or does not come from there alone.
    pub fn deliver(&self, edits: &[&Edit], unavailable: Option<usize>) -> Option<Delivery> {
        let mut patch = self.workload.map(Patch::new).or(self.lead.map(|pod| Patch::of_pod(pod)))?;
        if edits.iter().any(|edit| self.is_undone(patch.spec, edit)) {
            return None;
        }
        edits.iter().try_for_each(|edit| edit.write(&mut patch))?;
        self.carry(patch, edits, unavailable)
    }

    /// The same for a change that the scheduler does not see.
    pub fn deliver_patch(mut self, change: impl FnOnce(&mut Patch) -> Option<()>) -> Option<Delivery> {
        self.fails_after_starting = true;
        let mut patch = self.workload.map(Patch::new).or(self.lead.map(|pod| Patch::of_pod(pod)))?;
        change(&mut patch)?;
        self.carry(patch, &[], None)
    }

    fn carry(&self, patch: Patch, edits: &[&Edit], unavailable: Option<usize>) -> Option<Delivery> {
        let owner = self.workload.map(|it| &it.meta).or(self.lead.map(|pod| &pod.meta))?;
        let mut delivery = Delivery { risks: belongs_elsewhere(owner).into_iter().collect(), ..Delivery::default() };
        if let Some(pod) = self.lead.filter(|pod| pod.is_static()) {
            delivery
                .risks
                .push(text!("It is a static pod: make the change in its manifest on node {}.", node(&pod.node)));
        } else if let Some(above) = owner.owner_ref() {
            if above.known_kind().is_some() {
                delivery
                    .risks
                    .push(text!("Make the change in {}, which was not read.", self.model.subject_above(&above)));
            }
        } else {
            delivery.is_in_reach = true;
            match self.workload {
                Some(workload) => self.for_workload(workload, patch, unavailable, &mut delivery),
                None => self.for_bare_pod(self.lead?, &patch, edits, &mut delivery),
            }
        }
        if edits.iter().any(|edit| edit.tells_of_nodes()) {
            delivery.steps = delivery.steps.into_iter().map(Step::telling_of_nodes).collect();
        }
        Some(delivery)
    }

    fn for_workload(&self, workload: &Workload, mut patch: Patch, unavailable: Option<usize>, delivery: &mut Delivery) {
        let (object, changes_template) = (workload.to_ref(), !patch.is_empty());
        if let Some(unavailable) = unavailable {
            let field = if workload.kind == Kind::DaemonSet { "updateStrategy" } else { "strategy" };
            patch.set_from_root(
                at!["spec", field, "rollingUpdate"],
                json!({"maxSurge": 0, "maxUnavailable": unavailable}),
            );
        }
        match workload.kind {
            Kind::Job => {
                delivery.steps.push(recreate::job(&object, &patch));
                delivery.risks.push(text!(
                    "A Job's template cannot be edited, so this deletes the Job and starts it again from the beginning."
                ));
            }
            Kind::CronJob => {
                delivery.steps.push(patch.step());
                let mut jobs: Vec<_> = self.stuck().filter_map(|pod| pod.meta.owner_ref()).collect();
                jobs.dedup();
                if let Some(last) = jobs.last() {
                    let names = jobs.iter().map(|job| &job.key.name);
                    delivery
                        .steps
                        .push(names.fold(Step::new(&object.key.namespace, "delete job"), |step, name| step.name(name)));
                    let retry = format!("{}-r", &last.key.name[..last.key.name.floor_char_boundary(61)]);
                    let from = format!("--from=cronjob/{}", object.key.name);
                    delivery.steps.push(Step::new(&object.key.namespace, "create job").name(&retry).argument(from));
                    delivery.risks.push(text!(
                        "A stuck Job keeps its old template, so this deletes it and starts one run at once."
                    ));
                }
            }
            kind => {
                if kind == Kind::Deployment && workload.spec.paused {
                    patch.set_from_root(at!["spec", "paused"], json!(false));
                    delivery.risks.push(text!(
                        "The Deployment is paused. This resumes it, with any other change that was waiting."
                    ));
                }
                delivery.steps.extend((!patch.is_empty()).then(|| patch.step()));
                let rolls = workload.strategy().kind != "OnDelete"
                    && !matches!(kind, Kind::ReplicaSet | Kind::ReplicationController);
                let replaces_stuck_pods =
                    rolls && (kind != Kind::StatefulSet || workload.spec.pod_management_policy == "Parallel");
                if !replaces_stuck_pods && self.stuck().next().is_some() {
                    let delete = Step::new(&object.key.namespace, "delete pod");
                    delivery.steps.push(self.stuck().fold(delete, |step, pod| step.name(pod.meta.name())));
                }
                let serving = self.pods.iter().filter(|pod| pod.is_healthy()).count();
                if changes_template
                    && serving > 0
                    && (workload.strategy().kind == "Recreate" || (rolls && kind == Kind::StatefulSet))
                {
                    delivery.risks.push(text!("Running pods are stopped before their successors start."));
                }
            }
        }
    }

    fn for_bare_pod(&self, pod: &Pod, patch: &Patch, edits: &[&Edit], delivery: &mut Delivery) {
        let is_resizable = |edit: &&Edit| {
            let Edit::Request { container: Some(name), resource, .. } = edit else { return false };
            (resource == CPU || resource == MEMORY)
                && pod.spec.containers.iter().any(|container| container.name == *name)
        };
        // A resize may not change the pod's QoS class.
        let can_resize = self.model.minor_version() >= Some(33)
            && !pod.spec.is_guaranteed()
            && pod.spec.resources == Default::default();
        if !edits.is_empty() && edits.iter().all(|edit| matches!(edit, Edit::Tolerate(_))) {
            delivery.steps.push(patch.step());
        } else if can_resize && !edits.is_empty() && edits.iter().all(is_resizable) {
            delivery.steps.push(patch.step().argument("--subresource=resize"));
        } else {
            delivery.steps.push(recreate::pod(pod, patch));
            delivery
                .risks
                .push(text!("That field of a pod cannot be edited, so this deletes the pod and creates it again."));
        }
    }
}
