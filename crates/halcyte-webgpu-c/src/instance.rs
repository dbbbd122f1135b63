//! The instance: its features, its events, and its count of objects.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use engine::{Result, wgt};

use crate::abi::*;
use crate::events::FutureWaitInfo;
use crate::logging::{self, logged};
use crate::object::{self, Instance, Object, Owner, Shared};

structs!(
    struct InstanceDescriptor {
        next_in_chain: Chain,
        required_features: Array<Enum<InstanceFeatureName>>,
        required_limits: Ptr<InstanceLimits>,
    }

    /// Its first fields. The others are settings of wgpu's own backends.
    struct InstanceExtras {
        chain: ChainedStruct,
        backends: u64,
    }

    struct InstanceLimits {
        next_in_chain: Chain,
        timed_wait_any_max_count: usize,
    }

    struct SupportedInstanceFeatures {
        features: Array<Enum<InstanceFeatureName>>,
    }

    struct SupportedWgslLanguageFeatures {
        features: Array<Enum<WgslLanguageFeatureName>>,
    }

    #[derive(Default)]
    struct RegistryReport {
        num_allocated: usize,
        num_kept_from_user: usize,
        num_released_from_user: usize,
        element_size: usize,
    }

    struct HubReport {
        adapters: RegistryReport,
        devices: RegistryReport,
        queues: RegistryReport,
        pipeline_layouts: RegistryReport,
        shader_modules: RegistryReport,
        bind_group_layouts: RegistryReport,
        bind_groups: RegistryReport,
        command_buffers: RegistryReport,
        render_bundles: RegistryReport,
        render_pipelines: RegistryReport,
        compute_pipelines: RegistryReport,
        pipeline_caches: RegistryReport,
        query_sets: RegistryReport,
        buffers: RegistryReport,
        textures: RegistryReport,
        texture_views: RegistryReport,
        samplers: RegistryReport,
    }

    struct GlobalReport {
        surfaces: RegistryReport,
        hub: HubReport,
    }
);

pub struct State {
    pub raw: engine::Instance,
    timed_waits: bool,
    shared: Arc<Shared>,
}

impl Drop for State {
    fn drop(&mut self) {
        self.shared.events.close();
        self.shared.workers.finish();
    }
}

/// The bits of `WGPUInstanceBackend` that Halcyte has backends for.
pub const BACKENDS: [(u64, wgt::Backends); 3] =
    [(1, wgt::Backends::VULKAN), (4, wgt::Backends::METAL), (8, wgt::Backends::DX12)];

/// No bits stand for all backends.
pub fn backends(bits: u64) -> wgt::Backends {
    BACKENDS.into_iter().filter(|(bit, _)| bits == 0 || bits & bit != 0).map(|(_, backend)| backend).collect()
}

fn create(desc: Option<&InstanceDescriptor>) -> Result<Ptr<Instance>> {
    let (mut bits, mut timed_waits) = (0, false);
    if let Some(desc) = desc {
        bits = desc.next_in_chain.only::<InstanceExtras>()?.map_or(0, |extras| extras.backends);
        let features = desc.required_features.map("instance features", |feature| feature.required())?;
        timed_waits = features.contains(&InstanceFeatureName::TimedWaitAny);
        desc.required_limits.optional().map(|limits| limits.next_in_chain.none()).transpose()?;
    }
    let owner = Arc::new(Owner { shared: Arc::default(), device: None });
    Ok(owner.handle(State { raw: engine::Instance::new(backends(bits)), timed_waits, shared: owner.shared.clone() }))
}

fn has_language_feature(feature: WgslLanguageFeatureName) -> bool {
    let name = format!("{feature:?}");
    engine::wgsl_language_features().any(|ours| ours.replace('_', "").eq_ignore_ascii_case(&name))
}

/// The objects of one kind that have handles.
fn registry<T: object::State>(shared: &Shared, _: Option<&Object<T>>) -> RegistryReport {
    let count = shared.counts[T::KIND as usize].load(Relaxed);
    let element_size = size_of::<Object<T>>();
    RegistryReport { num_allocated: count, num_kept_from_user: count, num_released_from_user: 0, element_size }
}

functions!(
    fn wgpuCreateInstance(desc: Ptr<InstanceDescriptor>) -> Ptr<Instance> {
        logging::install();
        logged(create(desc.optional())).unwrap_or_default()
    }

    fn wgpuGetInstanceFeatures(out: Out<'_, SupportedInstanceFeatures>) {
        fill(out, || SupportedInstanceFeatures { features: Array::leak(Enum::all(|_| true)) });
    }

    fn wgpuHasInstanceFeature(feature: Enum<InstanceFeatureName>) -> Bool {
        feature.required().is_ok().into()
    }

    fn wgpuGetInstanceLimits(out: Option<&mut InstanceLimits>) -> Status {
        status(required(out).and_then(|out| {
            out.next_in_chain.none()?;
            out.timed_wait_any_max_count = isize::MAX as usize / size_of::<FutureWaitInfo>();
            Ok(())
        }))
    }

    fn wgpuSupportedInstanceFeaturesFreeMembers(supported: SupportedInstanceFeatures) {
        // SAFETY: the library filled it in.
        unsafe { supported.features.free() }
    }

    fn wgpuSupportedWGSLLanguageFeaturesFreeMembers(supported: SupportedWgslLanguageFeatures) {
        // SAFETY: the library filled it in.
        unsafe { supported.features.free() }
    }

    fn wgpuGenerateReport(instance: Ptr<Instance>, out: Out<'_, GlobalReport>) {
        let Some(instance) = logged(instance.required("the instance")) else { return };
        macro_rules! count {
            ($object:ident) => {
                registry(&instance.shared, None::<&object::$object>)
            };
        }
        let hub = HubReport {
            adapters: count!(Adapter),
            devices: count!(Device),
            queues: count!(Queue),
            pipeline_layouts: count!(PipelineLayout),
            shader_modules: count!(ShaderModule),
            bind_group_layouts: count!(BindGroupLayout),
            bind_groups: count!(BindGroup),
            command_buffers: count!(CommandBuffer),
            render_bundles: count!(RenderBundle),
            render_pipelines: count!(RenderPipeline),
            compute_pipelines: count!(ComputePipeline),
            pipeline_caches: RegistryReport::default(),
            query_sets: count!(QuerySet),
            buffers: count!(Buffer),
            textures: count!(Texture),
            texture_views: count!(TextureView),
            samplers: count!(Sampler),
        };
        fill(out, || GlobalReport { surfaces: count!(Surface), hub });
    }
);

methods!(
    impl Instance {
        fn GetWGSLLanguageFeatures(&self, out: Out<'_, SupportedWgslLanguageFeatures>) {
            fill(out, || SupportedWgslLanguageFeatures { features: Array::leak(Enum::all(has_language_feature)) });
        }

        fn HasWGSLLanguageFeature(&self, feature: Enum<WgslLanguageFeatureName>) -> Bool {
            feature.required().is_ok_and(has_language_feature).into()
        }

        fn ProcessEvents(&self) {
            // A callback may release the instance.
            let (raw, shared) = (self.raw.clone(), self.shared.clone());
            raw.poll_all(false);
            shared.events.process(None);
        }

        fn WaitAny(&self, count: usize, futures: *mut FutureWaitInfo, nanoseconds: u64) -> WaitStatus {
            let futures = if nanoseconds > 0 && !self.timed_waits {
                Err(error!(MissingFeature, "a timeout needs the instance feature TimedWaitAny"))
            } else {
                // SAFETY: C gave the count with the pointer.
                unsafe { slice_mut("futures", futures, count) }
            };
            let (shared, timeout) = (self.shared.clone(), Duration::from_nanos(nanoseconds));
            logged(futures).map(|futures| shared.events.wait_any(futures, timeout)).unwrap_or_default()
        }
    }
);
