/* Replacing a file in one step, so that a failure leaves the old one whole. */
#ifndef NNBI_REPLACE_H
#define NNBI_REPLACE_H

#include <stddef.h>

/* Writes a new file beside `path` and renames it over the old one, whose owner and permissions it
 * takes. On failure errno is the cause. */
bool nnbi_replace_file(const char *path, const void *bytes, size_t count);
/* Whether that would succeed now, as far as can be told without writing. */
bool nnbi_can_replace_file(const char *path);

#endif
