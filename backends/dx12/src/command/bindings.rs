//! Setting bind groups and vertex buffers.

use halcyte_hal::extension::*;
use halcyte_hal::*;
use windows::Win32::Graphics::Direct3D12::*;

use super::CommandList;
use crate::bindings::Group;
use crate::pipeline::Layout;
use crate::resource::{Buffer, Record};

// SAFETY: each method records the native commands that do what the interface says.
unsafe impl BindingCommands for CommandList {
    unsafe fn set_bind_group(&mut self, slot: GroupSlot, group: BindGroupId, offsets: &[u32]) {
        let graphics = slot.point == BindPoint::Render;
        unsafe {
            self.use_layout(graphics, Some(slot.layout));
            let (raw, group) = (&self.raw, Group::get(group));
            let mut parameter = Layout::get(slot.layout).groups[slot.index as usize];
            if let Some(start) = group.start {
                if graphics {
                    raw.SetGraphicsRootDescriptorTable(parameter, start);
                } else {
                    raw.SetComputeRootDescriptorTable(parameter, start);
                }
                parameter += 1;
            }
            for ((&(ty, address), &offset), parameter) in group.dynamic.iter().zip(offsets).zip(parameter..) {
                let address = address + u64::from(offset);
                match (ty, graphics) {
                    (BindingType::UniformBuffer, true) => raw.SetGraphicsRootConstantBufferView(parameter, address),
                    (BindingType::UniformBuffer, false) => raw.SetComputeRootConstantBufferView(parameter, address),
                    (BindingType::StorageBuffer, true) => raw.SetGraphicsRootUnorderedAccessView(parameter, address),
                    (BindingType::StorageBuffer, false) => raw.SetComputeRootUnorderedAccessView(parameter, address),
                    (_, true) => raw.SetGraphicsRootShaderResourceView(parameter, address),
                    (_, false) => raw.SetComputeRootShaderResourceView(parameter, address),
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
