// The operations that the library lowers itself. `src/spirv/marker.rs` has the same numbers, and says what each means.

static const uint STRIDE = 0;
static const uint ALIGNMENT = 1;
static const uint DISABLE = 2;
static const uint OPEN = 3;
static const uint SEAL = 4;
static const uint ELEMENT = 5;
static const uint CHECKED_ELEMENT = 6;
static const uint UNCHECKED_ELEMENT = 7;
static const uint FIELD = 8;
static const uint SEAL_HANDLE = 9;
static const uint RESOURCE = 10;
static const uint SLOT = 11;

static const uint READ_ONLY = 0;
static const uint WRITABLE = 0x100;

// 47 is `IMix`.
[ForceInline] R marker<R, A, B>(uint kind, A a, B b) { return spirv_asm { result:$$R = OpExtInst glsl450 47 $kind $a $b }; }

// A marker that is about elements of the type `T`.
[ForceInline] R markerFor<R, T, A>(uint kind, A a) {
    return spirv_asm { %element:$$Ptr<T> = OpUndef; result:$$R = OpExtInst glsl450 47 $kind $a %element };
}

// Not `sizeof`, which leaves out the padding at the end of a struct.
[ForceInline] uint strideOf<T>() { return markerFor<uint, T, uint>(STRIDE, 0); }

// Slang 2026.12 loads the value that a `ref` accessor returns, and then stores to the copy. Passing the pointer through
// the identity intrinsic keeps it a place.
__intrinsic_op(0) T place<T>(T* pointer);

// Slang calls this wherever a `.Handle` is used as its resource.
[ForceInline] public export T getDescriptorFromHandle<T : IOpaqueDescriptor>(DescriptorHandle<T> handle) {
    return marker<T, uint2, uint>(RESOURCE, (uint2)handle, 0);
}

// The host defines `msad4` as this, since that of Slang 2026.12 compares the wrong bytes.
public uint4 halcyte_msad4(uint reference, uint2 source, uint4 sums) {
    let windows = uint4(source.x, source.x >> uint3(8, 16, 24) | source.y << uint3(24, 16, 8));
    for (uint shift = 0; shift < 32; shift += 8) {
        let wanted = int(reference >> shift & 255);
        if (wanted != 0) sums += uint4(abs(int4(windows >> shift & 255) - wanted));
    }
    return sums;
}
