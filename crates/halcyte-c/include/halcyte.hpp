// Ownership for Halcyte's handles, in C++11. Every call is still that of halcyte.h.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef HALCYTE_HPP
#define HALCYTE_HPP

#include "halcyte.h"

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#include <stdexcept>
#endif

namespace halcyte {

// Owns a handle, and releases it when it is destroyed. It can be moved, and converts to the handle.
//
// A handle that something else has released, as a submit does its encoder, is simply forgotten.
template <typename Handle, HalcyteStatus (*Release)(Handle)> class Owned {
  public:
    Owned() noexcept : handle_() {}
    explicit Owned(Handle handle) noexcept : handle_(handle) {}
    Owned(Owned &&other) noexcept : handle_(other.release()) {}
    Owned(Owned const &) = delete;
    Owned &operator=(Owned const &) = delete;
    ~Owned() { reset(); }

    Owned &operator=(Owned &&other) noexcept {
        reset(other.release());
        return *this;
    }

    Handle get() const noexcept { return handle_; }
    operator Handle() const noexcept { return handle_; }
    explicit operator bool() const noexcept { return !HALCYTE_IS_NULL(handle_); }

    // Gives up ownership.
    Handle release() noexcept {
        Handle handle = handle_;
        handle_ = Handle();
        return handle;
    }

    // Releases the handle, and owns another.
    void reset(Handle handle = Handle()) noexcept {
        if (halcyte_is_live(handle_.id)) Release(handle_);
        handle_ = handle;
    }

    // Releases the handle, and gives the place for a call's `out`.
    Handle *out() noexcept {
        reset();
        return &handle_;
    }

  private:
    Handle handle_;
};

#define HALCYTE_OWNED(Name, release) using Name = Owned<Halcyte##Name, release>
HALCYTE_OWNED(Device, halcyte_device_release);
HALCYTE_OWNED(Buffer, halcyte_buffer_release);
HALCYTE_OWNED(Texture, halcyte_texture_release);
HALCYTE_OWNED(Sampler, halcyte_sampler_release);
HALCYTE_OWNED(Shader, halcyte_shader_release);
HALCYTE_OWNED(ComputePipeline, halcyte_compute_pipeline_release);
HALCYTE_OWNED(RenderPipeline, halcyte_render_pipeline_release);
HALCYTE_OWNED(Encoder, halcyte_encoder_release);
HALCYTE_OWNED(Pass, halcyte_pass_end);
HALCYTE_OWNED(IndirectDraws, halcyte_indirect_draws_release);
HALCYTE_OWNED(Readback, halcyte_readback_release);
HALCYTE_OWNED(Recording, halcyte_recording_release);
HALCYTE_OWNED(Surface, halcyte_surface_release);
#undef HALCYTE_OWNED

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)

// A call's failure, with its message.
class Error : public std::runtime_error {
  public:
    explicit Error(HalcyteStatus status) : std::runtime_error(halcyte_last_error()), status_(status) {}
    HalcyteStatus status() const noexcept { return status_; }

  private:
    HalcyteStatus status_;
};

// Throws an Error unless the call worked.
inline void check(HalcyteStatus status) {
    if (status != HALCYTE_OK) throw Error(status);
}

#endif

} // namespace halcyte

#endif
