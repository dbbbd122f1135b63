//! `--repeat`: times a kernel on the same inputs, again and again.

use std::time::Duration;

use anyhow::{Context, Result};
use halcyte::{ComputePipeline, Device, DynArgs, Encoder, Recording, TextureDesc, Work};

use super::Resource;

/// How many runs share a submit.
const BATCH: u32 = 64;

/// Copies resources as they are now, and gives the commands that put that back.
pub(super) fn snapshot<'a>(device: &Device, resources: impl Iterator<Item = &'a Resource>) -> Result<Recording> {
    let twin = |resource: &'a Resource| {
        let twin = match resource {
            Resource::Buffer(buffer) => Resource::Buffer(device.buffer(buffer.len())?),
            Resource::Texture(texture) => {
                let [width, height, _] = texture.size();
                Resource::Texture(device.create_texture(&TextureDesc::d2(texture.format(), width, height))?)
            }
            Resource::None => Resource::None,
        };
        Ok((resource, twin))
    };
    let pairs = resources.map(twin).collect::<Result<Vec<_>>>().context("`--repeat` keeps a copy of each output")?;
    let mut encoder = device.encoder()?;
    pairs.iter().try_for_each(|(resource, twin)| copy(&mut encoder, resource, twin))?;
    encoder.submit()?;
    Ok(device.record(|encoder| pairs.iter().try_for_each(|(resource, twin)| copy(encoder, twin, resource)))?)
}

fn copy(encoder: &mut Encoder, from: &Resource, to: &Resource) -> halcyte::Result<()> {
    match (from, to) {
        (Resource::Buffer(from), Resource::Buffer(to)) => encoder.copy(from.span(), to.span_mut()),
        (Resource::Texture(from), Resource::Texture(to)) => encoder.copy_texture(from, to),
        _ => Ok(()),
    }
}

/// The GPU time of each of `count` runs. Each starts after `restore`, which is not timed.
pub(super) fn repeat(
    device: &Device,
    count: u32,
    restore: &Recording,
    dispatch: impl Fn(&mut Encoder) -> Result<()>,
) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    for first in (0..count).step_by(BATCH as usize) {
        let (mut batch, mut results) = (Vec::new(), Vec::new());
        for _ in first..count.min(first + BATCH) {
            let mut encoder = device.encoder()?;
            encoder.write_timestamp(0).context("`--repeat` cannot measure time on this GPU")?;
            dispatch(&mut encoder)?;
            encoder.write_timestamp(1)?;
            results.push(encoder.read_timestamps(0..2)?);
            batch.extend([Work::from(restore), Work::from(encoder)]);
        }
        device.submit(batch)?;
        for result in results {
            if let [Some(start), Some(end)] = result.wait()?[..] {
                times.push(end.saturating_sub(start));
            }
        }
    }
    Ok(times)
}

pub(super) fn report(
    device: &Device,
    pipeline: &ComputePipeline<DynArgs>,
    [x, y, z]: [u32; 3],
    mut times: Vec<Duration>,
) -> Result<String> {
    times.sort();
    let (runs, statistics) = (times.len(), pipeline.statistics()?);
    let [min, median, max] = [times[0], (times[(runs - 1) / 2] + times[runs / 2]) / 2, times[runs - 1]];
    statistics
        .figures
        .iter()
        .for_each(|figure| log::info!("{}: {}. {}", figure.name, figure.value, figure.description));
    let spills: Vec<_> = statistics.spills().map(|figure| format!("{} {}", figure.name, figure.value)).collect();
    let told = |text: Option<String>| text.unwrap_or("the driver does not tell".into());
    let registers = told(statistics.registers().map(|count| count.to_string()));
    let spills = told((!spills.is_empty()).then(|| spills.join(", ")));
    Ok(format!(
        "kernel     {}, {x}×{y}×{z} threads, on {}\n\
         GPU time   median {median:.2?}, min {min:.2?}, max {max:.2?}, of {runs}\n\
         registers  {registers}\n\
         spills     {spills}\n",
        pipeline.label(),
        device.info().name
    ))
}
