#include "format/csv/marks.h"

#include "format/warning.h"

typedef struct evidence {
    bool commas_separate, semicolons_separate;
    bool points;                 /* a column is numbers only if points mark decimals */
    bool english, continental;   /* a column is numbers only with those marks */
    bool grouped;                /* one is the same numbers with either, and has no commas */
    const plait_value *doubtful; /* the label of one that is different numbers with either */
} evidence;

static evidence weigh(const pl_csv_table *table)
{
    evidence found = {0};
    for (const pl_csv_file *file = table->files; file < table->files + table->file_count; file++) {
        found.commas_separate |= file->labels && file->dialect.separator == ',';
        found.semicolons_separate |= file->labels && file->dialect.separator == ';';
    }
    for (size_t i = 0; i < table->width; i++) {
        uint32_t bits = table->columns[i].seen.bits, against = bits & PL_CSV_NO_CLUES;
        if (!(bits & PL_CSV_TEXT))
            found.points |= bits & PL_CSV_FRACTION && bits & PL_CSV_NOT_CONTINENTAL;
        if (!(bits & PL_CSV_MARKED))
            continue;
        found.english |= against == PL_CSV_NOT_CONTINENTAL;
        found.continental |= against == PL_CSV_NOT_ENGLISH;
        found.grouped |= !against && !(bits & PL_CSV_COMMA);
        if (!against && bits & PL_CSV_COMMA)
            found.doubtful = table->source.labels->items[i];
    }
    return found;
}

static bool has_other_marks(pl_csv_marks marks, uint32_t bits)
{
    uint32_t misfit = !marks.strict          ? PL_CSV_MARKED
                      : marks.decimal == '.' ? PL_CSV_NOT_ENGLISH
                                             : PL_CSV_NOT_CONTINENTAL;
    return bits & PL_CSV_MARKED && bits & misfit && ~bits & PL_CSV_NO_CLUES;
}

/* Whether a column's points, as in 1.234, could as well mark thousands. */
static bool has_doubtful_points(const evidence *all, pl_csv_marks marks, uint32_t bits)
{
    bool threes = bits & PL_CSV_FRACTION && !(bits & PL_CSV_NO_CLUES);
    return threes && all->semicolons_separate && marks.decimal == '.' && !all->points &&
           !all->english;
}

plait_status pl_csv_choose_marks(const pl_csv_table *table, const pl_csv_options *options,
                                 pl_csv_marks *marks, plait_error *err)
{
    const char *name = table->source.description->text;
    evidence all = weigh(table);
    if (all.continental && !all.commas_separate) {
        if (!all.points && !all.english)
            *marks = PL_CSV_CONTINENTAL;
    } else if (all.english || (all.grouped && !all.doubtful) ||
               (all.doubtful && (all.points || all.commas_separate) && !all.continental)) {
        *marks = PL_CSV_ENGLISH;
    } else if (all.doubtful && !all.commas_separate) {
        return pl_fail(
            err, PLAIT_INVALID,
            "%s, column %s: the commas in its numbers, as in 1,234, may mark decimals or "
            "thousands; pass decimal=',' or thousands=','",
            name, PL_SHOW(all.doubtful));
    }
    for (size_t i = 0; i < table->width; i++) {
        const plait_value *label = table->source.labels->items[i];
        uint32_t bits = table->columns[i].seen.bits;
        if (has_other_marks(*marks, bits))
            pl_warnf(
                "%s, column %s is read as text; if its commas and points are those of numbers, "
                "pass decimal= and thousands=",
                name, PL_SHOW(label));
        if (!has_doubtful_points(&all, *marks, bits))
            continue;
        plait_error doubt;
        plait_fail(&doubt, PLAIT_INVALID,
                   "%s, column %s: the points in its numbers, as in 1.234, may "
                   "mark decimals or thousands; pass decimal='.' or thousands='.'",
                   name, PL_SHOW(label));
        /* A call that names the separator is one that pandas takes, and gets pandas' answer. */
        if (options->find_separator)
            return pl_fail(err, PLAIT_INVALID, "%s", doubt.message);
        pl_warnf("%s. They are taken for decimal points", doubt.message);
    }
    return PLAIT_OK;
}
