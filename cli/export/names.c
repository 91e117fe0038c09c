#include "export/names.h"

#include "fail.h"
#include "text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fnmatch.h>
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

/* The words lie between spaces, and may be patterns as in a shell. */
static bool is_among(const char *words, const char *name) {
    char *rest;
    for (char *word = strtok_r(copy_text(words), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest))
        if (fnmatch(word, name, 0) == 0)
            return true;
    return false;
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
        "static_assert static_cast thread_local xor_eq M_* *_t ";
    void *libraries = dlopen(NULL, RTLD_LAZY);
    check_name(name, is_among(keywords, name) || (libraries && dlsym(libraries, name)));
}

const char *where_c_name_is_taken(const char *name) {
    /* With the macros that only one of nvcc's passes has, as both must choose alike. */
    static const char in_cuda[] =
        " CUDA_[CR]_[0-9]* CUDA_DOUBLE_MATH_FUNCTIONS CUDA_EMULATION_* CUuuid FILE MAJOR_VERSION "
        "MINOR_VERSION PATCH_LEVEL libraryPropertyType va_list blockDim blockIdx gridDim "
        "threadIdx warpSize dim3 char[1-4] uchar[1-4] short[1-4] ushort[1-4] int[1-4] uint[1-4] "
        "long[1-4] ulong[1-4] longlong[1-4] ulonglong[1-4] float[1-4] double[1-4] "
        "*long4_[13][62]a double4_[13][62]a clock64 cospi cospif cyl_bessel_i[01] "
        "cyl_bessel_i[01]f erfcinv erfcinvf erfcx erfcxf erfinv erfinvf fdivide fdividef llmax "
        "llmin max min norm normf norm[34]d norm[34]df normcdf normcdff normcdfinv normcdfinvf "
        "rcbrt rcbrtf rhypot rhypotf rnorm rnormf rnorm[34]d rnorm[34]df rsqrt rsqrtf sincospi "
        "sincospif sinpi sinpif ullmax ullmin umax umin BUFSIZ EOF FILENAME_MAX FOPEN_MAX "
        "L_ctermid L_cuserid L_tmpnam P_tmpdir RENAME_EXCHANGE RENAME_NOREPLACE RENAME_WHITEOUT "
        "SEEK_CUR SEEK_DATA SEEK_END SEEK_HOLE SEEK_SET TMP_MAX assert assert_perror ";
    static const char after_cuda[] =
        " Access* Address* Array* Async* Atomic* Boundary* CG* Channel* Choose* Cluster* Compute* "
        "Cpu* Create* Ctx* DataType* Destroy* Dev* Driver* Emulation* Enable* Error* Event* "
        "External* Filter* Flush* Format* Free* Func* GPUDirect* Get* Graph* Grid* Host* Import* "
        "Init* Invalid* Ipc* Jit* Kernel* Launch* Library* Limit* LogIterator LogLevel* Logs* "
        "Malloc* Mem* Mipmapped* NvSci* Occupancy* Peek* Peer* Pointer* Prefer* Read* ResView* "
        "Resource* Round* Runtime* Set* Shared* Signal* Stream* Success* Surface* Sync* Texture* "
        "Thread* Trigger* User* Wait* ";
    static const char in_cpp[] =
        " atexit fd_mask fd_set u_char u_int u_long u_short uint ulong ushort ";
    static const char macros[] =
        " alloca [bl]e[136][624]toh hto[bl]e[136][624] isascii_l isgreater isgreaterequal isless "
        "islessequal islessgreater issubnormal isunordered math_errhandling offsetof strdupa "
        "strndupa toascii_l ";
    size_t prefix = strlen("cuda");
    bool of_cuda_runtime =
        strncmp(name, "cuda", prefix) == 0 && is_among(after_cuda, name + prefix);
    if (of_cuda_runtime || is_among(in_cuda, name))
        return "defined __CUDACC__";
    if (is_among(in_cpp, name))
        return "defined __cplusplus";
    bool in_capitals = !is_among("*[[:lower:]]*", name);
    if (in_capitals || is_among(macros, name))
        return format_text("defined %s", name);
    return "";
}

void check_fortran_name(const char *name) {
    static const char used[] =
        " iso_fortran_env x y z wp dp member s_out s_units int32 int64 real32 real64 abs asinh "
        "atanh cos cosh erfc hypot int log maxval merge real shiftl sign sin sinh size sum "
        "transfer add_rows add_dots decay logistic bit_size huge ior min mod shifta scale_inputs "
        "scale_outputs activate_outputs input_offset input_inverse_scale input_centre input_knee "
        "output_offset output_scale output_centre output_knee apply_* ";
    char *lower = fold(name), *stem = format_text("%.*s", (int)strcspn(lower, "0123456789"), lower);
    const char *rest = lower + strlen(stem);
    bool numbered = *rest && !rest[strspn(rest, "0123456789")];
    check_name(name, is_among(used, lower) || (numbered && is_among(" a s weights biases ", stem)));
}
