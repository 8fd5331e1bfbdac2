//! State as plain bytes, for a host whose garbage collector cannot be relied on to free a handle.
//!
//! The bytes hold secrets and vouch for an appraisal. The host keeps them private and in memory:
//! they are not a stored format, and they carry no process ID, so the host must be unable to fork.

use std::sync::Arc;
use std::time::Duration;

use zeroize::{Zeroize as _, Zeroizing};

use super::{Once, Spent};
use crate::clock::{Clock, Deadline, Timestamp};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::outcome::Authentication;
use crate::peer::{Assurance, Peer};
use crate::process::Process;
use crate::response::{PendingResponse, Responder, ResponseKey};

/// A value that a host can hold as bytes.
pub trait Plain: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(from: &mut Reader<'_>) -> Option<Self>;
}

pub struct Reader<'a> {
    bytes: &'a [u8],
    clock: &'a Arc<dyn Clock>,
}

/// Starts every value, so that wiped bytes hold none.
const PRESENT: u8 = 1;

pub fn store(value: &impl Plain) -> Zeroizing<Vec<u8>> {
    // Room for all but a very long measurement, since growing would leave a copy of a secret.
    let mut out = Zeroizing::new(Vec::with_capacity(512));
    out.push(PRESENT);
    value.write(&mut out);
    out
}

pub fn load<T: Plain>(bytes: &[u8], clock: &Arc<dyn Clock>) -> Result<T, Spent> {
    let value = Option::read(&mut Reader { bytes, clock });
    value.flatten().ok_or(Spent::AlreadyUsed)
}

/// Lends `bytes` to `work` as a [`Once`], and wipes them if it takes the value.
pub fn use_once<T: Plain, R>(
    bytes: &mut [u8],
    clock: &Arc<dyn Clock>,
    work: impl FnOnce(&Once<T>) -> R,
) -> Result<R, Spent> {
    let once = Once::new(load(bytes, clock)?);
    let result = work(&once);
    if once.take().is_err() {
        bytes.zeroize();
    }
    Ok(result)
}

impl<const N: usize> Plain for [u8; N] {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        from.bytes.split_off(..N)?.try_into().ok()
    }
}

impl<T: Plain> Plain for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.as_ref().map_or(0, |_| PRESENT));
        if let Some(value) = self {
            value.write(out);
        }
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        match <[u8; 1]>::read(from)? {
            [PRESENT] => T::read(from).map(Some),
            _ => Some(None),
        }
    }
}

impl Plain for String {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().to_le_bytes().write(out);
        out.extend_from_slice(self.as_bytes());
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let length = usize::from_le_bytes(Plain::read(from)?);
        let text = str::from_utf8(from.bytes.split_off(..length)?).ok()?;
        Some(text.to_owned())
    }
}

impl Plain for Duration {
    fn write(&self, out: &mut Vec<u8>) {
        self.as_secs().to_le_bytes().write(out);
        self.subsec_nanos().to_le_bytes().write(out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let seconds = Self::from_secs(u64::from_le_bytes(Plain::read(from)?));
        let nanos = u32::from_le_bytes(Plain::read(from)?);
        seconds.checked_add(Self::from_nanos(nanos.into()))
    }
}

impl Plain for Deadline {
    fn write(&self, out: &mut Vec<u8>) {
        for time in [self.started.monotonic, self.started.unix, self.lifetime] {
            time.write(out);
        }
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let started = Timestamp {
            monotonic: Plain::read(from)?,
            unix: Plain::read(from)?,
        };
        let lifetime = Plain::read(from)?;
        Some(Self::since(started, lifetime, Arc::clone(from.clock)))
    }
}

impl Plain for Assurance {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let [written] = <[u8; 1]>::read(from)?;
        [Self::None, Self::Pinned, Self::Hardware]
            .into_iter()
            .find(|assurance| *assurance as u8 == written)
    }
}

/// With its public half, which costs a scalar multiplication to derive.
impl Plain for ChannelKey {
    fn write(&self, out: &mut Vec<u8>) {
        self.secret.as_bytes().write(out);
        self.public.0.write(out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Some(Self {
            secret: <[u8; 32]>::read(from)?.into(),
            public: ChannelPublicKey(Plain::read(from)?),
        })
    }
}

impl Plain for Peer {
    fn write(&self, out: &mut Vec<u8>) {
        self.key.0.write(out);
        self.assurance.write(out);
        self.measurement.write(out);
        self.challenge.write(out);
        self.signer.map(|signer| signer.0).write(out);
        self.expiry.write(out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Some(Self {
            key: ChannelPublicKey(Plain::read(from)?),
            assurance: Plain::read(from)?,
            measurement: Plain::read(from)?,
            challenge: Plain::read(from)?,
            signer: Option::read(from)?.map(crate::keys::VerifyingKey),
            expiry: Plain::read(from)?,
        })
    }
}

impl Plain for ResponseKey {
    fn write(&self, out: &mut Vec<u8>) {
        self.key.write(out);
        self.request_sha256.write(out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Some(Self {
            key: Zeroizing::new(Plain::read(from)?),
            request_sha256: Plain::read(from)?,
        })
    }
}

impl Plain for Responder {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Plain::read(from).map(Self)
    }
}

impl Plain for PendingResponse {
    fn write(&self, out: &mut Vec<u8>) {
        self.key.write(out);
        self.authentication.peer_key.0.write(out);
        self.authentication.assurance.write(out);
        self.authentication.measurement.write(out);
        self.deadline.write(out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let key = ResponseKey::read(from)?;
        Some(Self {
            authentication: Authentication {
                peer_key: ChannelPublicKey(Plain::read(from)?),
                assurance: Plain::read(from)?,
                measurement: Plain::read(from)?,
                request_sha256: key.request_sha256,
            },
            key,
            deadline: Plain::read(from)?,
            process: Process::current(),
        })
    }
}
