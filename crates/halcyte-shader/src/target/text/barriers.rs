//! Barriers, which threads wait at, and fences, which only order one thread's accesses.

use halcyte_hal::Stage;
use rspirv::spirv::{MemorySemantics, Scope};

use super::Writer;
use crate::spirv::{Inst, Op};

impl Writer<'_> {
    pub(super) fn barrier(&mut self, inst: &Inst) {
        let words: Vec<_> = inst.ids().map(|id| self.module.value(id).unwrap_or(0)).collect();
        let [.., reach, semantics] = words[..] else { return };
        let (reach, semantics) = (Scope::from_u32(reach), MemorySemantics::from_bits_retain(semantics));
        let waits = Scope::from_u32(words[0]).filter(|_| inst.op == Op::ControlBarrier);
        let has_workgroup = !matches!(self.request.entry.stage, Stage::Vertex | Stage::Fragment);
        let shared = has_workgroup && semantics.contains(MemorySemantics::WORKGROUP_MEMORY);
        let [buffers, textures] =
            [MemorySemantics::UNIFORM_MEMORY, MemorySemantics::IMAGE_MEMORY].map(|memory| semantics.contains(memory));
        if self.is_hlsl() {
            let memory = match (shared, buffers || textures) {
                (true, true) => "All",
                (false, true) => "Device",
                _ if has_workgroup => "Group",
                _ => return,
            };
            let sync = if waits == Some(Scope::Workgroup) { "WithGroupSync" } else { "" };
            return self.line(format!("{memory}MemoryBarrier{sync}();"));
        }
        let flags = [(shared, "threadgroup"), (buffers, "device"), (textures, "texture")];
        let flags: Vec<_> =
            flags.iter().filter(|flag| flag.0).map(|flag| format!("mem_flags::mem_{}", flag.1)).collect();
        let flags = if flags.is_empty() { "mem_flags::mem_none".into() } else { flags.join(" | ") };
        let scope = match reach {
            Some(Scope::Subgroup) => "simdgroup",
            Some(Scope::Workgroup) => "threadgroup",
            _ if buffers || textures => "device",
            _ => "threadgroup",
        };
        let fence = format!("atomic_thread_fence({flags}, memory_order_seq_cst, thread_scope_{scope});");
        let Some(waits) = waits else { return self.line(fence) };
        let group = if waits == Scope::Subgroup { "simdgroup" } else { "threadgroup" };
        let barrier = format!("{group}_barrier({flags});");
        // Metal's barrier orders memory only among the threads that wait at it. Others see a release before it, and an
        // acquire after it. Another workgroup can tell only in a shader that passes data between them.
        let reaches_further = match scope {
            "device" => self.is_coherent || group == "simdgroup",
            scope => (scope, group) == ("threadgroup", "simdgroup"),
        };
        self.line(if reaches_further { format!("{fence} {barrier} {fence}") } else { barrier });
    }
}
