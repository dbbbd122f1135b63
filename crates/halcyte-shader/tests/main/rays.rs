//! Ray-tracing stages: their reflection, what their code declares, and linking.

use halcyte_hal::Features;
use halcyte_shader::rays::{HitShaders, LinkError, RayShaders, link};
use halcyte_shader::reflect::{Scalar, Type};
use halcyte_shader::{CodeRequest, Library, ShaderFormat, Stage};
use rspirv::binary::Disassemble;

use crate::{assert_mentions, compile, spirv};

const COMMON: &str = "struct Args { RaytracingAccelerationStructure.Handle scene; SpanMut<float> out; }
    struct Light { float3 color; bool lit[2]; }
    RayDesc ray(Args args) { return RayDesc(args.out[0], 0, 1, 9); }";

fn text(library: &Library, entry: &str) -> String {
    rspirv::dr::load_bytes(spirv(library, entry)).unwrap().disassemble()
}

#[test]
fn each_stage_reflects_what_it_exchanges_and_declares_only_its_own_way_to_trace() {
    let library = compile(&format!(
        r#"{COMMON}
        [shader("raygeneration")] void start(uniform Args args) {{
            Light light;
            TraceRay(args.scene, RAY_FLAG_FORCE_OPAQUE, 255, 2, 0, uint(args.out[1]), ray(args), light);
        }}
        [shader("closesthit")] void hit(inout Light light, float2 at) {{ light.color = at.x; }}
        [shader("intersection")] void find() {{ ReportHit(1, 0, 5u); ReportHit(RayTCurrent() / 2, 0, 6u); }}
        @compute void ask(uniform Args args) {{
            RayQuery<RAY_FLAG_NONE> query;
            query.TraceRayInline(args.scene, 0, 255, ray(args));
            args.out[0] = query.Proceed();
        }}
        @compute void plain(uniform Args args) {{ args.out[0] = 1; }}"#
    ))
    .unwrap();
    let lit = Type::Array(Box::new(Type::Scalar(Scalar::Bool)), 2);
    let light = Type::structure("Light", vec![("color", Type::Vector(Scalar::F32, 3)), ("lit", lit)]);
    let [start, hit, find, ask, plain] =
        ["start", "hit", "find", "ask", "plain"].map(|name| library.entry(name).unwrap());
    let [trace] = &start.rays.traces[..] else { panic!("{start:?}") };
    assert_eq!((&trace.payload, trace.flags, trace.ray_type, trace.miss), (&light, Some(1), Some(2), None));
    assert_eq!((hit.stage, &hit.rays.payload, &hit.args), (Stage::ClosestHit, &Some(light), &None));
    assert_eq!(hit.rays.attributes, Some(Type::Vector(Scalar::F32, 2)));
    assert_eq!(find.rays.attributes, Some(Type::Scalar(Scalar::U32)));
    let wanted = [Features::RAY_TRACING_PIPELINES, Features::RAY_QUERIES, Features::empty()];
    assert_eq!([start.features, ask.features, plain.features], wanted);

    let [start, find, ask] = ["start", "find", "ask"].map(|name| text(&library, name));
    assert_mentions(&start, &["RayTracingKHR", "SPV_KHR_ray_tracing", "PushConstant"]);
    assert!(
        !["RayQuery", "ray_query", "ShaderRecord", "PrimitiveCulling"].iter().any(|part| start.contains(part)),
        "{start}"
    );
    assert!(!ask.contains("RayTracingKHR") && !ask.contains("ray_tracing"), "{ask}");
    assert!(find.contains("Volatile") && find.matches("OpReportIntersectionKHR").count() == 2, "{find}");

    let bundle = Library::from_bundle(&library.to_bundle(&[ShaderFormat::SpirV]).unwrap()).unwrap();
    assert_eq!(bundle.entries(), library.entries());
    for format in [ShaderFormat::Dxil, ShaderFormat::Msl] {
        let error = library.code(&CodeRequest::new(format, "hit")).unwrap_err();
        assert_mentions(error, &["does not offer RAY_TRACING_PIPELINES"]);
    }
}

#[test]
fn what_a_ray_tracing_stage_cannot_do_is_refused_by_its_cause() {
    let source = r#"struct Padded { uint8_t small; uint large; }
        struct Smuggled { SpanMut<float> out; }
        [shader("miss")] void padded(inout uint x, uniform Padded args) { x = args.large; }
        [shader("miss")] void loose(inout uint x, uniform uint value) { x = value; }
        [shader("intersection")] void twice() { ReportHit(1, 0, 5u); ReportHit(2, 0, 1.5); }
        [shader("raygeneration")] void flags(uniform Args args) { uint x; TraceRay(args.scene, 3, 255, 0, 0, 0, ray(args), x); }
        [shader("raygeneration")] void forged(uniform Args args) {
            uint x;
            TraceRay(RaytracingAccelerationStructure.Handle(uint2(args.out[2])), 0, 255, 0, 0, 0, ray(args), x);
        }
        [shader("miss")] void smuggles(inout Smuggled payload) { payload.out[0] = 1; }"#;
    assert_mentions(
        compile(&format!("{COMMON} {source}")).unwrap_err(),
        &[
            "`padded` must take one plain `uniform` struct, and `Padded.large`",
            "`loose` must take one plain",
            "`twice` reports attributes of two types",
            "the ray flags 0x3 do not go together",
            "a handle that was made from data",
            "a span that was made from data",
        ],
    );
}

#[test]
fn depth_is_counted_only_where_rays_could_pass_it() {
    let stage = |stage: &str, name: &str, ray_type: u32, rest: &str| {
        let payload = if stage == "raygeneration" { "" } else { "inout uint own, float2 at," };
        format!(
            "[shader(\"{stage}\")] void {name}({payload} uniform Args args) {{
                uint x = 0; TraceRay(args.scene, 0, 255, {ray_type}, 0, 0, ray(args), x); {rest} }}"
        )
    };
    let stages = [
        stage("raygeneration", "start", 0, ""),
        stage("closesthit", "next", 1, "own = x;"),
        stage("closesthit", "deaf", 0, ""),
    ];
    let library =
        compile(&format!("{COMMON} {} [shader(\"miss\")] void miss(inout uint x) {{}}", stages.concat())).unwrap();
    let linked = |hit: &str, max_depth| {
        let stages = ["start", "miss", hit].map(|name| library.entry(name).unwrap());
        let mut group = HitShaders::default();
        group.closest_hit[0] = Some(2);
        link(&RayShaders { stages: &stages, misses: &[1], hit_groups: &[group] }, max_depth)
    };
    let [found, roomy, cut] = [None, Some(5), Some(1)].map(|most| linked("next", most).unwrap());
    assert_eq!((found.depth, found.ray_types, cut.depth), (2, 2, 1));
    assert_eq!(found, roomy);
    let branches = [found, cut].map(|linked| {
        let code = library.code(&CodeRequest::new(ShaderFormat::SpirV, "next").linked(&linked.links[2])).unwrap();
        rspirv::dr::load_bytes(code.as_hal().bytes).unwrap().disassemble().matches("OpBranchConditional").count()
    });
    assert_eq!(branches[1], branches[0] + 1);
    assert!(
        matches!(linked("deaf", Some(2)), Err(LinkError::Invalid(text)) if text.contains("never uses the payload"))
    );
}
