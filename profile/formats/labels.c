// The recording's LabelsSnapshot, which the loader has gathered.
#include "profile/formats/formats.h"

int write_labels(const struct profile *profile, UNUSED const struct view_options *options,
                 struct outstream *out) {
    outstream_put(out, profile->snapshot.data, profile->snapshot.size);
    return 0;
}
