//! Microsoft's validator holds the root signatures against generated code. Windows does so for every pipeline, and Wine
//! for none.

use halcyte_hal::extension::{BindGroupLayoutEntry, BindingType};
use halcyte_shader::pack::{Packer, merge};
use halcyte_shader::{CodeRequest, Compiler, CompilerOptions};
use windows::Win32::Graphics::Direct3D::Dxc::*;
use windows::Win32::System::LibraryLoader::{GetProcAddress, LoadLibraryW};
use windows::core::{GUID, s};

use super::*;

/// Every kind of resource that the plain layout holds.
const PLAIN: &str = r#"import halcyte;
    struct Args {
        Span<TextureRef<float4>> refs; SpanMut<float4> out; SamplerState.Handle smooth; SamplerComparisonState.Handle shadow;
        Texture2D.Handle flat; TextureCube.Handle cube; Texture2DMS<uint4>.Handle samples; RWTexture2D<float4>.Handle image;
        RWTexture3D<uint>.Handle volume; float4 last;
    }
    float4 touch(Args a) {
        a.volume[uint3(0)] = a.samples.Load(int2(0), 1).x;
        return a.out[0] = a.refs[0].get().SampleLevel(a.smooth, 0, 0) + a.cube.SampleLevel(a.smooth, 1, 0)
            + a.flat.SampleCmpLevelZero(a.shadow, 0, 0) + a.image[uint2(0)] + a.last;
    }
    [shader("compute"), numthreads(1, 1, 1)] void kernel(uniform Args a) { touch(a); }
    [shader("vertex")] float4 vertex(uint id: SV_VertexID, uniform Args a): SV_Position { return touch(a) + id; }
    [shader("fragment")] float4 fragment(uniform Args a): SV_Target { return touch(a); }"#;

/// Its constants are too many to travel with the command.
const PACKED: &str = r#"
    cbuffer Constants { float4 many[32]; }
    RWStructuredBuffer<float4> out;
    [shader("compute"), numthreads(1, 1, 1)] void kernel(uint i: SV_GroupIndex) { out[0] = many[i] + WorkgroupCount().x; }
    [shader("vertex")] float4 vertex(uint i: SV_VertexID): SV_Position { return many[i]; }
    [shader("fragment")] float4 fragment(float4 at: SV_Position): SV_Target { return many[uint(at.x)]; }"#;

/// An object of the compiler that `cargo xtask` names.
fn create<T: Interface>(class: &GUID) -> windows::core::Result<T> {
    let folder = std::path::PathBuf::from(std::env::var_os("HALCYTE_SLANG").expect("`cargo xtask` sets HALCYTE_SLANG"));
    let mut object = std::ptr::null_mut();
    // SAFETY: these are Microsoft's libraries, whose function has this type and gives a counted reference to a `T`.
    unsafe {
        LoadLibraryW(&HSTRING::from(&*folder.join("dxil.dll")))?;
        let library = LoadLibraryW(&HSTRING::from(&*folder.join("dxcompiler.dll")))?;
        let create: DxcCreateInstanceProc = std::mem::transmute(GetProcAddress(library, s!("DxcCreateInstance")));
        create.expect("the compiler exports it")(class, &T::IID, &mut object).map(|| T::from_raw(object))
    }
}

/// What the validator has against the code, given the root signature of this layout.
fn complaints(code: &[u8], ids_in_buffer: bool, groups: Option<&[&GroupLayout]>) -> windows::core::Result<String> {
    let (utilities, builder): (IDxcUtils, IDxcContainerBuilder) =
        (create(&CLSID_DxcLibrary)?, create(&CLSID_DxcContainerBuilder)?);
    let root = root_signature(ids_in_buffer, groups)?.0;
    // SAFETY: each blob is a copy of its bytes, and outlives the slice that is made of it.
    unsafe {
        let blob = |bytes: &[u8]| utilities.CreateBlob(bytes.as_ptr().cast(), bytes.len() as u32, DXC_CP_ACP);
        builder.Load(&blob(code)?)?;
        builder.AddPart(u32::from_le_bytes(*b"RTS0"), &blob(container::part(&root, b"RTS0").unwrap())?)?;
        let outcome = builder.SerializeContainer()?;
        let Err(failure) = outcome.GetStatus()?.ok() else { return Ok(String::new()) };
        let errors = outcome.GetErrorBuffer()?;
        let errors = std::slice::from_raw_parts(errors.GetBufferPointer().cast(), errors.GetBufferSize());
        Ok(format!("{failure}: {}", String::from_utf8_lossy(errors)))
    }
}

#[test]
fn the_root_signatures_bind_all_that_generated_code_uses() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let uniform = |binding| BindGroupLayoutEntry::new(binding, BindingType::UniformBuffer).dynamic(true);
    let uniforms = GroupLayout((0..3).map(uniform).collect());
    let compiler = Compiler::new(CompilerOptions::default().debug_checks(true));
    for (source, groups) in [(PLAIN, None), (PACKED, Some(&[&uniforms][..]))] {
        let library = compiler.compile("root.slang", source)?;
        for entry in library.entries() {
            let packer = groups.map(|_| Packer::new(&merge(&[entry], &[]), &[entry])).transpose()?;
            let request = CodeRequest::new(ShaderFormat::Dxil, &entry.name);
            let code = library.code(&packer.as_ref().map_or(request, |packer| request.packed(packer)))?;
            for ids_in_buffer in [false, true] {
                assert_eq!(complaints(code.as_hal().bytes, ids_in_buffer, groups)?, "", "{}", entry.name);
            }
            // Without its uniform buffers, packed code is refused.
            let unbound = complaints(code.as_hal().bytes, false, None)?;
            assert_eq!(unbound.contains("not fully bound"), groups.is_some(), "{}: {unbound}", entry.name);
        }
    }
    Ok(())
}
