#ifndef HELP_H
#define HELP_H

[[noreturn]] void show_help(void);

#endif
