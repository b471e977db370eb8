// A line for each stack: `root;...;leaf VALUE`, or `... BEFORE AFTER` in a diff.
#include "profile/formats/formats.h"

#include <inttypes.h>

// Every name as it stands in a line, with the separator after it. `ends` begins with a 0.
static void spell_names(const struct view *view, struct buffer *text, struct buffer *ends) {
    buffer_put(ends, &text->size, sizeof text->size);
    for (uint32_t name = 0; name < view->names.count; name++) {
        size_t start = text->size;
        put_on_one_line(text, view_name(view, name)->bytes, view_name(view, name)->size);
        for (size_t at = start; at < text->size; at++)
            if (text->data[at] == ';') text->data[at] = '|';
        buffer_put_byte(text, ';');
        buffer_put(ends, &text->size, sizeof text->size);
    }
}

int write_collapsed(const struct profile *profile, const struct view_options *options,
                    struct outstream *out) {
    struct view view;
    struct buffer text = {0}, ends = {0};
    view_open(&view, profile, options);
    view_merge(&view);
    spell_names(&view, &text, &ends);
    view.failed |= !text.data || text.failed || ends.failed;

    const size_t *offsets = (const size_t *)ends.data;
    for (uint32_t path = 0; !view.failed && !out->status && path < view.paths.count; path++) {
        struct stack names = view_path(&view, path);
        for (uint32_t i = 0; i < names.depth; i++) {
            const size_t *name = &offsets[names.frames[i]];
            buffer_put(&out->buffer, text.data + name[0], name[1] - name[0] - (i + 1 == names.depth));
        }
        for (unsigned side = 0; side < profile->side_count; side++)
            buffer_printf(&out->buffer, " %" PRIu64, view_value(&view, view_amounts(&view, path), side));
        buffer_put_byte(&out->buffer, '\n');
        outstream_commit(out);
    }
    buffer_free(&text);
    buffer_free(&ends);
    return view_close(&view);
}
