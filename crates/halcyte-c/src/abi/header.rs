//! Writes `halcyte.h` from the declarations, and holds the checked-in one to it.

use std::ffi::c_void;
use std::fmt::Write;

use super::handle::KINDS;
use super::*;
use crate::logging::LogCallback;
use crate::submit::RecordCallback;

/// A type that C can name.
pub trait CType {
    /// Declares `name` as one.
    fn declare(name: &str) -> String;
}

macro_rules! c_types {
    ($($ty:ty => $c:literal,)+) => {$(
        impl CType for $ty {
            fn declare(name: &str) -> String {
                format!("{}{name}", $c)
            }
        }
    )+};
}

c_types! {
    u8 => "uint8_t ",
    u32 => "uint32_t ",
    i32 => "int32_t ",
    u64 => "uint64_t ",
    usize => "size_t ",
    f32 => "float ",
    f64 => "double ",
    Bool => "bool ",
    Text => "char const *",
    Bytes => "void const *",
    BytesMut => "void *",
    *mut c_void => "void *",
    LogCallback => "HalcyteLogCallback ",
    RecordCallback => "HalcyteRecordCallback ",
}

impl<T: CType> CType for In<T> {
    fn declare(name: &str) -> String {
        T::declare(&format!("const *{name}"))
    }
}

impl<T: CType> CType for Out<T> {
    fn declare(name: &str) -> String {
        T::declare(&format!("*{name}"))
    }
}

impl<T: CType, const N: usize> CType for [T; N] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{N}]"))
    }
}

impl<const N: usize> CType for Reserved<N> {
    fn declare(name: &str) -> String {
        <[u64; N]>::declare(name)
    }
}

impl<T: CEnum> CType for Enum<T> {
    fn declare(name: &str) -> String {
        format!("Halcyte{} {name}", T::NAME)
    }
}

impl<T: Object> CType for Handle<T> {
    fn declare(name: &str) -> String {
        format!("Halcyte{} {name}", KINDS[usize::from(T::KIND) - 1])
    }
}

pub struct Struct {
    pub doc: &'static [&'static str],
    pub name: &'static str,
    pub size: usize,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub doc: &'static [&'static str],
    pub name: &'static str,
    pub declaration: String,
    pub offset: usize,
}

fn comment(indent: &str, lines: &[&str]) -> String {
    if lines.is_empty() { String::new() } else { format!("{indent}/*{} */\n", lines.join(&format!("\n{indent} *"))) }
}

/// `OneMinusSrc` as `ONE_MINUS_SRC`.
fn upper_case(name: &str) -> String {
    let gap = |(index, letter): (usize, char)| if index > 0 && letter.is_uppercase() { "_" } else { "" };
    name.char_indices().map(|letter| format!("{}{}", gap(letter), letter.1.to_ascii_uppercase())).collect()
}

pub fn function(doc: &[&str], result: &str, name: &str, parameters: &[String]) -> String {
    let line =
        format!("{result}{name}({});", if parameters.is_empty() { "void".into() } else { parameters.join(", ") });
    let line = if line.len() > 120 { format!("{result}{name}(\n    {});", parameters.join(",\n    ")) } else { line };
    format!("\n{}{line}\n", comment("", doc))
}

/// C leaves the size of an enum to the compiler, so each is a `uint32_t` with constants.
fn constants(doc: &[&str], name: &str, lines: &[String]) -> String {
    format!("\n{}typedef uint32_t Halcyte{name};\nenum {{\n{}\n}};\n", comment("", doc), lines.join(",\n"))
}

pub fn enumeration(doc: &[&str], name: &str, first: usize, variants: &[&str]) -> String {
    let variants = ["Default"][..first].iter().chain(variants).enumerate();
    let line =
        |(value, variant): (_, &&str)| format!("    HALCYTE_{}_{} = {value}", upper_case(name), upper_case(variant));
    constants(doc, name, &variants.map(line).collect::<Vec<_>>())
}

pub fn statuses(codes: &[(&str, String)]) -> String {
    let line = |(value, (name, doc)): (usize, &(&str, String))| {
        let prefix = if value == 0 { "HALCYTE" } else { "HALCYTE_ERROR" };
        format!("{}    {prefix}_{} = {value}", comment("    ", &[doc]), upper_case(name))
    };
    constants(&[" What became of a call."], "Status", &codes.iter().enumerate().map(line).collect::<Vec<_>>())
}

fn all_structs() -> Vec<Struct> {
    sections().into_iter().flat_map(|(_, _, structs, _)| structs).collect()
}

/// The title, the enums, the structs and the functions of each.
fn sections() -> Vec<(&'static str, String, Vec<Struct>, String)> {
    use crate::*;
    let join = |lists: Vec<Vec<Struct>>| lists.into_iter().flatten().collect();
    let callbacks = "\ntypedef void (*HalcyteLogCallback)(HalcyteLogLevel level, char const *message, void *user);\n\
                     typedef HalcyteStatus (*HalcyteRecordCallback)(HalcyteEncoder encoder, void *user);\n";
    let features = halcyte::Features::all().iter_names().fold(String::from("\n"), |text, (name, feature)| {
        text + &format!("#define HALCYTE_FEATURE_{name} (UINT64_C(1) << {})\n", feature.bits().trailing_zeros())
    });
    vec![
        (
            "Errors and the log",
            status::codes() + &logging::enums() + callbacks,
            vec![],
            status::plain_functions() + &logging::functions(),
        ),
        ("Formats", format::enums(), vec![], String::new()),
        ("Devices", features + &device::enums(), device::structs(), device::functions() + &worker::functions()),
        ("Buffers", String::new(), buffer::structs(), buffer::functions()),
        ("Textures", texture::enums(), texture::structs(), texture::functions()),
        ("Samplers", sampler::enums(), sampler::structs(), sampler::functions()),
        ("Reflection", reflect::enums(), reflect::structs(), String::new()),
        ("Shaders", String::new(), shader::structs(), shader::functions()),
        (
            "Pipelines",
            vertex::enums() + &render_state::enums(),
            join(vec![args::structs(), vertex::structs(), render_state::structs(), pipeline::structs()]),
            pipeline::functions(),
        ),
        ("Encoders", String::new(), vec![], encoder::functions() + &readback::functions()),
        ("Render passes", pass::enums(), pass::structs(), pass::functions()),
        ("Draws", String::new(), draw::structs(), draw::plain_functions() + &draw::functions()),
        ("Submits and recordings", String::new(), submit::structs(), submit::functions()),
        ("Surfaces", surface::enums(), surface::structs(), surface::functions()),
    ]
}

fn header() -> std::result::Result<String, std::fmt::Error> {
    let mut text =
        format!("{}\n#define HALCYTE_VERSION {:?}\n\n", include_str!("preamble.h"), env!("CARGO_PKG_VERSION"));
    for kind in KINDS {
        writeln!(text, "typedef struct Halcyte{kind} {{ uint32_t id[2]; }} Halcyte{kind};")?;
    }
    text.push('\n');
    for Struct { name, .. } in all_structs() {
        writeln!(text, "typedef struct Halcyte{name} Halcyte{name};")?;
    }
    for (title, enums, structs, functions) in sections() {
        write!(text, "\n/* {:-<114} */\n{enums}", format!("---- {title} "))?;
        for Struct { doc, name, fields, .. } in structs {
            writeln!(text, "\n{}struct Halcyte{name} {{", comment("", doc))?;
            for Field { doc, declaration, .. } in fields {
                writeln!(text, "{}    {declaration};", comment("    ", doc))?;
            }
            text += "};\n";
        }
        text += &functions;
    }
    Ok(text + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n")
}

const INCLUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");

#[test]
fn the_header_is_what_the_source_declares() {
    let (path, header) = (format!("{INCLUDE}/halcyte.h"), header().unwrap());
    if std::env::var_os("HALCYTE_WRITE_HEADER").is_some() {
        std::fs::write(&path, &header).unwrap();
    }
    let found = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(found == header.replace("\r\n", "\n"), "halcyte.h is stale: run this test with HALCYTE_WRITE_HEADER=1");
}

#[test]
fn the_cpp_header_owns_each_kind_of_handle() {
    let header = std::fs::read_to_string(format!("{INCLUDE}/halcyte.hpp")).unwrap();
    for kind in KINDS {
        assert!(header.contains(&format!("HALCYTE_OWNED({kind},")), "{kind}");
    }
}

#[test]
#[cfg(unix)]
fn c99_and_cpp_lay_each_struct_out_as_rust_does_given_c_tools() {
    let mut source =
        String::from("#include <halcyte.h>\n#define SAME(name, a, b) typedef char name[a == b ? 1 : -1];\n");
    for Struct { name, size, fields, .. } in all_structs() {
        writeln!(source, "SAME(size_of_{name}, sizeof(Halcyte{name}), {size})").unwrap();
        for Field { name: field, offset, .. } in fields {
            writeln!(source, "SAME({field}_of_{name}_at, offsetof(Halcyte{name}, {field}), {offset})").unwrap();
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        let mut command = std::process::Command::new(compiler);
        command.args([standard, "-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I", INCLUDE]);
        let output = command.args(["-x", language]).arg(file.path()).output();
        halcyte_testing::given("c_tools", output.is_ok());
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// Each field keeps its place, and each struct that a program allocates keeps its size. Add new ones to `released.txt`.
#[test]
#[cfg(target_pointer_width = "64")]
fn no_struct_has_changed_since_it_was_released() {
    let structs = all_structs();
    for line in include_str!("released.txt").lines() {
        let mut words = line.split(' ');
        let (name, size) = words.next().map(|word| word.split_once('=').unwrap_or((word, ""))).unwrap();
        let now = structs.iter().find(|now| now.name == name).expect(name);
        assert!(size.is_empty() || size == now.size.to_string(), "the size of {name}");
        for (field, offset) in words.filter_map(|word| word.split_once('@')) {
            let found = now.fields.iter().find(|now| now.name == field).map(|now| now.offset.to_string());
            assert_eq!(found.as_deref(), Some(offset), "{name}.{field}");
        }
    }
}
