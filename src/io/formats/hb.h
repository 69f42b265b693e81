/* Harwell-Boeing and Rutherford-Boeing files: assembled matrices, and supplementary vectors. docs/formats.md
 * gives the rules. */
#pragma once
#include "io/reader.h"

/* Whether a reader that was just opened has a type such as RUA or rhsrd where the header would. */
bool sp_hb_recognise(const sp_reader *in);

sp_format_reader sp_hb_read; /* for such a text */
