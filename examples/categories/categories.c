// Uses Contrail's reader and classifier as a library.
//
//   cc categories.c -lcontrail_reader -o categories
//   ./categories app.jfr     the recording's CPU by category
//   ./categories             the category of a stack that is given as strings
#include <contrail_reader.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Without rules of one's own there are 16 categories, and their names last for ever.
struct tally {
    const char *category[16], *unit;
    uint64_t weight[16];
    size_t count;
};

static void add(void *data, const contrail_samples *samples) {
    struct tally *tally = data;
    if (strcmp(samples->profile, "cpu") != 0) return;
    size_t i = 0;
    while (i < tally->count && strcmp(tally->category[i], samples->category) != 0) i++;
    if (i == tally->count) tally->category[tally->count++] = samples->category;
    tally->weight[i] += samples->weight;
    tally->unit = samples->unit;
}

int main(int count, char **arguments) {
    if (count < 2) {
        const contrail_frame stack[] = {
            {"java/util/zip/Inflater.inflate", CONTRAIL_FRAME_C2, NULL},
            {"java/lang/ClassLoader.loadClass", CONTRAIL_FRAME_C1, NULL},
            {"com/example/Shop.main", CONTRAIL_FRAME_INTERPRETED, NULL},
        };
        puts(contrail_classify(NULL, stack, 3, "main"));
        return 0;
    }

    struct tally tally = {0};
    contrail_message message;
    contrail_read_result result = contrail_read(arguments[1], NULL, add, &tally, &message);
    if (result != CONTRAIL_READ_WHOLE) fprintf(stderr, "%s\n", message.text);
    for (size_t i = 0; i < tally.count; i++)
        printf("%s %" PRIu64 " %s\n", tally.category[i], tally.weight[i], tally.unit);
    return result == CONTRAIL_READ_FAILED;
}
