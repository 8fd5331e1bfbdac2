//! Ctrl-C, for the subcommands that have nothing to report when they are stopped.

use std::{io, process, thread};

use crate::draft;
use crate::output::exit;

/// From now on Ctrl-C removes each unfinished file and ends the process, whatever it is waiting for.
pub(crate) fn exit_on_ctrl_c() -> io::Result<()> {
    let runtime = (tokio::runtime::Builder::new_current_thread().enable_io()).build()?;
    let mut ctrl_c = {
        let _context = runtime.enter();
        listen()?
    };
    thread::Builder::new().spawn(move || {
        runtime.block_on(ctrl_c.recv());
        let _no_more_drafts = draft::abandon_all();
        process::exit(exit::INTERRUPTED.into())
    })?;
    Ok(())
}

#[cfg(unix)]
fn listen() -> io::Result<tokio::signal::unix::Signal> {
    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())
}

#[cfg(windows)]
fn listen() -> io::Result<tokio::signal::windows::CtrlC> {
    tokio::signal::windows::ctrl_c()
}
