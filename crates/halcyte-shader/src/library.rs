//! A shader module: its entry points, and their code for each target.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use halcyte_hal::{Features, ShaderFormat, Stage};

use crate::format::{self, Analysis, Contents, Kind, Variant, Writer};
use crate::source::{self, Sources};
use crate::target::{self, FORMAT_CONSTANTS, Job, LAYERS_CONSTANT, Link, PIPELINE_CONSTANT, link};
use crate::{Code, CodeRequest, Compiler, Constant, EntryPoint, Error, Result, ShaderOptions, Value, Watch};

/// A shader module: entry points, their reflection, and their code for each backend. Clones share everything.
///
/// It comes from a [`Compiler`], a [bundle](Self::from_bundle) or a [`LibraryBuilder`](crate::LibraryBuilder).
/// A library keeps the text of its files, so editing them does not change it. [`reload`](Self::reload) gives a new one.
#[derive(Clone)]
#[doc(alias("ShaderModule", "VkShaderModule", "MTLLibrary"))]
pub struct Library(Arc<Shared>);

struct Shared {
    /// Its `code` has moved to the field below.
    contents: Contents,
    code: Mutex<BTreeMap<Variant, Arc<[u8]>>>,
    origin: Option<Origin>,
    dependencies: Vec<PathBuf>,
    warnings: Vec<String>,
}

/// Where a library came from, unless that is a bundle in memory.
struct Origin {
    compiler: Compiler,
    path: Option<PathBuf>,
    /// A bundle has none.
    source: Option<Source>,
}

struct Source {
    files: Sources,
    /// The hardened SPIR-V of each entry point, from which its other code is made.
    modules: Vec<Vec<u8>>,
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library")
            .field("name", &self.name())
            .field("entries", &self.entry_names())
            .finish_non_exhaustive()
    }
}

impl Library {
    fn new(mut contents: Contents, origin: Option<Origin>, dependencies: Vec<PathBuf>, warnings: Vec<String>) -> Self {
        let code = Mutex::new(std::mem::take(&mut contents.code));
        Self(Arc::new(Shared { contents, code, origin, dependencies, warnings }))
    }

    pub(crate) fn from_analysis(analysis: Analysis, compiler: &Compiler, path: Option<&Path>) -> Self {
        let Analysis { contents, sources, warnings, modules } = analysis;
        let dependencies = sources.dependencies(path, false);
        let origin = Origin {
            compiler: compiler.clone(),
            path: path.map(source::absolute),
            source: Some(Source { files: sources, modules }),
        };
        Self::new(contents, Some(origin), dependencies, warnings)
    }

    pub(crate) fn read_bundle(bytes: &[u8], file: Option<(&Compiler, &Path)>) -> Result<Self> {
        let mut reader = format::open(Kind::Bundle, bytes)?;
        let contents = Contents::read(&mut reader)?;
        reader.finish()?;
        let path = file.map(|file| source::absolute(file.1));
        let origin = file.map(|file| Origin { compiler: file.0.clone(), path: path.clone(), source: None });
        Ok(Self::new(contents, origin, path.into_iter().collect(), Vec::new()))
    }

    /// Reads a bundle, as made by [`to_bundle`](Self::to_bundle) or `halcyte compile`. This needs no compiler.
    ///
    /// The checksum catches damage, not forgery: a bundle's code goes to the driver unchecked, so load only one that you
    /// would trust as part of your program.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidBundle`] if it is damaged, and [`Error::BundleVersion`] if a later release made it.
    pub fn from_bundle(bytes: &[u8]) -> Result<Self> {
        Self::read_bundle(bytes, None)
    }

    /// Compiles every entry point for each of `formats`, and packs the code with the reflection.
    ///
    /// # Errors
    ///
    /// Those of [`code`](Self::code), for any entry point in any of the formats.
    pub fn to_bundle(&self, formats: &[ShaderFormat]) -> Result<Vec<u8>> {
        // A shipped program has no use for the folders of the machine that built it.
        let mut contents = Contents { name: source::file_name(self.name()).into(), ..self.0.contents.clone() };
        let (defaults, any_by_name) = (self.values(&[])?, self.entries().iter().any(|entry| entry.by_name));
        for &format in formats {
            for (index, entry) in self.entries().iter().enumerate() {
                // A stage that may share a pipeline with one that binds by name needs its packed form.
                let is_packed = entry.by_name || (any_by_name && entry.pieces.is_some() && !entry.takes_nothing());
                let forms = [(false, !entry.by_name), (true, is_packed)].into_iter().filter(|form| form.1);
                let has_twin = can_batch(entry) || (entry.stage == Stage::Compute && format != ShaderFormat::SpirV);
                for (batched, packed) in forms
                    .flat_map(|(packed, _)| [(false, packed), (true, packed)])
                    .filter(|&(batched, _)| !batched || has_twin)
                {
                    let variant = Variant { format, entry: index as u32, batched, packed };
                    match self.compiled(variant, &defaults, 0, None) {
                        // An entry point that was built with only its usual code still runs that.
                        Err(Error::CodeUnavailable { .. }) if batched => {}
                        code => contents.code.extend([(variant, code?)]),
                    }
                }
            }
        }
        let mut writer = Writer::default();
        contents.write(&mut writer);
        let bundle = format::seal(Kind::Bundle, &writer.finish());
        // A bundle past the limits should fail here, and not in the shipped program.
        Self::from_bundle(&bundle)?;
        Ok(bundle)
    }

    /// The path or name that it was loaded by.
    pub fn name(&self) -> &str {
        &self.0.contents.name
    }

    /// Its entry points, in the order of the source.
    pub fn entries(&self) -> &[EntryPoint] {
        &self.0.contents.entries
    }

    /// The entry point called `name`.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownEntryPoint`], which lists those that it has.
    pub fn entry(&self, name: &str) -> Result<&EntryPoint> {
        Ok(&self.entries()[self.entry_index(name)?])
    }

    /// Its named constants.
    pub fn constants(&self) -> &[Constant] {
        &self.0.contents.constants
    }

    /// The absolute paths of its file and of all that the file imports or includes.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.0.dependencies
    }

    /// What the compiler warned about. Each was also sent to `log`.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// Whether its code writes to the [report](crate::report).
    pub fn has_debug_checks(&self) -> bool {
        self.0.contents.debug_checks
    }

    /// Loads it again, with its file and imports as they are now. A bundle in memory gives itself.
    ///
    /// # Errors
    ///
    /// Those of [`Compiler::load`].
    pub fn reload(&self) -> Result<Self> {
        match &self.0.origin {
            Some(Origin { compiler, path: Some(path), .. }) => compiler.load(path),
            Some(Origin { compiler, source: Some(Source { files, .. }), .. }) => {
                compiler.build(Sources { imports: BTreeMap::new(), ..files.clone() }, None, &mut Watch::default())
            }
            _ => Ok(self.clone()),
        }
    }

    /// The library whose code can take these values of its constants. Names that it lacks are passed over.
    ///
    /// That is this one, unless it is of WGSL: that is compiled again for each set of values, and its reflection may differ.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidConstant`] for a value that does not suit its constant, and those of [`Compiler::compile`].
    pub fn specialize(&self, constants: &[(&str, Value)]) -> Result<Self> {
        let own: Vec<_> = constants
            .iter()
            .copied()
            .filter(|(name, _)| self.constants().iter().any(|constant| constant.name == *name))
            .collect();
        let Some((compiler, source)) = self.source().filter(|_| self.0.contents.fixes_constants && !own.is_empty())
        else {
            return Ok(self.clone());
        };
        let given =
            self.values(&own)?.into_iter().filter(|(constant, _)| own.iter().any(|(name, _)| *name == constant.name));
        let options = given
            .fold(ShaderOptions::new(), |options, (constant, value)| options.define(&constant.name, value.to_string()));
        compiler.with(&options).build(source.files.clone(), None, &mut Watch::default())
    }

    fn source(&self) -> Option<(&Compiler, &Source)> {
        self.0.origin.as_ref().and_then(|origin| Some((&origin.compiler, origin.source.as_ref()?)))
    }

    /// The code of one entry point. For a library made from source, this may block while a compiler runs.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownEntryPoint`], [`Error::UnknownConstant`] or [`Error::InvalidConstant`] for a fault in the request,
    /// [`Error::CodeUnavailable`] if it has no such code and cannot make it, and those of [`Compiler::compile`].
    pub fn code(&self, request: &CodeRequest<'_>) -> Result<Code> {
        let index = self.entry_index(request.entry)?;
        let entry = &self.entries()[index];
        let variant = Variant {
            format: request.format,
            entry: index as u32,
            batched: request.batched || request.split,
            packed: entry.by_name || (request.packer.is_some() && !entry.takes_nothing()),
        };
        if variant.packed && (entry.pieces.is_none() || (request.packer.is_none() && !entry.attributes.is_empty())) {
            return Err(self.unavailable(
                variant,
                if entry.by_name { "its attributes need a `Packer`" } else { "it has no packed form" },
            ));
        }
        if request.batched && !can_batch(entry) {
            return Err(self.unavailable(variant, "only vertex and fragment entry points can be batched"));
        }
        if request.split && entry.stage != Stage::Compute {
            return Err(self.unavailable(variant, "only compute entry points can be split"));
        }
        let values = self.values(request.constants)?;
        self.check_fixed(entry, &values)?;
        let pipeline_id = if self.has_debug_checks() { request.pipeline_id } else { 0 };
        let workgroup_size = self.workgroup_size(entry, &values)?;

        let is_set = |constant: &Constant| request.constants.iter().any(|(name, _)| *name == constant.name);
        let set =
            values.iter().filter(|(constant, _)| is_set(constant)).map(|(constant, value)| (constant.id, value.bits()));
        let formats = request.packer.filter(|_| !entry.attributes.is_empty()).map(|packer| &*packer.vertex_formats);
        let set = set.chain((FORMAT_CONSTANTS..).zip(formats.unwrap_or_default().iter().copied()));
        let is_layered = entry.features.contains(Features::LAYERED_RENDERING);
        let set = set.chain(is_layered.then_some((LAYERS_CONSTANT, request.layers)));
        let mut moves = request.producer.map_or(Ok(Vec::new()), |producer| link::moves(producer, entry))?;
        let sample_mask =
            request.sample_mask.filter(|_| entry.stage == Stage::Fragment && variant.format == ShaderFormat::Msl);
        let link = link::needed(
            variant.format,
            entry,
            request.producer,
            formats,
            &moves,
            sample_mask,
            self.source().is_some(),
        );
        let mut bytes = self.compiled(variant, &values, pipeline_id, link)?.to_vec();
        if let Some(link) = request.ray_link {
            bytes = target::rays::link(&bytes, entry, link).map_err(|reason| self.unavailable(variant, reason))?;
        }
        // In a batch, the number of the draw comes first.
        moves.iter_mut().filter(|_| request.batched).for_each(link::make_room);
        let mut code = Code {
            bytes,
            entry: entry.name.clone(),
            constants: set.chain(self.has_debug_checks().then_some((PIPELINE_CONSTANT, pipeline_id))).collect(),
            workgroup_size,
            workgroup_memory: None,
            payload_size: None,
            matrices: Vec::new(),
            features: entry.features,
        };
        self.target(variant)?.finish(&mut code, &moves).map_err(|reason| self.unavailable(variant, reason))?;
        Ok(code)
    }

    /// Fails if a constant that was fixed when the source was compiled has no value, or is given another.
    fn check_fixed(&self, entry: &EntryPoint, values: &[(&Constant, Value)]) -> Result<()> {
        let advice = "Define it when the shader is loaded or bundled, or load the source and set it in the pipeline";
        for (constant, value) in values.iter().filter(|_| self.0.contents.fixes_constants) {
            if entry.required_constants.contains(&constant.id) {
                return Err(self.invalid(constant, format!("has no default, and `{}` uses it. {advice}", entry.name)));
            }
            if constant.default.bits() != value.bits() {
                return Err(self.invalid(
                    constant,
                    format!("was fixed as {} when the shader was compiled. {advice}", constant.default),
                ));
            }
        }
        Ok(())
    }

    /// Code that is made for one `link` is not kept.
    fn compiled(
        &self,
        variant: Variant,
        constants: &[(&Constant, Value)],
        pipeline_id: u32,
        link: Option<Link<'_>>,
    ) -> Result<Arc<[u8]>> {
        let split = variant.batched && self.entries()[variant.entry as usize].stage == Stage::Compute;
        if split && variant.format == ShaderFormat::SpirV {
            let usual = self.compiled(Variant { batched: false, ..variant }, constants, pipeline_id, link)?;
            return target::spirv::split(&usual).map(Arc::from).map_err(|reason| self.unavailable(variant, reason));
        }
        let target = self.target(variant)?;
        let source = self.source();
        let changed = constants.iter().find(|(constant, value)| constant.default.bits() != value.bits());
        // Where the id is baked in, a bundle's code reports as pipeline 0.
        let at_defaults = changed.is_none() && (pipeline_id == 0 || source.is_none());
        let reusable = |bytes: &[u8]| link.is_none() && (at_defaults || !target.bakes_constants(bytes));
        let kept = self.kept_code().get(&variant).cloned();
        match (kept, source, changed) {
            (Some(bytes), ..) if reusable(&bytes) => Ok(bytes),
            (_, Some((compiler, Source { files: sources, modules, .. })), _) => {
                let (Variant { format, entry, batched, packed }, link) = (variant, link.unwrap_or_default());
                let (entry, module) = (&self.entries()[entry as usize], &modules[entry as usize]);
                let bytes: Arc<[u8]> = target
                    .compile(&Job {
                        compiler,
                        sources,
                        module,
                        format,
                        entry,
                        batched: batched && !split,
                        split,
                        packed,
                        link,
                        constants,
                        pipeline_id,
                    })?
                    .into();
                if reusable(&bytes) {
                    self.kept_code().insert(variant, bytes.clone());
                }
                Ok(bytes)
            }
            (Some(_), None, _) if link.is_some_and(|link| link.sample_mask.is_some()) => Err(self.unavailable(
                variant,
                "this format takes a sample mask when it is compiled. Load the source, or write `SV_Coverage`",
            )),
            (Some(_), None, _) if link.is_some() => Err(self.unavailable(
                variant,
                "this format fixes where its inputs are. Load the source, or give both stages the same varyings",
            )),
            (None, ..) if split => Err(self.unavailable(variant, "its bundle has no split form of it")),
            (None, ..) if variant.packed && self.kept_code().contains_key(&Variant { packed: false, ..variant }) => {
                Err(self.unavailable(
                    variant,
                    "its bundle has no packed form of it. Load the source, or give all stages the same struct",
                ))
            }
            (Some(_), None, Some((constant, _))) => Err(self.unavailable(
                variant,
                format!(
                    "this format fixes `{}` when it is compiled. Load the source, or make a bundle for each value",
                    constant.name
                ),
            )),
            _ => Err(self.unavailable(
                variant,
                "it was made without it. For a bundle, add it to `--target` of `halcyte compile`",
            )),
        }
    }

    /// Every constant, with its value from `given` or its default.
    fn values(&self, given: &[(&str, Value)]) -> Result<Vec<(&Constant, Value)>> {
        let mut values: Vec<_> = self.constants().iter().map(|constant| (constant, constant.default)).collect();
        for &(name, value) in given {
            let Some((constant, slot)) = values.iter_mut().find(|(constant, _)| constant.name == name) else {
                let available = self.constants().iter().map(|constant| constant.name.clone()).collect();
                return Err(Error::UnknownConstant { library: self.name().into(), name: name.into(), available });
            };
            *slot = value.convert(constant.default).ok_or_else(|| {
                self.invalid(
                    constant,
                    format!("has the type {}, which cannot hold {value}", constant.default.type_name()),
                )
            })?;
        }
        Ok(values)
    }

    fn workgroup_size(&self, entry: &EntryPoint, values: &[(&Constant, Value)]) -> Result<[u32; 3]> {
        let mut size = entry.workgroup_size;
        for (size, id) in size.iter_mut().zip(entry.workgroup_constants) {
            if let Some((constant, value)) = values.iter().find(|(constant, _)| Some(constant.id) == id) {
                if value.bits().cast_signed() < 1 {
                    return Err(self.invalid(constant, format!("is a workgroup size, which cannot be {value}")));
                }
                *size = value.bits();
            }
        }
        Ok(size)
    }

    fn entry_index(&self, name: &str) -> Result<usize> {
        self.entries().iter().position(|entry| entry.name == name).ok_or_else(|| Error::UnknownEntryPoint {
            library: self.name().into(),
            name: name.into(),
            available: self.entry_names(),
        })
    }

    fn entry_names(&self) -> Vec<String> {
        self.entries().iter().map(|entry| entry.name.clone()).collect()
    }

    fn kept_code(&self) -> MutexGuard<'_, BTreeMap<Variant, Arc<[u8]>>> {
        self.0.code.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn target(&self, variant: Variant) -> Result<&'static dyn target::Target> {
        target::of(variant.format).ok_or_else(|| self.unavailable(variant, "this version cannot make that format"))
    }

    fn unavailable(&self, variant: Variant, reason: impl Into<String>) -> Error {
        let entry = self.entries()[variant.entry as usize].name.clone();
        Error::CodeUnavailable { library: self.name().into(), entry, format: variant.format, reason: reason.into() }
    }

    fn invalid(&self, constant: &Constant, problem: String) -> Error {
        Error::InvalidConstant { library: self.name().into(), name: constant.name.clone(), problem }
    }
}

fn can_batch(entry: &EntryPoint) -> bool {
    matches!(entry.stage, Stage::Vertex | Stage::Fragment)
}
