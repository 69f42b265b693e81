/* The readers of the formats that need no header of their own; docs/formats.md gives their rules. */
#pragma once
#include "io/reader.h"

sp_format_reader sp_mat_read, sp_petsc_read, sp_octave_read, sp_triplets_read;

/* Right-hand sides alone. */
sp_format_reader sp_table_read;

bool sp_octave_recognise(const sp_reader *in);
