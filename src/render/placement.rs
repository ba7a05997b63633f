//! Who put each pod on its node.

use holdup_api::{Gap, PlacedBy, Placement};

use super::{Page, report};

pub fn placements(page: &mut Page, placements: &[Placement], gaps: &[Gap]) {
    let spans_namespaces = placements.array_windows().any(|[a, b]| a.namespace != b.namespace);
    let row = |it: &Placement| {
        let by = match it.placed_by {
            PlacedBy::Scheduler => it.placer.clone(),
            PlacedBy::StaticManifest => "static manifest".to_owned(),
            PlacedBy::Unknown => "unknown".to_owned(),
            other if it.placer.is_empty() => format!("nodeName: {other}"),
            other => format!("nodeName: {other} ({})", it.placer),
        };
        let choice = it.only_node.as_ref().map(|why| format!(" It was the only choice: {why}.")).unwrap_or_default();
        let pod = if spans_namespaces { format!("{}/{}", it.namespace, it.name) } else { it.name.clone() };
        [pod, it.node.clone(), by, format!("{}: {}{choice}", it.evidence.basis, it.evidence.claim)]
    };
    match placements {
        [] => page.paragraph("No pod here has a node."),
        _ => page.table(["POD", "NODE", "PLACED BY", "EVIDENCE"], &placements.iter().map(row).collect::<Vec<_>>()),
    }
    report::gaps(page, gaps);
}
