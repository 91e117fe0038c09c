#include "io/file.h"

#include "base/error.h"
#include "shared/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static nnb_status refused(const char *action, const char *path) {
    nnbi_set_system_message(action, path);
    return NNB_IO_ERROR;
}

nnb_status nnbi_open_source(nnbi_source *source, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not block */
    if (descriptor < 0)
        return refused("open", path);
    struct stat about;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode)) {
        close(descriptor);
        return NNBI_FAIL(NNB_IO_ERROR, "cannot read %.300s: it is not a regular file", path);
    }
    *source = (nnbi_source){descriptor, NULL, (size_t)about.st_size, path};
    return NNB_OK;
}

void nnbi_close_source(const nnbi_source *source) {
    close(source->descriptor);
}

nnb_status nnbi_read_source(const nnbi_source *source, size_t offset, size_t count, void *to) {
    if (source->descriptor < 0) {
        memcpy(to, (const char *)source->buffer + offset, count);
        return NNB_OK;
    }
    for (size_t done = 0; done < count;) {
        ssize_t got =
            pread(source->descriptor, (char *)to + done, count - done, (off_t)(offset + done));
        if (got == 0)
            return NNBI_FAIL(NNB_BAD_FILE, "it shrank while it was being read");
        if (got < 0 && errno != EINTR)
            return refused("read", source->name);
        done += got > 0 ? (size_t)got : 0;
    }
    return NNB_OK;
}

nnb_status nnbi_write_file(const char *path, const void *bytes, size_t count) {
    return nnbi_replace_file(path, bytes, count) ? NNB_OK : refused("write", path);
}
