//! What every resource of a program should hold, worked out on the CPU.

use std::ops::Range;

use halcyte::{Format, TextureDimension, hal};

/// A byte, or `None` where the model cannot know: after filtering, through a stale reference, or on the null backend.
pub type Byte = Option<u8>;

pub fn known(bytes: &[u8]) -> Vec<Byte> {
    bytes.iter().copied().map(Some).collect()
}

/// Word number `index`, which is 0 past the end, as in a span.
pub fn word(bytes: &[Byte], index: usize) -> Option<u32> {
    match bytes.get(4 * index..4 * index + 4) {
        Some(&[a, b, c, d]) => Some(u32::from_le_bytes([a?, b?, c?, d?])),
        _ => Some(0),
    }
}

fn set_word(bytes: &mut [Byte], index: usize, value: Option<u32>) {
    if let Some(bytes) = bytes.get_mut(4 * index..4 * index + 4) {
        bytes.copy_from_slice(&value.map_or([None; 4], |value| value.to_le_bytes().map(Some)));
    }
}

/// Some bytes of the buffer with a number.
#[derive(Clone, Copy, Debug)]
pub struct Bytes {
    pub buffer: usize,
    pub start: usize,
    pub len: usize,
}

impl Bytes {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.len
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.buffer == other.buffer && self.start < other.range().end && other.start < self.range().end
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub format: Format,
    pub dimension: TextureDimension,
    pub size: [u32; 3],
    pub layers: u32,
    pub mips: u32,
}

impl Shape {
    pub fn block_bytes(&self) -> usize {
        self.format.block_bytes(self.format.aspects()[0]) as usize
    }

    /// A size or a position in texels, in blocks.
    fn blocks(&self, [x, y, z]: [u32; 3]) -> [usize; 3] {
        let [width, height] = self.format.block_size();
        [x.div_ceil(width), y.div_ceil(height), z].map(|side| side as usize)
    }
}

/// A box of texels in one mip of some layers of the texture with a number.
#[derive(Clone, Copy, Debug)]
pub struct Texels {
    pub texture: usize,
    pub shape: Shape,
    pub mip: u32,
    pub layer: u32,
    pub layers: u32,
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Texels {
    /// All of one mip, in every layer.
    pub fn whole(texture: usize, shape: Shape, mip: u32) -> Self {
        let size = hal::mip_size(shape.size, mip);
        Self { texture, shape, mip, layer: 0, layers: shape.layers, origin: [0; 3], size }
    }

    pub fn in_layer(self, layer: u32) -> Self {
        Self { layer, layers: 1, ..self }
    }

    /// Whether they share a layer of a mip.
    pub fn meets(&self, other: &Self) -> bool {
        let layers = self.layer < other.layer + other.layers && other.layer < self.layer + self.layers;
        (self.texture, self.mip) == (other.texture, other.mip) && layers
    }

    pub fn row_bytes(&self) -> usize {
        self.shape.blocks(self.size)[0] * self.shape.block_bytes()
    }

    pub fn row_count(&self) -> usize {
        let [_, height, depth] = self.shape.blocks(self.size);
        height * depth * self.layers as usize
    }

    pub fn bytes(&self) -> usize {
        self.row_bytes() * self.row_count()
    }

    /// Where each row lies among the bytes of its mip.
    fn rows(&self) -> Vec<Range<usize>> {
        let shape = &self.shape;
        let [width, height, depth] = shape.blocks(hal::mip_size(shape.size, self.mip));
        let ([left, top, front], [_, rows, slices]) = (shape.blocks(self.origin), shape.blocks(self.size));
        let mut all = Vec::new();
        for layer in self.layer as usize..(self.layer + self.layers) as usize {
            for (z, y) in (front..front + slices).flat_map(|z| (top..top + rows).map(move |y| (z, y))) {
                let start = (((layer * depth + z) * height + y) * width + left) * shape.block_bytes();
                all.push(start..start + self.row_bytes());
            }
        }
        all
    }
}

/// The texels of one layer of one mip of a texture of words.
pub struct Picture {
    bytes: Vec<Byte>,
    size: [usize; 2],
}

impl Picture {
    /// The texel at a position, which wraps.
    pub fn at(&self, x: usize, y: usize) -> Option<u32> {
        word(&self.bytes, y % self.size[1] * self.size[0] + x % self.size[0])
    }
}

#[derive(Clone, Default)]
pub struct Model {
    /// Whether shaders run and textures have texels.
    real: bool,
    pub buffers: Vec<Vec<Byte>>,
    /// The mips of each texture.
    pub textures: Vec<Vec<Vec<Byte>>>,
    /// What each readback should give, once it has been submitted.
    pub readbacks: Vec<Vec<Byte>>,
    /// The step of the program at which each buffer and texture was dropped.
    pub dropped_buffers: Vec<Option<u32>>,
    pub dropped_textures: Vec<Option<u32>>,
}

impl Model {
    pub fn new(real: bool) -> Self {
        Self { real, ..Self::default() }
    }

    pub fn add_buffer(&mut self, bytes: &[u8]) -> usize {
        self.buffers.push(known(bytes));
        self.dropped_buffers.push(None);
        self.buffers.len() - 1
    }

    pub fn add_texture(&mut self, shape: Shape) -> usize {
        self.textures.push((0..shape.mips).map(|mip| vec![Some(0); Texels::whole(0, shape, mip).bytes()]).collect());
        self.dropped_textures.push(None);
        self.textures.len() - 1
    }

    pub fn bytes(&self, bytes: Bytes) -> Vec<Byte> {
        self.buffers[bytes.buffer][bytes.range()].to_vec()
    }

    pub fn bytes_mut(&mut self, bytes: Bytes) -> &mut [Byte] {
        &mut self.buffers[bytes.buffer][bytes.range()]
    }

    /// The first `count` words of `target` as a shader writes them.
    pub fn shade(&mut self, target: Bytes, count: usize, value: impl Fn(usize) -> Option<u32>) {
        let real = self.real;
        let bytes = self.bytes_mut(target);
        (0..count.min(target.len / 4)).for_each(|index| set_word(bytes, index, value(index).filter(|_| real)));
    }

    /// The texels, tightly packed.
    pub fn texels(&self, texels: &Texels) -> Vec<Byte> {
        if !self.real {
            return vec![None; texels.bytes()];
        }
        let mip = &self.textures[texels.texture][texels.mip as usize];
        texels.rows().into_iter().map(|row| &mip[row]).collect::<Vec<_>>().concat()
    }

    /// Overwrites texels with rows that are `pitch` apart.
    pub fn set_texels(&mut self, texels: &Texels, data: &[Byte], pitch: usize) {
        let mip = &mut self.textures[texels.texture][texels.mip as usize];
        for (index, row) in texels.rows().into_iter().enumerate() {
            mip[row].copy_from_slice(&data[index * pitch..][..texels.row_bytes()]);
        }
    }

    /// Sets every block to the same bytes.
    pub fn fill(&mut self, texels: &Texels, block: &[Byte]) {
        self.set_texels(texels, &block.repeat(texels.row_bytes() / block.len()), 0);
    }

    pub fn picture(&self, cell: &Texels) -> Picture {
        Picture { bytes: self.texels(cell), size: [cell.size[0] as usize, cell.size[1] as usize] }
    }

    /// Sets the texel with a number, in a texture of words.
    pub fn set_texel(&mut self, cell: &Texels, number: usize, value: Option<u32>) {
        let count = (cell.size[0] * cell.size[1]) as usize;
        set_word(
            &mut self.textures[cell.texture][cell.mip as usize],
            cell.layer as usize * count + number % count,
            value,
        );
    }

    /// Stretches one picture of 4-byte texels over another. The result is known if nothing needs filtering.
    pub fn stretch(&mut self, source: &Texels, target: &Texels) {
        let bytes = self.texels(source);
        if source.size == target.size {
            self.set_texels(target, &bytes, target.row_bytes());
        } else {
            let uniform = bytes.chunks(4).all(|texel| texel == &bytes[..4]);
            self.fill(target, if uniform { &bytes[..4] } else { &[None; 4] });
        }
    }
}
