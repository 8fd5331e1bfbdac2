//! Canonical JSON to Python objects. Only text that the core has passed comes here.

use std::fmt;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyInt, PyList, PyString};

use crate::output::Any;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

pub fn object<'py>(py: Python<'py>, canonical: &str) -> PyResult<Any<'py>> {
    let mut builder = Builder {
        py,
        strings: [const { None }; REMEMBERED_STRINGS],
    };
    (builder.deserialize(&mut serde_json::Deserializer::from_str(canonical)))
        .map_err(|_| PyValueError::new_err("Python could not hold the JSON value"))
}

/// Canonical text that becomes an object when it is first read.
#[pyclass(frozen, module = "ca2a_response._native")]
pub struct LazyJson {
    text: String,
    object: PyOnceLock<Py<PyAny>>,
}

impl LazyJson {
    pub fn new(text: String) -> Self {
        let object = PyOnceLock::new();
        Self { text, object }
    }
}

#[pymethods]
impl LazyJson {
    #[getter]
    pub fn bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    #[getter]
    pub fn object(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        (self.object).get_or_try_init(py, || object(py, &self.text).map(Bound::unbind))
    }
}

const REMEMBERED_STRINGS: usize = 128;
const SHORT_STRING_BYTES: usize = 32;

struct Builder<'py, 'de> {
    py: Python<'py>,
    /// Records repeat their keys and their short values. A `str` that is used again is neither
    /// made nor hashed again.
    strings: [Option<(&'de str, Any<'py>)>; REMEMBERED_STRINGS],
}

impl<'py, 'de> DeserializeSeed<'de> for &mut Builder<'py, 'de> {
    type Value = Any<'py>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Any<'py>, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'py, 'de> Visitor<'de> for &mut Builder<'py, 'de> {
    type Value = Any<'py>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the profile's JSON")
    }

    fn visit_unit<E>(self) -> Result<Any<'py>, E> {
        Ok(self.py.None().into_bound(self.py))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Any<'py>, E> {
        Ok(PyBool::new(self.py, value).to_owned().into_any())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Any<'py>, E> {
        Ok(PyInt::new(self.py, value).into_any())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Any<'py>, E> {
        Ok(PyInt::new(self.py, value).into_any())
    }

    fn visit_str<E>(self, value: &str) -> Result<Any<'py>, E> {
        Ok(PyString::new(self.py, value).into_any())
    }

    fn visit_borrowed_str<E: de::Error>(self, value: &'de str) -> Result<Any<'py>, E> {
        let ([first, .., last], ..=SHORT_STRING_BYTES) = (value.as_bytes(), value.len()) else {
            return self.visit_str(value);
        };
        let slot = value.len() * 29 + usize::from(*first) * 7 + usize::from(*last);
        Ok(match &mut self.strings[slot % REMEMBERED_STRINGS] {
            Some((text, string)) if *text == value => string.clone(),
            other => {
                let string = PyString::new(self.py, value).into_any();
                other.insert((value, string)).1.clone()
            }
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Any<'py>, A::Error> {
        let list = PyList::empty(self.py);
        while let Some(element) = elements.next_element_seed(&mut *self)? {
            list.append(element).map_err(de::Error::custom)?;
        }
        Ok(list.into_any())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Any<'py>, A::Error> {
        let dict = PyDict::new(self.py);
        while let Some(key) = members.next_key_seed(&mut *self)? {
            let value = members.next_value_seed(&mut *self)?;
            dict.set_item(key, value).map_err(de::Error::custom)?;
        }
        Ok(dict.into_any())
    }
}
