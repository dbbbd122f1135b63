//! Each fault of Slang's that is mended here has a test, which fails once the mend can be deleted.

use std::sync::Arc;

use super::{Slang, arguments, locate};
use crate::source::Sources;
use crate::spirv::{Capability, Glsl, Module, Op};
use crate::worker::Caller;
use crate::{Compiler, CompilerOptions, rewrite};

struct NoFiles;

impl Caller for NoFiles {
    fn read(&self, _: &str) -> Option<String> {
        None
    }

    fn begin_entry(&self, _: &str) {}
}

#[test]
fn slang_still_has_the_faults_that_are_mended_in_its_code_and_its_swizzles() {
    let slang = Slang::load(&locate(None).unwrap()).unwrap();
    let compile = |source: &str| {
        slang
            .compile(&Sources::new("a.slang", source), &arguments(&Default::default(), false), &[], Arc::new(NoFiles))
            .code(0)
    };
    let kernel = |element: &str, body: &str| {
        compile(&format!(
            "RWStructuredBuffer<{element}> o; void twice(inout float3 row) {{ row *= 2; }}
            [shader(\"compute\"), numthreads(1, 1, 1)] void main(uint id: SV_GroupIndex) {{ {body} }}"
        ))
    };
    let is_valid = |element, body| slang.tools.is_valid(&kernel(element, body).unwrap());
    let module = |element, body| Module::parse(&kernel(element, body).unwrap()).ok().unwrap();
    assert!(is_valid("float4", "o[0].bgr = o[1].xyz;"), "nothing is wrong with this");

    assert!(!is_valid("float4", "var v = o[0]; v.rgb.bgr = float3(7, 8, 9); o[0] = v;"), "rewrite::merge_swizzles");
    assert!(!is_valid("double", "o[0] = bool(o[1]) ? 7 : 3;"), "harden::prepare::widen_zeros");
    let falls = "uint v = o[0]; switch (id) { case 0: v += 100; case 1: break; default: v = 3; } o[id] = v;";
    assert!(!is_valid("uint", falls), "harden::fallthrough");

    let mad = module("int", "o[0] = mad(o[1], o[2], o[3]);");
    assert!(mad.code().any(|inst| mad.glsl(inst) == Some(Glsl::Fma)), "the `Fma` of integers in harden::arithmetic");
    let size = module("uint", "o[0] = abs(o[1]);");
    assert!(size.code().any(|inst| size.glsl(inst) == Some(Glsl::SAbs)), "harden::prepare::keep_unsigned");
    let halves = module("uint", "o[0] = f32tof16(f16tof32(o[1]));");
    assert!(halves.code().any(|inst| inst.op == Op::FConvert), "harden::packed");

    let guess = "for (uint k = 1; k < o[0]; k++) o[k] = 100 % (k - 1);";
    assert!(kernel("uint", guess).unwrap_err().contains("divide by zero"), "rewrite::hide_divisors");

    let row = "import halcyte; struct A { SpanMut<float3x3> m; }
        [shader(\"compute\"), numthreads(1, 1, 1)] void main(uniform A a) { a.m[0][2].zx = a.m[1][0].xy; }";
    assert!(compile(row).unwrap_err().contains(rewrite::ROW_FAULT), "rewrite::split_rows");
    let sized = "[shader(\"vertex\")] void main([[vk::builtin(\"PointSize\")]] out float size: PSIZE) { size = 2; }";
    let hidden = sized.replace("builtin", "BUILTIN");
    let has_size = |source: &str| {
        let module = Module::parse(&compile(&format!("#define BUILTIN builtin\n{source}")).unwrap()).ok().unwrap();
        module.all(Op::Variable).iter().any(|variable| module.built_in(variable.id).is_some())
    };
    assert!(has_size(sized) && !has_size(&hidden), "rewrite::mend::builtin_as_semantic");
    let sample =
        compile("[shader(\"fragment\")] float4 main(sample float4 c: COLOR): SV_Target { return c; }").unwrap();
    let capabilities = Module::parse(&sample).ok().unwrap().capabilities;
    assert!(!capabilities.contains(&Capability::SampleRateShading), "the capability in harden::prepare");
}

/// These run in a worker, since one is a crash. A macro hides each from `rewrite::mend`.
#[test]
fn slang_still_has_the_faults_that_are_mended_in_its_input() {
    let compile = |hidden: &str| {
        Compiler::new(CompilerOptions::default().no_cache()).compile("a.slang", &format!(
            "import halcyte;\n#define YES 1\n#define NO 0\n#define UNORM\n{hidden}\nstruct A {{ SpanMut<UNORM float> o; }}
            [shader(\"compute\"), numthreads(1, 1, 1)] void main(uniform A a) {{
            switch (TEST(a.o[0] > 0)) {{ case YES: a.o[0] = 1; break; case NO: a.o[0] = 2; break; }} }}"
        ))
    };
    compile("#define TEST int").unwrap();
    assert!(compile("#define TEST bool\n#define YES true\n#define NO false").is_err(), "switch_on_integer");
    assert!(compile("#define TEST int\n#define UNORM unorm").is_err(), "may_be_texel");
}
