//! Error scopes. Each thread has its own stack of them.

use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use wgt::error::ErrorType;

use crate::{Device, Error, Result, lock};

#[derive(Default)]
pub(crate) struct ErrorScopes {
    /// The innermost last, each with the first error that it captured.
    open: Vec<(ThreadId, ErrorType, Option<Error>)>,
    uncaptured: Option<Arc<dyn Fn(Error) + Send + Sync>>,
}

impl ErrorScopes {
    pub fn capture(this: &Mutex<Self>, error: Error) {
        let (mut scopes, wanted) = (lock(this), (std::thread::current().id(), error.error_type()));
        if let Some(scope) = scopes.open.iter_mut().rfind(|scope| (scope.0, scope.1) == wanted) {
            scope.2.get_or_insert(error);
            return;
        }
        let handler = scopes.uncaptured.clone();
        drop(scopes);
        match handler {
            Some(handler) => handler(error),
            None => log::error!("{error}"),
        }
    }
}

impl Device {
    /// Starts capturing this thread's errors of one type, and gives how many scopes the thread had open before.
    pub fn push_error_scope(&self, filter: ErrorType) -> u32 {
        let (open, thread) = (&mut lock(&self.0.errors).open, std::thread::current().id());
        open.push((thread, filter, None));
        open.iter().filter(|scope| scope.0 == thread).count() as u32 - 1
    }

    /// Ends this thread's innermost scope, and gives the first error that it captured.
    ///
    /// # Errors
    ///
    /// [`Cause::State`](crate::Cause::State) if none is open.
    pub fn pop_error_scope(&self) -> Result<Option<Error>> {
        let (open, thread) = (&mut lock(&self.0.errors).open, std::thread::current().id());
        match open.iter().rposition(|scope| scope.0 == thread) {
            Some(position) => Ok(open.remove(position).2),
            None => bail!(State, "this thread has no error scope to pop"),
        }
    }

    /// Gives `handler` the errors that no scope captures, on the thread that caused each. Until then they are logged.
    pub fn on_uncaptured_error(&self, handler: impl Fn(Error) + Send + Sync + 'static) {
        let earlier = lock(&self.0.errors).uncaptured.replace(Arc::new(handler));
        drop(earlier);
    }

    /// Raises an error that a binding has found itself.
    pub fn report_error(&self, error: Error) {
        self.0.report(error);
    }
}
