//! A graph as the user has described it, apart from its closures.

use halcyte::planned::ResourceRef;
use halcyte::{Texture, TextureDimension, UntypedBuffer, ViewDimension};

use crate::handle::Id;
use crate::node::NodeOverrides;
use crate::pass::Pass;
use crate::plan::Origin;
use crate::spec::{Form, Shape, TextureShape};
use crate::{AsyncCompute, BufferLen, Error, Order, Result, TextureSpec};

pub(crate) struct Declared {
    /// Tells this graph's handles from any other's.
    pub id: u32,
    pub resources: Vec<Resource>,
    pub passes: Vec<Pass>,
    pub orders: Vec<(u32, u32)>,
    pub overrides: NodeOverrides,
    pub size: Option<[u32; 2]>,
    pub order: Order,
    pub async_compute: AsyncCompute,
    pub alias: bool,
}

pub(crate) struct Resource {
    pub label: String,
    pub origin: Origin,
    pub source: Source,
}

/// Where a resource comes from.
#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Texture(TextureSpec),
    Buffer {
        len: BufferLen,
        /// The size of an element.
        element: u64,
    },
    Import(Physical),
    /// A surface's frame that has been drawn and let go. The next is expected to have the same shape.
    Released(Shape),
}

/// A resource of the device.
#[derive(Clone, PartialEq)]
pub(crate) enum Physical {
    Texture(Texture),
    Buffer(UntypedBuffer),
}

impl Declared {
    pub fn resource(&self, id: Id) -> Result<&Resource> {
        let resource = self.resources.get(id.index as usize).filter(|_| id.graph == self.id);
        resource.ok_or_else(|| Error::WrongGraph { subject: "the resource".into() })
    }

    pub fn pass_index(&self, id: Id) -> Result<usize> {
        if id.graph == self.id { Ok(id.index as usize) } else { Err(Error::WrongGraph { subject: "the pass".into() }) }
    }
}

impl Resource {
    /// Its shape, before any usage is inferred.
    pub fn shape(&self, graph_size: Option<[u32; 2]>) -> Result<Shape> {
        let form = match &self.source {
            Source::Import(physical) => return Ok(physical.shape()),
            Source::Released(shape) => return Ok(*shape),
            Source::Buffer { len, element } => {
                let count = len.count(graph_size).map_err(|problem| self.invalid(problem))?;
                Form::Buffer { bytes: count.saturating_mul(*element) }
            }
            Source::Texture(spec) => Form::Texture(spec.shape(graph_size).map_err(|problem| self.invalid(problem))?),
        };
        Ok(Shape { form, shared: false, gives_refs: self.origin == Origin::Imported })
    }

    /// Whether the user created it. A referenced texture is planned as an import, but is the graph's own.
    pub fn is_external(&self) -> bool {
        matches!(self.source, Source::Import(_) | Source::Released(_))
    }

    pub fn missing_frame(&self) -> Error {
        self.invalid("it was a surface's frame, which a graph holds for one run: give it the next with `set_texture`")
    }

    pub fn invalid(&self, problem: impl ToString) -> Error {
        Error::InvalidResource { resource: self.label.clone(), problem: problem.to_string() }
    }
}

impl Physical {
    pub fn shape(&self) -> Shape {
        match self {
            Self::Buffer(buffer) => Shape {
                form: Form::Buffer { bytes: buffer.size() },
                shared: buffer.is_shared(),
                gives_refs: buffer.gives_refs(),
            },
            Self::Texture(texture) => {
                let (format, size, samples, usage) =
                    (texture.format(), texture.size(), texture.samples(), texture.texture_usage());
                let (mips, layers) = (texture.mips().end, texture.layers().end);
                let dimension = match texture.dimension() {
                    ViewDimension::D1 => TextureDimension::D1,
                    ViewDimension::D3 => TextureDimension::D3,
                    _ => TextureDimension::D2,
                };
                // A plan does not look at whether an import is a cube.
                let (cube, shading_rate) = (false, texture.is_shading_rate_image());
                let form = Form::Texture(TextureShape {
                    format,
                    dimension,
                    size,
                    mips,
                    layers,
                    samples,
                    cube,
                    usage,
                    view_format: None,
                    shading_rate,
                });
                Shape { form, shared: texture.is_shared(), gives_refs: texture.gives_refs() }
            }
        }
    }

    pub fn buffer(&self) -> Option<&UntypedBuffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }

    pub fn is_frame(&self) -> bool {
        matches!(self, Self::Texture(texture) if texture.is_frame())
    }

    pub fn borrow(&self) -> ResourceRef<'_> {
        match self {
            Self::Buffer(buffer) => ResourceRef::Buffer(buffer),
            Self::Texture(texture) => ResourceRef::Texture(texture),
        }
    }

    /// Tells it from every other live resource of its device.
    pub fn key(&self) -> (bool, u64) {
        match self {
            Self::Buffer(buffer) => (false, buffer.hal().id.0),
            Self::Texture(texture) => (true, texture.hal().0),
        }
    }
}
