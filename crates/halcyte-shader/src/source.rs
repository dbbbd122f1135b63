//! Source text: decoding it, and holding every file of a library as it was when the library was loaded.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::format::MAX_FILE_SIZE;
use crate::spirv::Refusal;

/// Reads a shader, a bundle or a cache entry, and refuses what is too large to be one.
pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() <= MAX_FILE_SIZE {
        file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 <= MAX_FILE_SIZE {
            return Ok(bytes);
        }
    }
    Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} MiB", MAX_FILE_SIZE >> 20)))
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Bytes of legacy encodings, which only matter in comments, become U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> io::Result<String> {
    normalize(&encoding_rs::UTF_8.decode(bytes).0)
}

/// Drops a byte-order mark, ends every line with `\n`, and makes the no-break spaces of web pages plain.
pub(crate) fn normalize(text: &str) -> io::Result<String> {
    if text.contains('\0') {
        let reason = "it holds zero bytes, so it is neither a bundle made by `halcyte compile`, SPIR-V nor UTF-8 text. \
                      If it is source, save it as UTF-8";
        return Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    }
    let text = text.trim_start_matches('\u{feff}');
    Ok(join_numbers(&text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")))
}

/// Joins the lines around each `\` that has a number next to it. Blank lines after them keep the later line numbers.
///
/// Slang 2026.12 copies such a number without an end mark and then reads past it, which crashes now and then.
fn join_numbers(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut owed = 0;
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let number_follows =
            lines.peek().is_some_and(|next| next.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '.'));
        match line.strip_suffix("\\\n") {
            Some(start) if number_follows || start.ends_with(|c: char| c.is_alphanumeric() || c == '.') => {
                joined += start;
                owed += 1;
            }
            Some(_) => joined += line,
            None => {
                joined += line;
                joined += &"\n".repeat(std::mem::take(&mut owed));
            }
        }
    }
    joined
}

/// The files of one library. Code is made from these and never from the disk, so it always matches the reflection.
#[derive(Clone, Debug)]
pub(crate) struct Sources {
    /// The path of the main file, or the name of a string.
    pub name: String,
    /// The text of the main file.
    pub main: Arc<str>,
    /// Its bytes instead, if it is SPIR-V.
    pub binary: Arc<[u8]>,
    /// Each path that the compiler asked for. A miss is kept too, since a new file there would change the result.
    pub imports: BTreeMap<String, Option<Arc<str>>>,
}

impl Sources {
    pub fn new(name: &str, main: &str) -> Self {
        Self { name: name.into(), main: main.into(), binary: [].into(), imports: BTreeMap::new() }
    }

    /// The path and text of each file, the main one first.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let imports = self.imports.iter().filter_map(|(path, text)| Some((path.as_str(), text.as_deref()?)));
        [(self.name.as_str(), &*self.main)].into_iter().chain(imports)
    }

    /// Adds declarations to the end of the main file.
    pub fn append(&mut self, declarations: &str) {
        self.main = format!("{}\n{declarations}\n", self.main).into();
    }

    pub fn text_mut(&mut self, path: &str) -> Option<&mut Arc<str>> {
        if path == self.name { Some(&mut self.main) } else { self.imports.get_mut(path)?.as_mut() }
    }

    /// The problem, with its place and the statement that starts there.
    pub fn explain(&self, Refusal { place, problem }: Refusal) -> String {
        let Some((path, line)) = place else { return problem };
        // The compiler knows an import by its name, a colon and a hash.
        let is_hash = |text: &str| text.chars().all(|c| c.is_ascii_hexdigit());
        let path = path.rsplit_once(':').filter(|(_, hash)| is_hash(hash)).map_or(&*path, |(name, _)| name);
        format!("{}:{line}: {problem}{}", file_name(path), self.quote(path, line))
    }

    /// The statement that starts on a line, with a line break before each of its lines.
    pub fn quote(&self, path: &str, line: u32) -> String {
        let files = self.files().filter(|file| file_name(file.0) == file_name(path));
        let text = files.max_by_key(|file| file.0 == path).map_or("", |file| file.1);
        let mut statement = String::new();
        for line in text.lines().skip(line.saturating_sub(1) as usize).take(8) {
            statement.extend("\n    ".chars().chain(line.trim().chars().take(200)));
            if line.contains([';', '{']) {
                break;
            }
        }
        statement
    }

    /// The absolute paths of `main` and of the imports, with those that were looked for in vain if `misses` is set.
    pub fn dependencies(&self, main: Option<&Path>, misses: bool) -> Vec<PathBuf> {
        let imports = self.imports.iter().filter(|(_, text)| misses || text.is_some()).map(|(path, _)| Path::new(path));
        main.into_iter().chain(imports).map(absolute).collect()
    }
}

pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// The last component of a path.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_moved_off_line_continuations_and_later_lines_stay_put() {
        let text = super::normalize("#define A \\\r\n 7 + \\\n x + 8\\\n + y\nlast").unwrap();
        assert_eq!(text, "#define A  7 + \\\n x + 8 + y\n\n\nlast");
    }
}
