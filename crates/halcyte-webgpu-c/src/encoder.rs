//! Command encoders, and their commands outside passes.

use engine::{Label, Result, wgt};

use crate::abi::*;
use crate::object::{Buffer, CommandBuffer, CommandEncoder, Device, QuerySet, Texture};
use crate::texture::Extent3d;

structs!(
    struct CommandEncoderDescriptor {
        next_in_chain: Chain,
        label: StringView,
    }

    struct CommandBufferDescriptor {
        next_in_chain: Chain,
        label: StringView,
    }

    struct Origin3d {
        x: u32,
        y: u32,
        z: u32,
    }

    struct TexelCopyBufferLayout {
        offset: u64,
        bytes_per_row: u32,
        rows_per_image: u32,
    }

    struct TexelCopyBufferInfo {
        layout: TexelCopyBufferLayout,
        buffer: Ptr<Buffer>,
    }

    struct TexelCopyTextureInfo {
        texture: Ptr<Texture>,
        mip_level: u32,
        origin: Origin3d,
        aspect: Enum<wgt::TextureAspect>,
    }

    struct ImageSubresourceRange {
        aspect: Enum<wgt::TextureAspect>,
        base_mip_level: u32,
        mip_level_count: u32,
        base_array_layer: u32,
        array_layer_count: u32,
    }
);

impl TexelCopyBufferLayout {
    pub fn get(&self) -> wgt::TexelCopyBufferLayout {
        let (bytes_per_row, rows_per_image) = (defined(self.bytes_per_row), defined(self.rows_per_image));
        wgt::TexelCopyBufferLayout { offset: self.offset, bytes_per_row, rows_per_image }
    }
}

pub fn buffer(handle: &Ptr<Buffer>) -> Result<&engine::Buffer> {
    Ok(&handle.required("a buffer")?.raw)
}

pub fn query_set(handle: &Ptr<QuerySet>) -> Result<&engine::QuerySet> {
    Ok(&handle.required("the query set")?.raw)
}

pub fn extent(size: &Ptr<Extent3d>) -> Result<wgt::Extent3d> {
    Ok(size.required("the size of a copy")?.get())
}

fn rows(info: &Ptr<TexelCopyBufferInfo>) -> Result<engine::TexelCopyBufferInfo<'_>> {
    let info = info.required("the buffer's side of a copy")?;
    Ok(engine::TexelCopyBufferInfo { buffer: buffer(&info.buffer)?, layout: info.layout.get() })
}

pub fn texels(info: &Ptr<TexelCopyTextureInfo>) -> Result<engine::TexelCopyTextureInfo<'_>> {
    let info = info.required("the texture's side of a copy")?;
    let Origin3d { x, y, z } = info.origin;
    Ok(engine::TexelCopyTextureInfo {
        texture: &info.texture.required("the texture of a copy")?.raw,
        mip_level: info.mip_level,
        origin: wgt::Origin3d { x, y, z },
        aspect: info.aspect.or(wgt::TextureAspect::All)?,
    })
}

impl ImageSubresourceRange {
    fn get(&self) -> Result<wgt::ImageSubresourceRange> {
        Ok(wgt::ImageSubresourceRange {
            aspect: self.aspect.or(wgt::TextureAspect::All)?,
            base_mip_level: self.base_mip_level,
            mip_level_count: defined(self.mip_level_count),
            base_array_layer: self.base_array_layer,
            array_layer_count: defined(self.array_layer_count),
        })
    }
}

/// Runs a command whose arguments may use `?`. If one is refused, that fails the encoder.
macro_rules! record {
    ($encoder:ident.$command:ident($($arg:expr),*)) => {
        $encoder.attempt(|| {
            $encoder.$command($($arg),*);
            Ok(())
        })
    };
}

impl CommandEncoder {
    fn attempt(&self, command: impl FnOnce() -> Result<()>) {
        command().unwrap_or_else(|error| self.fail(error));
    }

    /// The label of a descriptor that has nothing else, whose chain must be empty.
    fn label<'a>(&self, chain: &Chain, label: &'a StringView) -> Label<'a> {
        self.attempt(|| chain.none());
        label.label()
    }
}

methods!(
    impl Device {
        fn CreateCommandEncoder(&self, desc: Ptr<CommandEncoderDescriptor>) -> Ptr<CommandEncoder> {
            let desc = desc.optional();
            let encoder = self.raw.create_command_encoder(desc.and_then(|desc| desc.label.label()));
            if let Some(Err(error)) = desc.map(|desc| desc.next_in_chain.none()) {
                encoder.fail(error);
            }
            self.owner.handle(encoder)
        }
    }

    impl CommandEncoder {
        fn Finish(&self, desc: Ptr<CommandBufferDescriptor>) -> Ptr<CommandBuffer> {
            let label = desc.optional().and_then(|desc| self.label(&desc.next_in_chain, &desc.label));
            let commands = self.finish();
            label.inspect(|label| commands.set_label(label));
            self.owner.handle(commands)
        }

        fn ClearBuffer(&self, target: Ptr<Buffer>, offset: u64, size: u64) {
            record!(self.clear_buffer(buffer(&target)?, offset, sized(size)));
        }

        fn ClearTexture(&self, texture: Ptr<Texture>, range: Ptr<ImageSubresourceRange>) {
            let range = range.optional().map(ImageSubresourceRange::get).transpose();
            record!(self.clear_texture(&texture.required("the texture")?.raw, &range?.unwrap_or_default()));
        }

        fn CopyBufferToBuffer(&self, source: Ptr<Buffer>, from: u64, target: Ptr<Buffer>, to: u64, size: u64) {
            record!(self.copy_buffer_to_buffer(buffer(&source)?, from, buffer(&target)?, to, sized(size)));
        }

        fn CopyBufferToTexture(
            &self,
            source: Ptr<TexelCopyBufferInfo>,
            target: Ptr<TexelCopyTextureInfo>,
            size: Ptr<Extent3d>,
        ) {
            record!(self.copy_buffer_to_texture(rows(&source)?, texels(&target)?, extent(&size)?));
        }

        fn CopyTextureToBuffer(
            &self,
            source: Ptr<TexelCopyTextureInfo>,
            target: Ptr<TexelCopyBufferInfo>,
            size: Ptr<Extent3d>,
        ) {
            record!(self.copy_texture_to_buffer(texels(&source)?, rows(&target)?, extent(&size)?));
        }

        fn CopyTextureToTexture(
            &self,
            source: Ptr<TexelCopyTextureInfo>,
            target: Ptr<TexelCopyTextureInfo>,
            size: Ptr<Extent3d>,
        ) {
            record!(self.copy_texture_to_texture(texels(&source)?, texels(&target)?, extent(&size)?));
        }

        fn ResolveQuerySet(&self, set: Ptr<QuerySet>, first: u32, count: u32, target: Ptr<Buffer>, offset: u64) {
            record!(self.resolve_query_set(query_set(&set)?, first, count, buffer(&target)?, offset));
        }

        fn WriteTimestamp(&self, set: Ptr<QuerySet>, index: u32) {
            record!(self.write_timestamp(query_set(&set)?, index));
        }

        fn PushDebugGroup(&self, label: StringView) {
            self.push_debug_group(label.label().unwrap_or_default());
        }

        fn PopDebugGroup(&self) {
            self.pop_debug_group();
        }

        fn InsertDebugMarker(&self, label: StringView) {
            self.insert_debug_marker(label.label().unwrap_or_default());
        }
    }
);
