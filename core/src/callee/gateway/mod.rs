//! A callee in front of an HTTP app: which requests reach the app, and as whose.

mod a2a;
mod a2a_methods;
mod body;
pub(crate) mod cards;
mod compression;
mod contexts;
mod hidden;
mod opening;
mod overrides;
pub(crate) mod proxy;
mod query;
mod rules;
mod separation;
mod sessions;
mod spellings;
mod views;

use std::fmt;

use zeroize::Zeroizing;

pub use rules::Rule;
pub(super) use separation::Separation;
pub(super) use sessions::UnknownSession;
pub(super) use views::View;

use self::a2a::Reading;
use self::body::Ambiguity;
use self::cards::{WELL_KNOWN_PATH, public_card};
use self::contexts::Contexts;
use self::sessions::Sessions;
use super::denial::{self, Denial};
use super::http::{Route, is_free_path};
use super::task::{InnerRequestFields, TaskRequestFields};
use super::{InvalidConfiguration, Request, RequestHead};
use crate::crypto::{self, Secret};
use crate::keys::VerifyingKey;
use crate::response::Reply;
use crate::sealed::InnerRequest;
use crate::shape::values::SecretBytes;

/// Whom an app serves. A request's user is its [`Request::user`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Users {
    /// This one alone, so the app need not tell users apart.
    One(VerifyingKey),
    /// Anyone whose chain grants the capability. **The app must tell them apart, or keep nothing.**
    /// The gateway keeps their A2A contexts and their MCP sessions apart.
    Many,
}

impl Users {
    /// Reads an operator's two settings, of which there must be exactly one.
    pub(crate) fn choose(user: Option<&str>, many: bool) -> Result<Self, InvalidConfiguration> {
        match (user, many) {
            (Some(key), false) => Ok(Self::One(key.parse()?)),
            (None, true) => Ok(Self::Many),
            _ => Err(InvalidConfiguration(
                "a gateway needs exactly one of two settings, or users could read each other's \
                 data: the key of its one user (`user`), or your word that the app tells users \
                 apart or keeps nothing (`manyUsers: true`)"
                    .into(),
            )),
        }
    }
}

/// Makes a callee take HTTP requests for an app, and no plain tasks. Only sealed calls carry them,
/// so it needs [`SealedCalls::Require`](super::SealedCalls::Require).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GatewayOptions {
    /// What every request must ask for. It joins a policy that is a list of capabilities.
    pub capability: String,
    /// Whom the app serves.
    pub users: Users,
    /// The further capabilities that some requests need: none.
    pub rules: Vec<Rule>,
    /// Whether the host sees each request before the app does, in a
    /// [`Step::Screen`](super::Step::Screen): no.
    pub screen: bool,
    /// The exact paths that anyone may reach, in the clear: none.
    pub public_paths: Vec<String>,
    /// An A2A agent card, whose [`public_card`] is served to anyone at the well-known path: none.
    /// With one, every request counts as A2A's, and needs a body that can be read in only one way.
    pub public_card: Option<Vec<u8>>,
    /// Whether a request may set up A2A push notifications, which leave in the clear: no.
    pub allow_push_notifications: bool,
}

shape! {
    /// An admitted HTTP request that has not reached the app yet.
    #[non_exhaustive]
    pub struct ScreenedRequest as ScreenFields [output] {
        /// Who asks.
        pub request: Request as TaskRequestFields,
        /// The request's line and headers.
        pub http: InnerRequest as InnerRequestFields,
        /// Its body.
        pub body: SecretBytes,
        /// The A2A method that it calls, in any version and binding, by its name in version 1.
        pub a2a_method: Option<String>,
        /// The MCP tool that it calls.
        pub mcp_tool: Option<String>,
    }
}

/// An HTTP request and its body.
pub(super) struct AppRequest<'a> {
    pub(super) http: &'a mut InnerRequest,
    pub(super) body: &'a mut Option<Zeroizing<Vec<u8>>>,
    pub(super) user: VerifyingKey,
}

impl GatewayOptions {
    /// The defaults that each field names.
    pub fn new(capability: impl Into<String>, users: Users) -> Self {
        Self {
            capability: capability.into(),
            users,
            rules: Vec::new(),
            screen: false,
            public_paths: Vec::new(),
            public_card: None,
            allow_push_notifications: false,
        }
    }

    /// Checks the options, and replaces the card with its public form.
    pub(super) fn settle(&mut self) -> Result<(), InvalidConfiguration> {
        if let Some(card) = &mut self.public_card {
            *card = public_card(card, self.allow_push_notifications)?.into_bytes();
        }
        (self.rules.iter()).try_for_each(|rule| rule.check_beside(self))?;
        let sentence = if self.capability.is_empty() {
            "a gateway needs a capability"
        } else if !self.public_paths.iter().all(|path| is_free_path(path)) {
            "a public path is one exact path, such as /health, and none of the protocol's own"
        } else {
            return Ok(());
        };
        Err(InvalidConfiguration(sentence.into()))
    }

    pub(super) fn route(&self, head: &RequestHead<'_>) -> Option<Route> {
        match &self.public_card {
            Some(card) if (head.method, head.path) == ("GET", WELL_KNOWN_PATH) => {
                let bytes = card.clone();
                Some(Route::Fixed(Reply { status: 200, bytes }))
            }
            _ => (self.public_paths.iter().any(|path| path == head.path)).then_some(Route::Public),
        }
    }

    pub(super) fn check_caller(&self, user: VerifyingKey, capability: &str) -> Result<(), Denial> {
        if self.users != Users::Many && self.users != Users::One(user) {
            return Err(denial::USER_NOT_SERVED.because("this agent serves one other user alone"));
        }
        // The policy may serve further capabilities, and none of those opens the app by itself.
        if capability != self.capability {
            let why = "this agent's policy serves HTTP requests under another capability";
            return Err(denial::SCOPE_NOT_PERMITTED.because(why));
        }
        Ok(())
    }

    /// Judges a request, and makes the IDs in it its user's own. `secret` is the workers' own.
    pub(super) fn prepare(
        &self,
        request: AppRequest<'_>,
        secret: &Secret,
    ) -> Result<Result<Separation, UnknownSession>, Denial> {
        let AppRequest { http, body, user } = request;
        let bytes = body.as_deref().map_or(&[][..], Vec::as_slice);
        let reading = self.read(http, bytes)?;
        self.check_encoded(http, bytes)?;
        if self.users != Users::Many {
            return Ok(Ok(Separation::default()));
        }
        let secret = secret.clone();
        let sessions = Sessions { user, secret };
        let untagged = sessions.untag(http, bytes);
        if let Err(unknown) = untagged.map_err(ambiguous("request for a session"))? {
            return Ok(Err(unknown));
        }
        let contexts = (reading.is_a2a || reading.may_be_a2a).then(|| Contexts::of(user));
        if let Some(contexts) = &contexts {
            contexts.scope_head(http);
            if reading.is_a2a && !reading.contexts.is_empty() {
                let random = *crypto::random().map_err(|error| denial::internal_error(&error))?;
                let scoped = contexts.scope_body(bytes, &reading.contexts, random);
                *body = Some(scoped.map_err(ambiguous("A2A request"))?);
            }
        }
        Ok(Ok(Separation::new(sessions, contexts)))
    }

    fn read<'a>(&self, request: &InnerRequest, body: &'a [u8]) -> Result<Reading<'a>, Denial> {
        let mut reading = Reading::of_head(request);
        let read = reading.add_body(request, body);
        reading.is_a2a |= self.public_card.is_some();
        if reading.is_a2a {
            read.map_err(ambiguous("A2A request"))?;
        }
        if reading.asks_for_push && !self.allow_push_notifications {
            let why = "this agent sends no push notifications, since they would not be sealed";
            return Err(denial::PUSH_NOTIFICATIONS_REFUSED.because(why));
        }
        // Without a card, any other app may be sent what only it can read.
        let may_hide = |word| read.is_err() && hidden::may_hold_a_call(request, body, word);
        if (self.users == Users::Many && may_hide("contextid"))
            || (!self.allow_push_notifications && may_hide("pushnotification"))
        {
            read.map_err(ambiguous("A2A request"))?;
        }
        Ok(reading)
    }

    /// Refuses what the app's parser may decode into an A2A call that we have not judged.
    fn check_encoded(&self, request: &InnerRequest, body: &[u8]) -> Result<(), Denial> {
        let judges_calls = self.users == Users::Many || !self.allow_push_notifications;
        if body.is_empty() || !judges_calls {
            return Ok(());
        }
        if body::declares(request, "json") && body::declares_other_charset(request) {
            return Err(ambiguous("JSON request")(body::NOT_UTF8));
        }
        if compression::hides_fields(request) {
            let (plain, text) = compression::undo(request, body).map_err(ambiguous("request"))?;
            if self.read(&plain, &text)?.is_a2a {
                return Err(ambiguous("A2A request")(body::COMPRESSED));
            }
        }
        Ok(())
    }

    /// The views of a request that the rules and the host must judge, in order.
    pub(super) fn views(&self, request: &InnerRequest, body: &[u8]) -> Result<Vec<View>, Denial> {
        if !self.screen && self.rules.is_empty() {
            return Ok(Vec::new());
        }
        let names_a_call = |rule: &Rule| rule.a2a_method.is_some() || rule.mcp_tool.is_some();
        let reads_calls = self.screen || self.rules.iter().any(names_a_call);
        views::of(request, body, reads_calls).map_err(|flaw| {
            let why = format!("this agent screens requests, and takes none with {flaw}");
            denial::AMBIGUOUS_REQUEST.because(why)
        })
    }
}

fn ambiguous(kind: &str) -> impl FnOnce(Ambiguity) -> Denial {
    move |flaw| {
        let why = format!("this agent takes no {kind} with {flaw}: send a JSON object in UTF-8");
        denial::AMBIGUOUS_REQUEST.because(why)
    }
}

impl fmt::Debug for ScreenedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScreenedRequest").finish_non_exhaustive()
    }
}
