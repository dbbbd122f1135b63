//! The crate's modules use each other only in the order that the architecture page gives.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The code of a module's files, without comments.
fn code(path: PathBuf) -> String {
    if path.is_dir() {
        return std::fs::read_dir(path).unwrap().map(|entry| code(entry.unwrap().path())).collect();
    }
    let text =
        if path.extension().is_some_and(|it| it == "rs") { read_to_string(path).unwrap() } else { String::new() };
    text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

/// What follows each `prefix`: one name, or those of a group in braces.
fn names_after<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => words(&group[..group.find('}').unwrap()]).take(usize::MAX),
        None => words(rest).take(1),
    })
}

#[test]
fn each_module_uses_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = read_to_string(root.join("../../docs/architecture.md")).unwrap();
    let section = page.split("## Modules of `halcyte`").nth(1).unwrap().split("\n## ").next().unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    let order: Vec<_> = rows.flat_map(|row| words(row.split('|').nth(1).unwrap())).collect();

    let lib = code(root.join("src/lib.rs"));
    assert!(!lib.contains("::*"), "a glob hides which module an item is from");
    let declared =
        lib.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    let declared: BTreeSet<_> = declared.filter(|name| !["growth", "interleavings"].contains(name)).collect();
    assert_eq!(declared, order.iter().copied().collect());

    let source = |name| {
        code(root.join("src").join(name).with_extension(if root.join("src").join(name).is_dir() { "" } else { "rs" }))
    };
    let sources: Vec<_> = order.iter().map(source).collect();
    // The first module that has each item which the root exports, and each method which only the crate can call.
    let (mut items, mut methods) = (BTreeMap::new(), BTreeMap::new());
    let prefixes: Vec<_> = order.iter().map(|name| format!("use {name}::")).collect();
    for (rank, source) in sources.iter().enumerate().rev() {
        items.extend(names_after(&lib, &prefixes[rank]).chain([order[rank]]).map(|item| (item, rank)));
        methods.retain(|method, _| !names_after(source, "fn ").any(|name| name == *method));
        methods.extend(
            names_after(source, "    pub(crate) fn ").filter(|name| name.contains('_')).map(|name| (name, rank)),
        );
    }
    assert_eq!((order[items["Encoder"]], order[methods["write_pending"]]), ("encoder", "queue"));

    let mut upward = BTreeSet::new();
    for (rank, source) in sources.iter().enumerate() {
        let named = names_after(source, "crate::").filter_map(|name| items.get_key_value(name));
        let called = names_after(source, ".").filter_map(|name| methods.get_key_value(name));
        let later = named.chain(called).filter(|(_, other)| **other > rank);
        upward.extend(later.map(|(name, other)| format!("`{}` uses `{name}` of `{}`", order[rank], order[*other])));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
