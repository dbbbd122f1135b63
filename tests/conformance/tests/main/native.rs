//! The native backend passes, bare and under each layer.

use halcyte_conformance::Report;
use halcyte_hal::*;
use halcyte_layers::{Call, Faults, Layer, Stats, Validate};

use crate::Native;

#[track_caller]
fn assert_conforms(native: &Native, report: &Report) {
    report.assert_passed_except(&halcyte_testing::excused_cases(native.adapter.info()));
}

#[test]
fn the_bare_backend_passes_with_no_validation_message() {
    let native = Native::new(true);
    assert_conforms(&native, &native.suite(|device| device).run_with(|case| println!("{case}")));
}

/// Vulkan's rules on barriers and capabilities differ where a device has only one of the two.
#[test]
fn acceleration_structures_pass_with_either_way_to_trace_alone_given_ray_queries_and_given_ray_tracing_pipelines() {
    let native = Native::new(true);
    for (name, feature) in extension::STRUCTURE_FEATURES.iter_names() {
        halcyte_testing::given(&name.to_lowercase(), native.adapter.info().features.contains(feature));
    }
    let needs_queries = ["rays::a_bound_top_level", "rays::a_hit_gives_the_vertices"];
    for (without, lacking) in
        [(Features::RAY_QUERIES, &needs_queries[..]), (Features::RAY_TRACING_PIPELINES, &["traced_rays::"])]
    {
        // SAFETY: there is no pipeline cache.
        let open =
            || unsafe { native.adapter.hal().open(&DeviceDesc::default().with(Features::ON_REQUEST).without(without)) };
        let report = halcyte_conformance::Suite::new(open).validation(native.validation.clone()).filter("rays::").run();
        report.assert_passed_except(lacking);
        assert!(report.lacking().count() >= lacking.len());
    }
}

#[test]
fn under_validate_the_suite_breaks_no_contract() {
    let native = Native::new(false);
    assert_conforms(&native, &native.suite(|device| Validate::new(native.validation.clone()).wrap(device)).run());
}

/// The software driver has one queue, so without this the cases about queues would run only on a real GPU.
#[test]
fn the_cases_about_queues_pass_when_one_queue_poses_as_three() {
    struct Three(Box<dyn Device>, AdapterInfo);

    // SAFETY: the main queue does all that the others do, and in an order that satisfies every wait.
    #[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin")]
    unsafe impl Layer for Three {
        fn inner(&self) -> &(dyn Device + 'static) {
            &*self.0
        }

        fn info(&self) -> &AdapterInfo {
            &self.1
        }

        unsafe fn create_command_list(&self, _: Queue) -> Result<Box<dyn CommandList>> {
            self.0.create_command_list(Queue::Main)
        }

        unsafe fn submit(&self, _: Queue, submission: &Submission<'_>) -> Result<u64> {
            self.0.submit(Queue::Main, &Submission::new(submission.commands))
        }

        unsafe fn reached(&self, _: Queue) -> Result<u64> {
            self.0.reached(Queue::Main)
        }

        unsafe fn wait(&self, _: Queue, value: u64, timeout: Option<std::time::Duration>) -> Result<bool> {
            self.0.wait(Queue::Main, value, timeout)
        }
    }

    let native = Native::new(false);
    let mut info = native.adapter.info().clone();
    info.features |= Features::COMPUTE_QUEUE | Features::TRANSFER_QUEUE;
    let layers = |device| Validate::new(native.validation.clone()).wrap(Three(device, info.clone()).into_device());
    let report = native.suite(layers).filter("timeline::").filter("compute::the_compute_queue").run();
    report.assert_passed_except(&[]);
}

#[test]
fn under_stats_the_suite_calls_every_method_and_leaks_nothing() {
    let (native, stats) = (Native::new(false), Stats::new());
    let report = native.suite(|device| stats.wrap(device)).run();
    assert_conforms(&native, &report);
    let counts = stats.counts();
    assert_eq!(counts.live().count, 0, "{counts:?}");

    // A device that lacks an area cannot be asked for its methods.
    let excused = |call: Call| {
        let area = match call {
            Call::CreateSurface | Call::Capabilities | Call::Configure | Call::Acquire | Call::Present => "present::",
            _ if (Call::MeshLimits..=Call::DrawMeshIndirect).contains(&call) => "mesh::",
            _ if (Call::RayLimits..=Call::CompactStructure).contains(&call) => "rays::",
            _ if (Call::RayPipelineLimits..=Call::TraceRaysIndirect).contains(&call) => "traced_rays::",
            Call::FillBuffer => "fills::",
            _ => return false,
        };
        report.lacking().any(|case| case.name.starts_with(area))
    };
    let missed: Vec<_> = Call::ALL.iter().filter(|&&call| counts.calls(call) == 0 && !excused(call)).collect();
    assert!(missed.is_empty(), "no case calls {missed:?}");
}

#[test]
fn under_faults_with_none_planned_it_passes() {
    let native = Native::new(false);
    assert_conforms(&native, &native.suite(|device| Faults::new().wrap(device)).run());
}

#[test]
fn under_a_layer_that_overrides_nothing_it_passes() {
    struct Plain(Box<dyn Device>);

    // SAFETY: it changes nothing.
    unsafe impl Layer for Plain {
        fn inner(&self) -> &(dyn Device + 'static) {
            &*self.0
        }
    }

    let native = Native::new(false);
    assert_conforms(&native, &native.suite(|device| Plain(device).into_device()).run());
}
