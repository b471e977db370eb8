#include "support/recording.h"

#include "support/files.h"
#include "support/jdk.h"
#include "support/process.h"

#include <algorithm>
#include <stdexcept>

namespace {

std::vector<std::string> fields_of(const std::string &line) {
    std::vector<std::string> fields(1);
    for (size_t i = 0; i < line.size(); i++) {
        if (line[i] == '\t') {
            fields.emplace_back();
        } else if (line[i] == '%') {
            fields.back() += static_cast<char>(std::stoi(line.substr(i + 1, 2), nullptr, 16));
            i += 2;
        } else {
            fields.back() += line[i];
        }
    }
    return fields;
}

std::shared_ptr<const Stack> stack_of(const std::vector<std::string> &fields) {
    auto stack = std::make_shared<Stack>();
    stack->truncated = fields[1] == "true";
    for (size_t i = 2; i + 6 <= fields.size(); i += 6)
        stack->frames.push_back({fields[i], fields[i + 1], fields[i + 2], std::stoi(fields[i + 3]),
                                 std::stoi(fields[i + 4]), fields[i + 5]});
    stack->text = ";";
    for (auto frame = stack->frames.rbegin(); frame != stack->frames.rend(); ++frame)
        stack->text += frame->name() + ";";
    return stack;
}

// Follows the label events, and gives the others their labels.
class LabelTables {
  public:
    void apply(Event &event) {
        if (event.type == "contrail.LabelString") strings_[event.number("id")] = event.text("value");
        if (event.type == "contrail.Context") contexts_[event.number("contextId")] = {};
        if (event.type == "contrail.ContextLabel")
            contexts_[event.number("contextId")][strings_.at(event.number("key"))] =
                strings_.at(event.number("value"));
        event.labels = contexts_[event.number("contextId")];
        event.span_name = strings_[event.number("spanName")];
    }

  private:
    std::map<int64_t, std::string> strings_;
    std::map<int64_t, Labels> contexts_;
};

} // namespace

std::string Event::text(const std::string &field) const {
    auto found = fields.find(field);
    return found == fields.end() ? "" : found->second;
}

int64_t Event::number(const std::string &field) const {
    return std::strtoll(text(field).c_str(), nullptr, 10);
}

size_t Recording::count(const std::function<bool(const Event &)> &matches) const {
    return std::count_if(samples.begin(), samples.end(), matches);
}

size_t Recording::count_with(const std::string &frames) const {
    return count([&](const Event &sample) { return sample.stack->has(frames); });
}

size_t Recording::count_on(const std::string &thread) const {
    return count([&](const Event &sample) { return sample.thread() == thread; });
}

std::vector<Event> Recording::of_type(const std::string &type) const {
    std::vector<Event> found;
    std::copy_if(others.begin(), others.end(), std::back_inserter(found),
                 [&](const Event &event) { return event.type == type; });
    return found;
}

std::string Recording::setting(const std::string &name) const {
    for (const Event &event : of_type("jdk.ActiveSetting"))
        if (event.text("name") == name) return event.text("value");
    return "";
}

std::string Recording::describe(const std::function<bool(const Event &)> &matches) const {
    std::map<std::string, int> counts;
    for (const Event &sample : samples)
        if (matches(sample)) counts[sample.thread() + sample.stack->text]++;
    std::multimap<int, std::string, std::greater<>> by_count;
    for (const auto &[text, count] : counts) by_count.emplace(count, text);
    std::string description;
    for (const auto &[count, text] : by_count)
        if (description.size() < 6000)
            description += std::to_string(count) + " " + text.substr(0, 700) + "\n";
    return description;
}

Recording read_recording(const std::string &path) {
    Outcome dump = run({newest_jdk().tool("java"), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp",
                        build_path("test/classes/support_classes"), "DumpRecording", path});
    if (dump.status != 0) throw std::runtime_error("The JDK cannot read " + path + ":\n" + dump.err);
    Recording recording;
    LabelTables tables;
    std::vector<std::shared_ptr<const Stack>> stacks;
    auto no_stack = std::make_shared<const Stack>();
    for (const std::string &line : split(dump.out, '\n')) {
        std::vector<std::string> fields = fields_of(line);
        if (fields[0] == "stack") {
            stacks.push_back(stack_of(fields));
            continue;
        }
        Event event{fields[0], std::stoll(fields[1]), {}, no_stack, {}, {}};
        for (size_t i = 2; i + 2 <= fields.size(); i += 2) event.fields[fields[i]] = fields[i + 1];
        if (event.fields.count("stackTrace")) event.stack = stacks.at(event.number("stackTrace"));
        tables.apply(event);
        (event.type == "jdk.ExecutionSample"  ? recording.samples
         : event.type == "profiler.UserEvent" ? recording.user_events
                                              : recording.others)
            .push_back(std::move(event));
    }
    return recording;
}

std::vector<std::string> chunks_of(const std::string &path) {
    std::string bytes = read_file(path);
    std::vector<std::string> chunks;
    for (size_t at = 0; at + 16 <= bytes.size(); at += chunks.back().size()) {
        size_t size = 0;
        for (size_t i = 8; i < 16; i++) size = size << 8 | static_cast<uint8_t>(bytes[at + i]);
        if (size < 16) throw std::runtime_error(path + " has a chunk with no size");
        chunks.push_back(bytes.substr(at, size));
    }
    return chunks;
}
