//! The stand-in for Windows: a private Wine, with Microsoft's shader compiler and a virtual display.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use halcyte_setup::{
    __xtask::{install, run, slang_files},
    SLANG_VERSION,
};

use super::{debian::Release, toolchain::Mingw, vkd3d};
use crate::{Result, downloads::conda};

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

/// A running Wine. Its programs and its display end when this is dropped.
pub struct Wine {
    root: PathBuf,
    /// The Windows builds of Slang and DXC.
    pub compilers: PathBuf,
    x11: PathBuf,
    display: Display,
    /// A prefix serves one display, so two runs take turns.
    _turn: fs::File,
}

impl Wine {
    /// Installs what is missing, and starts the display.
    pub fn start(mingw: &Mingw) -> Result<Self> {
        let compilers = install(&format!("cross-slang-{SLANG_VERSION}"), "Slang and DXC for Windows", |dir| {
            install_compilers(dir, mingw)
        })?;
        // Wine's Vulkan does not start without a display.
        let x11 = install("cross-x11-1", "a virtual display", |dir| conda(dir, &["xorg-xvfb-server", "xorg-libxext"]))?;
        let root =
            install("cross-wine-1", "Wine, with Direct3D 12 built for DXIL", |dir| install_wine(dir, mingw, &x11))?;
        let turn = fs::File::create(root.join("running.lock"))?;
        if turn.try_lock().is_err() {
            eprintln!("Waiting for another `cargo xtask cross` to end");
            turn.lock()?;
        }
        // A run that was interrupted leaves its server behind, tied to a display that has gone.
        stop(&root);
        let wine = Self { root, compilers, display: Display::start(&x11)?, x11, _turn: turn };

        // Wine's services start here, or they would inherit the first program's output and hold it open.
        let mut server = Command::new(wine.root.join("usr/lib/wine/wineserver"));
        for command in [server.arg("--persistent"), Command::new(wine.loader()).arg("wineboot")] {
            wine.apply(command).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        }
        Ok(wine)
    }

    /// The program that runs a Windows program.
    pub fn loader(&self) -> PathBuf {
        self.root.join("usr/lib/wine/wine64")
    }

    /// Lets `command` start Windows programs. `HALCYTE_DXC` lets Linux programs make DXIL too.
    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        set_prefix(command, &self.root).env("DISPLAY", &self.display.name).env("WINE_D3D_CONFIG", "renderer=vulkan");
        command.env("HALCYTE_WINE", self.loader()).env("HALCYTE_DXC", self.compilers.join("dxc"));
        // Last in the search path, for a machine with no X11 libraries of its own.
        let given = command.get_envs().find(|(name, _)| *name == "LD_LIBRARY_PATH").and_then(|(_, value)| value);
        let mut libraries =
            given.map(|path| [path, ":".as_ref()].into_iter().collect()).unwrap_or(std::ffi::OsString::new());
        libraries.push(self.x11.join("lib"));
        command.env("LD_LIBRARY_PATH", libraries)
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        stop(&self.root);
    }
}

fn set_prefix<'a>(command: &'a mut Command, root: &Path) -> &'a mut Command {
    if std::env::var_os("WINEDEBUG").is_none() {
        command.env("WINEDEBUG", "-all");
    }
    // Wine would offer to download its .NET and its browser, add to the user's menus, and wait for a click on a crash.
    let disabled = "mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe=";
    command.env("WINEPREFIX", root.join("prefix")).env("WINEDLLOVERRIDES", disabled)
}

/// Ends the programs of the private prefix, and no others.
fn stop(root: &Path) {
    for step in ["--kill", "--wait"] {
        let _ = run(set_prefix(Command::new(root.join("usr/lib/wine/wineserver")).arg(step), root));
    }
}

fn install_compilers(dir: &Path, mingw: &Mingw) -> Result {
    slang_files(dir, Some("win_amd64"))?;
    fs::write(dir.join("dxc.c"), include_str!("dxc.c"))?;
    run(mingw.gcc().current_dir(dir).args(["-std=gnu11", "-O1", "-municode", "dxc.c", "-o", "dxc.exe"]))?;
    fs::write(dir.join("dxc"), "#!/bin/sh\nexec \"$HALCYTE_WINE\" \"$0.exe\" \"$@\"\n")?;
    Ok(fs::set_permissions(dir.join("dxc"), fs::Permissions::from_mode(0o755))?)
}

fn install_wine(root: &Path, mingw: &Mingw, x11: &Path) -> Result {
    let release = Release::open("trixie", root)?;
    release.unpack(&["wine64", "libwine", "libc6", "libunwind8", "libz-mingw-w64"], root)?;
    let (programs, libraries) = (root.join("usr/lib/wine"), root.join(LIBRARIES));
    let dlls = libraries.join("wine/x86_64-windows");

    // This Wine may need a newer C library than the system has, so it runs on its own.
    for program in ["wine64", "wineserver64"] {
        let mut patchelf = mingw.tool("patchelf");
        patchelf.arg("--set-interpreter").arg(libraries.join("ld-linux-x86-64.so.2"));
        run(patchelf.args(["--force-rpath", "--set-rpath"]).arg(&libraries).arg(programs.join(program)))?;
    }
    // Debian's packages expect to lie at the system's root.
    fs::remove_file(programs.join("wineserver"))?;
    symlink("wineserver64", programs.join("wineserver"))?;
    symlink(".", root.join("usr/share/wine/wine"))?;
    let zlib = root.join("usr/x86_64-w64-mingw32/lib/zlib1.dll");
    fs::copy(&zlib, dlls.join("zlib1.dll"))?;

    vkd3d::replace(&release, mingw, &root.join(".build"), &dlls)?;

    let display = Display::start(x11)?;
    let mut boot = Command::new(programs.join("wine64"));
    set_prefix(&mut boot, root).env("DISPLAY", &display.name).env("LD_LIBRARY_PATH", x11.join("lib"));
    // It reports failure for want of zlib1.dll in a prefix that it has only just made.
    boot.args(["wineboot", "--init"]).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    run(set_prefix(Command::new(programs.join("wineserver")).arg("--wait"), root))?;
    let system = root.join("prefix/drive_c/windows/system32");
    if !system.join("d3d12.dll").exists() {
        return Err("Wine did not start: run again with WINEDEBUG=err+all to see why".into());
    }
    for name in ["zlib1.dll", "wined3d.dll", "wined3d_stock.dll"] {
        fs::copy(dlls.join(name), system.join(name))?;
    }
    Ok(())
}

/// A virtual X display.
struct Display {
    name: String,
    server: Child,
}

impl Display {
    fn start(x11: &Path) -> Result<Self> {
        let mut xvfb = Command::new(x11.join("bin/Xvfb"));
        // With `-displayfd` the server picks a free number, and prints it once it is ready.
        xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x1024x24"]);
        // It sometimes crashes when Wine redirects a window that is being resized.
        xvfb.args(["-extension", "Composite"]);
        // Two packages claim the default folder of keyboard maps, and the one without them may win.
        xvfb.arg("-xkbdir").arg(x11.join("share/xkeyboard-config-2"));
        let mut server = xvfb.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut number = String::new();
        let read = BufReader::new(server.stdout.take().expect("it was piped")).read_line(&mut number);
        let display = Self { name: format!(":{}", number.trim()), server };
        if read? == 0 {
            return Err(format!("{} did not start", xvfb.get_program().display()).into());
        }
        Ok(display)
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
