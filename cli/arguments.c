#include "arguments.h"

#include "choices.h"
#include "fail.h"
#include "help.h"
#include "memory.h"
#include "output.h"

#include <getopt.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

double number_argument(const char *flag, const char *text) {
    number n;
    if (!parse_number(text, &n) || n.mark == ',' || isinf(n.value))
        MISUSE("--%s takes a number, not \"%s\"", flag, text);
    return n.value;
}

static double amount_argument(const char *flag, const char *text, double below) {
    double value = number_argument(flag, text);
    if (value < 0 || value >= below)
        MISUSE("--%s must be 0 or more%s, not %s", flag, below == 1 ? " and below 1" : "", text);
    return value;
}

static double positive_argument(const char *flag, const char *text) {
    double value = number_argument(flag, text);
    if (value <= 0)
        MISUSE("--%s must be above 0, not %s", flag, text);
    return value;
}

size_t count_argument(const char *flag, const char *text, size_t least) {
    double value = number_argument(flag, text);
    if (value < (double)least || value > 0x1p53 || value != floor(value))
        MISUSE("--%s takes a whole number from %zu, not \"%s\"", flag, least, text);
    return (size_t)value;
}

/* An error in the targets' units, or a percentage of their size. */
static void goal_argument(nnb_fit_options *fit, const char *text) {
    char *figure = copy_text(text), *sign = strchr(figure, '%');
    if (!sign || sign[1] != '\0') {
        fit->goal = positive_argument("goal", text);
        return;
    }
    *sign = '\0';
    fit->relative_goal = positive_argument("goal", figure) / 100;
    if (fit->relative_goal >= 1)
        MISUSE("--goal must be below 100%%, not %s", text);
}

static nnb_activation activation_argument(const char *flag, const char *text) {
    return (nnb_activation)choice_argument(flag, text, ACTIVATIONS);
}

void set_hidden_activations(nnb_spec *spec, const char *list) {
    nnb_activation *each = zeroed(strlen(list) + 1, sizeof *each);
    size_t count = 0;
    for (char **name = split_list(list); *name; name++)
        each[count++] = activation_argument("activation", *name);
    if (count == 1) {
        spec->hidden = each[0];
        return;
    }
    if (spec->n_layers && spec->n_layers != count + 2)
        MISUSE("--activation lists %zu activations for %zu hidden layers", count,
               spec->n_layers - 2);
    spec->hidden_activations = each;
    spec->n_layers = count + 2;
}

/* A word, or the character itself. */
static char character_argument(const char *flag, const char *text, const char *characters,
                               const char *const *names) {
    if (strlen(text) == 1 && strchr(characters, *text))
        return *text;
    return characters[choice_argument(flag, strcmp(text, "\\t") == 0 ? "tab" : text,
                                      (choices){.names = names})];
}

static char **appended(char **list, char *item) {
    size_t count = 0;
    while (list && list[count])
        count++;
    list = resize(list, count + 2, sizeof *list);
    list[count] = item;
    list[count + 1] = NULL;
    return list;
}

/* NEW_MODEL is for train, without --from. */
enum {
    NEW_MODEL = TRAIN | 1 << 10,
    TABLES = TRAIN | PREDICT | EVAL | IMPORT,
    VALUE = required_argument,
    SWITCH = no_argument
};

/* Each flag has a letter for the switch below; only -o, -q and -h can be typed that way. */
static const struct {
    const char *name;
    int takes, letter, commands;
} FLAGS[] = {
    {"help", SWITCH, 'h', ~0},
    {"output", VALUE, 'o', TRAIN | IMPORT | EXPORT},
    {"quiet", SWITCH, 'q', TRAIN | PREDICT},
    {"target", VALUE, 't', TRAIN | EVAL},
    {"ignore", VALUE, 'i', TRAIN},
    {"text", VALUE, 'x', NEW_MODEL},
    {"classify", SWITCH, 'c', NEW_MODEL},
    {"hidden", VALUE, 'H', NEW_MODEL},
    {"activation", VALUE, 'a', NEW_MODEL | IMPORT},
    {"output-activation", VALUE, 'A', NEW_MODEL | IMPORT},
    {"leaky-slope", VALUE, 'K', NEW_MODEL | IMPORT},
    {"precision", VALUE, 'f', NEW_MODEL | IMPORT},
    {"goal", VALUE, '4', TRAIN},
    {"seed", VALUE, 's', TRAIN},
    {"solver", VALUE, 'S', TRAIN},
    {"loss", VALUE, 'L', TRAIN},
    {"epochs", VALUE, 'e', TRAIN},
    {"batch-size", VALUE, 'b', TRAIN},
    {"learning-rate", VALUE, 'r', TRAIN},
    {"momentum", VALUE, 'm', TRAIN},
    {"weight-decay", VALUE, 'w', TRAIN},
    {"lambda", VALUE, 'l', TRAIN},
    {"validation", VALUE, 'v', TRAIN},
    {"holdout", VALUE, 'O', TRAIN},
    {"holdout-last", VALUE, 'Z', TRAIN},
    {"members", VALUE, 'M', NEW_MODEL},
    {"compress", SWITCH, 'B', NEW_MODEL},
    {"no-compress", SWITCH, 'C', NEW_MODEL},
    {"fill-values", VALUE, 'F', TRAIN | PREDICT | EVAL},
    {"fill-missing", SWITCH, 'N', NEW_MODEL},
    {"keep", VALUE, 'P', NEW_MODEL},
    {"weights", VALUE, 'W', TRAIN},
    {"group", VALUE, 'Q', TRAIN},
    {"sigma", VALUE, 'g', TRAIN},
    {"from", VALUE, 'R', TRAIN},
    {"slopes", VALUE, 'G', TRAIN | EVAL},
    {"threads", VALUE, 'T', TRAIN},
    {"error-bars", SWITCH, 'E', TRAIN | PREDICT},
    {"jacobian", SWITCH, 'J', PREDICT},
    {"with-targets", SWITCH, 'u', PREDICT},
    {"no-targets", SWITCH, 'U', PREDICT},
    {"plot", VALUE, 'p', TRAIN | EVAL},
    {"json", SWITCH, 'j', TRAIN | EVAL | INFO},
    {"trials", SWITCH, 'X', TRAIN},
    {"check", VALUE, 'V', IMPORT},
    {"input-offset", VALUE, '0', IMPORT},
    {"input-scale", VALUE, '1', IMPORT},
    {"output-offset", VALUE, '2', IMPORT},
    {"output-scale", VALUE, '3', IMPORT},
    {"encoding", VALUE, 'n', TABLES},
    {"separator", VALUE, 'd', TABLES},
    {"decimal", VALUE, 'D', TABLES},
    {"header", SWITCH, 'y', TABLES},
    {"no-header", SWITCH, 'Y', TABLES},
    {"skip", VALUE, 'k', TABLES},
    {"last-line", VALUE, 'z', TABLES},
    {"drop-incomplete", SWITCH, 'I', TRAIN | PREDICT | EVAL},
};

enum { FLAG_COUNT = sizeof FLAGS / sizeof *FLAGS };

/* clang-format off */
static void apply_flag(arguments *a, int letter, const char *flag, char *value) {
    static const char *const precisions[] = {"float", "double", NULL};
    static const char *const separators[] = {"comma", "semicolon", "tab", "space", "pipe", NULL};
    static const char *const marks[] = {"point", "comma", NULL};
    static const char *const fills[] = {"drop", "keep", NULL};
    nnb_fit_options *fit = &a->fit;
    switch (letter) {
    case 'h': show_help();
    case 'o': a->output = value; break;
    case 'q': a->quiet = true; break;
    case 't': a->columns.targets = appended(a->columns.targets, value); break;
    case 'i': a->columns.ignored = appended(a->columns.ignored, value); break;
    case 'x': a->columns.text = appended(a->columns.text, value); break;
    case 'c': a->columns.classify = true; break;
    case 'H': a->hidden = value; break;
    case 'a': a->activation = value; break;
    case 'A': a->output_activation = activation_argument(flag, value); break;
    case 'K': a->leaky_slope = positive_argument(flag, value); break;
    case 'f': a->type = (nnb_type)choice_argument(flag, value, (choices){NULL, NNB_F32, precisions}); break;
    case '4': goal_argument(fit, value); break;
    case 's': fit->seed = (int64_t)count_argument(flag, value, 0); break;
    case 'S': fit->solver = (nnb_solver)choice_argument(flag, value, SOLVERS); break;
    case 'L': fit->loss = (nnb_loss)choice_argument(flag, value, LOSSES); break;
    case 'e': fit->epochs = (int64_t)count_argument(flag, value, 0); break;
    case 'b': fit->batch_size = (int64_t)count_argument(flag, value, 1); break;
    case 'r': fit->learning_rate = amount_argument(flag, value, INFINITY); break;
    case 'm': fit->momentum = amount_argument(flag, value, 1); break;
    case 'w': fit->weight_decay = amount_argument(flag, value, INFINITY); break;
    case 'l': fit->lambda = amount_argument(flag, value, INFINITY); break;
    case 'v': fit->validation_fraction = amount_argument(flag, value, 1); break;
    case 'O': a->holdout = amount_argument(flag, value, 1); break;
    case 'Z': a->holdout_last = amount_argument(flag, value, 1); break;
    case 'M': a->members = count_argument(flag, value, 1); break;
    case 'B': fit->compress = 1; break;
    case 'C': fit->compress = 0; break;
    case 'F': a->table.fills = (fill_choice)choice_argument(flag, value, (choices){NULL, DROP_FILLS, fills}); break;
    case 'G': a->columns.slopes = appended(a->columns.slopes, value); break;
    case 'N': a->table.fill_missing = true; break;
    case 'P': a->columns.kept = appended(a->columns.kept, value); break;
    case 'W': a->columns.weights = appended(a->columns.weights, value); break;
    case 'Q': a->columns.groups = appended(a->columns.groups, value); break;
    case 'g': a->columns.sigmas = appended(a->columns.sigmas, value); break;
    case 'R': a->from = value; break;
    case 'z': a->table.last_line = count_argument(flag, value, 1); break;
    case 'T': fit->threads = (int)fmin((double)count_argument(flag, value, 1), 4096); break;
    case 'E': a->error_bars = true; break;
    case 'p': a->plot = value; break;
    case 'V': a->check = value; break;
    case 'J': a->jacobian = true; break;
    case 'j': a->json = true; break;
    case 'X': a->trials = true; break;
    case 'n': a->table.encoding = value; break;
    case 'd': a->table.separator = character_argument(flag, value, ",;\t |", separators); break;
    case 'D': a->table.decimal = character_argument(flag, value, ".,", marks); break;
    case 'y': a->table.header = PRESENT; break;
    case 'Y': a->table.header = ABSENT; break;
    case 'u': a->table.targets = PRESENT; break;
    case 'U': a->table.targets = ABSENT; break;
    case 'k': a->table.skip = count_argument(flag, value, 0); break;
    case 'I': a->table.drop_incomplete = true; break;
    default: a->scaling[(letter - '0') / 2][(letter - '0') % 2] = value;
    }
}
/* clang-format on */

arguments parse_arguments(command which, int argc, char **argv) {
    struct option known[FLAG_COUNT + 1] = {0};
    for (size_t i = 0; i < FLAG_COUNT; i++)
        known[i] = (struct option){FLAGS[i].name, FLAGS[i].takes, NULL, FLAGS[i].letter};
    arguments a = {.fit = NNB_FIT_DEFAULTS, .holdout = -1};
    const char *choice = NULL;
    opterr = 0;
    for (int letter; (letter = getopt_long(argc, argv, ":o:qh", known, NULL)) != -1;) {
        size_t i = 0;
        while (i < FLAG_COUNT && FLAGS[i].letter != letter)
            i++;
        if (i == FLAG_COUNT)
            MISUSE(letter == ':' ? "%s needs a value" : "%s is not an option", argv[optind - 1]);
        if (!(FLAGS[i].commands & (int)which))
            MISUSE("%s does not take --%s", argv[0], FLAGS[i].name);
        apply_flag(&a, letter, FLAGS[i].name, optarg);
        if ((FLAGS[i].commands & NEW_MODEL) == NEW_MODEL)
            choice = FLAGS[i].name;
    }
    if (a.from && choice)
        MISUSE("--from keeps the model's columns and architecture, so it takes no --%s", choice);
    a.table.for_model = which == PREDICT || which == EVAL || a.from;
    a.files = argv + optind;
    a.file_count = (size_t)(argc - optind);
    return a;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Two paths that need not exist yet. */
static bool same_place(const char *a, const char *b) {
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return same_file(&first, &second);
    return stat(dirname(copy_text(a)), &first) == 0 && stat(dirname(copy_text(b)), &second) == 0 &&
           same_file(&first, &second) &&
           strcmp(basename(copy_text(a)), basename(copy_text(b))) == 0;
}

static void refuse_as_input(const char *path, const char *input) {
    struct stat written, read;
    if (input && stat(path, &written) == 0 &&
        (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)) == 0 &&
        same_file(&written, &read))
        FAIL("%s is an input, and will not be overwritten", path);
}

void check_output_path(const arguments *a, const char *path) {
    for (char **file = a->files; *file; file++)
        refuse_as_input(path, *file);
    refuse_as_input(path, a->check);
    refuse_as_input(path, path == a->plot ? a->from : NULL);
    if (a->output && a->plot && same_place(a->output, a->plot))
        MISUSE("-o and --plot name the same file");
    check_writable(path);
}
