//! Reading arguments. A wrong one is `InvalidInput`, and the sentence names it.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use ca2a_response::bridge::values::{Status, Timespan};
use ca2a_response::{DEFAULT_TIMEOUT, InvalidInput, MAX_MESSAGE_BYTES, Reason, Task};
use pyo3::PyTypeCheck;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyString};

use crate::error::{Error, Result};
use crate::output::Any;

pub fn type_name(value: &Any<'_>) -> String {
    (value.get_type().name()).map_or_else(|_| "object".into(), |name| name.to_string())
}

/// The sentence for a value of the wrong type. It never shows the value, which may be a secret.
pub fn must_be(name: impl Display, expected: &str, value: &Any<'_>) -> String {
    format!("{name} must be {expected}, not {}", type_name(value))
}

fn wrong_type(name: impl Display, expected: &str, value: &Any<'_>) -> Error {
    Error::invalid_input(Reason::InvalidInput, must_be(name, expected, value))
}

pub fn instance<'a, 'py, T: PyTypeCheck>(
    name: impl Display,
    expected: &str,
    value: &'a Any<'py>,
) -> Result<&'a Bound<'py, T>> {
    value.cast().map_err(|_| wrong_type(name, expected, value))
}

pub fn text<'a>(name: impl Display, value: &'a Any<'_>) -> Result<&'a str> {
    let string = instance::<PyString>(&name, "a str", value)?;
    if string.code_point_len()? > MAX_MESSAGE_BYTES {
        let sentence = format!("{name} has more than 1,048,576 bytes");
        return Err(Error::invalid_input(Reason::TooLarge, sentence));
    }
    utf8(name, string)
}

fn utf8<'a>(name: impl Display, string: &'a Bound<'_, PyString>) -> Result<&'a str> {
    (string.to_str()).map_err(|_| {
        Error::invalid_input(Reason::InvalidInput, format!("{name} has a lone surrogate"))
    })
}

pub fn optional_text(name: &str, value: Option<&Any<'_>>) -> Result<Option<String>> {
    value.map(|v| Ok(text(name, v)?.to_owned())).transpose()
}

pub fn public_key<K: FromStr<Err = InvalidInput>>(name: &str, value: &Any<'_>) -> Result<K> {
    let hex = (value.cast::<PyString>())
        .map_err(|_| Error::invalid_input(Reason::InvalidKey, must_be(name, "a hex str", value)))?;
    Ok(hex.to_string_lossy().parse()?)
}

/// `bytes` are borrowed. Any other buffer could change while we read it, so it is copied. Input
/// over the size limit becomes one byte too many, which is enough for the core to refuse it.
pub fn as_bytes<'a>(value: &'a Any<'_>) -> Option<Cow<'a, [u8]>> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        let bytes = bytes.as_bytes();
        return Some(bytes[..bytes.len().min(MAX_MESSAGE_BYTES + 1)].into());
    }
    let buffer = PyBuffer::<u8>::get(value).ok()?;
    if buffer.len_bytes() > MAX_MESSAGE_BYTES {
        return Some(vec![0; MAX_MESSAGE_BYTES + 1].into());
    }
    buffer.to_vec(value.py()).ok().map(Into::into)
}

pub fn bytes<'a>(name: impl Display, value: &'a Any<'_>) -> Result<Cow<'a, [u8]>> {
    as_bytes(value).ok_or_else(|| wrong_type(name, "bytes", value))
}

/// Bytes of any length.
pub fn as_long_bytes(value: &Any<'_>) -> Option<Vec<u8>> {
    match value.cast::<PyBytes>() {
        Ok(bytes) => Some(with_room(bytes.as_bytes())),
        Err(_) => PyBuffer::<u8>::get(value).ok()?.to_vec(value.py()).ok(),
    }
}

/// Bytes of any length, or a `str` in UTF-8.
pub fn long_bytes(name: impl Display, value: &Any<'_>) -> Result<Vec<u8>> {
    match value.cast::<PyString>() {
        Ok(string) => Ok(with_room(utf8(name, string)?.as_bytes())),
        Err(_) => as_long_bytes(value).ok_or_else(|| wrong_type(name, "bytes", value)),
    }
}

/// A copy that the core can encrypt in place, should it be a payload.
fn with_room(bytes: &[u8]) -> Vec<u8> {
    let mut copy = Vec::with_capacity(Task::payload_capacity(bytes.len()));
    copy.extend_from_slice(bytes);
    copy
}

/// The contents of a file, whether it was read as bytes or as text.
pub fn file<'a>(name: &str, value: &'a Any<'_>) -> Result<Cow<'a, [u8]>> {
    if value.is_instance_of::<PyString>() {
        return Ok(text(name, value)?.as_bytes().into());
    }
    as_bytes(value).ok_or_else(|| wrong_type(name, "bytes or a str", value))
}

/// `HTTPStatus.OK` is an integer, and `True` is not.
fn as_integer(value: &Any<'_>) -> Option<i64> {
    let is_integer = value.is_instance_of::<PyInt>() && !value.is_instance_of::<PyBool>();
    is_integer.then(|| value.extract().ok())?
}

pub fn status(value: &Any<'_>) -> Status {
    as_integer(value).map_or(Status::INVALID, Status::from_integer)
}

pub fn unix_time(name: &str, value: &Any<'_>) -> Result<u64> {
    (as_integer(value).and_then(|seconds| seconds.try_into().ok())).ok_or_else(|| {
        let sentence = format!("{name} must be a non-negative int of Unix seconds");
        Error::invalid_input(Reason::InvalidInput, sentence)
    })
}

/// A span of time. Anything but a number becomes zero, which the core refuses by name.
#[derive(Clone, Copy)]
pub struct Seconds(pub Timespan);

impl Seconds {
    pub const DEFAULT: Self = Self(Timespan(DEFAULT_TIMEOUT));

    pub fn duration(self) -> std::time::Duration {
        self.0.0
    }
}

impl<'py> FromPyObject<'_, 'py> for Seconds {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let seconds = (value.extract().ok()).filter(|_| !value.is_instance_of::<PyBool>());
        Ok(Self(Timespan::from_seconds(seconds.unwrap_or(0.0))))
    }
}
