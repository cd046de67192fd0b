#pragma once

#include "base/status.h"

/* pl_warn() with a printf() format. */
#define pl_warnf(...)                                      \
    do {                                                   \
        plait_error warning_;                              \
        plait_fail(&warning_, PLAIT_INVALID, __VA_ARGS__); \
        pl_warn(&warning_);                                \
    } while (0)
