#include "exchange/splitters.h"

#include "column/rows.h"
#include "exchange/numbers.h"
#include "exchange/sort_loops.h"

enum { BLOCK_ROWS = 256, CELLS_PER_SPLITTER = 8 };

/* One key of some rows, ready for comparing. */
typedef struct field {
    pl_vec *values;
    const uint8_t *present; /* or NULL */
    const int64_t *ranks;   /* NULL for text and decimals */
    void *scratch;
    bool descending, missing_first;
} field;

typedef struct fields {
    field *at;
    size_t count;
} fields;

struct pl_splitters {
    pl_ref ref;
    fields keys;
    pl_vec *positions;
    size_t count;
    uint64_t *leads; /* and then `window` more, of the greatest word */
    bool exact;      /* equal leads mean equal keys */
    /* The leads' span in equal cells, each with its first splitter and fewer than `window`. */
    uint32_t *cell_starts;
    uint64_t least, last_cell;
    int cell_shift;
    size_t window;  /* a power of two */
    pl_span prefix; /* what the first key of every splitter starts with, and leads leave out */
};

static void drop_fields(fields *keys)
{
    for (size_t k = 0; keys->at && k < keys->count; k++) {
        pl_release(keys->at[k].values);
        pl_free(keys->at[k].scratch);
    }
    pl_free(keys->at);
}
#define FIELDS(name) __attribute__((cleanup(drop_fields))) fields name = {0}

static plait_status add_field(fields *keys, const pl_vec *values, bool descending,
                              bool missing_first, plait_error *err)
{
    PL_TRY(PL_PUSH(keys, ((field){.descending = descending, .missing_first = missing_first}), err));
    field *key = &keys->at[keys->count - 1];
    size_t rank_bytes = values->type->width <= 8 ? values->length * sizeof(int64_t) : 0;
    key->values = pl_retain(values);
    PL_TRY(pl_alloc(&key->scratch, rank_bytes + values->length, 1, err));
    if (rank_bytes)
        key->ranks = PL_DISPATCH(pl_load_ranks)(values, key->scratch);
    key->present = pl_load_presence(values, (uint8_t *)key->scratch + rank_bytes);
    return PLAIT_OK;
}

PL_INLINE const void *wide_element(const field *key, size_t row)
{
    const pl_vec *flat = pl_vec_locate(key->values, &row);
    return (const pl_text *)flat->data + row;
}

PL_INLINE __int128 decimal_at(const field *key, size_t row)
{
    __int128 number;
    memcpy(&number, wide_element(key, row), sizeof number);
    return number;
}

PL_INLINE bool is_present(const field *key, size_t row)
{
    return !key->present || key->present[row];
}

PL_INLINE int compare_field(const field *a, size_t i, const field *b, size_t j)
{
    int order = is_present(b, j) - is_present(a, i);
    if (order || !is_present(a, i))
        return a->missing_first ? -order : order;
    if (a->ranks)
        order = (a->ranks[i] > b->ranks[j]) - (a->ranks[i] < b->ranks[j]);
    else if (pl_is_textual(a->values->type))
        order = pl_text_compare(wide_element(a, i), wide_element(b, j));
    else
        order = (decimal_at(a, i) > decimal_at(b, j)) - (decimal_at(a, i) < decimal_at(b, j));
    return a->descending ? -order : order;
}

PL_INLINE int compare(const fields *a, size_t i, const fields *b, size_t j)
{
    int order = 0;
    for (size_t k = 0; !order && k < a->count; k++)
        order = compare_field(&a->at[k], i, &b->at[k], j);
    return order;
}

PL_INLINE uint64_t text_lead(const pl_text *text, pl_span prefix)
{
    const char *data = pl_text_data(text);
    int order = prefix.count ? memcmp(data, prefix.at, PL_MIN(text->length, prefix.count)) : 0;
    if (order || text->length <= prefix.count)
        return order > 0 ? UINT64_MAX : 0;
    size_t length = text->length - prefix.count;
    uint64_t bytes;
    memcpy(&bytes, data + prefix.count, sizeof bytes);
    return __builtin_bswap64(length < 8 ? bytes & ((UINT64_C(1) << 8 * length) - 1) : bytes);
}

/* `bounds` gets words that no lead lies outside. */
static void find_leads(const field *key, pl_span prefix, size_t first, size_t count,
                       uint64_t *restrict out, uint64_t bounds[2])
{
    uint64_t flip = key->descending ? UINT64_MAX : 0, missing = key->missing_first ? 0 : UINT64_MAX;
    if (key->ranks) {
        PL_DISPATCH(pl_leads_of_ranks)
        (key->ranks + first, key->present ? key->present + first : NULL, count,
         flip ^ (uint64_t)INT64_MIN, missing, out, bounds);
        return;
    }
    bounds[0] = 0;
    bounds[1] = UINT64_MAX;
    if (pl_is_textual(key->values->type)) {
        for (size_t i = 0; i < count; i++)
            out[i] = text_lead(wide_element(key, first + i), prefix) ^ flip;
    } else {
        for (size_t i = 0; i < count; i++) {
            int64_t clamped =
                (int64_t)PL_MAX(PL_MIN(decimal_at(key, first + i), INT64_MAX), INT64_MIN);
            out[i] = (uint64_t)(clamped ^ INT64_MIN) ^ flip;
        }
    }
    for (size_t i = 0; key->present && i < count; i++)
        out[i] = key->present[first + i] ? out[i] : missing;
}

static pl_span common_prefix(const field *key)
{
    pl_span prefix = {0};
    for (size_t i = 0; pl_is_textual(key->values->type) && i < key->values->length; i++) {
        if (!is_present(key, i))
            continue;
        const pl_text *text = wide_element(key, i);
        const char *data = pl_text_data(text);
        size_t shared = prefix.at ? 0 : text->length;
        while (shared < PL_MIN(prefix.count, text->length) && prefix.at[shared] == data[shared])
            shared++;
        prefix = (pl_span){data, shared};
    }
    return prefix;
}

static void destroy_splitters(void *splitters)
{
    pl_splitters *self = splitters;
    drop_fields(&self->keys);
    pl_release(self->positions);
    pl_free(self->leads);
    pl_free(self->cell_starts);
}

/* Whether the key is one number, and no value has the lead of a missing one. */
static bool leads_are_exact(const fields *keys)
{
    const field *key = keys->at;
    int64_t bounds[2] = {0};
    if (keys->count > 1 || !key->ranks)
        return false;
    if (!pl_is_float(key->values->type))
        PL_DISPATCH(pl_integer_range)(key->ranks, key->present, key->values->length, bounds);
    return bounds[0] > INT64_MIN && bounds[1] < INT64_MAX;
}

PL_INLINE size_t cell_of(const pl_splitters *self, uint64_t lead)
{
    return PL_MIN((PL_MAX(lead, self->least) - self->least) >> self->cell_shift, self->last_cell);
}

static plait_status cut_cells(pl_splitters *self, plait_error *err)
{
    size_t first = 0, end = self->count;
    while (first < end && !self->leads[first])
        first++;
    while (first < end && self->leads[end - 1] == UINT64_MAX)
        end--;
    self->least = first < end ? self->leads[first] : 0;
    uint64_t span = first < end ? self->leads[end - 1] - self->least : 0;
    self->last_cell = CELLS_PER_SPLITTER * self->count + 1;
    while (span >> self->cell_shift > self->last_cell)
        self->cell_shift++;
    PL_TRY(PL_ALLOC(&self->cell_starts, self->last_cell + 1, err));
    self->window = 1;
    for (size_t cell = 0, next = 0; cell <= self->last_cell; cell++) {
        self->cell_starts[cell] = (uint32_t)next;
        while (next < self->count && cell_of(self, self->leads[next]) == cell)
            next++;
        while (self->window <= next - self->cell_starts[cell])
            self->window *= 2;
    }
    return PLAIT_OK;
}

plait_status pl_splitters_new(pl_ordering ordering, pl_vec *const *keys, const pl_vec *positions,
                              pl_splitters **out, plait_error *err)
{
    PL_AUTO pl_splitters *self = NULL;
    assert(ordering.count);
    PL_TRY(PL_REF_NEW(&self, destroy_splitters, err));
    for (size_t k = 0; k < ordering.count; k++)
        PL_TRY(add_field(&self->keys, keys[k], ordering.by[k].descending,
                         ordering.by[k].missing_first, err));
    self->positions = pl_retain(positions);
    self->count = keys[0]->length;
    self->exact = leads_are_exact(&self->keys);
    size_t room = 3 * self->count + 1;
    PL_TRY(PL_ALLOC(&self->leads, room, err));
    memset(self->leads, 0xff, room * sizeof *self->leads);
    self->prefix = common_prefix(self->keys.at);
    find_leads(self->keys.at, self->prefix, 0, self->count, self->leads, (uint64_t[2]){0});
    PL_TRY(cut_cells(self, err));
    *out = PL_MOVE(self);
    return PLAIT_OK;
}

bool pl_splitters_tie(const pl_splitters *splitters, size_t one, size_t other)
{
    return compare(&splitters->keys, one, &splitters->keys, other) == 0;
}

/* Counts the `bars` below each of eight leads at once, so that their loads overlap. Each bar is its
 * splitter's lead, or one less. */
PL_INLINE void search_leads(const pl_splitters *self, const uint64_t *bars, const uint64_t *leads,
                            uint32_t *out)
{
    size_t below[8];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        below[i] = self->cell_starts[cell_of(self, leads[i])];
    for (size_t step = self->window / 2; step; step /= 2) {
        const uint64_t *probes = bars + step - 1;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            below[i] += step & -(size_t)(probes[below[i]] < leads[i]);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        out[i] = (uint32_t)below[i];
}

PL_INLINE bool precedes(const pl_splitters *self, const fields *keys, size_t row, size_t position,
                        size_t splitter)
{
    int order = compare(keys, row, &self->keys, splitter);
    return order < 0 || (!order && self->positions &&
                         position < ((const uint64_t *)self->positions->data)[splitter]);
}

/* Searches the splitters from `low` on, the first of which has the row's lead. */
static uint32_t settle_tie(const pl_splitters *self, const fields *keys, size_t row,
                           size_t position, size_t low)
{
    size_t reach = 1;
    while (low + reach < self->count && self->leads[low + reach] == self->leads[low])
        reach *= 2;
    for (size_t high = PL_MIN(low + reach, self->count); low < high;) {
        size_t middle = (low + high) / 2;
        if (precedes(self, keys, row, position, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}

/* With exact leads, ties go by position alone. A splitter that lies before all of some rows then
 * acts as one of a smaller lead, and the few among the rows are counted one by one. */
typedef struct tie_breaks {
    uint64_t *bars;
    uint32_t lowest; /* splitters before the rows whose lead cannot be made smaller */
    PL_ARRAY(uint32_t) among;
} tie_breaks;

static void drop_tie_breaks(tie_breaks *ties)
{
    pl_free(ties->bars);
    pl_free(ties->among.at);
}

static plait_status find_tie_breaks(const pl_splitters *self, size_t position, size_t rows,
                                    tie_breaks *out, plait_error *err)
{
    const uint64_t *positions = self->positions ? self->positions->data : NULL;
    PL_TRY(PL_ALLOC(&out->bars, self->count + self->window, err));
    memcpy(out->bars, self->leads, (self->count + self->window) * sizeof *out->bars);
    for (uint32_t i = 0; i < self->count; i++) {
        bool before = !positions || positions[i] <= position;
        out->lowest += before && !out->bars[i];
        out->bars[i] -= before && out->bars[i];
        if (!before && positions[i] < position + rows)
            PL_TRY(PL_PUSH(&out->among, i, err));
    }
    return PLAIT_OK;
}

static void break_ties(const pl_splitters *self, const tie_breaks *ties, const uint64_t *leads,
                       size_t position, size_t count, uint32_t *below)
{
    for (size_t i = 0; ties->lowest && i < count; i++)
        below[i] = PL_MAX(below[i], ties->lowest);
    for (size_t each = 0; each < ties->among.count; each++) {
        uint64_t lead = self->leads[ties->among.at[each]];
        size_t from = ((const uint64_t *)self->positions->data)[ties->among.at[each]];
        for (size_t i = PL_MAX(from, position) - position; i < count; i++)
            below[i] += leads[i] == lead;
    }
}

plait_status pl_splitters_assign(const pl_splitters *splitters, pl_vec *const *keys,
                                 size_t position, uint32_t *ranges, plait_error *err)
{
    const pl_splitters self = *splitters;
    FIELDS(own);
    __attribute__((cleanup(drop_tie_breaks))) tie_breaks ties = {0};
    assert(self.keys.count);
    for (size_t k = 0; k < self.keys.count; k++)
        PL_TRY(add_field(&own, keys[k], self.keys.at[k].descending, self.keys.at[k].missing_first,
                         err));
    size_t rows = keys[0]->length;
    if (self.exact && leads_are_exact(&own))
        PL_TRY(find_tie_breaks(splitters, position, rows, &ties, err));
    uint64_t leads[BLOCK_ROWS] = {0}, bounds[8] = {0};
    uint32_t below[BLOCK_ROWS];
    for (size_t first = 0; first < rows; first += BLOCK_ROWS) {
        size_t count = PL_MIN(rows - first, (size_t)BLOCK_ROWS);
        find_leads(own.at, self.prefix, first, count, leads, bounds);
        search_leads(&self, self.leads, bounds, below);
        if (self.leads[below[0]] > bounds[1]) { /* no splitter falls among these rows */
            PL_DISPATCH(pl_fill)(sizeof *below, below, count, ranges + first);
            continue;
        }
        for (size_t i = 0; i < count; i += 8)
            search_leads(&self, ties.bars ? ties.bars : self.leads, leads + i, below + i);
        if (ties.bars)
            break_ties(splitters, &ties, leads, position + first, count, below);
        for (size_t i = 0; !ties.bars && i < count; i++)
            if (self.leads[below[i]] == leads[i])
                below[i] = settle_tie(splitters, &own, first + i, position + first + i, below[i]);
        memcpy(ranges + first, below, count * sizeof *below);
    }
    return PLAIT_OK;
}

plait_status pl_note_trend(const pl_vec *values, pl_trend *trend, plait_error *err)
{
    FIELDS(key);
    PL_TRY(add_field(&key, values, false, false, err));
    for (size_t i = 1; i < values->length; i++) {
        int order = compare_field(key.at, i - 1, key.at, i);
        trend->rises |= order < 0;
        trend->falls |= order > 0;
    }
    return PLAIT_OK;
}
