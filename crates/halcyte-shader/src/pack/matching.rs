//! Finds each of a shader's arguments in the host's struct.

use super::{Piece, declare};
use crate::EntryPoint;
use crate::reflect::{self, Field, Location, Mismatch, Scalar, Type, as_array, letters, names, same_name, same_number};

/// A copy of `len` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Move {
    pub from: u32,
    pub to: u32,
    pub len: u32,
}

/// Makes one of each run of moves that follow each other at both ends.
pub(super) fn join(moves: &mut Vec<Move>) {
    moves.sort_by_key(|each| each.to);
    moves.dedup_by(|next, run| {
        let follows = (run.from + run.len, run.to + run.len) == (next.from, next.to);
        run.len += if follows { next.len } else { 0 };
        follows
    });
}

/// The copies that make the arguments of `entry`, which is one of `stages`, from the host's struct.
pub(super) fn moves(host: &Type, entry: &EntryPoint, stages: &[&EntryPoint]) -> Result<Vec<Move>, Box<Mismatch>> {
    let Some(args) = &entry.args else { return Ok(Vec::new()) };
    let mut moves = Vec::new();
    by_name(
        host,
        args,
        [0, 0],
        &Place { path: String::new(), location: None, pieces: entry.pieces.as_deref().unwrap_or_default() },
        &mut moves,
    )
    .map_err(|mut mismatch| {
        mismatch.fix.get_or_insert_with(|| declare::args(&super::merge(stages, &[])).into());
        mismatch
    })?;
    Ok(moves)
}

/// Where a value is in the shader, for a message.
struct Place<'a> {
    path: String,
    location: Option<&'a Location>,
    /// What the shader reads.
    pieces: &'a [Piece],
}

impl Place<'_> {
    fn differs(&self, rust: String, shader: &Type, fix: Option<String>) -> Box<Mismatch> {
        let (path, location) = (self.path.trim_start_matches('.').into(), self.location.cloned());
        Box::new(Mismatch { path, rust, shader: shader.to_string(), location, fix: fix.map(Into::into) })
    }
}

/// A field that only fills a gap, which the host need not have.
fn is_padding(field: &Field) -> bool {
    let name = letters(&field.name);
    let word = name.trim_end_matches(|c: char| c.is_ascii_digit());
    ["pad", "padding"].contains(&word) && !field.ty.contains(Type::is_resource)
}

fn find<'a>(host: &'a Type, name: &str) -> Option<&'a Field> {
    let fields = || host.fields().iter();
    fields().find(|field| field.name == name).or_else(|| fields().find(|field| letters(&field.name) == letters(name)))
}

fn by_name(
    host: &Type,
    shader: &Type,
    [from, to]: [u32; 2],
    place: &Place<'_>,
    moves: &mut Vec<Move>,
) -> Result<(), Box<Mismatch>> {
    for theirs in shader.fields() {
        let place = Place {
            path: format!("{}.{}", place.path, theirs.name),
            location: theirs.location.as_ref().or(place.location),
            ..*place
        };
        let is_read_by_itself = |piece: &Piece| (piece.source, piece.size) == (to + theirs.offset, theirs.ty.size());
        let ours = match find(host, &theirs.name) {
            Some(ours) => ours,
            None if is_padding(theirs) && !place.pieces.iter().any(is_read_by_itself) => continue,
            None => return Err(place.differs("no such field".into(), &theirs.ty, None)),
        };
        // A name that comes twice stands for a struct with the fields of both.
        let is_whole = shader.fields().iter().filter(|other| other.name == theirs.name).count() == 1;
        value(&ours.ty, &theirs.ty, is_whole, [from + ours.offset, to + theirs.offset], &place, moves)?;
    }
    Ok(())
}

fn value(
    host: &Type,
    shader: &Type,
    is_whole: bool,
    at: [u32; 2],
    place: &Place<'_>,
    moves: &mut Vec<Move>,
) -> Result<(), Box<Mismatch>> {
    let (shader, [from, to]) = (shader.unpadded(), at);
    let fits = match (host, shader) {
        (_, Type::Struct { fields, .. })
            if is_whole && fields.len() == 1 && find(host, &fields[0].name).is_none() && host.fields().is_empty() =>
        {
            return value(host, &fields[0].ty, true, [from, to + fields[0].offset], place, moves);
        }
        (Type::Struct { .. }, Type::Struct { .. }) => return by_name(host, shader, at, place, moves),
        (Type::Struct { fields, .. }, _) if fields.len() == 1 => {
            return value(&fields[0].ty, shader, true, at, place, moves);
        }
        (Type::Span { element: ours, writable: may }, Type::Span { element: theirs, writable: must }) => {
            if ours.size() != theirs.size() || !lies_as(ours, theirs) {
                let rust = format!("elements of {}, {} bytes each", names::rust(ours), ours.size());
                let mut mismatch = place.differs(rust, theirs, Some(declare::element(theirs)));
                mismatch.shader = format!("elements of {theirs}, {} bytes each", theirs.size());
                return Err(mismatch);
            }
            *may || !must
        }
        _ => match (as_array(host), as_array(shader)) {
            (Some((ours, count)), Some((theirs, needed))) if count == needed => {
                let (mut first, strides) = (Vec::new(), [ours.size(), theirs.size()]);
                value(
                    &ours,
                    &theirs,
                    is_whole,
                    at,
                    &Place { path: format!("{}[]", place.path), ..*place },
                    &mut first,
                )?;
                join(&mut first);
                match first[..] {
                    [only] if strides == [only.len; 2] => moves.push(Move { len: only.len * count, ..only }),
                    _ => moves.extend((0..count).flat_map(|index| {
                        first.iter().map(move |each| Move {
                            from: each.from + index * strides[0],
                            to: each.to + index * strides[1],
                            ..*each
                        })
                    })),
                }
                return Ok(());
            }
            _ => reflect::check(host, shader).is_ok(),
        },
    };
    moves.push(Move { from, to, len: shader.size() });
    if fits { Ok(()) } else { Err(place.differs(names::rust(host), shader, None)) }
}

/// Whether `host` has each number of `shader` at the same offset and under the same name, and only padding besides.
fn lies_as(host: &Type, shader: &Type) -> bool {
    let is_named = |field: &&Field| !field.name.starts_with('_');
    let named: Vec<_> = host.fields().iter().filter(is_named).collect();
    let number = |ty: &Type| match *ty {
        Type::Scalar(scalar) => Some((scalar, 1)),
        Type::Vector(scalar, lanes) => Some((scalar, lanes)),
        _ => None::<(Scalar, u32)>,
    };
    match (host, shader.unpadded()) {
        _ if host == shader => true,
        (Type::Struct { fields: ours, .. }, Type::Struct { fields: theirs, .. }) => {
            let is_match = |ours: &Field, theirs: &Field| {
                ours.offset == theirs.offset && same_name(&ours.name, &theirs.name) && lies_as(&ours.ty, &theirs.ty)
            };
            theirs.iter().all(|theirs| is_padding(theirs) || ours.iter().any(|ours| is_match(ours, theirs)))
                && named.iter().all(|ours| is_padding(ours) || theirs.iter().any(|theirs| is_match(ours, theirs)))
        }
        (Type::Struct { .. }, _) => matches!(named[..], [only] if only.offset == 0 && lies_as(&only.ty, shader)),
        (_, Type::Struct { fields, .. }) => {
            matches!(&fields[..], [only] if only.offset == 0 && lies_as(host, &only.ty))
        }
        (_, inner) => match (as_array(host), number(inner), as_array(inner)) {
            // The host may spell the padding after a number or a vector as further components.
            (Some((Type::Scalar(ours), count)), Some((theirs, lanes)), _) => {
                same_number(ours, theirs)
                    && (count == lanes || (lanes, count) == (3, 4) || host.size() == shader.size())
            }
            (Some((ours, count)), _, Some((theirs, needed))) => {
                count == needed && ours.size() == theirs.size() && lies_as(&ours, &theirs)
            }
            _ => reflect::check(host, inner).is_ok(),
        },
    }
}
