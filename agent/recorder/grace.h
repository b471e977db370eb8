// Frees what signal handlers and unread records may still point to, once they no longer can.
#pragma once

#include "base/buffer.h"
#include "native/wakeup.h"

// The object has been unpublished. With no recording it is released at once.
void grace_retire(void *object, void (*release)(void *));

// For the recorder, which is woken when much is waiting. It takes the retired objects, waits for the rings'
// writers, drains the rings, and then releases what it took.
void grace_begin(struct wakeup *recorder);
struct buffer grace_take(void);
void grace_release(struct buffer *taken);
void grace_end(void);
