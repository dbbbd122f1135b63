// Cooperative matrices, loaded from and stored to spans. `start` and `stride` count elements.

// Whether the whole matrix lies inside the span, with every line at the multiple of 16 bytes that Slang promises.
[ForceInline] bool holdsMatrix<T>(uint4 range, uint start, uint stride, uint rows, uint columns, bool rowMajor, uint fault) {
    let lines = rowMajor ? rows : columns;
    let line = rowMajor ? columns : rows;
    let fits = stride <= 0xffffffff / lines && start <= 0xffffffff - line - stride * (lines - 1);
    let last = fits ? start + stride * (lines - 1) + line - 1 : 0xffffffff;
    let excess = ((range.x + start * uint(sizeof(T))) | (stride * uint(sizeof(T)))) % 16;
    return check(last < range.z, fault, last, range.z)
        && check(excess == 0, FAULT_MISALIGNED, excess, 16);
}

#define HALCYTE_MATRIX linalg.CoopMat<T, MemoryScope.Subgroup, M, N, Use>

public extension<T : __BuiltinArithmeticType> Span<T> {
    /// An `M` by `N` matrix, or zeros unless all of it is inside the span and aligned.
    [ForceInline] public HALCYTE_MATRIX loadMatrix<
        let M : int, let N : int, let Use : linalg.CoopMatMatrixUse,
        let Layout : linalg.CoopMatMatrixLayout = linalg.CoopMatMatrixLayout.RowMajor
    >(uint start, uint stride) {
        if (holdsMatrix<T>(range, start, stride, M, N, Layout == linalg.CoopMatMatrixLayout.RowMajor, FAULT_READ))
            return HALCYTE_MATRIX.Load<Layout>(elementOf<T>(CHECKED_ELEMENT, range, 0), start, stride);
        return HALCYTE_MATRIX(__default<T>());
    }
}

public extension<T : __BuiltinArithmeticType> SpanMut<T> {
    /// An `M` by `N` matrix, or zeros unless all of it is inside the span and aligned.
    [ForceInline] public HALCYTE_MATRIX loadMatrix<
        let M : int, let N : int, let Use : linalg.CoopMatMatrixUse,
        let Layout : linalg.CoopMatMatrixLayout = linalg.CoopMatMatrixLayout.RowMajor
    >(uint start, uint stride) {
        return Span<T>(range).loadMatrix<M, N, Use, Layout>(start, stride);
    }

    /// Stores by rows. It does nothing unless all of the matrix is inside the span and aligned.
    [ForceInline] public void storeMatrix<let M : int, let N : int, let Use : linalg.CoopMatMatrixUse>(
        uint start, uint stride, HALCYTE_MATRIX value
    ) {
        if (holdsMatrix<T>(range, start, stride, M, N, true, FAULT_WRITE))
            value.Store<linalg.CoopMatMatrixLayout.RowMajor>(elementOf<T>(CHECKED_ELEMENT | WRITABLE, range, 0), start, stride);
    }
}
