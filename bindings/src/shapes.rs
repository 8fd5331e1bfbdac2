//! Teaches UniFFI the core's shapes, and the values that they are made of.

use std::sync::Arc;

use ca2a_response::bridge::shapes::*;
use ca2a_response::bridge::values::*;
use ca2a_response::bridge::{IdentityHandle, PeerHandle};

macro_rules! remote {
    ($ways:tt struct $name:ident $fields:tt) => {
        #[uniffi::remote(Record)]
        struct $name $fields
    };
    ($ways:tt enum BridgeError $variants:tt) => {
        #[uniffi::remote(Error)]
        enum BridgeError $variants
    };
    ($ways:tt enum RevocationError $variants:tt) => {
        #[uniffi::remote(Error)]
        enum RevocationError $variants
    };
    ($ways:tt enum $name:ident $variants:tt) => {
        #[uniffi::remote(Enum)]
        enum $name $variants
    };
    ($ways:tt names $name:ident { $($variant:ident = $text:literal,)+ }) => {
        remote!($ways enum $name { $($variant,)+ });
    };
}

ca2a_response::caller_shapes!(remote);
ca2a_response::revocation_shapes!(remote);

#[uniffi::remote(Object)]
struct PeerHandle;

#[uniffi::remote(Object)]
struct IdentityHandle;

// UniFFI wants both directions of every value. The lift of one that a host passes in must not
// fail, because Swift would trap in a function that cannot throw.

uniffi::custom_type!(Timespan, f64, {
    remote,
    lower: |time| time.0.as_secs_f64(),
    try_lift: |seconds| Ok(Timespan::from_seconds(seconds)),
});

uniffi::custom_type!(Status, i64, {
    remote,
    lower: |status| status.0.into(),
    try_lift: |status| Ok(Status::from_integer(status)),
});

uniffi::custom_type!(LongBytes, Bytes, {
    remote,
    lower: |bytes| bytes.0,
    try_lift: |bytes| Ok(LongBytes(bytes)),
});

uniffi::custom_type!(JsonInput, Bytes, {
    remote,
    lower: |json| json.0,
    try_lift: |bytes| Ok(JsonInput(bytes)),
});

uniffi::custom_type!(ReplyBytes, Bytes, {
    remote,
    lower: |body| body.0,
    try_lift: |bytes| Ok(ReplyBytes(bytes)),
});

// An output only: no function takes one.
uniffi::custom_type!(CanonicalJson, Bytes, {
    remote,
    lower: |json| json.0.into_bytes(),
    try_lift: |bytes| Ok(CanonicalJson(String::from_utf8(bytes)?)),
});
