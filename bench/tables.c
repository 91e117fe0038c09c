#include "tables.h"

#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = 1 << 20 };

nnb_matrix read_tables(const char *const *names) {
    const char *folder = getenv("NNBLAS_DATA_DIR");
    double *values = allocate(MOST_VALUES, sizeof *values);
    size_t count = 0, cols = 0, capacity = 0;
    char path[4096], *line = NULL, *end;
    for (; folder && *names; names++) {
        (void)snprintf(path, sizeof path, "%s/%s", folder, *names);
        FILE *file = fopen(path, "r");
        if (!file)
            break;
        while (getline(&line, &capacity, file) > 0) {
            for (char *at = line; count < MOST_VALUES; at = end + (*end == ','), count++) {
                values[count] = strtod(at, &end);
                if (end == at)
                    break;
            }
            cols = cols ? cols : count;
        }
        (void)fclose(file);
    }
    free(line);
    if (!*names && cols)
        return nnb_rows(values, count / cols, cols);
    free(values);
    return NNB_NONE;
}

nnb_matrix read_table(const char *name) {
    return read_tables((const char *[]){name, NULL});
}

void split_table(nnb_matrix table, const char *held_out, nnb_matrix *training, nnb_matrix *test) {
    size_t cols = table.cols;
    *training = nnb_rows((double *)allocate(table.rows * cols, sizeof(double)), 0, cols);
    *test = nnb_rows((double *)allocate(table.rows * cols, sizeof(double)), 0, cols);
    for (size_t i = 0; i < table.rows; i++) {
        nnb_matrix *to = held_out[i] ? test : training;
        memcpy((double *)to->data + to->rows++ * cols, (double *)table.data + i * cols,
               cols * sizeof(double));
    }
}

int read_speech(nnb_matrix *training, nnb_matrix *test) {
    nnb_matrix table = read_tables((const char *[]){"speech/data1.csv", "speech/data2.csv",
                                                    "speech/data3.csv", "speech/data4.csv", NULL});
    if (!table.data)
        return 0;
    char *held_out = allocate(table.rows, 1);
    for (size_t i = 0; i < table.rows; i++) {
        ((double *)table.data)[i * table.cols] -= 1;
        held_out[i] = (char)(i % 4 == 3);
    }
    split_table(table, held_out, training, test);
    free(held_out);
    free(table.data);
    return 1;
}

double accuracy_on(const nnb_model *net, nnb_matrix x, nnb_matrix classes) {
    int *predicted = allocate(x.rows, sizeof *predicted);
    check(nnb_predict_classes(net, x, nnb_rows(predicted, x.rows, 1), NULL));
    double right = 0;
    for (size_t i = 0; i < x.rows; i++)
        right += predicted[i] == element(classes, i, 0);
    free(predicted);
    return right / (double)x.rows;
}
