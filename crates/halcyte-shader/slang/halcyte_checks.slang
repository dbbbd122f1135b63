// The faults that this module reports in the debug mode, and the way out of the checks that are added to all code.

// These are numbers of `FaultKind`.
static const uint FAULT_READ = 1;
static const uint FAULT_WRITE = 2;
static const uint FAULT_SLICE = 4;
static const uint FAULT_MISALIGNED = 5;
static const uint FAULT_STALE_SPAN = 6;
static const uint FAULT_STALE_TEXTURE = 7;
static const uint FAULT_STALE_SAMPLER = 11;

[ForceInline] bool check(bool holds, uint fault, uint index, uint length) {
#ifdef HALCYTE_DEBUG
    if (!holds) printf("halcyte_fault", fault, index, length);
#endif
    return holds;
}

/// The checks that `disableChecks` can leave out. They combine with `|`.
[Flags] public enum Checks : uint {
    /// Keeping indices inside fixed arrays, vectors and matrices.
    Indices,
    /// The results of division by zero, of wide shifts, and of floats that do not fit an integer.
    Arithmetic,
    /// Starting `groupshared` memory and local arrays as zeros.
    Zeroing,
    /// Mips out of range, and filters and comparisons that a texture's format lacks.
    Textures,
    /// Refusing spans and handles that were made from data.
    Origins,
}

/// Leaves checks out of all of the entry point that calls it. Its pipeline is created by an `unsafe fn`.
[ForceInline] public void disableChecks(constexpr Checks checks) { marker<uint, uint, uint>(DISABLE, uint(checks), 0); }
