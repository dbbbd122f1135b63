use std::time::Duration;

use halcyte_hal::extension::*;
use halcyte_hal::*;
use halcyte_layers::{Command, Null};
use halcyte_testing::{CountingAllocator, allocations};

use crate::{buffer, bytes, record, submit};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_held_queue_makes_its_copies_when_it_is_released_and_holds_those_that_wait_for_it() {
    let null = Null::new().queues();
    let (handle, [a, b, c]) =
        (null.handle(), [Memory::Upload, Memory::Device, Memory::Readback].map(|it| buffer(&null, it, 16)));
    let copy = |queue, from: Buffer, to: Buffer| {
        record(&null, queue, |list| unsafe { list.copy_buffer(BufferRange::new(from.id, 0, 16), to.id, 0) })
    };
    let (first, second) = (copy(Queue::Transfer, a, b), copy(Queue::Main, b, c));
    unsafe {
        *bytes(&a) = [7; 16];
        handle.hold(Queue::Transfer);
        let (sent, later) = (submit(&null, Queue::Transfer, &[first.1]), submit(&null, Queue::Transfer, &[]));
        let value = null.submit(Queue::Main, &Submission::new(&[second.1]).waits(&[(Queue::Transfer, sent)])).unwrap();
        assert_eq!(null.wait(Queue::Main, value, Some(Duration::ZERO)), Ok(false));
        assert_eq!(*bytes(&c), [0xcd; 16]);
        std::thread::scope(|scope| {
            scope.spawn(|| handle.release_to(Queue::Transfer, sent));
            assert_eq!(null.wait(Queue::Main, value, None), Ok(true));
        });
        assert_eq!((*bytes(&c), handle.reached(Queue::Transfer)), ([7; 16], sent));
        handle.release(Queue::Transfer);
        assert_eq!(null.reached(Queue::Transfer), Ok(later));
    }
}

#[test]
fn memory_runs_out_at_its_size_and_comes_back() {
    let null = Null::new().memory_size(1024);
    unsafe {
        let texture = null.create_texture(&TextureDesc::new(Format::Rgba8Unorm, 8, 8).mips(2)).unwrap();
        assert_eq!(null.memory()[0].used, 256 + 64);
        assert_eq!(null.create_buffer(&BufferDesc::new(720)), Err(Error::OutOfMemory));
        null.destroy_texture(texture);
        assert!(null.create_buffer(&BufferDesc::new(1024)).is_ok());
    }
}

#[test]
fn placed_buffers_that_overlap_share_their_bytes() {
    let null = Null::new().aliasing();
    let (source, target) = (buffer(&null, Memory::Upload, 16), buffer(&null, Memory::Readback, 16));
    unsafe {
        let heap = null.create_heap(Requirements::new(512, 256, 0)).unwrap();
        let [wide, narrow] =
            [(512, 0), (16, 256)].map(|(size, at)| null.place_buffer(&BufferDesc::new(size), heap, at).unwrap());
        *bytes(&source) = [3; 16];
        let list = record(&null, Queue::Main, |list| {
            list.copy_buffer(BufferRange::new(source.id, 0, 16), narrow.id, 0);
            list.copy_buffer(BufferRange::new(wide.id, 256, 16), target.id, 0);
        });
        submit(&null, Queue::Main, &[list.1]);
        assert_eq!(*bytes(&target), [3; 16]);
        assert_eq!(null.handle().buffer_at(wide.read_address + 40), Some((wide.id, 40)));
    }
}

#[test]
fn the_log_keeps_each_commands_own_slices_after_its_list_is_gone() {
    let null = Null::new().log();
    let transitions = [1, 2, 3].map(|id| BufferTransition::new(BufferId(id), State::Read, State::Storage));
    let triangles = [Triangles::new((BufferId(1), 0), 5)];
    let (list, id) = record(&null, Queue::Main, |list| unsafe {
        list.barrier(&Barrier::new(Access::COPY_WRITE, Access::INDEX).buffers(&transitions[..1]));
        list.dispatch(PipelineId(1), &[1; 4], [1; 3]);
        list.barrier(&Barrier::new(Access::empty(), Access::ANY).buffers(&transitions[1..]));
        list.push_debug_group("é");
        list.dispatch(PipelineId(1), &[2; 8], [1; 3]);
        let build = Build::new(StructureId(1), Geometry::Triangles(&triangles), BuildFlags::empty(), (BufferId(2), 0));
        list.extension::<dyn RayCommands>().unwrap().build_structures(&[build]);
    });
    submit(&null, Queue::Main, &[id]);
    drop(list);
    let log = null.handle().take_log();
    let barriers: Vec<_> = log[0].barriers().map(|barrier| (barrier.before, barrier.buffers)).collect();
    assert_eq!(barriers, [(Access::COPY_WRITE, &transitions[..1]), (Access::empty(), &transitions[1..])]);
    let commands: Vec<_> = log[0].commands().collect();
    assert!(matches!(
        commands[1..],
        [
            Command::Dispatch { args: [1, 1, 1, 1], .. },
            _,
            Command::PushDebugGroup { label: "é" },
            Command::Dispatch { args: [2, _, _, _, _, _, _, 2], .. },
            Command::BuildStructures {
                builds: [Build { geometry: Geometry::Triangles([Triangles { count: 5, .. }]), .. }]
            },
        ]
    ));
}

#[test]
fn every_kind_of_field_comes_back_from_a_clone_of_a_recording_that_is_gone() {
    let (buffer, pipeline, set) = (BufferId(1), PipelineId(2), QuerySetId(3));
    let colors = [4, 5, 6].map(|view| ColorAttachment::new(ViewId(view), Load::Clear([0.5, 1.5, 2.5, 3.5])));
    let triangles = [7, 8].map(|count| Triangles::new((buffer, 0), count));
    let builds = [Geometry::Triangles(&triangles), Geometry::Instances(buffer, 9, 10), Geometry::Triangles(&[])]
        .map(|geometry| Build::new(StructureId(11), geometry, BuildFlags::empty(), (buffer, 12)));
    let region = |texture| TextureRegion::new(TextureId(texture), [13, 14, 15]);
    let mut commands = vec![
        Command::BeginRenderPass { desc: RenderPassDesc::new([16, 17], &colors).suspends(true) },
        Command::SetStencilReference { reference: 18 },
        Command::EndRenderPass {},
        Command::BuildStructures { builds: &builds },
        Command::CopyTexture { source: region(19), target: region(20) },
        Command::ResolveQueries { set, queries: 21..22, buffer, offset: 23 },
    ];
    for len in 0..=17 {
        let label = &"abcdefghijklmnopq"[..len];
        commands.push(Command::PushDebugGroup { label });
        commands.push(Command::Draw { pipeline, args: label.as_bytes(), draw: (24..25).into() });
    }
    let mut recording = halcyte_layers::Recording::default();
    commands.iter().cloned().for_each(|command| recording.push(command));
    let clone = recording.clone();
    recording.begin(&ListDesc::default());
    assert_eq!(format!("{clone:?}"), format!("{commands:?}"));

    recording.push(Command::Draw { pipeline, args: &[0; 16], draw: (0..3).into() });
    assert_eq!(recording.size(), 40 + 16);
}

#[test]
fn recording_and_submitting_allocate_nothing_once_warm() {
    let null = Null::new();
    let (a, b) = (buffer(&null, Memory::Device, 16), buffer(&null, Memory::Device, 16));
    let (mut list, _) = record(&null, Queue::Main, |_| {});
    let mut frame = || unsafe {
        let before = allocations().0;
        list.begin(&ListDesc::default()).unwrap();
        for _ in 0..100 {
            list.zero_buffers(&[BufferRange::new(a.id, 0, 16)]);
            list.copy_buffer(BufferRange::new(a.id, 0, 16), b.id, 0);
            list.dispatch(PipelineId(1), &[0; 64], [1; 3]);
        }
        null.wait(Queue::Main, submit(&null, Queue::Main, &[list.end().unwrap()]), None).unwrap();
        allocations().0 - before
    };
    assert!(frame() > 0);
    assert_eq!(frame(), 0);
}

#[test]
fn a_resized_window_outdates_its_swapchain_and_a_minimised_one_has_none() {
    let null = Null::new().presentation();
    let config = SurfaceConfig::new([8, 8], Format::Bgra8Unorm);
    unsafe {
        let mut surface = null.create_surface(Window::Headless).unwrap();
        surface.configure(&config).unwrap();
        assert!(matches!(surface.acquire(), Ok(Acquired::Frame(_))));
        null.handle().resize_window([5, 6]);
        assert_eq!(surface.acquire(), Ok(Acquired::Outdated));
        assert_eq!(surface.configure(&config).unwrap().unwrap().size, [5, 6]);
        null.handle().resize_window([0, 0]);
        assert!(surface.configure(&config).unwrap().is_none());
    }
}
