/* How a failure travels up to the command line: a code for programs and a sentence for people. */
#pragma once

typedef enum {
    SP_OK,
    SP_DEVICE_ERROR, /* no usable GPU, or a CUDA call failed */
    SP_SYSTEM_ERROR, /* a library that we need cannot be loaded */
    SP_WRITE_ERROR,
    SP_CRASHED,
    SP_USAGE,
    SP_UNREADABLE,
    SP_INVALID_INPUT,
    SP_NOT_SQUARE,
    SP_NOT_SYMMETRIC,
    SP_NOT_TRIANGULAR,
    SP_NOT_DEFINITE,
    SP_SINGULAR,
    SP_ZERO_PIVOT, /* in a preconditioner */
    SP_NOMEM,
    SP_TOO_LARGE, /* past a stated limit */
    SP_TIMEOUT,
    SP_INACCURATE,      /* the backward error is too large */
    SP_ILL_CONDITIONED, /* x has too few right digits */
    SP_NOT_CONVERGED,
    SP_BREAKDOWN,
    SP_STAGNATION,
} sp_status;
enum { SP_STATUSES = SP_STAGNATION + 1 };

/* Starts zeroed. A function that takes one explains each failure there, except that a plain failed
 * allocation may return SP_NOMEM and leave it empty. */
typedef struct {
    char message[1024];
} sp_error;

/* Sets error's message, printf-style, and returns status. */
sp_status sp_fail(sp_error *error, sp_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Appends "; " and the advice to a message, if there is one. */
void sp_elaborate(sp_error *error, const char *advice);
