/* The name of an exported function, which comes from its file's. */
#ifndef NAMES_H
#define NAMES_H

/* Without the folder and the extension, and with _ for what cannot be in a name. */
char *name_of_file(const char *path);
/* These fail for a name with which the code would not compile, or would replace a function of C's.
 */
void check_c_name(const char *name);
void check_fortran_name(const char *name);
/* Some compilers' headers declare more than others'. This is the preprocessor's condition for those
 * that may have the name, or "". */
const char *where_c_name_is_taken(const char *name);

#endif
