#include "io/notation.h"

#include <string.h>

enum { LONGEST_MANTISSA = 100, EXPONENT_DIGITS = 3, LONGEST_PIECES = LONGEST_MANTISSA + 1 + EXPONENT_DIGITS };

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static bool is_at(const char *at, const char *end, const char *wanted)
{
    return at < end && *at && strchr(wanted, *at);
}

bool sp_parse_in_pieces(const char *mantissa, const char *stop, const char *exponent, const char *end,
                        double *value)
{
    if (stop - mantissa + (end - exponent) > LONGEST_PIECES)
        return false;
    char joined[LONGEST_PIECES + 1], *at = mempcpy(joined, mantissa, (size_t)(stop - mantissa));
    *at++ = 'e';
    at = mempcpy(at, exponent, (size_t)(end - exponent));
    return sp_parse_real(joined, at, value) == at;
}

const char *sp_parse_fortran_real(const char *text, const char *end, double *value)
{
    const char *stop = sp_parse_real(text, end, value);
    size_t length = (size_t)(stop - text);
    if (!is_at(stop, end, "+-") || length > LONGEST_MANTISSA || !memchr(text, '.', length) ||
        skip_digits(stop + 1, end) - (stop + 1) != EXPONENT_DIGITS)
        return stop;
    const char *last = stop + 1 + EXPONENT_DIGITS;
    return sp_parse_in_pieces(text, stop, stop, last, value) ? last : stop;
}

static const char *parse_sum(const char *text, const char *end, double part[2], bool *is_complex)
{
    part[1] = 0;
    const char *stop = sp_parse_real(text, end, &part[0]);
    if (stop == text || !is_at(stop, end, "+-ij"))
        return stop;
    const char *second = stop + (*stop == '+'); /* older NumPy writes 1+-2j */
    double imaginary = part[0];
    const char *unit = is_at(stop, end, "ij") ? stop : sp_parse_real(second, end, &imaginary);
    if (!is_at(unit, end, "ij") || (unit == second && unit != stop))
        return sp_parse_fortran_real(text, end, &part[0]);
    part[0] = unit == stop ? 0 : part[0];
    part[1] = imaginary;
    *is_complex = true;
    return unit + 1;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (is_at(at, end, " "))
        at++;
    return at;
}

const char *sp_parse_complex(const char *text, const char *end, double part[2], bool *is_complex)
{
    if (!is_at(text, end, "("))
        return parse_sum(text, end, part, is_complex);
    bool is_sum = false;
    const char *last = skip_spaces(text + 1, end), *stop = parse_sum(last, end, part, &is_sum);
    if (!is_sum && stop != last && is_at(skip_spaces(stop, end), end, ",")) {
        last = skip_spaces(skip_spaces(stop, end) + 1, end);
        stop = sp_parse_fortran_real(last, end, &part[1]);
        is_sum = true;
    }
    if (!is_sum || stop == last || !is_at(skip_spaces(stop, end), end, ")")) /* accounts write (5) for -5 */
        return text;
    *is_complex = true;
    return skip_spaces(stop, end) + 1;
}

/* Without a point it is exact: R writes 100000 as 1e+05. */
bool sp_lacks_units_digit(const char *text, const char *stop)
{
    const char *point = memchr(text, '.', (size_t)(stop - text));
    const char *letter = point ? skip_digits(point + 1, stop) : stop;
    double exponent = 0;
    if (letter < stop)
        sp_parse_real(letter + 1, stop, &exponent);
    return point && exponent > (double)(letter - point - 1);
}
