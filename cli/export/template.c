#include "export/template.h"

#include "output.h"
#include "text.h"

#include <string.h>

static const char WORD[] = "abcdefghijklmnopqrstuvwxyz_";

static const char *next_line(const char *line) {
    return strchr(line, '\n') + 1;
}

static bool starts_with(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0;
}

static char *filled_line(const char *line, const template_filler *filler) {
    char *text = copy_text("");
    while (*line != '\n') {
        int plain = (int)strcspn(line, "$\n"),
            braced = line[plain] == '$' && line[plain + 1] == '{';
        const char *word = line + plain + (line[plain] == '$') + braced;
        int length = (int)strspn(word, WORD);
        text = format_text(
            "%s%.*s%s", text, plain, line,
            length ? filler->value(filler->context, format_text("%.*s", length, word)) : "");
        line = word + length + braced;
    }
    return text;
}

static bool any_has_value(const char *words, const template_filler *filler) {
    for (int length; (length = (int)strspn(words, WORD)) > 0;
         words += length + (words[length] == ' '))
        if (*filler->value(filler->context, format_text("%.*s", length, words)))
            return true;
    return false;
}

/* Up to the line that ends this block, which it returns. With no `out` the block is skipped. */
static const char *fill_block(FILE *out, const char *line, // NOLINT(misc-no-recursion)
                              const template_filler *filler) {
    for (; *line && !starts_with(line, "@end") && !starts_with(line, "@else");
         line = next_line(line)) {
        if (starts_with(line, "@if ")) {
            bool holds = out && any_has_value(line + strlen("@if "), filler);
            line = fill_block(holds ? out : NULL, next_line(line), filler);
            if (starts_with(line, "@else"))
                line = fill_block(holds ? NULL : out, next_line(line), filler);
        } else if (starts_with(line, "@for ")) {
            const char *range = filled_line(line + strlen("@for "), filler);
            for (size_t item = 0; out && filler->enter(filler->context, range, item); item++)
                fill_block(out, next_line(line), filler);
            line = fill_block(NULL, next_line(line), filler);
        } else if (out) {
            const char *text = filled_line(line, filler);
            int indent = (int)strspn(text, " ");
            if (text[indent] == '@')
                filler->command(filler->context, out, indent, text + indent + 1);
            else
                print_to(out, "%s\n", text);
        }
    }
    return line;
}

void fill_template(FILE *out, const char *text, const template_filler *filler) {
    fill_block(out, text, filler);
}
