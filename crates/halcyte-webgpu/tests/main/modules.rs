//! Shader modules from each kind of source, and pipeline caches.

use crate::harness::*;
use crate::layouts::{STORAGE, modest, one_group};
use crate::shaders::{OUT, describe, once, require_vulkan, results};

/// SPIR-V that multiplies `out[0]` by 7.
fn times_seven() -> Vec<u32> {
    let module =
        naga::front::wgsl::parse_str(&format!("@compute @workgroup_size(1) fn main() {{ out[0] *= 7; }} {OUT}"))
            .unwrap();
    let info = naga::valid::Validator::new(Default::default(), Default::default()).validate(&module).unwrap();
    naga::back::spv::write_vec(&module, &info, &Default::default(), None).unwrap()
}

#[test]
fn a_module_that_does_not_compile_says_where() {
    let gpu = modest(Features::empty());
    for (source, line, text) in [("\nfn f() { let x = y; }", 2, "y"), ("\n\nfn f() -> u32 { return 1f; }", 3, "1f")] {
        let mut module = None;
        assert_eq!(gpu.cause(|| module = Some(gpu.shader(source))), Some(Cause::Shader));
        let module = module.unwrap();
        let place = module.compilation_info().messages[0].location.unwrap();
        assert_eq!(place.line_number, line);
        assert!(source[place.offset as usize..][..place.length as usize].contains(text), "{place:?}");
        assert_eq!(gpu.cause(|| gpu.create_compute_pipeline(&describe(&module, &[]))), Some(Cause::InvalidObject));
    }
    assert!(gpu.shader("fn f() {}").compilation_info().messages.is_empty());
    for needs_feature in
        ["enable f16;", "var<immediate> x: u32;", "fn f() { _ = subgroupAdd(1u); }", "var<private> x: u64;"]
    {
        assert_eq!(gpu.cause(|| gpu.shader(needs_feature)), Some(Cause::Shader), "{needs_feature}");
    }
    assert_eq!(gpu.cause(|| gpu.shader("@group(4) @binding(0) var s: sampler;")), Some(Cause::Limit));
    let features: Vec<_> = wgsl_language_features().collect();
    assert_eq!(gpu.cause(|| gpu.shader(&format!("requires {};", features.join(", ")))), None);
}

#[test]
#[cfg(feature = "spirv")]
fn spirv_is_read_or_refused() {
    let gpu = gpu();
    let create = |words: &[u32]| {
        gpu.create_shader_module(ShaderModuleDescriptor { label: None, source: ShaderSource::SpirV(words.into()) })
    };
    let words = times_seven();
    assert_eq!(results(&gpu, &gpu.create_compute_pipeline(&describe(&create(&words), &[])), (&[6], &[]), once), [42]);
    assert_eq!(gpu.cause(|| create(&words[1..])), Some(Cause::Shader));
}

#[test]
#[cfg(feature = "glsl")]
fn glsl_is_read_with_its_definitions_or_refused() {
    let gpu = gpu();
    let shader = "#version 450
        layout(local_size_x = 1) in; layout(binding = 0) buffer Out { uint word; }; void main() { word *= FACTOR; }";
    let create = |defines| {
        let source = ShaderSource::Glsl { shader: shader.into(), stage: naga::ShaderStage::Compute, defines };
        gpu.create_shader_module(ShaderModuleDescriptor { label: None, source })
    };
    let pipeline = gpu.create_compute_pipeline(&describe(&create(&[("FACTOR", "7u")]), &[]));
    assert_eq!(results(&gpu, &pipeline, (&[6], &[]), once), [42]);
    assert_eq!(gpu.cause(|| create(&[])), Some(Cause::Shader));
}

#[test]
fn passthrough_code_finds_its_groups_given_vulkan() {
    require_vulkan(&gpu());
    let gpu = gpu_with(Features::PASSTHROUGH_SHADERS);
    let entry = [wgt::PassthroughShaderEntryPoint { name: "main".into(), workgroup_size: (1, 1, 1) }];
    let mut desc = ShaderModuleDescriptorPassthrough { entry_points: (&entry).into(), ..Default::default() };
    // SAFETY: there is no code, and then there is naga's.
    let create = |desc: &ShaderModuleDescriptorPassthrough<'_>| unsafe { gpu.create_shader_module_passthrough(desc) };
    assert_eq!(gpu.cause(|| create(&desc)), Some(Cause::Invalid));
    desc.spirv = Some(times_seven().into());
    let (module, layout) = (create(&desc), one_group(&gpu, &[(STORAGE, 0)]));
    assert_eq!(gpu.cause(|| gpu.create_compute_pipeline(&describe(&module, &[]))), Some(Cause::Invalid));
    let pipeline =
        gpu.create_compute_pipeline(&ComputePipelineDescriptor { layout: Some(&layout), ..describe(&module, &[]) });
    assert_eq!(results(&gpu, &pipeline, (&[6], &[]), once), [42]);
}

#[test]
fn a_cache_takes_back_its_own_data_and_no_other_given_vulkan() {
    require_vulkan(&gpu());
    let gpu = gpu_with(Features::PIPELINE_CACHE);
    // SAFETY: the data is a cache's own, or fails its checksum and so reaches no driver.
    let create = |data: Option<&[u8]>, fallback| unsafe {
        gpu.create_pipeline_cache(&PipelineCacheDescriptor { label: None, data, fallback })
    };
    let mut data = create(None, false).get_data().unwrap();
    let (cache, module) =
        (create(Some(&data), false), gpu.shader(&format!("@compute @workgroup_size(1) fn f() {{ out[0]++; }} {OUT}")));
    let pipeline =
        gpu.create_compute_pipeline(&ComputePipelineDescriptor { cache: Some(&cache), ..describe(&module, &[]) });
    assert_eq!(results(&gpu, &pipeline, (&[6], &[]), once), [7]);
    *data.last_mut().unwrap() ^= 1;
    assert_eq!([false, true].map(|fallback| gpu.cause(|| create(Some(&data), fallback))), [Some(Cause::Invalid), None]);
}
