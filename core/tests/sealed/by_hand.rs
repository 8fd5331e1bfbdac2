//! Requests that are written by hand for our callee, and replies for our caller.

use ca2a_response::{Answer, Call, CallError, Caller, CallerOptions, Step, Trust};
use serde_json::{Value, json};

use crate::base::{self, TestClock};
use crate::host::Agent;
use crate::wire::{self, Puppet};

/// How a request ended: `accepted`, a denial's code and stage, or an unsigned reply's status.
pub type Ending = String;

impl Agent {
    pub fn terms(&self) -> Value {
        let url = format!("/.well-known/ca2a/channel?{}", wire::query_for_terms());
        let offer = self.finish(self.receive("GET", &url), Vec::new()).body;
        serde_json::from_slice::<Value>(&offer).unwrap()[wire::MEMBER]["terms"].take()
    }

    /// A request that holds exactly `plaintext`.
    pub fn seal(&self, plaintext: &[u8]) -> Vec<u8> {
        wire::seal_request(&self.terms(), 1, |_| plaintext.into()).0
    }

    /// A good head for key 1.
    pub fn head(&self, terms: &Value, session: &str) -> Value {
        json!({
            "callee": self.callee.public_key().to_string(),
            "signer": terms["signer"],
            "session": session,
            "challenge": terms["challenge"],
            "delegation_chain": chain_of(&base::identity(&[1])),
            "requested_capability": "read",
            "record_id": "r",
            "parent_record_hash": null,
            "caller_offer": null,
            "grant": null,
            "parent_request_sha256": null,
            "receipt": null,
        })
    }

    /// Serves a head that key 1 signed after `edit`, and then the records `tail`.
    pub fn serve_by_hand(&self, edit: impl FnOnce(&mut Value), tail: &[u8]) -> Ending {
        let terms = self.terms();
        let (request, key) = wire::seal_request(&terms, 1, |session| {
            let mut head = self.head(&terms, session);
            edit(&mut head);
            [&signed(&head), tail].concat()
        });
        let reply = self.serve(&request, Vec::new());
        if reply.status != 200 {
            return reply.status.to_string();
        }
        let verdict: Value =
            serde_json::from_slice(wire::first_record(&key.open(&reply.body))).unwrap();
        let error = &verdict["body"]["error"];
        match (
            error["code"].as_str(),
            error["ca2a_response_stage"].as_str(),
        ) {
            (Some(code), Some(stage)) => format!("{code} at {stage}"),
            _ => "accepted".into(),
        }
    }
}

pub fn chain_of(identity: &ca2a_response::Identity) -> Value {
    serde_json::from_str(&identity.chain().to_json()).unwrap()
}

pub fn signed(head: &Value) -> Vec<u8> {
    wire::signed(head.to_string().as_bytes(), &base::key(1))
}

/// A caller that trusts any key.
pub fn trusting_caller(clock: &std::sync::Arc<TestClock>) -> Caller {
    let options = CallerOptions::new(clock.clone());
    Caller::new(
        "http://agent",
        base::identity(&[1]),
        Trust::unattested(),
        options,
    )
    .unwrap()
}

/// Answers the GET that a call is at with what `reply` makes of its URL.
pub fn answer_get(
    (mut call, step): (Call, Step),
    reply: impl FnOnce(&str) -> Value,
) -> Result<(Call, Step), CallError> {
    let Step::Http(get) = step else {
        panic!("{step:?}")
    };
    let body = reply(&get.url).to_string().into_bytes();
    let step = call.advance(Answer::Reply { status: 200, body })?;
    Ok((call, step))
}

impl Puppet {
    /// Gives a call good terms, and opens what it posts.
    pub fn receive(&self, started: (Call, Step)) -> (Call, Vec<u8>, wire::ReplyKey) {
        let posted = answer_get(started, |url| self.answer(url, &self.terms()));
        let (call, post) = base::post_of(posted.unwrap());
        let (plaintext, key) = self.open(&post.body.unwrap());
        (call, plaintext, key)
    }
}
