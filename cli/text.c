#include "text.h"

#include "fail.h"
#include "memory.h"

#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uninorm.h>
#include <wchar.h>
#include <wctype.h>

char *copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(resize(NULL, size, 1), text, size);
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = resize(NULL, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

char *printable(const char *text) {
    return make_printable(copy_text(text));
}

static char *normalized(const char *text, uninorm_t form) {
    size_t size;
    char *made = (char *)u8_normalize(form, (const uint8_t *)text, strlen(text) + 1, NULL, &size);
    if (!made)
        FAIL("out of memory for a name");
    char *copy = copy_text(made);
    free(made);
    return copy;
}

char *composed(const char *text) {
    return normalized(text, UNINORM_NFC);
}

char *fold(const char *text) {
    char *whole = composed(text);
    text = whole;
    char *folded = resize(NULL, 2 * strlen(text) + MB_LEN_MAX, 1), *end = folded;
    for (bool gap = false; *text;) {
        wchar_t c;
        text += next_character(text, &c);
        bool space = iswspace((wint_t)c) || c == 0xa0;
        if (!space && gap && end > folded)
            *end++ = ' ';
        if (!space)
            end += wcrtomb(end, (wchar_t)towlower((wint_t)c), &(mbstate_t){0});
        gap = space;
    }
    *end = '\0';
    release(whole);
    return folded;
}

char *fold_category(const char *text) {
    char *plain = normalized(text, UNINORM_NFKC), *folded = fold(plain);
    release(plain);
    size_t length = strlen(folded);
    if (length > 1 && folded[length - 1] == '.')
        folded[length - 1] = '\0';
    return folded;
}

char *closing_bracket(char *opening) {
    size_t depth = 0;
    for (char *at = opening; *at && *at != '"'; at++)
        if (strchr(OPENING_BRACKETS, *at))
            depth++;
        else if (strchr(CLOSING_BRACKETS, *at) && --depth == 0)
            return at;
    return NULL;
}

static char *next_comma(char *text) {
    for (char *at = text; (at = strpbrk(at, "," OPENING_BRACKETS)); at++) {
        if (*at == ',')
            return at;
        char *closing = closing_bracket(at);
        if (!closing)
            return strchr(at, ',');
        at = closing;
    }
    return NULL;
}

char **split_list(const char *list) {
    char *copy = copy_text(list), **items = zeroed(strlen(list) + 2, sizeof *items);
    for (size_t i = 0; copy; i++) {
        items[i] = copy;
        copy = next_comma(copy);
        if (copy)
            *copy++ = '\0';
    }
    return items;
}

static size_t *slot_for(const text_set *set, const char *text) {
    uint64_t hash = 14695981039346656037U; /* FNV-1a */
    for (const char *c = text; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 1099511628211U;
    size_t at = hash % set->slot_count;
    while (set->slots[at] && strcmp(set->texts[set->slots[at] - 1], text) != 0)
        at = (at + 1) % set->slot_count;
    return &set->slots[at];
}

size_t find_text(const text_set *set, const char *text) {
    return set->count ? *slot_for(set, text) - 1 : NOT_FOUND;
}

size_t add_text(text_set *set, const char *text) {
    if (2 * set->count >= set->slot_count) {
        release(set->slots);
        set->slot_count = 4 * set->count + 7;
        set->slots = zeroed(set->slot_count, sizeof *set->slots);
        for (size_t i = 0; i < set->count; i++)
            *slot_for(set, set->texts[i]) = i + 1;
    }
    size_t *slot = slot_for(set, text);
    if (!*slot) {
        set->texts = reserve(set->texts, &set->capacity, set->count + 1, sizeof *set->texts);
        set->texts[set->count] = copy_text(text);
        *slot = ++set->count;
    }
    return *slot - 1;
}
