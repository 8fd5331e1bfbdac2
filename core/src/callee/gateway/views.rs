//! The ways in which an app may read a request. Rules and a host's screen judge each of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::body::{self, Ambiguity, each_child, each_object};
use super::{a2a_methods, spellings};
use crate::sealed::InnerRequest;

/// A screen is asked about each of them in each spelling.
const MAX_CALLS: usize = 16;
const MAX_INHERITANCE: usize = 4;

/// One spelling of a request, and one of the calls that it makes.
pub(in crate::callee) struct View {
    /// A method and a path alone, since one request may have hundreds of views.
    pub(super) route: Arc<InnerRequest>,
    pub(in crate::callee) a2a_method: Option<&'static str>,
    pub(in crate::callee) mcp_tool: Option<String>,
}

impl View {
    /// The whole request in this spelling.
    pub(in crate::callee) fn respell(&self, request: &InnerRequest) -> InnerRequest {
        InnerRequest {
            method: self.route.method.clone(),
            target: [&self.route.target, request.split_target().1].concat(),
            headers: request.headers.clone(),
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Call {
    A2aMethod(&'static str),
    McpTool(String),
}

/// Unless it `reads_calls`, it leaves the calls in the body out.
pub(super) fn of(
    request: &InnerRequest,
    body: &[u8],
    reads_calls: bool,
) -> Result<Vec<View>, Ambiguity> {
    let spellings = spellings::of(request, body)?;
    let in_body = calls_in_body(request, if reads_calls { body } else { &[] })?;
    let mut views = Vec::new();
    for route in spellings.into_iter().map(Arc::new) {
        let mut calls = in_body.clone();
        calls.extend(a2a_methods::of_route(&route).map(Call::A2aMethod));
        let view = |a2a_method, mcp_tool| View {
            route: Arc::clone(&route),
            a2a_method,
            mcp_tool,
        };
        if calls.is_empty() {
            views.push(view(None, None));
        }
        views.extend(calls.into_iter().map(|call| match call {
            Call::A2aMethod(method) => view(Some(method), None),
            Call::McpTool(tool) => view(None, Some(tool)),
        }));
    }
    Ok(views)
}

/// A batch makes several calls. So does a repeated member, since parsers differ in which they keep.
fn calls_in_body(request: &InnerRequest, body: &[u8]) -> Result<BTreeSet<Call>, Ambiguity> {
    let mut calls = BTreeSet::new();
    let mut add = |call| {
        calls.insert(call);
        (calls.len() <= MAX_CALLS)
            .then_some(())
            .ok_or("more than 16 different calls in its body")
    };
    let read = body::each_call(request, body, |message| {
        let mut calls_tool = false;
        each_member(message, "method", 0, &mut |method| {
            let method: String = serde_json::from_str(method).unwrap_or_default();
            calls_tool |= method == "tools/call";
            a2a_methods::named(&method).map_or(Ok(()), |method| add(Call::A2aMethod(method)))
        })?;
        match calls_tool {
            true => each_tool(message, |tool| add(Call::McpTool(tool))),
            false => Ok(()),
        }
    });
    match read {
        Err(flaw) if body::may_name_a_method(request, body) => Err(flaw),
        _ => Ok(calls),
    }
}

fn each_tool(
    message: &str,
    mut visit: impl FnMut(String) -> Result<(), Ambiguity>,
) -> Result<(), Ambiguity> {
    // JavaScript would make the name "a" of ["a"], and some servers take `params` by position.
    const UNNAMED: Ambiguity = "a call of a tool that is not named by a string in its `params`";
    each_member(
        message,
        "params",
        0,
        &mut |params| match params.starts_with('{') {
            true => each_member(params, "name", 0, &mut |name| {
                visit(serde_json::from_str(name).map_err(|_| UNNAMED)?)
            }),
            false => Err(UNNAMED),
        },
    )
}

/// Shows `visit` each value of this member, also one that JavaScript inherits from a `__proto__`.
fn each_member<'a>(
    object: &'a str,
    wanted: &str,
    depth: usize,
    visit: &mut dyn FnMut(&'a str) -> Result<(), Ambiguity>,
) -> Result<(), Ambiguity> {
    each_child(object, |name, value| match name {
        _ if name == wanted => visit(value),
        "proto" if depth == MAX_INHERITANCE => Err("objects that are nested beyond any use"),
        "proto" => each_object(value, |parent| {
            each_member(parent, wanted, depth + 1, visit)
        }),
        _ => Ok(()),
    })
}
