//! Setting bind groups and vertex buffers.

use halcyte_hal::extension::*;
use halcyte_hal::*;
use windows::Win32::Graphics::Direct3D12::*;

use super::CommandList;
use crate::bindings::Group;
use crate::pipeline::Layout;
use crate::resource::{Buffer, Record};

impl CommandList {
    unsafe fn set_table(&self, graphics: bool, parameter: u32, start: D3D12_GPU_DESCRIPTOR_HANDLE) {
        if graphics {
            unsafe { self.raw.SetGraphicsRootDescriptorTable(parameter, start) }
        } else {
            unsafe { self.raw.SetComputeRootDescriptorTable(parameter, start) }
        }
    }
}

// SAFETY: each method records the native commands that do what the interface says.
unsafe impl BindingCommands for CommandList {
    unsafe fn set_bind_group(&mut self, slot: GroupSlot, group: BindGroupId, offsets: &[u32]) {
        let graphics = slot.point == BindPoint::Render;
        unsafe {
            self.use_layout(graphics, Some(slot.layout));
            let (group, mut parameter) = (Group::get(group), Layout::get(slot.layout).groups[slot.index as usize]);
            if let Some(start) = group.start {
                self.set_table(graphics, parameter, start);
                parameter += 1;
            }
            for ((&(ty, mut range), &offset), parameter) in group.dynamic.iter().zip(offsets).zip(parameter..) {
                range.offset += u64::from(offset);
                if ty == BindingType::UniformBuffer {
                    let address = Buffer::get(range.buffer).gpu_address + range.offset;
                    if graphics {
                        self.raw.SetGraphicsRootConstantBufferView(parameter, address);
                    } else {
                        self.raw.SetComputeRootConstantBufferView(parameter, address);
                    }
                } else if let Some(index) = self.scratch_descriptor() {
                    self.shared.write_buffer_view(ty, range, self.shared.descriptors.resources.at(index));
                    self.set_table(graphics, parameter, self.shared.descriptors.table_at(index));
                }
            }
        }
    }

    unsafe fn set_vertex_buffer(&mut self, slot: u32, range: BufferRange, stride: u32) {
        let view = D3D12_VERTEX_BUFFER_VIEW {
            BufferLocation: unsafe { Buffer::get(range.buffer) }.gpu_address + range.offset,
            SizeInBytes: range.size as u32,
            StrideInBytes: stride,
        };
        unsafe { self.raw.IASetVertexBuffers(slot, Some(&[view])) }
    }
}
