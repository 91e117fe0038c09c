/* A gzip file is a series of members, each of which zeros may pad. zlib's gzread would ignore what
 * else follows a member, and misses some cuts, so the members go through inflate. */
#include "table/bytes.h"

#include "fail.h"
#include "memory.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <zlib.h>

enum { INPUT_CHUNK = 1 << 16, GZIP_ONLY = 16 };
static const unsigned char GZIP_MAGIC[] = {0x1f, 0x8b};

struct byte_reader {
    FILE *file;
    const char *name;
    bool packed, in_member;
    z_stream stream; /* its input is what is left of the chunk, packed or not */
    unsigned char chunk[INPUT_CHUNK];
};

/* Reads another chunk if the last is used up. False at the end of the file. */
static bool has_input(byte_reader *r) {
    if (r->stream.avail_in > 0)
        return true;
    r->stream.next_in = r->chunk;
    r->stream.avail_in = (uInt)fread(r->chunk, 1, sizeof r->chunk, r->file);
    if (ferror(r->file))
        FAIL("cannot read %s: %s", r->name, strerror(errno));
    return r->stream.avail_in > 0;
}

static void skip_input(byte_reader *r, size_t count) {
    r->stream.next_in += count;
    r->stream.avail_in -= (uInt)count;
}

static void *allocate_for_zlib(void *unused, uInt count, uInt size) {
    (void)unused;
    return resize(NULL, count, size);
}

static void release_for_zlib(void *unused, void *memory) {
    (void)unused;
    release(memory);
}

byte_reader *open_bytes(FILE *file, const char *name) {
    byte_reader *r = zeroed(1, sizeof *r);
    r->file = file;
    r->name = name;
    r->stream.zalloc = allocate_for_zlib;
    r->stream.zfree = release_for_zlib;
    r->packed = has_input(r) && memcmp(r->chunk, GZIP_MAGIC, sizeof GZIP_MAGIC) == 0;
    if (r->packed && inflateInit2(&r->stream, GZIP_ONLY + MAX_WBITS) != Z_OK)
        FAIL("cannot read %s: zlib does not start", name);
    return r;
}

static size_t copy_some(byte_reader *r, unsigned char *to, size_t room) {
    size_t count = room < r->stream.avail_in ? room : r->stream.avail_in;
    memcpy(to, r->stream.next_in, count);
    skip_input(r, count);
    return count;
}

/* False if only padding is left. */
static bool start_member(byte_reader *r) {
    while (has_input(r) && *r->stream.next_in == 0)
        skip_input(r, 1);
    if (!has_input(r))
        return false;
    if (*r->stream.next_in != GZIP_MAGIC[0])
        FAIL("cannot read %s: other data follows its gzip data; compress all of it, or none",
             r->name);
    inflateReset(&r->stream);
    r->in_member = true;
    return true;
}

static bool has_more(byte_reader *r) {
    if (!r->packed)
        return has_input(r);
    return r->in_member || start_member(r);
}

static size_t unpack_some(byte_reader *r, unsigned char *to, size_t room) {
    if (!has_input(r))
        FAIL("cannot read %s: its gzip data is cut short", r->name);
    r->stream.next_out = to;
    r->stream.avail_out = room < UINT_MAX ? (uInt)room : UINT_MAX;
    int status = inflate(&r->stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
        FAIL("cannot read %s: its gzip data is damaged", r->name);
    r->in_member = status != Z_STREAM_END;
    return (size_t)(r->stream.next_out - to);
}

size_t read_bytes(byte_reader *reader, void *to, size_t count) {
    unsigned char *bytes = to;
    size_t done = 0;
    while (done < count && has_more(reader))
        if (reader->packed)
            done += unpack_some(reader, bytes + done, count - done);
        else
            done += copy_some(reader, bytes + done, count - done);
    return done;
}

void close_bytes(byte_reader *reader) {
    unsigned char rest[BUFSIZ];
    while (reader->in_member && has_input(reader)) /* only the checksum at its end shows damage */
        unpack_some(reader, rest, sizeof rest);
    if (reader->packed)
        inflateEnd(&reader->stream);
    release(reader);
}
