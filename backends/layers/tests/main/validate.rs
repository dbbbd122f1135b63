//! Each test breaks one rule. That lawful use is let through is shown by the conformance suite, run under this layer.

#![allow(unused_must_use, reason = "the calls fail, and it is the message that is checked")]

use std::cell::RefCell;

use halcyte_hal::extension::*;
use halcyte_hal::{Access as A, State as S, *};
use halcyte_layers::{Null, Stats, Validate};

const RGBA: Format = Format::Rgba8Unorm;
const ONE: Subresources = Subresources { base_mip: 0, mip_count: 1, base_layer: 0, layer_count: 1 };

type List = dyn CommandList;

/// A device with one of everything.
struct Scene {
    lists: RefCell<Vec<Box<List>>>,
    device: Box<dyn Device>,
    messages: Validation,
    /// What reaches the backend.
    below: Stats,
    a: Buffer,
    b: Buffer,
    upload: Buffer,
    readback: Buffer,
    texture: TextureId,
    view: ViewId,
    compute: PipelineId,
    render: PipelineId,
    times: QuerySetId,
}

impl Scene {
    fn new() -> Self {
        Self::with(Features::empty())
    }

    fn with(more: Features) -> Self {
        let (messages, below) = (Validation::new(), Stats::new());
        let features =
            Features::TIMESTAMPS | Features::PIPELINE_STATISTICS | Features::RAY_QUERIES | Features::MESH_SHADERS;
        let features = features | Features::RAY_TRACING_PIPELINES | Features::MULTI_DRAW | more;
        let null = Null::new().queues().aliasing().presentation().features(features);
        let device = Validate::new(messages.clone()).wrap(below.wrap(Box::new(null)));
        let (code, state) = (ShaderCode::new(&[], "main"), RenderState::default().color(RGBA));
        unsafe {
            let [a, b, upload, readback] = [
                ("a", Memory::Device),
                ("b", Memory::Device),
                ("upload", Memory::Upload),
                ("readback", Memory::Readback),
            ]
            .map(|(label, memory)| device.create_buffer(&BufferDesc::new(256).label(label).memory(memory)).unwrap());
            let texture = device
                .create_texture(&TextureDesc::new(RGBA, 4, 4).label("t").usage(TextureUsage::ATTACHMENT))
                .unwrap();
            let view = device.create_view(&ViewDesc::new(texture, RGBA).usage(TextureUsage::ATTACHMENT)).unwrap().id;
            let compute = device.create_compute_pipelines(&[ComputePipelineDesc::new(code)]).remove(0).unwrap();
            let render =
                device.create_render_pipelines(&[RenderPipelineDesc::new(code, Some(code), &state)]).remove(0).unwrap();
            let (times, lists) = (device.create_query_set(QueryKind::Timestamp, 2).unwrap(), RefCell::default());
            Self { lists, device, messages, below, a, b, upload, readback, texture, view, compute, render, times }
        }
    }

    /// Runs passes with no barrier between them. Each has an attachment for each of its ranges of a volume's slices.
    fn draw_to_slices(&self, passes: &[&[(u32, u32)]]) -> Result<u64> {
        let desc = TextureDesc::new(RGBA, 4, 4).dimension(TextureDimension::D3).size([4, 4, 2]);
        self.run(|list| unsafe {
            let volume = self.device.create_texture(&desc.usage(TextureUsage::ATTACHMENT)).unwrap();
            change_texture(list, volume, [A::empty(), A::COLOR], [S::Undefined, S::Attachment]);
            let attach = |&(start, end): &(u32, u32)| {
                let dimension = if end - start > 1 { ViewDimension::D2Array } else { ViewDimension::D2 };
                let view = ViewDesc::new(volume, RGBA).usage(TextureUsage::ATTACHMENT).dimension(dimension);
                let view = self.device.create_view(&view.slice(start).slices(end - start)).unwrap();
                ColorAttachment::new(view.id, Load::Keep)
            };
            for ranges in passes {
                let colors = Vec::from_iter(ranges.iter().map(attach));
                list.begin_render_pass(&RenderPassDesc::new([4; 2], &colors).layers(ranges[0].1 - ranges[0].0));
                list.end_render_pass();
            }
        })
    }

    fn record(&self, queue: Queue, desc: ListDesc, commands: impl FnOnce(&mut List)) -> Result<CommandsId> {
        let mut list = unsafe { self.device.create_command_list(queue) }?;
        unsafe { list.begin(&desc) }?;
        commands(&mut *list);
        let id = unsafe { list.end() };
        self.lists.borrow_mut().push(list);
        id
    }

    fn submit(&self, queue: Queue, lists: &[CommandsId]) -> Result<u64> {
        unsafe { self.device.submit(queue, &Submission::new(lists)) }
    }

    fn run_on(&self, queue: Queue, commands: impl FnOnce(&mut List)) -> Result<u64> {
        self.submit(queue, &[self.record(queue, ListDesc::default(), commands)?])
    }

    fn run(&self, commands: impl FnOnce(&mut List)) -> Result<u64> {
        self.run_on(Queue::Main, commands)
    }

    fn begin_pass(&self, list: &mut List, edit: impl FnOnce(RenderPassDesc<'_>) -> RenderPassDesc<'_>) {
        change_texture(list, self.texture, [A::empty(), A::COLOR], [S::Undefined, S::Attachment]);
        unsafe {
            list.begin_render_pass(&edit(RenderPassDesc::new([4, 4], &[ColorAttachment::new(self.view, Load::Keep)])))
        };
    }

    fn in_pass(&self, commands: impl FnOnce(&mut List)) -> Result<u64> {
        self.run(|list| {
            self.begin_pass(list, |pass| pass);
            commands(list);
        })
    }

    /// A pipeline of a generation shader and these groups.
    fn ray_pipeline(&self, groups: &[ShaderGroup], depth: u32) -> Result<PipelineId> {
        let stages = [(Stage::RayGeneration, ShaderCode::new(&[], "main"))];
        let desc = RayPipelineDesc::new(&stages, groups).max_depth(depth);
        unsafe { self.device.extension::<dyn RayPipelines>().unwrap().create_ray_pipelines(&[desc]) }.remove(0)
    }

    fn trace(&self, table: ShaderTable, size: [u32; 3]) -> Result<u64> {
        let pipeline = self.ray_pipeline(&[ShaderGroup::General(0)], 1)?;
        self.run(|list| unsafe {
            list.extension::<dyn TraceCommands>().unwrap().trace_rays(pipeline, &[], &table, size)
        })
    }

    /// Writes `a` lawfully.
    fn fill(&self, list: &mut List) {
        change(list, self.a, [A::empty(), A::COPY_WRITE], [S::Read, S::CopyTarget]);
        copy(list, self.upload, self.a);
        change(list, self.a, [A::COPY_WRITE, A::ANY], [S::CopyTarget, S::Read]);
    }

    /// Two buffers in the same memory.
    fn twins(&self) -> (HeapId, [Buffer; 2]) {
        let aliasing = self.device.extension::<dyn Aliasing>().unwrap();
        let heap = unsafe { aliasing.create_heap(Requirements::new(256, 256, 0)) }.unwrap();
        (
            heap,
            ["x", "y"]
                .map(|label| unsafe { aliasing.place_buffer(&BufferDesc::new(256).label(label), heap, 0) }.unwrap()),
        )
    }

    fn surface(&self) -> (Box<dyn Surface>, Vec<TextureId>) {
        let mut surface =
            unsafe { self.device.extension::<dyn Presentation>().unwrap().create_surface(Window::Headless) }.unwrap();
        let swapchain = unsafe { surface.configure(&SurfaceConfig::new([4, 4], Format::Bgra8Unorm)) };
        (surface, swapchain.unwrap().unwrap().textures)
    }

    /// A group whose one dynamic buffer is the head of `a`, and a pipeline of each kind that takes it.
    fn bound(&self, ty: BindingType) -> Result<Bound> {
        let (device, code, state) = (
            self.device.extension::<dyn BindGroups>().unwrap(),
            ShaderCode::new(&[], "main"),
            RenderState::default().color(RGBA),
        );
        unsafe {
            let entries = device.create_bind_group_layout(&[BindGroupLayoutEntry::new(0, ty).dynamic(true)])?;
            let (layout, group) = (
                device.create_pipeline_layout(&[entries])?,
                device.create_bind_group(entries, &[BindingResource::Buffer(head(self.a))])?,
            );
            let compute = self
                .device
                .create_compute_pipelines(&[ComputePipelineDesc::new(code).layout(Some(layout))])
                .remove(0)?;
            let attributes = [VertexAttribute::new(0, 0, VertexComponent::Float32, 2)];
            let buffers = [VertexBufferLayout::new(8, &attributes)];
            let desc = RenderPipelineDesc::new(code, Some(code), &state).layout(Some(layout)).vertex_buffers(&buffers);
            Ok(Bound { layout, group, compute, render: self.device.create_render_pipelines(&[desc]).remove(0)? })
        }
    }

    fn structure(&self, buffer: Buffer) -> StructureId {
        unsafe { self.device.extension::<dyn RayQueries>().unwrap().create_structure("s", Level::Top, buffer.id) }
            .unwrap()
            .id
    }
}

struct Bound {
    layout: PipelineLayoutId,
    group: BindGroupId,
    compute: PipelineId,
    render: PipelineId,
}

impl Bound {
    fn set(&self, list: &mut List, point: BindPoint, offsets: &[u32]) {
        let slot = GroupSlot { point, layout: self.layout, index: 0 };
        unsafe { list.extension::<dyn BindingCommands>().unwrap().set_bind_group(slot, self.group, offsets) };
    }

    fn dispatch(&self, list: &mut List, offsets: &[u32]) {
        self.set(list, BindPoint::Compute, offsets);
        unsafe { list.dispatch(self.compute, &[], [1; 3]) };
    }
}

fn head(buffer: Buffer) -> BufferRange {
    BufferRange::new(buffer.id, 0, 16)
}

fn copy(list: &mut List, from: Buffer, to: Buffer) {
    unsafe { list.copy_buffer(head(from), to.id, 0) };
}

fn change(list: &mut List, buffer: Buffer, access: [A; 2], state: [S; 2]) {
    let transition = BufferTransition::new(buffer.id, state[0], state[1]);
    unsafe { list.barrier(&Barrier::new(access[0], access[1]).buffers(&[transition])) };
}

fn change_texture(list: &mut List, texture: TextureId, access: [A; 2], state: [S; 2]) {
    let transition = TextureTransition::new(texture, ONE, state[0], state[1]);
    unsafe { list.barrier(&Barrier::new(access[0], access[1]).textures(&[transition])) };
}

fn span(buffer: Buffer) -> [u8; 16] {
    (u128::from(buffer.read_address) | 1 << 64).to_le_bytes()
}

/// Each line is a promise, part of the first message, and the misuse.
macro_rules! refused {
    ($($name:ident, $message:literal, |$scene:ident| $misuse:expr;)*) => {$(
        #[test]
        #[allow(unused_unsafe)]
        fn $name() {
            let $scene = Scene::new();
            unsafe { $misuse };
            let messages = $scene.messages.take();
            assert!(messages.first().is_some_and(|message| message.contains($message)), "{messages:#?}");
        }
    )*};
}

refused! {
    a_texture_with_too_many_mips_is_refused, "4 mips, and may have from 1 to 3",
        |s| s.device.create_texture(&TextureDesc::new(RGBA, 4, 4).mips(4));
    a_format_that_is_not_offered_is_refused, "does not offer Bc7RgbaUnorm",
        |s| s.device.create_texture(&TextureDesc::new(Format::Bc7RgbaUnorm, 4, 4));
    a_view_format_with_other_channels_needs_its_feature, "REINTERPRETING_VIEWS",
        |s| s.device.create_texture(&TextureDesc::new(RGBA, 4, 4).view_formats(&[Format::R32Uint]));
    a_view_format_of_another_size_is_refused, "cannot be viewed as R16Uint",
        |s| s.device.create_texture(&TextureDesc::new(RGBA, 4, 4).view_formats(&[Format::R16Uint]));
    a_reduction_needs_its_feature, "SAMPLER_MIN_MAX",
        |s| s.device.sampler(&SamplerDesc::default().reduction(Reduction::Min));
    a_bias_past_the_limit_is_refused, "its bias, -3,",
        |s| s.device.sampler(&SamplerDesc::default().lod_bias(-3.0));
    a_view_with_a_usage_that_its_texture_lacks_is_refused, "a view asks for",
        |s| s.device.create_view(&ViewDesc::new(s.texture, RGBA));
    anisotropy_past_the_limit_is_refused, "its anisotropy, 2",
        |s| s.device.sampler(&SamplerDesc::default().anisotropy(2));
    a_feature_that_the_device_lacks_is_refused, "OCCLUSION_QUERIES",
        |s| s.device.create_query_set(QueryKind::Occlusion, 1);
    a_small_slot_table_is_refused, "pass the end of buffer \"a\"", |s| s.device.set_slot_table(s.a.id);
    a_flush_of_device_memory_is_refused, "is in Device memory", |s| s.device.flush(s.a.id, 0..16);
    a_wait_that_would_never_end_is_refused, "would never reach 1", |s| s.device.wait(Queue::Main, 1, None);

    a_dynamic_sampler_is_refused, "is dynamic, and is not one buffer", |s| s.bound(BindingType::Sampler);
    a_missing_dynamic_offset_is_refused, "it has 0 offsets, and the group takes 1",
        |s| s.run(|list| s.bound(BindingType::UniformBuffer).unwrap().dispatch(list, &[]));
    a_dynamic_offset_past_the_end_is_refused, "pass the end of buffer \"a\"",
        |s| s.run(|list| s.bound(BindingType::UniformBuffer).unwrap().dispatch(list, &[256]));
    a_storage_buffer_that_is_at_rest_is_refused, "Storage",
        |s| s.run(|list| s.bound(BindingType::StorageBuffer).unwrap().dispatch(list, &[0]));
    a_group_that_another_layout_has_disturbed_is_refused, "bind group 0 is not set", |s| s.run(|list| {
        let bound = s.bound(BindingType::UniformBuffer).unwrap();
        bound.dispatch(list, &[0]);
        list.dispatch(s.compute, &[], [1; 3]);
        list.dispatch(bound.compute, &[], [1; 3]);
    });
    a_draw_past_its_vertex_buffer_is_refused, "needs 3 elements of vertex buffer 0, and 2 are set", |s| s.in_pass(|list| {
        let bound = s.bound(BindingType::UniformBuffer).unwrap();
        bound.set(list, BindPoint::Render, &[0]);
        list.extension::<dyn BindingCommands>().unwrap().set_vertex_buffer(0, head(s.b), 8);
        list.draw(bound.render, &[], (0..3).into());
    });

    a_second_destroy_is_refused, "was destroyed", |s| [(); 2].map(|()| s.device.destroy_buffer(s.a.id));
    a_texture_destroyed_before_its_view_is_refused, "still needed by a view", |s| s.device.destroy_texture(s.texture);
    a_heap_destroyed_before_its_buffers_is_refused, "still needed by buffer \"x\"",
        |s| s.device.extension::<dyn Aliasing>().unwrap().destroy_heap(s.twins().0);
    destroying_a_buffer_that_a_shader_is_reading_is_refused, "buffer \"a\" is in use by submit 1", |s| {
        s.run(|list| list.dispatch(s.compute, &span(s.a), [1; 3]));
        s.device.destroy_buffer(s.a.id);
    };
    submitting_what_names_a_destroyed_pipeline_is_refused, "destroyed after it was recorded", |s| s.run(|list| {
        list.dispatch(s.compute, &[], [1; 3]);
        s.device.destroy_pipeline(s.compute);
    });
    beginning_a_running_list_is_refused, "the list is in use", |s| {
        s.run(|_| {});
        s.lists.borrow_mut()[0].begin(&ListDesc::default());
    };
    dropping_a_running_list_is_refused, "dropping a list", |s| s.run(|_| {}).map(|_| s.lists.take());

    a_copy_past_the_end_is_refused, "16 bytes at 248 pass the end",
        |s| s.run(|list| list.copy_buffer(head(s.a), s.readback.id, 248));
    a_copy_to_upload_memory_is_refused, "is in Upload memory", |s| s.run(|list| copy(list, s.a, s.upload));
    a_short_row_pitch_is_refused, "less than a row of 16", |s| s.run(|list| {
        list.copy_buffer_to_texture(&BufferTextureCopy::new(s.a.id, 0, 12, TextureRegion::new(s.texture, [4, 4, 1])));
    });
    an_empty_dispatch_is_refused, "workgroups are not from 1", |s| s.run(|list| list.dispatch(s.compute, &[], [1, 0, 1]));
    too_many_argument_bytes_are_refused, "not 132", |s| s.run(|list| list.dispatch(s.compute, &[0; 132], [1; 3]));
    a_dispatch_on_the_transfer_queue_is_refused, "does not dispatch",
        |s| s.run_on(Queue::Transfer, |list| list.dispatch(s.compute, &[], [1; 3]));
    a_draw_outside_a_pass_is_refused, "outside a pass", |s| s.run(|list| list.draw(s.render, &[], (0..3).into()));
    a_copy_inside_a_pass_is_refused, "inside a pass", |s| s.in_pass(|list| copy(list, s.a, s.readback));
    a_timestamp_inside_a_pass_needs_its_feature, "TIMESTAMPS_IN_PASSES",
        |s| s.in_pass(|list| list.write_timestamp(s.times, 0));
    a_view_mask_needs_its_feature, "MULTIVIEW",
        |s| s.run(|list| list.begin_render_pass(&RenderPassDesc::new([4; 2], &[]).view_mask(3)));
    layers_need_their_feature, "LAYERED_RENDERING",
        |s| s.run(|list| list.begin_render_pass(&RenderPassDesc::new([4; 2], &[]).layers(2)));
    a_pass_with_no_attachment_and_no_area_is_refused, "its size, [4, 0]",
        |s| s.run(|list| list.begin_render_pass(&RenderPassDesc::new([4, 0], &[])));
    part_of_a_viewport_array_is_refused, "not all 16", |s| s.in_pass(|list| list.set_scissors(&[Rect::new(0, 0, 1, 1)]));
    a_plain_texture_is_no_shading_rate_image, "shading rate image",
        |s| s.run(|list| list.begin_render_pass(&RenderPassDesc::new([4; 2], &[]).shading_rate_image(Some(s.view))));
    statistics_left_counting_are_refused, "still counting", |s| {
        let set = s.device.create_query_set(QueryKind::Statistics(Statistics::all()), 1).unwrap();
        s.run(|list| list.begin_statistics_query(set, 0))
    };
    timestamps_resolved_as_statistics_are_refused, "does not have the counters",
        |s| s.run(|list| list.resolve_statistics(s.times, Statistics::all(), 0..1, s.readback.id, 0));
    a_pass_left_open_is_refused, "a pass is not ended", |s| s.in_pass(|_| {});
    a_scissor_past_the_edge_is_refused, "not within 4×4", |s| s.in_pass(|list| list.set_scissor(Rect::new(2, 0, 3, 1)));
    a_draw_past_its_indices_is_refused, "needs 5 indices, and 4 are set", |s| s.in_pass(|list| {
        list.set_index_buffer(head(s.a), IndexFormat::U32);
        list.draw_indexed(s.render, &[], (2..5).into());
    });
    a_multi_draw_past_the_indices_is_refused, "needs 5 indices", |s| s.in_pass(|list| {
        list.set_index_buffer(BufferRange::new(s.a.id, 0, 16), IndexFormat::U32);
        let ranges = [0, 2].map(|first| DrawRange { first, count: 3, base_vertex: 0 });
        list.multi_draw(s.render, &[0; 8], &MultiDraw::new(&ranges, 16).indexed(true));
    });
    a_multi_draw_of_too_many_is_refused, "513 draws", |s| s.in_pass(|list| {
        list.multi_draw(s.render, &[0; 8], &MultiDraw::new(&[DrawRange { first: 0, count: 3, base_vertex: 0 }; 513], 16));
    });
    a_pipeline_for_other_formats_is_refused, "is for [R8Unorm]", |s| {
        let (code, state) = (ShaderCode::new(&[], "main"), RenderState::default().color(Format::R8Unorm));
        let pipeline = s.device.create_render_pipelines(&[RenderPipelineDesc::new(code, Some(code), &state)]).remove(0);
        s.in_pass(|list| list.draw(pipeline.unwrap(), &[], (0..3).into()))
    };
    a_mesh_draw_with_a_vertex_pipeline_is_refused, "another kind of draw",
        |s| s.in_pass(|list| list.extension::<dyn MeshCommands>().unwrap().draw_mesh(s.render, &[], [1; 3]));

    a_copy_to_a_buffer_at_rest_is_refused, "buffer \"b\" is in Read, and must be in CopyTarget",
        |s| s.run(|list| copy(list, s.a, s.b));
    a_transition_from_the_wrong_state_is_refused, "is in Undefined, not Read",
        |s| s.run(|list| change_texture(list, s.texture, [A::empty(), A::COLOR], [S::Read, S::Attachment]));
    a_resource_not_put_to_rest_is_refused, "left in Storage",
        |s| s.run(|list| change(list, s.a, [A::empty(), A::COMPUTE_WRITE], [S::Read, S::Storage]));
    two_writes_with_no_barrier_are_refused, "no barrier orders", |s| s.run(|list| (0..2).for_each(|_| copy(list, s.a, s.readback)));
    a_barrier_for_the_wrong_access_is_refused, "no barrier orders", |s| s.run(|list| {
        change(list, s.a, [A::empty(), A::COPY_WRITE], [S::Read, S::CopyTarget]);
        copy(list, s.upload, s.a);
        change(list, s.a, [A::COPY_WRITE, A::COPY_READ], [S::CopyTarget, S::Read]);
        list.dispatch(s.compute, &span(s.a), [1; 3]);
    });
    a_depth_slice_that_is_attached_twice_is_refused, "no barrier orders", |s| s.draw_to_slices(&[&[(1, 2), (1, 2)]]);
    a_transition_that_does_not_wait_for_a_pass_is_refused, "no barrier orders", |s| s.in_pass(|list| {
        list.end_render_pass();
        change_texture(list, s.texture, [A::empty(), A::FRAGMENT_READ], [S::Attachment, S::Read]);
    });
    a_host_read_with_no_barrier_is_refused, "no barrier with HOST_READ",
        |s| s.run(|list| copy(list, s.a, s.readback)).and(s.device.invalidate(s.readback.id, 0..16));
    a_read_that_does_not_wait_for_another_queue_is_refused, "submit 1 of the Transfer queue, which is not waited for",
        |s| s.run_on(Queue::Transfer, |list| s.fill(list)).and(s.run(|list| copy(list, s.a, s.readback)));
    a_second_queue_on_a_texture_that_is_not_shared_is_refused, "is not shared", |s| {
        let first = s.run(|list| change_texture(list, s.texture, [A::empty(), A::ANY], [S::Undefined, S::Read]));
        s.device.wait(Queue::Main, first.unwrap(), None);
        s.run_on(Queue::Compute, |list| change_texture(list, s.texture, [A::empty(), A::ANY], [S::Read, S::CopySource]))
    };
    a_buffer_whose_memory_was_taken_is_refused, "buffer \"x\" is in Undefined", |s| {
        let (_, twins) = s.twins();
        s.run(|list| {
            twins.map(|twin| change(list, twin, [A::ANY; 2], [S::Undefined, S::Read]));
            copy(list, twins[0], s.readback);
        })
    };

    a_second_submit_of_a_list_is_refused, "submitted twice",
        |s| s.submit(Queue::Main, &[s.record(Queue::Main, ListDesc::default(), |_| {}).unwrap(); 2]);
    a_list_on_the_wrong_queue_is_refused, "to the Compute queue",
        |s| s.submit(Queue::Compute, &[s.record(Queue::Main, ListDesc::default(), |_| {}).unwrap()]);
    a_continuation_of_nothing_is_refused, "is a continuation",
        |s| s.submit(Queue::Main, &[s.record(Queue::Main, ListDesc::default().continues(true), |_| {}).unwrap()]);
    a_pass_that_is_never_resumed_is_refused, "not resumed", |s| s.run(|list| {
        s.begin_pass(list, |pass| pass.suspends(true));
        list.end_render_pass();
    });
    a_group_left_open_is_refused, "not closed", |s| s.run(|list| list.push_debug_group(""));
    a_query_that_was_not_reset_is_refused, "was not reset", |s| s.run(|list| list.write_timestamp(s.times, 0));
    resolving_a_query_that_was_not_written_is_refused, "query 1 of", |s| s.run(|list| {
        list.reset_queries(s.times, 0..2);
        list.write_timestamp(s.times, 0);
        list.resolve_queries(s.times, 0..2, s.readback.id, 0);
    });
    a_group_of_the_wrong_stage_is_refused, "group 0 names no shader of [AnyHit]",
        |s| s.ray_pipeline(&[ShaderGroup::Hit { intersection: None, any_hit: Some(0), closest_hit: None }], 1);
    too_deep_a_pipeline_is_refused, "its depth, 2,", |s| s.ray_pipeline(&[ShaderGroup::General(0)], 2);
    handles_past_the_groups_are_refused, "2 handles", |s| {
        let pipeline = s.ray_pipeline(&[ShaderGroup::General(0)], 1).unwrap();
        s.device.extension::<dyn RayPipelines>().unwrap().shader_group_handles(pipeline, 2)
    };
    a_misaligned_table_is_refused, "an offset in the table", |s| s.trace(ShaderTable::new(s.upload.id, 32), [1; 3]);
    a_table_past_its_buffer_is_refused, "pass the end", |s| s.trace(ShaderTable::new(s.a.id, 0).hits((64, 7)), [1; 3]);
    too_many_rays_are_refused, "invocations are more than", |s| s.trace(ShaderTable::new(s.a.id, 0), [1 << 11; 3]);
    reading_an_unbuilt_structure_is_refused, "has not been built", |s| s.run(|list| {
        list.extension::<dyn RayCommands>().unwrap().write_compacted_sizes(&[s.structure(s.b)], s.readback.id, 0);
    });

    drawing_to_a_frame_that_is_not_acquired_is_refused, "is not acquired", |s| {
        let (_surface, textures) = s.surface();
        s.run(|list| change_texture(list, textures[0], [A::empty(), A::ANY], [S::Undefined, S::Present]))
    };
    presenting_a_frame_in_the_wrong_state_is_refused, "leaves the frame in Undefined", |s| {
        let (mut surface, _) = s.surface();
        surface.acquire().and(surface.present())
    };
}

#[test]
fn a_destroy_is_early_until_the_frontend_has_seen_the_work_finish() {
    let scene = Scene::new();
    unsafe {
        let sent = scene.run_on(Queue::Transfer, |list| scene.fill(list)).unwrap();
        let value = scene.device.submit(Queue::Main, &Submission::default().waits(&[(Queue::Transfer, sent)])).unwrap();
        // The null backend has finished, but nobody has asked.
        scene.device.destroy_buffer(scene.upload.id);
        assert_eq!((scene.messages.take().len(), scene.below.counts().upload_buffers.count), (1, 1));
        // The main queue waited for the other, so this says that both are done.
        scene.device.wait(Queue::Main, value, None).unwrap();
        scene.device.destroy_buffer(scene.a.id);
        assert_eq!((scene.messages.take().len(), scene.below.counts().buffers.count), (0, 1));
    }
}

#[test]
fn two_passes_that_share_a_depth_slice_need_a_barrier() {
    let scene = Scene::with(Features::LAYERED_RENDERING);
    assert!(scene.draw_to_slices(&[&[(0, 2)], &[(1, 2)]]).is_err());
    let messages = scene.messages.take();
    assert!(messages[0].contains("no barrier orders"), "{messages:?}");
}

#[test]
fn a_refused_submit_reaches_no_backend_and_changes_no_state() {
    let scene = Scene::new();
    assert!(scene.run(|list| change(list, scene.a, [A::empty(), A::ANY], [S::Read, S::Storage])).is_err());
    assert_eq!((scene.messages.take().len(), scene.below.counts().submits), (1, 0));
    assert!(scene.run(|list| scene.fill(list)).is_ok());
    assert_eq!(scene.messages.take(), [""; 0]);
}

#[test]
fn what_is_left_when_the_device_is_dropped_is_named() {
    let validation = Scene::new().messages.clone();
    let messages = validation.take();
    assert!(messages[0].starts_with("dropping the device: 9 objects were not destroyed"), "{messages:?}");
    assert!(messages[0].contains("buffer \"upload\""));
}
