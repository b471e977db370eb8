// Recordings of each released format, which must open whole for ever. The totals are those of the JDK's
// reader.
#include "converting.h"

namespace {

using Versions = Converting;

TEST_F(Versions, Format1OpensWhole) {
    std::string java = source_path("test/agent/samples/format-1-java.jfr");
    const Totals totals = {{"--cpu", 390000000},
                           {"--wall", 9000000000},
                           {"--alloc", 58964392},
                           {"--live", 4490669},
                           {"--lock", 1080000000}};
    for (const auto &[profile, weight] : totals)
        EXPECT_EQ(total({profile, "--total", java}), weight) << profile;
    EXPECT_EQ(
        roots({"--alloc", "--total", "--threads", "--where", "request=17", "--where", "region=eu", java}),
        (Totals{{"[platform-17 tid=9539]", 263153}}));

    EXPECT_THAT(jfrconv({"-o", "events", source_path("test/agent/samples/format-1-native.jfr")}),
                HasSubstr(R"("labels":{"endpoint":"/cart","tenant":"acme"},"span":"checkout",)"
                          R"("span_id":"0000000000000003","trace_id":"00000000000000010000000000000002",)"
                          R"("stack":[],"payload":"paid")"));
}

} // namespace
