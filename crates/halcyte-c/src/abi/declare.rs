//! Each macro defines its items and, in tests, a function that gives their text in the header.

/// Exports functions whose bodies give a [`Result`](super::Result). C gets its status, and never a panic.
macro_rules! functions {
    ($($(#[doc = $doc:literal])+ fn $name:ident($($argument:ident: $ty:ty),* $(,)?) $body:block)+) => {
        $(
            $(#[doc = $doc])+
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $ty),*) -> $crate::abi::Status {
                $crate::abi::guard(&stringify!($name), #[inline(always)] move || $body)
            }
        )+

        #[cfg(test)]
        pub fn functions() -> String {
            use $crate::abi::header::{CType, function};
            [$(function(
                &[$($doc),+],
                &$crate::abi::Status::declare(""),
                stringify!($name),
                &[$(<$ty>::declare(stringify!($argument))),*],
            )),+].concat()
        }
    };
}

/// Exports functions that cannot fail or panic.
macro_rules! plain_functions {
    ($($(#[doc = $doc:literal])+ fn $name:ident($($argument:ident: $ty:ty),* $(,)?) -> $result:ty $body:block)+) => {
        $(
            $(#[doc = $doc])+
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $ty),*) -> $result $body
        )+

        #[cfg(test)]
        pub fn plain_functions() -> String {
            use $crate::abi::header::{CType, function};
            [$(function(
                &[$($doc),+],
                &<$result>::declare(""),
                stringify!($name),
                &[$(<$ty>::declare(stringify!($argument))),*],
            )),+].concat()
        }
    };
}

/// Declares structs, which C knows with `Halcyte` before their names. A field of type [`Reserved`](super::Reserved) lets
/// one grow.
macro_rules! structs {
    ($($(#[doc = $doc:literal])+ struct $name:ident {
        $($(#[doc = $field_doc:literal])* $field:ident: $ty:ty,)+
    })+) => {
        $(
            $(#[doc = $doc])+
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub struct $name { $($(#[doc = $field_doc])* pub $field: $ty,)+ }

            // SAFETY: each field is plain, or `is_known` would not compile.
            unsafe impl $crate::abi::Plain for $name {
                #[inline(always)]
                fn is_known(&self) -> bool {
                    $($crate::abi::Plain::is_known(&self.$field))&&+
                }
            }

            #[cfg(test)]
            impl $crate::abi::header::CType for $name {
                fn declare(name: &str) -> String {
                    format!("Halcyte{} {name}", stringify!($name))
                }
            }
        )+

        #[cfg(test)]
        pub fn structs() -> Vec<$crate::abi::header::Struct> {
            use $crate::abi::header::{self, CType};
            vec![$(header::Struct {
                doc: &[$($doc),+],
                name: stringify!($name),
                size: size_of::<$name>(),
                fields: vec![$(header::Field {
                    doc: &[$($field_doc),*],
                    name: stringify!($field),
                    declaration: <$ty>::declare(stringify!($field)),
                    offset: std::mem::offset_of!($name, $field),
                }),+],
            }),+]
        }
    };
}

/// Numbers the variants of Rust enums for C, in the order given here. Where they start from 1, 0 stands for a default.
macro_rules! enums {
    ($($(#[doc = $doc:literal])+ $name:ident from $first:literal { $($variant:ident),+ $(,)? })+) => {
        $(impl $crate::abi::CEnum for $name {
            const NAME: &str = stringify!($name);
            const FIRST: u32 = $first;
            const VALUES: &[Self] = &[$(Self::$variant),+];
        })+

        #[cfg(test)]
        pub fn enums() -> String {
            [$($crate::abi::header::enumeration(&[$($doc),+], stringify!($name), $first, &[$(stringify!($variant)),+])),+]
                .concat()
        }
    };
}
