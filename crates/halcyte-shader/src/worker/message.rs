//! What a caller and its worker say to each other.

use std::io::{self, BufRead, Read, Write};

use crate::format::{FORMATS, Reader, Writer};
use crate::options::Settings;
use crate::source::Sources;
use crate::{Error, Result};

/// Starts each message. Whatever lies between messages was printed by something else in the worker.
const MARK: &[u8] = b"\x89halcyte\n";

pub(super) fn send(pipe: &mut impl Write, message: &[u8]) -> io::Result<()> {
    pipe.write_all(&[MARK, &(message.len() as u64).to_le_bytes(), message].concat())?;
    pipe.flush()
}

/// The next message, unless the pipe closes first. `printed` is given the text before it.
pub(super) fn receive(pipe: &mut impl BufRead, mut printed: impl FnMut(&[u8])) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    while !line.ends_with(MARK) {
        line.clear();
        pipe.read_until(b'\n', &mut line).ok().filter(|&len| len > 0)?;
        printed(line.strip_suffix(MARK).unwrap_or(&line));
    }
    let (mut len, mut message) = ([0; 8], Vec::new());
    pipe.read_exact(&mut len).ok()?;
    let len = u64::from_le_bytes(len);
    (pipe.take(len).read_to_end(&mut message).ok()? as u64 == len).then_some(message)
}

/// One run of a compiler.
#[derive(Clone)]
pub(crate) struct Request {
    pub task: Task,

    pub sources: Sources,
}

#[derive(Clone)]
pub(crate) enum Task {
    /// Gives the bytes of an [`Analysis`](crate::format::Analysis).
    Analyze(Settings),
    /// Gives an entry point's DXIL.
    Dxc { entry: String, hlsl: String, arguments: Vec<String> },
}

impl Task {
    pub fn entry(&self) -> Option<&str> {
        match self {
            Self::Analyze(_) => None,
            Self::Dxc { entry, .. } => Some(entry),
        }
    }
}

impl Request {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::default();

        out.string(&self.sources.name);
        out.string(&self.sources.main);
        out.bytes(&self.sources.binary);
        out.list(&self.sources.imports, |out, (path, text)| {
            out.string(path);
            out.option(text.as_deref(), Writer::string);
        });
        match &self.task {
            Task::Analyze(settings) => {
                out.u32(0);
                settings.write(&mut out);
            }
            Task::Dxc { entry, hlsl, arguments } => {
                tagged(&mut out, 1, &[entry, hlsl]);
                out.strings(arguments);
            }
        }
        out.finish()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Reader::new(bytes);

        let mut sources = Sources::new(&input.string()?, &input.string()?);
        sources.binary = input.bytes()?.into();
        sources
            .imports
            .extend(input.list(|input| Ok((input.string()?, input.option(Reader::string)?.map(Into::into))))?);
        let task = match input.u32()? {
            0 => Task::Analyze(Settings::read(&mut input)?),
            _ => Task::Dxc { entry: input.string()?, hlsl: input.string()?, arguments: input.list(Reader::string)? },
        };
        Ok(Self { task, sources })
    }
}

/// The answer to [`Reply::Read`]: the file's text, if there is such a file.
pub(super) fn file_to_bytes(text: Option<&str>) -> Vec<u8> {
    let mut out = Writer::default();
    out.option(text, Writer::string);
    out.finish()
}

pub(super) fn file_from_bytes(bytes: &[u8]) -> Option<String> {
    Reader::new(bytes).option(Reader::string).ok()?
}

/// What a worker sends, after a first message that holds its [`BUILD`](super::BUILD).
pub(super) enum Reply {
    /// It needs this file.
    Read(String),
    /// It has moved on to this entry point.
    Entry(String),
    /// It has this many MiB of memory resident.
    Memory(u32),
    /// The result of the request, or of starting, which gives Slang's version. An error comes without dependencies.
    Done(Result<Vec<u8>>),
}

impl Reply {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::default();
        match self {
            Self::Read(path) => tagged(&mut out, 0, &[path]),
            Self::Entry(name) => tagged(&mut out, 1, &[name]),
            Self::Memory(mebibytes) => [2, *mebibytes].into_iter().for_each(|word| out.u32(word)),
            Self::Done(Ok(bytes)) => {
                out.u32(3);
                out.bytes(bytes);
            }
            Self::Done(Err(error)) => match error {
                Error::Compile { library, diagnostics, .. } => tagged(&mut out, 4, &[library, diagnostics]),
                Error::Unsupported { library, problem, .. } => tagged(&mut out, 5, &[library, problem]),
                Error::NoEntryPoints { library, .. } => tagged(&mut out, 6, &[library]),
                Error::CompilerUnusable { path, reason } => tagged(&mut out, 7, &[&path.to_string_lossy(), reason]),
                Error::CodeUnavailable { library, entry, format, reason } => {
                    tagged(&mut out, 8, &[library, entry, reason]);
                    out.choice(&FORMATS, *format);
                }
                other => tagged(&mut out, 9, &[&other.to_string()]),
            },
        }
        out.finish()
    }

    /// `library` names the shader in an error that has no name of its own.
    pub fn from_bytes(bytes: &[u8], library: &str) -> Result<Self> {
        let (mut input, dependencies) = (Reader::new(bytes), Vec::new());
        Ok(Self::Done(Err(match input.u32()? {
            0 => return input.string().map(Self::Read),
            1 => return input.string().map(Self::Entry),
            2 => return input.u32().map(Self::Memory),
            3 => return Ok(Self::Done(Ok(input.bytes()?.into()))),
            4 => Error::Compile { library: input.string()?, diagnostics: input.string()?, dependencies },
            5 => Error::Unsupported { library: input.string()?, problem: input.string()?, dependencies },
            6 => Error::NoEntryPoints { library: input.string()?, dependencies },
            7 => Error::CompilerUnusable { path: input.string()?.into(), reason: input.string()? },
            8 => Error::CodeUnavailable {
                library: input.string()?,
                entry: input.string()?,
                reason: input.string()?,
                format: input.choice(&FORMATS)?,
            },
            _ => Error::Unsupported { library: library.into(), problem: input.string()?, dependencies },
        })))
    }
}

fn tagged(out: &mut Writer, tag: u32, strings: &[&str]) {
    out.u32(tag);
    strings.iter().for_each(|string| out.string(string));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_found_among_whatever_else_a_worker_prints() {
        let mut pipe = b"a line\nhalf a line".to_vec();
        send(&mut pipe, MARK).unwrap();
        send(&mut pipe, b"").unwrap();
        pipe.extend(b", and last words");
        send(&mut pipe, b"cut short").unwrap();
        pipe.pop();

        let (mut pipe, mut printed) = (&pipe[..], Vec::new());
        let messages: Vec<_> =
            std::iter::from_fn(|| receive(&mut pipe, |text| printed.extend(text.to_vec()))).collect();
        assert_eq!(messages, [MARK, b""]);
        assert_eq!(printed, b"a line\nhalf a line, and last words");
    }
}
