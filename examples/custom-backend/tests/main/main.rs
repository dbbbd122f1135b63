//! The tutorial's backend works, and the tutorial shows its code.

mod backend;

#[test]
fn the_page_shows_exactly_the_code_of_this_crate() {
    let page = include_str!("../../../../docs/extending/custom-backend.md");
    let blocks: Vec<_> = page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let files = [
        include_str!("../../src/lib.rs"),
        include_str!("../../src/memory.rs"),
        include_str!("../../src/list.rs"),
        include_str!("../../src/device.rs"),
        include_str!("backend.rs"),
    ];
    assert_eq!(blocks.len(), files.len());
    for (block, file) in blocks.into_iter().zip(files) {
        assert!(block == file, "the page differs from the file that starts {:?}", file.lines().next());
    }
}
