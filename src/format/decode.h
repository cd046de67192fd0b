/* Turning a file that is compressed, or in another encoding, into plain UTF-8. */
#pragma once

#include <iconv.h>

#include "storage/filter.h"

/* A reader's `compression` and `encoding`, borrowed from its arguments. */
typedef struct pl_decoding {
    const char *compression, *encoding;
} pl_decoding;

plait_status pl_decoding_read(const plait_value *args, pl_decoding *out, plait_error *err);
/* Replaces the job's file, unless it is plain already. A compressed stream can be read only from
 * its start, whereas the copy splits across threads like any file. */
plait_status pl_decode(const pl_decoding *how, pl_filtering *job, plait_error *err);

enum { PL_ENCODING_NAME = 64 };

/* Python's names have hyphens and underscores ("latin-1", "utf_16_le") where iconv's have none. */
void pl_encoding_name(const char *encoding, char out[PL_ENCODING_NAME]);
/* From `encoding` to UTF-8 if it `decodes`, and otherwise the other way. */
plait_status pl_open_converter(const char *encoding, bool decodes, iconv_t *out, plait_error *err);

/* A morsel of remote text is so many times larger, to be worth its request. */
enum { PL_REMOTE_MORSEL_FACTOR = 16 };
