//! Creating textures, and the host's reads and writes of them.

use std::sync::atomic::Ordering;

use super::PIECE;
use crate::args::{as_bytes, element_size, fill_vec};
use crate::{Data, Device, Error, Queue, Result, Texture, TextureDesc, TextureRegion};

impl Texture {
    /// Overwrites the first mip of every layer.
    ///
    /// # Errors
    ///
    /// As for [`TextureRegion::write`], which also says when it blocks.
    pub fn write<T: Data>(&self, data: &[T]) -> Result<()> {
        self.region().write(data)
    }

    /// Blocks until submitted work is done, and gives the first mip of every layer.
    ///
    /// # Errors
    ///
    /// As for [`TextureRegion::read`].
    pub fn read<T: Data>(&self) -> Result<Vec<T>> {
        self.region().read()
    }
}

impl TextureRegion<'_> {
    /// Uploads texels: after what has been submitted, and before what is submitted next.
    ///
    /// `data` is rows of texels or blocks, then slices or layers, and may be of any size. To keep staging memory bounded,
    /// it blocks while the queue has over 50 MiB of writes to do. To write between commands, use
    /// [`Encoder::write_texture`](crate::Encoder::write_texture).
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`] if `data` is not just the region's texels. [`Error::OutOfRange`] or [`Error::Invalid`] if
    /// the region breaks a [rule](TextureRegion). [`Error::WrongUsage`] for a multisampled or transient texture, or for
    /// depth of more than 16 bits.
    #[doc(alias = "write_texture")]
    pub fn write<T: Data>(self, data: &[T]) -> Result<()> {
        let resource = &self.texture.texture.resource;
        self.upload(resource.queue(), as_bytes(data), resource.is_ordered())
    }

    /// Blocks until submitted work is done, and gives these texels, tightly packed.
    ///
    /// To read without waiting, use [`Encoder::read_texture`](crate::Encoder::read_texture).
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`] if the texels are no whole number of `T`. [`Error::OutOfRange`] or [`Error::Invalid`] if
    /// the region breaks a [rule](TextureRegion). [`Error::WrongUsage`] for a multisampled or transient texture.
    pub fn read<T: Data>(self) -> Result<Vec<T>> {
        let resource = &self.texture.texture.resource;
        let (texels, device) = (self.packed().resolve(resource.queue())?, resource.device());
        texels.check_elements(element_size::<T>())?;
        let fill = |out: &mut [_]| {
            for (piece, offset) in texels.pieces(4 * PIECE as u64) {
                let mut encoder = device.encoder_on(resource.queue())?;
                let readback = encoder.read_texels::<u8>(&piece)?;
                encoder.submit()?;
                readback.wait_for_bytes(&mut out[offset as usize..][..piece.data_size() as usize])?;
            }
            Ok(())
        };
        // SAFETY: packed pieces cover all of the output.
        unsafe { fill_vec(texels.data_size(), fill) }
    }

    /// Writes through a queue, with submits of its own if it is `ordered`.
    fn upload(self, queue: Queue, data: &[u8], ordered: bool) -> Result<()> {
        let (resource, texels) = (&self.texture.texture.resource, self.resolve(queue)?);
        texels.check_source(data.len() as u64)?;
        resource.uploaded.store(true, Ordering::Relaxed);
        let device = resource.device();
        texels.pieces(PIECE as u64).try_for_each(|(piece, offset)| {
            let data = &data[offset as usize..][..piece.data_size() as usize];
            if ordered {
                device.write_now(queue, data.len(), |encoder| encoder.write_texels(&piece, data))
            } else {
                device.write_pending(queue, data.len() as u64, |encoder| encoder.write_texels(&piece, data))
            }
        })
    }
}

impl Device {
    /// A texture of zeros.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] or [`Error::Limit`] if `desc` breaks a rule, and [`Error::Unsupported`] if the device does not
    /// offer the format for that usage or sample count. [`Error::OutOfMemory`] if there is no room, but only after it
    /// has blocked until submitted work is done, and freed what was dropped.
    #[doc(alias = "vkCreateImage")]
    pub fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<Texture> {
        self.lease_or(|urgent| self.leased_texture(desc, urgent), || self.published_texture(desc, None))
    }

    /// A texture that holds `data`, tightly packed: the first mip of every layer, and then either nothing or every
    /// further mip in the same way. Mips that are not given are zero until
    /// [`Encoder::generate_mips`](crate::Encoder::generate_mips) fills them. It blocks as [`TextureRegion::write`] does.
    ///
    /// # Errors
    ///
    /// As for [`create_texture`](Self::create_texture), and [`Error::SizeMismatch`] for `data` of another size.
    #[doc(alias = "create_texture_with_data")]
    pub fn create_texture_from<T: Data>(&self, desc: &TextureDesc<'_>, data: &[T]) -> Result<Texture> {
        self.published_texture(desc, Some(as_bytes(data)))
    }

    fn published_texture(&self, desc: &TextureDesc<'_>, data: Option<&[u8]>) -> Result<Texture> {
        let texture = self.filled_texture(desc, if desc.shared { Queue::Main } else { desc.queue }, data)?;
        texture.texture.resource.publish_if_shared()?;
        texture.publish();
        Ok(texture)
    }

    /// Creates a texture, and fills or zeroes it in the pending writes of the queue `via`.
    pub(super) fn filled_texture(&self, desc: &TextureDesc<'_>, via: Queue, data: Option<&[u8]>) -> Result<Texture> {
        desc.check(self)?;
        let level = |mip| desc.mip_bytes(mip) * u64::from(desc.layers);
        let given_mips = match data.map(|data| data.len() as u64) {
            None => 0,
            Some(size) if size == desc.bytes() => desc.mips,
            Some(size) if size == level(0) => 1,
            Some(size) => {
                let all = if desc.mips > 1 { format!(", or {} with every mip", desc.bytes()) } else { String::new() };
                let expected = format!("{}{all}", level(0));
                return Err(Error::size(desc.name(), "the size of the data in bytes", size, expected));
            }
        };
        let texture = self.raw_texture(desc, via, desc.bytes())?;
        if given_mips < desc.mips {
            texture.prepare_clear(via)?;
        }
        self.write_pending(via, 0, |encoder| encoder.initialize_texture(&texture, given_mips..desc.mips))?;
        let mut data = data.unwrap_or_default();
        for mip in 0..given_mips {
            let (this, rest) = data.split_at(level(mip) as usize);
            texture.region().mip(mip).upload(via, this, false)?;
            data = rest;
        }
        Ok(texture)
    }
}
