//! Checks on the manual that doctests cannot make.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn the_readme_shows_the_shader_that_its_program_loads() {
    assert!(include_str!("../../../../README.md").contains(include_str!("../../saxpy.slang")));
}

#[test]
fn the_readmes_python_is_that_of_the_page_whose_code_is_run() {
    let (_, rest) = include_str!("../../../../README.md").split_once("```python").unwrap();
    assert!(include_str!("../../../../docs/using/python.md").contains(rest.split_once("```").unwrap().0));
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_lists_every_page() {
    let entries = ["docs", "docs/using", "docs/extending"].map(|dir| fs::read_dir(root().join(dir)).unwrap());
    let pages = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages: Vec<_> = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    let readme = root().join("README.md");
    for page in pages.iter().chain([&readme]) {
        let text = fs::read_to_string(page).unwrap();
        let prose = text.split("```").step_by(2);
        for link in prose.flat_map(|prose| prose.split("](").skip(1)).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(
                link.contains("://") || page.parent().unwrap().join(link).exists(),
                "{} links to {link}",
                page.display()
            );
        }
    }
    let readme = fs::read_to_string(readme).unwrap();
    for page in &pages {
        let link = page.strip_prefix(root()).unwrap().to_string_lossy().replace('\\', "/");
        assert!(readme.contains(&format!("({link})")), "the README does not list {link}");
    }
}

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
