//! Unpacks Debian's packages into a private folder. The system's packages and apt's own state are never touched.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use halcyte_setup::__xtask::run;

use crate::Result;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// One release of Debian, with its package lists in a scratch folder that goes when this does.
pub struct Release {
    scratch: PathBuf,
}

impl Release {
    /// Reads the package lists of `suite` into a scratch folder under `parent`.
    pub fn open(suite: &str, parent: &Path) -> Result<Self> {
        Self::of_suites(&[suite], parent)
    }

    /// The same, with the newer packages that are asked for as `NAME/SUITE-backports`.
    pub fn open_with_backports(suite: &str, parent: &Path) -> Result<Self> {
        Self::of_suites(&[suite, &format!("{suite}-backports")], parent)
    }

    fn of_suites(suites: &[&str], parent: &Path) -> Result<Self> {
        if !Path::new(KEYRING).exists() {
            return Err(format!("{KEYRING} is missing: install the package debian-archive-keyring").into());
        }
        let release = Self { scratch: parent.join(".apt") };
        for dir in ["lists/partial", "cache/archives/partial", "files/partial", "none"] {
            fs::create_dir_all(release.scratch.join(dir))?;
        }
        let archive = format!("[signed-by={KEYRING}] {}", mirror()?);
        let sources =
            suites.iter().map(|suite| format!("deb {archive} {suite} main\ndeb-src {archive} {suite} main\n"));
        fs::write(release.scratch.join("sources.list"), sources.collect::<String>())?;
        fs::write(release.scratch.join("status"), "")?;
        run(release.apt().args(["update", "--error-on=any"]))?;
        Ok(release)
    }

    fn apt(&self) -> Command {
        let mut apt = Command::new("apt-get");
        for (option, path) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("State::status", "status"),
            ("Cache", "cache"),
        ] {
            apt.arg(format!("-oDir::{option}={}", self.scratch.join(path).display()));
        }
        apt.args(["-oAcquire::Languages=none", "-oAPT::Architecture=amd64", "-q"]);
        apt.current_dir(self.scratch.join("files"));
        apt
    }

    /// Unpacks `packages`, without what they depend on, with `dir` as their root.
    pub fn unpack(&self, packages: &[&str], dir: &Path) -> Result {
        run(self.apt().arg("download").args(packages))?;
        self.extract(dir)
    }

    /// Unpacks `packages` and all that they depend on, down to the C library.
    pub fn unpack_with_dependencies(&self, packages: &[&str], dir: &Path) -> Result {
        let archives = format!("-oDir::Cache::Archives={}", self.scratch.join("files").display());
        let install = ["install", "--download-only", "--no-install-recommends", "--yes", "-oDebug::NoLocking=true"];
        run(self.apt().args(install).arg(archives).args(packages))?;
        self.extract(dir)
    }

    /// Unpacks the files of one package whose paths, which start with `./`, match a pattern of `tar`.
    pub fn unpack_files(&self, package: &str, pattern: &str, dir: &Path) -> Result {
        run(self.apt().args(["download", package]))?;
        for file in self.downloaded(".deb")? {
            let script = r#"dpkg-deb --fsys-tarfile "$0" | tar -x -C "$1" --wildcards "$2""#;
            run(Command::new("sh").args(["-c", script]).arg(&file).arg(dir).arg(pattern))?;
            fs::remove_file(file)?;
        }
        Ok(())
    }

    fn extract(&self, dir: &Path) -> Result {
        for file in self.downloaded(".deb")? {
            run(Command::new("dpkg-deb").arg("--extract").arg(&file).arg(dir))?;
            fs::remove_file(file)?;
        }
        Ok(())
    }

    /// Unpacks the given `paths` of a package's upstream source into `dir`.
    pub fn unpack_source(&self, package: &str, paths: &[&str], dir: &Path) -> Result {
        run(self.apt().args(["source", "--download-only", package]))?;
        let archive = self.downloaded(".orig.tar.xz")?.pop().ok_or(format!("{package} has no upstream source"))?;
        fs::create_dir_all(dir)?;
        let mut tar = Command::new("tar");
        tar.arg("-xf").arg(archive).arg("-C").arg(dir).args(["--strip-components=1", "--wildcards"]);
        run(tar.args(paths.iter().map(|path| format!("*/{path}"))))?;
        Ok(())
    }

    fn downloaded(&self, suffix: &str) -> Result<Vec<PathBuf>> {
        super::files_in(&self.scratch.join("files"), suffix)
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

/// The address of Debian's archive: the user's choice, or the mirror that this machine's apt uses.
fn mirror() -> Result<String> {
    if let Ok(mirror) = env::var("HALCYTE_DEBIAN_MIRROR") {
        return Ok(mirror);
    }
    let addresses = run(Command::new("apt-get").args(["update", "--print-uris"])).unwrap_or_default();
    let fix = "this machine's apt uses no Debian mirror: set HALCYTE_DEBIAN_MIRROR to the address of one";
    Ok(mirror_in(&addresses).ok_or(fix)?.to_owned())
}

fn mirror_in(addresses: &str) -> Option<&str> {
    let mut archives = addresses.lines().filter_map(|line| line.strip_prefix('\'')?.split_once("/dists/"));
    archives.find(|(archive, _)| archive.ends_with("/debian")).map(|(archive, _)| archive)
}

#[cfg(test)]
mod tests {
    use super::mirror_in;

    #[test]
    fn the_mirror_is_the_main_archive_and_not_another_source() {
        let other =
            "'http://m.example/debian-security/dists/s/InRelease' a 0\n'http://v.example/apt/dists/s/InRelease' b 0\n";
        assert_eq!(mirror_in(other), None);
        let all = format!("{other}'http://m.example/debian/dists/s/InRelease' c 0\n");
        assert_eq!(mirror_in(&all), Some("http://m.example/debian"));
    }
}
