// Whose code is the user's. A report names a stack by its first such frame, and not by its leaf.
//
// The user's packages are those of --mine, or else that of the main class. A stack with no frame of those is
// named by the next best: code that is in no well-known library, then a library's, and then the JDK's.
#pragma once

#include "profile/model/profile.h"

struct own_code {
    const struct profile *profile;
    const char *mine;
    struct buffer main_package; // with dots; empty if it is not known, or a library's
    struct buffer ranks;        // by frame
};

// `mine` is a list of packages, classes or native libraries with commas, or NULL. Open it once the profile is
// loaded, since it needs the main class.
void own_code_open(struct own_code *own, const struct profile *profile, const char *mine);

// Returns 0 or -ENOMEM.
int own_code_close(struct own_code *own);

// Whether the frame is the user's, and not only the next best.
bool own_code_has(struct own_code *own, uint32_t frame);

// Whether it is only the C library's or the JVM's, or no code at all.
bool own_code_is_system(struct own_code *own, uint32_t frame);

// The position in the stack, from the root, of the frame that names it. The stack must not be empty.
uint32_t own_code_position(struct own_code *own, struct stack stack);

// That frame's number, or 0 for an empty stack.
uint32_t own_code_frame(struct own_code *own, uint32_t stack);

// As own_code_position, for a waiter or a blocker. A stack of only the JDK's code is named by the caller of
// its waiting or waking code, since that code is the same for all.
uint32_t own_code_party_position(struct own_code *own, struct stack stack);

// Of a path from a GC root with a newline after each step, the first step in the user's classes, or else the
// root.
const char *own_code_step(struct own_code *own, const char *path);

// Appends a frame's name for a terminal: "PriceCache.get:41". The line needs KEEP_LINES.
void put_short_frame_name(struct buffer *out, const struct profile *profile, uint32_t frame);
