#include "io/file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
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

/* Writes everything and closes the file. On failure errno is the cause. */
static bool write_and_close(int descriptor, const char *bytes, size_t count, bool to_disk) {
    bool ok = true;
    for (size_t done = 0; ok && done < count;) {
        ssize_t put = write(descriptor, bytes + done, count - done);
        ok = put >= 0 || errno == EINTR;
        done += put > 0 ? (size_t)put : 0;
    }
    ok = ok && (!to_disk || fsync(descriptor) == 0);
    int cause = errno;
    if (close(descriptor) != 0 && ok)
        return false;
    errno = cause;
    return ok;
}

static int create_beside(const char *path, mode_t mode, char temporary[PATH_MAX]) {
    static atomic_uint serial;
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0, descriptor;
    do {
        if (snprintf(temporary, PATH_MAX, "%.*s.nnblas-%ld-%u.tmp", folder_length, path,
                     (long)getpid(), serial++) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

nnb_status nnbi_replace_file(const char *path, const void *bytes, size_t count) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* a device or a pipe is written, never replaced */
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return descriptor >= 0 && write_and_close(descriptor, bytes, count, false)
                   ? NNB_OK
                   : refused("write", path);
    }
    char resolved[PATH_MAX], temporary[PATH_MAX];
    if (exists && (access(path, W_OK) != 0 || !realpath(path, resolved)))
        return refused("write", path);
    const char *target = exists ? resolved : path; /* a link keeps pointing at the model */
    int descriptor = create_beside(target, exists ? 0600 : 0666, temporary);
    if (descriptor < 0)
        return refused("write", path);
    if (exists) { /* without its group, the old mode could open the file to strangers */
        bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                          fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
        fchmod(descriptor, old.st_mode & (same_group ? 0777 : 0707));
    }
    if (write_and_close(descriptor, bytes, count, true) && rename(temporary, target) == 0)
        return NNB_OK;
    nnb_status status = refused("write", path);
    unlink(temporary);
    return status;
}
