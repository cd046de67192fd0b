#include "column/value.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/system.h"
#include "column/vec.h"

#define STATIC_VALUE(kind_, number)                                                    \
    {                                                                                  \
        .kind = (kind_), .hash = {(kind_), 0x57a71c00 + (number)}, .integer = (number) \
    }

plait_value pl_none = STATIC_VALUE(PLAIT_KIND_NONE, 0);
plait_value pl_false = STATIC_VALUE(PLAIT_KIND_BOOL, 0);
plait_value pl_true = STATIC_VALUE(PLAIT_KIND_BOOL, 1);
plait_value pl_empty_list = STATIC_VALUE(PLAIT_KIND_LIST, 0);
plait_value pl_empty_map = STATIC_VALUE(PLAIT_KIND_MAP, 0);

pl_hash pl_hash_bytes(const void *data, size_t size, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (pl_hash){hash.low64, hash.high64};
}

plait_status pl_value_new(void *out, size_t size, plait_kind kind, void (*destroy)(void *),
                          plait_error *err)
{
    plait_value *value;
    PL_TRY(pl_ref_new(&value, size, destroy, err));
    value->kind = kind;
    value->hash.low = kind;
    memcpy(out, &value, sizeof(void *));
    return PLAIT_OK;
}

static void absorb_hash(plait_value *value, pl_hash hash)
{
    value->hash = pl_hash_bytes((pl_hash[]){value->hash, hash}, 2 * sizeof hash, 0);
}

void pl_value_absorb(plait_value *value, const void *part)
{
    const plait_value *other = part ? part : &pl_none;
    absorb_hash(value, other->hash);
    value->height = PL_MAX(value->height, other->height + 1);
}

void pl_value_absorb_bytes(plait_value *value, const void *data, size_t size)
{
    absorb_hash(value, pl_hash_bytes(data, size, 0));
}

/* Plans move between processes, so a counter alone would not tell values apart. */
static uint64_t this_process;

static void name_process(void)
{
    double identity[] = {(double)getpid(), pl_now()};
    this_process = pl_hash_bytes(identity, sizeof identity, this_process).low;
}

__attribute__((constructor)) static void name_each_process(void)
{
    name_process();
    pthread_atfork(NULL, NULL, name_process);
}

void pl_value_make_unique(plait_value *value)
{
    static atomic_uint_fast64_t made;
    absorb_hash(value, (pl_hash){this_process, made++});
}

void *plait_retain(const void *value)
{
    return pl_retain(value);
}

void plait_release(const void *value)
{
    pl_release(value);
}

/* Numbers and text */

static plait_status make_number(plait_kind kind, const void *bits, plait_value **out,
                                plait_error *err)
{
    PL_TRY(PL_VALUE_NEW(out, kind, NULL, err));
    memcpy(&(*out)->integer, bits, sizeof(int64_t));
    (*out)->hash = pl_hash_bytes(bits, sizeof(int64_t), kind);
    return PLAIT_OK;
}

static plait_status make_text(plait_kind kind, const char *text, size_t length, plait_value **out,
                              plait_error *err)
{
    PL_TRY(pl_value_new(out, sizeof **out + length + 1, kind, NULL, err));
    char *copy = (char *)(*out + 1);
    if (length)
        memcpy(copy, text, length);
    (*out)->text = copy;
    (*out)->count = length;
    (*out)->hash = pl_hash_bytes(copy, length, kind);
    return PLAIT_OK;
}

/* Collections */

static void destroy_collection(void *self)
{
    plait_value *value = self;
    pl_release_each(value->items, value->count);
}

plait_status plait_collection(plait_kind kind, plait_value *const *items, size_t count,
                              plait_value **out, plait_error *err)
{
    if (!pl_is_collection(&(plait_value){.kind = kind}) || (kind == PLAIT_KIND_MAP && count % 2))
        return pl_fail(err, PLAIT_INVALID, "a collection is a list, a tuple, or a map of pairs");
    if (count == 0 && kind != PLAIT_KIND_TUPLE) {
        *out = kind == PLAIT_KIND_LIST ? &pl_empty_list : &pl_empty_map;
        return PLAIT_OK;
    }
    plait_value *value;
    PL_TRY(pl_value_new(&value, sizeof *value + count * sizeof(void *), kind, destroy_collection,
                        err));
    value->items = (plait_value **)(value + 1);
    value->count = count;
    pl_hash hashes[64];
    for (size_t first = 0; first < count; first += PL_COUNT(hashes)) {
        size_t group = PL_MIN(count - first, PL_COUNT(hashes));
        for (size_t i = 0; i < group; i++) {
            plait_value *item = items[first + i] ? pl_retain(items[first + i]) : &pl_none;
            value->items[first + i] = item;
            value->height = PL_MAX(value->height, item->height + 1);
            hashes[i] = item->hash;
        }
        pl_value_absorb_bytes(value, hashes, group * sizeof *hashes);
    }
    *out = value;
    return PLAIT_OK;
}

plait_status pl_list(const void *items, size_t count, plait_value **out, plait_error *err)
{
    return plait_collection(PLAIT_KIND_LIST, items, count, out, err);
}

plait_status pl_as_list(const plait_value *value, plait_value **out, plait_error *err)
{
    if (value && value->kind == PLAIT_KIND_LIST) {
        *out = pl_retain(value);
        return PLAIT_OK;
    }
    return pl_list(&value, !pl_is_none(value), out, err);
}

size_t pl_list_find(const plait_value *list, const void *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (pl_same(list->items[i], item))
            return i;
    return SIZE_MAX;
}

plait_value *pl_map_get(const plait_value *map, const plait_value *key)
{
    for (size_t i = 0; map && map->kind == PLAIT_KIND_MAP && i < map->count; i += 2)
        if (pl_same(map->items[i], key))
            return map->items[i + 1];
    return NULL;
}

/* Building from a format */

static plait_status build(const char **format, va_list *args, plait_value **out, plait_error *err);

static void skip_separators(const char **format)
{
    while (**format == ' ' || **format == ',' || **format == ':')
        ++*format;
}

static plait_status build_collection(plait_kind kind, char end, const char **format, va_list *args,
                                     plait_value **out, plait_error *err)
{
    PL_VALUES(items);
    for (skip_separators(format); **format != end; skip_separators(format)) {
        PL_AUTO plait_value *item = NULL;
        PL_TRY(build(format, args, &item, err));
        PL_TRY(pl_values_add(&items, item, err));
    }
    ++*format;
    return plait_collection(kind, items.at, items.count, out, err);
}

static plait_status build(const char **format, va_list *args, plait_value **out, plait_error *err)
{
    char letter = *(*format)++;
    switch (letter) {
    case 'n':
        *out = &pl_none;
        return PLAIT_OK;
    case 'b':
        *out = va_arg(*args, int) ? &pl_true : &pl_false;
        return PLAIT_OK;
    case 'i':
        return make_number(PLAIT_KIND_INT, &(int64_t){va_arg(*args, int)}, out, err);
    case 'l':
        return make_number(PLAIT_KIND_INT, &(int64_t){va_arg(*args, int64_t)}, out, err);
    case 'z':
        return make_number(PLAIT_KIND_INT, &(int64_t){(int64_t)va_arg(*args, size_t)}, out, err);
    case 'f':
        return make_number(PLAIT_KIND_FLOAT, &(double){va_arg(*args, double)}, out, err);
    case 's': {
        const char *text = va_arg(*args, const char *);
        if (text)
            return make_text(PLAIT_KIND_TEXT, text, strlen(text), out, err);
        *out = &pl_none;
        return PLAIT_OK;
    }
    case 't':
    case 'y': {
        const char *text = va_arg(*args, const char *);
        return make_text(letter == 't' ? PLAIT_KIND_TEXT : PLAIT_KIND_BYTES, text,
                         va_arg(*args, size_t), out, err);
    }
    case 'v': {
        const plait_value *value = va_arg(*args, const plait_value *);
        *out = value ? pl_retain(value) : &pl_none;
        return PLAIT_OK;
    }
    case '[':
        return build_collection(PLAIT_KIND_LIST, ']', format, args, out, err);
    case '(':
        return build_collection(PLAIT_KIND_TUPLE, ')', format, args, out, err);
    case '{':
        return build_collection(PLAIT_KIND_MAP, '}', format, args, out, err);
    default:
        return pl_fail(err, PLAIT_INVALID, "a value's format has %s",
                       letter ? "an unknown letter" : "an unclosed bracket, or is empty");
    }
}

plait_status plait_build(plait_value **out, plait_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    plait_status status = build(&format, &args, out, err);
    va_end(args);
    return status;
}

/* Vectors and hosts */

static void destroy_vector(void *self)
{
    pl_release(((plait_value *)self)->vector);
}

plait_status pl_value_of_vec(plait_kind kind, const pl_vec *vector, plait_value **out,
                             plait_error *err)
{
    PL_AUTO plait_value *value = NULL;
    PL_AUTO pl_vec *flat = NULL;
    PL_TRY(PL_VALUE_NEW(&value, kind, destroy_vector, err));
    PL_TRY(pl_vec_flatten(vector, &flat, err));
    PL_TRY(pl_vec_compact(flat, &value->vector, err));
    pl_value_absorb(value, vector->type);
    if (vector->type->id == PLAIT_OBJECT) {
        pl_value_make_unique(value);
    } else {
        PL_AUTO_FREE pl_bytes bytes = {0};
        PL_TRY(pl_vec_write(flat, &bytes, err));
        pl_value_absorb_bytes(value, bytes.at, bytes.count);
    }
    *out = PL_MOVE(value);
    return PLAIT_OK;
}

typedef struct host {
    plait_value value;
    const plait_host_class *class_;
    void *object;
} host;

static void destroy_host(void *self)
{
    host *held = self;
    if (held->class_->release)
        held->class_->release(held->object);
}

plait_status plait_host(const plait_host_class *class_, void *object, const plait_value *token,
                        plait_value **out, plait_error *err)
{
    host *held;
    PL_TRY(PL_VALUE_NEW(&held, PLAIT_KIND_HOST, destroy_host, err));
    held->class_ = class_;
    held->object = object;
    if (token)
        pl_value_absorb(&held->value, token);
    else
        pl_value_make_unique(&held->value);
    *out = &held->value;
    return PLAIT_OK;
}

void *plait_host_object(const plait_value *value, const plait_host_class *class_)
{
    const host *held = (const host *)value;
    return value->kind == PLAIT_KIND_HOST && held->class_ == class_ ? held->object : NULL;
}

const plait_host_class *plait_host_class_of(const plait_value *value)
{
    return value && value->kind == PLAIT_KIND_HOST ? ((const host *)value)->class_ : NULL;
}

plait_status plait_host_call(const plait_value *function, const plait_value *args,
                             plait_value **out, plait_error *err)
{
    const plait_host_class *class_ = plait_host_class_of(function);
    if (!class_ || !class_->call)
        return pl_fail(err, PLAIT_TYPE, "%s is not a function", PL_SHOW(function));
    plait_value *result = &pl_none;
    plait_error failure;
    failure.message[0] = '\0';
    plait_status status = class_->call(((const host *)function)->object, args, &result, &failure);
    if (status != PLAIT_OK)
        return pl_fail(err, status, "%s",
                       *failure.message ? failure.message : plait_status_text(status));
    *out = result;
    return PLAIT_OK;
}

/* Reading */

plait_kind plait_value_kind(const plait_value *value)
{
    return value->kind;
}

bool plait_value_equal(const plait_value *a, const plait_value *b)
{
    return pl_same(a, b);
}

const void *plait_value_token(const plait_value *value)
{
    return &value->hash;
}

int64_t plait_value_int(const plait_value *value)
{
    return value->kind == PLAIT_KIND_BOOL || value->kind == PLAIT_KIND_INT ? value->integer : 0;
}

double plait_value_float(const plait_value *value)
{
    if (value->kind == PLAIT_KIND_INT)
        return (double)value->integer;
    return value->kind == PLAIT_KIND_FLOAT ? value->real : NAN;
}

const char *plait_value_text(const plait_value *value)
{
    return value->kind == PLAIT_KIND_TEXT || value->kind == PLAIT_KIND_BYTES ? value->text : NULL;
}

size_t plait_value_count(const plait_value *value)
{
    return value->count;
}

plait_value *plait_value_item(const plait_value *value, size_t position)
{
    return pl_is_collection(value) && position < value->count ? value->items[position] : NULL;
}

bool pl_is_text(const plait_value *value, const char *text)
{
    return value && value->kind == PLAIT_KIND_TEXT && strcmp(value->text, text) == 0 &&
           strlen(text) == value->count;
}

plait_value *plait_value_find(const plait_value *map, const char *key)
{
    for (size_t i = 0; map && map->kind == PLAIT_KIND_MAP && i < map->count; i += 2)
        if (map->items[i]->kind == PLAIT_KIND_TEXT && *map->items[i]->text == *key &&
            pl_is_text(map->items[i], key))
            return map->items[i + 1];
    return NULL;
}
