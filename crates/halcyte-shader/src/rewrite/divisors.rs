//! Hides divisors from Slang 2026.12, which refuses some that it only guesses to be zero.
//!
//! To propagate constants, it takes a variable for its first value until it meets a second. It reports a division by zero
//! on that guess, as for `x % (k - 1)` in a loop that counts from 1, and the error cannot be turned off. `slang/faults.rs`
//! tells when this is no longer needed.

use super::Splices;
use super::lex::{Token, closing, tokens};
use crate::source::{Sources, file_name};

const ERROR: &str = "error[E30002]";
/// A prefix, since that needs no end and so keeps the meaning of any macro after it.
const PLUS: &str = " + ";
/// Slang does not look into a call. The optimiser inlines it later.
const OPERATOR: &str = "\n#ifndef HALCYTE_PLUS\n#define HALCYTE_PLUS\n\
                        __prefix T operator+<T : __BuiltinIntegerType>(T value) { return value; }\n#endif\n";

/// Hides divisors until `attempt` succeeds. It gives nothing if `errors` have another cause, or a divisor is a literal zero.
pub(crate) fn hide_divisors<T>(
    mut sources: Sources,
    mut errors: String,
    mut attempt: impl FnMut(&mut Sources) -> Result<T, String>,
) -> Option<T> {
    loop {
        let (_, rest) = errors.split_once(ERROR)?.1.split_once("--> ")?;
        let (file, line) = rest.lines().next()?.rsplit_once(':')?.0.rsplit_once(':')?;
        let (file, line) = (file_name(file), line.parse().ok()?);
        // The line first, since an array's length cannot have a call. The error is elsewhere if the division was inlined.
        if !hide(&mut sources, |path, at| (file_name(path), at) == (file, line)) && !hide(&mut sources, |_, _| true) {
            return None;
        }
        match attempt(&mut sources) {
            Ok(result) => return Some(result),
            Err(next) => errors = next,
        }
    }
}

/// Hides the divisors on the lines that `is_wanted` picks, and says whether any was not hidden yet.
fn hide(sources: &mut Sources, is_wanted: impl Fn(&str, u32) -> bool) -> bool {
    let edit = |(path, text): (&str, &str)| {
        let (tokens, mut splices) = (tokens(text), Splices::default());
        for index in 1..tokens.len() {
            let is_division = matches!(tokens[index].text, "/" | "%") && tokens[index - 1].text != "operator";
            if is_division && is_wanted(path, tokens[index].line(text)) {
                hide_one(text, &tokens, index, &mut splices);
            }
        }
        Some((path.to_owned(), splices.apply(text)? + OPERATOR))
    };
    let edited: Vec<_> = sources.files().filter_map(edit).collect();
    for (path, text) in &edited {
        sources.text_mut(path).into_iter().for_each(|old| *old = text.as_str().into());
    }
    !edited.is_empty()
}

fn hide_one(text: &str, tokens: &[Token<'_>], division: usize, splices: &mut Splices) -> Option<()> {
    let assigns = tokens.get(division + 1)?.text == "=";
    let first = division + 1 + usize::from(assigns);
    let (start, end) = (tokens[first - 1].end(), if assigns { expression_end(tokens, first)? } else { first + 1 });
    let is_literal = end == first + 1 && tokens[first].text.starts_with(|c: char| c.is_ascii_digit());
    if is_literal || text[start..].starts_with(PLUS) {
        return None;
    }
    splices.insert(start, PLUS.into());
    if assigns {
        splices.insert(tokens.get(first)?.start, "(".into());
        splices.insert(tokens[end].start, ")".into());
    }
    Some(())
}

/// The token after the right side of an assignment, unless a macro ends first.
fn expression_end(tokens: &[Token<'_>], first: usize) -> Option<usize> {
    let mut index = first;
    loop {
        let token = tokens.get(index).filter(|token| token.in_macro == tokens[first - 1].in_macro)?;
        match token.text {
            "define" if token.in_macro => return None,
            ";" | "," | ")" | "]" | "}" => return Some(index),
            "(" | "[" | "{" => index = closing(tokens, index)? + 1,
            _ => index += 1,
        }
    }
}
