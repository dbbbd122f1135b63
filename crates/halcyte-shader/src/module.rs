//! The built-in Slang modules, which are part of this crate so that they always match the host code.

/// The folder that the compiler finds the module in. No such folder is on disk.
pub(crate) const FOLDER: &str = "<halcyte>";

/// The files that can be imported. The first includes those that are not here.
pub(crate) const MODULES: [&str; 3] = ["halcyte.slang", "halcyte_collectives.slang", "halcyte_formats.slang"];

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../slang/", $name)))),*] };
}

pub(crate) const FILES: &[(&str, &str)] = &files![
    "halcyte.slang",
    "halcyte_atomics.slang",
    "halcyte_checks.slang",
    "halcyte_collectives.slang",
    "halcyte_cooperative.slang",
    "halcyte_formats.slang",
    "halcyte_markers.slang",
    "halcyte_refs.slang",
    "halcyte_span.slang",
    "halcyte_textures.slang",
];

/// Whether a file that the compiler names in its output is one of the module's.
pub(crate) fn owns(path: &str) -> bool {
    FILES.iter().any(|file| crate::source::file_name(path).starts_with(file.0))
}

/// The text of the module's file `name`, for a compile with these arguments of `slangc`.
///
/// Macros from `-D` reach every module, and a user's `N` or `T` would replace this one's own names. So it undefines them.
pub(crate) fn file(name: &str, arguments: &[String]) -> Option<String> {
    let text = FILES.iter().find(|file| file.0 == name)?.1;
    let macros = arguments.iter().filter_map(|argument| argument.strip_prefix("-D")?.split(['=', '(']).next());
    let foreign = macros.filter(|defined| MODULES.contains(&name) && !defined.starts_with("HALCYTE_"));
    Some(foreign.map(|defined| format!("#undef {defined}\n")).collect::<String>() + "#line 1\n" + text)
}
