//! The further capabilities that some requests need, as data.

use percent_encoding::percent_decode_str;

use super::views::View;
use super::{GatewayOptions, a2a_methods};
use crate::callee::InvalidConfiguration;

/// HTTP's own, and WebDAV's. Any other is more likely a slip, which would guard nothing.
const METHODS: [&str; 16] = [
    "GET",
    "HEAD",
    "POST",
    "PUT",
    "PATCH",
    "DELETE",
    "OPTIONS",
    "QUERY",
    "TRACE",
    "COPY",
    "LOCK",
    "MKCOL",
    "MOVE",
    "PROPFIND",
    "PROPPATCH",
    "UNLOCK",
];

/// A request that meets all of a rule's conditions needs its capability, besides the gateway's own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// What such a request needs. It joins a policy that is a list of capabilities.
    pub capability: String,
    /// An HTTP method. `GET` covers `HEAD` too.
    pub method: Option<String>,
    /// A path, which covers all below it, in every spelling that a common router takes for it.
    pub path: Option<String>,
    /// An A2A method, such as `CancelTask`, in any version and binding.
    pub a2a_method: Option<String>,
    /// The name of the tool in MCP's `tools/call`.
    pub mcp_tool: Option<String>,
}

impl Rule {
    /// A rule with no conditions yet.
    pub fn new(capability: impl Into<String>) -> Self {
        let capability = capability.into();
        Self {
            capability,
            ..Self::default()
        }
    }

    /// Refuses a rule that would guard nothing, or not what it seems to.
    pub fn check(&self) -> Result<(), InvalidConfiguration> {
        let conditions = [&self.method, &self.path, &self.a2a_method, &self.mcp_tool];
        let is_bad =
            |text: &Option<String>, is_bad: fn(&str) -> bool| text.as_deref().is_some_and(is_bad);
        let mistakes = [
            (self.capability.is_empty(), "a rule needs a capability"),
            (
                conditions.iter().all(|condition| condition.is_none()),
                "a rule needs a method, a path, an A2A method or an MCP tool",
            ),
            (
                conditions
                    .into_iter()
                    .flatten()
                    .any(|text| text.is_empty() || text.contains(['*', ',', ' '])),
                "each of a rule's conditions names one thing, with no space and no `*`: a path covers all below it",
            ),
            (
                is_bad(&self.method, |method| {
                    !METHODS.contains(&&*method.to_ascii_uppercase())
                }),
                "a rule's method is one HTTP method, such as DELETE",
            ),
            (
                is_bad(&self.path, |path| !is_plain_path(path)),
                "a rule's path starts with a slash, and has no query, placeholder or empty part",
            ),
            (
                is_bad(&self.a2a_method, |method| {
                    a2a_methods::named(method).is_none()
                }),
                "a rule's A2A method is one that A2A defines, such as SendMessage or CancelTask",
            ),
            (
                self.a2a_method.is_some() && self.mcp_tool.is_some(),
                "no request is for both an A2A method and an MCP tool: write a rule for each",
            ),
        ];
        match mistakes.into_iter().find(|(is_made, _)| *is_made) {
            Some((_, sentence)) => Err(InvalidConfiguration(sentence.into())),
            None => Ok(()),
        }
    }

    /// Refuses a rule that the gateway's other options would make idle.
    pub(super) fn check_beside(
        &self,
        gateway: &GatewayOptions,
    ) -> Result<(), InvalidConfiguration> {
        self.check()?;
        let covers = |public: &String| {
            let is_for_any_call = self.a2a_method.is_none() && self.mcp_tool.is_none();
            // A rule for the whole app is meant for its sealed calls.
            let part = self
                .path
                .as_deref()
                .filter(|path| is_for_any_call && *path != "/");
            part.is_some_and(|path| is_at_or_below(&public.to_lowercase(), path))
        };
        let sentence = if self.capability == gateway.capability {
            "a rule asks for the gateway's own capability, which every caller has"
        } else if gateway.public_paths.iter().any(covers) {
            "a rule covers a public path, which anyone may reach"
        } else {
            return Ok(());
        };
        Err(InvalidConfiguration(sentence.into()))
    }

    pub(in crate::callee) fn covers(&self, view: &View) -> bool {
        let holds = |condition: &Option<String>, test: &dyn Fn(&str) -> bool| {
            condition.as_deref().is_none_or(test)
        };
        let tool = view.mcp_tool.as_deref().unwrap_or_default();
        holds(&self.method, &|method| {
            method.eq_ignore_ascii_case(&view.route.method)
        }) && holds(&self.a2a_method, &|method| {
            a2a_methods::named(method) == view.a2a_method
        }) && holds(&self.mcp_tool, &|name| name.eq_ignore_ascii_case(tool))
            && holds(&self.path, &|path| is_at_or_below(&view.route.path(), path))
    }
}

fn is_plain_path(path: &str) -> bool {
    let is_placeholder = path.contains("/:") || path.contains(['{', '<']);
    let has_dots = path.split('/').any(|part| matches!(part, "." | ".."));
    path.starts_with('/')
        && !(is_placeholder
            || has_dots
            || path.contains("//")
            || path.contains(['?', '#', ';', '\\']))
}

/// One of a request's spellings is in lower case. Rails takes `/a.json` for `/a`.
fn is_at_or_below(path: &str, guarded: &str) -> bool {
    let guarded = percent_decode_str(guarded)
        .decode_utf8_lossy()
        .to_lowercase();
    (path.strip_prefix(guarded.trim_end_matches('/')))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '.']))
}
