/* Which members of a tar archive are its matrix and right-hand side. */
#pragma once
#include "io/text.h"
#include "io/unpack.h"

/* Fills a text, which has its name, from a member; and rhs, unless NULL, if that is an archive with one. */
typedef sp_status sp_member_loader(sp_stream *member, sp_text *text, sp_text *rhs);

/* Goes through the archive that `text` names, and replaces the text by the matrix: the member NAME beside
 * which all other matrix files are called NAME_*. If rhs is not NULL, it becomes NAME_b if there is one.
 * Failures are those of sp_text_load, and are explained in the error of the streams' fault. */
sp_status sp_members_choose(sp_unpacker *archive, sp_member_loader *load, sp_text *text, sp_text *rhs);
