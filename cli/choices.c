#include "choices.h"

#include "fail.h"
#include "text.h"

#include <strings.h>

static const char *activation_name(int value) {
    return nnb_activation_name((nnb_activation)value);
}

static const char *solver_name(int value) {
    return nnb_solver_name((nnb_solver)value);
}

static const char *loss_name(int value) {
    return nnb_loss_name((nnb_loss)value);
}

const choices ACTIVATIONS = {activation_name, NNB_LINEAR, NULL},
              SOLVERS = {solver_name, NNB_AUTO, NULL},
              LOSSES = {loss_name, NNB_DEFAULT_LOSS + 1, NULL};

static const char *name_in(choices c, int value) {
    return c.names ? c.names[value - c.first] : c.name_of(value);
}

char *list_choices(choices c) {
    char *list = copy_text(name_in(c, c.first));
    for (int value = c.first + 1; name_in(c, value); value++)
        list = format_text("%s, %s", list, name_in(c, value));
    return list;
}

int choice_argument(const char *flag, const char *text, choices c) {
    for (int value = c.first; name_in(c, value); value++)
        if (strcasecmp(text, name_in(c, value)) == 0)
            return value;
    MISUSE("--%s takes one of %s, not \"%s\"", flag, list_choices(c), text);
}
