//! `halcyte-c`: the C library, called once for each draw by the C code in `scene.c`. This file is only its harness.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

// It has the functions of halcyte.h.
use halcyte_c as _;
use harness::{Clock, Result, Run, Scene, SceneKind, Workload, slang};

/// Null, or the text of a failure.
type Message = *const c_char;

unsafe extern "C" {
    fn scene_open(adapter: &mut *const c_char) -> Message;
    fn scene_create(
        source: *const c_char,
        size: &[u32; 2],
        draws: *const [u32; 4],
        draw_count: usize,
        texels: *const u32,
        texture_count: usize,
        out: &mut *mut c_void,
    ) -> Message;
    fn scene_submit(scene: *mut c_void, timed: bool) -> Message;
    fn scene_wait(scene: *mut c_void, clean_up: bool) -> Message;
    fn scene_times(scene: *mut c_void, times: &mut [u64; 2]) -> Message;
    fn scene_read(scene: *mut c_void, pixels: *mut u32, count: usize) -> Message;
    fn scene_release(scene: *mut c_void);
    safe fn scene_close();
}

/// Calls C, and gives its failure.
macro_rules! call {
    ($call:expr) => {{
        // SAFETY: each pointer is to as many elements as its count says, or is a scene that `scene_create` made.
        let message = unsafe { $call.as_ref().map(|text| CStr::from_ptr(text)) };
        message.map_or(Result::Ok(()), |message| Err(message.to_string_lossy().into()))
    }};
}

struct SceneRun {
    raw: *mut c_void,
    scene: Scene,
}

impl SceneRun {
    fn new(scene: &Scene, source: &str) -> Result<Self> {
        let draws: Vec<_> =
            scene.draws.iter().map(|draw| [draw.pixel[0], draw.pixel[1], draw.color, draw.material]).collect();
        let (source, texels) = (CString::new(source)?, &scene.texels);
        let mut run = Self { raw: ptr::null_mut(), scene: scene.clone() };
        let (size, out) = (&Scene::SIZE, &mut run.raw);
        call!(scene_create(source.as_ptr(), size, draws.as_ptr(), draws.len(), texels.as_ptr(), texels.len(), out))?;
        Ok(run)
    }
}

impl Run for SceneRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        call!(scene_submit(self.raw, clock.wants_gpu_time()))?;
        clock.wait(|| call!(scene_wait(self.raw, false)))?;
        // This returns at once, and does the cleaning up, which is the host's work.
        call!(scene_wait(self.raw, true))?;
        if clock.wants_gpu_time() {
            let mut times = [0; 2];
            call!(scene_times(self.raw, &mut times))?;
            clock.gpu_time(times[1].saturating_sub(times[0]) as f64);
        }
        Ok(())
    }

    fn check(&mut self, _: u32) -> Result {
        let mut pixels = vec![0; (Scene::SIZE[0] * Scene::SIZE[1]) as usize];
        call!(scene_read(self.raw, pixels.as_mut_ptr(), pixels.len()))?;
        self.scene.check(&pixels)
    }
}

impl Drop for SceneRun {
    fn drop(&mut self) {
        // SAFETY: it is null, or a scene that is not used again.
        unsafe { scene_release(self.raw) };
    }
}

fn main() -> Result {
    let mut adapter = ptr::null();
    call!(scene_open(&mut adapter))?;
    // SAFETY: the name lasts as long as the device.
    let adapter = unsafe { CStr::from_ptr(adapter) }.to_str()?.to_owned();
    let served = harness::serve(&adapter, &["halcyte-c"], |_, workload| {
        let Workload::Scene(scene) = workload else { return Ok(None) };
        let source = match scene.kind {
            SceneKind::Colors => slang!("checked", "scene", "colors"),
            SceneKind::Materials => slang!("checked", "scene", "materials"),
            _ => return Ok(None),
        };
        Ok(Some(Box::new(SceneRun::new(scene, source)?)))
    });
    scene_close();
    served
}
