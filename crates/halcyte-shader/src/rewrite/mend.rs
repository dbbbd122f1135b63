//! Writes in another way what Slang 2026.12 gets wrong. `slang/faults.rs` tells when an edit is no longer needed.

use super::Splices;
use super::lex::{Token, closing, matches_at, tokens};

/// The text with its edits, if it needs any.
pub(crate) fn mend(text: &str) -> Option<String> {
    let (tokens, mut splices) = (tokens(text), Splices::default());
    for index in 1..tokens.len() {
        match tokens[index].text {
            "switch" => drop(switch_on_integer(&tokens, index, &mut splices)),
            "builtin" => drop(builtin_as_semantic(&tokens, index, &mut splices)),
            "unorm" | "snorm" if !may_be_texel(&tokens[..=index]) => splices.remove(&tokens[index..=index]),
            _ => {}
        }
    }
    splices.apply(text)
}

/// Slang crashes on a `switch` whose cases are `true` and `false`.
fn switch_on_integer(tokens: &[Token<'_>], switch: usize, splices: &mut Splices) -> Option<()> {
    let close = closing(tokens, switch + 1)?;
    let (mut index, end, mut labels) = (close + 2, closing(tokens, close + 1)?, Vec::new());
    while index < end {
        if matches_at(tokens, index, &["switch", "("]) {
            index = closing(tokens, closing(tokens, index + 1)? + 1)?;
        } else if ["true", "false"].iter().any(|label| matches_at(tokens, index, &["case", label, ":"])) {
            labels.push(tokens[index + 1]);
        }
        index += 1;
    }
    labels.first()?;
    splices.insert(tokens[switch + 1].start, "(int".into());
    splices.insert(tokens[close].end(), ")".into());
    labels.iter().for_each(|label| splices.replace(label, u8::from(label.text == "true").to_string()));
    Some(())
}

/// Slang passes over DXC's `[[vk::builtin("PointSize")]]`, and makes a varying of what it marks.
fn builtin_as_semantic(tokens: &[Token<'_>], word: usize, splices: &mut Splices) -> Option<()> {
    let start =
        word.checked_sub(5).filter(|&start| matches_at(tokens, start, &["[", "[", "vk", ":", ":", "builtin", "("]))?;
    let semantic = match tokens.get(word + 2)?.text.trim_matches('"') {
        "BaseVertex" => "StartVertexLocation",
        "BaseInstance" => "StartInstanceLocation",
        name => name,
    };
    let end = closing(tokens, start)?;
    let colon = (end..tokens.len())
        .find(|&index| matches!(tokens[index].text, ":" | ";" | "," | ")"))
        .filter(|&index| tokens[index].text == ":")?;
    splices.replace(
        tokens.get(colon + 1).filter(|_| semantic.chars().all(char::is_alphanumeric))?,
        format!("SV_{semantic}"),
    );
    splices.remove(&tokens[start..=end]);
    Some(())
}

/// `unorm` says something only of a texture's texels. In a struct or a span, Slang fails on it with an internal error.
fn may_be_texel(tokens: &[Token<'_>]) -> bool {
    match tokens {
        [.., this] if this.in_macro => true,
        [.., name, open, _] if open.text == "<" => !["Span", "SpanMut", "SpanRef", "cast"].contains(&name.text),
        [.., before, _] => !matches!(before.text, "{" | ";" | "}" | "public"),
        _ => true,
    }
}
