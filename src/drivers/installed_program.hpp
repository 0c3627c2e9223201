#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"

namespace berth::drivers {

// How a driver learns of the programs on the machine.
struct ProgramFinder {
  std::vector<std::string> search_path;
  // Runs a program, and gives all that it printed if it succeeded.
  std::function<Subscription(std::vector<std::string> argv, std::function<void(Result<std::string>)>)> run;
};

// Follows a program that a driver needs as it is installed, upgraded and removed. It is run only then.
class InstalledProgram {
 public:
  // The first of `names` that is installed is taken.
  InstalledProgram(std::vector<std::string> names, std::string version_flag, ProgramFinder finder,
                   Executor& executor);
  InstalledProgram(const InstalledProgram&) = delete;
  InstalledProgram& operator=(const InstalledProgram&) = delete;

  // What it printed, or why it is of no use.
  const Result<std::string>& version_text() const { return version_text_; }

  // Looking begins here.
  Subscription watch(std::function<void()> changed);

 private:
  void look();
  void settle(Result<std::string> version_text);

  std::vector<std::string> names_;
  std::string version_flag_;
  ProgramFinder finder_;
  Executor& executor_;
  std::function<void()> changed_;

  std::string stamp_;
  Result<std::string> version_text_;
  Subscription next_;
};

// With no link in it. Empty if the program is in none of the directories.
std::string find_installed(const std::string& name, const std::vector<std::string>& search_path);

}  // namespace berth::drivers
