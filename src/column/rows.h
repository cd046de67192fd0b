/* The loops that move rows, whatever their type. */
#pragma once

#include "base/cpu.h"

/* out[i] = from[rows[i]], for elements of 1, 2, 4, 8 or 16 bytes. `from` is padded. */
PL_SIMD_DECLARE(void, pl_gather,
                (size_t width, const void *from, const uint32_t *rows, size_t count, void *out));
/* out[i] = *element */
PL_SIMD_DECLARE(void, pl_fill, (size_t width, const void *element, size_t count, void *out));
/* memcpy() to memory that will not be read soon, so is best kept out of the cache. */
PL_SIMD_DECLARE(void, pl_copy_past_cache, (const void *from, size_t bytes, void *out));
/* pl_gather() to such memory, of elements of 8 bytes. */
PL_SIMD_DECLARE(void, pl_gather_past_cache,
                (const void *from, const uint32_t *rows, size_t count, void *out));
/* Ends a series of those two, before another thread may read what they wrote. It waits for memory,
 * as any atomic operation between them would. */
PL_SIMD_DECLARE(void, pl_flush_past_cache, (void));
/* out[i] = first + i */
PL_SIMD_DECLARE(void, pl_count_from, (int64_t first, size_t count, int64_t *out));
/* out[i] = !isnan(values[i]), for floats of 2, 4 or 8 bytes. */
PL_SIMD_DECLARE(void, pl_not_nan, (size_t width, const void *values, size_t count, uint8_t *out));
/* Writes NaN where `valid` is 0. */
PL_SIMD_DECLARE(void, pl_put_nan, (size_t width, const uint8_t *valid, size_t count, void *values));
/* As pl_mask_to_rows(). */
PL_SIMD_DECLARE(size_t, pl_select, (const uint8_t *mask, size_t length, uint32_t *rows));
