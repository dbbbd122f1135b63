//! Builds Wine's own Direct3D 12, vkd3d, from Debian's source of Wine, with its DXIL reader switched on.
//!
//! Wine keeps vkd3d inside `wined3d.dll`, where its `d3d12.dll` and `dxgi.dll` find it. The library built here takes
//! that name, and forwards everything that is not vkd3d to the stock one. No line of the source is changed.

use std::{
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    thread,
};

use halcyte_setup::__xtask::run;

use super::{debian::Release, files_in, toolchain::Mingw};
use crate::Result;

const STOCK: &str = "wined3d_stock";

/// Replaces `wined3d.dll` in `dlls`, working in `scratch`.
pub fn replace(release: &Release, mingw: &Mingw, scratch: &Path, dlls: &Path) -> Result {
    release.unpack(&["libwine-dev", "libvulkan-dev"], scratch)?;
    release.unpack_source("wine", &["libs/vkd3d", "include/wine", "dlls/wined3d/wined3d.spec"], scratch)?;
    let source = scratch.join("libs/vkd3d");

    // Debian leaves this generated header out.
    fs::write(scratch.join("include/wine/vulkan.h"), "#include <vulkan/vulkan_core.h>\n")?;
    for grammar in ["hlsl", "preproc"] {
        let input = source.join("libs/vkd3d-shader").join(grammar);
        let output = scratch.join(grammar);
        run(mingw.tool("bison").arg("-do").arg(output.with_extension("tab.c")).arg(input.with_extension("y")))?;
        run(mingw.tool("flex").arg("-o").arg(output.with_extension("yy.c")).arg(input.with_extension("l")))?;
    }
    let mut files = files_in(scratch, ".c")?;
    for library in ["vkd3d", "vkd3d-common", "vkd3d-shader"] {
        files.extend(files_in(&source.join("libs").join(library), ".c")?);
    }
    compile(mingw, scratch, &files)?;

    fs::write(scratch.join("exports.def"), exports(&fs::read_to_string(scratch.join("dlls/wined3d/wined3d.spec"))?))?;
    fs::rename(dlls.join("wined3d.dll"), dlls.join(STOCK).with_extension("dll"))?;
    let mut link = mingw.gcc();
    link.current_dir(scratch).args(["-shared", "-nostdlib", "-Wl,-e,DllMainCRTStartup", "exports.def"]);
    link.args(files_in(scratch, ".o")?).arg("-o").arg(dlls.join("wined3d.dll"));
    link.arg("-Lusr/lib/x86_64-linux-gnu/wine/x86_64-windows");
    run(link.args(["-lwinecrt0", "-ldxguid", "-luuid", "-lucrtbase", "-lkernel32", "-lntdll", "-lgcc"]))?;
    Ok(fs::remove_dir_all(scratch)?)
}

fn compile(mingw: &Mingw, scratch: &Path, files: &[PathBuf]) -> Result {
    let includes = [
        ".",
        "libs/vkd3d",
        "libs/vkd3d/include",
        "libs/vkd3d/include/private",
        "libs/vkd3d/libs/vkd3d",
        "libs/vkd3d/libs/vkd3d-shader",
        "usr/include/wine/wine/windows",
        "usr/include/wine/wine/msvcrt",
        "include",
        "usr/include",
    ];
    let defines = [
        "_UCRT",
        "__WINE_PE_BUILD",
        "WINE_NO_NAMELESS_EXTENSION",
        "LIBVKD3D_SOURCE",
        "LIBVKD3D_SHADER_SOURCE",
        "VKD3D_SHADER_UNSUPPORTED_DXIL",
    ];
    let jobs = thread::available_parallelism().map_or(1, usize::from).min(files.len());
    thread::scope(|scope| {
        let start = |job| {
            let mut gcc = mingw.gcc();
            gcc.current_dir(scratch).args(["-c", "-O0", "-w", "-fno-strict-aliasing"]);
            gcc.args(includes.map(|dir| format!("-I{dir}"))).args(defines.map(|name| format!("-D{name}")));
            gcc.args(files.iter().skip(job).step_by(jobs));
            scope.spawn(move || run(&mut gcc).map(drop))
        };
        let compilers: Vec<_> = (0..jobs).map(start).collect();
        compilers.into_iter().try_for_each(|compiler| Ok(compiler.join().expect("running a program cannot panic")?))
    })
}

/// The linker's list of exports, from Wine's, whose lines read `@ cdecl name(arguments)`.
fn exports(spec: &str) -> String {
    let names = spec.lines().filter_map(|line| line.strip_prefix('@')?.split('(').next()?.split(' ').next_back());
    names.fold("EXPORTS\n".to_owned(), |mut list, name| {
        let _ =
            if name.starts_with("vkd3d_") { writeln!(list, "{name}") } else { writeln!(list, "{name}={STOCK}.{name}") };
        list
    })
}
