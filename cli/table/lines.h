/* From a stream of bytes to records: lines of UTF-8, joined where a quoted cell spans them. */
#ifndef LINES_H
#define LINES_H

#include "table/bytes.h"

#include <iconv.h>
#include <stddef.h>

enum { LINE_LIMIT = 16 << 20, RAW_CHUNK = 1 << 16 };

typedef struct {
    byte_reader *bytes;
    const char *name, *encoding;
    const char *binary; /* what the file is, if it does not look like text */
    iconv_t decoder;
    char raw[RAW_CHUNK];
    size_t raw_count; /* bytes of a character that the last chunk cut */
    char *text;
    size_t capacity, start, end; /* the text that has not been returned yet */
    size_t lines_read;
    bool begun, ended, undecodable, after_return;
} line_reader;

typedef struct {
    char *text;
    size_t length, line;            /* the line that it starts on, from 1 */
    size_t empty_rows, blank_lines; /* just before it: with only separators, and with nothing */
} record;

void open_lines(line_reader *reader, byte_reader *bytes, const char *name, const char *encoding);
/* False at the end. The record may be written to, and lasts until the next call. */
bool next_record(line_reader *reader, record *r);

#endif
