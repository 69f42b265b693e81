/* The further ways in which programs write numbers. A function that takes `text` reads from the start of
 * [text, end) and returns where the number stops, as sp_parse_real does: `text` if there is none. */
#pragma once
#include <stdbool.h>

#include "io/number.h"

/* Reads a mantissa and an exponent as if an e joined them. False if they are not just that, or are longer
 * than any program writes them. */
bool sp_parse_in_pieces(const char *mantissa, const char *stop, const char *exponent, const char *end,
                        double *value);

/* Also 0.2-100, where Fortran has dropped the letter from an exponent of three digits. */
const char *sp_parse_fortran_real(const char *text, const char *end, double *value);

/* Also 1+2j, 1+2i, 2j, (1+2j) and (1,2). Sets *is_complex for those, and never clears it. */
const char *sp_parse_complex(const char *text, const char *end, double part[2], bool *is_complex);

/* Whether a real number stops short of the units, as 1.235e+04 does, and so may be a rounded index. */
bool sp_lacks_units_digit(const char *text, const char *stop);
