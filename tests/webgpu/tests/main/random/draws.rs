//! Draws with their vertex and index buffers, in passes and in bundles.

use wgpu::{BufferUsages as U, Features, IndexFormat, VertexStepMode};

use super::commands::{Command, Recording};
use super::pipelines::{Render, Targets};
use super::program::Program;
use super::render_state::STRIDE;
use super::scope::{Access, Use};
use super::shaders::VERTICES;
use super::side::Id;

#[derive(Clone)]
pub struct Bundle {
    pub id: Id,
    targets: Targets,
    read_only: [bool; 2],
    uses: Vec<Use>,
}

/// A bundle, and on stock wgpu's side the pipelines that it sets.
#[derive(Clone)]
struct RecordedBundle {
    bundle: wgpu::RenderBundle,
    pipelines: Vec<wgpu::RenderPipeline>,
}

/// Whether what writes these aspects may be used where those are read-only.
pub fn respects(writes: [bool; 2], read_only: [bool; 2]) -> bool {
    (0..2).all(|aspect| !writes[aspect] || !read_only[aspect])
}

impl Program<'_> {
    /// Sets the vertex buffers. Gives how many vertices and instances they hold, where they set a bound.
    fn vertex_buffers(&mut self, recording: &mut Recording, render: &Render) -> Option<[Option<u32>; 2]> {
        let (least, mut bounds) = (u64::from(VERTICES) * STRIDE, [None::<u32>; 2]);
        for (slot, layout) in render.buffers.iter().enumerate().filter_map(|(slot, it)| Some((slot, it.as_ref()?))) {
            if recording.vertex_buffers[slot].is_none() || self.one_in(3) {
                self.scope.seeks_conflict = self.flaw();
                let buffer = self.scoped_buffer(U::VERTEX, least + 4, Access::Read)?;
                let size = least + self.rng.u64(..=(buffer.size - least - 4).min(64));
                let start = self.multiple(4, buffer.size - size - 2);
                let (right, range) = (slot as u32, |start| Some((buffer.id, start..start + size)));
                let (at, range) =
                    self.or((right, range(start)), &[(right, range(start + 2)), (right, None), (8, range(start))]);
                self.command(recording, Command::SetVertexBuffer(at, range));
                recording.vertex_buffers[slot] = Some(size);
            }
            let last = layout.attributes.iter().map(|it| it.offset + it.format.size()).max().unwrap_or(0);
            if let Some(strides) = (recording.vertex_buffers[slot]? - last).checked_div(layout.stride) {
                let bound = &mut bounds[usize::from(layout.step_mode == VertexStepMode::Instance)];
                *bound = Some(bound.unwrap_or(u32::MAX).min(strides as u32 + 1));
            }
        }
        Some(bounds)
    }

    /// Sets the index buffer, and gives how many indices it holds.
    fn index_buffer(&mut self, recording: &mut Recording, render: &Render) -> Option<u32> {
        let (formats, strips) = ([IndexFormat::Uint16, IndexFormat::Uint32], render.primitive.strip_index_format);
        if recording.indices.is_none_or(|(format, _)| strips.is_some_and(|it| it != format)) || self.one_in(3) {
            let format = strips.unwrap_or_else(|| self.one_of(&formats));
            let (format, buffer) = (self.or(format, &formats), self.scoped_buffer(U::INDEX, 32, Access::Read)?);
            let bytes = format.byte_size() as u64;
            let size = 24 + self.rng.u64(..=(buffer.size - 32).min(64));
            let start = self.multiple(bytes, buffer.size - size - 1);
            let start = self.or(start, &[start + 1]);
            self.command(recording, Command::SetIndexBuffer(buffer.id, start..start + size, format));
            recording.indices = Some((format, (size / bytes) as u32));
        }
        recording.indices.map(|(_, count)| count)
    }

    /// A range of at most `most` below a bound, often at its very end, or as a flaw past it.
    fn draw_range(&mut self, bound: Option<u32>, most: u32) -> std::ops::Range<u32> {
        let end = bound.unwrap_or(1000);
        let count = if self.one_in(16) { 0 } else { self.rng.u32(most.div_ceil(3)..=most).min(end) };
        let start = self.one_of(&[0, 0, 1.min(end - count), end - count]);
        self.or(start..start + count, &[end - count + 1..end + 1, u32::MAX - count..u32::MAX])
    }

    /// Records whose counts are small and whose starts may be anything.
    fn records(&mut self, indexed: bool) -> (Id, u64) {
        let mut words = Vec::new();
        let first_instances: &[_] =
            if self.has(Features::INDIRECT_FIRST_INSTANCE) { &[0, 0, 2, 60, u32::MAX - 8] } else { &[0, 0, 0, 1] };
        for _ in 0..3 {
            words.extend([self.rng.u32(..10), self.rng.u32(..4), self.one_of(&[0, 0, 0, 1, 3, 20, u32::MAX - 20])]);
            words.extend(indexed.then(|| self.one_of(&[0, 0, 2, u32::MAX, 1 << 31])));
            words.push(self.one_of(first_instances));
        }
        let (id, size) = (self.id(), 4 * words.len() as u64);
        let step = step!(Plain, "create_records"(id, words), |side| {
            let buffer = side.buffer(size, U::INDIRECT | U::COPY_DST, false);
            side.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&words));
            side.put(id, buffer);
        });
        self.intact(|it| it.run(step));
        (id, size)
    }

    pub fn draw(&mut self, recording: &mut Recording, targets: &Targets, read_only: [bool; 2]) -> Option<()> {
        let read_only = self.or(read_only, &[[false; 2]]);
        let fits = |render: &Render| render.targets == *targets && respects(render.writes(), read_only);
        let pipeline = self.pipeline(Some(targets.clone()), |pipeline| pipeline.render.as_ref().is_some_and(fits))?;
        let (render, indexed) = (pipeline.render.as_ref()?, self.rng.bool());
        self.bind(recording, &pipeline)?;
        self.tempt(5);
        let [mut vertices, instances] = self.vertex_buffers(recording, render)?;
        self.tempt(4);
        if indexed && (recording.indices.is_some() || !self.flaw()) {
            vertices = Some(self.index_buffer(recording, render)?);
        }
        self.tempt(2);
        let command = if self.one_in(3) {
            // Asked for no draws, stock wgpu panics or draws one.
            let count = (recording.pass.is_some() && self.one_in(3)).then(|| self.rng.u32(..4).max(1));
            let needed = if indexed { 20 } else { 16 } * u64::from(count.unwrap_or(1));
            // Any buffer may hold counts of billions, which only a bound on both keeps from being drawn.
            let (buffer, size) = match vertices.and(instances) {
                Some(_) => self.scoped_buffer(U::INDIRECT, needed, Access::Read).map(|it| (it.id, it.size))?,
                None => self.records(indexed),
            };
            let offset = self.multiple(
                if vertices.and(instances).is_some() {
                    4
                } else if indexed {
                    20
                } else {
                    16
                },
                size - needed,
            );
            // In a bundle, stock wgpu checks no offset, and panics later.
            let wrong = [offset + 2, (size - needed + 4) & !3, u64::MAX - 3];
            let offset = if recording.pass.is_some() { self.or(offset, &wrong) } else { offset };
            Command::DrawIndirect { buffer, offset, indexed, count }
        } else if indexed {
            Command::DrawIndexed(
                self.draw_range(vertices, 9),
                self.one_of(&[0, 0, 2, -1, 5000]),
                self.draw_range(instances, 3),
            )
        } else {
            Command::Draw(self.draw_range(vertices, 9), self.draw_range(instances, 3))
        };
        self.command(recording, command);
        Some(())
    }

    fn create_bundle(&mut self, targets: &Targets, read_only: [bool; 2]) -> Bundle {
        let (first_use, mut recording) = (self.scope.uses.len(), Recording::default());
        for _ in 0..self.one_of(&[0, 1, 1, 2, 3]) {
            self.draw(&mut recording, targets, read_only);
        }
        let bundle =
            Bundle { id: self.id(), targets: targets.clone(), read_only, uses: self.scope.uses[first_use..].into() };
        let (id, targets, commands) = (bundle.id, targets.clone(), recording.commands);
        let step = step!(CreateBundle, "create_bundle"(id, targets, read_only, commands), |side| {
            let [depth_read_only, stencil_read_only] = read_only;
            let mut encoder = side.device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                label: None,
                color_formats: &targets.colors,
                depth_stencil: targets.depth.map(|format| wgpu::RenderBundleDepthStencil {
                    format,
                    depth_read_only,
                    stencil_read_only,
                }),
                sample_count: targets.samples,
                multiview: None,
            });
            commands.iter().try_for_each(|command| command.render(side, &mut encoder))?;
            let bundle = encoder.finish(&Default::default());
            let pipelines = commands.iter().filter_map(|command| match command {
                Command::SetPipeline(pipeline) if side.is_stock => side.get(*pipeline),
                _ => None,
            });
            let pipelines = pipelines.collect();
            side.put(id, RecordedBundle { bundle, pipelines });
        });
        // Stock wgpu has no invalid bundle to go on with.
        if self.create(id, step) {
            self.objects.bundles.push(bundle.clone());
        }
        bundle
    }

    pub fn any_bundle(&mut self) -> Option<()> {
        let (targets, read_only) = self.drawable_targets();
        self.create_bundle(&targets, read_only);
        Some(())
    }

    /// Targets, mostly of a pipeline that exists, and which of depth and stencil are read-only.
    pub fn drawable_targets(&mut self) -> (Targets, [bool; 2]) {
        let old =
            self.find(|all| &all.pipelines, |it, pipeline| it.is_usable(pipeline.id) && pipeline.render.is_some());
        match old.and_then(|pipeline| pipeline.render).filter(|_| !self.one_in(10)) {
            Some(render) => (render.targets.clone(), render.writes().map(|writes| !writes && !self.one_in(3))),
            None => (self.targets(), [false; 2]),
        }
    }

    pub fn execute_bundles(
        &mut self,
        recording: &mut Recording,
        targets: &Targets,
        read_only: [bool; 2],
    ) -> Option<()> {
        let (encoder, pass) = recording.pass?;
        let mut ids = Vec::new();
        for _ in 0..self.one_of(&[0, 1, 1, 1, 2]) {
            let serves = |it: &Self, bundle: &Bundle| {
                bundle.targets == *targets
                    && respects(bundle.read_only.map(|it| !it), read_only)
                    && bundle.uses.iter().all(|one| it.is_usable(one.resource) && it.scope.allows(one))
            };
            self.tempt(1);
            let wrong = self.flaw();
            let old = self.find(
                |all| &all.bundles,
                |it, bundle| serves(it, bundle) != wrong && !it.scope.is_off_limits(&bundle.uses),
            );
            let bundle = old.unwrap_or_else(|| {
                let targets = if wrong {
                    Targets {
                        samples: 5 - targets.samples,
                        colors: Vec::new(),
                        depth: Some(wgpu::TextureFormat::Stencil8),
                    }
                } else {
                    targets.clone()
                };
                self.intact(|it| it.create_bundle(&targets, read_only))
            });
            self.scope.uses.extend(bundle.uses);
            ids.extend(self.is_usable(bundle.id).then_some(bundle.id));
        }
        let had_pipeline = recording.had_pipeline && ids.is_empty();
        let step = step!(ExecuteBundles, "execute_bundles"(pass, ids), |side| {
            let bundles = ids.iter().map(|&id| side.get(id)).collect::<Option<Vec<RecordedBundle>>>()?;
            let pass = side.get_mut::<wgpu::RenderPass<'_>>(pass)?;
            // Stock wgpu gives the driver the stencil reference only for a pipeline that the pass itself sets. Without
            // this, a bundle on NVIDIA's driver has the reference of an earlier pass.
            bundles.iter().flat_map(|it| &it.pipelines).for_each(|pipeline| pass.set_pipeline(pipeline));
            pass.execute_bundles(bundles.iter().map(|it| &it.bundle));
        });
        self.record(encoder, step);
        // A bundle unsets everything, which the next draw may forget as a flaw. An empty list unsets nothing.
        if !self.flaw() {
            *recording = Recording { had_pipeline, ..Recording::in_pass(encoder, pass) };
        }
        Some(())
    }
}
