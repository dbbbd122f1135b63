//! One native layout for all that are equal, so that a change of pipeline seldom disturbs the groups that are set.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use halcyte::hal;
use halcyte::hal::extension::{BindGroups, MAX_BIND_GROUPS};

use crate::device::DeviceInner;
use crate::{Result, conv, lock};

#[derive(Default)]
pub(crate) struct LayoutCache {
    last_key: AtomicU64,
    groups: Table<Vec<wgt::BindGroupLayoutEntry>, SharedGroupLayout>,
    pipelines: Table<[u64; MAX_BIND_GROUPS], SharedPipelineLayout>,
}

impl LayoutCache {
    pub(super) fn new_key(&self) -> u64 {
        self.last_key.fetch_add(1, Ordering::Relaxed) + 1
    }
}

struct Table<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V> Table<K, V> {
    fn get_or_create(&self, key: K, create: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let mut table = lock(&self.0);
        if let Some(found) = table.get(&key).and_then(Weak::upgrade) {
            return Ok(found);
        }
        if table.len() == table.capacity() {
            table.retain(|_, value| value.strong_count() > 0);
            // So that as many insertions as there are entries pass before the next sweep.
            let live = table.len();
            table.reserve(live);
        }
        let value = Arc::new(create()?);
        table.insert(key, Arc::downgrade(&value));
        Ok(value)
    }
}

pub(super) struct SharedGroupLayout {
    device: Arc<DeviceInner>,
    pub raw: Option<hal::BindGroupLayoutId>,
    pub key: u64,
}

impl SharedGroupLayout {
    /// The entries are valid and sorted.
    pub fn get(device: &Arc<DeviceInner>, entries: &[wgt::BindGroupLayoutEntry]) -> Result<Arc<Self>> {
        device.layouts.groups.get_or_create(entries.into(), || {
            let entries: Vec<_> = entries.iter().map(conv::layout_entry).collect();
            // SAFETY: there are entries, and they are in order and within the limits.
            let create = || unsafe { device.bindings().create_bind_group_layout(&entries) };
            let raw = (!entries.is_empty()).then(create).transpose()?;
            Ok(Self { device: device.clone(), raw, key: device.layouts.new_key() })
        })
    }
}

impl Drop for SharedGroupLayout {
    fn drop(&mut self) {
        let Some(raw) = self.raw else { return };
        // SAFETY: all that was made with it held it, and so has had its own destruction deferred already.
        defer(&self.device, move |bindings| unsafe { bindings.destroy_bind_group_layout(raw) });
    }
}

pub(super) struct SharedPipelineLayout {
    device: Arc<DeviceInner>,
    pub raw: hal::PipelineLayoutId,
    _groups: Vec<Arc<SharedGroupLayout>>,
}

impl SharedPipelineLayout {
    /// The groups are not empty, and together are within the limits.
    pub fn get(
        device: &Arc<DeviceInner>,
        groups: [Option<&Arc<SharedGroupLayout>>; MAX_BIND_GROUPS],
    ) -> Result<Arc<Self>> {
        device.layouts.pipelines.get_or_create(groups.map(|group| group.map_or(0, |group| group.key)), || {
            let ids: Vec<_> = groups.iter().flatten().filter_map(|group| group.raw).collect();
            // SAFETY: the layouts are alive, and stay so for as long as this one.
            let raw = unsafe { device.bindings().create_pipeline_layout(&ids) }?;
            Ok(Self { device: device.clone(), raw, _groups: groups.into_iter().flatten().cloned().collect() })
        })
    }
}

impl Drop for SharedPipelineLayout {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: its pipelines held it, and so have had their own destruction deferred already.
        defer(&self.device, move |bindings| unsafe { bindings.destroy_pipeline_layout(raw) });
    }
}

fn defer(device: &DeviceInner, destroy: impl FnOnce(&dyn BindGroups) + Send + 'static) {
    device.defer(|hal| {
        if let Some(bindings) = hal.extension::<dyn BindGroups>() {
            destroy(bindings);
        }
    });
}
