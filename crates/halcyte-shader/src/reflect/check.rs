//! Compares a Rust type with a shader's.

use std::fmt;

use super::{Field, Location, Scalar, Type, names};

/// The first place where a Rust type and a shader's type differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The field, as in `Args.lights[].color`.
    pub path: String,
    /// What Rust has there.
    pub rust: String,
    /// What the shader has there.
    pub shader: String,
    /// Where the shader declares it.
    pub location: Option<Location>,
    /// The Rust that would match, where that can be said.
    pub fix: Option<Box<str>>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.location.as_ref().map_or_else(|| "the shader".into(), Location::to_string);
        write!(f, "`{}` differs: Rust has {}, {place} has {}", self.path, self.rust, self.shader)?;
        self.fix.iter().try_for_each(|fix| write!(f, ". Write:\n\n{fix}"))
    }
}

impl std::error::Error for Mismatch {}

/// Checks that `rust` and `shader` are the same bytes with the same meaning, field by field and through each span.
///
/// An array matches a vector, and an array of columns matches a matrix. A Rust struct of one field matches what that
/// field matches. Field names must agree apart from case and underscores, so `base_color` matches `baseColor`; a
/// Rust name that starts with an underscore or a digit matches any. A Rust texture may
/// [allow more](super::TextureAccess::covers) than the shader does with it.
///
/// ```
/// use halcyte_shader::reflect::{Scalar, Type, check};
///
/// let floats = |len| Type::Array(Box::new(Type::Scalar(Scalar::F32)), len);
/// let shader = Type::structure("Args", vec![("tint", Type::Vector(Scalar::F32, 3))]);
/// assert!(check(&Type::structure("Blur", vec![("tint", floats(3))]), &shader).is_ok());
///
/// let mismatch = check(&Type::structure("Blur", vec![("tint", floats(4))]), &shader).unwrap_err();
/// assert_eq!(
///     mismatch.to_string(),
///     "`Args.tint` differs: Rust has [f32; 4] at byte 0, the shader has float3 at byte 0",
/// );
/// ```
pub fn check(rust: &Type, shader: &Type) -> Result<(), Mismatch> {
    let path = shader.to_string();
    if same(rust, shader, &path)? {
        return Ok(());
    }
    Err(Mismatch { rust: names::rust(rust), shader: path.clone(), path, location: None, fix: None })
}

/// `Ok(false)` leaves the message to the nearest enclosing field, which knows the offset and the line.
fn same(rust: &Type, shader: &Type, path: &str) -> Result<bool, Mismatch> {
    let elements = |rust, shader| same(rust, shader, &format!("{path}[]"));
    match (rust, shader) {
        (Type::Enclosing, Type::Enclosing | Type::Struct { .. }) | (Type::Struct { .. }, Type::Enclosing) => Ok(true),
        (Type::Struct { fields: ours, .. }, Type::Struct { fields: theirs, .. }) => {
            same_fields(ours, theirs, path).map(|()| true)
        }
        (Type::Struct { fields, .. }, _) if fields.len() == 1 && fields[0].offset == 0 => {
            same(&fields[0].ty, shader, path)
        }
        (Type::Span { element: ours, writable: a }, Type::Span { element: theirs, writable: b }) => {
            Ok(a == b && elements(ours, theirs)?)
        }
        (Type::SpanRef(ours), Type::SpanRef(theirs)) => elements(ours, theirs),
        (&Type::Texture { dimension, sample, access: allowed }, &Type::Texture { access, .. }) => {
            Ok(allowed.covers(access) && *shader == Type::Texture { dimension, sample, access })
        }
        (Type::Scalar(Scalar::U64), Type::Pointer) => Ok(true),
        (Type::Scalar(ours), Type::Scalar(theirs)) => Ok(same_number(*ours, *theirs)),
        _ => match (as_array(rust), as_array(shader)) {
            (Some((ours, a)), Some((theirs, b))) => Ok(a == b && elements(&ours, &theirs)?),
            _ => Ok(rust == shader),
        },
    }
}

/// A `bool` is also either integer of its size.
pub(crate) fn same_number(a: Scalar, b: Scalar) -> bool {
    use Scalar::{Bool, I32, U32};
    a == b || matches!((a, b), (Bool, U32 | I32) | (U32 | I32, Bool))
}

/// A name without its case and its underscores.
pub(crate) fn letters(name: &str) -> String {
    name.trim_start_matches("r#").replace('_', "").to_lowercase()
}

pub(crate) fn as_array(ty: &Type) -> Option<(Type, u32)> {
    match ty {
        Type::Vector(scalar, len) => Some((Type::Scalar(*scalar), *len)),
        Type::Matrix { scalar, rows, columns } => Some((Type::Vector(*scalar, *rows), *columns)),
        &Type::PaddedMatrix { scalar, rows, columns, stride } => {
            Some((Type::Padded(Box::new(Type::Vector(scalar, rows)), stride), columns))
        }
        Type::Array(element, len) => Some(((**element).clone(), *len)),
        _ => None,
    }
}

fn same_fields(rust: &[Field], shader: &[Field], parent: &str) -> Result<(), Mismatch> {
    for index in 0..rust.len().max(shader.len()) {
        let (ours, theirs) = (rust.get(index), shader.get(index));
        let path = format!("{parent}.{}", theirs.or(ours).map_or("", |field| &field.name));
        let mut renamed = false;
        if let (Some(ours), Some(theirs)) = (ours, theirs) {
            renamed = !same_name(&ours.name, &theirs.name);
            if !renamed && ours.offset == theirs.offset && same(&ours.ty, &theirs.ty, &path)? {
                continue;
            }
        }
        let describe = |field: Option<&Field>, spell: fn(&Type) -> String| match field {
            Some(field) if renamed => format!("`{}`, {} at byte {}", field.name, spell(&field.ty), field.offset),
            Some(field) => format!("{} at byte {}", spell(&field.ty), field.offset),
            None => "no such field".into(),
        };
        return Err(Mismatch {
            path,
            rust: describe(ours, names::rust),
            shader: describe(theirs, Type::to_string),
            location: theirs.or(shader.last()).and_then(|field| field.location.clone()),
            fix: theirs.and_then(|field| Some(format!("{}: {},", field.name, names::texture_field(&field.ty)?).into())),
        });
    }
    Ok(())
}

pub(crate) fn same_name(rust: &str, shader: &str) -> bool {
    rust.starts_with(|c: char| c == '_' || c.is_ascii_digit())
        // Slang names the word that holds bit fields.
        || shader.starts_with('$') || letters(rust) == letters(shader)
}
