//! Fits one stage's code to the rest of its pipeline.

use std::ops::Range;

use halcyte_hal::{Features, ShaderFormat};

use crate::reflect::{SampleType, Type};
use crate::{EntryPoint, Result, Varying};

/// The locations of a fragment entry point's input, and the first of those where it is written.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    from: Range<u32>,
    to: u32,
    /// Whether more components are written than are read.
    narrows: bool,
}

impl Move {
    pub(super) fn apply(moves: &[Self], location: u32) -> u32 {
        moves
            .iter()
            .find(|each| each.from.contains(&location))
            .map_or(location, |each| each.to.saturating_add(location - each.from.start))
    }
}

pub(crate) fn moves(producer: &EntryPoint, fragment: &EntryPoint) -> Result<Vec<Move>> {
    let pair = |(input, output): (&Varying, &Varying)| Move {
        from: input.location..input.location.saturating_add(input.locations()),
        to: output.location,
        narrows: input.ty != output.ty,
    };
    Ok(fragment.varyings.iter().zip(producer.feeds(fragment)?).map(pair).collect())
}

/// Puts both ends one location later.
pub(crate) fn make_room(each: &mut Move) {
    [&mut each.from.start, &mut each.from.end, &mut each.to]
        .into_iter()
        .for_each(|location| *location = location.saturating_add(1));
}

/// The type of the components of the registers that a varying takes in DXIL.
pub(super) fn register_type(ty: &Type) -> &'static str {
    match ty {
        Type::Array(element, _) => register_type(element),
        Type::Scalar(scalar) | Type::Vector(scalar, _) | Type::Matrix { scalar, .. } => match scalar.sample_type() {
            SampleType::Uint => "uint",
            SampleType::Sint => "int",
            _ => "float",
        },
        _ => "float",
    }
}

/// What code that is made for one pipeline alone knows of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Link<'a> {
    /// The formats of the attributes.
    pub formats: Option<&'a [u32]>,
    /// The outputs of the stage before.
    pub producer: Option<&'a [Varying]>,
    pub producer_features: Features,
    pub moves: &'a [Move],
    /// The samples that a fragment may cover, where the pipeline has no state for that.
    pub sample_mask: Option<u32>,
}

/// The link, if the code cannot do without it, or gains by it and `can_compile`.
pub(crate) fn needed<'a>(
    format: ShaderFormat,
    entry: &EntryPoint,
    producer: Option<&'a EntryPoint>,
    formats: Option<&'a [u32]>,
    moves: &'a [Move],
    sample_mask: Option<u32>,
    can_compile: bool,
) -> Option<Link<'a>> {
    let is_moved = moves.iter().any(|each| each.from.start != each.to);
    // DXIL declares every location up to its last, with the type that is written there. Unless told, it takes floats.
    let skips_integers = producer.iter().flat_map(|producer| &producer.varyings).any(|output| {
        output.location < entry.varying_locations()
            && register_type(&output.ty) != "float"
            && entry.varyings.iter().all(|input| input.location != output.location)
    });
    // These come after the last varying that is written, in DXIL.
    let routing = Features::LAYERED_RENDERING | Features::VIEWPORT_ARRAYS | Features::PRIMITIVE_SHADING_RATE;
    let misses_routing = producer.is_some_and(|producer| {
        entry.features.intersects(routing)
            && (!entry.features.contains(producer.features & routing)
                || producer.varying_locations() != entry.varying_locations())
    });
    let is_needed = match format {
        ShaderFormat::Dxil => is_moved || misses_routing || skips_integers || (can_compile && formats.is_some()),
        ShaderFormat::Msl => is_moved || sample_mask.is_some() || moves.iter().any(|each| each.narrows),
        _ => false,
    };
    let (producer, features) = producer.map(|producer| (&*producer.varyings, producer.features)).unzip();
    is_needed.then(|| Link { formats, producer, producer_features: features.unwrap_or_default(), moves, sample_mask })
}
