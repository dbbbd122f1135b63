//! Bounds checks for binding arrays, which naga leaves out of HLSL.

/// Keeps each index into a binding array below its count.
///
/// A texture is `array[index]`. For samplers `array` is a number, and one of them is `heap[table[array + index]]`.
pub fn clamp_indices(text: &str, array: &str, count: u32) -> String {
    let (mut rest, mut out, openings) = (text, String::new(), [format!("{array}["), format!("[{array} + ")]);
    while let Some(start) = openings.iter().filter_map(|opening| Some(rest.find(opening)? + opening.len())).min() {
        let (before, after) = rest.split_at(start);
        let mut depth = 1;
        let closes = |letter| {
            depth += i32::from(letter == '[') - i32::from(letter == ']');
            depth == 0
        };
        let index;
        (index, rest) = after.split_at(after.find(closes).unwrap_or(after.len()));
        let clamp = |index| format!("min(uint({}), {}u)", clamp_indices(index, array, count), count - 1);
        out += before;
        out += &match index.strip_prefix("NonUniformResourceIndex") {
            Some(inner) => format!("NonUniformResourceIndex({})", clamp(inner)),
            None if index.parse::<u32>().is_ok() && rest.starts_with("] : register(") => index.into(),
            None => clamp(index),
        };
    }
    out + rest
}

#[cfg(test)]
mod tests {
    use super::clamp_indices;

    #[test]
    fn each_index_of_a_texture_or_a_sampler_is_clamped_and_no_declaration_is() {
        for declaration in ["Texture2D<float4> Array[4] : register(t0, space3);", "static const uint Array = 2;"] {
            assert_eq!(clamp_indices(declaration, "Array", 4), declaration);
        }
        for (text, wanted) in [
            ("Array[a[i]].Load(p)", "Array[min(uint(a[i]), 3u)].Load(p)"),
            ("Array[NonUniformResourceIndex(i)]", "Array[NonUniformResourceIndex(min(uint((i)), 3u))]"),
            ("heap[table[Array + 9]]", "heap[table[Array + min(uint(9), 3u)]]"),
            (
                "heap[NonUniformResourceIndex(table[Array + a[i]])]",
                "heap[NonUniformResourceIndex(table[Array + min(uint(a[i]), 3u)])]",
            ),
            (
                "heap[table[Array + f(heap[table[Array + i]])]]",
                "heap[table[Array + min(uint(f(heap[table[Array + min(uint(i), 3u)]])), 3u)]]",
            ),
        ] {
            assert_eq!(clamp_indices(text, "Array", 4), wanted);
        }
    }
}
