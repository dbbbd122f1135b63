//! What bundles and cache entries hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use halcyte_hal::{Features, ShaderFormat, Stage};
use xxhash_rust::xxh3::xxh3_128;

use super::types::{self, SCALARS};
use super::{Reader, Writer};
use crate::pack::Piece;
use crate::rays::{RayInterface, Trace};
use crate::source::Sources;
use crate::{ColorOutput, Constant, EntryPoint, Overwrite, Result, ThreadBound, Value, Varying};

// A stored value is a place in one of these tables, so they only grow at the end.
pub(crate) const FORMATS: [ShaderFormat; 3] = [ShaderFormat::SpirV, ShaderFormat::Dxil, ShaderFormat::Msl];
pub(crate) const STAGES: [Stage; 10] = {
    use Stage::*;
    [Compute, Vertex, Fragment, Task, Mesh, RayGeneration, Miss, ClosestHit, AnyHit, Intersection]
};
const VALUES: [Value; 4] = [Value::U32(0), Value::I32(0), Value::F32(0.0), Value::Bool(false)];

/// One piece of code in a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variant {
    pub format: ShaderFormat,
    /// The index of the entry point.
    pub entry: u32,
    pub batched: bool,
    pub packed: bool,
}

/// The body of a bundle.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    pub name: String,
    pub debug_checks: bool,
    /// Whether other values of its constants need the source to be compiled again.
    pub fixes_constants: bool,
    pub entries: Vec<EntryPoint>,
    pub constants: Vec<Constant>,
    pub code: BTreeMap<Variant, Arc<[u8]>>,
}

impl Contents {
    pub fn write(&self, out: &mut Writer) {
        out.string(&self.name);
        out.bool(self.debug_checks);
        out.bool(self.fixes_constants);
        out.list(&self.entries, write_entry);
        out.list(&self.constants, |out, constant| {
            out.string(&constant.name);
            out.u32(constant.id);
            out.choice(&VALUES, constant.default.with_bits(0));
            out.u32(constant.default.bits());
        });
        out.list(&self.code, |out, (variant, bytes)| {
            out.choice(&FORMATS, variant.format);
            out.u32(variant.entry);
            out.bool(variant.batched);
            out.bool(variant.packed);
            out.bytes(bytes);
        });
        if self.entries.iter().any(|entry| !entry.overwrites.is_empty()) {
            self.entries.iter().for_each(|entry| out.list(&entry.overwrites, write_overwrite));
        }
    }

    pub fn read(input: &mut Reader<'_>) -> Result<Self> {
        let (name, debug_checks) = (input.string()?, input.bool()?);
        let (fixes_constants, mut entries) = (input.since(2, Reader::bool)?.unwrap_or(false), input.list(read_entry)?);
        let constants = input.list(|input| {
            Ok(Constant {
                name: input.string()?,
                id: input.u32()?,
                default: input.choice(&VALUES)?.with_bits(input.u32()?),
            })
        })?;
        let code = input.list(|input| {
            let variant = Variant {
                format: input.choice(&FORMATS)?,
                entry: input.u32()?,
                batched: input.bool()?,
                packed: input.since(2, Reader::bool)?.unwrap_or(false),
            };
            Ok((variant, input.bytes()?.into()))
        })?;
        if input.since(2, |input| Ok(input.has_more()))? == Some(true) {
            for entry in &mut entries {
                entry.overwrites = input.list(read_overwrite)?;
            }
        }
        Ok(Self { name, debug_checks, fixes_constants, entries, constants, code: code.into_iter().collect() })
    }
}

fn write_entry(out: &mut Writer, entry: &EntryPoint) {
    out.string(&entry.name);
    out.choice(&STAGES, entry.stage);
    out.option(entry.args.as_ref(), types::write);
    entry.workgroup_size.iter().for_each(|&size| out.u32(size));
    entry.workgroup_constants.iter().for_each(|&id| out.option(id, Writer::u32));
    out.bool(entry.uses_refs);
    out.bool(entry.uses_raw_pointers);
    out.u32(entry.features.bits() as u32);
    out.u32((entry.features.bits() >> 32) as u32);
    out.list(&entry.color_outputs, |out, output| {
        out.u32(output.location);
        out.choice(&SCALARS, output.scalar);
        out.u32(output.components);
    });
    out.list(&entry.varyings, write_varying);
    out.bool(entry.by_name);
    out.list(&entry.attributes, write_varying);
    out.list(entry.required_constants.iter().copied(), Writer::u32);
    out.option(entry.pieces.as_ref(), |out, pieces| {
        out.list(pieces, |out, piece| {
            [piece.source, piece.size, piece.target].into_iter().for_each(|word| out.u32(word))
        });
    });
    if entry.stage.is_ray_tracing() {
        write_rays(out, &entry.rays);
    }
}

fn write_rays(out: &mut Writer, rays: &RayInterface) {
    [&rays.payload, &rays.attributes].into_iter().for_each(|ty| out.option(ty.as_ref(), types::write));
    out.list(&rays.traces, |out, trace| {
        types::write(out, &trace.payload);
        [trace.flags, trace.ray_type, trace.miss].into_iter().for_each(|known| out.option(known, Writer::u32));
    });
}

fn read_rays(input: &mut Reader<'_>) -> Result<RayInterface> {
    Ok(RayInterface {
        payload: input.option(types::read)?,
        attributes: input.option(types::read)?,
        traces: input.list(|input| {
            Ok(Trace {
                payload: types::read(input)?,
                flags: input.option(Reader::u32)?,
                ray_type: input.option(Reader::u32)?,
                miss: input.option(Reader::u32)?,
            })
        })?,
    })
}

fn write_varying(out: &mut Writer, varying: &Varying) {
    out.string(&varying.name);
    out.string(&varying.semantic);
    out.u32(varying.location);
    out.bool(varying.explicit);
    types::write(out, &varying.ty);
}

fn read_varying(input: &mut Reader<'_>) -> Result<Varying> {
    let (name, semantic, location) = (input.string()?, input.string()?, input.u32()?);
    Ok(Varying {
        name,
        semantic,
        location,
        explicit: input.since(2, Reader::bool)?.unwrap_or(false),
        ty: types::read(input)?,
    })
}

fn write_overwrite(out: &mut Writer, overwrite: &Overwrite) {
    out.u32(overwrite.offset);
    out.list(&overwrite.bounds, |out, bound| [bound.axis, bound.offset].into_iter().for_each(|word| out.u32(word)));
}

fn read_overwrite(input: &mut Reader<'_>) -> Result<Overwrite> {
    let read_bound = |input: &mut Reader<'_>| Ok(ThreadBound { axis: input.choice(&[0, 1, 2])?, offset: input.u32()? });
    Ok(Overwrite { offset: input.u32()?, bounds: input.list(read_bound)? })
}

fn read_piece(input: &mut Reader<'_>) -> Result<Piece> {
    let piece = Piece { source: input.u32()?, size: input.u32()?, target: input.u32()? };
    piece.is_valid().then_some(piece).ok_or_else(|| super::invalid("an argument in it lies outside every buffer"))
}

fn read_entry(input: &mut Reader<'_>) -> Result<EntryPoint> {
    let (name, stage) = (input.string()?, input.choice(&STAGES)?);
    Ok(EntryPoint {
        name,
        stage,
        args: input.option(types::read_args)?,
        workgroup_size: [input.u32()?, input.u32()?, input.u32()?],
        workgroup_constants: [input.option(Reader::u32)?, input.option(Reader::u32)?, input.option(Reader::u32)?],
        uses_refs: input.bool()?,
        uses_raw_pointers: input.bool()?,
        // A feature that this version does not know stays set, so no device here will claim to run the code.
        features: Features::from_bits_retain(u64::from(input.u32()?) | u64::from(input.u32()?) << 32),
        color_outputs: input.list(|input| {
            Ok(ColorOutput { location: input.u32()?, scalar: input.choice(&SCALARS)?, components: input.u32()? })
        })?,
        varyings: input.list(read_varying)?,
        overwrites: Vec::new(),
        by_name: input.since(2, Reader::bool)?.unwrap_or(false),
        attributes: input.since(2, |input| input.list(read_varying))?.unwrap_or_default(),
        required_constants: input.since(2, |input| input.list(Reader::u32))?.unwrap_or_default(),
        pieces: input.since(2, |input| input.option(|input| input.list(read_piece)))?.flatten(),
        rays: if stage.is_ray_tracing() { read_rays(input)? } else { RayInterface::default() },
    })
}

/// All that loading a source file finds out.
pub(crate) struct Analysis {
    pub contents: Contents,
    pub sources: Sources,
    pub warnings: Vec<String>,
    /// The hardened SPIR-V of each entry point.
    pub modules: Vec<Vec<u8>>,
}

/// What a cache entry keeps of an import: a hash of its text, or nothing if there was no such file.
fn fingerprint(text: Option<&str>) -> Vec<u8> {
    text.map_or_else(Vec::new, |text| xxh3_128(text.as_bytes()).to_le_bytes().into())
}

impl Analysis {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.list(&self.sources.imports, |out, (path, text)| {
            out.string(path);
            out.bytes(&fingerprint(text.as_deref()));
        });
        out.strings(&self.warnings);
        // The last part of the contents is optional, so they need an end of their own.
        let mut contents = Writer::default();
        self.contents.write(&mut contents);
        out.bytes(&contents.finish());
        out.list(&self.modules, |out, module| out.bytes(module));
        out.finish()
    }

    /// Gets the imports of `sources` from `read`, and gives nothing if one of them has changed.
    pub fn from_bytes(
        bytes: &[u8],
        mut sources: Sources,
        mut read: impl FnMut(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        let mut input = Reader::new(bytes);
        for (path, expected) in input.list(|input| Ok((input.string()?, input.bytes()?)))? {
            let text = read(&path);
            if fingerprint(text.as_deref()) != expected {
                return Ok(None);
            }
            sources.imports.insert(path, text.map(Arc::from));
        }
        let warnings = input.list(Reader::string)?;
        let mut inner = Reader::new(input.bytes()?);
        let (contents, modules) = (Contents::read(&mut inner)?, input.list(|input| Ok(input.bytes()?.into()))?);
        inner.finish()?;
        input.finish()?;
        Ok(Some(Self { contents, sources, warnings, modules }))
    }
}
