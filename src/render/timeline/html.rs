//! One page that needs nothing else: no script, font or image.

use std::fmt::Display;

use holdup_api::{Stage, Timeline};
use holdup_diagnosis::duration;

use super::story::{self, Story, Table, full, pod_name};

/// Markup. Text gets into it only through [`text`].
type Html = String;

fn text(words: impl Display) -> Html {
    words.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn element(tag: &str, words: impl Display) -> Html {
    format!("<{tag}>{}</{tag}>\n", text(words))
}

pub fn page(story: &Story) -> Html {
    let mut body = element("h1", &story.title);
    body += &format!("<p class=\"note\">As of {}. Times are UTC.</p>\n", full(story.now));
    body += &element("p", &story.summary);
    if let Some(timeline) = story.timeline {
        body += &element("h2", "Where the time went");
        body.extend(story.verdict().map(|verdict| element("p", verdict)));
        body += &stage_chart(story, timeline);
        if !timeline.pods.is_empty() {
            body += &element("h2", "Each pod");
            body += &pod_chart(story, timeline);
        }
        body += &table("outlooks", "", &story.outlooks());
        body += &table("moments", "What happened when", &story.moments());
        body += &table("pod-times", "", &story.pod_times());
    }
    if let Some(trial) = &story.report.toleration {
        body += &(element("h2", story::trial_heading(trial)) + &element("p", &trial.summary));
        body += &(table("tried", "", &story::tried_pods(trial)) + &table("blips", "", &story::blips(trial)));
    }
    if let Some(finding) = story.finding {
        let rows = finding.evidence.iter().map(|it| [it.basis.to_string(), it.claim.clone()]).collect();
        body += &table("evidence", "Evidence", &Table { header: ["BASIS", "CLAIM"], rows });
        body.extend(finding.fixes.first().map(|_| element("h2", "Next steps")));
        for fix in &finding.fixes {
            let risk = fix.risk.as_ref().map(|risk| format!(" Risk: {risk}")).unwrap_or_default();
            body += &element("p", format!("{}{risk}", fix.summary));
            body.extend(fix.command.as_ref().map(|command| element("pre", command)));
        }
    }
    let rows = story.report.gaps.iter().map(|gap| [gap.missing.clone(), gap.effect.clone()]).collect();
    body += &table("gaps", "Not checked", &Table { header: ["MISSING", "EFFECT"], rows });
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
        <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
        <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
        {}<style>\n{}</style>\n</head>\n<body>\n{body}</body>\n</html>\n",
        element("title", &story.title),
        include_str!("page.css"),
    )
}

fn table<const N: usize>(id: &str, heading: &str, table: &Table<N>) -> Html {
    if table.rows.is_empty() {
        return Html::new();
    }
    let heading = if heading.is_empty() { Html::new() } else { element("h2", heading) };
    let row = |tag, cells: [&str; N]| {
        format!("<tr>{}</tr>\n", cells.map(|cell| element(tag, cell).replace('\n', "")).concat())
    };
    let rows: Html = table.rows.iter().map(|cells| row("td", cells.each_ref().map(String::as_str))).collect();
    format!("{heading}<div class=\"scroll\"><table id=\"{id}\">\n{}{rows}</table></div>\n", row("th", table.header))
}

fn rectangle(class: &str, from: f64, to: f64, label: &str) -> Html {
    /// Wide enough to be seen, however short the stage was.
    const NARROWEST: f64 = 0.004;
    let (x, width) = (from.min(1.0 - NARROWEST) * 100.0, (to - from).max(NARROWEST) * 100.0);
    let height = if class == "unwatched" { "20%" } else { "100%" };
    format!(
        "<rect class=\"{class}\" x=\"{x:.2}%\" width=\"{width:.2}%\" height=\"{height}\">{}</rect>",
        element("title", label)
    )
}

/// The node's return or deletion or, until then, the present.
fn mark(story: &Story, timeline: &Timeline) -> Option<(&'static str, f64)> {
    let ends = [("node returned", &timeline.returned_at), ("node deleted", &timeline.deleted_at)];
    let end = ends.into_iter().find_map(|(name, at)| Some((name, at.as_ref()?.0.as_second())));
    let (name, at) = end.unwrap_or(("now", story.now));
    (story.axis.0..=story.axis.1).contains(&at).then(|| (name, story.place(at)))
}

fn lane<'a>(story: &Story, timeline: &Timeline, stages: impl Iterator<Item = &'a Stage>) -> Html {
    let (mut shapes, mut labels) = (Html::new(), Vec::new());
    for (stage, bar) in
        stages.filter(|it| !it.concurrent && it.seconds > Some(0)).filter_map(|it| Some((it, story.bar(it)?)))
    {
        let label = format!("{}: {} ({})", stage.name, story.length(stage), stage.basis);
        if bar.reached < bar.to {
            shapes += &rectangle(&format!("{} ahead", stage.name), bar.reached, bar.to, &label);
        }
        shapes += &rectangle(stage.name.as_str(), bar.from, bar.reached, &label);
        labels.push(label);
    }
    for (from, to) in timeline.unwatched.iter().filter_map(|period| period.from.as_ref().zip(period.to.as_ref())) {
        shapes +=
            &rectangle("unwatched", story.place(from.0.as_second()), story.place(to.0.as_second()), "not watched");
    }
    shapes.extend(
        mark(story, timeline)
            .map(|(_, x)| format!("<line class=\"mark\" x1=\"{0:.2}%\" x2=\"{0:.2}%\" y2=\"100%\"/>", x * 100.0)),
    );
    format!("<svg role=\"img\" aria-label=\"{}\">{shapes}</svg>", text(labels.join(", ")))
}

fn chart(id: &str, story: &Story, rows: impl Iterator<Item = Html>) -> Html {
    let (first, last) = story.axis;
    let ticks = [first, first + (last - first) / 2, last].map(|at| element("span", story.clock(at))).concat();
    format!("<div class=\"chart\" id=\"{id}\">\n<div class=\"axis\">{ticks}</div>\n{}</div>\n", rows.collect::<Html>())
}

fn row(class: &str, name: impl Display, lane: &str, length: &str) -> Html {
    format!(
        "<span class=\"name {class}\">{}</span>{lane}<span class=\"length {class}\">{}</span>\n",
        text(name),
        text(length)
    )
}

fn stage_chart(story: &Story, timeline: &Timeline) -> Html {
    let rows = timeline.stages.iter().map(|stage| {
        let class = if Some(stage) == story.longest() { "longest" } else { "" };
        let length = format!("{} · {}", story.length(stage), stage.basis);
        row(class, stage.name, &lane(story, timeline, std::iter::once(stage)), &length)
    });
    chart("stages", story, rows)
}

fn pod_chart(story: &Story, timeline: &Timeline) -> Html {
    let rows = timeline.pods.iter().map(|pod| {
        let ready =
            pod.replacement.as_ref().and_then(|it| it.ready_at.as_ref()).map(|at| at.0.as_second() - story.axis.0);
        let outcome = match (ready, pod.state) {
            (Some(seconds), _) => format!("replaced at +{}", duration(seconds)),
            (_, holdup_api::PodState::Never) => "never evicted".to_owned(),
            (_, holdup_api::PodState::AwaitingTaint) => "awaits the taint".to_owned(),
            (_, state) => state.to_string(),
        };
        row("", pod_name(pod), &lane(story, timeline, pod.stages.iter()), &outcome)
    });
    let swatch = |shape: &str, name: &str| format!("<span><svg aria-hidden=\"true\">{shape}</svg>{name}</span>");
    let block =
        |class: &str, name: &str| swatch(&format!("<rect class=\"{class}\" width=\"100%\" height=\"100%\"/>"), name);
    let mut legend: Html = story.stage_names().into_iter().map(|name| block(name.as_str(), name.as_str())).collect();
    let line = "<line class=\"mark\" x1=\"50%\" x2=\"50%\" y2=\"100%\"/>";
    legend.extend(mark(story, timeline).map(|(name, _)| swatch(line, name)));
    legend.extend(timeline.unwatched.first().map(|_| block("unwatched", "not watched")));
    format!("{}<p class=\"legend\">{legend}</p>\n", chart("pods", story, rows))
}
