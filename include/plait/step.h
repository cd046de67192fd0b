/* Steps: the functions that parallel iterators call (see plait/iter.h).
 *
 * A step works on a block of items, so that its loop is compiled with its body and vectorises, for
 * AVX2 and AVX-512 too. Each macro here takes a body for one item, writes the loop, and defines
 * `name` as the step. The body has the `context` given with the step, and one (type, name) pair for
 * each lane of its input:
 *
 *     PLAIT_MAP(product, double, (double, x), (double, y)) { return x * y; }
 */
#ifndef PLAIT_STEP_H
#define PLAIT_STEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <plait/status.h>

PLAIT_BEGIN_DECLS

/* An item has one lane, and one more for each iterator zipped to it. */
#define PLAIT_MAX_LANES 4

/* A block: an array of items for each lane. */
typedef const void *const *plait_lanes;

/* In each of these, `in` has the item size of each lane, and `out` that of the result. */

typedef struct plait_mapper {
    void (*run)(void *context, plait_lanes lanes, size_t count, void *out);
    size_t out, in[PLAIT_MAX_LANES];
} plait_mapper;

/* Its body may be called twice for one item. */
typedef struct plait_predicate {
    /* Copies the items for which it gives `wanted` to `out`, and returns how many. */
    size_t (*keep)(void *context, plait_lanes lanes, size_t count, bool wanted, void *const *out);
    /* Whether there are any such. */
    bool (*any)(void *context, plait_lanes lanes, size_t count, bool wanted);
    size_t in[PLAIT_MAX_LANES];
} plait_predicate;

typedef struct plait_filter_mapper {
    /* Returns how many results it wrote. */
    size_t (*run)(void *context, plait_lanes lanes, size_t count, void *out);
    size_t out, in[PLAIT_MAX_LANES];
} plait_filter_mapper;

/* Where a flat map writes. When `items` is full, it calls `flush` and starts again at `items`. */
typedef struct plait_output {
    void *items, *end;
    void (*flush)(struct plait_output *self);
} plait_output;

typedef struct plait_flat_mapper {
    /* Writes from `next` on, and returns where it stopped. */
    void *(*run)(void *context, plait_lanes lanes, size_t count, plait_output *output, void *next);
    size_t out, in[PLAIT_MAX_LANES];
    /* Adds the results to `*total` without storing them. NULL unless they are numbers. */
    void (*sum)(void *context, plait_lanes lanes, size_t count, void *total);
    bool sums_floats;
} plait_flat_mapper;

typedef struct plait_folder {
    void (*run)(void *context, plait_lanes lanes, size_t count, void *total);
    size_t out, in[PLAIT_MAX_LANES];
} plait_folder;

typedef struct plait_action {
    plait_status (*run)(void *context, plait_lanes lanes, size_t count, plait_error *err);
    size_t in[PLAIT_MAX_LANES];
} plait_action;

/* The body returns the result. */
#define PLAIT_MAP(name, Out, ...)                                                               \
    PLAIT_BODY_(Out, name, (), __VA_ARGS__);                                                    \
    PLAIT_LOOP_(void, name##_run_, (void *context, plait_lanes lanes, size_t count, void *out), \
                (context, lanes, count, out))                                                   \
    {                                                                                           \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                                   \
        for (size_t i = 0; i < count; i++)                                                      \
            ((Out *)out)[i] = PLAIT_APPLY_(name, (), __VA_ARGS__);                              \
    }                                                                                           \
    static const plait_mapper name = {name##_run_, sizeof(Out), PLAIT_SIZES_(__VA_ARGS__)};     \
    PLAIT_BODY_(Out, name, (), __VA_ARGS__)

/* The body returns true or false. */
#define PLAIT_PREDICATE(name, ...)                                                                \
    PLAIT_BODY_(bool, name, (), __VA_ARGS__);                                                     \
    PLAIT_LOOP_(size_t, name##_keep_,                                                             \
                (void *context, plait_lanes lanes, size_t count, bool wanted, void *const *out),  \
                (context, lanes, count, wanted, out))                                             \
    {                                                                                             \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                                     \
        PLAIT_EACH_(PLAIT_KEPT_LANE_, __VA_ARGS__)                                                \
        size_t kept = 0;                                                                          \
        for (size_t i = 0; i < count; i++) {                                                      \
            bool keep = PLAIT_APPLY_(name, (), __VA_ARGS__) == wanted;                            \
            PLAIT_EACH_(PLAIT_KEEP_, __VA_ARGS__)                                                 \
            kept += keep;                                                                         \
        }                                                                                         \
        return kept;                                                                              \
    }                                                                                             \
    PLAIT_LOOP_(bool, name##_any_, (void *context, plait_lanes lanes, size_t count, bool wanted), \
                (context, lanes, count, wanted))                                                  \
    {                                                                                             \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                                     \
        unsigned hits = 0;                                                                        \
        for (size_t i = 0; i < count; i++)                                                        \
            hits += PLAIT_APPLY_(name, (), __VA_ARGS__);                                          \
        return hits != (wanted ? 0 : count);                                                      \
    }                                                                                             \
    static const plait_predicate name = {name##_keep_, name##_any_, PLAIT_SIZES_(__VA_ARGS__)};   \
    PLAIT_BODY_(bool, name, (), __VA_ARGS__)

/* The body sets `*result` and returns true, or returns false to drop the item. */
#define PLAIT_FILTER_MAP(name, Out, ...)                                                           \
    PLAIT_BODY_(bool, name, (, Out * result), __VA_ARGS__);                                        \
    PLAIT_LOOP_(size_t, name##_run_, (void *context, plait_lanes lanes, size_t count, void *out),  \
                (context, lanes, count, out))                                                      \
    {                                                                                              \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                                      \
        size_t kept = 0;                                                                           \
        for (size_t i = 0; i < count; i++)                                                         \
            kept += PLAIT_APPLY_(name, (, (Out *)out + kept), __VA_ARGS__);                        \
        return kept;                                                                               \
    }                                                                                              \
    static const plait_filter_mapper name = {name##_run_, sizeof(Out), PLAIT_SIZES_(__VA_ARGS__)}; \
    PLAIT_BODY_(bool, name, (, Out * result), __VA_ARGS__)

/* The body calls PLAIT_YIELD(result) any number of times. */
#define PLAIT_FLAT_MAP(name, Out, ...)                                                            \
    PLAIT_BODY_(void, name, PLAIT_YIELDING_(Out), __VA_ARGS__);                                   \
    PLAIT_LOOP_(                                                                                  \
        void *, name##_run_,                                                                      \
        (void *context, plait_lanes lanes, size_t count, plait_output *output, void *start),      \
        (context, lanes, count, output, start))                                                   \
    {                                                                                             \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                                     \
        Out *next = (Out *)start;                                                                 \
        Out *end = (Out *)output->end;                                                            \
        for (size_t i = 0; i < count; i++)                                                        \
            PLAIT_APPLY_(name, (, output, &next, end, NULL), __VA_ARGS__);                        \
        return next;                                                                              \
    }                                                                                             \
    PLAIT_LOOP_(void, name##_sum_, (void *context, plait_lanes lanes, size_t count, void *total), \
                (context, lanes, count, total))                                                   \
    {                                                                                             \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                                     \
        struct plait_sums_ sums = {{0}, {0}, 0, 0};                                               \
        for (size_t i = 0; PLAIT_IS_NUMBER_(Out) && i < count; i++)                               \
            PLAIT_APPLY_(name, (, NULL, NULL, NULL, &sums), __VA_ARGS__);                         \
        plait_add_sums_(&sums, total, sizeof(Out), PLAIT_IS_FLOAT_(Out));                         \
    }                                                                                             \
    static const plait_flat_mapper name = {name##_run_, sizeof(Out), PLAIT_SIZES_(__VA_ARGS__),   \
                                           PLAIT_IS_NUMBER_(Out) ? name##_sum_ : NULL,            \
                                           PLAIT_IS_FLOAT_(Out)};                                 \
    PLAIT_BODY_(void, name, PLAIT_YIELDING_(Out), __VA_ARGS__)

#define PLAIT_YIELD(...)                                         \
    do {                                                         \
        __typeof__(*end_) result_ = (__VA_ARGS__);               \
        if (sums_) {                                             \
            PLAIT_ADD_(&sums_->whole, &sums_->real, UINT64_MAX); \
            break;                                               \
        }                                                        \
        **next_ = result_;                                       \
        if (__builtin_expect(++*next_ == end_, 0)) {             \
            output_->flush(output_);                             \
            *next_ = (__typeof__(end_))output_->items;           \
        }                                                        \
    } while (0)

/* Yields the result for each `index`, a new size_t, from 0 up to `count`. It suits a cheap result
 * without side effects: a short run is made as one block of eight, whose spare places repeat the
 * last index, so that no branch depends on its length. */
#define PLAIT_YIELD_EACH(index, count, ...)                                       \
    do {                                                                          \
        size_t yields_ = (count);                                                 \
        if (yields_ - 1 < 8 && (sums_ || end_ - *next_ > 8)) {                    \
            _Pragma("GCC unroll 1") for (size_t place_ = 0; place_ < 8; place_++) \
            {                                                                     \
                size_t index = plait_places_[yields_ - 1][0][place_];             \
                __typeof__(*end_) result_ = (__VA_ARGS__);                        \
                if (sums_)                                                        \
                    PLAIT_ADD_(&sums_->wholes[place_], &sums_->reals[place_],     \
                               plait_places_[yields_ - 1][1][place_]);            \
                else                                                              \
                    (*next_)[place_] = result_;                                   \
            }                                                                     \
            if (!sums_)                                                           \
                *next_ += yields_;                                                \
        } else {                                                                  \
            for (size_t index = 0; index < yields_; index++)                      \
                PLAIT_YIELD(__VA_ARGS__);                                         \
        }                                                                         \
    } while (0)

/* The body returns `total` with the item added. To reduce with it, give it one lane of type Out. */
#define PLAIT_FOLD(name, Out, ...)                                                                \
    PLAIT_BODY_(Out, name, (, Out total), __VA_ARGS__);                                           \
    PLAIT_LOOP_(void, name##_run_, (void *context, plait_lanes lanes, size_t count, void *inout), \
                (context, lanes, count, inout))                                                   \
    {                                                                                             \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                                     \
        Out total = *(Out *)inout;                                                                \
        for (size_t i = 0; i < count; i++)                                                        \
            total = PLAIT_APPLY_(name, (, total), __VA_ARGS__);                                   \
        *(Out *)inout = total;                                                                    \
    }                                                                                             \
    static const plait_folder name = {name##_run_, sizeof(Out), PLAIT_SIZES_(__VA_ARGS__)};       \
    PLAIT_BODY_(Out, name, (, Out total), __VA_ARGS__)

/* The body returns nothing. */
#define PLAIT_ACTION(name, ...)                                                \
    PLAIT_BODY_(void, name, (), __VA_ARGS__);                                  \
    PLAIT_LOOP_(plait_status, name##_run_,                                     \
                (void *context, plait_lanes lanes, size_t count,               \
                 plait_error *err __attribute__((unused))),                    \
                (context, lanes, count, err))                                  \
    {                                                                          \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                  \
        for (size_t i = 0; i < count; i++)                                     \
            PLAIT_APPLY_(name, (), __VA_ARGS__);                               \
        return PLAIT_OK;                                                       \
    }                                                                          \
    static const plait_action name = {name##_run_, PLAIT_SIZES_(__VA_ARGS__)}; \
    PLAIT_BODY_(void, name, (), __VA_ARGS__)

/* The body returns PLAIT_OK, or plait_fail(err, ...) to stop the loop. */
#define PLAIT_TRY_ACTION(name, ...)                                                 \
    PLAIT_BODY_(plait_status, name, (, plait_error * err), __VA_ARGS__);            \
    PLAIT_LOOP_(plait_status, name##_run_,                                          \
                (void *context, plait_lanes lanes, size_t count, plait_error *err), \
                (context, lanes, count, err))                                       \
    {                                                                               \
        PLAIT_EACH_(PLAIT_LANE_, __VA_ARGS__)                                       \
        plait_status status = PLAIT_OK;                                             \
        for (size_t i = 0; i < count && status == PLAIT_OK; i++)                    \
            status = PLAIT_APPLY_(name, (, err), __VA_ARGS__);                      \
        return status;                                                              \
    }                                                                               \
    static const plait_action name = {name##_run_, PLAIT_SIZES_(__VA_ARGS__)};      \
    PLAIT_BODY_(plait_status, name, (, plait_error * err __attribute__((unused))), __VA_ARGS__)

/* Private from here on. `extra` is further parameters or arguments, each after a comma. */
#define PLAIT_BODY_(Result, name, extra, ...)                 \
    static inline __attribute__((always_inline))              \
    Result name##_body_(void *context __attribute__((unused)) \
                        PLAIT_EACH_(PLAIT_PARAMETER_, __VA_ARGS__) PLAIT_OPEN_ extra)
#define PLAIT_APPLY_(name, extra, ...) \
    name##_body_(context PLAIT_EACH_(PLAIT_ARGUMENT_, __VA_ARGS__) PLAIT_OPEN_ extra)

/* A flat map's body either stores its results or, given `sums_`, adds them up. */
#define PLAIT_YIELDING_(Out) \
    (, plait_output * output_, Out * *next_, Out * end_, struct plait_sums_ * sums_)
#define PLAIT_IS_FLOAT_(Type) (__builtin_classify_type(*(Type *)0) == __builtin_classify_type(0.0))
#define PLAIT_IS_NUMBER_(Type)                   \
    ((sizeof(Type) == 4 || sizeof(Type) == 8) && \
     (PLAIT_IS_FLOAT_(Type) || __builtin_classify_type(*(Type *)0) == __builtin_classify_type(0)))
#define PLAIT_ADD_(whole, real, mask) \
    plait_add_(whole, real, &result_, sizeof result_, PLAIT_IS_FLOAT_(__typeof__(result_)), mask)

/* For each place of a block of eight, and for single results. */
struct plait_sums_ {
    uint64_t wholes[8];
    double reals[8];
    uint64_t whole;
    double real;
};

/* For a run of 1 to 8 results, the index in each place, and a mask of the places that count. */
#define PLAIT_PLACES_(f, n)                                                    \
    {                                                                          \
        f(0, n), f(1, n), f(2, n), f(3, n), f(4, n), f(5, n), f(6, n), f(7, n) \
    }
#define PLAIT_INDEX_(place, n) ((place) < (n) ? (place) : (n)-1)
#define PLAIT_MASK_(place, n) ((place) < (n) ? UINT64_MAX : 0)
#define PLAIT_RUN_(n)                                                 \
    {                                                                 \
        PLAIT_PLACES_(PLAIT_INDEX_, n), PLAIT_PLACES_(PLAIT_MASK_, n) \
    }
static const uint64_t plait_places_[8][2][8] __attribute__((aligned(64), unused)) = {
    PLAIT_RUN_(1), PLAIT_RUN_(2), PLAIT_RUN_(3), PLAIT_RUN_(4),
    PLAIT_RUN_(5), PLAIT_RUN_(6), PLAIT_RUN_(7), PLAIT_RUN_(8)};

/* These take numbers as bytes, since a body that yields structs must compile too. */
static inline __attribute__((always_inline)) void plait_add_(uint64_t *whole, double *real,
                                                             const void *result, size_t size,
                                                             bool is_float, uint64_t mask)
{
    uint32_t narrow = 0;
    uint64_t wide = 0;
    float single;
    double number;
    __builtin_memcpy(size == 4 ? (void *)&narrow : (void *)&wide, result,
                     size == 4 || size == 8 ? size : 0);
    narrow &= (uint32_t)mask;
    wide &= mask;
    __builtin_memcpy(&single, &narrow, 4);
    __builtin_memcpy(&number, &wide, 8);
    if (is_float)
        *real += size == 4 ? single : number;
    else
        *whole += size == 4 ? narrow : wide;
}

static inline __attribute__((always_inline)) void
plait_add_sums_(const struct plait_sums_ *sums, void *total, size_t size, bool is_float)
{
    uint64_t whole = sums->whole;
    double real = sums->real;
    for (size_t place = 0; place < 8; place++) {
        whole += sums->wholes[place];
        real += sums->reals[place];
    }
    if (is_float && size == 4)
        *(float *)total += (float)real;
    else if (is_float)
        *(double *)total += real;
    else if (size == 4)
        *(uint32_t *)total += (uint32_t)whole;
    else
        *(uint64_t *)total += whole;
}

/* AVX-512 brings fused multiply-adds, which would make a body's answers depend on the processor, so
 * it is used only where the compiler can turn them off for one function. Processors older than
 * VBMI2 slow their clocks for it. */
#if __GNUC__ >= 12 && !defined(__clang__)
#define PLAIT_AVX512_ target("avx512dq,avx512vl,avx512bw"), optimize("fp-contract=off")
#define PLAIT_HAS_AVX512_ __builtin_cpu_supports("avx512vbmi2")
#else
#define PLAIT_AVX512_ unused
#define PLAIT_HAS_AVX512_ 0
#endif

/* Defines `name`, which runs the loop that follows as compiled for the best instruction set. */
#if defined(__x86_64__) && !defined(__AVX2__)
#define PLAIT_LOOP_(Result, name, parameters, arguments)                                       \
    static inline __attribute__((always_inline)) Result name##loop_ parameters;                \
    __attribute__((target("avx2"))) static Result name##avx2_ parameters                       \
    {                                                                                          \
        return name##loop_ arguments;                                                          \
    }                                                                                          \
    __attribute__((PLAIT_AVX512_)) static Result name##avx512_ parameters                      \
    {                                                                                          \
        return name##loop_ arguments;                                                          \
    }                                                                                          \
    static Result name parameters                                                              \
    {                                                                                          \
        if (PLAIT_HAS_AVX512_)                                                                 \
            return name##avx512_ arguments;                                                    \
        return __builtin_cpu_supports("avx2") ? name##avx2_ arguments : name##loop_ arguments; \
    }                                                                                          \
    static inline __attribute__((always_inline)) Result name##loop_ parameters
#else
#define PLAIT_LOOP_(Result, name, parameters, arguments) static Result name parameters
#endif

#define PLAIT_SIZES_(...)                     \
    {                                         \
        PLAIT_EACH_(PLAIT_SIZE_, __VA_ARGS__) \
    }

#define PLAIT_PARAMETER_(n, Type, name) , Type name __attribute__((unused))
#define PLAIT_ARGUMENT_(n, Type, name) , lane_##n[i]
#define PLAIT_SIZE_(n, Type, name) sizeof(Type),
#define PLAIT_LANE_(n, Type, name) Type const *lane_##n = (Type const *)lanes[n];
#define PLAIT_KEPT_LANE_(n, Type, name) Type *kept_##n = (Type *)out[n];
#define PLAIT_KEEP_(n, Type, name) kept_##n[kept] = lane_##n[i];

#define PLAIT_EACH_(f, ...) \
    PLAIT_FIFTH_(__VA_ARGS__, PLAIT_4_, PLAIT_3_, PLAIT_2_, PLAIT_1_, 0)(f, __VA_ARGS__)
#define PLAIT_FIFTH_(a, b, c, d, fifth, ...) fifth
#define PLAIT_1_(f, a) PLAIT_WITH_(f, 0, PLAIT_OPEN_ a)
#define PLAIT_2_(f, a, b) PLAIT_1_(f, a) PLAIT_WITH_(f, 1, PLAIT_OPEN_ b)
#define PLAIT_3_(f, a, b, c) PLAIT_2_(f, a, b) PLAIT_WITH_(f, 2, PLAIT_OPEN_ c)
#define PLAIT_4_(f, a, b, c, d) PLAIT_3_(f, a, b, c) PLAIT_WITH_(f, 3, PLAIT_OPEN_ d)
#define PLAIT_WITH_(f, ...) f(__VA_ARGS__)
#define PLAIT_OPEN_(...) __VA_ARGS__

PLAIT_END_DECLS
#endif
