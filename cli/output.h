/* Files that the command writes, other than models. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <stdio.h>

/* Gathers a file's content in memory. One at a time. */
FILE *begin_output(void);
/* Writes it. If that fails, a file that was there stays whole. */
void finish_output(FILE *content, const char *path);
/* fprintf, whose errors are seen on finishing. */
[[gnu::format(printf, 2, 3)]] void print_to(FILE *content, const char *format, ...);
/* Fails unless `path` can be written. */
void check_writable(const char *path);

#endif
