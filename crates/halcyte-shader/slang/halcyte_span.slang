// Spans: bounds-checked views of buffers.
//
// A span is four words: an address, a length and a zero. They are one vector, so that the library can follow them from
// `Args` to each use, and refuse any that were put together from other numbers.

// The address is a pair of words, so that 64-bit integers are a feature of the user's shader and not of every one.
[ForceInline] uint4 sliceOf<T>(uint4 range, uint access, uint start, uint count) {
    let whole = markerFor<uint4, T, uint4>(OPEN | access, range);
    let first = min(start, whole.z);
    let rest = whole.z - first;
    check(start == first && count <= rest, FAULT_SLICE, start == first ? start + min(count, ~start) : start, whole.z);
    let low = whole.x + first * strideOf<T>();
    return markerFor<uint4, T, uint4>(SEAL | access, uint4(low, whole.y + uint(low < whole.x), min(count, rest), 0));
}

[ForceInline] uint4 castOf<T, U>(uint4 range, uint access) {
    let whole = markerFor<uint4, T, uint4>(OPEN | access, range);
    let needed = markerFor<uint, U, uint>(ALIGNMENT, 0);
    let excess = whole.x & (needed - 1);
    let aligned = check(excess == 0 || whole.z == 0, FAULT_MISALIGNED, excess, needed);
    let len = whole.z * strideOf<T>() / strideOf<U>();
    return markerFor<uint4, U, uint4>(SEAL | access, uint4(whole.xy, select(aligned, len, 0), 0));
}

[ForceInline] T* elementOf<T>(uint kind, uint4 range, uint index) { return marker<T*, uint4, uint>(kind, range, index); }

// What `Span` and `SpanMut` have in common.
#define HALCYTE_SPAN(Self, ACCESS) \
    internal uint4 range; \
    [ForceInline] internal __init(uint4 range) { this.range = range; } \
    [ForceInline] public __init() { range = uint4(0); } \
    public property uint len { [ForceInline] get { return range.z; } } \
    public __subscript(uint index) -> T { \
        [ForceInline] [nonmutating] ref { return place(elementOf<T>(ELEMENT | ACCESS, range, index)); } \
    } \
    [ForceInline] public Self<T> slice(uint start, uint count) { return Self<T>(sliceOf<T>(range, ACCESS, start, count)); } \
    [ForceInline] public Self<T> slice(uint start) { return slice(start, range.z - min(start, range.z)); } \
    [ForceInline] public Self<U> cast<U>() { return Self<U>(castOf<T, U>(range, ACCESS)); } \
    [ForceInline] public T loadClamped(uint index) { \
        if (range.z == 0) return this[index]; \
        return *elementOf<T>(CHECKED_ELEMENT | ACCESS, range, min(index, range.z - 1)); \
    } \
    [ForceInline] public T loadUnchecked(uint index) { return *elementOf<T>(UNCHECKED_ELEMENT | ACCESS, range, index); } \
    [ForceInline] public T* ptr() { return bit_cast<T*>(range.xy); }

/// Elements that the shader reads. Past the end, a read gives zero.
///
/// It has `len`, `s[i]`, `slice(start)`, `slice(start, count)`, `cast<U>()` and `loadClamped(i)`, which past the end gives
/// the last element. A pipeline that uses `loadUnchecked(i)` or `ptr()` is created by an `unsafe fn`.
public struct Span<T> {
    HALCYTE_SPAN(Span, READ_ONLY)

    /// The same elements, read-only.
    __implicit_conversion(10)
    [ForceInline] public __init(SpanMut<T> span) { range = span.range; }
}

/// Elements that the shader reads and writes. Past the end, a read gives zero and a write does nothing.
///
/// It has the members of `Span`, and `s[i]` is a place: assigning to a part of it touches only that part.
public struct SpanMut<T> {
    HALCYTE_SPAN(SpanMut, WRITABLE)

    /// Writes with no bounds check. A pipeline that uses this is created by an `unsafe fn`.
    [ForceInline] public void storeUnchecked(uint index, T value) {
        *elementOf<T>(UNCHECKED_ELEMENT | WRITABLE, range, index) = value;
    }
}
