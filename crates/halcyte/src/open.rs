//! Opening a device, which needs every layer below.

use std::sync::Arc;

use halcyte_shader::Compiler;

use crate::device::core::Core;
use crate::hal::{self, SampleType, ViewDimension, abi};
use crate::{Device, DeviceDesc, Format, Result, TextureDesc, ViewDesc};

impl Device {
    /// Runs the safe API on any backend, or on a stack of layers.
    ///
    /// The backend has chosen the size of its blocks already, so a [budget](DeviceDesc::memory_budget) counts only the
    /// sizes of resources.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) or [`Error::Backend`](crate::Error::Backend) if the backend
    /// cannot create the slot table, or the blank textures and samplers that stale references give.
    #[doc(alias = "create_device_from_hal")]
    pub fn from_hal(device: Box<dyn hal::Device>, desc: &DeviceDesc) -> Result<Self> {
        Self::open(device, desc, false)
    }

    /// `knows_budget` says whether the backend was opened with the budget.
    pub(crate) fn open(device: Box<dyn hal::Device>, desc: &DeviceDesc, knows_budget: bool) -> Result<Self> {
        let options = match &desc.cache_dir {
            Some(dir) => desc.compiler.clone().cache_dir(dir),
            None => desc.compiler.clone(),
        };
        let debug = desc.wants_debug();
        let compiler = Compiler::new(options.debug_checks(debug));
        let device = Self { core: Arc::new(Core::new(device, desc, compiler, debug, knows_budget)?) };
        device.fill_reserved_slots()?;
        if debug {
            // Shaders find the report through the slot table, and the first to run may be the compute queue's.
            device.core.flush(hal::Queue::Main)?;
        }
        Ok(device)
    }

    /// Creates the blank textures and samplers that stale references give.
    fn fill_reserved_slots(&self) -> Result<()> {
        use ViewDimension::{Cube, CubeArray, D1, D2, D2Array, D3};
        let formats = [
            (SampleType::Float, Format::Rgba8Unorm),
            (SampleType::Uint, Format::Rgba8Uint),
            (SampleType::Sint, Format::Rgba8Sint),
        ];
        // A backend with no textures has no shader that could sample one.
        for (sample, format) in formats.into_iter().filter(|(_, format)| !self.format_support(*format).usage.is_empty())
        {
            let shapes = [
                (TextureDesc::d1(format, 1), &[D1][..]),
                (TextureDesc::cube(format, 1), &[D2, D2Array, Cube, CubeArray]),
                (TextureDesc::d3(format, 1, 1, 1), &[D3]),
            ];
            for (desc, dimensions) in shapes {
                let texture = self.create_texture(&desc.label("blank"))?;
                for &dimension in dimensions {
                    let layers = if matches!(dimension, Cube | CubeArray) { 0..6 } else { 0..1 };
                    let view = texture.view(&ViewDesc::default().dimension(dimension).layers(layers))?;
                    let kind = abi::texture_kind(dimension, sample);
                    self.core.publish_slot([kind.into(), abi::tag(0, kind)], view.raw.sampled, 0);
                }
                texture.make_permanent();
            }
        }
        let sampled = self.format_support(Format::Rgba8Unorm).usage.contains(hal::TextureUsage::SAMPLED);
        let nearest = hal::SamplerDesc::default().filter(hal::Filter::Nearest);
        for desc in [nearest, nearest.compare(hal::Compare::Never)].into_iter().filter(|_| sampled) {
            // SAFETY: the description keeps the rules. The sampler goes with the device.
            let handle = unsafe { self.hal().sampler(&desc) }.map_err(|error| self.core.fail("a sampler", error))?;
            let kind = abi::sampler_kind(desc.compare.is_some());
            self.core.publish_slot([kind.into(), abi::tag(0, kind)], handle, 0);
        }
        Ok(())
    }
}
