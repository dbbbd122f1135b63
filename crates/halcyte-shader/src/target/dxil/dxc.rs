//! Runs Microsoft's compiler, which also validates and signs what it makes: its library on Windows, or else a program.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, io};

use crate::{Error, Result, ShaderFormat};

/// The code, or the compiler's diagnostics.
type Outcome = std::result::Result<Vec<u8>, String>;

/// This runs in the worker, whose Slang library, if it has one, is at `slang`.
pub(crate) fn run_dxc(
    slang: Option<&Path>,
    library: &str,
    entry: &str,
    hlsl: &str,
    arguments: &[String],
) -> Result<Vec<u8>> {
    let chosen = env::var_os("HALCYTE_DXC").filter(|path| !path.is_empty()).map(PathBuf::from);
    let beside_slang = slang.map(|slang| slang.with_file_name("dxcompiler.dll")).filter(|path| path.exists());
    let (outcome, path) = match (chosen, beside_slang) {
        #[cfg(windows)]
        (None, Some(path)) => (super::library::compile(&path, hlsl, arguments), path),
        (chosen, _) => {
            let path = chosen.unwrap_or_else(|| "dxc".into());
            match run(&path, hlsl, arguments) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    let fix = if cfg!(windows) { "Run `halcyte setup`" } else { "The Vulkan SDK has one" };
                    let reason = format!(
                        "Microsoft's compiler, `{}`, was not found. {fix}. HALCYTE_DXC names the `dxc` program to use",
                        path.display()
                    );
                    let (library, entry) = (library.into(), entry.into());
                    return Err(Error::CodeUnavailable { library, entry, format: ShaderFormat::Dxil, reason });
                }
                outcome => (outcome.map_err(|error| error.to_string()), path),
            }
        }
    };
    let unusable = |reason| Error::CompilerUnusable { path: path.clone(), reason };
    let code = outcome.map_err(unusable)?.map_err(|diagnostics| Error::Compile {
        library: library.into(),
        diagnostics,
        dependencies: Vec::new(),
    })?;
    check_container(&code).map_err(unusable)?;
    Ok(code)
}

/// Checks that the bytes are one whole container, and that the validator has signed it, as Windows demands.
pub(super) fn check_container(code: &[u8]) -> std::result::Result<(), String> {
    if !code.starts_with(b"DXBC") || code.get(24..28) != Some(&(code.len() as u32).to_le_bytes()) {
        return Err("the code is not a DXIL container".into());
    }
    if code[4..20] == [0; 16] {
        return Err("the code is not signed, since DXC found no validator (dxil.dll or libdxil.so)".into());
    }
    Ok(())
}

fn run(program: &Path, hlsl: &str, arguments: &[String]) -> io::Result<Outcome> {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let dir = loop {
        let dir = env::temp_dir().join(format!(
            "halcyte-dxc-{}-{}",
            std::process::id(),
            RUNS.fetch_add(1, Ordering::Relaxed)
        ));
        match fs::create_dir(&dir) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(io::Error::other(format!("{} cannot be made: {error}", dir.display()))),
            Ok(()) => break dir,
        }
    };
    let (input, output) = (dir.join("shader.hlsl"), dir.join("shader.dxil"));
    let outcome = fs::write(&input, hlsl).and_then(|()| {
        let ran =
            Command::new(program).args(arguments).arg("-Fo").arg(&output).arg(&input).stdin(Stdio::null()).output()?;
        let diagnostics = || format!("{}{}", String::from_utf8_lossy(&ran.stderr), ran.status);
        Ok(fs::read(&output).ok().filter(|_| ran.status.success()).ok_or_else(diagnostics))
    });
    let _ = fs::remove_dir_all(&dir);
    outcome
}

#[cfg(test)]
mod tests {
    use super::check_container;

    #[test]
    fn code_that_is_cut_short_or_unsigned_is_refused() {
        let container =
            |digest: u8| [&b"DXBC"[..], &[digest; 16], &[1, 0, 0, 0], &32u32.to_le_bytes(), &[0; 4]].concat();
        assert_eq!(check_container(&container(7)), Ok(()));
        assert!(check_container(&container(0)).unwrap_err().contains("not signed"));
        (0..32).for_each(|len| assert!(check_container(&container(7)[..len]).is_err()));
    }
}
