/* The entries of a Matrix Market file. */
#pragma once
#include "io/formats/mm_header.h"
#include "io/lines.h"

/* Parses the first out->count records into out's arrays, on all threads. row and col may both be NULL.
 * On SP_INVALID_INPUT the message is about the first bad record, and out->count is cut to those before it. */
sp_status sp_mm_parse_entries(const sp_lines *lines, const sp_mm_header *header, int base, sp_triplets *out,
                              sp_error *error);
