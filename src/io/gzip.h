/* gzip (RFC 1952) by zlib, because libarchive 3.6 does not compare the checksum. */
#pragma once
#include "io/stream.h"

/* Whether a stream of which nothing has been taken is gzip. */
bool sp_gzip_recognise(sp_stream *stream);

/* The content of all members, or NULL after recording a fault. Only zeros may follow the last member. Damage
 * may show as late as the end of the stream. */
sp_stream *sp_gzip_open(sp_stream *below, const char *name);
