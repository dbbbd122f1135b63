//! Shader modules from any compiler.

use halcyte_hal::{ShaderFormat, Stage};

use crate::format::{self, Contents, Kind, MAX_DEPTH, Variant, Writer};
use crate::reflect::{Field, Scalar, Type};
use crate::spirv::to_words;
use crate::{CodeRequest, Constant, EntryPoint, Error, Library, Result};

/// Makes a [`Library`] from code and reflection that another compiler produced. It needs no Slang.
///
/// The result works wherever a compiled one does: pipelines check it against the device and against their arguments,
/// and it can be saved as a bundle.
///
/// ```no_run
/// use halcyte_shader::reflect::{Scalar, Type};
/// use halcyte_shader::{EntryPoint, LibraryBuilder, ShaderFormat, Stage};
///
/// let values = Type::Span { element: Box::new(Type::Scalar(Scalar::F32)), writable: true };
/// let main = EntryPoint::new("main", Stage::Compute)
///     .args(Type::structure("Args", vec![("values", values)]))
///     .workgroup_size([64, 1, 1]);
/// let builder = LibraryBuilder::new("double").entry(main).code("main", ShaderFormat::SpirV, std::fs::read("double.spv")?);
/// // SAFETY: the code takes this struct as its push constants, and stays inside `values`.
/// let library = unsafe { builder.build() }?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("create_shader_module", "create_shader_module_passthrough", "ShaderModuleDescriptor", "from_spirv"))]
pub struct LibraryBuilder {
    contents: Contents,
    /// Each with the name of its entry point, and whether it is batched.
    code: Vec<(String, ShaderFormat, bool, Vec<u8>)>,
}

impl LibraryBuilder {
    /// A module with nothing in it yet. `name` stands for it in messages.
    pub fn new(name: impl Into<String>) -> Self {
        Self { contents: Contents { name: name.into(), ..Contents::default() }, code: Vec::new() }
    }

    /// Adds an entry point.
    ///
    /// Fields of its arguments may lie at any offsets that suit their alignment. Each gap becomes a field called
    /// `_padding0`, `_padding1` and so on, of `uint`s if those fit and otherwise of `uint8_t`s.
    pub fn entry(mut self, entry: EntryPoint) -> Self {
        self.contents.entries.push(entry);
        self
    }

    /// Adds a specialization constant, which pipelines can then set by name.
    pub fn constant(mut self, constant: Constant) -> Self {
        self.contents.constants.push(constant);
        self
    }

    /// Adds an entry point's code for one backend.
    ///
    /// SPIR-V is a module with that one entry point, DXIL a signed container, and MSL text whose function is called
    /// `entry_` and the entry point's name.
    pub fn code(mut self, entry: impl Into<String>, format: ShaderFormat, bytes: impl Into<Vec<u8>>) -> Self {
        self.code.push((entry.into(), format, false, bytes.into()));
        self
    }

    /// Adds the form of a vertex or fragment entry point that reads its arguments from a table, which batches need.
    pub fn batched_code(mut self, entry: impl Into<String>, format: ShaderFormat, bytes: impl Into<Vec<u8>>) -> Self {
        self.code.push((entry.into(), format, true, bytes.into()));
        self
    }

    /// Checks what can be checked without understanding the code, and gives the module.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidModule`] if fields overlap or are misaligned, a resource lies inside a buffer, a name or an id
    /// comes twice, an entry point has no code, or code is not in its format or is for another stage or workgroup size.
    ///
    /// # Safety
    ///
    /// Each piece of code is valid, follows [`halcyte_hal::abi`], and is as its [`EntryPoint`] says: it has those
    /// arguments, varyings and outputs, and needs no other feature. Whatever the arguments and constants hold, it reads
    /// only inside the spans and textures that they name, and writes only the writable ones. An entry point that
    /// [`uses_raw_pointers`](EntryPoint::uses_raw_pointers) leaves that last promise to whoever makes its pipeline.
    pub unsafe fn build(self) -> Result<Library> {
        let library = self.contents.name.clone();
        self.assemble().map_err(|problem| Error::InvalidModule { library, problem })
    }

    fn assemble(self) -> Result<Library, String> {
        let Self { mut contents, code } = self;
        unique("entry point", contents.entries.iter().map(|entry| &entry.name))?;
        unique("constant", contents.constants.iter().map(|constant| &constant.name))?;
        unique("constant id", contents.constants.iter().map(|constant| constant.id))?;
        for entry in &mut contents.entries {
            if !code.iter().any(|piece| piece.0 == entry.name && !piece.2) {
                return Err(format!("the entry point `{}` has no code", entry.name));
            }
            if entry.by_name || !entry.attributes.is_empty() {
                return Err(format!("the entry point `{}` must take one struct, and no attributes", entry.name));
            }
            entry.pieces = None;
            entry.args.iter_mut().try_for_each(|args| fill_gaps(args, false, 1))?;
        }
        for (name, format, batched, bytes) in code {
            let index = contents.entries.iter().position(|entry| entry.name == name);
            let index = index.ok_or_else(|| format!("it has code for `{name}`, and no such entry point"))?;
            if format == ShaderFormat::SpirV {
                check_spirv(&bytes, &contents.entries[index])
                    .map_err(|problem| format!("the SPIR-V of `{name}` {problem}"))?;
            }
            if contents
                .code
                .insert(Variant { format, entry: index as u32, batched, packed: false }, bytes.into())
                .is_some()
            {
                return Err(format!("it has {format:?} code for `{name}` twice"));
            }
        }
        // By way of a bundle, so that it is held to the same limits as every other module.
        let mut writer = Writer::default();
        contents.write(&mut writer);
        let reason = |error| match error {
            Error::InvalidBundle { reason } => reason,
            other => other.to_string(),
        };
        let library = Library::from_bundle(&format::seal(Kind::Bundle, &writer.finish())).map_err(reason)?;
        for variant in contents.code.keys() {
            let request = CodeRequest::new(variant.format, &contents.entries[variant.entry as usize].name);
            library.code(&request.batched(variant.batched)).map_err(reason)?;
        }
        Ok(library)
    }
}

fn unique<T: Ord + std::fmt::Display>(what: &str, items: impl Iterator<Item = T>) -> Result<(), String> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items
        .windows(2)
        .find(|pair| pair[0] == pair[1])
        .map_or(Ok(()), |pair| Err(format!("it has the {what} `{}` twice", pair[0])))
}

/// Gives every struct fields that lie end to end, as those of any other module do.
fn fill_gaps(ty: &mut Type, in_buffer: bool, depth: u32) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err(format!("a type in it has more than {MAX_DEPTH} levels"));
    }
    if in_buffer && ty.is_resource() {
        return Err(format!("a `{ty}` cannot be in a buffer. Use a `SpanRef`, a `TextureRef` or a `SamplerRef`"));
    }
    let size = ty.size();
    match ty {
        Type::Array(element, _) => fill_gaps(element, in_buffer, depth + 1),
        Type::Span { element, .. } | Type::SpanRef(element) => fill_gaps(element, true, depth + 1),
        Type::Struct { name, fields } => {
            unique(&format!("field of `{name}`"), fields.iter().map(|field| &field.name))?;
            let (mut end, mut gaps) = (0, (0..).map(|number| format!("_padding{number}")));
            let mut gap = |start: u32, end: u32| {
                let scalar = if (start | end).is_multiple_of(4) { Scalar::U32 } else { Scalar::U8 };
                let ty = Type::Array(Box::new(Type::Scalar(scalar)), end.checked_sub(start)? / scalar.size());
                Some(Field::new((start < end).then(|| gaps.next())??, start, ty))
            };
            for mut field in std::mem::take(fields) {
                fill_gaps(&mut field.ty, in_buffer, depth + 1)?;
                let (offset, align) = (field.offset, field.ty.align());
                if offset < end || !offset.is_multiple_of(align) {
                    let field = field.name;
                    return Err(format!(
                        "`{name}.{field}` is at byte {offset}, and must be at a multiple of {align} from {end} on"
                    ));
                }
                fields.extend(gap(end, offset));
                end = offset.saturating_add(field.ty.size());
                fields.push(field);
            }
            fields.extend(gap(end, size));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Compares what the module declares with `entry`.
fn check_spirv(bytes: &[u8], entry: &EntryPoint) -> Result<(), String> {
    const ENTRY_POINT: u32 = 15;
    const EXECUTION_MODE: u32 = 16;
    const LOCAL_SIZE: u32 = 17;
    const MODELS: [(u32, Stage); 5] =
        [(0, Stage::Vertex), (4, Stage::Fragment), (5, Stage::Compute), (5364, Stage::Task), (5365, Stage::Mesh)];

    let words = to_words(bytes);
    let [0x0723_0203, _, _, _, _, rest @ ..] = &words[..] else { return Err("does not start as SPIR-V does".into()) };
    let (mut rest, mut models) = (rest, Vec::new());
    while let Some(first) = rest.first() {
        let instruction = rest.split_off(..(first >> 16).max(1) as usize).ok_or("is cut short")?;
        match (first & 0xffff, &instruction[1..]) {
            (ENTRY_POINT, &[model, ..]) => models.push(model),
            (EXECUTION_MODE, [_, LOCAL_SIZE, size @ ..]) if size != entry.workgroup_size => {
                return Err(format!("has workgroups of {size:?}, and not of {:?}", entry.workgroup_size));
            }
            _ => {}
        }
    }
    match models[..] {
        [model] if MODELS.contains(&(model, entry.stage)) => Ok(()),
        [_] => Err(format!("is not a {:?} shader", entry.stage)),
        _ => Err(format!("has {} entry points, and must have one", models.len())),
    }
}
