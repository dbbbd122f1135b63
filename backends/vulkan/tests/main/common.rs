//! A validated device, driven through the backend interface.

use halcyte_hal::{Adapter as _, CommandList as _, Device as _, *};
use halcyte_vulkan as vulkan;

/// Fails the test, when it is dropped, if the validation layer has said anything.
pub struct Silence(pub Validation);

impl Drop for Silence {
    fn drop(&mut self) {
        let messages = self.0.take();
        assert!(messages.is_empty() || std::thread::panicking(), "{}", messages.join("\n\n"));
    }
}

/// The best adapter of a validated instance.
pub fn adapter() -> (Silence, vulkan::Adapter) {
    let validation = Validation::new();
    let instance = vulkan::Instance::new(&InstanceDesc::default().validation(Some(validation.clone()))).unwrap();
    let usable = instance.enumerate_adapters().unwrap().into_iter().filter(|adapter| adapter.info().lacks.is_empty());
    (Silence(validation), usable.min_by_key(|adapter| adapter.info().kind).expect("no usable adapter"))
}

pub fn open(adapter: &vulkan::Adapter) -> vulkan::Device {
    unsafe { adapter.open_with(&DeviceDesc::default(), &Default::default()) }.unwrap()
}

/// Records a list, runs it on the main queue and waits for it.
pub fn run(device: &vulkan::Device, record: impl FnOnce(&mut vulkan::CommandList)) {
    unsafe {
        let mut list = device.command_list(Queue::Main).unwrap();
        list.begin(&ListDesc::default()).unwrap();
        record(&mut list);
        let value = device.submit(Queue::Main, &Submission::new(&[list.end().unwrap()])).unwrap();
        assert!(device.wait(Queue::Main, value, None).unwrap());
    }
}

/// The `size` bytes that `copy` writes to the buffer that it is given.
pub fn read_with(device: &vulkan::Device, size: u64, copy: impl FnOnce(&mut vulkan::CommandList, BufferId)) -> Vec<u8> {
    unsafe {
        let staging = device.create_buffer(&BufferDesc::new(size).memory(Memory::Readback)).unwrap();
        run(device, |list| {
            copy(list, staging.id);
            list.barrier(&Barrier::new(Access::COPY_WRITE, Access::HOST_READ));
        });
        device.invalidate(staging.id, 0..size).unwrap();
        let bytes = std::slice::from_raw_parts(staging.mapped.unwrap().as_ptr(), size as usize).to_vec();
        device.destroy_buffer(staging.id);
        bytes
    }
}

pub fn read(device: &vulkan::Device, buffer: BufferId, size: u64) -> Vec<u8> {
    read_with(device, size, |list, to| unsafe { list.copy_buffer(BufferRange::new(buffer, 0, size), to, 0) })
}

/// Runs `copy` with an upload buffer that holds `bytes`.
pub fn write_with(device: &vulkan::Device, bytes: &[u8], copy: impl FnOnce(&mut vulkan::CommandList, BufferRange)) {
    unsafe {
        let size = bytes.len() as u64;
        let staging = device.create_buffer(&BufferDesc::new(size).memory(Memory::Upload)).unwrap();
        staging.mapped.unwrap().as_ptr().copy_from(bytes.as_ptr(), bytes.len());
        device.flush(staging.id, 0..size).unwrap();
        run(device, |list| copy(list, BufferRange::new(staging.id, 0, size)));
        device.destroy_buffer(staging.id);
    }
}

pub fn write(device: &vulkan::Device, buffer: BufferId, bytes: &[u8]) {
    write_with(device, bytes, |list, from| unsafe { list.copy_buffer(from, buffer, 0) });
}

/// Changes the state of a texture's first mip and layer, after everything and before everything.
pub fn transition(list: &mut vulkan::CommandList, texture: TextureId, before: State, after: State) {
    let change = [TextureTransition::new(texture, Subresources::new(0..1, 0..1), before, after)];
    unsafe { list.barrier(&Barrier::new(Access::ANY, Access::ANY).textures(&change)) };
}

/// The entry points, loaded from plain handles as any binding of Vulkan would load them.
pub fn load_instance(instance: &vulkan::Instance) -> ash::Instance {
    use ash::vk::{self, Handle};
    unsafe {
        let get = std::mem::transmute::<*const _, vk::PFN_vkGetInstanceProcAddr>(instance.get_instance_proc_addr());
        ash::Instance::load(&ash::StaticFn { get_instance_proc_addr: get }, Handle::from_raw(instance.raw()))
    }
}

pub fn load(device: &vulkan::Device) -> ash::Device {
    let instance = load_instance(device.adapter().instance());
    unsafe { ash::Device::load(instance.fp_v1_0(), ash::vk::Handle::from_raw(device.raw())) }
}

/// Records native commands, runs them on a device's first queue and waits.
pub fn run_natively(device: &ash::Device, record: impl FnOnce(ash::vk::CommandBuffer)) {
    use ash::vk;
    unsafe {
        let (queue, pool) =
            (device.get_device_queue(0, 0), device.create_command_pool(&Default::default(), None).unwrap());
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info).unwrap();
        device.begin_command_buffer(commands[0], &Default::default()).unwrap();
        record(commands[0]);
        device.end_command_buffer(commands[0]).unwrap();
        let batch = vk::SubmitInfo::default().command_buffers(&commands);
        device.queue_submit(queue, &[batch], vk::Fence::null()).unwrap();
        device.queue_wait_idle(queue).unwrap();
        device.destroy_command_pool(pool, None);
    }
}
