//! A command's arguments: a C struct with the shader's layout, which holds handles where that has resources.

use std::sync::OnceLock;

use halcyte::shader::reflect;
use halcyte::{AnySampler, DynArgs, PlainTexture, RawArgs, RawLayout, Resolver, TextureView, UntypedSpan};

use crate::abi::*;
use crate::buffer::Span;
use crate::reflect::{Tree, Type};
use crate::sampler::Sampler;
use crate::status::Code;
use crate::texture::Texture;

structs!(
    /// A field of the program's struct of arguments. HALCYTE_FIELD makes one.
    struct Field {
        name: Text,
        offset: usize,
        size: usize,
    }
);

/// Looks handles up in the table.
pub struct Handles;

// SAFETY: a live handle keeps the view that its plain texture was made from.
unsafe impl Resolver for Handles {
    #[inline(always)]
    fn span(&self, field: [u8; 16]) -> Option<halcyte::Result<UntypedSpan<'_>>> {
        // SAFETY: any bits are a `Span`.
        let span = unsafe { std::mem::transmute::<[u8; 16], Span>(field) };
        Some(span.buffer.find()?.span(&span).map(Into::into))
    }

    #[inline(always)]
    fn texture(&self, field: [u8; 8]) -> Option<&TextureView> {
        Some(&Handle::<Texture>::from_bytes(field).find()?.view)
    }

    #[inline(always)]
    fn plain_texture(&self, field: [u8; 8]) -> Option<&PlainTexture> {
        Handle::<Texture>::from_bytes(field).plain()
    }

    #[inline(always)]
    fn sampler(&self, field: [u8; 8]) -> Option<&AnySampler> {
        Some(&Handle::<Sampler>::from_bytes(field).find()?.0)
    }
}

/// The struct that a pipeline takes.
pub struct Layout {
    pub raw: RawLayout,
    template: DynArgs,
    tree: OnceLock<Tree<Type>>,
}

impl Layout {
    /// Checks the program's `fields`, if it gave any, against those of `template`.
    pub fn new(raw: RawLayout, template: DynArgs, fields: &[Field]) -> Result<Self> {
        if !fields.is_empty() {
            check(fields, template.layout().map_or(&[], reflect::Type::fields))?;
        }
        Ok(Self { raw, template, tree: OnceLock::new() })
    }

    #[inline(always)]
    pub fn args<'a>(&'a self, args: &'a Bytes, size: usize) -> Result<RawArgs<'a, Handles>> {
        Ok(self.raw.args(args.get(size, "args")?, Handles)?)
    }

    pub fn reflection(&self) -> In<Type> {
        self.tree.get_or_init(|| Tree::of_type(self.template.layout())).root
    }
}

/// As in Rust, names agree apart from case and underscores. Padding, whose names start with `_`, may be left out.
fn check(program: &[Field], shader: &[reflect::Field]) -> Result {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let refuse = |problem: String| {
        let describe = |field: &reflect::Field| format!("{} {} at byte {}", field.ty, field.name, field.offset);
        let fields: Vec<_> = shader.iter().map(describe).collect();
        Err(Failure::new(Code::Layout, format!("{problem}. The shader's fields are: {}", fields.join(", "))))
    };
    let mut unmatched: Vec<_> = shader.iter().collect();
    for Field { name, offset, size } in program {
        let name = name.get("a field's name")?;
        let Some(index) = unmatched.iter().position(|field| plain(&field.name) == plain(name)) else {
            return refuse(format!("the shader has no field `{name}`"));
        };
        let field = unmatched.remove(index);
        if (field.offset as usize, field.ty.size() as usize) != (*offset, *size) {
            return refuse(format!("`{name}` differs: the program has {size} bytes at byte {offset}"));
        }
    }
    match unmatched.iter().find(|field| !field.name.starts_with('_')) {
        Some(field) => refuse(format!("`fields` lacks `{}`", field.name)),
        None => Ok(()),
    }
}
