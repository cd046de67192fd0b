/* A hash table that numbers distinct keys from 0, in the order of their arrival. It copies the
 * keys that it keeps. One thread fills it; any number may then search it. */
#pragma once

#include "exchange/keys.h"

/* A counted object. */
typedef struct pl_key_table {
    pl_ref ref;
    pl_key_layout *layout;
    size_t count;
    uint64_t *keys; /* packed, by number */
    bool may_have_gaps;
    bool filling; /* most of the last keys were new */
    pl_heap *heap;
    uint64_t *slots; /* 0, or 32 bits of a hash above one more than a number */
    size_t slot_count;
} pl_key_table;

plait_status pl_key_table_new(const pl_key_layout *layout, pl_key_table **out, plait_error *err);

/* Makes room for `count` keys in all, which spares the table from growing on the way there. */
plait_status pl_key_table_reserve(pl_key_table *table, size_t count, plait_error *err);

/* Writes to `ids[0..count)` the numbers of the keys in rows `rows` of `columns`, adding those that
 * are new. NULL `rows` means the first `count`. */
plait_status pl_key_table_add(pl_key_table *table, pl_vec *const *columns, const uint32_t *rows,
                              size_t count, uint32_t *ids, plait_error *err);

/* The same, but a key that the table lacks gives PL_NO_ROW. */
void pl_key_table_find(const pl_key_table *table, pl_vec *const *columns, const uint32_t *rows,
                       size_t count, uint32_t *ids);

/* One column of the keys, by number, as a flat vector. */
plait_status pl_key_table_column(const pl_key_table *table, size_t column, pl_vec **out,
                                 plait_error *err);

/* Fills the zeroed `columns` with all of them, for the keys from number `first` on. */
plait_status pl_key_table_columns(const pl_key_table *table, size_t first, pl_vecs *columns,
                                  plait_error *err);
/* About how much memory it holds. */
size_t pl_key_table_bytes(const pl_key_table *table);

/* A table only for searching, filled in parallel from the first `rows` rows of `columns`, whose
 * text it borrows. A key's number is that of one of its rows; `ids` gets the number for each row.
 */
plait_status pl_key_table_of_rows(const pl_key_layout *layout, pl_vec *const *columns, size_t rows,
                                  const pl_run *run, uint32_t *ids, pl_key_table **out,
                                  plait_error *err);

/* Gives an empty table `count` distinct keys, none missing or text: those in rows `rows`. It can
 * then give its columns, but can be neither searched nor added to. */
plait_status pl_key_table_list(pl_key_table *table, pl_vec *const *columns, const uint32_t *rows,
                               size_t count, plait_error *err);
