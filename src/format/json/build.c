/* Tokens to vectors. A vector takes the tokens that suit its type and is missing in other rows,
 * which is also how each alternative of a mixed column finds its own. */
#include "column/mixed.h"
#include "format/json/survey.h"
#include "kernel/parse.h"

typedef struct building {
    const pl_json_tokens *tokens;
    const void *owner;
    plait_error *err;
} building;

void pl_json_spread(const pl_json_shape *shape, const pl_json_tokens *tokens, const uint32_t *rows,
                    size_t count, uint32_t *out)
{
    const pl_json_token *at = tokens->at;
    memset(out, 0xff, shape->members.count * count * sizeof *out);
    for (size_t row = 0; row < count; row++) {
        uint32_t object = rows[row];
        if (object == PL_NO_ROW || at[object].kind != PL_JSON_OBJECT)
            continue;
        size_t member = 0;
        for (uint32_t key = object + 1; key < at[object].next; key = at[key + 1].next, member++) {
            pl_text name = pl_json_text(tokens, key);
            member = pl_json_find_key(shape, &name, member);
            if (member != SIZE_MAX)
                out[member * count + row] = key + 1;
        }
    }
}

static bool suits(const pl_json_shape *shape, const plait_type *type, pl_json_kind kind)
{
    bool is_number = kind == PL_JSON_INTEGER || kind == PL_JSON_FRACTION;
    if (type == shape->type)
        return kind != PL_JSON_NULL;
    switch (type->id) {
    case PLAIT_BOOL:
        return kind == PL_JSON_BOOL;
    case PLAIT_LIST:
        return kind == PL_JSON_ARRAY;
    case PLAIT_STRUCT:
        return kind == PL_JSON_OBJECT;
    case PLAIT_TEXT:
        for (size_t i = 0; is_number && i < pl_type_field_count(shape->type); i++)
            is_number = !pl_is_numeric(pl_type_field(shape->type, i)) ||
                        pl_type_field(shape->type, i)->id == PLAIT_BOOL;
        return kind == PL_JSON_STRING || is_number;
    default:
        return is_number;
    }
}

static bool read_scalar(const pl_json_shape *shape, const plait_type *type,
                        const pl_json_token *token, const char *text, void *out)
{
    double real;
    pl_parsed_time time;
    if (type->id == PLAIT_TEXT)
        *(pl_text *)out = pl_text_view(text, token->length);
    else if (type->id == PLAIT_BOOL)
        *(uint8_t *)out = *text == 't';
    else if (type->id == PLAIT_FLOAT64)
        return pl_parse_float64(text, token->length, out);
    else if (type->id == PLAIT_UINT64)
        return pl_parse_uint64(text, token->length, out);
    else if (token->kind == PL_JSON_INTEGER)
        return pl_parse_int64(text, token->length, out);
    else if (token->kind == PL_JSON_STRING)
        return pl_json_read_time(shape->date_order, text, token->length, &(pl_date_order){0},
                                 &time) &&
               pl_parsed_ticks(&time, pl_unit_per_second(type->unit), out);
    else if (pl_parse_float64(text, token->length, &real))
        *(int64_t *)out = (int64_t)real;
    else
        return false;
    return true;
}

static plait_status build(const building *job, const pl_json_shape *shape, const plait_type *type,
                          const uint32_t *rows, size_t count, pl_vec **out);

static plait_status fill_scalars(const building *job, const pl_json_shape *shape,
                                 const uint32_t *rows, pl_vec *vec)
{
    for (size_t i = 0; i < vec->length; i++) {
        if (!vec->valid[i])
            continue;
        const pl_json_token *token = &job->tokens->at[rows[i]];
        const char *text = job->tokens->text + token->start;
        if (!read_scalar(shape, vec->type, token, text, (char *)vec->data + i * vec->type->width))
            return pl_fail(job->err, PLAIT_OVERFLOW, "%.*s does not fit %s",
                           (int)PL_MIN(token->length, 40), text, vec->type->name);
    }
    vec->heap = vec->type->id == PLAIT_TEXT ? pl_retain(job->owner) : NULL;
    return PLAIT_OK;
}

static plait_status fill_list(const building *job, const pl_json_shape *shape, const uint32_t *rows,
                              pl_vec *vec)
{
    const pl_json_token *at = job->tokens->at;
    pl_extent *extents = vec->data;
    PL_AUTO_FREE PL_ARRAY(uint32_t) elements = {0};
    for (size_t i = 0; i < vec->length; i++) {
        extents[i].start = (uint32_t)elements.count;
        for (uint32_t each = rows[i] + 1; vec->valid[i] && each < at[rows[i]].next;
             each = at[each].next)
            PL_TRY(PL_PUSH(&elements, each, job->err));
        extents[i].length = (uint32_t)elements.count - extents[i].start;
    }
    return build(job, shape->elements, shape->elements->type, elements.at, elements.count,
                 &vec->children[0]);
}

static plait_status fill_struct(const building *job, const pl_json_shape *shape,
                                const uint32_t *rows, pl_vec *vec)
{
    size_t count = vec->length;
    PL_AUTO_FREE uint32_t *values = NULL;
    PL_TRY(PL_ALLOC(&values, shape->members.count * count, job->err));
    pl_json_spread(shape, job->tokens, rows, count, values);
    for (size_t i = 0; i < shape->members.count; i++) {
        const pl_json_shape *member = &shape->members.at[i];
        PL_TRY(build(job, member, member->type, values + i * count, count, &vec->children[i]));
    }
    return PLAIT_OK;
}

static plait_status build(const building *job, const pl_json_shape *shape, const plait_type *type,
                          const uint32_t *rows, size_t count, pl_vec **out)
{
    PL_AUTO pl_vec *vec = NULL;
    PL_TRY(pl_vec_new(type, count, &vec, job->err));
    PL_TRY(pl_vec_own_valid(vec, job->err));
    memset(vec->data, 0, count * type->width);
    for (size_t i = 0; i < count; i++)
        vec->valid[i] = rows[i] != PL_NO_ROW && suits(shape, type, job->tokens->at[rows[i]].kind);
    uint32_t kinds = shape->kinds & ~(1U << PL_JSON_NULL);
    if (type == shape->type && pl_is_mixed(type) && kinds != 1U << PL_JSON_OBJECT) {
        for (size_t i = 0; i < pl_type_field_count(type); i++)
            PL_TRY(build(job, shape, pl_type_field(type, i), rows, count, &vec->children[i]));
    } else if (type->id == PLAIT_STRUCT) {
        PL_TRY(fill_struct(job, shape, rows, vec));
    } else {
        PL_TRY(type->id == PLAIT_LIST ? fill_list(job, shape, rows, vec)
                                      : fill_scalars(job, shape, rows, vec));
    }
    for (size_t i = 0; shape->ticks_each && i < count; i++)
        ((uint64_t *)vec->data)[i] *= (uint64_t)shape->ticks_each;
    pl_vec_settle_valid(vec);
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}

plait_status pl_json_build(const pl_json_shape *shape, const pl_json_tokens *tokens,
                           const void *owner, const uint32_t *rows, size_t count, pl_vec **out,
                           plait_error *err)
{
    return build(&(building){tokens, owner, err}, shape, shape->type, rows, count, out);
}
