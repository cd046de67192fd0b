#include "column/args.h"

plait_value *pl_arg(const plait_value *args, const char *key)
{
    plait_value *value = plait_value_find(args, key);
    return pl_is_none(value) ? NULL : value;
}

static plait_status refuse(const char *key, const char *expected, const plait_value *value,
                           plait_error *err)
{
    return pl_fail(err, PLAIT_TYPE, "%s= must be %s, not %s", key, expected, PL_SHOW(value));
}

plait_status pl_arg_bool(const plait_value *args, const char *key, bool *inout, plait_error *err)
{
    const plait_value *value = pl_arg(args, key);
    if (value && value->kind != PLAIT_KIND_BOOL && value->kind != PLAIT_KIND_INT)
        return refuse(key, "True or False", value, err);
    if (value)
        *inout = value->integer != 0;
    return PLAIT_OK;
}

plait_status pl_arg_int(const plait_value *args, const char *key, int64_t *inout, plait_error *err)
{
    const plait_value *value = pl_arg(args, key);
    if (value && value->kind != PLAIT_KIND_INT)
        return refuse(key, "a whole number", value, err);
    if (value)
        *inout = value->integer;
    return PLAIT_OK;
}

plait_status pl_arg_float(const plait_value *args, const char *key, double *inout, plait_error *err)
{
    const plait_value *value = pl_arg(args, key);
    if (value && value->kind != PLAIT_KIND_INT && value->kind != PLAIT_KIND_FLOAT)
        return refuse(key, "a number", value, err);
    if (value)
        *inout = plait_value_float(value);
    return PLAIT_OK;
}

plait_status pl_arg_text(const plait_value *args, const char *key, const char **inout,
                         plait_error *err)
{
    const plait_value *value = pl_arg(args, key);
    if (value && value->kind != PLAIT_KIND_TEXT)
        return refuse(key, "text", value, err);
    if (value)
        *inout = value->text;
    return PLAIT_OK;
}

/* Steps to the next of the space-separated words, and returns its length, less any '!'. The words
 * are too short for the C library's searches to pay. */
static size_t next_word(const char **words, const char **word)
{
    const char *at = *words;
    while (*at == ' ')
        at++;
    for (*word = at; *at > '!';)
        at++;
    *words = at + (*at == '!');
    return (size_t)(at - *word);
}

static bool is_word(const plait_value *value, const char *word, size_t length)
{
    return value->kind == PLAIT_KIND_TEXT && value->count == length &&
           memcmp(value->text, word, length) == 0;
}

static int find_word(const char *words, const plait_value *value)
{
    const char *word;
    for (int position = 0; *words; position++) {
        size_t length = next_word(&words, &word);
        if (is_word(value, word, length))
            return position;
    }
    return -1;
}

plait_status pl_arg_choice(const plait_value *args, const char *key, const char *choices,
                           int *inout, plait_error *err)
{
    const plait_value *value = pl_arg(args, key);
    int position = value ? find_word(choices, value) : *inout;
    if (value && position < 0)
        return pl_fail(err, PLAIT_INVALID, "%s=%s is not one of: %s", key, PL_SHOW(value), choices);
    *inout = position;
    return PLAIT_OK;
}

plait_status pl_map_with(const plait_value *args, const char *key, const void *value,
                         plait_value **out, plait_error *err)
{
    PL_VALUES(items);
    for (size_t i = 0; args && i < args->count; i += 2)
        if (!pl_is_text(args->items[i], key))
            PL_TRY(pl_values_extend(&items, args->items + i, 2, err));
    if (value) {
        PL_AUTO plait_value *name = NULL;
        PL_TRY(plait_build(&name, err, "s", key));
        PL_TRY(pl_values_extend(&items, (const void *[]){name, value}, 2, err));
    }
    return plait_collection(PLAIT_KIND_MAP, items.at, items.count, out, err);
}

plait_status pl_map_set(plait_value **inout, const char *key, const void *value, plait_error *err)
{
    plait_value *changed;
    PL_TRY(pl_map_with(*inout, key, value, &changed, err));
    PL_REPLACE(inout, changed);
    return PLAIT_OK;
}

plait_status pl_as_type(const plait_value *value, plait_type **out, plait_error *err)
{
    if (value && value->kind == PLAIT_KIND_TEXT)
        return plait_type_parse(value->text, out, err);
    if (!value || value->kind != PLAIT_KIND_TYPE)
        return pl_fail(err, PLAIT_TYPE, "%s is not a type", PL_SHOW(value));
    *out = pl_retain(value);
    return PLAIT_OK;
}

plait_status pl_args_check(const plait_value *args, const char *known, const char *what,
                           plait_error *err)
{
    size_t count = args ? args->count : 0;
    for (size_t i = 0; i < count; i += 2)
        if (find_word(known, args->items[i]) < 0)
            return pl_fail(err, PLAIT_UNSUPPORTED, "%s() does not support the argument %s", what,
                           PL_SHOW(args->items[i]));
    while (*known) {
        const char *word;
        size_t length = next_word(&known, &word), i = 0;
        if (word[length] != '!')
            continue;
        while (i < count && !is_word(args->items[i], word, length))
            i += 2;
        if (i == count)
            return pl_fail(err, PLAIT_TYPE, "%s() needs the argument '%.*s'", what, (int)length,
                           word);
    }
    return PLAIT_OK;
}
