//! Turns a command's arguments into the bytes that travel with it.

use std::mem::MaybeUninit;

use halcyte_shader::pack::BATCH_ROW;

use super::Mode;
use super::packed::Uniforms;
use crate::args::binding::Binder;
use crate::device::core::Core;
use crate::device::staging::StagingBelt;
use crate::hal::Memory;
use crate::hal::abi::INLINE_ARGS_SIZE;
use crate::pipeline::{Packing, Typed};
use crate::{Args, Result};

/// Room for the bytes that travel with a command.
pub(crate) type Inline = MaybeUninit<[u8; INLINE_ARGS_SIZE]>;

/// Where a command buffer puts the arguments that do not, and its other uploads.
pub(crate) struct Uploads {
    /// For what is read once, as by a copy.
    pub belt: StagingBelt,
    /// For arguments. Small draws take the GPU up to three times as long if it must fetch those across the bus.
    pub args: StagingBelt,
    pub uniforms: Uniforms,
    /// Arguments that are yet to be packed.
    host: Vec<u8>,
    /// The table of a packed batch.
    pub table: Vec<[u8; BATCH_ROW]>,
}

impl Uploads {
    pub fn new(mode: Mode) -> Self {
        let (belt, args) = (mode.belt(Memory::Upload), mode.belt(Memory::Upload).read_in_place());
        Self { belt, args, uniforms: Uniforms::default(), host: Vec::new(), table: Vec::new() }
    }

    pub fn belts(&mut self) -> [&mut StagingBelt; 2] {
        [&mut self.belt, &mut self.args]
    }

    pub fn bytes(&self) -> u64 {
        self.belt.bytes() + self.args.bytes()
    }

    /// Gives the bytes for the command: the arguments themselves, their address, or what is packed from them.
    #[inline(always)]
    pub fn encode<'i, A: Args>(
        &mut self,
        core: &Core,
        pipeline: &Typed,
        args: &A,
        inline: &'i mut Inline,
        binder: &mut impl Binder,
    ) -> Result<&'i [u8]> {
        let (size, packing) = (args.size(pipeline.layout.as_ref())?, pipeline.packing.as_deref());
        if size <= INLINE_ARGS_SIZE && packing.is_none() {
            let bytes = zeroed(inline, size.next_multiple_of(4));
            args.encode(&mut bytes[..size], binder)?;
            return Ok(bytes);
        }
        let (address, bytes) = match packing {
            Some(_) => (0, self.host(size)),
            None => self.args.stage(core, size as u64, 16).map(|(piece, bytes)| (piece.read_address, bytes))?,
        };
        args.encode(bytes, binder)?;
        if let Some(packing) = packing {
            return self.pack(core, packing, inline);
        }
        let bytes = zeroed(inline, 8);
        bytes.copy_from_slice(&address.to_le_bytes());
        Ok(bytes)
    }

    /// Shows `binder` the resources of the arguments, and gives the command nothing.
    pub fn visit<A: Args>(&mut self, pipeline: &Typed, args: &A, binder: &mut impl Binder) -> Result<()> {
        args.encode(self.host(args.size(pipeline.layout.as_ref())?), binder)
    }

    #[inline(always)]
    fn host(&mut self, size: usize) -> &mut [u8] {
        if self.host.len() < size {
            self.host.resize(size, 0);
        }
        &mut self.host[..size]
    }

    #[inline]
    fn pack<'i>(&mut self, core: &Core, packing: &Packing, inline: &'i mut Inline) -> Result<&'i [u8]> {
        if !self.uniforms.are_settled(packing) {
            self.uniforms.update(core, &mut self.args, packing, &self.host)?;
        }
        let bytes = inline.write([0; INLINE_ARGS_SIZE]);
        let len = packing.packer.pack_inline(&self.host, bytes);
        Ok(&bytes[..len])
    }

    /// Fills the [`table`](Self::table) of a batch.
    #[inline(never)]
    pub fn pack_batch<A: Args>(
        &mut self,
        core: &Core,
        pipeline: &Typed,
        packing: &Packing,
        args: &[A],
        binder: &mut impl Binder,
    ) -> Result<()> {
        self.table.clear();
        args.iter().try_for_each(|args| {
            args.encode(self.host(args.size(pipeline.layout.as_ref())?), binder)?;
            self.uniforms.push_row(core, &mut self.args, packing, &self.host, &mut self.table)
        })
    }
}

/// The first `len` bytes, as zeros. Zeroing all of them would be a tenth of a draw's cost.
#[inline(always)]
fn zeroed(inline: &mut Inline, len: usize) -> &mut [u8] {
    assert!(len <= INLINE_ARGS_SIZE);
    // SAFETY: the bytes are inside it, and are initialised before they are lent.
    unsafe {
        inline.as_mut_ptr().cast::<u8>().write_bytes(0, len);
        std::slice::from_raw_parts_mut(inline.as_mut_ptr().cast(), len)
    }
}
