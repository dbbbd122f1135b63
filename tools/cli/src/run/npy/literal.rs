//! The Python literals that a header is written in.

/// Each level of a record takes two.
const MAX_DEPTH: u32 = 64;

#[derive(Debug, PartialEq)]
pub enum Literal<'a> {
    /// Escapes are left as they are.
    Text(&'a str),
    Integer(u64),
    Bool(bool),
    /// A list, a tuple, or a dictionary's keys and values in turn.
    List(Vec<Self>),
}

impl<'a> Literal<'a> {
    pub fn parse(mut text: &'a str) -> Option<Self> {
        Self::take(&mut text, 0).filter(|_| text.trim().is_empty())
    }

    fn take(text: &mut &'a str, depth: u32) -> Option<Self> {
        let start = text.trim_start();
        let (literal, rest) = match start.chars().next()? {
            quote @ ('\'' | '"') => {
                let mut escaped = false;
                let end = |c| {
                    let ends = c == quote && !escaped;
                    escaped = c == '\\' && !escaped;
                    ends
                };
                start[1..].split_once(end).map(|(inside, rest)| (Self::Text(inside), rest))?
            }
            '(' | '[' | '{' if depth < MAX_DEPTH => {
                let (mut items, mut rest) = (Vec::new(), &start[1..]);
                loop {
                    rest = rest.trim_start_matches([' ', ',', ':']);
                    match rest.strip_prefix([')', ']', '}']) {
                        Some(rest) => break (Self::List(items), rest),
                        None => items.push(Self::take(&mut rest, depth + 1)?),
                    }
                }
            }
            _ => match start.split_at(start.find(|c: char| !c.is_ascii_alphanumeric())?) {
                (word @ ("True" | "False"), rest) => (Self::Bool(word == "True"), rest),
                // Python 2 wrote `4L`.
                (digits, rest) => (Self::Integer(digits.trim_end_matches('L').parse().ok()?), rest),
            },
        };
        *text = rest;
        Some(literal)
    }

    pub fn text(&self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The value of a dictionary's key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::List(items) = self else { return None };
        items.chunks(2).find(|pair| pair[0] == Literal::Text(key))?.get(1)
    }

    /// A tuple of lengths, unless it is something else or too large to count.
    pub fn shape(&self) -> Option<Vec<u64>> {
        let Self::List(items) = self else { return None };
        let lengths = items.iter().map(|item| if let Self::Integer(len) = item { Some(*len) } else { None });
        let shape: Vec<_> = lengths.collect::<Option<_>>()?;
        shape.iter().try_fold(1_u64, |product, &len| product.checked_mul(len.max(1))).map(|_| shape)
    }
}
