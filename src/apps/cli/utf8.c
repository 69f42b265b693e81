#include "apps/cli/utf8.h"

#include <string.h>
#include <utf8proc.h>

#include "base/alloc.h"

enum { LONGEST_CHARACTER = 4, ANY_CONTINUATION = 0x80 };

/* Reads a character from a string that is not empty, and returns its length. What is not UTF-8 gives -1, and
 * is as long as it could still have become a character: the Unicode standard's "maximal subpart". */
static int next_character(const char *text, int32_t *c)
{
    int available = (int)strnlen(text, LONGEST_CHARACTER);
    int length = (int)utf8proc_iterate((const uint8_t *)text, available, c);
    if (length > 0)
        return length;
    for (length = available; length > 1; length--) {
        uint8_t completed[LONGEST_CHARACTER];
        memcpy(memset(completed, ANY_CONTINUATION, sizeof completed), text, (size_t)length);
        if (utf8proc_iterate(completed, sizeof completed, &(int32_t){0}) > length)
            break;
    }
    return length;
}

char *cli_utf8(const char *bytes)
{
    char *text = sp_alloc(3 * (int64_t)strlen(bytes) + 1, 1), *to = text; /* U+FFFD takes three bytes */
    if (!text)
        return NULL;
    while (*bytes) {
        int32_t c = 0;
        bytes += next_character(bytes, &c);
        to += utf8proc_encode_char(c < 0 ? 0xfffd : c, (uint8_t *)to);
    }
    *to = '\0';
    return text;
}

/* Unicode's property Bidi_Control: the marks, embeddings, overrides and isolates. */
static bool sets_direction(int32_t c)
{
    return c == 0x061c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static bool is_noncharacter(int32_t c)
{
    return (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe;
}

/* The controls include U+0080 to U+009F, where U+009B begins a command as ESC [ does. Cairo refuses the
 * noncharacters. */
static bool is_printable(int32_t c)
{
    if (c < 0 || sets_direction(c) || is_noncharacter(c))
        return false;
    utf8proc_category_t category = utf8proc_category(c);
    return category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_ZL &&
           category != UTF8PROC_CATEGORY_ZP;
}

void cli_make_printable(char *text)
{
    char *to = text;
    while (*text) {
        int32_t c = 0;
        text += next_character(text, &c);
        to += utf8proc_encode_char(is_printable(c) ? c : '?', (uint8_t *)to);
    }
    *to = '\0';
}

/* Moves past a character, and returns its width. */
static int pass_character(const char **text)
{
    int32_t c = 0;
    *text += next_character(*text, &c);
    return utf8proc_charwidth(c);
}

int cli_text_width(const char *text)
{
    int width = 0;
    while (*text)
        width += pass_character(&text);
    return width;
}

/* The end stays, since that is where the names of a sweep differ. */
void cli_shorten(char *text, int width)
{
    int excess = cli_text_width(text) - width, head = 0;
    if (excess <= 0)
        return;
    const char *cut = text, *rest = text;
    while ((head += pass_character(&rest)) <= (width - 2) / 2)
        cut = rest;
    rest = cut;
    for (int dropped = 0; dropped < excess + 2;)
        dropped += pass_character(&rest);
    memmove(mempcpy(text + (cut - text), "..", 2), rest, strlen(rest) + 1);
}
