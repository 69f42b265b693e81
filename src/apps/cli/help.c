#include "apps/cli/flags.h"
#include "apps/cli/options.h"

enum { HELP_COLUMN = 18 };

/* Returns the number of characters printed. */
static int print_synopsis(FILE *stream, const cli_flag *flag)
{
    static const char *const placeholders[] = {
        [CLI_SWITCH] = "",    [CLI_PATH] = "=PATH",       [CLI_PATHS] = "=PATH", [CLI_KEYWORD] = "=",
        [CLI_KEYWORDS] = "=", [CLI_SECONDS] = "=SECONDS", [CLI_INTEGER] = "=N",  [CLI_FRACTION] = "=X",
        [CLI_SIZE] = "=SIZE", [CLI_FOLDER] = "=DIR",      [CLI_NAME] = "=NAME"};
    int width = fprintf(stream, "  -%s%s", flag->name, placeholders[flag->kind]);
    for (int k = 0; flag->keywords && flag->keywords[k]; k++)
        if (*flag->keywords[k])
            width += fprintf(stream, "%s%s", k ? "|" : "", flag->keywords[k]);
    return width;
}

void cli_print_help(FILE *stream)
{
    fprintf(stream, "%s\n", cli_this.usage);
    for (const cli_flag *flag = cli_flags; flag->name; flag++) {
        if (!cli_flag_applies(flag, cli_this.is_cluster))
            continue;
        int width = print_synopsis(stream, flag);
        if (width >= HELP_COLUMN) {
            fputc('\n', stream);
            width = 0;
        }
        fprintf(stream, "%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
    fprintf(stream,
            "\nThe first keyword is the default. Exit codes: 0 solved and checked, 1 machine or\n"
            "output failed, 2 usage, 3 bad input, 4 A does not suit the method, 5 out of\n"
            "memory or time, or too large, 6 not accurate enough.\nThe manual is %s(1).\n",
            cli_this.name);
}
