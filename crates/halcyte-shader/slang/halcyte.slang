// How a shader reaches memory: spans, stored references and descriptor handles.
//
// It is compiled to SPIR-V alone, and the code for every target is made from that. Bounds checks are not here: the
// library adds them to each access that it finds behind a marker.
module halcyte;

#include "halcyte_markers.slang"
#include "halcyte_checks.slang"
#include "halcyte_span.slang"
#include "halcyte_atomics.slang"
#include "halcyte_textures.slang"
#include "halcyte_refs.slang"
#include "halcyte_cooperative.slang"
