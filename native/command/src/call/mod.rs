//! `call`: one task, and its outcome.

mod arguments;
mod sealed_output;

use std::io;
use std::pin::{Pin, pin};

use ca2a_response::bridge::bad_input;
use ca2a_response::receipt::Receipt;
use ca2a_response::{Accepted, CallError, NotSent, Reason, Task};
use ca2a_response_tokio::{Client, SealedStream};
use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use serde_json::Value;
use tokio::{runtime, select, signal, task};

pub(crate) use self::arguments::Arguments;
use self::sealed_output::SealedOutput;
use crate::failure::{Failure, Kind, Result};
use crate::output::outcome::{describe_accepted, describe_error};
use crate::output::{Fields, Output, deliver, show_aside, warn};
use crate::receipt_folder::ReceiptFolder;
use crate::sidecar::logs::LogFormat;

mod exit {
    pub use crate::output::exit::{INTERRUPTED, OK};
    pub const DENIED: u8 = 3;
    pub const UNAUTHENTICATED: u8 = 4;
    pub const LOST: u8 = 5;
    pub const NOT_SENT: u8 = 6;
}

type Outcome = Result<Accepted, CallError>;

/// Ready once the user has pressed Ctrl-C.
type Interrupt<'a> = Pin<&'a mut dyn FusedFuture<Output = ()>>;

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    // An attester warns when it must wait for a busy service.
    LogFormat::Text.install();
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let print = if arguments.sealed {
        show_aside
    } else {
        show_somewhere
    };
    let mut interrupt = pin!(control_c().fuse());
    let report = runtime.block_on(call(arguments, interrupt.as_mut()));
    // A read, a name lookup or a write may still be blocked.
    runtime.shutdown_background();
    let Some((fields, code)) = report else {
        return Ok(exit::INTERRUPTED);
    };
    print(&output.format(&fields));
    Ok(match interrupt.is_terminated() {
        true => exit::INTERRUPTED,
        false => code,
    })
}

/// The task may have run, so its outcome must not be lost to a full disk.
fn show_somewhere(outcome: &str) {
    if let Err(failure) = deliver(outcome) {
        warn(&failure.sentence);
        show_aside(outcome);
    }
}

/// `None` if it is interrupted before there is a call.
async fn call(arguments: Arguments, mut interrupt: Interrupt<'_>) -> Option<(Fields, u8)> {
    let is_sealed = arguments.sealed;
    let wants_receipt = is_sealed && arguments.receipts.receipts.is_some();
    let prepare = move || {
        arguments.check_profile()?;
        let folder = arguments.receipts.folder(false)?;
        Ok((arguments.client()?, arguments.task()?, folder))
    };
    Some(match unless(interrupt.as_mut(), blocking(prepare)).await? {
        Ok((client, task, folder)) if is_sealed => {
            send_sealed(&client, task, folder, interrupt).await
        }
        Ok((client, task, _)) => send(&client, task, interrupt).await,
        Err(failure) => {
            let (mut fields, code) = describe(&Err(not_sent(failure)));
            fields.extend(wants_receipt.then_some(("receipt", Value::Null)));
            (fields, code)
        }
    })
}

async fn send(client: &Client, task: Task, interrupt: Interrupt<'_>) -> (Fields, u8) {
    let mut call = client.send_task(task);
    let outcome = unless(interrupt, &mut call).await;
    describe(&outcome.unwrap_or_else(|| Err(call.cancel())))
}

async fn send_sealed(
    client: &Client,
    task: Task,
    folder: Option<ReceiptFolder>,
    mut interrupt: Interrupt<'_>,
) -> (Fields, u8) {
    let (mut stream, mut output) = (client.stream_sealed_task(task), SealedOutput::new());
    let written = unless(interrupt.as_mut(), write_items(&mut stream, &mut output)).await;
    output.finish();
    if let Some(Err(error)) = written
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        show_aside(&format!("ca2a-response: cannot write the output: {error}"));
    }
    // A stream that has not ended is left here, which makes the call `lost`.
    let accepted = stream.accepted().map(|reply| reply.accepted.clone());
    let (mut fields, code) = describe(&accepted.ok_or_else(|| stream.cancel()));
    if let Some(folder) = folder {
        // The task has run, so not even a disk that has stalled may hide its outcome.
        let saved = unless(interrupt, save(folder, stream.receipt().cloned())).await;
        fields.extend(saved.unwrap_or_default());
    }
    (fields, code)
}

/// The stream keeps its own error.
async fn write_items(stream: &mut SealedStream, output: &mut SealedOutput) -> io::Result<()> {
    while let Ok(Some(items)) = stream.next_items().await {
        output.write(items).await?;
    }
    Ok(())
}

async fn save(folder: ReceiptFolder, receipt: Option<Receipt>) -> Fields {
    let Some(receipt) = receipt else {
        return vec![("receipt", Value::Null)];
    };
    match blocking(move || folder.save(&receipt)).await {
        Ok(path) => vec![("receipt", path.to_string_lossy().into())],
        Err(failure) => vec![
            ("receipt", Value::Null),
            ("receipt_error", failure.sentence.into()),
        ],
    }
}

/// On another thread, so that Ctrl-C is heard meanwhile.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    task::spawn_blocking(work).await.map_err(Failure::invalid)?
}

async fn unless<T>(interrupt: Interrupt<'_>, work: impl Future<Output = T>) -> Option<T> {
    if interrupt.is_terminated() {
        return None;
    }
    // In this order, the signal is caught before the work begins.
    select! {
        biased;
        () = interrupt => None,
        result = work => Some(result),
    }
}

async fn control_c() {
    if signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

fn not_sent(Failure { sentence, kind }: Failure) -> CallError {
    let reason = match kind {
        Kind::Reason(reason) => reason,
        _ => Reason::InvalidInput,
    };
    NotSent::from(bad_input(reason, sentence)).into()
}

fn describe(outcome: &Outcome) -> (Fields, u8) {
    let error = match outcome {
        Ok(accepted) => return (describe_accepted(accepted), exit::OK),
        Err(error) => error,
    };
    let code = match error {
        CallError::Denied(_) => exit::DENIED,
        CallError::UnauthenticatedReply(_) => exit::UNAUTHENTICATED,
        CallError::LostReply(_) => exit::LOST,
        CallError::NotSent(_) => exit::NOT_SENT,
    };
    (describe_error(error), code)
}
