// Cooperative matrices, loaded from and stored to spans. Starts and strides count elements.
//
// A line is a row of a matrix that is stored by rows, or a column of one that is stored by columns.

#define HALCYTE_ROWS linalg.CoopMatMatrixLayout.RowMajor
#define HALCYTE_MATRIX linalg.CoopMat<T, Scope, M, N, Use>
#define HALCYTE_LOADED \
    let M : int, let N : int, let Use : linalg.CoopMatMatrixUse, let Layout : linalg.CoopMatMatrixLayout = HALCYTE_ROWS, \
    let Scope : MemoryScope = MemoryScope.Subgroup
#define HALCYTE_STORED let M : int, let N : int, let Use : linalg.CoopMatMatrixUse, let Scope : MemoryScope

// The value of a small whole number. `ICoopElement` has no conversions.
[ForceInline] uint wholeNumber<T : ICoopElement>(T x) {
    if (T is uint || T is int) return spirv_asm { result:$$uint = OpBitcast $x };
    if (T is uint8_t || T is int8_t) return spirv_asm { result:$$uint = OpUConvert $x };
    return spirv_asm { result:$$uint = OpConvertFToU $x };
}

// A row and a column, as a line and a place along it.
[ForceInline] uint2 byLines<let Layout : linalg.CoopMatMatrixLayout>(uint2 pair) { return Layout == HALCYTE_ROWS ? pair : pair.yx; }

// The index of the last element of `size.x` lines of `size.y`, or ~0 if that is too large.
[ForceInline] uint lastOf(uint start, uint stride, uint2 size) {
    let skipped = stride * (size.x - 1);
    let fits = (stride <= (0xffffffff - size.y) / size.x) & (start <= 0xffffffff - size.y - skipped);
    return select(fits, start + skipped + size.y - 1, 0xffffffff);
}

// How far the lines are from the multiple of 16 bytes that Slang promises.
[ForceInline] uint excessOf<T>(uint4 range, uint start, uint stride) {
    return ((range.x + start * strideOf<T>()) | (stride * strideOf<T>())) % 16;
}

[ForceInline] bool holdsMatrix<T>(uint4 range, uint start, uint stride, uint2 size, uint fault) {
    let last = lastOf(start, stride, size);
    let excess = excessOf<T>(range, start, stride);
    return check(last < range.z, fault, last, range.z) && check(excess == 0, FAULT_MISALIGNED, excess, 16);
}

// The part of a matrix that a tile covers, in lines.
struct Tile {
    // The index of its first element.
    uint start;
    uint stride;
    // How much of it is inside the matrix. Lines that start past the span are not, so that no index wraps.
    uint2 size;

    [ForceInline] __init(uint len, uint2 whole, uint stride, uint2 at, uint2 most) {
        let bounds = min(whole, uint2(select(stride == 0, 0xffffffff, (len - 1) / stride + 1), len));
        let inside = all(at < bounds) & (at.y < len - at.x * stride);
        this.start = select(inside, at.x * stride + at.y, 0);
        this.stride = stride;
        this.size = select(inside, min(bounds - at, most), uint2(0));
    }

    // Whether one instruction can move it.
    [ForceInline] bool isWhole<T>(uint4 range, uint2 most) {
        return all(size == most) & (lastOf(start, stride, most) < range.z) & (excessOf<T>(range, start, stride) == 0);
    }

    [ForceInline] uint indexOf(uint2 at) {
        let line = start + at.x * stride;
        return line + min(at.y, ~line);
    }
}

// The row and the column of each element that a thread holds, which the driver chooses and does not tell. They are
// found by loading the numbers 0, 1, 2... into every row, and into every column.
struct Places<T : ICoopElement, HALCYTE_STORED> {
    static groupshared T counting[M + N];
    HALCYTE_MATRIX rows;
    HALCYTE_MATRIX columns;

    [ForceInline] __init() {
        static_assert(Scope != MemoryScope.Subgroup || (M <= 128 && N <= 128), "a subgroup's tile has sides of at most 128");
        for (uint i = WaveGetLaneIndex(); i < max(M, N); i += WaveGetLaneCount()) counting[i] = T(int(i));
        GroupMemoryBarrierWithWaveSync();
        rows = HALCYTE_MATRIX.Load<linalg.CoopMatMatrixLayout.ColumnMajor>(counting, 0, 0);
        columns = HALCYTE_MATRIX.Load<HALCYTE_ROWS>(counting, 0, 0);
    }

    [ForceInline] uint2 of(int i) { return uint2(wholeNumber(rows[i]), wholeNumber(columns[i])); }
}

typealias Tensor = linalg.TensorLayout<2, linalg.CoopMatClampMode.Constant>;
typealias Transposed = linalg.TensorView<2, false, 1, 0>;

// A workgroup's tile, which the driver cuts to the lines that are wholly inside the span.
[ForceInline] Tensor tensorOf<T>(uint4 range, uint2 whole, uint stride, uint2 at, uint2 most, uint fault) {
    let excess = excessOf<T>(range, 0, 0);
    let length = min(whole.y, stride);
    let usable = check(excess == 0, FAULT_MISALIGNED, excess, 16) & (length != 0) & (length <= range.z);
    let lines = select(usable, min(whole.x, (range.z - length) / stride + 1), 0);
    check(lines == whole.x || length == 0 || excess != 0, fault, lastOf(0, stride, whole), range.z);
    return Tensor().Dimension(lines, length).Stride(stride, 1).Slice(min(at.x, lines), most.x, min(at.y, length), most.y);
}

public extension<T : ICoopElement> Span<T> {
    /// An `M` by `N` matrix, or zeros unless all of it is inside the span and aligned.
    [ForceInline] public HALCYTE_MATRIX loadMatrix<HALCYTE_LOADED>(uint start, uint stride) {
        if (holdsMatrix<T>(range, start, stride, byLines<Layout>(uint2(M, N)), FAULT_READ))
            return HALCYTE_MATRIX.Load<Layout>(elementOf<T>(CHECKED_ELEMENT, range, 0), start, stride);
        return HALCYTE_MATRIX(T(0));
    }
}

public extension<T : ICoopElement> SpanMut<T> {
    /// An `M` by `N` matrix, or zeros unless all of it is inside the span and aligned.
    [ForceInline] public HALCYTE_MATRIX loadMatrix<HALCYTE_LOADED>(uint start, uint stride) {
        return Span<T>(range).loadMatrix<M, N, Use, Layout, Scope>(start, stride);
    }

    /// Stores by rows. It does nothing unless all of the matrix is inside the span and aligned, with a stride above 0.
    [ForceInline] public void storeMatrix<HALCYTE_STORED>(uint start, uint stride, HALCYTE_MATRIX value) {
        if (holdsMatrix<T>(range, start, stride, uint2(M, N), FAULT_WRITE) & (stride != 0))
            value.Store<HALCYTE_ROWS>(elementOf<T>(CHECKED_ELEMENT | WRITABLE, range, 0), start, stride);
    }
}

public extension<T : ICoopElement> Span<T> {
    /// The `M` by `N` tile at the row and column `at`, of the matrix of `size` rows and columns that starts the span.
    /// What is outside the matrix or the span is zero.
    [ForceInline] public HALCYTE_MATRIX loadTile<HALCYTE_LOADED>(uint2 size, uint stride, uint2 at) {
        let most = byLines<Layout>(uint2(M, N));
        let first = elementOf<T>(CHECKED_ELEMENT, range, 0);
        var value = HALCYTE_MATRIX(T(0));
        if (Scope == MemoryScope.Workgroup) {
            let tensor = tensorOf<T>(range, byLines<Layout>(size), stride, byLines<Layout>(at), most, FAULT_READ);
            if (Layout == HALCYTE_ROWS) value = HALCYTE_MATRIX.Load(first, value, tensor);
            else value = HALCYTE_MATRIX.Load(first, value, tensor, Transposed());
        } else {
            let tile = Tile(range.z, byLines<Layout>(size), stride, byLines<Layout>(at), most);
            if (tile.isWhole<T>(range, most)) {
                value = HALCYTE_MATRIX.Load<Layout>(first, tile.start, stride);
            } else {
                let places = Places<T, M, N, Use, Scope>();
                for (int i = 0; i < value.getCount(); i++) {
                    let place = byLines<Layout>(places.of(i));
                    if (all(place < tile.size)) value[i] = this[tile.indexOf(place)];
                }
            }
        }
        return value;
    }
}

public extension<T : ICoopElement> SpanMut<T> {
    /// As that of `Span`.
    [ForceInline] public HALCYTE_MATRIX loadTile<HALCYTE_LOADED>(uint2 size, uint stride, uint2 at) {
        return Span<T>(range).loadTile<M, N, Use, Layout, Scope>(size, stride, at);
    }

    /// Stores a tile at the row and column `at`, in the matrix of `size` rows and columns that starts the span and is
    /// stored by rows. What is outside the matrix or the span is left out.
    [ForceInline] public void storeTile<HALCYTE_STORED>(uint2 size, uint stride, uint2 at, HALCYTE_MATRIX value) {
        let most = uint2(M, N);
        let first = elementOf<T>(CHECKED_ELEMENT | WRITABLE, range, 0);
        if (Scope == MemoryScope.Workgroup) {
            value.Store(first, tensorOf<T>(range, size, stride, at, most, FAULT_WRITE));
        } else {
            let tile = Tile(range.z, size, stride, at, most);
            if (tile.isWhole<T>(range, most) & (stride != 0)) {
                value.Store<HALCYTE_ROWS>(first, tile.start, stride);
            } else {
                let places = Places<T, M, N, Use, Scope>();
                for (int i = 0; i < value.getCount(); i++) {
                    let place = places.of(i);
                    if (all(place < tile.size)) this[tile.indexOf(place)] = value[i];
                }
            }
        }
    }
}
