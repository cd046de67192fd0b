/* Reading keyword arguments from a MAP. An absent key and none both mean "not given", which leaves
 * `*inout` at the caller's default. A value of the wrong kind is an error that names the key. */
#pragma once

#include "column/type.h"

/* Borrowed; NULL if not given. `args` may be NULL. */
plait_value *pl_arg(const plait_value *args, const char *key);

plait_status pl_arg_bool(const plait_value *args, const char *key, bool *inout, plait_error *err);
plait_status pl_arg_int(const plait_value *args, const char *key, int64_t *inout, plait_error *err);
plait_status pl_arg_float(const plait_value *args, const char *key, double *inout,
                          plait_error *err);
/* Borrowed. */
plait_status pl_arg_text(const plait_value *args, const char *key, const char **inout,
                         plait_error *err);
/* The position of the argument among the space-separated words of `choices`. */
plait_status pl_arg_choice(const plait_value *args, const char *key, const char *choices,
                           int *inout, plait_error *err);

/* `args`, which may be NULL, with `key` set to `value`, or without it if `value` is NULL. */
plait_status pl_map_with(const plait_value *args, const char *key, const void *value,
                         plait_value **out, plait_error *err);
/* The same, in place of `*inout`. */
plait_status pl_map_set(plait_value **inout, const char *key, const void *value, plait_error *err);

/* A new reference to the type that `value` is or names. */
plait_status pl_as_type(const plait_value *value, plait_type **out, plait_error *err);

/* Refuses, by name, any key that is not among the space-separated words of `known`, and the lack
 * of any word that ends in '!'. `what` names the callee. */
plait_status pl_args_check(const plait_value *args, const char *known, const char *what,
                           plait_error *err);
