/* Bounding the stack of a long pipeline without running it ahead. */
#pragma once

#include "column/stream.h"

/* The same rows, each morsel of which is read whole by a new thread when it is wanted. `input` is
 * a blocking stream. */
plait_status pl_stream_relay(const pl_stream *input, pl_stream **out, plait_error *err);
