//! The macros that declare structs and exported functions. In a test, each also describes what it declares.

use std::panic::{AssertUnwindSafe, catch_unwind};

use engine::Error;

/// An engine error with this cause and message.
macro_rules! error {
    ($cause:ident, $($message:tt)+) => {
        engine::Error::new(engine::Cause::$cause, format_args!($($message)+))
    };
}

/// Declares a module's structs. One that starts with `chain` extends others, under the `SType` of its own name.
macro_rules! structs {
    ($($(#[$meta:meta])* struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            $(#[$meta])*
            #[repr(C)]
            pub struct $name { $(pub $field: $type),* }
            structs!(@extension $name $($field)*);
            spelled!($name, stringify!($name));
        )*

        #[cfg(test)]
        pub fn describe(facts: &mut $crate::abi::check::Facts) {$(
            facts.layout::<$name>();
            $(facts.field::<$name, $type>(stringify!($field), std::mem::offset_of!($name, $field));)*
        )*}
    };
    (@extension $name:ident chain $($rest:ident)*) => {
        // SAFETY: the header gives this type to the struct of the same name, and a test compares their layouts.
        unsafe impl $crate::abi::Extension for $name {
            const TYPE: $crate::abi::SType = $crate::abi::SType::$name;
        }
    };
    (@extension $($other:ident)*) => {};
}

/// Gives a type its name in the header, for the test that compares the two.
macro_rules! spelled {
    ($type:ty, $name:expr) => {
        #[cfg(test)]
        impl $crate::abi::check::Spelled for $type {
            fn spelling() -> String {
                $name.into()
            }
        }
    };
}

/// An exported function.
pub struct Export {
    pub name: &'static str,
    pub address: *const (),
    #[cfg(test)]
    pub signature: fn() -> String,
}

/// Defines a function under a symbol, and gives its [`Export`].
macro_rules! export {
    ($name:expr, fn($($arg:ident: $type:ty),*) $(-> $result:ty)? $body:block) => {{
        #[unsafe(export_name = $name)]
        unsafe extern "C" fn exported($($arg: $type),*) $(-> $result)? $body

        $crate::abi::Export {
            name: $name,
            address: exported as *const (),
            #[cfg(test)]
            #[allow(unused_parens, reason = "with no result, they are the unit type")]
            signature: || {
                let parameters = [$(<$type as $crate::abi::check::Spelled>::spelling()),*];
                $crate::abi::check::signature::<($($result)?)>(&parameters)
            },
        }
    }};
}

/// Exports a module's functions that take no object, and lists them in `FUNCTIONS`.
macro_rules! functions {
    ($($(#[$meta:meta])* fn $name:ident($($arg:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {
        pub(crate) const FUNCTIONS: &[$crate::abi::Export] = &[$(
            export!(stringify!($name), fn($($arg: $type),*) $(-> $result)? {
                $crate::abi::guard(stringify!($name), || $body, |error| $crate::logging::complain(&error))
            })
        ),*];
    };
}

/// Exports a module's methods, and lists them in `METHODS`. `Buffer`'s `Unmap` is `wgpuBufferUnmap`.
///
/// For a null object, or after a panic, a method returns the default of its type: null, zero or an error status.
macro_rules! methods {
    ($(impl $object:ident {$(
        $(#[$meta:meta])* fn $name:ident(&$this:ident $(, $arg:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block
    )*})*) => {
        $(
            #[allow(non_snake_case, clippy::too_many_arguments, reason = "the header's names and parameters")]
            #[allow(non_local_definitions, reason = "a macro gives several kinds of object the same methods")]
            impl $object {
                $($(#[$meta])* #[inline] fn $name(&$this $(, $arg: $type)*) $(-> $result)? $body)*
            }
        )*

        pub const METHODS: &[$crate::abi::Export] = &[$($(
            export!(
                concat!("wgpu", stringify!($object), stringify!($name)),
                fn(object: $crate::abi::Ptr<$object> $(, $arg: $type)*) $(-> $result)? {
                    let call = concat!("wgpu", stringify!($object), stringify!($name));
                    let Some(object) = object.optional() else {
                        $crate::logging::complain(&error!(InvalidObject, "{call}: the object is null"));
                        return Default::default();
                    };
                    $crate::abi::guard(call, || object.$name($($arg),*), |error| object.owner.report(error))
                }
            ),
        )*)*];
    };
}

/// Runs `body`, and turns a panic into an internal error, since C cannot unwind.
#[inline]
pub fn guard<T: Default>(call: &str, body: impl FnOnce() -> T, report: impl FnOnce(Error)) -> T {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        _ = catch_unwind(AssertUnwindSafe(|| report(panicked(call, &*panic))));
        T::default()
    })
}

#[cold]
fn panicked(call: &str, panic: &(dyn std::any::Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    error!(Internal, "{call} panicked, which is a fault in Halcyte: {}", text.unwrap_or("it gave no reason"))
}

#[cfg(test)]
mod tests {
    use crate::abi::{Status, guard};

    #[test]
    fn a_panic_becomes_an_internal_error_and_an_error_status() {
        let mut reported = None;
        let status: Status = guard("wgpuCall", || panic!("index {}", 7), |error| reported = Some(error));
        let error = reported.unwrap();
        assert_eq!((status, error.cause()), (Status::Error, engine::Cause::Internal));
        assert!(error.to_string().starts_with("wgpuCall") && error.to_string().ends_with("index 7"));
    }
}
