/* Cairo brings two dozen libraries along. Linked in the usual way, they would slow the start of every run. */
#include "apps/plot/canvas.h"

#include <cairo/cairo.h>
#include <dlfcn.h>

#include "base/alloc.h"

/* clang-format off */
#define CAIRO_CALLS(EACH)                                                                                    \
    EACH(create) EACH(destroy) EACH(status) EACH(status_to_string) EACH(get_target)                          \
    EACH(image_surface_create) EACH(surface_destroy) EACH(surface_write_to_png_stream)                       \
    EACH(set_source_rgb) EACH(rectangle) EACH(fill) EACH(set_line_width) EACH(set_line_join) EACH(move_to)   \
    EACH(line_to) EACH(stroke) EACH(set_font_size) EACH(text_extents) EACH(show_text) EACH(new_path)   \
    EACH(set_dash)
/* clang-format on */
#define DECLARE(name) __typeof__(cairo_##name) *(name);
#define BIND(name) &&(*(void **)&cairo.name = dlsym(library, "cairo_" #name))

static struct {
    CAIRO_CALLS(DECLARE)
} cairo;

struct sp_canvas {
    cairo_t *context;
};

sp_status sp_canvas_load(sp_error *error)
{
    void *library = dlopen("libcairo.so.2", RTLD_LAZY | RTLD_LOCAL);
    if (library CAIRO_CALLS(BIND))
        return SP_OK;
    return sp_fail(error, SP_SYSTEM_ERROR, "cannot load Cairo, which draws pictures: %s", dlerror());
}

sp_canvas *sp_canvas_create(int width, int height)
{
    sp_canvas *canvas = sp_alloc(1, sizeof *canvas);
    if (!canvas)
        return NULL;
    cairo_surface_t *surface = cairo.image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    canvas->context = cairo.create(surface);
    cairo.surface_destroy(surface);
    cairo.set_line_join(canvas->context, CAIRO_LINE_JOIN_ROUND);
    sp_canvas_fill(canvas, (sp_box){0, 0, width, height}, 0xFFFFFF);
    return canvas;
}

void sp_canvas_free(sp_canvas *canvas)
{
    if (canvas)
        cairo.destroy(canvas->context);
    sp_free(canvas);
}

static cairo_t *dip(sp_canvas *canvas, sp_colour colour)
{
    cairo.set_source_rgb(canvas->context, (colour >> 16) / 255.0, (colour >> 8 & 0xFF) / 255.0,
                         (colour & 0xFF) / 255.0);
    cairo.new_path(canvas->context);
    return canvas->context;
}

void sp_canvas_fill(sp_canvas *canvas, sp_box box, sp_colour colour)
{
    cairo_t *pen = dip(canvas, colour);
    cairo.rectangle(pen, box.x, box.y, box.width, box.height);
    cairo.fill(pen);
}

void sp_canvas_line(sp_canvas *canvas, const sp_point *points, int count, sp_pen style)
{
    cairo_t *pen = dip(canvas, style.colour);
    cairo.set_line_width(pen, style.width);
    cairo.set_dash(pen, (double[]){style.dash, 4}, style.dash > 0 ? 2 : 0, 0);
    for (int k = 0; k < count; k++)
        cairo.line_to(pen, points[k].x, points[k].y);
    cairo.stroke(pen);
}

static double set_size(cairo_t *pen, double size, const char *text)
{
    cairo_text_extents_t extents;
    cairo.set_font_size(pen, size);
    cairo.text_extents(pen, text, &extents);
    return extents.x_advance;
}

void sp_canvas_text(sp_canvas *canvas, sp_point at, sp_font font, const char *text)
{
    cairo_t *pen = dip(canvas, font.colour);
    double width = set_size(pen, font.size, text);
    if (font.room > 0 && width > font.room)
        width = set_size(pen, font.size * font.room / width, text);
    cairo.move_to(pen, at.x - font.anchor * width, at.y);
    cairo.show_text(pen, text);
}

typedef struct {
    sp_output *output;
    sp_error *error;
    sp_status status;
} sink;

static cairo_status_t pour(void *closure, const unsigned char *bytes, unsigned count)
{
    sink *to = closure;
    to->status = sp_output_write(to->output, bytes, count, to->error);
    return to->status ? CAIRO_STATUS_WRITE_ERROR : CAIRO_STATUS_SUCCESS;
}

sp_status sp_canvas_write(const sp_canvas *canvas, sp_output *output, sp_error *error)
{
    sink to = {output, error, SP_OK};
    cairo_status_t failure = cairo.status(canvas->context);
    if (!failure)
        failure = cairo.surface_write_to_png_stream(cairo.get_target(canvas->context), pour, &to);
    if (to.status || !failure)
        return to.status;
    return sp_fail(error, failure == CAIRO_STATUS_NO_MEMORY ? SP_NOMEM : SP_SYSTEM_ERROR,
                   "cannot draw the picture: %s", cairo.status_to_string(failure));
}
