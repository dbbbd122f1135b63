//! `halcyte compile`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use halcyte::shader::{Compiler, CompilerOptions, Library, ShaderFormat, ShaderOptions, Stage};

use crate::files::{self, Output};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: Source,
    /// The bundle to write
    #[arg(short, long, value_name = "BUNDLE")]
    output: PathBuf,
    /// The kinds of code to put in it [default: those that this system's backends use]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    target: Vec<Target>,
    /// Compile only these entry points, such as `reduce<float>` or `shade:fragment` [default stage: compute]
    #[arg(long = "entry", value_name = "NAME[:STAGE]", value_parser = entry)]
    entries: Vec<(String, Stage)>,
}

fn entry(text: &str) -> Result<(String, Stage), String> {
    let (name, stage) = text.rsplit_once(':').filter(|(name, _)| !name.ends_with(':')).unwrap_or((text, "compute"));
    use Stage::*;
    let mut stages =
        [Compute, Vertex, Fragment, Task, Mesh, RayGeneration, Miss, ClosestHit, AnyHit, Intersection].into_iter();
    let stage = stages.find(|known| format!("{known:?}").eq_ignore_ascii_case(stage));
    let known =
        "a stage is compute, vertex, fragment, task, mesh, raygeneration, miss, closesthit, anyhit or intersection";
    Ok((name.into(), stage.ok_or(known)?))
}

/// A shader, and what it is compiled with.
#[derive(clap::Args)]
pub struct Source {
    /// A file of Slang, HLSL, WGSL, GLSL or SPIR-V, or a bundle
    shader: PathBuf,
    /// Also look for imports in this folder
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a preprocessor macro, or the default of a WGSL override
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
}

impl Source {
    pub fn load(&self, options: CompilerOptions, entries: &[(String, Stage)]) -> Result<Library> {
        let options = self.include.iter().fold(options, CompilerOptions::include_dir);
        let defines = self.define.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        let options = defines.fold(options, |options, (name, value)| options.define(name, value));
        let named = entries.iter().fold(ShaderOptions::new(), |named, (name, stage)| named.entry(name, *stage));
        Ok(Compiler::new(options).with(&named).load(&self.shader)?)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// For Vulkan
    Spirv,
    /// For Direct3D 12
    Dxil,
    /// For Metal
    Msl,
}

const NATIVE_TARGETS: &[Target] = if cfg!(windows) {
    &[Target::Spirv, Target::Dxil]
} else if cfg!(target_vendor = "apple") {
    &[Target::Spirv, Target::Msl]
} else {
    &[Target::Spirv]
};

pub fn compile(options: &Options) -> Result<()> {
    let output = Output::new(&options.output)?;
    let library = options.source.load(CompilerOptions::default(), &options.entries)?;
    let is_output = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == output.target);
    ensure!(
        !library.dependencies().iter().any(is_output),
        "{} is a file of the shader. Give `-o` another",
        options.output.display()
    );

    let targets = if options.target.is_empty() { NATIVE_TARGETS } else { &options.target };
    let formats = targets.iter().map(|target| match target {
        Target::Spirv => ShaderFormat::SpirV,
        Target::Dxil => ShaderFormat::Dxil,
        Target::Msl => ShaderFormat::Msl,
    });
    let bundle = library.to_bundle(&formats.collect::<Vec<_>>())?;
    Ok(files::write(&[(output, vec![bundle])])?)
}
