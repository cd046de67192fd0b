/* Reading the command line. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <plait/settings.h>

#include "cli/cli.h"

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 32 };

static const struct {
    const char *name;
    char letter;
    const char *argument;
    int commands;
    const char *help;
} options[] = {
#define OPTION_ROW(id, ...) {__VA_ARGS__},
    OPTIONS(OPTION_ROW)
#undef OPTION_ROW
};

void print_options(int command)
{
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (!(options[id].commands & command))
            continue;
        int width = options[id].letter ? printf("  -%c, ", options[id].letter) : printf("      ");
        width += printf("--%s %s", options[id].name, options[id].argument ?: "");
        printf("%*s%s\n", HELP_COLUMN - width, "", options[id].help);
    }
}

static int code_of(option_id id)
{
    return options[id].letter ? options[id].letter : FIRST_LONG_CODE + (int)id;
}

/* OPTION_COUNT if there is none. */
static option_id id_of(int code)
{
    option_id id = 0;
    while (id < OPTION_COUNT && code_of(id) != code)
        id++;
    return id;
}

static plait_status read_options(int command, int argc, char **argv, request *out, plait_error *err)
{
    struct option names[OPTION_COUNT + 1] = {0};
    char letters[2 * OPTION_COUNT + 2] = ":", *end = letters + 1;
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        names[id] = (struct option){options[id].name, !!options[id].argument, NULL, code_of(id)};
        if (options[id].letter)
            *end++ = options[id].letter;
        if (options[id].letter && options[id].argument)
            *end++ = ':';
    }
    for (int code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        option_id id = id_of(code);
        if (code == ':')
            return plait_fail(err, PLAIT_INVALID, "%s needs a value", argv[optind - 1]);
        if (id == OPTION_COUNT && optopt && id_of(optopt) == OPTION_COUNT)
            return plait_fail(err, PLAIT_INVALID, "unknown option -%c", optopt);
        if (id == OPTION_COUNT)
            return plait_fail(err, PLAIT_INVALID, "unknown option %s", argv[optind - 1]);
        if (!(options[id].commands & command))
            return plait_fail(err, PLAIT_INVALID, "%s has no option --%s; %s has", argv[0],
                              options[id].name, options[id].commands & QUERY ? "query" : "convert");
        if ((id == OPTION_ON || id == OPTION_HOW) && !out->last[OPTION_JOIN])
            return plait_fail(err, PLAIT_INVALID, "--%s belongs after --join", options[id].name);
        out->last[id] = optarg ?: "";
        out->options[out->option_count++] = (given){id, out->last[id]};
    }
    return PLAIT_OK;
}

static plait_status read_count(const request *asked, option_id id, size_t *out, plait_error *err)
{
    const char *text = asked->last[id];
    if (!text)
        return PLAIT_OK;
    char *end;
    errno = 0;
    long long count = strtoll(text, &end, 10);
    if (end == text || *end || count < 0 || errno)
        return plait_fail(err, PLAIT_INVALID, "--%s takes a whole number, not '%s'",
                          options[id].name, text);
    *out = (size_t)count;
    return PLAIT_OK;
}

static plait_status check_choice(const request *asked, option_id id, const char *one,
                                 const char *other, plait_error *err)
{
    const char *text = asked->last[id];
    if (text && strcmp(text, one) != 0 && strcmp(text, other) != 0)
        return plait_fail(err, PLAIT_INVALID, "--%s takes %s or %s, not '%s'", options[id].name,
                          one, other, text);
    return PLAIT_OK;
}

static plait_status check_format(const request *asked, option_id id, plait_error *err)
{
    if (asked->last[id] && !format_called(asked->last[id]))
        return plait_fail(err, PLAIT_INVALID, "--%s takes csv, parquet or json, not '%s'",
                          options[id].name, asked->last[id]);
    return PLAIT_OK;
}

void reword_for_shell(plait_error *message)
{
    static const char *const words[][2] = {
        {" sep=", " --sep"},
        {" skiprows=", " --skip-rows"},
        {" skiprows=0", " --skip-rows 0"},
        {" escape_formulas=False", " convert --raw-formulas"},
        {" skipfooter=1", " --skip-footer 1"},
        {" skipfooter=0", " --skip-footer 0"},
        {" date_format=", " --date-format"},
        {" names=", " --names"},
        {" on_bad_lines=", " --bad-lines"},
        {" encoding=", " --encoding"},
        {" decimal=", " --decimal"},
        {" thousands=", " --thousands"},
        {" na_values=", " --na-value"},
        {" dtype=", " --dtype"},
        {" dayfirst=True", " --day-first"},
        {" append=", " --append"},
        {" dayfirst=False", " --month-first"},
        {" overwrite=", " --overwrite"},
        {" partition_on=", " --partition-on"},
    };
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        plait_error old = *message;
        const char *found = strstr(old.message, words[i][0]);
        const char *rest = found ? found + strlen(words[i][0]) : NULL;
        /* What is followed by a letter or a digit was quoted from the user. */
        if (found && strchr(" ,;'", *rest))
            plait_fail(message, PLAIT_INVALID, "%.*s%s%s%s", (int)(found - old.message),
                       old.message, words[i][1], *rest == '\'' ? " " : "", rest);
    }
}

plait_status read_request(int command, int argc, char **argv, request *out, plait_error *err)
{
    size_t most = 1;
    for (int i = 1; i < argc; i++)
        most += strlen(argv[i]); /* one word may hold several options */
    *out = (request){.options = calloc(most, sizeof(given))};
    if (!out->options)
        return plait_fail(err, PLAIT_NOMEM, "out of memory");
    TRY(read_options(command, argc, argv, out, err));
    if (out->last[OPTION_HELP])
        return PLAIT_OK;

    out->paths = argv + optind;
    out->path_count = (size_t)(argc - optind);
    if (!out->path_count)
        return plait_fail(err, PLAIT_INVALID, "%s needs a file, or - for standard input", argv[0]);
    if (command == CONVERT && out->path_count < 2)
        return plait_fail(err, PLAIT_INVALID,
                          "convert needs a file to read, and then where to write");
    if (command == CONVERT)
        out->destination = out->paths[--out->path_count];
    TRY(read_count(out, OPTION_LIMIT, &out->limit, err));
    TRY(read_count(out, OPTION_SKIP_ROWS, &out->skip_rows, err));
    TRY(read_count(out, OPTION_SKIP_FOOTER, &out->skip_footer, err));
    TRY(check_format(out, OPTION_INPUT, err));
    TRY(check_format(out, OPTION_TO, err));
    TRY(check_choice(out, OPTION_OUTPUT, "table", "csv", err));
    const char *output = out->last[OPTION_OUTPUT];
    out->aligned = output ? strcmp(output, "table") == 0 : isatty(STDOUT_FILENO);

    for (const given *option = out->options; option < out->options + out->option_count; option++) {
        if (option->id == OPTION_DTYPE && !strchr(option->text, '='))
            return plait_fail(err, PLAIT_INVALID, "--dtype takes COLUMN=TYPE, not '%s'",
                              option->text);
        if (option->id == OPTION_THREADS || option->id == OPTION_MEMORY_LIMIT)
            TRY(plait_set(options[option->id].name, option->text, err));
    }
    return PLAIT_OK;
}
