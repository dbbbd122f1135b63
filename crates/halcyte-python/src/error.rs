//! The exceptions, and an error that any of the libraries' errors converts to.

use std::fmt::Display;

use pyo3::exceptions::PyException;
use pyo3::{PyErr, create_exception};

create_exception!(halcyte, Error, PyException, "Halcyte refused a call, or the call failed. The device still works.");
create_exception!(halcyte, CompileError, Error, "A shader could not be read or compiled.");
create_exception!(halcyte, OutOfMemoryError, Error, "There is no room, even after finished work was reclaimed.");
create_exception!(halcyte, DeviceLostError, Error, "The GPU was reset or removed. Only a new device will work.");

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// An exception that has yet to be raised. Making one needs no GIL.
pub struct Failure(PyErr);

/// A plain `halcyte.Error`.
pub fn failure(message: impl Display) -> Failure {
    Failure(Error::new_err(message.to_string()))
}

impl From<halcyte::Error> for Failure {
    fn from(error: halcyte::Error) -> Self {
        let message = error.to_string();
        Self(match error {
            halcyte::Error::Shader(_) => CompileError::new_err(message),
            halcyte::Error::OutOfMemory(_) => OutOfMemoryError::new_err(message),
            halcyte::Error::DeviceLost(_) => DeviceLostError::new_err(message),
            _ => Error::new_err(message),
        })
    }
}

impl From<halcyte::shader::Error> for Failure {
    fn from(error: halcyte::shader::Error) -> Self {
        halcyte::Error::from(error).into()
    }
}

impl From<halcyte::hal::Error> for Failure {
    fn from(error: halcyte::hal::Error) -> Self {
        Self(match error {
            halcyte::hal::Error::OutOfMemory => OutOfMemoryError::new_err(error.to_string()),
            halcyte::hal::Error::DeviceLost(_) => DeviceLostError::new_err(error.to_string()),
            _ => Error::new_err(error.to_string()),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
