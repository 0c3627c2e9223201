#include "host/task_files.hpp"

#include <array>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "drivers/os_error.hpp"
#include "host/confined_path.hpp"
#include "host/replace_files.hpp"
#include "host/secret_mounts.hpp"
#include "runtime/turns.hpp"

namespace berth::host {
namespace {

Result<std::string> read_regular_file(const Descriptor& file) {
  struct stat info{};
  if (fstat(file.get(), &info) != 0) return failure("{}", errno_text());
  if (!S_ISREG(info.st_mode)) return invalid("it is not a regular file");
  std::string content;
  std::array<char, 16 << 10> buffer{};
  while (content.size() <= client::max_read_file_bytes) {
    const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) return failure("{}", errno_text());
    if (count > 0) content.append(buffer.data(), static_cast<size_t>(count));
  }
  return invalid("it is larger than {} MiB", client::max_read_file_bytes >> 20);
}

Result<Descriptor> open_place(const std::string& alloc_root, const client::FilePlace& place) {
  if (place.path.starts_with('/')) {
    Descriptor file(::open(place.path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (file) return file;
    return Error{errno == ENOENT ? ErrorKind::not_found : ErrorKind::forbidden, errno_text()};
  }
  const Result<ConfinedPath> found = confine(alloc_root + "/" + place.root, {}, place.path);
  if (!found && found.error().kind == ErrorKind::forbidden)
    return make_error(ErrorKind::forbidden, "it leads out of the directory {}, or is closed",
                      quote(place.root));
  if (!found) return found.error();
  if (!S_ISREG(found->info.st_mode)) return invalid("it is not a regular file");
  if (found->name == wallet_name) return Error{ErrorKind::forbidden, "it is the agent's own"};
  return open_confined(*found, O_RDONLY);
}

Result<std::string> read_place(const std::string& alloc_root, const client::FilePlace& place) {
  const Result<Descriptor> file = open_place(alloc_root, place);
  return file ? read_regular_file(*file) : file.error();
}

// Until private/ is mounted, the task can put a file of its own there.
Result<std::string> read_wallet(const std::string& alloc_root, const std::string& task) {
  const Result<ConfinedPath> found =
      confine(alloc_root + "/" + task, {}, fmt::format("{}/{}", private_directory, wallet_name));
  if (!found) return found.error();
  if (!S_ISREG(found->info.st_mode) || found->info.st_uid != geteuid())
    return not_found("it is not the agent's");
  const Result<Descriptor> file = open_confined(*found, O_RDONLY);
  return file ? read_regular_file(*file) : file.error();
}

class HostTaskFiles final : public client::TaskFiles {
 public:
  HostTaskFiles(const client::Directories& directories, Executor& executor)
      : directories_(directories), executor_(executor) {}

  void put(const std::string& alloc_id, std::vector<client::TaskFile> files, Done done) override {
    in_turn(alloc_id, std::move(done),
            [files = std::move(files)](const std::string& root) { return replace_files(root, files); });
  }

  void read(const std::string& alloc_id, client::FilePlace place, Read done) override {
    in_turn(alloc_id, std::move(done),
            [place = std::move(place)](const std::string& root) { return read_place(root, place); });
  }

  void remember(const std::string& alloc_id, const std::string& task, std::string text, Done done) override {
    in_turn(alloc_id, std::move(done), [task, text = std::move(text)](const std::string& root) {
      if (Status mounted = mount_private(root, task); !mounted) return mounted;
      return replace_files(root, {{.path = fmt::format("{}/{}/{}", task, private_directory, wallet_name),
                                   .content = text,
                                   .mode = 0600}});
    });
  }

  void recall(const std::string& alloc_id, const std::string& task, Read done) override {
    in_turn(alloc_id, std::move(done), [task](const std::string& root) { return read_wallet(root, task); });
  }

  void release(const std::string& alloc_id, Done done) override {
    turns_.take(alloc_id, [done = std::move(done)](const Turns::Turn& /*turn*/) { done({}); });
  }

  std::vector<std::string> holders() const override { return {}; }

 private:
  template <class Outcome, class Work>
  void in_turn(const std::string& alloc_id, std::function<void(Outcome)> done, Work work) {
    auto job = [work = std::move(work), root = directories_.root_of(alloc_id)]() -> Outcome {
      return work(root);
    };
    turns_.take(alloc_id, [this, job = std::move(job), done = std::move(done)](Turns::Turn turn) mutable {
      compute(executor_, std::move(job),
              [turn = std::move(turn), done = std::move(done)](Outcome outcome) mutable {
                turn.reset();
                done(std::move(outcome));
              });
    });
  }

  const client::Directories& directories_;
  Executor& executor_;
  Turns turns_{executor_};
};

}  // namespace

std::unique_ptr<client::TaskFiles> make_task_files(const client::Directories& directories,
                                                   Executor& executor) {
  return std::make_unique<HostTaskFiles>(directories, executor);
}

}  // namespace berth::host
