//! Enums, which Python spells as strings such as `"rgba8_unorm"` and `"less_equal"`.

use std::fmt::Debug;

use halcyte::{Compare, Filter, Format, ViewDimension};

use crate::error::{Result, failure};

/// A variant's name in snake case.
pub fn name(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// The variant that the parameter `what` names. Case and underscores do not matter.
pub fn choose<T: Copy + Debug>(what: &str, given: &str, variants: &[T]) -> Result<T> {
    let letters = given.replace('_', "");
    variants.iter().copied().find(|variant| format!("{variant:?}").eq_ignore_ascii_case(&letters)).ok_or_else(|| {
        let names: Vec<_> = variants.iter().map(name).collect();
        failure(format!("`{what}` is {given:?}, and must be one of: {}", names.join(", ")))
    })
}

pub fn format(given: &str) -> Result<Format> {
    choose("format", given, Format::ALL)
}

pub fn filter(given: &str) -> Result<Filter> {
    choose("filter", given, &[Filter::Nearest, Filter::Linear])
}

pub fn compare(given: &str) -> Result<Compare> {
    use Compare::*;
    choose("compare", given, &[Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always])
}

pub fn dimension(given: &str) -> Result<ViewDimension> {
    use ViewDimension::*;
    choose("dimension", given, &[D1, D2, D2Array, D2Multisampled, D3, Cube, CubeArray])
}
