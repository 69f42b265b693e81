#include "io/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/memory.h"
#include "io/members.h"
#include "io/signature.h"

enum { BLOCK = SP_STREAM_BLOCK, UNCHECKED_BYTES = 1 << 20 };

/* Content that is refused may be so because of damage, which only the checksum at its end can tell. But a
 * stream may have no end, so we look no further than zlib gets in about a second. */
enum { SEARCHED_FOR_DAMAGE = 256 << 20 };

sp_status sp_text_require(const sp_text *text, double bytes, sp_error *error)
{
    if (bytes <= UNCHECKED_BYTES)
        return SP_OK;
    char what[sizeof error->message];
    snprintf(what, sizeof what, "reading %.700s", text->name);
    return sp_memory_require(bytes, 0, text->memory_limit, what, error);
}

static sp_status unreadable(const char *name, int code, sp_error *error)
{
    return sp_fail(error, code == ENOMEM ? SP_NOMEM : SP_UNREADABLE, "cannot read %s: %s", name,
                   strerror(code));
}

static sp_status refuse_changed(const char *name, sp_error *error)
{
    return sp_fail(error, SP_UNREADABLE,
                   "cannot read %s: it was shortened or changed while it was being read", name);
}

sp_status sp_text_confirm(const sp_text *text, sp_status status, sp_error *error)
{
    const sp_mapping *mapping = text->mapping;
    if (!mapping || sp_mapping_is_intact(mapping))
        return status;
    /* A disk that fails raises SIGBUS too. */
    return sp_file_is_unchanged(mapping->fd, &mapping->file) ? unreadable(text->name, EIO, error)
                                                             : refuse_changed(text->name, error);
}

/* Lets the binary formats pass. Looks at the first block only, so that an endless binary stream is refused
 * too. */
static sp_status require_text(const sp_text *text, sp_error *error)
{
    if (text->size == 0)
        return sp_fail(error, SP_INVALID_INPUT, "%s: the file is empty", text->name);
    if (sp_signature_of(text->bytes, text->size))
        return SP_OK;
    if (memchr(text->bytes, '\0', SP_MIN(text->size, BLOCK)))
        return sp_fail(
            error, SP_INVALID_INPUT,
            "%s: holds NUL bytes, so is damaged or in no format that is read; save UTF-16 as UTF-8, and "
            "a workspace of MATLAB or Octave with -v7",
            text->name);
    for (size_t k = 1; k < SP_MIN(text->size, BLOCK) && text->bytes[k - 1] != '\n'; k++)
        if (text->bytes[k - 1] == '\r' && !strchr("\r\n", text->bytes[k]))
            return sp_fail(error, SP_INVALID_INPUT, "%s:1: lines end in CR alone; save them with LF or CRLF",
                           text->name);
    return SP_OK;
}

static bool try_to_map(sp_mappings *mappings, int fd, const struct stat *file, sp_text *text)
{
    text->mapping = mappings ? sp_mapping_open(mappings, fd, file) : NULL;
    if (!text->mapping)
        return false;
    text->bytes = text->mapping->bytes;
    text->size = (size_t)file->st_size;
    return true;
}

static sp_status read_stream(sp_stream *stream, sp_text *text, sp_error *error)
{
    for (size_t capacity = BLOCK;; capacity += capacity / 2) {
        sp_status status = sp_text_require(text, (double)(capacity - text->size), error);
        if (status != SP_OK)
            return status;
        char *bytes = sp_realloc((char *)text->bytes, (int64_t)capacity, 1);
        if (!bytes)
            return SP_NOMEM;
        text->bytes = bytes;
        text->size += sp_stream_read(stream, bytes + text->size, capacity - text->size);
        status = stream->fault->status ? stream->fault->status : require_text(text, error);
        if (status != SP_OK || text->size < capacity)
            return status;
    }
}

static sp_member_loader load_member;

/* Closes the unpacker. */
static sp_status read_content(sp_unpacker *unpacker, sp_text *text, sp_text *rhs)
{
    const sp_stream_fault *fault = unpacker->source->fault;
    sp_status status = fault->status;
    if (status == SP_OK && unpacker->is_blank)
        status = sp_fail(fault->error, SP_INVALID_INPUT, "%s: the file is empty%s", text->name,
                         unpacker->is_tar ? ", or begins with NUL bytes" : "");
    if (status == SP_OK)
        status = unpacker->is_tar ? sp_members_choose(unpacker, load_member, text, rhs)
                                  : read_stream(unpacker->content, text, fault->error);
    sp_unpack_close(unpacker, status == SP_OK              ? SIZE_MAX
                              : status == SP_INVALID_INPUT ? SEARCHED_FOR_DAMAGE
                                                           : 0);
    return fault->status ? fault->status : status;
}

static sp_status load_member(sp_stream *member, sp_text *text, sp_text *rhs)
{
    char name[PATH_MAX]; /* an archive's text is renamed after its matrix */
    memcpy(name, text->name, sizeof name);
    sp_unpacker unpacker = sp_unpack_open(member, name);
    return read_content(&unpacker, text, rhs);
}

static sp_status load_file(int fd, const char *name, sp_mappings *mappings, sp_text *text, sp_text *rhs,
                           sp_error *error)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return unreadable(name, errno, error);
    bool is_whole = S_ISREG(file.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
    sp_stream_fault fault = {.error = error};
    sp_stream *source = sp_stream_of_file(fd, name, &fault);
    if (!source)
        return fault.status;
    sp_unpacker unpacker = sp_unpack_open(source, name);
    bool is_plain = !unpacker.is_blank && !unpacker.is_compressed && !unpacker.is_tar;
    sp_status status = SP_OK;
    if (is_whole && is_plain && try_to_map(mappings, fd, &file, text)) {
        sp_unpack_close(&unpacker, 0);
        status = require_text(text, error);
    } else {
        status = read_content(&unpacker, text, rhs);
    }
    sp_stream_close(source, NULL);
    return S_ISREG(file.st_mode) && !sp_file_is_unchanged(fd, &file) ? refuse_changed(name, error) : status;
}

sp_status sp_text_load(const char *path, int64_t memory_limit, sp_mappings *mappings, sp_text *text,
                       sp_text *rhs, sp_error *error)
{
    bool standard = strcmp(path, "-") == 0;
    const char *name = standard ? "standard input" : path;
    *text = (sp_text){.memory_limit = memory_limit};
    if (rhs)
        *rhs = *text;
    snprintf(text->name, sizeof text->name, "%s", name);
    int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return unreadable(text->name, errno, error);
    sp_status status = load_file(fd, name, mappings, text, rhs, error);
    if (!standard)
        close(fd);
    return status;
}

sp_status sp_text_map(const char *path, int64_t memory_limit, sp_mappings *mappings, sp_text *text,
                      sp_error *error)
{
    *text = (sp_text){.memory_limit = memory_limit};
    snprintf(text->name, sizeof text->name, "%s", path);
    struct stat file;
    errno = ENODEV; /* a FIFO must not even be opened */
    int fd = strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode)
                 ? open(path, O_RDONLY | O_CLOEXEC)
                 : -1;
    sp_status status = fd >= 0 && fstat(fd, &file) == 0 && try_to_map(mappings, fd, &file, text)
                           ? sp_text_confirm(text, require_text(text, error), error)
                           : unreadable(text->name, errno, error);
    if (fd >= 0)
        close(fd);
    return status;
}

void sp_text_evict(const sp_text *text)
{
    if (text->mapping)
        madvise((void *)text->bytes, text->size, MADV_DONTNEED);
}

void sp_text_free(sp_text *text)
{
    if (text->mapping)
        sp_mapping_close(text->mapping);
    else
        sp_free((char *)text->bytes);
    *text = (sp_text){0};
}
