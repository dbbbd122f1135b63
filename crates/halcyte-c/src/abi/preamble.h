/* Halcyte: a GPU library at the cost of hand-written Vulkan, on Vulkan, Direct3D 12 and Metal. For C99 and C++.
 * This file is generated from the crate halcyte-c. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Errors       A call gives HALCYTE_OK, or another status and a message in halcyte_last_error(). One that fails sets `out`
 *              to zeros and records nothing, and its objects still work.
 * Handles      They are values, and all zeros is null. One that is null, released or of another kind is an error, except
 *              that releasing null does nothing. Release them in any order, even while the GPU uses their objects.
 * Descriptors  Start each as zeros, which are the defaults. Later versions put new fields in the reserved words.
 * Pointers     Each is null or valid, and is not kept after the call. Texts are UTF-8, and end in a zero.
 * Threads      An encoder with its passes, a part of a split pass, or a surface is used by one thread at a time. Other
 *              objects are used by any number. No handle is released while another thread's call is using it.
 * Callbacks    They return, and never throw or jump out.
 */

#ifndef HALCYTE_H
#define HALCYTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HALCYTE_FOREVER UINT64_MAX
#define HALCYTE_ALL_MIPS UINT32_MAX

/* Whether a handle is null. */
#define HALCYTE_IS_NULL(handle) ((handle).id[1] == 0)

/* The initializer of a HalcyteField. */
#define HALCYTE_FIELD(type, field) {#field, offsetof(type, field), sizeof(((type *)0)->field)}
