/* Bytes that arrive in order, from a file or from a decoder that reads the stream below it.
 *
 * The streams of one stack share a fault. The first failure stands, so a cause is never hidden by its effects
 * further up, and from then on every stream seems to have ended. For one thread. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

enum { SP_STREAM_BLOCK = 64 << 10 };

typedef struct {
    sp_status status; /* SP_OK, SP_UNREADABLE or SP_NOMEM */
    sp_error *error;
} sp_stream_fault;

/* A decoder's own struct begins with this one. */
typedef struct sp_stream sp_stream;
struct sp_stream {
    size_t (*pull)(sp_stream *, char *into, size_t room); /* 0 only at the end or after a failure */
    void (*release)(sp_stream *);                         /* may be NULL */
    sp_stream *below;
    int depth;
    const char *name; /* for messages; it must outlive the stream */
    sp_stream_fault *fault;

    bool has_ended;
    size_t next, filled; /* block[next .. filled - 1] has been pulled, but not taken */
    char block[SP_STREAM_BLOCK];
};

/* Each returns NULL after recording a fault. The descriptor stays the caller's. A decoder is `size` zeroed
 * bytes, of which the caller sets `pull` and `release`. */
sp_stream *sp_stream_of_file(int fd, const char *name, sp_stream_fault *fault);
sp_stream *sp_stream_above(sp_stream *below, size_t size, const char *name);

/* Frees the streams from top down to, but not including, base, which may be NULL. */
void sp_stream_close(sp_stream *top, const sp_stream *base);

/* How many bytes wait at block + next; 0 at the end. Once all are taken it pulls as many as the block holds,
 * so the first call shows enough to tell a format. */
size_t sp_stream_peek(sp_stream *stream);

/* Takes `room` bytes, or fewer at the end. */
size_t sp_stream_read(sp_stream *stream, char *into, size_t room);

/* Takes and drops about `most` bytes, or all that are left. */
void sp_stream_skip(sp_stream *stream, size_t most);

/* These record a fault, unless there is one. `what` is the subject of "is damaged"; detail may be NULL. */
void sp_stream_fail(const sp_stream *stream, int errno_value);
void sp_stream_damaged(const sp_stream *stream, const char *what, const char *detail);
