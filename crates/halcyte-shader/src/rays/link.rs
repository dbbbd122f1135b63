//! Finds which shaders each ray can reach, checks that they agree with it, and measures how deep rays go.

use std::collections::BTreeSet;

use rspirv::spirv::RayFlags;

use super::{MAX_MISSES, RAY_TYPES, Trace};
use crate::EntryPoint;
use crate::reflect::{Scalar, Type};

/// The shaders of one hit group, each by its position in [`RayShaders::stages`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HitShaders {
    /// With one the group is for boxes, and without one for triangles. It serves every ray type.
    pub intersection: Option<usize>,
    /// For each ray type.
    pub any_hit: [Option<usize>; RAY_TYPES],
    /// For each ray type.
    pub closest_hit: [Option<usize>; RAY_TYPES],
}

/// The shaders of one pipeline. Each position names an entry point of the right stage.
#[derive(Clone, Copy, Debug)]
pub struct RayShaders<'a> {
    /// All of them, the generation shader first.
    pub stages: &'a [&'a EntryPoint],
    /// The position of each miss shader.
    pub misses: &'a [usize],
    /// The hit groups.
    pub hit_groups: &'a [HitShaders],
}

/// Why shaders cannot be linked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// Two of them disagree on the type of a payload or of hit attributes.
    #[error("{0}")]
    Mismatch(String),
    /// A ray names a shader that is not there, or its depth has no bound.
    #[error("{0}")]
    Invalid(String),
}

/// What linking decides.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Linked {
    /// The recursion depth to create the pipeline with: at least 1.
    pub depth: u32,
    /// No ray has a type of this number or more, so the table needs no such records.
    pub ray_types: usize,
    /// One for each stage.
    pub links: Vec<RayLink>,
}

/// What the code of one stage must know of its pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RayLink {
    /// One for each of its traces.
    pub(crate) targets: Vec<Targets>,
    /// If rays could go deeper than the pipeline's depth: that depth. Each payload then carries its ray's.
    pub(crate) max_depth: Option<u32>,
}

/// The ray types and the miss shaders that one trace may name, a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Targets {
    pub ray_types: u32,
    pub misses: u32,
}

/// Links a pipeline's shaders. Without a `max_depth`, its depth is that of the longest chain of rays.
///
/// # Errors
///
/// The first problem that is found.
///
/// # Panics
///
/// If there are no stages, or a position is past them.
pub fn link(shaders: &RayShaders<'_>, max_depth: Option<u32>) -> Result<Linked, LinkError> {
    if shaders.misses.len() > MAX_MISSES {
        let count = shaders.misses.len();
        return Err(LinkError::Invalid(format!("it has {count} miss shaders, and the limit is {MAX_MISSES}")));
    }
    (0..).zip(shaders.hit_groups).try_for_each(|(number, group)| shaders.check_attributes(number, group))?;
    let (mut targets, mut callees) = (Vec::new(), Vec::new());
    for entry in shaders.stages {
        let mut reached = BTreeSet::new();
        let traces = entry.rays.traces.iter().map(|trace| shaders.resolve(entry, trace, &mut reached));
        targets.push(traces.collect::<Result<Vec<_>, _>>()?);
        callees.push(reached);
    }

    let (depth, is_counted) = match (longest_chain(&callees, 0, &mut vec![Visit::New; callees.len()]), max_depth) {
        (Ok(needed), most) if most.is_none_or(|most| needed <= most) => (needed.max(1), false),
        (_, Some(most @ 1..)) => (most, true),
        (Err(stage), None) => {
            let name = &shaders.stages[stage].name;
            return Err(LinkError::Invalid(format!(
                "`{name}` traces rays that can run it again, so the pipeline needs a `max_depth`"
            )));
        }
        _ => return Err(LinkError::Invalid("its `max_depth` is 0, and the first ray has a depth of 1".into())),
    };
    let has_no_depth = |entry: &&&EntryPoint| !entry.rays.traces.is_empty() && entry.rays.payload.is_none();
    if let Some(entry) = shaders.stages[1..].iter().find(has_no_depth).filter(|_| is_counted) {
        return Err(LinkError::Invalid(format!(
            "`{}` traces rays whose depth must be counted, and never uses the payload that carries it. Read or write \
             that payload",
            entry.name
        )));
    }
    let used = targets.iter().flatten().fold(0, |all, each| all | each.ray_types);
    let links = targets.into_iter().map(|targets| RayLink { targets, max_depth: is_counted.then_some(depth) });
    Ok(Linked { depth, ray_types: (u32::BITS - used.leading_zeros()) as usize, links: links.collect() })
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    Open,
    Done(u32),
}

/// How deeply rays nest from a stage on, or else a stage that can run itself.
fn longest_chain(callees: &[BTreeSet<usize>], stage: usize, visits: &mut [Visit]) -> Result<u32, usize> {
    match std::mem::replace(&mut visits[stage], Visit::Open) {
        Visit::Open => Err(stage),
        Visit::Done(depth) => Ok(depth),
        Visit::New => callees[stage]
            .iter()
            .try_fold(0, |deepest, &callee| Ok(deepest.max(1 + longest_chain(callees, callee, visits)?))),
    }
    .inspect(|&depth| visits[stage] = Visit::Done(depth))
}

impl RayShaders<'_> {
    fn check_attributes(&self, number: u32, group: &HitShaders) -> Result<(), LinkError> {
        let barycentrics = Type::Vector(Scalar::F32, 2);
        for reader in group.any_hit.iter().chain(&group.closest_hit).flatten().map(|&stage| self.stages[stage]) {
            let Some(read) = &reader.rays.attributes else { continue };
            let given = match group.intersection.map(|stage| self.stages[stage]) {
                None if *read == barycentrics || matches!(read.fields(), [only] if only.ty == barycentrics) => continue,
                None => "a triangle has a `BuiltInTriangleIntersectionAttributes`".into(),
                Some(writer) => match &writer.rays.attributes {
                    Some(written) if same_shape(written, read) => continue,
                    Some(written) => format!("`{}` reports {}", writer.name, describe(written)),
                    None => format!("`{}` reports none", writer.name),
                },
            };
            let (name, read) = (&reader.name, describe(read));
            return Err(LinkError::Mismatch(format!(
                "in hit group {number}, `{name}` reads the attributes {read}, and {given}"
            )));
        }
        Ok(())
    }

    /// Finds what a trace may name, and adds the shaders that it can run to `reached`.
    fn resolve(&self, entry: &EntryPoint, trace: &Trace, reached: &mut BTreeSet<usize>) -> Result<Targets, LinkError> {
        let flags = RayFlags::from_bits_retain(trace.flags.unwrap_or(0));
        let runs_any = !flags.intersects(RayFlags::OPAQUE_KHR | RayFlags::CULL_NO_OPAQUE_KHR);
        let runs_closest = !flags.contains(RayFlags::SKIP_CLOSEST_HIT_SHADER_KHR);
        let hits = (0..RAY_TYPES).map(|ray| {
            let shaders = |group: &HitShaders| {
                [group.any_hit[ray].filter(|_| runs_any), group.closest_hit[ray].filter(|_| runs_closest)]
            };
            self.hit_groups.iter().flat_map(shaders).flatten().collect()
        });
        let misses = self.misses.iter().map(|&miss| vec![miss]);

        let mut choose = |what: &str, index: Option<u32>, choices: Vec<Vec<usize>>| {
            let (name, count) = (&entry.name, choices.len());
            if index.unwrap_or(0) as usize >= count {
                let named = index.map_or_else(|| format!("a {what}"), |index| format!("{what} {index}"));
                return Err(LinkError::Invalid(format!("`{name}` traces a ray with {named}, and there are {count}")));
            }
            let (mut bits, mut problem) = (0, String::new());
            for (number, stages) in (0..).zip(choices).filter(|(number, _)| index.is_none_or(|index| index == *number))
            {
                let differs = |&stage: &usize| {
                    let callee = self.stages[stage];
                    Some((&callee.name, callee.rays.payload.as_ref().filter(|ty| !same_shape(ty, &trace.payload))?))
                };
                if let Some((callee, taken)) = stages.iter().find_map(differs) {
                    let (given, taken) = (describe(&trace.payload), describe(taken));
                    problem =
                        format!("`{name}` gives {what} {number} the payload {given}, and `{callee}` takes {taken}");
                } else {
                    bits |= 1_u32 << number;
                    reached.extend(stages);
                }
            }
            if bits == 0 { Err(LinkError::Mismatch(problem)) } else { Ok(bits) }
        };
        let ray_types = choose("ray type", trace.ray_type, hits.collect())?;
        Ok(Targets { ray_types, misses: choose("miss shader", trace.miss, misses.collect())? })
    }
}

/// Whether two types differ in nothing but names.
fn same_shape(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Struct { fields: a, .. }, Type::Struct { fields: b, .. }) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_shape(&a.ty, &b.ty))
        }
        (Type::Array(a, a_len), Type::Array(b, b_len)) => a_len == b_len && same_shape(a, b),
        _ => a == b,
    }
}

/// A type with its fields' types, since two modules may each have a struct of one name.
fn describe(ty: &Type) -> String {
    let fields: Vec<_> = ty.fields().iter().map(|field| field.ty.to_string()).collect();
    if fields.is_empty() { format!("`{ty}`") } else { format!("`{ty} {{ {} }}`", fields.join(", ")) }
}
