// What the sender has to say. It goes to standard error, or to the log of the agent that started it.
#pragma once

#include "base/macros.h"
#include "fleet/packet.h"

#include <stdint.h>

// From now on messages are packets on standard output. Once the agent has gone they go to standard error if
// that is a terminal or a file, and else to a log in the spool.
void messages_go_to_agent(const char *spool);

// The text is made one line of printable UTF-8.
void say(enum packet kind, const char *format, ...) PRINTF_LIKE(2);

// For trouble that may come back with every recording. A zeroed struct has said nothing yet.
struct topic {
    uint64_t cause, count;
};

// Says it when the cause is new, and then the 2nd, 4th, 8th... time.
void say_seldom(struct topic *topic, const char *cause, const char *format, ...) PRINTF_LIKE(3);
