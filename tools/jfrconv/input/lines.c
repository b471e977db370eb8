// Splits collapsed text into lines, however it was saved.
#include "input/reading.h"

#include "base/input_limits.h"
#include "base/saved_text.h"

#include <errno.h>
#include <inttypes.h>

enum { STEP = 1 << 20 };

struct lines {
    struct reading *reading;
    struct buffer pending, repaired;
    uint64_t number, taken, skipped, with_two_numbers;
    struct error first_fault;
};

static size_t without_number(const char *line, size_t size) {
    size_t end = size;
    while (end && line[end - 1] >= '0' && line[end - 1] <= '9') end--;
    return end && end < size && line[end - 1] == ' ' ? end - 1 : 0;
}

static int refuse_long_line(const struct lines *lines) {
    return fail(lines->reading->error, E2BIG,
                "cannot read %s: line %" PRIu64
                " is over %d MB long. Collapsed text has one stack on each line",
                lines->reading->name, lines->number + 1, LONGEST_LINE >> 20);
}

static int take_line(struct lines *lines, const uint8_t *bytes, size_t size) {
    const struct input_handler *handler = lines->reading->handler;
    if (size > LONGEST_LINE) return refuse_long_line(lines);
    lines->number++;
    lines->repaired.size = 0;
    saved_text_put(&lines->repaired, SAVED_UTF8, bytes, size);
    const char *line = buffer_text(&lines->repaired);
    if (lines->repaired.failed) return fail(lines->reading->error, ENOMEM, "out of memory");
    if (!line[strspn(line, " \t")]) return 0;
    int status = handler->line(handler->data, line, lines->repaired.size, lines->reading->error);
    lines->taken += !status;
    lines->with_two_numbers += !status && without_number(line, without_number(line, lines->repaired.size));
    if (status != -EINVAL) return status;
    if (!lines->skipped++)
        fail(&lines->first_fault, 0, "line %" PRIu64 ": %s", lines->number, lines->reading->error->text);
    return 0;
}

// A line ends in LF, CR LF or CR. What is left of an unfinished one stays pending.
static int take_lines(struct lines *lines, bool is_last) {
    struct buffer *text = &lines->pending;
    if (is_last) buffer_put_byte(text, '\n');
    if (text->failed) return fail(lines->reading->error, ENOMEM, "out of memory");
    if (!text->size) return 0;
    uint8_t *at = text->data, *end = at + text->size,
            line_end = memchr(at, '\n', text->size - is_last) ? '\n' : '\r';
    int status = 0;
    if (is_last) end[-1] = line_end;
    for (uint8_t *stop; !status && (stop = memchr(at, line_end, end - at)); at = stop + 1)
        status = take_line(lines, at, stop - at - (stop > at && stop[-1] == '\r'));
    memmove(text->data, at, text->size = end - at);
    return !status && text->size > LONGEST_LINE ? refuse_long_line(lines) : status;
}

static int conclude(const struct lines *lines) {
    const struct reading *reading = lines->reading;
    if (!lines->taken && !lines->skipped) return fail(reading->error, ENODATA, "%s is empty", reading->name);
    if (lines->skipped > lines->taken)
        return fail(reading->error, lines->taken ? EINVAL : ENODATA,
                    "%s is neither a JFR recording nor collapsed text; %s", reading->name,
                    lines->first_fault.text);
    if (lines->taken > 1 && lines->with_two_numbers == lines->taken)
        return fail(reading->error, EINVAL,
                    "%s is a diff, with two numbers on each line. Give its two inputs instead",
                    reading->name);
    if (lines->skipped)
        reading_warn(reading, "%" PRIu64 " of %" PRIu64 " lines skipped, beginning with %s", lines->skipped,
                     lines->skipped + lines->taken, lines->first_fault.text);
    return 0;
}

int read_lines(struct reading *reading) {
    if (!reading->handler->line)
        return fail(reading->error, ENODATA, "%s is text, and this needs a JFR recording", reading->name);
    struct lines lines = {.reading = reading};
    size_t size;
    const uint8_t *bytes = window_show(&reading->window, STEP, &size);
    enum saved_encoding encoding = saved_text_encoding(bytes, size);
    int status = 0;
    for (; size && !status; bytes = window_show(&reading->window, STEP, &size)) {
        if (encoding == SAVED_UTF8) {
            buffer_put(&lines.pending, bytes, size);
        } else {
            bool splits_pair =
                size == STEP && (bytes[size - 1 - (encoding == SAVED_UTF16_BE)] & 0xfc) == 0xd8;
            if (splits_pair) size -= 2;
            saved_text_put(&lines.pending, encoding, bytes, size);
        }
        status = take_lines(&lines, false);
        window_advance(&reading->window, size);
        reading_progress(reading, 0);
    }
    if (!status) status = take_lines(&lines, true);
    buffer_free(&lines.pending);
    buffer_free(&lines.repaired);
    return status ? status : conclude(&lines);
}
