/* Numbers for keys that all workers agree on, so that one word can stand for a wide key.
 *
 * Each worker has a grouper of its own, and takes a lock only for keys that are new to it.
 */
#pragma once

#include "exchange/keys.h"

/* A counted object. */
typedef struct pl_key_numbers pl_key_numbers;

/* It is full once it has more than `most_keys`, or its tables take more than `most_bytes`. */
plait_status pl_key_numbers_new(const pl_key_layout *layout, size_t workers, size_t most_keys,
                                size_t most_bytes, pl_key_numbers **out, plait_error *err);
bool pl_key_numbers_are_full(const pl_key_numbers *numbers);

/* A uint32 vector with the number of each row's key. Calls for different workers may overlap. */
plait_status pl_key_numbers_assign(pl_key_numbers *numbers, size_t worker, pl_vec *const *keys,
                                   size_t rows, pl_vec **out, plait_error *err);

/* After the last of those: fills the zeroed `columns` with the keys, by number. */
plait_status pl_key_numbers_keys(const pl_key_numbers *numbers, pl_vecs *columns, plait_error *err);
