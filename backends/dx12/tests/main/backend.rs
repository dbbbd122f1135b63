//! What the conformance suite cannot see: this backend's own structure, and its native access.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each test follows the interface's contract step by step")]

use std::sync::LazyLock;

use halcyte_hal::extension::{Acquired, Presentation, SurfaceConfig, Window};
use halcyte_hal::{Instance as _, *};
use halcyte_shader::{CodeRequest, Compiler};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{Interface, w};

pub fn instance() -> halcyte_dx12::Instance {
    halcyte_dx12::Instance::new(&InstanceDesc::default()).unwrap()
}

/// A device of the best adapter.
pub fn open(instance: &halcyte_dx12::Instance) -> Box<dyn Device> {
    let adapters = instance.adapters().unwrap();
    let adapter = adapters.iter().find(|adapter| adapter.info().lacks.is_empty()).expect("an adapter is usable");
    unsafe { adapter.open(&DeviceDesc::default()) }.unwrap()
}

pub fn is_wine() -> bool {
    device().info().driver.starts_with("Wine")
}

fn device() -> &'static (dyn Device + 'static) {
    static DEVICE: LazyLock<Box<dyn Device>> = LazyLock::new(|| open(&instance()));
    &**DEVICE
}

fn native() -> &'static halcyte_dx12::Device {
    device().extension().unwrap()
}

unsafe fn buffer(size: u64, memory: Memory) -> Buffer {
    unsafe { device().create_buffer(&BufferDesc::new(size).memory(memory)) }.unwrap()
}

unsafe fn words<'a>(buffer: &Buffer, count: usize) -> &'a mut [u32] {
    unsafe { std::slice::from_raw_parts_mut(buffer.mapped.unwrap().as_ptr().cast(), count) }
}

/// Records one list, submits it `times` over in one batch, and waits.
unsafe fn run(times: usize, record: impl FnOnce(&mut dyn CommandList)) {
    unsafe {
        let mut list = device().create_command_list(Queue::Main).unwrap();
        list.begin(&ListDesc::default().reusable(times > 1)).unwrap();
        record(&mut *list);
        let done = device().submit(Queue::Main, &Submission::new(&vec![list.end().unwrap(); times])).unwrap();
        assert!(device().wait(Queue::Main, done, None).unwrap());
    }
}

unsafe fn copy(list: &mut dyn CommandList, source: BufferRange, target: &Buffer, offset: u64) {
    let change = |before, after| [BufferTransition::new(target.id, before, after)];
    let changes = [change(State::Read, State::CopyTarget), change(State::CopyTarget, State::Read)];
    let barrier = |at: usize| {
        Barrier::new(Access::ANY, Access::ANY).buffers(if target.mapped.is_some() { &[] } else { &changes[at] })
    };
    unsafe {
        list.barrier(&barrier(0));
        list.copy_buffer(source, target.id, offset);
        list.barrier(&barrier(1));
    }
}

/// Clears a texture in `Undefined`, reads it back with rows 2,048 bytes apart, and leaves it in `last`.
unsafe fn clear_and_read(texture: TextureId, format: Format, size: [u32; 2], color: [f64; 4], last: State) -> Vec<u32> {
    unsafe {
        let view = device().create_view(&ViewDesc::new(texture, format).usage(TextureUsage::ATTACHMENT)).unwrap();
        let pixels = buffer(2048 * u64::from(size[1]), Memory::Readback);
        run(1, |list| {
            let change = |list: &mut dyn CommandList, before, after| {
                let changes = [TextureTransition::new(texture, Subresources::new(0..1, 0..1), before, after)];
                list.barrier(&Barrier::new(Access::ANY, Access::ANY).textures(&changes));
            };
            change(list, State::Undefined, State::Attachment);
            list.begin_render_pass(&RenderPassDesc::new(size, &[ColorAttachment::new(view.id, Load::Clear(color))]));
            list.end_render_pass();
            change(list, State::Attachment, State::CopySource);
            let region = TextureRegion::new(texture, [size[0], size[1], 1]);
            list.copy_texture_to_buffer(&BufferTextureCopy::new(pixels.id, 0, 2048, region));
            change(list, State::CopySource, last);
        });
        let read = words(&pixels, 512 * size[1] as usize).to_vec();
        device().destroy_view(view.id);
        device().destroy_buffer(pixels.id);
        read
    }
}

#[test]
fn small_upload_buffers_share_a_resource_and_keep_their_own_bytes() {
    unsafe {
        let [first, second] = [(); 2].map(|()| buffer(3008, Memory::Upload));
        let [(resource, offset), (other, other_offset)] = [first, second].map(|buffer| native().raw_buffer(buffer.id));
        assert!(resource == other && offset.abs_diff(other_offset) >= 3008);
        words(&first, 752).fill(1);
        words(&second, 752).fill(2);
        let read = buffer(16, Memory::Readback);
        run(1, |list| {
            copy(list, BufferRange::new(first.id, 3000, 8), &read, 0);
            copy(list, BufferRange::new(second.id, 0, 8), &read, 8);
        });
        assert_eq!(words(&read, 4), [1, 1, 2, 2]);
        [first, second, read].iter().for_each(|buffer| device().destroy_buffer(buffer.id));
    }
}

#[test]
fn a_small_device_buffer_is_reused_but_never_shared() {
    unsafe {
        let [first, second] = [(); 2].map(|()| buffer(5008, Memory::Device));
        let [resource, other] = [first, second].map(|buffer| native().raw_buffer(buffer.id).0.as_ptr());
        assert_ne!(resource, other);
        device().destroy_buffer(first.id);
        let third = buffer(8192, Memory::Device);
        assert_eq!((native().raw_buffer(third.id).0.as_ptr(), third.read_address), (resource, first.read_address));
        [second, third].iter().for_each(|buffer| device().destroy_buffer(buffer.id));
    }
}

#[test]
fn host_memory_is_cached_as_the_adapter_wants_in_shared_and_committed_resources() {
    assert!(instance().with_workaround("none").is_err());
    let committed = open(&instance().with_workaround("committed_resources").unwrap());
    for (device, is_committed) in [(device(), false), (&*committed, true)] {
        for (memory, kind) in [(Memory::Upload, D3D12_HEAP_TYPE_UPLOAD), (Memory::Readback, D3D12_HEAP_TYPE_READBACK)] {
            unsafe {
                let (native, before) = (device.extension::<halcyte_dx12::Device>().unwrap(), device.allocated_bytes());
                let buffer = device.create_buffer(&BufferDesc::new(1 << 20).memory(memory)).unwrap();
                // A shared heap would be larger, or be there already.
                assert!(!is_committed || device.allocated_bytes() == before.map(|before| before + (1 << 20)));
                let (raw, resource) = (native.raw(), native.raw_buffer(buffer.id).0);
                let wanted = ID3D12Device::from_raw_borrowed(&raw.as_ptr()).unwrap().GetCustomHeapProperties(0, kind);
                let mut found = D3D12_HEAP_PROPERTIES::default();
                ID3D12Resource::from_raw_borrowed(&resource.as_ptr())
                    .unwrap()
                    .GetHeapProperties(Some(&mut found), None)
                    .unwrap();
                assert_eq!(found.CPUPageProperty, wanted.CPUPageProperty, "{memory:?}");
                device.destroy_buffer(buffer.id);
            }
        }
    }
}

/// Two queues may not write one resource at once.
#[test]
fn small_readback_buffers_never_share_a_resource() {
    unsafe {
        let buffers = [(); 2].map(|()| buffer(16, Memory::Readback));
        let [resource, other] = buffers.map(|buffer| native().raw_buffer(buffer.id).0);
        assert_ne!(resource, other);
        buffers.iter().for_each(|buffer| device().destroy_buffer(buffer.id));
    }
}

#[test]
fn an_unended_list_is_replaced_since_what_it_names_may_be_gone() {
    unsafe {
        let mut list = device().create_command_list(Queue::Main).unwrap();
        let begin = |list: &mut dyn CommandList| {
            list.begin(&ListDesc::default()).unwrap();
            list.extension::<halcyte_dx12::CommandList>().unwrap().raw().as_ptr()
        };
        let (seed, read, gone) =
            (buffer(16, Memory::Upload), buffer(16, Memory::Readback), buffer(1 << 20, Memory::Device));
        words(&seed, 4).copy_from_slice(&[1, 2, 3, 4]);
        let first = begin(&mut *list);
        copy(&mut *list, BufferRange::new(seed.id, 0, 16), &gone, 0);
        device().destroy_buffer(gone.id);

        let second = begin(&mut *list);
        copy(&mut *list, BufferRange::new(seed.id, 0, 16), &read, 0);
        let done = device().submit(Queue::Main, &Submission::new(&[list.end().unwrap()])).unwrap();
        device().wait(Queue::Main, done, None).unwrap();
        assert_eq!(words(&read, 4), [1, 2, 3, 4]);
        assert!(first != second && second == begin(&mut *list));
        [seed, read].iter().for_each(|buffer| device().destroy_buffer(buffer.id));
    }
}

#[test]
fn an_adapter_is_found_by_its_luid() {
    let (instance, luid) = (instance(), native().adapter_luid());
    assert_eq!(instance.adapter_with_luid(luid).unwrap().unwrap().info().name, device().info().name);
    assert!(instance.adapter_with_luid(!luid).unwrap().is_none());
}

#[test]
fn code_for_a_newer_shader_model_is_refused_by_name() {
    let library =
        Compiler::default().compile("idle.slang", "[shader(\"compute\"), numthreads(1, 1, 1)] void idle() {}");
    let code = library.unwrap().code(&CodeRequest::new(ShaderFormat::Dxil, "idle")).unwrap();
    let mut bytes = code.as_hal().bytes.to_vec();
    let part = bytes.windows(4).position(|name| name == b"DXIL").unwrap();
    assert_eq!(std::mem::replace(&mut bytes[part + 8], 0x6f), 0x60);
    let desc = ComputePipelineDesc::new(ShaderCode::new(&bytes, "idle"));
    // SAFETY: the code is refused before Direct3D sees it.
    let error = unsafe { device().create_compute_pipelines(&[desc]) }.remove(0).unwrap_err();
    assert!(matches!(&error, Error::Unsupported(what) if what.contains("Shader Model 6.15")), "{error}");
}

#[test]
fn a_reusable_list_may_come_several_times_in_one_batch() {
    unsafe {
        let (seed, read) = (buffer(16, Memory::Upload), buffer(32, Memory::Readback));
        let [queue, spare] = [(); 2].map(|()| buffer(32, Memory::Device));
        words(&seed, 1)[0] = 7;
        run(1, |list| {
            let changes = [BufferTransition::new(queue.id, State::Read, State::CopyTarget)];
            list.barrier(&Barrier::new(Access::ANY, Access::ANY).buffers(&changes));
            list.zero_buffers(&[BufferRange::new(queue.id, 0, 32)]);
            list.barrier(&Barrier::new(Access::ANY, Access::ANY).buffers(&[BufferTransition::new(
                queue.id,
                State::CopyTarget,
                State::Read,
            )]));
        });
        // Each run pushes one more 7 in at the front.
        run(3, |list| {
            copy(list, BufferRange::new(queue.id, 0, 28), &spare, 4);
            copy(list, BufferRange::new(seed.id, 0, 4), &spare, 0);
            copy(list, BufferRange::new(spare.id, 0, 32), &queue, 0);
            copy(list, BufferRange::new(spare.id, 0, 32), &read, 0);
        });
        assert_eq!(words(&read, 8), [7, 7, 7, 0, 0, 0, 0, 0]);
        [seed, read, queue, spare].iter().for_each(|buffer| device().destroy_buffer(buffer.id));
    }
}

#[test]
fn an_integer_that_no_float_holds_is_cleared_exactly() {
    unsafe {
        let desc = TextureDesc::new(Format::Rg32Sint, 200, 70).usage(TextureUsage::ATTACHMENT);
        let (texture, texel) = (device().create_texture(&desc).unwrap(), [0x1234_5679, -0x7654_3211]);
        let read =
            clear_and_read(texture, desc.format, [200, 70], [texel[0].into(), texel[1].into(), 0.0, 0.0], State::Read);
        assert!(read.chunks(512).all(|row| row[..400] == texel.map(i32::cast_unsigned).repeat(200)));
        device().destroy_texture(texture);
    }
}

#[test]
fn an_adopted_resource_is_the_same_memory() {
    unsafe {
        let (seed, read, owner) =
            (buffer(16, Memory::Upload), buffer(16, Memory::Readback), buffer(1 << 20, Memory::Device));
        let adopted = native().adopt_buffer(native().raw_buffer(owner.id).0, 1 << 20).unwrap();
        words(&seed, 4).copy_from_slice(&[1, 2, 3, 4]);
        run(1, |list| copy(list, BufferRange::new(seed.id, 0, 16), &owner, 64));
        run(1, |list| copy(list, BufferRange::new(adopted.id, 64, 16), &read, 0));
        assert_eq!(words(&read, 4), [1, 2, 3, 4]);
        [adopted, seed, read, owner].iter().for_each(|buffer| device().destroy_buffer(buffer.id));
    }
}

#[test]
fn a_swapchain_follows_its_window_through_resizes_and_to_its_end() {
    unsafe {
        let hwnd =
            CreateWindowExW(WINDOW_EX_STYLE(0), w!("STATIC"), w!(""), WS_POPUP, 0, 0, 8, 8, None, None, None, None)
                .unwrap();
        let window = Window::Win32 { hinstance: 0, hwnd: hwnd.0 as isize };
        let mut surface = device().extension::<dyn Presentation>().unwrap().create_surface(window).unwrap();
        let config = SurfaceConfig::new([1, 1], Format::Rgba8UnormSrgb);
        for size in [[40, 30], [0, 0], [64, 20]] {
            SetWindowPos(hwnd, None, 0, 0, size[0] as i32, size[1] as i32, SWP_NOZORDER).unwrap();
            assert_eq!(surface.acquire(), Ok(Acquired::Outdated));
            let swapchain = surface.configure(&config).unwrap();
            assert_eq!(swapchain.as_ref().map_or([0, 0], |swapchain| swapchain.size), size);
            for swapchain in std::iter::repeat_n(swapchain, 5).flatten() {
                let Acquired::Frame(frame) = surface.acquire().unwrap() else { panic!("no frame came") };
                let read = clear_and_read(
                    swapchain.textures[frame],
                    config.format,
                    size,
                    [1.0, 0.0, 0.2159, 1.0],
                    State::Present,
                );
                assert_eq!(read[0].to_le_bytes(), [255, 0, 128, 255]);
                surface.present().unwrap();
            }
        }
        surface.configure(&config).unwrap();
        DestroyWindow(hwnd).unwrap();
        assert_eq!(surface.acquire(), Err(Error::SurfaceLost));
    }
}

/// The suite's own case has records with ids, which Wine cannot count.
#[test]
fn a_count_in_a_buffer_limits_plain_indirect_draws() {
    let source = "[shader(\"vertex\")] float4 cover(uint id: SV_VertexID): SV_Position { \
                  return float4(id == 1 ? 3 : -1, id == 2 ? 3 : -1, 0, 1); }";
    let library = Compiler::default().compile("cover.slang", source).unwrap();
    let code = library.code(&CodeRequest::new(ShaderFormat::Dxil, "cover")).unwrap();
    unsafe {
        let device = open(&instance().without_workaround("ids_in_buffer"));
        let state = RenderState::default().depth_stencil(DepthStencil::new(Format::Depth16Unorm).write(false));
        let pipeline =
            device.create_render_pipelines(&[RenderPipelineDesc::new(code.as_hal(), None, &state)]).remove(0).unwrap();
        let desc = TextureDesc::new(Format::Depth16Unorm, 1, 1).usage(TextureUsage::ATTACHMENT);
        let depth = device.create_texture(&desc).unwrap();
        let view = device.create_view(&ViewDesc::new(depth, desc.format).usage(desc.usage)).unwrap().id;
        let queries = device.create_query_set(QueryKind::Occlusion, 1).unwrap();
        let [records, read] = [Memory::Upload, Memory::Readback]
            .map(|memory| device.create_buffer(&BufferDesc::new(64).memory(memory)).unwrap());
        words(&records, 13).copy_from_slice(&[3, 1, 0, 0, 3, 2, 0, 0, 3, 4, 0, 0, 2]);

        let mut list = device.create_command_list(Queue::Main).unwrap();
        list.begin(&ListDesc::default()).unwrap();
        let changes = [TextureTransition::new(depth, desc.subresources(), State::Undefined, State::Attachment)];
        list.barrier(&Barrier::new(Access::empty(), Access::DEPTH).textures(&changes));
        let attachment = DepthAttachment::new(view, Load::Clear(1.0), Load::Keep);
        list.begin_render_pass(&RenderPassDesc::new([1, 1], &[]).depth(Some(attachment)).occlusion(Some(queries)));
        list.begin_occlusion_query(queries, 0);
        list.draw_indirect(pipeline, &[], &IndirectDraws::new(records.id, 0, 3).count_buffer(Some((records.id, 48))));
        list.end_occlusion_query(queries, 0);
        list.end_render_pass();
        list.resolve_queries(queries, 0..1, read.id, 0);
        let done = device.submit(Queue::Main, &Submission::new(&[list.end().unwrap()])).unwrap();
        device.wait(Queue::Main, done, None).unwrap();
        // One pixel for each instance of the first two records.
        assert_eq!(words(&read, 2), [1 + 2, 0]);

        drop(list);
        [records, read].iter().for_each(|buffer| device.destroy_buffer(buffer.id));
        device.destroy_query_set(queries);
        device.destroy_view(view);
        device.destroy_texture(depth);
        device.destroy_pipeline(pipeline);
    }
}
