/* libarchive could decompress and read tar in one go, but would then stop at the archive's end, short of the
 * checksum. So each job has a reader of its own. */
#include "io/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdint.h>

#include "io/gzip.h"

typedef struct {
    sp_stream stream;
    struct archive *archive;
    const char *subject;        /* for sp_stream_damaged */
    int64_t given, given_until; /* bytes from below: all, and up to the last that is not zero */
} reader;

static la_ssize_t give(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    reader *in = context;
    sp_stream *below = in->stream.below;
    size_t count = sp_stream_peek(below), until = count;
    const char *block = *bytes = below->block + below->next;
    below->next += count;
    while (until > 0 && !block[until - 1])
        until--;
    in->given_until = until ? in->given + (int64_t)until : in->given_until;
    in->given += (int64_t)count;
    return below->fault->status ? ARCHIVE_FATAL : (la_ssize_t)count;
}

static void fail(const reader *in)
{
    if (archive_errno(in->archive) == ENOMEM)
        sp_stream_fail(&in->stream, ENOMEM);
    else
        sp_stream_damaged(&in->stream, in->subject, archive_error_string(in->archive));
}

static size_t pull(sp_stream *stream, char *into, size_t room)
{
    reader *in = (reader *)stream;
    la_ssize_t count = archive_read_data(in->archive, into, room);
    if (count < 0)
        fail(in);
    return count < 0 ? 0 : (size_t)count;
}

/* libarchive takes a later bzip2 stream whose header is damaged for the end of the data. */
static size_t pull_all(sp_stream *stream, char *into, size_t room)
{
    reader *in = (reader *)stream;
    size_t count = pull(stream, into, room);
    if (count > 0)
        return count;
    int64_t used = archive_filter_bytes(in->archive, -1);
    const void *bytes = NULL;
    while (in->given_until <= used && give(in->archive, in, &bytes) > 0)
        continue;
    if (in->given_until > used)
        sp_stream_damaged(stream, in->subject, "other data follows its end");
    return 0;
}

static void release(sp_stream *stream)
{
    archive_read_free(((reader *)stream)->archive);
}

/* NULL at the end or after a failure. A warning is about attributes, such as a name that the locale cannot
 * spell. */
static struct archive_entry *next_entry(reader *in)
{
    struct archive_entry *entry = NULL;
    int result = archive_read_next_header(in->archive, &entry);
    bool found = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    if (!found && result != ARCHIVE_EOF)
        fail(in);
    in->stream.has_ended = !found;
    in->stream.next = in->stream.filled = 0;
    return found ? entry : NULL;
}

/* Puts a reader on top that passes on unchanged what it does not recognise. NULL after a failure. */
static reader *add_reader(sp_unpacker *unpacker, const char *name, bool for_tar)
{
    reader *in = (reader *)sp_stream_above(unpacker->content, sizeof *in, name);
    if (!in)
        return NULL;
    unpacker->content = &in->stream;
    in->stream.pull = for_tar ? pull : pull_all;
    in->stream.release = release;
    in->subject = for_tar ? "the archive" : "the compressed data";
    if (!(in->archive = archive_read_new())) {
        sp_stream_fail(&in->stream, ENOMEM);
        return NULL;
    }
    if (for_tar) {
        archive_read_support_format_tar(in->archive);
    } else {
        archive_read_support_filter_xz(in->archive);
        archive_read_support_filter_bzip2(in->archive);
        archive_read_support_filter_zstd(in->archive);
    }
    archive_read_support_format_raw(in->archive);
    archive_read_support_format_empty(in->archive);
    if (archive_read_open(in->archive, in, NULL, give, NULL) != ARCHIVE_OK)
        fail(in);
    return in->stream.fault->status ? NULL : in;
}

/* Returns whether there was compression to undo. */
static bool add_decompressor(sp_unpacker *unpacker, const char *name)
{
    if (sp_gzip_recognise(unpacker->content)) {
        sp_stream *inflated = sp_gzip_open(unpacker->content, name);
        unpacker->content = inflated ? inflated : unpacker->content;
        return inflated;
    }
    reader *in = add_reader(unpacker, name, false);
    return in && next_entry(in) && archive_filter_code(in->archive, 0) != ARCHIVE_FILTER_NONE;
}

bool sp_unpack_next(sp_unpacker *unpacker)
{
    struct archive_entry *entry = next_entry((reader *)unpacker->content);
    bool is_file = entry && archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry);
    unpacker->member = is_file ? archive_entry_pathname(entry) : NULL;
    return entry && !unpacker->source->fault->status;
}

sp_unpacker sp_unpack_open(sp_stream *source, const char *name)
{
    sp_unpacker unpacker = {.source = source, .content = source};
    while (add_decompressor(&unpacker, name))
        unpacker.is_compressed = true;
    const reader *in = add_reader(&unpacker, name, true);
    unpacker.is_blank = !in || !sp_unpack_next(&unpacker);
    unpacker.is_tar = in && (archive_format(in->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    return unpacker;
}

void sp_unpack_close(sp_unpacker *unpacker, size_t most)
{
    if (unpacker->is_compressed && !unpacker->source->fault->status)
        sp_stream_skip(unpacker->content->below, most);
    sp_stream_close(unpacker->content, unpacker->source);
    *unpacker = (sp_unpacker){0};
}
