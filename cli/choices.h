/* The names that a flag can take. */
#ifndef CHOICES_H
#define CHOICES_H

/* The values from `first` up to the first that has no name. */
typedef struct {
    const char *(*name_of)(int value);
    int first;
    const char *const *names; /* in place of name_of: from `first` on, ending with NULL */
} choices;

/* The library's own. */
extern const choices ACTIVATIONS, SOLVERS, LOSSES;

/* With commas between them. */
char *list_choices(choices c);
/* The value of that name, in any letter case. */
int choice_argument(const char *flag, const char *text, choices c);

#endif
