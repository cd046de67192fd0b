/* Many doubles to text. */
#include "kernel/digits.h"

/* spread() for many groups, as text, in lanes narrow enough to vectorise. */
PL_INLINE void spell_groups(const uint32_t *restrict groups, size_t count, uint16_t *restrict fours,
                            uint16_t *restrict text)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t high = groups[i] / 10000, both = high | (groups[i] - high * 10000) << 16;
        memcpy(fours + 2 * i, &both, sizeof both);
    }
    for (size_t i = 0; i < 2 * count; i++) {
        uint16_t twos[] = {fours[i] / 100, fours[i] % 100};
        for (size_t half = 0; half < 2; half++)
            text[2 * i + half] =
                (uint16_t)(twos[half] / 10 | twos[half] % 10 << 8 | (uint16_t)ZEROS);
    }
}

/* One number's steps form a chain too long for the processor to see past, so each step is taken for
 * a block of numbers. */
plait_status PL_SIMD(pl_format_double_blocks)(const pl_vec *flat, const uint8_t *present,
                                              pl_heap *heap, pl_text *out, plait_error *err)
{
    enum { BLOCK = 128, LONGEST = 24 };
    const uint64_t *bits = flat->data;
    uint32_t rows[BLOCK];
    decimal decimals[BLOCK];
    figures numbers[BLOCK];
    uint32_t groups[2 * BLOCK];
    uint16_t fours[4 * BLOCK], text[8 * BLOCK + 8];
    for (size_t first = 0; first < flat->length; first += BLOCK) {
        size_t length = PL_MIN(flat->length - first, (size_t)BLOCK);
        size_t count = pl_mask_to_rows(present + first, length, rows);
        for (size_t i = 0; count < length && i < length; i++)
            out[first + i] = pl_empty_draft();
        PL_TRY(pl_heap_reserve(heap, count * LONGEST + PL_FORMAT_MAX, err));
        size_t done = 0;
        for (; done < count; done++) {
            size_t row = first + rows[done];
            const char *end = put_few_decimals(heap->next, ((const double *)flat->data)[row]);
            if (!end)
                break;
            out[row] = pl_heap_draft(heap, end);
        }
        for (size_t i = done; i < count; i++)
            decimals[i] = decimal_of(bits[first + rows[i]], doubles);
        for (size_t i = done; i < count; i++)
            numbers[i] = figures_of(decimals[i], groups + 2 * i);
        spell_groups(groups + 2 * done, 2 * (count - done), fours, text + 8 * done);
        pl_heap local = *heap; /* which the stores of text cannot alias */
        for (size_t i = done; i < count; i++) {
            size_t row = first + rows[i];
            const char *rest = (const char *)(text + 8 * i);
            out[row] =
                pl_heap_draft(&local, put_float(local.next, bits[row], numbers[i], rest, doubles));
        }
        heap->next = local.next, heap->room = local.room;
        pl_finish_drafts(out + first, length);
    }
    return PLAIT_OK;
}
