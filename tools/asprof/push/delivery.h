// Gets one recording to the back end: in as many requests as its limits need, each tried until it is
// answered.
#pragma once

#include "http.h"
#include "messages.h"

// What lasts from one recording to the next.
struct courier {
    const struct settings *settings;
    struct endpoint endpoint;
    struct http *http;
    size_t most_bytes; // of a request before gzip; 0 until the back end has refused a larger one
    unsigned failures; // in a row
    int64_t not_before;
    struct topic outages, spool_trouble, file_trouble;
    struct recording_topics {
        struct topic refusals, remarks, losses, crowding;
    } told;
    uint64_t requests, bytes; // that were accepted
};

struct parcel {
    int fd;
    const char *name;
    uint64_t rows_sent;
    // For a file in a spool: is told when `rows_sent` has grown, and more are to come.
    void (*remember)(struct parcel *parcel);
};

enum outcome {
    DELIVERED,
    LOST,      // some or all of it, and that has been reported
    POSTPONED, // the sender's time is up
};

enum outcome deliver(struct courier *courier, struct parcel *parcel);
