//! Debian 13's Vulkan drivers in the per-user cache, and for each a launcher: a script that runs a program on it.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use halcyte_setup::__xtask::{install, run};

use crate::{Result, cross::debian::Release};

/// One driver on one chip.
pub struct Driver {
    /// What the command line calls it.
    pub name: &'static str,
    /// The stem of its manifest.
    icd: &'static str,
    /// What stands in for its kernel driver, unless it needs none, and the variable that tells that its chip.
    kernel: Option<(&'static str, &'static str)>,
}

impl Driver {
    /// Whether it runs the work that it is given.
    pub fn executes(&self) -> bool {
        self.kernel.is_none()
    }
}

/// Those that `cargo xtask drivers` checks.
pub const CHECKED: [Driver; 8] = [
    Driver { name: "radv-polaris", icd: "radeon", kernel: Some(("amdgpu", "AMDGPU_GPU_ID=polaris10")) },
    Driver { name: "radv-rdna3", icd: "radeon", kernel: Some(("amdgpu", "AMDGPU_GPU_ID=navi31")) },
    Driver { name: "anv-uhd620", icd: "intel", kernel: Some(("i915", "INTEL_GPU_ID=5917")) },
    Driver { name: "anv-iris-xe", icd: "intel", kernel: Some(("i915", "INTEL_GPU_ID=9a49")) },
    Driver { name: "anv-arc", icd: "intel", kernel: Some(("i915", "INTEL_GPU_ID=56a0")) },
    Driver { name: "turnip", icd: "freedreno", kernel: Some(("freedreno", "FD_GPU_ID=740")) },
    Driver { name: "asahi", icd: "asahi", kernel: Some(("asahi", "")) },
    Driver { name: "swiftshader", icd: "vk_swiftshader", kernel: None },
];

/// Debian's build, which unlike that of the tests presents to Wayland.
const LAVAPIPE: Driver = Driver { name: "lavapipe", icd: "lvp", kernel: None };

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
const STAND_INS: [(&str, &str); 2] = [("syncobj", include_str!("syncobj.c")), ("i915", include_str!("i915.c"))];

/// The folder of launchers.
pub struct Launchers(PathBuf);

impl Launchers {
    /// Installs what is missing. That needs apt and a C compiler.
    pub fn install() -> Result<Self> {
        let root = install("debian-vulkan-1", "Mesa's Vulkan drivers and SwiftShader", unpack)?;
        let scripts: Vec<_> = CHECKED.iter().chain([&LAVAPIPE]).map(|it| (it.name, script(it, &root))).collect();
        let mut contents = DefaultHasher::new();
        (&scripts, STAND_INS).hash(&mut contents);
        let name = format!("launchers-{:016x}", contents.finish());
        install(&name, "the stand-ins for kernel drivers", |dir| {
            for (name, text) in &scripts {
                fs::write(dir.join(name), text)?;
                fs::set_permissions(dir.join(name), fs::Permissions::from_mode(0o755))?;
            }
            STAND_INS.iter().try_for_each(|(name, source)| compile(name, source, &root, dir))
        })
        .map(Self)
    }

    /// The script that runs its arguments, a program's path and then its own, on the driver of this name.
    pub fn get(&self, name: &str) -> Result<PathBuf> {
        let names: Vec<_> = CHECKED.iter().chain([&LAVAPIPE]).map(|driver| driver.name).collect();
        if !names.contains(&name) {
            return Err(format!("there is no driver {name:?}: choose from {}", names.join(", ")).into());
        }
        Ok(self.0.join(name))
    }
}

fn unpack(root: &Path) -> Result {
    let release = Release::open_with_backports("trixie", root)?;
    let mesa = ["mesa-vulkan-drivers/trixie-backports", "mesa-drm-shim/trixie-backports"];
    release.unpack_with_dependencies(&mesa, root)?;
    // Only the newer kernel has the header of Apple's driver.
    release.unpack_files("linux-libc-dev/trixie-backports", "./usr/include/drm/*_drm.h", root)?;
    release.unpack(&["libdrm-dev"], root)?;
    release.unpack_files("chromium-common", "*swiftshader*", root)
}

fn compile(name: &str, source: &str, root: &Path, dir: &Path) -> Result {
    let file = dir.join(name).with_extension("c");
    fs::write(&file, source)?;
    let mut cc = Command::new("cc");
    cc.args(["-std=gnu11", "-O1", "-Wall", "-shared", "-fPIC"]);
    cc.arg("-I").arg(root.join("usr/include")).arg("-I").arg(root.join("usr/include/libdrm"));
    run(cc.arg(&file).arg("-o").arg(file.with_extension("so")))?;
    Ok(())
}

/// These drivers may need a newer C library than the system has, so the program is started by Debian's own loader.
/// Neither that nor the stand-ins pass on to the programs that it starts.
fn script(driver: &Driver, root: &Path) -> String {
    let manifests = if driver.icd == "vk_swiftshader" { "usr/lib/chromium" } else { "usr/share/vulkan/icd.d" };
    let (chip, preload) = driver.kernel.map_or_else(Default::default, |(kernel, chip)| {
        let stand_in = match kernel {
            "i915" => "$here/i915.so".into(),
            _ => format!("$libraries/lib{kernel}_noop_drm_shim.so"),
        };
        // With no kernel to share images through, a swapchain must be as a software driver's is.
        (format!("{chip} MESA_VK_WSI_DEBUG=sw,linear"), format!("--preload \"$here/syncobj.so:{stand_in}\""))
    });
    let (root, icd) = (root.to_string_lossy().replace('\'', r"'\''"), driver.icd);
    format!(
        r#"#!/bin/sh
here=${{0%/*}} root='{root}'
libraries=$root/{LIBRARIES}
export VK_DRIVER_FILES="$root/{manifests}/{icd}_icd.json" MESA_SHADER_CACHE_DISABLE=true {chip}
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}" {preload} "$@"
"#
    )
}
