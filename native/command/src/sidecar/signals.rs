//! The signals that stop a sidecar, and the one that reloads it.

use std::io;

use crate::output::exit;

#[derive(Clone, Copy)]
pub(super) enum Stop {
    Interrupt,
    #[cfg(unix)]
    Terminate,
}

#[cfg(unix)]
pub(super) struct Signals([tokio::signal::unix::Signal; 3]);

#[cfg(unix)]
impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    /// `reload` runs at each SIGHUP, one at a time, on a thread that may block.
    pub(super) async fn until_stop(&mut self, reload: impl Fn() + Send + Sync + 'static) -> Stop {
        let ([interrupt, terminate, hangup], reload) = (&mut self.0, std::sync::Arc::new(reload));
        let reloading = async {
            while hangup.recv().await.is_some() {
                let reload = std::sync::Arc::clone(&reload);
                // After a panic, the old settings stay.
                _ = tokio::task::spawn_blocking(move || reload()).await;
            }
        };
        tokio::select! {
            _ = interrupt.recv() => Stop::Interrupt,
            _ = terminate.recv() => Stop::Terminate,
            () = reloading => Stop::Terminate,
        }
    }
}

#[cfg(windows)]
pub(super) struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    /// Windows has no signal for a reload.
    pub(super) async fn until_stop(&mut self, _reload: impl Fn()) -> Stop {
        self.0.recv().await;
        Stop::Interrupt
    }
}

impl Stop {
    /// Tells a supervisor that this signal ended the process.
    pub(super) fn exit(self) -> u8 {
        match self {
            Self::Interrupt => exit::INTERRUPTED,
            #[cfg(unix)]
            Self::Terminate => {
                // The first process of a container cannot be ended by a signal, and just exits.
                if std::process::id() != 1 {
                    _ = signal_hook::low_level::emulate_default_handler(
                        signal_hook::consts::SIGTERM,
                    );
                }
                exit::OK
            }
        }
    }
}
