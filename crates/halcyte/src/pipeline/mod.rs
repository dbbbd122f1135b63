//! Pipelines: shaders compiled for a device, and typed by the arguments that they take.

mod arguments;
pub(crate) mod cache;
mod compute;
mod merged;
mod ray_groups;
mod reload;
mod render;
mod render_desc;
mod render_source;
mod stage;
mod state;
mod statistics;

use std::path::Path;
use std::sync::Arc;

pub(crate) use arguments::{Arguments, HostLayout, Packing};
pub use compute::{ComputePipeline, ComputePipelineDesc};
use halcyte_shader::reflect::ArgsLayout;
pub(crate) use merged::Merged;
pub(crate) use ray_groups::{HitHandles, RayGroups};
pub use reload::Reloading;
pub use render::RenderPipeline;
pub use render_desc::RenderPipelineDesc;
pub(crate) use state::Targets;
pub use statistics::ShaderStatistics;

use crate::device::core::unique;
use crate::device::lifetimes::Native;
use crate::error::Name;
use crate::resource::{Ownership, Resource, Tracked};
use crate::{Device, IndexFormat, Result, Shader, ShaderOptions, hal};

/// A pipeline of any kind.
pub(crate) struct Pipeline {
    pub id: hal::PipelineId,
    /// Tells it from every other pipeline, of any device and at any time.
    pub serial: u64,
    pub device: u64,
    pub layout: Option<Arc<ArgsLayout>>,
    pub arguments: Arguments,
    pub uses_refs: bool,
    pub workgroup_size: [u32; 3],
    pub targets: Targets,
    pub writes_depth: bool,
    pub writes_stencil: bool,
    pub viewport_array: bool,
    pub shading_rate_image: bool,
    /// For a strip, the format that its indices must have.
    pub strip_indices: Option<Option<IndexFormat>>,
    /// For a mesh pipeline, the limits of its first stage.
    pub mesh_groups: Option<hal::extension::GroupLimits>,
    /// For a ray-tracing pipeline, the handles of its shader groups.
    pub ray_groups: Option<Box<RayGroups>>,
    source: Option<Arc<render_source::Source>>,
    merged: Option<Arc<merged::MergedForm>>,
    /// What a compute pipeline was made from, unless that is foreign code.
    kernel: Option<Arc<compute::Kernel>>,
    resource: Resource,
}

impl Pipeline {
    pub fn new(device: &Device, name: Name<'_>, id: hal::PipelineId, arguments: Arguments) -> Self {
        // A program that never submits would otherwise never destroy those that it has dropped.
        device.core.maintain();
        Self {
            id,
            serial: unique(),
            device: device.core.id,
            layout: arguments.layout.clone().map(|ty| Arc::new(ArgsLayout::new(ty))),
            arguments,
            uses_refs: false,
            workgroup_size: [1; 3],
            targets: Targets::default(),
            writes_depth: false,
            writes_stencil: false,
            viewport_array: false,
            shading_rate_image: false,
            strip_indices: None,
            mesh_groups: None,
            ray_groups: None,
            source: None,
            merged: None,
            kernel: None,
            resource: Resource::new(&device.core, name, 0, Ownership::None),
        }
    }

    pub fn name(&self) -> Name<'_> {
        self.resource.name()
    }
}

impl Tracked for Pipeline {
    fn resource(&self) -> &Resource {
        &self.resource
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let merged = self.merged.take().and_then(|form| form.retire());
        let batched = self.source.as_ref().and_then(|source| source.batched.get().copied());
        let split = self.kernel.as_ref().and_then(|kernel| kernel.split.get().copied());
        self.resource.retire(Native::Pipeline(self.id, [batched.or(split), merged]), None, false);
    }
}

/// A pipeline, and how one type of arguments reaches it.
#[derive(Clone)]
pub(crate) struct Typed {
    pipeline: Arc<Pipeline>,
    pub packing: Option<Arc<Packing>>,
}

impl Typed {
    /// The same pipeline, taking another type.
    pub fn retype(&self, host: HostLayout) -> Result<Self> {
        Ok(Self {
            pipeline: self.pipeline.clone(),
            packing: self.arguments.retype(&self.resource.core, self.name(), host)?,
        })
    }

    #[inline(always)]
    pub fn needs_group_counts(&self) -> bool {
        self.packing.as_ref().is_some_and(|packing| packing.needs_group_counts)
    }

    pub fn untyped(&self) -> Self {
        Self {
            pipeline: self.pipeline.clone(),
            packing: self.arguments.packings.as_ref().map(|[dynamic, _]| dynamic.clone()),
        }
    }
}

impl From<Pipeline> for Typed {
    fn from(pipeline: Pipeline) -> Self {
        Self { packing: pipeline.arguments.packing().cloned(), pipeline: Arc::new(pipeline) }
    }
}

impl std::ops::Deref for Typed {
    type Target = Arc<Pipeline>;

    #[inline(always)]
    fn deref(&self) -> &Arc<Pipeline> {
        &self.pipeline
    }
}

/// Declares a public handle to a [`Pipeline`], with what all of them have.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// `A` is the type of its [`Args`](crate::Args), with the lifetime `'static`. Clones are the same pipeline, and
        /// it is safe to drop while the GPU uses it.
        pub struct $name<A> {
            pub(crate) inner: $crate::pipeline::Typed,
            args: std::marker::PhantomData<fn(A) -> A>,
        }

        impl<A> $name<A> {
            pub(crate) fn new(inner: impl Into<$crate::pipeline::Typed>) -> Self {
                Self { inner: inner.into(), args: std::marker::PhantomData }
            }

            /// Its label, which by default is the name of its entry point.
            pub fn label(&self) -> &str {
                self.inner.name().1
            }

            /// The backend's pipeline, which lives as long as this one.
            pub fn hal(&self) -> $crate::hal::PipelineId {
                self.inner.id
            }

            /// The same pipeline, taking [arguments that are set at run time](crate::DynArgs).
            pub fn untyped(&self) -> $name<$crate::DynArgs> {
                $name::new(self.inner.untyped())
            }
        }

        impl $name<$crate::DynArgs> {
            /// Arguments for it, with nothing set.
            pub fn args(&self) -> $crate::DynArgs {
                $crate::DynArgs::new(self.inner.layout.clone())
            }

            /// The same pipeline, taking a struct whose layout must match the shader's.
            ///
            /// # Errors
            ///
            /// [`Error::Layout`](crate::Error::Layout), which names the first field that differs.
            pub fn typed<A: $crate::Args>(&self) -> $crate::Result<$name<A::Static>> {
                self.inner.retype(A::fixed_layout).map($name::new)
            }
        }

        impl<A> Clone for $name<A> {
            fn clone(&self) -> Self {
                Self::new(self.inner.clone())
            }
        }

        impl<A> std::fmt::Debug for $name<A> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}", self.inner.name())
            }
        }
    };
}
pub(crate) use handle;

impl Device {
    /// Loads a shader module: a file of Slang, HLSL, WGSL, GLSL or SPIR-V, or a bundle from `halcyte compile`.
    ///
    /// Source that is not in the disk cache blocks this thread while a [worker process](halcyte_shader::Compiler)
    /// compiles it. The first such call starts that process, which takes about half a second.
    ///
    /// # Errors
    ///
    /// [`Error::Shader`](crate::Error::Shader), with any error of [`Compiler::load`](halcyte_shader::Compiler::load).
    #[doc(alias("create_shader_module", "vkCreateShaderModule"))]
    pub fn load_shader(&self, path: impl AsRef<Path>) -> Result<Shader> {
        Ok(self.core.compiler.load(path)?)
    }

    /// As [`load_shader`](Self::load_shader), with defines or named entry points.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn load_shader_with(&self, path: impl AsRef<Path>, options: &ShaderOptions) -> Result<Shader> {
        Ok(self.core.compiler.with(options).load(path)?)
    }

    /// Compiles source as if it were the file `name`, whose extension tells its language.
    ///
    /// It blocks as [`load_shader`](Self::load_shader) does.
    ///
    /// # Errors
    ///
    /// [`Error::Shader`](crate::Error::Shader), with any error of
    /// [`Compiler::compile`](halcyte_shader::Compiler::compile).
    #[doc(alias = "create_shader_module")]
    pub fn compile_shader(&self, name: &str, source: &str) -> Result<Shader> {
        Ok(self.core.compiler.compile(name, source)?)
    }

    /// As [`compile_shader`](Self::compile_shader), with defines or named entry points.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn compile_shader_with(&self, name: &str, source: &str, options: &ShaderOptions) -> Result<Shader> {
        Ok(self.core.compiler.with(options).compile(name, source)?)
    }

    /// As [`compile_shader`](Self::compile_shader), for the bytes of a `.spv` file.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn compile_spirv(&self, name: &str, bytes: &[u8]) -> Result<Shader> {
        Ok(self.core.compiler.compile_spirv(name, bytes)?)
    }

    /// The compiler behind [`load_shader`](Self::load_shader).
    pub fn compiler(&self) -> &halcyte_shader::Compiler {
        &self.core.compiler
    }

    /// Creates the prepared pipelines in one call to the backend, and gives each result in its place.
    pub(crate) fn create_pipelines<P, T>(
        &self,
        prepared: Vec<Result<P>>,
        create: impl FnOnce(&[&P]) -> Vec<hal::Result<hal::PipelineId>>,
        finish: impl Fn(P, hal::Result<hal::PipelineId>) -> Result<T>,
    ) -> Vec<Result<T>> {
        let ready: Vec<&P> = prepared.iter().flatten().collect();
        let mut created = if ready.is_empty() { Vec::new() } else { create(&ready) }.into_iter();
        let mut next =
            || created.next().unwrap_or_else(|| Err(hal::Error::Native("the backend gave too few pipelines".into())));
        prepared.into_iter().map(|prepared| finish(prepared?, next())).collect()
    }
}

/// The one result of a batch of one.
pub(crate) fn only<T>(results: Vec<Result<T>>) -> Result<T> {
    results.into_iter().next().expect("a batch gives one result for each description")
}
