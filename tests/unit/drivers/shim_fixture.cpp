#include "shim_fixture.hpp"

#include <csignal>
#include <utility>

#include <unistd.h>

#include "base/json.hpp"
#include "host/cgroups.hpp"
#include "shim/descriptor.hpp"

namespace berth::drivers {

namespace fs = std::filesystem;

void ShimFixture::SetUp() {
  fs::permissions(home_.path(), fs::perms::others_exec, fs::perm_options::add);
  for (const char* directory : {"a/alloc/logs", "a/t/local", "a/t/tmp"}) {
    fs::create_directories(home_ / directory);
    fs::permissions(home_ / directory, fs::perms::all);
  }
  restart_agent();
}

void ShimFixture::TearDown() {
  if (run_ && !end_) {
    run_->stop(SIGKILL, 0s);
    wait_until([&] { return end_.has_value(); });
  }
  for (const char* hierarchy : {".", "cpu", "cpuacct", "cpuset", "freezer", "memory", "systemd", "unified"}) {
    const std::string parent = fmt::format("/sys/fs/cgroup/{}/{}", hierarchy, cgroup_parent_);
    wait_until([&] {
      rmdir((parent + "/shims.scope").c_str());
      return rmdir(parent.c_str()) == 0 || !fs::exists(parent);
    });
  }
}

void ShimFixture::restart_agent(const std::string& boot_id) {
  run_.reset();
  driver_ = make_driver({BERTH_SHIM, runs_dir_, boot_id, host::open_cgroups(cgroup_parent_, cgroup_mount_)});
}

RunCallbacks ShimFixture::callbacks() {
  started_ = false;
  end_.reset();
  return {.started = [this](Timestamp) { started_ = true; },
          .ended = [this](RunEnd end) { end_ = std::move(end); }};
}

void ShimFixture::start_config(const std::string& config) {
  launch_.run_id = random_.uuid();
  launch_.config.text = config;
  run_ = driver_->start(launch_, callbacks());
}

void ShimFixture::start(const std::string& script, const std::string& more_config) {
  start_config(fmt::format(R"({{"command":"sh","args":["-c",{}]{}}})", to_json(script), more_config));
}

void ShimFixture::adopt() {
  run_ = driver_->adopt(launch_.run_id, callbacks());
}

void ShimFixture::wait_until(const std::function<bool()>& condition) {
  for (const Instant limit = loop_.now() + 60s; !condition();) {
    ASSERT_LT(loop_.now(), limit) << end_.value_or(RunEnd()).problem << output() << output("stderr");
    const Subscription pause = loop_.after(2ms, [this] { loop_.stop(); });
    loop_.run();
  }
}

RunEnd ShimFixture::end() {
  wait_until([&] { return end_.has_value(); });
  return end_.value_or(RunEnd{.problem = "it did not end"});
}

ShimFixture::Transcript ShimFixture::exec(Command command, std::string input) {
  wait_until([&] { return started_ || end_; });
  Transcript seen;
  bool ended = false;
  const auto take = [&](CommandCallbacks::Stream stream, const std::string& piece,
                        const std::function<void()>& more) {
    (stream == CommandCallbacks::Stream::out ? seen.out : seen.err) += piece;
    more();
  };
  const auto finish = [&](const Result<int>& outcome) {
    ended = true;
    if (outcome) seen.exit_code = *outcome;
    if (!outcome) seen.problem = outcome.error().message;
  };
  const auto running = run_->exec(std::move(command), {take, finish});
  running->resize(24, 100);
  running->write(std::move(input), [&] { running->close_input(); });
  wait_until([&] { return ended; });
  return seen;
}

Usage ShimFixture::measure() {
  wait_until([&] { return started_; });
  std::optional<Usage> usage;
  run_->measure([&](const Result<Usage>& measured) { usage = *measured; });
  wait_until([&] { return usage.has_value(); });
  return usage.value_or(Usage());
}

std::string ShimFixture::output(const std::string& stream) {
  return shim::read_file(home_ / ("a/alloc/logs/t." + stream + ".0"));
}

std::string ShimFixture::record_path() const {
  return fmt::format("{}/{}.run", runs_dir_, launch_.run_id);
}

}  // namespace berth::drivers
