//! DXIL, for Direct3D 12: Slang makes HLSL, which is adapted to the ABI and given to Microsoft's compiler.

mod dxc;
mod heaps;
#[cfg(windows)]
mod library;
mod linkage;

use halcyte_hal::{Features, Stage};

pub(crate) use self::dxc::run_dxc;
use super::{Job, Target};
use crate::cache::Key;
use crate::{Code, Error, Result};

pub(super) struct Dxil;

/// What the backend never offers.
const LACKING: Features = Features::SHADER_8BIT
    .union(Features::COOPERATIVE_MATRIX)
    .union(Features::RAW_POINTERS)
    .union(Features::MESH_SHADERS)
    .union(Features::RAY_QUERIES);

impl Target for Dxil {
    fn bakes_constants(&self, _compiled: &[u8]) -> bool {
        true
    }

    fn compile(&self, job: &Job<'_>) -> Result<Vec<u8>> {
        let features = job.entry.features;
        let stage = match job.entry.stage {
            Stage::Compute if !features.intersects(LACKING) => "cs",
            Stage::Vertex if !features.intersects(LACKING) => "vs",
            Stage::Fragment if !features.intersects(LACKING) => "ps",
            _ => {
                let names: Vec<_> = (features & LACKING).iter_names().map(|(name, _)| name).collect();
                return Err(job.unavailable(format!("the Direct3D 12 backend does not offer {}", names.join(" or "))));
            }
        };
        let (hlsl, entry) = hlsl(job)?;

        let small = features.intersects(Features::SHADER_F16 | Features::SHADER_16BIT);
        let run = |model: &str| {
            let mut arguments = ["-T", &format!("{stage}_{model}"), "-E", &entry, "-no-warnings", "-Qstrip_reflect"]
                .map(String::from)
                .to_vec();
            arguments.extend(small.then(|| "-enable-16bit-types".into()));
            let key = Key::new("dxc").with_all(&arguments).with(&hlsl);
            job.compiler.cached(&key, || dxc::compile(job, &hlsl, &arguments))
        };
        // The oldest model that will do runs on the most drivers, and Windows 10 stops at 6.5. Only DXC knows which
        // intrinsics need a newer one.
        let older: &[&str] = match (features.contains(Features::ATOMIC_I64), small) {
            (true, _) => &[],
            (_, true) => &["6_2", "6_5"],
            _ => &["6_0", "6_5"],
        };
        let settled = older.iter().map(|model| run(model)).find(|code| !matches!(code, Err(Error::Compile { .. })));
        settled.unwrap_or_else(|| run("6_6"))
    }

    fn finish(&self, code: &mut Code) -> Result<(), String> {
        code.constants.clear();
        dxc::check_container(&code.bytes)
    }
}

/// The HLSL of an entry point, and its name there.
fn hlsl(job: &Job<'_>) -> Result<(String, String)> {
    let mut edit = job.edit("halcyte_drawIndex()");
    for id in &job.entry.signature.vertex_ids {
        edit.prologue += &format!(" {id} += halcyte_baseVertex();");
    }
    for id in &job.entry.signature.instance_ids {
        edit.prologue += &format!(" {id} += halcyte_baseInstance();");
    }
    let mut sources = job.edited(&edit)?;
    job.inline_constants(&mut sources)?;
    let pipeline = format!("-DHALCYTE_PIPELINE={}", job.pipeline_id);
    let hlsl = job.emit(&sources, &["-target", "hlsl", "-profile", "sm_6_6", "-DHALCYTE_DXIL", &pipeline])?;
    let hlsl = heaps::replace(String::from_utf8_lossy(&hlsl).trim_end_matches('\0'))
        .map_err(|reason| job.unavailable(reason))?;
    linkage::wrap(&hlsl, job.entry.stage).ok_or_else(|| job.unavailable("the parameters in its HLSL could not be read"))
}
