//! Each Rust block of these pages is a doctest.

macro_rules! pages {
    ($($name:ident = $path:literal;)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../../", $path))]
        pub struct $name;
    )*};
}

pages! {
    Readme = "README.md";
    Guide = "docs/using/guide.md";
    Compute = "docs/using/compute.md";
    Graph = "docs/using/graph.md";
    Layers = "docs/extending/layers.md";
    MeshAndRays = "docs/using/mesh-and-rays.md";
}
