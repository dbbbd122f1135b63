//! Gets a model's bytes: the container, its JSON, and the buffers and images that it names.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::error::{item, require};
use crate::{Problem, schema};

/// Extensions that a file may require. Those about materials that are not read only refine the shading.
const UNDERSTOOD: [&str; 5] =
    ["EXT_texture_webp", "KHR_texture_transform", "KHR_mesh_quantization", "KHR_lights_", "KHR_materials_"];

pub struct File {
    pub json: schema::Root,
    folder: PathBuf,
    buffers: Vec<Vec<u8>>,
}

impl File {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let bytes = fs::read(path).map_err(Problem::Unreadable)?;
        let (text, binary) = if bytes.starts_with(b"glTF") { split_glb(&bytes)? } else { (&bytes[..], None) };
        let json = parse(text)?;
        let mut file = Self { json, folder: path.parent().unwrap_or(Path::new("")).to_owned(), buffers: Vec::new() };
        for (index, buffer) in file.json.buffers.iter().enumerate() {
            let data = match (&buffer.uri, binary) {
                (Some(uri), _) => file.fetch(uri)?,
                (None, Some(binary)) if index == 0 => binary.to_vec(),
                // A placeholder for an optional extension. A view of it is an error only if that view is read.
                (None, _) => Vec::new(),
            };
            if data.len() < buffer.byte_length && (buffer.uri.is_some() || index == 0) {
                let name = describe("buffer", index, buffer.uri.as_deref());
                return Err(Problem::Truncated(format!("{name} has {} of {} bytes", data.len(), buffer.byte_length)));
            }
            file.buffers.push(data);
        }
        Ok(file)
    }

    /// A buffer view's bytes, and its stride or zero.
    pub fn view(&self, index: usize) -> Result<(&[u8], usize), Problem> {
        let view = item(&self.json.buffer_views, index, "buffer view")?;
        let buffer = item(&self.buffers, view.buffer, "buffer")?;
        let bytes = buffer.get(view.byte_offset..).and_then(|rest| rest.get(..view.byte_length));
        let past_end = || Problem::Invalid(format!("buffer view {index} passes the end of buffer {}", view.buffer));
        Ok((bytes.ok_or_else(past_end)?, view.byte_stride))
    }

    /// An image's encoded bytes, and a name for messages.
    pub fn image(&self, index: usize) -> Result<(Cow<'_, [u8]>, String), Problem> {
        let image = item(&self.json.images, index, "image")?;
        let bytes = match (image.buffer_view, &image.uri) {
            (Some(view), _) => self.view(view)?.0.into(),
            (None, Some(uri)) => self.fetch(uri)?.into(),
            (None, None) => return Err(Problem::Invalid(format!("image {index} has no data"))),
        };
        Ok((bytes, describe("image", index, image.uri.as_deref())))
    }

    fn fetch(&self, uri: &str) -> Result<Vec<u8>, Problem> {
        if let Some(data) = uri.strip_prefix("data:") {
            return decode_data_uri(data);
        }
        let local = uri.strip_prefix("file://").unwrap_or(uri);
        if local.contains("://") {
            let fix = "Save that file beside the model, and name it by a relative path";
            return Err(Problem::Unsupported { what: format!("fetching {uri:?}"), fix });
        }
        // Exporters also write Windows separators, and a bare `%` that is part of the name.
        let decoded = self.folder.join(percent_decode_str(local).decode_utf8_lossy().replace('\\', "/"));
        let literal = self.folder.join(local);
        let path = if !decoded.exists() && literal.exists() { literal } else { decoded };
        read_regular(&path).map_err(|error| Problem::MissingPart(path, error))
    }
}

/// A pipe or a device that a model names might never end.
fn read_regular(path: &Path) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.is_file() { fs::read(path) } else { Err(io::Error::other("it is not a regular file")) }
}

fn describe(kind: &str, index: usize, uri: Option<&str>) -> String {
    match uri {
        Some(uri) if !uri.starts_with("data:") => format!("{kind} {uri:?}"),
        _ => format!("{kind} {index}"),
    }
}

fn decode_data_uri(data: &str) -> Result<Vec<u8>, Problem> {
    let (header, body) = data.split_once(',').ok_or_else(|| Problem::Invalid("a data URI has no comma".into()))?;
    let body: Cow<[u8]> = percent_decode_str(body).into();
    if !header.ends_with(";base64") {
        return Ok(body.into_owned());
    }
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config)
        .decode(body)
        .map_err(|error| Problem::Invalid(format!("a data URI is not base64 ({error})")))
}

fn unsupported_version(version: impl std::fmt::Display) -> Problem {
    Problem::Unsupported { what: format!("glTF version {version}"), fix: "Export it as glTF 2.0" }
}

/// The JSON chunk and the binary chunk of a GLB container.
fn split_glb(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>), Problem> {
    let short = |needed: usize| Problem::Truncated(format!("it has {} of at least {needed} bytes", bytes.len()));
    let word = |at: usize| {
        let word = bytes.get(at..).and_then(|rest| rest.first_chunk()).ok_or_else(|| short(at + 4))?;
        Ok::<_, Problem>(u32::from_le_bytes(*word) as usize)
    };
    let (version, length) = (word(4)?, word(8)?);
    if version != 2 {
        return Err(unsupported_version(version));
    }
    if bytes.len() < length {
        return Err(short(length));
    }
    let (mut json, mut binary, mut at) = (None, None, 12);
    while at + 8 <= length {
        let end = (at + 8).saturating_add(word(at)?);
        let chunk = bytes.get(at + 8..end).ok_or_else(|| short(end))?;
        match &bytes[at + 4..at + 8] {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
        at = end;
    }
    Ok((json.ok_or_else(|| Problem::Invalid("it has no JSON chunk".into()))?, binary))
}

fn parse(bytes: &[u8]) -> Result<schema::Root, Problem> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    // Some exporters pad the JSON chunk with zeros, not spaces.
    let text = text.trim_end_matches('\0').trim_start();
    if text.starts_with("version https://git-lfs") {
        return Err(Problem::Unsupported { what: "a Git LFS pointer".into(), fix: "Run `git lfs pull` first" });
    }
    if !text.is_empty() && !text.starts_with('{') {
        return Err(Problem::NotGltf("it starts with neither `{` nor `glTF`".into()));
    }
    let wrong = |error: &dyn std::error::Error| Problem::Invalid(format!("its JSON is wrong: {error}"));
    let mut json: Value = serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => Problem::Truncated(format!("its JSON stops early, after {} bytes", bytes.len())),
        false => wrong(&error),
    })?;
    // This comes first because version 1 has maps where version 2 has lists.
    match json["asset"]["version"].as_str() {
        Some(version) if version.split('.').next() == Some("2") => {}
        Some(version) => return Err(unsupported_version(version)),
        None => return Err(Problem::NotGltf("it has no `asset.version`".into())),
    }
    simplify(&mut json);
    let root: schema::Root = serde_path_to_error::deserialize(json).map_err(|error| wrong(&error))?;
    if let Some(name) = root.extensions_required.iter().find(|name| !UNDERSTOOD.iter().any(|u| name.starts_with(u))) {
        let fix = "Export it without that extension: uncompressed meshes, and PNG, JPEG or WebP textures";
        return Err(Problem::Unsupported { what: format!("the required extension {name}"), fix });
    }
    require!(root.scene.is_none_or(|scene| scene < root.scenes.len()), "its default scene does not exist");
    Ok(root)
}

/// Makes `3.0` an integer, as glTF allows it to be, and takes a property that is null as left out.
fn simplify(value: &mut Value) {
    match value {
        Value::Number(number) => match number.as_f64() {
            Some(float) if float == f64::from(float as u32) => *number = (float as u32).into(),
            _ => {}
        },
        Value::Array(items) => items.iter_mut().for_each(simplify),
        Value::Object(properties) => {
            properties.retain(|_, value| !value.is_null());
            properties.values_mut().for_each(simplify);
        }
        _ => {}
    }
}
