#include "table/array_header.h"

#include "fail.h"
#include "table/cells.h"
#include "text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ROW_LIMIT (1ULL << 40)

typedef struct {
    const char *at, *name;
} parser;

[[noreturn]] static void fail_here(const parser *p) {
    FAIL("%s has a damaged .npy header, at \"%.20s\"", p->name, p->at);
}

[[noreturn]] static void refuse_type(const parser *p) {
    FAIL("%s is no plain array of floats, doubles or integers; save x.astype(float)", p->name);
}

[[noreturn]] static void refuse_shape(const parser *p) {
    FAIL("%s must have one or two dimensions, and 1 to %d columns", p->name, COLUMN_LIMIT);
}

/* Past blanks, line ends and comments. */
static void skip_space(parser *p) {
    while (isspace((unsigned char)*p->at) || *p->at == '\\' || *p->at == '#')
        p->at += *p->at == '#' ? strcspn(p->at, "\n") : 1;
}

static bool take(parser *p, const char *token) {
    skip_space(p);
    if (strncmp(p->at, token, strlen(token)) != 0)
        return false;
    p->at += strlen(token);
    return true;
}

static void require(parser *p, const char *token) {
    if (!take(p, token))
        fail_here(p);
}

/* After an item of a dict or a tuple, whose last may have a comma too. */
static bool has_next_item(parser *p, const char *closing) {
    if (take(p, ","))
        return !take(p, closing);
    require(p, closing);
    return false;
}

static const char *read_string(parser *p) {
    skip_space(p);
    p->at += strspn(p->at, "uUrR");
    const char *end = *p->at == '\'' || *p->at == '"' ? strchr(p->at + 1, *p->at) : NULL;
    if (!end)
        fail_here(p);
    const char *text = format_text("%.*s", (int)(end - p->at - 1), p->at + 1);
    p->at = end + 1;
    return text;
}

static size_t read_length(parser *p) {
    skip_space(p);
    if (!isdigit((unsigned char)*p->at))
        fail_here(p);
    char *end;
    unsigned long long length = strtoull(p->at, &end, 10);
    if (length >= ROW_LIMIT)
        fail_here(p);
    p->at = end + (*end == 'L'); /* as Python 2 writes it */
    return length;
}

/* As <f8 is. Without < or >, the bytes are in this machine's order. */
static void read_type(parser *p, array_header *h) {
    if (take(p, "[") || take(p, "(")) /* records */
        refuse_type(p);
    const char *type = read_string(p);
    h->big_endian = *type == '>' || (*type != '<' && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    type += strspn(type, "<>|=");
    if (strlen(type) != 2 || !strchr("fiub", type[0]) || !strchr("1248", type[1]))
        refuse_type(p);
    h->kind = type[0];
    h->size = (size_t)(type[1] - '0');
    if (h->kind == 'f' && h->size < sizeof(float))
        refuse_type(p);
}

static void read_order(parser *p, array_header *h) {
    h->by_column = take(p, "True");
    if (!h->by_column)
        require(p, "False");
}

static void read_shape(parser *p, array_header *h) {
    require(p, "(");
    if (take(p, ")"))
        refuse_shape(p);
    h->rows = read_length(p);
    h->width = 1;
    if (!has_next_item(p, ")"))
        return;
    h->width = read_length(p);
    if (has_next_item(p, ")") || h->width == 0 || h->width > COLUMN_LIMIT)
        refuse_shape(p);
}

static const struct {
    const char *key;
    void (*read)(parser *p, array_header *h);
} ENTRIES[] = {{"descr", read_type}, {"fortran_order", read_order}, {"shape", read_shape}};
enum { ENTRY_COUNT = sizeof ENTRIES / sizeof *ENTRIES };

/* Returns which of ENTRIES it was. */
static size_t read_entry(parser *p, array_header *h) {
    const char *key = read_string(p);
    require(p, ":");
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        if (strcmp(key, ENTRIES[i].key) == 0) {
            ENTRIES[i].read(p, h);
            return i;
        }
    FAIL("%s has an unknown key, \"%.20s\", in its .npy header", p->name, key);
}

array_header parse_array_header(const char *text, const char *name) {
    parser p = {text, name};
    array_header h = {0};
    bool given[ENTRY_COUNT] = {false};
    require(&p, "{");
    do
        given[read_entry(&p, &h)] = true;
    while (has_next_item(&p, "}"));
    skip_space(&p);
    if (*p.at) /* the header's length is wrong, so the numbers would be shifted */
        fail_here(&p);
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        if (!given[i])
            FAIL("%s has no \"%s\" in its .npy header", name, ENTRIES[i].key);
    return h;
}
