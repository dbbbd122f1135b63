//! Pipelines that are compiled when they are first used.

use halcyte::shader::Compiler;
use halcyte::{Args, ComputePipeline, ComputePipelineDesc, Device, Result, ShaderOptions, Stage};

/// The named files of this folder, as one source.
macro_rules! slang {
    ($($name:literal),+) => {
        concat!($("#line 1 \"", $name, ".slang\"\n", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/", $name, ".slang"))),+)
    };
}
pub(crate) use slang;

/// The variants of a shader whose arguments are `A`, by what tells them apart.
pub(crate) struct Variants<K, A>(Vec<(K, ComputePipeline<A>)>);

impl<K: PartialEq, A> Variants<K, A> {
    pub fn get(&mut self, key: K, create: impl FnOnce() -> Result<ComputePipeline<A>>) -> Result<&ComputePipeline<A>> {
        let position = self.0.iter().position(|(known, _)| *known == key).unwrap_or(self.0.len());
        if position == self.0.len() {
            self.0.push((key, create()?));
        }
        Ok(&self.0[position].1)
    }
}

impl<K, A> Default for Variants<K, A> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Clone, A> Clone for Variants<K, A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// How to make one variant.
#[must_use]
pub(crate) struct Variant {
    source: &'static str,
    entry: &'static str,
    options: ShaderOptions,
    subgroup_size: Option<u32>,
}

impl Variant {
    /// The entry point's name is also the pipeline's label.
    pub fn new(source: &'static str, entry: &'static str) -> Self {
        Self { source, entry, options: ShaderOptions::new().entry(entry, Stage::Compute), subgroup_size: None }
    }

    pub fn define(self, name: &str, value: impl ToString) -> Self {
        Self { options: self.options.define(name, value.to_string()), ..self }
    }

    /// Defines a macro as 1 or 0.
    pub fn flag(self, name: &str, value: bool) -> Self {
        self.define(name, u8::from(value))
    }

    pub fn subgroup_size(self, subgroup_size: Option<u32>) -> Self {
        Self { subgroup_size, ..self }
    }

    pub fn create<A: Args>(self, device: &Device) -> Result<ComputePipeline<A::Static>> {
        let compiler = Compiler::new(device.compiler().options().clone().isolated());
        let shader = compiler.with(&self.options).compile("halcyte-kernels.slang", self.source)?;
        let desc = ComputePipelineDesc::new(&shader, self.entry);
        device.create_compute_pipeline::<A>(
            &self.subgroup_size.into_iter().fold(desc, ComputePipelineDesc::subgroup_size),
        )
    }
}
