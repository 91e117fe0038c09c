#include "export/names.h"

#include "fail.h"
#include "text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <libgen.h>
#include <string.h>

/* The longest that leaves room for "_jacobian" among Fortran's 63 letters. */
enum { NAME_LIMIT = 54 };

char *name_of_file(const char *path) {
    char *name = basename(copy_text(path)), *extension = strrchr(name, '.');
    if (extension)
        *extension = '\0';
    for (char *c = name; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    return name;
}

static void check_name(const char *name, bool taken) {
    if (!isalpha((unsigned char)*name) || strlen(name) > NAME_LIMIT)
        MISUSE("the function is named after the file, so \"%s\" must start with a letter and have "
               "at most %d characters",
               name, NAME_LIMIT);
    if (taken)
        MISUSE("the function is named after the file, and \"%s\" already has a meaning in that "
               "language or in the code; choose another",
               name);
}

static bool is_among(const char *words, const char *name) {
    return strstr(words, format_text(" %s ", name)) != NULL;
}

void check_c_name(const char *name) {
    static const char keywords[] =
        " alignas alignof and asm auto bool break case catch char class concept const constexpr "
        "continue decltype default delete do double else enum explicit export extern false float "
        "for friend goto if inline int long main mutable namespace new noexcept not nullptr "
        "operator or private protected public register requires restrict return short signed "
        "sizeof static std struct switch template this throw true try typedef typeid typename "
        "typeof union unsigned using virtual void volatile while xor isfinite isnormal fpclassify "
        "signbit linux unix NAN INFINITY NULL and_eq bitand bitor co_await co_return co_yield "
        "compl const_cast consteval constinit dynamic_cast not_eq or_eq reinterpret_cast "
        "static_assert static_cast thread_local xor_eq ";
    void *libraries = dlopen(NULL, RTLD_LAZY);
    size_t length = strlen(name);
    bool reserved =
        strncmp(name, "M_", 2) == 0 || (length > 2 && strcmp(name + length - 2, "_t") == 0);
    check_name(name, reserved || is_among(keywords, name) || (libraries && dlsym(libraries, name)));
}

void check_fortran_name(const char *name) {
    static const char used[] =
        " iso_fortran_env x y z wp dp member s_out s_units int32 int64 real32 real64 abs asinh "
        "atanh cos cosh erfc hypot int log maxval merge real shiftl sign sin sinh size sum "
        "transfer add_rows add_dots decay logistic bit_size huge ior min mod shifta scale_inputs "
        "scale_outputs activate_outputs input_offset input_inverse_scale input_centre input_knee "
        "output_offset output_scale output_centre output_knee ";
    char *lower = fold(name), *stem = format_text("%.*s", (int)strcspn(lower, "0123456789"), lower);
    const char *rest = lower + strlen(stem);
    bool numbered = *rest && !rest[strspn(rest, "0123456789")];
    check_name(name, is_among(used, lower) || strncmp(lower, "apply_", strlen("apply_")) == 0 ||
                         (numbered && is_among(" a s weights biases ", stem)));
}
