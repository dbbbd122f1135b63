//! One of the two implementations, and the objects that a program has created on it.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::Duration;

use halcyte_testing::block_on;
use wgpu::*;

use super::program::Step;

pub static TRACES: LazyLock<bool> = LazyLock::new(|| std::env::var_os("WEBGPU_TRACE").is_some());
const TRACED_WAIT: Duration = Duration::from_secs(5);

/// Names an object on both sides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(pub u32);

impl std::fmt::Debug for Id {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "#{}", self.0)
    }
}

/// What a step does. It gives up if an object is missing, as one is when its step has been removed.
pub type Action = Box<dyn Fn(&mut Side) -> Option<()>>;

/// What came of a step.
#[derive(Default)]
pub struct Outcome {
    pub error: Option<String>,
    pub panic: Option<String>,
    /// What the step read back.
    pub seen: Vec<u8>,
}

pub struct Side {
    objects: HashMap<Id, Box<dyn Any>>,
    pub outcome: Outcome,
    /// The pipelines that read textures back, by their source.
    pub readers: HashMap<String, ComputePipeline>,
    pub queue: Queue,
    pub device: Device,
    /// Stock wgpu's lazy zeroing leaves old memory in the padding of copies, in the other slices of a 3D attachment, and
    /// where encoders that discard are submitted out of order. So on its side all that must read as zero is cleared at
    /// once, which is what WebGPU promises.
    pub is_stock: bool,
}

/// Small limits are within reach of a program, and keep an indirect dispatch short.
pub fn limits() -> Limits {
    Limits {
        max_texture_dimension_1d: 128,
        max_texture_dimension_2d: 128,
        max_texture_dimension_3d: 128,
        max_texture_array_layers: 16,
        max_buffer_size: 1 << 24,
        max_uniform_buffer_binding_size: 2048,
        max_compute_workgroups_per_dimension: 6,
        max_immediate_size: 16,
        max_binding_array_elements_per_shader_stage: 16,
        ..Limits::defaults()
    }
}

impl Side {
    pub fn new(adapter: &Adapter, features: Features, is_stock: bool) -> Self {
        let required_features = if is_stock { features | Features::CLEAR_TEXTURE } else { features };
        let desc = DeviceDescriptor { required_features, required_limits: limits(), ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&desc)).unwrap();
        Self { objects: HashMap::new(), outcome: Outcome::default(), readers: HashMap::new(), queue, device, is_stock }
    }

    pub fn run(&mut self, action: &Action) -> Outcome {
        let filters = [ErrorFilter::Internal, ErrorFilter::OutOfMemory, ErrorFilter::Validation];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let panic = catch_unwind(AssertUnwindSafe(|| action(self))).err().map(|payload| {
            let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
            text.or_else(|| payload.downcast_ref::<String>().cloned()).unwrap_or_default()
        });
        let mut outcome = Outcome { panic, ..std::mem::take(&mut self.outcome) };
        for error in scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())) {
            match error {
                Error::Validation { description, .. } => outcome.error = Some(description),
                other => outcome.panic = Some(format!("{other:?}")),
            }
        }
        // Stock wgpu panics where WebGPU has an invalid bundle.
        if let Some(text) = outcome.panic.take_if(|text| self.is_stock && text.contains("RenderBundleEncoder::finish"))
        {
            outcome.error = Some(text);
        }
        outcome
    }

    /// Runs a step of a program. When tracing, it also names the step and waits for it, so a hang shows where it began.
    pub fn run_step(&mut self, step: &Step) -> Outcome {
        if !*TRACES {
            return self.run(&step.action);
        }
        eprintln!("{}: {}", if self.is_stock { "stock" } else { "Halcyte" }, step.text);
        let outcome = self.run(&step.action);
        if let Err(error) = self.device.poll(PollType::Wait { submission_index: None, timeout: Some(TRACED_WAIT) }) {
            eprintln!("the GPU did not finish that step: {error}");
            // Dropping a device would wait for it too.
            std::process::abort();
        }
        outcome
    }

    /// Drops what a program left, with passes before their encoders.
    pub fn clear(&mut self) {
        let action: Action = Box::new(|side| {
            side.objects.retain(|_, object| !object.is::<RenderPass<'_>>() && !object.is::<ComputePass<'_>>());
            side.objects.clear();
            side.queue.submit([]);
            side.wait();
            Some(())
        });
        assert_eq!(self.run(&action).panic, None);
    }

    /// Clears a texture of its own with a pass. NVIDIA's driver hangs at a copy to stencil if the last pass drew to a 3D
    /// slice, and stock wgpu has no workaround.
    pub fn displace_attachments(&mut self, encoder: Id) -> Option<()> {
        let texture = self.device.create_texture(&TextureDescriptor {
            label: None,
            size: Extent3d::default(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format: TextureFormat::Rgba8Unorm,
            usage: TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        let (view, ops) = (&texture.create_view(&Default::default()), Operations::default());
        let colors = [Some(RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
        self.encoder(encoder)?
            .begin_render_pass(&RenderPassDescriptor { color_attachments: &colors, ..Default::default() });
        Some(())
    }

    /// Runs calls whose errors are not the program's.
    pub fn quietly<T>(&self, calls: impl FnOnce() -> T) -> T {
        let _scope = self.device.push_error_scope(ErrorFilter::Validation);
        calls()
    }

    pub fn wait(&self) {
        let timeout = Some(if *TRACES { TRACED_WAIT } else { Duration::from_secs(120) });
        self.device.poll(PollType::Wait { submission_index: None, timeout }).unwrap();
    }

    pub fn put(&mut self, id: Id, object: impl Any) {
        self.objects.insert(id, Box::new(object));
    }

    pub fn borrow<T: Any>(&self, id: Id) -> Option<&T> {
        self.objects.get(&id)?.downcast_ref()
    }

    pub fn get<T: Any + Clone>(&self, id: Id) -> Option<T> {
        self.borrow(id).cloned()
    }

    /// The object, if one is named. The outer `None` says that it is missing.
    pub fn optional<T: Any + Clone>(&self, id: Option<Id>) -> Option<Option<T>> {
        id.map_or(Some(None), |id| self.get(id).map(Some))
    }

    pub fn get_mut<T: Any>(&mut self, id: Id) -> Option<&mut T> {
        self.objects.get_mut(&id)?.downcast_mut()
    }

    pub fn encoder(&mut self, id: Id) -> Option<&mut CommandEncoder> {
        self.get_mut(id)
    }

    pub fn take<T: Any>(&mut self, id: Id) -> Option<T> {
        self.objects.remove(&id)?.downcast().ok().map(|object| *object)
    }

    pub fn release(&mut self, id: Id) {
        // Stock wgpu needs a view until its pass has ended, to zero what that discards.
        if !self.is_stock || self.borrow::<TextureView>(id).is_none() {
            self.objects.remove(&id);
        }
    }
}
