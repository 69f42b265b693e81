/* The table of flags. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* What a flag takes, and so the type of the member of cli_options that it sets. */
typedef enum {
    CLI_SWITCH,   /* nothing: bool */
    CLI_PATH,     /* const char * */
    CLI_FOLDER,   /* the same */
    CLI_NAME,     /* the same */
    CLI_PATHS,    /* one more each time: cli_paths */
    CLI_KEYWORD,  /* one of its keywords: int, the position among them */
    CLI_KEYWORDS, /* some of them, with commas between: cli_choices */
    CLI_INTEGER,  /* a number from least to most: int */
    CLI_FRACTION, /* a number between 0 and 1: double */
    CLI_SECONDS,  /* a positive number: double */
    CLI_SIZE,     /* bytes, such as 8G: int64_t */
} cli_flag_kind;

/* Which commands have a flag. */
typedef enum { CLI_ALONE, CLI_CLUSTER, CLI_BOTH } cli_scope;

typedef struct {
    const char *name;
    cli_flag_kind kind;
    unsigned member; /* offset in cli_options */
    const char *help;
    const char *const *keywords; /* closed by NULL; an empty one only keeps the others' positions */
    int least, most;
    bool krylov_only;
    cli_scope scope;
} cli_flag;

extern const cli_flag cli_flags[]; /* closed by a NULL name */

static inline bool cli_flag_applies(const cli_flag *flag, bool is_cluster)
{
    return flag->scope != (is_cluster ? CLI_ALONE : CLI_CLUSTER);
}
