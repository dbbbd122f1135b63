//! Pipelines that a program saves as it creates them, so that another can build them on other drivers.

mod encoding;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use halcyte_hal::extension::*;
use halcyte_hal::{self as hal, *};

use self::encoding::Encoded;

const EXTENSION: &str = "pipeline";

/// Where pipelines are saved, if they are.
pub(crate) static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    std::env::var_os("HALCYTE_VULKAN_SAVE_PIPELINES").filter(|folder| !folder.is_empty()).map(PathBuf::from)
});

/// The description of a pipeline, with its code.
///
/// Where `HALCYTE_VULKAN_SAVE_PIPELINES` names a folder, each distinct pipeline that a device creates becomes a file
/// there. The files are for testing: only the same version of Halcyte reads them.
#[derive(Clone, Debug, Default)]
#[doc(alias = "Fossilize")]
pub struct SavedPipeline {
    /// That of the last pipeline with this description.
    pub(crate) label: String,
    pub(crate) stages: Vec<SavedCode>,
    pub(crate) state: Option<RenderState>,
    /// The bind groups of its layout, if it has one.
    pub(crate) groups: Option<Vec<Vec<BindGroupLayoutEntry>>>,
    pub(crate) vertex_buffers: Vec<SavedVertices>,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) robust: bool,
    /// Only a ray-tracing pipeline has these.
    pub(crate) shader_groups: Vec<ShaderGroup>,
    pub(crate) max_depth: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct SavedCode {
    stage: Stage,
    bytes: Vec<u8>,
    entry: String,
    constants: Vec<(u32, u32)>,
    workgroup_size: [u32; 3],
    features: Features,
}

impl SavedCode {
    pub fn new(stage: Stage, code: &ShaderCode<'_>) -> Self {
        let ShaderCode { bytes, entry, constants, workgroup_size, features, .. } = *code;
        Self { stage, bytes: bytes.into(), entry: entry.into(), constants: constants.into(), workgroup_size, features }
    }

    fn as_hal(&self) -> ShaderCode<'_> {
        let code = ShaderCode::new(&self.bytes, &self.entry).constants(&self.constants);
        code.workgroup_size(self.workgroup_size).features(self.features)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SavedVertices {
    stride: u32,
    per_instance: bool,
    attributes: Vec<VertexAttribute>,
}

impl From<&VertexBufferLayout<'_>> for SavedVertices {
    fn from(layout: &VertexBufferLayout<'_>) -> Self {
        Self { stride: layout.stride, per_instance: layout.per_instance, attributes: layout.attributes.into() }
    }
}

/// Saves what `describe` gives, if pipelines are saved. A failure is logged, and the program goes on.
pub(crate) fn save(describe: impl FnOnce() -> SavedPipeline) {
    if let Some(folder) = &*FOLDER
        && let Err(error) = describe().write(folder)
    {
        log::warn!("HALCYTE_VULKAN_SAVE_PIPELINES: cannot write to {}: {error}", folder.display());
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl SavedPipeline {
    /// The files of a folder that hold pipelines. Those with the same code are side by side.
    ///
    /// # Errors
    ///
    /// Those of reading the folder.
    pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
        files.sort();
        Ok(files)
    }

    /// Reads one of those files.
    ///
    /// # Errors
    ///
    /// Those of reading it, and [`io::ErrorKind::InvalidData`] if it does not give the pipeline that was saved.
    pub fn read(file: &Path) -> io::Result<Self> {
        let bytes = fs::read(file)?;
        let input = &mut &bytes[..];
        match (Self::take(input), String::take(input), String::take(input)) {
            (Some(read), Some(summary), Some(label)) if read.summary() == summary => Ok(Self { label, ..read }),
            _ => Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it is damaged, or another version saved it, or it has state that `saved/encoding.rs` does not list",
            )),
        }
    }

    /// What may gain fields without this module's knowing, as text that shows them all.
    fn summary(&self) -> String {
        format!("{:?}", (&self.state, &self.groups, &self.vertex_buffers))
    }

    fn write(&self, folder: &Path) -> io::Result<()> {
        static WRITTEN: AtomicU64 = AtomicU64::new(0);
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        self.summary().put(&mut bytes);
        let code: Vec<_> = self.stages.iter().map(|stage| &stage.bytes).collect();
        let name = format!("{:08x}{:016x}", hash(code) >> 32, hash(&bytes));
        self.label.put(&mut bytes);
        // Other threads and processes save the same pipeline, and none may leave half a file.
        let partial = format!("{}-{}.part", std::process::id(), WRITTEN.fetch_add(1, Ordering::Relaxed));
        fs::create_dir_all(folder)?;
        fs::write(folder.join(&partial), bytes)?;
        fs::rename(folder.join(partial), folder.join(name).with_extension(EXTENSION))
    }

    /// Its label, or without one the name of its first entry point.
    pub fn label(&self) -> &str {
        self.stages.first().filter(|_| self.label.is_empty()).map_or(&self.label, |stage| &stage.entry)
    }

    /// The features that its code is [known to need](ShaderCode::features).
    pub fn features(&self) -> Features {
        self.stages.iter().map(|stage| stage.features).collect()
    }

    /// Creates it on a device that takes SPIR-V, and destroys it.
    ///
    /// # Errors
    ///
    /// Those of creating it or its layout, and [`Error::Unsupported`] for an extension that the device lacks.
    ///
    /// # Safety
    ///
    /// Its code is valid, and the device has the features and limits that it needs.
    pub unsafe fn build(&self, device: &(dyn hal::Device + 'static)) -> Result<()> {
        // SAFETY: the caller vouches for the description, and nothing else sees what is made here.
        unsafe {
            let Some(groups) = &self.groups else { return self.build_with(device, None) };
            let bindings =
                device.extension::<dyn BindGroups>().ok_or_else(|| Error::Unsupported("a bind group".into()))?;
            let mut made = Vec::new();
            let built = (|| {
                for entries in groups {
                    made.push(bindings.create_bind_group_layout(entries)?);
                }
                let layout = bindings.create_pipeline_layout(&made)?;
                let built = self.build_with(device, Some(layout));
                bindings.destroy_pipeline_layout(layout);
                built
            })();
            made.into_iter().for_each(|group| bindings.destroy_bind_group_layout(group));
            built
        }
    }

    unsafe fn build_with(&self, device: &(dyn hal::Device + 'static), layout: Option<PipelineLayoutId>) -> Result<()> {
        let code = |stage| self.stages.iter().find(|code| code.stage == stage).map(SavedCode::as_hal);
        let (label, fragment) = (self.label(), code(Stage::Fragment));
        // SAFETY: passed on to the caller.
        unsafe {
            let created = match (&self.state, code(Stage::Compute), code(Stage::Vertex), code(Stage::Mesh)) {
                (None, Some(code), ..) => {
                    let desc = ComputePipelineDesc::new(code).label(label).subgroup_size(self.subgroup_size);
                    device.create_compute_pipelines(&[desc.layout(layout).robust(self.robust)])
                }
                (Some(state), _, Some(vertex), _) => {
                    let buffers: Vec<_> = (self.vertex_buffers.iter())
                        .map(|it| VertexBufferLayout::new(it.stride, &it.attributes).per_instance(it.per_instance))
                        .collect();
                    let desc = RenderPipelineDesc::new(vertex, fragment, state).label(label).vertex_buffers(&buffers);
                    device.create_render_pipelines(&[desc.layout(layout).robust(self.robust)])
                }
                (Some(state), .., Some(mesh)) => {
                    let desc = MeshPipelineDesc::new(mesh, fragment, state).label(label).task(code(Stage::Task));
                    let meshes = device.extension::<dyn MeshShading>();
                    meshes
                        .ok_or(Error::MissingFeatures(Features::MESH_SHADERS))?
                        .create_mesh_pipelines(&[desc.layout(layout)])
                }
                _ if !self.shader_groups.is_empty() => {
                    let stages: Vec<_> = self.stages.iter().map(|code| (code.stage, code.as_hal())).collect();
                    let desc =
                        RayPipelineDesc::new(&stages, &self.shader_groups).label(label).max_depth(self.max_depth);
                    let rays = device.extension::<dyn RayPipelines>();
                    rays.ok_or(Error::MissingFeatures(Features::RAY_TRACING_PIPELINES))?.create_ray_pipelines(&[desc])
                }
                _ => return Err(Error::Native("its stages make no pipeline".into())),
            };
            created.into_iter().try_for_each(|pipeline| pipeline.map(|pipeline| device.destroy_pipeline(pipeline)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_back_its_pipeline_and_a_label_makes_no_second_file() {
        let folder = tempfile::tempdir().unwrap();
        let stencil = Stencil::new(StencilFace::new(Compare::Greater, StencilOp::Invert)).read_mask(3);
        let state = RenderState::default()
            .color(ColorTarget::new(Format::Rgba16Float).blend(Blend::ALPHA).write_mask(ColorMask::G))
            .depth_stencil(DepthStencil::new(Format::Depth32FloatStencil8).stencil(stencil))
            .primitive(Primitive::default().cull(Face::Back).topology(Topology::LineStrip));
        let code = ShaderCode::new(b"code", "main").constants(&[(1, 2)]).features(Features::SHADER_F16);
        let attributes = [VertexAttribute::new(1, 4, VertexComponent::Snorm16, 2)];
        let mut saved = SavedPipeline {
            stages: vec![SavedCode::new(Stage::Vertex, &code)],
            state: Some(state),
            groups: Some(vec![vec![BindGroupLayoutEntry::new(2, BindingType::StorageBuffer).dynamic(true)]]),
            vertex_buffers: vec![(&VertexBufferLayout::new(8, &attributes).per_instance(true)).into()],
            robust: true,
            shader_groups: vec![
                ShaderGroup::General(4),
                ShaderGroup::Hit { intersection: None, any_hit: Some(1), closest_hit: Some(2) },
            ],
            ..Default::default()
        };
        for label in ["first", "second"] {
            saved.label = label.into();
            saved.write(folder.path()).unwrap();
        }
        let [file] = &SavedPipeline::list(folder.path()).unwrap()[..] else { panic!("there is not just one file") };
        assert_eq!(format!("{:?}", SavedPipeline::read(file).unwrap()), format!("{saved:?}"));

        let bytes = fs::read(file).unwrap();
        for length in 0..bytes.len() {
            fs::write(file, &bytes[..length]).unwrap();
            assert_eq!(SavedPipeline::read(file).unwrap_err().kind(), io::ErrorKind::InvalidData);
        }
    }
}
