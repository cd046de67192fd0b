#include "format/decode.h"

#include <errno.h>
#include <strings.h>

#include "column/args.h"

typedef struct recoder {
    iconv_t converter;
    const char *encoding;
    uint64_t offset;
} recoder;

static plait_status recode_step(void *state, pl_filter_step *io, plait_error *err)
{
    recoder *self = state;
    char *out = io->out;
    size_t room = PL_FILTER_CHUNK, before = io->in.count;
    size_t result = iconv(self->converter, (char **)&io->in.at, &io->in.count, &out, &room);
    self->offset += before - io->in.count;
    io->written = PL_FILTER_CHUNK - room;
    if (result == (size_t)-1 && errno == EILSEQ)
        return pl_fail(err, PLAIT_CORRUPT, "byte %" PRIu64 " is not valid in encoding '%s'",
                       self->offset, self->encoding);
    return PLAIT_OK;
}

void pl_encoding_name(const char *encoding, char out[PL_ENCODING_NAME])
{
    for (char *last = out + PL_ENCODING_NAME - 1; *encoding && out < last; encoding++)
        if (!strchr("-_/", *encoding))
            *out++ = *encoding;
    *out = '\0';
}

plait_status pl_open_converter(const char *encoding, bool decodes, iconv_t *out, plait_error *err)
{
    char name[PL_ENCODING_NAME];
    pl_encoding_name(encoding, name);
    const char *spellings[] = {name, strchr(encoding, '/') ? name : encoding};
    for (size_t i = 0; i < PL_COUNT(spellings); i++) {
        *out = decodes ? iconv_open("UTF-8", spellings[i]) : iconv_open(spellings[i], "UTF-8");
        if ((intptr_t)*out != -1)
            return PLAIT_OK;
    }
    return pl_fail(err, PLAIT_INVALID, "unknown encoding '%s'; `iconv -l` lists the names",
                   encoding);
}

static plait_status recode(pl_filtering *job, const char *encoding, plait_error *err)
{
    char name[PL_ENCODING_NAME];
    pl_encoding_name(encoding, name);
    if (strcasecmp(name, "utf8") == 0 || strcasecmp(name, "utf8sig") == 0)
        return PLAIT_OK;
    recoder state = {.encoding = encoding};
    PL_TRY(pl_open_converter(encoding, true, &state.converter, err));
    plait_status status = pl_filter(job, recode_step, &state, err);
    iconv_close(state.converter);
    return status;
}

plait_status pl_decoding_read(const plait_value *args, pl_decoding *out, plait_error *err)
{
    *out = (pl_decoding){plait_value_find(args, "compression") ? "none" : "infer"};
    PL_TRY(pl_arg_text(args, "compression", &out->compression, err));
    return pl_arg_text(args, "encoding", &out->encoding, err);
}

plait_status pl_decode(const pl_decoding *how, pl_filtering *job, plait_error *err)
{
    PL_TRY(pl_unpack(job, how->compression, err));
    return how->encoding ? recode(job, how->encoding, err) : PLAIT_OK;
}
