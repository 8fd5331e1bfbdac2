//! A gateway, and HTTP requests for the app behind it.

use ca2a_response::callee::{self, GatewayOptions, Policy, SealedCalls, Users};
use ca2a_response::sealed::{InnerRequest, InnerResponse};
use ca2a_response::{CallError, SealedAccepted, Task};

use crate::base;
use crate::host::{Agent, Yield, judge};

pub type Headers<'a> = &'a [(&'a str, &'a str)];

/// The chain grants `read` and `write`. The policy serves `read`, `write` and `admin`.
pub fn gateway(configure: impl FnOnce(&mut GatewayOptions)) -> Agent {
    let mut gateway = GatewayOptions::new("read", Users::Many);
    configure(&mut gateway);
    Agent::with(|options| {
        options.sealed.calls = SealedCalls::Require;
        options.policy = Policy::Capabilities(vec!["write".into(), "admin".into()]);
        options.gateway = Some(gateway);
    })
}

pub fn owned(headers: Headers<'_>) -> Vec<(String, String)> {
    (headers.iter())
        .map(|&(name, value)| (name.into(), value.into()))
        .collect()
}

pub fn request(method: &str, target: &str, headers: Headers<'_>, body: impl AsRef<[u8]>) -> Task {
    let mut http = InnerRequest::new(method, target);
    http.headers = owned(headers);
    let mut task = Task::new("read");
    task.http = Some(http);
    task.payload = Some(body.as_ref().into());
    task
}

pub fn response(status: u16, headers: Headers<'_>) -> Yield {
    let mut response = InnerResponse::new(status);
    response.headers = owned(headers);
    callee::Answer::Response(response)
}

impl Agent {
    /// A call by the user who has that key.
    pub fn call_as(
        &self,
        user: u8,
        task: Task,
        yields: Vec<Yield>,
    ) -> Result<SealedAccepted, CallError> {
        let (call, request) = self.prepare_as(&self.caller_as(base::identity(&[user])), task);
        judge(call, &self.serve(&request, yields))
    }

    /// The request that the app got last, and its body.
    pub fn last_request(&self) -> (InnerRequest, String) {
        let started = self.started.borrow();
        let task = started.last().unwrap();
        let body = String::from_utf8_lossy(task.payload.as_deref().unwrap());
        (task.http.clone().unwrap(), body.into())
    }
}
