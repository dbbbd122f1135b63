//! With no Metal device at hand, the code that the kernels become there is type-checked.

use halcyte_layers::Null;

use crate::common::*;
use crate::uses::record_all;

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn the_msl_of_each_kernel_passes_as_cpp() -> Result<()> {
    struct Checked(Box<dyn hal::Device>);
    // SAFETY: every call is passed on as it is.
    unsafe impl halcyte_layers::Layer for Checked {
        fn inner(&self) -> &(dyn hal::Device + 'static) {
            &*self.0
        }

        unsafe fn create_compute_pipelines(
            &self,
            descs: &[hal::ComputePipelineDesc<'_>],
        ) -> Vec<hal::Result<hal::PipelineId>> {
            for desc in descs {
                assert_eq!(
                    halcyte_testing::msl::complaints(str::from_utf8(desc.code.bytes).unwrap()),
                    None,
                    "{}",
                    desc.label
                );
            }
            // SAFETY: as above.
            unsafe { self.0.create_compute_pipelines(descs) }
        }
    }
    let mut limits = Limits::default();
    (limits.min_subgroup_size, limits.max_subgroup_size) = (32, 32);
    let features =
        Features::COMPUTE | Features::SUBGROUPS | Features::SHADER_I64 | Features::SHADER_F16 | Features::SHADER_16BIT;
    let backend = Null::new().features(features).limits(limits).shader_format(hal::ShaderFormat::Msl);
    let device =
        Device::from_hal(halcyte_layers::Layer::into_device(Checked(Box::new(backend))), &DeviceDesc::default())?;
    let (kernels, encoder) = (&mut Kernels::new(&device), &mut device.encoder()?);
    let (memory, wide, words) = (device.buffer(50_000)?, device.buffer::<i64>(8)?, device.buffer::<u32>(8)?);
    record_all(kernels, encoder, memory.span_mut())?;
    kernels.inclusive_scan(encoder, wide.span(), wide.span_mut(), Op::Min)?;
    kernels.inclusive_scan(encoder, words.span().cast::<f32>()?, words.span_mut().cast()?, Op::Sum)?;
    kernels.select_flagged(
        encoder,
        memory.slice(..8)?,
        words.span(),
        memory.slice_mut(8..16)?,
        memory.slice_mut(16..17)?,
    )?;
    let halves = words.span().cast::<half::bf16>()?;
    for rows in [1, 4] {
        let (a, b) = (Matrix::new(halves, rows, 4), Matrix::new(halves, 4, 4));
        kernels.gemm(encoder, &Gemm::new(a, b, Matrix::new(memory.span_mut().cast::<f32>()?, rows, 4)))?;
    }
    kernels.histogram(encoder, words.span(), .., memory.span_mut())?;
    kernels.sort_pairs(encoder, wide.span_mut().cast::<f64>()?, words.span_mut(), Sort::ASCENDING)
}
