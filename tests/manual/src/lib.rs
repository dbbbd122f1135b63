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
    Guide = "docs/guide.md";
    Compute = "docs/compute.md";
    Graph = "docs/graph.md";
    Layers = "docs/layers.md";
    MeshAndRays = "docs/mesh-and-rays.md";
}
