//! Deletes an object that cannot be edited, and creates a changed copy.
//!
//! The copy must first lose what the cluster wrote into the original and would refuse on a new object.

use holdup_model::{List, NodeWriter, ObjectRef, Pod, Selector, Str};
use serde_json::json;

use super::{
    Step,
    patch::{Patch, at},
};

pub fn job(job: &ObjectRef, patch: &Patch) -> Step {
    let labels = json!({"labels": {"controller-uid": null, "batch.kubernetes.io/controller-uid": null}});
    let spec = json!({"selector": null, "manualSelector": null, "template": {"metadata": labels}});
    let unbind = json!({"metadata": labels, "spec": spec}).to_string();
    replace(job, [patch.appended_to(locally()), locally().argument("--type=merge").argument("-p").argument(unbind)])
}

pub fn pod(pod: &Pod, patch: &Patch) -> Step {
    let cleanup = Some(without_merged_keys(pod)).filter(|cleanup| !cleanup.is_empty());
    // The cleanup goes first, as the change can remove list items.
    replace(&pod.to_ref(), cleanup.iter().chain([patch]).map(|patch| patch.appended_to(locally())))
}

/// The API server merges `matchLabelKeys` into the selector, and refuses a new pod that has a key in both.
fn without_merged_keys(pod: &Pod) -> Patch<'_> {
    const KEYS: &str = "matchLabelKeys";
    let (mut patch, affinity) = (Patch::of_pod(pod), &pod.spec.affinity);
    // A copy that kept the node which a scheduler chose would be pinned to it.
    if !pod.node.is_empty() && pod.node_writer() == NodeWriter::Nobody {
        patch.remove(at!["nodeName"]);
    }
    let field = |is_anti| if is_anti { "podAntiAffinity" } else { "podAffinity" };
    let is_merged = |keys: &List<Str>, selector: &Option<Selector>| {
        selector.iter().flat_map(|it| &it.requirements).any(|rule| keys.contains(&rule.key))
    };
    for (index, spread) in pod.spec.topology_spread_constraints.iter().enumerate() {
        if is_merged(&spread.match_label_keys, &spread.label_selector) {
            patch.remove(at!["topologySpreadConstraints", index, KEYS]);
        }
    }
    for (is_anti, terms) in [(false, &affinity.pod), (true, &affinity.pod_anti)] {
        for (index, _) in terms.iter().enumerate().filter(|(_, it)| is_merged(&it.match_label_keys, &it.label_selector))
        {
            patch.remove(at![
                "affinity",
                field(is_anti),
                "requiredDuringSchedulingIgnoredDuringExecution",
                index,
                KEYS
            ]);
        }
    }
    for &(is_anti, index) in &affinity.keyed_preferences {
        let list = "preferredDuringSchedulingIgnoredDuringExecution";
        patch.remove(at!["affinity", field(is_anti), list, index, "podAffinityTerm", KEYS]);
    }
    patch
}

fn locally() -> Step {
    Step::new(&Str::default(), "patch --local -f - -o json")
}

/// If any stage fails, the last gets no object and deletes nothing.
fn replace(object: &ObjectRef, stages: impl IntoIterator<Item = Step>) -> Step {
    let edited = stages.into_iter().fold(Step::on("get", object).argument("-o").argument("json"), Step::pipe);
    edited.pipe(Step::new(&object.key.namespace, "replace --force -f -"))
}
