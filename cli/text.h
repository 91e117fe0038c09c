/* Names from the user's files. All text is UTF-8. */
#ifndef TEXT_H
#define TEXT_H

#include "characters.h"

#include <stddef.h>

char *copy_text(const char *text);
[[gnu::format(printf, 1, 2)]] char *format_text(const char *format, ...);
/* A new text that is safe to show on a terminal. */
char *printable(const char *text);
/* A new text in Unicode's composed form, NFC. */
char *composed(const char *text);
/* A new composed text in lower case, with runs of spaces as one: what names are compared by. */
char *fold(const char *text);
/* The same, with full-width and like letters as plain ones, and without a last full stop. */
char *fold_category(const char *text);
/* The bracket that closes the one at `opening`, whatever their shapes, as in (0, 5]. NULL if the
 * text ends or a quote comes first. */
char *closing_bracket(char *opening);
#define OPENING_BRACKETS "([{"
#define CLOSING_BRACKETS ")]}"
/* Splits a list at its commas outside brackets; the array ends with NULL. */
char **split_list(const char *list);

/* A set of texts, numbered in the order of their arrival. Starts as zeros. */
typedef struct {
    char **texts;
    size_t count, capacity;
    size_t *slots, slot_count; /* a hash table of numbers plus one */
} text_set;

static constexpr size_t NOT_FOUND = (size_t)-1;
size_t find_text(const text_set *set, const char *text);
/* The number of the text, which is copied in if it is new. */
size_t add_text(text_set *set, const char *text);

#endif
