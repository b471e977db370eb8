// One second of a web shop, with every kind of event, two pools, labels and a span.
#pragma once

#include "support/made_recording.h"

MadeChunk shop(Making making = {});
