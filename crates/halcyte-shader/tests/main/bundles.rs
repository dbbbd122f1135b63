//! Bundles: what they keep, and how damaged ones are refused.

use halcyte_shader::{CodeRequest, Error, Library, ShaderFormat, Stage, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::{assert_mentions, compiler};

pub const SOURCE: &str = include_str!("../fixtures/sample.slang");
pub const VERSION_1: &[u8] = include_bytes!("../fixtures/sample-v1.hcb");

const HEADER: usize = 32;

/// Gives an altered bundle the length and checksum that let it reach the parser.
fn reseal(mut bundle: Vec<u8>) -> Vec<u8> {
    let (len, checksum) = ((bundle.len() - HEADER) as u32, xxh3_128(&bundle[HEADER..]));
    bundle[12..16].copy_from_slice(&len.to_le_bytes());
    bundle[16..HEADER].copy_from_slice(&checksum.to_le_bytes());
    bundle
}

/// Everything public about a library's entry points and constants.
fn describe(library: &Library) -> String {
    let entries = library.entries().iter().map(|e| {
        format!(
            "{:?}",
            (&e.name, e.stage, &e.args, e.workgroup_size, e.uses_refs, e.features, &e.color_outputs, &e.varyings)
        )
    });
    entries.chain([format!("{:?}", library.constants())]).collect()
}

#[test]
fn a_bundle_gives_the_code_that_its_source_gives() {
    let source = compiler().compile("private/folder/sample.slang", SOURCE).unwrap();
    let bytes = source.to_bundle(&[ShaderFormat::SpirV]).unwrap();
    let bundle = Library::from_bundle(&bytes).unwrap();
    assert_eq!(describe(&bundle), describe(&source));
    assert!(!bytes.windows(7).any(|text| text == b"private"));

    let constants = [("WIDTH", Value::U32(32)), ("SCALE", Value::F32(3.0))];
    let request = |entry| CodeRequest::new(ShaderFormat::SpirV, entry);
    for request in
        [request("scale").constants(&constants), request("vertex_main"), request("fragment_main").batched(true)]
    {
        assert_eq!(bundle.code(&request).unwrap(), source.code(&request).unwrap());
    }
    assert_mentions(
        bundle.code(&CodeRequest::new(ShaderFormat::Msl, "scale")).unwrap_err(),
        &["no Msl code", "--target"],
    );
}

#[test]
fn a_bundle_tells_a_matrix_with_padded_columns_from_an_array() {
    let source = "@group(0) @binding(0) var<uniform> matrix: mat2x3f;
        @group(0) @binding(1) var<uniform> vectors: array<vec3f, 2>;
        @group(0) @binding(2) var<storage, read_write> out: vec3f;
        @compute @workgroup_size(1) fn main() { out = matrix[1] + vectors[1]; }";
    let bytes = compiler().compile("a.wgsl", source).unwrap().to_bundle(&[ShaderFormat::SpirV]).unwrap();
    let bundle = Library::from_bundle(&bytes).unwrap();
    let fields = bundle.entry("main").unwrap().args.as_ref().unwrap().fields();
    let ty = |name: &str| &fields.iter().find(|field| field.name == name).unwrap().ty;
    let found = ["matrix", "vectors"].map(|name| format!("{} of {} bytes", ty(name), ty(name).size()));
    assert_eq!(found, ["float3x2 of 32 bytes", "float3[2] of 32 bytes"]);
}

#[test]
fn a_version_1_bundle_still_loads() {
    let bundle = Library::from_bundle(VERSION_1).unwrap();
    assert_eq!(describe(&bundle), describe(&compiler().compile("sample.slang", SOURCE).unwrap()));
    let code = bundle.code(&CodeRequest::new(ShaderFormat::SpirV, "scale").constants(&[("WIDTH", 16.into())])).unwrap();
    assert_eq!(code.workgroup_size(), [16, 1, 1]);
}

#[test]
fn a_bundle_is_told_from_source_by_its_content() {
    let dir = tempfile::tempdir().unwrap();
    let (path, compiler) = (dir.path().join("sample.slang"), compiler());
    std::fs::write(&path, VERSION_1).unwrap();
    assert_eq!(compiler.load(&path).unwrap().entries().len(), 4);
    std::fs::write(&path, &VERSION_1[..5]).unwrap();
    assert_mentions(compiler.load(&path).unwrap_err(), &["sample.slang", "cut short"]);
    assert_eq!(compiler.runs(), 0);
}

#[test]
fn damage_and_later_versions_are_named() {
    let altered = |at: usize| {
        let mut bytes = VERSION_1.to_vec();
        bytes[at] += 2;
        Library::from_bundle(&bytes).unwrap_err()
    };
    assert!(matches!(altered(8), Error::BundleVersion { found: 3, supported: 2, .. }));
    assert_mentions(altered(HEADER + 4), &["checksum", "halcyte compile"]);
    assert_mentions(Library::from_bundle(&VERSION_1[..1000]).unwrap_err(), &["has 1000 bytes"]);
}

#[test]
fn endless_nesting_and_false_lengths_are_refused() {
    let bundle = |words: &[u32]| {
        reseal(VERSION_1[..HEADER].iter().copied().chain(words.iter().flat_map(|word| word.to_le_bytes())).collect())
    };
    // No name, no checks, and one nameless compute entry point whose `Args` is an array of arrays of arrays.
    let nested = [&[0, 0, 1, 0, 0, 1][..], &[3; 100_000]].concat();
    assert_mentions(Library::from_bundle(&bundle(&nested)).unwrap_err(), &["64 levels"]);
    assert_mentions(Library::from_bundle(&bundle(&[0, 0, u32::MAX])).unwrap_err(), &["limit is 65536"]);
    // A nameless struct whose one field is an array of 2^27 spans of floats.
    let huge = [0, 0, 1, 0, 0, 1, 4, 0, 1, 0, 3, 5, 0, 7, 0, 1 << 27, 0];
    assert_mentions(Library::from_bundle(&bundle(&huge)).unwrap_err(), &["at most 16 MiB"]);
}

/// How many times a test alters its file: `usual`, unless `HALCYTE_FUZZ_ROUNDS` asks for another number.
pub fn rounds(usual: usize) -> usize {
    std::env::var("HALCYTE_FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// Asks a library for all that it holds.
pub fn exercise(library: &Library) {
    let constants: Vec<_> = library.constants().iter().map(|constant| (&*constant.name, constant.default)).collect();
    for entry in library.entries() {
        assert!(entry.args_size() <= 32 << 20);
        entry.args.iter().for_each(|args| halcyte_shader::reflect::check(args, args).unwrap());
        let _ = library.entries()[0].check_feeds(entry);
        for format in [ShaderFormat::SpirV, ShaderFormat::Dxil, ShaderFormat::Msl] {
            let request = CodeRequest::new(format, &entry.name).constants(&constants);
            let _ = library.code(&request.batched(entry.stage == Stage::Vertex));
        }
    }
}

/// Overwrites, removes or repeats a few bytes, mostly among the first, which hold the reflection.
pub fn mutate(random: &mut fastrand::Rng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..4) {
        let end = if random.u8(..4) == 0 { bytes.len() - 8 } else { 2500.min(bytes.len() - 8) };
        let at = random.usize(HEADER..end);
        match random.u8(..6) {
            0 => bytes[at..at + 4].fill(0xff),
            1 => drop(bytes.drain(at..at + 4)),
            2 => drop(bytes.splice(at..at, original[at..].iter().copied().take(8))),
            3 => bytes[at] = random.u8(..13),
            _ => bytes[at] = random.u8(..),
        }
    }
    reseal(bytes)
}

#[test]
fn no_altered_bundle_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let rounds = rounds(1500);
    let libraries = (0..rounds).filter_map(|_| Library::from_bundle(&mutate(&mut random, VERSION_1)).ok());
    let percent = libraries.inspect(exercise).count() * 100 / rounds;
    assert!((5..95).contains(&percent), "{percent}% loaded, so the mutations miss the parser or the code after it");
}
