//! Backends with one fault each. The suite must catch them by their results, with no validation layer to help.

#![allow(unsafe_op_in_unsafe_fn, reason = "each fault passes on calls that are as valid as those it was given")]

use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use halcyte_conformance::{Outcome, Suite};
use halcyte_hal::*;
use halcyte_layers::{Command as C, Layer, Null, Recorder};

use crate::Native;

/// Changes a command, or drops it.
type Edit = for<'a> fn(C<'a>) -> Option<C<'a>>;

/// What a broken backend does to what it is given.
#[derive(Clone, Copy)]
enum Fault {
    Command(Edit),
    Format(fn(Format) -> Format),
    View(fn(ViewDesc) -> ViewDesc),
    Sampler(fn(SamplerDesc) -> SamplerDesc),
    State(fn(&mut RenderState)),
    ReversedPipelines,
}

struct Broken(Box<dyn Device>, Fault);

impl Broken {
    fn format(&self, format: Format) -> Format {
        if let Fault::Format(edit) = self.1 { edit(format) } else { format }
    }
}

// SAFETY: its results are wrong, but it touches only memory that it was given.
unsafe impl Layer for Broken {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.0
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        let mut desc = *desc;
        desc.format = self.format(desc.format);
        self.0.create_texture(&desc)
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        let mut desc = if let Fault::View(edit) = self.1 { edit(*desc) } else { *desc };
        desc.format = self.format(desc.format);
        self.0.create_view(&desc)
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        self.0.sampler(&if let Fault::Sampler(edit) = self.1 { edit(*desc) } else { *desc })
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let mut descs = descs.to_vec();
        if let Fault::ReversedPipelines = self.1 {
            descs.reverse();
        }
        self.0.create_compute_pipelines(&descs)
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let create = |desc: &RenderPipelineDesc<'_>| {
            let mut state = desc.state.clone();
            if let Fault::State(edit) = self.1 {
                edit(&mut state);
            }
            self.0.create_render_pipelines(&[RenderPipelineDesc::new(desc.vertex, desc.fragment, &state)])
        };
        descs.iter().flat_map(create).collect()
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        let list = self.0.create_command_list(queue)?;
        Ok(if let Fault::Command(edit) = self.1 { Edited(list, edit).into_list() } else { list })
    }
}

struct Edited<F>(Box<dyn CommandList>, F);

// SAFETY: as for `Broken`.
unsafe impl<F: for<'a> FnMut(C<'a>) -> Option<C<'a>> + Send + 'static> Recorder for Edited<F> {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.0.begin(desc)
    }

    unsafe fn record(&mut self, command: C<'_>) {
        if let Some(command) = self.1(command) {
            command.record(&mut *self.0);
        }
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        self.0.end()
    }
}

/// Checks that the suite fails on a wrong value, and not merely on an error or a panic.
#[track_caller]
fn assert_caught(suite: Suite<'_>, area: &str) {
    let report = suite.filter(area).run();
    let wrong_value = |outcome: &Outcome| matches!(outcome, Outcome::Failed(reason) if reason.contains(", not "));
    assert!(report.cases.iter().any(|case| wrong_value(&case.outcome)), "{report}");
}

/// A fault that changes the commands which match a pattern.
macro_rules! edit {
    ($pattern:pat => $change:expr) => {
        Fault::Command(|mut command| {
            if let $pattern = &mut command {
                $change;
            }
            Some(command)
        })
    };
}

macro_rules! ignore {
    ($pattern:pat $(if $guard:expr)?) => {
        Fault::Command(|command| (!matches!(command, $pattern $(if $guard)?)).then_some(command))
    };
}

/// Each line names a fault, the cases that are run on it, and what it does.
macro_rules! faults {
    ($($name:ident in $area:literal: $fault:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_caught(NATIVE.suite(|device| Broken(device, $fault).into_device()), $area);
        }
    )*};
}

static NATIVE: LazyLock<Native> = LazyLock::new(|| Native::new(false));

faults! {
    a_dropped_small_copy_is_caught in "buffers::a_copy": ignore!(C::CopyBuffer { source, .. } if source.size < 4);
    an_ignored_source_offset_is_caught in "buffers::a_copy": edit!(C::CopyBuffer { source, .. } => source.offset = 0);
    zeroing_only_the_first_range_is_caught in "buffers::zero": edit!(C::ZeroBuffers { ranges } => *ranges = &ranges[..1]);
    a_fill_with_only_the_low_byte_is_caught in "fills::a_word": edit!(C::FillBuffer { word, .. } => *word = (*word & 255) * 0x0101_0101);
    an_ignored_layer_is_caught in "textures::each_face": edit!(C::CopyBufferToTexture { copy } => copy.region.layer = 0);
    an_ignored_origin_is_caught in "textures::a_copy": edit!(C::CopyTexture { source, .. } => source.origin = [0; 3]);
    swapped_channels_are_caught in "sampling::formats":
        Fault::Format(|format| if format == Format::Bgra8Unorm { Format::Rgba8Unorm } else { format });
    a_forgotten_srgb_curve_is_caught in "passes::a_clear":
        Fault::Format(|format| if format == Format::Rgba8UnormSrgb { Format::Rgba8Unorm } else { format });
    a_view_of_the_wrong_mip_is_caught in "sampling::a_view_starts":
        Fault::View(|view| view.range(Subresources { base_mip: 0, ..view.range }));
    an_ignored_address_mode_is_caught in "sampling::address":
        Fault::Sampler(|sampler| sampler.address_mode(AddressMode::ClampToEdge));
    a_flat_dispatch_is_caught in "compute::every_thread": edit!(C::Dispatch { groups, .. } => groups[2] = 1);
    an_ignored_indirect_offset_is_caught in "compute::an_indirect": edit!(C::DispatchIndirect { offset, .. } => *offset = 0);
    pipelines_out_of_order_are_caught in "compute::a_batch": Fault::ReversedPipelines;
    an_ignored_first_instance_is_caught in "draws::ids": edit!(C::Draw { draw, .. } => draw.first_instance = 0);
    an_ignored_base_vertex_is_caught in "draws::indices": edit!(C::DrawIndexed { draw, .. } => draw.base_vertex = 0);
    an_ignored_scissor_is_caught in "raster::the_viewport": ignore!(C::SetScissor { .. });
    an_ignored_stencil_reference_is_caught in "depth::every_stencil": ignore!(C::SetStencilReference { .. });
    a_pass_that_clears_in_each_part_is_caught in "passes::a_pass_in_parts":
        edit!(C::BeginRenderPass { desc } => *desc = desc.resumes(false).suspends(false));
    flipped_winding_is_caught in "raster::winding": Fault::State(|state| state.primitive.front_face = FrontFace::Cw);
    an_ignored_write_mask_is_caught in "passes::each_output":
        Fault::State(|state| state.colors.iter_mut().for_each(|color| color.write_mask = ColorMask::all()));
}

// The next faults would be undefined behaviour on a GPU, so they are built on the null backend, which survives them.

#[test]
fn a_buffer_that_is_destroyed_early_is_caught() {
    /// Frees a buffer as soon as a copy from it has run.
    struct Hasty(Null, Arc<Mutex<Vec<BufferId>>>, Mutex<Vec<BufferId>>);

    // SAFETY: it frees only buffers that are not mapped, and the null backend ignores commands on those that are gone.
    unsafe impl Layer for Hasty {
        fn inner(&self) -> &(dyn Device + 'static) {
            &self.0
        }

        unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
            let buffer = self.0.create_buffer(desc)?;
            self.2.lock().unwrap().extend(buffer.mapped.is_none().then_some(buffer.id));
            Ok(buffer)
        }

        unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
            fn spy<F: for<'a> FnMut(C<'a>) -> Option<C<'a>>>(spy: F) -> F {
                spy
            }
            let sources = self.1.clone();
            let spy = spy(move |command| {
                if let C::CopyBuffer { source, .. } = command {
                    sources.lock().unwrap().push(source.buffer);
                }
                Some(command)
            });
            Ok(Edited(self.0.create_command_list(queue)?, spy).into_list())
        }

        unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
            let (value, unmapped) = (self.0.submit(queue, submission), self.2.lock().unwrap());
            self.1
                .lock()
                .unwrap()
                .drain(..)
                .filter(|id| unmapped.contains(id))
                .for_each(|id| self.0.destroy_buffer(id));
            value
        }
    }

    let open = || Ok(Hasty(Null::new().features(Features::COPY), Arc::default(), Mutex::default()).into_device());
    assert_caught(Suite::new(open), "buffers::bytes");
}

#[test]
fn a_timeline_that_runs_ahead_of_its_work_is_caught() {
    struct Boastful(Null);

    // SAFETY: the work never runs, so it touches no memory.
    unsafe impl Layer for Boastful {
        fn inner(&self) -> &(dyn Device + 'static) {
            &self.0
        }

        unsafe fn reached(&self, queue: Queue) -> Result<u64> {
            Ok(self.0.handle().submitted(queue))
        }

        unsafe fn wait(&self, _: Queue, _: u64, _: Option<Duration>) -> Result<bool> {
            Ok(true)
        }
    }

    let open = || {
        let null = Null::new().features(Features::COPY);
        null.handle().hold(Queue::Main);
        Ok(Boastful(null).into_device())
    };
    assert_caught(Suite::new(open), "timeline::a_value_is_reached");
}
