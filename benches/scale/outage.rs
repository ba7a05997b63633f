//! A whole zone, a third of the nodes, is lost at once.

use divan::Bencher;
use holdup_api::Symptom;
use holdup_diagnosis::{History, OutageSettings, Settings, View, diagnose};
use holdup_model::{Affected, Model};

use super::{cluster, now};

fn look(model: &Model, history: &mut History, seconds: i64) {
    let outages = OutageSettings { is_watching: true, ..OutageSettings::default() };
    let settings = Settings { views: [(String::new(), View::default())].into(), fix_budget: 25, outages };
    let outcome = diagnose(model, history, &settings, now().plus(seconds));
    let lost = outcome.answers[""].findings.iter().filter(|it| it.finding.symptom == Symptom::NodeDown);
    assert_eq!(lost.count(), cluster::NODES.div_ceil(3));
}

/// With the forecast, and every subject examined.
#[divan::bench(sample_count = 1)]
fn first_look_at_a_lost_zone(bencher: Bencher) {
    let model = cluster::with_lost_zone(now());
    bencher.bench_local(|| look(&model, &mut History::default(), 0));
}

#[divan::bench(sample_count = 3)]
fn later_look_at_a_lost_zone(bencher: Bencher) {
    let (model, mut history) = (cluster::with_lost_zone(now()), History::default());
    look(&model, &mut history, 0);
    bencher.bench_local(|| {
        history.mark(Affected { troubled: true, ..Affected::default() });
        look(&model, &mut history, 1);
    });
}
