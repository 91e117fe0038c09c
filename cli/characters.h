/* The characters of UTF-8 text. LC_CTYPE is set to match. */
#ifndef CHARACTERS_H
#define CHARACTERS_H

#include <wchar.h>

/* Reads one character and returns its length; a byte that starts none reads as a control. */
size_t next_character(const char *text, wchar_t *character);
/* Replaces control characters, those that reorder text, and broken UTF-8 by '?', in place, so that
 * they cannot drive a terminal or spoil XML or source code. */
char *make_printable(char *text);
/* In terminal columns. */
int display_width(const char *text);

#endif
