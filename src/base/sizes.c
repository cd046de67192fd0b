#include "base/sizes.h"

#include <math.h>
#include <string.h>
#include <strings.h>

plait_status pl_parse_bytes(const char *text, size_t *out, plait_error *err)
{
    /* strtod() would take its decimal point from the locale. */
    double number = 0, scale = 1;
    bool digits = false, fraction = false;
    const char *at = text + strspn(text, " ");
    for (; (*at >= '0' && *at <= '9') || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        digits = true;
        number = number * 10 + (*at - '0');
        scale *= fraction ? 10 : 1;
    }
    at += strspn(at, " ");
    static const char prefixes[] = "kmgtp";
    const char *prefix = *at ? strchr(prefixes, *at | 0x20) : NULL;
    if (prefix) {
        bool binary = (*++at | 0x20) == 'i';
        at += binary;
        number *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
    }
    if (!digits || (*at && strcasecmp(at, "b") != 0) || number / scale > 0x1p62)
        return pl_fail(err, PLAIT_INVALID, "'%s' is not a size such as 512MB or 4GiB", text);
    *out = (size_t)(number / scale);
    return PLAIT_OK;
}
