//! Error scopes. Each thread has its own stack of them.

use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use wgt::error::ErrorType;

use crate::{Device, Error, Result, lock};

#[derive(Default)]
pub(crate) struct ErrorScopes {
    /// The innermost last.
    open: Vec<Scope>,
    uncaptured: Option<Arc<dyn Fn(Error) + Send + Sync>>,
}

struct Scope {
    thread: ThreadId,
    /// No other open scope of its thread has it.
    id: u32,
    filter: ErrorType,
    /// The first that it captured.
    error: Option<Error>,
}

impl ErrorScopes {
    pub fn capture(this: &Mutex<Self>, error: Error) {
        let (mut scopes, wanted) = (lock(this), (std::thread::current().id(), error.error_type()));
        if let Some(scope) = scopes.open.iter_mut().rfind(|scope| (scope.thread, scope.filter) == wanted) {
            scope.error.get_or_insert(error);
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
    /// Starts capturing this thread's errors of one type, and gives an id for [`end_error_scope`](Self::end_error_scope).
    pub fn push_error_scope(&self, filter: ErrorType) -> u32 {
        let (open, thread) = (&mut lock(&self.0.errors).open, std::thread::current().id());
        let id = open.iter().rfind(|scope| scope.thread == thread).map_or(0, |outer| outer.id.wrapping_add(1));
        open.push(Scope { thread, id, filter, error: None });
        id
    }

    /// Ends this thread's innermost scope, and gives the first error that it captured.
    ///
    /// # Errors
    ///
    /// [`Cause::State`](crate::Cause::State) if none is open.
    pub fn pop_error_scope(&self) -> Result<Option<Error>> {
        self.remove_scope(None)
    }

    /// Ends one of this thread's scopes, and gives the first error that it captured. Those inside it stay open.
    ///
    /// # Errors
    ///
    /// [`Cause::State`](crate::Cause::State) if it is not open.
    pub fn end_error_scope(&self, id: u32) -> Result<Option<Error>> {
        self.remove_scope(Some(id))
    }

    fn remove_scope(&self, id: Option<u32>) -> Result<Option<Error>> {
        let (open, thread) = (&mut lock(&self.0.errors).open, std::thread::current().id());
        match open.iter().rposition(|scope| scope.thread == thread && id.is_none_or(|id| id == scope.id)) {
            Some(position) => Ok(open.remove(position).error),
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
