//! The listing of the public API in `api/`, and the check that nothing leaves it.
//!
//! A line is one thing that a user may rely on. What cannot grow without a break, such as an exhaustive enum or the
//! required methods of a trait, stands whole on one line, so that growing it removes that line.
//!
//! The lines come from rustdoc's pages, which show what macros make and, unlike its JSON, need no nightly compiler.

use std::{collections::BTreeSet, fs, path::Path};

use crate::{Result, cargo::root};

type Lines = BTreeSet<String>;

/// What to do about public items that are not listed yet.
#[derive(Clone, Copy, PartialEq)]
pub enum New {
    Refuse,
    Add,
}

/// Compares the listings of `packages` with their pages in `docs`, and their features.
pub fn check_crates(docs: &Path, packages: &[&str], new: New) -> Result {
    let check = |package: &&str| {
        let (name, mut lines) = (package.replace('-', "_"), Lines::new());
        read_module(&docs.join(&name), &name, &mut lines)?;
        let manifest = fs::read_to_string(root().join("crates").join(package).join("Cargo.toml"))?;
        let table = manifest.lines().skip_while(|line| *line != "[features]").skip(1);
        let features = table.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once(" = "));
        lines.extend(features.map(|(feature, _)| format!("feature {feature}")));
        compare(package, &lines, new)
    };
    packages.iter().map(check).fold(Ok(()), Result::and)
}

/// Compares the listing of the Slang module with its `public` declarations, apart from the library's own names.
pub fn check_slang(new: New) -> Result {
    let mut lines = Lines::new();
    let module = root().join("crates/halcyte-shader/slang/halcyte");
    let parts = fs::read_dir(&module)?.map(|entry| entry.map(|entry| entry.path()));
    for path in parts.chain([Ok(module.with_extension("slang"))]) {
        let mut owner = String::new();
        for line in fs::read_to_string(path?)?.lines() {
            let code = line.split("//").next().unwrap_or_default();
            // A macro that stands alone in a type declares a public member.
            let start = code.find("public ").or(code.starts_with("    HALCYTE_").then_some(0));
            let Some(start) = start.filter(|_| !code.ends_with('\\')) else { continue };
            let declaration = code[start..].split(['{', ';']).next().unwrap_or_default().trim();
            if line.starts_with(' ') {
                lines.insert(format!("{owner}: {declaration}"));
            } else {
                owner = declaration.into();
                lines.insert(owner.clone());
            }
        }
    }
    lines.retain(|line| !line.contains("halcyte_"));
    compare("slang", &lines, new)
}

fn compare(name: &str, lines: &Lines, new: New) -> Result {
    let path = root().join("api").join(format!("{name}.txt"));
    let listed: Lines = fs::read_to_string(&path).unwrap_or_default().lines().map(String::from).collect();
    let (gone, added): (Vec<_>, Vec<_>) = (listed.difference(lines).collect(), lines.difference(&listed).collect());
    if !gone.is_empty() {
        gone.iter().for_each(|line| eprintln!("- {line}"));
        return Err(
            format!("{} lines of api/{name}.txt no longer hold, which would break its users", gone.len()).into()
        );
    }
    if new == New::Add {
        fs::write(path, lines.iter().map(|line| format!("{line}\n")).collect::<String>())?;
    } else if !added.is_empty() {
        added.iter().for_each(|line| eprintln!("+ {line}"));
        return Err(
            format!("api/{name}.txt lacks these. If they are to be kept for good, run `cargo xtask api`").into()
        );
    }
    Ok(())
}

fn read_module(dir: &Path, module: &str, lines: &mut Lines) -> Result {
    for entry in fs::read_dir(dir).map_err(|error| format!("{}: {error}", dir.display()))? {
        let path = entry?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        match file.split('.').collect::<Vec<_>>()[..] {
            [inner] => read_module(&path, &format!("{module}::{inner}"), lines)?,
            ["index", "html"] => {
                lines.extend(facts(&fs::read_to_string(&path)?).map(|fact| format!("{module}: {fact}")))
            }
            [_, item, "html"] => {
                lines.extend(facts(&fs::read_to_string(&path)?).map(|fact| format!("{module}::{item}: {fact}")));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Sections of a page that repeat other pages, or follow from the language's rules.
const REPEATS: [&str; 3] = ["deref-methods", "blanket-implementations", "implementors"];
/// Traits that the compiler implements and no user names.
const UNNAMED: [&str; 4] = ["Freeze for", "UnsafeUnpin for", "UnwindSafe for", "StructuralPartialEq for"];

/// What one page declares. A page that only redirects declares nothing.
fn facts(page: &str) -> impl Iterator<Item = String> {
    let (mut facts, mut required) = (Vec::new(), Vec::new());
    let sections = page.split("<h2 id=\"").skip(1).filter(|section| !REPEATS.iter().any(|id| section.starts_with(id)));
    for element in sections.flat_map(|section| section.split(" id=\"").skip(1)) {
        let tag = element.split('>').next().unwrap_or_default();
        let (kind, name) = tag.split('"').next().and_then(|id| id.split_once(['.', '-'])).unwrap_or_default();
        let code = match kind {
            _ if tag.contains("trait-impl") && kind != "associatedtype" => None,
            "structfield" | "reexport" => between(element, "<code>", "</code>"),
            "variant" if name.contains(".field.") => {
                between(element, "<code>", "</code>").map(|field| format!("{name} {field}"))
            }
            "variant" | "method" | "tymethod" | "associatedconstant" | "associatedtype" | "impl" => {
                between(element, "class=\"code-header\">", "</h")
            }
            _ => None,
        };
        required.extend((kind == "tymethod").then_some(name));
        facts.extend(code.filter(|code| !UNNAMED.iter().any(|name| code.contains(name))));
    }
    if let Some(declaration) = between(page, "item-decl\">", "</pre>") {
        let head = declaration.split(" {").next().unwrap_or_default();
        facts.push(if head.contains("trait ") {
            format!("{head} requires [{}]", required.join(", "))
        } else if head.contains("#[non_exhaustive]") || declaration.contains("/* private fields */") {
            head.into()
        } else {
            declaration
        });
    }
    facts.into_iter()
}

/// The text between two marks, on one line however rustdoc has wrapped it.
fn between(html: &str, start: &str, end: &str) -> Option<String> {
    let html = html.split_once(start)?.1.split(end).next()?.replace("<div", " <div").replace("</div>", " ");
    let text: String = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect();
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&#39;", "'"), ("&quot;", "\""), ("&amp;", "&"), ("ⓘ", "")];
    let text = entities.iter().fold(text, |text, (entity, plain)| text.replace(entity, plain));
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(line.replace("( ", "(").replace(", )", ")").replace(", }", " }").trim_end_matches(',').into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(declaration: &str, members: &[(&str, &str)]) -> Lines {
        let member = |(id, code): &(&str, &str)| format!("<section id=\"{id}\"><h4 class=\"code-header\">{code}</h4>");
        let members: String = members.iter().map(member).collect();
        facts(&format!("<pre class=\"rust item-decl\"><code>{declaration}</code></pre><h2 id=\"all\">{members}"))
            .collect()
    }

    #[test]
    fn growth_that_would_break_a_user_removes_a_line_and_other_growth_does_not() {
        let (a, b) = (("variant.A", "A"), ("variant.B", "B"));
        assert!(!page("pub enum E { A }", &[a]).is_subset(&page("pub enum E { A, B }", &[a, b])));
        let open = |variants| format!("#[non_exhaustive] pub enum E {{ {variants} }}");
        assert!(page(&open("A"), &[a]).is_subset(&page(&open("A, B"), &[a, b])));

        let (old, head) = (("tymethod.f", "fn f(&amp;self)"), "pub trait T { .. }");
        assert!(page(head, &[old]).contains("fn f(&self)"));
        assert!(page(head, &[old]).is_subset(&page(head, &[old, ("method.g", "fn g()")])));
        assert!(!page(head, &[old]).is_subset(&page(head, &[old, ("tymethod.g", "fn g()")])));
    }
}
