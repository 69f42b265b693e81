#include "io/variables.h"

#include <stdio.h>

#include "io/names.h"

enum { NO_CLAIM, IF_ALONE, POSSIBLE, LIKELY, CERTAIN };

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static bool is_called(const sp_variable *v, const char *name)
{
    return strcmp(last_part(v->name), name) == 0;
}

static bool is_vector(const sp_variable *v)
{
    return v->rows <= 1 || v->cols <= 1;
}

/* -variable=S stands for S.A too. */
static bool is_named(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && (!name[length] || strcmp(name + length, ".A") == 0);
}

static int claim_as_matrix(const sp_reader *in, const sp_variable *v)
{
    const char *wanted = in->options.variable;
    if (wanted)
        return is_named(wanted, v->name) ? CERTAIN : NO_CLAIM;
    if (strcmp(v->name, "Problem.A") == 0) /* beside Problem.Zeros, which is sparse too */
        return CERTAIN;
    if (is_called(v, "A"))
        return LIKELY;
    if (is_vector(v) || is_called(v, "b") || is_called(v, "x"))
        return IF_ALONE;
    return v->is_sparse || v->rows == v->cols ? LIKELY : POSSIBLE;
}

/* Whether it lies in another struct than the matrix. */
static bool is_elsewhere(const char *matrix, const sp_variable *v)
{
    size_t length = (size_t)(last_part(v->name) - v->name);
    return matrix && length > 0 &&
           (strncmp(matrix, v->name, length - 1) != 0 || !strchr(".", matrix[length - 1]));
}

static int claim_as_vectors(const sp_reader *in, const sp_variable *v)
{
    bool is_guess = in->purpose == SP_SEEK_GUESS, is_bundled = in->purpose == SP_SEEK_BUNDLED;
    const char *matrix = is_bundled ? in->options.variable : NULL;
    if (is_elsewhere(matrix, v) || (matrix && is_named(matrix, v->name)))
        return NO_CLAIM;
    if (is_called(v, is_guess ? "x0" : "b"))
        return CERTAIN;
    if (is_guess ? is_called(v, "x") : is_called(v, "rhs"))
        return LIKELY;
    bool fits = v->rows == in->rhs_rows || (v->rows == 1 && v->cols == in->rhs_rows);
    bool may_be_matrix = is_called(v, "A") || (!is_vector(v) && (v->is_sparse || v->rows == v->cols));
    if (!fits || may_be_matrix)
        return is_bundled ? NO_CLAIM : IF_ALONE;
    const char *name = last_part(v->name);
    if (!is_guess && sp_name_matches("@(b|f|rhs)", name))
        return LIKELY;
    return is_bundled ? NO_CLAIM : sp_name_matches(is_guess ? "b" : "@(x*|sol*)", name) ? IF_ALONE : POSSIBLE;
}

/* The name that settles which variable holds vectors. */
static const char *sought_name(const sp_reader *in)
{
    return in->purpose == SP_SEEK_GUESS    ? "x0"
           : in->purpose == SP_SEEK_COORDS ? "coords"
           : in->purpose == SP_SEEK_MODES  ? "modes"
                                           : "b";
}

/* Coordinates and modes are dense and tall, and so may be the system's own vectors in the same file. */
static int claim_for_multigrid(const sp_reader *in, const sp_variable *v)
{
    if (is_called(v, sought_name(in)))
        return CERTAIN;
    bool fits =
        !v->is_sparse && v->rows > v->cols && (in->purpose == SP_SEEK_COORDS || v->rows == in->rhs_rows);
    return fits && !is_vector(v) && !sp_name_matches("@(b|f|rhs|x0)", last_part(v->name)) ? POSSIBLE
                                                                                          : IF_ALONE;
}

/* No name marks a list of indices, so it must be the only vector. */
static int claim_of(const sp_reader *in, const sp_variable *v)
{
    if (in->purpose == SP_SEEK_INDICES)
        return is_vector(v) ? POSSIBLE : IF_ALONE;
    if (in->purpose == SP_SEEK_COORDS || in->purpose == SP_SEEK_MODES)
        return claim_for_multigrid(in, v);
    return (in->purpose == SP_SEEK_MATRIX ? claim_as_matrix : claim_as_vectors)(in, v);
}

static void append(char *list, size_t room, const char *name)
{
    size_t length = strlen(list);
    if ((size_t)snprintf(list + length, room - length, "%s%s", length ? ", " : "", name) >= room - length)
        memcpy(list + room - sizeof "...", "...", sizeof "...");
}

bool sp_choice_offer(sp_choice *choice, sp_variable variable)
{
    int claim = claim_of(choice->in, &variable);
    bool is_best = claim > choice->claim;
    if (is_best) {
        choice->best = variable;
        choice->claim = claim;
        choice->ties = 0;
        choice->tied[0] = '\0';
    }
    if (claim == choice->claim) {
        choice->ties++;
        append(choice->tied, sizeof choice->tied, variable.name);
    }
    choice->offers++;
    append(choice->all, sizeof choice->all, variable.name);
    return is_best;
}

static sp_status refuse_none(const sp_choice *choice)
{
    sp_reader *in = choice->in;
    const sp_scanner *file = &in->size_line;
    in->found_none = true;
    if (choice->offers == 0)
        return sp_scan_fail(file, SP_INVALID_INPUT, "it holds no array of numbers in one or two dimensions");
    if (in->purpose == SP_SEEK_INDICES)
        return sp_scan_fail(file, SP_INVALID_INPUT, "it holds no vector of indices, but only %s",
                            choice->all);
    if (in->purpose == SP_SEEK_COORDS || in->purpose == SP_SEEK_MODES)
        return sp_scan_fail(file, SP_INVALID_INPUT, "it holds no array called %s, but only %s",
                            sought_name(in), choice->all);
    if (in->purpose != SP_SEEK_MATRIX)
        return sp_scan_fail(file, SP_INVALID_INPUT, "it holds no vector of %d numbers called %s, but only %s",
                            in->rhs_rows, sought_name(in), choice->all);
    if (in->options.variable)
        return sp_scan_fail(file, SP_INVALID_INPUT, "it holds no matrix called %.130s, but only %s",
                            in->options.variable, choice->all);
    return sp_scan_fail(file, SP_INVALID_INPUT, "it holds no matrix, but only %s", choice->all);
}

sp_status sp_choice_settle(const sp_choice *choice)
{
    sp_reader *in = choice->in;
    if (choice->claim < (in->only_looks        ? LIKELY
                         : choice->offers == 1 ? IF_ALONE
                                               : POSSIBLE) ||
        (in->only_looks && choice->ties == 1 && choice->best.obstacle))
        return refuse_none(choice);
    if (in->only_looks)
        return SP_CANCELLED;
    if (choice->ties > 1 && in->purpose == SP_SEEK_MATRIX)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "it holds several matrices (%s); choose one with -variable=NAME", choice->tied);
    if (choice->ties > 1 && in->purpose == SP_SEEK_INDICES)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "any of %s could be meant; save the indices in a file of their own",
                            choice->tied);
    if (choice->ties > 1)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "any of %s could be meant; call one %s, or save it in a file of its own",
                            choice->tied, sought_name(in));
    memcpy(in->variable, choice->best.name, sizeof in->variable);
    snprintf(in->label, sizeof in->label, "%.3900s(%s)", in->text->name, choice->best.name);
    in->size_line.name = choice->offers > 1 ? in->label : in->size_line.name;
    return choice->best.obstacle ? sp_scan_fail(&in->size_line, SP_INVALID_INPUT, "%s", choice->best.obstacle)
                                 : SP_OK;
}
