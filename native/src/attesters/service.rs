//! Requests to a vendor's service, a mirror or a cloud's metadata service.

use std::error::Error;
use std::time::Duration;
use std::{io, panic, thread};

use bytes::Bytes;
use ca2a_response::MAX_MESSAGE_BYTES;
use ca2a_response::bridge::explain_fault;
use ca2a_response::bridge::hardware::Pause;
use http::header::{CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tokio::time::error::Elapsed;
use tracing::warn;

use super::error::{AttesterError, Result};
use super::now;
use crate::{BoxError, Roots, fault_of};

const TIMEOUT: Duration = Duration::from_secs(10);
const OUR_NAME: &str = concat!("ca2a-response/", env!("CARGO_PKG_VERSION"));

/// GETs `url`, or POSTs `json` to it, and waits out a service that is busy. No redirect is followed
/// and no proxy is used.
pub(super) fn request(url: &str, json: Option<&str>, roots: &Roots) -> Result<Response<Bytes>> {
    let mut waited = Duration::ZERO;
    loop {
        let reply = block_on(exchange(url, json, roots))?.map_err(|error| {
            AttesterError::new(format_args!(
                "{url} gave no whole reply: {}",
                cause(&*error)
            ))
        })?;
        if reply.status() == StatusCode::OK {
            return Ok(reply);
        }
        let status = reply.status().as_u16();
        let refusal = format!("{url} answered with status {status}");
        let retry_after = (reply.headers().get(RETRY_AFTER)).and_then(|value| value.to_str().ok());
        let Some(pause) = Pause::after(status, retry_after, waited, now()) else {
            return Err(AttesterError::new(refusal));
        };
        let seconds = pause.time.as_secs();
        if !pause.is_worth_waiting {
            let sentence = format!("{refusal}, and is busy for another {seconds} s");
            return Err(AttesterError::busy(sentence, pause.time));
        }
        if waited.is_zero() {
            warn!("{refusal}, and will be asked again in {seconds} s");
        }
        thread::sleep(pause.time);
        waited += pause.time;
    }
}

/// Runs `work` on a thread and a runtime of its own. The calling thread may be a runtime's, which
/// cannot start another, and a runtime that was kept would not survive a fork.
fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> io::Result<T> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let output = runtime.block_on(work);
        // Dropping it would wait for a name lookup that has timed out.
        runtime.shutdown_background();
        Ok(output)
    };
    thread::scope(|scope| {
        let runner = thread::Builder::new().spawn_scoped(scope, run)?;
        runner.join().unwrap_or_else(|e| panic::resume_unwind(e))
    })
}

async fn exchange(
    url: &str,
    json: Option<&str>,
    roots: &Roots,
) -> Result<Response<Bytes>, BoxError> {
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(roots.client_config(url)?)
        .https_or_http()
        .enable_http1()
        .build();
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let head = match json {
        Some(_) => Request::post(url).header(CONTENT_TYPE, "application/json"),
        None => Request::get(url),
    };
    let body = Full::<Bytes>::from(json.unwrap_or_default().to_owned());
    let request = head.header(USER_AGENT, OUR_NAME).body(body)?;
    let reply = async {
        let (head, body) = client.request(request).await?.into_parts();
        let body = match head.status {
            StatusCode::OK => (Limited::new(body, MAX_MESSAGE_BYTES).collect().await?).to_bytes(),
            _ => Bytes::new(),
        };
        Ok::<_, BoxError>(Response::from_parts(head, body))
    };
    tokio::time::timeout(TIMEOUT, reply).await?
}

/// In our own words, since a library's may quote the service.
fn cause(error: &(dyn Error + 'static)) -> String {
    if error.is::<Elapsed>() {
        format!("it took more than {} s", TIMEOUT.as_secs())
    } else if error.is::<LengthLimitError>() {
        format!("it sent more than {} MiB", MAX_MESSAGE_BYTES >> 20)
    } else {
        explain_fault(fault_of(error), "the trusted roots".into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_request_may_block_a_runtimes_only_thread() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let mut head = BufReader::new(&stream).lines();
            while !head.next().unwrap().unwrap().is_empty() {}
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok")
        });
        assert_eq!(request(&url, None, &Roots::default()).unwrap().body(), "ok");
    }
}
