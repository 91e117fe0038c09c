#include "characters.h"

#include <limits.h>
#include <string.h>
#include <wctype.h>

size_t next_character(const char *text, wchar_t *character) {
    size_t length = mbrtowc(character, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){0});
    if (length <= MB_LEN_MAX)
        return length;
    *character = 1;
    return 1;
}

char *make_printable(char *text) {
    for (char *at = text; *at;) {
        wchar_t c;
        size_t length = next_character(at, &c);
        bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
        if (iswcntrl((wint_t)c) || reorders || c == 0xfffe || c == 0xffff)
            memset(at, '?', length);
        at += length;
    }
    return text;
}

int display_width(const char *text) {
    int width = 0;
    for (wchar_t c; *text; width += wcwidth(c) < 0 ? 1 : wcwidth(c))
        text += next_character(text, &c);
    return width;
}
