#ifndef HELP_H
#define HELP_H

_Noreturn void show_help(void);

#endif
