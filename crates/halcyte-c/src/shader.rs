//! Shader modules, from source or from a bundle.

use std::sync::OnceLock;

use halcyte::{ShaderOptions, Stage};

use crate::abi::*;
use crate::device::Device;
use crate::reflect::{ShaderInfo, Tree};

pub struct Shader {
    pub raw: halcyte::Shader,
    info: OnceLock<Tree<ShaderInfo>>,
}

structs!(
    /// A macro. In WGSL it gives the `override` of that name its default.
    struct Define {
        name: Text,
        /// The default is "1".
        value: Text,
    }

    /// An entry point to compile, with any generic arguments: "reduce<float, 256>".
    struct EntryName {
        name: Text,
        stage: Enum<Stage>,
    }

    /// What to compile: Slang, HLSL, WGSL, GLSL or SPIR-V.
    struct ShaderDesc {
        /// The file, whose extension gives the language. It is read unless there is `source` or `spirv`.
        path: Text,
        source: Text,
        spirv: Bytes,
        spirv_size: usize,
        defines: Array<Define>,
        define_count: usize,
        /// By default all entry points are compiled.
        entries: Array<EntryName>,
        entry_count: usize,
        reserved: Reserved,
    }
);

impl ShaderDesc {
    fn compile(&self, device: &halcyte::Device) -> Result<halcyte::Shader> {
        let mut options = ShaderOptions::new();
        for Define { name, value } in self.defines.slice(self.define_count, "defines")? {
            options = options.define(name.get("a define's name")?, value.optional("a define's value")?.unwrap_or("1"));
        }
        for EntryName { name, stage } in self.entries.slice(self.entry_count, "entries")? {
            options = options.entry(name.get("an entry's name")?, stage.get()?);
        }
        let (compiler, path) = (device.compiler().with(&options), self.path.get("path")?);
        Ok(match (self.source.optional("source")?, self.spirv.is_null() && self.spirv_size == 0) {
            (None, true) => compiler.load(path)?,
            (Some(source), true) => compiler.compile(path, source)?,
            (None, false) => compiler.compile_spirv(path, self.spirv.get(self.spirv_size, "spirv")?)?,
            (Some(_), false) => return Err(invalid("a shader has `source` or `spirv`, and not both")),
        })
    }
}

functions!(
    /// Compiles a shader, or finds it in the disk cache.
    fn halcyte_shader_create(device: Handle<Device>, desc: In<ShaderDesc>, out: Out<Handle<Shader>>) {
        out.fill(|| Handle::new(Shader { raw: desc.get("desc")?.compile(&device.get()?.raw)?, info: OnceLock::new() }))
    }

    /// Loads the bytes of a bundle that `halcyte compile` made. That needs no compiler, and serves any device.
    fn halcyte_shader_from_bundle(data: Bytes, size: usize, out: Out<Handle<Shader>>) {
        out.fill(|| {
            Handle::new(Shader { raw: halcyte::Shader::from_bundle(data.get(size, "data")?)?, info: OnceLock::new() })
        })
    }

    /// Its pipelines still work.
    fn halcyte_shader_release(shader: Handle<Shader>) {
        shader.release()
    }

    /// Gives its reflection, which lasts as long as the handle.
    fn halcyte_shader_info(shader: Handle<Shader>, out: Out<In<ShaderInfo>>) {
        out.fill(|| {
            let Shader { raw, info } = shader.get()?;
            Ok(info.get_or_init(|| Tree::of_shader(raw)).root)
        })
    }
);
