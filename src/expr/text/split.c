/* Text to lists of views of its parts. */
#include "expr/text/text.h"

/* The parts of a batch's rows, end to end. */
typedef struct parts {
    pl_buf *texts;
    size_t count, room;
    PL_ARRAY(uint32_t) missing;

    pl_matches matches;
    pl_span word;
    size_t groups;
    int64_t limit; /* on the number of splits; negative for none */
} parts;

static void parts_drop(parts *self)
{
    pl_release(self->texts);
    pl_free(self->missing.at);
}

static plait_status grow(parts *self, size_t room, plait_error *err)
{
    if (room >= UINT32_MAX)
        return pl_fail(err, PLAIT_OVERFLOW, "the text has too many parts");
    pl_buf *larger;
    PL_TRY(pl_buf_new(room, sizeof(pl_text), &larger, err));
    if (self->count)
        memcpy(larger->data, self->texts->data, self->count * sizeof(pl_text));
    PL_REPLACE(&self->texts, larger);
    self->room = room;
    return PLAIT_OK;
}

PL_INLINE plait_status add(parts *self, pl_span text, plait_error *err)
{
    if (PL_UNLIKELY(self->count == self->room))
        PL_TRY(grow(self, 2 * self->room, err));
    ((pl_text *)self->texts->data)[self->count++] = pl_span_view(text);
    return PLAIT_OK;
}

/* Adds each group of the latest match. One that took no part is missing, or else empty. */
static plait_status add_groups(parts *self, bool or_missing, plait_error *err)
{
    for (size_t i = 1; i <= self->groups; i++) {
        pl_span group = pl_matches_group(&self->matches, i);
        if (!group.at && or_missing)
            PL_TRY(PL_PUSH(&self->missing, (uint32_t)self->count, err));
        PL_TRY(add(self, group.at ? group : (pl_span){self->matches.text.at, 0}, err));
    }
    return PLAIT_OK;
}

static void reverse_from(parts *self, size_t first)
{
    pl_text *texts = (pl_text *)self->texts->data;
    for (size_t last = self->count; first + 1 < last; first++) {
        pl_text swapped = texts[first];
        texts[first] = texts[--last];
        texts[last] = swapped;
    }
}

typedef plait_status cut_fn(parts *self, pl_span text, plait_error *err);

PL_INLINE plait_status split_at_byte(parts *self, pl_span text, plait_error *err)
{
    size_t from = 0;
    int64_t left = self->limit;
    for (size_t i = 0; i < text.count && left; i += PL_LANES) {
        uint32_t found = pl_lane_bits(pl_lanes_at(text.at + i) == (int8_t)*self->matches.word.at);
        for (found &= pl_first_lanes(text.count - i); found && left; found &= found - 1, left--) {
            size_t place = i + (size_t)__builtin_ctz(found);
            PL_TRY(add(self, pl_span_part(text, from, place), err));
            from = place + 1;
        }
    }
    return add(self, pl_span_part(text, from, text.count), err);
}

static plait_status split_at_pattern(parts *self, pl_span text, plait_error *err)
{
    size_t from = 0;
    pl_matches_restart(&self->matches, text);
    for (int64_t left = self->limit; left; left--) {
        PL_TRY(pl_matches_next(&self->matches, err));
        if (!self->matches.found)
            break;
        PL_TRY(add(self, pl_span_part(text, from, self->matches.start), err));
        PL_TRY(add_groups(self, true, err));
        from = self->matches.end;
    }
    return add(self, pl_span_part(text, from, text.count), err);
}

static plait_status split_from_right(parts *self, pl_span text, plait_error *err)
{
    size_t first = self->count, place;
    pl_span word = self->matches.word;
    for (int64_t left = self->limit; left && (place = pl_find_last(text, word)) != SIZE_MAX;
         left--) {
        PL_TRY(add(self, pl_span_part(text, place + word.count, text.count), err));
        text.count = place;
    }
    PL_TRY(add(self, text, err));
    reverse_from(self, first);
    return PLAIT_OK;
}

/* From `at`, passes the characters that are white space, or those that are not. */
PL_INLINE size_t pass(pl_span text, size_t at, bool space, bool forward)
{
    for (size_t next = at; at != (forward ? text.count : 0); at = next)
        if (pl_is_space(forward ? pl_next_character(text, &next)
                                : pl_previous_character(text, &next)) != space)
            break;
    return at;
}

PL_INLINE plait_status split_words(parts *self, pl_span text, bool forward, plait_error *err)
{
    size_t at = forward ? 0 : text.count, end = text.count - at;
    for (int64_t left = self->limit; (at = pass(text, at, true, forward)) != end; left--) {
        size_t start = at;
        at = left ? pass(text, at, false, forward) : end;
        PL_TRY(add(self, pl_span_part(text, PL_MIN(start, at), PL_MAX(start, at)), err));
    }
    return PLAIT_OK;
}

static plait_status split_at_spaces(parts *self, pl_span text, plait_error *err)
{
    return split_words(self, text, true, err);
}

static plait_status split_at_last_spaces(parts *self, pl_span text, plait_error *err)
{
    size_t first = self->count;
    PL_TRY(split_words(self, text, false, err));
    reverse_from(self, first);
    return PLAIT_OK;
}

/* With `limit` set, around the last separator. */
static plait_status partition(parts *self, pl_span text, plait_error *err)
{
    size_t start = self->limit ? pl_find_last(text, self->word) : pl_find(text, 0, self->word);
    size_t end = start + self->word.count;
    if (start == SIZE_MAX)
        start = end = self->limit ? 0 : text.count;
    PL_TRY(add(self, pl_span_part(text, 0, start), err));
    PL_TRY(add(self, pl_span_part(text, start, end), err));
    return add(self, pl_span_part(text, end, text.count), err);
}

static plait_status extract(parts *self, pl_span text, plait_error *err)
{
    pl_matches_restart(&self->matches, text);
    PL_TRY(pl_matches_next(&self->matches, err));
    return self->matches.found ? add_groups(self, true, err) : PLAIT_OK;
}

static plait_status find_all(parts *self, pl_span text, plait_error *err)
{
    for (pl_matches_restart(&self->matches, text);;) {
        PL_TRY(pl_matches_next(&self->matches, err));
        if (!self->matches.found)
            return PLAIT_OK;
        PL_TRY(self->groups ? add_groups(self, false, err)
                            : add(self, pl_matches_group(&self->matches, 0), err));
    }
}

/* Gives `lists` the parts as its child. Where it holds lists of lists, each has one part for each
 * group. */
static plait_status adopt(const parts *self, const pl_vec *source, pl_vec *lists, plait_error *err)
{
    const plait_type *inner = pl_type_field(lists->type, 0);
    if (inner->id == PLAIT_LIST) {
        uint32_t groups = (uint32_t)self->groups;
        pl_extent *extents = lists->data;
        for (size_t i = 0; i < lists->length; i++)
            extents[i] = (pl_extent){extents[i].start / groups, extents[i].length / groups};
        PL_TRY(pl_vec_new(inner, self->count / groups, &lists->children[0], err));
        lists = lists->children[0];
        for (uint32_t i = 0; i < lists->length; i++)
            ((pl_extent *)lists->data)[i] = (pl_extent){i * groups, groups};
    }
    PL_TRY(pl_vec_wrap(pl_type_field(lists->type, 0), self->count, self->texts->data, self->texts,
                       &lists->children[0], err));
    pl_vec *texts = lists->children[0];
    PL_REPLACE(&texts->heap, pl_retain(source->heap));
    if (self->missing.count)
        PL_TRY(pl_vec_own_valid(texts, err));
    for (size_t i = 0; i < self->missing.count; i++)
        texts->valid[self->missing.at[i]] = 0;
    return PLAIT_OK;
}

PL_INLINE plait_status cut_rows(const pl_operands *in, cut_fn *cut, parts *self, pl_vec **out,
                                plait_error *err)
{
    PL_AUTO pl_vec *result = NULL;
    PL_TRY(pl_result_new(in, &result, err));
    PL_TRY(grow(self, 3 * in->rows + 1, err));
    for (size_t i = 0; i < in->rows; i++) {
        size_t first = self->count;
        if (pl_row_is_valid(result, i))
            PL_TRY(cut(self, pl_row_text(in->args[0], i), err));
        ((pl_extent *)result->data)[i] =
            (pl_extent){(uint32_t)first, (uint32_t)(self->count - first)};
    }
    PL_TRY(adopt(self, in->args[0], result, err));
    *out = PL_MOVE(result);
    return PLAIT_OK;
}

enum { SPLIT, RSPLIT, PARTITION, RPARTITION, EXTRACT, FIND_ALL };

static int op_of(const pl_function *function)
{
    return function->op & ~PL_LITERAL_PATTERN;
}

static plait_status cut_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    static const char space[PL_PADDING] = " ";
    __attribute__((cleanup(parts_drop))) parts self = {0};
    int op = op_of(in->call->function);
    int64_t limit = pl_int_option(in->call->options, "n", -1);
    self.limit = op == PARTITION ? 0 : limit > 0 ? limit : -1;
    self.word = pl_text_option(in->call->options, "sep", space);
    if (in->prepared) {
        PL_TRY(pl_matches_for(in, &self.matches, err));
        self.groups = pl_pattern_groups(in->prepared);
    }
    if (op == SPLIT && self.matches.word.count == 1)
        return cut_rows(in, split_at_byte, &self, out, err);
    cut_fn *cuts[] = {in->prepared ? split_at_pattern : split_at_spaces,
                      in->prepared ? split_from_right : split_at_last_spaces,
                      partition,
                      partition,
                      extract,
                      find_all};
    return cut_rows(in, cuts[op], &self, out, err);
}

static plait_status cut_rule(pl_typing *call, plait_error *err)
{
    int op = op_of(call->function);
    PL_TRY(pl_text_returns(call, PLAIT_LIST, err));
    const plait_value *pattern = pl_arg(call->options, "pat"),
                      *separator = pl_arg(call->options, "sep");
    if (op == SPLIT && pattern && pattern->kind == PLAIT_KIND_TEXT &&
        !pl_arg(call->options, "regex")) {
        bool regex = pl_count_characters(pl_text_option(call->options, "pat", "")) != 1;
        PL_TRY(pl_map_set(&call->options, "regex", regex ? &pl_true : &pl_false, err));
    }
    size_t groups = 0;
    if (pattern || op >= EXTRACT)
        PL_TRY(pl_check_pattern(call, &groups, err));
    if (pattern && !pl_int_option(call->options, "regex", op != RSPLIT))
        separator = pattern;
    if (separator && !separator->count)
        return pl_fail(err, PLAIT_INVALID, "the separator is empty");
    if (op == EXTRACT && !groups)
        return pl_fail(err, PLAIT_INVALID, "the pattern contains no capture groups");
    if (op != FIND_ALL || groups < 2)
        return PLAIT_OK;
    PL_AUTO plait_type *inner = PL_MOVE(call->type);
    PL_AUTO plait_value *fields = NULL;
    PL_TRY(pl_list(&inner, 1, &fields, err));
    return pl_type_new(&(plait_type){.id = PLAIT_LIST, .fields = fields, .ordered = true},
                       &call->type, err);
}

#define CUT(name, options, op, help)                                                  \
    {                                                                                 \
        "str." name, "x", options, cut_rule, cut_kernel, help, op, pl_prepare_pattern \
    }

const pl_function pl_text_split_functions[] = {
    CUT("split", "pat n regex flags", SPLIT,
        "The parts between the first n separators, or white space."),
    CUT("rsplit", "pat n", RSPLIT | PL_LITERAL_PATTERN,
        "The parts between the last n separators, or white space."),
    CUT("partition", "sep", PARTITION, "What precedes the first separator, it, and what follows."),
    CUT("rpartition", "sep", RPARTITION, "What precedes the last separator, it, and what follows."),
    CUT("extract", "pat! flags", EXTRACT, "The groups of the first match; none if there is none."),
    CUT("findall", "pat! flags", FIND_ALL, "Every match, or its groups if the pattern has any."),
    {0},
};
