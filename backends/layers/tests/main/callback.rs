use std::sync::{Arc, Mutex};

use halcyte_hal::*;
use halcyte_layers::{Call, Callback, Command, Null};

use crate::{record, submit};

/// Only the four closures that are needed, with the null backend's memory behind them.
fn on(null: &Arc<Null>) -> Callback {
    let [a, b, c, d] = [(); 4].map(|()| null.clone());
    let info = AdapterInfo::new("test", "Closures");
    unsafe {
        Callback::new(
            info,
            move |desc| a.create_buffer(desc),
            move |buffer| b.destroy_buffer(buffer),
            move |desc| c.create_texture(desc),
            move |texture| d.destroy_texture(texture),
        )
    }
}

fn minimal() -> Callback {
    on(&Arc::default())
}

#[test]
fn four_closures_make_a_backend_that_conforms() {
    let report = halcyte_conformance::Suite::new(|| Ok(Box::new(minimal()))).run();
    report.assert_passed();
    // It runs no commands, so these are all that it can pass.
    let passed = |area| report.passed().filter(|case| case.name.starts_with(area)).count();
    assert_eq!([passed("device::"), passed("timeline::")], [8, 2], "{report}");
}

#[test]
fn commands_reach_their_closure_at_the_submit_and_in_its_order() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = seen.clone();
    let device = unsafe { minimal().on_command(move |_, command| sink.lock().unwrap().push(command.call())) };
    let first = record(&device, Queue::Main, |list| unsafe { list.push_debug_group("") });
    let second = record(&device, Queue::Main, |list| unsafe { list.pop_debug_group() });
    assert!(seen.lock().unwrap().is_empty());
    let value = submit(&device, Queue::Main, &[second.1, first.1]);
    assert_eq!(*seen.lock().unwrap(), [Call::PopDebugGroup, Call::PushDebugGroup]);
    assert_eq!(unsafe { device.reached(Queue::Main) }, Ok(value));
}

#[test]
fn a_sampler_is_created_once_for_each_description() {
    let next = std::sync::atomic::AtomicU64::new(100);
    let device = unsafe { minimal().on_sampler(move |_| Ok(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed))) };
    let handles = [1.0, 2.0, 1.0].map(|lod| unsafe { device.sampler(&SamplerDesc::default().max_lod(lod)) }.unwrap());
    assert_eq!(handles, [100, 101, 100]);
}

#[test]
fn the_safe_api_runs_on_closures() {
    let null = Arc::new(Null::new());
    let run = move |memory: &Null, command: Command<'_>| {
        let list = record(memory, Queue::Main, |list| unsafe { command.record(list) });
        submit(memory, Queue::Main, &[list.1]);
    };
    let callback = unsafe { on(&null).on_command(move |_, command| run(&null, command)) };
    let device = halcyte_testing::validated(Box::new(callback), &Default::default(), |device| device);
    let buffer = device.buffer::<u32>(4).unwrap();
    buffer.write(1, &[5, 6]).unwrap();
    assert_eq!(buffer.read().unwrap(), [0, 5, 6, 0]);
}

#[test]
fn bind_groups_are_offered_once_they_are_given() {
    let limits =
        |device: &(dyn Device + 'static)| Some(device.extension::<dyn extension::BindGroups>()?.binding_limits());
    assert_eq!(limits(&minimal()), None);
    assert_eq!(limits(&unsafe { minimal().bind_groups(Null::new()) }), Some(limits(&Null::new()).unwrap()));
}
