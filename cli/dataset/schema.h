/* How a table's columns become a model's inputs and outputs. */
#ifndef SCHEMA_H
#define SCHEMA_H

#include "table/table.h"

enum { CATEGORY_LIMIT = 10000, CLASS_LIMIT = 2000 };
enum { MOST_LISTED_TARGETS = 12 };

typedef struct {
    char *name;
    bool categorical;
    bool by_value; /* its categories are numbers, so 1 and 1.0 are the same */
    bool verbatim; /* the user says that it is text, whatever it looks like */
    bool kept;     /* the user says that it is an input, though it counts the rows */
    bool filled;   /* where it is missing, `fill` stands in, and a further input is 1 */
    bool yes_no;   /* one of several targets that are each 1 or 0 */
    double fill;
    double lowest, highest; /* of its usual values, if a model knows them */
    size_t answers;         /* the pair of ANSWERS in which a yes or no is written */
    size_t column;          /* of an extra, in the first file */
    text_set categories;
    text_set folded;   /* the categories again, as fold_category() gives them, */
    size_t *of_folded; /* and the one that each stands for; NOT_FOUND if several */
    size_t folded_capacity;
} field;

/* No, then yes; ending with NULL. */
extern const char *const ANSWERS[][2];
/* Twice the pair that has the word, plus 1 for yes; or NOT_FOUND. */
size_t find_answer(const char *word);

/* A row is read as a value for each field: a number, the number of a category, or NaN. */
typedef struct {
    field *fields; /* the inputs, the targets, and the extras that a prediction does not need: */
    size_t inputs, targets, slopes, sigmas, weights, groups;
    bool named;    /* the names came from a header */
    char *layout;  /* a letter for each column in training: i(nput), t(arget), s(lope), e(rror),
                      w(eight) or - */
    bool learning; /* new categories are added, not refused */
} schema;

/* Lists of columns, by name or number, each ending with NULL. */
typedef struct {
    char **targets, **ignored, **text, **kept, **slopes, **sigmas, **weights, **groups;
    bool classify;
} column_choices;

/* The folded names that would mark a header. */
text_set names_in_schema(const schema *s);
size_t add_category(field *f, const char *text);

/* The number that a value stands for: itself, unless it is that of a class such as 7. */
double number_of(const field *f, double value);

static inline size_t field_count(const schema *s) {
    return s->inputs + s->targets + s->slopes + s->sigmas + s->weights + s->groups;
}

/* The last field, or NULL. Its categories are the groups' names, and its values their numbers. */
static inline field *group_field(const schema *s) {
    return s->groups ? &s->fields[field_count(s) - 1] : NULL;
}

/* In a row of so many values, whether or not its inputs are encoded. */
static inline size_t place_of_weight(const schema *s, size_t width) {
    return width - 1 - s->groups;
}

static inline bool classifies(const schema *s) {
    return s->fields[s->inputs].categorical;
}

/* Too many to list, such as the bins of a spectrum. */
static inline bool has_many_targets(const schema *s) {
    return s->targets > MOST_LISTED_TARGETS;
}

static inline const field *target_field(const schema *s, size_t k) {
    return &s->fields[s->inputs + k];
}

/* A field of categories has one of the model's inputs or outputs for each. */
static inline size_t units_of(const field *f) {
    return f->categorical ? f->categories.count : 1 + (size_t)f->filled;
}

size_t encoded_width(const schema *s);
void encode_inputs(const schema *s, const double *values, double *inputs);

/* Reads the files' rows one after the other. "-" is standard input. */
typedef struct {
    char *const *paths; /* those not opened yet, ending with NULL */
    const table_options *options;
    schema *schema;
    bool with_targets;
    bool scoring; /* and not training, so any slope may be missing */
    FILE *file;
    table *table;
    size_t *columns; /* of each field, in this table */
    const table *first_table;
    const size_t *first_columns;
    size_t incomplete;
    size_t empty_rows; /* before the row last read, or before the end */
} row_source;

static inline size_t fields_wanted(const row_source *source) {
    return source->with_targets ? field_count(source->schema) : source->schema->inputs;
}

/* Sets `columns`, for the table that is open. */
void match_columns(row_source *source);
/* Opens the next file, whose header may hold the expected names. */
void open_next_table(row_source *source, const text_set *expected);
void close_table(row_source *source);
/* A row is left out if it is incomplete, or has no weight. */
typedef enum { NO_MORE_ROWS, ROW_READ, ROW_LEFT_OUT } row_outcome;
row_outcome read_values(row_source *source, double *values);
/* The first field whose NaN leaves a row of no use, or NOT_FOUND. */
size_t first_lacking(const row_source *source, const double *values);

#endif
