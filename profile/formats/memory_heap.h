// The parts of the report on memory that are about the Java heap.
#pragma once

#include "base/json.h"
#include "profile/view/view.h"

// Each line is a note on what the report cannot say.
void heap_put_notes(const struct profile *profile, struct buffer *out);

// A line on the ages of a leak's objects, if it has any.
void heap_put_ages(const struct leak *leak, const struct heap_facts *heap, struct buffer *out);

// The tree of the paths to the leaks that pass the patterns, and the pauses of the searches.
void heap_put_holders(struct view *view, struct buffer *out);
void heap_put_json(struct view *view, struct json *json);
