#include "drivers/run_end.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "drivers/os_error.hpp"

namespace berth::drivers {
namespace {

constexpr std::array passing_errors{EAGAIN, ENOMEM, ENOSPC, EDQUOT, EMFILE, ENFILE, ETXTBSY, EIO, EBUSY};

std::string describe_step(std::string_view at, const RunNames& names) {
  namespace step = shim::step;
  if (at == step::exec) return "run " + names.program;
  if (at == step::work_dir) return "enter " + names.work_dir;
  if (at == step::user) return "switch to the task's user";
  if (at == step::cgroup) return "join the task's cgroup";
  if (at == step::oom_score) return "set oom_score_adj";
  if (at == step::cores) return "move to the task's reserved cores";
  if (at == step::network) return "join the allocation's network";
  if (at == step::namespaces) return "set up the task's namespaces";
  if (at == step::root) return "make the task's directory its root";
  if (at == step::capabilities) return "set the task's capabilities";
  if (at == step::syscall_filter) return "load the task's seccomp filter";
  if (at == step::streams) return "open the command's input and output";
  if (at == step::lease) return "start without the node's lease";
  if (at == step::logs) return "open alloc/logs";
  if (at == step::record) return "write the run's record";
  if (at == step::spec) return "use this berth-shim, which is of another version than the agent";
  return "start a process";
}

RunEnd vanished(std::string problem) {
  return {.kind = RunEnd::Kind::vanished, .problem = std::move(problem)};
}

RunEnd failed_start(const shim::RunRecord& record, const RunNames& names) {
  const int number = static_cast<int>(record.error_number);
  return {.kind = RunEnd::Kind::failed_to_start,
          .problem = describe_failure(record.failed_step, number, record.failed_path, names),
          .may_heal = std::ranges::find(passing_errors, number) != passing_errors.end()};
}

}  // namespace

std::string describe_failure(std::string_view step, int error_number, const std::string& path,
                             const RunNames& names) {
  if (step == shim::step::refused) return "this task's driver runs no commands";
  if (step == shim::step::find) {
    const bool has_arguments =
        names.program.find(' ') != std::string::npos && names.program != RunNames().program;
    return fmt::format("cannot run {}: no such file where the task runs{}", names.program,
                       has_arguments ? "; give the program and each of its arguments separately" : "");
  }
  if (step == shim::step::mount) return os_error("mount " + quote(path), error_number).message;
  std::string problem = os_error(describe_step(step, names), error_number).message;
  if (step == shim::step::exec && error_number == ENOENT)
    problem += " (its interpreter or its loader is missing)";
  return problem;
}

RunEnd end_of(const RunFiles::Stored& stored, const RunNames& names) {
  if (!stored.exists) return {.kind = RunEnd::Kind::never_launched};
  if (!stored.record) return vanished("the record of the run is damaged");
  const shim::RunRecord& record = *stored.record;
  if (record.format > shim::format_version) {
    return vanished(fmt::format("the record of the run has format {}, from a newer Berth", record.format));
  }
  if (record.finished_at == 0) return vanished("the task's shim was killed");
  if (!record.failed_step.empty()) return failed_start(record, names);
  return {.exit_code = static_cast<int>(record.exit_code),
          .signal = static_cast<int>(record.signal),
          .out_of_memory = record.out_of_memory != 0,
          .time = Timestamp(Duration(record.finished_at))};
}

}  // namespace berth::drivers
