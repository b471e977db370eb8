#include "profiled.h"

#include <set>

namespace {

using Tags = Profiled;

std::string long_name(int64_t task) {
    return "worker for the order of customer n\u00b0 " + std::to_string(task) +
           " \U0001F6D2 in the checkout pool";
}

std::map<std::string, Labels> labels_by_payload(const Recording &recording) {
    std::map<std::string, Labels> labels;
    for (const Event &event : recording.user_events) labels[event.text("data")] = event.labels;
    return labels;
}

TEST_F(Tags, NoSampleCarriesANeighboursContextOrHalfASpan) {
    Recording recording = profile(host({"start,interval=100us,file=out.jfr", "@switch_tags", "stop"}));
    const int64_t ids[] = {0, -1, INT64_MAX};
    size_t in_work = 0;
    for (const Event &sample : recording.samples) {
        if (sample.number("spanId")) {
            ASSERT_EQ(sample.number("traceIdLo"), ~sample.number("traceIdHi"));
            ASSERT_EQ(sample.number("spanId"), sample.number("traceIdHi") + 1);
            ASSERT_EQ(sample.span_name, "GET /cart");
        }
        for (int work = 0; work < 4; work++) {
            if (!sample.stack->has("work_" + std::to_string(work))) continue;
            in_work++;
            ASSERT_EQ(sample.number("traceIdHi"), work);
            ASSERT_EQ(sample.labels, (work == 3 ? Labels{{"work", "3"}} : Labels{}));
            ASSERT_TRUE(work == 3 || sample.number("contextId") == ids[work]);
        }
    }
    EXPECT_GT(in_work, 3000U);
}

TEST_F(Tags, AContextSetBeforeTheStartSurvivesRestarts) {
    Recording recording =
        profile(host({"@set_created:acme", "@set_span:checkout", "start,file=first.jfr", "@sleep:300", "stop",
                      "start,interval=1ms,file=out.jfr", "@spin:100", "stop"}));
    EXPECT_GT(recording.count_with("spin"), 80U);
    for (const Event &sample : recording.samples) {
        if (!sample.stack->has("spin")) continue;
        ASSERT_EQ(sample.labels, (Labels{{"endpoint", "/cart"}, {"tenant", "acme"}}));
        ASSERT_EQ(sample.span_name, "checkout");
    }
}

TEST_F(Tags, EventsKeepTheLabelsThatAnIdHadAtTheirTime) {
    Recording recording = profile(host(
        {"start,file=out.jfr", "@set_defined:old", "@emit:a", "@set_defined:new \xff", "@emit:b", "stop"}));
    EXPECT_EQ(labels_by_payload(recording),
              (std::map<std::string, Labels>{{"a", {{"tenant", "old"}}}, {"b", {{"tenant", "new \uFFFD"}}}}));
}

TEST_F(Tags, EachChunkHoldsTheLabelsOfItsReleasedContexts) {
    succeed(host({"start,chunksize=256k,label=region=eu,file=out.jfr", "@set_span:checkout",
                  "@churn_contexts:100000", "stop"}));
    std::vector<std::string> chunks = chunks_of(dir / "out.jfr");
    EXPECT_GE(chunks.size(), 3U);
    size_t events = 0;
    for (const std::string &chunk : chunks) {
        write_file(dir / "chunk.jfr", chunk);
        Recording recording = read_recording(dir / "chunk.jfr");
        EXPECT_EQ(recording.of_type("contrail.ProcessLabel").at(0).text("value"), "eu");
        events += recording.user_events.size();
        for (const Event &event : recording.user_events) {
            ASSERT_EQ(event.labels, (Labels{{"endpoint", "/cart"}, {"tenant", event.text("data")}}));
            ASSERT_EQ(event.span_name, "checkout");
        }
    }
    EXPECT_EQ(events, 10000U);
}

// Reads protoc's text: each string by its id, and the labels of each context.
std::map<int64_t, Labels> decode_snapshot(const std::string &text, std::map<int64_t, std::string> &strings) {
    std::map<int64_t, std::map<int64_t, int64_t>> contexts;
    int64_t id = 0, key = 0;
    for (const std::string &line : split(text, '\n')) {
        std::string value = line.substr(line.find(':') + 1);
        if (line.rfind("  key:", 0) == 0) id = std::stoll(value);
        if (line.rfind("  value:", 0) == 0) strings[id] = value.substr(2, value.size() - 3);
        if (line.rfind("      key:", 0) == 0) key = std::stoll(value);
        if (line.rfind("      value:", 0) == 0) contexts[id][key] = std::stoll(value);
    }
    std::map<int64_t, Labels> labels;
    for (const auto &[context, pairs] : contexts)
        for (const auto &[name, value] : pairs) labels[context][strings.at(name)] = strings.at(value);
    return labels;
}

TEST_F(Tags, ProtocDecodesTheLabelsSnapshot) {
    REQUIRE_OUTSIDE(on_path("protoc"), "protoc");
    Recording recording =
        profile(host({"start,file=out.jfr,labels=labels.pb,label=region=eu,label=tenant=nobody", "@emit:none",
                      "@set_span:checkout", "@set_created:acme", "@emit:created", "dump",
                      "@set_defined:other", "@emit:defined", "stop"}));
    write_file(dir / "labels.proto", R"(syntax = "proto3";
        message Context { map<int64, int64> labels = 1; }
        message LabelsSnapshot { map<int64, Context> contexts = 1; map<int64, string> strings = 2; })");
    std::map<int64_t, std::string> strings;
    auto contexts = decode_snapshot(
        succeed({"sh", "-c", "protoc --decode=LabelsSnapshot labels.proto <labels.pb"}).out, strings);
    ASSERT_EQ(recording.user_events.size(), 3U);
    auto labels_of = [&](int event) { return contexts[recording.user_events[event].number("contextId")]; };
    EXPECT_EQ(labels_of(0), (Labels{{"region", "eu"}, {"tenant", "nobody"}}));
    EXPECT_EQ(labels_of(1), (Labels{{"region", "eu"}, {"tenant", "acme"}, {"endpoint", "/cart"}}));
    EXPECT_EQ(labels_of(2), (Labels{{"region", "eu"}, {"tenant", "other"}}));
    EXPECT_EQ(strings[recording.user_events[2].number("spanName")], "checkout");
}

TEST_F(Tags, ThreadLabelAddsTheNameOrThePool) {
    for (bool by_pool : {false, true}) {
        Recording recording =
            profile(java(newest_jdk(), by_pool ? "interval=1ms,threadlabel=pool" : "interval=1ms,threadlabel",
                         {"Threads", "pool"}));
        std::set<std::string> seen;
        for (const Event &sample : recording.samples) {
            if (!sample.stack->has("Natives.spin")) continue;
            seen.insert(sample.thread());
            if (sample.thread() == "shop-worker-3")
                ASSERT_EQ(sample.number("contextId"), 239); // its labels are kept elsewhere
            else
                ASSERT_EQ(sample.labels,
                          (Labels{{"thread_name", by_pool ? "shop-worker" : sample.thread()}}));
        }
        EXPECT_EQ(seen.size(), 3U);
    }
    Recording recording =
        profile(host({"start,threadlabel,file=out.jfr", "@set_defined:acme", "@emit:a", "stop"}));
    EXPECT_EQ(labels_by_payload(recording)["a"], (Labels{{"tenant", "acme"}, {"thread_name", "host"}}));
}

using ThreadNames = ProfiledOnJdk;
ON_EVERY_JDK(ThreadNames);

TEST_P(ThreadNames, ASampleHasTheNameOfItsMoment) {
    Recording recording = profile(java("interval=1ms,loglevel=error", {"Threads", "rename"}));
    EXPECT_EQ(outcome.out + outcome.err, ""); // the JVM has no complaint about the rebinding
    size_t tagged = recording.count([](const Event &sample) { return sample.number("contextId") != 0; });
    size_t right = recording.count([](const Event &sample) {
        return sample.thread() == long_name(sample.number("contextId")) &&
               sample.text("javaName") == sample.thread();
    });
    EXPECT_GT(tagged, 1100U);
    EXPECT_GE(right, tagged * 0.99);
}

TEST_P(ThreadNames, ARenameByAnotherThreadIsSeen) {
    Recording recording = profile(java("interval=1ms", {"Threads", "renameOther"}));
    EXPECT_GT(recording.count_on("before"), 90U);
    EXPECT_GT(recording.count_on("after \uFFFD"), 700U); // of 1200; newer JDKs are polled
}

} // namespace
