#include "io/stream.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/types.h"

/* A .gz in a .tar.gz takes 7. The limit is for an archive that unpacks to itself. */
enum { MOST_DECODERS = 16 };

typedef struct {
    sp_stream stream;
    int fd;
} file_stream;

void sp_stream_fail(const sp_stream *stream, int errno_value)
{
    sp_stream_fault *fault = stream->fault;
    if (!fault->status)
        fault->status = sp_fail(fault->error, errno_value == ENOMEM ? SP_NOMEM : SP_UNREADABLE,
                                "cannot read %.700s: %s", stream->name, strerror(errno_value));
}

void sp_stream_damaged(const sp_stream *stream, const char *what, const char *detail)
{
    sp_stream_fault *fault = stream->fault;
    if (!fault->status)
        fault->status =
            sp_fail(fault->error, SP_UNREADABLE, "cannot read %.700s: %s is damaged or cut short%s%s",
                    stream->name, what, detail ? ": " : "", detail ? detail : "");
}

static size_t pull_from_file(sp_stream *stream, char *into, size_t room)
{
    int fd = ((file_stream *)stream)->fd;
    for (;;) {
        ssize_t count = read(fd, into, room);
        if (count >= 0)
            return (size_t)count;
        if (errno == EAGAIN) { /* an inherited descriptor may be non-blocking */
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        } else if (errno != EINTR) {
            sp_stream_fail(stream, errno);
            return 0;
        }
    }
}

sp_stream *sp_stream_of_file(int fd, const char *name, sp_stream_fault *fault)
{
    file_stream *file = sp_calloc(1, sizeof *file);
    if (!file) {
        fault->status = SP_NOMEM;
        return NULL;
    }
    file->fd = fd;
    file->stream.pull = pull_from_file;
    file->stream.name = name;
    file->stream.fault = fault;
    return &file->stream;
}

sp_stream *sp_stream_above(sp_stream *below, size_t size, const char *name)
{
    sp_stream_fault *fault = below->fault;
    if (!fault->status && below->depth == MOST_DECODERS)
        fault->status = sp_fail(fault->error, SP_UNREADABLE,
                                "cannot read %.700s: it is packed too many times over", name);
    sp_stream *stream = fault->status ? NULL : sp_calloc(1, size);
    if (!stream) {
        sp_stream_fail(below, ENOMEM);
        return NULL;
    }
    stream->below = below;
    stream->depth = below->depth + 1;
    stream->name = name;
    stream->fault = fault;
    return stream;
}

void sp_stream_close(sp_stream *top, const sp_stream *base)
{
    while (top != base) {
        sp_stream *below = top->below;
        if (top->release)
            top->release(top);
        sp_free(top);
        top = below;
    }
}

static size_t pull_fully(sp_stream *stream, char *into, size_t room)
{
    size_t total = 0;
    while (total < room && !stream->has_ended && !stream->fault->status) {
        size_t count = stream->pull(stream, into + total, room - total);
        stream->has_ended = count == 0;
        total += count;
    }
    return total;
}

size_t sp_stream_peek(sp_stream *stream)
{
    if (stream->next == stream->filled) {
        stream->filled = pull_fully(stream, stream->block, sizeof stream->block);
        stream->next = 0;
    }
    return stream->filled - stream->next;
}

size_t sp_stream_read(sp_stream *stream, char *into, size_t room)
{
    size_t waiting = SP_MIN(stream->filled - stream->next, room);
    memcpy(into, stream->block + stream->next, waiting);
    stream->next += waiting;
    return waiting + pull_fully(stream, into + waiting, room - waiting);
}

void sp_stream_skip(sp_stream *stream, size_t most)
{
    for (size_t count; most > 0 && (count = sp_stream_peek(stream)); most -= SP_MIN(count, most))
        stream->next += count;
}
