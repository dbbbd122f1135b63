//! Native Vulkan and the safe API in one program.

use ash::vk::{self, Handle};
use halcyte::hal::State;
use halcyte::*;
use halcyte_vulkan as vulkan;

use crate::common::{adapter, load, open, run_natively};
use crate::host::Host;

const SHADER: &str = r#"
    import halcyte;
    struct Args { SpanMut<uint> values; Texture2D<float4>.Handle picture; }

    [shader("compute"), numthreads(4, 1, 1)]
    void add(uint3 id: SV_DispatchThreadID, uniform Args args) {
        args.values[id.x] += uint(round(255 * args.picture.Load(int3(0, 0, 0))[id.x]));
    }
"#;

#[derive(Args)]
struct Add<'a> {
    values: SpanMut<'a, u32>,
    picture: Texture2D<'a>,
}

const COLOR: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

fn color(bytes: [u8; 4]) -> vk::ClearColorValue {
    vk::ClearColorValue { float32: bytes.map(|byte| f32::from(byte) / 255.0) }
}

fn pipeline(device: &Device) -> Result<ComputePipeline<Add<'static>>> {
    device.compute_pipeline::<Add>(&device.compile_shader("add.slang", SHADER)?, "add")
}

#[test]
fn native_commands_run_in_order_among_an_encoders_own() -> Result<()> {
    let (_silence, adapter) = adapter();
    let device = Device::from_hal(Box::new(open(&adapter)), &DeviceDesc::default())?;
    let backend = device.hal().extension::<vulkan::Device>().unwrap();
    let (raw, add) = (load(backend), pipeline(&device)?);
    // The neighbour shares a native buffer with `values`, and comes first in it.
    let (neighbour, values) = (device.buffer_from(&[9u32; 4])?, device.buffer_from(&[100u32; 4])?);
    let picture = device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 1, 1).attachment())?;
    let (buffer, image) =
        unsafe { (backend.raw_buffer(values.untyped().hal().id), backend.raw_texture(picture.hal())) };
    let args = Add { values: values.span_mut(), picture: picture.sampled() };

    let mut encoder = device.encoder()?;
    drop(encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&picture).clear([1.0, 0.0, 1.0, 0.0])]))?);
    encoder.dispatch(&add, &args, [1; 3])?;
    let uses = [Use::buffer(values.slice_mut(2..)?, Usage::CopyTarget), Use::texture(&picture, Usage::CopyTarget)];
    unsafe {
        encoder.record_native(&uses, |list| {
            let commands = Handle::from_raw(list.extension::<vulkan::CommandList>().unwrap().raw());
            raw.cmd_fill_buffer(commands, Handle::from_raw(buffer.buffer), buffer.offset + 8, 8, 1000);
            let layout = vk::ImageLayout::from_raw(image.layout(State::CopyTarget));
            raw.cmd_clear_color_image(commands, Handle::from_raw(image.image), layout, &color([1, 2, 3, 4]), &[COLOR]);
        })?;
    }
    encoder.dispatch(&add, &args, [1; 3])?;
    encoder.submit()?;
    assert_eq!(values.read()?, [100 + 255 + 1, 100 + 2, 1000 + 3, 1000 + 4]);
    assert_eq!(neighbour.read()?, [9; 4]);
    Ok(())
}

#[test]
fn the_encoder_binds_its_pipeline_again_after_native_commands_bound_another() -> Result<()> {
    let (_silence, adapter) = adapter();
    let device = Device::from_hal(Box::new(open(&adapter)), &DeviceDesc::default())?;
    let backend = device.hal().extension::<vulkan::Device>().unwrap();
    let (raw, add) = (load(backend), pipeline(&device)?);
    let subtract = device.compile_shader("subtract.slang", &SHADER.replace("+=", "-="))?;
    let subtract = device.compute_pipeline::<Add>(&subtract, "add")?;
    let values = device.buffer_from(&[10u32; 4])?;
    let picture = device.create_texture_from(&TextureDesc::d2(Format::Rgba8Unorm, 1, 1), &[1u8, 2, 3, 4])?;
    let args = Add { values: values.span_mut(), picture: picture.sampled() };

    let mut encoder = device.encoder()?;
    encoder.dispatch(&add, &args, [1; 3])?;
    unsafe {
        let subtract = backend.raw_pipeline(subtract.hal());
        encoder.record_native(&[], |list| {
            let commands = Handle::from_raw(list.extension::<vulkan::CommandList>().unwrap().raw());
            raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, Handle::from_raw(subtract));
        })?;
    }
    encoder.dispatch(&add, &args, [1; 3])?;
    encoder.submit()?;
    assert_eq!(values.read()?, [12, 14, 16, 18]);
    Ok(())
}

#[test]
fn halcyte_runs_inside_a_plain_programs_device_on_its_buffer_and_image() -> Result<()> {
    use vk::{
        AccessFlags2 as Access, ImageLayout as Layout, MemoryPropertyFlags as Memory, PipelineStageFlags2 as Stage,
    };
    let host = Host::new();
    let raw = &host.device;
    unsafe {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let buffer = raw.create_buffer(&vk::BufferCreateInfo::default().size(32).usage(usage), None).unwrap();
        let visible = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let buffer_memory = host.allocate(raw.get_buffer_memory_requirements(buffer), visible);
        raw.bind_buffer_memory(buffer, buffer_memory, 0).unwrap();
        let mapped = raw.map_memory(buffer_memory, 0, 32, Default::default()).unwrap().cast::<[u32; 8]>();
        mapped.write([10, 20, 30, 40, 50, 60, 70, 80]);

        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(vk::Format::R8G8B8A8_UNORM);
        let info = info.extent(vk::Extent3D { width: 1, height: 1, depth: 1 }).mip_levels(1).array_layers(1);
        let image = raw.create_image(&info.samples(vk::SampleCountFlags::TYPE_1).usage(usage), None).unwrap();
        let image_memory = host.allocate(raw.get_image_memory_requirements(image), Memory::DEVICE_LOCAL);
        raw.bind_image_memory(image, image_memory, 0).unwrap();
        let native = vulkan::RawTexture::new(image.as_raw(), Format::Rgba8Unorm, usage.as_raw());
        run_natively(raw, |commands| {
            let change = |old, new| {
                let barrier = vk::ImageMemoryBarrier2::default().image(image).subresource_range(COLOR);
                let barrier = barrier.src_stage_mask(Stage::ALL_COMMANDS).src_access_mask(Access::MEMORY_WRITE);
                let barrier = barrier.dst_stage_mask(Stage::ALL_COMMANDS).dst_access_mask(Access::MEMORY_WRITE);
                let barriers = [barrier.old_layout(old).new_layout(new)];
                raw.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&barriers));
            };
            change(Layout::UNDEFINED, Layout::GENERAL);
            raw.cmd_clear_color_image(commands, image, Layout::GENERAL, &color([1, 2, 3, 4]), &[COLOR]);
            change(Layout::GENERAL, Layout::from_raw(native.layout(State::Read)));
        });

        {
            let device = Device::from_hal(Box::new(host.lend(true).unwrap()), &DeviceDesc::default())?;
            let backend = device.hal().extension::<vulkan::Device>().unwrap();
            let second_half = backend.adopt_buffer(vulkan::RawBuffer::new(buffer.as_raw(), 16, 16));
            let values = device.adopt_buffer(&BufferDesc::default(), second_half, 16)?.typed::<u32>()?;
            let picture =
                device.adopt_texture(&TextureDesc::d2(Format::Rgba8Unorm, 1, 1), backend.adopt_texture(native))?;
            let mut encoder = device.encoder()?;
            encoder.dispatch(
                &pipeline(&device)?,
                &Add { values: values.span_mut(), picture: picture.sampled() },
                [1; 3],
            )?;
            encoder.submit()?;
        }

        // Halcyte is gone, and has left the device, the queue and both resources working.
        run_natively(raw, |commands| {
            let barrier = vk::MemoryBarrier2::default().src_stage_mask(Stage::ALL_COMMANDS).dst_stage_mask(Stage::HOST);
            let barriers = [barrier.src_access_mask(Access::MEMORY_WRITE).dst_access_mask(Access::HOST_READ)];
            raw.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().memory_barriers(&barriers));
        });
        assert_eq!(mapped.read(), [10, 20, 30, 40, 51, 62, 73, 84]);
        raw.destroy_buffer(buffer, None);
        raw.destroy_image(image, None);
        [buffer_memory, image_memory].into_iter().for_each(|memory| raw.free_memory(memory, None));
    }
    Ok(())
}

#[test]
fn a_shader_that_needs_a_feature_which_the_device_lacks_is_refused_by_its_name() -> Result<()> {
    const SHADER: &str = r#"
        import halcyte;
        struct Args { float shade; }

        [shader("vertex")] float4 vertex(uniform Args args) : SV_Position { return args.shade; }
        [shader("fragment")] float4 plain(uniform Args args) : SV_Target { return args.shade; }
        [shader("fragment")] float4 primitive(uint id: SV_PrimitiveID, uniform Args args) : SV_Target { return id; }
        [shader("fragment")] float4 each_sample(uint id: SV_SampleIndex, uniform Args args) : SV_Target { return id; }
    "#;
    #[derive(Args)]
    struct Shade {
        shade: f32,
    }
    let host = Host::new();
    let device = Device::from_hal(Box::new(host.lend(true).unwrap()), &DeviceDesc::default())?;
    let shader = device.compile_shader("shade.slang", SHADER)?;
    let create = |fragment| {
        device.create_render_pipeline::<Shade>(
            &RenderPipelineDesc::new(&shader, "vertex", fragment).color(Format::Rgba8Unorm),
        )
    };
    create("plain")?;
    for (fragment, feature) in [("primitive", "geometryShader"), ("each_sample", "sampleRateShading")] {
        let error = create(fragment).expect_err(fragment).to_string();
        assert!(error.contains(feature), "{error}");
    }
    Ok(())
}
