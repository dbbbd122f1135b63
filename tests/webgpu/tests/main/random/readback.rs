//! Steps that read all of a buffer or a texture.

use wgpu::*;

use super::copies::linear_aspects;
use super::program::Program;
use super::side::{Id, Side};

impl Side {
    fn read_mapped(&mut self, buffer: &Buffer) -> Option<()> {
        let slice = buffer.slice(..buffer.size() & !3);
        let result = self.map(slice, MapMode::Read);
        self.wait();
        result()?.then(|| self.outcome.seen.extend(&*slice.get_mapped_range().unwrap()))?;
        buffer.unmap();
        Some(())
    }

    /// Reads what some commands copy to a new buffer.
    fn read_with(&mut self, size: u64, record: impl FnOnce(&mut CommandEncoder, &Buffer)) -> Option<()> {
        let target = self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST, false);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder, &target);
        self.queue.submit([encoder.finish()]);
        self.read_mapped(&target)
    }

    fn read_buffer(&mut self, buffer: &Buffer) -> Option<()> {
        let size = buffer.size() & !3;
        match buffer.usage().contains(BufferUsages::MAP_READ) {
            true => self.read_mapped(buffer),
            false => self.read_with(size, |encoder, target| encoder.copy_buffer_to_buffer(buffer, 0, target, 0, size)),
        }
    }

    fn copy_back(&mut self, texture: &Texture, mip_level: u32, aspect: TextureAspect) -> Option<()> {
        let format = texture.format();
        let size = texture.size().mip_level_size(mip_level, texture.dimension()).physical_size(format);
        let (width, height) = format.block_dimensions();
        let (row, rows) = (size.width / width * format.block_copy_size(Some(aspect))?, size.height / height);
        let pitch = row.next_multiple_of(256);
        let layout = TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: Some(rows) };
        let source = TexelCopyTextureInfo { texture, mip_level, origin: Origin3d::ZERO, aspect };
        self.read_with((pitch * rows * size.depth_or_array_layers).into(), |encoder, buffer| {
            encoder.copy_texture_to_buffer(source, TexelCopyBufferInfo { buffer, layout }, size);
        })?;
        self.outcome.seen =
            self.outcome.seen.chunks(pitch as usize).flat_map(|it| &it[..row as usize]).copied().collect();
        Some(())
    }

    /// Reads through a shader what no copy can: the samples of a multisampled texture, or depth.
    fn load_back(&mut self, texture: &Texture, mip: u32, aspect: TextureAspect) -> Option<()> {
        let multisampled = texture.sample_count() > 1;
        // Depth24Plus has no one precision.
        let depth = "vec4u(u32(round(texel * 64.0)))";
        let (ty, last, value) = match texture.format().sample_type(Some(aspect), None)? {
            TextureSampleType::Depth if !multisampled => ("texture_depth_2d_array", "id.z, 0", depth),
            TextureSampleType::Depth => ("texture_depth_multisampled_2d", "id.z", depth),
            _ if !multisampled => return None,
            TextureSampleType::Uint if aspect == TextureAspect::StencilOnly => {
                ("texture_multisampled_2d<u32>", "id.z", "texel.xxxx")
            }
            TextureSampleType::Uint => ("texture_multisampled_2d<u32>", "id.z", "texel"),
            TextureSampleType::Sint => ("texture_multisampled_2d<i32>", "id.z", "vec4u(texel)"),
            TextureSampleType::Float { .. } => ("texture_multisampled_2d<f32>", "id.z", "bitcast<vec4u>(texel)"),
        };
        let count = if multisampled { "textureNumSamples" } else { "textureNumLayers" };
        let source = format!(
            "@group(0) @binding(0) var picture: {ty};
             @group(0) @binding(1) var<storage, read_write> texels: array<vec4u>;
             @compute @workgroup_size(1) fn main() {{
                 let size = textureDimensions(picture);
                 for (var i = 0u; i < size.x * size.y * {count}(picture); i++) {{
                     let id = vec3u(i % size.x, i / size.x % size.y, i / size.x / size.y);
                     let texel = textureLoad(picture, id.xy, {last});
                     texels[i] = {value};
                 }}
             }}"
        );
        let device = &self.device;
        let pipeline = self.readers.entry(source).or_insert_with_key(|source| {
            let module = device.create_shader_module(ShaderModuleDescriptor {
                label: None,
                source: ShaderSource::Wgsl(source.into()),
            });
            device.create_compute_pipeline(&super::pipelines::compute_desc(&module, None))
        });
        let (pipeline, size) = (pipeline.clone(), texture.size().mip_level_size(mip, TextureDimension::D2));
        let size = u64::from(16 * size.width * size.height * size.depth_or_array_layers * texture.sample_count());
        let texels = self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC, false);
        let dimension = Some(if multisampled { TextureViewDimension::D2 } else { TextureViewDimension::D2Array });
        let desc = TextureViewDescriptor { dimension, aspect, base_mip_level: mip, ..Default::default() };
        let view = texture.create_view(&desc);
        let entries = [(0, BindingResource::TextureView(&view)), (1, texels.as_entire_binding())];
        let entries = entries.map(|(binding, resource)| BindGroupEntry { binding, resource });
        let layout = pipeline.get_bind_group_layout(0);
        let group =
            self.device.create_bind_group(&BindGroupDescriptor { label: None, layout: &layout, entries: &entries });
        self.read_with(size, |encoder, target| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&texels, 0, target, 0, size);
        })
    }
}

impl Program<'_> {
    fn read_buffer(&mut self, super::buffers::Buffer { id, size, usage }: super::buffers::Buffer) {
        if self.is_usable(id) && size >= 4 && usage.intersects(BufferUsages::COPY_SRC | BufferUsages::MAP_READ) {
            self.run(step!(Plain, "read_buffer"(id), |side| side.read_buffer(&side.get(id)?)));
        }
    }

    fn read_texture(&mut self, super::textures::Texture { id, desc }: super::textures::Texture) {
        let aspects: &[_] = match desc.format.is_combined_depth_stencil_format() {
            true => &[TextureAspect::DepthOnly, TextureAspect::StencilOnly],
            false => &[TextureAspect::All],
        };
        for &aspect in aspects.iter().take(if self.is_usable(id) { 2 } else { 0 }) {
            let copies = desc.usage.contains(TextureUsages::COPY_SRC)
                && desc.sample_count == 1
                && linear_aspects(desc.format, false).contains(&aspect);
            for mip in
                (0..desc.mip_level_count).filter(|_| copies || desc.usage.contains(TextureUsages::TEXTURE_BINDING))
            {
                self.run(step!(Plain, "read_texture"(id, mip, aspect), |side| {
                    let texture = side.get(id)?;
                    if copies { side.copy_back(&texture, mip, aspect) } else { side.load_back(&texture, mip, aspect) }
                }));
            }
        }
    }

    /// Reads only which results are zero: a count of samples and a time may be anything else.
    fn read_results(&mut self, id: Id) {
        self.run(step!(Plain, "read_results"(id), |side| {
            side.read_buffer(&side.get(id)?)?;
            side.outcome.seen = side.outcome.seen.chunks(8).map(|result| u8::from(result != [0; 8])).collect();
        }));
    }

    pub fn read_one(&mut self) -> Option<()> {
        match self.rng.bool() {
            true => self.find(|all| &all.buffers, |_, _| true).map(|buffer| self.read_buffer(buffer)),
            false => self.find(|all| &all.textures, |_, _| true).map(|texture| self.read_texture(texture)),
        }
    }

    pub fn read_everything(&mut self) {
        self.objects.buffers.clone().into_iter().for_each(|buffer| self.read_buffer(buffer));
        self.objects.textures.clone().into_iter().for_each(|texture| self.read_texture(texture));
        self.objects.query_sets.clone().into_iter().for_each(|set| self.read_results(set.results));
    }
}
