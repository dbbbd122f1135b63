//! Finds the entry points of a file in which none has a `[shader]` attribute, as is usual in HLSL.

use halcyte_hal::Stage;

use super::Splices;
use super::lex::{Token, closing, matches_at, tokens};
use crate::source::Sources;

/// Marks each function that nothing calls and whose attributes or outputs belong to a stage. `main` is in the stage that
/// the file's name gives.
pub(crate) fn mark_entries(sources: &mut Sources) {
    let mut tokens = tokens(&sources.main);
    if (0..tokens.len()).any(|index| matches_at(&tokens, index, &["[", "shader", "("])) {
        return;
    }
    tokens.retain(|token| !token.in_macro);
    let (mut splices, mut start, mut index) = (Splices::default(), 0, 0);
    while let Some(token) = tokens.get(index) {
        let end =
            if matches!(token.text, "(" | "[" | "{") { closing(&tokens, index).unwrap_or(tokens.len()) } else { index };
        if token.text == "{"
            && let Some(stage) = stage(sources, &tokens, &tokens[start..index], &tokens[index..end])
        {
            let name = if stage == Stage::Task { "amplification".into() } else { format!("{stage:?}").to_lowercase() };
            splices.insert(tokens[start].start, format!("[shader(\"{name}\")] "));
        }
        index = end + 1;
        start = if matches!(token.text, ";" | "{") { index } else { start };
    }
    if let Some(text) = splices.apply(&sources.main) {
        sources.main = text.into();
    }
}

/// Whether a word starts with `prefix`, which is in lower case.
fn has(tokens: &[Token<'_>], prefix: &str) -> bool {
    tokens.iter().any(|token| token.text.to_lowercase().starts_with(prefix))
}

/// `head` is all of a declaration that comes before its `body`.
fn stage(sources: &Sources, file: &[Token<'_>], head: &[Token<'_>], body: &[Token<'_>]) -> Option<Stage> {
    let mut first = 0;
    while head.get(first)?.text == "[" {
        first = closing(head, first)? + 1;
    }
    let (attributes, signature) = head.split_at(first);
    let open = signature.iter().position(|token| token.text == "(")?;
    let ([.., result, name], close) = (&signature[..open], closing(signature, open)?) else { return None };
    let is_call = |pair: &[Token<'_>]| {
        pair[1].text == name.text
            && pair[2].text == "("
            && (!pair[0].is_word() || matches!(pair[0].text, "return" | "else"))
    };
    if !result.is_word() || file.windows(3).any(is_call) {
        return None;
    }
    if let Some(stage) = sources.stage().filter(|_| name.text == "main") {
        return Some(stage);
    }
    if has(attributes, "numthreads") {
        let others = [(has(attributes, "outputtopology"), Stage::Mesh), (has(body, "dispatchmesh"), Stage::Task)];
        return Some(others.iter().find(|other| other.0).map_or(Stage::Compute, |other| other.1));
    }
    let parameters = signature[open + 1..close].split(|token| token.text == ",");
    let written = parameters.filter(|parameter| parameter.iter().any(|token| token.text == "out")).flatten();
    let mut outputs: Vec<_> = written.chain([result]).chain(&signature[close..]).copied().collect();
    let members = |ty: &Token<'_>| {
        let start = (0..file.len()).find(|&index| matches_at(file, index, &["struct", ty.text, "{"]))?;
        Some(&file[start..closing(file, start + 2)?])
    };
    outputs.extend(outputs.iter().filter_map(members).flatten().copied().collect::<Vec<_>>());
    let is_tessellation = ["domain", "outputcontrolpoints"].iter().any(|attribute| has(attributes, attribute));
    match (has(&outputs, "sv_target") || has(&outputs, "sv_depth"), has(&outputs, "sv_position")) {
        (true, _) => Some(Stage::Fragment),
        (_, has_position) => (has_position && !is_tessellation).then_some(Stage::Vertex),
    }
}
