// The agent with a spool, and with the sender that it starts.
#include "receivers.h"
#include "support/recording.h"

#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace {

// The sender is no child of the test's, and may stay a zombie where nothing reaps it.
bool has_ended(pid_t pid) {
    std::string status;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
    return status.empty() || status.find(") Z ") != std::string::npos;
}

class Store : public Process {
  public:
    Store(const Command &command, const Launch &launch) : Process(command, launch) {
        if (!wait_for_output("open\n")) throw std::runtime_error("the store did not open: " + out() + err());
    }

    std::string ask(const std::string &command) {
        size_t start = out().size();
        send(command + "\n");
        EXPECT_TRUE(eventually([&] { return out().find("done\n", start) != std::string::npos; }))
            << out() << err();
        return out().substr(start);
    }

    // 0 if the answer does not have it.
    int number(const std::string &command, const std::string &before) {
        std::string answer = ask(command);
        size_t at = answer.find(before);
        return at == std::string::npos ? 0 : std::stoi(answer.substr(at + before.size()));
    }

    pid_t sender() { return number("status", "Sender: pid "); }

    bool writes(int more) {
        int wanted = number("metrics", "spool_recordings_total ") + more;
        return eventually(
            [&] { return usleep(50000) == 0 && number("metrics", "spool_recordings_total ") >= wanted; });
    }
};

class Spooling : public Fleet {
  protected:
    static Command store(const std::string &options, const Command &more = {},
                         const Jdk &jdk = newest_jdk()) {
        return java(jdk, options) + more +
               Command{"-cp", build_path("jar/contrail.jar") + ":" + build_path("test/classes/fleet_classes"),
                       "Store"};
    }

    static Command preloaded(const std::string &options,
                             const std::string &library = build_path("lib/libcontrail.so")) {
        return {"env", "LD_PRELOAD=" + library, "ASPROF_COMMAND=start," + options};
    }
};

class Sending : public Spooling {
  protected:
    void SetUp() override { REQUIRE_RECEIVERS(); }
};

class SendingOnJdk : public Sending, public testing::WithParamInterface<Jdk> {};
ON_OLDEST_AND_NEWEST_JDK(SendingOnJdk);

TEST_P(SendingOnJdk, TheCollectorGetsWhatTheRecordingHas) {
    Receiver receiver(collector());
    Store jvm(store("event=cpu,interval=1ms,wall=10ms,lock=0,file=out.jfr,upload=200ms,service=shop,label="
                    "zone=eu,collector=" +
                        receiver.url() + ",alloc=64k",
                    {}, GetParam()),
              launch({"OTEL_SERVICE_NAME=other", "OTEL_RESOURCE_ATTRIBUTES=zone=us,team=a"}));
    EXPECT_THAT(jvm.out(), HasSubstr("Profiles go to " + receiver.url()));
    pid_t sender = jvm.sender();
    ASSERT_TRUE(jvm.writes(5));
    EXPECT_EQ(jvm.wait().status, 0);
    ASSERT_TRUE(eventually([&] { return has_ended(sender); }));
    receiver.stop();

    std::map<std::string, std::string> types = {{"cpu", CPU},
                                                {"wall", "wall/nanoseconds"},
                                                {"lock", "lock/nanoseconds"},
                                                {"alloc", "alloc_space/bytes"}};
    for (const auto &[kind, type] : types) {
        EXPECT_EQ(receiver.total(type, ",service.name=shop,team=a,zone=eu,"),
                  recorded({"--profile", kind, "out.jfr"}))
            << kind;
        EXPECT_EQ(receiver.total(type, ",pool=till,"),
                  recorded({"--profile", kind, "--where", "pool=till", "out.jfr"}))
            << kind;
        EXPECT_GT(receiver.total(type, ",endpoint="), 0) << kind;
    }
    EXPECT_EQ(receiver.total(CPU, ",endpoint=/pay,"),
              recorded({"--cpu", "--where", "endpoint=/pay", "out.jfr"}));
    EXPECT_EQ(receiver.total("user_events/count"), read_recording(dir / "out.jfr").user_events.size());
}

TEST_F(Sending, TheLastSecondsOfAKilledJvmArrive) {
    Receiver receiver({"server", "-pyroscope"});
    Store jvm(
        store("pyroscope,file=out.jfr,upload=20m,spool=spool,threadlabel,droplabel=host.name"),
        launch({"PYROSCOPE_SERVER_ADDRESS=" + receiver.url(), "PYROSCOPE_APPLICATION_NAME=shop{zone=eu}",
                "PYROSCOPE_PROFILING_INTERVAL=1ms", "PYROSCOPE_PROFILER_LOCK=0"}));
    pid_t sender = jvm.sender();
    ASSERT_TRUE(eventually([&] {
        return run({build_path("bin/jfrconv"), "-o", "text", "--cpu", "--where", "endpoint=/cart", "out.jfr"},
                   launch())
                   .status == 0;
    }));
    // Both files are now as the kill will leave them.
    jvm.signal(SIGSTOP);
    ASSERT_TRUE(eventually([&] {
        return read_file("/proc/" + std::to_string(jvm.pid()) + "/stat").find(") T ") != std::string::npos;
    }));
    EXPECT_THAT(receiver.steps(), ElementsAre());
    ASSERT_EQ(link((dir / spooled().at(0)).c_str(), (dir / "last.jfr").c_str()), 0);
    jvm.signal(SIGKILL);

    ASSERT_TRUE(eventually([&] { return has_ended(sender); }));
    EXPECT_THAT(spooled(), ElementsAre());
    EXPECT_EQ(receiver.total(PYROSCOPE_CPU, ",zone=eu,,pyroscope_spy=javaspy,service_name=shop,"),
              recorded({"--cpu", "last.jfr"}));
    EXPECT_GT(receiver.total(PYROSCOPE_CPU, ",endpoint=/cart,pool=till,thread_name=till-5,zone=eu,"), 0);
}

TEST_F(Sending, AnOutageLosesNothingAndHoldsNoExitUp) {
    write_file(dir / "hold", "503");
    Receiver receiver({"server", "-hold", dir / "hold"});
    // The pipe ends only when all who have it are gone.
    Store jvm(Command{"sh", "-c", "\"$@\" 2>&1 | cat", "sh"} +
                  store("file=out.jfr,upload=100ms,spool=spool,collector=" + receiver.url()),
              launch({"OTEL_EXPORTER_OTLP_HEADERS=Authorization=hunter2"}));
    pid_t sender = jvm.sender();
    EXPECT_THAT(read_file("/proc/" + std::to_string(sender) + "/cmdline"), Not(HasSubstr("hunter2")));
    EXPECT_TRUE(jvm.wait_for_output("[WARN] asprof push: Could not send to " + receiver.url()));
    EXPECT_THAT(jvm.wait().out, HasSubstr("HTTP 503: the script says no to ***\n"));
    EXPECT_FALSE(has_ended(sender));

    unlink((dir / "hold").c_str());
    ASSERT_TRUE(eventually([&] { return has_ended(sender); }));
    EXPECT_EQ(receiver.total(CPU), recorded({"out.jfr"}));
    EXPECT_THAT(read_file(dir / "spool/push.log"), HasSubstr("takes profiles again"));
}

TEST_F(Sending, AKilledSenderIsStartedAgain) {
    Receiver receiver({"server"});
    Store jvm(store("upload=100ms,collector=" + receiver.url()), launch());
    pid_t first = jvm.sender(), second = 0;
    ASSERT_GT(first, 0);
    kill(first, SIGKILL);
    ASSERT_TRUE(eventually([&] { return (second = jvm.sender()) && second != first; }));
    EXPECT_THAT(jvm.out(), HasSubstr("asprof push has ended, and is started again"));
    size_t before = receiver.steps().size();
    EXPECT_TRUE(eventually([&] { return receiver.steps().size() > before + 1; }));
    EXPECT_GT(receiver.total(CPU, ",service.name=Store,"), 0);

    jvm.ask("stop");
    EXPECT_TRUE(eventually([&] { return has_ended(second); }));
}

TEST_F(Sending, ASidecarServesSeveralJvmsToTheirEnd) {
    Receiver receiver({"server"});
    Command sidecar =
        asprof_push() + Command{"--collector", receiver.url(), "--spool", "spool", "--patience", "4m"};
    Process first(sidecar, launch({"OTEL_SERVICE_NAME=sidecar"})), second(sidecar, launch());
    Store shop(store("upload=100ms,spool=spool,file=shop.jfr"), launch({"OTEL_SERVICE_NAME=shop"}));
    Store bank(store("upload=100ms,spool=spool,file=bank.jfr,service=bank"), launch());
    ASSERT_TRUE(bank.writes(3));
    for (Process *sender : {&first, &second}) {
        ASSERT_TRUE(eventually([&] { return sender->err().find("Sending spool to") != std::string::npos; }));
        sender->signal(SIGTERM);
    }
    ASSERT_TRUE(shop.writes(3));
    for (Process *process : std::initializer_list<Process *>{&shop, &bank, &first, &second})
        EXPECT_EQ(process->wait().status, 0);
    EXPECT_EQ(receiver.total(CPU, ",service.name=shop,"), recorded({"shop.jfr"}));
    EXPECT_EQ(receiver.total(CPU, ",service.name=bank,"), recorded({"bank.jfr"}));
}

TEST_F(Sending, ASidecarThatCannotWaitForAJvmSaysWhatItLeaves) {
    Receiver receiver({"server"});
    Store shop(store("upload=100ms,spool=spool"), launch());
    Process sidecar(asprof_push() +
                        Command{"--collector", receiver.url(), "--spool", "spool", "--patience", "1s"},
                    launch());
    ASSERT_TRUE(eventually([&] { return !receiver.requests().empty(); }));
    sidecar.signal(SIGTERM);
    Outcome outcome = sidecar.wait();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("for the next sender"));
}

TEST_F(Sending, APreloadedProgramHasNoChildToWaitFor) {
    Receiver receiver({"server"});
    const char script[] =
        "read -r mine </proc/$$/task/$$/children; echo \"[$mine]\"; for i in {1..50000}; do :; done";
    Outcome outcome =
        run(preloaded("interval=1ms,quiet,service=script,file=out.jfr,collector=" + receiver.url()) +
                Command{"bash", "-c", script},
            launch());
    EXPECT_EQ(outcome.out, "[]\n");
    int64_t all = recorded({"out.jfr"});
    EXPECT_TRUE(eventually([&] { return receiver.total(CPU, ",service.name=script,") == all; }));
}

TEST_F(Sending, TenantsWithOtherCertificatesShareNoSpool) {
    Receiver receiver({"server"});
    auto spool_of = [&](const std::string &certificate) {
        write_file(dir / certificate, "");
        std::string said = run(preloaded("service=shop,collector=" + receiver.url()) + Command{"true"},
                               launch({"OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=" + dir / certificate}))
                               .out;
        return split(said.substr(said.find("contrail-spool-")), '\n').at(0);
    };
    std::string first = spool_of("a.pem");
    EXPECT_EQ(spool_of("a.pem"), first);
    EXPECT_NE(spool_of("b.pem"), first);
}

TEST_F(Sending, ASpoolThatWasLeftAWeekAgoIsDeleted) {
    namespace fs = std::filesystem;
    const std::string own = "contrail-spool-" + std::to_string(geteuid());
    auto leave = [&](const std::string &name, int days) {
        fs::create_directory(dir / name);
        write_file(dir / name + "/1700000000000000000-00000001.jfr", "FLR");
        fs::last_write_time(dir / name, fs::file_time_type::clock::now() - std::chrono::hours(24 * days));
        return dir / name;
    };
    std::string abandoned = leave(own + "-0000000a", 8), recent = leave(own + "-0000000b", 6),
                named = leave(own + "-mine", 8);
    Receiver receiver({"server"});
    Store jvm(store("collector=" + receiver.url()), launch({"TMPDIR=" + dir.path()}));
    EXPECT_TRUE(jvm.wait_for_output(abandoned + " for a week. Recordings deleted: 1"));
    EXPECT_FALSE(fs::exists(abandoned));
    EXPECT_FALSE(fs::is_empty(recent));
    EXPECT_FALSE(fs::is_empty(named));
}

TEST_F(Sending, TheSenderTakesNothingOfTheProgramsAndLeavesNoZombie) {
    Receiver receiver({"server"});
    Launch as_in_a_container = launch();
    const std::string inherited = dir / "inherited";
    as_in_a_container.in_child = [&] {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        creat(inherited.c_str(), 0600);
    };
    Store jvm(store("collector=" + receiver.url()), as_in_a_container);
    pid_t sender = jvm.sender();
    const std::string folder = "/proc/" + std::to_string(sender);
    EXPECT_THAT(run({"ls", "-l", "/proc/" + std::to_string(jvm.pid()) + "/fd"}).out, HasSubstr(inherited));
    EXPECT_THAT(run({"ls", "-l", folder + "/fd"}).out, Not(HasSubstr(inherited)));
    EXPECT_THAT(read_file(folder + "/status"), HasSubstr("PPid:\t" + std::to_string(jvm.pid()) + "\n"));
    EXPECT_NE(getsid(sender), getsid(jvm.pid()));
    jvm.ask("stop");
    EXPECT_TRUE(eventually([&] { return access(folder.c_str(), F_OK) != 0; }));
}

TEST_F(Sending, DescriptorsThatTheProgramTakesOverAreLeftAlone) {
    Receiver receiver({"server"});
    Process program(preloaded("upload=100ms,spool=spool,collector=" + receiver.url()) +
                        Command{build_path("test/bin/takes_descriptors")},
                    launch());
    ASSERT_TRUE(program.wait_for_output("taken")) << program.out();
    EXPECT_TRUE(program.wait_for_output("asprof push has ended, and is started again"));
    size_t before = receiver.steps().size();
    EXPECT_TRUE(eventually([&] { return receiver.steps().size() > before + 1; }));
    Outcome outcome = program.wait();
    EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Sending, AsprofStartsItInARunningJvm) {
    Receiver receiver({"server"});
    Command plain = store("");
    plain.erase(plain.begin() + 1);
    Store jvm(plain, launch());
    Outcome outcome = run({build_path("bin/asprof"), "start", "--collector", receiver.url(), "--service",
                           "late", "--upload", "100ms", std::to_string(jvm.pid())},
                          launch());
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_TRUE(eventually([&] { return receiver.total(CPU, ",pool=till,,host.name=") > 0; }));
    EXPECT_GT(receiver.total(CPU, ",service.name=late,"), 0);
    jvm.wait(); // a kill would leave its socket in /tmp, in the way of a later JVM with that pid
}

TEST_F(Sending, PyroscopesParserReadsThePlainUploadAndGivesTheSameTypes) {
    REQUIRE_OUTSIDE(on_path("curl"), "curl");
    Store jvm(store("cpu,interval=1ms,wall,alloc=64k,lock=0,nativemem,file=out.jfr,labels=out.labels,label="
                    "zone=eu,threadlabel=pool"),
              launch());
    ASSERT_TRUE(eventually([&] { return read_file(dir / "out.labels").find("/cart") != std::string::npos; }));
    jvm.wait();
    Receiver receiver({"server", "-pyroscope"});
    std::string now = std::to_string(time(nullptr));
    Outcome outcome =
        run({"curl", "--fail-with-body", "-F", "jfr=@out.jfr", "-F", "labels=@out.labels",
             receiver.url() + "/ingest?name=shop&format=jfr&sampleRate=1000&from=" + now + "&until=" + now},
            launch());
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(receiver.total(PYROSCOPE_CPU, ",zone=eu,"), recorded({"--cpu", "out.jfr"}));
    EXPECT_EQ(receiver.total(PYROSCOPE_CPU, ",endpoint=/cart,thread_name=till,"),
              recorded({"--cpu", "--where", "endpoint=/cart", "out.jfr"}));

    Receiver pushed({"server", "-pyroscope"});
    EXPECT_EQ(push({"--pyroscope", pushed.url(), "out.jfr"}).status, 0);
    std::map<std::string, int64_t> totals = pushed.totals();
    EXPECT_GE(receiver.totals().size(), 8);
    for (const auto &[type, total] : receiver.totals()) EXPECT_GT(totals[type], 0) << type;
}

TEST_F(Spooling, TheFilesArePrivateAndHoldEverySample) {
    Store jvm(store("event=cpu,interval=1ms,wall=10ms,file=out.jfr,upload=100ms,spool=spool"), launch());
    ASSERT_TRUE(jvm.writes(4));
    jvm.wait();
    for (const std::string &path : Command{"spool"} + spooled()) {
        struct stat status {};
        stat((dir / path).c_str(), &status);
        EXPECT_EQ(status.st_mode & 0777, path == "spool" ? 0700 : 0600);
    }
    for (const char *kind : {"--cpu", "--wall"})
        EXPECT_EQ(recorded(Command{kind} + spooled()), recorded({kind, "out.jfr"}));
    EXPECT_EQ(read_recording(dir / spooled().at(2)).setting("event"), "cpu");
}

TEST_F(Spooling, AFullSpoolDropsItsOldestFilesAndCountsThem) {
    Store jvm(store("interval=1ms,upload=100ms,spool=spool,spoolsize=256k"), launch());
    ASSERT_TRUE(jvm.writes(1));
    std::string oldest = spooled().at(0);
    ASSERT_TRUE(jvm.wait_for_output("is full, so its oldest recordings go"));
    ASSERT_TRUE(jvm.writes(8));
    EXPECT_TRUE(eventually(
        [&] { return jvm.ask("dump,flat=1").find("as the rest went to the spool") != std::string::npos; }));
    EXPECT_TRUE(eventually([&] { return spooled().at(0) > oldest; }));
    jvm.ask("stop");
    std::vector<std::string> left = spooled();
    size_t bytes = 0;
    for (const std::string &path : left) bytes += read_file(dir / path).size();
    EXPECT_THAT(bytes, testing::AllOf(testing::Gt(128 << 10), testing::Le(256 << 10)));

    EXPECT_EQ(jvm.number("metrics", "spool_recordings_total ") -
                  jvm.number("metrics", "spool_recordings_dropped_total "),
              left.size());
}

TEST_F(Spooling, ASpoolThatGoesAwayCostsOnlyItsFiles) {
    Store jvm(store("upload=100ms,spool=spool"), launch());
    // The agent may make the folder again in between.
    int tries = 0;
    ASSERT_TRUE(eventually([&] {
        return rename((dir / "spool").c_str(), (dir / ("moved" + std::to_string(tries++))).c_str()) == 0 &&
               symlink("nowhere", (dir / "spool").c_str()) == 0;
    }));
    EXPECT_TRUE(jvm.wait_for_output("Recordings dropped so far: 2"));
    unlink((dir / "spool").c_str());
    EXPECT_TRUE(eventually([&] { return spooled().size() > 1; }));
    EXPECT_THAT(jvm.ask("status"), HasSubstr("Profiling is running"));
}

TEST_F(Spooling, SecretsInArgumentsReachNoRecording) {
    Store jvm(
        store("file=out.jfr,spool=spool,args", {"-Ddb.password=hunter2 hunter2", "-Dplain=visible"}) +
            Command{"--api-key", "hunter2"},
        launch({"JAVA_TOOL_OPTIONS=-Dotel.exporter.otlp.headers=a=hunter2", "PYROSCOPE_AUTH_TOKEN=hunter2"}));
    jvm.wait();
    for (const std::string &path : {std::string("out.jfr"), spooled().at(0)})
        EXPECT_EQ(read_file(dir / path).find("hunter2"), std::string::npos);
    Event facts = read_recording(dir / "out.jfr").of_type("jdk.JVMInformation").at(0);
    EXPECT_THAT(facts.text("jvmArguments"), HasSubstr("-Ddb.password=*** -Dplain=visible"));
    EXPECT_EQ(facts.text("javaArguments"), "Store --api-key ***");
}

TEST_F(Sending, VariablesThatCannotBeUsedWarnAndProfilesStillArrive) {
    const std::map<std::string, std::vector<std::string>> unusable = {
        {"collector",
         {"OTEL_EXPORTER_OTLP_COMPRESSION=zstd", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
          "OTEL_EXPORTER_OTLP_TIMEOUT=-1", "OTEL_EXPORTER_OTLP_HEADERS=hunter2,a b=hunter2,X-Good=1",
          "OTEL_EXPORTER_OTLP_CERTIFICATE=absent.pem", "OTEL_EXPORTER_OTLP_CLIENT_KEY=hunter2"}},
        {"pyroscope",
         {"PYROSCOPE_PROFILER_EVENT=bogus", "PYROSCOPE_PROFILING_INTERVAL=often",
          "PYROSCOPE_PROFILER_ALLOC=3g", "PYROSCOPE_PROFILER_LOCK=-1", "PYROSCOPE_UPLOAD_INTERVAL=1h",
          "PYROSCOPE_BASIC_AUTH_PASSWORD=hunter2", R"(PYROSCOPE_HTTP_HEADERS={"X-Good": "1", hunter2})"}}};
    for (const auto &[backend, variables] : unusable) {
        Receiver receiver({"server", "-pyroscope=" + std::to_string(backend == "pyroscope")});
        Store jvm(store("wall=1ms," + backend),
                  launch(variables + Command{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.url(),
                                             "PYROSCOPE_SERVER_ADDRESS=" + receiver.url()}));
        Outcome outcome = jvm.wait();
        EXPECT_EQ(outcome.status, 0) << outcome;
        for (const std::string &each : variables)
            EXPECT_THAT(outcome.out, testing::ContainsRegex("WARN[^\n]*" + split(each, '=').at(0)));
        EXPECT_THAT(outcome.out, Not(HasSubstr("hunter2")));
        ASSERT_TRUE(eventually([&] { return !receiver.samples().empty(); })) << backend;
        ASSERT_TRUE(eventually([&] { return !receiver.requests().empty(); })) << backend;
        EXPECT_THAT(receiver.requests().at(0).headers, HasSubstr(",X-Good=1,"));
    }
}

TEST_F(Sending, VariablesThatTurnSendingOffLeaveOnlyTheFile) {
    Receiver receiver({"server"});
    const std::pair<std::string, std::string> cases[] = {
        {"collector=" + receiver.url(), "OTEL_SDK_DISABLED=TRUE"},
        {"pyroscope=" + receiver.url(), "PYROSCOPE_AGENT_ENABLED=false\n"},
        {"collector", "OTEL_EXPORTER_OTLP_ENDPOINT=unix:///hunter2"}};
    for (const auto &[backend, setting] : cases) {
        Command nothing = {"true"};
        std::string said = run(preloaded("spool=spool," + backend) + nothing, launch({setting})).out;
        EXPECT_THAT(said,
                    testing::ContainsRegex(split(setting, '=').at(0) + ".*The profiler is not started"));
        EXPECT_THAT(said, Not(testing::ContainsRegex("Profiling started|hunter2")));
        said = run(preloaded("file=out.jfr,spool=spool," + backend) + nothing, launch({setting})).out;
        EXPECT_THAT(said, HasSubstr("No profiles are sent"));
        EXPECT_EQ(unlink((dir / "out.jfr").c_str()), 0);
    }
    EXPECT_NE(access((dir / "spool").c_str(), F_OK), 0);
    Store jvm(store(cases[0].first), launch({cases[0].second}));
    EXPECT_THAT(jvm.ask("status"), HasSubstr("not active"));
    EXPECT_EQ(jvm.wait().status, 0);
    EXPECT_THAT(receiver.steps(), ElementsAre());
}

TEST_F(Sending, AUrlAsTheFileGetsEachRoundAsOtlp) {
    Receiver receiver({"server", "-script", "503"});
    Outcome outcome = run(preloaded("wall=10ms,loop=300ms,file=" + receiver.url()) + Command{"sleep", "1"},
                          launch({"TMPDIR=" + dir.path()}));
    EXPECT_THAT(outcome.out, HasSubstr("Could not send the profile to " + receiver.url() +
                                       ": the server answered HTTP 503"));
    ASSERT_GE(receiver.requests().size(), 2U);
    EXPECT_EQ(receiver.requests()[1].path, "/v1development/profiles");
    EXPECT_GT(receiver.total("wall_samples/count"), 0);
    EXPECT_THAT(names_in(dir.path()), testing::IsEmpty());
}

TEST_F(Sending, ASenderThatCannotWorkFailsTheStart) {
    Receiver receiver({"server"});
    const std::string options = "collector=" + receiver.url(), asprof = dir / "lib/asprof";
    Outcome outcome = run(preloaded(options + ",cacert=absent.pem") + Command{"true"}, launch());
    EXPECT_THAT(outcome.out, HasSubstr("[ERROR] Could not read the file of cacert"));

    mkdir((dir / "lib").c_str(), 0700);
    write_file(dir / "lib/libcontrail.so", read_file(build_path("lib/libcontrail.so")));
    Command alone = preloaded(options, dir / "lib/libcontrail.so") + Command{"PATH=/nowhere", "/bin/true"};
    EXPECT_THAT(run(alone, launch()).out, HasSubstr("[ERROR] Could not find asprof"));
    ASSERT_EQ(symlink("/bin/false", asprof.c_str()), 0);
    EXPECT_THAT(run(alone, launch()).out, HasSubstr("did not answer. It must be the asprof of Contrail"));
    if (lchown(asprof.c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "a stranger's file needs root";
    EXPECT_THAT(run(alone, launch()).out, HasSubstr("[ERROR] Could not find asprof"));
}

TEST_F(Fleet, TheAgentHasNoMeansToReachTheNetwork) {
    std::string imports = run({"nm", "-D", "-u", build_path("lib/libcontrail.so")}).out;
    EXPECT_THAT(imports, HasSubstr(" socketpair@"));
    EXPECT_THAT(imports, Not(testing::ContainsRegex(" (getaddrinfo|curl_[a-z_]*)(@|\n)")));

    // fdtransfer alone makes a socket, and a local one.
    const char *list = "find agent base fleet jfr native profile -name '*.o' | xargs nm -A -u |"
                       "grep -E ' (socket|connect)$' | sed 's/:.*//; s,.*/,,' | sort -u";
    EXPECT_EQ(run({"sh", "-c", list}, {build_path("")}).out, "fdtransfer_client.c.o\n");
    EXPECT_EQ(run({"grep", "-o", "socket([A-Z_0-9]*", source_path("agent/support/fdtransfer_client.c")}).out,
              "socket(AF_UNIX\n");
}

} // namespace
