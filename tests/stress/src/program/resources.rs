//! Creating, choosing and dropping a program's resources, and the host's reads and writes of them.

use halcyte::*;

use super::{Program, QUEUES, Script};
use crate::Outcome;
use crate::audit::REFS;
use crate::model::{Bytes, Shape, Texels, known};

/// The one queue that may use a resource, or `None` if it is shared.
type Owner = Option<Queue>;

#[derive(Clone)]
pub struct LiveBuffer {
    pub number: usize,
    pub handle: Buffer<u8>,
    pub owner: Owner,
}

#[derive(Clone)]
pub struct LiveTexture {
    pub number: usize,
    pub handle: Texture,
    pub shape: Shape,
    pub usage: TextureUsage,
    pub owner: Owner,
    pub desc: TextureDesc<'static>,
}

#[derive(Default)]
pub struct Resources {
    pub buffers: Vec<LiveBuffer>,
    pub textures: Vec<LiveTexture>,
    /// Every reference that there has been, stale or not.
    pub span_refs: Vec<(usize, SpanRef<u32>)>,
    pub texture_refs: Vec<(Texels, TextureRef<shape::D2, u32>)>,
}

/// Some bytes of a buffer, for the GPU and for the model.
pub struct Slice {
    pub handle: Buffer<u8>,
    pub bytes: Bytes,
}

impl Slice {
    pub fn span<T: Data>(&self) -> Result<Span<'_, T>> {
        self.span_mut().map(Span::from)
    }

    pub fn span_mut<T: Data>(&self) -> Result<SpanMut<'_, T>> {
        self.handle.slice_mut(self.bytes.range())?.cast()
    }
}

/// Some texels, for the GPU and for the model.
pub struct Area {
    pub handle: Texture,
    pub texels: Texels,
}

impl Area {
    pub fn region(&self) -> TextureRegion<'_> {
        let Texels { mip, layer, layers, origin, size, .. } = self.texels;
        self.handle.region().mip(mip).layers(layer..layer + layers).origin(origin).size(size)
    }

    /// A view of its mip and layers.
    pub fn view(&self) -> Result<TextureView> {
        let Texels { mip, layer, layers, .. } = self.texels;
        self.handle.view(&ViewDesc::default().mips(mip..mip + 1).layers(layer..layer + layers))
    }
}

impl LiveTexture {
    pub fn whole(&self, mip: u32) -> Area {
        Area { handle: self.handle.clone(), texels: Texels::whole(self.number, self.shape, mip) }
    }
}

/// What a command needs of a texture: a 2D one of a format and a usage, or with `None`, any.
pub type Need = Option<(Format, TextureUsage)>;

pub const WORDS: Need = Some((Format::R32Uint, TextureUsage::SAMPLED));

const FORMATS: [Format; 11] = {
    use Format::*;
    [
        R8Unorm,
        Rg8Uint,
        R32Uint,
        R32Uint,
        R32Uint,
        Rgba8Unorm,
        Rgba16Uint,
        Rgba32Uint,
        Bc1RgbaUnorm,
        Bc7RgbaUnorm,
        Depth16Unorm,
    ]
};

impl Program<'_> {
    fn owner(&mut self, queue: Queue) -> Owner {
        (!self.one_in(3)).then_some(queue)
    }

    fn arrive<T: Send + 'static>(&mut self, pending: Pending<T>) -> Result<T> {
        match self.rng.u32(..8) {
            0 => halcyte_testing::block_on(pending),
            1 => pending.wait(),
            _ => Ok(pending.wait_on_gpu()),
        }
    }

    pub(super) fn new_buffer(&mut self, owner: Owner, least: usize) -> Outcome<LiveBuffer> {
        let refs = owner == Some(Queue::Main) && self.rng.bool();
        let len = (least + self.rng.usize(..160)).next_multiple_of(if refs { 4 } else { 1 });
        let desc = owner.map_or(BufferDesc::default().shared(), |queue| BufferDesc::default().queue(queue));
        let desc = if refs { BufferDesc::new(REFS).refs() } else { desc };
        let (device, zeroed) = (&self.rig.device, self.one_in(3));
        let data = if zeroed { vec![0; len] } else { self.data(len) };
        let handle = match owner {
            _ if zeroed => device.create_buffer(&desc, len)?,
            Some(_) if self.one_in(3) => self.arrive(device.upload_buffer(&desc, &data)?)?,
            _ => device.create_buffer_from(&desc, &data)?,
        };
        let buffer = LiveBuffer { number: self.model.add_buffer(&data), handle, owner };
        if refs {
            self.resources.span_refs.push((buffer.number, buffer.handle.untyped().clone().typed()?.to_ref()?));
        }
        self.resources.buffers.push(buffer.clone());
        Ok(buffer)
    }

    /// `len` bytes at a multiple of `alignment`, which a queue may use and which `suit`. They are mostly of an old buffer.
    pub(super) fn slice_where(
        &mut self,
        queue: Queue,
        len: usize,
        alignment: usize,
        suit: impl Fn(&Bytes) -> bool,
    ) -> Outcome<Slice> {
        let usable =
            |buffer: &&LiveBuffer| buffer.owner.is_none_or(|owner| owner == queue) && buffer.handle.len() >= len;
        let mut old = self.resources.buffers.iter().filter(usable).cloned().collect::<Vec<_>>();
        self.rng.shuffle(&mut old);
        old.truncate(if self.one_in(16) { 0 } else { 3 });
        loop {
            let owner = self.owner(queue);
            let buffer = old.pop().map_or_else(|| self.new_buffer(owner, len), Ok)?;
            let start =
                if self.one_in(4) { 0 } else { self.rng.usize(..=buffer.handle.len() - len) / alignment * alignment };
            let bytes = Bytes { buffer: buffer.number, start, len };
            if suit(&bytes) {
                return Ok(Slice { handle: buffer.handle, bytes });
            }
        }
    }

    pub(super) fn slice(&mut self, queue: Queue, len: usize) -> Outcome<Slice> {
        let alignment = self.pick(&[1, 1, 4, 16]);
        self.slice_where(queue, len, alignment, |_| true)
    }

    pub(super) fn any_slice(&mut self, queue: Queue) -> Outcome<Slice> {
        let len = self.rng.usize(..64);
        self.slice(queue, len)
    }

    /// Up to 20 words.
    pub(super) fn words_where(&mut self, queue: Queue, suit: impl Fn(&Bytes) -> bool) -> Outcome<Slice> {
        let len = 4 * self.rng.usize(..=20);
        self.slice_where(queue, len, 4, suit)
    }

    fn shape(&mut self, format: Format, flat: bool) -> Shape {
        let plain = format.has(Aspect::Color) && !format.is_compressed() && !flat;
        let [block_width, block_height] = format.block_size();
        let mut side = |block: u32| self.pick(if block > 1 { &[1, 2, 3][..] } else { &[1, 3, 4, 4, 4, 7, 8] }) * block;
        let (width, height, depth) = (side(block_width), side(block_height), side(1));
        let (dimension, size, layers) = match self.rng.u32(..6) {
            0 if plain => (TextureDimension::D1, [width * 8, 1, 1], 1),
            1 if plain => (TextureDimension::D3, [width, height, depth], 1),
            _ => (TextureDimension::D2, [width, height, 1], self.pick(&[1, 1, 2, 3])),
        };
        let most = if dimension == TextureDimension::D1 { 1 } else { size.into_iter().fold(1, u32::max).ilog2() + 1 };
        Shape { format, dimension, size, layers, mips: self.rng.u32(1..=most) }
    }

    /// A texture of a shape that a queue may use, with at least a usage.
    pub(super) fn new_texture(&mut self, queue: Queue, shape: Shape, mut usage: TextureUsage) -> Outcome<LiveTexture> {
        let Shape { format, dimension, size: [width, height, depth], layers, mips } = shape;
        let device = &self.rig.device;
        if dimension == TextureDimension::D2 && self.rng.bool() {
            usage |= device.format_support(format).usage & self.pick(&[TextureUsage::all(), TextureUsage::STORAGE]);
        }
        let drawn = usage.contains(TextureUsage::ATTACHMENT) || !format.has(Aspect::Color);
        let owner = self.owner(queue).filter(|&queue| queue == Queue::Main || !drawn);
        let refs = owner == Some(Queue::Main) && (usage == TextureUsage::SAMPLED && !drawn || self.rng.bool());
        let mut desc = match dimension {
            TextureDimension::D1 => TextureDesc::d1(format, width),
            TextureDimension::D3 => TextureDesc::d3(format, width, height, depth),
            _ => TextureDesc::d2(format, width, height).layers(layers),
        };
        desc = owner.map_or(desc.shared(), |queue| desc.queue(queue)).mips(mips);
        desc = if usage.contains(TextureUsage::ATTACHMENT) { desc.attachment() } else { desc };
        desc = if usage.contains(TextureUsage::STORAGE) { desc.storage() } else { desc };
        desc = if refs { desc.label(REFS).refs() } else { desc };

        let (number, mut data) = (self.model.add_texture(shape), Vec::new());
        for mip in 0..self.pick(&[0, 1, mips]) {
            let texels = Texels::whole(number, shape, mip);
            let bytes = self.data(texels.bytes());
            self.model.set_texels(&texels, &known(&bytes), texels.row_bytes());
            data.extend(bytes);
        }
        let handle = match owner {
            _ if data.is_empty() => device.create_texture(&desc)?,
            Some(_) if self.one_in(3) => self.arrive(device.upload_texture(&desc, &data)?)?,
            _ => device.create_texture_from(&desc, &data)?,
        };
        if refs && (format, dimension, layers) == (Format::R32Uint, TextureDimension::D2, 1) {
            self.resources.texture_refs.push((Texels::whole(number, shape, 0), handle.to_ref()?));
        }
        let texture = LiveTexture { number, handle, shape, usage, owner, desc };
        self.resources.textures.push(texture.clone());
        Ok(texture)
    }

    /// The textures that a queue may use and copy.
    pub(super) fn textures_on(&self, queue: Queue) -> impl Iterator<Item = &LiveTexture> {
        self.resources.textures.iter().filter(move |texture| {
            texture.owner.is_none_or(|owner| owner == queue)
                && (queue == Queue::Main || texture.shape.format.has(Aspect::Color))
        })
    }

    pub(super) fn fresh_texture(&mut self, queue: Queue, need: Need) -> Outcome<LiveTexture> {
        let offered = |format: &Format| {
            !self.rig.device.format_support(*format).usage.is_empty()
                && (queue == Queue::Main || format.has(Aspect::Color))
        };
        let formats: Vec<_> = FORMATS.into_iter().filter(offered).collect();
        let (format, usage) = need.unwrap_or((self.pick(&formats), TextureUsage::SAMPLED));
        let shape = self.shape(format, need.is_some());
        self.new_texture(queue, shape, usage | TextureUsage::SAMPLED)
    }

    /// A texture that a queue may use. It is mostly an old one.
    pub(super) fn texture(&mut self, queue: Queue, need: Need) -> Outcome<LiveTexture> {
        let suits = |texture: &&LiveTexture| {
            need.is_none_or(|(format, usage)| {
                (texture.shape.format, texture.shape.dimension) == (format, TextureDimension::D2)
                    && texture.usage.contains(usage)
            })
        };
        let old: Vec<_> = self.textures_on(queue).filter(suits).cloned().collect();
        if old.is_empty() || self.one_in(12) { self.fresh_texture(queue, need) } else { Ok(self.pick(&old)) }
    }

    /// One layer of one mip, which is none of `other`.
    pub(super) fn cell(&mut self, queue: Queue, need: Need, other: Option<&Texels>) -> Outcome<Area> {
        loop {
            let texture = self.texture(queue, need)?;
            let mut area = texture.whole(self.rng.u32(..texture.shape.mips));
            area.texels = area.texels.in_layer(self.rng.u32(..texture.shape.layers));
            if other.is_none_or(|other| !other.meets(&area.texels)) {
                return Ok(area);
            }
        }
    }

    /// Texels that a queue may copy.
    pub(super) fn area_of(&mut self, queue: Queue, texture: &LiveTexture) -> Area {
        let (shape, mut area) = (texture.shape, texture.whole(self.rng.u32(..texture.shape.mips)));
        let texels = &mut area.texels;
        texels.layer = self.rng.u32(..shape.layers);
        texels.layers = self.rng.u32(1..=shape.layers - texels.layer);
        let [block_width, block_height] = shape.format.block_size();
        // Where a mip ends inside a block, Vulkan's validation layer takes part of it to overlap the next layer or mip.
        let ragged = !texels.size[0].is_multiple_of(block_width) || !texels.size[1].is_multiple_of(block_height);
        let misjudged = ragged && self.rig.is_real();
        if queue != Queue::Transfer && shape.format.has(Aspect::Color) && !misjudged && !self.one_in(3) {
            for (axis, block) in [block_width, block_height, 1].into_iter().enumerate() {
                let (whole, blocks) = (texels.size[axis], texels.size[axis].div_ceil(block));
                let first = self.rng.u32(..blocks);
                texels.origin[axis] = first * block;
                texels.size[axis] = (self.rng.u32(first + 1..=blocks) * block).min(whole) - first * block;
            }
        }
        area
    }

    pub(super) fn area(&mut self, queue: Queue) -> Outcome<Area> {
        let texture = self.texture(queue, None)?;
        Ok(self.area_of(queue, &texture))
    }

    /// A row pitch for texels, which is tight, odd or what Direct3D wants, and a size that their rows may then have.
    pub(super) fn layout(&mut self, texels: &Texels) -> (usize, usize) {
        let (row, rows) = (texels.row_bytes(), texels.row_count());
        let wide = if rows <= 4 { row.next_multiple_of(256) } else { row + 16 };
        let odd = row + self.rng.usize(1..8);
        let pitch = self.pick(&[row, row, odd, wide]);
        (pitch, pitch * rows - if self.one_in(3) { pitch - row } else { 0 })
    }

    pub(super) fn drop_resource(&mut self) {
        let Resources { buffers, textures, .. } = &self.resources;
        match self.rng.usize(..(buffers.len() + textures.len()).max(1)) {
            index if index < buffers.len() => self.drop_buffer(buffers[index].number),
            index if !textures.is_empty() => self.drop_texture(textures[index - buffers.len()].number),
            _ => {}
        }
    }

    pub(super) fn drop_buffer(&mut self, number: usize) {
        self.resources.buffers.retain(|buffer| buffer.number != number);
        self.model.dropped_buffers[number] = Some(self.step);
    }

    pub(super) fn drop_texture(&mut self, number: usize) {
        self.resources.textures.retain(|texture| texture.number != number);
        self.model.dropped_textures[number] = Some(self.step);
    }

    /// Texels that the host may read or write.
    fn host_area(&mut self, queue: Queue) -> Outcome<Area> {
        let texture = self.texture(queue, None)?;
        Ok(self.area_of(texture.owner.unwrap_or_default(), &texture))
    }

    pub(super) fn host_write(&mut self) -> Outcome {
        let queue = self.any_queue();
        if self.rng.bool() {
            let Slice { handle, bytes } = self.any_slice(queue)?;
            let data = self.data(bytes.len);
            self.model.bytes_mut(bytes).copy_from_slice(&known(&data));
            return Ok(handle.write(bytes.start, &data)?);
        }
        let area = self.host_area(queue)?;
        let (pitch, size) = self.layout(&area.texels);
        let data = self.data(size);
        self.model.set_texels(&area.texels, &known(&data), pitch);
        Ok(area.region().row_pitch(pitch as u32).write(&data)?)
    }

    pub(super) fn host_read(&mut self) -> Outcome {
        let queue = self.any_queue();
        if self.rng.bool() {
            let Slice { handle, bytes } = self.any_slice(queue)?;
            let mut found = vec![0; bytes.len];
            handle.read_into(bytes.start, &mut found)?;
            return self.compare(format_args!("{bytes:?}"), &found, &self.model.bytes(bytes));
        }
        let area = self.host_area(queue)?;
        self.compare(format_args!("{:?}", area.texels), &area.region().read()?, &self.model.texels(&area.texels))
    }

    /// Reads back all that is still alive, and drops it while that is under way.
    pub(super) fn read_everything(&mut self) -> Outcome {
        for queue in QUEUES {
            let here = |owner: Owner| owner.unwrap_or_default() == queue;
            let buffers: Vec<_> = self.resources.buffers.extract_if(.., |buffer| here(buffer.owner)).collect();
            let textures: Vec<_> = self.resources.textures.extract_if(.., |texture| here(texture.owner)).collect();
            if buffers.is_empty() && textures.is_empty() {
                continue;
            }
            let (mut encoder, mut script) = (self.rig.device.encoder_on(queue)?, Script::default());
            for LiveBuffer { number, handle, .. } in buffers {
                self.expect(&mut script, encoder.read(handle.span())?, move |model| model.buffers[number].clone());
            }
            for area in textures.iter().flat_map(|texture| (0..texture.shape.mips).map(|mip| texture.whole(mip))) {
                let (readback, texels) = (encoder.read_texture(area.region())?, area.texels);
                self.expect(&mut script, readback, move |model| model.texels(&texels));
            }
            drop(textures);
            encoder.submit()?;
            script.effects.iter().for_each(|effect| effect(&mut self.model));
            self.readbacks.extend(script.readbacks);
        }
        Ok(())
    }
}
