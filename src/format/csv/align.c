#include "format/csv/align.h"

#include <strings.h>

#include "format/warning.h"

enum { MOST_COMPARED = 1000 };

typedef struct alignment {
    const pl_csv_file *first;
    bool told_of_spelling, told_of_stranger;
} alignment;

static bool is_filler(char c)
{
    return c == ' ' || c == '_' || c == '\t';
}

/* Whether two labels are the same but for case, spaces and underscores. */
static bool are_alike(const plait_value *first, const plait_value *second)
{
    const char *a = plait_value_text(first), *b = plait_value_text(second);
    for (; a && b; a++, b++) {
        while (is_filler(*a))
            a++;
        while (is_filler(*b))
            b++;
        if (!*a || strncasecmp(a, b, 1) != 0)
            return *a == *b;
    }
    return false;
}

/* The first of `known` that `label` is a spelling of and that `own` lacks, or else `label`. */
static plait_value *spelling_in(const plait_value *known, const pl_values *own, plait_value *label)
{
    if (pl_list_find(known, label) != SIZE_MAX)
        return label;
    for (size_t i = 0; i < known->count; i++) {
        bool is_free = are_alike(label, known->items[i]);
        for (size_t j = 0; is_free && j < own->count; j++)
            is_free = !pl_same(own->at[j], known->items[i]);
        if (is_free)
            return known->items[i];
    }
    return label;
}

static plait_status align(alignment *job, pl_csv_file *file, plait_error *err)
{
    const pl_csv_file *first = job->first;
    PL_VALUES(labels);
    PL_TRY(pl_values_extend(&labels, file->labels->items, file->labels->count, err));
    bool shares = false;
    for (size_t i = 0; i < labels.count; i++) {
        plait_value *label = spelling_in(first->labels, &labels, labels.at[i]);
        shares |= pl_list_find(first->labels, label) != SIZE_MAX;
        if (label == labels.at[i])
            continue;
        if (!job->told_of_spelling)
            pl_warnf("%s: its column %s is taken for %s of %s", file->bytes->name,
                     PL_SHOW(labels.at[i]), PL_SHOW(label), first->bytes->name);
        job->told_of_spelling = true;
        PL_REPLACE(&labels.at[i], pl_retain(label));
    }
    if (!shares && !job->told_of_stranger)
        pl_warnf("%s shares no column with %s, since its header is taken to be %s; see names=",
                 file->bytes->name, first->bytes->name, PL_SHOW(file->labels));
    job->told_of_stranger |= !shares;
    PL_REPLACE(&file->labels, NULL);
    return pl_list(labels.at, labels.count, &file->labels, err);
}

plait_status pl_csv_align_headers(pl_csv_file *files, size_t count, plait_error *err)
{
    alignment job = {0};
    for (pl_csv_file *file = files; file < files + count; file++) {
        if (!file->labels || file->labels->count > MOST_COMPARED)
            continue;
        job.first = job.first ? job.first : file;
        if (!pl_same(file->labels, job.first->labels))
            PL_TRY(align(&job, file, err));
    }
    return PLAIT_OK;
}
