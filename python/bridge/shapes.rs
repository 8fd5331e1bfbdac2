//! The core's shapes as Python objects.
//!
//! `ca2a_response._shapes` makes a class of each struct and of each enum's variant, from
//! [`shape_declarations`]. An input is of that class, or any other object with those attributes.
//! One of `names` is a `str`.

use ca2a_response::Reason;
use ca2a_response::bridge::shapes::*;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyType};

use crate::error::{Error, Result};
use crate::input::{FromPython, Label};
use crate::output::{Any, ToPython};

macro_rules! read_fields {
    ($value:ident, $label:ident, $($path:ident)::+ { $($field:ident),* }) => {
        $($path)::+ {
            $($field: FromPython::from_python(
                &$value.getattr(intern!($value.py(), stringify!($field)))?,
                $label.field(stringify!($field)),
            )?,)*
        }
    };
}

macro_rules! instance {
    ($py:ident, $shape:ident $(.$variant:ident)?, $($field:ident: $value:expr),*) => {{
        static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let class = CLASS.import($py, "ca2a_response._shapes", stringify!($shape))?;
        let fields = PyDict::new($py);
        $(fields.set_item(intern!($py, stringify!($field)), $value.to_python($py)?)?;)*
        class$(.getattr(intern!($py, stringify!($variant)))?)?.call((), Some(&fields))
    }};
}

fn not_one_of(label: Label, names: &[&str]) -> Error {
    let choices = match names {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    };
    let sentence = format!("{} must be {choices}", label.name());
    Error::invalid_input(Reason::InvalidInput, sentence)
}

macro_rules! input {
    (struct $name:ident { $($field:ident: $type:ty,)+ }) => {
        impl FromPython for $name {
            fn from_python(value: &Any<'_>, label: Label) -> Result<Self> {
                Ok(read_fields!(value, label, Self { $($field),+ }))
            }
        }
    };
    (enum $name:ident { $($variant:ident { $($field:ident: $type:ty),* },)+ }) => {
        impl FromPython for $name {
            fn from_python(value: &Any<'_>, label: Label) -> Result<Self> {
                match value.getattr(intern!(value.py(), "kind"))?.extract()? {
                    $(stringify!($variant) => {
                        Ok(read_fields!(value, label, Self::$variant { $($field),* }))
                    })+
                    _ => Err(PyValueError::new_err(concat!("unknown ", stringify!($name))).into()),
                }
            }
        }
    };
    (names $name:ident { $($variant:ident = $text:literal,)+ }) => {
        impl FromPython for $name {
            fn from_python(value: &Any<'_>, label: Label) -> Result<Self> {
                match value.extract() {
                    $(Ok($text) => Ok(Self::$variant),)+
                    _ => Err(not_one_of(label, &[$($text),+])),
                }
            }
        }
    };
}

macro_rules! output {
    (struct $name:ident { $($field:ident: $type:ty,)+ }) => {
        impl ToPython for $name {
            fn to_python(self, py: Python<'_>) -> PyResult<Any<'_>> {
                instance!(py, $name, $($field: self.$field),+)
            }
        }
    };
    (enum $name:ident { $($variant:ident { $($field:ident: $type:ty),* },)+ }) => {
        impl ToPython for $name {
            fn to_python(self, py: Python<'_>) -> PyResult<Any<'_>> {
                match self {
                    $(Self::$variant { $($field),* } => {
                        instance!(py, $name.$variant, $($field: $field),*)
                    })+
                }
            }
        }
    };
    (names $name:ident { $($variant:ident = $text:literal,)+ }) => {
        impl ToPython for $name {
            fn to_python(self, py: Python<'_>) -> PyResult<Any<'_>> {
                let name = match self {
                    $(Self::$variant => intern!(py, $text),)+
                };
                Ok(name.clone().into_any())
            }
        }
    };
}

macro_rules! convert {
    ([$($way:ident)+] $kind:tt $name:ident $body:tt) => {
        $($way! { $kind $name $body })+
    };
}

macro_rules! every_shape {
    ($bridge:ident) => {
        ca2a_response::caller_shapes!($bridge);
        ca2a_response::callee_shapes!($bridge);
        ca2a_response::revocation_shapes!($bridge);
    };
}

every_shape!(convert);

/// Each field's name and Rust type.
type Fields = Vec<(&'static str, &'static str)>;

/// A shape's form, its name and its variants. A struct has one variant, under its own name.
type Declaration = (&'static str, &'static str, Vec<(&'static str, Fields)>);

#[pyfunction]
pub fn shape_declarations() -> Vec<Declaration> {
    let mut all = Vec::new();
    macro_rules! variants {
        (struct $name:ident { $($field:ident: $type:ty,)+ }) => {
            variants!(enum $name { $name { $($field: $type),+ }, })
        };
        (enum $name:ident { $($variant:ident { $($field:ident: $type:ty),* },)+ }) => {
            vec![$((stringify!($variant), vec![$((stringify!($field), stringify!($type))),*])),+]
        };
        (names $name:ident { $($variant:ident = $text:literal,)+ }) => {
            vec![$(($text, Vec::new())),+]
        };
    }
    macro_rules! declare {
        ($ways:tt $form:tt $name:ident $body:tt) => {
            all.push((stringify!($form), stringify!($name), variants!($form $name $body)));
        };
    }
    every_shape!(declare);
    all
}
