/* Products of matrices, on BLAS. */
#include "array/array.h"
#include "array/engine.h"

#ifdef PL_HAVE_BLAS
#include <cblas.h>

enum { BLOCK_SIDE = 1024, SLAB = 2048 };

/* A matrix as BLAS takes it. */
typedef struct factor {
    pl_tile tile;
    enum CBLAS_TRANSPOSE turned;
    int leading;
} factor;

static bool blas_can_read(factor *self, const pl_region *region, int64_t width)
{
    const int64_t *strides = self->tile.strides + region->rank - 2;
    for (int inner = 1; inner >= 0; inner--) {
        int64_t count = region->along[region->rank - 2 + inner].count;
        int64_t leading =
            region->along[region->rank - 1 - inner].count > 1 ? strides[!inner] / width : count;
        self->turned = inner ? CblasNoTrans : CblasTrans;
        self->leading = (int)leading;
        if ((count == 1 || strides[inner] == width) && leading >= count && leading <= INT32_MAX)
            return true;
    }
    return false;
}

static plait_status fetch_factor(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                 factor *out, plait_error *err)
{
    const pl_array *array = slot->array;
    int64_t width = (int64_t)array->type->width;
    if (pl_array_tile(array) || slot->whole.owner) {
        PL_TRY(pl_fetch(worker, slot, region, &out->tile, err));
        if (blas_can_read(out, region, width))
            return PLAIT_OK;
        PL_REPLACE(&out->tile.owner, NULL);
    }
    pl_order order = pl_order_first(array->order, array->rank, ~PL_ALL_AXES(array->rank - 2));
    PL_TRY(pl_fetch_dense(worker, slot, region, order, &out->tile, err));
    blas_can_read(out, region, width);
    return PLAIT_OK;
}

static void multiply(plait_type_id type, int m, int n, int k, const factor *a, const void *left,
                     const factor *b, const void *right, bool adds, void *out)
{
#define GEMM(name, one, kept)                                                                    \
    name(CblasRowMajor, a->turned, b->turned, m, n, k, one, left, a->leading, right, b->leading, \
         kept, out, n)
    float singles[] = {1, 0, adds, 0};
    double doubles[] = {1, 0, adds, 0};
    /* A product with one column, or the transpose of one with one row. */
    const factor *matrix = n == 1 ? a : b, *vector = n == 1 ? b : a;
    bool turned = (matrix->turned == CblasTrans) == (n == 1);
    int step = (vector->turned == CblasTrans) == (n == 1) ? 1 : vector->leading;
#define GEMV(name)                                                                                \
    name(CblasRowMajor, turned ? CblasTrans : CblasNoTrans, turned ? k : m *n, turned ? m *n : k, \
         1, n == 1 ? left : right, matrix->leading, n == 1 ? right : left, step, adds, out, 1)
    if (!adds && PL_MIN(m, n) == 1) /* scaling by zero would keep a NaN that was there */
        memset(out, 0, pl_type(type)->width * m * n);
    if (PL_MIN(m, n) == 1 && type == PLAIT_FLOAT32)
        GEMV(cblas_sgemv);
    else if (PL_MIN(m, n) == 1 && type == PLAIT_FLOAT64)
        GEMV(cblas_dgemv);
    else if (type == PLAIT_FLOAT32)
        GEMM(cblas_sgemm, 1, adds);
    else if (type == PLAIT_FLOAT64)
        GEMM(cblas_dgemm, 1, adds);
    else if (type == PLAIT_COMPLEX64)
        GEMM(cblas_cgemm, singles, singles + 2);
    else
        GEMM(cblas_zgemm, doubles, doubles + 2);
}

static plait_status fetch_product(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                  pl_tile *out, plait_error *err)
{
    size_t rows = region->rank - 2, columns = rows + 1;
    int64_t depth = slot->inputs[0]->array->shape[columns], extents[PL_MAX_RANK];
    for (size_t axis = 0; axis < region->rank; axis++)
        extents[axis] = axis < rows ? 1 : INT64_MAX;
    pl_order order = pl_c_order(region->rank);
    PL_TRY(pl_tile_new(region, order, slot->array->type->width, out, err));
    for (int64_t done = 0; done < depth; done += SLAB) {
        pl_region left = *region, right = *region;
        left.along[columns] = right.along[rows] = pl_run_of(done, PL_MIN(SLAB, depth - done));
        PL_AUTO factor a = {0};
        PL_AUTO factor b = {0};
        PL_TRY(pl_run_check(worker->run, err));
        PL_TRY(fetch_factor(worker, slot->inputs[0], &left, &a, err));
        PL_TRY(fetch_factor(worker, slot->inputs[1], &right, &b, err));
        pl_walk walk;
        for (pl_walk_start(&walk, region, NULL, extents, order); pl_walk_next(&walk);)
            multiply(slot->array->type->id, (int)region->along[rows].count,
                     (int)region->along[columns].count, (int)left.along[columns].count, &a,
                     pl_tile_at(&a.tile, rows, walk.at).data, &b,
                     pl_tile_at(&b.tile, rows, walk.at).data, done > 0,
                     pl_tile_at(out, rows, walk.at).data);
    }
    return PLAIT_OK;
}

static void demand_product(const pl_array *array, size_t input, pl_demand *inout)
{
    size_t axis = array->rank - 1 - input;
    const pl_edges *blocks = array->blocks.along[axis];
    int64_t first = inout->box.start[axis], last = first + inout->box.count[axis] - 1;
    inout->reads *= (double)(pl_edges_find(blocks, last) - pl_edges_find(blocks, first) + 1);
    inout->box.start[axis] = 0;
    inout->box.count[axis] = pl_array_input(array, input)->shape[axis];
    inout->scattered = true;
}

static plait_status prepare_product(const pl_array *array, void **out, plait_error *err)
{
    openblas_set_num_threads(1);
    return PLAIT_OK;
}

static pl_array *product_node(pl_builder *b, pl_array *left, pl_array *right)
{
    static const pl_array_class class_ = {"matrix product", fetch_product,     demand_product,
                                          prepare_product,  .in_blocks = true, .computes = true};
    if (b->status)
        return pl_stand_in();
    size_t rows = left->rank - 2, columns = rows + 1;
    pl_array draft = {.class_ = &class_,
                      .type = left->type,
                      .rank = left->rank,
                      .chunks = left->chunks,
                      .order = pl_c_order(left->rank)};
    memcpy(draft.shape, left->shape, sizeof draft.shape);
    draft.shape[columns] = right->shape[columns];
    draft.chunks.along[columns] = right->chunks.along[columns];
    int64_t m = draft.shape[rows], n = draft.shape[columns], k = PL_MIN(left->shape[columns], SLAB);
    int64_t side = m * n > 8 * (int64_t)BLOCK_SIDE * BLOCK_SIDE ? BLOCK_SIDE : BLOCK_SIDE / 2;
    pl_cut(b, &draft, PL_AXIS(rows), side, side, &draft.blocks);
    pl_cut(b, &draft, PL_AXIS(columns), side, side, &draft.blocks);
    int64_t together = PL_TASK_SIZE / (m * n + (m + n) * k + 1);
    pl_cut(b, &draft, PL_ALL_AXES(rows), together, together, &draft.blocks);
    if ((double)pl_array_size(&draft) * (double)draft.type->width > PL_STAGE_BYTES)
        draft.grain = draft.blocks;
    return pl_array_new(b, &draft, (pl_array *[]){left, right}, 2, NULL, 0);
}

/* A small result has too few blocks to share out, so long sums are cut into pieces instead. */
static pl_array *blas_product(pl_builder *b, pl_array *left, pl_array *right)
{
    enum { PIECES = 8 };
    size_t rows = left->rank - 2, columns = rows + 1;
    int64_t depth = left->shape[columns];
    if (depth < (int64_t)PIECES * SLAB ||
        pl_array_size(left) / depth * right->shape[columns] > PL_TASK_SIZE)
        return product_node(b, left, right);
    pl_array *sum = NULL;
    for (int64_t piece = 0; piece < PIECES; piece++) {
        int64_t first = depth * piece / PIECES, end = depth * (piece + 1) / PIECES;
        pl_array *part = product_node(b, pl_slice(b, left, columns, first, end),
                                      pl_slice(b, right, rows, first, end));
        sum = sum ? PL_MAP(b, "add(a, b)", sum, part) : part;
    }
    return sum;
}
#endif

pl_array *pl_matrix_product(pl_builder *b, pl_array *left, pl_array *right)
{
    if (b->status)
        return pl_stand_in();
    size_t rows = left->rank - 2, columns = rows + 1;
#ifdef PL_HAVE_BLAS
    if (left->type->id >= PLAIT_FLOAT32 && left->shape[columns])
        return blas_product(b, left, right);
#endif
    pl_array *products = PL_MAP(b, "multiply(a, b)", pl_expand(b, left, columns + 1, 1),
                                pl_expand(b, right, rows, 1));
    return pl_astype(b, pl_reduce(b, products, "sum", PL_AXIS(columns)), left->type);
}
