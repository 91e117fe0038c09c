/* Text with blanks to fill in, line by line.
 *
 *   $word, ${word}      its value
 *   @if WORD...         the lines up to @else or @end, if any of the words has a value
 *   @for RANGE          the lines up to @end, for each item
 *   @COMMAND ARGUMENTS  whatever the caller writes for it */
#ifndef TEMPLATE_H
#define TEMPLATE_H

#include <stdio.h>

typedef struct {
    void *context;
    const char *(*value)(void *context, const char *word);        /* "" for none */
    bool (*enter)(void *context, const char *range, size_t item); /* false past the last */
    void (*command)(void *context, FILE *out, int indent, const char *line);
} template_filler;

void fill_template(FILE *out, const char *text, const template_filler *filler);

#endif
