// What a back end's response means.
#pragma once

#include "http.h"

enum verdict {
    ACCEPTED,
    ACCEPTED_IN_PART, // never sent again, as OTLP says
    REFUSED,
    TOO_LARGE,
    TRY_AGAIN,
    TRY_A_FEW_TIMES, // Pyroscope gives 500 both when it is unwell and for a profile that it will never take
};

struct answer {
    enum verdict verdict;
    struct error reason; // without secrets; empty if there is nothing to tell
};

struct answer answer_of(const struct endpoint *endpoint, const struct response *response);
