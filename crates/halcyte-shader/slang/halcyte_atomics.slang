// Atomics on the elements of a `SpanMut`, or on one field of them. All are relaxed, have device scope and return the
// value from before. Past the end they do nothing and return zero.

/// A number with atomic operations. Those of `uint` and `int` work everywhere; the others are capabilities.
public interface IAtomicNumber {
    internal static This Add(This* at, This value);
    internal static This Exchange(This* at, This value);
    internal static This Load(This* at);
    internal static void Store(This* at, This value);
}

/// An integer with atomic operations.
public interface IAtomicInteger : IAtomicNumber {
    internal static This Sub(This* at, This value);
    internal static This Min(This* at, This value);
    internal static This Max(This* at, This value);
    internal static This And(This* at, This value);
    internal static This Or(This* at, This value);
    internal static This Xor(This* at, This value);
    internal static This CompareExchange(This* at, This expected, This value);
}

#define HALCYTE_UPDATE(T, Name, intrinsic) \
    [ForceInline] internal static T Name(T* at, T value) { return intrinsic(*at, value); }
#define HALCYTE_NUMBER(T) \
    HALCYTE_UPDATE(T, Add, __atomic_add) HALCYTE_UPDATE(T, Exchange, __atomic_exchange) \
    [ForceInline] internal static T Load(T* at) { return spirv_asm { result:$$T = OpAtomicLoad $at Device None }; } \
    [ForceInline] internal static void Store(T* at, T value) { spirv_asm { OpAtomicStore $at Device None $value }; }
#define HALCYTE_INTEGER(T) public extension T : IAtomicInteger { \
    HALCYTE_NUMBER(T) HALCYTE_UPDATE(T, Sub, __atomic_sub) HALCYTE_UPDATE(T, Min, __atomic_min) \
    HALCYTE_UPDATE(T, Max, __atomic_max) HALCYTE_UPDATE(T, And, __atomic_and) HALCYTE_UPDATE(T, Or, __atomic_or) \
    HALCYTE_UPDATE(T, Xor, __atomic_xor) \
    [ForceInline] internal static T CompareExchange(T* at, T expected, T value) { \
        return __atomic_compare_exchange(*at, expected, value); \
    } \
}
HALCYTE_INTEGER(uint)
HALCYTE_INTEGER(int)
HALCYTE_INTEGER(uint64_t)
HALCYTE_INTEGER(int64_t)
public extension float : IAtomicNumber { HALCYTE_NUMBER(float) }

#define HALCYTE_ELEMENT(Name) \
    [ForceInline] public T atomic##Name(uint index, T value) { return T.Name(elementAt(index), value); }
#define HALCYTE_FIELD(Name, Interface) \
    [ForceInline] public F atomic##Name<F : Interface>(uint index, IFunc<F, T> field, F value) { \
        return F.Name(fieldAt<F>(index, field), value); \
    }

public extension<T> SpanMut<T> {
    [ForceInline] internal T* elementAt(uint index) { return elementOf<T>(ELEMENT | WRITABLE, range, index); }

    [ForceInline] internal F* fieldAt<F>(uint index, IFunc<F, T> field) {
        let element = elementAt(index);
        return marker<F*, F, T*>(FIELD, field(*element), element);
    }

    HALCYTE_FIELD(Add, IAtomicNumber)
    HALCYTE_FIELD(Exchange, IAtomicNumber)
    HALCYTE_FIELD(Sub, IAtomicInteger)
    HALCYTE_FIELD(Min, IAtomicInteger)
    HALCYTE_FIELD(Max, IAtomicInteger)
    HALCYTE_FIELD(And, IAtomicInteger)
    HALCYTE_FIELD(Or, IAtomicInteger)
    HALCYTE_FIELD(Xor, IAtomicInteger)

    [ForceInline] public F atomicLoad<F : IAtomicNumber>(uint index, IFunc<F, T> field) {
        return F.Load(fieldAt<F>(index, field));
    }

    [ForceInline] public void atomicStore<F : IAtomicNumber>(uint index, IFunc<F, T> field, F value) {
        F.Store(fieldAt<F>(index, field), value);
    }

    [ForceInline] public F atomicCompareExchange<F : IAtomicInteger>(uint index, IFunc<F, T> field, F expected, F value) {
        return F.CompareExchange(fieldAt<F>(index, field), expected, value);
    }
}

public extension<T : IAtomicNumber> SpanMut<T> {
    HALCYTE_ELEMENT(Add)
    HALCYTE_ELEMENT(Exchange)

    [ForceInline] public T atomicLoad(uint index) { return T.Load(elementAt(index)); }

    [ForceInline] public void atomicStore(uint index, T value) { T.Store(elementAt(index), value); }
}

public extension<T : IAtomicInteger> SpanMut<T> {
    HALCYTE_ELEMENT(Sub)
    HALCYTE_ELEMENT(Min)
    HALCYTE_ELEMENT(Max)
    HALCYTE_ELEMENT(And)
    HALCYTE_ELEMENT(Or)
    HALCYTE_ELEMENT(Xor)

    /// Writes `value` if the element holds `expected`.
    [ForceInline] public T atomicCompareExchange(uint index, T expected, T value) {
        return T.CompareExchange(elementAt(index), expected, value);
    }
}
