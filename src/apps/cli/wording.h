#pragma once
#include "base/status.h"

/* Where a message of the library's names an option, puts this command's flag for it. */
void cli_name_flags(sp_status status, sp_error *error);

/* The same for a message that is known to quote nothing of the user's, whatever its status. */
void cli_name_all_flags(sp_error *error);
