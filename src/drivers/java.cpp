#include "drivers/java.hpp"

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "drivers/config_reader.hpp"
#include "drivers/shim_driver.hpp"
#include "drivers/task_spec.hpp"

namespace berth::drivers {
namespace {

struct JavaConfig {
  std::string class_;
  std::string class_path;
  std::string jar_path;
  std::vector<std::string> jvm_options;
  std::vector<std::string> args;
};
BOOST_DESCRIBE_STRUCT(JavaConfig, (), (class_, class_path, jar_path, jvm_options, args))

// After -jar, java would take the class for an argument, so with both the jar goes on the class path.
std::vector<std::string> arguments_for(const JavaConfig& config) {
  std::vector<std::string> args = config.jvm_options;
  if (config.class_.empty()) args.emplace_back("-jar");
  args.push_back(config.class_.empty() ? config.jar_path : config.class_);
  args.insert(args.end(), config.args.begin(), config.args.end());
  return args;
}

void extend_class_path(Launch& launch, const JavaConfig& config) {
  std::vector<std::string> entries{config.class_.empty() ? "" : config.jar_path, config.class_path};
  std::erase(entries, "");
  if (entries.empty()) return;
  if (const auto own = launch.env.find("CLASSPATH"); own != launch.env.end()) entries.push_back(own->second);
  launch.env["CLASSPATH"] = join(entries, ":");
}

// A runtime that is installed outside what the sandbox shows, as in /opt, is lent too.
void lend_runtime(IsolationPolicy& policy, const std::filesystem::path& java) {
  const auto shows_it = [&](const shim::Bind& bind) { return java.string().starts_with(bind.target + "/"); };
  const std::string home = java.parent_path().parent_path();
  // A runtime's home has this file. Any other directory may hold what is not the task's to see.
  if (std::ranges::none_of(policy.lent, shows_it) && is_file(home + "/release")) {
    policy.lent.push_back({home, home, shim::Bind::read_only | shim::Bind::lent});
  }
}

Result<shim::Spec> plan(Launch launch, IsolationPolicy policy, const std::vector<std::string>& search_path) {
  JavaConfig config;
  IsolationConfig isolation;
  if (const Status read = read_configs("java", launch.config, config, isolation); !read) return read.error();
  if (config.class_.empty() && config.jar_path.empty()) return invalid("config needs jar_path or class");
  const std::string java = find_installed("java", search_path);
  if (java.empty()) return failure("java is not on the agent's PATH");

  extend_class_path(launch, config);
  lend_runtime(policy, java);
  Result<shim::Spec> spec = isolated_spec(launch, isolation, policy);
  if (spec) set_command(*spec, java, arguments_for(config));
  return spec;
}

class Java final : public ShimDriver {
 public:
  Java(IsolationPolicy policy, ProgramFinder finder, ShimRuns runs, const ShimHost& host, Executor& executor)
      : ShimDriver(std::move(runs), host.shim_path),
        policy_(std::move(policy)),
        obstacle_(policy_.enabled ? obstacle_to_isolation(*host.cgroups) : "disabled"),
        search_path_(finder.search_path),
        java_({"java"}, "-version", std::move(finder), executor) {}

  std::string_view name() const override { return "java"; }
  FileView file_view() const override { return FileView::chroot; }

  DriverInfo fingerprint() const override {
    if (!obstacle_.empty()) return {.health_description = obstacle_};
    const Result<std::string>& text = java_.version_text();
    return text ? ready_with(java_attributes(*text)) : DriverInfo{.health_description = text.error().message};
  }

  Subscription watch(std::function<void()> changed) override {
    return obstacle_.empty() ? java_.watch(std::move(changed)) : Subscription();
  }

 private:
  Planner planner() const override {
    return [policy = policy_, search_path = search_path_](const Launch& launch) {
      return plan(launch, policy, search_path);
    };
  }

  IsolationPolicy policy_;
  std::string obstacle_;
  std::vector<std::string> search_path_;
  InstalledProgram java_;
};

}  // namespace

// Lines such as "Picked up JAVA_TOOL_OPTIONS" may come first.
StringMap java_attributes(std::string_view version_text) {
  StringMap attributes{{"driver.java", "1"}};
  const std::vector<std::string_view> lines = split(version_text, '\n');
  for (size_t i = 0; i + 2 < lines.size(); ++i) {
    const std::vector<std::string_view> parts = split(lines[i], '"');
    if (parts.size() < 3 || !parts[0].ends_with(" version ")) continue;
    attributes["driver.java.version"] = parts[1];
    attributes["driver.java.runtime"] = trim(lines[i + 1]);
    attributes["driver.java.vm"] = trim(lines[i + 2]);
    break;
  }
  return attributes;
}

Result<std::unique_ptr<Driver>> make_java(const IsolationOptions& options, ProgramFinder finder,
                                          ShimHost host, Executor& executor, Poller& poller) {
  Result<IsolationPolicy> policy = isolation_policy("java", options);
  if (!policy) return policy.error();
  Result<ShimRuns> runs = ShimRuns::open(host, executor, poller);
  if (!runs) return runs.error();
  return std::make_unique<Java>(*std::move(policy), std::move(finder), *std::move(runs), host, executor);
}

}  // namespace berth::drivers
