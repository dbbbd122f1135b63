//! Surfaces. Those on the machine's driver need one that can present with no display.

use halcyte_layers::Call;

use crate::common::*;

#[test]
fn a_thousand_frames_are_presented_with_more_images_than_frames_in_flight_given_headless_surfaces() -> Outcome {
    let device = gpu();
    let mut surfaces = [1u32, 2]
        .map(|frames| device.create_headless_surface(&SurfaceDesc::new(4, 4).frames_in_flight(frames)).unwrap());
    for index in 0..1000 {
        let frame = surfaces[index % 2].acquire()?.unwrap();
        // Every third is presented with no work at all.
        if index % 3 > 0 {
            let colors = [ColorAttachment::new(&frame).clear([1.0; 4])];
            run(&device, |encoder| encoder.render_pass(&RenderPassDesc::new(&colors)).map(drop))?;
        }
        if index % 100 < 6 {
            assert_eq!(frame.read::<u8>()?, [if index % 3 > 0 { 255 } else { 0 }; 64]);
        }
        frame.present()?;
    }
    Ok(())
}

#[test]
fn a_frame_loop_that_never_waits_is_told_of_a_clamp_and_goes_on_given_headless_surfaces() -> Outcome {
    let device = gpu();
    let mut surface = device.create_headless_surface(&SurfaceDesc::new(4, 4).frames_in_flight(1u32))?;
    let (draws, count) = (device.buffer::<Draw>(1)?, device.buffer_from(&[2u32])?);
    let frame = surface.acquire()?.unwrap();
    run(&device, |encoder| encoder.prepare_draws(draws.span(), Some(count.span())).map(drop))?;
    frame.present()?;
    refused!(surface.acquire(), Clamped, "the count of draws was 2, and the limit is 1");
    surface.acquire()?.unwrap().present()
}

#[test]
fn a_window_of_no_size_has_no_frame_until_it_is_restored_given_headless_surfaces() -> Outcome {
    let device = gpu();
    let mut surface = device.create_headless_surface(&SurfaceDesc::new(0, 0))?;
    for size in [[0, 0], [8, 4], [8, 0], [0, 0], [3, 5]] {
        surface.resize(size[0], size[1]);
        let frame = surface.acquire()?;
        assert_eq!(
            frame.as_ref().map(|frame| [frame.width(), frame.height()]),
            Some(size).filter(|size| !size.contains(&0))
        );
        frame.map(Frame::present).transpose()?;
    }
    Ok(())
}

#[test]
fn a_dropped_frame_loses_no_image_and_comes_back_cleared_given_headless_surfaces() -> Outcome {
    let device = gpu();
    let mut surface = device.create_headless_surface(&SurfaceDesc::new(2, 2))?;
    for index in 0..100 {
        let frame = surface.acquire()?.unwrap();
        assert!(frame.read::<u8>()?.iter().all(|byte| *byte == 0));
        frame.write(&vec![!0u32; (frame.width() * frame.height()) as usize])?;
        drop(frame);
        surface.resize(2 + index / 10, 2);
    }
    (0..10).try_for_each(|_| surface.acquire()?.unwrap().present())
}

#[test]
fn each_frame_has_the_size_that_the_window_has_when_it_is_acquired() -> Outcome {
    let (device, window, stats) = null(Null::new().presentation(), &DeviceDesc::default());
    let mut surface = device.create_headless_surface(&SurfaceDesc::new(10, 10))?;
    for step in 1..=200 {
        // The program has asked the window for its size, and the window has changed since.
        surface.resize(step, 7);
        window.resize_window([step + 1, 9]);
        let frame = surface.acquire()?.unwrap();
        assert_eq!(frame.size(), [step + 1, 9, 1]);
        frame.present()?;
    }
    assert_eq!(stats.counts().calls(Call::Configure), 200);
    window.resize_window([0, 0]);
    assert!(surface.acquire()?.is_none());
    window.resize_window([5, 5]);
    assert_eq!(surface.acquire()?.unwrap().size(), [5, 5, 1]);
    Ok(())
}

#[test]
fn frames_are_srgb_unless_that_is_declined_given_headless_surfaces() -> Outcome {
    let device = gpu();
    let format = |desc| device.create_headless_surface(&desc).map(|surface| surface.format().is_srgb());
    assert_eq!((format(SurfaceDesc::new(1, 1))?, format(SurfaceDesc::new(1, 1).srgb(false))?), (true, false));
    Ok(())
}

#[test]
fn a_frame_cannot_be_used_once_it_is_presented() -> Outcome {
    let (device, ..) = null(Null::new().presentation(), &DeviceDesc::default());
    let (mut surface, mut late) = (device.create_headless_surface(&SurfaceDesc::new(4, 4))?, device.encoder()?);
    let frame = surface.acquire()?.unwrap();
    let kept = Texture::clone(&frame);
    pass_on(&mut late, &frame)?;
    refused!(device.record(|encoder| pass_on(encoder, &frame).map(drop)), WrongUsage, "recording");
    frame.present()?;
    refused!(late.submit(), Invalid, "no longer acquired");
    surface.resize(8, 8);
    refused!(surface.acquire(), Invalid, "old frame");
    drop(kept);
    surface.acquire()?.unwrap().present()?;
    refused!(surface.configure(&SurfaceDesc::new(8, 8).format(Format::R8Uint)), Unsupported, "R8Uint", "Srgb");
    Ok(())
}

#[test]
fn a_window_has_one_surface_at_a_time() -> Outcome {
    use raw_window_handle::*;
    struct Window;
    impl HasDisplayHandle for Window {
        fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
            Ok(DisplayHandle::windows())
        }
    }
    impl HasWindowHandle for Window {
        fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
            // SAFETY: the null backend never looks at a window.
            Ok(unsafe { WindowHandle::borrow_raw(Win32WindowHandle::new(std::num::NonZero::<isize>::MAX).into()) })
        }
    }
    let (device, ..) = null(Null::new().presentation(), &DeviceDesc::default());
    let create = || device.create_surface(Window, &SurfaceDesc::new(4, 4));
    let mut first = create()?;
    refused!(create(), Invalid, "has one already");
    let kept = Texture::clone(&first.acquire()?.unwrap());
    drop(first);
    refused!(create(), Invalid, "has one already");
    drop(kept);
    create()?.acquire()?.unwrap().present()
}
