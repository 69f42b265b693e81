#include "cli/utf8.h"

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/utf.h>

#include "base/alloc.h"

char *cli_utf8(const char *bytes)
{
    int32_t room = 3 * (int32_t)strlen(bytes) + 1; /* U+FFFD takes three bytes */
    char *text = sp_alloc(room, 1);
    UErrorCode failure = U_ZERO_ERROR;
    if (text)
        ucnv_convert("UTF-8", "UTF-8", text, room, bytes, -1, &failure);
    if (U_SUCCESS(failure))
        return text;
    sp_free(text);
    return NULL;
}

/* The controls include U+0080 to U+009F, where U+009B begins a command as ESC [ does. Cairo refuses the
 * noncharacters, such as U+FFFE. */
static bool is_printable(UChar32 c)
{
    return c >= 0 && U_IS_UNICODE_CHAR(c) &&
           !(U_GET_GC_MASK(c) & (U_GC_CC_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK)) &&
           !u_hasBinaryProperty(c, UCHAR_BIDI_CONTROL);
}

void cli_make_printable(char *text)
{
    char *to = text;
    for (size_t at = 0, length = strlen(text); at < length;) {
        size_t begin = at;
        UChar32 c = 0;
        U8_NEXT(text, at, length, c);
        if (is_printable(c))
            to = (char *)memmove(to, text + begin, at - begin) + (at - begin);
        else
            *to++ = '?';
    }
    *to = '\0';
}
