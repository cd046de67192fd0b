#include "format/text_set.h"

void pl_text_set_drop(pl_text_set *set)
{
    pl_free(set->texts.at);
    pl_free(set->slots);
    pl_release(set->heap);
    *set = (pl_text_set){0};
}

static uint32_t *slot_for(const pl_text_set *set, const pl_text *text)
{
    for (size_t at = pl_hash_bytes(pl_text_data(text), text->length, 0).low;; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (!*slot || pl_text_equal(&set->texts.at[*slot - 1], text))
            return slot;
    }
}

static plait_status grow(pl_text_set *set, plait_error *err)
{
    size_t count = PL_MAX(2 * set->slot_count, 64);
    if (count > INT32_MAX)
        return pl_fail(err, PLAIT_OVERFLOW, "it has too many different values");
    if (!set->heap)
        PL_TRY(pl_heap_new(&set->heap, err));
    PL_AUTO_FREE uint32_t *slots = NULL;
    PL_TRY(PL_NEW(&slots, count, err));
    pl_free(set->slots);
    set->slots = PL_MOVE(slots);
    set->slot_count = count;
    for (size_t i = 0; i < set->texts.count; i++)
        *slot_for(set, &set->texts.at[i]) = (uint32_t)i + 1;
    return PLAIT_OK;
}

plait_status pl_text_set_add(pl_text_set *set, const pl_text *texts, const uint8_t *valid,
                             size_t count, plait_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (valid && !valid[i])
            continue;
        if (2 * set->texts.count >= set->slot_count)
            PL_TRY(grow(set, err));
        uint32_t *slot = slot_for(set, &texts[i]);
        if (*slot)
            continue;
        pl_text copy;
        PL_TRY(pl_heap_copy(set->heap, pl_text_data(&texts[i]), texts[i].length, &copy, err));
        PL_TRY(PL_PUSH(&set->texts, copy, err));
        *slot = (uint32_t)set->texts.count;
    }
    return PLAIT_OK;
}

size_t pl_text_set_find(const pl_text_set *set, const pl_text *text)
{
    return set->slots ? (size_t)*slot_for(set, text) - 1 : SIZE_MAX;
}

plait_status pl_text_set_vector(const pl_text_set *set, const plait_type *type, pl_vec **out,
                                plait_error *err)
{
    PL_TRY(pl_vec_new(type, set->texts.count, out, err));
    for (size_t i = 0; i < set->texts.count; i++)
        ((pl_text *)(*out)->data)[i] = set->texts.at[i];
    (*out)->heap = pl_retain(set->heap);
    return PLAIT_OK;
}

plait_status pl_category_type(const pl_vec *values, bool ordered, plait_type **out,
                              plait_error *err)
{
    PL_AUTO plait_value *categories = NULL;
    PL_TRY(pl_value_of_vec(PLAIT_KIND_VECTOR, values, &categories, err));
    plait_type like = {.id = PLAIT_CATEGORY, .categories = categories, .ordered = ordered};
    return pl_type_new(&like, out, err);
}
