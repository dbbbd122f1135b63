//! Rewrites the swizzles and matrix rows that Slang 2026.12 gets wrong when they are assigned to.
//!
//! `.rgb` may also be a struct's field, and `[1]` an array's element. Only Slang knows, so it is asked.
//! `slang/faults.rs` tells when an edit is no longer needed.

use std::collections::BTreeMap;

use super::Splices;
use super::lex::{Token, closing, tokens};
use crate::source::Sources;

/// Gives the errors of compiling these sources.
type Diagnose<'a> = &'a dyn Fn(&Sources) -> String;

/// Calls `edit` for each file, with the type of the expression that ends before each token that `is_site` picks.
///
/// That expression is asked for a member that nothing has, and Slang's complaint names its type.
fn edit_typed(
    sources: &mut Sources,
    diagnose: Diagnose<'_>,
    is_site: impl Fn(&[Token<'_>], usize) -> bool,
    mut edit: impl FnMut(&[Token<'_>], &BTreeMap<usize, String>) -> Splices,
) -> bool {
    let files: Vec<_> = sources.files().map(|(path, text)| (path.to_owned(), text.to_owned())).collect();
    let replace =
        |sources: &mut Sources, path: &str, text: String| sources.text_mut(path).map(|old| *old = text.into());
    let mut changed = false;
    for (path, text) in files {
        let (tokens, mut types) = (tokens(&text), BTreeMap::new());
        let mut open: Vec<_> = (1..tokens.len()).filter(|&index| is_site(&tokens, index)).collect();
        // The first error in an expression hides the rest. What is never answered, the preprocessor leaves out.
        while !open.is_empty() {
            let (mut splices, mut probe, asked) = (Splices::default(), sources.clone(), open.len());
            open.iter().for_each(|&index| splices.insert(tokens[index].start, format!(".halcyte_{index}")));
            splices.apply(&text).and_then(|text| replace(&mut probe, &path, text));
            let errors = diagnose(&probe);
            let answers = errors.split("'halcyte_").filter_map(|rest| {
                let (index, ty) = rest.split_once("' is not a member of '")?;
                Some((index.parse::<usize>().ok()?, ty.split('\'').next()?.to_owned()))
            });
            // In a macro, a site may have several types, and is then left alone.
            for (index, ty) in answers {
                let known: &mut String = types.entry(index).or_insert_with(|| ty.clone());
                if known.split('<').next() != ty.split('<').next() {
                    known.clear();
                }
            }
            // The rest of a row of swizzles needs no answer once one is known to be of a vector.
            let mut known = 0;
            open.retain(|&index| {
                let follows = known + 2 == index && tokens[index].text == ".";
                if follows || types.get(&index).is_some_and(|ty| ty.starts_with("vector<")) {
                    known = index;
                }
                !follows && !types.contains_key(&index)
            });
            if open.len() == asked {
                break;
            }
        }
        changed |= edit(&tokens, &types).apply(&text).and_then(|text| replace(sources, &path, text)).is_some();
    }
    changed
}

/// The components that the swizzle after the dot at `index` names, if it reads as one.
fn swizzle(tokens: &[Token<'_>], index: usize) -> Option<Vec<usize>> {
    let name = tokens.get(index + 1).filter(|_| tokens[index].text == ".")?.text;
    let of = |letters: &str| name.chars().map(|letter| letters.find(letter)).collect::<Option<Vec<_>>>();
    of("xyzw").or_else(|| of("rgba")).filter(|components| components.len() <= 4)
}

/// Makes one swizzle of each swizzle of a swizzle. Assigning to `v.zyx.x`, Slang writes other components.
pub(crate) fn merge_swizzles(sources: &mut Sources, diagnose: Diagnose<'_>) -> bool {
    let is_site = |tokens: &[Token<'_>], index: usize| {
        let Some((first, _)) = swizzle(tokens, index).zip(swizzle(tokens, index + 2)) else { return false };
        // Fields called `a` or `b` are common, and a swizzle of one component is not, so it counts only if assigned to.
        let next: String = tokens[index + 4..].iter().take(3).map(|token| token.text).collect();
        let rest = next.trim_start_matches(['+', '-', '*', '/', '%', '&', '|', '^']);
        let is_assigned = (rest.starts_with('=') && !rest.starts_with("=="))
            || ["++", "--", "<<=", ">>="].iter().any(|operator| next.starts_with(operator));
        first.len() > 1 || is_assigned
    };
    edit_typed(sources, diagnose, is_site, |tokens, types| {
        let (mut splices, mut end) = (Splices::default(), 0);
        for (&start, _) in types.iter().filter(|(_, ty)| ty.starts_with("vector<")) {
            let Some(mut merged) = swizzle(tokens, start).filter(|_| start >= end) else { continue };
            end = start + 2;
            while let Some(next) = swizzle(tokens, end) {
                merged = next.iter().map(|&lane| merged.get(lane).copied().unwrap_or(0)).collect();
                end += 2;
            }
            splices.remove(&tokens[start + 2..end]);
            splices.replace(&tokens[start + 1], merged.iter().map(|&lane| char::from(b"xyzw"[lane])).collect());
        }
        splices
    })
}

/// What Slang says when it is to assign to a swizzle of a matrix's row in a buffer, or to pass that row as `inout`.
pub(crate) const ROW_FAULT: &str = "unhandled inst of a matrix address";

/// Makes those go through a property that takes one number at a time.
pub(crate) fn split_rows(sources: &mut Sources, diagnose: Diagnose<'_>) -> bool {
    let is_site = |tokens: &[Token<'_>], open: usize| {
        let Some(close) = (tokens[open].text == "[").then(|| closing(tokens, open)).flatten() else { return false };
        let is_argument = tokens.get(close + 1).is_some_and(|next| matches!(next.text, "," | ")"));
        (swizzle(tokens, close + 1).is_some() || is_argument) && is_expression(&tokens[..open])
    };
    let mut count = 0;
    edit_typed(sources, diagnose, is_site, |tokens, types| {
        let (mut splices, mut properties) = (Splices::default(), String::new());
        for (&open, ty) in types {
            let Some((shape, close)) = ty.strip_prefix("matrix<").zip(closing(tokens, open)) else { continue };
            let columns = shape.split([',', '>']).nth(2).and_then(|columns| columns.trim().parse().ok());
            let chosen = swizzle(tokens, close + 1);
            let Some(lanes) =
                chosen.clone().or(columns.map(|columns| (0..columns).collect())).filter(|lanes| lanes.len() > 1)
            else {
                continue;
            };
            count += 1;
            splices.remove(if chosen.is_some() { &tokens[close + 1..close + 3] } else { &[] });
            splices.insert(tokens[close].end(), format!(".halcyte_row{count}"));
            let read: Vec<_> = lanes.iter().map(|lane| format!("this[{lane}]")).collect();
            let write: String =
                read.iter().enumerate().map(|(index, lane)| format!("{lane} = newValue[{index}]; ")).collect();
            let (ty, read) = (format!("vector<halcyte_T, {}>", lanes.len()), read.join(", "));
            properties += &format!(
                " extension<halcyte_T, let halcyte_N : int> vector<halcyte_T, halcyte_N> {{ property {ty} halcyte_row{count} \
                 {{ [ForceInline] get {{ return {ty}({read}); }} [ForceInline] set {{ {write}}} }} }}"
            );
        }
        let last = tokens.iter().rfind(|token| !token.in_macro).filter(|_| !properties.is_empty());
        last.inspect(|last| splices.insert(last.end(), properties));
        splices
    })
}

/// Whether these tokens end in an expression, and not in the name that a declaration declares.
fn is_expression(mut tokens: &[Token<'_>]) -> bool {
    let mut depth = 0;
    while let Some((last, rest)) = tokens.split_last().filter(|(last, _)| depth > 0 || last.text == "]") {
        depth += i32::from(last.text == "]") - i32::from(last.text == "[");
        tokens = rest;
    }
    matches!(tokens, [.., before, name] if name.is_word() && (matches!(before.text, "return" | "else") || !(before.is_word() || before.text == ">")))
}
