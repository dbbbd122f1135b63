//! Coherent memory. A software driver has no caches, so these tests look at the code that each API gets.

use halcyte_shader::{CodeRequest, Library, ShaderFormat};

use crate::atomics::instructions;
use crate::{compile, compiler, spirv};

const NON_PRIVATE: [u32; 4] = [0x20, 0x20, 0x400, 0x400];
/// `MakePointerVisible`, `MakePointerAvailable`, `MakeTexelVisible` and `MakeTexelAvailable`, with the above.
const PUBLISHED: [u32; 4] = [0x30, 0x28, 0x600, 0x500];

/// The flags of the memory model on the last load from a span, store to one, read of a texel and write of one.
fn flags(library: &Library) -> [u32; 4] {
    let (code, aligned) = (instructions(&spirv(library, "main")), 0x2);
    // Each opcode, and the place of its flags.
    [(61, 3), (62, 2), (98, 4), (99, 3)].map(|(op, at)| {
        let found = code.iter().filter(|inst| inst.0 == op).map(|inst| inst.1.get(at).copied().unwrap_or(0));
        found.rev().find(|flags| op > 62 || flags & aligned != 0).unwrap() & 0x738
    })
}

fn metal(library: &Library) -> String {
    let code = library.code(&CodeRequest::new(ShaderFormat::Msl, "main")).unwrap();
    str::from_utf8(code.as_hal().bytes).unwrap().into()
}

fn kernel(modifier: &str, statement: &str) -> Library {
    compile(&format!(
        "struct A {{ SpanMut<uint> x; {modifier} RWTexture2D<uint>.Handle t; }}
        @compute void main(uniform A a) {{ a.t[uint2(0)] = a.x[2]; {statement} a.x[1] = a.t[uint2(1)]; }}"
    ))
    .unwrap()
}

#[test]
fn an_order_covers_storage_textures() {
    let plain = kernel("", "a.x.atomicAdd(0, 1);");
    assert_eq!(flags(&plain), [0; 4]);
    assert!(!metal(&plain).contains("memory_coherence_device"));

    let ordered = kernel("", "a.x.atomicAdd(0, 1, MemoryOrder.AcquireRelease);");
    assert_eq!(flags(&ordered), NON_PRIVATE);
    let (code, text) = (instructions(&spirv(&ordered, "main")), metal(&ordered));
    let constant = |id| code.iter().find(|inst| inst.0 == 43 && inst.1[1] == id).unwrap().1[2];
    let fences: Vec<_> = code.iter().filter(|inst| inst.0 == 225).map(|inst| constant(inst.1[1])).collect();
    // A release that makes available and an acquire that makes visible, each of buffers and images.
    assert_eq!(fences, [0x2844, 0x4842]);
    assert!(text.contains("memory_coherence_device") && text.contains("mem_texture"), "{text}");
}

#[test]
fn the_keyword_makes_each_access_coherent_with_no_fence_in_every_language() {
    let hlsl = "globallycoherent RWTexture2D<uint> t; RWStructuredBuffer<uint> x;
        [numthreads(1, 1, 1)] void main() { t[uint2(0, 0)] = x[2]; x[1] = t[uint2(1, 1)]; }";
    let glsl = |pragma| {
        format!(
            "#version 450\n{pragma}\nlayout(binding = 0, r32ui) uniform uimage2D t;
            layout(binding = 1) coherent buffer X {{ uint x[]; }};
            void main() {{ imageStore(t, ivec2(0), uvec4(x[2])); x[1] = imageLoad(t, ivec2(1)).x; }}"
        )
    };
    let model = "#extension GL_KHR_memory_scope_semantics : require\n#pragma use_vulkan_memory_model";
    let others = [("a.hlsl", hlsl.into()), ("a.comp", glsl("")), ("b.comp", glsl(model))];
    let others = others.map(|(name, source): (_, String)| compiler().compile(name, &source).unwrap());
    for library in [kernel("globallycoherent", "")].iter().chain(&others) {
        assert_eq!(flags(library), PUBLISHED, "{}", library.name());
        assert!(metal(library).contains("memory_coherence_device") && metal(library).contains("coherent(device)"));
    }
}
