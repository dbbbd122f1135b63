//! Picks the numbers of one item of an array that make a shader's element, and puts them in the element's order.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use halcyte::shader::reflect::{Field, Scalar, Type};

use super::dtype::{Dtype, Kind, Member};
use crate::run::array::numbers_of;

/// What the components of a vector may be called.
const COMPONENTS: [&[&str]; 4] =
    [&["x", "y", "z", "w"], &["r", "g", "b", "a"], &["red", "green", "blue", "alpha"], &["u", "v"]];

/// One number of an item.
#[derive(Clone, Copy)]
pub struct Slot {
    pub scalar: Scalar,
    pub offset: u32,
    pub big_endian: bool,
}

/// The numbers of a `dtype` that make a `wanted`, or with none, all of them in the file's order.
pub fn slots(dtype: &Dtype<'_>, wanted: Option<&Type>) -> Result<Vec<Slot>> {
    let wanted = wanted.map(Type::unpadded);
    match (&dtype.kind, wanted) {
        (&Kind::Number { scalar, big_endian }, _) => Ok(vec![Slot { scalar, offset: 0, big_endian }]),
        (Kind::Other(code), _) if code.trim_start_matches(['<', '>', '=']).starts_with('c') => {
            bail!("it holds complex numbers. Save `numpy.stack([a.real, a.imag], -1)` for a float2")
        }
        (Kind::Other(code), _) => {
            bail!("it holds the type '{}'. Convert it with `.astype(numpy.float32)`", code.escape_debug())
        }
        (Kind::Record(_), Some(Type::Array(element, _))) => slots(dtype, Some(element)),
        (Kind::Record(members), Some(Type::Struct { fields, .. })) => structure(members, fields),
        (Kind::Record(members), Some(Type::Vector(_, len))) if members.len() > 1 => vector(members, *len as usize),
        (Kind::Record(members), _) => concat(members.iter().map(|member| member_slots(member, wanted))),
    }
}

fn concat(parts: impl Iterator<Item = Result<Vec<Slot>>>) -> Result<Vec<Slot>> {
    Ok(parts.collect::<Result<Vec<_>>>()?.concat())
}

fn member_slots(member: &Member<'_>, wanted: Option<&Type>) -> Result<Vec<Slot>> {
    let one = slots(&member.dtype, wanted).with_context(|| format!("in its field `{}`", member.name))?;
    let starts = (0..member.count).map(|index| (member.offset + index * member.dtype.size) as u32);
    Ok(starts.flat_map(|start| one.iter().map(move |slot| Slot { offset: slot.offset + start, ..*slot })).collect())
}

/// A name without its case and underscores.
fn letters(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// By name, leaving out other members, if every field has a member. Otherwise in order, if no name says otherwise.
fn structure(members: &[Member<'_>], fields: &[Field]) -> Result<Vec<Slot>> {
    // Later entries win: a name over a title, and an exact spelling over a loose one.
    let titles = members.iter().enumerate().filter_map(|(index, member)| Some((letters(member.title?), index)));
    let loose: HashMap<_, _> = titles.chain(members.iter().map(|member| letters(member.name)).zip(0..)).collect();
    let exact: HashMap<_, _> = members.iter().map(|member| member.name).zip(0..).collect();
    let place = |field: &Field| exact.get(&*field.name).or_else(|| loose.get(&letters(&field.name))).copied();
    let all_named = fields.iter().all(|field| place(field).is_some());
    let advice = || {
        let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
        format!("Give it the fields {}", names.join(", "))
    };

    let (mut out, mut next, mut needed) = (Vec::new(), 0, 0);
    for field in fields {
        let (named, len) = (place(field), numbers_of(&field.ty)?.len());
        if let Some(index) = named {
            ensure!(
                all_named || (index == next && out.len() == needed),
                "its field `{}` is in another place than the shader's, and not all names agree. {}",
                members[index].name,
                advice()
            );
            let found = member_slots(&members[index], Some(&field.ty))?;
            let name = members[index].name;
            ensure!(found.len() == len, "its field `{name}` has {} numbers, and a {} is {len}", found.len(), field.ty);
            out.extend(found);
            next = index + 1;
        }
        needed += len;
        while out.len() < needed {
            let rest = &members[next..];
            let lacks = || format!("it has too few numbers, and no field `{}`. {}", field.name, advice());
            let is_single = |member: &Member<'_>| member.count == 1 && matches!(member.dtype.kind, Kind::Number { .. });
            let is_vector = matches!(field.ty, Type::Vector(..)) && out.len() + len == needed;
            let (found, taken) = match rest.get(..len).filter(|run| is_vector && run.iter().all(is_single)) {
                Some(components) => (vector(components, len)?, len),
                None => (member_slots(rest.first().with_context(lacks)?, Some(&field.ty))?, 1),
            };
            out.extend(found);
            next += taken;
        }
    }
    ensure!(all_named || next == members.len(), "it has more numbers than the shader, and other names. {}", advice());
    Ok(out)
}

/// By name, leaving out other members, if they have the names of components. Otherwise in order.
fn vector(members: &[Member<'_>], len: usize) -> Result<Vec<Slot>> {
    // What all names start with is dropped, so that `nx`, `ny` and `nz` are components too.
    let names: Vec<_> = members.iter().map(|member| letters(member.name)).collect();
    let mut stems = names[0].char_indices().rev().take("green".len()).map(|(end, _)| &names[0][..end]);
    let stem = stems.find(|stem| names.iter().all(|name| name.starts_with(stem))).map_or(0, str::len);
    let place = |component: &&str| names.iter().position(|name| name[stem..] == **component);

    let len = len.min(members.len());
    let orders = COMPONENTS.iter().filter_map(|all| all.get(..len)?.iter().map(place).collect::<Option<Vec<_>>>());
    let order = match &orders.collect::<Vec<_>>()[..] {
        [order] => order.clone(),
        [one, other, ..] => {
            let [one, other] = [one, other].map(|order| members[order[0]].name);
            bail!("it has two sets of components, from `{one}` and from `{other}`. Save one, or use a struct")
        }
        [] => {
            for all in COMPONENTS {
                // One such name alone, or `a` and `w`, may mean anything.
                let found: Vec<_> = all.iter().take(len.min(3)).map(place).enumerate().collect();
                ensure!(
                    found.iter().filter(|(_, place)| place.is_some()).count() < 2
                        || found.iter().all(|(index, place)| place.is_none_or(|place| place == *index)),
                    "some of its fields are components in another place than a vector's. Give it the fields {}",
                    all[..len.min(all.len())].join(", ")
                );
            }
            (0..members.len()).collect()
        }
    };
    concat(order.into_iter().map(|index| member_slots(&members[index], None)))
}
