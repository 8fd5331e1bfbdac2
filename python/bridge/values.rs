//! The values that shapes are made of, as Python objects.

use std::sync::Arc;

use ca2a_response::Reason;
use ca2a_response::bridge::values::{
    Bytes, CanonicalJson, JsonInput, LongBytes, ReplyBytes, SecretBytes, Status, StoreWords,
    Timespan,
};
use ca2a_response::bridge::{IdentityHandle, PeerHandle};
use ca2a_response::callee::Store;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyList};

use crate::argument::{self, Seconds};
use crate::callee::MemoryStore;
use crate::chain::Chain;
use crate::decode::LazyJson;
use crate::encode::{self, Purpose};
use crate::error::{Error, Result};
use crate::identity::Identity;
use crate::input::{FromPython, Label};
use crate::keys::ChannelKey;
use crate::output::{Any, ToPython};
use crate::peer::{Peer, Trust};

macro_rules! from_python {
    ($($type:ty: |$value:ident, $label:pat_param| $read:expr;)+) => {$(
        impl FromPython for $type {
            fn from_python($value: &Any<'_>, $label: Label) -> Result<Self> {
                Ok($read)
            }
        }
    )+};
}

from_python! {
    String: |value, label| argument::text(label, value)?.to_owned();
    bool: |value, label| argument::instance::<PyBool>(label.name(), "a bool", value)?.is_true();
    u64: |value, label| value.extract().map_err(|_| {
        let sentence = format!("{} must be a non-negative int", label.name());
        Error::invalid_input(Reason::InvalidInput, sentence)
    })?;
    Bytes: |value, label| argument::bytes(label, value)?.into_owned();
    LongBytes: |value, label| Self(argument::long_bytes(label, value)?);
    SecretBytes: |value, label| Bytes::from_python(value, label)?.into();
    ReplyBytes: |value, _| Self(argument::as_long_bytes(value).unwrap_or_default());
    JsonInput: |value, _| Self(encode::text_or_object(value, Purpose::Input("the message"))?.into());
    Status: |value, _| argument::status(value);
    Timespan: |value, _| value.extract::<Seconds>()?.0;
    StoreWords: |value, _| Self(value.extract()?);
    Store: |value, _| match value.cast::<MemoryStore>() {
        Ok(memory) => Self::Memory(memory.get().0.clone()),
        Err(_) => Self::Host,
    };
    Arc<IdentityHandle>: |value, label| {
        let identity = argument::instance::<Identity>(label, "an Identity", value)?;
        Self::new(IdentityHandle(identity.get().0.clone()))
    };
    ca2a_response::Trust: |value, label| {
        argument::instance::<Trust>(label, "a Trust", value)?.get().0.clone()
    };
    ca2a_response::ChannelKey: |value, label| {
        argument::instance::<ChannelKey>(label, "a ChannelKey", value)?.get().0.clone()
    };
}

impl<T: FromPython> FromPython for Option<T> {
    fn from_python(value: &Any<'_>, label: Label) -> Result<Self> {
        (!value.is_none())
            .then(|| T::from_python(value, label))
            .transpose()
    }
}

impl<T: FromPython> FromPython for Vec<T> {
    fn from_python(value: &Any<'_>, label: Label) -> Result<Self> {
        let items = argument::instance::<PyList>(label, "a list", value)?.iter();
        let label = Label::Item(label.name());
        items.map(|item| T::from_python(&item, label)).collect()
    }
}

macro_rules! to_python {
    ($($type:ty: |$value:ident| $object:expr;)+) => {$(
        impl ToPython for $type {
            fn to_python(self, py: Python<'_>) -> PyResult<Any<'_>> {
                let $value = self;
                $object.into_bound_py_any(py)
            }
        }
    )+};
}

to_python! {
    String: |text| text;
    bool: |truth| truth;
    u16: |number| number;
    Status: |status| status.0;
    u64: |number| number;
    Bytes: |bytes| bytes;
    CanonicalJson: |json| LazyJson::new(json.0);
    Timespan: |time| time.0.as_secs_f64();
    StoreWords: |words| words.0;
    Arc<PeerHandle>: |handle| Peer(handle.0.clone());
    Arc<IdentityHandle>: |handle| Identity(handle.0.clone());
    ca2a_response::Chain: |chain| Chain(chain);
}

impl ToPython for SecretBytes {
    fn to_python(mut self, py: Python<'_>) -> PyResult<Any<'_>> {
        let copy = PyBytes::new(py, &self);
        // `Zeroizing` wipes a vector's spare room in bulk, but its contents byte by byte.
        self.clear();
        Ok(copy.into_any())
    }
}

impl<T: ToPython> ToPython for Option<T> {
    fn to_python(self, py: Python<'_>) -> PyResult<Any<'_>> {
        self.map_or_else(|| Ok(py.None().into_bound(py)), |value| value.to_python(py))
    }
}

impl<T: ToPython> ToPython for Vec<T> {
    fn to_python(self, py: Python<'_>) -> PyResult<Any<'_>> {
        let items: PyResult<Vec<_>> = self.into_iter().map(|item| item.to_python(py)).collect();
        items?.into_bound_py_any(py)
    }
}
