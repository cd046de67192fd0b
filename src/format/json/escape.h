#pragma once

#include "base/bytes.h"

/* Appends UTF-8 text as a JSON string. As in pandas, '/' is escaped too. */
void pl_json_add_string(pl_span text, bool ascii_only, pl_bytes *out);

static inline size_t pl_json_string_bound(size_t length)
{
    return 6 * length + sizeof "null";
}

/* The same but faster, for padded text and that much padded room. Returns where it ends. */
char *pl_json_put_padded(char *out, pl_span text, bool ascii_only);
