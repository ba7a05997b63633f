//! `holdup [TYPE/NAME]`.

use clap::Args;
use holdup_api::{Report, Settling, Severity};
use holdup_diagnosis::{
    Answer, Audience, Detail, History, Outage, OutageSettings, Outcome, Settings, View, Want, api_subject, api_time,
    diagnose,
};

use super::controller_flags::ControllerFlags;
use crate::{
    Error, Verdict,
    arguments::Common,
    input::Input,
    logs,
    render::{self, Scope},
    target::Target,
};

/// Fixes are searched for the worst findings only, so that an overview of a badly broken cluster is still quick.
const FIX_BUDGET: usize = 300;

#[derive(Args)]
pub struct Options {
    /// The object to explain in depth. Without one: what is stuck
    #[arg(value_name = "TYPE/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Exit with 1 if a finding is at least this severe: info, warning or critical
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    #[command(flatten)]
    controller: ControllerFlags,
    /// For one object, do not read or show its failed containers' logs and termination messages
    #[arg(long)]
    no_logs: bool,
}

pub fn run(options: &Options, common: &Common) -> Result<Verdict, Error> {
    let target = Target::parse(&options.object)?;
    if target.is_some() && common.selector.is_some() {
        return Err(Error::Usage("give either an object's name or -l, not both".to_owned()));
    }
    let mut input = Input::load(common)?;
    let mut view = View { labels: common.selector.clone().unwrap_or_default(), ..View::default() };
    view.focus = target.map(|target| target.find(&input.model, input.namespace.as_deref())).transpose()?;
    if view.focus.is_none()
        && let Some(namespace) = input.existing_namespace()?
    {
        view.limit_to_namespace(namespace);
    }

    let settings = options.controller.settings();
    let mut outcome = look(&input, &view, &settings, &[]);
    // The operator has seen what a single look cannot, such as a timer that began under another taint.
    let recorded = if outcome.outages.is_empty() { Vec::new() } else { input.outages().0 };
    let shows_logs = view.focus.is_some() && !options.no_logs;
    let sources: Vec<_> = outcome.wants.iter().filter_map(Want::log).filter(|_| shows_logs).cloned().collect();
    if input.fulfil(&outcome.wants)? | input.read_logs(&sources) || !recorded.is_empty() {
        outcome = look(&input, &view, &settings, &recorded);
    }
    let mut report = report(&input, &outcome.answers.into_values().next().unwrap_or_default());
    report.logs = sources.iter().filter_map(|source| logs::excerpt(&input.model, source)).collect();
    let scope = Scope::of(&input, &view);
    render::print(common.output, &report, |page| render::report(page, &report, &scope))?;
    let has_failed = options.fail_on.is_some_and(|bar| report.findings.iter().any(|finding| finding.severity >= bar));
    Ok(if has_failed { Verdict::Failed } else { Verdict::Passed })
}

pub(super) fn look(input: &Input, view: &View, outages: &OutageSettings, recorded: &[Outage]) -> Outcome {
    let settings =
        Settings { views: [(String::new(), view.clone())].into(), fix_budget: FIX_BUDGET, outages: outages.clone() };
    let mut history = History::default();
    history.restore_outages(recorded.to_vec());
    diagnose(&input.model, &mut history, &settings, input.now)
}

fn report(input: &Input, answer: &Answer) -> Report {
    let mut report = Report::new(api_time(input.now));
    report.gaps.clone_from(&answer.gaps);
    report.findings =
        answer.findings.iter().map(|it| it.to_api(Audience::Terminal, Detail::REPORT, &input.kubectl)).collect();
    report.ignored = answer.ignored.try_into().unwrap_or(u32::MAX);
    for (finding, due) in &answer.settling {
        let mut settling = Settling::default();
        (settling.symptom, settling.subject, settling.report_at) =
            (finding.symptom, api_subject(&finding.subject), Some(api_time(*due)));
        settling.summary = finding.summary.render(Audience::Terminal, &finding.subject.key.namespace);
        report.settling.push(settling);
    }
    report
}
