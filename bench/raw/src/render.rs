//! The scenes, and `passes`.

use ash::vk::{
    self, AccessFlags2 as Access, ImageLayout as Layout, ImageUsageFlags as Usage, PipelineStageFlags2 as Stage,
};
use gpu_allocator::MemoryLocation;
use harness::{Clock, Draw, Passes, Result, Run, Scene, SceneKind, in_parallel, slang};

use crate::{
    arena::{Arena, Buffer, Image},
    commands::{self, ANYTHING, COPY_READ, COPY_WRITE, Commands, Frames, Scope, transition},
    gpu::Gpu,
    pipeline::{Pipeline, PipelineDesc},
};

const NEW: (Scope, Layout) = ((Stage::NONE, Access::NONE), Layout::UNDEFINED);
pub const DRAWN: (Scope, Layout) =
    ((Stage::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_ATTACHMENT_WRITE), Layout::COLOR_ATTACHMENT_OPTIMAL);
pub const SAMPLED: (Scope, Layout) =
    ((Stage::FRAGMENT_SHADER, Access::SHADER_SAMPLED_READ), Layout::SHADER_READ_ONLY_OPTIMAL);

/// A pass that clears `target` to zero.
#[inline]
pub fn pass(commands: &Commands, target: &Image, layout: Layout, flags: vk::RenderingFlags, inside: impl FnOnce()) {
    let attachments = [vk::RenderingAttachmentInfo::default()
        .image_view(target.view)
        .image_layout(layout)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .store_op(vk::AttachmentStoreOp::STORE)];
    let info = vk::RenderingInfo::default()
        .flags(flags)
        .render_area(target.extent.into())
        .layer_count(1)
        .color_attachments(&attachments);
    // SAFETY: the command buffer is recording, and the target is in `layout`.
    unsafe {
        commands.device.cmd_begin_rendering(commands.raw, &info);
        inside();
        commands.device.cmd_end_rendering(commands.raw);
    }
}

#[inline]
pub fn triangle(commands: &Commands, instance: u32) {
    vertices(commands, 3, instance)
}

#[inline]
fn vertices(commands: &Commands, count: u32, instance: u32) {
    // SAFETY: callers are in a pass, and have bound a pipeline.
    unsafe { commands.device.cmd_draw(commands.raw, count, 1, 0, instance) }
}

pub fn read_image(gpu: &'static Gpu, image: &Image, layout: Layout) -> Result<Vec<u32>> {
    commands::read(gpu, (image.extent.width * image.extent.height) as usize, |commands, to| {
        commands.transitions(&[transition(image, (ANYTHING, layout), (COPY_READ, Layout::GENERAL))]);
        // SAFETY: the image is in that layout, and the buffer is as large as it is.
        unsafe { gpu.device.cmd_copy_image_to_buffer(commands.raw, image.raw, Layout::GENERAL, to, &[image.copy(0)]) }
    })
}

/// A scene's target and its textures, each in the layout of its use.
pub fn images(gpu: &'static Gpu, arena: &mut Arena, scene: &Scene) -> Result<(Image, Vec<Image>)> {
    let target = arena.image(Scene::SIZE, SceneRun::FORMAT, Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC)?;
    let material = |_| arena.image([1, 1], SceneRun::FORMAT, Usage::SAMPLED | Usage::TRANSFER_DST);
    let images = scene.texels.iter().map(material).collect::<Result<Vec<_>>>()?;
    // A buffer cannot be empty.
    let staging = arena.staging_with(&[&scene.texels[..], &[0]].concat())?.raw;
    commands::once(gpu, |commands| {
        let copied = (COPY_WRITE, Layout::TRANSFER_DST_OPTIMAL);
        let all = |from, to| Vec::from_iter(images.iter().map(|image| transition(image, from, to)));
        commands.transitions(&[transition(&target, NEW, DRAWN)]);
        commands.transitions(&all(NEW, copied));
        for (image, at) in images.iter().zip((0..).step_by(4)) {
            // SAFETY: the image is in that layout, and its texel is inside the buffer.
            unsafe {
                gpu.device.cmd_copy_buffer_to_image(commands.raw, staging, image.raw, copied.1, &[image.copy(at)])
            }
        }
        commands.transitions(&all(copied, SAMPLED));
    })?;
    Ok((target, images))
}

pub struct SceneRun {
    gpu: &'static Gpu,
    scene: Scene,
    frames: Frames,
    /// One for each thread.
    secondaries: Vec<Commands>,
    pipeline: Pipeline,
    target: Image,
    table: u64,
    varied: bool,
    /// For multi-draws: where each frame's arguments go, and room for its ranges.
    multi: Option<(Buffer, Vec<vk::MultiDrawInfoEXT>)>,
    arena: Arena,
}

impl SceneRun {
    pub const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

    pub fn new(gpu: &'static Gpu, scene: &Scene, varied: bool, multi: bool) -> Result<Self> {
        let (mut arena, mut scene) = (Arena::new(gpu, 2), scene.clone());
        if !scene.texels.is_empty() {
            // These shaders take the texture's index where the others take the colour.
            scene.draws.iter_mut().for_each(|draw| draw.color = draw.material);
        }
        let (target, images) = images(gpu, &mut arena, &scene)?;
        let table_bytes = size_of_val(&scene.draws[..]) as u64;
        let (table, staging) = (
            arena.buffer(table_bytes, MemoryLocation::GpuOnly)?.raw,
            arena.staging_with(bytemuck::cast_slice(&scene.draws))?.raw,
        );
        commands::once(gpu, |commands| {
            commands.copy((staging, 0), (table, 0), table_bytes);
            commands.barrier(COPY_WRITE, ANYTHING);
        })?;

        let source = match scene.kind {
            SceneKind::Colors | SceneKind::Threads(_) => slang!("unchecked", "scene", "colors"),
            SceneKind::Materials => slang!("unchecked", "scene", "materials"),
            SceneKind::Table => slang!("unchecked", "scene", "table"),
        };
        let desc = PipelineDesc {
            source,
            target: Some((Self::FORMAT, target.extent)),
            constants: size_of::<Draw>(),
            batched: multi,
            images: &images,
            image_layout: SAMPLED.1,
        };
        let secondary = |_| Commands::new(gpu, vk::CommandBufferLevel::SECONDARY);
        Ok(Self {
            gpu,
            varied,
            multi: multi
                .then(|| arena.buffer(table_bytes, MemoryLocation::CpuToGpu))
                .transpose()?
                .map(|rows| (rows, Vec::new())),
            frames: Frames::new(gpu, false)?,
            secondaries: (0..scene.threads().unwrap_or(0)).map(secondary).collect::<Result<_>>()?,
            pipeline: Pipeline::new(gpu, &desc)?,
            target,
            table: arena.address(table),
            scene,
            arena,
        })
    }

    fn multi_draw(&mut self, clock: &mut Clock) -> Result {
        let ((native, most), (rows, ranges)) =
            self.gpu.multi_draw.as_ref().zip(self.multi.as_mut()).ok_or("no multi-draw")?;
        let (draws, address) = (&self.scene.draws[..], self.arena.address(rows.raw));
        self.arena.words(*rows)[..4 * draws.len()].copy_from_slice(bytemuck::cast_slice(draws));
        let count = |draw| if self.varied { Scene::varied_vertices(draw) } else { 3 };
        ranges.clear();
        ranges.extend((0..draws.len()).map(|draw| vk::MultiDrawInfoEXT { first_vertex: 0, vertex_count: count(draw) }));
        self.frames.run(clock, |commands| {
            pass(commands, &self.target, DRAWN.1, Default::default(), || {
                self.pipeline.bind(commands);
                for (ranges, first) in ranges.chunks(*most).zip((0..).step_by(*most)) {
                    self.pipeline.push(commands, &(address + first * size_of::<Draw>() as u64));
                    // SAFETY: the command buffer is in the pass, and the table has a row for each range.
                    unsafe { (native.cmd_draw_multi_ext)(commands.raw, ranges.len() as u32, ranges.as_ptr(), 1, 0, 8) };
                }
            });
            Ok(())
        })
    }
}

impl Run for SceneRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        if self.multi.is_some() {
            return self.multi_draw(clock);
        }
        let Self { scene, secondaries, pipeline, target, table, varied, .. } = self;
        let draw = |commands: &Commands, draws: &[Draw]| {
            pipeline.bind(commands);
            if scene.kind == SceneKind::Table {
                pipeline.push(commands, table);
                return (0..draws.len() as u32).for_each(|i| triangle(commands, i));
            }
            if *varied {
                return draws.iter().enumerate().for_each(|(number, draw)| {
                    pipeline.push(commands, draw);
                    vertices(commands, Scene::varied_vertices(number), 0);
                });
            }
            for draw in draws {
                pipeline.push(commands, draw);
                triangle(commands, 0);
            }
        };
        if secondaries.is_empty() {
            return self.frames.run(clock, |commands| {
                pass(commands, target, DRAWN.1, Default::default(), || draw(commands, &scene.draws));
                Ok(())
            });
        }
        in_parallel(secondaries.iter().zip(scene.shares()), |(commands, draws)| {
            let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
                .color_attachment_formats(&[Self::FORMAT])
                .rasterization_samples(vk::SampleCountFlags::TYPE_1);
            let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
            let flags =
                vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT | vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
            commands.begin(&vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inheritance))?;
            draw(commands, draws);
            commands.end()
        })?;
        let secondaries: Vec<_> = secondaries.iter().map(|commands| commands.raw).collect();
        self.frames.run(clock, |commands| {
            // SAFETY: the secondaries are finished, and inherit this pass's format.
            let execute = || unsafe { commands.device.cmd_execute_commands(commands.raw, &secondaries) };
            pass(commands, target, DRAWN.1, vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS, execute);
            Ok(())
        })
    }

    fn check(&mut self, _: u32) -> Result {
        self.scene.check(&read_image(self.gpu, &self.target, DRAWN.1)?)
    }
}

pub struct PassesRun {
    gpu: &'static Gpu,
    passes: Passes,
    /// Image barriers and the best layout for each use, or else global barriers and one layout.
    layouts: bool,
    frames: Frames,
    pipeline: Pipeline,
    images: [Image; 2],
    _arena: Arena,
}

impl PassesRun {
    pub fn new(gpu: &'static Gpu, passes: Passes, layouts: bool, replay: bool) -> Result<Self> {
        let (mut arena, format) = (Arena::new(gpu, 0), vk::Format::R32_UINT);
        let mut image =
            || arena.image([Passes::SIDE; 2], format, Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_SRC);
        let images = [image()?, image()?];
        let [drawn, sampled] = Self::states(layouts);
        // As a frame leaves them: image 0 has just been drawn, from image 1.
        commands::once(gpu, |commands| {
            commands.transitions(&[transition(&images[0], NEW, drawn), transition(&images[1], NEW, sampled)]);
            pass(commands, &images[0], drawn.1, Default::default(), || ());
        })?;
        let desc = PipelineDesc {
            source: slang!("unchecked", "passes"),
            target: Some((format, images[0].extent)),
            constants: 12,
            batched: false,
            images: &images,
            image_layout: sampled.1,
        };
        let (frames, pipeline) = (Frames::new(gpu, replay)?, Pipeline::new(gpu, &desc)?);
        Ok(Self { gpu, passes, layouts, frames, pipeline, images, _arena: arena })
    }

    fn states(layouts: bool) -> [(Scope, Layout); 2] {
        [DRAWN, SAMPLED].map(|(scope, layout)| (scope, if layouts { layout } else { Layout::GENERAL }))
    }
}

impl Run for PassesRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let [drawn, sampled] = Self::states(self.layouts);
        let both = (drawn.0.0 | sampled.0.0, drawn.0.1 | sampled.0.1);
        self.frames.run(clock, |commands| {
            self.pipeline.bind(commands);
            for i in 0..self.passes.count {
                let (source, target) = (&self.images[i as usize % 2], &self.images[(i as usize + 1) % 2]);
                if self.layouts {
                    commands.transitions(&[transition(source, drawn, sampled), transition(target, sampled, drawn)]);
                } else {
                    commands.barrier(drawn.0, both);
                }
                pass(commands, target, drawn.1, Default::default(), || {
                    self.pipeline.push(commands, &[i % 2, 0, i]);
                    triangle(commands, 0);
                });
            }
            Ok(())
        })
    }

    fn check(&mut self, frames: u32) -> Result {
        self.passes.check(frames, &read_image(self.gpu, &self.images[0], Self::states(self.layouts)[0].1)?)
    }
}
