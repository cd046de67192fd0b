#include "format/json/escape.h"

#include "kernel/characters.h"

static char *put_unit(char *out, uint32_t unit)
{
    out = stpcpy(out, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[unit >> shift & 15];
    return out;
}

static char *put_string(char *at, pl_span text, bool ascii_only)
{
    static const char letters[128] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['\b'] = 'b',
                                      ['\f'] = 'f', ['\n'] = 'n',  ['\r'] = 'r', ['\t'] = 't'};

    *at++ = '"';
    for (const uint8_t *in = (const uint8_t *)text.at, *end = in + text.count; in < end;) {
        uint32_t code = *in++;
        if (code < 0x80 && letters[code]) {
            *at++ = '\\';
            *at++ = letters[code];
        } else if (code < ' ') {
            at = put_unit(at, code);
        } else if (code < 0x80 || !ascii_only) {
            *at++ = (char)code;
        } else {
            int more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : 1;
            for (code &= 0x3fU >> more; more && in < end; more--)
                code = code << 6 | (*in++ & 0x3f);
            if (code > 0xffff)
                at = put_unit(at, 0xd7c0 + (code >> 10));
            at = put_unit(at, code > 0xffff ? 0xdc00 | (code & 0x3ff) : code);
        }
    }
    *at = '"';
    return at + 1;
}

void pl_json_add_string(pl_span text, bool ascii_only, pl_bytes *out)
{
    char *at = pl_bytes_extend(out, pl_json_string_bound(text.count));
    if (at)
        out->count = (size_t)(put_string(at, text, ascii_only) - out->at);
}

char *pl_json_put_padded(char *out, pl_span text, bool ascii_only)
{
    for (size_t i = 0; i < text.count; i += PL_LANES) {
        pl_lanes bytes = pl_lanes_at(text.at + i);
        uint32_t special =
            pl_lane_bits((bytes < ' ') | (bytes == '"') | (bytes == '\\') | (bytes == '/') | bytes);
        if (special & pl_first_lanes(text.count - i))
            return put_string(out, text, ascii_only);
    }
    *out = '"';
    out = pl_put_span(out + 1, text);
    *out = '"';
    return out + 1;
}
