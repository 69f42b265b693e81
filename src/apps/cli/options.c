#include "apps/cli/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "apps/cli/conflicts.h"
#include "apps/cli/flags.h"
#include "apps/cli/spelling.h"
#include "driver/queries.h"
#include "io/names.h"

bool cli_wants_bundled_rhs(const cli_options *options)
{
    return options->rhs && strcasecmp(options->rhs, "bundled") == 0;
}

bool cli_wants_inverse(const cli_options *options)
{
    return options->inverse != CLI_NOT_GIVEN;
}

unsigned cli_wanted_queries(const cli_options *options)
{
    return (options->logdet ? SP_WANTS_DETERMINANT : 0) |
           (cli_wants_inverse(options) ? SP_WANTS_INVERSE : 0) |
           (options->inverse == SP_ON_PATTERN ? SP_WANTS_PATTERN : 0) |
           (options->output[CLI_FACTORS] ? SP_WANTS_FACTORS : 0);
}

cli_shared_input cli_shared_input_of(const cli_options *options, int k)
{
    const cli_shared_input all[CLI_SHARED_INPUTS] = {
        {cli_wants_bundled_rhs(options) ? NULL : options->rhs, "the right-hand side"},
        {options->guess, "the first guess"},
        {options->lower, "the lower factor"},
        {options->upper, "the upper factor"},
        {options->coords, "the coordinates"},
        {options->modes, "the modes"},
        {options->perm, "the ordering"},
        {options->schur, "the list of kept unknowns"}};
    return all[k];
}

bool cli_is_standard_stream(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static int count_standard(const char *const *paths, size_t length)
{
    int count = 0;
    for (size_t k = 0; k < length; k++)
        count += cli_is_standard_stream(paths[k]);
    return count;
}

int cli_standard_inputs(const cli_options *options)
{
    int count = count_standard((const char *const *)options->files.path, (size_t)options->files.count);
    for (int k = 0; k < CLI_SHARED_INPUTS; k++)
        count += cli_is_standard_stream(cli_shared_input_of(options, k).path);
    return count;
}

int cli_standard_outputs(const cli_options *options)
{
    return count_standard(options->output, CLI_OUTPUTS);
}

static sp_status parse_path(const cli_flag *flag, const char *text, const char **path, sp_error *error)
{
    if (*path)
        return sp_fail(error, SP_USAGE, "-%s takes one path, but got '%s' and '%s'", flag->name, *path, text);
    *path = text;
    return SP_OK;
}

static sp_status parse_keyword(const cli_flag *flag, const char *text, int *position, sp_error *error)
{
    cli_spelling search = {.typed = text};
    for (int k = 0; flag->keywords[k]; k++)
        if (*flag->keywords[k] && cli_spelling_offer(&search, flag->keywords[k])) {
            *position = k;
            return SP_OK;
        }
    for (int k = 0; flag->scope == CLI_CLUSTER && strcmp(flag->name, "R") == 0 && cli_method_names[k]; k++)
        if (strcasecmp(text, cli_method_names[k]) == 0)
            return sp_fail(error, SP_USAGE, "only spsolve has -R=%s", cli_method_names[k]);
    if (search.nearest)
        return sp_fail(error, SP_USAGE, "unknown value '%s' for -%s; did you mean -%s=%s?", text, flag->name,
                       flag->name, search.nearest);
    char all[128] = "";
    for (int k = 0, length = 0; flag->keywords[k]; k++)
        if (*flag->keywords[k])
            length += snprintf(all + length, sizeof all - (size_t)length, "%s%s",
                               k == 0                  ? ""
                               : flag->keywords[k + 1] ? ", "
                                                       : " or ",
                               flag->keywords[k]);
    return sp_fail(error, SP_USAGE, "unknown value '%.700s' for -%s, which takes %s", text, flag->name, all);
}

static sp_status parse_keywords(const cli_flag *flag, const char *text, cli_choices *choices, sp_error *error)
{
    cli_choices given = {0};
    unsigned seen = 0;
    do {
        size_t length = strcspn(text, ",");
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        int position = 0;
        if (parse_keyword(flag, word, &position, error))
            return SP_USAGE;
        if (!(seen >> position & 1))
            given.value[given.count++] = position;
        seen |= 1U << position;
        text += length;
    } while (*text++);
    *choices = given;
    return SP_OK;
}

static sp_status parse_integer(const cli_flag *flag, const char *text, int *number, sp_error *error)
{
    char *end = NULL;
    long long value = strtoll(text, &end, 10);
    if (*end || value < flag->least || value > flag->most)
        return sp_fail(error, SP_USAGE, "-%s takes a whole number from %d to %d, not '%s'", flag->name,
                       flag->least, flag->most, text);
    *number = (int)value;
    return SP_OK;
}

static sp_status parse_fraction(const cli_flag *flag, const char *text, double *number, sp_error *error)
{
    char *end = NULL;
    *number = strtod(text, &end);
    if (*end || !(*number > 0 && *number < 1))
        return sp_fail(error, SP_USAGE, "-%s takes a number between 0 and 1, such as 1e-8, not '%s'",
                       flag->name, text);
    return SP_OK;
}

static sp_status parse_seconds(const cli_flag *flag, const char *text, double *seconds, sp_error *error)
{
    char *end = NULL;
    *seconds = strtod(text, &end);
    if (*end || !(*seconds > 0 && isfinite(*seconds)))
        return sp_fail(error, SP_USAGE, "-%s takes a number of seconds, such as 60 or 0.5, not '%s'",
                       flag->name, text);
    return SP_OK;
}

/* The bytes in a unit such as G, GB or GiB, or 0 if it is none. */
static double unit_bytes(const char *unit)
{
    static const char *const spellings[][3] = {
        {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}, {"T", "TB", "TiB"}};
    for (size_t power = 0; power < SP_COUNT(spellings); power++)
        for (size_t s = 0; s < SP_COUNT(*spellings); s++)
            if (strcasecmp(unit, spellings[power][s]) == 0)
                return (double)(INT64_C(1) << (10 * power));
    return 0;
}

static sp_status parse_size(const cli_flag *flag, const char *text, int64_t *size, sp_error *error)
{
    char *unit = NULL;
    double bytes = strtod(text, &unit);
    bytes *= unit_bytes(unit);
    if (!(bytes >= 1 && bytes < 0x1p63))
        return sp_fail(error, SP_USAGE, "-%s takes a size such as 500M or 8G, not '%s'", flag->name, text);
    *size = (int64_t)bytes;
    return SP_OK;
}

/* text is NULL if the flag came without a value. */
static sp_status set_flag(const cli_flag *flag, const char *text, cli_options *options, sp_error *error)
{
    void *member = (char *)options + flag->member;
    options->krylov_flag = flag->krylov_only ? flag->name : options->krylov_flag;
    if (flag->kind == CLI_SWITCH) {
        *(bool *)member = true;
        return text ? sp_fail(error, SP_USAGE, "-%s takes no value", flag->name) : SP_OK;
    }
    if (!text || !*text)
        return sp_fail(error, SP_USAGE, "-%s needs a value: %s", flag->name, flag->help);
    switch (flag->kind) {
    case CLI_PATHS:
        options->files.path[options->files.count++] = (char *)text;
        return SP_OK;
    case CLI_KEYWORDS:
        return parse_keywords(flag, text, member, error);
    case CLI_SECONDS:
        return parse_seconds(flag, text, member, error);
    case CLI_KEYWORD:
        return parse_keyword(flag, text, member, error);
    case CLI_INTEGER:
        return parse_integer(flag, text, member, error);
    case CLI_FRACTION:
        return parse_fraction(flag, text, member, error);
    case CLI_SIZE:
        return parse_size(flag, text, member, error);
    case CLI_NAME:
        *(const char **)member = text;
        return SP_OK;
    default:
        return parse_path(flag, text, member, error);
    }
}

/* NULL, with a message, if there is no flag of that name. */
static const cli_flag *find_flag(const char *name, sp_error *error)
{
    cli_spelling search = {.typed = name};
    bool is_foreign = false;
    for (const cli_flag *flag = cli_flags; flag->name; flag++)
        if (!cli_flag_applies(flag, cli_this.is_cluster))
            is_foreign |= strcasecmp(name, flag->name) == 0;
        else if (cli_spelling_offer(&search, flag->name))
            return flag;
    if (is_foreign)
        sp_fail(error, SP_USAGE, "only %s has the flag -%s", cli_this.is_cluster ? "spsolve" : "spsolve-mpi",
                name);
    else if (search.nearest)
        sp_fail(error, SP_USAGE, "unknown flag -%s; did you mean -%s?", name, search.nearest);
    else
        sp_fail(error, SP_USAGE, "unknown flag -%s; -help lists the flags", name);
    return NULL;
}

static bool looks_like_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

/* Reads the flag at argv[*at], and steps over its value if that is the next word. Another flag is never
 * taken for the value: `-out -json` is a mistake, not a wish for a file of that name. */
static sp_status parse_flag(char **argv, int *at, cli_options *options, sp_error *error)
{
    const char *word = argv[*at] + (argv[*at][1] == '-' ? 2 : 1), *next = argv[*at + 1];
    size_t length = strcspn(word, "=");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, word);
    const cli_flag *flag = find_flag(name, error);
    if (!flag)
        return SP_USAGE;
    if (word[length])
        return set_flag(flag, word + length + 1, options, error);
    if (flag->kind == CLI_SWITCH || !next || looks_like_flag(next))
        return set_flag(flag, NULL, options, error);
    ++*at;
    return set_flag(flag, next, options, error);
}

static int format_for(const char *path, int given)
{
    return given != CLI_NOT_GIVEN ? given : path && sp_name_matches("*.npy", path) ? SP_AS_NPY : SP_AS_MTX;
}

/* Fills in the defaults, and what one flag implies of another. */
static void complete(cli_options *options)
{
    options->nullspace_format = format_for(options->output[CLI_NULLSPACE], options->out_format);
    options->out_format = format_for(options->output[CLI_OUT], options->out_format);
    options->singular |= options->output[CLI_NULLSPACE] != NULL;
    if (options->perm)
        options->orderings.value[0] = SP_ORDER_GIVEN;
    options->fill = SP_MAX(options->fill, 0);
    if (options->backend == CLI_NOT_GIVEN)
        options->backend = options->device == CLI_NOT_GIVEN ? SP_BACKEND_AUTO : SP_BACKEND_GPU;
    if (options->device == CLI_NOT_GIVEN)
        options->device = 0;
}

sp_status cli_parse(int argc, char **argv, cli_options *options, sp_error *error)
{
    *options = (cli_options){.files.path = argv + 1,
                             .methods.count = 1,
                             .orderings.count = 1,
                             .preconditioners.count = 1,
                             .precisions.count = 1,
                             .out_format = CLI_NOT_GIVEN,
                             .inverse = CLI_NOT_GIVEN,
                             .base = 1,
                             .fill = CLI_NOT_GIVEN,
                             .digits = CLI_NOT_GIVEN,
                             .backend = CLI_NOT_GIVEN,
                             .device = CLI_NOT_GIVEN};
    sp_status status = SP_OK;
    sp_error later_mistake;
    bool flags_ended = false;
    for (int at = 1; at < argc; at++) {
        sp_error *mistake = status ? &later_mistake : error;
        sp_status step = SP_OK;
        if (flags_ended || !looks_like_flag(argv[at]))
            step = set_flag(find_flag("file", mistake), argv[at], options, mistake);
        else if (strcmp(argv[at], "--") == 0)
            flags_ended = true;
        else
            step = parse_flag(argv, &at, options, mistake);
        status = status ? status : step;
    }
    status = status ? status : cli_check_conflicts(options, error);
    complete(options);
    return status;
}
