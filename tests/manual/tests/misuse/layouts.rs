use halcyte::{Args, Data};

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct HasBool {
    flag: bool,
}

#[derive(Clone, Copy, Data)]
struct NotC {
    a: u32,
}

#[derive(Args)]
struct Tuple(u32);

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct PaddedAtTheEnd {
    big: u64,
    small: u32,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct PaddedInside {
    small: u16,
    big: u32,
}

#[derive(Clone, Copy, Data)]
#[repr(C, align(16))]
struct PaddedByRust {
    a: u32,
}

fn main() {}
