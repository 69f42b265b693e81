#include "cli/outcome.h"

/* A switch, so that the compiler objects to a status without an outcome. */
cli_outcome cli_outcome_of(sp_status status)
{
    switch (status) {
    case SP_OK:
        return (cli_outcome){"ok", 0};
    case SP_DEVICE_ERROR:
        return (cli_outcome){"device_error", 1};
    case SP_SYSTEM_ERROR:
        break;
    case SP_WRITE_ERROR:
        return (cli_outcome){"write_error", 1};
    case SP_CRASHED:
        return (cli_outcome){"crashed", 1};
    case SP_USAGE:
        return (cli_outcome){"usage", 2};
    case SP_UNREADABLE:
        return (cli_outcome){"unreadable", 3};
    case SP_INVALID_INPUT:
        return (cli_outcome){"invalid_input", 3};
    case SP_NOT_SQUARE:
        return (cli_outcome){"not_square", 4};
    case SP_NOT_SYMMETRIC:
        return (cli_outcome){"not_symmetric", 4};
    case SP_NOT_TRIANGULAR:
        return (cli_outcome){"not_triangular", 4};
    case SP_NOT_DEFINITE:
        return (cli_outcome){"not_positive_definite", 4};
    case SP_SINGULAR:
        return (cli_outcome){"singular", 4};
    case SP_ZERO_PIVOT:
        return (cli_outcome){"zero_pivot", 4};
    case SP_NOMEM:
        return (cli_outcome){"out_of_memory", 5};
    case SP_TOO_LARGE:
        return (cli_outcome){"too_large", 5};
    case SP_TIMEOUT:
        return (cli_outcome){"timeout", 5};
    case SP_INACCURATE:
        return (cli_outcome){"inaccurate", 6};
    case SP_ILL_CONDITIONED:
        return (cli_outcome){"ill_conditioned", 6};
    case SP_NOT_CONVERGED:
        return (cli_outcome){"not_converged", 6};
    case SP_BREAKDOWN:
        return (cli_outcome){"breakdown", 6};
    case SP_STAGNATION:
        return (cli_outcome){"stagnation", 6};
    }
    return (cli_outcome){"system_error", 1};
}
