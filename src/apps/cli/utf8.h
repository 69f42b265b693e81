/* A path is any bytes, but records, terminals and pictures take text. */
#pragma once

/* A copy in which what is not UTF-8 has become U+FFFD, to release with sp_free. NULL when out of memory. */
char *cli_utf8(const char *bytes);

/* Puts one ? for each character that could command a terminal, break or reorder a line, or not be drawn, and
 * for what is not UTF-8. The text does not grow. */
void cli_make_printable(char *text);

/* For printable text: the columns that it takes in a terminal, and a way to make it fit so many, of which
 * there must be three or more. That puts two dots in place of its middle. */
int cli_text_width(const char *text);
void cli_shorten(char *text, int width);
