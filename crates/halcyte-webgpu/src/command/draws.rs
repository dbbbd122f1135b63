//! The commands that render passes and render bundles have in common.

use std::ops::Range;
use std::sync::Arc;

use halcyte::hal::extension::{BindPoint, MAX_VERTEX_BUFFERS};
use halcyte::hal::{self, BufferRange};
use wgt::BufferUsages as Usages;

use super::close_group;
use super::indirect::{Indirect, Kind, Source};
use super::recorder::Workspace;
use super::stream::{Command, Immediates};
use crate::buffer::BufferInner;
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::pipeline::{Targets, VertexSlot};
use crate::stale::Aspects;
use crate::{BindGroup, Buffer, RenderPipeline, Result, conv};

const SLOTS: usize = MAX_VERTEX_BUFFERS as usize;
/// Backends take vertex and index buffers under 4 GiB.
const LONGEST: u64 = u32::MAX as u64 & !3;

#[derive(Default)]
pub(super) struct Draws {
    pub targets: Targets,
    pub read_only: Aspects,
    pipeline: Option<u32>,
    vertex_buffers: [Option<BufferRange>; SLOTS],
    /// What the backend has in each of its own slots, with the stride.
    native: [Option<(BufferRange, u32)>; SLOTS],
    vertices_changed: bool,
    /// How many vertices, and how many instances, the vertex buffers hold.
    limits: [u64; 2],
    /// The format of the indices, and how many there are.
    indices: Option<(wgt::IndexFormat, u32)>,
    /// The only format that the pipeline takes, if it draws strips.
    strips: Option<Option<wgt::IndexFormat>>,
}

impl Draws {
    #[inline]
    pub fn new(targets: Targets, read_only: Aspects) -> Self {
        Self { targets, read_only, ..Self::default() }
    }

    /// Checks that what was made for `targets`, and writes `written`, can be used here.
    #[inline]
    pub fn check_suits(&self, what: &dyn std::fmt::Display, targets: &Targets, written: Aspects) -> Result<()> {
        ensure!(
            *targets == self.targets,
            Mismatch,
            "{what} is for {}, and here are {}",
            Shown(targets),
            Shown(&self.targets)
        );
        ensure!(!written.has(self.read_only), Mismatch, "{what} writes depth or stencil that is read-only here");
        Ok(())
    }
}

struct Shown<'a>(&'a Targets);

impl std::fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Targets { colors, depth_stencil, samples, view_mask } = self.0;
        let colors = &colors[..colors.iter().rposition(Option::is_some).map_or(0, |last| last + 1)];
        write!(f, "the colours {colors:?}, depth {depth_stencil:?} and {samples} samples")?;
        if *view_mask == 0 { Ok(()) } else { write!(f, ", in the views {view_mask:#b}") }
    }
}

fn elements(slot: &VertexSlot, size: u64) -> u64 {
    let Some(rest) = size.checked_sub(slot.last_stride.into()) else { return 0 };
    rest.checked_div(slot.stride.into()).map_or(u64::MAX, |more| more + 1)
}

#[inline(always)]
fn check_inside(what: &str, range: &Range<u32>, count: u64) -> Result<()> {
    ensure!(range.start <= range.end, Invalid, "the {what} {range:?} run backwards");
    ensure!(u64::from(range.end) <= count, OutOfRange, "it draws the {what} {range:?}, and there are {count}");
    Ok(())
}

impl Workspace {
    #[inline]
    pub(super) fn set_render_pipeline(&mut self, device: &DeviceInner, pipeline: &RenderPipeline) -> Result<()> {
        let pipeline = pipeline.get(device)?;
        let position = Some(self.used.render_pipeline(pipeline)?);
        if std::mem::replace(&mut self.draws.pipeline, position) != position {
            let written = Aspects::DEPTH.when(pipeline.writes_depth) | Aspects::STENCIL.when(pipeline.writes_stencil);
            self.draws.check_suits(&pipeline.head, &pipeline.targets, written)?;
            self.draws.strips = pipeline.is_strip.then_some(pipeline.strip_index_format);
            (self.binder.changed, self.draws.vertices_changed) = (true, true);
            self.stream.commands.push(Command::Pipeline(pipeline.raw, pipeline.interface.immediate_bytes));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_render_group(
        &mut self,
        device: &DeviceInner,
        index: u32,
        group: Option<&BindGroup>,
        offsets: &[u32],
    ) -> Result<()> {
        if let Some(position) = self.binder.set_group((&mut self.used, device), index, group, offsets)? {
            self.scope.groups.push(position);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_render_immediates(&mut self, device: &DeviceInner, offset: u32, data: &[u8]) -> Result<()> {
        self.binder.set_immediates(device, offset, data)?;
        self.stream.immediates.extend_from_slice(data);
        self.stream.commands.push(Command::Immediates(Immediates(offset as u8, data.len() as u8)));
        Ok(())
    }

    /// Holds a buffer that draws read, and adds it to the usage scope.
    #[inline]
    pub(super) fn read_buffer(&mut self, buffer: &Arc<BufferInner>) -> Result<()> {
        let (position, new) = self.used.buffer(buffer, false)?;
        self.scope.buffers.extend((new && buffer.is_writable()).then_some(position));
        Ok(())
    }

    #[inline]
    fn input(
        &mut self,
        buffer: &Arc<BufferInner>,
        usage: Usages,
        (offset, size): (u64, Option<u64>),
        alignment: u64,
    ) -> Result<BufferRange> {
        buffer.check_usage(usage)?;
        check_aligned("the offset", offset, alignment)?;
        let mut range = buffer.range(&buffer.bytes(offset, size)?);
        range.size = range.size.min(LONGEST);
        self.read_buffer(buffer).map(|()| range)
    }

    #[inline]
    pub(super) fn set_vertex_buffer(
        &mut self,
        device: &DeviceInner,
        slot: u32,
        buffer: Option<&Buffer>,
        bytes: (u64, Option<u64>),
    ) -> Result<()> {
        let most = device.limits.max_vertex_buffers.min(MAX_VERTEX_BUFFERS);
        ensure!(slot < most, Limit, "the slot is {slot}, and max_vertex_buffers is {most}");
        let empty = bytes.0 == 0 && bytes.1.unwrap_or(0) == 0;
        ensure!(buffer.is_some() || empty, OutOfRange, "there is an offset or a size, but no buffer");
        let range = buffer.map(|buffer| self.input(buffer.get(device)?, Usages::VERTEX, bytes, 4)).transpose()?;
        if std::mem::replace(&mut self.draws.vertex_buffers[slot as usize], range) != range {
            (self.binder.changed, self.draws.vertices_changed) = (true, true);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn set_index_buffer(
        &mut self,
        device: &DeviceInner,
        buffer: &Buffer,
        format: wgt::IndexFormat,
        bytes: (u64, Option<u64>),
    ) -> Result<()> {
        let native = conv::index_format(format);
        let mut range = self.input(buffer.get(device)?, Usages::INDEX, bytes, native.size())?;
        let count = range.size / native.size();
        range.size = count * native.size();
        self.draws.indices = Some((format, count as u32));
        let BufferRange { buffer, offset, size } = if count == 0 { device.zeros() } else { range };
        self.stream.commands.push(Command::IndexBuffer(native, buffer, offset, size as u32));
        Ok(())
    }

    /// Checks the state for a draw, and gives the backend what has changed.
    #[inline(always)]
    fn prepare_draw(&mut self, device: &DeviceInner) -> Result<()> {
        if self.binder.changed { self.flush_state(device) } else { Ok(()) }
    }

    fn flush_state(&mut self, device: &DeviceInner) -> Result<()> {
        let Self { used, binder, draws, stream, .. } = self;
        let Some(position) = draws.pipeline else { bail!(State, "no pipeline is set") };
        let pipeline = &*used.render_pipelines[position as usize];
        binder.flush(used, (&pipeline.head, &pipeline.interface), BindPoint::Render, |slot, group, offsets| {
            stream.offsets.extend(offsets);
            stream.commands.push(Command::Group(slot.layout, slot.index as u8, group, offsets.len() as u32));
        })?;
        if !std::mem::take(&mut draws.vertices_changed) {
            return Ok(());
        }
        draws.limits = [u64::MAX; 2];
        for slot in &pipeline.vertex_buffers {
            let Some(range) = draws.vertex_buffers[slot.slot as usize] else {
                bail!(State, "{} needs vertex buffer {}, which is not set", pipeline.head, slot.slot);
            };
            let (limit, count) = (&mut draws.limits[usize::from(slot.per_instance)], elements(slot, range.size));
            *limit = count.min(*limit);
            let wanted = (if count == 0 { device.zeros() } else { range }, slot.stride);
            if let Some(native) =
                slot.native.filter(|&native| draws.native[native as usize].replace(wanted) != Some(wanted))
            {
                let BufferRange { buffer, offset, size } = wanted.0;
                stream.commands.push(Command::VertexBuffer(
                    native as u8,
                    slot.stride as u16,
                    buffer,
                    offset,
                    size as u32,
                ));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn index_count(&self) -> Result<u32> {
        let Some((format, count)) = self.draws.indices else { bail!(State, "no index buffer is set") };
        if let Some(strips) = self.draws.strips {
            ensure!(
                strips == Some(format),
                Mismatch,
                "the indices are {format:?}, and the pipeline's strip index format is {strips:?}"
            );
        }
        Ok(count)
    }

    #[inline(always)]
    pub(super) fn draw(&mut self, device: &DeviceInner, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        self.prepare_draw(device)?;
        check_inside("vertices", &vertices, self.draws.limits[0])?;
        check_inside("instances", &instances, self.draws.limits[1])?;
        if !vertices.is_empty() && !instances.is_empty() {
            self.stream.push_draw(|set| Command::Draw(set, hal::Draw::new(vertices, instances)));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn draw_indexed(
        &mut self,
        device: &DeviceInner,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<()> {
        self.prepare_draw(device)?;
        check_inside("indices", &indices, self.index_count()?.into())?;
        check_inside("instances", &instances, self.draws.limits[1])?;
        if !indices.is_empty() && !instances.is_empty() {
            self.stream
                .push_draw(|set| Command::DrawIndexed(set, hal::DrawIndexed::new(indices, base_vertex, instances)));
        }
        Ok(())
    }

    pub(super) fn draw_indirect(
        &mut self,
        device: &DeviceInner,
        indexed: bool,
        (buffer, offset, records): (&Buffer, u64, u32),
        count: Option<(&Buffer, u64)>,
    ) -> Result<()> {
        self.prepare_draw(device)?;
        let mut limits = self.draws.limits.map(|limit| limit.try_into().unwrap_or(u32::MAX));
        let kind = if indexed { Kind::DrawIndexed } else { Kind::Draw };
        if indexed {
            limits[0] = self.index_count()?;
        }
        if count.is_some() {
            device.require(wgt::Features::MULTI_DRAW_INDIRECT_COUNT)?;
        }
        let mut source = |buffer: &Buffer, offset, size| {
            let buffer = buffer.get(device)?;
            self.read_buffer(buffer).and_then(|()| Source::new(buffer, offset, size))
        };
        let count = count.map(|(buffer, offset)| source(buffer, offset, 4)).transpose()?;
        let source =
            source(buffer, offset, u64::from(records) * u64::from(hal::IndirectLayout::Plain.stride(indexed)))?;
        if records > 0 {
            self.stream.indirect.push(Indirect { kind, source, count, records, limits });
            self.stream.commands.push(Command::DrawIndirect);
        }
        Ok(())
    }

    pub(super) fn push_render_group(&mut self, label: &str) -> Result<()> {
        self.pass_groups += 1;
        self.stream.labels.push_str(label);
        self.stream.commands.push(Command::PushGroup(label.len()));
        Ok(())
    }

    pub(super) fn pop_render_group(&mut self) -> Result<()> {
        close_group(&mut self.pass_groups).map(|()| self.stream.commands.push(Command::PopGroup))
    }
}

/// Gives those commands to a type with a method `checked`, which runs one on its workspace.
macro_rules! draw_commands {
    ($name:ident) => {
        impl $name {
            /// Sets the pipeline.
            #[inline]
            pub fn set_pipeline(&mut self, pipeline: &$crate::RenderPipeline) {
                self.checked("set_pipeline", |work, device| work.set_render_pipeline(device, pipeline));
            }

            /// Sets a bind group, with one offset for each dynamic binding in their order, or unsets it.
            #[inline]
            pub fn set_bind_group(&mut self, index: u32, group: Option<&$crate::BindGroup>, offsets: &[u32]) {
                self.checked("set_bind_group", |work, device| work.set_render_group(device, index, group, offsets));
            }

            /// Sets whole words of the immediates (push constants).
            #[inline]
            pub fn set_immediates(&mut self, offset: u32, data: &[u8]) {
                self.checked("set_immediates", |work, device| work.set_render_immediates(device, offset, data));
            }

            /// Sets a vertex buffer, or unsets it.
            #[inline]
            pub fn set_vertex_buffer(
                &mut self,
                slot: u32,
                buffer: Option<&$crate::Buffer>,
                offset: u64,
                size: Option<u64>,
            ) {
                self.checked("set_vertex_buffer", |work, device| {
                    work.set_vertex_buffer(device, slot, buffer, (offset, size))
                });
            }

            /// Sets the index buffer.
            #[inline]
            pub fn set_index_buffer(
                &mut self,
                buffer: &$crate::Buffer,
                format: wgt::IndexFormat,
                offset: u64,
                size: Option<u64>,
            ) {
                self.checked("set_index_buffer", |work, device| {
                    work.set_index_buffer(device, buffer, format, (offset, size))
                });
            }

            /// Draws these instances of these vertices.
            #[inline]
            pub fn draw(&mut self, vertices: std::ops::Range<u32>, instances: std::ops::Range<u32>) {
                self.checked("draw", |work, device| work.draw(device, vertices, instances));
            }

            /// Draws these instances of these indices, to each of which `base_vertex` is added.
            #[inline]
            pub fn draw_indexed(
                &mut self,
                indices: std::ops::Range<u32>,
                base_vertex: i32,
                instances: std::ops::Range<u32>,
            ) {
                self.checked("draw_indexed", |work, device| work.draw_indexed(device, indices, base_vertex, instances));
            }

            /// Draws as a record in a buffer says. One that passes the end of a vertex buffer draws nothing.
            pub fn draw_indirect(&mut self, buffer: &$crate::Buffer, offset: u64) {
                self.checked("draw_indirect", |work, device| {
                    work.draw_indirect(device, false, (buffer, offset, 1), None)
                });
            }

            /// Draws indices as a record in a buffer says. One that passes their end draws nothing.
            pub fn draw_indexed_indirect(&mut self, buffer: &$crate::Buffer, offset: u64) {
                self.checked("draw_indexed_indirect", |work, device| {
                    work.draw_indirect(device, true, (buffer, offset, 1), None)
                });
            }

            /// Opens a group of commands that tools show.
            pub fn push_debug_group(&mut self, label: &str) {
                self.checked("push_debug_group", |work, _| work.push_render_group(label));
            }

            /// Closes the innermost group.
            pub fn pop_debug_group(&mut self) {
                self.checked("pop_debug_group", |work, _| work.pop_render_group());
            }

            /// Leaves a mark that tools show.
            pub fn insert_debug_marker(&mut self, label: &str) {
                self.checked("insert_debug_marker", |work, _| {
                    work.push_render_group(label).and(work.pop_render_group())
                });
            }

            /// Fails it, for a binding that has itself refused a command.
            pub fn fail(&mut self, error: $crate::Error) {
                self.checked("a command", |_, _| Err(error));
            }
        }
    };
}
