use crate::common::*;

#[test]
fn elements_of_any_size_are_filled_at_any_offset() {
    fn check<T: Data + PartialEq + std::fmt::Debug>(device: &Device, kernels: &mut Kernels, value: T, guard: T) {
        for (offset, len) in (0..4).flat_map(|offset| [0, 1, 2, 10, 11, 12, 13, 2049, 9001].map(|len| (offset, len))) {
            let target = Guarded::new(device, offset, &vec![guard; len], guard);
            run(device, |encoder| kernels.fill(encoder, target.span_mut(), value));
            assert_same(&target.read(), &vec![value; len]);
        }
    }
    let device = gpu();
    let kernels = &mut Kernels::new(&device);
    check(&device, kernels, 7_u8, 1);
    check(&device, kernels, 0x0102_u16, 9);
    check(&device, kernels, [1_u8, 2, 3], [9; 3]);
    check(&device, kernels, [1_u16, 2, 3], [9; 3]);
    check(&device, kernels, -1.5_f32, 9.0);
    check(&device, kernels, [1.0_f32, 2.0, 3.0], [9.0; 3]);
    check(&device, kernels, std::array::from_fn::<u32, 300, _>(|index| index as u32), [9; 300]);
}
