#include <algorithm>
#include <atomic>
#include <future>

#include "base/text.hpp"
#include "cli/alloc_view.hpp"
#include "cli/commands.hpp"
#include "cli/streams.hpp"
#include "cli/task_choice.hpp"

namespace berth::cli {
namespace {

constexpr int64_t default_tail_lines = 10;

// Which part to print. With neither count, all of it.
struct Extent {
  std::optional<int64_t> last_lines;
  std::optional<int64_t> last_bytes;
  bool follow = false;

  bool whole() const { return !last_lines && !last_bytes; }
};

Result<Extent> extent_from(const Arguments& arguments) {
  const auto lines = arguments.integer("n");
  if (!lines) return lines.error();
  const auto bytes = arguments.integer("c");
  if (!bytes) return bytes.error();
  if (*lines && *bytes) return invalid("-n and -c cannot be used together");
  Extent extent{.last_lines = *lines, .last_bytes = *bytes, .follow = arguments.on("f")};
  if (arguments.on("tail") && extent.whole()) extent.last_lines = default_tail_lines;
  return extent;
}

Result<std::string> body_of(Result<Reply> reply) {
  if (!reply) return reply.error();
  return std::move(reply->body);
}

Target from_end(const Target& target, int64_t bytes) {
  return target.with("origin", "end").with("offset", std::to_string(bytes));
}

Status copy_plain(const Api& api, const Target& target, Console& console, Stream stream) {
  return api.stream(target, [&](std::string_view piece) { return console.write(stream, piece); });
}

// Ends with the stream, or once `abandon` is set, which it does itself if the reader goes away.
Status copy_frames(const Api& api, const Target& target, Console& console, Stream stream,
                   std::atomic<bool>& abandon) {
  FrameReader reader;
  Status decoded;
  Status streamed = api.stream(target, [&](std::string_view piece) {
    const auto frames = reader.feed(piece);
    if (!frames) decoded = frames.error();
    if (!frames) return false;
    for (const StreamFrame& frame : *frames) {
      if (!console.write(stream, frame.data.data)) abandon = true;
    }
    return !abandon;
  });
  if (!streamed) return streamed;
  if (decoded && reader.within_frame() && !abandon) return failure("the transfer was cut off");
  return decoded;
}

// `log` names the allocation, the task and the type.
Status print_log(const Api& api, const Target& log, const Extent& extent, Console& console, Stream stream,
                 std::atomic<bool>& abandon) {
  const Target plain = log.with_flag("plain", true);
  std::optional<int64_t> bytes = extent.last_bytes;
  if (extent.last_lines) {
    const auto tail =
        last_lines(*extent.last_lines, [&](int64_t size) { return body_of(api.get(from_end(plain, size))); });
    if (!tail) return tail.error();
    if (!extent.follow) {
      console.write(stream, *tail);
      return {};
    }
    bytes = std::ssize(*tail);
  }
  const auto positioned = [&](const Target& target) {
    return bytes ? from_end(target, *bytes) : target.with("origin", "start").with("offset", "0");
  };
  if (!extent.follow) return copy_plain(api, positioned(plain), console, stream);
  return copy_frames(api, positioned(log).with_flag("follow", true), console, stream, abandon);
}

Result<int> exit_code_of(const Status& status) {
  if (!status) return status.error();
  return exit_success;
}

Result<int> logs(Session& session) {
  const Arguments& arguments = session.arguments();
  const Result<Extent> extent = extent_from(arguments);
  if (!extent) return extent.error();
  const Result<Allocation> alloc = choose_allocation(session, named_task(session));
  if (!alloc) return alloc.error();
  const Result<std::string> task = choose_task(*alloc, named_task(session));
  if (!task) return task.error();

  std::atomic<bool> abandon = false;
  const auto print = [&](std::string_view type, Stream stream) {
    const Api api = extent->follow ? session.new_connection(long_patience) : session.api();
    const Target log = (Target("/v1/client/fs/logs") / alloc->id).with("task", *task).with("type", type);
    Status status =
        print_log(api.in_namespace(alloc->namespace_), log, *extent, session.console(), stream, abandon);
    if (!status) abandon = true;
    return status;
  };
  const bool none_named = !arguments.given("stdout") && !arguments.given("stderr");
  const bool both =
      none_named ? extent->follow && extent->whole() : arguments.on("stdout") && arguments.on("stderr");
  if (!both) return exit_code_of(print(arguments.on("stderr") ? "stderr" : "stdout", Stream::out));

  auto errors =
      std::async(extent->follow ? std::launch::async : std::launch::deferred, print, "stderr", Stream::err);
  const Status first = print("stdout", Stream::out);
  return exit_code_of(first ? errors.get() : first);
}

// One path in an allocation's directory.
struct RemotePath {
  Api api;
  std::string alloc_id;
  std::string path;

  Target target(std::string_view operation) const {
    return (Target("/v1/client/fs") / operation / alloc_id).with("path", path);
  }
};

// Where in a file of `size` bytes the extent starts.
Result<int64_t> start_of(const Extent& extent, const RemotePath& file, int64_t size) {
  if (!extent.last_lines) return size - std::min(size, extent.last_bytes.value_or(size));
  const auto tail = last_lines(*extent.last_lines, [&](int64_t bytes) -> Result<std::string> {
    if (size == 0) return "";
    const int64_t length = std::min(bytes, size);
    return body_of(file.api.get(file.target("readat")
                                    .with("offset", std::to_string(size - length))
                                    .with("limit", std::to_string(length))));
  });
  if (!tail) return tail.error();
  return size - std::ssize(*tail);
}

Status print_file(Session& session, const RemotePath& file, int64_t size, const Extent& extent) {
  if (extent.whole() && !extent.follow)
    return copy_plain(file.api, file.target("cat"), session.console(), Stream::out);
  const Result<int64_t> start = start_of(extent, file, size);
  if (!start) return start.error();
  const std::string offset = std::to_string(*start);
  if (extent.follow) {
    std::atomic<bool> abandon = false;
    const Target stream =
        file.target("stream").with("origin", "start").with("offset", offset).with_flag("follow", true);
    return copy_frames(file.api, stream, session.console(), Stream::out, abandon);
  }
  if (*start == size) return {};
  const Target rest =
      file.target("readat").with("offset", offset).with("limit", std::to_string(size - *start));
  return copy_plain(file.api, rest, session.console(), Stream::out);
}

Result<int> browse(Session& session) {
  const Arguments& arguments = session.arguments();
  const Result<Extent> extent = extent_from(arguments);
  if (!extent) return extent.error();
  const Result<Allocation> alloc = choose_allocation(session, "");
  if (!alloc) return alloc.error();
  const Api api = extent->follow ? session.new_connection(long_patience) : session.api();
  const RemotePath file{api.in_namespace(alloc->namespace_), alloc->id,
                        session.operand(1).empty() ? "/" : session.operand(1)};

  const auto info = decode<FileInfo>(file.api.get(file.target("stat")));
  if (!info) return info.error();
  const FileColumns columns{.exact_sizes = arguments.on("H"), .content_type = arguments.on("stat")};
  if (arguments.on("stat")) {
    session.output().say(file_table({&*info, 1}, columns));
    return exit_success;
  }
  if (!info->is_dir) return exit_code_of(print_file(session, file, info->size, *extent));
  if (extent->follow || !extent->whole())
    return invalid("{} is a directory, so it has no end to show", quote(file.path));
  const auto entries = decode<std::vector<FileInfo>>(file.api.get(file.target("ls")));
  if (!entries) return entries.error();
  session.output().say(file_table(*entries, columns));
  return exit_success;
}

std::vector<Flag> with_extent_flags(std::vector<Flag> flags) {
  flags.insert(flags.end(), {{"f", "", "Go on printing as more is written."},
                             {"tail", "", "Start at the last 10 lines."},
                             {"n", "lines", "Start at the last so many lines."},
                             {"c", "bytes", "Start at the last so many bytes."},
                             job_flag,
                             group_flag,
                             {"verbose", "", "With -job, say which allocation was chosen."}});
  return flags;
}

Command logs_command() {
  return with_session(
      logs,
      {.name = "alloc logs",
       .operands = "<allocation> [task]",
       .min_operands = 1,
       .max_operands = 2,
       .summary = "Print a task's output",
       .description = "Prints what a task wrote to its standard output, byte for byte. The task's name is "
                      "needed only if the allocation has several.\n"
                      "-f alone follows both of the task's streams, each to the same stream here.",
       .flags = with_extent_flags({{"stderr", "", "Print the task's standard error instead."},
                                   {"stdout", "", "Print its standard output; with -stderr, print both."},
                                   {"task", "name", "The task, in place of the second argument."}}),
       .examples = {"berth alloc logs 5f3a", "berth alloc logs -stderr -n 50 5f3a proxy",
                    "berth alloc logs -f -job web"}});
}

Command fs_command() {
  return with_session(
      browse,
      {.name = "alloc fs",
       .operands = "<allocation> [path]",
       .min_operands = 1,
       .max_operands = 2,
       .summary = "List or print an allocation's files",
       .description = "Lists a directory or prints a file. Paths start at the allocation's directory, which "
                      "holds alloc/ and one directory for each task. Secrets cannot be read.",
       .flags = with_extent_flags(
           {{"stat", "", "Describe the path and do not print it."}, {"H", "", "Give sizes in bytes."}}),
       .examples = {"berth alloc fs 5f3a", "berth alloc fs -f -tail 5f3a web/local/access.log"}});
}

}  // namespace

std::vector<Command> alloc_file_commands() {
  return {logs_command(), fs_command()};
}

}  // namespace berth::cli
