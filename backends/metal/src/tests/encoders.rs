//! Which encoders and bindings commands become.
#![allow(clippy::undocumented_unsafe_blocks, reason = "recording only stores its values")]

use super::Call::*;
use super::*;
use crate::NativeScope;
use crate::target::Blit as Work;

/// The calls of a first submit that `keep` picks.
fn calls(lists: &[List], keep: impl Fn(&Call) -> bool) -> Vec<Call> {
    submit(&mut Fences::default(), lists).into_iter().filter(keep).collect()
}

fn is_structure(call: &Call) -> bool {
    matches!(call, BeginBlit | BeginTimestamp(_) | BeginCompute | BeginRender | Wait(..) | End(_) | MemoryBarrier)
}

#[test]
fn dependent_dispatches_share_an_encoder_and_independent_ones_get_no_barrier() {
    let list = List::default().dispatch(1, &[], 1).dispatch(1, &[], 2).barrier(Access::COMPUTE_READ);
    let list = list.barrier(Access::INDIRECT).dispatch(1, &[], 3).barrier(Access::COMPUTE_READ);
    assert_eq!(calls(&[list], is_structure), [BeginCompute, MemoryBarrier, End(0)]);
}

#[test]
fn independent_encoders_do_not_wait_and_a_dependent_one_waits_for_them_all() {
    let list = List::default().copy(0, 4).dispatch(1, &[], 1).barrier(Access::COMPUTE_READ).dispatch(1, &[], 2);
    let (first, second) = (Wait(0, Before::Start), Wait(1, Before::Start));
    assert_eq!(
        calls(&[list], is_structure),
        [BeginBlit, End(0), BeginCompute, End(1), BeginCompute, first, second, End(2)]
    );
}

#[test]
fn a_pass_that_only_samples_the_one_before_may_start_its_vertex_work_early() {
    let waits = |after| calls(&[List::default().pass(0).barrier(after).pass(1)], |call| matches!(call, Wait(..)));
    assert_eq!(waits(Access::FRAGMENT_READ | Access::COLOR), [Wait(0, Before::Fragment)]);
    for after in [Access::VERTEX_READ, Access::VERTEX_WRITE, Access::INDEX, Access::INDIRECT, Access::ANY] {
        assert_eq!(waits(after), [Wait(0, Before::Start)], "{after:?}");
    }
}

#[test]
fn a_barrier_with_no_hazard_or_only_for_the_host_splits_nothing() {
    let none = Barrier::new(Access::empty(), Access::COPY_WRITE);
    let list = List::default().copy(0, 4).with(|list| unsafe { list.barrier(&none) });
    assert_eq!(calls(&[list.copy(4, 4).barrier(Access::HOST_READ).copy(8, 4)], is_structure), [BeginBlit, End(0)]);
}

#[test]
fn a_pass_in_three_lists_is_one_encoder_whose_state_each_part_resets() {
    let lists = [
        List::default().begin_pass(|pass| pass.suspends(true)).draw(1, &[], 0).end_pass(),
        List::continuation().begin_pass(|pass| pass.resumes(true).suspends(true)).draw(1, &[], 1).end_pass(),
        List::continuation().begin_pass(|pass| pass.resumes(true)).draw(1, &[], 2).end_pass(),
    ];
    let reset = [
        Set(PassState::Viewport(Viewport::new(0.0, 0.0, 8.0, 4.0))),
        Set(PassState::Scissor(Rect::new(0, 0, 8, 4))),
        Set(PassState::StencilReference(0)),
        Set(PassState::BlendConstant([0.0; 4])),
    ];
    let start = [BeginRender, SlotTable, Pipeline(1), DrawNumber(0), Draw(0)];
    assert_eq!(calls(&lists, |_| true), [&start[..], &reset, &[Draw(1)], &reset, &[Draw(2), End(0)]].concat());
}

#[test]
fn read_only_depth_is_ordered_like_the_write_that_metal_makes_of_it() {
    let depth = DepthAttachment::new(ViewId(1), Load::Keep, Load::Keep).read_only(true);
    let list = List::default().dispatch(1, &[], 1).begin_pass(|pass| pass.depth(Some(depth))).end_pass();
    let waits = calls(&[list.dispatch(1, &[], 2)], |call| matches!(call, Wait(..)));
    assert_eq!(waits, [Wait(0, Before::Fragment), Wait(1, Before::Start)]);
}

#[test]
fn arguments_are_padded_with_zeros_to_whole_rows() {
    for size in (4..=abi::INLINE_ARGS_SIZE).step_by(4) {
        let mut args: Vec<u8> = (1..=size as u8).collect();
        let list = List::default().dispatch(1, &[0xff; 128], 1).dispatch(1, &args, 1);
        args.resize(size.next_multiple_of(16), 0);
        assert_eq!(calls(&[list], |call| matches!(call, Args(_)))[1], Args(args));
    }
}

#[test]
fn a_binding_is_repeated_only_in_a_new_encoder_or_after_foreign_code() {
    let dispatch = |list: List| list.dispatch(7, &[1; 16], 1);
    let bindings = |list| calls(&[dispatch(list)], |call| matches!(call, Pipeline(_) | Args(_))).len();
    let native = |list: &mut Raw| unsafe { list.0.encode_native(NativeScope::Compute, |_| {}) };
    assert_eq!(bindings(dispatch(List::default())), 2);
    assert_eq!(bindings(dispatch(List::default()).copy(0, 4)), 4);
    assert_eq!(bindings(dispatch(List::default()).copy(0, 3)), 4);
    assert_eq!(bindings(dispatch(List::default()).with(native)), 4);
}

#[test]
fn only_copies_of_whole_words_are_blits() {
    for (offset, size, begin) in [(4, 8, BeginBlit), (1, 8, BeginCompute), (4, 6, BeginCompute)] {
        assert_eq!(calls(&[List::default().copy(offset, size)], is_structure)[0], begin);
    }
}

#[test]
fn each_indirect_draw_has_its_record_and_number_and_a_direct_draw_has_number_zero() {
    let layouts = [
        (IndirectLayout::Plain, false, [64, 80]),
        (IndirectLayout::Plain, true, [64, 84]),
        (IndirectLayout::WithIds, true, [76, 108]),
    ];
    for (layout, indexed, [first, second]) in layouts {
        let draws = IndirectDraws::new(BufferId(1), 64, 2).layout(layout).indexed(indexed);
        let list = List::default().begin_pass(|pass| pass);
        let list = list.with(|list| unsafe { list.draw_indirect(PipelineId(1), &[], &draws) }).draw(1, &[], 5);
        assert_eq!(
            calls(&[list.end_pass()], |call| matches!(call, DrawNumber(_) | DrawIndirect(_) | Draw(_))),
            [DrawNumber(0), DrawIndirect(first), DrawNumber(1), DrawIndirect(second), DrawNumber(0), Draw(5)]
        );
    }
}

#[test]
fn a_timestamp_follows_all_earlier_work_and_is_resolved_after_it_is_taken() {
    let list = List::default().dispatch(1, &[], 1).with(|list| unsafe {
        list.reset_queries(QuerySetId(8), 0..4);
        list.write_timestamp(QuerySetId(8), 3);
        list.resolve_queries(QuerySetId(8), 3..4, BufferId(1), 0);
    });
    let (first, second) = (Wait(0, Before::Start), Wait(1, Before::Start));
    assert_eq!(
        calls(&[list], |call| is_structure(call) || *call == FullBarrier),
        [BeginCompute, End(0), BeginTimestamp(3), first, End(1), FullBarrier, BeginBlit, second, End(2)]
    );
}

#[test]
fn occlusion_results_are_zeroed_before_the_pass_and_read_after_it() {
    let set = QuerySetId(8 | OCCLUSION_BIT);
    let list = List::default().with(|list| unsafe { list.reset_queries(set, 0..1) }).pass(0);
    let list = list.with(|list| unsafe { list.resolve_queries(set, 0..1, BufferId(1), 0) });
    let (reset, resolve) = (Work::ResetOcclusion(set, 0..1), Work::ResolveQueries(set, 0..1, BufferId(1), 0));
    assert_eq!(
        calls(&[list], |call| matches!(call, Wait(..) | Blit(_))),
        [Blit(reset), Wait(0, Before::Fragment), Wait(1, Before::Start), Blit(resolve)]
    );
}

#[test]
fn an_empty_batch_still_follows_the_one_before() {
    let mut fences = Fences::default();
    submit(&mut fences, &[List::default().pass(0)]);
    assert_eq!(submit(&mut fences, &[]), [BeginBlit, Wait(0, Before::Start), Blit(Work::Filler), End(1)]);
}

#[test]
fn foreign_encoders_are_fenced_in_on_both_sides() {
    let list = List::default().with(|list| unsafe { list.0.encode_native(NativeScope::CommandBuffer, |_| {}) });
    assert_eq!(
        calls(&[list], |call| is_structure(call) || matches!(call, FullBarrier | Native)),
        [BeginBlit, End(0), FullBarrier, Native, FullBarrier, BeginBlit, Wait(0, Before::Start), End(1)]
    );
}

#[test]
fn each_debug_group_is_closed_on_the_object_that_opened_it() {
    let push = |label| move |list: &mut Raw| unsafe { list.push_debug_group(label) };
    let pop = |list: &mut Raw| unsafe { list.pop_debug_group() };
    let list = List::default().with(push("open")).with(push("outer")).begin_pass(|pass| pass);
    let list = list.with(push("inner")).with(pop).with(pop).end_pass().copy(0, 4);
    let [open, outer, inner] = ["open", "outer", "inner"].map(|label| Push(label.into()));
    assert_eq!(
        calls(&[list], |call| is_structure(call) || matches!(call, Push(_) | Pop)),
        [open, outer, BeginRender, inner, Pop, End(0), Pop, BeginBlit, End(1), Pop]
    );
}

#[test]
fn a_list_replays_alike_each_time_and_forgets_its_native_calls_when_begun_again() {
    let native = |list: &mut Raw| unsafe { list.0.encode_native(NativeScope::Compute, |_| {}) };
    let dispatch = |groups| Dispatch(Groups::Direct([groups, 1, 1]));
    let is_work = |call: &Call| matches!(call, Native | Dispatch(_));
    let lists = [List::default().with(native).dispatch(1, &[], 1).with(native).with(native).dispatch(1, &[], 2)];
    for _ in 0..2 {
        assert_eq!(calls(&lists, is_work), [Native, dispatch(1), Native, Native, dispatch(2)]);
    }
    let [list] = lists;
    let again = list.with(|list| unsafe { list.begin(&ListDesc::default()) }.unwrap()).dispatch(1, &[], 3);
    assert_eq!(calls(&[again], is_work), [dispatch(3)]);
}

#[test]
fn a_compute_group_is_bound_once_for_each_encoder() {
    use halcyte_hal::extension::{BindPoint, BindingCommands, GroupSlot};
    let slot = GroupSlot { point: BindPoint::Compute, layout: PipelineLayoutId(1), index: 0 };
    let list = List::default().with(|list| unsafe { list.set_bind_group(slot, BindGroupId(7), &[256]) });
    let list = list.dispatch(1, &[], 1).dispatch(1, &[], 2).copy(0, 16).dispatch(1, &[], 3);
    let found = calls(&[list], |call| matches!(call, Group(..) | BeginCompute));
    assert_eq!(found, [BeginCompute, Group(7, vec![256]), BeginCompute, Group(7, vec![256])]);
}
