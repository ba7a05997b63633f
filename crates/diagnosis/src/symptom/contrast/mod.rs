//! What sets failing pods apart from the healthy ones of their workload.

mod difference;
mod place;
mod revision;
mod rollback;

use holdup_api::Basis;
pub use rollback::with_rollback;

use super::case::patience::has_missed_deadline;
use crate::{Finding, engine::Exam};

pub fn note(exam: &Exam, finding: &mut Finding) {
    revision::note(exam, finding);
    place::note(exam, finding);
    if revision::workload(exam, finding).is_some_and(has_missed_deadline) {
        finding.note(Basis::Observed, text!("The rollout has passed its deadline. Kubernetes does not undo it."));
    }
}
