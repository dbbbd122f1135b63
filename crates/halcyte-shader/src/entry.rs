//! What a pipeline needs to know about one entry point.

use halcyte_hal::{Features, Stage};

use crate::pack::Piece;
use crate::rays::RayInterface;
use crate::reflect::{Scalar, Type};
use crate::{Error, Overwrite, Result};

/// The reflection of one entry point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The function's name.
    pub name: String,
    /// The stage that it runs in.
    pub stage: Stage,
    /// Its `uniform` struct, unless it has none or an empty one. If it binds [by name](Self::by_name), this is a struct of
    /// the constants and resources that it uses, as its language lays them out, in which a name may come more than once.
    pub args: Option<Type>,
    /// Whether its arguments are globals and parameters that a [`Packer`](crate::pack::Packer) finds by name, and not one
    /// struct that is passed as it is.
    pub by_name: bool,
    /// The attributes that a vertex entry point reads.
    pub attributes: Vec<Varying>,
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
    /// The payloads, hit attributes and traces of a ray-tracing entry point.
    pub rays: RayInterface,
    /// The arguments that a compute entry point is proved to write in full.
    pub overwrites: Vec<Overwrite>,
    /// For each axis of the workgroup, the id of the constant that sets it.
    pub(crate) workgroup_constants: [Option<u32>; 3],
    /// The ids of the constants that it uses and that have no default.
    pub(crate) required_constants: Vec<u32>,
    /// Where its packed form finds its arguments, if it has such a form.
    pub(crate) pieces: Option<Vec<Piece>>,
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

/// A varying, or inter-stage variable, which is interpolated and passed to the fragment stage. Or a vertex attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Varying {
    /// The name of the field or parameter.
    pub name: String,
    /// Its semantic in upper case, with its index, as in `TEXCOORD0`. It is empty if there is none.
    pub semantic: String,
    /// Its first location.
    pub location: u32,
    /// Whether the source gives that location. Otherwise it follows from the order.
    pub explicit: bool,
    /// Its type.
    pub ty: Type,
}

impl Varying {
    /// How many locations it takes. A number or a vector takes one, or two if it has over 16 bytes.
    pub fn locations(&self) -> u32 {
        fn locations(ty: &Type) -> u32 {
            match ty {
                Type::Array(element, len) => locations(element).saturating_mul(*len),
                Type::Matrix { rows, columns, .. } => *rows.max(columns),
                _ => ty.size().div_ceil(16),
            }
        }
        locations(&self.ty)
    }

    /// Whether this output has all of an input's numbers.
    fn covers(&self, input: &Self) -> bool {
        match (&self.ty, &input.ty) {
            (Type::Vector(ours, has), Type::Vector(theirs, needs)) => ours == theirs && has >= needs,
            (Type::Vector(ours, _), Type::Scalar(theirs)) => ours == theirs,
            (ours, theirs) => ours == theirs,
        }
    }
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
            rays: RayInterface::default(),
            overwrites: Vec::new(),
            workgroup_constants: [None; 3],
            by_name: false,
            attributes: Vec::new(),
            required_constants: Vec::new(),
            pieces: None,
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
        self.varyings.push(Varying { name: name.into(), semantic: String::new(), location, explicit: true, ty });
        self
    }

    /// Adds a colour output of a fragment entry point, of this many numbers.
    #[must_use]
    pub fn color_output(mut self, location: u32, scalar: Scalar, components: u32) -> Self {
        self.color_outputs.push(ColorOutput { location, scalar, components });
        self
    }

    /// Whether it has a [packed form](crate::pack), and so can share a pipeline with stages that take other arguments.
    pub fn can_be_packed(&self) -> bool {
        self.pieces.is_some() || self.takes_nothing()
    }

    pub(crate) fn takes_nothing(&self) -> bool {
        !self.by_name && self.args.is_none()
    }

    /// The size of its `Args` in bytes.
    pub fn args_size(&self) -> u32 {
        self.args.as_ref().map_or(0, Type::size)
    }

    /// How many locations its varyings reach.
    pub fn varying_locations(&self) -> u32 {
        self.varyings.iter().map(|varying| varying.location.saturating_add(varying.locations())).max().unwrap_or(0)
    }

    /// Checks that the outputs of this vertex or mesh entry point feed every input of `fragment`.
    ///
    /// They are paired by semantic or, with none, by name. Where that fails, or the source gives locations, they are paired
    /// by location.
    ///
    /// # Errors
    ///
    /// [`Error::StageMismatch`], for the first input that is not fed.
    pub fn check_feeds(&self, fragment: &EntryPoint) -> Result<()> {
        self.feeds(fragment).map(drop)
    }

    /// The output that feeds each input of `fragment`.
    pub(crate) fn feeds(&self, fragment: &EntryPoint) -> Result<Vec<&Varying>> {
        let key = |varying: &Varying| {
            if varying.semantic.is_empty() { varying.name.clone() } else { varying.semantic.clone() }
        };
        let namesake = |input: &Varying| {
            let mut found = self.varyings.iter().filter(|output| key(output) == key(input));
            found.next().filter(|output| !input.explicit && output.covers(input) && found.next().is_none())
        };
        if let Some(outputs) = fragment.varyings.iter().map(namesake).collect() {
            return Ok(outputs);
        }
        let describe = |varying: &Varying| match varying.semantic.as_str() {
            "" => format!("`{} {}`", varying.ty, varying.name),
            semantic => format!("`{} {} : {semantic}`", varying.ty, varying.name),
        };
        let at_location = |input: &Varying| {
            let problem = match self.varyings.iter().find(|output| output.location == input.location) {
                Some(output)
                    if output.covers(input)
                        && (output.semantic == input.semantic || output.explicit || input.explicit) =>
                {
                    return Ok(output);
                }
                Some(output) => format!(
                    "at location {} it writes {}, and {} is read",
                    input.location,
                    describe(output),
                    describe(input)
                ),
                None => format!("{} is read at location {}, where nothing is written", describe(input), input.location),
            };
            Err(Error::StageMismatch { producer: self.name.clone(), fragment: fragment.name.clone(), problem })
        };
        fragment.varyings.iter().map(at_location).collect()
    }
}
