//! The layer, the viewport and the samples that a primitive reaches. The conformance suite draws with them.

use halcyte_hal::Features;
use halcyte_shader::{CodeRequest, Library, ShaderFormat};

use crate::{assert_mentions, compile, compiler, msl};

const FRAGMENTS: &str = r#"
    [shader("fragment")] float4 plain(): SV_Target { return 1; }
    [shader("fragment")] float4 own(out uint covered: SV_Coverage): SV_Target { covered = 6; return 1; }
    [shader("fragment"), earlydepthstencil] float4 early(): SV_Target { return 1; }"#;

fn masked(library: &Library, entry: &str) -> halcyte_shader::Result<String> {
    let code = library.code(&CodeRequest::new(ShaderFormat::Msl, entry).sample_mask(0b1011))?;
    Ok(String::from_utf8_lossy(code.as_hal().bytes).into())
}

#[test]
fn glsl_needs_the_feature_of_each_built_in_that_it_uses_and_no_other() {
    let cases = [
        ("a.vert", "ARB_shader_viewport_layer_array", "void main() { gl_Layer = 1; }", Features::LAYERED_RENDERING),
        (
            "a.vert",
            "ARB_shader_viewport_layer_array",
            "void main() { gl_ViewportIndex = 1; }",
            Features::VIEWPORT_ARRAYS,
        ),
        ("a.vert", "EXT_multiview", "void main() { gl_Position = vec4(gl_ViewIndex); }", Features::MULTIVIEW),
        ("a.frag", "EXT_multiview", "void main() { gl_FragDepth = gl_Layer; }", Features::LAYERED_RENDERING),
        (
            "a.frag",
            "EXT_fragment_shader_barycentric",
            "layout(location = 0) pervertexEXT in float at[3]; void main() { gl_FragDepth = at[1] * gl_BaryCoordEXT.y; }",
            Features::BARYCENTRICS,
        ),
    ];
    let any: Features = cases.iter().map(|case| case.3).collect();
    for (name, extension, code, feature) in cases {
        let library =
            compiler().compile(name, &format!("#version 460\n#extension GL_{extension} : require\n{code}")).unwrap();
        let entry = library.entry("main").unwrap();
        assert_eq!(
            (entry.features & any, entry.varying_locations()),
            (feature, code.contains("pervertex").into()),
            "{code}"
        );
    }
}

#[test]
fn metal_is_given_the_number_of_layers_as_a_constant_even_by_a_bundle() {
    let source = r#"[shader("vertex")] float4 main(uint id: SV_InstanceID, out uint layer: SV_RenderTargetArrayIndex): SV_Position {
        layer = id;
        return 0;
    }"#;
    let bundle = Library::from_bundle(&compile(source).unwrap().to_bundle(&[ShaderFormat::Msl]).unwrap()).unwrap();
    let code = bundle.code(&CodeRequest::new(ShaderFormat::Msl, "main").layers(6)).unwrap();
    assert_eq!(code.as_hal().constants, [(65534, 6)]);
    assert_mentions(
        String::from_utf8_lossy(code.as_hal().bytes),
        &["function_constant(65534)", "[[render_target_array_index]]"],
    );
}

#[test]
fn metal_takes_a_sample_mask_as_an_output_or_says_why_not() {
    let library = compile(FRAGMENTS).unwrap();
    for entry in ["plain", "own"] {
        let text = masked(&library, entry).unwrap();
        assert_eq!(text.matches("[[sample_mask]]").count(), 1, "{text}");
        let statement = text.lines().find(|line| line.contains("11")).unwrap();
        assert_eq!(statement.contains('&'), entry == "own", "{statement}");
    }
    let unmasked = library.code(&CodeRequest::new(ShaderFormat::Msl, "plain")).unwrap();
    assert!(!String::from_utf8_lossy(unmasked.as_hal().bytes).contains("sample_mask"));
    assert_mentions(masked(&library, "early").unwrap_err(), &["earlydepthstencil"]);
    let bundle = Library::from_bundle(&library.to_bundle(&[ShaderFormat::Msl]).unwrap()).unwrap();
    assert_mentions(masked(&bundle, "plain").unwrap_err(), &["sample mask", "Load the source"]);
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn msl_with_a_sample_mask_passes_as_cpp() {
    let library = compile(FRAGMENTS).unwrap();
    assert_eq!(["plain", "own"].map(|entry| msl::complaints(&masked(&library, entry).unwrap())), [None, None]);
}
