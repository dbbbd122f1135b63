//! The rules of Apple's specification that no C++ compiler knows: which attributes and functions each stage has, and that
//! every pointer names its address space. The text is read as Halcyte lays it out.

/// Attributes, each with the types that it takes, or with none if it takes many.
type Table = &'static [(&'static str, &'static str)];

const INDEX: &str = "ushort uint";
const GRID: &str = "ushort ushort2 ushort3 uint uint2 uint3";
const RESOURCES: Table = &[("buffer", ""), ("texture", ""), ("sampler", ""), ("stage_in", "")];
const SIMD_GROUP: Table = &[("thread_index_in_simdgroup", INDEX), ("threads_per_simdgroup", INDEX)];
const ROUTES: Table =
    &[("render_target_array_index", "uchar ushort uint"), ("viewport_array_index", "uchar ushort uint")];
const AMPLIFICATION: Table = &[("amplification_id", INDEX), ("amplification_count", INDEX)];
const KERNEL_INPUTS: Table = &[
    ("thread_position_in_grid", GRID),
    ("thread_position_in_threadgroup", GRID),
    ("threadgroup_position_in_grid", GRID),
    ("threadgroups_per_grid", GRID),
    ("thread_index_in_threadgroup", INDEX),
    ("simdgroup_index_in_threadgroup", INDEX),
    ("simdgroups_per_threadgroup", INDEX),
];
const VERTEX_INPUTS: Table = &[
    ("vertex_id", INDEX),
    ("instance_id", INDEX),
    ("base_vertex", INDEX),
    ("base_instance", INDEX),
    ("attribute", ""),
];
const VERTEX_OUTPUTS: Table = &[
    ("position", "float4"),
    ("invariant", "float4"),
    ("point_size", "float"),
    ("clip_distance", "float"),
    ("user", ""),
];
const REAL: &str = "half half2 half3 half4 float float2 float3 float4";
const FRAGMENT_INPUTS: Table = &[
    ("position", "float4"),
    ("front_facing", "bool"),
    ("point_coord", "float2"),
    ("barycentric_coord", "float float2 float3"),
    ("primitive_id", "uint"),
    ("sample_id", "uint"),
    ("sample_mask", "uint"),
    ("user", ""),
    ("flat", ""),
    ("center_perspective", REAL),
    ("center_no_perspective", REAL),
    ("centroid_perspective", REAL),
    ("centroid_no_perspective", REAL),
    ("sample_perspective", REAL),
    ("sample_no_perspective", REAL),
];
const FRAGMENT_OUTPUTS: Table =
    &[("color", ""), ("index", ""), ("depth", "float"), ("sample_mask", "uint"), ("stencil", "uint")];

const ONLY_IN_FRAGMENTS: &[&str] = &[
    "dfdx(",
    "dfdy(",
    "fwidth(",
    "discard_fragment(",
    "simd_is_helper_thread(",
    "clamped_lod(",
    "get_sample_position(",
];
const NOT_IN_VERTICES: &[&str] = &["simd_", "quad_", "group_barrier(", "halcyte_ballot("];

/// Fails with the first rule that the text breaks.
pub(super) fn check(text: &str) -> Result<(), String> {
    let text = text.lines().map(|line| line.split("//").next().unwrap_or(line)).collect::<Vec<_>>().join("\n");
    let text = text.replace("unsigned int", "uint");
    check_pointers(&text)?;
    for stage in ["kernel", "vertex", "fragment"] {
        for (at, mark) in text.match_indices(&format!("[[{stage}]] ")) {
            let is_early = text[..at].ends_with("[[early_fragment_tests]] ");
            let function = text[at + mark.len()..].split("\n}").next().unwrap_or_default();
            check_function(&text, stage, is_early, function)
                .map_err(|problem| format!("a {stage} function {problem}"))?;
        }
    }
    Ok(())
}

fn check_function(text: &str, stage: &str, is_early: bool, function: &str) -> Result<(), String> {
    let (signature, body) = function.split_once('{').ok_or("has no body")?;
    let (result, parameters) = signature.split_once('(').ok_or("has no parameters")?;
    let result = result.split(' ').next().unwrap_or_default();
    let members = |name: &str| {
        let definition = text.split(&format!("struct {name}")).nth(1).and_then(|rest| rest.split_once('{'));
        definition.map_or(Vec::new(), |(_, rest)| attributes(rest.split('}').next().unwrap_or_default()))
    };
    let (mut inputs, outputs) = (attributes(parameters), members(result));
    inputs.extend(inputs.iter().find(|input| input.1 == "stage_in").map(|input| members(input.0)).unwrap_or_default());
    let (may_read, may_write, lacks): (&[Table], &[Table], &[&[&str]]) = match stage {
        "kernel" => (&[RESOURCES, SIMD_GROUP, KERNEL_INPUTS], &[], &[ONLY_IN_FRAGMENTS]),
        "vertex" => (
            &[RESOURCES, AMPLIFICATION, VERTEX_INPUTS],
            &[ROUTES, VERTEX_OUTPUTS],
            &[ONLY_IN_FRAGMENTS, NOT_IN_VERTICES],
        ),
        _ => (&[RESOURCES, SIMD_GROUP, ROUTES, AMPLIFICATION, FRAGMENT_INPUTS], &[FRAGMENT_OUTPUTS], &[]),
    };
    check_attributes(&inputs, may_read)?;
    check_attributes(&outputs, may_write)?;
    let writes = |name: &str| outputs.iter().any(|output| output.1.starts_with(name));
    if stage == "vertex" && !outputs.is_empty() && !writes("position") {
        return Err("returns no position".into());
    }
    if is_early && (writes("depth") || writes("stencil")) {
        return Err("with early tests writes depth or stencil".into());
    }
    lacks.concat().into_iter().find(|name| body.contains(name)).map_or(Ok(()), |name| Err(format!("calls `{name}`")))
}

/// Each attribute in a list of parameters or members, after the type of what it is on.
fn attributes(list: &str) -> Vec<(&str, &str)> {
    let (mut found, mut ty) = (Vec::new(), "");
    for (declaration, names) in list.split("]]").filter_map(|piece| piece.split_once("[[")) {
        // With no declaration between them, two attributes are on one thing.
        ty = declaration.split([' ', '\n']).filter(|word| !word.is_empty()).nth_back(1).unwrap_or(ty);
        found.extend(names.split(", ").map(|name| (ty, name)));
    }
    found
}

fn check_attributes(found: &[(&str, &str)], tables: &[Table]) -> Result<(), String> {
    for (index, &(ty, attribute)) in found.iter().enumerate() {
        let name = attribute.split('(').next().unwrap_or(attribute);
        let Some((_, types)) = tables.iter().copied().flatten().find(|known| known.0 == name) else {
            return Err(format!("cannot have [[{attribute}]] there"));
        };
        if !types.is_empty() && !types.split(' ').any(|known| known == ty) {
            return Err(format!("cannot have [[{attribute}]] on a {ty}"));
        }
        let may_repeat = name == "flat" || name.ends_with("perspective") || ["color", "index"].contains(&name);
        if !may_repeat && found[..index].iter().any(|other| other.1 == attribute) {
            return Err(format!("has [[{attribute}]] twice"));
        }
    }
    Ok(())
}

/// A declarator's `*` or `&` touches its type, and an operator has a space before it.
fn check_pointers(text: &str) -> Result<(), String> {
    for (at, _) in text.match_indices(['*', '&']) {
        let before = &text[..at];
        if !before.ends_with(|last: char| last.is_alphanumeric() || last == '>') {
            continue;
        }
        let mut depth = 0;
        let start = before.rfind(|each| {
            depth += i32::from(each == '>') - i32::from(each == '<');
            depth < 0 || (depth == 0 && "(,;{\n".contains(each))
        });
        let ty = &before[start.map_or(0, |start| start + 1)..];
        let spaces = ["device", "constant", "thread", "threadgroup", "object_data", "ray_data"];
        if !ty.split(' ').any(|word| spaces.contains(&word)) {
            return Err(format!("a pointer or reference to `{}` names no address space", ty.trim()));
        }
    }
    Ok(())
}
