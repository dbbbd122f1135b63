// Atomics on the elements of a `SpanMut`, or on one field of them. All have device scope, return the value from
// before, and are relaxed unless they are given an order. Past the end they do nothing and return zero.

/// A number with atomic operations. Those of `uint` and `int` work everywhere; the others are capabilities.
public interface IAtomicNumber {
    internal static This Add(This* at, This value);
    internal static This Exchange(This* at, This value);
    internal static This Min(This* at, This value);
    internal static This Max(This* at, This value);
    internal static This Load(This* at);
    internal static void Store(This* at, This value);
}

/// An integer with atomic operations.
public interface IAtomicInteger : IAtomicNumber {
    internal static This Sub(This* at, This value);
    internal static This And(This* at, This value);
    internal static This Or(This* at, This value);
    internal static This Xor(This* at, This value);
    internal static This CompareExchange(This* at, This expected, This value);
}

#define HALCYTE_UPDATE(T, Name, intrinsic) \
    [ForceInline] internal static T Name(T* at, T value) { return intrinsic(*at, value); }
// `declared` is what SPIR-V must declare for atomics on `T`, which Slang adds only for its own intrinsics.
#define HALCYTE_NUMBER(T, declared) \
    HALCYTE_UPDATE(T, Add, __atomic_add) HALCYTE_UPDATE(T, Exchange, __atomic_exchange) \
    HALCYTE_UPDATE(T, Min, __atomic_min) HALCYTE_UPDATE(T, Max, __atomic_max) \
    [ForceInline] internal static T Load(T* at) { \
        return spirv_asm { OpCapability declared; result:$$T = OpAtomicLoad $at Device None }; \
    } \
    [ForceInline] internal static void Store(T* at, T value) { \
        spirv_asm { OpCapability declared; OpAtomicStore $at Device None $value }; \
    }
#define HALCYTE_INTEGER(T, declared) public extension T : IAtomicInteger { \
    HALCYTE_NUMBER(T, declared) HALCYTE_UPDATE(T, Sub, __atomic_sub) HALCYTE_UPDATE(T, And, __atomic_and) \
    HALCYTE_UPDATE(T, Or, __atomic_or) HALCYTE_UPDATE(T, Xor, __atomic_xor) \
    [ForceInline] internal static T CompareExchange(T* at, T expected, T value) { \
        return __atomic_compare_exchange(*at, expected, value); \
    } \
}
HALCYTE_INTEGER(uint, Shader)
HALCYTE_INTEGER(int, Shader)
HALCYTE_INTEGER(uint64_t, Int64Atomics)
HALCYTE_INTEGER(int64_t, Int64Atomics)
public extension float : IAtomicNumber { HALCYTE_NUMBER(float, Shader) }

// An order is a fence on either side of a relaxed atomic, since Direct3D and Metal have no other.
[ForceInline] void fenceBefore(constexpr MemoryOrder order) {
    static_assert(order != MemoryOrder.SeqCst, "GPUs have no `SeqCst`. Use `AcquireRelease`");
    if (order == MemoryOrder.Release || order == MemoryOrder.AcquireRelease)
        spirv_asm { OpMemoryBarrier Device Release|UniformMemory };
}

[ForceInline] void fenceAfter(constexpr MemoryOrder order) {
    if (order == MemoryOrder.Acquire || order == MemoryOrder.AcquireRelease)
        spirv_asm { OpMemoryBarrier Device Acquire|UniformMemory };
}

/// Orders this thread's accesses to spans and storage textures, for all of the device. A release goes before a relaxed
/// atomic that publishes earlier writes, and an acquire after one that has seen them published.
[ForceInline] public void atomicFence(constexpr MemoryOrder order) {
    static_assert(order != MemoryOrder.SeqCst, "GPUs have no `SeqCst`. Use `AcquireRelease`");
    if (order == MemoryOrder.AcquireRelease) spirv_asm { OpMemoryBarrier Device AcquireRelease|UniformMemory };
    else { fenceBefore(order); fenceAfter(order); }
}

#define HALCYTE_ORDERED(operation) { fenceBefore(order); let before = operation; fenceAfter(order); return before; }
#define HALCYTE_LOAD(operation) { \
    static_assert(order == MemoryOrder.Relaxed || order == MemoryOrder.Acquire, "a load is `Relaxed` or `Acquire`"); \
    HALCYTE_ORDERED(operation) \
}
#define HALCYTE_STORE(operation) { \
    static_assert(order == MemoryOrder.Relaxed || order == MemoryOrder.Release, "a store is `Relaxed` or `Release`"); \
    fenceBefore(order); \
    operation; \
}
#define HALCYTE_ELEMENT(Name) \
    [ForceInline] public T atomic##Name(uint index, T value) { return T.Name(elementAt(index), value); } \
    [ForceInline] public T atomic##Name(uint index, T value, constexpr MemoryOrder order) \
        HALCYTE_ORDERED(T.Name(elementAt(index), value))
#define HALCYTE_FIELD(Name, Interface) \
    [ForceInline] public F atomic##Name<F : Interface>(uint index, IFunc<F, T> field, F value) { \
        return F.Name(fieldAt<F>(index, field), value); \
    } \
    [ForceInline] public F atomic##Name<F : Interface>(uint index, IFunc<F, T> field, F value, constexpr MemoryOrder order) \
        HALCYTE_ORDERED(F.Name(fieldAt<F>(index, field), value))

public extension<T> SpanMut<T> {
    [ForceInline] internal T* elementAt(uint index) { return elementOf<T>(ELEMENT | WRITABLE, range, index); }

    [ForceInline] internal F* fieldAt<F>(uint index, IFunc<F, T> field) {
        let element = elementAt(index);
        return marker<F*, F, T*>(FIELD, field(*element), element);
    }

    HALCYTE_FIELD(Add, IAtomicNumber)
    HALCYTE_FIELD(Exchange, IAtomicNumber)
    HALCYTE_FIELD(Min, IAtomicNumber)
    HALCYTE_FIELD(Max, IAtomicNumber)
    HALCYTE_FIELD(Sub, IAtomicInteger)
    HALCYTE_FIELD(And, IAtomicInteger)
    HALCYTE_FIELD(Or, IAtomicInteger)
    HALCYTE_FIELD(Xor, IAtomicInteger)

    [ForceInline] public F atomicLoad<F : IAtomicNumber>(uint index, IFunc<F, T> field) {
        return F.Load(fieldAt<F>(index, field));
    }

    [ForceInline] public F atomicLoad<F : IAtomicNumber>(uint index, IFunc<F, T> field, constexpr MemoryOrder order)
        HALCYTE_LOAD(F.Load(fieldAt<F>(index, field)))

    [ForceInline] public void atomicStore<F : IAtomicNumber>(uint index, IFunc<F, T> field, F value) {
        F.Store(fieldAt<F>(index, field), value);
    }

    [ForceInline] public void atomicStore<F : IAtomicNumber>(
        uint index, IFunc<F, T> field, F value, constexpr MemoryOrder order
    ) HALCYTE_STORE(F.Store(fieldAt<F>(index, field), value))

    [ForceInline] public F atomicCompareExchange<F : IAtomicInteger>(uint index, IFunc<F, T> field, F expected, F value) {
        return F.CompareExchange(fieldAt<F>(index, field), expected, value);
    }

    [ForceInline] public F atomicCompareExchange<F : IAtomicInteger>(
        uint index, IFunc<F, T> field, F expected, F value, constexpr MemoryOrder order
    ) HALCYTE_ORDERED(F.CompareExchange(fieldAt<F>(index, field), expected, value))
}

public extension<T : IAtomicNumber> SpanMut<T> {
    HALCYTE_ELEMENT(Add)
    HALCYTE_ELEMENT(Exchange)
    HALCYTE_ELEMENT(Min)
    HALCYTE_ELEMENT(Max)

    [ForceInline] public T atomicLoad(uint index) { return T.Load(elementAt(index)); }

    [ForceInline] public T atomicLoad(uint index, constexpr MemoryOrder order) HALCYTE_LOAD(T.Load(elementAt(index)))

    [ForceInline] public void atomicStore(uint index, T value) { T.Store(elementAt(index), value); }

    [ForceInline] public void atomicStore(uint index, T value, constexpr MemoryOrder order)
        HALCYTE_STORE(T.Store(elementAt(index), value))
}

public extension<T : IAtomicInteger> SpanMut<T> {
    HALCYTE_ELEMENT(Sub)
    HALCYTE_ELEMENT(And)
    HALCYTE_ELEMENT(Or)
    HALCYTE_ELEMENT(Xor)

    /// Writes `value` if the element holds `expected`.
    [ForceInline] public T atomicCompareExchange(uint index, T expected, T value) {
        return T.CompareExchange(elementAt(index), expected, value);
    }

    [ForceInline] public T atomicCompareExchange(uint index, T expected, T value, constexpr MemoryOrder order)
        HALCYTE_ORDERED(T.CompareExchange(elementAt(index), expected, value))
}
