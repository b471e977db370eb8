// Runs native_scenes under `asprof run`, and reads the result with the JDK's reader or with jfrconv.
#pragma once

#include "../profiled.h"

using testing::HasSubstr;
using testing::Not;

class Running : public Profiled {
  protected:
    static std::string scenes() { return build_path("test/bin/native_scenes"); }
    static std::string library(const std::string &name) { return build_path("test/lib/lib" + name + ".so"); }

    static Command asprof_run(const Command &flags, const Command &program) {
        return Command{build_path("bin/asprof"), "run"} + flags + Command{"--"} + program;
    }

    Recording record(const Command &flags, const Command &scene, const Launch &launch = {}) {
        return profile(asprof_run(flags + Command{"-f", "out.jfr"}, Command{scenes()} + scene), launch);
    }

    Outcome collapse(const Command &flags) const {
        return succeed(Command{build_path("bin/jfrconv"), "-o", "collapsed"} + flags +
                       Command{"out.jfr", "-"});
    }

    // The sum of the lines of collapsed text that hold the frames.
    static double sum_with(const std::string &collapsed, const std::string &frames) {
        double sum = 0;
        for (const std::string &line : split(collapsed, '\n')) {
            size_t space = line.rfind(' ');
            if ((";" + line.substr(0, space) + ";").find(";" + frames + ";") != std::string::npos)
                sum += std::stod(line.substr(space));
        }
        return sum;
    }
};
