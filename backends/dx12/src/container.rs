//! Reads DXIL containers, to say what is wrong with code for which Direct3D would only say that an argument is invalid.

/// The part with this name, unless the container lacks it or is cut short.
pub(crate) fn part<'a>(code: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    // The header ends with the number of parts and their offsets. A part starts with its name and its size.
    let mut starts = (0..word(code, 28)?).map_while(|part| word(code, 32 + 4 * part));
    let sized = starts.find_map(|start| code.get(start..)?.strip_prefix(name))?;
    sized.get(4..)?.get(..word(sized, 0)?)
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// The Shader Model that the code needs: 0x65 is 6.5.
pub fn shader_model(code: &[u8]) -> Option<u8> {
    part(code, b"DXIL")?.first().copied()
}

/// An input or an output of a stage.
struct Element {
    /// In upper case, with its index.
    semantic: String,
    /// A `D3D_NAME`.
    system_value: usize,
    /// Its type of component, and its minimum precision.
    ty: [usize; 2],
    register: usize,
    mask: u8,
}

impl Element {
    /// Whether it is a varying, or a clip or cull distance. Direct3D supplies any other input that is not written.
    fn must_be_written(&self) -> bool {
        matches!(self.system_value, 0 | 2 | 3)
    }

    fn place(&self) -> String {
        let lanes = "xyzw".chars().zip(0..).filter(|(_, lane)| self.mask >> lane & 1 == 1).map(|(name, _)| name);
        format!("register {}.{}", self.register, lanes.collect::<String>())
    }
}

fn signature(code: &[u8], name: &[u8; 4]) -> Option<Vec<Element>> {
    let part = part(code, name)?;
    let element = |index: usize| {
        let row = part.get(word(part, 4)?..)?.get(32 * index..)?;
        let name = part.get(word(row, 4)?..)?.split(|&byte| byte == 0).next()?;
        Some(Element {
            semantic: format!("{}{}", String::from_utf8_lossy(name).to_uppercase(), word(row, 8)?),
            system_value: word(row, 12)?,
            ty: [word(row, 16)?, word(row, 28)?],
            register: word(row, 20)?,
            mask: *row.get(24)?,
        })
    };
    (0..word(part, 0)?).map(element).collect()
}

/// Checks that a pixel shader finds each input in the register, and with the type, that the vertex shader gives it.
/// Direct3D demands that, and does no linking of its own. Code with no signature that can be read passes.
///
/// # Errors
///
/// A sentence on the first input that differs.
pub fn check_signatures(vertex: &[u8], pixel: &[u8]) -> Result<(), String> {
    let (Some(outputs), Some(inputs)) = (signature(vertex, b"OSG1"), signature(pixel, b"ISG1")) else { return Ok(()) };
    for input in inputs {
        let problem = match outputs.iter().find(|output| output.semantic == input.semantic) {
            None if input.must_be_written() => "is not written".into(),
            Some(output) if output.register != input.register || input.mask & !output.mask != 0 => {
                format!("is written to {} and read from {}", output.place(), input.place())
            }
            Some(output) if output.ty != input.ty => "is written as one type and read as another".into(),
            _ => continue,
        };
        return Err(format!(
            "the pixel shader's input {} {problem}. Give both stages the same varyings",
            input.semantic
        ));
    }
    Ok(())
}
