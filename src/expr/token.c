#include "expr/token.h"

#include <ctype.h>
#include <stdlib.h>

#include "kernel/characters.h"
#include "kernel/parse.h"

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static int count_characters(const char *start, const char *end)
{
    int count = 0;
    for (; start < end; start++)
        count += !continues_character(*start);
    return count;
}

plait_status pl_syntax_error(const pl_tokens *tokens, const char *problem, plait_error *err)
{
    enum { CONTEXT = 50 };
    const char *at = tokens->start, *first = at, *last = at;
    while (first > tokens->text && first[-1] != '\n' &&
           (at - first < CONTEXT || continues_character(*first)))
        first--;
    while (*last && *last != '\n' && (last - at < CONTEXT || continues_character(*last)))
        last++;
    return pl_fail(err, PLAIT_INVALID, "%s at character %d:\n  %.*s\n  %*s^", problem,
                   count_characters(tokens->text, at) + 1, (int)(last - first), first,
                   count_characters(first, at), "");
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

static plait_status large_integer(uint64_t number, plait_value **out, plait_error *err)
{
    PL_AUTO pl_vec *vec = NULL;
    PL_TRY(pl_vec_new(pl_type(PLAIT_UINT64), 1, &vec, err));
    *(uint64_t *)vec->data = number;
    return pl_value_of_vec(PLAIT_KIND_SCALAR, vec, out, err);
}

static plait_status read_number(pl_tokens *tokens, plait_error *err)
{
    PL_AUTO_FREE pl_bytes digits = {0};
    const char *at = tokens->start;
    for (;
         is_name_byte(*at) || *at == '.' || ((*at == '-' || *at == '+') && tolower(at[-1]) == 'e');
         at++)
        if (*at != '_')
            pl_bytes_add(&digits, at, 1);
    PL_TRY(pl_bytes_check(&digits, err));
    tokens->end = at;

    uint64_t whole;
    double real;
    if (pl_parse_uint64(digits.at, digits.count, &whole)) {
        if (whole && digits.at[0] == '0')
            return pl_syntax_error(tokens, "a number cannot start with 0; for text, use quotes",
                                   err);
        return whole > INT64_MAX ? large_integer(whole, &tokens->value, err)
                                 : plait_build(&tokens->value, err, "l", (int64_t)whole);
    }
    if (!pl_parse_float64(digits.at, digits.count, &real))
        return pl_syntax_error(tokens, "this is not a number; for a column, use `backticks`", err);
    return plait_build(&tokens->value, err, "f", real);
}

/* Reads what follows a backslash. As in Python, one that starts no escape stays. */
static const char *read_escape(const char *at, bool bytes, pl_bytes *out)
{
    static const char letters[] = "\\'\"abfnrtv0", meanings[] = "\\'\"\a\b\f\n\r\t\v\0";
    const char *letter = strchr(letters, *at);
    if (letter) {
        pl_bytes_add(out, &meanings[letter - letters], 1);
        return at + 1;
    }
    size_t length = *at == 'x' ? 2 : bytes ? 0 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
    if (!length) {
        pl_bytes_add(out, "\\", 1);
        return at;
    }
    char digits[9] = "";
    if (strspn(at + 1, "0123456789abcdefABCDEF") < length)
        return NULL;
    uint32_t point = (uint32_t)strtoul(memcpy(digits, at + 1, length), NULL, 16);
    if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000))
        return NULL;
    char spelt[4] = {(char)point};
    pl_bytes_add(out, spelt, bytes ? 1 : (size_t)(pl_put_character(spelt, (int32_t)point) - spelt));
    return at + 1 + length;
}

/* `quote` is the opening quote, after an optional r or b. */
static plait_status read_text(pl_tokens *tokens, const char *quote, plait_error *err)
{
    bool raw = *tokens->start == 'r', bytes = *tokens->start == 'b';
    PL_AUTO_FREE pl_bytes text = {0};
    const char *at = quote + 1;
    while (*at != *quote || (*quote == '`' && at[1] == '`')) {
        if (!*at)
            return pl_syntax_error(tokens, "this quote is never closed", err);
        bool escape = *at == '\\' && at[1] && *quote != '`';
        if (escape && !raw) {
            at = read_escape(at + 1, bytes, &text);
            if (!at)
                return pl_syntax_error(tokens, "this text has a malformed escape", err);
        } else {
            pl_bytes_add(&text, at, 1 + escape);
            at += escape || *at == *quote ? 2 : 1;
        }
    }
    PL_TRY(pl_bytes_check(&text, err));
    tokens->end = at + 1;
    return plait_build(&tokens->value, err, bytes ? "y" : "t", text.at ? text.at : "", text.count);
}

static plait_status read_word(pl_tokens *tokens, plait_error *err)
{
    while (is_name_byte(*tokens->end))
        tokens->end++;
    tokens->kind = PL_TOKEN_SYMBOL;
    const char *operators[] = {"and", "or", "not", "in"}, *constants[] = {"None", "True", "False"};
    for (size_t i = 0; i < PL_COUNT(operators); i++)
        if (pl_token_is(tokens, operators[i]))
            return PLAIT_OK;
    for (size_t i = 0; i < PL_COUNT(constants); i++) {
        if (pl_token_is(tokens, constants[i])) {
            tokens->kind = PL_TOKEN_CONSTANT;
            tokens->value = (plait_value *[]){&pl_none, &pl_true, &pl_false}[i];
            return PLAIT_OK;
        }
    }
    tokens->kind = PL_TOKEN_NAME;
    return plait_build(&tokens->value, err, "t", tokens->start,
                       (size_t)(tokens->end - tokens->start));
}

static plait_status read_symbol(pl_tokens *tokens, plait_error *err)
{
    const char *at = tokens->start;
    tokens->kind = PL_TOKEN_SYMBOL;
    bool pair = (strchr("=!<>", *at) && at[1] == '=') || (strchr("*/", *at) && at[1] == *at);
    if (!pair && !strchr("+-*/%<>=&|^~()[]{},:.@\n", *at))
        return pl_syntax_error(tokens, "unexpected character", err);
    tokens->open_brackets += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    tokens->end = at + 1 + pair;
    return PLAIT_OK;
}

plait_status pl_tokens_advance(pl_tokens *tokens, plait_error *err)
{
    bool after_operand = tokens->kind == PL_TOKEN_SYMBOL ? strchr(")]}", *tokens->start) != NULL
                                                         : tokens->kind != PL_TOKEN_END;
    bool lines = tokens->lines_separate && !tokens->open_brackets && after_operand;
    const char *at = tokens->previous_end = tokens->end;
    while (*at == '#' || (pl_is_blank(*at) && !(lines && *at == '\n')))
        at += *at == '#' ? strcspn(at, "\n") : 1;
    PL_REPLACE(&tokens->value, NULL);
    tokens->start = tokens->end = at;
    tokens->kind = !*at ? PL_TOKEN_END : *at == '`' ? PL_TOKEN_QUOTED_NAME : PL_TOKEN_CONSTANT;
    if (!*at)
        return PLAIT_OK;
    if (pl_is_digit(*at) || (*at == '.' && pl_is_digit(at[1])))
        return read_number(tokens, err);
    const char *quote = at + (*at == 'r' || *at == 'b');
    if (*quote == '\'' || *quote == '"' || *at == '`')
        return read_text(tokens, quote, err);
    return is_name_byte(*at) ? read_word(tokens, err) : read_symbol(tokens, err);
}

void pl_tokens_drop(pl_tokens *tokens)
{
    pl_release(tokens->value);
}

bool pl_token_is(const pl_tokens *tokens, const char *symbol)
{
    if (tokens->kind != PL_TOKEN_SYMBOL)
        return false;
    size_t length = (size_t)(tokens->end - tokens->start);
    const char *spelling = *tokens->start == '\n' ? "," : tokens->start;
    return strncmp(spelling, symbol, length) == 0 && !symbol[length];
}

bool pl_token_is_assigned(const pl_tokens *tokens)
{
    const char *next = tokens->end + strspn(tokens->end, " \t");
    return (tokens->kind == PL_TOKEN_NAME || tokens->kind == PL_TOKEN_QUOTED_NAME) &&
           next[0] == '=' && next[1] != '=';
}
