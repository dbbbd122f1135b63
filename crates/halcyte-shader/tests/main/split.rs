//! The split form of a compute shader, in the formats whose bundles hold one.

use halcyte_shader::{CodeRequest, ShaderFormat};

use crate::compile;

/// The code of a shader that reads its last arguments by address, and of one that asks for the number of workgroups.
fn split_forms(format: ShaderFormat) -> Vec<Vec<u8>> {
    let plain = compile(
        "struct A { uint table[28]; SpanMut<uint> x; }
        @compute void main(uint3 id: SV_DispatchThreadID, uint3 group: SV_GroupID, uniform A a) { a.x[id.x] = a.table[group.x]; }",
    );
    let by_name = compile(
        "RWStructuredBuffer<uint> x; @compute void main(uint3 id: SV_DispatchThreadID) { x[id.x] = WorkgroupCount().x; }",
    );
    let code = |library: halcyte_shader::Library| {
        let bundle = halcyte_shader::Library::from_bundle(&library.to_bundle(&[format]).unwrap()).unwrap();
        let [usual, split] =
            [false, true].map(|split| bundle.code(&CodeRequest::new(format, "main").split(split)).unwrap());
        assert_ne!(usual, split);
        split.as_hal().bytes.to_vec()
    };
    vec![code(plain.unwrap()), code(by_name.unwrap())]
}

#[test]
#[cfg_attr(not(windows), ignore = "needs Microsoft's compiler, which `cargo xtask cross` sets up")]
fn bundles_hold_the_split_form_as_dxil() {
    assert!(split_forms(ShaderFormat::Dxil).iter().all(|code| code.starts_with(b"DXBC")));
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn bundles_hold_the_split_form_as_msl() {
    for code in split_forms(ShaderFormat::Msl) {
        assert_eq!(crate::msl::complaints(str::from_utf8(&code).unwrap()), None);
    }
}
