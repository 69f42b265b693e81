/* PETSc's binary viewer, after the manual pages of MatLoad and VecLoad. Objects follow each other,
 * big-endian, and each begins with the number of its class.
 *
 *     Mat: rows, columns, entries; each row's length; column indices; values
 *     Mat, dense: rows, columns, -1; values by rows
 *     Vec: length; values              IS: length; indices
 *
 * The file does not say whether scalars are complex. They are if only then the objects end where it does. */
#include <stdio.h>

#include "io/formats/formats.h"
#include "io/stored.h"
#include "io/variables.h"

enum { VEC_CLASS = 1211214, MAT_CLASS = 1211216, IS_CLASS = 1211218, DENSE_ENTRIES = -1 };

typedef struct {
    const char *at, *end;
    int integer_size;
    bool is_complex;
    bool is_broken; /* an array has not fitted, and it and all later ones are empty */
} cursor;

static sp_array take(cursor *file, double count, char kind, int size, int parts)
{
    file->is_broken |= !(count >= 0 && count * size * parts <= (double)(file->end - file->at));
    sp_array array = {file->at, file->is_broken ? 0 : (int64_t)count, kind, size, 1, .is_big_endian = true};
    file->at += array.count * size * parts;
    return array;
}

static sp_array take_integers(cursor *file, double count)
{
    return take(file, count, 'i', file->integer_size, 1);
}

static double take_integer(cursor *file)
{
    sp_array one = take_integers(file, 1);
    return one.count ? SP_MIN(sp_array_at(&one, 0), 0x1p62) : 0;
}

/* Returns the object's class. */
static double take_object(cursor *file, sp_stored *stored)
{
    double class = take_integer(file), rows = take_integer(file);
    double cols = class == MAT_CLASS ? take_integer(file) : 1;
    double entries = class == MAT_CLASS ? take_integer(file) : DENSE_ENTRIES;
    *stored = (sp_stored){SP_FULL, {(int64_t)rows, (int64_t)cols}, .major = SP_ROWS, .has_lengths = true};
    if (class == IS_CLASS) {
        take_integers(file, rows);
        return class;
    }
    file->is_broken |= class != MAT_CLASS && class != VEC_CLASS;
    if (entries != DENSE_ENTRIES) {
        stored->layout = SP_COMPRESSED;
        stored->index[SP_ROWS] = take_integers(file, rows);
        stored->index[SP_COLS] = take_integers(file, entries);
    }
    stored->part[0] = take(file, entries == DENSE_ENTRIES ? rows * cols : entries, 'f', sizeof(double),
                           1 + file->is_complex);
    if (file->is_complex && !file->is_broken)
        sp_array_split_pairs(stored->part);
    return class;
}

/* Objects are named by their number, but the first vector after a matrix is b, as in PETSc's own examples. */
static bool choose(cursor file, sp_choice *choice, sp_stored *best)
{
    bool awaits_b = false, has_b = false;
    for (long number = 1; file.at < file.end; number++) {
        sp_stored stored;
        double class = take_object(&file, &stored);
        if (file.is_broken)
            return false;
        sp_variable variable = {"b", stored.size[SP_ROWS], stored.size[SP_COLS],
                                .is_sparse = stored.layout != SP_FULL};
        if (class == VEC_CLASS && awaits_b && !has_b)
            has_b = true;
        else
            snprintf(variable.name, sizeof variable.name, "%ld", number);
        awaits_b |= class == MAT_CLASS;
        if (class != IS_CLASS && sp_choice_offer(choice, variable))
            *best = stored;
    }
    return true;
}

sp_status sp_petsc_read(sp_reader *in, sp_rhs *out)
{
    const char *bytes = in->text->bytes;
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        sp_choice choice = {.in = in};
        sp_stored best = {0};
        if (!choose((cursor){bytes, bytes + in->text->size, bytes[1] ? 4 : 8, is_complex, false}, &choice,
                    &best))
            continue;
        sp_status status = sp_choice_settle(&choice);
        return status ? status : sp_read_stored(in, best, out);
    }
    return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                        "this PETSc file is damaged or cut short, or is not in double precision");
}
