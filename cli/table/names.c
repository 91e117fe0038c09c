#include "table/names.h"

#include "memory.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/* A cell that starts as a measurement might, such as <0.1 or ****, is no name. */
bool can_be_names(const row *cells, size_t width) {
    text_set seen = {0};
    for (size_t j = 0; j < cells->filled; j++) {
        const char *cell = cells->cells[j];
        if (is_number(cell) || add_text(&seen, cell) < j ||
            (*cell && (cell[strlen(cell) - 1] == ':' || is_rule(cell) ||
                       (strchr("<>*.-", *cell) && !isalpha((unsigned char)cell[1])))))
            return false;
    }
    return cells->filled == width;
}

static bool is_expected(const char *cell, const text_set *expected) {
    char *folded = fold(cell);
    bool found = find_text(expected, folded) != NOT_FOUND;
    release(folded);
    return found;
}

size_t count_expected(const row *cells, const text_set *expected) {
    size_t count = 0;
    for (size_t j = 0; j < cells->filled; j++)
        count += is_expected(cells->cells[j], expected) && !is_number(cells->cells[j]);
    return count;
}

bool has_expected_name(const row *cells, const text_set *expected, bool numbers_too) {
    bool all = numbers_too && cells->filled > 0;
    for (size_t j = 0; all && j < cells->filled; j++)
        all = is_expected(cells->cells[j], expected);
    return all || count_expected(cells, expected) > 0;
}

static bool is_linking_word(const char *cell) {
    static const char *const words[] = {"are", "at", "by",  "for", "from",  "in",  "is",
                                        "of",  "on", "the", "to",  "using", "was", "with"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

static bool is_lower_case(const char *text) {
    return !text[strspn(text, LOWER_CASE)];
}

/* Three letters or more, of which only the first may be a capital. */
static bool is_plain_word(const char *cell) {
    return strlen(cell) > 2 && isalpha((unsigned char)*cell) && is_lower_case(cell + 1);
}

/* A linking word stands between a plain word and what it points to. Before another short word it
 * may be a name, as in "time in out" and "time by bz". */
bool is_prose(const row *cells) {
    for (size_t j = 1; j + 1 < cells->filled; j++) {
        const char *next = cells->cells[j + 1];
        bool is_short = (strlen(next) == 2 || strlen(next) == 3) && strcmp(next, "the") != 0;
        if (is_linking_word(cells->cells[j]) && is_plain_word(cells->cells[j - 1]) && !is_short)
            return true;
    }
    return false;
}

/* Cells such as x, x1, flow_rate and T(K), of which remarks have few. */
static size_t count_symbols(const row *cells) {
    size_t count = 0;
    for (size_t j = 0; j < cells->filled; j++) {
        const char *cell = cells->cells[j];
        count +=
            (strlen(cell) < 3 && !is_linking_word(cell)) || strpbrk(cell, "_/" OPENING_BRACKETS);
    }
    return count;
}

/* As a title is: "Results file". */
static bool is_in_sentence_case(const row *cells) {
    for (size_t j = 1; j < cells->filled; j++)
        if (!islower((unsigned char)*cells->cells[j]))
            return false;
    return isupper((unsigned char)*cells->cells[0]);
}

static bool have_same_cells(const row *a, const row *b) {
    for (size_t j = 0; j < a->filled; j++)
        if (strcmp(a->cells[j], b->cells[j]) != 0)
            return false;
    return true;
}

bool may_be_remark_on(const row *lower, const row *upper) {
    size_t below = count_symbols(lower), above = count_symbols(upper);
    if (2 * below > lower->filled || have_same_cells(lower, upper))
        return false;
    if (below + above > 0)
        return above > below;
    return !is_in_sentence_case(upper) || is_in_sentence_case(lower);
}
