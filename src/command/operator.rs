//! `holdup operator`.

use std::{net::SocketAddr, time::Duration};

use clap::{Args, ValueEnum};
use holdup_source::Cluster;
use tracing_subscriber::EnvFilter;

use crate::{Error, Verdict, arguments::Common, input};

#[derive(Args)]
pub struct Options {
    /// Serve /metrics, /healthz and /readyz at this address, such as 127.0.0.1:8080 or :8080
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Renew an Event after this many seconds. Keep it below the API server's --event-ttl
    #[arg(long, value_name = "SECONDS", default_value_t = 2700, value_parser = clap::value_parser!(u64).range(1..))]
    event_renewal: u64,
    /// The format of the log, which goes to standard error. RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", default_value = "json")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Json,
    Text,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let full = match text.rsplit_once(':') {
        Some(("", port)) => format!("0.0.0.0:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.to_owned(),
    };
    full.parse().map_err(|_| "expected IP:PORT or :PORT".to_owned())
}

pub fn run(options: &Options, common: &Common) -> Result<Verdict, Error> {
    if common.namespace.is_some() || common.selector.is_some() || !common.from.is_empty() || common.now.is_some() {
        let problem = "the operator takes no -n, -l, --from or --now. Set its scope in a ClusterDiagnosis' spec";
        return Err(Error::Usage(problem.to_owned()));
    }
    start_logging(options.log_format);
    let settings =
        holdup_operator::Options { listen: options.listen, event_renewal: Duration::from_secs(options.event_renewal) };
    let operate = async {
        Ok::<_, Error>(holdup_operator::run(Cluster::connect(&common.connect_options()).await?, settings).await?)
    };
    let runtime = input::runtime()?;
    let outcome = runtime.block_on(async {
        // Each write is whole or not made, and a restart takes up where this left off, so nothing needs finishing.
        tokio::select! {
            biased;
            signal = stop_signal() => signal.map(|()| tracing::info!("stopping")).map_err(Error::Runtime),
            outcome = operate => outcome,
        }
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome.map(|()| Verdict::Passed)
}

fn start_logging(format: LogFormat) {
    let wanted = std::env::var("RUST_LOG").ok().filter(|level| !level.is_empty()).unwrap_or_else(|| "info".to_owned());
    // kube logs a whole response when it cannot parse one, and repeats every error that is reported here.
    let filter = EnvFilter::new(format!("{wanted},kube_client=off,kube_runtime=off"));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    match format {
        LogFormat::Json => logger.json().flatten_event(true).with_current_span(false).with_span_list(false).init(),
        LogFormat::Text => logger.init(),
    }
}

#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
