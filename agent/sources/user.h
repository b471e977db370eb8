// Events that the program emits itself. The functions are those of asprof.h.
#pragma once

#include "agent/name_list.h"

extern struct name_list user_event_types;
