//! `halcyte conformance`.

use crate::Folder;

fn printed(arguments: &str) -> String {
    String::from_utf8(Folder::new("").succeeds(arguments).stdout).unwrap()
}

#[test]
fn each_chosen_case_gets_a_line_and_the_totals_come_last() {
    let output = printed("conformance buffers::bytes buffers::zeroing buffers::the_second --skip zeroing");
    let wanted = [
        "passed  buffers::bytes_survive_upload_and_readback",
        "passed  buffers::the_second_of_two_copies_wins",
        "2 passed, 0 failed, 0 lacking a capability, 1 skipped",
    ];
    let (skipped, others): (Vec<_>, Vec<_>) = output.lines().skip(1).partition(|line| line.starts_with("skipped "));
    assert_eq!((skipped.len(), others), (1, wanted.into()));
}

#[test]
fn listing_the_cases_needs_no_backend() {
    assert_eq!(printed("conformance --list --backend glide second_of_two"), "buffers::the_second_of_two_copies_wins\n");
}

#[test]
fn an_unknown_backend_or_case_is_an_error_that_says_what_there_is() {
    Folder::new("").fails("conformance --backend glide", 1, &["\"glide\"", "vulkan"]);
    Folder::new("").fails("conformance nonsense", 1, &["--list"]);
}
