//! Chooses where the [packed form](crate::pack) of an entry point reads each part of its arguments that it uses.

use std::ops::Range;

use halcyte_hal::Stage;

use crate::EntryPoint;
use crate::pack::vertex::Table;
use crate::pack::{GROUP_COUNTS, MAX_UNIFORM_SIZE, Piece, UNIFORM};
use crate::spirv::{BuiltIn, Id, Module, Op, StorageClass};

/// The vertex buffers that travel with the command: usually those of the vertices and of the instances.
const INLINE_VERTEX_BUFFERS: u32 = 2;

/// The words that a load may read, and whether an index that is known only at run time chooses among them.
fn reach(module: &Module, args: Id, path: &[Id]) -> (Range<u32>, bool) {
    let (mut layout, mut start) = (module.layout(args), 0);
    for index in path.iter().map_while(|&step| module.value(step)) {
        if module.is_aggregate(layout.ty) {
            let (part, offset) = module.inside(layout, index);
            (layout, start) = (part, offset.saturating_add(start));
        }
    }
    let end = start.saturating_add(module.extent(layout)).saturating_add(3);
    (start & !3..end & !3, path.iter().any(|&step| module.value(step).is_none()))
}

/// The built-in that holds the number of workgroups, if it is used.
pub(super) fn group_counts(module: &Module) -> Option<Id> {
    module
        .used_variables(StorageClass::Input)
        .into_iter()
        .find(|&input| module.built_in(input) == Some(BuiltIn::NumWorkgroups))
}

pub(crate) fn plan(module: &Module, entry: &EntryPoint) -> Result<Vec<Piece>, String> {
    let loads = module
        .code()
        .filter(|inst| inst.op == Op::Load && module.class_of(inst.arg(0)) == Some(StorageClass::PushConstant));
    let mut used: Vec<_> =
        loads.map(|load| module.root(load.arg(0))).map(|(args, path)| reach(module, args, &path)).collect();
    used.sort_by_key(|(range, _)| range.start);
    used.dedup_by(|(next, is_indexed), run| {
        let overlaps = next.start < run.0.end;
        if overlaps {
            *run = (run.0.start..run.0.end.max(next.end), run.1 || *is_indexed);
        }
        overlaps
    });

    // Vertex buffers have the first claim to the inline bytes.
    let table = Table::of(entry);
    let inline_end = table.buffer(table.buffers.min(INLINE_VERTEX_BUFFERS));
    used.sort_by_key(|(range, _)| !(table.start..inline_end).contains(&range.start));
    // The stages share the inline bytes so that those that differ between draws lie together, and one push covers them:
    // the first stage's constants end where the fragment's start. Vertex buffers, which seldom change, come last.
    let (mut below, mut above) = match entry.stage {
        Stage::Compute => (0..0, 0..UNIFORM),
        Stage::Fragment => (0..0, 64..96),
        Stage::Task => (0..0, 0..0),
        _ => (0..64, 96..UNIFORM),
    };
    let (mut end, mut pieces) = (0, Vec::new());
    if group_counts(module).is_some() && entry.stage == Stage::Compute {
        pieces.push(GROUP_COUNTS);
        above.start += GROUP_COUNTS.size;
    }
    for (Range { start: source, end: last }, is_indexed) in used {
        let size = last - source;
        let fits = |free: &Range<u32>| !is_indexed && source < inline_end && size <= free.end - free.start;
        let target = if fits(&below) && source < table.start {
            below.end -= size;
            below.end
        } else if fits(&above) {
            above.start += size;
            above.start - size
        } else {
            // It keeps its place in a row of four words, so that a vector that was in one row still is.
            let start = end + source.wrapping_sub(end) % 16;
            end = start.saturating_add(size);
            if end > MAX_UNIFORM_SIZE {
                let most = MAX_UNIFORM_SIZE >> 10;
                return Err(format!(
                    "`{}` reads over {most} KiB of constants. Pass its arrays as storage buffers or spans",
                    entry.name
                ));
            }
            UNIFORM + start
        };
        pieces.push(Piece { source, size, target });
    }
    Ok(pieces)
}
