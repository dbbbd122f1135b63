//! The engine's errors as wgpu's.

use wgpu::wgt::error::ErrorType;

use crate::engine::Error;

pub(crate) fn to_wgpu(error: Error) -> wgpu::Error {
    let (kind, description, source) = (error.error_type(), error.to_string(), Box::new(error));
    match kind {
        ErrorType::OutOfMemory => wgpu::Error::OutOfMemory { source },
        ErrorType::Validation => wgpu::Error::Validation { source, description },
        _ => wgpu::Error::Internal { source, description },
    }
}

pub(crate) fn error_type(filter: wgpu::ErrorFilter) -> ErrorType {
    match filter {
        wgpu::ErrorFilter::OutOfMemory => ErrorType::OutOfMemory,
        wgpu::ErrorFilter::Validation => ErrorType::Validation,
        wgpu::ErrorFilter::Internal => ErrorType::Internal,
    }
}

/// Panics, which is what wgpu's programs expect of an error that nothing handles.
pub(crate) fn unhandled(error: Error) {
    // A second panic would abort, and dropping a pass while unwinding can raise an error.
    if std::thread::panicking() {
        log::error!("{error}");
    } else {
        panic!("wgpu error: {error}");
    }
}
