//! Ways around faults in drivers, and the one table that chooses them.

use std::ops::RangeInclusive;

use ash::vk;

bitflags::bitflags! {
    /// Ways around faults in drivers. They are chosen by vendor, device, driver and version, and
    /// `HALCYTE_VULKAN_WORKAROUNDS` changes the choice: a list such as `one_queue,-aligned_fills` turns the first on
    /// and the second off.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Workarounds: u32 {
        /// A fill of 4 KiB or more starts at a multiple of 16, its first bytes being filled apart.
        const ALIGNED_FILLS = 1 << 0;
        /// Every buffer is a `VkBuffer` of its own, so that tools show its label.
        const OWN_BUFFERS = 1 << 1;
        /// Upload buffers stay in the host's memory, even where the host can write to the GPU's.
        const HOST_UPLOADS = 1 << 2;
        /// Pipelines are compiled without a cache.
        const NO_PIPELINE_CACHE = 1 << 3;
        /// The compute and transfer queues are not offered.
        const ONE_QUEUE = 1 << 4;
        /// Mapped memory is flushed and invalidated even where the driver calls it coherent.
        const ALWAYS_FLUSH = 1 << 5;
        /// A negative number is pushed after the arguments of draws.
        const NEGATIVE_PUSH = 1 << 6;
        /// One aspect of a depth and stencil texture is copied to another texture by way of a buffer.
        const BUFFERED_ASPECT_COPIES = 1 << 7;
        /// Colour attachments stay in `GENERAL`, for hardware on which a change of layout only costs the host time.
        const GENERAL_ATTACHMENTS = 1 << 8;
        /// After an indirect draw with a count in a buffer, those without one are given a count that never limits them.
        const ENDLESS_COUNTS = 1 << 9;
        /// Every address is made to depend on the lane, so that a load that no invocation reaches is masked.
        const GUARDED_LOADS = 1 << 10;
        /// A pass or a pipeline with no colour attachments has one that is unused.
        const UNUSED_COLOR = 1 << 11;
        /// A pass with a view mask clears its attachments by a command, and not as it loads them.
        const MASKED_CLEARS = 1 << 12;
        /// `SV_DrawIndex` is not offered, though the driver claims `shaderDrawParameters`.
        const NO_DRAW_INDEX = 1 << 13;
        /// No compressed format is offered.
        const NO_COMPRESSED_FORMATS = 1 << 14;
        /// The heap has room for 32,768 sampled and 8,192 storage views.
        const SMALL_HEAP = 1 << 15;
        /// A shader casts one pointer to another by way of two words.
        const CASTS_THROUGH_WORDS = 1 << 16;
        /// Callers are told to put the instances of a top level that no ray can hit after all others.
        const HIDDEN_INSTANCES_LAST = 1 << 17;
        /// An intersection shader puts back the attributes of its accepted hit after each one that is rejected.
        const KEPT_ATTRIBUTES = 1 << 18;
        /// Draws with a count in a buffer are not offered, though the driver claims `drawIndirectCount`.
        const NO_INDIRECT_COUNT = 1 << 19;
        /// A shader is refused if it both indexes storage buffers non-uniformly and takes the length of one.
        const NO_NON_UNIFORM_LENGTHS = 1 << 20;
        /// A copy to depth or stencil follows a pass that clears one texel of a 2D colour image.
        const PASS_BEFORE_DEPTH_COPIES = 1 << 21;
        /// A pass stores the attachments that it may discard.
        const STORED_DISCARDS = 1 << 22;
        /// Every stage sees each storage buffer that has a dynamic offset.
        const VISIBLE_DYNAMIC_STORAGE = 1 << 23;
    }
}

/// The vendor of a row whose driver runs on the hardware of several.
const ANY_VENDOR: u32 = 0;
const ALL: RangeInclusive<u32> = 0..=u32::MAX;

struct Row {
    vendor: u32,
    /// As `VkPhysicalDeviceProperties::deviceID`.
    devices: RangeInclusive<u32>,
    /// A vendor's hardware may have several drivers, each with its own faults.
    driver: vk::DriverId,
    /// As `VkPhysicalDeviceProperties::driverVersion`, in the driver's own encoding.
    versions: RangeInclusive<u32>,
    apply: Workarounds,
}

const TABLE: &[Row] = &[
    // `vkCmdFillBuffer` fills the wrong range otherwise, as the wgpu project found. No fixed version is known.
    Row {
        vendor: 0x10de,
        devices: ALL,
        driver: vk::DriverId::NVIDIA_PROPRIETARY,
        versions: ALL,
        apply: Workarounds::ALIGNED_FILLS,
    },
    // Seen in 580.178. A load operation can clear a layer that lies in a gap of the view mask, as WebGPU's test
    // `a_mask_draws_to_its_layers_and_discards_no_other` shows without this.
    Row {
        vendor: 0x10de,
        devices: ALL,
        driver: vk::DriverId::NVIDIA_PROPRIETARY,
        versions: ALL,
        apply: Workarounds::MASKED_CLEARS,
    },
    // Seen in 580.178 on an H200. The driver copies to stencil by drawing. If the last pass had a slice of a 3D image as its
    // colour, even in another command buffer, that draw faults with Xid 69 and never ends. A pass with no attachments
    // between the two does not prevent it.
    Row {
        vendor: 0x10de,
        devices: ALL,
        driver: vk::DriverId::NVIDIA_PROPRIETARY,
        versions: ALL,
        apply: Workarounds::PASS_BEFORE_DEPTH_COPIES,
    },
    // Seen in 580.178 on an H200. `DONT_CARE` as a store operation faulted with Xid 69 in method 0xf78, which discards a
    // render target, and the submit never ended. That pass cleared its second colour, of `Rgba32Uint`, drew nothing, and
    // followed a multisampled pass. Hundreds of other discards ran, and what sets that one apart is not known. The
    // conformance case `discarding_a_wide_colour_…` has such passes, but has not run on that driver without this.
    Row {
        vendor: 0x10de,
        devices: ALL,
        driver: vk::DriverId::NVIDIA_PROPRIETARY,
        versions: ALL,
        apply: Workarounds::STORED_DISCARDS,
    },
    // Seen in 580.178 on an H200. Where a layout has a dynamic storage buffer that a pipeline's stages cannot see, they can
    // read and write other buffers in place of the dynamic ones after it. WebGPU's test
    // `each_stage_reads_its_own_buffers_at_their_offsets_whatever_the_others_see` shows it without this. The
    // conformance case `a_dynamic_buffer_that_a_dispatch_cannot_see_displaces_no_other` then faults the GPU, with Xid 13.
    Row {
        vendor: 0x10de,
        devices: ALL,
        driver: vk::DriverId::NVIDIA_PROPRIETARY,
        versions: ALL,
        apply: Workarounds::VISIBLE_DYNAMIC_STORAGE,
    },
    // On Hopper, passes take the GPU as long in either layout.
    Row {
        vendor: 0x10de,
        devices: ALL,
        driver: vk::DriverId::NVIDIA_PROPRIETARY,
        versions: ALL,
        apply: Workarounds::GENERAL_ATTACHMENTS,
    },
    // Seen in 580.178 on an H200, whose chip these ids share. While another context draws too, `vkCmdDrawIndirectCount`
    // faults with Xid 13, "MISSING_MACRO_DATA". The GPU then stalls for other processes, and no wait reports a lost device.
    Row {
        vendor: 0x10de,
        devices: 0x2300..=0x237f,
        driver: vk::DriverId::NVIDIA_PROPRIETARY,
        versions: ALL,
        apply: Workarounds::NO_INDIRECT_COUNT,
    },
    // Seen in Mesa 26.2. Where every pushed word is a float from 0 to 1, a fast path for rectangles draws zeros in place
    // of a colour from the push constants. `vkCmdCopyImage` of depth overwrites stencil too. And an indirect draw with
    // no count buffer obeys the last one in its command buffer. After a pipeline with no colours, every target there
    // is blended as the first is. `guarded_loads` and `kept_attributes` describe two more.
    Row {
        vendor: 0x1_0005,
        devices: ALL,
        driver: vk::DriverId::MESA_LLVMPIPE,
        versions: ALL,
        apply: Workarounds::NEGATIVE_PUSH
            .union(Workarounds::BUFFERED_ASPECT_COPIES)
            .union(Workarounds::ENDLESS_COUNTS)
            .union(Workarounds::GUARDED_LOADS)
            .union(Workarounds::KEPT_ATTRIBUTES)
            .union(Workarounds::UNUSED_COLOR),
    },
    // Seen in Chromium 156. It decompresses textures only before a draw, so a dispatch reads zeros from them. And to find
    // them, each draw looks at every entry of the heap. It crashes at `OpArrayLength` of a buffer that was picked
    // non-uniformly. `spirv/pointer_casts.rs` describes one more fault.
    Row {
        vendor: 0x1ae0,
        devices: ALL,
        driver: vk::DriverId::GOOGLE_SWIFTSHADER,
        versions: ALL,
        apply: Workarounds::NO_COMPRESSED_FORMATS
            .union(Workarounds::SMALL_HEAP)
            .union(Workarounds::CASTS_THROUGH_WORDS)
            .union(Workarounds::NO_NON_UNIFORM_LENGTHS),
    },
    // Seen in Mesa 26.2. A build counts the instances that have a mask and a bottom level, and encodes that many from the
    // start. So each hidden one loses a later one, whose node is left as it was.
    Row {
        vendor: 0x1_0005,
        devices: ALL,
        driver: vk::DriverId::MESA_LLVMPIPE,
        versions: ALL,
        apply: Workarounds::HIDDEN_INSTANCES_LAST,
    },
    // By its release notes, MoltenVK cannot translate `DrawIndex` before 1.4.2, which it numbers 10402.
    Row {
        vendor: ANY_VENDOR,
        devices: ALL,
        driver: vk::DriverId::MOLTENVK,
        versions: 0..=10401,
        apply: Workarounds::NO_DRAW_INDEX,
    },
];

fn look_up(table: &[Row], (vendor, device): (u32, u32), driver: i32, version: u32) -> Workarounds {
    let applies = |row: &&Row| {
        let is_hardware = [vendor, ANY_VENDOR].contains(&row.vendor) && row.devices.contains(&device);
        is_hardware && row.driver.as_raw() == driver && row.versions.contains(&version)
    };
    table.iter().filter(applies).map(|row| row.apply).collect()
}

impl Workarounds {
    /// Those that a driver needs, from its `vendorID` and `deviceID`, `driverID` and `driverVersion`.
    pub(crate) fn for_driver(hardware: (u32, u32), driver: i32, version: u32) -> Self {
        look_up(TABLE, hardware, driver, version)
    }

    pub(crate) fn changed_by(mut self, list: &str) -> Self {
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            match Self::from_name(&item.trim_start_matches(['-', '+']).to_uppercase()) {
                Some(flag) => self.set(flag, !item.starts_with('-')),
                None => log::warn!("HALCYTE_VULKAN_WORKAROUNDS: {item:?} is not one of {:?}", Self::all().names()),
            }
        }
        self
    }

    pub(crate) fn names(self) -> Vec<String> {
        self.iter_names().map(|(name, _)| name.to_lowercase()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_applies_to_one_vendor_driver_and_range_of_versions() {
        let (nvidia, nvk) = (vk::DriverId::NVIDIA_PROPRIETARY, vk::DriverId::MESA_NVK);
        assert_eq!(
            Workarounds::for_driver((0x10de, 0x2684), nvidia.as_raw(), 580 << 22).names(),
            [
                "aligned_fills",
                "general_attachments",
                "masked_clears",
                "pass_before_depth_copies",
                "stored_discards",
                "visible_dynamic_storage"
            ]
        );
        assert!(Workarounds::for_driver((0x10de, 0x2684), nvk.as_raw(), 1).is_empty());
        let table = [Row { vendor: 1, devices: ALL, driver: nvk, versions: 5..=6, apply: Workarounds::ONE_QUEUE }];
        let applies = |vendor, version| !look_up(&table, (vendor, 0), nvk.as_raw(), version).is_empty();
        assert_eq!([applies(1, 4), applies(1, 5), applies(1, 7), applies(2, 5)], [false, true, false, false]);
    }

    #[test]
    fn of_nvidias_gpus_only_hopper_has_no_indirect_count() {
        let chosen = |device| Workarounds::for_driver((0x10de, device), vk::DriverId::NVIDIA_PROPRIETARY.as_raw(), 0);
        let (h100, h200, rtx_3090, rtx_4090) = (0x2330, 0x2335, 0x2204, 0x2684);
        let lack = [h100, h200, rtx_3090, rtx_4090].map(|id| chosen(id).contains(Workarounds::NO_INDIRECT_COUNT));
        assert_eq!(lack, [true, true, false, false]);
    }

    #[test]
    fn moltenvk_has_no_draw_index_before_1_4_2_on_any_vendors_gpu() {
        let chosen = |vendor, version| Workarounds::for_driver((vendor, 0), vk::DriverId::MOLTENVK.as_raw(), version);
        assert_eq!([chosen(0x106b, 10401), chosen(0x1002, 10300)], [Workarounds::NO_DRAW_INDEX; 2]);
        assert!(chosen(0x106b, 10402).is_empty());
    }

    #[test]
    fn no_two_workarounds_share_a_bit() {
        assert_eq!(Workarounds::all().bits().count_ones() as usize, <Workarounds as bitflags::Flags>::FLAGS.len());
    }

    #[test]
    fn the_environment_turns_workarounds_on_and_off() {
        assert_eq!(Workarounds::ALIGNED_FILLS.changed_by("one_queue, -aligned_fills,bogus"), Workarounds::ONE_QUEUE);
    }
}
