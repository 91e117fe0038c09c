/* Each returns the exit status. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "arguments.h"

int train_command(const arguments *a);
int predict_command(const arguments *a);
int eval_command(const arguments *a);
int info_command(const arguments *a);
int import_command(const arguments *a);
int export_command(const arguments *a);

#endif
