//! A task for the sealed profile, checked before the network is touched.

use std::time::Duration;

use zeroize::Zeroizing;

use crate::caller::Task;
use crate::caller::http::RequestBuilder;
use crate::caller::task::FixedSecrets;
use crate::clock::{DEFAULT_TIMEOUT, check_long_lifetime};
use crate::crypto::{self, Secret};
use crate::failure::{NotSent, Reason};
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
}

/// What makes one request differ from every other.
pub(super) struct Secrets {
    pub(super) key_seed: Secret,
    pub(super) session: [u8; 32],
}

pub(in crate::caller) struct SealedTask {
    pub(in crate::caller) capability: String,
    pub(in crate::caller) http: Option<InnerRequest>,
    pub(in crate::caller) payload_sha256: Option<[u8; 32]>,
    pub(super) payload: Option<Zeroizing<Vec<u8>>>,
    pub(super) record_id: String,
    pub(super) parent_record_hash: Option<String>,
    pub(super) attest_caller: bool,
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
        agent: RequestBuilder,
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
            },
            payload_sha256: payload.as_ref().map(|payload| crypto::sha256(payload)),
            payload,
            record_id: task.take_record_id()?,
            http: task.http.map(check_request).transpose()?,
            fixed_secrets: task.fixed_secrets.map(Secrets::fixed).transpose()?,
            capability: task.capability,
            parent_record_hash: task.parent_record_hash,
            attest_caller: task.attest_caller,
            agent,
        })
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
    pub(super) fn fresh() -> Result<Self, NotSent> {
        Ok(Self {
            key_seed: crypto::random()?,
            session: *crypto::random()?,
        })
    }

    fn fixed(given: FixedSecrets) -> Result<Self, NotSent> {
        let sentence = "the key seed and the session must be 32 bytes each";
        let read = |bytes: Vec<u8>| {
            <[u8; 32]>::try_from(bytes).map_err(|_| NotSent::new(Reason::InvalidInput, sentence))
        };
        Ok(Self {
            key_seed: read(given.key_seed)?.into(),
            session: read(given.session)?,
        })
    }
}
