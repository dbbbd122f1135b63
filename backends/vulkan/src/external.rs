//! Memory and semaphores shared with other devices, APIs and processes.

use std::sync::Arc;

use ash::vk::{self, Handle};
use halcyte_hal::*;

use crate::device::Shared;
use crate::memory::Backing;
use crate::resource::{BufferRecord, TextureRecord};
use crate::{CommandList, Device, OsHandle, os};

/// What sort of handle names some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// A file descriptor or an NT handle, for the same GPU and driver: another Vulkan device, OpenGL or CUDA.
    Opaque,
    /// A Linux dma-buf, for buffers.
    DmaBuf,
}

/// Memory that another device, API or process can open. The resource starts at its first byte.
#[derive(Debug)]
#[non_exhaustive]
pub struct ExternalMemory {
    /// The handle, which keeps the memory alive.
    pub handle: OsHandle,
    /// Its sort.
    pub kind: MemoryKind,
    /// The size of the allocation.
    pub size: u64,
    /// The index of the memory type that it was allocated from. A dma-buf says that itself.
    pub memory_type: u32,
    /// Whether it was a dedicated allocation, as all that the backend exports are.
    pub dedicated: bool,
}

impl ExternalMemory {
    /// A dedicated allocation with these fields.
    pub fn new(handle: OsHandle, kind: MemoryKind, size: u64, memory_type: u32) -> Self {
        Self { handle, kind, size, memory_type, dedicated: true }
    }

    setters!(dedicated: bool);
}

/// What sort of semaphore is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SemaphoreKind {
    /// A timeline semaphore, by an opaque handle.
    Timeline,
    /// A binary semaphore, by an opaque handle.
    Binary,
    /// One signal of a binary semaphore, as a Linux sync file. Export it after submitting the signal, and import it
    /// before submitting the wait.
    SyncFile,
}

/// A semaphore that can be exported and imported, for [`ExternalSync`](crate::ExternalSync).
pub struct ExternalSemaphore {
    shared: Arc<Shared>,
    raw: vk::Semaphore,
    ty: vk::ExternalSemaphoreHandleTypeFlags,
}

debug_as_handle!(ExternalSemaphore, |this| this.raw);

impl ExternalSemaphore {
    /// The `VkSemaphore`.
    pub fn raw(&self) -> u64 {
        self.raw.as_raw()
    }

    /// A new handle to it. `None` stands for a sync file that has signalled already.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], or [`Error::Native`] if the process has no more handles.
    ///
    /// # Safety
    ///
    /// For a sync file, a signal has been submitted and not yet waited for or exported. On Windows this is called once.
    pub unsafe fn export(&mut self) -> Result<Option<OsHandle>> {
        // SAFETY: it was created for export with this type, and the caller vouches for its state.
        unsafe { os::export_semaphore(&self.shared, self.raw, self.ty) }
    }

    /// Makes it the semaphore that was exported as `handle`: for good, or with a sync file until it is waited for.
    ///
    /// # Errors
    ///
    /// [`Error::Native`] if the driver refuses the handle.
    ///
    /// # Safety
    ///
    /// The handle is what exporting a semaphore of the same kind gave, on the same GPU and driver unless it is a sync
    /// file. No unfinished submit uses this semaphore.
    pub unsafe fn import(&mut self, handle: Option<OsHandle>) -> Result<()> {
        // SAFETY: the caller vouches for the handle and the state.
        unsafe { os::import_semaphore(&self.shared, self.raw, self.ty, handle) }
    }
}

impl Drop for ExternalSemaphore {
    fn drop(&mut self) {
        // SAFETY: by the contract of `create_external_semaphore` no submit uses it.
        unsafe { self.shared.raw.destroy_semaphore(self.raw, None) };
    }
}

/// The way that memory goes, with what comes in or goes out.
enum Sharing {
    Export(MemoryKind),
    Import(ExternalMemory),
}

impl Sharing {
    fn kind(&self) -> MemoryKind {
        match self {
            Self::Export(kind) | Self::Import(ExternalMemory { kind, .. }) => *kind,
        }
    }

    fn allowed(&self, properties: vk::ExternalMemoryProperties, what: &str) -> Result<()> {
        let (needed, verb) = match self {
            Self::Export(_) => (vk::ExternalMemoryFeatureFlags::EXPORTABLE, "exporting"),
            Self::Import(_) => (vk::ExternalMemoryFeatureFlags::IMPORTABLE, "importing"),
        };
        let can = properties.external_memory_features;
        if !can.contains(needed) {
            return Err(Error::Unsupported(format!("{verb} this {what} as {:?} memory", self.kind())));
        }
        if matches!(self, Self::Import(ExternalMemory { dedicated: false, .. }))
            && can.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY)
        {
            return Err(Error::Unsupported(format!("importing this {what} from memory that is not dedicated to it")));
        }
        Ok(())
    }
}

impl Shared {
    fn memory_handle_type(&self, kind: MemoryKind) -> Result<vk::ExternalMemoryHandleTypeFlags> {
        let (extension, ty) = match kind {
            MemoryKind::Opaque => os::OPAQUE_MEMORY,
            MemoryKind::DmaBuf => {
                (ash::ext::external_memory_dma_buf::NAME, vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT)
            }
        };
        self.need(extension, "sharing memory").map(|()| ty)
    }

    /// Allocates or imports the memory of the one resource that `owner` names.
    unsafe fn cross(
        &self,
        direction: Sharing,
        needs: vk::MemoryRequirements,
        mut owner: vk::MemoryDedicatedAllocateInfo<'_>,
        exported: &mut Option<ExternalMemory>,
    ) -> Result<(vk::DeviceMemory, u64, Backing)> {
        let ty = self.memory_handle_type(direction.kind())?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = vk::MemoryAllocateInfo::default().push_next(&mut flags);
        if !matches!(direction, Sharing::Import(ExternalMemory { dedicated: false, .. })) {
            info = info.push_next(&mut owner);
        }
        // SAFETY: the caller vouches for the resource and for an imported handle, whose size and type are checked.
        let memory = unsafe {
            match direction {
                Sharing::Export(kind) => {
                    let index = self.memories.device_type(needs.memory_type_bits)?;
                    let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(ty);
                    let info = info.allocation_size(needs.size).memory_type_index(index).push_next(&mut export);
                    let memory = self.check(self.raw.allocate_memory(&info, None))?;
                    let handle =
                        os::export_memory(self, memory, ty).inspect_err(|_| self.raw.free_memory(memory, None));
                    *exported = Some(ExternalMemory::new(handle?, kind, needs.size, index));
                    memory
                }
                Sharing::Import(ExternalMemory { handle, kind, size, memory_type, .. }) => {
                    if size < needs.size {
                        let what = format!("importing {size} bytes for a resource that needs {}", needs.size);
                        return Err(Error::Unsupported(what));
                    }
                    let types = match kind {
                        MemoryKind::Opaque => 1u32.checked_shl(memory_type).unwrap_or(0),
                        MemoryKind::DmaBuf => os::memory_types(self, &handle, ty)?,
                    };
                    let index = self.memories.device_type(needs.memory_type_bits & types)?;
                    os::import_memory(self, info.allocation_size(size).memory_type_index(index), handle, ty)?
                }
            }
        };
        Ok((memory, 0, Backing::External(memory)))
    }

    unsafe fn external_buffer(
        &self,
        desc: &BufferDesc<'_>,
        direction: Sharing,
    ) -> Result<(Buffer, Option<ExternalMemory>)> {
        if desc.memory != Memory::Device {
            return Err(Error::Unsupported("sharing a buffer that is not in device memory".into()));
        }
        let ty = self.memory_handle_type(direction.kind())?;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(ty);
        let info = self.buffer_info(desc).push_next(&mut external);
        let question = vk::PhysicalDeviceExternalBufferInfo::default().usage(info.usage).handle_type(ty);
        let (mut answer, mut exported) = (vk::ExternalBufferProperties::default(), None);
        // SAFETY: the caller vouches for the description, and the driver is asked before anything is made.
        let buffer = unsafe {
            let instance = &self.adapter.instance.0.raw;
            instance.get_physical_device_external_buffer_properties(self.adapter.raw, &question, &mut answer);
            direction.allowed(answer.external_memory_properties, "buffer")?;
            self.build_buffer(desc, &info, |raw| {
                let owner = vk::MemoryDedicatedAllocateInfo::default().buffer(raw);
                self.cross(direction, self.raw.get_buffer_memory_requirements(raw), owner, &mut exported)
            })?
        };
        Ok((buffer, exported))
    }

    unsafe fn external_texture(
        &self,
        desc: &TextureDesc<'_>,
        direction: Sharing,
    ) -> Result<(TextureId, Option<ExternalMemory>)> {
        if direction.kind() == MemoryKind::DmaBuf {
            return Err(Error::Unsupported("a texture in a dma-buf, whose layout needs a DRM format modifier,".into()));
        }
        let (ty, mut exported) = (self.memory_handle_type(direction.kind())?, None);
        let create = |info: vk::ImageCreateInfo<'_>, sharing| {
            direction.allowed(sharing, "texture")?;
            // SAFETY: as in `external_buffer`.
            unsafe {
                self.build_texture(desc, &info, true, |raw| {
                    let owner = vk::MemoryDedicatedAllocateInfo::default().image(raw);
                    self.cross(direction, self.raw.get_image_memory_requirements(raw), owner, &mut exported)
                })
            }
        };
        // SAFETY: the caller vouches for the description.
        Ok((unsafe { self.with_image_info(desc, Some(ty), create) }?, exported))
    }
}

fn exported<T>((resource, memory): (T, Option<ExternalMemory>)) -> (T, ExternalMemory) {
    (resource, memory.expect("an export that succeeds gives its memory"))
}

/// Resources in shared memory are destroyed like any others. Between two users of one, the first
/// [releases](CommandList::release_external) it and signals a semaphore, and the second waits and
/// [acquires](CommandList::acquire_external) it.
impl Device {
    /// Creates a buffer in device memory of its own, and exports that.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if the driver cannot share such a buffer, and [`Error::OutOfMemory`].
    ///
    /// # Safety
    ///
    /// As for [`create_buffer`](halcyte_hal::Device::create_buffer).
    pub unsafe fn export_buffer(&self, desc: &BufferDesc<'_>, kind: MemoryKind) -> Result<(Buffer, ExternalMemory)> {
        // SAFETY: the contract is the same.
        unsafe { self.0.external_buffer(desc, Sharing::Export(kind)) }.map(exported)
    }

    /// Creates a buffer in memory that was exported elsewhere.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if the driver cannot share such a buffer or the memory is too small, and
    /// [`Error::Native`] if it refuses the handle.
    ///
    /// # Safety
    ///
    /// As for [`create_buffer`](halcyte_hal::Device::create_buffer). `memory` is as its fields say. If it is opaque it
    /// is from a device with the same [UUIDs](crate::Adapter::device_uuid), and if also dedicated, from a buffer created alike.
    pub unsafe fn import_buffer(&self, desc: &BufferDesc<'_>, memory: ExternalMemory) -> Result<Buffer> {
        // SAFETY: the contract is the same.
        Ok(unsafe { self.0.external_buffer(desc, Sharing::Import(memory)) }?.0)
    }

    /// Creates a texture in opaque memory of its own, and exports that.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if the driver cannot share such a texture, and [`Error::OutOfMemory`].
    ///
    /// # Safety
    ///
    /// As for [`create_texture`](halcyte_hal::Device::create_texture).
    pub unsafe fn export_texture(&self, desc: &TextureDesc<'_>) -> Result<(TextureId, ExternalMemory)> {
        // SAFETY: the contract is the same.
        unsafe { self.0.external_texture(desc, Sharing::Export(MemoryKind::Opaque)) }.map(exported)
    }

    /// Creates a texture in opaque memory that was exported elsewhere.
    ///
    /// # Errors
    ///
    /// As for [`import_buffer`](Self::import_buffer). A dma-buf is not supported.
    ///
    /// # Safety
    ///
    /// As for [`create_texture`](halcyte_hal::Device::create_texture). `memory` is as its fields say, and is from an
    /// image created alike on a device with the same [UUIDs](crate::Adapter::device_uuid).
    pub unsafe fn import_texture(&self, desc: &TextureDesc<'_>, memory: ExternalMemory) -> Result<TextureId> {
        // SAFETY: the contract is the same.
        Ok(unsafe { self.0.external_texture(desc, Sharing::Import(memory)) }?.0)
    }

    /// Creates a semaphore to export or to import into. A timeline starts at 0.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if the driver cannot share such a semaphore, and [`Error::OutOfMemory`].
    ///
    /// # Safety
    ///
    /// It is dropped before the device, and after the submits that use it are done.
    pub unsafe fn create_external_semaphore(&self, kind: SemaphoreKind) -> Result<ExternalSemaphore> {
        use vk::ExternalSemaphoreFeatureFlags as Can;
        let (shared, (extension, opaque)) = (&self.0, os::OPAQUE_SEMAPHORE);
        shared.need(extension, "sharing a semaphore")?;
        let ty = if kind == SemaphoreKind::SyncFile { vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD } else { opaque };
        let counts =
            if kind == SemaphoreKind::Timeline { vk::SemaphoreType::TIMELINE } else { vk::SemaphoreType::BINARY };
        let [mut asked, mut created] = [vk::SemaphoreTypeCreateInfo::default().semaphore_type(counts); 2];
        let question = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(ty).push_next(&mut asked);
        let mut answer = vk::ExternalSemaphoreProperties::default();
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(ty);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut created).push_next(&mut export);
        // SAFETY: the driver is asked before the semaphore is made.
        unsafe {
            let instance = &shared.adapter.instance.0.raw;
            instance.get_physical_device_external_semaphore_properties(shared.adapter.raw, &question, &mut answer);
            if !answer.external_semaphore_features.contains(Can::EXPORTABLE | Can::IMPORTABLE) {
                return Err(Error::Unsupported(format!("sharing a {kind:?} semaphore")));
            }
            let raw = shared.check(shared.raw.create_semaphore(&info, None))?;
            Ok(ExternalSemaphore { shared: shared.clone(), raw, ty })
        }
    }
}

impl CommandList {
    /// Hands whole resources in shared memory to their other user, after all earlier commands.
    ///
    /// # Safety
    ///
    /// As for the list's other methods outside a pass. The textures are in [`State::Read`].
    pub unsafe fn release_external(&mut self, buffers: &[BufferId], textures: &[TextureId]) {
        // SAFETY: the contract is the same.
        unsafe { self.hand_over(self.shared.timeline(self.queue).family, vk::QUEUE_FAMILY_EXTERNAL, buffers, textures) }
    }

    /// Takes over whole resources that their other user has released, before all later commands.
    ///
    /// # Safety
    ///
    /// As for the list's other methods outside a pass. The textures were released in the layout of [`State::Read`].
    pub unsafe fn acquire_external(&mut self, buffers: &[BufferId], textures: &[TextureId]) {
        // SAFETY: the contract is the same.
        unsafe { self.hand_over(vk::QUEUE_FAMILY_EXTERNAL, self.shared.timeline(self.queue).family, buffers, textures) }
    }

    unsafe fn hand_over(&mut self, from: u32, to: u32, buffers: &[BufferId], textures: &[TextureId]) {
        let any = self.scope(Access::ANY);
        macro_rules! between_families {
            ($barrier:ty) => {
                (<$barrier>::default().src_queue_family_index(from).dst_queue_family_index(to))
                    .src_stage_mask(any.stages)
                    .src_access_mask(any.writes)
                    .dst_stage_mask(any.stages)
                    .dst_access_mask(any.reads | any.writes)
            };
        }
        // SAFETY: the caller vouches for the ids and the layouts.
        unsafe {
            for buffer in buffers.iter().map(|&id| BufferRecord::of(id)) {
                let barrier = between_families!(vk::BufferMemoryBarrier2<'_>);
                let barriers = [barrier.buffer(buffer.raw).offset(buffer.offset).size(buffer.size)];
                let info = vk::DependencyInfo::default().buffer_memory_barriers(&barriers);
                self.shared.raw.cmd_pipeline_barrier2(self.raw, &info);
            }
            for texture in textures.iter().map(|&id| TextureRecord::of(id)) {
                let all = Subresources::new(0..vk::REMAINING_MIP_LEVELS, 0..vk::REMAINING_ARRAY_LAYERS);
                let (range, layout) = (crate::conv::subresources(all, texture.aspects), texture.layout(State::Read));
                let barrier =
                    between_families!(vk::ImageMemoryBarrier2<'_>).image(texture.raw).subresource_range(range);
                let barriers = [barrier.old_layout(layout).new_layout(layout)];
                let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
                self.shared.raw.cmd_pipeline_barrier2(self.raw, &info);
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn memory_that_is_not_dedicated_is_refused_where_the_driver_needs_it_to_be() {
        use vk::ExternalMemoryFeatureFlags as Can;
        let allowed = |dedicated, external_memory_features| {
            let memory = ExternalMemory::new(tempfile::tempfile().unwrap().into(), MemoryKind::Opaque, 16, 0);
            let properties = vk::ExternalMemoryProperties { external_memory_features, ..Default::default() };
            Sharing::Import(memory.dedicated(dedicated)).allowed(properties, "buffer").is_ok()
        };
        let strict = Can::IMPORTABLE | Can::DEDICATED_ONLY;
        assert!(allowed(true, strict) && allowed(false, Can::IMPORTABLE));
        assert!(!allowed(false, strict) && !allowed(true, Can::EXPORTABLE));
    }
}
