//! Packing: finds a shader's arguments by name in the host's struct, and lays them out as the shader reads them.
//!
//! The *packed form* of an entry point reads only the parts of its arguments that it uses, and shares nothing with the
//! other stages of its pipeline. Resources and small constants travel with the command, as far as the stage's
//! share of the inline bytes goes. The rest is in a uniform buffer.
//!
//! | Stage | Inline bytes | Binding of its uniform buffer, in group 0 |
//! |---|---|---|
//! | Compute | 0 to 128 | 0 |
//! | Vertex, mesh | Constants from 64 down, and vertex buffers from 96 up | 0 |
//! | Fragment | 64 to 96 | 1 |
//! | Task | None | 2 |
//!
//! So what changes from one draw to the next lies side by side, and a backend can pass on just that.
//!
//! In a batch, the inline bytes are the address of a table of [`BATCH_ROW`] bytes for each draw: its inline bytes, and
//! the addresses of what would be its first two uniform buffers.

mod declare;
mod matching;
mod merge;
pub(crate) mod vertex;

use halcyte_hal::Stage;
use halcyte_hal::abi::INLINE_ARGS_SIZE;

use self::matching::Move;
pub use self::merge::merge;
use crate::reflect::{Mismatch, Type};
use crate::{EntryPoint, Overwrite};

/// The number of uniform buffers of a pipeline. Each has a dynamic offset.
pub const UNIFORM_BUFFERS: usize = 3;

/// The most bytes in one of them.
pub const MAX_UNIFORM_SIZE: u32 = 64 << 10;

/// The distance between the draws of a batch.
pub const BATCH_ROW: usize = INLINE_ARGS_SIZE + 16;

/// The [`Piece::target`] of a uniform buffer's first byte.
pub(crate) const UNIFORM: u32 = INLINE_ARGS_SIZE as u32;

/// Where code that reads the number of workgroups has their address. Only DXIL needs that, since it has no such built-in.
pub(crate) const GROUP_COUNTS: Piece = Piece { source: 1 << 31, size: 8, target: 0 };

/// A part of an entry point's arguments, and where its packed form reads that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    /// Its offset in the arguments, which [`vertex::Table`] follows.
    pub source: u32,
    pub size: u32,
    /// Its offset in the inline bytes, or [`UNIFORM`] more than that in the uniform buffer.
    pub target: u32,
}

impl Piece {
    pub fn is_valid(&self) -> bool {
        let limit = if self.target < UNIFORM { UNIFORM } else { UNIFORM + MAX_UNIFORM_SIZE };
        self.target.saturating_add(self.size) <= limit && self.source.checked_add(self.size).is_some()
    }

    /// The part of a move into the arguments that lands in this piece.
    fn take(&self, whole: Move) -> Option<Move> {
        let (start, end) = (whole.to.max(self.source), (whole.to + whole.len).min(self.source + self.size));
        (start < end).then(|| Move {
            from: whole.from + start - whole.to,
            to: self.target + start - self.source,
            len: end - start,
        })
    }
}

/// The binding of a stage's uniform buffer.
pub(crate) fn binding(stage: Stage) -> usize {
    match stage {
        Stage::Fragment => 1,
        Stage::Task => 2,
        _ => 0,
    }
}

/// Turns the bytes of one host struct into those that the packed stages of one pipeline read.
#[derive(Clone, Debug, Default)]
pub struct Packer {
    /// The offsets in the host's struct and in the inline bytes of each copy of 16 bytes, of 4, and of 1.
    inline: [Vec<[u32; 2]>; 3],
    /// How much of the host's struct those read.
    host_size: usize,
    inline_size: usize,
    reads_group_counts: bool,
    buffers: [Buffer; UNIFORM_BUFFERS],
    pub(crate) vertex_formats: Vec<u32>,
    overwrites: Vec<Overwrite>,
}

#[derive(Clone, Debug, Default)]
struct Buffer {
    moves: Vec<Move>,
    /// Its bytes before those.
    template: Vec<u8>,
}

impl Packer {
    /// Matches each argument and attribute of the stages with a field of `host`, which may have others too.
    ///
    /// Names agree apart from case and underscores. Constants match by their numbers alone, and the elements of a buffer
    /// byte for byte. A struct of one field also matches what that field matches.
    ///
    /// # Errors
    ///
    /// The first [`Mismatch`], with the Rust that would match.
    pub fn new(host: &Type, stages: &[&EntryPoint]) -> Result<Self, Box<Mismatch>> {
        let (mut packer, mut inline) = (Self::default(), Vec::new());
        for entry in stages {
            let mut moves = matching::moves(host, entry, stages)?;
            let formats = vertex::link(host, entry, &mut moves)?;
            let (table, buffer) = (vertex::Table::of(entry), &mut packer.buffers[binding(entry.stage)]);
            moves.sort_by_key(|each| each.to);
            let in_host = |at: u32| {
                let holds = |each: &&Move| each.to <= at && at.saturating_add(4) <= each.to + each.len;
                moves.iter().find(holds).map(|each| each.from + (at - each.to))
            };
            // Two of the shader's names may match one field, and a proof covers only the argument that it is about.
            let is_passed_once = |&Overwrite { offset, .. }: &Overwrite| {
                moves.iter().filter(|each| (each.from..each.from + each.len).contains(&offset)).count() == 1
            };
            let relocated = entry.overwrites.iter().filter_map(|overwrite| overwrite.relocated(in_host));
            packer.overwrites.extend(relocated.filter(is_passed_once));
            for piece in entry.pieces.iter().flatten() {
                packer.reads_group_counts |= *piece == GROUP_COUNTS;
                let first = moves.partition_point(|each| each.to + each.len <= piece.source);
                let moves = moves[first..].iter().map_while(|&whole| piece.take(whole));
                let end = (piece.target + piece.size) as usize;
                let Some(start) = piece.target.checked_sub(UNIFORM) else {
                    packer.inline_size = packer.inline_size.max(end.next_multiple_of(4));
                    inline.extend(moves);
                    continue;
                };
                buffer.template.resize(buffer.template.len().max((end - INLINE_ARGS_SIZE).next_multiple_of(16)), 0);
                buffer.moves.extend(moves.map(|each| Move { to: each.to - UNIFORM, ..each }));
                if let Some(format) = table.format_at(piece.source).and_then(|index| formats.get(index)) {
                    buffer.template[start as usize..]
                        .iter_mut()
                        .zip(format.to_le_bytes())
                        .for_each(|(out, byte)| *out = byte);
                }
            }
            matching::join(&mut buffer.moves);
            packer.vertex_formats.extend(formats);
        }
        matching::join(&mut inline);
        for Move { mut from, mut to, len } in inline {
            let end = to + len;
            assert!(end as usize <= INLINE_ARGS_SIZE, "a piece is inside the inline bytes");
            packer.host_size = packer.host_size.max(from as usize + len as usize);
            for (copies, size) in packer.inline.iter_mut().zip([16, 4, 1]) {
                while end - to >= size {
                    copies.push([from, to]);
                    (from, to) = (from + size, to + size);
                }
            }
        }
        Ok(packer)
    }

    /// Whether code that was [made for](crate::CodeRequest::packed) `other` also serves this.
    pub fn has_vertex_layout_of(&self, other: &Self) -> bool {
        self.vertex_formats == other.vertex_formats
    }

    /// [`EntryPoint::overwrites`], with the offsets of the host's struct.
    pub fn overwrites(&self) -> &[Overwrite] {
        &self.overwrites
    }

    /// Whether DXIL needs the first 8 inline bytes to be the address of the dispatch's three counts of workgroups.
    pub fn reads_group_counts(&self) -> bool {
        self.reads_group_counts
    }

    /// Writes the inline bytes from the bytes of the host's struct, and gives how many the shaders read.
    ///
    /// # Panics
    ///
    /// If `host` is shorter than that struct.
    #[inline(always)]
    pub fn pack_inline(&self, host: &[u8], out: &mut [u8; INLINE_ARGS_SIZE]) -> usize {
        assert!(host.len() >= self.host_size);
        // A length that the compiler knows makes each a load and a store.
        let mut copy = |copies: &[[u32; 2]], size| {
            for &[from, to] in copies {
                // SAFETY: `new` has put each source below `host_size`, and has checked each target.
                unsafe {
                    host.as_ptr().add(from as usize).copy_to_nonoverlapping(out.as_mut_ptr().add(to as usize), size)
                };
            }
        };
        copy(&self.inline[0], 16);
        copy(&self.inline[1], 4);
        copy(&self.inline[2], 1);
        self.inline_size
    }

    /// What uniform buffer `index` holds before it is [packed](Self::pack_uniform). It is empty if no stage reads it.
    #[inline]
    pub fn uniform_template(&self, index: usize) -> &[u8] {
        &self.buffers[index].template
    }

    /// Whether the host's struct gives anything to a uniform buffer.
    #[inline]
    pub fn packs_uniforms(&self) -> bool {
        self.buffers.iter().any(|buffer| !buffer.moves.is_empty())
    }

    /// Updates `out`, which started as the [template](Self::uniform_template), and says whether that changed it.
    ///
    /// # Panics
    ///
    /// If `host` or `out` is too short.
    #[inline]
    pub fn pack_uniform(&self, index: usize, host: &[u8], out: &mut [u8]) -> bool {
        let mut changed = false;
        for &Move { from, to, len } in &self.buffers[index].moves {
            let (new, old) = (&host[from as usize..][..len as usize], &mut out[to as usize..][..len as usize]);
            if changed || new != old {
                old.copy_from_slice(new);
                changed = true;
            }
        }
        changed
    }
}
