//! What can go to Python. `shapes` and `values` implement it.

use pyo3::prelude::*;

pub type Any<'py> = Bound<'py, PyAny>;

pub trait ToPython {
    fn to_python(self, py: Python<'_>) -> PyResult<Any<'_>>;
}
