//! RenderDoc captures. The ignored tests need RenderDoc: run one at a time, with `ENABLE_VULKAN_RENDERDOC_CAPTURE=1`
//! and `renderdoccmd` on the path.

use std::process::Command;

use ash::vk::{self, Handle};
use halcyte::hal::{self, Adapter as _, InstanceDesc};
use halcyte::{Args, ColorAttachment, Device, Format, RenderPassDesc, RenderPipelineDesc, Span, TextureDesc};
use halcyte_vulkan as vulkan;

use crate::common::*;

const SHADER: &str = r#"
    import halcyte;
    struct Args { Span<float4> color; }

    [shader("vertex")]
    float4 vertex(uint id: SV_VertexID, uniform Args args) : SV_Position {
        return float4(id == 1 ? 3 : -1, id == 2 ? 3 : -1, 0, 1);
    }
    [shader("fragment")] float4 fragment(uniform Args args) : SV_Target { return args.color[0]; }
"#;

#[derive(Args)]
struct Fill<'a> {
    color: Span<'a, [f32; 4]>,
}

/// Draws a frame, and checks it.
fn draw(device: &Device) -> halcyte::Result<()> {
    let target =
        device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 1, 1).attachment().label("captured target"))?;
    let shader = device.compile_shader("fill.slang", SHADER)?;
    let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(target.format());
    let (pipeline, color) =
        (device.create_render_pipeline::<Fill>(&desc)?, device.buffer_from(&[[1.0, 0.0, 1.0, 1.0]])?);
    let (mut encoder, colors) = (device.encoder()?, [ColorAttachment::new(&target)]);
    encoder.render_pass(&RenderPassDesc::new(&colors))?.draw(&pipeline, &Fill { color: color.span() }, 0..3)?;
    encoder.submit()?;
    assert_eq!(target.read::<u8>()?, [255, 0, 255, 255]);
    Ok(())
}

/// Captures `work`, and returns RenderDoc's listing of the calls.
fn captured(instance: &vulkan::Instance, work: impl FnOnce()) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (prefix, listing) = (folder.path().join("frame"), folder.path().join("calls.xml"));
    let capture = instance.begin_capture(&prefix).unwrap();
    assert!(instance.begin_capture(&prefix).is_err());
    work();
    let file = capture.end().unwrap();
    assert!(file.to_str().unwrap().starts_with(prefix.to_str().unwrap()), "{file:?}");
    let mut convert = Command::new("renderdoccmd");
    convert.env_remove("ENABLE_VULKAN_RENDERDOC_CAPTURE").args(["convert", "-c", "xml", "-f"]).arg(file);
    assert!(convert.arg("-o").arg(&listing).status().unwrap().success());
    std::fs::read_to_string(listing).unwrap()
}

fn unvalidated_adapter() -> vulkan::Adapter {
    let adapters = vulkan::Instance::new(&InstanceDesc::default().validation(None)).unwrap().enumerate_adapters();
    adapters.unwrap().into_iter().min_by_key(|adapter| adapter.info().kind).unwrap()
}

#[test]
fn without_renderdoc_a_capture_says_how_to_load_it_and_the_device_goes_on() -> halcyte::Result<()> {
    let (_silence, adapter) = adapter();
    let device = Device::from_hal(Box::new(open(&adapter)), &Default::default())?;
    let error = adapter.instance().begin_capture("unused").unwrap_err();
    assert!(matches!(&error, hal::Error::Unavailable(text) if text.contains("ENABLE_VULKAN_RENDERDOC")), "{error}");
    draw(&device)
}

#[test]
#[ignore = "needs RenderDoc, and a driver with bufferDeviceAddressCaptureReplay"]
fn a_capture_of_a_frame_holds_its_draw_and_its_labels() -> halcyte::Result<()> {
    let adapter = unvalidated_adapter();
    let device = Device::from_hal(Box::new(open(&adapter)), &Default::default())?;
    let calls = captured(adapter.instance(), || draw(&device).unwrap());
    for expected in [r#"name="vkCmdDraw""#, r#"name="vkCmdPushConstants""#, "captured target"] {
        assert!(calls.contains(expected), "{expected}");
    }
    Ok(())
}

#[test]
#[ignore = "needs RenderDoc"]
fn a_capture_holds_what_a_plain_device_did_during_it_and_nothing_before() {
    let adapter = unvalidated_adapter();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    unsafe {
        let physical = Handle::from_raw(adapter.raw());
        let device = load_instance(adapter.instance()).create_device(physical, &info, None).unwrap();
        let run = |reference| {
            let faces = vk::StencilFaceFlags::FRONT;
            run_natively(&device, |commands| device.cmd_set_stencil_reference(commands, faces, reference));
        };
        run(1_234_567);
        let calls = captured(adapter.instance(), || run(7_654_321));
        assert!(calls.contains(">7654321<") && !calls.contains(">1234567<"));
        device.destroy_device(None);
    }
}
