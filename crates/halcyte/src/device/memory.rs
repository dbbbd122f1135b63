//! Counting memory, keeping to budgets, and reclaiming before an allocation fails.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::core::Core;
use crate::error::Name;
use crate::sync::Mutex;
use crate::{AdapterInfo, Device, DeviceDesc, MemoryHeap, Result, error, hal, lock};

pub(crate) struct Memory {
    /// The most that resources may take, and whether the user set that.
    budget: (u64, bool),
    driver_share: Option<f32>,
    /// The most that they may take with their padding, and with the free parts of the blocks that they share.
    footprint_budget: Option<u64>,
    /// The bytes of the slot table.
    fixed: u64,
    /// Bytes of resources that have not been destroyed, and of those among them that were dropped.
    allocated: AtomicU64,
    dropped: AtomicU64,
    /// Grows with each allocation, to say when to look for garbage.
    traffic: AtomicU64,
    /// The count and bytes of the live resources with each label. Unlabelled ones take no lock.
    labels: Mutex<HashMap<Arc<str>, (u64, u64)>>,
}

/// A program that creates and drops resources without ever submitting still has them destroyed this often.
const MAINTAIN_EVERY: u64 = 64 << 20;
const OBJECT_TRAFFIC: u64 = 1 << 10;

impl Memory {
    pub fn new(desc: &DeviceDesc, info: &AdapterInfo, fixed: u64, knows_budget: bool) -> Self {
        // A software driver promises any amount, and the process is killed when it is zeroed.
        let physical = info.memory.iter().map(|heap| heap.size).reduce(u64::saturating_add).unwrap_or(u64::MAX);
        Self {
            budget: desc.memory_budget.map_or((physical, false), |budget| (budget.min(physical), budget < physical)),
            driver_share: desc.driver_budget_share,
            footprint_budget: desc
                .memory_budget
                .filter(|_| knows_budget)
                .map(|bytes| bytes.saturating_add((bytes / 8).max(16 << 20))),
            fixed,
            allocated: AtomicU64::new(0),
            dropped: AtomicU64::new(0),
            traffic: AtomicU64::new(0),
            labels: Mutex::default(),
        }
    }

    /// Counts a resource under its label, and gives the label to keep.
    #[inline]
    pub fn label(&self, label: &str, bytes: u64) -> Option<Arc<str>> {
        (!label.is_empty()).then(|| {
            let mut labels = lock(&self.labels);
            let label = labels.get_key_value(label).map_or_else(|| label.into(), |(label, _)| label.clone());
            let usage = labels.entry(label.clone()).or_default();
            *usage = (usage.0 + 1, usage.1 + bytes);
            label
        })
    }

    #[inline]
    pub fn dropped(&self, label: Option<&str>, bytes: u64) {
        self.dropped.fetch_add(bytes, Relaxed);
        let Some(label) = label else { return };
        let mut labels = lock(&self.labels);
        if let Some(usage) = labels.get_mut(label) {
            *usage = (usage.0 - 1, usage.1 - bytes);
            if usage.0 == 0 {
                labels.remove(label);
            }
        }
    }

    /// Counts the memory of a dropped resource as a live one's again.
    pub fn revived(&self, bytes: u64) {
        self.dropped.fetch_sub(bytes, Relaxed);
    }

    pub fn freed(&self, bytes: u64) {
        if bytes > 0 {
            self.allocated.fetch_sub(bytes, Relaxed);
            self.dropped.fetch_sub(bytes, Relaxed);
        }
    }
}

enum Refusal {
    Budget(String),
    Backend(hal::Error),
}

pub(crate) fn is_exhaustion(error: &hal::Error) -> bool {
    matches!(error, hal::Error::OutOfMemory | hal::Error::Exhausted { .. })
}

impl Core {
    /// What the backend has taken from the driver for resources, if it says.
    fn footprint(&self) -> Option<u64> {
        Some(self.hal().allocated_bytes()?.saturating_sub(self.backend.staging.load(Relaxed) + self.memory.fixed))
    }

    /// Creates something that takes `bytes`. If there is no room, it waits for the GPU, reclaims, and tries once more.
    #[inline]
    pub fn allocate<T>(&self, name: Name<'_>, bytes: u64, mut create: impl FnMut() -> hal::Result<T>) -> Result<T> {
        self.alive()?;
        let traffic = bytes.saturating_add(OBJECT_TRAFFIC);
        let before = self.memory.traffic.fetch_add(traffic, Relaxed);
        let due = before % MAINTAIN_EVERY + traffic.min(MAINTAIN_EVERY) >= MAINTAIN_EVERY;
        if due {
            self.maintain();
        }
        // Asking the driver for its budget is slow, so most small resources go by unasked.
        let ask_driver = due || bytes >= 1 << 20;
        match self.try_allocate(bytes, ask_driver, &mut create) {
            Ok(created) => Ok(created),
            Err(refusal) => self.allocate_again(name, bytes, refusal, &mut create),
        }
    }

    #[cold]
    fn allocate_again<T>(
        &self,
        name: Name<'_>,
        bytes: u64,
        first: Refusal,
        create: &mut dyn FnMut() -> hal::Result<T>,
    ) -> Result<T> {
        let hopeless =
            bytes > self.memory.budget.0 || matches!(&first, Refusal::Backend(error) if !is_exhaustion(error));
        let result = if hopeless {
            Err(first)
        } else {
            self.drain()?;
            self.trim_pools();
            self.try_allocate(bytes, true, create)
        };
        result.map_err(|refusal| {
            let cause = match refusal {
                Refusal::Budget(cause) => cause,
                Refusal::Backend(hal::Error::OutOfMemory) if bytes > 0 => {
                    format!("the device has no room for {bytes} more bytes")
                }
                Refusal::Backend(error) => return self.fail(name, error),
            };
            error::OutOfMemory {
                subject: name.to_string(),
                cause,
                oldest_encoder: lock(&self.lifetimes).oldest_encoder(),
            }
            .into()
        })
    }

    #[inline]
    fn try_allocate<T>(
        &self,
        bytes: u64,
        ask_driver: bool,
        create: impl FnOnce() -> hal::Result<T>,
    ) -> Result<T, Refusal> {
        let (budget, chosen) = self.memory.budget;
        if let Some(share) = self.memory.driver_share.filter(|_| ask_driver && bytes > 0)
            && let Some(heap) =
                self.hal().memory().into_iter().filter(|heap| heap.device_local).max_by_key(|heap| heap.size)
            && let allowed = (heap.budget as f64 * f64::from(share)) as u64
            && heap.used.saturating_add(bytes) > allowed
        {
            let used = heap.used;
            return Err(Refusal::Budget(format!(
                "{bytes} more bytes would pass the share of the driver's budget: {used} of {allowed} are in use"
            )));
        }
        if let Some(most) = self.memory.footprint_budget.filter(|_| bytes > 0)
            && let Some(taken) = self.footprint().filter(|taken| taken.saturating_add(bytes) > most)
            && let used = self.memory.allocated.load(Relaxed)
            && used.saturating_add(bytes) <= budget
        {
            return Err(Refusal::Budget(format!(
                "{bytes} more bytes would pass the budget of {budget}: {used} are in use, but with padding and \
                 fragmentation they take {taken}"
            )));
        }
        let fits = |used: u64| used.checked_add(bytes).filter(|total| *total <= budget);
        if let Err(used) = self.memory.allocated.fetch_update(Relaxed, Relaxed, fits) {
            let whose = if chosen { "the budget" } else { "the device's memory" };
            return Err(Refusal::Budget(format!(
                "{bytes} more bytes would pass {whose}: {used} of {budget} are in use"
            )));
        }
        create().map_err(|error| {
            self.memory.allocated.fetch_sub(bytes, Relaxed);
            Refusal::Backend(error)
        })
    }
}

/// Where a device's memory has gone. Sizes are in bytes. It displays as a table.
#[derive(Clone, Debug)]
#[doc(alias = "AllocatorReport")]
#[non_exhaustive]
pub struct MemoryReport {
    /// The driver's own figures.
    pub heaps: Vec<MemoryHeap>,
    /// Live resources by label, the largest first.
    pub labels: Vec<LabelUsage>,
    /// Live resources with no label.
    pub unlabeled: u64,
    /// Resources that were dropped, and wait for the encoders that used them or for the GPU.
    pub garbage: u64,
    /// The number of dropped objects that wait, with pipelines and recordings, whose size only the driver knows.
    pub garbage_objects: u64,
    /// What the backend has taken from the driver beyond all these sizes: padding, and the free parts of its blocks.
    /// It is 0 if the backend does not say.
    pub overhead: u64,
    /// Memory for uploads, readbacks and scratch work.
    pub staging: u64,
    /// The oldest open encoder that keeps garbage from being destroyed.
    pub oldest_encoder: Option<String>,
}

/// The live resources that have one label.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LabelUsage {
    /// The label.
    pub label: String,
    /// How many there are.
    pub count: u64,
    /// Their bytes.
    pub bytes: u64,
}

impl Device {
    /// Where the device's memory has gone.
    pub fn memory_report(&self) -> MemoryReport {
        let memory = &self.core.memory;
        let usage = |(label, &(count, bytes)): (&Arc<str>, _)| LabelUsage { label: label.to_string(), count, bytes };
        let mut labels: Vec<_> = lock(&memory.labels).iter().map(usage).collect();
        labels.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.label.cmp(&b.label)));
        let garbage = memory.dropped.load(Relaxed);
        let labeled: u64 = labels.iter().map(|usage| usage.bytes).sum();
        let (allocated, overhead) = (memory.allocated.load(Relaxed), self.core.footprint().unwrap_or(0));
        let (heaps, lifetimes) = (self.hal().memory(), lock(&self.core.lifetimes));
        MemoryReport {
            heaps,
            labels,
            unlabeled: allocated.saturating_sub(garbage + labeled),
            garbage,
            garbage_objects: lifetimes.count(),
            overhead: overhead.saturating_sub(allocated),
            staging: self.core.backend.staging.load(Relaxed),
            oldest_encoder: lifetimes.oldest_encoder(),
        }
    }
}

impl fmt::Display for MemoryReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        for usage in &self.labels {
            writeln!(f, "{:>10.2} MiB  {:?} × {}", mib(usage.bytes), usage.label, usage.count)?;
        }
        writeln!(f, "{:>10.2} MiB  unlabeled", mib(self.unlabeled))?;
        writeln!(f, "{:>10.2} MiB  staging", mib(self.staging))?;
        writeln!(f, "{:>10.2} MiB  padding, and free in blocks", mib(self.overhead))?;
        write!(f, "{:>10.2} MiB  in {} dropped objects", mib(self.garbage), self.garbage_objects)?;
        if let Some(encoder) = &self.oldest_encoder {
            write!(f, ", some held by {encoder}")?;
        }
        for heap in &self.heaps {
            let kind = if heap.device_local { "device" } else { "host" };
            write!(
                f,
                "\n{:>10.2} MiB  of {kind} memory in all, out of a budget of {:.0}",
                mib(heap.used),
                mib(heap.budget)
            )?;
        }
        Ok(())
    }
}
