#include "format/csv/formula.h"

#include "kernel/parse.h"

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

bool pl_csv_is_formula(pl_span text)
{
    const char *at = text.at, *end = at + text.count;
    while (at < end && *at == '\'')
        at++;
    while (at < end && (*at == '\t' || *at == '\r'))
        at++;
    if (at == end || !*at || !strchr("=+-@", *at))
        return false;
    /* After '=' any operand will do. The other signs count only before a call such as NOW(), or a
     * link to another program such as cmd|'/c calc'!A1. */
    bool is_equation = *at == '=', in_name = false, in_link = false;
    for (at++; at < end; at++) {
        if (is_equation ? is_letter(*at) || pl_is_digit(*at) || *at == '"' || (uint8_t)*at >= 0x80
                        : (*at == '(' && in_name) || (*at == '!' && in_link))
            return true;
        in_link |= *at == '|';
        in_name = is_letter(*at) || (in_name && pl_is_digit(*at));
    }
    return false;
}
