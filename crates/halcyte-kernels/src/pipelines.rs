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

/// What has been made so far, by what tells it apart.
#[derive(Clone)]
pub(crate) struct Cache<K, V>(Vec<(K, V)>);

/// The variants of a shader whose arguments are `A`.
pub(crate) type Variants<K, A> = Cache<K, ComputePipeline<A>>;

impl<K: PartialEq, V> Cache<K, V> {
    pub fn get(&mut self, key: K, create: impl FnOnce() -> Result<V>) -> Result<&V> {
        let position = self.0.iter().position(|(known, _)| *known == key).unwrap_or(self.0.len());
        if position == self.0.len() {
            self.0.push((key, create()?));
        }
        Ok(&self.0[position].1)
    }
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Vec::new())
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
