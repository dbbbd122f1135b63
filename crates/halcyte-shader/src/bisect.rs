//! Finds the line behind a failure that names none, by compiling the shader with fewer and fewer statements.

use std::ops::Range;

use crate::reflect::Location;
use crate::rewrite::lex::{Token, closing, tokens};
use crate::source::{self, Sources};

/// What compiling a cut-down shader showed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Probe {
    Compiles,
    /// It fails as the whole shader does.
    Fails,
    /// Cutting it down broke it in another way.
    Unclear,
}

/// The statement with which `sources` start to fail. If that needs a statement of an earlier function, that one comes
/// first.
pub(crate) fn culprits(sources: &Sources, mut probe: impl FnMut(Sources) -> Probe) -> Vec<Location> {
    let outline = Outline::new(sources);
    let all = outline.statements.len();
    let Some(last) = first_failing(all, |count| probe(outline.keep(|index| index < count))) else { return Vec::new() };
    let function = outline.statements[last].function;
    let start = outline.statements.partition_point(|statement| statement.function < function);
    let earlier =
        first_failing(start, |count| probe(outline.keep(|index| index < count || (start..=last).contains(&index))));
    earlier.into_iter().chain([last]).map(|index| outline.location(index)).collect()
}

/// The index of the statement without which it compiles and with which it fails, given that it fails with `all`.
fn first_failing(all: usize, mut probe: impl FnMut(usize) -> Probe) -> Option<usize> {
    let (mut good, mut bad, mut outcome) = (0, all, Probe::Compiles);
    if all == 0 || probe(0) != Probe::Compiles {
        return None;
    }
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        match probe(middle) {
            Probe::Fails => bad = middle,
            other => (good, outcome) = (middle, other),
        }
    }
    (outcome == Probe::Compiles).then_some(good)
}

/// The functions and statements of every file, with imports first, and a block's statements after its own.
struct Outline<'a> {
    sources: &'a Sources,
    files: Vec<File<'a>>,
    functions: Vec<Function>,
    statements: Vec<Statement>,
}

struct File<'a> {
    path: &'a str,
    text: &'a str,
    tokens: Vec<Token<'a>>,
}

struct Function {
    file: usize,
    /// The closing brace, if the function must return a value.
    returns_at: Option<usize>,
}

struct Statement {
    function: usize,
    tokens: Range<usize>,
}

impl<'a> Outline<'a> {
    fn new(sources: &'a Sources) -> Self {
        let mut outline = Self { sources, files: Vec::new(), functions: Vec::new(), statements: Vec::new() };
        for (path, text) in sources.files().skip(1).chain(sources.files().take(1)) {
            let tokens: Vec<_> = tokens(text).into_iter().filter(|token| !token.in_macro).collect();
            outline.add_functions(&tokens);
            outline.files.push(File { path, text, tokens });
        }
        outline
    }

    fn add_functions(&mut self, tokens: &[Token<'_>]) -> Option<()> {
        // The words of the current declaration that lie outside brackets.
        let (mut index, mut head) = (0, Vec::new());
        while let Some(token) = tokens.get(index) {
            let has = |words: &[&str]| head.iter().any(|word| words.contains(word));
            match token.text {
                "{" if !has(&["struct", "class", "interface", "extension", "namespace"]) => {
                    let end = closing(tokens, index)?;
                    if has(&["("]) && !has(&["=", "__subscript", "property"]) {
                        self.add_statements(tokens, index + 1..end);
                        let returns_at = (!has(&["void", "__init"]) && (!has(&["func"]) || has(&["-"]))).then_some(end);
                        self.functions.push(Function { file: self.files.len(), returns_at });
                    }
                    (index, head) = (end, Vec::new());
                }
                "{" | "}" | ";" => head.clear(),
                "[" => index = closing(tokens, index)?,
                "(" => {
                    head.push("(");
                    index = closing(tokens, index)?;
                }
                word => head.push(word),
            }
            index += 1;
        }
        Some(())
    }

    fn add_statements(&mut self, tokens: &[Token<'_>], body: Range<usize>) -> Option<()> {
        // The statement that is open in each enclosing block, and in this one.
        let (mut outer, mut open, mut index) = (Vec::new(), None, body.start);
        while index < body.end {
            let text = tokens[index].text;
            if text == "}" {
                open = Some(outer.pop()?);
            }
            let statement = *open.get_or_insert_with(|| {
                self.statements.push(Statement { function: self.functions.len(), tokens: index..index });
                self.statements.len() - 1
            });
            let is_initializer = text == "{" && matches!(tokens[index - 1].text, "=" | "return");
            if is_initializer || matches!(text, "(" | "[") {
                index = closing(tokens, index)?;
            }
            index += 1;
            let range = &mut self.statements[statement].tokens;
            range.end = index;
            let goes_on = match tokens.get(index)?.text {
                "else" | "catch" | ";" => true,
                "while" => tokens[range.clone()].iter().take(8).any(|token| token.text == "do"),
                _ => false,
            };
            match text {
                "{" if !is_initializer => outer.push(open.take()?),
                ";" | "}" if !goes_on => open = None,
                _ => {}
            }
        }
        Some(())
    }

    /// The sources with spaces in place of every other statement.
    fn keep(&self, kept: impl Fn(usize) -> bool) -> Sources {
        let mut texts: Vec<_> = self.files.iter().map(|file| file.text.as_bytes().to_vec()).collect();
        for (_, statement) in self.statements.iter().enumerate().filter(|(index, _)| !kept(*index)) {
            let file = self.functions[statement.function].file;
            for token in &self.files[file].tokens[statement.tokens.clone()] {
                texts[file][token.start..token.end()].fill(b' ');
            }
        }
        for &Function { file, returns_at } in self.functions.iter().rev() {
            if let Some(at) = returns_at.map(|brace| self.files[file].tokens[brace].start) {
                texts[file].splice(at..at, *b"return {};");
            }
        }
        let mut sources = self.sources.clone();
        for (text, cut) in sources.imports.values_mut().flatten().chain([&mut sources.main]).zip(texts) {
            *text = String::from_utf8_lossy(&cut).into();
        }
        sources
    }

    fn location(&self, statement: usize) -> Location {
        let statement = &self.statements[statement];
        let file = &self.files[self.functions[statement.function].file];
        Location {
            file: source::file_name(file.path).into(),
            line: file.tokens[statement.tokens.start].line(file.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "struct S { int list[2] = { 1, 2 };
        int get() { int a[2] = { 3, 4 };
            return inner; } }
        [shader(\"compute\")] void main(uniform Args args) {
            if (x) { one(); } else for (;;) {
                do { two(); }
                while (y);
                deep(); }
            last(); }";

    fn lines(needs: &[&str]) -> Vec<u32> {
        let probe = |sources: Sources| {
            let count = |text| sources.main.matches(text).count();
            assert!(count("{") == count("}") && count("do") == count("while") && count("{ 1, 2 }") == 1);
            if needs.iter().all(|word| count(word) > 0) { Probe::Fails } else { Probe::Compiles }
        };
        culprits(&Sources::new("a", SOURCE), probe).iter().map(|location| location.line).collect()
    }

    #[test]
    fn the_innermost_statement_that_a_failure_needs_is_found() {
        assert_eq!([["deep"], ["two"], ["last"], ["inner"]].map(|needs| lines(&needs)), [[8], [6], [9], [3]]);
        assert_eq!(lines(&["inner", "deep"]), [3, 8]);
        assert_eq!(lines(&["struct"]), [0; 0]);
    }
}
