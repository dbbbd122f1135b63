//! What a pipeline needs to know about one entry point.

use halcyte_hal::{Features, Stage};

use crate::reflect::{Scalar, Type};
use crate::{Error, Result};

/// The reflection of one entry point. In Slang it is a function marked `[shader(...)]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The function's name.
    pub name: String,
    /// The stage that it runs in.
    pub stage: Stage,
    /// Its `uniform` struct, unless it has none or an empty one.
    pub args: Option<Type>,
    /// Its `numthreads` with every constant at its default. Stages without workgroups have `[1, 1, 1]`.
    pub workgroup_size: [u32; 3],
    /// Whether it follows a `SpanRef` or a `TextureRef`.
    pub uses_refs: bool,
    /// Whether it has a pointer in its `Args`, takes a span's address or skips a bounds check.
    pub uses_raw_pointers: bool,
    /// What a device must support to run it.
    pub features: Features,
    /// The colour attachments that a fragment entry point writes.
    pub color_outputs: Vec<ColorOutput>,
    /// The outputs of a vertex or mesh entry point, or the inputs of a fragment entry point. System values are left out.
    pub varyings: Vec<Varying>,
    /// For each axis of the workgroup, the id of the constant that sets it.
    pub(crate) workgroup_constants: [Option<u32>; 3],
}

/// An `SV_Target` output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColorOutput {
    /// The index of the attachment.
    pub location: u32,
    /// The type of each component.
    pub scalar: Scalar,
    /// The number of components.
    pub components: u32,
}

/// A varying, or inter-stage variable: a value that is interpolated and passed to the fragment stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Varying {
    /// The name of the field or parameter.
    pub name: String,
    /// Its semantic in upper case, with its index, as in `TEXCOORD0`. It is empty if there is none.
    pub semantic: String,
    /// Its first location.
    pub location: u32,
    /// Its type.
    pub ty: Type,
}

impl EntryPoint {
    /// An entry point for a [`LibraryBuilder`](crate::LibraryBuilder), with no arguments, varyings or outputs yet.
    pub fn new(name: impl Into<String>, stage: Stage) -> Self {
        Self {
            name: name.into(),
            stage,
            args: None,
            workgroup_size: [1; 3],
            uses_refs: false,
            uses_raw_pointers: false,
            features: Features::empty(),
            color_outputs: Vec::new(),
            varyings: Vec::new(),
            workgroup_constants: [None; 3],
        }
    }

    /// Sets the struct of its arguments.
    #[must_use]
    pub fn args(self, args: Type) -> Self {
        Self { args: Some(args), ..self }
    }

    /// Sets the number of threads in a workgroup, along each axis.
    #[must_use]
    #[doc(alias("numthreads", "local_size"))]
    pub fn workgroup_size(self, workgroup_size: [u32; 3]) -> Self {
        Self { workgroup_size, ..self }
    }

    /// Sets what a device must support to run it.
    #[must_use]
    pub fn features(self, features: Features) -> Self {
        Self { features, ..self }
    }

    /// Adds an output of a vertex or mesh entry point, or an input of a fragment one. It has no semantic.
    #[must_use]
    pub fn varying(mut self, name: impl Into<String>, location: u32, ty: Type) -> Self {
        self.varyings.push(Varying { name: name.into(), semantic: String::new(), location, ty });
        self
    }

    /// Adds a colour output of a fragment entry point, of this many numbers.
    #[must_use]
    pub fn color_output(mut self, location: u32, scalar: Scalar, components: u32) -> Self {
        self.color_outputs.push(ColorOutput { location, scalar, components });
        self
    }

    /// The size of its `Args` in bytes.
    pub fn args_size(&self) -> u32 {
        self.args.as_ref().map_or(0, Type::size)
    }

    /// How many locations its varyings reach. A number or a vector takes one, or two if it has over 16 bytes.
    pub fn varying_locations(&self) -> u32 {
        fn locations(ty: &Type) -> u32 {
            match ty {
                Type::Array(element, len) => locations(element).saturating_mul(*len),
                Type::Matrix { rows, columns, .. } => *rows.max(columns),
                _ => ty.size().div_ceil(16),
            }
        }
        self.varyings.iter().map(|varying| varying.location.saturating_add(locations(&varying.ty))).max().unwrap_or(0)
    }

    /// Checks that the outputs of this vertex or mesh entry point feed every input of `fragment`.
    ///
    /// Vulkan pairs them by order, and Direct3D 12 and Metal by semantic, so both must agree.
    ///
    /// # Errors
    ///
    /// [`Error::StageMismatch`], for the first input that is not fed.
    pub fn check_feeds(&self, fragment: &EntryPoint) -> Result<()> {
        let describe = |varying: &Varying| match varying.semantic.as_str() {
            "" => format!("`{} {}`", varying.ty, varying.name),
            semantic => format!("`{} {} : {semantic}`", varying.ty, varying.name),
        };
        for input in &fragment.varyings {
            let problem = match self.varyings.iter().find(|output| output.location == input.location) {
                Some(output) if output.ty == input.ty && output.semantic == input.semantic => continue,
                Some(output) => format!(
                    "at location {} it writes {}, and {} is read",
                    input.location,
                    describe(output),
                    describe(input)
                ),
                None => format!("{} is read at location {}, where nothing is written", describe(input), input.location),
            };
            return Err(Error::StageMismatch { producer: self.name.clone(), fragment: fragment.name.clone(), problem });
        }
        Ok(())
    }
}
