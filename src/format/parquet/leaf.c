#include "format/parquet/leaf.h"

#include "column/rows.h"
#include "expr/expr.h"

plait_status pq_target_convert(const pq_target *target, const pl_vec *stored, pl_vec **out,
                               plait_error *err)
{
    if (!target || pl_same(stored->type, target->type)) {
        *out = pl_retain(stored);
        return PLAIT_OK;
    }
    if (target->type->id != PLAIT_CATEGORY)
        return pl_vec_widen(stored, target->type, out, err);
    PL_AUTO pl_vec *codes = NULL;
    PL_TRY(pl_vec_new(target->type, stored->length, &codes, err));
    for (size_t i = 0; i < stored->length; i++) {
        size_t code = pl_text_set_find(&target->categories, (const pl_text *)stored->data + i);
        if (code == SIZE_MAX)
            return pq_damaged(err, "a page is damaged: a value is not among the categories");
        ((int32_t *)codes->data)[i] = (int32_t)code;
    }
    *out = PL_MOVE(codes);
    return PLAIT_OK;
}

static const plait_type *type_of(const pq_leaf *leaf)
{
    return leaf->target ? leaf->target->type : leaf->node->type;
}

static void close_page(pq_leaf *leaf)
{
    PL_REPLACE(&leaf->definitions, NULL);
    PL_REPLACE(&leaf->repetitions, NULL);
    PL_REPLACE(&leaf->values, NULL);
    PL_REPLACE(&leaf->codes_owner, NULL);
    leaf->is_open = false;
}

void pq_leaf_drop(pq_leaf *leaf)
{
    close_page(leaf);
    pq_pages_drop(&leaf->pages);
    pl_release(leaf->entries);
    pl_free(leaf->scratch);
    *leaf = (pq_leaf){0};
}

plait_status pq_leaf_start(pq_leaf *leaf, pq_input *input, const pl_file *file,
                           const pq_column *column, const pq_node *node, const pq_target *target,
                           uint64_t row, plait_error *err)
{
    if (leaf->column == column && leaf->next_row <= row &&
        (node->repeats || leaf->page_start <= row))
        return PLAIT_OK;
    pq_leaf_drop(leaf);
    PL_TRY(pq_pages_start(&leaf->pages, input, file, column, err));
    leaf->node = node;
    leaf->target = target;
    leaf->column = column;
    return PLAIT_OK;
}

/* Pages */

static plait_status next_page(pq_leaf *leaf, plait_error *err)
{
    close_page(leaf);
    PL_TRY(pq_pages_next(&leaf->pages, &leaf->page, err));
    if (leaf->page.header.type == PQ_DICTIONARY_PAGE && !leaf->dictionary.body) {
        leaf->dictionary = leaf->page;
        PL_TRY(pq_pages_next(&leaf->pages, &leaf->page, err));
    }
    leaf->position = leaf->page_start = leaf->page_end;
    leaf->page_end += (uint64_t)leaf->page.header.contents.count;
    if (leaf->page.header.type == PQ_DICTIONARY_PAGE ||
        leaf->page_end > (uint64_t)leaf->column->chunk.value_count)
        return pq_damaged(err, "the page at byte %" PRIu64 " is damaged: it contradicts the footer",
                          leaf->page.body);
    return PLAIT_OK;
}

static plait_status find_page(pq_leaf *leaf, uint64_t position, plait_error *err)
{
    while (position >= leaf->page_end)
        PL_TRY(next_page(leaf, err));
    return PLAIT_OK;
}

plait_status pq_leaf_page_end(pq_leaf *leaf, uint64_t row, uint64_t *out, plait_error *err)
{
    PL_TRY(find_page(leaf, row, err));
    *out = leaf->page_end;
    return PLAIT_OK;
}

static plait_status decode(const pq_leaf *leaf, int64_t encoding, pq_bytes bytes, size_t count,
                           pl_vec **out, plait_error *err)
{
    PL_AUTO pl_vec *stored = NULL;
    PL_AUTO pl_vec *converted = NULL;
    PL_TRY(pq_decode(leaf->node, encoding, bytes, count, &stored, err));
    PL_TRY(pq_target_convert(leaf->target, stored, &converted, err));
    return pl_vec_flatten(converted, out, err);
}

static size_t stored_entries(const pq_leaf *leaf)
{
    return (size_t)leaf->dictionary.header.contents.count;
}

plait_status pq_leaf_entries(pq_leaf *leaf, bool missing, pl_vec **out, plait_error *err)
{
    const pq_chunk *chunk = &leaf->column->chunk;
    if (chunk->value_count)
        PL_TRY(find_page(leaf, 0, err));
    if (!leaf->entries && leaf->dictionary.body) {
        PL_AUTO pq_bytes bytes = {0};
        pl_span levels;
        PL_TRY(pq_pages_read(&leaf->pages, &leaf->dictionary, &levels, &bytes, err));
        PL_TRY(decode(leaf, PQ_PLAIN, bytes, stored_entries(leaf), &leaf->entries, err));
        /* Adding it now lets all the chunk's batches share their entries. */
        missing |= chunk->statistics.null_count > 0;
    }
    if (leaf->entries && missing && leaf->entries->length == stored_entries(leaf)) {
        PL_AUTO pl_vec *null = NULL;
        pl_vec *longer;
        PL_TRY(pl_vec_nulls(type_of(leaf), 1, &null, err));
        PL_TRY(pl_vec_concat(type_of(leaf), (pl_vec *[]){leaf->entries, null}, 2, &longer, err));
        PL_REPLACE(&leaf->entries, longer);
    }
    *out = leaf->entries;
    return PLAIT_OK;
}

static plait_status damaged_page(const pq_leaf *leaf, const char *part, plait_error *err)
{
    return pq_damaged(err, "the page at byte %" PRIu64 " has damaged %s", leaf->page.body, part);
}

/* The deprecated BIT_PACKED encoding, which puts the most significant bit first. */
static bool unpack_old_levels(pl_span *in, unsigned width, size_t count, uint8_t most, uint8_t *out)
{
    const char *bits;
    if (pl_span_take(in, PL_CEIL_DIV(count * width, 8), 1, &bits, NULL) != PLAIT_OK)
        return false;
    for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
        out[i] =
            (uint8_t)(__builtin_bswap32(pq_load_u32(bits + bit / 8)) << bit % 8 >> (32 - width));
        if (out[i] > most)
            return false;
    }
    return true;
}

/* Steps `*in` over the page's definition or repetition levels. */
static plait_status read_levels(pq_leaf *leaf, bool definitions, pl_span *in, plait_error *err)
{
    const pq_page_contents *contents = &leaf->page.header.contents;
    uint8_t most = definitions ? leaf->node->defined : leaf->node->repeats;
    pl_buf **out = definitions ? &leaf->definitions : &leaf->repetitions;
    size_t count = (size_t)contents->count;
    size_t size = (size_t)(definitions ? contents->definition_bytes : contents->repetition_bytes);
    pq_runs runs = {.width = most ? 32 - (unsigned)__builtin_clz(most) : 0};
    if (leaf->page.header.type == PQ_DATA_PAGE) {
        const char *prefix;
        int64_t encoding =
            definitions ? contents->definition_encoding : contents->repetition_encoding;
        if (!most)
            return PLAIT_OK;
        if (encoding == PQ_BIT_PACKED) {
            PL_TRY(pl_buf_new(count, 1, out, err));
            bool whole = unpack_old_levels(in, runs.width, count, most, (uint8_t *)(*out)->data);
            return whole ? PLAIT_OK : damaged_page(leaf, "levels", err);
        }
        if (encoding != PQ_RLE || pl_span_take(in, 4, 1, &prefix, NULL) != PLAIT_OK)
            return damaged_page(leaf, "levels", err);
        size = pq_load_u32(prefix);
    }
    if (pl_span_take(in, size, 1, &runs.in.at, NULL) != PLAIT_OK)
        return damaged_page(leaf, "levels", err);
    runs.in.count = size;
    pq_runs ahead = runs;
    if (!most ||
        (definitions && PL_DISPATCH(pq_runs_skip_repeat)(&ahead, count) && ahead.value == most))
        return PLAIT_OK;
    PL_TRY(pl_buf_new(count, 1, out, err));
    bool whole = PL_DISPATCH(pq_runs_read_bytes)(&runs, count, most + 1U, (uint8_t *)(*out)->data);
    return whole ? PLAIT_OK : damaged_page(leaf, "levels", err);
}

/* The page's levels from the current position on. */
static const uint8_t *levels_ahead(const pq_leaf *leaf, const pl_buf *levels)
{
    return levels ? (const uint8_t *)levels->data + (leaf->position - leaf->page_start) : NULL;
}

/* How many of the next `count` positions hold values. */
static size_t values_ahead(const pq_leaf *leaf, size_t count)
{
    if (!leaf->definitions)
        return count;
    return PL_DISPATCH(pq_count_level)(levels_ahead(leaf, leaf->definitions), count,
                                       leaf->node->defined);
}

static plait_status open_page(pq_leaf *leaf, plait_error *err)
{
    const pq_page_header *header = &leaf->page.header;
    if (leaf->is_open)
        return PLAIT_OK;
    leaf->is_coded = pq_is_coded(header->contents.encoding);
    pl_vec *entries = NULL;
    if (leaf->is_coded)
        PL_TRY(pq_leaf_entries(leaf, false, &entries, err));
    else
        PL_REPLACE(&leaf->entries, NULL); /* a writer that gives up on it does not go back */

    PL_AUTO pq_bytes bytes = {0};
    pl_span apart;
    PL_TRY(pq_pages_read(&leaf->pages, &leaf->page, &apart, &bytes, err));
    pl_span *levels = header->type == PQ_DATA_PAGE ? &bytes.span : &apart;
    PL_TRY(read_levels(leaf, false, levels, err));
    PL_TRY(read_levels(leaf, true, levels, err));
    size_t count = values_ahead(leaf, (size_t)header->contents.count);
    if (count == (size_t)header->contents.count)
        PL_REPLACE(&leaf->definitions, NULL);

    if (!count) {
        leaf->is_coded = false;
    } else if (!leaf->is_coded) {
        PL_TRY(decode(leaf, header->contents.encoding, bytes, count, &leaf->values, err));
    } else if (entries && bytes.span.count && (uint8_t)*bytes.span.at <= 32) {
        leaf->codes = (pq_runs){{bytes.span.at + 1, bytes.span.count - 1}, (uint8_t)*bytes.span.at};
        leaf->codes_owner = PL_MOVE(bytes.owner);
    } else {
        return damaged_page(leaf, "dictionary codes", err);
    }
    leaf->values_passed = 0;
    leaf->is_open = true;
    return PLAIT_OK;
}

/* Values */

/* Reads the next `count` codes, or skips them if `out` is NULL. */
static plait_status read_codes(pq_leaf *leaf, size_t count, uint32_t *out, plait_error *err)
{
    if (!PL_DISPATCH(pq_runs_read)(&leaf->codes, count, (uint32_t)stored_entries(leaf), out))
        return damaged_page(leaf, "dictionary codes", err);
    return PLAIT_OK;
}

/* Moves `count` positions on within the open page. */
static plait_status skip(pq_leaf *leaf, size_t count, plait_error *err)
{
    size_t values = values_ahead(leaf, count);
    leaf->position += count;
    leaf->values_passed += values;
    return leaf->is_coded && values ? read_codes(leaf, values, NULL, err) : PLAIT_OK;
}

/* The next `count` values, of which there is at least one. */
static plait_status next_values(pq_leaf *leaf, size_t count, bool may_be_constant, pl_vec **out,
                                plait_error *err)
{
    leaf->values_passed += count;
    if (!leaf->is_coded)
        return pl_vec_slice(leaf->values, leaf->values_passed - count, count, out, err);
    PL_AUTO pl_vec *vec = NULL;
    if (may_be_constant && PL_DISPATCH(pq_runs_skip_repeat)(&leaf->codes, count)) {
        if (leaf->codes.value >= stored_entries(leaf))
            return damaged_page(leaf, "dictionary codes", err);
        PL_TRY(pl_vec_slice(leaf->entries, leaf->codes.value, 1, &vec, err));
        return pl_vec_constant(vec, count, out, err);
    }
    PL_TRY(pl_vec_dictionary(leaf->entries, count, &vec, err));
    PL_TRY(read_codes(leaf, count, vec->codes, err));
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}

plait_status pq_spread_values(const pl_vec *dense, const uint8_t *valid, const pl_buf *owner,
                              size_t count, pl_vec **out, plait_error *err)
{
    const plait_type *type = dense->type;
    uint64_t filler[2] = {0};
    if (pl_uses_nan(type))
        PL_DISPATCH(pl_put_nan)(type->width, (uint8_t[PL_PADDING]){0}, 1, filler);
    PL_TRY(pl_vec_new(type, count, out, err));
    pl_vec *vec = *out;
    PL_DISPATCH(pq_spread)(dense->data, valid, count, type->width, filler, vec->data);
    vec->heap = pl_retain(dense->heap);
    if (!pl_uses_nan(type)) {
        vec->valid = (uint8_t *)valid;
        vec->valid_owner = pl_retain(owner);
    }
    return PLAIT_OK;
}

/* The next `count` rows of the open page. Outside nested columns, definitions are validity. */
static plait_status next_rows(pq_leaf *leaf, size_t count, bool may_be_constant, pl_vec **out,
                              plait_error *err)
{
    const uint8_t *valid = levels_ahead(leaf, leaf->definitions);
    size_t present = values_ahead(leaf, count);
    leaf->position += count;
    if (present == count)
        return next_values(leaf, count, may_be_constant, out, err);
    if (!present && !leaf->is_coded)
        return pl_vec_nulls(type_of(leaf), count, out, err);
    PL_AUTO pl_vec *dense = NULL;
    PL_TRY(next_values(leaf, present, false, &dense, err));
    if (!leaf->is_coded)
        return pq_spread_values(dense, valid, leaf->definitions, count, out, err);

    pl_vec *entries;
    uint32_t missing = (uint32_t)stored_entries(leaf);
    PL_TRY(pq_leaf_entries(leaf, true, &entries, err));
    PL_TRY(pl_vec_dictionary(entries, count, out, err));
    PL_DISPATCH(pq_spread)(dense->codes, valid, count, sizeof missing, &missing, (*out)->codes);
    return PLAIT_OK;
}

/* Keeps the codes if all the pieces have the same entries. */
static plait_status join(const plait_type *type, const pl_vecs *pieces, size_t count, pl_vec **out,
                         plait_error *err)
{
    bool shared = pieces->count > 0;
    for (size_t i = 0; i < pieces->count; i++)
        shared &= pieces->at[i]->encoding == PL_DICTIONARY &&
                  pieces->at[i]->entries == pieces->at[0]->entries;
    if (!shared)
        return pl_vec_concat(type, pieces->at, pieces->count, out, err);
    PL_TRY(pl_vec_dictionary(pieces->at[0]->entries, count, out, err));
    for (size_t i = 0, done = 0; i < pieces->count; done += pieces->at[i++]->length)
        memcpy((*out)->codes + done, pieces->at[i]->codes,
               pieces->at[i]->length * sizeof(uint32_t));
    return PLAIT_OK;
}

static plait_status add_piece(pl_vecs *pieces, const pl_vec *piece, plait_error *err)
{
    PL_TRY(pl_reserve(&pieces->at, pieces->count + 1, sizeof(pl_vec *), err));
    pieces->at[pieces->count++] = pl_retain(piece);
    return PLAIT_OK;
}

/* Where fewer than one row in this many is wanted, its code is unpacked by itself. */
enum { SPARSE_ROWS = 8 };

static plait_status pick_codes(pq_leaf *leaf, const uint32_t *rows, size_t count, size_t span,
                               pl_vec **out, plait_error *err)
{
    PL_AUTO pl_vec *vec = NULL;
    PL_TRY(pl_vec_dictionary(leaf->entries, count, &vec, err));
    if (!PL_DISPATCH(pq_runs_pick)(&leaf->codes, rows, count, (uint32_t)stored_entries(leaf),
                                   vec->codes))
        return damaged_page(leaf, "dictionary codes", err);
    leaf->position += span;
    leaf->values_passed += span;
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}

/* As pq_leaf_read(), but only as many of the rows as lie in the first one's page. */
static plait_status read_in_page(pq_leaf *leaf, uint64_t first, const uint32_t *rows, size_t count,
                                 bool is_first, pl_vec **out, plait_error *err)
{
    uint64_t start = first + (rows ? rows[0] : 0);
    PL_TRY(find_page(leaf, start, err));
    PL_TRY(open_page(leaf, err));
    PL_TRY(skip(leaf, start - leaf->position, err));
    size_t taken = PL_MIN(count, leaf->page_end - start);
    while (rows && first + rows[taken - 1] >= leaf->page_end)
        taken--;
    size_t span = rows ? rows[taken - 1] - rows[0] + 1 : taken;
    leaf->next_row = start + span;
    if (span == taken)
        return next_rows(leaf, span, is_first && taken == count, out, err);

    if (leaf->is_coded && !leaf->definitions && taken * SPARSE_ROWS < span)
        return pick_codes(leaf, rows, taken, span, out, err);

    PL_AUTO pl_vec *all = NULL;
    PL_TRY(next_rows(leaf, span, is_first && taken == count, &all, err));
    if (!rows[0])
        return pl_vec_take(all, rows, taken, out, err);
    PL_TRY(PL_RESERVE(&leaf->scratch, taken, err));
    PL_DISPATCH(pq_rebase)(rows, taken, leaf->scratch);
    return pl_vec_take(all, leaf->scratch, taken, out, err);
}

plait_status pq_leaf_read(pq_leaf *leaf, uint64_t first, const uint32_t *rows, size_t count,
                          pl_vec **out, plait_error *err)
{
    PL_VECS(pieces);
    for (size_t done = 0; done < count;) {
        PL_AUTO pl_vec *piece = NULL;
        PL_TRY(read_in_page(leaf, rows ? first : first + done, rows ? rows + done : NULL,
                            count - done, !done, &piece, err));
        if (piece->length == count) {
            *out = PL_MOVE(piece);
            return PLAIT_OK;
        }
        PL_TRY(add_piece(&pieces, piece, err));
        done += piece->length;
    }
    return join(type_of(leaf), &pieces, count, out, err);
}

/* Leaves of nested columns */

void pq_levels_drop(pq_levels *levels)
{
    pl_free(levels->definitions);
    pl_free(levels->repetitions);
    pl_release(levels->values);
    *levels = (pq_levels){0};
}

/* How many of the page's positions come before row `end`. Counts the rows that start in them. */
static size_t positions_before(pq_leaf *leaf, uint64_t end)
{
    const uint8_t *repetitions = levels_ahead(leaf, leaf->repetitions);
    size_t count = 0;
    for (size_t left = leaf->page_end - leaf->position; count < left; count++) {
        bool starts_row = !repetitions || !repetitions[count];
        if (leaf->next_row + starts_row > end)
            break;
        leaf->next_row += starts_row;
    }
    return count;
}

static plait_status append_levels(uint8_t **levels, size_t at, const uint8_t *from, uint8_t usual,
                                  size_t count, plait_error *err)
{
    PL_TRY(PL_RESERVE(levels, at + count, err));
    if (from)
        memcpy(*levels + at, from, count);
    else
        memset(*levels + at, usual, count);
    return PLAIT_OK;
}

static plait_status copy_levels(pq_leaf *leaf, size_t count, pq_levels *out, pl_vecs *pieces,
                                plait_error *err)
{
    PL_TRY(append_levels(&out->definitions, out->count, levels_ahead(leaf, leaf->definitions),
                         leaf->node->defined, count, err));
    PL_TRY(append_levels(&out->repetitions, out->count, levels_ahead(leaf, leaf->repetitions), 0,
                         count, err));
    size_t present = values_ahead(leaf, count);
    out->count += count;
    leaf->position += count;
    if (!present)
        return PLAIT_OK;
    PL_AUTO pl_vec *piece = NULL;
    PL_TRY(next_values(leaf, present, false, &piece, err));
    return add_piece(pieces, piece, err);
}

/* Reads up to row `end`, or skips if `out` is NULL. A row may carry on into the next page. */
static plait_status advance(pq_leaf *leaf, uint64_t end, pq_levels *out, pl_vecs *pieces,
                            plait_error *err)
{
    while (leaf->position < (uint64_t)leaf->column->chunk.value_count &&
           (leaf->node->repeats || leaf->next_row < end)) {
        PL_TRY(find_page(leaf, leaf->position, err));
        PL_TRY(open_page(leaf, err));
        size_t count = positions_before(leaf, end);
        PL_TRY(out ? copy_levels(leaf, count, out, pieces, err) : skip(leaf, count, err));
        if (leaf->position < leaf->page_end)
            break;
    }
    return leaf->next_row == end ? PLAIT_OK : pq_damaged(err, "it is damaged: rows are missing");
}

plait_status pq_leaf_read_levels(pq_leaf *leaf, uint64_t first, size_t rows, pq_levels *out,
                                 plait_error *err)
{
    if (!leaf->node->repeats) {
        PL_TRY(find_page(leaf, first, err));
        leaf->next_row = leaf->position;
    }
    PL_VECS(pieces);
    if (leaf->next_row < first)
        PL_TRY(advance(leaf, first, NULL, NULL, err));
    PL_TRY(advance(leaf, first + rows, out, &pieces, err));
    return pl_vec_concat(leaf->node->type, pieces.at, pieces.count, &out->values, err);
}
