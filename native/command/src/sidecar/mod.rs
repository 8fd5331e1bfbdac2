//! What `serve` and `proxy` share: a process that listens, is watched, reloads and stops in order.

pub(crate) mod file_watch;
pub(crate) mod logs;
pub(crate) mod messages;
pub(crate) mod metrics;
mod probes;
pub(crate) mod receipts;
pub(crate) mod server;
mod signals;
pub(crate) mod socket;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use ca2a_response_tokio::callee::Callee;
use futures_util::future::join_all;
use tokio::runtime::Runtime;
use tokio_util::task::TaskTracker;

use self::logs::{Log, LogFormat};
use self::metrics::Metrics;
use self::receipts::Receipts;
use self::server::{Listener, Server};
use self::signals::Signals;
use crate::client_options;
use crate::failure::{Failure, Result};
use crate::output::{Fields, Output, exit};
use crate::settings::CommandLine;

const OPERATING: &str = "Operating";
const LONGEST_DRAIN: Duration = Duration::from_hours(24);

#[derive(Clone, PartialEq, clap::Args)]
pub(crate) struct OperatingOptions {
    /// A TOML file with more options. SIGHUP reads it again, and every file that an option names
    #[arg(long, value_name = "FILE", help_heading = OPERATING)]
    config: Option<PathBuf>,
    /// Serve /metrics, /livez and /readyz on this port; 0 picks a free one
    #[arg(long, value_name = "PORT", help_heading = OPERATING)]
    metrics_port: Option<u32>,
    /// The address for that port
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1", help_heading = OPERATING)]
    metrics_host: String,
    /// [default: text, or json with --json]
    #[arg(long, value_name = "FORMAT", help_heading = OPERATING)]
    log_format: Option<LogFormat>,
    /// How long a shutdown waits for requests
    #[arg(long, value_name = "SPAN", default_value = "25s", value_parser = client_options::timeout, allow_negative_numbers = true, help_heading = OPERATING)]
    drain_timeout: Duration,
}

/// All that a sidecar's settings make. A reload replaces it whole.
pub(crate) trait Sidecar: Sized + Send + Sync + 'static {
    /// Reads every file again. It may block, and changes nothing if it fails.
    fn reloaded(&self, command_line: &CommandLine) -> Result<Self>;

    fn is_ready(&self) -> impl Future<Output = bool> + Send;

    fn callee(&self) -> Option<&Callee>;
}

/// What lasts as long as the process.
pub(crate) struct Shared {
    pub log: Log,
    pub metrics: Metrics,
    pub receipts: Receipts,
    /// The proxies' calls, which may outlast their clients.
    pub calls: TaskTracker,
    is_stopping: AtomicBool,
}

pub(crate) struct Process {
    pub runtime: Runtime,
    pub shared: Arc<Shared>,
    output: Output,
    drain_timeout: Duration,
    probes: Option<Listener>,
}

/// The servers of one process.
pub(crate) struct Servers {
    pub main: Server,
    /// They outlast the main one, whose last tasks may still call onward.
    pub onward: Vec<Server>,
}

impl OperatingOptions {
    /// The options that a reload cannot change, and whether `new` has changed each.
    pub fn changes(&self, new: &Self) -> [(&'static str, bool); 4] {
        [
            ("--metrics-port", self.metrics_port != new.metrics_port),
            ("--metrics-host", self.metrics_host != new.metrics_host),
            ("--log-format", self.log_format != new.log_format),
            ("--drain-timeout", self.drain_timeout != new.drain_timeout),
        ]
    }
}

pub(crate) fn refuse_changes(
    changes: impl IntoIterator<Item = (&'static str, bool)>,
) -> Result<()> {
    match changes.into_iter().find(|(_, has_changed)| *has_changed) {
        Some((name, _)) => Err(Failure::invalid(format_args!(
            "{name} can change only with a restart"
        ))),
        None => Ok(()),
    }
}

impl Process {
    pub fn new(options: &OperatingOptions, output: Output) -> Result<Self> {
        if options.drain_timeout > LONGEST_DRAIN {
            return Err(Failure::invalid(
                "--drain-timeout must be from 0 seconds to a day",
            ));
        }
        let default_format = if output.json {
            LogFormat::Json
        } else {
            LogFormat::Text
        };
        let shared = Shared {
            log: Log::install(options.log_format.unwrap_or(default_format)),
            metrics: Metrics::new(),
            receipts: Receipts::new(),
            calls: TaskTracker::new(),
            is_stopping: AtomicBool::new(false),
        };
        let listen = |port| Listener::bind(&options.metrics_host, port);
        Ok(Self {
            runtime: tokio::runtime::Builder::new_multi_thread()
                .enable_all()
                .build()?,
            shared: Arc::new(shared),
            output,
            drain_timeout: options.drain_timeout,
            probes: options.metrics_port.map(listen).transpose()?,
        })
    }

    /// Prints `announcement` once it is serving, and returns the exit code.
    pub fn run<S: Sidecar>(
        self,
        sidecar: S,
        command_line: CommandLine,
        mut announcement: Fields,
        start: impl FnOnce(&Arc<ArcSwap<S>>) -> Result<Servers>,
    ) -> Result<u8> {
        let Self {
            runtime,
            shared,
            output,
            drain_timeout,
            probes,
        } = self;
        let current = Arc::new(ArcSwap::from_pointee(sidecar));
        let (stop, cut_off) = runtime.block_on(async {
            let mut signals = Signals::listen()?;
            let servers = start(&current)?;
            if let Some(listener) = probes {
                announcement.push((
                    "metrics_url",
                    format!("{}/metrics", listener.url("http")).into(),
                ));
                probes::start(listener, &current, &shared)?;
            }
            output.report(&announcement);

            let (reloading, reloading_shared) = (Arc::clone(&current), Arc::clone(&shared));
            let reload = move || reload(&reloading, &command_line, &reloading_shared.metrics);
            let stop = signals.until_stop(reload).await;
            let sidecar = current.load_full();
            let in_order = async {
                let cut_off = drain(&servers, &sidecar, &shared, drain_timeout).await;
                shared.receipts.until_saved().await;
                cut_off
            };
            let cut_off = tokio::select! {
                cut_off = in_order => cut_off,
                _ = signals.until_stop(|| ()) => Some("whatever was left at the second signal".into()),
            };
            Ok::<_, Failure>((stop, cut_off))
        })?;
        // That drops the tasks that are left, which writes their records.
        runtime.shutdown_timeout(Duration::from_secs(1));
        if let Some(what) = cut_off {
            tracing::warn!("the shutdown cut off {what}");
            return Ok(exit::FAILED);
        }
        Ok(stop.exit())
    }
}

fn reload<S: Sidecar>(current: &ArcSwap<S>, command_line: &CommandLine, metrics: &Metrics) {
    let reloaded = current.load_full().reloaded(command_line);
    metrics.count_reload(reloaded.is_ok());
    match reloaded {
        Ok(sidecar) => {
            current.store(Arc::new(sidecar));
            tracing::info!("reloaded the settings");
        }
        Err(failure) => {
            tracing::error!("the old settings stay, since the new ones are bad: {failure}")
        }
    }
}

/// Lets the requests in progress end, and says what is left when `time` is over.
async fn drain(
    servers: &Servers,
    sidecar: &Arc<impl Sidecar>,
    shared: &Shared,
    time: Duration,
) -> Option<String> {
    shared.is_stopping.store(true, Ordering::Relaxed);
    servers.main.stop_listening().await;
    let callee = sidecar.callee().inspect(|callee| callee.stop_queueing());
    let all_ended = async {
        servers.main.close().await;
        join_all(callee.map(Callee::until_idle)).await;
        join_all(servers.onward.iter().map(Server::close)).await;
        shared.calls.close();
        shared.calls.wait().await;
    };
    tokio::time::timeout(time, all_ended).await.err()?;
    let requests = callee.map_or(0, Callee::requests_in_progress) + shared.calls.len();
    let connections = servers.main.connections();
    (requests + connections > 0)
        .then(|| format!("{requests} unfinished request(s) and {connections} connection(s)"))
}
