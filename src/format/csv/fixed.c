/* Columns that are not given are found as in pandas, from the gaps that the first lines share.
 * Unlike there, a later value that is wider is not cut: it may reach into a gap. */
#include "format/csv/fixed.h"

enum { SAMPLE_BYTES = 1 << 20, LONGEST_LINE = PL_FILTER_CHUNK / 4 };

/* In characters. */
typedef struct extent {
    size_t start, end;
} extent;

typedef struct rewriter {
    const pl_csv_options *options;
    PL_ARRAY(extent) columns;
    bool inferred;
    int64_t number; /* of the next line, from 0 */
    /* The current line: where each character starts, and one more place for its end. */
    const char *text;
    uint32_t *places;
    size_t length;
} rewriter;

static void drop_rewriter(rewriter *self)
{
    pl_free(self->columns.at);
    pl_free(self->places);
}

static bool is_blank(const rewriter *self, size_t position)
{
    if (position >= self->length)
        return true;
    char c = self->text[self->places[position]];
    return c == ' ' || c == '\t' || c == '\r' || c == self->options->fixed.filler;
}

static bool is_all_blank(const rewriter *self, extent range)
{
    while (range.start < PL_MIN(range.end, self->length) && is_blank(self, range.start))
        range.start++;
    return range.start >= PL_MIN(range.end, self->length);
}

/* Makes the first line of `*in` the current one; a comment or a skipped line is empty. Returns how
 * many bytes it takes, or 0 if its end is still to come. */
static size_t load_line(rewriter *self, pl_span in, bool is_last)
{
    const char *end = memchr(in.at, '\n', in.count);
    if (!end && !is_last)
        return 0;
    size_t size = end ? (size_t)(end - in.at) : in.count;
    size_t first = !self->number && size >= 3 && memcmp(in.at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    const char *comment = memchr(in.at, self->options->fixed.comment, size);
    size_t used = pl_csv_skips(self->options->skiprows, self->number) ? 0
                  : comment                                           ? (size_t)(comment - in.at)
                                                                      : size;
    self->text = in.at;
    self->length = 0;
    for (size_t i = first; i < PL_MIN(used, LONGEST_LINE); i++) {
        self->places[self->length] = (uint32_t)i;
        self->length += (in.at[i] & 0xc0) != 0x80;
    }
    self->places[self->length] = (uint32_t)PL_MIN(used, LONGEST_LINE);
    return size + (end != NULL);
}

static plait_status infer_columns(rewriter *self, const pl_file *file, plait_error *err)
{
    PL_FILE_CURSOR(cursor);
    PL_AUTO pl_buf *sample = NULL;
    PL_AUTO_FREE bool *filled = NULL;
    PL_TRY(pl_file_read(&cursor, file, 0, PL_MIN(file->size, SAMPLE_BYTES), &sample, err));
    PL_TRY(PL_NEW(&filled, LONGEST_LINE + 1, err));
    pl_span in = {sample->data, sample->size};
    for (int64_t seen = 0; in.count && seen < self->options->fixed.sample_lines; self->number++) {
        size_t size = load_line(self, in, true);
        for (size_t i = 0; i < self->length; i++)
            filled[i] |= !is_blank(self, i);
        seen += self->length > 0;
        in = (pl_span){in.at + size, in.count - size};
    }
    self->number = 0;
    self->inferred = true;
    for (size_t i = 0; i < LONGEST_LINE; i++) {
        if (filled[i] && (!i || !filled[i - 1]))
            PL_TRY(PL_PUSH(&self->columns, ((extent){i}), err));
        if (filled[i])
            self->columns.at[self->columns.count - 1].end = i + 1;
    }
    if (self->columns.count) {
        self->columns.at[0].start = 0;
        self->columns.at[self->columns.count - 1].end = SIZE_MAX;
    }
    return PLAIT_OK;
}

static bool read_position(const plait_value *value, size_t otherwise, size_t *out)
{
    *out = pl_is_none(value) ? otherwise : (size_t)plait_value_int(value);
    return pl_is_none(value) || (value->kind == PLAIT_KIND_INT && value->integer >= 0);
}

static plait_status list_columns(rewriter *self, plait_error *err)
{
    const plait_value *widths = self->options->fixed.widths,
                      *given = widths ?: self->options->fixed.extents;
    bool valid = pl_is_sequence(given) && given->count && given->count < LONGEST_LINE / 4;
    extent column = {0};
    for (size_t i = 0; valid && i < given->count; i++) {
        const plait_value *item = given->items[i];
        size_t width = 0;
        if (widths) {
            valid = read_position(item, 0, &width) && width < LONGEST_LINE;
            column = (extent){column.end, column.end + width};
        } else {
            valid = pl_is_sequence(item) && item->count == 2 &&
                    read_position(item->items[0], 0, &column.start) &&
                    read_position(item->items[1], SIZE_MAX, &column.end);
        }
        PL_TRY(PL_PUSH(&self->columns, column, err));
    }
    return valid ? PLAIT_OK
                 : pl_fail(err, PLAIT_INVALID, "%s must be a list of %s, not %s",
                           widths ? "widths" : "colspecs", widths ? "counts" : "pairs of positions",
                           PL_SHOW(given));
}

/* Takes in what touches an inferred column on either side. False if that runs into the next. */
static bool widen(const rewriter *self, size_t column, size_t *previous_end, extent *range)
{
    bool is_last = column + 1 == self->columns.count;
    size_t limit = is_last ? SIZE_MAX : self->columns.at[column + 1].start;
    while (range->start > *previous_end && !is_blank(self, range->start - 1))
        range->start--;
    while (range->end < limit && !is_blank(self, range->end) && !is_blank(self, range->end - 1))
        range->end++;
    bool is_clear = is_all_blank(self, (extent){*previous_end, range->start}) &&
                    (is_last || range->end < limit || is_blank(self, limit));
    *previous_end = range->end;
    return is_clear;
}

/* Returns NULL if the field would pass `limit`. */
static char *put_field(const rewriter *self, extent range, char *out, const char *limit)
{
    range.end = PL_MIN(range.end, self->length);
    while (range.start < range.end && is_blank(self, range.start))
        range.start++;
    while (range.start < range.end && is_blank(self, range.end - 1))
        range.end--;
    size_t first = range.start < range.end ? self->places[range.start] : 0;
    size_t end = range.start < range.end ? self->places[range.end] : 0;
    if (2 * (end - first) + 3 > (size_t)(limit - out))
        return NULL;
    *out++ = '"';
    for (size_t i = first; i < end; i++) {
        out[0] = out[1] = self->text[i];
        out += 1 + (self->text[i] == '"');
    }
    *out++ = '"';
    *out++ = ',';
    return out;
}

/* Leaves `*inout` NULL if the line would pass `limit`. */
static plait_status put_line(const rewriter *self, char **inout, const char *limit,
                             plait_error *err)
{
    if (is_all_blank(self, (extent){0, SIZE_MAX}) || !self->columns.count) {
        *inout = *inout < limit ? mempcpy(*inout, "\n", 1) : NULL;
        return PLAIT_OK;
    }
    for (size_t i = 0, previous_end = 0; *inout && i < self->columns.count; i++) {
        extent range = self->columns.at[i];
        if (self->inferred && !widen(self, i, &previous_end, &range) && !self->options->skipfooter)
            return pl_fail(err, PLAIT_CORRUPT,
                           "line %" PRId64 " has text between the columns of the first lines; pass "
                           "colspecs=, widths= or a larger infer_nrows=",
                           self->number + 1);
        *inout = put_field(self, range, *inout, limit);
    }
    if (*inout)
        (*inout)[-1] = '\n';
    return PLAIT_OK;
}

static plait_status rewrite(void *state, pl_filter_step *io, plait_error *err)
{
    rewriter *self = state;
    for (; io->in.count; self->number++) {
        size_t size = load_line(self, io->in, io->is_last);
        char *end = io->out + io->written;
        if (size)
            PL_TRY(put_line(self, &end, io->out + PL_FILTER_CHUNK, err));
        if ((size ?: io->in.count) > LONGEST_LINE || (!end && !io->written))
            return pl_fail(err, PLAIT_UNSUPPORTED, "line %" PRId64 " is longer than %d bytes",
                           self->number + 1, LONGEST_LINE);
        if (!size || !end)
            break;
        io->in = (pl_span){io->in.at + size, io->in.count - size};
        io->written = (size_t)(end - io->out);
    }
    return PLAIT_OK;
}

plait_status pl_csv_from_fixed(const pl_csv_options *options, pl_filtering *job, plait_error *err)
{
    __attribute__((cleanup(drop_rewriter))) rewriter self = {options};
    PL_TRY(PL_ALLOC(&self.places, LONGEST_LINE + 1, err));
    PL_TRY(!options->fixed.widths && pl_is_text(options->fixed.extents, "infer")
               ? infer_columns(&self, job->file, err)
               : list_columns(&self, err));
    return pl_filter(job, rewrite, &self, err);
}
