#include "host/task_files.hpp"

#include <array>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "drivers/os_error.hpp"
#include "host/confined_path.hpp"
#include "host/remove_tree.hpp"
#include "host/replace_files.hpp"
#include "host/secret_mounts.hpp"
#include "runtime/turns.hpp"

namespace berth::host {
namespace {

constexpr int wallets_size_mb = 16;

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
  return open_confined(*found, O_RDONLY);
}

Result<std::string> read_place(const std::string& alloc_root, const client::FilePlace& place) {
  const Result<Descriptor> file = open_place(alloc_root, place);
  return file ? read_regular_file(*file) : file.error();
}

// Laid out as an allocation's directory is, so that each task's is a tmpfs named secrets/.
std::string wallet_path(const std::string& task) {
  return task + "/secrets/wallet.json";
}

Status write_wallet(const std::string& wallets, const std::string& alloc_id, const std::string& task,
                    const std::string& text) {
  const std::string root = wallets + "/" + alloc_id;
  for (const std::string& directory : {wallets, root, root + "/" + task, root + "/" + task + "/secrets"}) {
    if (mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      return drivers::os_error("create", directory);
  }
  if (Status mounted = mount_secrets(root, task, wallets_size_mb); !mounted) return mounted;
  return replace_files(root, {{.path = wallet_path(task), .content = text, .mode = S_IRUSR | S_IWUSR}});
}

Status remove_wallets(const std::string& wallets, const std::string& alloc_id) {
  const std::string root = wallets + "/" + alloc_id;
  if (access(root.c_str(), F_OK) != 0 && errno == ENOENT) return {};
  const Status unmounted = unmount_secrets(root);
  return unmounted ? remove_tree(wallets, alloc_id) : unmounted;
}

class HostTaskFiles final : public client::TaskFiles {
 public:
  HostTaskFiles(const client::Directories& directories, std::string wallets, Executor& executor)
      : directories_(directories), wallets_(std::move(wallets)), executor_(executor) {}

  void put(const std::string& alloc_id, std::vector<client::TaskFile> files, Done done) override {
    in_turn(alloc_id, std::move(done), [root = directories_.root_of(alloc_id), files = std::move(files)] {
      return replace_files(root, files);
    });
  }

  void read(const std::string& alloc_id, client::FilePlace place, Read done) override {
    in_turn(alloc_id, std::move(done), [root = directories_.root_of(alloc_id), place = std::move(place)] {
      return read_place(root, place);
    });
  }

  void remember(const std::string& alloc_id, const std::string& task, std::string text, Done done) override {
    in_turn(alloc_id, std::move(done), [wallets = wallets_, alloc_id, task, text = std::move(text)] {
      return write_wallet(wallets, alloc_id, task, text);
    });
  }

  std::string recall(const std::string& alloc_id, const std::string& task) const override {
    return shim::read_file(fmt::format("{}/{}/{}", wallets_, alloc_id, wallet_path(task)));
  }

  void release(const std::string& alloc_id, Done done) override {
    in_turn(alloc_id, std::move(done),
            [wallets = wallets_, alloc_id] { return remove_wallets(wallets, alloc_id); });
  }

  std::vector<std::string> holders() const override {
    return shim::list_directory(shim::open_directory(wallets_));
  }

 private:
  template <class Outcome, class Work>
  void in_turn(const std::string& alloc_id, std::function<void(Outcome)> done, Work work) {
    turns_.take(alloc_id, [this, work = std::move(work), done = std::move(done)](Turns::Turn turn) mutable {
      compute(executor_, std::move(work),
              [turn = std::move(turn), done = std::move(done)](Outcome outcome) mutable {
                turn.reset();
                done(std::move(outcome));
              });
    });
  }

  const client::Directories& directories_;
  std::string wallets_;
  Executor& executor_;
  Turns turns_{executor_};
};

}  // namespace

std::unique_ptr<client::TaskFiles> make_task_files(const client::Directories& directories,
                                                   std::string wallets, Executor& executor) {
  return std::make_unique<HostTaskFiles>(directories, std::move(wallets), executor);
}

}  // namespace berth::host
