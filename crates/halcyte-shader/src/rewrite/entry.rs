//! Finds calls of entry points.

use std::ops::Range;

use super::lex::{Token, closing, matches_at, tokens};
use crate::source::Sources;

/// An entry point's name and parameters.
pub(crate) struct Signature {
    pub name: String,
    pub parameters: usize,
    /// The name of the `uniform` one.
    pub args: Option<String>,
}

/// The first of `entries` that is called like an ordinary function, on which Slang 2026.12 crashes.
///
/// A kernel called `max` may well call the built-in `max`, so a call counts only if it is given some `Args`.
pub(crate) fn called_entry<'a>(sources: &Sources, entries: &'a [Signature]) -> Option<&'a str> {
    let is_args = |argument: &[Token<'_>]| matches!(argument, [only] if entries.iter().any(|entry| entry.args.as_deref() == Some(only.text)));
    sources.files().find_map(|(_, text)| {
        let tokens = tokens(text);
        (1..tokens.len()).find_map(|index| {
            let entry = entries.iter().find(|entry| matches_at(&tokens, index, &[&entry.name, "("]))?;
            let before = tokens[index - 1];
            let is_call = before.text != "." && (!before.is_word() || matches!(before.text, "return" | "else"));
            let arguments = split(&tokens, index + 1, closing(&tokens, index + 1)?);
            let fits = arguments.len() == entry.parameters
                && (arguments.is_empty() || arguments.iter().any(|range| is_args(&tokens[range.clone()])));
            (is_call && fits).then_some(&*entry.name)
        })
    })
}

/// What lies between the commas inside a pair of parentheses.
fn split(tokens: &[Token<'_>], open: usize, close: usize) -> Vec<Range<usize>> {
    let (mut parameters, mut start, mut depth) = (Vec::new(), open + 1, 0);
    for (at, token) in tokens.iter().enumerate().take(close).skip(open + 1) {
        match token.text {
            "(" | "[" | "<" => depth += 1,
            ")" | "]" | ">" => depth -= 1,
            "," if depth == 0 => parameters.push(std::mem::replace(&mut start, at + 1)..at),
            _ => {}
        }
    }
    if start < close {
        parameters.push(start..close);
    }
    parameters
}
