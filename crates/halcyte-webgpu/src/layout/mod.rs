//! Bind group layouts and pipeline layouts.

mod cache;
mod rules;

use std::sync::Arc;

pub(crate) use cache::LayoutCache;
use cache::{SharedGroupLayout, SharedPipelineLayout};
use halcyte::hal;
use halcyte::hal::extension::MAX_BIND_GROUPS;

use crate::error::check_aligned;
use crate::object::Head;
use crate::{Device, Label, Result};

/// Describes a [`BindGroupLayout`].
#[derive(Clone, Debug, Default)]
pub struct BindGroupLayoutDescriptor<'a> {
    /// Its name in errors.
    pub label: Label<'a>,
    /// Its bindings, in any order.
    pub entries: &'a [wgt::BindGroupLayoutEntry],
}

/// Describes a [`PipelineLayout`].
#[derive(Clone, Debug, Default)]
pub struct PipelineLayoutDescriptor<'a> {
    /// Its name in errors.
    pub label: Label<'a>,
    /// The layout of each group. One that is absent or empty needs no bind group.
    pub bind_group_layouts: &'a [Option<&'a BindGroupLayout>],
    /// The bytes of immediate data (push constants).
    pub immediate_size: u32,
}

handle! {
    /// The types of the resources in a bind group, and the stages that see them.
    BindGroupLayout, BindGroupLayoutInner, "bind group layout"
}

handle! {
    /// The bind groups and immediate data that a pipeline takes.
    PipelineLayout, PipelineLayoutInner, "pipeline layout"
}

pub(crate) struct BindGroupLayoutInner {
    pub head: Head,
    /// Sorted by binding, as the backend's are.
    pub entries: Vec<wgt::BindGroupLayoutEntry>,
    /// `None` when there are no entries.
    pub raw: Option<hal::BindGroupLayoutId>,
    /// Equal in layouts that are group-equivalent, and never 0.
    pub key: u64,
    shared: Arc<SharedGroupLayout>,
}

pub(crate) type Groups = [Option<Arc<BindGroupLayoutInner>>; MAX_BIND_GROUPS];

pub(crate) struct PipelineLayoutInner {
    pub head: Head,
    /// The same in all layouts that have the same entries in each group.
    pub raw: hal::PipelineLayoutId,
    /// `None` for a group that is null or empty.
    pub groups: Groups,
    /// The key of each group, or 0.
    pub keys: [u64; MAX_BIND_GROUPS],
    /// The index after its last group's.
    pub end: usize,
    /// The backend's index of each group. It has no holes between them.
    pub native_index: [u32; MAX_BIND_GROUPS],
    pub immediate_size: u32,
    _shared: Arc<SharedPipelineLayout>,
}

impl BindGroupLayoutInner {
    fn new(head: Head, entries: &[wgt::BindGroupLayoutEntry]) -> Result<Self> {
        let mut entries = entries.to_vec();
        entries.sort_by_key(|entry| entry.binding);
        rules::check_group(&head.device, &entries)?;
        let shared = SharedGroupLayout::get(&head.device, &entries)?;
        Ok(Self { head, entries, raw: shared.raw, key: shared.key, shared })
    }

    /// Whether it came from a pipeline's automatic layout, and so suits that pipeline alone.
    fn is_exclusive(&self) -> bool {
        self.key != self.shared.key
    }

    pub fn entry(&self, binding: u32) -> Option<&wgt::BindGroupLayoutEntry> {
        self.entries.binary_search_by_key(&binding, |entry| entry.binding).ok().map(|index| &self.entries[index])
    }
}

impl PipelineLayoutInner {
    fn new(head: Head, mut groups: Groups, immediate_size: u32) -> Result<Arc<Self>> {
        let device = &head.device;
        if immediate_size > 0 {
            device.require(wgt::Features::IMMEDIATES)?;
        }
        ensure_limit!(immediate_size, device.limits, max_immediate_size, "the size of the immediate data");
        check_aligned("the size of the immediate data", immediate_size.into(), 4)?;
        for group in &mut groups {
            group.take_if(|group| group.entries.is_empty());
        }
        rules::check_counts(device, groups.iter().flatten().flat_map(|group| &group.entries))?;
        let shared = SharedPipelineLayout::get(device, groups.each_ref().map(|group| Some(&group.as_ref()?.shared)))?;
        Ok(Arc::new(Self {
            raw: shared.raw,
            keys: groups.each_ref().map(|group| group.as_ref().map_or(0, |group| group.key)),
            end: groups.iter().rposition(Option::is_some).map_or(0, |last| last + 1),
            native_index: std::array::from_fn(|index| groups[..index].iter().flatten().count() as u32),
            head,
            groups,
            immediate_size,
            _shared: shared,
        }))
    }

    /// The automatic layout of a pipeline, whose shaders use these entries.
    pub fn derive(
        pipeline: &Head,
        entries: &[Vec<wgt::BindGroupLayoutEntry>; MAX_BIND_GROUPS],
        immediate_size: u32,
    ) -> Result<Arc<Self>> {
        let (device, label) = (&pipeline.device, Some(&*pipeline.label));
        let mut groups = Groups::default();
        for (index, entries) in entries.iter().enumerate().filter(|(_, entries)| !entries.is_empty()) {
            let mut group = BindGroupLayoutInner::new(Head::new(device, "automatic bind group layout", label), entries)
                .map_err(|error| error.within(format_args!("group {index} of its automatic layout")))?;
            let twin = groups.iter().flatten().find(|other| other.entries == group.entries);
            group.key = twin.map_or_else(|| device.layouts.new_key(), |twin| twin.key);
            groups[index] = Some(Arc::new(group));
        }
        Self::new(Head::new(device, "automatic pipeline layout", label), groups, immediate_size)
    }

    pub fn entry(&self, binding: &naga::ResourceBinding) -> Option<&wgt::BindGroupLayoutEntry> {
        self.groups.get(binding.group as usize)?.as_ref()?.entry(binding.binding)
    }
}

impl BindGroupLayout {
    /// The layout of one group of a pipeline, whose own layout is given if it is valid.
    pub(crate) fn of_pipeline(pipeline: &Head, layout: Option<&PipelineLayoutInner>, index: u32) -> Self {
        if let Some(Some(group)) = layout.and_then(|layout| layout.groups.get(index as usize)) {
            return Self(Ok(group.clone()));
        }
        Self::create(&pipeline.device, None, |head| {
            ensure!(layout.is_some(), InvalidObject, "{pipeline} is invalid");
            let count = head.device.limits.max_bind_groups;
            ensure!(index < count, OutOfRange, "{pipeline} has no group {index}: max_bind_groups is {count}");
            BindGroupLayoutInner::new(head, &[]).map(Arc::new)
        })
    }
}

impl Device {
    /// Creates a bind group layout.
    pub fn create_bind_group_layout(&self, desc: &BindGroupLayoutDescriptor<'_>) -> BindGroupLayout {
        BindGroupLayout::create(&self.0, desc.label, |head| BindGroupLayoutInner::new(head, desc.entries).map(Arc::new))
    }

    /// Creates a pipeline layout.
    pub fn create_pipeline_layout(&self, desc: &PipelineLayoutDescriptor<'_>) -> PipelineLayout {
        PipelineLayout::create(&self.0, desc.label, |head| {
            ensure_limit!(desc.bind_group_layouts.len(), self.0.limits, max_bind_groups, "the number of groups");
            let mut groups = Groups::default();
            for (group, layout) in groups.iter_mut().zip(desc.bind_group_layouts) {
                let Some(layout) = layout else { continue };
                let layout = layout.get(&self.0)?;
                ensure!(!layout.is_exclusive(), Invalid, "{} suits only the pipeline that it came from", layout.head);
                *group = Some(layout.clone());
            }
            PipelineLayoutInner::new(head, groups, desc.immediate_size)
        })
    }
}
