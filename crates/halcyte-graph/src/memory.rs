//! Asks the device what transients need, and creates the resources that a plan calls for.

use std::collections::HashMap;

use halcyte::hal::extension::{Aliasing, Requirements};
use halcyte::{BufferDesc, Device, TextureDesc, TextureDimension, TextureUsage};

use crate::Result;
use crate::declared::{Declared, Physical, Source};
use crate::lower::Lowered;
use crate::plan::{Footprint, Origin, Plan};
use crate::spec::{Form, Shape, TextureShape};

/// Whether transients are placed in heaps. Otherwise those of equal shape take turns in one ordinary resource.
pub(crate) fn places(device: &Device) -> bool {
    device.hal().extension::<dyn Aliasing>().is_some()
}

fn texture_desc<'a>(label: &'a str, texture: &'a TextureShape, shared: bool) -> TextureDesc<'a> {
    let (format, [width, height, depth]) = (texture.format, texture.size);
    let mut desc = match texture.dimension {
        TextureDimension::D3 => TextureDesc::d3(format, width, height, depth),
        _ if texture.cube && width == height => TextureDesc::cube(format, width),
        _ => TextureDesc::d2(format, width, height),
    };
    desc = desc.label(label).mips(texture.mips).layers(texture.layers).view_formats(texture.view_format.as_slice());
    desc = if texture.samples != 1 { desc.samples(texture.samples) } else { desc };
    desc = if texture.usage.contains(TextureUsage::ATTACHMENT) { desc.attachment() } else { desc };
    desc = if texture.usage.contains(TextureUsage::STORAGE) { desc.storage() } else { desc };
    desc = if texture.shading_rate { desc.shading_rate() } else { desc };
    if shared { desc.shared() } else { desc }
}

/// What the device said that each resource needs, kept while its shape stays the same.
#[derive(Default)]
pub(crate) struct RequirementsCache(Vec<Option<(Shape, Footprint)>>);

impl RequirementsCache {
    /// Gives each transient of the model its footprint. This also checks its shape.
    pub fn measure(&mut self, device: &Device, declared: &Declared, lowered: &mut Lowered) -> Result<()> {
        self.0.resize(lowered.shapes.len(), None);
        let (mut asked, mut classes, places) = (HashMap::new(), HashMap::new(), places(device));
        for (index, (resource, shape)) in lowered.model.resources.iter_mut().zip(&lowered.shapes).enumerate() {
            let known = self.0[index].filter(|(measured, _)| measured == shape).map(|(_, footprint)| footprint);
            let footprint = match known.or_else(|| asked.get(shape).copied()) {
                Some(footprint) => footprint,
                None if resource.origin == Origin::Imported => continue,
                None => {
                    let label = &declared.resources[index].label;
                    let Requirements { size, alignment, class, .. } = match &shape.form {
                        Form::Buffer { bytes } => device.buffer_requirements(label, *bytes)?,
                        Form::Texture(texture) => {
                            device.texture_requirements(&texture_desc(label, texture, shape.shared))?
                        }
                    };
                    *asked.entry(*shape).or_insert(Footprint { size, alignment, class })
                }
            };
            self.0[index] = Some((*shape, footprint));
            resource.footprint = if places {
                footprint
            } else {
                // With a class for each shape, each offset in a heap stands for one resource.
                let next = classes.len() as u32;
                Footprint { size: footprint.size, alignment: 1, class: *classes.entry(*shape).or_insert(next) }
            };
        }
        Ok(())
    }
}

/// The resource of the device behind each of the graph's, or `None` if no pass that runs uses it.
///
/// `histories` holds the halves of each history, and each referenced texture, by resource. They are kept if they still fit.
pub(crate) fn create(
    declared: &Declared,
    lowered: &Lowered,
    plan: &Plan,
    histories: &mut Vec<Option<(Shape, Physical)>>,
) -> Result<Vec<Option<Physical>>> {
    let (device, shapes) = (&declared.overrides.device, &lowered.shapes);
    let mut physical = vec![None; shapes.len()];
    let mut used = vec![false; shapes.len()];
    plan.uses.iter().for_each(|planned| used[planned.named.resource as usize] = true);
    histories.resize(shapes.len(), None);
    for (index, resource) in declared.resources.iter().enumerate() {
        match &resource.source {
            Source::Import(import) => physical[index] = Some(import.clone()),
            Source::Released(_) if used[index] => return Err(resource.missing_frame()),
            _ => {}
        }
        let halves: &[usize] = match resource.origin {
            Origin::History { previous } => &[index, previous as usize],
            Origin::Imported if !resource.is_external() => &[index],
            _ => continue,
        };
        let is_used = shapes[index].gives_refs || halves.iter().any(|&half| used[half]);
        for &half in halves {
            histories[half].take_if(|(shape, _)| *shape != shapes[half]);
            if histories[half].is_none() && is_used {
                histories[half] = Some((shapes[half], create_history(device, &resource.label, &shapes[half])?));
            }
            physical[half] = histories[half].as_ref().filter(|_| is_used).map(|(_, physical)| physical.clone());
        }
    }

    let heaps = plan.memory.heaps.iter().filter(|_| places(device));
    // SAFETY: each class and alignment came from the device.
    let heaps = heaps.map(|heap| unsafe {
        device.create_heap("graph transients", Requirements::new(heap.size, heap.alignment, heap.class))
    });
    let heaps = heaps.collect::<Result<Vec<_>, _>>()?;
    let mut reused: HashMap<(u32, u64), Physical> = HashMap::new();
    for placed in &plan.memory.placements {
        let index = placed.resource as usize;
        let (label, shape) = (&declared.resources[index].label, &shapes[index]);
        let place = heaps.get(placed.heap as usize).map(|heap| (heap, placed.offset));
        // SAFETY: the plan puts it inside a heap of its class, at a multiple of its alignment.
        let created = unsafe {
            match (reused.get(&(placed.heap, placed.offset)), &shape.form) {
                (Some(equal), _) => equal.clone(),
                (_, Form::Buffer { bytes }) => Physical::Buffer(device.create_planned_buffer(label, *bytes, place)?),
                (_, Form::Texture(texture)) => Physical::Texture(
                    device.create_planned_texture(&texture_desc(label, texture, shape.shared), place)?,
                ),
            }
        };
        if place.is_none() {
            reused.insert((placed.heap, placed.offset), created.clone());
        }
        physical[index] = Some(created);
    }
    Ok(physical)
}

fn create_history(device: &Device, label: &str, shape: &Shape) -> halcyte::Result<Physical> {
    match &shape.form {
        Form::Texture(texture) => {
            let desc = texture_desc(label, texture, shape.shared);
            device.create_texture(&if shape.gives_refs { desc.refs() } else { desc }).map(Physical::Texture)
        }
        Form::Buffer { bytes } => {
            let desc = if shape.shared { BufferDesc::new(label).shared() } else { BufferDesc::new(label) };
            let len = usize::try_from(*bytes).unwrap_or(usize::MAX);
            device.create_buffer::<u8>(&desc, len).map(|buffer| Physical::Buffer(buffer.into()))
        }
    }
}
