//! Vertex input: how attributes lie in vertex buffers.

use crate::SampleType;

/// How each component of a vertex attribute is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "named as in WebGPU")]
pub enum VertexComponent {
    Uint8,
    Sint8,
    Unorm8,
    Snorm8,
    Uint16,
    Sint16,
    Unorm16,
    Snorm16,
    Float16,
    Uint32,
    Sint32,
    Float32,
    /// Four components in one word, red in its low bits.
    Unorm10_10_10_2,
    /// Four bytes, of which the first and third change places.
    Unorm8Bgra,
}

impl VertexComponent {
    /// The bytes of one. A word that holds four counts as a byte each.
    pub const fn size(self) -> u32 {
        use VertexComponent::*;
        match self {
            Uint16 | Sint16 | Unorm16 | Snorm16 | Float16 => 2,
            Uint32 | Sint32 | Float32 => 4,
            _ => 1,
        }
    }

    /// The kind of number that a shader gets.
    pub const fn sample_type(self) -> SampleType {
        match self {
            Self::Uint8 | Self::Uint16 | Self::Uint32 => SampleType::Uint,
            Self::Sint8 | Self::Sint16 | Self::Sint32 => SampleType::Sint,
            _ => SampleType::Float,
        }
    }
}

/// One input of a vertex shader. Components that it lacks are those of (0, 0, 0, 1).
#[doc(alias("VkVertexInputAttributeDescription", "D3D12_INPUT_ELEMENT_DESC"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VertexAttribute {
    /// Its location in the shader.
    pub location: u32,
    /// Bytes from the start of the vertex: a multiple of its size, or of 4.
    pub offset: u32,
    /// How each component is stored.
    pub component: VertexComponent,
    /// How many there are: 1, 2 or 4, or 3 of 32 bits. A packed format has 4.
    pub count: u32,
}

impl VertexAttribute {
    /// The attribute with these fields.
    pub fn new(location: u32, offset: u32, component: VertexComponent, count: u32) -> Self {
        Self { location, offset, component, count }
    }
}

/// The attributes in one vertex buffer.
#[doc(alias = "VkVertexInputBindingDescription")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VertexBufferLayout<'a> {
    /// Bytes from one element to the next: a multiple of 4. With 0, every vertex and instance reads the first.
    pub stride: u32,
    /// Whether it has an element for each instance, and not for each vertex.
    pub per_instance: bool,
    /// They lie inside the stride, or inside [`MAX_VERTEX_STRIDE`](crate::extension::MAX_VERTEX_STRIDE) if that is 0.
    pub attributes: &'a [VertexAttribute],
}

impl<'a> VertexBufferLayout<'a> {
    /// A buffer with an element for each vertex.
    pub fn new(stride: u32, attributes: &'a [VertexAttribute]) -> Self {
        Self { stride, per_instance: false, attributes }
    }

    setters!(per_instance: bool);
}
