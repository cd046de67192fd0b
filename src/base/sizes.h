/* Numbers of bytes as users write them. */
#pragma once

#include "base/status.h"

/* Reads sizes such as "512MB", "1.5 GiB" and "1000000". */
plait_status pl_parse_bytes(const char *text, size_t *out, plait_error *err);
