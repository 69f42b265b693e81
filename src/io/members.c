/* The members of an archive come in any order, and only once. So we hold the two that will be the matrix and
 * its right-hand side unless a shorter name follows. */
#include "io/members.h"

#include <stdio.h>
#include <string.h>

#include "io/names.h"

typedef struct {
    char path[PATH_MAX]; /* empty until there is one */
    sp_text text;
    sp_text own_rhs;  /* of a member that is an archive itself */
    sp_status status; /* a member that is no text matters only if it is chosen */
    sp_error error;
} candidate;

typedef struct {
    sp_unpacker *archive;
    sp_member_loader *load;
    const sp_text *whole;
    bool wants_rhs;
    candidate matrix, rhs;
    char prefix[PATH_MAX]; /* what the stems of all matrix files, each with _ appended, begin with */
    bool has_twin;         /* another member has a stem as short as the matrix's */
} selection;

static void drop(candidate *held)
{
    sp_text_free(&held->text);
    sp_text_free(&held->own_rhs);
    *held = (candidate){0};
}

static bool displaces(const char *path, const candidate *held)
{
    return !held->path[0] || sp_stem_length(path) < sp_stem_length(held->path);
}

static bool displaces_rhs(const char *path, const selection *chosen)
{
    return chosen->wants_rhs && sp_name_ends_as_rhs(path) && displaces(path, &chosen->rhs);
}

static sp_status hold(const selection *chosen, const char *path, candidate *place)
{
    sp_stream *member = chosen->archive->content;
    drop(place);
    place->text.is_member = true;
    place->text.memory_limit = chosen->whole->memory_limit;
    snprintf(place->text.name, sizeof place->text.name, "%.2000s(%.2000s)", chosen->whole->name, path);
    snprintf(place->path, sizeof place->path, "%s", path);
    place->status = chosen->load(member, &place->text, chosen->wants_rhs ? &place->own_rhs : NULL);
    if (place->status != SP_INVALID_INPUT)
        return place->status;
    place->error = *member->fault->error;
    *member->fault->error = (sp_error){0};
    return SP_OK;
}

static void narrow_prefix(selection *chosen, const char *path)
{
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s_", (int)sp_stem_length(path), path);
    if (!chosen->matrix.path[0])
        memcpy(chosen->prefix, stem, sizeof stem);
    size_t shared = 0;
    while (stem[shared] && stem[shared] == chosen->prefix[shared])
        shared++;
    chosen->prefix[shared] = '\0';
}

static sp_status consider(selection *chosen, const char *path)
{
    candidate *matrix = &chosen->matrix, *rhs = &chosen->rhs;
    narrow_prefix(chosen, path);
    if (!displaces(path, matrix)) {
        chosen->has_twin |= sp_stem_length(path) == sp_stem_length(matrix->path);
        return displaces_rhs(path, chosen) ? hold(chosen, path, rhs) : SP_OK;
    }
    if (displaces_rhs(matrix->path, chosen)) {
        drop(rhs);
        *rhs = *matrix;
        *matrix = (candidate){0};
    }
    chosen->has_twin = false;
    return hold(chosen, path, matrix);
}

static sp_status go_through(selection *chosen, sp_error *error)
{
    sp_unpacker *archive = chosen->archive;
    do {
        const char *path = archive->member;
        bool is_matrix = path && sp_last_name(path)[0] != '.' && sp_names_matrix(path);
        sp_status status = is_matrix ? consider(chosen, path) : SP_OK;
        if (status != SP_OK)
            return status;
    } while (sp_unpack_next(archive));
    if (archive->source->fault->status)
        return archive->source->fault->status;
    if (!chosen->matrix.path[0])
        return sp_fail(error, SP_INVALID_INPUT, "%s: the archive holds no file such as A.mtx or A.rb",
                       chosen->whole->name);
    if (chosen->has_twin || strlen(chosen->prefix) <= sp_stem_length(chosen->matrix.path))
        return sp_fail(error, SP_INVALID_INPUT,
                       "%s: the archive holds several matrices; unpack it, and name the folder",
                       chosen->whole->name);
    return SP_OK;
}

static sp_status hand_over(const candidate *from, sp_text *held, sp_text *to, sp_error *error)
{
    *to = *held;
    *held = (sp_text){0};
    *error = from->error;
    return from->status;
}

sp_status sp_members_choose(sp_unpacker *archive, sp_member_loader *load, sp_text *text, sp_text *rhs)
{
    sp_error *error = archive->source->fault->error;
    const sp_text whole = *text;
    selection chosen = {.archive = archive, .load = load, .whole = &whole, .wants_rhs = rhs};
    sp_status status = go_through(&chosen, error);
    if (status == SP_OK)
        status = hand_over(&chosen.matrix, &chosen.matrix.text, text, error);
    if (status == SP_OK && rhs)
        status = sp_names_rhs_of(chosen.rhs.path, chosen.matrix.path)
                     ? hand_over(&chosen.rhs, &chosen.rhs.text, rhs, error)
                     : hand_over(&chosen.matrix, &chosen.matrix.own_rhs, rhs, error);
    drop(&chosen.matrix);
    drop(&chosen.rhs);
    return status;
}
