#include "format/csv/options.h"

#include "base/sizes.h"
#include "storage/file.h"

static const char known[] = PL_STORE_ARGUMENTS
    " path! compression encoding blocksize sep delimiter quotechar quoting comment lineterminator "
    "skipinitialspace skip_blank_lines on_bad_lines decimal thousands header skiprows skipfooter "
    "names "
    "usecols index_col dtype na_values keep_default_na na_filter parse_dates dayfirst "
    "date_format assume_missing include_path_column escapechar doublequote true_values "
    "false_values verbatim escape_formulas colspecs widths infer_nrows";

plait_status pl_csv_read_char(const plait_value *args, const char *key, char *inout,
                              plait_error *err)
{
    const char *text = NULL;
    PL_TRY(pl_arg_text(args, key, &text, err));
    if (text && strcmp(text, "\\t") == 0)
        text = "\t";
    if (text && strlen(text) != 1)
        return pl_fail(err, PLAIT_UNSUPPORTED, "%s must be one ASCII character, not %s", key,
                       PL_SHOW(pl_arg(args, key)));
    if (text)
        *inout = *text;
    return PLAIT_OK;
}

static plait_status check_distinct(const pl_csv_dialect *dialect, plait_error *err)
{
    const char special[] = {dialect->separator, dialect->quote, dialect->comment};
    for (size_t i = 0; i < sizeof special; i++)
        if (special[i] != PL_CSV_NO_CHAR &&
            (pl_csv_ends_line(dialect, special[i]) || memchr(special, special[i], i)))
            return pl_fail(err, PLAIT_INVALID,
                           "sep, quotechar, comment and lineterminator must all differ");
    if (dialect->keep_blank_lines && dialect->comment != PL_CSV_NO_CHAR)
        return pl_fail(err, PLAIT_UNSUPPORTED, "comment cannot go with skip_blank_lines=False");
    if (dialect->skip_spaces && dialect->separator == ' ' && !dialect->blanks_separate)
        return pl_fail(err, PLAIT_UNSUPPORTED, "skipinitialspace cannot go with sep=' '");
    return PLAIT_OK;
}

static bool is_long(const plait_value *sep)
{
    return sep && sep->kind == PLAIT_KIND_TEXT && sep->count > 1 && !pl_is_text(sep, "\\t") &&
           !pl_is_text(sep, "\\s+");
}

/* As in pandas, a long separator is a pattern; only those that stand for one text are taken. */
static plait_status read_long_separator(const plait_value *sep, char *out, plait_error *err)
{
    static const char special[] = "\\.^$*+?()[]{}|";
    bool plain = sep->count < PL_CSV_LONGEST_SEPARATOR && !strpbrk(sep->text, "\r\n");
    for (const char *at = sep->text; plain && *at; at++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped;
        plain = escaped == (strchr(special, *at) != NULL);
        *out++ = *at;
    }
    return plain && *sep->text
               ? PLAIT_OK
               : pl_fail(err, PLAIT_UNSUPPORTED,
                         "sep=%s is a pattern, and the only one offered is '\\s+'; put a "
                         "backslash before each of %s that stands for itself",
                         PL_SHOW(sep), special);
}

static plait_status read_respelling(const plait_value *args, const plait_value *sep,
                                    pl_csv_options *options, plait_error *err)
{
    pl_csv_dialect *dialect = &options->dialect;
    pl_csv_respeller *from = &options->respeller;
    bool doubled = true;
    from->escape = PL_CSV_NO_CHAR;
    PL_TRY(pl_csv_read_char(args, "escapechar", &from->escape, err));
    PL_TRY(pl_arg_bool(args, "doublequote", &doubled, err));
    if (!doubled && from->escape == PL_CSV_NO_CHAR)
        return pl_fail(err, PLAIT_UNSUPPORTED, "doublequote=False needs an escapechar");
    if (from->escape == dialect->quote && doubled)
        from->escape = PL_CSV_NO_CHAR;
    if (from->escape == PL_CSV_NO_CHAR && !is_long(sep))
        return PLAIT_OK;
    if (dialect->blanks_separate || dialect->comment != PL_CSV_NO_CHAR ||
        dialect->line_feed != '\n')
        return pl_fail(
            err, PLAIT_UNSUPPORTED,
            "escapechar and a long sep cannot go with comment, lineterminator or '\\s+'");
    if (is_long(sep))
        PL_TRY(read_long_separator(sep, from->separator, err));
    else
        *from->separator = (char)(dialect->separator == PL_CSV_NO_CHAR ? ',' : dialect->separator);
    from->quote = dialect->quote;
    from->skip_spaces = dialect->skip_spaces;
    dialect->separator = ',', dialect->quote = '"', dialect->skip_spaces = false;
    return PLAIT_OK;
}

static plait_status read_dialect(const plait_value *args, pl_csv_options *options, plait_error *err)
{
    enum { QUOTE_NONNUMERIC = 2, QUOTE_NONE = 3 }; /* as in Python's csv module */
    pl_csv_dialect *dialect = &options->dialect;
    *dialect = (pl_csv_dialect){PL_CSV_NO_CHAR, '"', PL_CSV_NO_CHAR, '\n', '\r'};
    const char *sep = pl_arg(args, "delimiter") ? "delimiter" : "sep";
    dialect->blanks_separate = pl_is_text(pl_arg(args, sep), "\\s+");
    if (dialect->blanks_separate)
        dialect->separator = ' ';
    else if (!is_long(pl_arg(args, sep)))
        PL_TRY(pl_csv_read_char(args, sep, &dialect->separator, err));
    PL_TRY(pl_csv_read_char(args, "quotechar", &dialect->quote, err));
    PL_TRY(pl_csv_read_char(args, "comment", &dialect->comment, err));
    PL_TRY(pl_csv_read_char(args, "lineterminator", &dialect->line_feed, err));
    if (dialect->line_feed != '\n')
        dialect->carriage_return = dialect->line_feed;

    int64_t quoting = 0;
    bool skip_blank_lines = true;
    int on_bad_lines = 0;
    PL_TRY(pl_arg_int(args, "quoting", &quoting, err));
    PL_TRY(pl_arg_bool(args, "skipinitialspace", &dialect->skip_spaces, err));
    PL_TRY(pl_arg_bool(args, "skip_blank_lines", &skip_blank_lines, err));
    PL_TRY(pl_arg_choice(args, "on_bad_lines", "error skip warn", &on_bad_lines, err));
    if (quoting < 0 || quoting == QUOTE_NONNUMERIC || quoting > QUOTE_NONE)
        return pl_fail(err, PLAIT_UNSUPPORTED, "quoting=%" PRId64 " is not offered", quoting);
    if (quoting == QUOTE_NONE)
        dialect->quote = PL_CSV_NO_CHAR;
    dialect->skip_spaces |= dialect->blanks_separate;
    dialect->keep_blank_lines = !skip_blank_lines;
    dialect->skip_long_rows = on_bad_lines > 0;
    dialect->warn_of_long_rows = on_bad_lines == 2;
    PL_TRY(read_respelling(args, pl_arg(args, sep), options, err));
    options->find_separator = dialect->separator == PL_CSV_NO_CHAR;
    options->find_spaces = !pl_arg(args, "skipinitialspace") && dialect->separator != ' ' &&
                           !*options->respeller.separator;
    return check_distinct(dialect, err);
}

static bool is_count(const plait_value *value)
{
    return value->kind == PLAIT_KIND_INT && value->integer >= 0;
}

static plait_status read_header(const plait_value *args, pl_csv_options *options, plait_error *err)
{
    const plait_value *header = plait_value_find(args, "header");
    const plait_value *footer = pl_arg(args, "skipfooter");
    if (footer && !is_count(footer))
        return pl_fail(err, PLAIT_INVALID, "skipfooter must be a count, not %s", PL_SHOW(footer));
    options->skipfooter = footer ? footer->integer : 0;
    options->find_totals = !footer;
    const plait_value *skiprows = options->skiprows = pl_arg(args, "skiprows");
    options->names = pl_arg(args, "names");
    if (!header || pl_is_text(header, "infer")) {
        options->header = options->names ? PL_CSV_NO_HEADER : 0;
        options->find_titles = !options->names && !skiprows && !options->dialect.keep_blank_lines;
    } else if (pl_is_none(header) || is_count(header)) {
        options->header = pl_is_none(header) ? PL_CSV_NO_HEADER : header->integer;
    } else {
        return pl_fail(err, PLAIT_UNSUPPORTED, "header must be a row number or None, not %s",
                       PL_SHOW(header));
    }
    for (size_t i = 0; skiprows && i < (pl_is_sequence(skiprows) ? skiprows->count : 1); i++)
        if (!is_count(pl_is_sequence(skiprows) ? skiprows->items[i] : skiprows))
            return pl_fail(err, PLAIT_INVALID,
                           "skiprows must be a count or a list of line numbers, not %s",
                           PL_SHOW(skiprows));
    if (options->names && (!pl_is_sequence(options->names) || !options->names->count))
        return pl_fail(err, PLAIT_TYPE, "names must be a list, not %s", PL_SHOW(options->names));
    return PLAIT_OK;
}

bool pl_csv_skips(const plait_value *skiprows, int64_t line)
{
    if (!pl_is_sequence(skiprows))
        return skiprows && line < skiprows->integer;
    for (size_t i = 0; i < skiprows->count; i++)
        if (skiprows->items[(i + (size_t)line) % skiprows->count]->integer == line)
            return true;
    return false;
}

/* What the reader then meets is plain CSV. */
static plait_status read_fixed(const plait_value *args, pl_csv_options *options, plait_error *err)
{
    pl_csv_dialect *dialect = &options->dialect;
    pl_csv_fixed fixed = {pl_arg(args, "colspecs"), pl_arg(args, "widths"), 100, dialect->separator,
                          dialect->comment};
    if (!fixed.extents && !fixed.widths)
        return PLAIT_OK;
    PL_TRY(pl_arg_int(args, "infer_nrows", &fixed.sample_lines, err));
    if (fixed.widths && fixed.extents && !pl_is_text(fixed.extents, "infer"))
        return pl_fail(err, PLAIT_INVALID, "give either colspecs or widths");
    if (*options->respeller.separator || dialect->line_feed != '\n')
        return pl_fail(
            err, PLAIT_UNSUPPORTED,
            "fixed widths cannot go with escapechar, lineterminator or a long delimiter");
    options->fixed = fixed;
    dialect->separator = ',', dialect->quote = '"', dialect->comment = PL_CSV_NO_CHAR;
    dialect->skip_spaces = dialect->blanks_separate = false;
    options->find_separator = options->find_spaces = options->find_titles = false;
    return PLAIT_OK;
}

plait_status pl_csv_read_blocksize(const plait_value *args, uint64_t *out, plait_error *err)
{
    const plait_value *given = plait_value_find(args, "blocksize");
    size_t bytes = 0;
    if (!given || pl_is_text(given, "default"))
        bytes = 64000000;
    else if (given->kind == PLAIT_KIND_TEXT)
        PL_TRY(pl_context(pl_parse_bytes(given->text, &bytes, err), err, "blocksize"));
    else if (plait_value_float(given) >= 1)
        bytes = (size_t)PL_MIN(plait_value_float(given), 0x1p62);
    else if (!pl_is_none(given))
        return pl_fail(err, PLAIT_INVALID, "blocksize must be a size or None, not %s",
                       PL_SHOW(given));
    *out = bytes;
    return PLAIT_OK;
}

static plait_status read_values(const plait_value *args, pl_csv_options *options, plait_error *err)
{
    pl_csv_marks *marks = &options->marks;
    marks->decimal = '.';
    PL_TRY(pl_csv_read_char(args, "decimal", &marks->decimal, err));
    PL_TRY(pl_csv_read_char(args, "thousands", &marks->thousands, err));
    if (marks->thousands == '.' && !pl_arg(args, "decimal"))
        marks->decimal = ',';
    if (marks->decimal == marks->thousands)
        return pl_fail(err, PLAIT_INVALID, "decimal and thousands must differ");
    options->find_marks = !pl_arg(args, "decimal") && !pl_arg(args, "thousands");

    bool day_first = false;
    PL_TRY(pl_arg_bool(args, "dayfirst", &day_first, err));
    if (pl_arg(args, "dayfirst"))
        options->date_order = day_first ? PL_CSV_DAY_FIRST : PL_CSV_MONTH_FIRST;
    options->dtype = pl_arg(args, "dtype");
    options->na_values = pl_arg(args, "na_values");
    options->true_values = pl_arg(args, "true_values");
    options->false_values = pl_arg(args, "false_values");
    options->verbatim = pl_arg(args, "verbatim");
    const plait_value *lists[] = {options->true_values, options->false_values, options->verbatim};
    for (size_t i = 0; i < PL_COUNT(lists); i++)
        if (lists[i] && !pl_is_sequence(lists[i]))
            return pl_fail(err, PLAIT_TYPE, "true_values, false_values and verbatim must be lists");
    options->date_format = pl_arg(args, "date_format");
    options->parse_dates = pl_arg(args, "parse_dates");
    options->keep_default_na = options->na_filter = options->escape_formulas = true;
    PL_TRY(pl_arg_bool(args, "escape_formulas", &options->escape_formulas, err));
    PL_TRY(pl_arg_bool(args, "keep_default_na", &options->keep_default_na, err));
    PL_TRY(pl_arg_bool(args, "na_filter", &options->na_filter, err));
    return pl_arg_bool(args, "assume_missing", &options->assume_missing, err);
}

plait_status pl_csv_options_read(const plait_value *args, pl_csv_options *out, plait_error *err)
{
    PL_TRY(pl_args_check(args, known, "read_csv", err));
    *out = (pl_csv_options){.path = pl_arg(args, "path"),
                            .usecols = pl_arg(args, "usecols"),
                            .index_col = pl_arg(args, "index_col")};
    if (pl_same(out->index_col, &pl_false))
        out->index_col = NULL;
    if (out->usecols && !pl_is_sequence(out->usecols))
        return pl_fail(err, PLAIT_TYPE, "usecols must be a list, not %s", PL_SHOW(out->usecols));

    const plait_value *path_column = pl_arg(args, "include_path_column");
    if (pl_same(path_column, &pl_true))
        out->path_column = "path";
    else if (!pl_same(path_column, &pl_false))
        PL_TRY(pl_arg_text(args, "include_path_column", &out->path_column, err));

    PL_TRY(pl_decoding_read(args, &out->decoding, err));
    PL_TRY(pl_csv_read_blocksize(args, &out->blocksize, err));
    PL_TRY(read_dialect(args, out, err));
    PL_TRY(read_header(args, out, err));
    PL_TRY(read_fixed(args, out, err));
    return read_values(args, out, err);
}
