//! `halcyte run`.

mod array;
mod npy;
mod number;
mod options;
mod picture;
mod plan;
mod timing;

use std::mem::take;

use anyhow::{Context, Result, bail, ensure};
use halcyte::shader::{CompilerOptions, EntryPoint, Stage};
use halcyte::{
    Buffer, BufferDesc, ComputePipelineDesc, Device, DynArgs, Encoder, SamplerDesc, Shader, Texture, TextureDesc,
};

pub use self::options::Options;
use self::plan::{Plan, Value};
use crate::files::{self, Output};

/// What a field's value became on the GPU.
enum Resource {
    Buffer(Buffer<u8>),
    Texture(Texture),
    None,
}

pub fn run(options: &Options) -> Result<()> {
    // A generic function is an entry point only once it has arguments.
    let generic: Vec<_> =
        options.entry.iter().filter(|name| name.contains('<')).map(|name| (name.clone(), Stage::Compute)).collect();
    let shader = options.source.load(CompilerOptions::default(), &generic)?;
    let entry = entry(&shader, options.entry.as_deref())?;
    let mut files: Vec<Output> = Vec::new();
    for (_, destination) in &options.outputs {
        let file = Output::new(&destination.path)?;
        ensure!(
            files.iter().all(|other| other.target != file.target),
            "two outputs go to {}",
            destination.path.display()
        );
        files.push(file);
    }

    // The driver gets its memory before the inputs do, and its limits let an input that is too large be refused unread.
    let device = Device::new()?;
    let checked = device
        .is_debugging()
        .then(|| options.source.load(device.compiler().options().clone(), &generic))
        .transpose()?;
    let desc = ComputePipelineDesc::new(checked.as_ref().unwrap_or(&shader), &entry.name);
    let desc = options.constants.iter().fold(desc, |desc, (name, value)| desc.constant(name, *value));
    let pipeline = device.create_compute_pipeline::<DynArgs>(&desc)?;
    let layout = pipeline.args().layout().cloned();
    let mut plan = Plan::new(layout.as_ref(), options, device.limits())?;
    log::info!("running `{}` with {:?} threads on {}", entry.name, plan.threads, device.info().name);
    let mut args = pipeline.args();
    let resources = plan.values.iter_mut().map(|(path, value)| bind(&device, &mut args, path, value));
    let resources = resources.collect::<Result<Vec<_>>>()?;
    let dispatch = |encoder: &mut Encoder| {
        encoder.dispatch_threads(&pipeline, &args, plan.threads).with_context(|| {
            format!("cannot run {:?} threads in workgroups of {:?}", plan.threads, pipeline.workgroup_size())
        })
    };
    let is_written =
        |value: &Value<'_>| matches!(value, Value::Span { writable: true, .. } | Value::Texture { storage: true, .. });
    let written = plan.values.iter().zip(&resources).filter(|((_, value), _)| is_written(value)).map(|pair| pair.1);
    let restore = options.repeat.map(|_| timing::snapshot(&device, written)).transpose()?;
    let mut encoder = device.encoder()?;
    dispatch(&mut encoder)?;
    device.wait(encoder.submit()?)?;
    let mut report = String::new();
    if let Some((count, restore)) = options.repeat.zip(restore) {
        let times = timing::repeat(&device, count, &restore, dispatch)?;
        report = timing::report(&device, &pipeline, plan.threads, times)?;
    }

    let mut outputs = Vec::new();
    for (file, (name, destination)) in files.into_iter().zip(&options.outputs) {
        let parts = match plan.values.iter().zip(&resources).find(|((path, _), _)| path == name) {
            Some(((_, Value::Span { element, elements, .. }), Resource::Buffer(buffer))) => {
                vec![npy::header(element, &elements.shape)?, array::without_padding(buffer.read()?, element)]
            }
            Some(((_, Value::Texture { picture, .. }), Resource::Texture(texture))) => {
                picture.encode(texture.read()?, destination.is_png)?
            }
            _ => bail!("field `{name}` cannot be saved"),
        };
        outputs.push((file, parts));
    }
    // Before the files, since a command that fails changes none.
    crate::output::print(&report)?;
    Ok(files::write(&outputs)?)
}

fn entry<'a>(shader: &'a Shader, name: Option<&str>) -> Result<&'a EntryPoint> {
    let kernels: Vec<_> = shader.entries().iter().filter(|entry| entry.stage == Stage::Compute).collect();
    let entry = match (name, &kernels[..]) {
        (Some(name), _) => shader.entry(name)?,
        (None, []) => bail!("{} has no compute entry point, and only those can be run", shader.name()),
        (None, [only]) => only,
        (None, _) => kernels.iter().find(|entry| entry.name == "main").with_context(|| {
            let names: Vec<_> = kernels.iter().map(|entry| entry.name.as_str()).collect();
            format!(
                "{} has several compute entry points. Choose one with `--entry`: {}",
                shader.name(),
                names.join(", ")
            )
        })?,
    };
    ensure!(entry.stage == Stage::Compute, "`{}` is not a compute entry point, and only those can be run", entry.name);
    ensure!(
        !entry.uses_raw_pointers,
        "`{}` uses raw pointers or unchecked access, which only unsafe Rust can run",
        entry.name
    );
    Ok(entry)
}

/// Moves a value to the GPU.
fn bind(device: &Device, args: &mut DynArgs, path: &str, value: &mut Value<'_>) -> Result<Resource> {
    Ok(match value {
        Value::Plain(ty, bytes) => {
            args.set_bytes(path, &array::with_padding(take(bytes), ty)).map(|_| Resource::None)?
        }
        Value::Sampler => {
            args.set_sampler(path, device.create_sampler(&SamplerDesc::default())?).map(|_| Resource::None)?
        }
        Value::Span { element, elements, .. } => {
            log::debug!("`{path}` is {:?} of {element}", elements.shape);
            let desc = BufferDesc::new(path);
            let buffer = match &array::with_padding(take(&mut elements.bytes), element)[..] {
                [] => device.create_buffer(&desc, (elements.len() * u64::from(element.size())).try_into()?)?,
                bytes => device.create_buffer_from(&desc, bytes)?,
            };
            args.set_span(path, buffer.span_mut())?;
            Resource::Buffer(buffer)
        }
        Value::Texture { picture, storage } => {
            log::debug!("`{path}` is {:?} of {:?}", picture.size, picture.format());
            let desc = TextureDesc::d2(picture.format(), picture.size[0], picture.size[1]).label(path);
            let desc = if *storage { desc.storage() } else { desc };
            let texture = match &take(&mut picture.bytes)[..] {
                [] => device.create_texture(&desc)?,
                bytes => device.create_texture_from(&desc, bytes)?,
            };
            // A combined image sampler goes by the name of the whole.
            args.set_texture(args.index_of(&format!("{path}.texture")).or_else(|_| args.index_of(path))?, &texture)?;
            Resource::Texture(texture)
        }
    })
}
