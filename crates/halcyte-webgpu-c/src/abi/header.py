"""Prints each declaration of the headers in the `wgpu` package as a line, for `check.rs` to compare."""

import os
import re
from pathlib import Path

import cffi

resources = Path(os.environ["HALCYTE_WGPU_PY"], "wgpu", "resources")
ffi = cffi.FFI()
header = (resources / "combined_header.h").read_text()
ffi.cdef(header)
# cffi gives constants and functions only as those of a library.
library = ffi.dlopen(str(next(resources.glob("*wgpu_native*"))))


def spell(ctype: cffi.FFI.CType) -> str:
    if ctype.kind == "pointer":
        return "*" + spell(ctype.item)
    if ctype.kind == "function":
        return f"{spell(ctype.result)}({','.join(map(spell, ctype.args))})"
    return re.sub(r"^(struct |enum )?(WGPU)?", "", ctype.cname)


for name in ffi.list_types()[1]:
    if not name.endswith("Impl"):
        struct = ffi.typeof(f"struct {name}")
        print(spell(struct), ffi.sizeof(struct), ffi.alignof(struct))
        count = None
        for (field, place), following in zip(struct.fields, [*struct.fields[1:], None], strict=True):
            # The library declares a `size_t` count and the pointer after it as one array. wgpu.h has them reversed.
            if count:
                print(f"{spell(struct)}.{field}", count.offset, f"[{spell(place.type.item)}]")
                count = None
            elif place.type.cname == "size_t" and following and field.endswith("Count") and "Extras" not in name:
                count = place
            else:
                print(f"{spell(struct)}.{field}", place.offset, spell(place.type))

# cffi does not evaluate constants that are shifts.
shifts = {
    name: sum(1 << int(bit) for bit in re.findall(r"1 << (\d+)", bits))
    for name, bits in re.findall(r"(WGPU\w+) = ([^;,]*<<[^;,]*);", header)
}
for name in dir(library):
    value = shifts.get(name) or getattr(library, name)
    if name.startswith("wgpu"):
        print(name, spell(ffi.typeof(value)))
    elif not name.endswith("_Force32") and not (value == 0 and name.endswith(("_Undefined", "_None", "NotUsed"))):
        group, member = name.removeprefix("WGPU").replace("NativeFeature_", "FeatureName_").split("_", 1)
        print(f"{group.removeprefix('Native')}.{member}", value)
