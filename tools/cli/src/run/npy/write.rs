//! The header of a file to be written.

use anyhow::Result;
use halcyte::shader::reflect::{SampleType, Type};

use super::MAGIC;
use crate::run::array;

/// The header for elements of a type. One whose numbers differ in type becomes a record.
pub fn header(element: &Type, shape: &[u64]) -> Result<Vec<u8>> {
    let numbers = array::numbers_of(element)?;
    let (descr, axes) = describe(element, numbers.iter().any(|scalar| *scalar != numbers[0]))?;
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {}, }}", tuple(&[shape, &axes].concat()));

    // Version 3 has a longer length field, and allows UTF-8. The data starts at a multiple of 64 bytes.
    let (version, width) = if text.is_ascii() && text.len() < 65000 { (1, 2) } else { (3, 4) };
    let start = MAGIC.len() + 2 + width;
    let len = (start + text.len() + 1).next_multiple_of(64) - start;
    let padding = " ".repeat(len - text.len() - 1);
    Ok([MAGIC, &[version, 0], &len.to_le_bytes()[..width], text.as_bytes(), padding.as_bytes(), b"\n"].concat())
}

/// NumPy's type for one value, and the axes that the value takes up.
fn describe(ty: &Type, as_record: bool) -> Result<(String, Vec<u64>)> {
    let ty = ty.unpadded();
    Ok(match ty {
        Type::Struct { fields, .. } if as_record => {
            let mut parts = Vec::new();
            for field in fields {
                let (descr, axes) = describe(&field.ty, true)?;
                let axes = if axes.is_empty() { String::new() } else { format!(", {}", tuple(&axes)) };
                parts.push(format!("('{}', {descr}{axes})", field.name));
            }
            (format!("[{}]", parts.join(", ")), Vec::new())
        }
        Type::Array(element, len) => {
            let (descr, axes) = describe(element, as_record)?;
            (descr, [vec![(*len).into()], axes].concat())
        }
        _ => {
            let numbers = array::numbers_of(ty)?;
            let kind = match numbers[0].sample_type() {
                SampleType::Float => 'f',
                SampleType::Uint => 'u',
                SampleType::Sint => 'i',
            };
            let axes = match *ty {
                Type::Scalar(_) => Vec::new(),
                Type::Matrix { rows, columns, .. } => vec![columns.into(), rows.into()],
                _ => vec![numbers.len() as u64],
            };
            let size = numbers[0].size();
            (format!("'{}{kind}{size}'", if size == 1 { '|' } else { '<' }), axes)
        }
    })
}

fn tuple(lengths: &[u64]) -> String {
    match lengths {
        [only] => format!("({only},)"),
        _ => format!("({})", lengths.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")),
    }
}
