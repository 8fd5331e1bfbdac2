//! Python objects to JSON text.
//!
//! The core judges the text, so objects and bytes get the same verdicts. At a value that it will
//! refuse, the writer leaves a stand-in with the same fault and stops, and the core names the path.

use std::borrow::Cow;

use ca2a_response::bridge::shapes::BridgeError;
use ca2a_response::{JsonFault, MAX_DEPTH, MAX_MESSAGE_BYTES, Reason, bridge};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PySlice, PyString, PyTuple};

use crate::argument;
use crate::error::{Error, Result};
use crate::output::Any;

const A_FLOAT: &str = "0.5";
const AN_UNSAFE_INTEGER: &str = "9007199254740992";
const A_LONE_SURROGATE: &str = r#""\ud800""#;

/// Whose JSON it is, which decides the exception for a value that JSON has no form for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Input(&'static str),
    Reply,
    Bare,
}

/// JSON text as it is, or the text of any other object.
pub fn text_or_object<'a>(value: &'a Any<'_>, purpose: Purpose) -> Result<Cow<'a, [u8]>> {
    if value.is_exact_instance_of::<PyDict>() {
        return object(value, purpose).map(Into::into);
    }
    if let Ok(text) = value.cast::<PyString>() {
        // A lone surrogate stays one: as UTF-8 that the core refuses.
        let end = (text.code_point_len()?).min(MAX_MESSAGE_BYTES + 1);
        let start = text.get_item(PySlice::new(value.py(), 0, end as isize, 1))?;
        let encoded = start.call_method1("encode", ("utf-8", "surrogatepass"))?;
        return Ok(encoded.extract::<Vec<u8>>()?.into());
    }
    argument::as_bytes(value).map_or_else(|| object(value, purpose).map(Into::into), Ok)
}

/// The text of an object, in which a `str` is a JSON string.
pub fn object(value: &Any<'_>, purpose: Purpose) -> Result<Vec<u8>> {
    let mut writer = Writer::default();
    let result = writer.value(value, 0);
    let mut text = writer.text.into_bytes();
    match result {
        Ok(()) | Err(Stop::Refusable) => {}
        Err(Stop::TooLarge) => text.resize(MAX_MESSAGE_BYTES + 1, b' '),
        Err(Stop::Raised(error)) => return Err(error.into()),
        // The text breaks off at that value, so the core's complaint says where it is.
        Err(Stop::Foreign(what)) => match ca2a_response::canonicalize(&text) {
            Err(end) if end.reason() == JsonFault::Syntax => {
                return Err(purpose.refusal(&what, end.path()));
            }
            _ => {}
        },
    }
    Ok(text)
}

impl Purpose {
    fn refusal(self, what: &str, path: String) -> Error {
        let sentence = |whose| format!("{whose} has {what} at {path}, which JSON cannot hold");
        match self {
            Self::Input(name) => Error::invalid_input(Reason::InvalidJson, sentence(name)),
            Self::Reply => Error::from(BridgeError::InvalidReply {
                reason: Reason::InvalidJson.to_string(),
                sentence: sentence("the reply's body"),
            }),
            Self::Bare => Error::from(BridgeError::InvalidJson {
                reason: JsonFault::Syntax.as_str().into(),
                sentence: sentence("the value"),
                path,
            }),
        }
    }
}

enum Stop {
    /// The text so far has a fault that the core will name.
    Refusable,
    TooLarge,
    /// A description of something that JSON has no form for.
    Foreign(String),
    /// The application's own mapping raised.
    Raised(PyErr),
}

impl From<PyErr> for Stop {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

type Written<T = ()> = std::result::Result<T, Stop>;

/// The fewest bytes that a member of an object takes: `"":0`.
const MEMBER_BYTES: usize = 4;
/// Spare room, so that neither a small message nor what follows a long string moves the text.
const SPARE_BYTES: usize = 4096;

#[derive(Default)]
struct Writer {
    text: String,
    /// The fewest bytes that the members waiting to be written will take.
    promised_bytes: usize,
}

impl Writer {
    fn value(&mut self, value: &Any<'_>, depth: usize) -> Written {
        if depth > MAX_DEPTH {
            // A cycle ends here too.
            return self.stand_in("null");
        }
        if let Ok(string) = value.cast::<PyString>() {
            let text = self.utf8(string, |string| string.to_str())?;
            self.string(text)
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.dict(dict, depth)
        } else if let Ok(boolean) = value.cast::<PyBool>() {
            self.literal(if boolean.is_true() { "true" } else { "false" })
        } else if value.is_none() {
            self.literal("null")
        } else if value.is_instance_of::<PyInt>() {
            match value.extract::<i64>() {
                Ok(integer) => self.literal(itoa::Buffer::new().format(integer)),
                Err(_) => self.stand_in(AN_UNSAFE_INTEGER),
            }
        } else if let Ok(list) = value.cast::<PyList>() {
            self.elements(list.iter(), depth)
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            self.elements(tuple.iter(), depth)
        } else if value.is_instance_of::<PyFloat>() {
            self.stand_in(A_FLOAT)
        } else if value.cast::<PyMapping>().is_ok() {
            self.mapping(value, depth)
        } else {
            let name = argument::type_name(value);
            Err(Stop::Foreign(format!("a value of type {name}")))
        }
    }

    /// The members are gathered first, as a nested mapping's own code could change the dict.
    /// Sorting them nearly always leaves canonical text, which the core then need not copy.
    fn dict(&mut self, dict: &Bound<'_, PyDict>, depth: usize) -> Written {
        self.text.push('{');
        self.promised_bytes += dict.len() * MEMBER_BYTES;
        self.check_room_for(0)?;
        let mut members = Vec::with_capacity(dict.len());
        for (key, value) in dict {
            let key = self.key(&key)?;
            self.promised_bytes += key.len();
            members.push((key, value));
        }
        members.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        for (index, (key, value)) in members.iter().enumerate() {
            self.promised_bytes -= MEMBER_BYTES + key.len();
            self.separate(index);
            self.member(key, value, depth)?;
        }
        self.literal("}")
    }

    fn mapping(&mut self, mapping: &Any<'_>, depth: usize) -> Written {
        self.text.push('{');
        for (index, item) in mapping.call_method0("items")?.try_iter()?.enumerate() {
            let (key, value): (Any<'_>, Any<'_>) = item?.extract()?;
            self.separate(index);
            let key = self.key(&key)?;
            self.member(&key, &value, depth)?;
        }
        self.literal("}")
    }

    fn elements<'py>(&mut self, elements: impl Iterator<Item = Any<'py>>, depth: usize) -> Written {
        self.text.push('[');
        for (index, element) in elements.enumerate() {
            self.separate(index);
            self.value(&element, depth + 1)?;
        }
        self.literal("]")
    }

    fn member(&mut self, key: &str, value: &Any<'_>, depth: usize) -> Written {
        self.string(key)?;
        self.text.push(':');
        self.value(value, depth + 1)
    }

    fn key(&mut self, key: &Any<'_>) -> Written<PyBackedStr> {
        let string = (key.cast::<PyString>())
            .map_err(|_| Stop::Foreign(format!("a key of type {}", argument::type_name(key))))?;
        self.utf8(string, |string| string.clone().try_into())
    }

    /// Python keeps a string's UTF-8 once it has made it, so the size is checked first.
    fn utf8<'a, 'py, T>(
        &mut self,
        string: &'a Bound<'py, PyString>,
        read: impl FnOnce(&'a Bound<'py, PyString>) -> PyResult<T>,
    ) -> Written<T> {
        self.check_room_for(string.code_point_len()?)?;
        read(string).or_else(|_| self.stand_in(A_LONE_SURROGATE))
    }

    fn string(&mut self, text: &str) -> Written {
        self.text.reserve(text.len() + SPARE_BYTES);
        bridge::push_json_string(&mut self.text, text);
        self.check_room_for(0)
    }

    fn separate(&mut self, index: usize) {
        if index > 0 {
            self.text.push(',');
        }
    }

    fn literal(&mut self, text: &str) -> Written {
        self.text.push_str(text);
        self.check_room_for(0)
    }

    fn stand_in<T>(&mut self, text: &str) -> Written<T> {
        self.text.push_str(text);
        Err(Stop::Refusable)
    }

    /// Stops before the work on anything that would pass the limit.
    fn check_room_for(&self, bytes: usize) -> Written {
        if self.text.len() + self.promised_bytes + bytes > MAX_MESSAGE_BYTES {
            return Err(Stop::TooLarge);
        }
        Ok(())
    }
}
