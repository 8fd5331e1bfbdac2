//! What can come from Python. `shapes` and `values` implement it.

use std::fmt;

use crate::error::Result;
use crate::output::Any;

pub trait FromPython: Sized {
    fn from_python(value: &Any<'_>, label: Label) -> Result<Self>;
}

/// Reads a whole shape.
pub fn read<T: FromPython>(value: &Any<'_>) -> Result<T> {
    T::from_python(value, Label::Field("argument"))
}

/// How an error names a value.
#[derive(Clone, Copy, Debug)]
pub enum Label {
    /// "the record ID"
    Field(&'static str),
    /// "each of the capabilities"
    Item(&'static str),
    /// "the value of each of the headers"
    FieldOfItem(&'static str, &'static str),
}

impl Label {
    /// The innermost field's name, as it is written in code.
    pub fn name(self) -> &'static str {
        let (Self::Field(name) | Self::Item(name) | Self::FieldOfItem(name, _)) = self;
        name
    }

    pub fn field(self, name: &'static str) -> Self {
        match self {
            Self::Item(list) => Self::FieldOfItem(name, list),
            Self::Field(_) | Self::FieldOfItem(..) => Self::Field(name),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Field(name) => {
                f.write_str("the")?;
                name.split('_').try_for_each(|word| match word {
                    "id" | "url" | "cors" | "pem" => write!(f, " {}", word.to_uppercase()),
                    _ => write!(f, " {word}"),
                })
            }
            Self::Item(list) => write!(f, "each of {}", Self::Field(list)),
            Self::FieldOfItem(name, list) => {
                write!(f, "{} of {}", Self::Field(name), Self::Item(list))
            }
        }
    }
}
