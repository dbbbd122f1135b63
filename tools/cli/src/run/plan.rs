//! Gives every field of `Args` a value from the command line. All that can be wrong with those is found here.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use halcyte::Limits;
use halcyte::shader::reflect::{Type, ViewDimension};

use super::array::{self, Elements};
use super::options::{Options, Size};
use super::picture::Picture;
use super::{npy, number};

/// What one field is set to.
pub enum Value<'a> {
    Plain(&'a Type, Vec<u8>),
    /// `elements.bytes` is empty for a span of zeros.
    Span {
        writable: bool,
        element: &'a Type,
        elements: Elements,
    },
    Texture {
        picture: Picture,
        storage: bool,
    },
    Sampler,
}

pub struct Plan<'a> {
    /// Each field's path and value, the inputs first and in their order.
    pub values: Vec<(String, Value<'a>)>,
    pub threads: [u32; 3],
}

/// The fields that take one value each. A struct or an array is split if it holds a resource, or a part of it is named.
fn collect_fields<'a>(path: String, ty: &'a Type, options: &Options, fields: &mut Vec<(String, &'a Type)>) {
    let is_resource = |ty: &Type| matches!(ty, Type::Span { .. } | Type::Texture { .. } | Type::Sampler { .. });
    let split = path.is_empty() || ty.contains(is_resource) || names_a_part(options, &path);
    match ty {
        Type::Array(element, len) if split => {
            (0..*len).for_each(|index| collect_fields(format!("{path}[{index}]"), element, options, fields));
        }
        Type::Struct { name, fields: pair } if name == "TextureAndSampler" && pair.len() == 2 => {
            fields.extend([(format!("{path}.{}", pair[1].name), &pair[1].ty), (path, &pair[0].ty)]);
        }
        Type::Struct { fields: inner, .. } if split => {
            let dot = if path.is_empty() { "" } else { "." };
            for field in inner {
                collect_fields(format!("{path}{dot}{}", field.name), &field.ty, options, fields);
            }
        }
        _ => fields.push((path, ty)),
    }
}

fn names_a_part(options: &Options, path: &str) -> bool {
    options.inputs.iter().any(|(name, _)| name.strip_prefix(path).is_some_and(|rest| rest.starts_with(['.', '['])))
}

/// The fields of a buffer that holds one struct, if the command line names any.
fn members<'a>(path: &str, ty: &'a Type, options: &Options) -> Vec<(String, &'a Type)> {
    let mut members = Vec::new();
    if let Type::Span { element, .. } = ty
        && !element.fields().is_empty()
        && find(&options.inputs, path).is_none()
        && names_a_part(options, path)
    {
        collect_fields(path.into(), element, options, &mut members);
    }
    members
}

fn find<'a, T>(pairs: &'a [(String, T)], field: &str) -> Option<&'a T> {
    pairs.iter().find(|(name, _)| name == field).map(|(_, value)| value)
}

fn check_names<T>(flag: &str, given: &[(String, T)], fields: &[(String, &Type)]) -> Result<()> {
    for (index, (name, _)) in given.iter().enumerate() {
        ensure!(find(&given[..index], name).is_none(), "`{flag} {name}` is given twice");
        let known = || fields.iter().map(|(name, ty)| format!("{name} ({ty})")).collect::<Vec<_>>().join(", ");
        ensure!(!fields.is_empty(), "`{flag} {name}` names no field: the entry point takes no arguments");
        ensure!(find(fields, name).is_some(), "`{flag} {name}` names no field of the shader. They are: {}", known());
    }
    Ok(())
}

impl<'a> Plan<'a> {
    pub fn new(args: Option<&'a Type>, options: &Options, limits: &Limits) -> Result<Self> {
        let mut fields = Vec::new();
        args.inspect(|args| collect_fields(String::new(), args, options, &mut fields));
        let named = fields.iter().flat_map(|(path, ty)| members(path, ty, options)).chain(fields.iter().cloned());
        check_names("--in", &options.inputs, &named.collect::<Vec<_>>())?;
        check_names("--out", &options.outputs, &fields)?;
        check_names("--size", &options.sizes, &fields)?;

        // Inputs come first, because an output may take its size from one.
        fields.sort_by_key(|(path, _)| options.inputs.iter().position(|(name, _)| name == path).unwrap_or(usize::MAX));
        let mut values = Vec::new();
        for (path, ty) in fields {
            let inputs = &values[..values.len().min(options.inputs.len())];
            let value = value(&path, ty, options, limits, inputs).with_context(|| format!("field `{path}` ({ty})"))?;
            values.push((path, value));
        }

        let first_output =
            options.outputs.first().and_then(|(name, _)| Some((find(&values, name)?, find(&options.sizes, name))));
        let threads = match (options.threads, first_output) {
            (Some(threads), _) => threads,
            (None, Some((_, Some(size)))) => [size.width, size.height.unwrap_or(1), 1],
            (None, Some((Value::Texture { picture, .. }, _))) => [picture.size[0], picture.size[1], 1],
            (None, Some((Value::Span { elements, .. }, _))) => [elements.len().try_into()?, 1, 1],
            _ => bail!("nothing says how many threads to run. Give `--out FIELD=FILE` or `--threads`"),
        };
        Ok(Self { values, threads })
    }
}

fn value<'a>(
    path: &str,
    ty: &'a Type,
    options: &Options,
    limits: &Limits,
    inputs: &[(String, Value<'_>)],
) -> Result<Value<'a>> {
    let (input, output, size) =
        (find(&options.inputs, path), find(&options.outputs, path), find(&options.sizes, path).copied());
    let writable = matches!(ty, Type::Span { writable: true, .. })
        || matches!(ty, Type::Texture { access, .. } if access.is_storage());
    ensure!(
        writable || output.is_none(),
        "the shader cannot write it. An output is a SpanMut, or a buffer or an RWTexture2D that it writes"
    );
    ensure!(writable || size.is_none(), "`--size` is for what the shader writes");
    if let (Type::Span { element, .. }, members @ [_, ..]) = (ty, &members(path, ty, options)[..]) {
        let mut bytes = Vec::new();
        for (path, ty) in members {
            if let Value::Plain(_, part) =
                value(path, ty, options, limits, inputs).with_context(|| format!("field `{path}` ({ty})"))?
            {
                bytes.extend(part);
            }
        }
        return Ok(Value::Span { writable, element, elements: Elements { bytes, shape: vec![1] } });
    }
    if input.is_none() && output.is_none() && size.is_none() {
        let name = path.rsplit('.').next().unwrap_or(path);
        let is_padding = name.starts_with('_') || matches!(name.trim_end_matches(char::is_numeric), "pad" | "padding");
        return match ty {
            Type::Sampler { comparison: false } => Ok(Value::Sampler),
            Type::Scalar(_) | Type::Vector(..) | Type::Array(..) if is_padding => {
                Ok(Value::Plain(ty, vec![0; array::numbers_of(ty)?.iter().map(|number| number.size() as usize).sum()]))
            }
            Type::Sampler { .. }
            | Type::AccelerationStructure
            | Type::SpanRef(_)
            | Type::TextureRef { .. }
            | Type::SamplerRef { .. } => {
                bail!("the command line cannot make one")
            }
            _ if writable => bail!("it has no value. Give `--out {path}=FILE` or `--in {path}=VALUE`"),
            _ => bail!("it has no value. Give `--in {path}=VALUE`"),
        };
    }
    let to_png = output.is_some_and(|output| output.is_png);
    let no_size = |example| format!("no input of its kind gives it a size. Give `--size {path}={example}`");

    match *ty {
        Type::Span { ref element, .. } => {
            ensure!(!to_png, "a span is saved as .npy, and a texture as .png");
            let asked = size.map(|size| size.height.into_iter().chain([size.width]).map(u64::from).collect::<Vec<_>>());
            let first = inputs
                .iter()
                .find_map(|(_, value)| if let Value::Span { elements, .. } = value { Some(elements) } else { None });
            let mut elements = match input {
                Some(text) => read_elements(text, element, limits)?,
                None => {
                    let shape =
                        asked.clone().or(first.map(|first| first.shape.clone())).with_context(|| no_size("N"))?;
                    Elements { bytes: Vec::new(), shape }
                }
            };
            if let Some(asked) = asked {
                let len = asked.iter().product::<u64>();
                ensure!(len == elements.len(), "`--size` is {len} elements, and its input has {}", elements.len());
                elements.shape = asked;
            }
            array::check_size(elements.len(), element, limits.max_buffer_size)?;
            // Its elements must be numbers for it to be saved.
            array::numbers_of(element)?;
            Ok(Value::Span { writable, element, elements })
        }
        Type::Texture { dimension, sample, access } => {
            let storage = access.is_storage();
            ensure!(dimension == ViewDimension::D2, "the command line makes 2D textures only");
            let asked = size.map(|Size { width, height }| [width, height.unwrap_or(1)]);
            let mut pictures = inputs
                .iter()
                .filter_map(|(_, value)| if let Value::Texture { picture, .. } = value { Some(picture) } else { None });
            let largest = limits.max_texture_size;
            let mut picture = match input {
                Some(file) => Picture::decode(open(file)?, sample, largest).with_context(|| file.clone())?,
                None => {
                    let first = pictures.clone().next().map(|first| first.size);
                    let size = asked.or(first).with_context(|| no_size("WxH"))?;
                    let png_bits = if pictures.any(|input| input.bits == 16) { 16 } else { 8 };
                    Picture::blank(size.map(u64::from), sample, if to_png { png_bits } else { 32 }, largest)?
                }
            };
            let [width, height] = picture.size;
            ensure!(
                asked.is_none_or(|asked| asked == picture.size),
                "`--size` differs from its input, which is {width}x{height}"
            );
            ensure!(!(to_png && picture.bits == 32), "its input is neither an image nor bytes, so save it as .npy");
            if storage {
                picture.make_writable();
            }
            Ok(Value::Texture { picture, storage })
        }
        Type::Sampler { .. } => bail!("a sampler takes no value: it is always linear and clamped"),
        _ => {
            let text = input.map_or("", String::as_str);
            let elements = read_elements(text, ty, limits)?;
            let each = array::numbers_of(ty)?.len() as u64;
            ensure!(
                elements.len() == 1,
                "it takes {each} number{}, and {} were given",
                if each == 1 { "" } else { "s" },
                each * elements.len()
            );
            Ok(Value::Plain(ty, elements.bytes))
        }
    }
}

fn open(path: &str) -> Result<fs::File> {
    fs::File::open(path).with_context(|| format!("cannot read {path}"))
}

/// Numbers from the command line itself, or else from the file that it names.
fn read_elements(text: &str, element: &Type, limits: &Limits) -> Result<Elements> {
    match number::parse_list(text) {
        Ok(numbers) => Elements::convert(numbers.iter().copied(), &[numbers.len() as u64], element),
        Err(_) if text.to_lowercase().ends_with(".npy") || fs::exists(text).unwrap_or(false) => {
            npy::read_elements(open(text)?, element, limits.max_buffer_size).with_context(|| text.to_owned())
        }
        Err(error) => bail!("{error}, or name an .npy file"),
    }
}
