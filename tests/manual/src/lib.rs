//! Each Rust block of these pages is a doctest.

macro_rules! pages {
    ($($(#[$condition:meta])? $name:ident = $path:literal;)*) => {$(
        #[cfg(doctest)]
        $(#[$condition])?
        #[doc = include_str!(concat!("../../../", $path))]
        pub struct $name;
    )*};
}

pages! {
    Readme = "README.md";
    Guide = "docs/using/guide.md";
    BringingShaders = "docs/using/bringing-shaders.md";
    FromWgpu = "docs/using/from-wgpu.md";
    Textures = "docs/using/textures.md";
    Compute = "docs/using/compute.md";
    Kernels = "docs/using/kernels.md";
    Profiling = "docs/using/profiling.md";
    Graph = "docs/using/graph.md";
    Passes = "docs/using/passes.md";
    Layers = "docs/extending/layers.md";
    MeshAndRays = "docs/using/mesh-and-rays.md";
    // Its example has only SPIR-V.
    #[cfg(target_os = "linux")]
    ShaderModules = "docs/extending/shader-modules.md";
}
