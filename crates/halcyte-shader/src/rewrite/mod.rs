//! Reads and edits source text where Slang's reflection is not enough.
//!
//! No edit adds or removes a line, so diagnostics still give the user's file and line.

mod divisors;
mod entry;
pub(crate) mod lex;
mod mend;
mod unmarked;
mod vectors;

use std::ops::Range;

pub(crate) use self::divisors::hide_divisors;
pub(crate) use self::entry::{Signature, called_entry};
use self::lex::{closing, matches_at, tokens};
pub(crate) use self::mend::mend;
pub(crate) use self::unmarked::mark_entries;
pub(crate) use self::vectors::{ROW_FAULT, merge_swizzles, split_rows};
use crate::reflect::Location;
use crate::source::{self, Sources};

/// Makes sure that the main file imports the module: without it, handles would use Slang's own bindings. Says whether it
/// already did.
pub(crate) fn import_module(sources: &mut Sources) -> bool {
    let tokens = tokens(&sources.main);
    let imports = (0..tokens.len()).any(|index| matches_at(&tokens, index, &["import", "halcyte", ";"]));
    if !imports {
        sources.append("import halcyte;");
    }
    imports
}

/// Where a word first comes, in any case.
pub(crate) fn find_word(sources: &Sources, word: &str) -> Option<Location> {
    sources.files().find_map(|(path, text)| {
        let line = tokens(text).iter().find(|token| token.text.eq_ignore_ascii_case(word))?.line(text);
        Some(Location { file: source::file_name(path).into(), line })
    })
}

/// Whether any file has one of these words outside its comments.
pub(crate) fn mentions(sources: &Sources, words: &[&str]) -> bool {
    let mut texts = sources.files().filter(|(_, text)| words.iter().any(|word| text.contains(word)));
    texts.any(|(_, text)| tokens(text).iter().any(|token| words.contains(&token.text)))
}

/// Whether any file has the attribute `vk::location`.
pub(crate) fn gives_locations(sources: &Sources) -> bool {
    let is_attribute =
        |run: &[lex::Token<'_>]| matches_at(run, 0, &[":", "location", "("]) || run[1].text == "vk_location";
    sources.files().any(|(_, text)| text.contains("location") && tokens(text).windows(3).any(is_attribute))
}

/// Where and how a field is declared.
pub(crate) struct Declaration {
    pub location: Location,
    pub row_major: bool,
}

/// Finds `field` in the first struct called `structure`.
pub(crate) fn find_field(sources: &Sources, structure: &str, field: &str) -> Option<Declaration> {
    sources.files().filter(|(_, text)| text.contains(structure)).find_map(|(path, text)| {
        let tokens = tokens(text);
        let start = (0..tokens.len()).find(|&index| matches_at(&tokens, index, &["struct", structure]))?;
        let open = (start..tokens.len()).find(|&index| tokens[index].text == "{")?;
        let end = closing(&tokens, open)?;
        let (mut index, mut row_major) = (open + 1, false);
        while index < end {
            match tokens[index].text {
                "(" | "[" | "{" => index = closing(&tokens, index)?,
                "row_major" => row_major = true,
                ";" => row_major = false,
                name if name == field && matches!(tokens[index + 1].text, ";" | "," | "[" | "=" | ":") => {
                    let location = Location { file: source::file_name(path).into(), line: tokens[index].line(text) };
                    return Some(Declaration { location, row_major });
                }
                _ => {}
            }
            index += 1;
        }
        None
    })
}

/// The first `row_major` that a type's or a macro's name stands for. A field's declaration does not show those.
pub(crate) fn find_row_major_alias(sources: &Sources) -> Option<Location> {
    sources.files().filter(|(_, text)| text.contains("row_major")).find_map(|(path, text)| {
        let tokens = tokens(text);
        let hidden = |pair: &&[lex::Token<'_>]| {
            pair[1].text == "row_major" && (pair[1].in_macro || matches!(pair[0].text, "typedef" | "=" | "<"))
        };
        let line = tokens.windows(2).find(hidden)?[1].line(text);
        Some(Location { file: source::file_name(path).into(), line })
    })
}

/// The first `#pragma pack_matrix(row_major)`.
pub(crate) fn find_row_major_pragma(sources: &Sources) -> Option<Location> {
    sources.files().filter(|(_, text)| text.contains("pack_matrix")).find_map(|(path, text)| {
        let is_pragma = |line: &str| line.replace([' ', '\t'], "").starts_with("#pragmapack_matrix(row_major");
        Some(Location { file: source::file_name(path).into(), line: text.lines().position(is_pragma)? as u32 + 1 })
    })
}

/// The struct that `structure` inherits from. Reflection leaves such a base, and its fields, out.
pub(crate) fn find_base(sources: &Sources, structure: &str) -> Option<String> {
    let files: Vec<_> = sources.files().map(|(_, text)| tokens(text)).collect();
    let after = |pattern: &[&str]| {
        files.iter().find_map(|tokens| {
            let index = (0..tokens.len()).find(|&index| matches_at(tokens, index, pattern))?;
            Some(tokens.get(index + pattern.len())?.text)
        })
    };
    after(&["struct", structure, ":"]).filter(|base| after(&["struct", base]).is_some()).map(String::from)
}

/// Replacements of byte ranges that do not overlap.
#[derive(Default)]
struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    fn insert(&mut self, at: usize, text: String) {
        self.0.push((at..at, text));
    }

    fn replace(&mut self, token: &lex::Token<'_>, text: String) {
        self.0.push((token.start..token.end(), text));
    }

    /// Removes tokens and keeps what lies between them, which may be a line break.
    fn remove(&mut self, tokens: &[lex::Token<'_>]) {
        self.0.extend(tokens.iter().map(|token| (token.start..token.end(), String::new())));
    }

    /// The edited text, if there are any edits.
    fn apply(mut self, text: &str) -> Option<String> {
        self.0.first()?;
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut done) = (String::new(), 0);
        for (range, replacement) in self.0 {
            result += text.get(done..range.start).unwrap_or("");
            result += &replacement;
            done = done.max(range.end);
        }
        Some(result + &text[done..])
    }
}
