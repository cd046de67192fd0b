/* Frames: what users hold. A frame is a view, made of a node that says which rows there are and an
 * expression for each column and index level. */
#pragma once

#include <plait/frame.h>

#include "column/args.h"
#include "frame/node.h"

typedef enum pl_shape {
    PL_TABLE,
    PL_SERIES, /* one column, whose label is its name */
    PL_INDEX,  /* no columns */
    PL_SCALAR, /* one column over the one row of pl_unit_node(), and no index */
} pl_shape;

static inline const char *pl_shape_name(pl_shape shape)
{
    static const char *const names[] = {"table", "series", "index", "scalar"};
    return names[shape];
}

/* Borrowed parts, from which pl_frame_new() makes a frame: copy a frame's, and change some. */
typedef struct pl_view {
    pl_shape shape;
    pl_node *rows;
    plait_value *labels, *columns;    /* LISTs of equal length: any values, and expressions */
    plait_value *index_names, *index; /* likewise; NULL gives the default index, the row numbers */
    plait_value *label_names;         /* LIST with a name for each level of the labels, or NULL */
    plait_value *divisions;           /* NULL, or as frame/order/divisions.h says */
    plait_type *label_type; /* NULL, or that of the values from which a pivot made the labels */
} pl_view;

struct plait_frame {
    plait_value value;
    pl_view view;
    /* The call that made it. Plans are serialised as these, and rebuilt from them when a guessed
     * type proves wrong. NULL in the frames that a method makes on its way to its result. */
    const struct pl_method *method;
    plait_value *args;
    bool provisional;           /* some of its types are guesses */
    bool unsettled;             /* and a source may have yet to confirm them */
    bool hopeful;               /* it rests on a call of pl_call_hope() */
    unsigned deferred, pending; /* the pl_deferral bits of that call, and of all that led to it */
    _Atomic uint64_t checked_epoch;   /* the pl_source_epoch() at which it was last current */
    _Atomic(plait_frame *) successor; /* itself under the types known since then, or NULL */
};

plait_status pl_frame_new(const pl_view *view, plait_value **out, plait_error *err);

/* The frame that `value` is, or NULL. */
static inline plait_frame *pl_as_frame(const plait_value *value)
{
    return value && value->kind == PLAIT_KIND_FRAME ? (plait_frame *)value : NULL;
}

static inline pl_expr *pl_view_column(const pl_view *view, size_t position)
{
    return (pl_expr *)view->columns->items[position];
}

/* The position of the one column labelled `label`. PLAIT_KEY lists what there is. */
plait_status pl_view_find(const pl_view *view, const plait_value *label, size_t *out,
                          plait_error *err);
/* The column or else the index level called `label`, borrowed. */
plait_status pl_view_lookup(const pl_view *view, const plait_value *label, pl_expr **out,
                            plait_error *err);

/* The position of the index level with that name or number. */
plait_status pl_view_level(const pl_view *view, const plait_value *level, size_t *out,
                           plait_error *err);
/* `label` with as many levels as the view's own labels have. */
plait_status pl_padded_label(const pl_view *view, const plait_value *label, plait_value **out,
                             plait_error *err);

/* Whether `rows` are `earlier`, or rearrange them, so that their columns apply. */
bool pl_rows_come_from(const pl_node *rows, const pl_node *earlier);

/* An operand as an expression over the rows of `view`: a constant, a scalar frame, or a series
 * with the same rows or with rows that those were picked from. */
plait_status pl_view_operand(const pl_view *view, const plait_value *operand, pl_expr **out,
                             plait_error *err);

/* The node of one row and no columns. */
plait_status pl_unit_node(pl_node **out, plait_error *err);
/* The scalar frame of an expression of literals and of the columns of summarising nodes. */
plait_status pl_frame_scalar(const pl_expr *expr, plait_value **out, plait_error *err);

/* A node of `row_count` rows, whose columns are spelt out cell by cell. */
plait_status pl_cells_node(size_t row_count, pl_node **out, plait_error *err);
/* One of them. Each cell is a constant or an expression as for pl_frame_scalar(); all are widened
 * to their common type, and without one the column is mixed (column/mixed.h). */
plait_status pl_cells_column(const pl_node *node, plait_value *const *cells, pl_expr **out,
                             plait_error *err);
/* Index levels for such a node that hold `labels`, a LIST; tuples give several levels. */
plait_status pl_cells_index(const pl_node *node, const plait_value *labels, plait_value **out,
                            plait_error *err);

bool pl_is_cells_node(const pl_node *node);
/* Appends the value of each expression in each row of such a node, row by row, as an expression for
 * any rows. `*spelt` is false, and `out` means nothing, if the node or an expression is another
 * kind. */
plait_status pl_cells_spell(const pl_node *node, pl_expr *const *exprs, size_t count,
                            pl_values *out, bool *spelt, plait_error *err);

/* The rows of `rows` for which `predicate` is true. */
plait_status pl_filter_node(const pl_node *rows, const pl_expr *predicate, pl_node **out,
                            plait_error *err);
/* Each row's int64 position among `rows`. */
plait_status pl_row_number(const pl_node *rows, pl_expr **out, plait_error *err);
/* Whether `expr` is that; with NULL `rows`, whether it is the row numbers of any node. */
bool pl_is_row_number(const pl_expr *expr, const pl_node *rows);

/* The frame of those of the view's rows for which `predicate` is true. */
plait_status pl_frame_filter(const pl_view *view, const pl_expr *predicate, plait_value **out,
                             plait_error *err);

/* Whether the index is the unnamed numbers 0, 1, 2... of the view's own rows. */
bool pl_view_has_default_index(const pl_view *view);

/* How many levels a LIST of labels has: more than one if all are tuples of that length. */
size_t pl_label_depth(const plait_value *labels);

/* Labels and columns being gathered for a new frame: `PL_FIELDS(fields);`. */
typedef struct pl_fields {
    pl_values labels, columns;
} pl_fields;
#define PL_FIELDS(name) __attribute__((cleanup(pl_fields_drop))) pl_fields name = {0}

plait_status pl_fields_add(pl_fields *fields, const plait_value *label, const void *column,
                           plait_error *err);
/* Adds all the view's columns. */
plait_status pl_fields_add_view(pl_fields *fields, const pl_view *view, plait_error *err);
/* Adds all the levels of its index. */
plait_status pl_fields_add_index(pl_fields *fields, const pl_view *view, plait_error *err);
/* Replaces every column labelled `label`, or adds one if there is none. */
plait_status pl_fields_set(pl_fields *fields, const plait_value *label, const void *column,
                           plait_error *err);
void pl_fields_drop(pl_fields *fields);

/* The frame like `view`, but of that shape and with those columns. */
plait_status pl_frame_with(const pl_view *view, pl_shape shape, const pl_fields *fields,
                           plait_value **out, plait_error *err);
/* The frame like `view`, with those index levels (none gives the default index) and, unless it is
 * NULL, those columns. */
plait_status pl_frame_indexed(const pl_view *view, const pl_fields *levels,
                              const pl_fields *columns, plait_value **out, plait_error *err);
/* The series with the rows and index of `view`. */
plait_status pl_frame_series(const pl_view *view, const plait_value *name, const pl_expr *column,
                             plait_value **out, plait_error *err);
