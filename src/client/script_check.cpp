#include "client/script_check.hpp"

#include <memory>
#include <utility>

namespace berth::client {
namespace {

CheckOutcome outcome_of(const Result<int>& exit_code, const std::string& output) {
  if (!exit_code) return {.output = exit_code.error().within("cannot run the script").message};
  const std::string text = trim(output).empty() ? fmt::format("exit code {}", *exit_code) : output;
  if (*exit_code == 0) return {CheckStatus::passing, text};
  return {*exit_code == 1 ? CheckStatus::warning : CheckStatus::critical, text};
}

}  // namespace

Subscription run_script(drivers::Run& task, const ServiceCheck& check,
                        std::function<void(CheckOutcome)> done) {
  drivers::Command command{.args = {check.command}};
  command.args.insert(command.args.end(), check.args.begin(), check.args.end());

  const auto output = std::make_shared<std::string>();
  drivers::CommandCallbacks callbacks{
      .output =
          [output](auto /*stream*/, const std::string& piece, const std::function<void()>& more) {
            output->append(piece, 0, max_check_output_bytes - output->size());
            more();
          },
      .ended = [output, done = std::move(done)](
                   const Result<int>& exit_code) { done(outcome_of(exit_code, *output)); }};
  std::shared_ptr<drivers::CommandRun> run = task.exec(std::move(command), std::move(callbacks));
  run->close_input();
  return Subscription([run]() mutable { run.reset(); });
}

}  // namespace berth::client
