#include "table/lines.h"

#include "fail.h"
#include "file_kind.h"
#include "memory.h"
#include "table/cells.h"
#include "text.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

/* All of a command's files have one encoding, so one decoder serves them. */
static iconv_t decoder_for(const char *encoding) {
    static iconv_t decoder;
    if (!decoder)
        decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder == -1 && errno != EINVAL)
        FAIL("cannot decode %s: %s", encoding, strerror(errno));
    if ((intptr_t)decoder == -1)
        MISUSE("--encoding %s is unknown; 'iconv -l' lists the names", encoding);
    iconv(decoder, NULL, NULL, NULL, NULL);
    return decoder;
}

/* In any encoding but UTF-16, whose mark is known, text has few control characters other than 0. */
static const char *describe_binary(const char *bytes, size_t count) {
    const file_kind *kind = kind_of_bytes(bytes, count);
    if (kind)
        return format_text("%s; %s", kind->name, kind->as_table);
    size_t controls = 0;
    for (size_t i = 0; i < count; i++)
        controls += (bytes[i] > 0 && bytes[i] < '\t') || (bytes[i] > '\r' && bytes[i] < ' ') ||
                    (i > 3 && memcmp(bytes + i - 3, "\0\0\0\0", 4) == 0);
    bool marked = count > 1 && (unsigned char)*bytes >= 0xfe && (unsigned char)bytes[1] >= 0xfe;
    return !marked && 50 * controls > count ? "a binary file; a table is text, gzip or .npy" : NULL;
}

void open_lines(line_reader *reader, byte_reader *bytes, const char *name, const char *encoding) {
    *reader = (line_reader){
        .bytes = bytes, .name = name, .encoding = encoding, .decoder = decoder_for(encoding)};
}

/* Turns CR LF and CR into LF, from `from` to the end of the text. */
static void unify_line_ends(line_reader *r, size_t from) {
    if (!r->after_return && !memchr(r->text + from, '\r', r->end - from))
        return;
    size_t to = from;
    for (; from < r->end; from++) {
        char c = r->text[from];
        if (c != '\n' || !r->after_return)
            r->text[to++] = (char)(c == '\r' ? '\n' : c);
        r->after_return = c == '\r';
    }
    r->end = to;
}

/* Decodes another chunk. Bytes that do not decode are reported when their line is reached. */
static void refill(line_reader *r) {
    size_t from = r->end - r->start, room = 4 * (size_t)RAW_CHUNK;
    if (r->start > 0)
        memmove(r->text, r->text + r->start, from);
    r->text = reserve(r->text, &r->capacity, from + room + 1, 1);
    size_t got = read_bytes(r->bytes, r->raw + r->raw_count, RAW_CHUNK - r->raw_count);
    char *in = r->raw, *out = r->text + from;
    r->raw_count += got;
    if (!r->begun)
        r->binary = describe_binary(r->raw, r->raw_count);
    if (iconv(r->decoder, &in, &r->raw_count, &out, &room) == (size_t)-1)
        r->undecodable = errno == EILSEQ || (errno == EINVAL && got == 0);
    memmove(r->raw, in, r->raw_count);
    bool drained = got == 0 && r->raw_count == 0;
    if (drained) /* some decoders hold a letter back, in case an accent follows */
        iconv(r->decoder, NULL, NULL, &out, &room);
    char *zero = memchr(r->text + from, '\0', (size_t)(out - r->text) - from);
    r->undecodable |= zero != NULL;
    r->ended = drained && !r->undecodable;
    r->start = 0;
    r->end = (size_t)((zero ? zero : out) - r->text);
    unify_line_ends(r, from);
    if (!r->begun && r->end >= 3 && memcmp(r->text, "\xef\xbb\xbf", 3) == 0)
        r->start = 3;
    r->begun = true;
}

/* Where the line that holds offset `from` of the pending text ends. */
static size_t end_of_line(line_reader *r, size_t from, size_t line) {
    for (;;) {
        size_t pending = r->end - r->start;
        const char *end =
            pending > from ? memchr(r->text + r->start + from, '\n', pending - from) : NULL;
        size_t length = end ? (size_t)(end - r->text) - r->start : pending;
        if (length > LINE_LIMIT)
            FAIL("%s:%zu: the row is longer than the limit of %d MB, or a quote is never closed",
                 r->name, line, LINE_LIMIT >> 20);
        if (end || r->ended)
            return length;
        if (r->undecodable && r->binary)
            FAIL("%s is %s", r->name, r->binary);
        if (r->undecodable)
            FAIL("%s:%zu: this is not %s text; name the file's encoding with --encoding, such as "
                 "windows-1252, gbk or utf-16",
                 r->name, r->lines_read + 1, r->encoding);
        from = pending;
        refill(r);
    }
}

/* Whether the text ends inside a quoted cell. A quote opens one only where a cell could start. */
static bool ends_quoted(const char *text, size_t from, size_t end, bool quoted) {
    const char *at = text + from;
    while ((at = memchr(at, '"', (size_t)(text + end - at)))) {
        if (quoted && at + 1 < text + end && at[1] == '"')
            at++;
        else
            quoted = !quoted && (at == text || strchr(",;|\t ", at[-1]));
        at++;
    }
    return quoted;
}

/* Whether the quote that would close a cell has more text after it. */
static bool closes_inside_cell(const char *at, const char *end) {
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"')
        at += 2;
    return at && at + 1 < end && !strchr(",;|\t ", at[1]);
}

bool next_record(line_reader *reader, record *r) {
    size_t line = reader->lines_read + 1, length = end_of_line(reader, 0, line);
    if (reader->start == reader->end)
        return false;
    const char *start = reader->text + reader->start;
    bool remark = *start == '#' || (is_comment_mark(*start) && length > 1 && start[1] == ' ');
    bool quoted = !remark && ends_quoted(start, 0, length, false);
    for (reader->lines_read++; quoted; reader->lines_read++) {
        if (reader->start + length == reader->end)
            FAIL("%s:%zu: a quote is never closed", reader->name, line);
        size_t from = length + 1;
        length = end_of_line(reader, from, line);
        const char *text = reader->text + reader->start;
        if (closes_inside_cell(text + from, text + length))
            FAIL("%s:%zu: a quote is never closed; the next, on line %zu, opens another cell",
                 reader->name, line, reader->lines_read + 1);
        quoted = ends_quoted(text, from, length, true);
    }
    *r = (record){reader->text + reader->start, length, .line = line};
    r->text[length] = '\0';
    reader->start += length + (reader->start + length < reader->end);
    return true;
}
