// Atomics on the texels of a storage texture, with the names and the orders of those on a span. Outside the texture they
// do nothing and return zero.

#define HALCYTE_TEXTURE(access) _Texture<T, Shape, isArray, 0, 0, access, 0, 0, format>
#define HALCYTE_AT vector<uint, Shape.dimensions + isArray> at
#define HALCYTE_TEXEL(Name, intrinsic) \
    [ForceInline] public T atomic##Name(HALCYTE_AT, T value, constexpr MemoryOrder order = MemoryOrder.Relaxed) \
        HALCYTE_ORDERED(intrinsic(this[at], value))

// `RWTexture1D`, `RWTexture2D`, `RWTexture2DArray` and `RWTexture3D`.
public extension<T : __BuiltinIntegerType & ITexelElement, Shape : __ITextureShape, let isArray : int, let format : int>
HALCYTE_TEXTURE(1) {
    HALCYTE_TEXEL(Add, __atomic_add)
    HALCYTE_TEXEL(Sub, __atomic_sub)
    HALCYTE_TEXEL(Min, __atomic_min)
    HALCYTE_TEXEL(Max, __atomic_max)
    HALCYTE_TEXEL(And, __atomic_and)
    HALCYTE_TEXEL(Or, __atomic_or)
    HALCYTE_TEXEL(Xor, __atomic_xor)
    HALCYTE_TEXEL(Exchange, __atomic_exchange)

    /// Writes `value` if the texel holds `expected`.
    [ForceInline] public T atomicCompareExchange(HALCYTE_AT, T expected, T value, constexpr MemoryOrder order = MemoryOrder.Relaxed)
        HALCYTE_ORDERED(__atomic_compare_exchange(this[at], expected, value))

    [ForceInline] public T atomicLoad(HALCYTE_AT, constexpr MemoryOrder order = MemoryOrder.Relaxed)
        HALCYTE_LOAD(__atomic_or(this[at], T(0)))

    [ForceInline] public void atomicStore(HALCYTE_AT, T value, constexpr MemoryOrder order = MemoryOrder.Relaxed)
        HALCYTE_STORE(__atomic_exchange(this[at], value))
}

// `WTexture2D` and its kin have only `Store`. With this they are assigned to as other storage textures are.
public extension<T : ITexelElement, Shape : __ITextureShape, let isArray : int, let format : int> HALCYTE_TEXTURE(2) {
    public __subscript(HALCYTE_AT) -> T { [ForceInline] [nonmutating] set { Store(at, newValue); } }
}
