//! The C compiler builds the contender, so nothing of the library can be inlined into it.

fn main() {
    let include = "../../crates/halcyte-c/include";
    println!("cargo::rerun-if-changed=src/scene.c\ncargo::rerun-if-changed={include}");
    cc::Build::new().file("src/scene.c").include(include).compile("scene");
}
