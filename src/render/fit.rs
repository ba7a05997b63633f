//! Whether a manifest would be scheduled.

use anstyle::AnsiColor;
use holdup_api::{Fit, FitVerdict, Gap};
use holdup_diagnosis::count;

use super::{
    Page, finding,
    page::{bold, loud},
    report,
};

pub fn fit(page: &mut Page, fit: &Fit, gaps: &[Gap]) {
    for workload in &fit.workloads {
        let verdict = match workload.verdict {
            FitVerdict::Fits => loud(AnsiColor::Green, "fits"),
            FitVerdict::DoesNotFit => loud(AnsiColor::Red, "does not fit"),
            _ => loud(AnsiColor::Yellow, "not certain"),
        };
        page.gap();
        page.line(format!(
            "{verdict}  {}  {} of {}",
            bold(finding::path(&workload.subject)),
            workload.fitting,
            count(workload.wanted, "pod")
        ));
        if !workload.nodes.is_empty() {
            let mut nodes: Vec<_> =
                workload.nodes.iter().take(8).map(|(node, pods)| format!("{node} ({pods})")).collect();
            nodes.extend(
                (workload.nodes.len() > nodes.len())
                    .then(|| format!("and {} more", workload.nodes.len() - nodes.len())),
            );
            page.hanging("For example on: ", &nodes.join(", "));
        }
        if let Some(why) = &workload.stopped_by {
            page.hanging(if workload.fitting == 0 { "" } else { "The next pod: " }, why);
        }
        if let Some(scheduling) = &workload.scheduling {
            finding::nodes(page, scheduling);
        }
        finding::evidence(page, &workload.evidence);
    }
    page.gap();
    page.paragraph(
        "The API server's defaults, LimitRanges and quotas were applied. Admission webhooks and policies were not run.",
    );
    report::gaps(page, gaps);
}
