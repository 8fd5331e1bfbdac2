//! Making a task of a client's request.

use std::time::Duration;

use ca2a_response::bridge::mcp::Message;
use ca2a_response::bridge::relay::{DocumentWatch, Places};
use ca2a_response::sealed::InnerRequest;
use ca2a_response::{CallError, Reason, Task};
use ca2a_response_tokio::http_parts::headers_from_http;
use http::Request;
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use crate::grants;
use crate::proxy::failures::not_sent;
use crate::proxy::{Proxy, guard};
use crate::sidecar::server::Peer;

const TIME_TO_DISCARD: Duration = Duration::from_secs(10);

/// What passing the response back needs to know of the request.
pub(super) struct Asked {
    pub method: String,
    pub target: String,
    pub places: Places,
    pub watch: Option<DocumentWatch>,
    /// The body, if it is JSON-RPC.
    pub message: Option<Message>,
}

/// A status, and an outcome that says that nothing was sent.
type Refusal = (u16, CallError);

pub(super) async fn read(
    proxy: &Proxy,
    peer: &Peer,
    request: Request<Incoming>,
) -> Result<(Task, Asked), Refusal> {
    let refused = |(status, sentence): guard::Refusal| {
        (status, not_sent(Reason::InvalidInput, sentence.into()))
    };
    let (head, body) = request.into_parts();
    let address = guard::address_of(&head, peer).map_err(refused)?;
    let sender = guard::sender_of(&head, peer, proxy).map_err(refused)?;
    let body = read_body(body, proxy.max_request_bytes).await?;
    proxy.logins.note(&address.target);

    let places = Places {
        agent_url: proxy.agent_url.clone(),
        proxy_url: address.origin,
    };
    let mut http = InnerRequest::new(head.method.as_str(), &address.target);
    let watch = DocumentWatch::new(&http, &body, places.clone());
    // A document that is rewritten must arrive whole.
    let is_document = watch.as_ref().is_some_and(DocumentWatch::is_expected);
    http.headers = headers_from_http(&head.headers);
    (http.headers).retain(|(name, _)| {
        name != "accept-encoding" && name != grants::HEADER && !(is_document && name == "range")
    });
    // Clients ask for compression without being told to, and a compressed secret's size tells of it.
    (http.headers).push(("accept-encoding".into(), "identity".into()));

    let (method, message) = (http.method.clone(), Message::read(&body));
    let mut task = proxy.task.clone().sent_by(sender);
    (task.http, task.payload) = (Some(http), Some(body).filter(|body| !body.is_empty()));
    Ok((
        task,
        Asked {
            method,
            target: address.target,
            places,
            watch,
            message,
        },
    ))
}

/// A body is held whole, because one signature covers it before any of it leaves.
async fn read_body(mut body: Incoming, limit: u64) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    loop {
        let length = bytes.len() as u64 + body.size_hint().lower();
        if length > limit {
            // A client that is still sending would get a reset, and not our answer.
            let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(tokio::time::timeout(TIME_TO_DISCARD, discard));
            let sentence = format!("the request's body has more than {limit} bytes");
            return Err((413, not_sent(Reason::TooLarge, sentence)));
        }
        bytes.reserve(Task::payload_capacity(length as usize) - bytes.len());
        match body.frame().await {
            None => return Ok(bytes),
            Some(Ok(frame)) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
            Some(Err(_)) => {
                return Err((
                    400,
                    not_sent(Reason::InvalidInput, "the request's body broke off".into()),
                ));
            }
        }
    }
}
