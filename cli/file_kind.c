#include "file_kind.h"

#include <stdio.h>
#include <string.h>

#define FROM_PYTORCH                                                                               \
    "in Python, torch.onnx.export(model, (x,), \"model.onnx\") makes a file for 'nnblas import'"
#define NO_MODEL "'nnblas import' reads ONNX and safetensors"
#define NO_TABLE "a table is text, gzip or .npy"

const file_kind SAFETENSORS = {"a model", "", NO_TABLE},
                ONNX = {"an ONNX model", "'nnblas import' converts it", NO_TABLE};

static const file_kind
    PYTORCH = {"a PyTorch pickle", FROM_PYTORCH, NO_TABLE},
    PICKLE = {"a Python pickle", FROM_PYTORCH ", as does skl2onnx.to_onnx",
              "in Python, save it with to_csv or numpy.save"},
    NPZ =
        {"a NumPy .npz archive",
         "in Python, safetensors.numpy.save_file(dict(numpy.load(FILE)), \"state.safetensors\") "
         "makes a file for 'nnblas import', if its arrays are named and shaped as in a state dict",
         "in Python, save one of its arrays with numpy.save"},
    KERAS = {"a Keras archive",
             "model.export(\"model.onnx\", format=\"onnx\") makes a file for 'nnblas import'",
             NO_TABLE},
    HDF5 = {"an HDF5 or NetCDF-4 file",
            "if it is from Keras, tf2onnx makes a file for 'nnblas import'", NO_TABLE},
    WORKBOOK = {"a spreadsheet's workbook", NO_MODEL, "save the sheet as CSV"},
    ZIP = {"a zip archive", "unpack it", "unpack it"},
    PACKED = {"compressed by bzip2, xz or zstd", "unpack it", "unpack it, or use gzip"},
    PARQUET = {"a Parquet file", NO_MODEL, "in Python, save it with to_csv"};

enum { HEAD_SIZE = 512, ZIP_NAME_AT = 30 };

static bool has_at(const char *bytes, size_t count, size_t at, const char *mark) {
    return at + strlen(mark) <= count && memcmp(bytes + at, mark, strlen(mark)) == 0;
}

/* By the name of its first entry. */
static const file_kind *kind_of_archive(const char *bytes, size_t count) {
    static const struct {
        const char *part;
        const file_kind *kind;
    } entries[] = {{".pkl", &PYTORCH},       {".npy", &NPZ},         {"metadata.json", &KERAS},
                   {"xl/", &WORKBOOK},       {"_rels/", &WORKBOOK},  {"[Content_Types]", &WORKBOOK},
                   {"docProps/", &WORKBOOK}, {"mimetype", &WORKBOOK}};
    for (size_t at = ZIP_NAME_AT; at < count && at < HEAD_SIZE; at++)
        for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
            if (has_at(bytes, count, at, entries[i].part))
                return entries[i].kind;
    return &ZIP;
}

const file_kind *kind_of_bytes(const char *bytes, size_t count) {
    static const struct {
        const char *start;
        const file_kind *kind;
    } marks[] = {{"\x80\x02", &PICKLE}, {"\x80\x03", &PICKLE},    {"\x80\x04", &PICKLE},
                 {"\x80\x05", &PICKLE}, {"\x89HDF", &HDF5},       {"\xd0\xcf\x11\xe0", &WORKBOOK},
                 {"BZh91AY", &PACKED},  {"\xfd\x37zXZ", &PACKED}, {"\x28\xb5\x2f\xfd", &PACKED},
                 {"PAR1\x15", &PARQUET}};
    if (count > 8 && memcmp(bytes + 4, "\0\0\0\0{", 5) == 0)
        return &SAFETENSORS;
    if (has_at(bytes, count, 0, "PK\3\4"))
        return kind_of_archive(bytes, count);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (has_at(bytes, count, 0, marks[i].start))
            return marks[i].kind;
    return has_at(bytes, count, 0, "\x08") ? &ONNX : NULL; /* the tag of its version */
}

const file_kind *kind_of_file(const char *path) {
    char head[HEAD_SIZE];
    FILE *file = fopen(path, "rb");
    size_t count = file ? fread(head, 1, sizeof head, file) : 0;
    if (file)
        (void)fclose(file);
    return kind_of_bytes(head, count);
}
