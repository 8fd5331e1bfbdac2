//! A task for the sealed profile, checked before the network is touched.

use std::time::Duration;

use zeroize::Zeroizing;

use crate::caller::http::RequestBuilder;
use crate::caller::task::FixedSecrets;
use crate::caller::{Caller, Task};
use crate::clock::{DEFAULT_TIMEOUT, Deadline, check_long_lifetime};
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelKey;
use crate::sealed::cipher::KeySeed;
use crate::sealed::{DEFAULT_MAX_DATA_BYTES, InnerRequest};

const LONG_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// When the application gets the output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::caller) enum Release {
    AtTheEnd,
    AsItComes,
}

/// How the reply is read.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) release: Release,
    pub(super) idle_timeout: Duration,
    pub(super) max_output_bytes: u64,
    /// Nobody chose the call's timeout, so an event stream may outlast it.
    pub(super) has_default_timeout: bool,
}

/// A test vector's secrets, in place of fresh ones.
pub(super) struct Secrets {
    handshake_key: ChannelKey,
    pub(super) key_seed: KeySeed,
}

/// What a task's grant will say.
pub(super) struct Grant {
    pub(super) scope: Vec<String>,
    pub(super) not_after: u64,
}

pub(in crate::caller) struct SealedTask {
    pub(in crate::caller) capability: String,
    pub(in crate::caller) http: Option<InnerRequest>,
    pub(in crate::caller) payload: Option<Zeroizing<Vec<u8>>>,
    pub(super) record_id: String,
    pub(super) parent_record_hash: Option<String>,
    pub(super) attest_caller: bool,
    pub(super) grant: Option<Grant>,
    pub(super) wants_receipt: bool,
    pub(super) fixed_secrets: Option<Secrets>,
    pub(super) limits: Limits,
    pub(super) agent: RequestBuilder,
}

impl SealedTask {
    /// The time for the whole call.
    pub(in crate::caller) fn timeout(task: &Task, release: Release) -> Result<Duration, NotSent> {
        let default = match (release, &task.http) {
            (Release::AtTheEnd, None) => DEFAULT_TIMEOUT,
            _ => LONG_TIMEOUT,
        };
        Ok(check_long_lifetime(
            "the timeout",
            task.timeout.unwrap_or(default),
        )?)
    }

    pub(in crate::caller) fn new(
        mut task: Task,
        release: Release,
        caller: &Caller,
        deadline: &Deadline,
    ) -> Result<Self, NotSent> {
        let payload = task.payload.take().map(Zeroizing::new);
        if task.message_fields.is_some() {
            let sentence = "only a base call has message fields";
            return Err(NotSent::new(Reason::InvalidInput, sentence));
        }
        let idle_timeout = task.idle_timeout.unwrap_or(IDLE_TIMEOUT);
        Ok(Self {
            limits: Limits {
                release,
                idle_timeout: check_long_lifetime("the idle timeout", idle_timeout)?,
                max_output_bytes: task.max_output_bytes.unwrap_or(DEFAULT_MAX_DATA_BYTES),
                has_default_timeout: task.timeout.is_none(),
            },
            payload,
            grant: Grant::of(&mut task, caller, deadline)?,
            wants_receipt: task.receipt,
            record_id: task.take_record_id()?,
            http: task.http.map(check_request).transpose()?,
            fixed_secrets: task.fixed_secrets.map(Secrets::read).transpose()?,
            capability: task.capability,
            parent_record_hash: task.parent_record_hash,
            attest_caller: task.attest_caller,
            agent: caller.0.requests.clone(),
        })
    }

    pub(in crate::caller) fn fixed_handshake_key(&self) -> Option<ChannelKey> {
        Some(self.fixed_secrets.as_ref()?.handshake_key.clone())
    }
}

impl Grant {
    fn of(task: &mut Task, caller: &Caller, deadline: &Deadline) -> Result<Option<Self>, NotSent> {
        let refuse = |sentence| Err(NotSent::new(Reason::InvalidInput, sentence));
        let (scope, lifetime) = match (task.grant.take(), task.grant_lifetime) {
            (None, None) => return Ok(None),
            (None, Some(_)) => return refuse("a grant's lifetime needs a grant"),
            (Some(_), Some(Duration::ZERO)) => {
                return refuse("a grant's lifetime must be more than 0");
            }
            (Some(scope), _) if scope.is_empty() => return refuse("a grant needs a capability"),
            (Some(scope), lifetime) => (scope, lifetime.unwrap_or(deadline.lifetime)),
        };
        if caller.0.trust.is_unattested() {
            let sentence = "a grant needs a trust policy that pins or appraises the agent, since \
                an unattested key may be an attacker's";
            return Err(NotSent::new(Reason::InvalidPolicy, sentence));
        }
        let not_after = deadline.started.unix.saturating_add(lifetime).as_secs();
        Ok(Some(Self { scope, not_after }))
    }
}

fn check_request(http: InnerRequest) -> Result<InnerRequest, NotSent> {
    (http.for_sending())
        .map_err(|flaw| NotSent::new(Reason::InvalidInput, format!("the HTTP request {flaw}")))
}

impl Limits {
    /// How much of a reply a host that cannot stream may hold: the output, its chunks' overhead,
    /// and room for the verdict and padding. It fits every language's arrays.
    pub(super) fn whole_reply_bytes(self) -> u64 {
        let output = self.max_output_bytes.min(1 << 30);
        output + output / 64 + (4 << 20)
    }
}

impl Secrets {
    fn read(given: FixedSecrets) -> Result<Self, NotSent> {
        let key_seed = <[u8; 64]>::try_from(given.key_seed)
            .map_err(|_| NotSent::new(Reason::InvalidInput, "the key seed must be 64 bytes"))?;
        Ok(Self {
            handshake_key: ChannelKey::from_bytes(&given.handshake_secret)?,
            key_seed: key_seed.into(),
        })
    }
}
