use holdup_api::{ClusterDiagnosis, NodeIncident};
use kube::CustomResourceExt;

use crate::Outcome;

pub fn yaml() -> Outcome<String> {
    let mut diagnosis = serde_json::to_value(ClusterDiagnosis::crd())?;
    // A diagnosis with no spec at all is as valid as one with an empty spec.
    if let Some(schema) = diagnosis["spec"]["versions"][0]["schema"]["openAPIV3Schema"].as_object_mut() {
        schema.remove("required");
    }
    Ok([serde_saphyr::to_string(&diagnosis)?, serde_saphyr::to_string(&NodeIncident::crd())?].join("---\n"))
}
