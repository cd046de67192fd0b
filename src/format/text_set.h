/* Distinct texts, such as categories or the keys of objects, in order of first arrival. */
#pragma once

#include "column/vec.h"

/* Starts zeroed. Once filled in, any number of threads may read it. */
typedef struct pl_text_set {
    PL_ARRAY(pl_text) texts;
    pl_heap *heap;
    uint32_t *slots; /* a position plus 1, or 0 */
    size_t slot_count;
} pl_text_set;

void pl_text_set_drop(pl_text_set *set);

/* Copies those that are new. `valid` may be NULL. */
plait_status pl_text_set_add(pl_text_set *set, const pl_text *texts, const uint8_t *valid,
                             size_t count, plait_error *err);
/* A position, or SIZE_MAX. */
size_t pl_text_set_find(const pl_text_set *set, const pl_text *text);

/* All of them as a vector of a text or binary `type`. */
plait_status pl_text_set_vector(const pl_text_set *set, const plait_type *type, pl_vec **out,
                                plait_error *err);
/* The categorical type with the rows of `values` as its categories. */
plait_status pl_category_type(const pl_vec *values, bool ordered, plait_type **out,
                              plait_error *err);
