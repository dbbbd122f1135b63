//! The compiler: its options, and the steps from a source to a library.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::cache::{Cache, Key};
use crate::format::{self, Analysis, Writer};
use crate::language::{self, Language};
use crate::options::Settings;
use crate::source::{self, Sources};
use crate::worker::{Launch, Limits, Request, Runner, Task};
use crate::{Error, Library, Result, ShaderOptions, Watch, slang};

/// How a [`Compiler`] finds its files and what it compiles with.
#[derive(Clone, Debug)]
pub struct CompilerOptions {
    slang_dir: Option<PathBuf>,
    settings: Settings,
    cache_dir: Option<PathBuf>,
    limits: Limits,
    worker: Option<(PathBuf, Vec<OsString>)>,
}

/// What [`CompilerOptions::host_process`] was given.
static HOST: OnceLock<CompilerOptions> = OnceLock::new();

impl Default for CompilerOptions {
    /// The cache is `shaders` in Halcyte's per-user cache, which `HALCYTE_CACHE` moves. An empty value turns it off.
    fn default() -> Self {
        let wanted = std::env::var_os("HALCYTE_CACHE").is_none_or(|dir| !dir.is_empty());
        let cache_dir = halcyte_setup::cache_dir().filter(|_| wanted).map(|dir| dir.join("shaders"));
        let number = |name| std::env::var(name).ok()?.trim().parse::<u64>().ok();
        let limits = Limits {
            time: Duration::from_secs(number("HALCYTE_COMPILE_SECONDS").unwrap_or(60)),
            memory: number("HALCYTE_COMPILE_MIB").unwrap_or(4096).saturating_mul(1 << 20),
        };

        let (slang_dir, worker) =
            HOST.get().map(|host| (host.slang_dir.clone(), host.worker.clone())).unwrap_or_default();
        Self { slang_dir, settings: Settings::default(), cache_dir, limits, worker }
    }
}

impl CompilerOptions {
    /// The first folder in which to look for Slang. After it come `HALCYTE_SLANG`, the executable's folder, the one
    /// that `halcyte setup` fills, and `VULKAN_SDK`.
    #[must_use]
    pub fn slang_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { slang_dir: Some(dir.into()), ..self }
    }

    /// Adds a folder in which to look for imports and includes, after the importing file's own.
    #[must_use]
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.settings.include_dirs.push(dir.into().to_string_lossy().into());
        self
    }

    /// Defines a preprocessor macro. Names that start with `HALCYTE_` are reserved.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.shader = self.settings.shader.define(name, value);
        self
    }

    /// Drops the macros and the include folders, for a library's own shaders, which the program's must not change.
    #[must_use]
    pub fn isolated(self) -> Self {
        Self { settings: Settings { debug_checks: self.settings.debug_checks, ..Settings::default() }, ..self }
    }

    /// The folder of the disk cache.
    #[must_use]
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }
    }

    /// Turns the disk cache off.
    #[must_use]
    pub fn no_cache(self) -> Self {
        Self { cache_dir: None, ..self }
    }

    /// Makes shaders [report](crate::report) each access past the end of a span, and each stale reference.
    #[must_use]
    pub fn debug_checks(self, debug_checks: bool) -> Self {
        Self { settings: Settings { debug_checks, ..self.settings }, ..self }
    }

    /// How long the compiler may take over a file's source, and then over each entry point, before it is stopped.
    ///
    /// The default is 60 seconds, or as many as `HALCYTE_COMPILE_SECONDS` says.
    #[must_use]
    #[doc(alias = "timeout")]
    pub fn time_limit(self, time: Duration) -> Self {
        Self { limits: Limits { time, ..self.limits }, ..self }
    }

    /// How many bytes the compiler's process may have resident before it is stopped. It starts with about 200 MiB.
    ///
    /// The default is 4 GiB, or as many MiB as `HALCYTE_COMPILE_MIB` says.
    #[must_use]
    pub fn memory_limit(self, memory: u64) -> Self {
        Self { limits: Limits { memory, ..self.limits }, ..self }
    }

    /// The program in which the compiler runs, in place of the running executable. A dynamic library needs this.
    ///
    /// It is an executable that links the same build of Halcyte, such as the `halcyte` command, or a program that loads
    /// the library and calls [`run_worker`](crate::run_worker).
    #[must_use]
    pub fn worker(self, program: impl Into<PathBuf>, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        Self { worker: Some((program.into(), arguments.into_iter().map(Into::into).collect())), ..self }
    }

    /// Makes its [worker](Self::worker) and its [folder of Slang](Self::slang_dir) the defaults of the whole process.
    ///
    /// It is for a binding to another language, which links code that makes compilers of its own. Only the first call
    /// counts.
    pub fn host_process(self) {
        HOST.get_or_init(|| self);
    }
}

/// Turns source into libraries. The extension of its name tells the language:
///
/// | Extension | Language | Needs Slang |
/// |---|---|---|
/// | `.wgsl` | WGSL, with the feature `wgsl` | No |
/// | `.hlsl` | HLSL | Yes |
/// | `.comp`, `.vert`, `.frag`, `.mesh`, `.task`, each with or without `.glsl` after it | GLSL, or HLSL if it has no `#version` | Yes |
/// | Any, if the file starts as SPIR-V does | SPIR-V | Yes |
/// | Any other | Slang | Yes |
///
/// It is cheap to make and to clone, and any number of threads may use it at once.
///
/// A compile that the disk cache cannot answer blocks while it runs in a worker process, so that a crash or a hang
/// there is only an [`Error::CompilerFailed`]. A worker is this program's own executable, taken over before `main`.
/// Up to four are started on demand, each with a thread here that listens to it. All compilers share them, and they
/// end when this process does.
#[derive(Clone, Debug, Default)]
pub struct Compiler(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    options: CompilerOptions,
    runs: Arc<AtomicU64>,
}

impl Compiler {
    /// A compiler with these options.
    pub fn new(options: CompilerOptions) -> Self {
        Self(Arc::new(Shared { options, runs: Arc::default() }))
    }

    /// This compiler, with more defines and with these entry points.
    #[must_use]
    pub fn with(&self, shader: &ShaderOptions) -> Self {
        let mut options =
            shader.defines.iter().fold(self.0.options.clone(), |options, (name, value)| options.define(name, value));
        options.settings.shader.entries.extend(shader.entries.iter().cloned());
        Self(Arc::new(Shared { options, runs: self.0.runs.clone() }))
    }

    /// The options that it was made with.
    pub fn options(&self) -> &CompilerOptions {
        &self.0.options
    }

    /// How many times it and its clones have run a compiler. This stays at zero while the cache has every answer.
    pub fn runs(&self) -> u64 {
        self.0.runs.load(Ordering::Relaxed)
    }

    /// The file of the Slang library that it would use. This does not load it.
    ///
    /// # Errors
    ///
    /// [`Error::CompilerNotFound`], with the folders that were searched.
    pub fn slang_path(&self) -> Result<PathBuf> {
        slang::locate(self.0.options.slang_dir.as_deref())
    }

    /// Loads a source file, SPIR-V or a bundle.
    ///
    /// A bundle is trusted code: see [`Library::from_bundle`].
    ///
    /// # Errors
    ///
    /// [`Error::Read`] for the file, and otherwise those of [`compile`](Self::compile) or of [`Library::from_bundle`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Library> {
        self.load_watched(path).0
    }

    /// As [`load`](Self::load), and also gives the files that decided the result, whether or not that is an error.
    #[doc(alias = "hot_reload")]
    pub fn load_watched(&self, path: impl AsRef<Path>) -> (Result<Library>, Watch) {
        let mut watch = Watch::default();
        (self.load_file(path.as_ref(), &mut watch), watch)
    }

    fn load_file(&self, path: &Path, watch: &mut Watch) -> Result<Library> {
        let unreadable = |error: io::Error| Error::read(path, &error);
        let bytes = watch.read(path).map_err(unreadable)?;
        if format::is_bundle(&bytes) {
            return Library::read_bundle(&bytes, Some((self, path))).map_err(|error| match error {
                Error::InvalidBundle { reason } => format::invalid(format!("{}: {reason}", path.display())),
                other => other,
            });
        }

        let name = path
            .to_str()
            .ok_or_else(|| unreadable(io::Error::new(io::ErrorKind::InvalidFilename, "its path is not Unicode")))?;
        let sources = if language::is_spirv(&bytes) || name.ends_with(".spv") {
            spirv_sources(name, &bytes)?
        } else {
            Sources::new(name, &source::decode(&bytes).map_err(unreadable)?)
        };
        self.build(sources, Some(path), watch)
    }

    /// Compiles a string as if it were the file `name`, which tells its language and where its imports are.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`], [`Error::Unsupported`] or [`Error::NoEntryPoints`] for a fault in the source,
    /// [`Error::CompilerFailed`] if Slang crashes on it or passes a limit, and [`Error::CompilerNotFound`] or
    /// [`Error::CompilerUnusable`] if Slang cannot be run.
    pub fn compile(&self, name: &str, source: &str) -> Result<Library> {
        let text = source::normalize(source).map_err(|error| Error::read(name.as_ref(), &error))?;
        self.build(Sources::new(if name.is_empty() { "shader" } else { name }, &text), None, &mut Watch::default())
    }

    /// Compiles SPIR-V for Vulkan, which is validated and then checked like any source. `name` stands for it in messages.
    ///
    /// # Errors
    ///
    /// [`Error::Read`] if it does not start as SPIR-V does, and those of [`compile`](Self::compile).
    pub fn compile_spirv(&self, name: &str, bytes: &[u8]) -> Result<Library> {
        self.build(spirv_sources(name, bytes)?, None, &mut Watch::default())
    }

    /// Runs Microsoft's compiler on HLSL, for a program that uses the backend interface itself. Nothing checks the code.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`] for a fault in the source, and [`Error::CodeUnavailable`] if there is no such compiler.
    pub fn dxil(&self, hlsl: &str, entry: &str, profile: &str) -> Result<Vec<u8>> {
        self.dxil_with(hlsl, entry, profile, &[])
    }

    /// As [`dxil`](Self::dxil), with more of that compiler's arguments.
    ///
    /// # Errors
    ///
    /// As for [`dxil`](Self::dxil).
    pub fn dxil_with(&self, hlsl: &str, entry: &str, profile: &str, arguments: &[&str]) -> Result<Vec<u8>> {
        let arguments: Vec<_> = ["-E", entry, "-T", profile].iter().chain(arguments).map(|&each| each.into()).collect();
        self.dxc(&Sources::new(entry, ""), entry, hlsl, &arguments)
    }

    pub(crate) fn build(&self, sources: Sources, path: Option<&Path>, watch: &mut Watch) -> Result<Library> {
        let (name, settings, mut written) = (&*sources.name.clone(), &self.0.options.settings, Writer::default());
        settings.write(&mut written);
        let key = Key::new("analyze").with(written.finish()).with_sources(&sources);
        let cache = self.cache();
        let cached = cache.as_ref().and_then(|cache| cache.get(&key));
        let cached =
            cached.and_then(|bytes| Analysis::from_bytes(&bytes, sources.clone(), |path| watch.import(path)).ok()?);
        let analysis = match cached {
            Some(analysis) => {
                log::debug!("found {name} in the cache");
                analysis
            }
            None => {
                let mut request = Request { task: Task::Analyze(settings.clone()), sources };
                let bytes = self.run(&mut request, path, watch)?;
                let read = |path: &str| request.sources.imports.get(path)?.as_deref().map(String::from);
                let analysis = Analysis::from_bytes(&bytes, request.sources.clone(), read).ok().flatten();
                let analysis = analysis.ok_or_else(|| Error::Unsupported {
                    library: name.into(),
                    problem: "its reflection passes the limits of a bundle".into(),
                    dependencies: request.sources.dependencies(path, true),
                })?;
                cache.inspect(|cache| cache.put(&key, &bytes));
                analysis
            }
        };
        analysis.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        Ok(Library::from_analysis(analysis, self, path))
    }

    /// Runs Microsoft's compiler in a worker, on the HLSL that was made of an entry point of `sources`.
    pub(crate) fn dxc(&self, sources: &Sources, entry: &str, hlsl: &str, arguments: &[String]) -> Result<Vec<u8>> {
        let task = Task::Dxc { entry: entry.into(), hlsl: hlsl.into(), arguments: arguments.into() };
        let mut request = Request { task, sources: sources.clone() };
        self.cached(&Key::new("dxc").with_all(arguments).with(hlsl), || {
            self.run(&mut request, None, &mut Watch::default())
        })
    }

    /// What the cache holds for `key`, or else what `make` gives, which it then holds.
    fn cached(&self, key: &Key, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let Some(cache) = self.cache() else { return make() };
        cache.get(key).map_or_else(|| make().inspect(|bytes| cache.put(key, bytes)), Ok)
    }

    fn cache(&self) -> Option<Cache<'_>> {
        let identify = |path: PathBuf| Some(format!("{} {}", path.file_name()?.display(), path.metadata().ok()?.len()));
        Some(Cache { dir: self.0.options.cache_dir.as_deref()?, compiler: self.slang_path().ok().and_then(identify) })
    }

    fn run(&self, request: &mut Request, path: Option<&Path>, watch: &mut Watch) -> Result<Vec<u8>> {
        let options = &self.0.options;
        let is_optional = request.task.entry().is_some() || request.sources.language() == Language::Wgsl;
        let slang = if is_optional { self.slang_path().ok() } else { Some(self.slang_path()?) };
        let launch = Launch { slang, program: options.worker.clone() };
        self.0.runs.fetch_add(1, Ordering::Relaxed);
        log::debug!("compiling {} ({})", request.sources.name, request.task.entry().unwrap_or("every entry point"));
        Runner { launch, limits: options.limits, watch }.run(request, path)
    }
}

fn spirv_sources(name: &str, bytes: &[u8]) -> Result<Sources> {
    if !language::is_spirv(bytes) {
        return Err(Error::read(
            name.as_ref(),
            &io::Error::new(io::ErrorKind::InvalidData, "it does not start as SPIR-V does"),
        ));
    }
    Ok(Sources { binary: bytes.into(), ..Sources::new(name, "") })
}
