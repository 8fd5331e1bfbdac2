//! Knowing MCP's requests, and telling a JSON-RPC client of a denial in its own terms.
//!
//! Python's MCP client ends a whole session at any exception from its HTTP client. A JSON-RPC error
//! fails only one call.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::http::{EVENT_STREAM, is_media_type};
use crate::json::{self, Document, Field, Value};
use crate::outcome::{Execution, STAGE_KEY, Stage};
use crate::sealed::{InnerRequest, InnerResponse};

/// Outside the range that JSON-RPC reserves, and from which MCP and A2A take their codes.
const DENIED: &str = "-31000";

/// The methods that open a session. Their denial leaves none to keep.
const OPENING_METHODS: [&str; 2] = ["initialize", "server/discover"];

/// Whether a request looks like one of either of MCP's HTTP transports.
pub(crate) fn is_mcp(request: &InnerRequest) -> bool {
    let opens_a_stream = request.method == "GET" && accepts(request, EVENT_STREAM);
    let is_older_message =
        request.method == "POST" && request.split_target().1.starts_with("?session_id=");
    is_streamable(request) || opens_a_stream || is_older_message
}

fn is_streamable(request: &InnerRequest) -> bool {
    let has = |name| request.values(name).next().is_some();
    has("mcp-protocol-version")
        || has("mcp-session-id")
        || (accepts(request, "application/json") && accepts(request, EVENT_STREAM))
}

fn accepts(request: &InnerRequest, media_type: &str) -> bool {
    (request.values("accept")).any(|all| all.split(',').any(|one| is_media_type(one, media_type)))
}

/// A JSON-RPC message. It is the application's JSON, with floats and of any size.
#[allow(missing_debug_implementations, reason = "a message is private")]
pub struct Message {
    method: Option<String>,
    /// A request's, as it was written. A notification and a response await no answer.
    id: Option<String>,
}

impl Message {
    /// `None` if the body is not one.
    pub fn read(body: &[u8]) -> Option<Self> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_slice(body).ok()?;
        let member = |name: &str| members.get(name).map(|value| value.get());
        let text = |name| serde_json::from_str::<String>(member(name)?).ok();
        let method = text("method");
        let id = member("id").filter(|_| method.is_some()).map(Into::into);
        (text("jsonrpc")? == "2.0").then_some(Self { method, id })
    }

    /// Whether `request`, whose body this is, belongs to an open session of Streamable HTTP. MCP's
    /// older transport takes answers only from the app's own stream.
    pub(crate) fn is_in_session(&self, request: &InnerRequest) -> bool {
        let opens = |method: &str| OPENING_METHODS.contains(&method);
        is_streamable(request) && !self.method.as_deref().is_some_and(opens)
    }

    /// The response that stands for a denial with this status and body, if the task never started.
    pub fn error(&self, status: u16, denial: &[u8]) -> Option<(InnerResponse, String)> {
        let denial = Document::parse(denial).ok()?;
        let error = denial.root().member("error")?;
        let stage = Stage::from_name(error.member(STAGE_KEY)?.escaped()?)?;
        if stage != Stage::Admission {
            return None;
        }
        let said = |name| Field::json_or_null(error.member(name).map(Value::text));
        let execution = Execution::NotStarted.as_str();
        let data = json::object(&[
            ("outcome", Field::Text("denied")),
            ("execution", Field::Text(execution)),
            ("stage", Field::Text(stage.as_str())),
            ("status", Field::Integer(status.into())),
            ("code", said("code")),
            ("message", said("message")),
            ("detail", said("detail")),
        ]);
        let code = error.member("code").and_then(Value::string);
        let sentence = format!(
            "the gateway denied the request, which did not run ({})",
            code.as_deref().unwrap_or("no code")
        );
        let error = json::object(&[
            ("code", Field::Json(DENIED)),
            ("message", Field::Text(&sentence)),
            ("data", Field::Json(&data)),
        ]);
        let body = json::object(&[
            ("jsonrpc", Field::Text("2.0")),
            ("id", Field::json_or_null(self.id.as_deref())),
            ("error", Field::Json(&error)),
        ]);
        // From the app, these two would mean that its token or its session is gone.
        let mut response = InnerResponse::new(match status {
            401 | 404 => 403,
            _ => status,
        });
        response.headers = vec![
            ("content-type".into(), "application/json".into()),
            ("ca2a-outcome".into(), "denied".into()),
            ("ca2a-execution".into(), execution.into()),
        ];
        Some((response, body))
    }
}
