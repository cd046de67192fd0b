#include <ctype.h>

#include "column/args.h"
#include "expr/function.h"
#include "kernel/format.h"

/* Past these the rest is "...", which also bounds the recursion. */
enum { MAX_DEPTH = 24, MAX_LENGTH = 400 };

/* How tightly each form binds. */
enum { LOOSEST, OR, AND, COMPARISON, XOR, SUM, PRODUCT, PREFIX, POWER, POSTFIX };

static const struct operator_ {
    const char *name, *symbol;
    int level;
} operators[] = {
    {"or", "|", OR},           {"and", "&", AND},           {"eq", "==", COMPARISON},
    {"ne", "!=", COMPARISON},  {"lt", "<", COMPARISON},     {"le", "<=", COMPARISON},
    {"gt", ">", COMPARISON},   {"ge", ">=", COMPARISON},    {"xor", "^", XOR},
    {"add", "+", SUM},         {"sub", "-", SUM},           {"mul", "*", PRODUCT},
    {"truediv", "/", PRODUCT}, {"floordiv", "//", PRODUCT}, {"mod", "%", PRODUCT},
    {"neg", "-", PREFIX},      {"invert", "~", PREFIX},     {"pow", "**", POWER},
};

typedef struct printer {
    pl_bytes *out;
    size_t end; /* the length at which to abridge */
} printer;

static void print_expr(printer *to, const pl_expr *expr, int level, int depth);

static void print_column(pl_bytes *out, const pl_expr *column)
{
    const plait_value *label = column->label ? column->label : column->slot;
    if (!label || label->kind != PLAIT_KIND_TEXT) {
        pl_bytes_printf(out, "`%s`", label ? PL_SHOW(label) : "?");
        return;
    }
    bool bare = label->count && !isdigit((unsigned char)label->text[0]);
    for (size_t i = 0; i < label->count; i++) {
        unsigned char c = label->text[i];
        bare &= isalnum(c) || c == '_' || c >= 128;
    }
    pl_bytes_printf(out, bare ? "%s" : "`%s`", label->text);
}

static void print_literal(pl_bytes *out, const pl_vec *literal)
{
    PL_AUTO plait_value *value = NULL;
    if (pl_vec_get(literal, 0, &value, NULL) != PLAIT_OK) {
        out->failed = true;
    } else if (value->kind != PLAIT_KIND_SCALAR) {
        pl_bytes_printf(out, "%s", PL_SHOW(value));
    } else {
        const char *quote = literal->type->id <= PLAIT_DECIMAL ? "" : "'";
        pl_bytes_printf(out, "%s", quote);
        if (pl_format_element(literal, 0, out, NULL) != PLAIT_OK)
            out->failed = true;
        pl_bytes_printf(out, "%s", quote);
    }
}

static void print_option(pl_bytes *out, const plait_value *value)
{
    if (value->kind == PLAIT_KIND_TYPE) {
        pl_bytes_printf(out, "'%s'", ((const plait_type *)value)->name);
    } else if (value->kind == PLAIT_KIND_VECTOR) {
        enum { SHOWN = 8 };
        pl_bytes_printf(out, "[");
        for (size_t i = 0; i < PL_MIN(value->vector->length, (size_t)SHOWN); i++) {
            PL_AUTO pl_vec *element = NULL;
            pl_bytes_printf(out, "%s", i ? ", " : "");
            if (pl_vec_slice(value->vector, i, 1, &element, NULL) == PLAIT_OK)
                print_literal(out, element);
        }
        pl_bytes_printf(out, "%s]", value->vector->length > SHOWN ? ", ..." : "");
    } else {
        pl_bytes_printf(out, "%s", PL_SHOW(value));
    }
}

static void print_method(printer *to, const pl_expr *call, int depth)
{
    print_expr(to, call->args[0], POSTFIX, depth);
    pl_bytes_printf(to->out, ".%s", call->function->name);
    if (strchr(call->function->name, '.') && call->arg_count == 1 && !*call->function->options)
        return;
    pl_bytes_printf(to->out, "(");
    const char *separator = "";
    for (size_t i = 1; i < call->arg_count; i++, separator = ", ") {
        pl_bytes_printf(to->out, "%s", separator);
        print_expr(to, call->args[i], LOOSEST, depth);
    }
    for (size_t i = 0; i < call->options->count; i += 2, separator = ", ") {
        pl_bytes_printf(to->out, "%s%s=", separator, call->options->items[i]->text);
        print_option(to->out, call->options->items[i + 1]);
    }
    pl_bytes_printf(to->out, ")");
}

static void print_operator(printer *to, const pl_expr *call, const struct operator_ *op, int depth)
{
    if (op->level == PREFIX) {
        pl_bytes_printf(to->out, "%s", op->symbol);
        print_expr(to, call->args[0], PREFIX, depth);
        return;
    }
    /* Brackets around comparisons make the text mean the same in Python as in a query. */
    bool logical = op->level <= AND, chains = op->level != COMPARISON && op->level != POWER;
    int inner = logical ? XOR + 1 : op->level + 1;
    bool same = logical ? call->args[0]->function == call->function : chains;
    print_expr(to, call->args[0], same ? op->level : inner, depth);
    pl_bytes_printf(to->out, " %s ", op->symbol);
    print_expr(to, call->args[1], inner, depth);
}

/* In brackets if it binds less tightly than `level`. */
static void print_expr(printer *to, const pl_expr *expr, int level, int depth)
{
    /* Steps that rules put in, such as widening and checks, are implied by what is around them. */
    while (expr->kind == PL_CALL && !expr->function->help &&
           (expr->arg_count == 1 || pl_arg(expr->options, "message")))
        expr = expr->args[0];
    if (expr->kind == PL_COLUMN) {
        print_column(to->out, expr);
        return;
    }
    if (expr->kind == PL_LITERAL) {
        bool bracket = level >= POWER && pl_is_numeric(expr->type);
        pl_bytes_printf(to->out, "%s", bracket ? "(" : "");
        print_literal(to->out, expr->literal);
        pl_bytes_printf(to->out, "%s", bracket ? ")" : "");
        return;
    }
    if (depth == MAX_DEPTH || to->out->count > to->end || to->out->failed) {
        pl_bytes_printf(to->out, "...");
        return;
    }
    /* A step called "add:times" shows as "add". */
    size_t length = strcspn(expr->function->name, ":");
    for (const struct operator_ *op = operators; op < operators + PL_COUNT(operators); op++) {
        if (strlen(op->name) == length && memcmp(op->name, expr->function->name, length) == 0) {
            pl_bytes_printf(to->out, "%s", op->level < level ? "(" : "");
            print_operator(to, expr, op, depth + 1);
            pl_bytes_printf(to->out, "%s", op->level < level ? ")" : "");
            return;
        }
    }
    print_method(to, expr, depth + 1);
}

void pl_expr_print(const pl_expr *expr, pl_bytes *out)
{
    print_expr(&(printer){out, out->count + MAX_LENGTH}, expr, LOOSEST, 0);
}

pl_shown pl_expr_show(const pl_expr *expr)
{
    PL_AUTO_FREE pl_bytes text = {0};
    pl_expr_print(expr, &text);
    return pl_abridge(&text);
}
