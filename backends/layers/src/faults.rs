//! A layer that fails on demand.

use std::sync::{Arc, Mutex};

use halcyte_hal::extension::{Presentation, Surface, Window};
use halcyte_hal::*;

use crate::forward::{HookedSurface, offered};
use crate::{Call, Command, Layer, QUEUES, Recorder, lock};

/// A layer that runs out of memory, or loses its device, when told to. Clones steer the same device.
///
/// A *call* is one of a device, of a surface, or a list's `begin` or `end`. An *allocation* is a call that creates
/// something. Each `n` counts from now, and 0 is the next one.
///
/// ```
/// use halcyte_hal::{BufferDesc, Error};
/// use halcyte_layers::{Faults, Null};
///
/// let faults = Faults::new();
/// let device = faults.wrap(Box::new(Null::new()));
/// faults.fail_allocation(0);
/// // SAFETY: the size is a multiple of 16.
/// assert_eq!(unsafe { device.create_buffer(&BufferDesc::new(16)) }, Err(Error::OutOfMemory));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Faults(Arc<Mutex<Plan>>);

#[derive(Debug, Default)]
struct Plan {
    calls: u64,
    allocations: u64,
    failing: std::ops::Range<u64>,
    lose_at: Option<u64>,
    /// A method, how many of its calls to let through first, and what to give then.
    traps: Vec<(Call, u64, Error)>,
    lost: bool,
    injected: u64,
}

fn lost() -> Error {
    Error::DeviceLost("the faults layer was told to lose it".into())
}

fn allocates(call: Call) -> bool {
    use Call::*;
    matches!(
        call,
        CreateBuffer
            | CreateTexture
            | CreateView
            | Sampler
            | CreateComputePipelines
            | CreateRenderPipelines
            | CreateMeshPipelines
            | CreateRayPipelines
            | CreateBindGroupLayout
            | CreatePipelineLayout
            | CreateBindGroup
            | CreateStructure
            | CreateQuerySet
            | CreateCommandList
            | CreateHeap
            | PlaceBuffer
            | PlaceTexture
            | CreateSurface
    )
}

impl Plan {
    fn fault(&mut self, call: Call) -> Option<Error> {
        let mut fault = None;
        if allocates(call) {
            fault = self.failing.contains(&self.allocations).then_some(Error::OutOfMemory);
            self.allocations += 1;
        }
        self.traps.retain_mut(|(trapped, skip, error)| {
            let sprung = *trapped == call && *skip == 0;
            if sprung {
                fault = Some(error.clone());
            } else if *trapped == call {
                *skip -= 1;
            }
            !sprung
        });
        if self.lose_at == Some(self.calls) {
            fault = Some(lost());
        }
        self.calls += 1;
        self.injected += u64::from(fault.is_some());
        self.lost |= matches!(fault, Some(Error::DeviceLost(_)));
        if self.lost { Some(lost()) } else { fault }
    }
}

impl Faults {
    /// A layer that does nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the layer on a device.
    ///
    /// A frontend frees everything once it hears of a loss, and the device under the layer is still running. So a call
    /// waits for all submitted work before it reports one.
    pub fn wrap(&self, device: Box<dyn Device>) -> Box<dyn Device> {
        FaultsLayer(Arc::new(Shared { inner: device, faults: self.clone(), submitted: Mutex::default() })).into_device()
    }

    /// Makes the `n`th allocation fail with [`Error::OutOfMemory`], and no other.
    pub fn fail_allocation(&self, n: u64) {
        self.fail_allocations(n, 1);
    }

    /// Makes `count` allocations fail, from the `n`th on. It replaces any earlier such request, so a count of 0 ends one.
    pub fn fail_allocations(&self, n: u64, count: u64) {
        let mut plan = lock(&self.0);
        let first = plan.allocations.saturating_add(n);
        plan.failing = first..first.saturating_add(count);
    }

    /// Makes the `n`th call of one method fail with `error`. [`Error::DeviceLost`] is for good.
    pub fn fail_call(&self, call: Call, n: u64, error: Error) {
        lock(&self.0).traps.push((call, n, error));
    }

    /// Loses the device at the `n`th call.
    pub fn lose_device(&self, n: u64) {
        let mut plan = lock(&self.0);
        plan.lose_at = Some(plan.calls.saturating_add(n));
    }

    /// Loses the device at the next call of one method.
    pub fn lose_device_at(&self, call: Call) {
        self.fail_call(call, 0, lost());
    }

    /// The number of calls so far.
    pub fn calls(&self) -> u64 {
        lock(&self.0).calls
    }

    /// The number of allocations so far.
    pub fn allocations(&self) -> u64 {
        lock(&self.0).allocations
    }

    /// The number of faults so far. A loss counts once.
    pub fn injected(&self) -> u64 {
        lock(&self.0).injected
    }
}

struct Shared {
    inner: Box<dyn Device>,
    faults: Faults,
    submitted: Mutex<[u64; QUEUES.len()]>,
}

impl Shared {
    fn before_call(&self, call: Call) -> Result<()> {
        let Some(fault) = lock(&self.faults.0).fault(call) else { return Ok(()) };
        if matches!(fault, Error::DeviceLost(_)) {
            let submitted = *lock(&self.submitted);
            for (queue, value) in QUEUES.into_iter().zip(submitted).filter(|(_, value)| *value > 0) {
                // SAFETY: a submit to this queue returned the value.
                unsafe { self.inner.wait(queue, value, None) }?;
            }
        }
        Err(fault)
    }
}

struct FaultsLayer(Arc<Shared>);

// SAFETY: it only adds failures that any device may have, and reports a loss only once all work has stopped.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
unsafe impl Layer for FaultsLayer {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.0.inner
    }

    fn before_call(&self, call: Call) -> Result<()> {
        self.0.before_call(call)
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        let mut submitted = lock(&self.0.submitted);
        // Another thread may have lost the device since this call was admitted, and would not have waited for it.
        if lock(&self.0.faults.0).lost {
            drop(submitted);
            return self.0.before_call(Call::Submit).and(Err(lost()));
        }
        self.0.inner.submit(queue, submission).inspect(|&value| submitted[queue as usize] = value)
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        Ok(FaultsList { inner: self.0.inner.create_command_list(queue)?, shared: self.0.clone() }.into_list())
    }

    unsafe fn create_surface(&self, window: Window) -> Result<Box<dyn Surface>> {
        let (inner, shared) = (offered::<dyn Presentation>(self.inner()).create_surface(window)?, self.0.clone());
        Ok(Box::new(HookedSurface { inner, before_call: move |call| shared.before_call(call) }))
    }
}

struct FaultsList {
    inner: Box<dyn CommandList>,
    shared: Arc<Shared>,
}

// SAFETY: a call either fails or is passed on unchanged.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
unsafe impl Recorder for FaultsList {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        // The inner list begins in any case: commands may still be recorded after a loss, and must do no harm.
        let allowed = self.shared.before_call(Call::Begin);
        self.inner.begin(desc).and(allowed)
    }

    #[inline]
    unsafe fn record(&mut self, command: Command<'_>) {
        command.record(&mut *self.inner);
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        self.shared.before_call(Call::End)?;
        self.inner.end()
    }
}
