#include "shared/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

typedef struct {
    struct stat old;
    bool exists;
    bool is_stream;        /* a device or a pipe is written, never replaced */
    char target[PATH_MAX]; /* a link keeps pointing at the file */
} destination;

static bool refused(int cause) {
    errno = cause;
    return false;
}

static bool find_destination(destination *d, const char *path) {
    d->exists = stat(path, &d->old) == 0;
    d->is_stream = d->exists && !S_ISREG(d->old.st_mode);
    if (d->exists && S_ISDIR(d->old.st_mode))
        return refused(EISDIR);
    if (d->exists)
        return access(path, W_OK) == 0 && (d->is_stream || realpath(path, d->target));
    if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/')
        return false;
    return snprintf(d->target, PATH_MAX, "%s", path) < PATH_MAX || refused(ENAMETOOLONG);
}

bool nnbi_can_replace_file(const char *path) {
    destination d;
    char probe[PATH_MAX];
    if (!find_destination(&d, path))
        return false;
    if (d.is_stream)
        return true;
    int descriptor = create_beside(d.target, 0600, probe);
    return descriptor >= 0 && close(descriptor) == 0 && unlink(probe) == 0;
}

bool nnbi_replace_file(const char *path, const void *bytes, size_t count) {
    destination d;
    char temporary[PATH_MAX];
    if (!find_destination(&d, path))
        return false;
    int descriptor = d.is_stream ? open(path, O_WRONLY | O_CLOEXEC)
                                 : create_beside(d.target, d.exists ? 0600 : 0666, temporary);
    if (descriptor < 0)
        return false;
    if (d.is_stream)
        return write_and_close(descriptor, bytes, count, false);
    if (d.exists) { /* without its group, the old mode could open the file to strangers */
        bool same_group = fchown(descriptor, d.old.st_uid, d.old.st_gid) == 0 ||
                          fchown(descriptor, (uid_t)-1, d.old.st_gid) == 0;
        fchmod(descriptor, d.old.st_mode & (same_group ? 0777 : 0707));
    }
    if (write_and_close(descriptor, bytes, count, true) && rename(temporary, d.target) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    return refused(cause);
}
