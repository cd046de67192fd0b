/* The methods that read and write Zarr. */
#include "format/zarr/zarr.h"
#include "array/variables.h"

static pl_array *read_zarr(pl_builder *b, const plait_value *args)
{
    const char *path = pl_text_arg(b, args, "path", "");
    const char *component = pl_text_arg(b, args, "component", NULL);
    pl_variable *variable = NULL;
    if (!b->status)
        pl_ok(b, pl_zarr_open(path, component, args, &variable, b->err));
    return pl_read_variable(b, pl_own(b, variable), pl_flag_arg(b, args, "decode"));
}

/* Computes the arrays together, each into its target, and then commits them. */
static plait_value *write_all(pl_builder *b, pl_array **arrays, pl_variable *const *targets,
                              size_t count)
{
    for (size_t i = 0; !b->status && i < count; i++) {
        const pl_stored_array *stored = &targets[i]->stored;
        arrays[i] = pl_array_write(b, pl_astype(b, arrays[i], stored->type), stored);
    }
    if (!b->status)
        pl_arrays_persist(b, arrays, count);
    for (size_t i = 0; !b->status && i < count; i++)
        pl_ok(b, pl_zarr_commit(targets[i], b->err));
    return &pl_none;
}

static plait_value *to_zarr(pl_builder *b, const plait_value *args)
{
    pl_array *x = pl_array_arg(b, args, "x");
    pl_grid chunks = pl_arg(args, "chunks")
                         ? pl_chunks_of(b, pl_arg(args, "chunks"), x->rank, x->shape)
                         : x->chunks;
    pl_zarr_options options = {(int)pl_int_arg(b, args, "zarr_format", 0),
                               pl_text_arg(b, args, "compressor", "zstd"),
                               pl_flag_arg(b, args, "overwrite")};
    const char *path = pl_text_arg(b, args, "path", "");
    const char *component = pl_text_arg(b, args, "component", NULL);
    if (b->status)
        return NULL;
    pl_stored_array like = {.type = x->type, .rank = x->rank};
    for (size_t axis = 0; axis < x->rank; axis++) {
        like.shape[axis] = x->shape[axis];
        const pl_edges *edges = chunks.along[axis];
        like.chunk[axis] = edges ? pl_edges_longest(edges) : PL_MAX(x->shape[axis], 1);
    }
    pl_variable *target = NULL;
    pl_ok(b, pl_zarr_create(path, component, &like, &options, args, &target, b->err));
    target = pl_own(b, target);
    return write_all(b, &x, &target, 1);
}

static plait_value *store_zarr(pl_builder *b, const plait_value *args)
{
    size_t count;
    pl_array **arrays = pl_arrays_arg(b, args, "arrays", &count);
    pl_variable **targets = pl_scratch(b, count, sizeof(void *));
    for (size_t i = 0; !b->status && i < count; i++) {
        const plait_value *path = plait_value_item(pl_arg(args, "path"), i);
        const plait_value *start = plait_value_item(pl_arg(args, "starts"), i);
        pl_box box = {0};
        if (!path || path->kind != PLAIT_KIND_TEXT || !start ||
            pl_integers_of(b, start, box.start) != arrays[i]->rank) {
            pl_refuse(b, PLAIT_INVALID, "each array needs a path, and a start along each axis");
            break;
        }
        memcpy(box.count, arrays[i]->shape, sizeof box.count);
        pl_ok(b, pl_zarr_update(path->text, arrays[i]->rank, &box, args, &targets[i], b->err));
        targets[i] = pl_own(b, targets[i]);
    }
    return write_all(b, arrays, targets, count);
}

static plait_value *zarr_variables(pl_builder *b, const plait_value *args)
{
    const char *path = pl_text_arg(b, args, "path", "");
    PL_VALUES(names);
    pl_ok(b, pl_zarr_list(path, args, &names, b->err));
    return pl_describe_variables(b, &names, NULL, path, args);
}

const pl_array_method pl_array_zarr_methods[] = {
    {"read_zarr", "path! component decode " PL_STORE_ARGUMENTS, read_zarr,
     "A Zarr array, masked and scaled if decode=True."},
    {"to_zarr", "x! path! component chunks zarr_format compressor overwrite " PL_STORE_ARGUMENTS,
     NULL, "Writes a new Zarr array.", to_zarr},
    {"store_zarr", "arrays! path! starts! " PL_STORE_ARGUMENTS, NULL,
     "Writes each array over whole chunks of a Zarr array that exists.", store_zarr},
    {"zarr_variables", "path! " PL_STORE_ARGUMENTS, NULL,
     "As netcdf_variables(), for a Zarr group or array.", zarr_variables},
    {0},
};
