//! The vertex buffers of a render pipeline, and the inputs that its vertex shader takes from them.

use halcyte::hal;

use super::VertexBufferLayout;
use super::stage::{Reflected, Stage};
use crate::error::check_aligned;
use crate::{Result, conv};

/// A slot that must have a vertex buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VertexSlot {
    /// WebGPU's number for it.
    pub slot: u32,
    /// The backend's, or `None` if it has no attributes.
    pub native: Option<u32>,
    pub stride: u32,
    /// Where the last attribute of an element ends.
    pub last_stride: u32,
    pub per_instance: bool,
}

pub struct VertexInput {
    pub slots: Vec<VertexSlot>,
    /// Those of each slot.
    attributes: Vec<Vec<hal::VertexAttribute>>,
}

impl VertexInput {
    pub fn new(limits: &wgt::Limits, buffers: &[Option<VertexBufferLayout<'_>>], stage: &Stage<'_>) -> Result<Self> {
        ensure_limit!(buffers.len(), limits, max_vertex_buffers, "the number of vertex buffers");
        let mut input = Self { slots: Vec::new(), attributes: Vec::new() };
        for (slot, buffer) in (0..).zip(buffers) {
            let Some(buffer) = buffer else { continue };
            input.add(limits, slot, buffer).map_err(|error| error.within(format_args!("vertex buffer {slot}")))?;
        }
        stage.check(|shader| input.check_inputs(shader))?;
        // An attribute that the shader does not read would be fetched for nothing.
        if let Some(inputs) = stage.reflected.as_ref().map(Reflected::inputs) {
            for attributes in &mut input.attributes {
                attributes.retain(|attribute| inputs.iter().any(|input| input.location() == Some(attribute.location)));
            }
        }
        let fetched = input.slots.iter_mut().zip(&input.attributes).filter(|(_, attributes)| !attributes.is_empty());
        for (native, (slot, _)) in (0..).zip(fetched) {
            slot.native = Some(native);
        }
        Ok(input)
    }

    fn add(&mut self, limits: &wgt::Limits, slot: u32, buffer: &VertexBufferLayout<'_>) -> Result<()> {
        let stride = buffer.array_stride;
        ensure_limit!(stride, limits, max_vertex_buffer_array_stride, "its stride");
        check_aligned("its stride", stride, 4)?;
        let room = if stride == 0 { limits.max_vertex_buffer_array_stride.into() } else { stride };
        let (mut attributes, mut last_stride) = (Vec::<hal::VertexAttribute>::new(), 0);
        for &wgt::VertexAttribute { format, offset, shader_location: location } in buffer.attributes {
            let Some((component, count)) = conv::vertex_format(format) else {
                bail!(MissingFeature, "{format:?} needs VERTEX_ATTRIBUTE_64BIT, which is not offered")
            };
            let (end, most) = (offset.saturating_add(format.size()), limits.max_vertex_attributes);
            ensure!(end <= room, OutOfRange, "attribute {location} ends at byte {end} of an element of {room}");
            check_aligned("an attribute's offset", offset, format.size().min(4))?;
            ensure!(location < most, Limit, "it has attribute {location}, and max_vertex_attributes is {most}");
            let taken = self.attributes.iter().flatten().chain(&attributes).any(|other| other.location == location);
            ensure!(!taken, Invalid, "location {location} has two attributes");
            attributes.push(hal::VertexAttribute::new(location, offset as u32, component, count));
            last_stride = last_stride.max(end as u32);
        }
        let per_instance = buffer.step_mode == wgt::VertexStepMode::Instance;
        self.slots.push(VertexSlot { slot, native: None, stride: stride as u32, last_stride, per_instance });
        self.attributes.push(attributes);
        Ok(())
    }

    fn check_inputs(&self, shader: &Reflected<'_>) -> Result<()> {
        for input in shader.inputs() {
            let Some(location) = input.location() else { continue };
            let Some(attribute) = self.attributes.iter().flatten().find(|found| found.location == location) else {
                bail!(Mismatch, "no vertex attribute has its @location({location})")
            };
            let kind = conv::scalar_kind(attribute.component.sample_type());
            ensure!(
                input.ty.scalar().is_some_and(|scalar| scalar.kind == kind && scalar.width <= 4),
                Mismatch,
                "@location({location}) is {}, and its attribute has {:?} components",
                input.type_name(),
                attribute.component
            );
        }
        Ok(())
    }

    /// The slots that the backend has, in its order, each with all of its attributes.
    pub fn fetched<'a>(
        &self,
        buffers: &[Option<VertexBufferLayout<'a>>],
    ) -> impl Iterator<Item = (VertexSlot, &'a [wgt::VertexAttribute])> {
        let all = self.slots.iter().zip(buffers.iter().flatten());
        all.filter(|(slot, _)| slot.native.is_some()).map(|(slot, buffer)| (*slot, buffer.attributes))
    }

    pub fn native(&self) -> Vec<hal::VertexBufferLayout<'_>> {
        let fetched = self.slots.iter().zip(&self.attributes).filter(|(slot, _)| slot.native.is_some());
        fetched
            .map(|(slot, each)| hal::VertexBufferLayout::new(slot.stride, each).per_instance(slot.per_instance))
            .collect()
    }
}
