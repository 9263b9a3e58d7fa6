/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Commands, and the two ways in which they come: a script and a terminal. */

#ifndef TESTPMD_SHELL_H
#define TESTPMD_SHELL_H

#include "testpmd.h"

#define SHELL_MAX_LINE 1023
#define SHELL_MAX_WORDS 24
#define SHELL_PROMPT "testpmd> "

struct command {
	/**
	 * Words in lower case are typed as they stand, and '|' gives a choice. One that starts with
	 * a capital stands for any. From the first that starts with '[', all are optional.
	 */
	const char *syntax;
	const char *help;
	/** @param args The words that were not fixed, and then NULLs. */
	int (*run)(char **args);
};

/** A word in a command's optional part: with a number after it, or alone. */
struct setting {
	const char *name;
	uint32_t *number;
	uint32_t min;
	uint32_t max;
	bool *on; /* if not NULL, set when the word is there */
};

/* Each list ends with a NULL syntax. */
extern const struct command show_commands[], port_commands[], forward_commands[], object_commands[],
	post_commands[];

/* shell.c */
/** @return NULL past the last. */
const struct command *shell_command(size_t index);
/** Split a line in place. @return How many words there are, or -1. */
int shell_split(char *line, char *words[SHELL_MAX_WORDS + 1]);
int shell_execute(char *line);
bool shell_has_quit(void);
/** List the commands that have a word, or all for NULL. */
int shell_help(const char *word);
int parse_settings(char **words, const struct setting *settings);

/* script.c */
/** Run commands up to the end, or to the first that fails. */
int script_run(int fd, const char *name);

/* terminal.c */
int terminal_run(void);

#endif
