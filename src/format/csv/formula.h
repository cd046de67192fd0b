/* Text that a spreadsheet would run.
 *
 * It is written after an apostrophe, which reading takes off again. A formula that has apostrophes
 * before it already gets one more, so that every text comes back as it was. Price: other readers
 * see the apostrophe. So only what can compute is marked, and "-5", "+44 (0)20" and "@name" are
 * not.
 */
#pragma once

#include "base/bytes.h"

/* Whether a formula may start with this byte. */
static inline bool pl_csv_may_open_formula(char first)
{
    const uint64_t openers = UINT64_C(1) << '=' | UINT64_C(1) << '+' | UINT64_C(1) << '-' |
                             UINT64_C(1) << '\'' | UINT64_C(1) << '\t' | UINT64_C(1) << '\r';
    return (uint8_t)first < 64 ? openers >> first & 1 : first == '@';
}

bool pl_csv_is_formula(pl_span text);

static inline bool pl_csv_is_escaped(pl_span text)
{
    return text.count && *text.at == '\'' && pl_csv_is_formula(text);
}
