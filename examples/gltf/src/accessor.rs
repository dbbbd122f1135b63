//! Reads accessors of any component type, stride and sparseness.

use crate::Problem;
use crate::error::{item, require};
use crate::file::File;

/// The most elements in an accessor that stores none, whose size the file's size therefore does not bound.
const MAX_IMPLICIT: usize = 1 << 24;

#[derive(Clone, Copy)]
struct Component {
    size: usize,
    /// The value that stands for one, when normalised.
    one: f64,
    read: fn(&[u8]) -> f64,
}

fn component(code: u32) -> Result<Component, Problem> {
    let (size, one, read): (_, _, fn(&[u8]) -> f64) = match code {
        5120 => (1, 127.0, |b| (b[0] as i8).into()),
        5121 => (1, 255.0, |b| b[0].into()),
        5122 => (2, 32767.0, |b| i16::from_le_bytes([b[0], b[1]]).into()),
        5123 => (2, 65535.0, |b| u16::from_le_bytes([b[0], b[1]]).into()),
        5125 => (4, u32::MAX.into(), |b| u32::from_le_bytes([b[0], b[1], b[2], b[3]]).into()),
        5126 => (4, 1.0, |b| f32::from_le_bytes([b[0], b[1], b[2], b[3]]).into()),
        _ => return Err(Problem::Invalid(format!("{code} is not a component type"))),
    };
    Ok(Component { size, one, read })
}

/// Elements in a buffer view, known to fit in it.
struct Elements<'a> {
    bytes: &'a [u8],
    stride: usize,
    component: Component,
}

impl Elements<'_> {
    fn get(&self, element: usize, lane: usize) -> f64 {
        (self.component.read)(&self.bytes[element * self.stride + lane * self.component.size..])
    }
}

impl File {
    /// Elements of `N` floats. Where the accessor's elements are narrower, the other lanes come from `fill`.
    pub fn floats<const N: usize>(&self, index: usize, fill: [f32; N]) -> Result<Vec<[f32; N]>, Problem> {
        let values = self.read(index, fill, |value| value as f32)?;
        require!(values.as_flattened().iter().all(|v| v.is_finite()), "accessor {index} holds NaN or infinity");
        Ok(values)
    }

    pub fn integers<const N: usize>(&self, index: usize) -> Result<Vec<[u32; N]>, Problem> {
        self.read(index, [0; N], |value| value as u32)
    }

    fn read<T: Copy, const N: usize>(
        &self,
        index: usize,
        fill: [T; N],
        convert: fn(f64) -> T,
    ) -> Result<Vec<[T; N]>, Problem> {
        let accessor = item(&self.json.accessors, index, "accessor")?;
        let width = match (accessor.shape.as_str(), N) {
            ("SCALAR", 1) | ("VEC2", 2) | ("VEC3", 3) | ("VEC4", 4) | ("MAT4", 16) => N,
            ("VEC3", 4) => 3,
            (shape, _) => return Err(Problem::Invalid(format!("accessor {index} is {shape:?}, not {N} numbers wide"))),
        };
        let elements = |view: usize, offset: usize, code: u32, count: usize, width: usize| {
            let (component, (bytes, stride)) = (component(code)?, self.view(view)?);
            let size = component.size * width;
            let stride = if stride == 0 { size } else { stride };
            let needed = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
            let bytes = bytes.get(offset..).unwrap_or_default();
            require!(needed <= bytes.len(), "accessor {index} passes the end of buffer view {view}");
            Ok(Elements { bytes, stride, component })
        };
        let decode = |source: &Elements, element: usize| {
            let mut value = fill;
            for (lane, out) in value[..width].iter_mut().enumerate() {
                let raw = source.get(element, lane);
                *out = convert(if accessor.normalized { (raw / source.component.one).max(-1.0) } else { raw });
            }
            value
        };

        let (code, count) = (accessor.component_type, accessor.count);
        let mut values: Vec<_> = if let Some(view) = accessor.buffer_view {
            let source = elements(view, accessor.byte_offset, code, count, width)?;
            (0..count).map(|element| decode(&source, element)).collect()
        } else {
            require!(count <= MAX_IMPLICIT, "accessor {index} has {count} elements and no data");
            let mut zero = fill;
            zero[..width].fill(convert(0.0));
            vec![zero; count]
        };
        if let Some(sparse) = &accessor.sparse {
            let (at, new) = (&sparse.indices, &sparse.values);
            let places = elements(at.buffer_view, at.byte_offset, at.component_type, sparse.count, 1)?;
            let source = elements(new.buffer_view, new.byte_offset, code, sparse.count, width)?;
            for element in 0..sparse.count {
                let place = places.get(element, 0) as usize;
                require!(place < count, "sparse accessor {index} replaces element {place} of {count}");
                values[place] = decode(&source, element);
            }
        }
        Ok(values)
    }
}
