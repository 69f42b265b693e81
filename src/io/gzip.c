#include "io/gzip.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/types.h"

enum { GZIP_WRAPPER = 16 }; /* added to the window's bits; see inflateInit2 */

typedef struct {
    sp_stream stream;
    z_stream zlib;
    bool is_between_members;
} inflater;

bool sp_gzip_recognise(sp_stream *stream)
{
    return sp_stream_peek(stream) >= 2 && memcmp(stream->block + stream->next, "\x1f\x8b", 2) == 0;
}

/* tar pads what it writes to a pipe or a tape. Returns whether anything else follows. */
static bool skip_padding(sp_stream *stream)
{
    for (; sp_stream_peek(stream); stream->next++)
        if (stream->block[stream->next])
            return true;
    return false;
}

static size_t pull(sp_stream *stream, char *into, size_t room)
{
    inflater *gzip = (inflater *)stream;
    z_stream *zlib = &gzip->zlib;
    sp_stream *below = stream->below;
    zlib->next_out = (Bytef *)into;
    zlib->avail_out = (uInt)SP_MIN(room, UINT_MAX);
    while (zlib->avail_out > 0 && !stream->fault->status) {
        /* gzread would pass over a later member whose header is damaged, as trailing garbage. */
        if (gzip->is_between_members && !skip_padding(below))
            break;
        if (gzip->is_between_members)
            inflateReset(zlib);
        zlib->avail_in = (uInt)sp_stream_peek(below);
        zlib->next_in = (Bytef *)below->block + below->next;
        int result = inflate(zlib, Z_NO_FLUSH);
        below->next = below->filled - zlib->avail_in;
        gzip->is_between_members = result == Z_STREAM_END;
        if (result == Z_MEM_ERROR)
            sp_stream_fail(stream, ENOMEM);
        else if (result != Z_OK && result != Z_STREAM_END) /* Z_BUF_ERROR when the input has run out */
            sp_stream_damaged(stream, "the compressed data", zlib->msg);
    }
    return (size_t)((char *)zlib->next_out - into);
}

static void release(sp_stream *stream)
{
    inflateEnd(&((inflater *)stream)->zlib);
}

static void *allocate(void *unused, uInt count, uInt size)
{
    (void)unused;
    return sp_alloc(count, size);
}

static void deallocate(void *unused, void *block)
{
    (void)unused;
    sp_free(block);
}

sp_stream *sp_gzip_open(sp_stream *below, const char *name)
{
    inflater *gzip = (inflater *)sp_stream_above(below, sizeof *gzip, name);
    if (!gzip)
        return NULL;
    gzip->stream.pull = pull;
    gzip->stream.release = release;
    gzip->zlib.zalloc = allocate;
    gzip->zlib.zfree = deallocate;
    if (inflateInit2(&gzip->zlib, MAX_WBITS + GZIP_WRAPPER) == Z_OK)
        return &gzip->stream;
    sp_stream_fail(below, ENOMEM);
    sp_free(gzip);
    return NULL;
}
