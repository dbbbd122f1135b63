//! Textures and their views, which C holds by one kind of handle.

use halcyte::{Aspect, Format, PlainTexture, Queue, SampleType, TextureView, ViewDimension as Dimension, shape};

use crate::abi::*;
use crate::buffer::Ref;
use crate::device::Device;

pub struct Texture {
    pub view: TextureView,
    /// `None` for a view.
    whole: Option<halcyte::Texture>,
}

enums! {
    /// The shape of a texture, as a shader sees it.
    Dimension from 1 { D1, D2, D2Array, D2Multisampled, D3, Cube, CubeArray }
    /// One plane of a texture. The default is its first.
    Aspect from 1 { Color, Depth, Stencil }
    /// What a shader reads from a texture.
    SampleType from 0 { Float, Uint, Sint }
}

structs!(
    /// How to create a texture. Any but a transient one can be sampled and copied.
    struct TextureDesc {
        format: Enum<Format>,
        width: u32,
        /// With none, the texture is 1D.
        height: u32,
        /// With one, the texture is 3D.
        depth: u32,
        /// The default is 1, or 6 for a cube.
        layers: u32,
        /// The default is 1. HALCYTE_ALL_MIPS gives all.
        mips: u32,
        /// The default is 1.
        samples: u32,
        /// The queue that it belongs to.
        queue: Enum<Queue>,
        /// Its first mip, row by row and layer by layer. By default it is zeros.
        data: Bytes,
        data_size: usize,
        /// Its name in errors and in tools.
        label: Text,
        /// Other formats that its views may have.
        view_formats: Array<Enum<Format>>,
        view_format_count: usize,
        /// Passes can draw to it.
        attachment: Bool,
        /// Shaders can write it.
        storage: Bool,
        /// It is an attachment that lasts for one pass, which is all that a depth buffer usually needs.
        transient: Bool,
        /// Each six layers are a cube. It must be square.
        cube: Bool,
        /// Any queue may use it.
        shared: Bool,
        /// It gives stored references.
        refs: Bool,
        reserved: Reserved,
    }

    /// Part of a texture, or another reading of it. The default is all of it, as it is.
    struct ViewDesc {
        format: Enum<Format>,
        dimension: Enum<Dimension>,
        aspect: Enum<Aspect>,
        first_mip: u32,
        /// The default is all that follow, as for `layer_count`.
        mip_count: u32,
        first_layer: u32,
        layer_count: u32,
        reserved: Reserved,
    }

    /// What a texture or a view is.
    struct TextureInfo {
        format: Enum<Format>,
        dimension: Enum<Dimension>,
        width: u32,
        height: u32,
        depth: u32,
        layers: u32,
        mips: u32,
        samples: u32,
        reserved: Reserved,
    }

    /// Texels of one mip of a texture, to copy. The default is all of the first.
    struct Region {
        /// It cannot be a view.
        texture: Handle<Texture>,
        mip: u32,
        first_layer: u32,
        /// The default is all that follow.
        layer_count: u32,
        origin: [u32; 3],
        /// Along each axis, the default is all that follows the origin.
        size: [u32; 3],
        aspect: Enum<Aspect>,
        /// The bytes from one row to the next, in data or in a buffer. By default rows have no gaps.
        row_pitch: u32,
        reserved: Reserved<2>,
    }
);

/// `count` from `first`, or for 0 all up to `end`. A range that is too long stays so, for the safe API to refuse.
fn range(first: u32, count: u32, end: u32) -> std::ops::Range<u32> {
    first..nonzero(count).map_or(end.max(first.saturating_add(1)), |count| first.saturating_add(count))
}

impl Texture {
    pub fn handle(texture: halcyte::Texture) -> Result<Handle<Self>> {
        Self { view: (*texture).clone(), whole: Some(texture) }.into_handle()
    }

    fn into_handle(self) -> Result<Handle<Self>> {
        let plain = PlainTexture::new(&self.view);
        Handle::with_plain(self, plain)
    }

    fn whole(&self) -> Result<&halcyte::Texture> {
        self.whole.as_ref().ok_or_else(|| invalid("the handle is that of a view, and this takes a texture's own"))
    }

    fn reference(&self) -> Result<Ref> {
        let texture = self.whole()?;
        let sample = texture.format().sample_type(texture.format().aspects()[0]);
        macro_rules! by_shape {
            ($($shape:ident),+) => {
                match (texture.dimension(), sample) {
                    $(
                        (Dimension::$shape, SampleType::Uint) => Ref::new(texture.to_ref::<shape::$shape, u32>()?),
                        (Dimension::$shape, SampleType::Sint) => Ref::new(texture.to_ref::<shape::$shape, i32>()?),
                        (Dimension::$shape, _) => Ref::new(texture.to_ref::<shape::$shape, f32>()?),
                    )+
                    (other, _) => return Err(invalid(format!("a {other:?} texture gives no reference"))),
                }
            };
        }
        Ok(by_shape!(D1, D2, D2Array, D3, Cube, CubeArray))
    }
}

impl TextureDesc {
    fn create(&self, device: &halcyte::Device) -> Result<halcyte::Texture> {
        let Self { width, height, depth, .. } = *self;
        let format = self.format.get()?;
        let formats = self.view_formats.slice(self.view_format_count, "view_formats")?;
        let formats = formats.iter().map(|format| format.get()).collect::<Result<Vec<_>>>()?;
        let mut desc = match (height, depth) {
            (_, 0) if self.cube.get() && height == width => halcyte::TextureDesc::cube(format, width),
            _ if self.cube.get() => return Err(invalid("a cube's height must be its width, and it has no depth")),
            (0, 0) => halcyte::TextureDesc::d1(format, width),
            (_, 0) => halcyte::TextureDesc::d2(format, width, height),
            _ => halcyte::TextureDesc::d3(format, width, height, depth),
        };
        desc = desc.label(self.label.or_empty("label")?).queue(self.queue.get()?).view_formats(&formats);
        desc = nonzero(self.layers).map_or(desc, |layers| desc.layers(layers));
        desc = if self.mips == u32::MAX { desc.all_mips() } else { desc.mips(self.mips.max(1)) };
        desc = if self.samples > 1 { desc.samples(self.samples) } else { desc };
        desc = if self.attachment.get() { desc.attachment() } else { desc };
        desc = if self.storage.get() { desc.storage() } else { desc };
        desc = if self.transient.get() { desc.transient() } else { desc };
        desc = if self.shared.get() { desc.shared() } else { desc };
        desc = if self.refs.get() { desc.refs() } else { desc };
        Ok(if self.data.is_null() && self.data_size == 0 {
            device.create_texture(&desc)?
        } else {
            device.create_texture_from(&desc, self.data.get(self.data_size, "data")?)?
        })
    }
}

impl ViewDesc {
    fn create(&self, texture: &halcyte::Texture) -> Result<TextureView> {
        let mut desc = halcyte::ViewDesc::default()
            .mips(range(self.first_mip, self.mip_count, texture.mips().end))
            .layers(range(self.first_layer, self.layer_count, texture.layers().end));
        if let Some(format) = self.format.optional()? {
            desc = desc.format(format);
        }
        if let Some(dimension) = self.dimension.optional()? {
            desc = desc.dimension(dimension);
        }
        if let Some(aspect) = self.aspect.optional()? {
            desc = desc.aspect(aspect);
        }
        Ok(texture.view(&desc)?)
    }
}

impl Region {
    pub fn get(&self) -> Result<halcyte::TextureRegion<'_>> {
        let texture = self.texture.get()?.whole()?;
        let mip_size = texture.size().map(|side| side.checked_shr(self.mip).unwrap_or(0).max(1));
        let size = [0, 1, 2].map(|axis| range(self.origin[axis], self.size[axis], mip_size[axis]).len() as u32);
        let layers = range(self.first_layer, self.layer_count, texture.layers().end);
        let region = texture.region().mip(self.mip).layers(layers).origin(self.origin).size(size);
        let region = self.aspect.optional()?.map_or(region, |aspect| region.aspect(aspect));
        Ok(nonzero(self.row_pitch).map_or(region, |pitch| region.row_pitch(pitch)))
    }
}

functions!(
    /// Creates a texture.
    fn halcyte_texture_create(device: Handle<Device>, desc: In<TextureDesc>, out: Out<Handle<Texture>>) {
        out.fill(|| Texture::handle(desc.get("desc")?.create(&device.get()?.raw)?))
    }

    /// Gives a new handle for a view, which keeps the texture alive. `desc` may be null.
    fn halcyte_texture_view(texture: Handle<Texture>, desc: In<ViewDesc>, out: Out<Handle<Texture>>) {
        out.fill(|| {
            let view = desc.or_default("desc")?.create(texture.get()?.whole()?)?;
            Texture { view, whole: None }.into_handle()
        })
    }

    /// Its memory is freed once its views are released, and the commands that use it are done.
    fn halcyte_texture_release(texture: Handle<Texture>) {
        texture.release()
    }

    /// Gives its format and size.
    fn halcyte_texture_info(texture: Handle<Texture>, out: Out<TextureInfo>) {
        out.fill(|| {
            let view = &texture.get()?.view;
            let [width, height, depth] = view.size();
            Ok(TextureInfo {
                format: view.format().into(),
                dimension: view.dimension().into(),
                width,
                height,
                depth,
                layers: view.layers().len() as u32,
                mips: view.mips().len() as u32,
                samples: view.samples(),
                reserved: Plain::zeroed(),
            })
        })
    }

    /// Writes texels, before the queue's next submit.
    fn halcyte_texture_write(region: In<Region>, data: Bytes, size: usize) {
        Ok(region.get("region")?.get()?.write(data.get(size, "data")?)?)
    }

    /// Reads texels, after all that has been submitted. It blocks. `size` must be theirs.
    fn halcyte_texture_read(region: In<Region>, data: BytesMut, size: usize) {
        let data = data.get(size, "data")?;
        crate::readback::deliver(&region.get("region")?.get()?.read::<u8>()?, data)
    }

    /// Gives a TextureRef to a texture that was created with `refs`.
    fn halcyte_texture_ref(texture: Handle<Texture>, out: Out<Ref>) {
        out.fill(|| texture.get()?.reference())
    }
);
