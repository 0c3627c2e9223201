#include "api/file_routes.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "api/file_stream.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "host/file_access.hpp"
#include "host/file_readers.hpp"

namespace berth::api {
namespace {

std::vector<std::string> task_names(const AllocFiles& alloc) {
  std::vector<std::string> names;
  for (const AllocFiles::Task& task : alloc.tasks) {
    names.push_back(task.name);
  }
  return names;
}

host::FileAccess access_to(const AllocFiles& alloc) {
  return {alloc.directory, task_names(alloc)};
}

const AllocFiles::Task* find_task(const AllocFiles& alloc, const std::string& name) {
  const auto task = std::ranges::find(alloc.tasks, name, &AllocFiles::Task::name);
  return task == alloc.tasks.end() ? nullptr : &*task;
}

std::string path_of(const Call& call) {
  std::string path = call.text("path");
  return path.empty() ? "/" : path;
}

Result<host::ReadRange> range_of(const Call& call, bool follows_by_default) {
  const Result<int64_t> offset = call.integer("offset");
  if (!offset) return offset.error();
  const Result<bool> follow = call.flag("follow", follows_by_default);
  if (!follow) return follow.error();
  const std::string origin = call.text("origin");
  if (!origin.empty() && origin != "start" && origin != "end") {
    return invalid("origin must be \"start\" or \"end\", not {}", quote(origin));
  }
  // As in Nomad, a negative offset counts from the end.
  if (*offset < 0) return host::ReadRange{-std::max(*offset, -INT64_MAX), true, *follow};
  return host::ReadRange{*offset, origin == "end", *follow};
}

Status check_log(const AllocFiles& alloc, const std::string& name, const std::string& type) {
  if (name.empty()) return invalid("the task parameter is required");
  if (type != "stdout" && type != "stderr") {
    return invalid("type must be \"stdout\" or \"stderr\", not {}", quote(type));
  }
  const AllocFiles::Task* task = find_task(alloc, name);
  if (task == nullptr) {
    const std::string hint = did_you_mean(name, task_names(alloc));
    return invalid("the allocation has no task {}{}{}", quote(name), hint.empty() ? "" : "; ", hint);
  }
  if (task->logs_disabled)
    return not_found("task {} has no logs, since its logs block disables them", quote(name));
  if (!task->started) return not_found("task {} has no logs, since it has not started", quote(name));
  return {};
}

// Plain `nomad alloc logs -f` asks for each log from its very end, and counts on two things that Nomad
// does not document: it gets the whole newest file, and the stream never ends (or the command spins).
bool is_nomads_plain_follow(const Call& call, const host::ReadRange& range) {
  const auto agent = call.request().headers.find("user-agent");
  return range.follow && range.from_end && range.offset == 0 && agent != call.request().headers.end() &&
         agent->second.starts_with("Go-http-client/");
}

class FileRoutes {
 public:
  using Action = Status (FileRoutes::*)(const Call&, const AllocFiles&) const;

  FileRoutes(Executor& executor, AllocLocator locate) : executor_(executor), locate_(std::move(locate)) {}

  void handle(Action action, const Call& call) const {
    const Result<AllocFiles> alloc = locate_(call.id());
    if (!alloc) return call.fail(alloc.error());
    if (const Status begun = (this->*action)(call, *alloc); !begun) call.fail(begun.error());
  }

  Status ls(const Call& call, const AllocFiles& alloc) const {
    reply_later(call, [access = access_to(alloc), path = path_of(call)] { return access.list(path); });
    return {};
  }

  Status stat(const Call& call, const AllocFiles& alloc) const {
    reply_later(call, [access = access_to(alloc), path = path_of(call)] { return access.describe(path); });
    return {};
  }

  Status cat(const Call& call, const AllocFiles& alloc) const {
    send_stream(executor_, {host::read_file(access_to(alloc), path_of(call), {})}, call.responder());
    return {};
  }

  Status readat(const Call& call, const AllocFiles& alloc) const {
    const Result<int64_t> offset = call.integer("offset", -1);
    if (!offset) return offset.error();
    if (*offset < 0) return invalid("the offset parameter is required, and cannot be negative");
    const Result<int64_t> limit = call.integer("limit");
    if (!limit) return limit.error();

    auto reader = host::read_file(access_to(alloc), path_of(call), {.offset = *offset},
                                  *limit > 0 ? std::optional(*limit) : std::nullopt);
    send_stream(executor_, {std::move(reader)}, call.responder());
    return {};
  }

  Status stream(const Call& call, const AllocFiles& alloc) const {
    const Result<host::ReadRange> range = range_of(call, true);
    if (!range) return range.error();
    send_stream(executor_, {host::read_file(access_to(alloc), path_of(call), *range), Framing::frames},
                call.responder());
    return {};
  }

  Status logs(const Call& call, const AllocFiles& alloc) const {
    const std::string task = call.text("task");
    const std::string type = call.text("type");
    if (Status available = check_log(alloc, task, type); !available) return available;
    Result<host::ReadRange> range = range_of(call, false);
    if (!range) return range.error();
    const Result<bool> plain = call.flag("plain");
    if (!plain) return plain.error();

    const bool endless = is_nomads_plain_follow(call, *range);
    range->from_newest_file = endless;
    const auto is_final = [locate = locate_, id = call.id(), task, endless] {
      if (endless) return false;
      const Result<AllocFiles> now = locate(id);
      const AllocFiles::Task* state = now ? find_task(*now, task) : nullptr;
      return state == nullptr || state->finished;
    };
    send_stream(executor_,
                {host::read_log(access_to(alloc), task + '.' + type, *range),
                 *plain ? Framing::plain : Framing::frames, is_final},
                call.responder());
    return {};
  }

 private:
  template <class Read>
  void reply_later(const Call& call, Read read) const {
    const auto read_json = [read = std::move(read)]() -> Result<std::string> {
      const auto found = read();
      if (!found) return found.error();
      return to_json(*found);
    };
    compute(executor_, read_json, [call](Result<std::string> json) {
      json ? call.reply_json(std::move(*json)) : call.fail(json.error());
    });
  }

  Executor& executor_;
  AllocLocator locate_;
};

}  // namespace

Routes file_routes(Executor& executor, AllocLocator locate) {
  const auto files = std::make_shared<const FileRoutes>(executor, std::move(locate));
  const auto run = [&](FileRoutes::Action action) {
    return std::bind_front(&FileRoutes::handle, files, action);
  };
  return {
      {Verb::get, "/v1/client/fs/ls/{id}", "read-fs", run(&FileRoutes::ls)},
      {Verb::get, "/v1/client/fs/stat/{id}", "read-fs", run(&FileRoutes::stat)},
      {Verb::get, "/v1/client/fs/cat/{id}", "read-fs", run(&FileRoutes::cat)},
      {Verb::get, "/v1/client/fs/readat/{id}", "read-fs", run(&FileRoutes::readat)},
      {Verb::get, "/v1/client/fs/stream/{id}", "read-fs", run(&FileRoutes::stream)},
      {Verb::get, "/v1/client/fs/logs/{id}", "read-logs", run(&FileRoutes::logs)},
  };
}

}  // namespace berth::api
